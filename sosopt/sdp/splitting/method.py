"""The splitting loop: acceleration with its safeguard, and when to stop."""

import time
from dataclasses import dataclass, replace

import numpy as np

from sosopt.sdp.accuracy import CONVINCING_RAY, RAY_TOLERANCE, Attempt, best_ray, largest, relative_error
from sosopt.sdp.blocks import project
from sosopt.sdp.columns import free_ray
from sosopt.sdp.problem import SDP, Outcome, Settings
from sosopt.sdp.progress import Progress
from sosopt.sdp.splitting.anderson import Anderson
from sosopt.sdp.splitting.iteration import Iterate, Iteration
from sosopt.sdp.splitting.penalty import PenaltyControl, first_penalty, matching_penalty
from sosopt.sdp.splitting.scaling import equilibrated

# Iterations between cheap estimates of the error, between full eigendecompositions, and between ray searches.
_REVIEW_EVERY, _EXACT_EVERY, _RAYS_EVERY = 5, 50, 50
# `good_enough` is shown only an x in the cone, so each question takes a full eigendecomposition too.
_ASK_EVERY = 25
# Any factor below 2 converges; this one saves a sixth of the iterations even with acceleration.
_RELAXATION = 1.6
# The error allowed to a projection, as a share of the residual. More misleads the acceleration.
_PROJECTION_ACCURACY = 0.2
# An extrapolated point is dropped if its residual is this many times that of the point that it came from.
_SAFEGUARD = 1.5
# The solve has stalled when the error has not halved in this many iterations, nor in the last half of them.
_PATIENCE = 1000


@dataclass(frozen=True)
class _Review:
    iterate: Iterate
    y: np.ndarray  # y and x of the original program
    x: np.ndarray
    error: float  # bounds the true error if the projection was exact
    dual_defect: float
    slack_defect: float


def solve_with_splitting(sdp: SDP, settings: Settings) -> Attempt:
    with np.errstate(all="ignore"):
        return _Run(sdp, settings).attempt()


class _Run:
    def __init__(self, sdp: SDP, settings: Settings) -> None:
        self._sdp, self._settings = sdp, settings
        self._scaled = equilibrated(sdp)
        self._iteration = Iteration(self._scaled.sdp)
        self._anderson = Anderson(len(sdp.offset))
        self._control = PenaltyControl(sdp.cone.identity)
        self._progress = Progress("splitting")
        self._count = 0
        self._best = self._review(self._first_iterate())
        self._milestone, self._milestone_count = self._best.error, 0

    def attempt(self) -> Attempt:
        descent = self._scaled.columns * self._iteration.free_descent()
        if ending := free_ray(self._sdp, self._settings, descent):
            return ending
        if self._best.error <= self._settings.tolerance:
            return Attempt(Outcome.SOLVED, self._best.y, self._best.x, message="the start is a solution")
        current = self._best.iterate
        while time.monotonic() < self._settings.deadline:
            if self._count == self._settings.most_iterations:
                return self._give_up(current, Outcome.SOLVED, "too many iterations")
            self._count += 1
            exact = self._count % (_ASK_EVERY if self._settings.good_enough else _EXACT_EVERY) == 0
            current = self._next(current, exact)
            if self._count % _REVIEW_EVERY == 0:
                review = self._review(current)
                if review.error <= self._settings.tolerance and not exact:
                    review, exact = self._exactly(review), True
                if ending := (self._success(review) if exact else None) or self._failure(review):
                    return ending
                current = self._retuned(review)
        return self._give_up(current, Outcome.OUT_OF_TIME, "the deadline passed")

    def _first_iterate(self) -> Iterate:
        start, scaled = self._settings.start, self._scaled
        penalty = first_penalty(self._iteration)
        if start is None or start.outcome in (Outcome.INFEASIBLE, Outcome.UNBOUNDED, Outcome.FAILED):
            return self._iteration.at(np.zeros(len(self._sdp.offset)), penalty, 0.0)
        s, x = scaled.rows * (self._sdp.offset + self._sdp.matrix @ start.y), start.x / scaled.rows
        penalty = matching_penalty(self._sdp.cone.identity, s, x) or penalty
        return self._iteration.at(s - x / penalty, penalty, 0.0)

    def _next(self, current: Iterate, exact: bool) -> Iterate:
        accuracy = 0.0 if exact else _PROJECTION_ACCURACY * current.residual_norm
        plain = current.z + _RELAXATION * current.residual
        proposed = self._anderson.extrapolate(plain, current.residual)
        following = self._iteration.at(proposed, current.penalty, accuracy)
        if proposed is plain or following.residual_norm <= _SAFEGUARD * current.residual_norm:
            return following
        self._anderson.forget()
        return self._iteration.at(plain, current.penalty, accuracy)

    def _retuned(self, review: _Review) -> Iterate:
        iterate = review.iterate
        penalty = self._control.advise(iterate, review.dual_defect, review.slack_defect)
        if penalty == iterate.penalty:
            return iterate
        self._anderson.forget()
        accuracy = _PROJECTION_ACCURACY * iterate.residual_norm
        return self._iteration.at(iterate.s - iterate.x / penalty, penalty, accuracy)

    def _review(self, iterate: Iterate) -> _Review:
        """Split the residual into its two defects; y is refitted to s, which leaves it the second alone."""
        sdp, scaled = self._sdp, self._scaled
        excess = self._iteration.fit(iterate.residual)
        dual_part = scaled.sdp.matrix @ excess
        slack_part = iterate.residual - dual_part
        y, x = scaled.columns * (iterate.y - excess), scaled.rows * iterate.x
        error = relative_error(
            sdp,
            float(np.linalg.norm(slack_part / scaled.rows)),
            largest(sdp.adjoint @ x - sdp.cost),
            float(sdp.cost @ y),
            -float(sdp.offset @ x),
        )
        return _Review(iterate, y, x, error, float(np.linalg.norm(dual_part)), float(np.linalg.norm(slack_part)))

    def _exactly(self, review: _Review) -> _Review:
        return self._review(self._iteration.at(review.iterate.z, review.iterate.penalty, 0.0))

    def _success(self, review: _Review) -> Attempt | None:
        """Only for the review of an exact projection."""
        if review.error <= self._settings.tolerance:
            return Attempt(Outcome.SOLVED, review.y, review.x, self._count, "converged")
        good_enough = self._settings.good_enough
        if good_enough and good_enough(review.y, review.x):
            return Attempt(Outcome.SOLVED, review.y, review.x, self._count, "accepted by the caller", True)
        return None

    def _failure(self, review: _Review) -> Attempt | None:
        """Record the progress, and end the solve on a ray or a stall."""
        if not np.isfinite(review.error):
            return self._give_up(self._best.iterate, Outcome.SOLVED, "the iterate overflowed")
        self._best = min(self._best, review, key=lambda candidate: candidate.error)
        self._progress.report(self._count, self._best.error)
        if self._best.error < self._milestone / 2:
            self._milestone, self._milestone_count = self._best.error, self._count
        idle = self._count - self._milestone_count
        stalled = idle > max(_PATIENCE, self._milestone_count)
        if stalled or (2 * idle >= _RAYS_EVERY and self._count % _RAYS_EVERY == 0):
            defect, ray = self._ray(review.iterate)
            if defect <= (min(RAY_TOLERANCE, self._best.error) if stalled else CONVINCING_RAY):
                return replace(ray, iterations=self._count)
        return self._give_up(review.iterate, Outcome.SOLVED, "no further progress") if stalled else None

    def _ray(self, iterate: Iterate) -> tuple[float, Attempt]:
        """With no solution, z drifts along the residual, whose positive and negative parts are rays."""
        y = self._scaled.columns * self._iteration.fit(iterate.residual)
        x = self._scaled.rows * project(self._sdp.cone, -iterate.residual)
        return best_ray(self._sdp, y, x)

    def _give_up(self, last: Iterate, claim: Outcome, message: str) -> Attempt:
        best = self._exactly(min(self._best, self._review(last), key=lambda candidate: candidate.error))
        return Attempt(claim, best.y, best.x, self._count, message)
