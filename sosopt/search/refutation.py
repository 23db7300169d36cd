"""`refute` and `prove`: climb until a certificate or a point settles the question."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..algebra import Question, Rules, Statement, clock
from ..proofs import Certificate, RelaxationSummary, Result, Status
from ..relaxation.assembly import Relaxation, assemble
from ..relaxation.margin import has_weight_on_m, moment_margin, solve_margin
from ..relaxation.programs import Pair
from ..relaxation.pruning import prune
from ..relaxation.scaling import Coordinates, condition
from ..rounding.denominators import clear_denominator
from ..rounding.identity import Identity
from ..rounding.lifting import lift_certificate
from ..rounding.moments import central_moments
from ..rounding.points import find_point
from ..rounding.proofs import IdentitySearch
from . import evidence
from .ladder import Ladder, Rung
from .options import Options

# A relaxation with more entries costs more than a search for a point, which then goes first.
COSTLY_ENTRIES = 3_000

_STATUSES = {
    Question.REFUTE: (Status.REFUTED, Status.FEASIBLE, Status.NOT_REFUTED),
    Question.PROVE: (Status.PROVED, Status.DISPROVED, Status.NOT_PROVED),
}


@dataclass(frozen=True)
class Attempt:
    """One relaxation, solved. `pair` belongs to `pruned`, and is None if pruning left nothing to solve."""

    rung: Rung
    solver: str
    coordinates: Coordinates
    relaxation: Relaxation
    pruned: Relaxation
    pair: Pair | None = None
    certificate: Certificate | None = None

    @cached_property
    def seems_refuted(self) -> bool:
        return self.pair is not None and has_weight_on_m(self.pruned, self.pair, self.solver)

    @property
    def summary(self) -> RelaxationSummary:
        return self.rung.summary(self.pruned, self.pair.solution.solver if self.pair else "")

    def starts(self) -> list[np.ndarray]:
        return (
            evidence.starts(self.pruned, self.pair.moments, self.rung, self.coordinates) if self.pair else []
        )


def attempt_refutation(coordinates: Coordinates, rung: Rung, options: Options) -> Attempt:
    relaxation = assemble(Rules(coordinates.system), rung.shape)
    attempt = Attempt(rung, options.solver, coordinates, relaxation, pruned := prune(relaxation))
    if not any(
        coordinates.system.constraints[i].is_strict for b in pruned.blocks for i in b.factors
    ) and not len(pruned.strict_entries):
        return attempt
    pair = solve_margin(pruned, options.solver)
    attempt = replace(attempt, pair=pair)
    if moment_margin(pruned, pair.moments) > 0 or not options.exact:
        return attempt
    search = IdentitySearch(options.solver, lambda identity: identity.is_valid, attempt.seems_refuted)
    identity = search.near(pruned, pair)
    certificate = identity and _refutation(identity)
    if certificate is None or (options.degree is not None and certificate.degree > options.degree):
        return attempt
    return replace(attempt, certificate=lift_certificate(certificate, coordinates, coordinates.original))


def _refutation(identity: Identity) -> Certificate | None:
    return identity.refutation() if identity.strict_weights else clear_denominator(identity)


def refuted(statement: Statement, status: Status, attempt: Attempt, options: Options) -> Result | None:
    """The result if the attempt has refuted its system."""
    if attempt.certificate is None and (options.exact or not attempt.seems_refuted):
        return None
    degree = attempt.rung.degree if attempt.certificate is None else attempt.certificate.degree
    return Result(statement, status, degree, attempt.certificate, relaxation=attempt.summary)


def settle(statement: Statement, options: Options) -> Result:
    system = statement.opposed()
    certified, attained, _ = _STATUSES[statement.question]
    coordinates = condition(system)
    ladder = Ladder(coordinates.system, options)
    attempt: Attempt | None = None

    @clock.stage("points")
    def solution() -> Result | None:
        point = find_point(system, attempt.starts() if attempt else [], clock.deadline())
        if point is None:
            return None
        degree = ladder.least_degree if options.degree is None else options.degree
        summary = attempt.summary if attempt else RelaxationSummary()
        return Result(statement, attained, degree, witnesses=(point,), relaxation=summary)

    try:
        for rung in ladder:
            worth_a_search = rung.entries > COSTLY_ENTRIES or (attempt and rung.degree > attempt.rung.degree)
            if worth_a_search and (result := solution()) is not None:
                return result
            attempt = attempt_refutation(coordinates, rung, options)
            if (result := refuted(statement, certified, attempt, options)) is not None:
                return result
        assert attempt is not None
        result = solution()
        return _unsettled(statement, attempt, options, ladder.ending) if result is None else result
    except clock.OutOfTimeError:
        reached = (
            f"after degree {attempt.rung.degree} gave no proof" if attempt else "in the first relaxation"
        )
        reason = (
            f"The time limit of {options.time_limit:g} s ran out {reached}. Raise it, or lower the degree."
        )
        degree = attempt.rung.degree if attempt else options.degree or ladder.least_degree
        return Result(statement, Status.UNKNOWN, degree, reason=reason)


def _unsettled(statement: Statement, attempt: Attempt, options: Options, ending: str) -> Result:
    """The last relaxation gave no proof: show that it has none, or say that we could not tell."""
    rung, relaxation = attempt.rung, attempt.relaxation
    pair = attempt.pair if attempt.pruned is relaxation else None
    moments = central_moments(relaxation, options.solver, pair, options.exact and not attempt.seems_refuted)
    expectation = moments and evidence.pseudo_expectation(
        moments, rung, attempt.coordinates, statement.opposed(), options.exact, readable=True
    )
    status, reason = _STATUSES[statement.question][2], ""
    if moments is None or not (moments.margin > 0 or moments.is_plausible):
        status, reason = Status.UNKNOWN, _why_unknown(attempt)
    elif rung.weakened:
        reason = f"Terms with more than {rung.whole.products} inequalities were not tried, so a proof of degree {rung.degree} may exist."
    reason = " ".join(filter(None, [reason, ending]))
    return Result(
        statement, status, rung.degree, expectation=expectation, reason=reason, relaxation=attempt.summary
    )


def _why_unknown(attempt: Attempt) -> str:
    degree = attempt.rung.degree
    solution = attempt.pair.solution if attempt.pair else None
    accuracy = f" ({solution.solver}: {solution.outcome}, error {solution.error:.0e})" if solution else ""
    if attempt.seems_refuted:
        return (
            f"Floating point finds a proof of degree {degree}{accuracy}, but rounding it to an exact one failed. "
            "The statement is probably sharp, or false by less than that error. Try it with a little slack, "
            "in variables centred on the case of equality, or at a higher degree."
        )
    return (
        f"At degree {degree} the solve{accuracy} gave neither a proof nor a pseudo-expectation that could be "
        "rounded. Try a higher degree, another solver, or variables scaled to be near 1."
    )
