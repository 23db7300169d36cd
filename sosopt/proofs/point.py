"""Points that satisfy a system, as evidence."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from flint import arb, arb_mat, ctx, fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from ..algebra import Polynomial, System
from ..algebra.polynomial import ZERO
from ..algebra.symbolic import Writer, to_rational
from .report import VALID, Report

# Bits beyond those that resolve the box, so that rounding errors are small beside its radius.
_GUARD_BITS = 64


@dataclass(frozen=True)
class Point:
    """A rational point, or a proof that a small box holds a real one.

    With nothing `moving` the point is `centre`, and every constraint is evaluated there exactly.

    Otherwise the other variables are fixed at their coordinates in `centre`, and the point is the one zero of
    `equations` in the box X of moving coordinates within `radius` of `centre`. It is valid when:

    1. There are as many equations F as moving variables, and they pass Krawczyk's test. For the centre c, an
       enclosure J of the Jacobian over X and some matrix Y, the box -Y·F(c) + (I - Y·J)·(X - c) lies in the
       interior of X - c. Then F has exactly one zero in X.
    2. Each constraint holds on all of X, by interval arithmetic; or it is `=` or `>=` and vanishes at that
       zero, because with the fixed coordinates substituted its polynomial is a multiple of one equation, or
       leaves no remainder when divided by each equation in turn. Division is in lexicographic order, with the
       first of `moving` largest.

    In both cases a variable assumed integer or rational is fixed, and the former at an integer.
    """

    centre: tuple[fmpq, ...]
    radius: fmpq = ZERO
    moving: tuple[int, ...] = ()
    equations: tuple[Polynomial, ...] = ()

    @property
    def is_rational(self) -> bool:
        return not self.moving

    def coordinates(self) -> list[Any]:
        """Sympy Rationals for the fixed coordinates, and Floats for the moving ones."""
        values = [to_rational(value) for value in self.centre]
        for variable in self.moving:
            values[variable] = values[variable].evalf()
        return values

    def enclose(self, polynomial: Polynomial) -> tuple[fmpq, fmpq]:
        """Bounds on the polynomial's value at the point."""
        with ctx.workprec(self._precision()):
            value = polynomial(self._box())
        if isinstance(value, fmpq):
            return value, value
        middle, radius = value.mid().fmpq(), value.rad().fmpq()
        return middle - radius, middle + radius

    def check(self, system: System) -> Report:
        if not self._fits(len(system.variables)):
            return Report("the point is malformed, or is not in the variables of the system")
        moving = set(self.moving)
        for index, variable in enumerate(system.variables):
            if index in moving and variable.assumptions & {"integer", "rational"}:
                return Report("a variable that must be rational is not fixed", variable.name)
            if "integer" in variable.assumptions and self.centre[index].q != 1:
                return Report("an integer variable has a fractional value", variable.name)
        with ctx.workprec(self._precision()):
            return self._check_in(self._box(), system)

    def _check_in(self, box: list[Any], system: System) -> Report:
        moving = set(self.moving)
        fixed = {v: value for v, value in enumerate(self.centre) if v not in moving}
        equations = [restricted(equation, fixed) for equation in self.equations]
        for variables, members in independent_blocks(self.moving, equations):
            if not self._passes_krawczyk(variables, members, box):
                return Report("the equations are not shown to have a zero in the box")
        known = set(equations)
        for constraint in system.constraints:
            if constraint.admits(constraint.polynomial(box)):
                continue
            if moving and not constraint.is_strict:
                rest = restricted(constraint.polynomial, fixed)
                if rest in known or self._divides_out(rest, equations):
                    continue
            return Report("the point violates a constraint", Writer(system.variables)(constraint.polynomial))
        return VALID

    def _fits(self, count: int) -> bool:
        if not all(isinstance(part, tuple) for part in (self.centre, self.moving, self.equations)):
            return False
        if not all(isinstance(equation, Polynomial) for equation in self.equations):
            return False
        indices = [*self.moving, *(v for equation in self.equations for v in equation.variables)]
        numbers = [*self.centre, *(c for equation in self.equations for c in equation.terms.values())]
        return (
            all(isinstance(index, int) and 0 <= index < count for index in indices)
            and all(isinstance(number, fmpq) for number in numbers)
            and len(self.centre) == count
            and len(set(self.moving)) == len(self.moving) == len(self.equations)
            and (isinstance(self.radius, fmpq) and self.radius > 0 if self.moving else self.radius == 0)
        )

    def _precision(self) -> int:
        if self.is_rational:
            return _GUARD_BITS
        widths = (1 + max(abs(self.centre[v]) for v in self.moving)) / self.radius
        return _GUARD_BITS + widths.ceil().bit_length()

    def _box(self) -> list[Any]:
        """Exact fixed coordinates, and balls that contain the sides of the box."""
        box: list[Any] = list(self.centre)
        for variable in self.moving:
            box[variable] = arb(self.centre[variable]) + arb(0, 1) * self.radius
        return box

    def _passes_krawczyk(self, variables: list[int], equations: list[Polynomial], box: list[Any]) -> bool:
        size = len(variables)
        if len(equations) != size:
            return False
        column = {variable: j for j, variable in enumerate(variables)}
        jacobian, identity = arb_mat(size, size), arb_mat(size, size)
        for i, equation in enumerate(equations):
            identity[i, i] = 1
            for variable in equation.variables:
                jacobian[i, column[variable]] = equation.derivative(variable)(box)
        # Soundness asks nothing of Y. A singular Jacobian gives NaN, which fails the last comparison.
        inverse = jacobian.mid().solve(identity, nonstop=True, algorithm="approx").mid()
        # Both boxes are divided by the radius, so X - c is the unit cube.
        residual = arb_mat([[equation(self.centre) / self.radius] for equation in equations])
        image = (identity - inverse * jacobian) * arb_mat([[arb(0, 1)]] * size) - inverse * residual
        return all(abs(side) < 1 for side in image.entries())

    def _divides_out(self, polynomial: Polynomial, equations: list[Polynomial]) -> bool:
        """Whether division shows the polynomial to be in the ideal of the equations, none of which is 0."""
        remainder, *divisors = lexicographic([polynomial, *equations], self.moving)
        if any(remainder % divisor == 0 for divisor in divisors):
            return True
        for divisor in divisors:
            remainder %= divisor
        return remainder == 0


def restricted(polynomial: Polynomial, fixed: dict[int, fmpq]) -> Polynomial:
    """The polynomial with some variables replaced by numbers."""
    terms: dict[tuple[int, ...], fmpq] = {}
    for monomial, value in polynomial.terms.items():
        rest = tuple(v for v in monomial if v not in fixed)
        for variable in monomial:
            if variable in fixed:
                value = value * fixed[variable]
        terms[rest] = terms.get(rest, ZERO) + value
    return Polynomial(terms)


def lexicographic(polynomials: Iterable[Polynomial], variables: Sequence[int]) -> list[fmpq_mpoly]:
    """FLINT's form of polynomials in these variables alone, the first variable largest."""
    ring = fmpq_mpoly_ctx.get(("x", len(variables)), "lex")
    return [
        ring.from_dict({tuple(map(monomial.count, variables)): c for monomial, c in polynomial.terms.items()})
        for polynomial in polynomials
    ]


def independent_blocks(
    variables: Sequence[int], equations: Sequence[Polynomial]
) -> list[tuple[list[int], list[Polynomial]]]:
    """The variables and their equations, in groups that share no variable. Constants belong to none."""
    group = {variable: [variable] for variable in variables}
    for equation in equations:
        touched = sorted({group[v][0]: group[v] for v in equation.variables}.values(), key=len)
        for smaller in touched[:-1]:
            touched[-1].extend(smaller)
            group.update(dict.fromkeys(smaller, touched[-1]))
    blocks: dict[int, tuple[list[int], list[Polynomial]]] = {g[0]: (g, []) for g in group.values()}
    for equation in equations:
        if equation.degree:
            blocks[group[min(equation.variables)][0]][1].append(equation)
    return list(blocks.values())
