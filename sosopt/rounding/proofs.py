"""The search for an exact identity on a relaxation: round inside the cone, or else descend to a face."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from ..algebra.clock import stage
from ..relaxation.assembly import Relaxation
from ..relaxation.margin import moment_margin, solve_margin
from ..relaxation.programs import sparsest
from ..relaxation.pruning import prune
from .faces import candidate_faces, estimates, plausible_ranks
from .grams import READABLE_ENTRIES, Rounder, added, anchor, grid, rounded
from .identity import Identity
from .refinement import can_refine, refine

# Each descent costs solves and refinements, so a search that goes astray must end.
_MOST_DESCENTS = 8
_UNUSED_SHARE = 1e-6  # of the largest diagonal entry
_LIFT_BITS = 160


@dataclass
class IdentitySearch:
    """Looks for an identity that `accept` approves. `readable` asks for few squares and small numbers."""

    solver: str
    accept: Callable[[Identity], bool]
    readable: bool = True
    descents_left: int = _MOST_DESCENTS

    @stage("rounding")
    def near(self, relaxation: Relaxation, packed: np.ndarray) -> Identity | None:
        """An identity from floating-point Gram matrices of the greatest rank that the relaxation allows."""
        if not packed.any():
            return None
        return self._inside(Rounder(relaxation, packed), packed) or self._on_boundary(relaxation, packed)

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

        def candidates() -> Iterator[tuple[Relaxation, np.ndarray]]:
            yield smaller, packed
            yield from candidate_faces(smaller, islice(estimates(smaller, packed), 1))
            yield smaller, solve_margin(smaller, self.solver).grams

        for face, inner in candidates():
            on_face = Rounder(face, inner)
            inner, margin = on_face.settle(inner)
            if margin > _UNUSED_SHARE and (identity := self._approved(on_face.coarsely(inner))):
                return identity
        return None

    def _on_boundary(self, relaxation: Relaxation, packed: np.ndarray) -> Identity | None:
        needs_strict = anchor(relaxation, packed, 1e-3) is not None
        for face, inner in candidate_faces(relaxation, estimates(relaxation, packed)):
            if needs_strict and not len(face.strict_entries):
                continue
            if identity := self._inside(Rounder(face, inner), inner) or self._within(prune(face)):
                return identity
        return None if relaxation.free_constant else self._approved(lifted(relaxation, packed, self.solver))

    def _within(self, face: Relaxation) -> Identity | None:
        """Solve again on a face that is smaller than the solution's, or whose own face is smaller still."""
        if not face.blocks or not self.descents_left:
            return None
        pair = solve_margin(face, self.solver)
        if moment_margin(face, pair.moments) > 0 or not pair.grams.any():
            return None
        rounder = Rounder(face, pair.grams)
        if identity := self._inside(rounder, pair.grams):
            return identity
        if not rounder.is_solvable():
            return None
        self.descents_left -= 1
        return self._on_boundary(face, pair.grams)


def lifted(relaxation: Relaxation, packed: np.ndarray, solver: str) -> Identity | None:
    """Refine Gram matrices up to a free constant, and move them inside the cone at a tiny cost to it.

    This serves where the margin is real but below floating point's reach, and the face need not be rational.
    """
    free = replace(relaxation, free_constant=True)
    starts = (rank.factors for rank in plausible_ranks(free, packed) if can_refine(free, rank.factors))
    refined = (refine(free, start, _LIFT_BITS) for start in starts)
    factors = next((found for found in refined if found.residual < 1e-20), None)
    if factors is None or (not relaxation.free_constant and factors.constant >= 0):
        return None
    interior = solve_margin(free, solver).grams
    rounder = Rounder(free, interior)
    interior, margin = rounder.settle(interior)
    if not margin > 0:
        return None
    share = max(factors.residual, 2.0**-_LIFT_BITS) ** 0.75 / margin
    step = rounded(free, interior * share, grid(share * margin * 2.0**-40))
    return rounder.exactly(added(factors.grams(), step), share * margin)
