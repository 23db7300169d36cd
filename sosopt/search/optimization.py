"""`minimize` and `maximize`: climb until a point attains the bound."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from flint import fmpq

from ..algebra import Polynomial, Rules, Statement, clock
from ..algebra.system import beyond
from ..proofs import Certificate, Point, PseudoExpectation, RelaxationSummary, Result, Status
from ..proofs.result import attains
from ..relaxation.assembly import Relaxation, assemble
from ..relaxation.programs import lowest_moments
from ..relaxation.pruning import prune
from ..relaxation.scaling import Coordinates, condition
from ..rounding.bounds import BoundSearch, shortened
from ..rounding.lifting import lift_certificate
from ..rounding.moments import Moments, central_moments
from ..rounding.points import find_minimizers
from . import evidence
from .ladder import Ladder, Rung, with_objective
from .options import Options
from .refutation import attempt_refutation, refuted

# Shifting the variables makes polynomials dense, so a second solve around the best point is for small problems.
_RECENTRED_ENTRIES = 12_000
# A local minimiser this simple is taken to be exact, and with it the objective's value there.
_SIMPLE_POINT_BITS = 32


@dataclass(frozen=True)
class Bound:
    """A lower bound on the minimised objective, and the solve that it came from."""

    value: fmpq
    certificate: Certificate | None
    rung: Rung
    coordinates: Coordinates
    search: BoundSearch

    @property
    def summary(self) -> RelaxationSummary:
        return self.rung.summary(self.search.relaxation, self.search.pair.solution.solver)


@dataclass
class Optimization:
    """The best bound and the best points so far. Values are of sign·objective, which is minimised."""

    statement: Statement
    options: Options
    objective: Polynomial
    best: Bound | None = None
    points: list[Point] = field(default_factory=list)
    failure: str = ""  # why a relaxation that seems to have a bound gave none

    def coordinates(self, centre: tuple[fmpq, ...] = ()) -> Coordinates:
        return condition(self.statement.system.with_constraint(beyond(self.objective, fmpq())), centre, True)

    def minimizers(self) -> tuple[Point, ...]:
        if self.best is None:
            return ()
        bound = self.best.value * self.statement.sign
        return tuple(point for point in self.points if attains(self.statement, bound, point))

    def climb(self, rung: Rung, coordinates: Coordinates) -> None:
        finished = self._solve(rung, coordinates)
        if not finished and self.points and rung.entries <= _RECENTRED_ENTRIES:
            centre = evidence.origin_near(self.points[0].centre)
            if any(centre):
                recentred = self.coordinates(centre)
                self._solve(rung.in_coordinates(recentred.system), recentred)

    def _solve(self, rung: Rung, coordinates: Coordinates) -> bool:
        """Improve the bound and the points. False if better coordinates might do more."""
        system = coordinates.system
        if self.objective.degree > rung.degree:
            return True
        relaxation = prune(assemble(Rules(system), with_objective(rung.shape, system), free_constant=True))
        if not len(relaxation.strict_entries) or 0 not in relaxation.keys[:1]:
            return True
        offset, unit = -coordinates.dropped_constant, coordinates.divisors[-1]
        search = BoundSearch(relaxation, self.options.solver, offset / unit, unit)
        self._polish(search, rung, coordinates)
        known = [(self.points[0].enclose(self.objective)[1] - offset) / unit] if self.points else []
        simple = bool(known) and all(x.height_bits() <= _SIMPLE_POINT_BITS for x in self.points[0].centre)
        if not self.options.exact:
            if (estimate := search.estimate()) is not None:
                self._keep(Bound(offset + unit * estimate, None, rung, coordinates, search))
            return True
        identity = search.certify(*known, attained_exactly=simple)
        if identity is None or identity.bound is None:
            self.failure = search.failure or self.failure
            return False
        value = offset + unit * identity.bound
        value = value if search.is_sharp else shortened(value)
        certificate = identity.lower_bound((value - offset) / unit, system)
        opposed = self.statement.opposed(value * self.statement.sign)
        self._keep(
            Bound(value, lift_certificate(certificate, coordinates, opposed), rung, coordinates, search)
        )
        return search.is_accurate

    @clock.stage("points")
    def _polish(self, search: BoundSearch, rung: Rung, coordinates: Coordinates) -> None:
        starts = evidence.starts(search.relaxation, search.pair.moments, rung, coordinates)
        found = find_minimizers(self.statement.system, self.objective, starts, clock.deadline())
        if found and self.points:
            values = [points[0].enclose(self.objective)[1] for points in (found, self.points)]
            found = found if values[0] <= values[1] + abs(values[1]) / 10**9 else []
        self.points = found or self.points

    def _keep(self, bound: Bound) -> None:
        if self.best is None or bound.value >= self.best.value:
            self.best = bound


def optimize(statement: Statement, options: Options) -> Result:
    assert statement.objective is not None
    state = Optimization(statement, options, statement.objective * statement.sign)
    coordinates = state.coordinates()
    constraints = coordinates.without_last()
    ladder = Ladder(constraints.system, options, coordinates.system)
    rung = None
    try:
        for rung in ladder:
            state.climb(rung, coordinates)
            if state.minimizers():
                break
            if not state.points and statement.system.constraints:
                attempt = attempt_refutation(constraints, rung, options)
                if (result := refuted(statement, Status.REFUTED, attempt, options)) is not None:
                    return result
        reason = ladder.ending
    except clock.OutOfTimeError:
        reason = f"The time limit of {options.time_limit:g} s ran out. Raise it, or lower the degree."
        state.failure = state.failure or reason
    if state.best is not None:
        return _bounded(state, state.best, reason)
    degree = rung.degree if rung else options.degree or ladder.least_degree
    summary = rung.summary() if rung else RelaxationSummary()
    if state.failure:
        return Result(statement, Status.UNKNOWN, degree, reason=state.failure, relaxation=summary)
    reason = (
        f"No finite bound has a proof in this relaxation of degree {degree}: the objective is unbounded, or its "
        "bound needs a higher degree, more products, or a constraint that bounds the variables. "
        f"`prove` can also use a denominator. {reason}"
    )
    return Result(statement, Status.NO_BOUND, degree, reason=reason.strip(), relaxation=summary)


def _bounded(state: Optimization, best: Bound, reason: str) -> Result:
    statement, minimizers = state.statement, state.minimizers()
    return Result(
        statement,
        Status.OPTIMAL if minimizers else Status.BOUND,
        best.rung.degree,
        best.certificate,
        None if minimizers else _optimal_expectation(state, best),
        minimizers or tuple(state.points[:1]),
        best.value * statement.sign,
        reason="" if minimizers else reason,
        relaxation=best.summary,
    )


def _optimal_expectation(state: Optimization, best: Bound) -> PseudoExpectation | None:
    """A pseudo-expectation that shows how little better a bound of this relaxation could be."""
    options, solved = state.options, best.search.relaxation
    moments = Moments.of(solved, best.search.pair.moments)
    try:
        relaxation = assemble(Rules(best.coordinates.system), best.rung.shape)
        if (centre := central_moments(relaxation, options.solver, exact=options.exact)) and centre.margin > 0:
            moments = centre.towards(_lowest(centre.relaxation, best, options))
        elif moments is not None:
            moments = replace(moments, margin=0.0)
    except clock.OutOfTimeError:
        moments = moments and replace(moments, margin=0.0)
    system = state.statement.system
    return moments and evidence.pseudo_expectation(
        moments, best.rung, best.coordinates, system, options.exact, False
    )


def _lowest(relaxation: Relaxation, best: Bound, options: Options):  # type: ignore[no-untyped-def]
    solved = best.search.relaxation
    if [len(b) for b in solved.blocks if not b.strict] == [
        len(b) for b in relaxation.blocks if not b.strict
    ] and (solved.keys.tolist() == relaxation.keys.tolist()):
        return best.search.pair.moments
    objective = -relaxation.quotient.system.constraints[-1].polynomial
    return lowest_moments(relaxation, objective, options.solver)
