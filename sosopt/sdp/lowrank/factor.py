"""Steps towards the least <C, V·Vᵀ> over the matrices V whose rows have length 1.

With the multipliers λ = diag(C·V·Vᵀ), the gradient is (C - Diag λ)·V. Whenever C - Diag λ + shift·I is definite
it is a feasible x, and V is within shift·size of the optimum.
"""

from math import isqrt

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

# Above this share of nonzeros, products with C are faster as dense ones.
_DENSE_SHARE = 0.08
# The first gradient step, before there is a curvature to divide by.
_FIRST_STEP = 0.1


class Objective:
    """C, symmetric with a zero diagonal."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.size = matrix.shape[0]
        self._dense = matrix.toarray(order="F")
        self._matrix = self._dense if matrix.nnz > _DENSE_SHARE * self.size**2 else matrix
        lengths = np.sqrt(matrix.power(2).sum(axis=1))
        self._preconditioner = 1 / np.where(lengths > 0, lengths, 1.0)[:, None]

    def random_factor(self) -> np.ndarray:
        """Of a rank at which some solution exists, and at which local minima are global for almost every C."""
        return _normalized(np.random.default_rng(0).normal(size=(self.size, isqrt(2 * self.size) + 1)))

    def slope(self, factor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The multipliers and the gradient."""
        image = self._matrix @ factor
        multipliers = np.einsum("ij,ij->i", image, factor)
        image -= multipliers[:, None] * factor
        return multipliers, image

    def descended(self, factor: np.ndarray, steps: int) -> np.ndarray:
        """The flattest point of some Barzilai–Borwein steps, which do not descend monotonically."""
        best, last, step = (np.inf, factor), None, _FIRST_STEP
        for count in range(steps):
            gradient = self.slope(factor)[1]
            gradient *= self._preconditioner
            best = min(best, (np.vdot(gradient, gradient), factor), key=lambda candidate: candidate[0])
            if last is not None:
                move, change = factor - last[0], gradient - last[1]
                if not (curvature := abs(np.vdot(move, change))) > 0:
                    break
                step = np.vdot(move, move) / curvature if count % 2 else curvature / np.vdot(change, change)
            last, factor = (factor, gradient), _normalized(factor - step * gradient)
        return best[1]

    def cholesky(self, diagonal: np.ndarray) -> np.ndarray | None:
        """The lower factor of C with this diagonal, if that is definite."""
        matrix = self._dense.copy(order="F")
        np.fill_diagonal(matrix, diagonal)
        root, failed = lapack.dpotrf(matrix, lower=True, overwrite_a=True, clean=False)
        return None if failed else root


def newton_step(root: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """Newton's step, damped by the shift, from the Cholesky factor of Z = C - Diag λ + shift·I, which it overwrites.

    The step leads to Z⁻¹·Diag(d)·V, and is tangent when (Z⁻¹ ∘ V·Vᵀ)·d = 1.
    """
    inverse, _ = lapack.dpotri(root, lower=True, overwrite_c=True)
    schur = blas.dsyrk(1.0, factor, lower=True)
    schur *= inverse
    _, weights, failed = lapack.dposv(schur, np.ones(len(factor)), lower=True, overwrite_a=True)
    return factor if failed else _normalized(blas.dsymm(1.0, inverse, weights[:, None] * factor, lower=True))


def _normalized(factor: np.ndarray) -> np.ndarray:
    return factor / np.sqrt(np.einsum("ij,ij->i", factor, factor))[:, None]
