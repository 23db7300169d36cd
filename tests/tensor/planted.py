"""Tensors with known components."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def unit_factor(random, dimension, rank):
    factor = random.standard_normal((dimension, rank))
    return factor / np.linalg.norm(factor, axis=0)


def orthonormal_factor(random, dimension, rank):
    return np.linalg.qr(random.standard_normal((dimension, rank)))[0]


def build(weights, factors):
    operands = [operand for mode, factor in enumerate(factors) for operand in (factor, [mode + 1, 0])]
    return np.einsum(weights, [0], *operands, list(range(1, len(factors) + 1)), optimize=len(weights) < 50)


def with_noise(random, tensor, level):
    noise = random.standard_normal(tensor.shape)
    return tensor + noise * level * np.linalg.norm(tensor) / np.linalg.norm(noise)


def component_error(planted, found):
    """The largest distance between matching unit columns, up to sign."""
    rows, columns = linear_sum_assignment(
        np.prod([np.abs(a.T @ b) for a, b in zip(planted, found, strict=True)], axis=0), maximize=True
    )
    pairs = [(a[:, rows], b[:, columns]) for a, b in zip(planted, found, strict=True)]
    return max(np.linalg.norm(a - b * np.sign(np.sum(a * b, axis=0)), axis=0).max() for a, b in pairs)
