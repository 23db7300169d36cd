"""Exact polynomials, monomial tables and constraint systems."""

from .errors import InputError, TooLargeError
from .matrix import RationalMatrix
from .monomials import Ranking, ranking
from .polynomial import Monomial, Polynomial
from .rules import Rules
from .system import Constraint, Question, Relation, Statement, System, Variable

__all__ = [
    "Constraint",
    "InputError",
    "Monomial",
    "Polynomial",
    "Question",
    "Ranking",
    "RationalMatrix",
    "Relation",
    "Rules",
    "Statement",
    "System",
    "TooLargeError",
    "Variable",
    "ranking",
]
