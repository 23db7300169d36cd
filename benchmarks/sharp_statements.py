"""Seeded statements that are true and sharp by construction: sums of rational squares with planted zeros."""

import random
import string
from dataclasses import dataclass

import sympy as sp

# Each has a real root. Those of degree 3 and 4 also have conjugates that are not real.
_MINIMAL_POLYNOMIALS = (
    [1, 0, -2],
    [1, 0, -3],
    [1, -1, -1],
    [2, 0, -5],
    [1, 0, 0, -2],
    [1, 0, -1, -1],
    [1, 0, 0, 0, -3],
)


@dataclass(frozen=True)
class SharpStatement:
    """`polynomial` is nonnegative wherever `given` holds, and zero at some such point."""

    polynomial: sp.Expr
    given: list
    degree: int
    description: str


class _Draw:
    def __init__(self, seed: int, most_variables: int, most_degree: int) -> None:
        self.random = random.Random(seed)
        self.count = self.random.randint(1, most_variables)
        self.half = self.random.randint(1, most_degree // 2)
        self.ring, *self.x = sp.ring([f"v{i}" for i in range(self.count)], sp.QQ)

    def number(self):
        return sp.QQ(self.random.choice([-1, 1]) * self.random.randint(1, 5), self.random.choice([1, 1, 1, 2, 3]))

    def polynomial(self, degree: int):
        """A few terms, one of them of the full degree."""
        degrees = [degree, *(self.random.randint(0, degree) for _ in range(self.random.randint(0, 4)))]
        terms = (self.number() * sp.prod(self.random.choices(self.x, k=k), self.ring.one) for k in degrees)
        return sum(terms, self.ring.zero) or self.ring.one

    def ideal(self):
        """A name for the planted zeros, and generators of the polynomials that vanish there."""
        kind = self.random.choice(["rational", "irrational", "two rational"] if self.half > 1 else ["rational"])
        first, *others = self.x
        if kind == "rational":
            return kind, [x - self.number() * self.random.choice([0, 1, 1, 1]) for x in self.x]
        if kind == "two rational":
            head = (first - self.number()) * (first - self.number())
        else:
            minimal = self.random.choice([p for p in _MINIMAL_POLYNOMIALS if len(p) - 1 <= self.half])
            head = sum((c * first**k for k, c in enumerate(reversed(minimal))), self.ring.zero)
        return kind, [head, *(x - self.number() * first - self.number() for x in others)]

    def vanishing(self, generators, degree: int):
        """A member of the ideal; zero if it has none of so low a degree."""
        usable = [g for g in generators if _degree(g) <= degree]
        chosen = self.random.sample(usable, self.random.randint(1, len(usable))) if usable else []
        return sum((g * self.polynomial(degree - _degree(g)) for g in chosen), self.ring.zero)

    def scale(self):
        size = self.random.choice([1, 10 ** self.random.randint(1, 6), self.random.randint(2, 10**6)])
        return sp.QQ(size) ** self.random.choice([-1, 1])


def _degree(polynomial) -> int:
    return max(map(sum, polynomial.monoms()), default=0)


def sharp_statement(seed: int, most_variables: int = 5, most_degree: int = 8) -> SharpStatement:
    draw = _Draw(seed, most_variables, most_degree)
    rng, half = draw.random, draw.half
    kind, generators = draw.ideal()
    squares = rng.choice([1, 2, 3, draw.count + 1, 2 * draw.count + 2, 12])
    total = sum((draw.vanishing(generators, half) ** 2 for _ in range(squares)), draw.ring.zero)
    inequalities, equations = [], []
    for _ in range(rng.choice([0, 0, 1, 2])):
        role = rng.choice(["active", "inactive", "equation"])
        constraint = draw.vanishing(generators, rng.randint(1, 2))
        if role == "equation" and constraint:
            equations.append(constraint)
            total += constraint * draw.polynomial(2 * half - _degree(constraint))
        elif role == "active" and constraint:
            inequalities.append(constraint)
            total += constraint * draw.polynomial(half - 1) ** 2
        elif role == "inactive":
            inequalities.append(constraint + rng.randint(1, 9))
            total += inequalities[-1] * draw.vanishing(generators, half - 1) ** 2

    names = rng.sample([a + b for a in string.ascii_lowercase for b in ("", "1", "_2")], draw.count)
    units = [draw.scale() if rng.random() < 0.6 else 1 for _ in names]

    def disguised(polynomial):
        scaled = polynomial.compose([(x, x * unit) for x, unit in zip(draw.x, units, strict=True)])
        return (scaled * draw.scale()).as_expr(*sp.symbols(names))

    given = [disguised(g) >= 0 for g in inequalities] + [sp.Eq(disguised(h), 0) for h in equations]
    description = (
        f"{draw.count} variables, degree {2 * half}, {squares} squares, {kind} zeros, "
        f"{len(inequalities)} inequalities, {len(equations)} equations"
    )
    return SharpStatement(disguised(total), given, 2 * half, description)
