"""The interior-point loop: when to stop, what to return, and which factorisation each step uses."""

import time
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sosopt.sdp.accuracy import (
    RAY_TOLERANCE,
    Attempt,
    infeasibility_defect,
    largest,
    measure,
    unboundedness_defect,
)
from sosopt.sdp.columns import run_on_independent_columns
from sosopt.sdp.interior.linear import LeastSquares, LinearSystem, NormalEquations, least_squares_flops
from sosopt.sdp.interior.newton import Newton
from sosopt.sdp.interior.point import Point, starting_point
from sosopt.sdp.interior.schur import SchurMatrix
from sosopt.sdp.problem import SDP, Outcome, Settings
from sosopt.sdp.progress import Progress

_MOST_ITERATIONS = 120
# The method has stalled after this many steps in which neither the error nor a ray's defect fell by a tenth.
_PATIENCE = 5
# QR is used from the start below the first count of operations, and once Cholesky gives out below the second.
_CHEAP_QR, _AFFORDABLE_QR = 2e7, 4e10
# A direction may add this share of the current dual residual, or of the one that the tolerance allows.
_RESIDUAL_ALLOWANCE = 1e-2
# Off the central path by δ, the range of x is wrong by about δ·√μ; Newton's method squares δ at each step.
_CENTRED, _MOST_CENTRING_STEPS = 1e-2, 4


class _OutOfTimeError(Exception):
    pass


@dataclass(frozen=True)
class _Scored:
    point: Point
    error: float


def solve_with_interior(sdp: SDP, settings: Settings) -> Attempt:
    return run_on_independent_columns(lambda *arguments: _Run(*arguments).attempt(), sdp, settings)


class _Run:
    def __init__(self, sdp: SDP, settings: Settings) -> None:
        self._sdp, self._settings = sdp, settings
        self._best = self._scored(starting_point(sdp))
        self._ray: tuple[float, Attempt | None] = (np.inf, None)
        self._use_qr = least_squares_flops(sdp) <= _CHEAP_QR
        self._iterations = 0
        self._progress = Progress("interior")

    def attempt(self) -> Attempt:
        try:
            with np.errstate(all="ignore"):
                return self._solve()
        except _OutOfTimeError:
            return self._best_attempt(Outcome.OUT_OF_TIME, "the deadline passed")

    def _solve(self) -> Attempt:
        try:
            accepted, message = self._follow_path()
        except np.linalg.LinAlgError as error:
            accepted, message = False, str(error)
        if accepted:
            return replace(self._best_attempt(Outcome.SOLVED, message), accepted=True)
        defect, ray = self._ray
        if ray and defect <= RAY_TOLERANCE and self._best.error > max(defect, self._settings.tolerance):
            return replace(ray, iterations=self._iterations)
        self._centre()
        return self._best_attempt(Outcome.SOLVED, message)

    def _follow_path(self) -> tuple[bool, str]:
        """Whether the caller accepted an iterate, and why the path ended."""
        current, idle = self._best, 0
        good_enough, tolerance = self._settings.good_enough, self._settings.tolerance
        while self._iterations < _MOST_ITERATIONS:
            error, defect, mu = self._best.error, self._ray[0], current.point.mu
            current = self._scored(self._step(current.point, centring=False))
            point = current.point
            self._note_rays(point)
            if good_enough and good_enough(point.y / point.tau, point.x / point.tau):
                self._best = current
                return True, "accepted by the caller"
            self._best = min(self._best, current, key=lambda scored: scored.error)
            if self._best.error <= tolerance or self._ray[0] <= min(tolerance, RAY_TOLERANCE**1.5):
                return False, "converged"
            # Early on the error may rise while μ falls; near the end μ falls though the digits have run out.
            early = error > np.sqrt(RAY_TOLERANCE) and point.mu < 0.9 * mu
            idle = 0 if early or self._best.error < 0.9 * error or self._ray[0] < 0.9 * defect else idle + 1
            if idle >= _PATIENCE or not np.isfinite(current.error):
                return False, "no further progress"
        return False, "too many iterations"

    def _centre(self) -> None:
        """Centre the best iterate and make it feasible, for as long as that costs no accuracy."""
        limit = (
            self._settings.tolerance if self._best.error <= self._settings.tolerance else 2 * self._best.error
        )
        cheap = least_squares_flops(self._sdp) <= 100 * _CHEAP_QR
        for _ in range(_MOST_CENTRING_STEPS if cheap else 1):
            try:
                centred = self._scored(self._step(self._best.point, centring=True))
            except np.linalg.LinAlgError:
                return
            if not centred.error <= limit:
                return
            self._best = centred
            if centred.point.eccentricity <= _CENTRED:
                return

    def _step(self, point: Point, centring: bool) -> Point:
        self._iterations += 1
        self._progress.report(self._iterations, self._best.error)
        step = Newton.centred if centring else Newton.advanced
        if not self._use_qr:
            system = NormalEquations(
                self._sdp, point, self._allowance(point, centring), self._schur, self._pause
            )
            moved = step(Newton(self._sdp, point, system))
            if not self._has_given_out(system, point):
                return moved
            self._use_qr = True
        self._pause()
        return step(Newton(self._sdp, point, LeastSquares(self._sdp, point, 0.0)))

    def _allowance(self, point: Point, centring: bool) -> float:
        allowed = self._settings.tolerance * point.tau * (1 + self._sdp.cost_size)
        if centring:
            return _RESIDUAL_ALLOWANCE**2 * allowed
        return _RESIDUAL_ALLOWANCE * max(
            allowed, largest(self._sdp.adjoint @ point.x - point.tau * self._sdp.cost)
        )

    def _has_given_out(self, system: LinearSystem, point: Point) -> bool:
        inexact = system.defect > 10 * self._allowance(point, centring=False)
        return inexact and least_squares_flops(self._sdp) <= _AFFORDABLE_QR

    @cached_property
    def _schur(self) -> SchurMatrix:
        return SchurMatrix(self._sdp)

    def _pause(self) -> None:
        if time.monotonic() >= self._settings.deadline:
            raise _OutOfTimeError

    def _scored(self, point: Point) -> _Scored:
        """The error counts x·s too: the two objective values can agree by cancellation long before the end."""
        y, x = point.y / point.tau, point.x / point.tau
        values = 1 + abs(self._sdp.cost @ y) + abs(self._sdp.offset @ x)
        return _Scored(point, max(measure(self._sdp, y, x), point.complementarity / point.tau**2 / values))

    def _note_rays(self, point: Point) -> None:
        """A ray shows as τ falling to zero while κ, the gain along the ray, does not."""
        gains = -float(self._sdp.offset @ point.x), -float(self._sdp.cost @ point.y)
        if sum(gains) < point.kappa / 2:
            return
        for claim, defect in (
            (Outcome.INFEASIBLE, infeasibility_defect(self._sdp, point.x)),
            (Outcome.UNBOUNDED, unboundedness_defect(self._sdp, point.y)),
        ):
            if defect < self._ray[0]:
                self._ray = defect, Attempt(claim, point.y, point.x)

    def _best_attempt(self, claim: Outcome, message: str) -> Attempt:
        point = self._best.point
        return Attempt(claim, point.y / point.tau, point.x / point.tau, self._iterations, message)
