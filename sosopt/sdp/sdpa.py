"""The SDPA sparse format, which CSDP, SDPA, DSDP and most other solvers read."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import sparse

from sosopt.sdp.problem import SDP, Cone, triangle


def with_constant(sdp: SDP, constant: float) -> SDP:
    """The format has no constant term, so a last unknown has it as its cost, and is pressed against 1."""
    side = 1.0 if constant >= 0 else -1.0
    matrix = sparse.block_diag([sdp.matrix, sparse.csr_array([[side]])], format="csr")
    return SDP(Cone((*sdp.cone.sizes, 1)), matrix, np.append(sdp.offset, -side), np.append(sdp.cost, constant))


def sdpa_lines(sdp: SDP, comments: Iterable[str] = ()) -> Iterator[str]:
    """Minimise cost·y such that Σ y·F - F₀ is semidefinite. The blocks of size 1 form one last, diagonal block."""
    sizes = [size for size in sdp.cone.sizes if size > 1]
    sizes += [-count for count in [sdp.cone.sizes.count(1)] if count]
    yield from (f"* {comment}" for comment in comments)
    yield from (str(len(sdp.cost)), str(len(sizes)), " ".join(map(str, sizes)), " ".join(map(repr, sdp.cost.tolist())))
    places = list(_places(sdp.cone, len(sizes)))
    entries = sparse.hstack([sparse.csr_array(-sdp.offset[:, None]), sdp.matrix], format="csc").tocoo()
    for entry, unknown, value in zip(entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), strict=True):
        block, row, column, weight = places[entry]
        yield f"{unknown} {block} {row} {column} {value / weight!r}"


def _places(cone: Cone, diagonal_block: int) -> Iterator[tuple[int, int, int, float]]:
    """Block, row and column, counted from 1, and the weight of each packed entry."""
    blocks = scalars = 0
    for size in cone.sizes:
        if size == 1:
            scalars += 1
            yield diagonal_block, scalars, scalars, 1.0
        else:
            blocks += 1
            rows, columns, weights = (each.tolist() for each in triangle(size))
            yield from ((blocks, i + 1, j + 1, w) for i, j, w in zip(rows, columns, weights, strict=True))
