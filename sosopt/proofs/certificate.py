"""The one kind of proof: -M = Σ (sum of squares)·(product of inequalities) + Σ multiplier·equation."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq

from ..algebra import Monomial, Polynomial, RationalMatrix, System
from ..algebra.matrix import common_denominator
from ..algebra.symbolic import Writer, to_rational
from . import psd
from .report import Report


def combination(basis: Sequence[Polynomial], coefficients: Mapping[int, Any]) -> Polynomial:
    return Polynomial.sum(basis[i] * coefficient for i, coefficient in coefficients.items())


def coefficient_matrix(basis: Sequence[Polynomial]) -> tuple[list[Monomial], RationalMatrix]:
    """The monomials of some polynomials, and a row of coefficients for each polynomial."""
    columns = {m: j for j, m in enumerate(dict.fromkeys(m for element in basis for m in element.terms))}
    values, denominator = common_denominator(v for element in basis for v in element.terms.values())
    numerators = np.zeros((len(basis), len(columns)), object)
    rows = [i for i, element in enumerate(basis) for _ in element.terms]
    numerators[rows, [columns[m] for element in basis for m in element.terms]] = values
    return list(columns), RationalMatrix(numerators, denominator)


@dataclass(frozen=True)
class GramBlock:
    """(basisᵀ·gram·basis)·Π factors, where `factors` are indices of inequalities."""

    factors: tuple[int, ...]
    basis: tuple[Polynomial, ...]
    gram: RationalMatrix

    def quadratic_form(self) -> Polynomial:
        """basisᵀ·gram·basis, read from the upper triangle."""
        if all(len(element) == 1 for element in self.basis):
            monomials = [next(iter(element.terms)) for element in self.basis]
            values = [element.terms[m] for element, m in zip(self.basis, monomials, strict=True)]
            gram = self.gram
            if any(value != 1 for value in values):
                scales, denominator = common_denominator(values)
                gram = RationalMatrix(gram.numerators * scales[:, None] * scales, gram.denominator * denominator**2)
        else:
            monomials, frame = coefficient_matrix(self.basis)
            gram = self.gram.congruence(frame)
        halves: dict[Monomial, int] = {}
        squares = []
        for i, (left, row) in enumerate(zip(monomials, gram.numerators.tolist(), strict=True)):
            squares.append((tuple(sorted(left + left)), row[i]))
            for right, entry in zip(monomials[i + 1 :], row[i + 1 :], strict=True):
                if entry:
                    product = tuple(sorted(left + right))
                    halves[product] = halves.get(product, 0) + entry
        totals = {product: 2 * half for product, half in halves.items()}
        for product, entry in squares:
            totals[product] = totals.get(product, 0) + entry
        return Polynomial({product: fmpq(total, gram.denominator) for product, total in totals.items()})

    def expand(self, system: System) -> Polynomial:
        return Polynomial.product([self.quadratic_form(), *(system.constraints[i].factor for i in self.factors)])

    def degree(self, system: System) -> int:
        diagonal = self.gram.numerators.diagonal()
        used = [element.degree for element, entry in zip(self.basis, diagonal, strict=True) if entry]
        return 2 * max(used) + system.product_degree(self.factors) if used else 0

    def squares(self) -> Iterator[tuple[fmpq, Polynomial]]:
        """Weights and bases, each base with coprime integer coefficients and a positive leading one."""
        for weight, vector in psd.squares_of(self.gram):
            if base := combination(self.basis, vector):
                content = base.content() if base[base.leading] > 0 else -base.content()
                yield weight * content**2, base * (1 / content)


@dataclass(frozen=True, repr=False)
class Certificate:
    """A proof that `system` has no real solution.

    M is the product of the constraints listed in `strict`, a `!=` constraint counting with its square.
    `cofactors` holds the multiplier of each equation by its index. The sympy views are built on demand.
    """

    system: System
    strict: tuple[int, ...]
    blocks: tuple[GramBlock, ...]
    cofactors: Mapping[int, Polynomial]

    @cached_property
    def _writer(self) -> Writer:
        return Writer(self.system.variables)

    def _factors(self, indices: Sequence[int]) -> tuple[Any, ...]:
        return tuple(self._writer(self.system.constraints[i].factor) for i in indices)

    @property
    def positive(self) -> tuple[Any, ...]:
        """The factors of M."""
        return self._factors(self.strict)

    @cached_property
    def squares(self) -> tuple[tuple[Any, Any, tuple[Any, ...]], ...]:
        """(weight, base, factors) for each term weight·base²·Π factors."""
        return tuple(
            (to_rational(weight), self._writer(base), factors)
            for block in self.blocks
            for factors in [self._factors(block.factors)]
            for weight, base in block.squares()
        )

    @cached_property
    def multipliers(self) -> tuple[tuple[Any, Any], ...]:
        """(multiplier, equation) for each term multiplier·equation."""
        return tuple((self._writer(q), *self._factors([i])) for i, q in sorted(self.cofactors.items()) if q)

    @property
    def degree(self) -> int:
        """The largest degree of a term of the identity."""
        system = self.system
        return max(
            system.product_degree(self.strict),
            *(block.degree(system) for block in self.blocks),
            *(q.degree + system.constraints[i].degree for i, q in self.cofactors.items() if q),
            0,
        )

    def check(self) -> Report:
        """Verify the identity and every sign in it, in exact arithmetic."""
        from .checker import check_certificate

        return check_certificate(self)

    def to_latex(self) -> str:
        """The identity as an amsmath `align*` environment, broken over lines."""
        from .identity import latex_identity

        return latex_identity(self)

    def __repr__(self) -> str:
        from .printing import display_certificate

        return display_certificate(self).plain()

    def _repr_markdown_(self) -> str:
        from .printing import display_certificate

        return display_certificate(self).markdown()
