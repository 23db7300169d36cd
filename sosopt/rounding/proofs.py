"""The search for an exact identity on a relaxation: round inside the cone, or else descend to a face."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from ..algebra.clock import stage
from ..relaxation.assembly import Relaxation
from ..relaxation.margin import has_weight_on_m, moment_margin, solve_margin
from ..relaxation.programs import Pair, sparsest
from ..relaxation.pruning import prune
from ..relaxation.zoom import Zoomed, zoom, zoom_cost
from .faces import Estimate, Frames, candidate_faces, estimates
from .grams import READABLE_ENTRIES, Rounder, added, grid, rounded
from .identity import Identity
from .refinement import Iterate, refine

# Each descent costs solves and refinements, so a search that goes astray must end.
_MOST_DESCENTS = 8
_ZOOM_BUDGET, _MOST_ZOOMS = 10_000_000, 10  # about ten seconds
_UNUSED_SHARE = 1e-6  # of the largest diagonal entry
_LIFT_BITS = 160


@dataclass
class IdentitySearch:
    """Looks for an identity that `accept` approves.

    `needs_strict` rules out faces without a candidate for M. `readable` asks for few squares and small numbers.
    """

    solver: str
    accept: Callable[[Identity], bool]
    needs_strict: bool = True
    readable: bool = True
    descents_left: int = _MOST_DESCENTS
    zoom_budget: int = _ZOOM_BUDGET

    @stage("rounding")
    def near(self, relaxation: Relaxation, pair: Pair) -> Identity | None:
        """An identity from floating-point Gram matrices of the greatest rank that the relaxation allows."""
        seen: list[Frames] = []
        for level, solved in self.levels(relaxation, pair):
            if moment_margin(level, solved.moments) > 0:
                return None
            if identity := self.at_level(level, solved, seen):
                return self._approved(identity)
        return None

    def levels(self, relaxation: Relaxation, pair: Pair) -> Iterator[tuple[Relaxation, Pair]]:
        """A solve, and then deeper and deeper zooms on it, until the budget ends."""
        cost = max(zoom_cost(relaxation), _ZOOM_BUDGET // _MOST_ZOOMS)
        while pair.grams.any():
            yield relaxation, pair
            if cost > self.zoom_budget:
                return
            self.zoom_budget -= cost
            relaxation = zoom(relaxation, pair)
            pair = solve_margin(relaxation, self.solver)

    def at_level(self, relaxation: Relaxation, pair: Pair, seen: list[Frames]) -> Identity | None:
        """An identity inside the cone, approved or not, or else an approved one on a face."""
        return self._inside(Rounder(relaxation, pair.grams), pair.grams) or self._on_boundary(relaxation, pair, seen)

    def _approved(self, identity: Identity | None) -> Identity | None:
        if identity is None or (self.needs_strict and not identity.strict_weights):
            return None
        return identity if self.accept(identity) else None

    def _inside(self, rounder: Rounder, packed: np.ndarray) -> Identity | None:
        packed, margin = rounder.settle(packed)
        if not margin > 0:
            return None
        if self.readable and not isinstance(rounder.relaxation, Zoomed):
            identity = self._with_few_squares(rounder) or self._approved(rounder.coarsely(packed))
            if identity is not None:
                return identity
        return rounder.finely(packed, margin)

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
            yield from islice(candidate_faces([Estimate.rough(smaller, packed)], []), 1)
            yield smaller, solve_margin(smaller, self.solver).grams

        for face, inner in candidates():
            on_face = Rounder(face, inner)
            inner, margin = on_face.settle(inner)
            if margin > _UNUSED_SHARE and (identity := self._approved(on_face.coarsely(inner))):
                return identity
        return None

    def _on_boundary(self, relaxation: Relaxation, pair: Pair, seen: list[Frames]) -> Identity | None:
        for face, inner in candidate_faces(estimates(relaxation, pair), seen):
            if self._is_hopeful(face) and (
                identity := self._approved(self._inside(Rounder(face, inner), inner) or self._within(prune(face)))
            ):
                return identity
        if relaxation.free_constant or isinstance(relaxation, Zoomed):
            return None
        return self._approved(lifted(relaxation, pair, self.solver))

    def _is_hopeful(self, face: Relaxation) -> bool:
        return bool(len(face.strict_entries) if self.needs_strict else face.blocks)

    def _within(self, face: Relaxation) -> Identity | None:
        """Solve again on a face that is smaller than the solution's, or whose own face is smaller still."""
        if not self._is_hopeful(face) or not self.descents_left:
            return None
        pair = solve_margin(face, self.solver)
        if moment_margin(face, pair.moments) > 0 or not pair.grams.any():
            return None
        rounder = Rounder(face, pair.grams)
        if identity := self._inside(rounder, pair.grams):
            return identity
        if (self.needs_strict and not has_weight_on_m(face, pair, self.solver)) or not rounder.is_solvable():
            return None
        self.descents_left -= 1
        return self.near(face, pair)


def lifted(relaxation: Relaxation, pair: Pair, solver: str) -> Identity | None:
    """Refine Gram matrices up to a free constant, and move them inside the cone at a tiny cost to it.

    This serves where the margin is real but below floating point's reach, and the face need not be rational.
    """
    free = replace(relaxation, free_constant=True)
    point = Iterate.of(free, pair)
    if not point.is_refinable or (point := refine(point, _LIFT_BITS)).residual > 1e-14:
        return None
    if not relaxation.free_constant and point.sum.get(0, 0) >= 0:
        return None
    interior = solve_margin(free, solver).grams
    rounder = Rounder(free, interior)
    interior, margin = rounder.settle(interior)
    if not margin > 0:
        return None
    share = max(point.residual, 2.0**-_LIFT_BITS) ** 0.85 / margin
    step = rounded(free, interior * share, grid(share * margin * 2.0**-40))
    return rounder.exactly(added(point.grams, step), share * margin)
