"""Decompositions of tensors into terms of rank one, and certified bounds on their injective norm."""

from .decomposition import Decomposition
from .norm import NormBound, injective_norm
from .pencil import jennrich
from .reweighing import sos_decomposition
from .slices import slice_decomposition

__all__ = ["Decomposition", "NormBound", "injective_norm", "jennrich", "slice_decomposition", "sos_decomposition"]
