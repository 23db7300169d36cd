"""Problem files to statements."""

from .files import decode_problem, read_problem
from .text import parse_problem

__all__ = ["decode_problem", "parse_problem", "read_problem"]
