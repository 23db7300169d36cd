"""Sum-of-squares certificates for polynomial constraints, checked in exact arithmetic."""

from .algebra import InputError, TooLargeError
from .proofs import Certificate, PseudoExpectation, Report, Result, Status
from .proofs.storage import load
from .search import LeastDegree, least_degree, maximize, minimize, prove, refute, solve

__all__ = [
    "Certificate",
    "InputError",
    "LeastDegree",
    "PseudoExpectation",
    "Report",
    "Result",
    "Status",
    "TooLargeError",
    "least_degree",
    "load",
    "maximize",
    "minimize",
    "prove",
    "refute",
    "solve",
]
