"""Refining singular Gram matrices beyond double precision, by Newton's method on their low-rank factors.

The steps are computed in floating point, but from exact residuals, and are summed exactly. Each step then gains
about ten digits at a regular solution; at a singular one the error halves.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from flint import fmpq
from scipy import sparse

from ..algebra import RationalMatrix
from ..algebra.clock import check_time, stage
from ..algebra.matrix import gram_of_rows, nearest_integers
from ..relaxation.assembly import Relaxation
from ..sdp import triangle
from .identity import as_floats, residual

# The Jacobian is dense. These bound its entries, and the flops for which QR is worth its greater accuracy.
_MOST_JACOBIAN_ENTRIES = 60_000_000
_MOST_QR_FLOPS = 1e9
_FLOP_BUDGET = 3e11
_MOST_STEPS = 80
_PATIENCE = 3  # steps in a row that may fail to halve the residual
_STALE_GAIN = 1e-3  # a step that gains less than this calls for a new Jacobian
_GUARD_BITS = 40


@dataclass(frozen=True)
class Factors:
    """Gram matrices L·Lᵀ whose terms sum to `constant`, but for coefficients of at most `residual`."""

    lowers: Sequence[RationalMatrix]
    residual: float = np.inf
    constant: fmpq = fmpq(0)  # noqa: RUF009 - immutable

    @staticmethod
    def of(lowers: Sequence[np.ndarray]) -> Factors:
        return Factors([RationalMatrix.rounded(lower, 2**60) for lower in lowers])

    def grams(self) -> list[RationalMatrix]:
        return [RationalMatrix(gram_of_rows(lower.numerators), lower.denominator**2) for lower in self.lowers]

    def floats(self) -> list[np.ndarray]:
        return [lower.to_floats() for lower in self.lowers]


def can_refine(relaxation: Relaxation, factors: Factors) -> bool:
    unknowns, equations = sum(lower.numerators.size for lower in factors.lowers), len(relaxation.keys)
    return max(unknowns, equations) * equations <= _MOST_JACOBIAN_ENTRIES


class _Linearization:
    """Least-norm steps from one Jacobian. A last equation keeps the trace, or shrinking L would solve it all."""

    def __init__(self, relaxation: Relaxation, lowers: Sequence[np.ndarray], damping: float) -> None:
        from scipy.linalg import qr

        starts, matrix = relaxation.cone.starts, relaxation.matrix
        parts = [
            _derivative(matrix[starts[k] : starts[k + 1]], low) for k, low in enumerate(lowers) if low.size
        ]
        trace = np.concatenate([lower.ravel() for lower in lowers])
        self._jacobian = jacobian = np.block([parts, [trace]])
        lengths = np.linalg.norm(jacobian, axis=1)
        self._scales = 1 / np.maximum(lengths, 1e-3 * lengths.max())
        jacobian *= self._scales[:, None]
        self.flops = float(len(jacobian)) ** 2 * (jacobian.shape[1] + len(jacobian))
        if self.flops <= _MOST_QR_FLOPS:
            stacked = np.vstack([jacobian.T, max(damping, 1e-13) * np.eye(len(jacobian))])
            self._upper = qr(stacked, mode="r", overwrite_a=True, check_finite=False)[0][: len(jacobian)]
        else:
            shift = max(damping**2, 1e-16 * len(jacobian))
            self._upper = np.linalg.cholesky(jacobian @ jacobian.T + shift * np.eye(len(jacobian))).T

    def step(self, miss: np.ndarray) -> np.ndarray:
        from scipy.linalg import cho_solve

        target = np.append(miss, 0.0) * self._scales
        return -self._jacobian.T @ cho_solve((self._upper, False), target, check_finite=False)


def _derivative(rows: sparse.csr_array, lower: np.ndarray) -> np.ndarray:
    """The derivative of rowsᵀ·pack(L·Lᵀ) by the entries of L."""
    size, entries = len(lower), rows.tocoo()
    left, right, weights = (part[entries.row] for part in triangle(size))
    values = np.tile(entries.data * weights, 2)
    places = (
        np.concatenate([entries.col * size + left, entries.col * size + right]),
        np.concatenate([right, left]),
    )
    return (sparse.coo_array((values, places), shape=(rows.shape[1] * size, size)) @ lower).reshape(
        rows.shape[1], -1
    )


@stage("rounding")
def refine(relaxation: Relaxation, start: Factors, bits: int) -> Factors:
    """Factors of the same ranks with a residual of 2^-bits, or the best reached."""
    unit = 2 ** (bits + _GUARD_BITS)
    lowers = [
        RationalMatrix(lower.over(max(unit, lower.denominator)), max(unit, lower.denominator))
        for lower in start.lowers
    ]
    best, linearization = Factors(lowers), None
    previous, idle, flops = np.inf, 0, 0.0
    for _ in range(_MOST_STEPS):
        check_time()
        exact = residual(relaxation, Factors(lowers).grams())
        miss = as_floats(relaxation, exact)
        size = float(np.abs(miss).max(initial=0))
        idle = 0 if size < best.residual / 2 else idle + 1
        if size < best.residual:
            best = Factors(lowers, size, exact.get(0, fmpq()))
        if size <= 2.0**-bits or size > 1 or idle > _PATIENCE or flops > _FLOP_BUDGET:
            break
        if linearization is None or size > _STALE_GAIN * previous:
            linearization = _Linearization(relaxation, Factors(lowers).floats(), size)
            flops += linearization.flops
        lowers, previous = _moved(lowers, linearization.step(miss)), size
    return best


def _moved(lowers: Sequence[RationalMatrix], step: np.ndarray) -> list[RationalMatrix]:
    parts = np.split(step, np.cumsum([lower.numerators.size for lower in lowers])[:-1])
    return [
        RationalMatrix(
            lower.numerators
            + nearest_integers(part * float(lower.denominator)).reshape(lower.numerators.shape),
            lower.denominator,
        )
        for lower, part in zip(lowers, parts, strict=True)
    ]
