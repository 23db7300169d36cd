"""Sum-of-squares programs: searches for unknown scalars and polynomials."""

from .program import Program
from .solution import Solution

__all__ = ["Program", "Solution"]
