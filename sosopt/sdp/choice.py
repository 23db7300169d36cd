"""What each solver would need for a program of a given shape, and so which ones `auto` tries."""

from collections.abc import Sequence

_DOUBLE = 8


def memory_needed(sizes: Sequence[int], unknowns: int, solver: str = "auto") -> int:
    """A rough count of the bytes that a solve allocates; for `auto`, with the most frugal solver."""
    sizes, unknowns = [int(size) for size in sizes], int(unknowns)
    entries = sum(size * size for size in sizes)
    linear = 40 * (entries + unknowns)
    name = solver.lower().removeprefix("cvxpy:")
    if name in ("auto", "splitting", "scs"):
        return _DOUBLE * linear
    if name == "clarabel":
        return _DOUBLE * (linear + 6 * sum((size * (size + 1) // 2) ** 2 for size in sizes))
    return _DOUBLE * (linear + 3 * unknowns**2)
