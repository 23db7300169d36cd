"""Problem files to statements."""

from .text import decode_problem, parse_problem, read_problem

__all__ = ["decode_problem", "parse_problem", "read_problem"]
