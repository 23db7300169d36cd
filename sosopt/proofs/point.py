"""Points that satisfy a system, as evidence."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from flint import fmpq

from ..algebra import Polynomial, System
from ..algebra.symbolic import Writer, to_rational
from .report import VALID, Report


@dataclass(frozen=True)
class Point:
    centre: tuple[fmpq, ...]

    @property
    def is_rational(self) -> bool:
        return True

    def coordinates(self) -> list[Any]:
        """The coordinates as sympy numbers."""
        return [to_rational(value) for value in self.centre]

    def enclose(self, polynomial: Polynomial) -> tuple[fmpq, fmpq]:
        """Bounds on the polynomial's value at the point."""
        value = polynomial(self.centre)
        return value, value

    def check(self, system: System) -> Report:
        for constraint in system.constraints:
            if not constraint.admits(constraint.polynomial(self.centre)):
                return Report(
                    "the point violates a constraint", Writer(system.variables)(constraint.polynomial)
                )
        return VALID
