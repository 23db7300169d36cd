"""The decomposition that every tensor has: a singular value decomposition of each slice."""

from __future__ import annotations

from typing import Any

import numpy as np

from .decomposition import Decomposition
from .inputs import read_tensor
from .multilinear import misfit, normalized


def slice_decomposition(tensor: Any) -> Decomposition:
    """T = Σₖ Σᵢ σₖᵢ · uₖᵢ ⊗ vₖᵢ ⊗ eₖ, with no more terms than the product of the two least dimensions.

    That is n² for an n×n×n tensor. The slices are taken across the shortest mode, the last one in a tie.
    """
    unit, norm = normalized(read_tensor(tensor, 3))
    across = min((2, 1, 0), key=unit.shape.__getitem__)
    left, values, right = np.linalg.svd(np.moveaxis(unit, across, 0), full_matrices=False)
    slices, terms = np.nonzero(values > max(unit.shape) * np.finfo(float).eps * values[:, :1])
    factors = [left[slices, :, terms].T * values[slices, terms], right[slices, terms].T]
    factors.insert(across, np.eye(len(values))[:, slices])
    return Decomposition.of(factors, norm, misfit(unit, factors))
