"""Least-squares refinement of factors that are already near those of a tensor of norm 1."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .multilinear import NEGLIGIBLE, contracted, misfit, unit_columns

# A step that gains a smaller share of the residual is fitting noise.
_STALLED = 1e-5
_MOST_STEPS = 200
# The damping starts small, since the start is good; past the limit, no step that matters lowers the residual.
_FIRST_DAMPING, _MOST_DAMPING = 1e-3, 1e6


def best_factor(tensor: np.ndarray, factors: Sequence[np.ndarray], mode: int) -> np.ndarray:
    """The factor of one mode that fits best, given the others."""
    gram = np.prod([factor.T @ factor for other, factor in enumerate(factors) if other != mode], axis=0)
    return contracted(tensor, factors, mode) @ np.linalg.pinv(gram, hermitian=True)


def alternating(
    tensor: np.ndarray, start: Sequence[np.ndarray], residual: float, orthogonal: bool
) -> tuple[float, list[np.ndarray]]:
    """Alternating least squares from three factors that leave `residual`; the last carries the weights.

    With `orthogonal`, the first two keep orthonormal columns. Returns the new residual and factors.
    """
    factors = list(start)
    for _ in range(_MOST_STEPS):
        if residual <= NEGLIGIBLE:
            break
        for mode in (0, 1):
            factors[mode] = _best_unit_factor(tensor, factors, mode, orthogonal)
        factors[2] = best_factor(tensor, factors, 2)
        previous, residual = residual, misfit(tensor, factors)
        if residual > (1 - _STALLED) * previous:
            break
    return residual, factors


def _best_unit_factor(tensor: np.ndarray, factors: list[np.ndarray], mode: int, orthogonal: bool) -> np.ndarray:
    if not orthogonal:
        return unit_columns(best_factor(tensor, [*factors[:2], unit_columns(factors[2])], mode))
    left, _, right = np.linalg.svd(contracted(tensor, factors, mode), full_matrices=False)
    return left @ right


def damped_newton(tensor: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """Levenberg–Marquardt steps on the columns a of a symmetric decomposition Σ a ⊗ … ⊗ a."""
    order, damping = tensor.ndim, _FIRST_DAMPING
    residual = misfit(tensor, [factor] * order)
    for _ in range(_MOST_STEPS):
        if residual <= NEGLIGIBLE or damping > _MOST_DAMPING:
            break
        moved = factor + _damped_step(tensor, factor, damping)
        if (lower := misfit(tensor, [moved] * order)) >= residual:
            damping *= 4
        elif lower > (1 - _STALLED) * residual:
            return moved
        else:
            factor, residual, damping = moved, lower, damping / 3
    return factor


def _damped_step(tensor: np.ndarray, factor: np.ndarray, damping: float) -> np.ndarray:
    """The normal equations, over the order, depend on the Jacobian only through the columns' inner products."""
    order, inner = tensor.ndim, factor.T @ factor
    gradient = contracted(tensor, [factor] * order, 0) - factor @ inner ** (order - 1)
    crossed = np.einsum("ij,pj,qi->piqj", inner ** (order - 2), factor, factor).reshape(factor.size, -1)
    normal = np.kron(np.eye(len(factor)), inner ** (order - 1)) + (order - 1) * crossed
    return np.linalg.solve(normal + damping * np.eye(factor.size), gradient.ravel()).reshape(factor.shape)
