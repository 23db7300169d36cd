"""The search for an exact identity on a relaxation: round inside the cone, or else descend to a face."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from ..algebra.clock import stage
from ..relaxation.assembly import Relaxation
from ..relaxation.margin import moment_margin, solve_margin
from ..relaxation.programs import Pair, sparsest
from ..relaxation.pruning import prune
from ..relaxation.zoom import Zoomed, zoom, zoom_cost
from .faces import candidate_faces, estimates, rough_estimates
from .grams import READABLE_ENTRIES, Rounder, added, anchor, grid, rounded
from .identity import Identity
from .refinement import Iterate, refine

# Each descent costs solves and refinements, so a search that goes astray must end.
_MOST_DESCENTS = 8
_ZOOM_BUDGET, _MOST_ZOOMS = 10_000_000, 10  # about ten seconds
_UNUSED_SHARE = 1e-6  # of the largest diagonal entry
_LIFT_BITS = 160


@dataclass
class IdentitySearch:
    """Looks for an identity that `accept` approves. `readable` asks for few squares and small numbers."""

    solver: str
    accept: Callable[[Identity], bool]
    readable: bool = True
    descents_left: int = _MOST_DESCENTS
    zoom_budget: int = _ZOOM_BUDGET

    @stage("rounding")
    def near(self, relaxation: Relaxation, pair: Pair) -> Identity | None:
        """An identity from floating-point Gram matrices of the greatest rank that the relaxation allows."""
        for level, solved in self.levels(relaxation, pair):
            if identity := self.at_level(level, solved):
                return identity
        return None

    def levels(self, relaxation: Relaxation, pair: Pair) -> Iterator[tuple[Relaxation, Pair]]:
        """A solve, and then deeper and deeper zooms on it, until moments are inside the cone or the budget ends."""
        cost = max(zoom_cost(relaxation), _ZOOM_BUDGET // _MOST_ZOOMS)
        while pair.grams.any():
            yield relaxation, pair
            if cost > self.zoom_budget or moment_margin(relaxation, pair.moments) > 0:
                return
            self.zoom_budget -= cost
            relaxation = zoom(relaxation, pair)
            pair = solve_margin(relaxation, self.solver)

    def at_level(self, relaxation: Relaxation, pair: Pair) -> Identity | None:
        if moment_margin(relaxation, pair.moments) > 0:
            return None
        return self._inside(Rounder(relaxation, pair.grams), pair.grams) or self._on_boundary(relaxation, pair)

    def _approved(self, identity: Identity | None) -> Identity | None:
        return identity if identity is not None and self.accept(identity) else None

    def _inside(self, rounder: Rounder, packed: np.ndarray) -> Identity | None:
        packed, margin = rounder.settle(packed)
        if not margin > 0:
            return None
        if self.readable and not isinstance(rounder.relaxation, Zoomed):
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
            yield from candidate_faces(smaller, islice(rough_estimates(smaller, packed), 1))
            yield smaller, solve_margin(smaller, self.solver).grams

        for face, inner in candidates():
            on_face = Rounder(face, inner)
            inner, margin = on_face.settle(inner)
            if margin > _UNUSED_SHARE and (identity := self._approved(on_face.coarsely(inner))):
                return identity
        return None

    def _on_boundary(self, relaxation: Relaxation, pair: Pair) -> Identity | None:
        needs_strict = anchor(relaxation, pair.grams, 1e-3) is not None
        for face, inner in candidate_faces(relaxation, estimates(relaxation, pair)):
            if needs_strict and not len(face.strict_entries):
                continue
            if identity := self._inside(Rounder(face, inner), inner) or self._within(prune(face)):
                return identity
        return None if relaxation.free_constant or isinstance(relaxation, Zoomed) else self._approved(lifted(relaxation, pair, self.solver))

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
