"""Sum-of-squares certificates for polynomial constraints, checked in exact arithmetic."""

from .algebra import InputError, TooLargeError
from .proofs import Certificate, PseudoExpectation, Report, Result, Status
from .proofs.storage import load
from .search import maximize, minimize, prove, refute, solve

__all__ = [
    "Certificate",
    "InputError",
    "PseudoExpectation",
    "Report",
    "Result",
    "Status",
    "TooLargeError",
    "load",
    "maximize",
    "minimize",
    "prove",
    "refute",
    "solve",
]
