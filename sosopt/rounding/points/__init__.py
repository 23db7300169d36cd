"""Solutions and minimisers: found in floating point, and returned only when they pass the exact check."""

from .moments import starts_from_moments
from .search import find_minimizers, find_point

__all__ = ["find_minimizers", "find_point", "starts_from_moments"]
