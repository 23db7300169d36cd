"""A change of basis that spreads the components of a symmetric tensor as far apart as they can be.

The maxima of T(x, …, x) lie near the components only if those are nearly orthogonal and of similar weight. In the
basis where the unfolding has orthonormal rows, independent components are exactly so, and overcomplete ones roughly.
"""

from __future__ import annotations

import numpy as np

from .multilinear import mode_spectrum, normalized, numerical_rank, transformed

# The singular values agree to this ratio at the end; the refinement of the components removes what is left.
_ISOTROPIC = 1 - 1e-6
_MOST_STEPS = 100


def isotropic_position(tensor: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """The tensor in the new basis of its components' span, and the matrix that takes its components back."""
    order = tensor.ndim
    vectors, values = mode_spectrum(tensor, 0)
    back = vectors[:, : min(rank, numerical_rank(values))]
    tensor = transformed(tensor, [back] * order)
    for _ in range(_MOST_STEPS):
        vectors, values = mode_spectrum(tensor, 0)
        if values[-1] >= _ISOTROPIC * values[0] or numerical_rank(values) < len(values):
            break
        stretch = values ** (1 / order)
        tensor, _ = normalized(transformed(tensor, [vectors / stretch] * order))
        back = back @ (vectors * stretch)
    return tensor, back
