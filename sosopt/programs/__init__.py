"""Sum-of-squares programs: searches for unknown scalars and polynomials."""

from .export import Export, relax
from .modelling import cvxpy_nonnegative
from .program import Program
from .solution import Solution

__all__ = ["Export", "Program", "Solution", "cvxpy_nonnegative", "relax"]
