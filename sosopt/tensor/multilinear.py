"""Multilinear algebra on arrays of floats. A factor is a matrix with one column for each term."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np
import scipy.linalg

# Relative to the whole tensor, anything smaller may be rounding error amplified by ill-conditioned factors.
NEGLIGIBLE = 1e-11
# A Gram matrix is several times cheaper than a QR factorisation, and gives eigenvalues above this share to 4 digits.
_RESOLVED = 1e-12


def normalized(tensor: np.ndarray) -> tuple[np.ndarray, float]:
    """The tensor over its Frobenius norm, and that norm; 1 for the zero tensor. SciPy's norm does not overflow."""
    norm = float(scipy.linalg.norm(tensor.ravel(), check_finite=False)) or 1.0
    return tensor / norm, norm


def unit_columns(factor: np.ndarray) -> np.ndarray:
    """A zero column stays zero."""
    lengths = np.linalg.norm(factor, axis=0)
    return factor / np.where(lengths > 0, lengths, 1)


def unfolding(tensor: np.ndarray, mode: int) -> np.ndarray:
    return np.moveaxis(tensor, mode, 0).reshape(tensor.shape[mode], -1)


def mode_spectrum(tensor: np.ndarray, mode: int) -> tuple[np.ndarray, np.ndarray]:
    """The left singular vectors and the singular values of an unfolding."""
    matrix = unfolding(tensor, mode)
    if len(matrix) <= matrix.shape[1]:
        squares, vectors = np.linalg.eigh(matrix @ matrix.T)
        if squares[0] > _RESOLVED * squares[-1]:
            return vectors[:, ::-1], np.sqrt(squares[::-1])
    triangle = np.asarray(np.linalg.qr(matrix.T, mode="r"))
    vectors, values, _ = np.linalg.svd(triangle.T, full_matrices=False)
    return vectors, values


def numerical_rank(singular_values: np.ndarray) -> int:
    return int(np.count_nonzero(singular_values > NEGLIGIBLE * singular_values[0]))


def transformed(tensor: np.ndarray, matrices: Sequence[np.ndarray]) -> np.ndarray:
    """T(M₁·, M₂·, …): each mode is contracted with the rows of its matrix."""
    for matrix in matrices:
        tensor = np.tensordot(tensor, matrix, (0, 0))
    return tensor


def khatri_rao(factors: Sequence[np.ndarray]) -> np.ndarray:
    """The Kronecker products of matching columns."""
    return reduce(lambda left, right: (left[:, None] * right).reshape(len(left) * len(right), -1), factors)


def composed(factors: Sequence[np.ndarray]) -> np.ndarray:
    """The sum of the outer products of matching columns."""
    shape = [len(factor) for factor in factors]
    return (factors[0] @ khatri_rao(factors[1:]).T).reshape(shape) if factors[0].size else np.zeros(shape)


def misfit(tensor: np.ndarray, factors: Sequence[np.ndarray]) -> float:
    difference = composed(factors)
    difference -= tensor
    return float(np.linalg.norm(difference))


def contracted(tensor: np.ndarray, factors: Sequence[np.ndarray], mode: int) -> np.ndarray:
    """For each term, the tensor contracted with that term's columns in every mode but one."""
    return unfolding(tensor, mode) @ khatri_rao([*factors[:mode], *factors[mode + 1 :]])


def form_values(tensor: np.ndarray, factors: Sequence[np.ndarray]) -> np.ndarray:
    """T(u, v, …) for the columns u, v, … of each term."""
    return np.sum(contracted(tensor, factors, 0) * factors[0], axis=0)


def orbits(dimension: int, order: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted index tuples of a cubical tensor, and for each entry the number of its own among them."""
    shape = (dimension,) * order
    keys = np.ravel_multi_index(tuple(np.sort(np.indices(shape), axis=0)), shape)
    distinct, orbit = np.unique(keys, return_inverse=True)
    return np.transpose(np.unravel_index(distinct, shape)), orbit.reshape(shape)


def symmetrized(tensor: np.ndarray) -> np.ndarray:
    """The mean over all permutations of the modes; exact for an array of rationals."""
    indices, orbit = orbits(len(tensor), tensor.ndim)
    sums = np.zeros(len(indices), tensor.dtype)
    np.add.at(sums, orbit, tensor)
    return (sums / np.bincount(orbit.ravel()).astype(tensor.dtype))[orbit]


def is_cubical(tensor: np.ndarray) -> bool:
    return len(set(tensor.shape)) == 1
