"""Packed vectors seen as stacks of equal-size matrices, so that one NumPy call serves many blocks."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from sosopt.sdp.devices import Array
from sosopt.sdp.problem import Cone, triangle


@dataclass(frozen=True)
class Group:
    """All the blocks of one size."""

    size: int
    positions: np.ndarray  # (blocks, packed length): where each block lies in a packed vector
    entries: np.ndarray  # (blocks, size, size): the packed position of every matrix entry
    unweights: np.ndarray  # (size, size): undoes the √2
    upper: np.ndarray  # the packed entries' places in a flattened matrix
    weights: np.ndarray

    def stack(self, packed: np.ndarray) -> np.ndarray:
        return packed[self.entries] * self.unweights

    def flatten(self, stack: np.ndarray) -> np.ndarray:
        """The packed form of each matrix of a stack, read from its upper triangle."""
        return stack.reshape(*stack.shape[:-2], -1).take(self.upper, axis=-1) * self.weights


@lru_cache(maxsize=32)
def groups(cone: Cone) -> tuple[Group, ...]:
    sizes = np.array(cone.sizes, dtype=int)
    return tuple(_group(size, cone.starts[:-1][sizes == size]) for size in sorted(set(cone.sizes) - {0}))


def _group(size: int, starts: np.ndarray) -> Group:
    rows, columns, weights = triangle(size)
    local = np.empty((size, size), dtype=np.intp)
    local[rows, columns] = local[columns, rows] = np.arange(len(rows))
    positions = starts[:, None] + np.arange(len(rows))
    return Group(size, positions, starts[:, None, None] + local, 1 / weights[local], rows * size + columns, weights)


def pack(cone: Cone, stacks: Iterable[np.ndarray]) -> np.ndarray:
    """The packed vector of one stack for each group."""
    packed = np.empty(cone.starts[-1])
    for group, stack in zip(groups(cone), stacks, strict=True):
        packed[group.positions] = group.flatten(stack)
    return packed


def transposed(stack: np.ndarray) -> np.ndarray:
    return stack.swapaxes(-1, -2)


def least_eigenvalue(cone: Cone, packed: np.ndarray) -> float:
    """The least eigenvalue of any block, and infinity when there is no block."""
    least = np.inf
    for group in groups(cone):
        stack = group.stack(packed)
        least = min(least, (stack if group.size == 1 else np.linalg.eigvalsh(stack)).min())
    return float(least)


def is_definite(cone: Cone, packed: np.ndarray) -> bool:
    try:
        return all(np.isfinite(np.linalg.cholesky(group.stack(packed))[:, -1, -1]).all() for group in groups(cone))
    except np.linalg.LinAlgError:
        return False


def positive_part(stack: Array, xp: Any = np) -> Array:
    """The nearest semidefinite matrix to each of a stack, in any array namespace."""
    if stack.shape[-1] == 1:
        return xp.maximum(stack, 0.0)
    values, vectors = xp.linalg.eigh(stack)
    return (vectors * xp.maximum(values, 0.0)[..., None, :]) @ xp.matrix_transpose(vectors)


def project(cone: Cone, packed: np.ndarray) -> np.ndarray:
    return pack(cone, (positive_part(group.stack(packed)) for group in groups(cone)))
