"""Recognising the rational vectors in a subspace that is known only approximately.

A rational Gram matrix has a rational range. The range of a real one may be larger, as when a zero of the
polynomial has conjugates that are not real, so we look for the largest rational subspace inside it. Lattice
reduction finds its short integer vectors, from fewer digits than rounding entry by entry would need.
"""

from __future__ import annotations

from math import ceil, log2

import numpy as np
from flint import arb_mat, ctx, fmpq_mat, fmpz_mat

from ..algebra import RationalMatrix
from ..algebra.clock import check_time
from ..algebra.matrix import flint_matrix, integers, objects

# The reduction uses this share of the known digits, and a vector must agree with half of the others too.
_DIGITS_USED = 0.75


def rational_range(lower: RationalMatrix, error: float) -> RationalMatrix | None:
    """A well-conditioned basis, as rows, of the rational vectors within `error` of the columns' span.

    None stands for the whole space.
    """
    size, rank = lower.numerators.shape
    if rank == size:
        return None
    if rank == 0:
        return RationalMatrix(np.zeros((0, size), object))
    check_time()
    known = ceil(-log2(error))
    used = ceil(_DIGITS_USED * known)
    pivots, others = _pivot_rows(lower.to_floats())
    # A vector lies in the span when its other entries are `slopes` times its entries at the pivots.
    slopes = _slopes(lower.numerators[pivots], lower.numerators[others], known + 8)
    lattice = np.zeros((size, size), object)
    lattice[:rank, :rank] = np.eye(rank, dtype=int).astype(object) << (known + 8 - used)
    lattice[:rank, rank:] = slopes.T
    lattice[rank:, rank:] = np.eye(size - rank, dtype=int).astype(object) << (known + 8)
    reduced = integers(flint_matrix(lattice[::-1]).lll())
    heads, misses = reduced[:, :rank] >> (known + 8 - used), reduced[:, rank:]
    allowed = np.abs(heads).max(axis=1) << (8 + (known - used) // 2)
    found = np.flatnonzero(np.abs(misses).max(axis=1) < allowed)[:rank]
    vectors = np.zeros((len(found), size), object)
    vectors[:, pivots] = heads[found]
    vectors[:, others] = (heads[found] @ slopes.T - misses[found]) >> (known + 8)
    return _well_conditioned(vectors)


def _pivot_rows(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows that are far from dependent, as many as there are columns, and the other rows."""
    from scipy.linalg import qr

    # Among equally good rows the later ones win, so that bases read as x² - 2 and not as 1 - x²/2.
    orthonormal = np.linalg.qr(columns)[0] * (1 + 1e-3 * np.arange(len(columns)) / len(columns))[:, None]
    order = qr(orthonormal.T, mode="r", pivoting=True, check_finite=False)[1]
    return np.sort(order[: columns.shape[1]]), order[columns.shape[1] :]


def _slopes(square: np.ndarray, rest: np.ndarray, bits: int) -> np.ndarray:
    """rest·square⁻¹·2^bits, to the nearest integer."""
    with ctx.workprec(bits + 128):
        left, right = arb_mat(flint_matrix(square.T)), arb_mat(flint_matrix(rest.T << bits))
        solved = left.solve(right, nonstop=True, algorithm="approx")
        entries = ((entry.mid() + 0.5).floor().unique_fmpz() for entry in solved.entries())
        return objects(int(entry or 0) for entry in entries).reshape(rest.T.shape).T


def _well_conditioned(vectors: np.ndarray) -> RationalMatrix:
    """Another basis of the rows' span: an identity matrix in well chosen columns, and modest entries elsewhere."""
    if not len(vectors):
        return RationalMatrix(vectors)
    floats = (vectors / np.abs(vectors).max(axis=1, keepdims=True)).astype(float)
    pivots, others = _pivot_rows(floats.T)
    order = np.concatenate([pivots, others])
    echelon, rank = fmpq_mat(fmpz_mat(flint_matrix(vectors[:, order]))).rref()
    reduced = RationalMatrix.from_flint(echelon)
    return RationalMatrix(reduced.numerators[:rank, np.argsort(order)], reduced.denominator)
