"""The search for an exact identity on a relaxation: round inside the cone, or else descend to a face."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..algebra import RationalMatrix
from ..algebra.clock import stage
from ..relaxation.assembly import Relaxation
from ..relaxation.programs import MarginProgram, Pair, sparsest
from ..relaxation.pruning import prune
from ..sdp.blocks import least_eigenvalue
from .faces import Estimate, estimates, rational_frames, restrict
from .grams import NOISE, READABLE_ENTRIES, Rounder, added, anchor, grid, rounded
from .identity import Identity

# Faces show only in very accurate solutions. Large programs first try for an interior point, which is cheaper.
_FACE_TOLERANCE = 1e-12
_LARGE_TOLERANCES = (1e-5, 1e-9)
LARGE_ENTRIES = 12_000
# Each face tried costs a solve, so a search that goes astray must end.
_MOST_FACES = 12
_UNUSED_SHARE = 1e-6  # of the largest diagonal entry


def moment_margin(relaxation: Relaxation, moments: np.ndarray) -> float:
    """The least eigenvalue of the moment matrices, less what floating point cannot resolve."""
    noise = NOISE * (abs(relaxation.full_matrix) @ np.abs(moments)).max(initial=0)
    return least_eigenvalue(relaxation.cone, relaxation.full_matrix @ moments) - noise


def strict_share(relaxation: Relaxation, pair: Pair) -> float:
    """The weight on the candidates for M, relative to the largest entry of the Gram matrices."""
    return float(pair.grams[relaxation.strict_entries].sum() / max(np.abs(pair.grams).max(), 1e-300))


def solve_margin(relaxation: Relaxation, solver: str) -> Pair:
    program, pair = MarginProgram(relaxation), None
    for tolerance in _LARGE_TOLERANCES if len(program.sdp.offset) > LARGE_ENTRIES else (_FACE_TOLERANCE,):
        pair = program.solve(solver, tolerance, pair)
        if program.settles(pair.solution.y, pair.solution.x):
            break
    assert pair is not None
    return pair


@dataclass
class IdentitySearch:
    """Looks for an identity that `accept` approves. `readable` asks for few squares and small numbers."""

    solver: str
    accept: Callable[[Identity], bool]
    readable: bool = True
    faces_left: int = _MOST_FACES

    @stage("rounding")
    def near(self, relaxation: Relaxation, packed: np.ndarray) -> Identity | None:
        """An identity from floating-point Gram matrices of the greatest rank that the relaxation allows."""
        if not packed.any():
            return None
        return self._inside(Rounder(relaxation, packed), packed) or self._on_boundary(relaxation, packed)

    def anywhere(self, relaxation: Relaxation) -> Identity | None:
        relaxation = prune(relaxation)
        if not relaxation.blocks:
            return None
        pair = solve_margin(relaxation, self.solver)
        return None if moment_margin(relaxation, pair.moments) > 0 else self.near(relaxation, pair.grams)

    def _approved(self, identity: Identity | None) -> Identity | None:
        return identity if identity is not None and self.accept(identity) else None

    def _inside(self, rounder: Rounder, packed: np.ndarray) -> Identity | None:
        packed, margin = rounder.settle(packed)
        if not margin > 0:
            return None
        if self.readable:
            identity = self._with_few_squares(rounder) or self._approved(rounder.coarsely(packed))
            if identity is not None:
                return identity
        return self._approved(rounder.finely(packed, margin))

    def _with_few_squares(self, rounder: Rounder) -> Identity | None:
        """Least trace tends to give low rank and few blocks; round that solution if it is rational or inside."""
        relaxation = rounder.relaxation
        if rounder.fixed is None or not 3 < relaxation.matrix.shape[0] <= READABLE_ENTRIES:
            return None
        packed = sparsest(relaxation, rounder.fixed, self.solver)
        diagonal = packed[relaxation.cone.identity > 0]
        used = diagonal > _UNUSED_SHARE * diagonal.max()
        smaller, packed = relaxation.subset(used), packed[relaxation.entries_among(used)]
        for face, inner in [*_faces(smaller, estimates(smaller, packed, refining=False), 1), (smaller, None)]:
            inner = solve_margin(face, self.solver).grams if inner is None else inner
            on_face = Rounder(face, inner)
            inner, margin = on_face.settle(inner)
            if margin > 0 and (identity := self._approved(on_face.coarsely(inner))):
                return identity
        return None

    def _on_boundary(self, relaxation: Relaxation, packed: np.ndarray) -> Identity | None:
        needs_strict = anchor(relaxation, packed) is not None
        tried: list[Estimate] = []
        for face, inner in _faces(relaxation, _recorded(estimates(relaxation, packed), tried)):
            rounder = Rounder(face, inner)
            if needs_strict and rounder.fixed is None:
                continue
            if identity := self._inside(rounder, inner):
                return identity
            if self.faces_left and rounder.is_solvable():
                self.faces_left -= 1
                if identity := self.anywhere(face):
                    return identity
        best = min(tried, key=lambda estimate: estimate.factors.residual, default=None)
        return None if best is None else self._approved(lifted(relaxation, best, self.solver))


def _recorded(items: Iterator[Estimate], record: list[Estimate]) -> Iterator[Estimate]:
    for item in items:
        record.append(item)
        yield item


def _faces(
    relaxation: Relaxation, guesses: Iterator[Estimate], most: int | None = None
) -> Iterator[tuple[Relaxation, np.ndarray]]:
    """The distinct rational faces that the estimates suggest, each with the Gram matrices in its bases."""
    seen: list[list[RationalMatrix | None]] = []
    for estimate, _ in zip(guesses, range(most or 10**9), strict=False):
        frames = rational_frames(estimate)
        if frames is None or list(frames) in seen or all(f is not None and not len(f) for f in frames):
            continue
        seen.append(list(frames))
        face = relaxation.face(frames)
        # A claim that is true by a hair leaves too little weight on M = 1 to see. It is found exactly at the end.
        if not any(block.strict and not block.factors for block in face.blocks):
            face = replace(face, free_constant=True)
        yield face, face.cone.pack(restrict(frames, estimate.factors.floats()))


def lifted(relaxation: Relaxation, estimate: Estimate, solver: str) -> Identity | None:
    """Move refined Gram matrices inside the cone, at a tiny cost to their constant."""
    factors = estimate.factors
    if not factors.residual < 1e-20 or (
        not relaxation.free_constant and factors.constant > -factors.residual
    ):
        return None
    free = replace(relaxation, free_constant=True)
    interior = solve_margin(free, solver).grams
    rounder = Rounder(free, interior)
    interior, margin = rounder.settle(interior)
    if not margin > 0:
        return None
    share = factors.residual**0.75 / margin + 2.0**-200
    step = rounded(free, interior * share, grid(share * margin * 2.0**-40))
    return rounder.exactly(added(factors.grams(), step), share * margin)
