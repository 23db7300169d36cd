"""From the floating-point optimum of a relaxation to an exact bound."""

from __future__ import annotations

from dataclasses import replace
from math import floor, log10

import numpy as np
from flint import fmpq

from ..algebra.clock import stage
from ..relaxation.assembly import Relaxation
from ..relaxation.margin import has_weight_on_m, solve_margin
from ..relaxation.programs import LARGE_ENTRIES, BoundProgram, Pair
from ..sdp import Outcome
from .grams import Rounder
from .identity import Identity
from .proofs import IdentitySearch, lifted

# What rounding may cost, relative to the bound: well within the gap that `optimal` allows.
_ACCURACY = 3e-7
_SMALL_TOLERANCE, _LARGE_TOLERANCE = 1e-11, 1e-8
_BOUND_DIGITS = 10
# A rational p/q is taken for the optimum if chance would put one so simple this near with at most this probability.
_COINCIDENCE = 1e-2
_POLISHED_ERROR = 1e-10  # of the objective's value at a local minimiser


def shortened(value: fmpq) -> fmpq:
    """The value rounded down to a short decimal."""
    if not value:
        return value
    digits = _BOUND_DIGITS - 1 - floor(log10(abs(int(value.p))) - log10(int(value.q)))
    return (value * fmpq(10) ** digits).floor() / fmpq(10) ** digits


def simplest_between(low: fmpq, high: fmpq) -> fmpq:
    """The rational of least denominator, and then nearest zero, in a closed interval."""
    if low <= 0 <= high:
        return fmpq()
    if high < 0:
        return -simplest_between(-high, -low)
    if low.ceil() <= high:
        return fmpq(low.ceil())
    whole = low.floor()
    return whole + 1 / simplest_between(1 / (high - whole), 1 / (low - whole))


def exactly(value: float) -> fmpq:
    return fmpq(*float(value).as_integer_ratio())


class BoundSearch:
    """The best bound of a relaxation whose last block is M = -objective, up to a free constant.

    The user's objective is `unit`·(ours + `offset`); accuracy and simplicity are judged in the user's terms.
    """

    def __init__(self, relaxation: Relaxation, solver: str, offset: fmpq, unit: fmpq) -> None:
        self._solver, self._offset, self._unit = solver, offset, unit
        self.is_sharp = self.is_accurate = False
        self.failure = ""
        self._solve_on(relaxation)

    def _solve_on(self, relaxation: Relaxation) -> None:
        self.relaxation, self._program = relaxation, BoundProgram(relaxation)
        self._tolerance = _LARGE_TOLERANCE if len(relaxation.constants) > LARGE_ENTRIES else _SMALL_TOLERANCE
        self.pair: Pair = self._program.solve(self._solver, self._tolerance)
        self._centre: Pair | None = None

    def _central(self) -> Pair:
        """Gram matrices of the greatest rank, for any bound at all."""
        self._centre = self._centre or solve_margin(self.relaxation, self._solver)
        return self._centre

    @property
    def _has_optimum(self) -> bool:
        return self.pair.solution.outcome in (Outcome.SOLVED, Outcome.INACCURATE)

    def estimate(self) -> fmpq | None:
        """The floating-point bound, unless it is the stray value of a program that has none."""
        if not self._has_optimum:
            return None
        _, margin = Rounder(self.relaxation, self.pair.grams).settle(self.pair.grams)
        if margin <= 0 and not has_weight_on_m(self.relaxation, self._central(), self._solver):
            return None
        return exactly(self._program.values(self.pair)[0])

    @stage("rounding")
    def certify(self, attained: fmpq | None = None, attained_exactly: bool = False) -> Identity | None:
        """The best identity that can be rounded. `attained` is the objective's value at a feasible point."""
        identity = self._sharp(attained, attained_exactly) or self._rounded()
        if identity is None and (face := self._face()) is not None:
            self._solve_on(face.relaxation)
            identity = self._sharp(attained, attained_exactly) or self._rounded() or face
        if identity is None or self.is_sharp:
            return identity
        for improve in (self._tightened, self._refined):
            if not self._is_close(identity, attained) and (better := improve()) is not None:
                identity = max(identity, better, key=_bound)
        self.is_accurate = (
            self._is_close(identity, attained) and self._simple_optimum(attained, attained_exactly) is None
        )
        return identity

    def _ceiling(self) -> fmpq:
        """A value that the relaxation's optimum is not above, as far as the solver's error shows."""
        values = self._program.values(self.pair)
        return exactly(max(values) + self.pair.solution.error * (1 + abs(values[1])))

    def _is_close(self, identity: Identity, attained: fmpq | None) -> bool:
        if not self._has_optimum:
            return False
        ceiling = self._ceiling() if attained is None else min(attained, self._ceiling())
        return ceiling - _bound(identity) <= exactly(_ACCURACY) * abs(ceiling + self._offset)

    def _simple_optimum(self, attained: fmpq | None, attained_exactly: bool) -> fmpq | None:
        if not self._has_optimum:
            return None
        values = self._program.values(self.pair)
        spread = abs(values[0] - values[1]) + max(self.pair.solution.error, 1e-10) * (1 + abs(values[0]))
        centre, radius = exactly(sum(values) / 2), exactly(10 * spread)
        if attained is not None and attained - centre <= 100 * radius:
            if attained_exactly:
                return attained
            centre, radius = attained, exactly(_POLISHED_ERROR) * (1 + abs(attained))
        centre, radius = (centre + self._offset) * self._unit, radius * self._unit
        guess = simplest_between(centre - radius, centre + radius)
        return (
            guess / self._unit - self._offset
            if guess.q**2 * radius < exactly(_COINCIDENCE) or guess.q == 1
            else None
        )

    def _sharp(self, attained: fmpq | None, attained_exactly: bool) -> Identity | None:
        """A simple optimum is met exactly, on the face of the optimal Gram matrices."""
        if (optimum := self._simple_optimum(attained, attained_exactly)) is None:
            return None
        search = IdentitySearch(
            self._solver, lambda found: found.bound is not None and found.bound >= optimum
        )
        identity = search.near(self.relaxation.with_bound(optimum), self.pair)
        self.is_sharp = self.is_accurate = identity is not None
        return identity

    def _rounded(self) -> Identity | None:
        """Round the solution, after a step towards an interior point if it lies on the boundary."""
        if not self._has_optimum:
            return None
        rounder = Rounder(self.relaxation, self.pair.grams)
        grams, margin = rounder.settle(self.pair.grams)
        noise = 1e-12 * np.abs(grams).max()
        if -np.inf < margin < noise:
            interior, room = rounder.settle(self._central().grams)
            if not room > 0:
                return None
            share = (noise - 1.1 * margin) / room
            grams, margin = (grams + share * interior) / (1 + share), (margin + share * room) / (1 + share)
        return rounder.finely(grams, margin, noise) if margin > 0 else None

    def _face(self) -> Identity | None:
        """Some bound, on the face that holds all bounds. Failing that, says whether one seems to exist."""
        if not has_weight_on_m(self.relaxation, self._central(), self._solver):
            return None
        search = IdentitySearch(self._solver, lambda found: found.bound is not None, readable=False)
        if (identity := search.near(self.relaxation, self._central())) is None:
            solution = self.pair.solution
            value = float((exactly(self._program.values(self.pair)[0]) + self._offset) * self._unit)
            self.failure = (
                f"Floating point suggests a bound of magnitude {abs(value):.8g} ({solution.solver}: "
                f"{solution.outcome}, error {solution.error:.0e}), but rounding it to an exact one failed. "
                "Try adding a constraint that bounds the variables, another solver, or exact=False."
            )
        return identity and replace(identity, relaxation=replace(identity.relaxation, free_constant=True))

    def _tightened(self) -> Identity | None:
        if self._tolerance == _SMALL_TOLERANCE:
            return None
        self._tolerance /= 100
        self.pair = self._program.solve(self._solver, self._tolerance, self.pair)
        return self._rounded()

    def _refined(self) -> Identity | None:
        identity = lifted(self.relaxation, self.pair, self._solver) if self._has_optimum else None
        return identity if identity is not None and identity.bound is not None else None


def _bound(identity: Identity) -> fmpq:
    assert identity.bound is not None
    return identity.bound
