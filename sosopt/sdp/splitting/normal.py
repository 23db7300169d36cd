"""Solving with the normal matrix AᵀA, which never changes, for a matrix A whose columns have length 1."""

from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse.linalg import splu

from sosopt.sdp.columns import gram_matrix

# Added to the diagonal where columns may be dependent: above rounding noise, and far below 1.
_SHIFT = 1e-12
# Dividing by a smaller diagonal entry would lose too many digits.
_SAFE_PIVOT = 1e-4
# A sparse matrix with this share of nonzeros has dense factors.
_DENSE_SHARE = 0.05
# Eliminating an unknown joins all the rows that it touches; it may add this many entries for each row.
_FILL_PER_ROW = 100
# SuperLU keeps a diagonal pivot, and so the symmetric ordering, unless it is this small within its column.
_PIVOT_THRESHOLD = 0.01


class NormalSolver(Protocol):
    shifts: np.ndarray

    def solve(self, vector: np.ndarray) -> np.ndarray:
        """(AᵀA + diag(shifts))⁻¹ vector."""


def normal_solver(matrix: sparse.csr_array) -> NormalSolver:
    counts = np.diff(matrix.indptr)
    unknowns, coupling = matrix.shape[1], matrix[counts > 1]
    # A few full rows make the normal matrix dense but leave the correction small, so they do not count.
    products = np.sort(counts[counts > 1].astype(float) ** 2)[: max(coupling.shape[0] - unknowns // 2, 0)]
    if products.sum() >= _DENSE_SHARE * unknowns**2:
        return _Dense(matrix)
    alone = matrix.indptr[:-1][counts == 1]
    return _Corrected(np.bincount(matrix.indices[alone], matrix.data[alone] ** 2, unknowns), coupling)


class _Dense:
    def __init__(self, matrix: sparse.csr_array) -> None:
        self.shifts = np.full(matrix.shape[1], _SHIFT)
        self._factor = cho_factor(gram_matrix(matrix) + np.diag(self.shifts), check_finite=False)

    def solve(self, vector: np.ndarray) -> np.ndarray:
        return cho_solve(self._factor, vector, check_finite=False)


class _Corrected:
    """AᵀA = D + BᵀB, where the rows with one nonzero give the diagonal D and B holds the others.

    With u = B y the equations are D y + Bᵀu = v. Most unknowns are eliminated through D. Those that have no
    safe pivot, or that would fill the matrix, stay beside u in a small sparse system.
    """

    def __init__(self, diagonal: np.ndarray, coupling: sparse.csr_array) -> None:
        self._count = coupling.shape[0]
        heights = np.bincount(coupling.indices, minlength=len(diagonal)).astype(float)
        stays = (diagonal < _SAFE_PIVOT) | (heights**2 > _FILL_PER_ROW * max(self._count, 1))
        self.shifts = _SHIFT * stays
        self._staying = np.flatnonzero(stays)
        self._inverse = np.where(stays, 0.0, 1 / np.maximum(diagonal, _SAFE_PIVOT))
        self._divided = (coupling @ sparse.diags_array(self._inverse)).tocsr()
        self._divided_adjoint = self._divided.T
        border = coupling[:, self._staying]
        core = sparse.block_array(
            [
                [sparse.eye_array(self._count) + self._divided @ coupling.T, -border],
                [-border.T, sparse.diags_array(-diagonal[stays] - _SHIFT)],
            ],
            format="csc",
        )
        options = {"SymmetricMode": True}
        self._factor = splu(core, "MMD_AT_PLUS_A", _PIVOT_THRESHOLD, options=options) if self._count else None

    def solve(self, vector: np.ndarray) -> np.ndarray:
        y = self._inverse * vector
        if self._factor:
            solved = self._factor.solve(np.concatenate([self._divided @ vector, -vector[self._staying]]))
            y -= self._divided_adjoint @ solved[: self._count]
            y[self._staying] = solved[self._count :]
        return y
