"""Polynomials modulo the equations, as far as a proof's degree reaches.

Only the multiples of equations that the shape allows are set to zero. A Gröbner basis would also use multiples
of higher degree, and so change the degree of a proof.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from functools import cached_property

import numpy as np
from flint import fmpq
from scipy import sparse

from ..algebra import Monomial, Polynomial, Rules, System, ranking
from ..algebra.echelon import Echelon, Vector, add_multiple
from ..algebra.polynomial import ZERO
from ..algebra.shape import Shape

VANISHED = -1  # stands for the key of a monomial that the rules make zero


class Quotient:
    """Linear algebra on monomials by key. A monomial is standard if neither a rule nor a multiple rewrites it."""

    def __init__(self, rules: Rules, shape: Shape) -> None:
        self.rules, self.system = rules, rules.system
        self.order = ranking(len(self.system.variables), shape.degree)
        self._span: Echelon[tuple[int, Monomial] | None] = Echelon()
        self._reach: dict[int, int] = {}  # the degree of the multiples that first made each key a pivot
        # Low degrees go first, so that `_reach` is the least degree.
        for degree, label, vector in sorted(self._multiples(shape), key=lambda multiple: multiple[0]):
            if (pivot := self._span.insert(vector, label)) is not None:
                self._reach[pivot] = degree

    def _multiples(self, shape: Shape) -> Iterator[tuple[int, tuple[int, Monomial], Vector]]:
        for index, rows in shape.multiples:
            equation = self.system.constraints[index].polynomial
            for monomial, vector in zip(self.order.tuples(rows), self._shifts(rows, equation), strict=True):
                yield len(monomial) + equation.degree, (index, monomial), vector

    def keys(self, rows: np.ndarray) -> np.ndarray:
        """The key of each monomial once the rules have reduced it."""
        rows, alive = self.rules.reduce_rows(rows, self.order)
        return np.where(alive, self.order.keys(rows), VANISHED)

    def _shifts(self, rows: np.ndarray, polynomial: Polynomial) -> Iterator[Vector]:
        """m·polynomial, reduced by the rules, for each monomial m of a table."""
        keys = self.keys(self.order.products(rows, self.order.rows(polynomial.terms)))
        for row in keys.reshape(len(rows), len(polynomial)).tolist():
            vector: Vector = {}
            for key, value in zip(row, polynomial.terms.values(), strict=True):
                vector[key] = vector[key] + value if key in vector else value
            vector.pop(VANISHED, None)
            yield vector

    def _divide(self, polynomial: Polynomial) -> tuple[Vector, Vector]:
        return self._span.reduce(next(self._shifts(np.zeros((1, 0), np.int32), polynomial)))

    def reduce(self, polynomial: Polynomial) -> Vector:
        """The coefficients of the standard monomials."""
        return self._divide(polynomial)[0]

    def reduce_all(self, polynomials: list[Polynomial]) -> list[Vector]:
        """`reduce` for many short polynomials that share their monomials."""
        monomials = list({monomial for polynomial in polynomials for monomial in polynomial.terms})
        keys = self.keys(self.order.rows(monomials)).tolist()
        forms = {m: self.normal_form(key) for m, key in zip(monomials, keys, strict=True)}
        vectors: list[Vector] = [{} for _ in polynomials]
        for vector, polynomial in zip(vectors, polynomials, strict=True):
            for monomial, value in polynomial.terms.items():
                add_multiple(vector, value, forms[monomial])
        return vectors

    def cofactors(self, polynomial: Polynomial) -> dict[int, Polynomial]:
        """Multipliers with polynomial = Σ multiplier·equation, for a polynomial that reduces to zero."""
        terms: dict[int, dict[Monomial, fmpq]] = {}
        for label, value in self._span.combination(self._divide(polynomial)[1]).items():
            assert label is not None, "relations added by `with_relations` have no multipliers"
            terms.setdefault(label[0], {})[label[1]] = value
        cofactors = {index: Polynomial(multiplier) for index, multiplier in terms.items()}
        multiples = (q * -self.system.constraints[index].polynomial for index, q in cofactors.items())
        return cofactors | self.rules.divide(Polynomial.sum([polynomial, *multiples]))[1]

    @cached_property
    def _forms(self) -> dict[int, Vector]:
        return self._span.normal_forms()

    def normal_form(self, key: int) -> Vector:
        return {} if key == VANISHED else self._forms.get(key, {key: fmpq(1)})

    def normal_form_matrix(self, keys: np.ndarray) -> tuple[np.ndarray, sparse.csr_array | None]:
        """Standard keys, and the matrix that expresses the sorted `keys` in them; None for the identity."""
        if not self._span.tails and VANISHED not in keys[:1]:
            return keys, None
        rewritten = np.isin(keys, np.array([VANISHED, *self._span.tails], keys.dtype))
        forms = [self.normal_form(key) for key in keys[rewritten].tolist()]
        kept = np.flatnonzero(~rewritten)
        rows = np.concatenate([kept, np.repeat(np.flatnonzero(rewritten), [len(form) for form in forms])])
        targets = np.concatenate([keys[kept], np.array([key for form in forms for key in form], keys.dtype)])
        values = np.concatenate([np.ones(len(kept)), [float(v) for form in forms for v in form.values()]])
        standard, columns = np.unique(targets, return_inverse=True)
        return standard, sparse.csr_array((values, (rows, columns)), shape=(len(keys), len(standard)))

    def independent(self, basis: np.ndarray) -> np.ndarray:
        """The monomials of a basis of squares, less those that equal a combination of the others."""
        if not self._reach:
            return basis
        keys = self.order.keys(basis).tolist()
        present, degree = set(keys), self.order.degrees(basis).max(initial=0)
        # A relation of at most the basis's degree can be multiplied by any base without leaving the shape.
        return basis[
            [
                self._reach.get(key, np.inf) > degree or not self._span.tails[key].keys() <= present
                for key in keys
            ]
        ]

    def with_relations(self, relations: Iterable[tuple[np.ndarray, Polynomial]]) -> Quotient:
        """A smaller quotient, in which m·polynomial = 0 for each (table of monomials m, polynomial)."""
        smaller = copy(self)
        smaller.__dict__.pop("_forms", None)
        smaller._span = self._span.copy()
        for rows, polynomial in relations:
            for vector in self._shifts(rows, polynomial):
                smaller._span.insert(vector, None)
        return smaller

    def with_system(self, system: System) -> Quotient:
        """The same quotient for a system with the same equations."""
        twin = copy(self)
        twin.system = system
        return twin

    def extend(self, values: Mapping[int, fmpq]) -> dict[int, fmpq]:
        """The functional with these values on standard keys, or 0, that vanishes on the relations."""
        extended = dict(values)
        for pivot, tail in sorted(self._span.tails.items()):
            extended[pivot] = -sum((value * extended.get(key, ZERO) for key, value in tail.items()), ZERO)
        return extended
