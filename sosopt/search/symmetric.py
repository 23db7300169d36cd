"""The strategy for fully symmetric statements on Boolean or ±1 variables.

The n + 1 values of the variables' sum show at once whether there is a solution, and what the optimum is. What is
left to find is the proof, or the pseudo-expectation that rules it out.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from flint import fmpq

from ..algebra import Question, Statement, clock
from ..algebra.rationals import rounded_down
from ..algebra.symmetric import SymmetricSystem, dense
from ..proofs import Point, RelaxationSummary, Result, Status
from ..proofs.result import attains
from ..proofs.symmetric import OrbitMoments, SymmetricExpectation, symmetric_form
from ..relaxation.orthogonal import orthogonal
from ..relaxation.programs import lowest_moments
from ..relaxation.univariate import Univariate
from ..rounding.bounds import BoundSearch
from ..rounding.univariate import orbit_certificate, orbit_expectation
from . import reasons
from .optimization import BOUND_DIGITS
from .options import Options
from .symmetric_attempts import FULL_SYMMETRY, Attempt, Climb, attempt, central, summary, terms_of

# Up to this many variables every dense relaxation is small, and its proofs read better than those in t.
_FEW_VARIABLES = 6

Strategy = Callable[[Statement, Options], Result]


def by_symmetry(statement: Statement, options: Options, general: Strategy) -> Result:
    """The answer in the sum of the variables if the statement is fully symmetric, and otherwise the general one."""
    if options.symmetry == "none" or SymmetricSystem.of(statement.opposed(fmpq())) is None:
        return general(statement, options)
    if len(statement.system.variables) > _FEW_VARIABLES:
        return solve_symmetric(statement, options)
    result = general(statement, options)
    if result.expectation is None or result.expectation.sparse_shape is not None:
        return result
    return replace(result, expectation=SymmetricExpectation.averaging(result.expectation))


def solve_symmetric(statement: Statement, options: Options) -> Result:
    symmetric = symmetric_form(statement.opposed())
    try:
        return (_settle if statement.objective is None else _optimize)(statement, symmetric, options)
    except clock.OutOfTimeError:
        return Result(statement, Status.UNKNOWN, _asked(statement, options), reason=reasons.out_of_time(options))


def _asked(statement: Statement, options: Options) -> int:
    return max(statement.opposed(fmpq()).degree, 1) if options.degree is None else options.degree


def _certified(statement: Statement, status: Status, proof: Attempt) -> Result:
    return Result(statement, status, proof.degree, proof.certificate, relaxation=proof.summary)


def _settle(statement: Statement, symmetric: SymmetricSystem, options: Options) -> Result:
    proving = statement.question is Question.PROVE
    if solutions := symmetric.solutions():
        degree, cube = _asked(statement, options), symmetric.cube
        orbits = OrbitMoments([a(cube.total(solutions[0])) for a in islice(cube.averages(), degree + 1)])
        return Result(
            statement,
            Status.DISPROVED if proving else Status.FEASIBLE,
            degree,
            expectation=SymmetricExpectation(symmetric.original, degree, orbits),
            witnesses=(Point(cube.point(solutions[0])),),
            relaxation=RelaxationSummary(reductions=(FULL_SYMMETRY,)),
        )
    (climb := Climb(symmetric, options)).run()
    if climb.proof is not None:
        return _certified(statement, Status.PROVED if proving else Status.REFUTED, climb.proof)
    assert climb.failure is not None
    result = _unsettled(statement, Status.NOT_PROVED if proving else Status.NOT_REFUTED, climb.failure, options)
    return replace(result, reason=reasons.joined(result.reason, climb.ending))


def _unsettled(statement: Statement, status: Status, last: Attempt, options: Options) -> Result:
    """The last degree gave no proof: show that it has none, or say that we could not tell."""
    terms, moments = last.terms, central(last.terms, options, options.exact)
    result = Result(statement, status, terms.degree, relaxation=summary(terms, terms.relaxation, last.pair))
    if moments is None or not (moments.margin > 0 or (moments.is_plausible and not last.seems_refuted)):
        explain = reasons.rounding_failed if last.seems_refuted else reasons.undecided
        return replace(result, status=Status.UNKNOWN, reason=explain(terms.degree, last.pair and last.pair.solution))
    reason = "" if terms.products is None else reasons.weakened(terms.degree, (), terms.products)
    return replace(result, expectation=orbit_expectation(moments, terms, options.exact), reason=reason)


def _optimize(statement: Statement, symmetric: SymmetricSystem, options: Options) -> Result:
    """Refute the constraints, or else prove the true optimum, or else find the best bound of the last degree."""
    if options.degree is not None:
        options = replace(options, products=options.products or 1)
    degree, ending = _asked(statement, options), ""
    if not symmetric.solutions():
        (climb := Climb(symmetric, options)).run()
        if climb.proof is not None:
            return _certified(statement, Status.REFUTED, climb.proof)
    assert statement.objective is not None
    if statement.objective.degree > degree:
        return Result(statement, Status.NO_BOUND, degree, reason=reasons.no_bound(degree))
    # A bound does not use strictness, so the best that it can reach is the optimum with > read as ≥.
    if values := _values(statement, symmetric, closed=True):
        optimum = statement.sign * min(values.values())
        sharp = Climb(symmetric_form(statement.opposed(optimum)), options, bounding=True)
        last = _last_attempt(sharp)
        if last.is_proof:
            result = Result(statement, Status.BOUND, last.terms.degree, last.certificate, rational_bound=optimum)
            return _with_evidence(replace(result, relaxation=last.summary), symmetric, options)
        degree, ending = last.degree, sharp.ending
    result = _best_bound(statement, symmetric, degree, options)
    return replace(result, reason=reasons.joined(result.reason, ending))


def _last_attempt(climb: Climb) -> Attempt:
    """A bound is for the degree that was asked for; with none, for the least that proves the optimum."""
    options = climb.options
    if options.degree is not None:
        return attempt(terms_of(climb.symmetric, options.degree, options.products, bounding=True), options)
    climb.run()
    last = climb.proof or climb.failure
    assert last is not None
    return last


def _values(statement: Statement, symmetric: SymmetricSystem, closed: bool = False) -> dict[int, fmpq]:
    """The minimised objective at each feasible number of ones."""
    objective = -dense(symmetric_form(statement.opposed(fmpq())).constraints[-1].polynomial)
    return {ones: objective(symmetric.cube.total(ones)) for ones in symmetric.solutions(closed)}


def _bounding_terms(statement: Statement, degree: int, options: Options) -> tuple[Univariate, fmpq]:
    """The terms of a bound whose M has no constant term in u, and the constant that the objective has instead."""
    symmetric = symmetric_form(statement.opposed(fmpq()))
    centre = fmpq(symmetric.cube.total(0) + symmetric.cube.size, 2)
    offset = -symmetric.constraints[-1].polynomial([centre])
    return terms_of(symmetric_form(statement.opposed(statement.sign * offset)), degree, options.products, True), offset


def _best_bound(statement: Statement, symmetric: SymmetricSystem, degree: int, options: Options) -> Result:
    terms, offset = _bounding_terms(statement, degree, options)
    relaxation = orthogonal(replace(terms.relaxation, free_constant=True), terms.nodes)
    search = BoundSearch(relaxation, options.solver, offset, terms.divisor(-1))
    identity = search.certify(None) if options.exact else None
    value = None if options.exact else search.estimate()
    result = Result(statement, Status.BOUND, degree, relaxation=summary(terms, relaxation, search.pair))
    if identity is not None:
        value = search.value(identity) if search.is_sharp else rounded_down(search.value(identity), BOUND_DIGITS)
        found = identity.lower_bound(search.ours(value), terms.system)
        beyond = symmetric_form(statement.opposed(statement.sign * value))
        result = replace(result, certificate=orbit_certificate(found, terms, beyond))
    if value is None:
        status = Status.UNKNOWN if search.failure else Status.NO_BOUND
        return replace(result, status=status, reason=search.failure or reasons.no_bound(degree))
    return _with_evidence(replace(result, rational_bound=statement.sign * value), symmetric, options)


def _with_evidence(result: Result, symmetric: SymmetricSystem, options: Options) -> Result:
    """A bound with a point of each orbit that attains it, or else with a pseudo-expectation that nearly does."""
    statement, bound = result.statement, result.rational_bound
    assert bound is not None
    values = _values(statement, symmetric)
    least = min(values.values(), default=None)
    points = [Point(symmetric.cube.point(ones)) for ones, value in values.items() if value == least]
    if points and attains(statement, bound, points[0]):
        return replace(result, status=Status.OPTIMAL, witnesses=tuple(points))
    reason = "" if least is None else reasons.best_point(statement.sign * least)
    return replace(result, expectation=_lowest_expectation(result, symmetric, options), reason=reason)


def _lowest_expectation(result: Result, symmetric: SymmetricSystem, options: Options) -> SymmetricExpectation | None:
    terms = terms_of(symmetric, result.degree, result.relaxation.products)
    objective = -_bounding_terms(result.statement, result.degree, options)[0].system.constraints[-1].polynomial
    try:
        if (centre := central(terms, options, exact=True)) is None or centre.margin <= 0:
            return None
        moments = centre.towards(lowest_moments(centre.relaxation, objective, options.solver))
    except clock.OutOfTimeError:
        return None  # the bound stands without it
    return orbit_expectation(moments, terms, options.exact)
