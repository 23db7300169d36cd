"""Whether a decomposition fits its tensor, and whether the tensor determines its terms."""

from __future__ import annotations

from math import prod, sqrt

import numpy as np

from ..algebra import InputError
from .decomposition import Decomposition
from .multilinear import NEGLIGIBLE

# Passes measurements with a few correct digits, and stops a missing term of any weight that matters.
DEFAULT_TOLERANCE = 1e-3
# Terms this many times the tensor cancel, as they do near a tensor that is only a limit of ones of this rank.
_CANCELLATION = 1e3
# A term that fits only noise draws about the noise level, and in a small tensor a few times as much.
_NOISE_MARGIN = 2.5


def require_fit(found: Decomposition, tolerance: float, causes: str) -> None:
    if not found.residual <= tolerance:
        raise InputError(
            f"the best fit found of rank {found.rank} leaves a relative residual of {found.residual:.2g}, above the "
            f"tolerance {tolerance:g}. {causes} If the residual is noise, give a larger tolerance."
        )


def require_determined(found: Decomposition, norm: float) -> None:
    """Refuse terms that could be changed, or dropped, with no more effect on the tensor than its noise has."""
    weights, noise = found.weights / norm, _noise_level(found)
    if weights[0] > _CANCELLATION:
        raise InputError(
            f"terms {weights[0]:.0e} times as large as the tensor cancel each other: its factors are nearly "
            f"dependent, or its rank is above {found.rank}"
        )
    if (clear := np.count_nonzero(weights > _NOISE_MARGIN * noise)) < found.rank:
        raise InputError(f"rank {found.rank} is too high: only {clear} terms stand out from the noise")
    if _least_split(found.factors, weights) <= _NOISE_MARGIN * noise:
        raise InputError(f"rank {found.rank} is too high: up to the noise, two of the terms add up to a single one")
    for mode in reversed(range(len(found.factors))):
        if (pair := _parallel_pair(found.factors[mode], weights, noise)) is not None:
            raise InputError(
                f"the terms of weights {found.weights[pair[0]]:.3g} and {found.weights[pair[1]]:.3g} have parallel "
                f"factors in mode {mode}, up to the noise, so a decomposition of rank {found.rank} is not unique"
            )


def _noise_level(found: Decomposition) -> float:
    """The relative weight that a term can draw from independent noise of the residual's size: σ·Σ√dimension."""
    entries = prod(found.shape)
    unfitted = max(entries - found.rank * (sum(found.shape) - len(found.shape) + 1), 1)
    return max(found.residual / sqrt(unfitted) * sum(map(sqrt, found.shape)), NEGLIGIBLE)


def _least_split(factors: list[np.ndarray], weights: np.ndarray) -> float:
    """About the least distance from rank one of a sum of two terms: the second singular value of its unfoldings."""
    first, second = np.triu_indices(len(weights), 1)
    cosines = np.array([(factor.T @ factor)[first, second] for factor in factors])
    rest = np.array([np.delete(cosines, mode, axis=0).prod(axis=0) for mode in range(len(factors))])
    a, b = weights[first], weights[second]
    # The product of the two singular values, over the sum's norm, which stands in for the first.
    area = a * b * np.sqrt(np.abs((1 - cosines**2) * (1 - rest**2))).max(axis=0)
    norm = np.sqrt(np.maximum(a**2 + b**2 + 2 * a * b * cosines.prod(axis=0), NEGLIGIBLE**2))
    return float(np.min(area / norm, initial=np.inf))


def _parallel_pair(factor: np.ndarray, weights: np.ndarray, noise: float) -> tuple[int, int] | None:
    """Two terms such that turning the lighter one's column onto the other's moves the tensor by at most the noise."""
    for lighter in range(1, len(weights)):
        heavier, column = factor[:, :lighter], factor[:, lighter]
        sines = np.linalg.norm(column[:, None] - heavier * (column @ heavier), axis=0)
        if sines.min() * weights[lighter] <= noise:
            return int(sines.argmin()), lighter
    return None
