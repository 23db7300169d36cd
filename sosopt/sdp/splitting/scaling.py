"""Equilibration. A block may only be scaled as D·S·D with D diagonal, which keeps the cone."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sosopt.sdp.problem import SDP, Cone, triangle

_PASSES = 8
# The method does not notice an imbalance below this factor.
_BALANCED = 1.2


@dataclass(frozen=True)
class Scaled:
    """A program with columns of length 1, whose solution (y, x) is (columns·y, rows·x) in the original."""

    sdp: SDP
    rows: np.ndarray
    columns: np.ndarray


def equilibrated(sdp: SDP) -> Scaled:
    entries = sdp.matrix.tocoo()
    rows = _row_factors(sdp.cone, entries)
    values = entries.data * rows[entries.row]
    columns = 1 / np.sqrt(np.bincount(entries.col, values**2, len(sdp.cost)))
    matrix = sparse.csr_array((values * columns[entries.col], entries.coords), shape=entries.shape)
    matrix.eliminate_zeros()
    return Scaled(SDP(sdp.cone, matrix, rows * sdp.offset, columns * sdp.cost), rows, columns)


def _row_factors(cone: Cone, entries: sparse.coo_array) -> np.ndarray:
    """Bring the mean coefficient of each matrix row and each unknown to 1, as in a moment matrix."""
    firsts = np.cumsum([0, *cone.sizes])
    triangles = [triangle(size) for size in cone.sizes]
    left = np.concatenate([first + part[0] for first, part in zip(firsts, triangles, strict=False)])
    right = np.concatenate([first + part[1] for first, part in zip(firsts, triangles, strict=False)])
    i, j = left[entries.row], right[entries.row]
    sizes = np.abs(entries.data) / np.where(i == j, 1.0, np.sqrt(2.0))
    factors, ends = np.ones(firsts[-1]), np.concatenate([i, j])
    for _ in range(_PASSES):
        correction = _means(ends, np.tile(sizes, 2), len(factors)) ** -0.5
        if np.abs(np.log(correction)).max() < np.log(_BALANCED):
            break
        factors *= correction
        sizes *= correction[i] * correction[j]
        sizes /= _means(entries.col, sizes, entries.shape[1])[entries.col]
    return factors[left] * factors[right]


def _means(labels: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The mean value of each label, and 1 for a label with none."""
    sums = np.bincount(labels, values, count)
    return np.where(sums > 0, sums / np.maximum(np.bincount(labels, minlength=count), 1), 1.0)
