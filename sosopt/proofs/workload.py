"""Estimates of what a check costs. A short file can ask for a huge product, so `load` looks first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from math import comb

from flint import fmpq

from ..algebra import Polynomial, Relation, System, TooLargeError
from ..algebra.options import whole_number
from ..algebra.polynomial import MAX_NUMBER_BITS
from ..algebra.shape import MAX_ENTRIES
from .certificate import Certificate
from .moments import PointMoments
from .pseudo_expectation import PseudoExpectation
from .result import Result
from .symmetric import SymmetricCertificate, SymmetricExpectation

# Both leave room above anything that the search can return.
MAX_MULTIPLICATIONS = 5 * MAX_ENTRIES
MAX_PRODUCT_BITS = 10 * MAX_NUMBER_BITS


def require_checkable(result: Result) -> None:
    total = 0
    for multiplications in _multiplications(result):
        if (total := total + multiplications) > MAX_MULTIPLICATIONS:
            raise TooLargeError(
                f"the check would take more than {MAX_MULTIPLICATIONS:,} multiplications of terms, which is the limit"
            )


def _multiplications(result: Result) -> Iterator[int]:
    if result.certificate is not None:
        yield from _certificate(result.certificate)
    if result.expectation is not None:
        yield from _expectation(result.expectation)
    statement = result.statement
    degree = max(statement.opposed().degree, statement.objective.degree if statement.objective else 0)
    for point in result.witnesses:
        highest = max([degree, *(equation.degree for equation in point.equations)])
        _require_bits(highest * _height([*point.centre, point.radius]))


def _certificate(certificate: Certificate) -> Iterator[int]:
    whole_number("the certificate's degree", certificate.degree, 0)
    if isinstance(certificate, SymmetricCertificate):
        certificate = certificate.univariate
    products = _Products(certificate.system)
    yield from products.times(1, certificate.strict)
    for block in certificate.blocks:
        size = len({monomial for element in block.basis for monomial in element.terms})
        variables = set().union(*(element.variables for element in block.basis))
        degree = 2 * max(element.degree for element in block.basis)
        yield size**2
        terms = min(comb(size + 1, 2), comb(len(variables) + degree, degree))
        yield from products.times(terms, block.factors)
    for index, multiplier in certificate.cofactors.items():
        yield from products.times(len(multiplier), [index])


def _symmetric_expectation(expectation: SymmetricExpectation) -> Iterator[int]:
    symmetric, degree = expectation.symmetric, expectation.degree
    products = _Products(symmetric.derived(0))
    _require_bits(sum(value.q.bit_length() for value in expectation.moments.orbits))
    for factors, _, size in symmetric.squares(degree, expectation.products):
        yield size * (size + 2 * degree)
        yield from products.times(1, factors)
    for _, count in symmetric.multiples(degree):
        yield count * degree
    for factors in symmetric.positives(degree, expectation.products):
        yield from products.times(1, factors)


def _expectation(expectation: PseudoExpectation) -> Iterator[int]:
    if isinstance(expectation, SymmetricExpectation):
        yield from _symmetric_expectation(expectation)
        return
    if isinstance(expectation.moments, PointMoments):
        _require_bits(expectation.degree * _height(expectation.moments.point))
        if expectation.sparse_shape is None:
            return  # a point's moments cost nothing to keep, however large the relaxation that they are for
    shape, products = expectation.shape, _Products(expectation.system)
    for factors, rows in shape.squares:
        yield comb(len(rows) + 1, 2)
        yield from products.times(comb(len(rows) + 1, 2), factors)
    for index, rows in shape.multiples:
        yield len(rows) * len(expectation.system.constraints[index].polynomial)
    for factors in shape.positives:
        yield from products.times(1, factors)


class _Products:
    """Bounds on the expansion of products of a system's constraints."""

    def __init__(self, system: System) -> None:
        self._system = system
        self._measure = cache(lambda index: _measure(system.constraints[index].polynomial))

    def times(self, terms: int, factors: Sequence[int]) -> Iterator[int]:
        """The multiplications that each factor takes, after a polynomial with so many terms."""
        start, size, degree, bits = terms, 1, 0, 0
        variables: set[int] = set()
        for index in factors:
            constraint = self._system.constraints[index]
            used, height = self._measure(index)
            variables |= used
            for _ in range(2 if constraint.relation is Relation.NONZERO else 1):
                yield terms * len(constraint.polynomial)
                degree, bits = degree + constraint.polynomial.degree, bits + height
                _require_bits(bits)
                size = min(size * len(constraint.polynomial), comb(len(variables) + degree, degree))
                terms = start * size


def _measure(polynomial: Polynomial) -> tuple[set[int], int]:
    return polynomial.variables, _height(list(polynomial.terms.values()))


def _height(values: Sequence[fmpq]) -> int:
    return max((value.height_bits() for value in values), default=0)


def _require_bits(bits: int) -> None:
    if bits > MAX_PRODUCT_BITS:
        raise TooLargeError(f"the check would need numbers of {bits:,} bits; the limit is {MAX_PRODUCT_BITS:,}")
