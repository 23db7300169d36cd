"""The JSON format of the POEMA database of polynomial optimisation problems."""

from __future__ import annotations

from decimal import Decimal
from typing import Literal

import msgspec
from flint import fmpq

from ..algebra import (
    Constraint,
    InputError,
    Monomial,
    Polynomial,
    Question,
    Relation,
    Statement,
    TooLargeError,
    Variable,
)
from ..algebra.polynomial import MAX_DEGREE, MAX_NUMBER_BITS
from ..algebra.symbolic import build_statement


class _Term(msgspec.Struct, array_like=True, forbid_unknown_fields=True):
    coefficient: Decimal
    exponents: list[int] = []
    variables: list[int] | None = None  # counted from 1; None means all, in order


class _Polynomial(msgspec.Struct):
    terms: list[_Term]


class _Objective(msgspec.Struct):
    set: Literal["inf", "sup"]
    polynomial: _Polynomial


class _Constraint(msgspec.Struct):
    set: str | tuple[Decimal, Decimal]
    polynomial: _Polynomial


class _Problem(msgspec.Struct):
    variables: list[str]
    type: Literal["polynomial"] = "polynomial"
    objective: _Objective | None = None
    constraints: list[_Constraint] = []


_OPERATORS = {"=0": "=", ">=0": ">=", "<=0": "<="}


def parse_poema(text: str) -> Statement:
    """The statement in a POEMA file. A coefficient is the decimal as written, whatever its `coeftype`."""
    try:
        problem = msgspec.json.decode(text, type=_Problem)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise InputError(f"not a POEMA problem: {error}") from None
    count = len(problem.variables)
    if len(set(problem.variables)) < count or "" in problem.variables:
        raise InputError("the variables need different names")
    constraints = [
        constraint
        for number, given in enumerate(problem.constraints, 1)
        for constraint in _constraints(given, count, f"constraint {number}")
    ]
    variables = list(map(Variable, problem.variables))
    if problem.objective is None:
        return build_statement(Question.REFUTE, variables, constraints)
    question = Question.MINIMIZE if problem.objective.set == "inf" else Question.MAXIMIZE
    objective = _polynomial(problem.objective.polynomial, count, "the objective")
    return build_statement(question, variables, constraints, objective=objective)


def _constraints(given: _Constraint, count: int, where: str) -> list[Constraint]:
    polynomial = _polynomial(given.polynomial, count, where)
    if isinstance(given.set, str):
        if (operator := _OPERATORS.get(given.set.replace(" ", ""))) is None:
            raise InputError(f'{where}: its set is {given.set[:20]!r}, not "=0", ">=0", "<=0" or [low, high]')
        return [Constraint.comparing(polynomial, operator, Polynomial())]
    low, high = given.set
    if low == high:
        return [Constraint(polynomial - _number(low, where), Relation.ZERO)]
    sides = [(1, low), (-1, high)]
    return [
        Constraint((polynomial - _number(end, where)) * sign, Relation.NONNEGATIVE)
        for sign, end in sides
        if not (end.is_infinite() and end * sign < 0)
    ]


def _polynomial(given: _Polynomial, count: int, where: str) -> Polynomial:
    terms = (Polynomial.term(_monomial(term, count, where), _number(term.coefficient, where)) for term in given.terms)
    return Polynomial.sum(terms)


def _monomial(term: _Term, count: int, where: str) -> Monomial:
    variables = range(1, count + 1) if term.variables is None and term.exponents else term.variables or []
    if len(variables) != len(term.exponents):
        raise InputError(f"{where}: a term has {len(term.exponents)} exponents for {len(variables)} variables")
    if any(exponent < 0 for exponent in term.exponents) or not all(1 <= variable <= count for variable in variables):
        raise InputError(f"{where}: a term has a negative exponent, or a variable outside 1 to {count}")
    if sum(term.exponents) > MAX_DEGREE:
        raise TooLargeError(f"{where}: a term has degree {sum(term.exponents):,}; the limit is {MAX_DEGREE:,}")
    return tuple(sorted(v - 1 for v, exponent in zip(variables, term.exponents, strict=True) for _ in range(exponent)))


def _number(value: Decimal, where: str) -> fmpq:
    if not value.is_finite():
        raise InputError(f"{where}: {value} is not a finite number")
    if max(abs(value.adjusted()), len(value.as_tuple().digits)) > MAX_NUMBER_BITS // 4:
        raise TooLargeError(f"{where}: a number has more than {MAX_NUMBER_BITS // 4:,} digits, which is the limit")
    return fmpq(*value.as_integer_ratio())
