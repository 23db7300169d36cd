"""Symmetric polynomials on {0, 1}ⁿ or {-1, 1}ⁿ, as polynomials in one variable: t, the sum of all variables.

By Blekherman's theorem, the average of a square of degree 2d over all permutations is Σⱼ σⱼ(t)·wⱼ(t) on the cube,
where σⱼ is a sum of squares of degree 2(d - j) and wⱼ is `Cube.weights`[j]. Every such sum is a sum of squares too.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from math import comb

from flint import fmpq, fmpq_poly

from .polynomial import ZERO, Monomial, Polynomial
from .rules import Rules
from .shape import bounded_products
from .system import Constraint, Relation, System, Variable

T = fmpq_poly([0, 1])


@cache
def power(exponent: int) -> Monomial:
    return (0,) * exponent


def sparse(polynomial: fmpq_poly) -> Polynomial:
    return Polynomial({power(k): value for k, value in enumerate(polynomial.coeffs())})


def dense(polynomial: Polynomial) -> fmpq_poly:
    return fmpq_poly([polynomial[power(k)] for k in range(polynomial.degree + 1)])


@dataclass(frozen=True)
class Cube:
    """The points whose `size` coordinates are each `low` (0 or -1) or 1."""

    size: int
    low: int

    @staticmethod
    def of(system: System) -> Cube | None:
        size = len(system.variables)
        if not 0 < size <= len(system.equations):
            return None
        rules = Rules(system)
        return next(
            (Cube(size, low) for low, kind in ((0, rules.boolean), (-1, rules.sign)) if len(kind) == size), None
        )

    def total(self, ones: int) -> int:
        """The value of t where so many coordinates are 1."""
        return ones + self.low * (self.size - ones)

    def point(self, ones: int) -> tuple[fmpq, ...]:
        return (fmpq(1),) * ones + (fmpq(self.low),) * (self.size - ones)

    def multilinear(self, polynomial: Polynomial) -> Polynomial:
        """The polynomial modulo x² = x, or x² = 1."""
        terms: dict[Monomial, fmpq] = {}
        for monomial, value in polynomial.terms.items():
            if len(set(monomial)) < len(monomial):
                monomial = tuple(v for v, count in Counter(monomial).items() if count % 2 or not self.low)
            terms[monomial] = terms.get(monomial, ZERO) + value
        return Polynomial(terms)

    def averages(self) -> Iterator[fmpq_poly]:
        """aₖ(t), the average of the products of k distinct variables, for k = 0 to n.

        t·aₖ = (n - k)·aₖ₊₁ + k·aₖ, or k·aₖ₋₁ for signs: a variable of t is either new to a product or repeated.
        """
        before = average = fmpq_poly([1])
        for k in range(self.size):
            yield average
            before, average = average, (T * average - k * (before if self.low else average)) / (self.size - k)
        yield average

    def power_moments(self, orbits: Sequence[fmpq], degree: int) -> list[fmpq]:
        """E[tⁱ] up to a degree, from E[aₖ] up to that degree or n, by the recurrence of `averages`."""
        row, moments = list(orbits), [orbits[0]]
        for left in range(degree, 0, -1):
            row.append(ZERO)
            row = [(self.size - k) * row[k + 1] + k * row[k + self.low] for k in range(min(left, self.size + 1))]
            moments.append(row[0])
        return moments

    def in_total(self, polynomial: Polynomial) -> fmpq_poly | None:
        """The polynomial in t that equals this one on the cube, or None if this one is not symmetric there."""
        coefficients: dict[int, fmpq] = {}
        terms = self.multilinear(polynomial).terms
        if any(coefficients.setdefault(len(monomial), value) != value for monomial, value in terms.items()):
            return None
        if len(terms) != sum(comb(self.size, k) for k in coefficients):
            return None
        averages = enumerate(islice(self.averages(), max(coefficients, default=0) + 1))
        return sum((a * coefficients.get(k, ZERO) * comb(self.size, k) for k, a in averages), fmpq_poly())

    def weights(self) -> Iterator[fmpq_poly]:
        """wⱼ(t) for j = 0 to n/2. On the cube it is j! times the sum of Π (x - y)² over all j disjoint pairs."""
        weight = fmpq_poly([1])
        for j in range(self.size // 2 + 1):
            yield weight
            weight = weight * (T - self.total(j)) * (self.total(self.size - j) - T)

    def facts(self) -> Iterator[Constraint]:
        """What holds of t on the cube, by rising degree: each wⱼ ≥ 0 from j = 1 on, then Π (t - value) = 0."""
        for weight in islice(self.weights(), 1, None):
            yield Constraint(sparse(weight), Relation.NONNEGATIVE)
        vanishing = fmpq_poly([1])
        for ones in range(self.size + 1):
            vanishing *= T - self.total(ones)
        yield Constraint(sparse(vanishing), Relation.ZERO)


@dataclass(frozen=True)
class SymmetricSystem:
    """A system on a cube whose constraints are all symmetric. `constraints` restates each of them in t."""

    original: System
    cube: Cube
    constraints: tuple[Constraint, ...]

    @staticmethod
    def of(system: System) -> SymmetricSystem | None:
        if (cube := Cube.of(system)) is None:
            return None
        constraints = []
        # The claim or objective is last, and the likeliest to end the look at once.
        for constraint in reversed(system.constraints):
            if (polynomial := cube.in_total(constraint.polynomial)) is None:
                return None
            constraints.append(Constraint(sparse(polynomial), constraint.relation))
        return SymmetricSystem(system, cube, tuple(reversed(constraints)))

    def derived(self, facts: int) -> System:
        """The system in t: the constraints in their own places, then the first few of `Cube.facts`."""
        names = {variable.name for variable in self.original.variables}
        name = "t"
        while name in names:
            name += "t"
        return System((Variable(name),), (*self.constraints, *islice(self.cube.facts(), facts)))

    def derived_for(self, indices: Iterable[int]) -> System:
        """The shortest derived system that has these constraints, or else the longest."""
        return self.derived(max(0, max(indices, default=0) + 1 - len(self.constraints)))

    def squares(self, degree: int, products: int | None) -> Iterator[tuple[tuple[int, ...], int, int]]:
        """The terms σ·wⱼ·Π inequalities of a degree in the original polynomials: the inequalities, j, σ's size.

        wⱼ vanishes at all but n - 2j + 1 values of t, so a longer basis for σ would add nothing.
        """
        size = self.cube.size
        for factors in bounded_products(self.original.inequality_products(degree, products), degree):
            half = (degree - self.original.product_degree(factors)) // 2
            for level in range(min(half, size // 2) + 1):
                yield factors, level, min(half - level, size - 2 * level) + 1

    def multiples(self, degree: int) -> Iterator[tuple[int, int]]:
        """Each equation that says something of t, and the number of powers of t that may multiply it."""
        for index in self.original.equations:
            room = degree - self.original.constraints[index].degree
            if room >= 0 and self.constraints[index].polynomial:
                yield index, min(room, self.cube.size) + 1

    def positives(self, degree: int, products: int | None) -> list[tuple[int, ...]]:
        return bounded_products(self.original.positive_products(degree, products), degree)

    def product(self, factors: Sequence[int]) -> fmpq_poly:
        return dense(Polynomial.product(self.constraints[i].factor for i in factors))

    def solutions(self, closed: bool = False) -> list[int]:
        """The numbers of ones at which the constraints hold; if `closed`, with > as ≥ and without !=."""
        found = list(range(self.cube.size + 1))
        for constraint in set(self.constraints):
            polynomial = dense(constraint.polynomial)
            values = ((ones, polynomial(self.cube.total(ones))) for ones in found)
            found = [ones for ones, value in values if constraint.admits(value) or (closed and not value)]
        return found
