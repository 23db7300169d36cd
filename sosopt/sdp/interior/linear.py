"""The linear system behind every Newton direction: dx = target - Ã dy and Ãᵀ dx = demand.

Ã is the program's matrix in a point's coordinates. On a degenerate program its condition number grows like
1/μ. The Schur matrix ÃᵀÃ squares that and gives out near μ = 1e-8; the QR factorisation of Ã, which costs
much more on large blocks, lasts until about 1e-14.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from sosopt.sdp.accuracy import largest
from sosopt.sdp.blocks import groups
from sosopt.sdp.interior.point import Point
from sosopt.sdp.interior.schur import SchurMatrix, scaled_columns
from sosopt.sdp.problem import SDP

# Relative shifts of the Schur matrix's diagonal, tried in turn: rounding alone can make it indefinite.
_SHIFTS = (1e-15, 1e-13, 1e-11, 1e-8, 1e-4)
_MOST_REFINEMENTS = 12
# Columns in a panel of the blocked QR factorisation.
_PANEL = 64


class LinearSystem:
    """`solve` returns dy and dx. `defect` is the largest error that it has left in Ãᵀ dx = demand."""

    def __init__(self, sdp: SDP, point: Point, allowance: float) -> None:
        self._sdp, self._point = sdp, point
        self.allowance, self.defect = allowance, 0.0

    def solve(self, target: np.ndarray, demand: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError

    def _forward(self, y: np.ndarray) -> np.ndarray:
        return self._point.scale_slack(self._sdp.matrix @ y)

    def _backward(self, x: np.ndarray) -> np.ndarray:
        return self._sdp.adjoint @ self._point.unscale_dual(x)


class NormalEquations(LinearSystem):
    """Conjugate gradients on ÃᵀÃ, preconditioned by the Cholesky factor of the shifted Schur matrix."""

    def __init__(
        self, sdp: SDP, point: Point, allowance: float, schur: SchurMatrix, pause: Callable[[], None]
    ) -> None:
        super().__init__(sdp, point, allowance)
        self._factor = _shifted_cholesky(schur.at(point.factors, pause), pause)
        self._pause = pause

    def solve(self, target: np.ndarray, demand: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        y, x = np.zeros(len(demand)), target
        residual = self._backward(x) - demand
        best = (np.inf, y, x)
        search, previous = y, np.inf
        for _ in range(_MOST_REFINEMENTS):
            self._pause()
            preconditioned = self._precondition(residual)
            energy = residual @ preconditioned
            if not energy > 0:
                break
            search, previous = preconditioned + energy / previous * search, energy
            image = self._forward(search)
            step = (residual @ search) / (image @ image)
            # dx is updated, not recomputed from dy, so that each pass also repairs the last one's rounding.
            y, x = y + step * search, x - step * image
            residual = self._backward(x) - demand
            best = min(best, (largest(residual), y, x), key=lambda candidate: candidate[0])
            if best[0] <= self.allowance:
                break
        self.defect = max(self.defect, min(best[0], largest(residual)))
        return best[1], best[2]

    def _precondition(self, residual: np.ndarray) -> np.ndarray:
        half, _ = lapack.dtrtrs(self._factor, residual, lower=True)
        return lapack.dtrtrs(self._factor, half, lower=True, trans=1)[0]


def _shifted_cholesky(schur: np.ndarray, pause: Callable[[], None]) -> np.ndarray:
    diagonal = schur.diagonal().copy()
    for shift in _SHIFTS:
        pause()
        np.fill_diagonal(schur, diagonal * (1 + shift))
        factor, failed = lapack.dpotrf(schur.T, lower=True, clean=False)
        if not failed:
            return factor
    raise np.linalg.LinAlgError("the Schur matrix is not positive definite")


class LeastSquares(LinearSystem):
    """Householder QR of the dense Ã."""

    def __init__(self, sdp: SDP, point: Point, allowance: float) -> None:
        super().__init__(sdp, point, allowance)
        columns = sdp.adjoint.toarray(order="C").astype(float, copy=False)
        for group, factors in zip(groups(sdp.cone), point.factors, strict=True):
            packed = columns[:, group.positions].swapaxes(0, 1)
            columns[:, group.positions] = scaled_columns(group, packed, factors).swapaxes(0, 1)
        panel = min(_PANEL, len(columns))
        self._reflectors, self._panels, _ = lapack.dgeqrt(panel, columns.T, overwrite_a=True)
        self._triangle = np.asfortranarray(self._reflectors[: len(columns)])

    def solve(self, target: np.ndarray, demand: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        count = len(demand)
        rotated = self._rotate(target, "T")
        forced, singular = lapack.dtrtrs(self._triangle, demand, trans=1)
        if singular:
            raise np.linalg.LinAlgError("the scaled matrix is singular")
        y, _ = lapack.dtrtrs(self._triangle, rotated[:count] - forced)
        rotated[:count] = forced
        return y, self._rotate(rotated, "N")

    def _rotate(self, vector: np.ndarray, transpose: str) -> np.ndarray:
        return lapack.dgemqrt(self._reflectors, self._panels, vector[:, None], trans=transpose)[0][:, 0]


def least_squares_flops(sdp: SDP) -> float:
    unknowns = len(sdp.cost)
    return 2.0 * len(sdp.offset) * unknowns**2 + 4.0 * unknowns * sum(size**3 for size in sdp.cone.sizes)
