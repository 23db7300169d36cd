"""Projection onto the cone of a point that moves a little at a time."""

import numpy as np

from sosopt.sdp.blocks import groups, positive_part
from sosopt.sdp.problem import Cone

# A smaller block is decomposed outright, in a batch with the others of its size.
_TRACKED_SIZE = 48
# Eigenvectors followed beyond those of the tracked sign, so that one about to change sign is already known.
_GUARDS = 4
# Past this share of a block's size, following eigenvectors costs as much as computing them all.
_TRACKED_SHARE = 0.3
# Residual directions shorter than this, relative to the longest, are left for a later step.
_NEGLIGIBLE_DIRECTION = 1e-3
# Rayleigh–Ritz steps for one projection, before a full decomposition is the cheaper way to catch up.
_MOST_PASSES = 3
# The preconditioner's gaps are at least this share of the spectrum's width: it is too stale for less.
_LEAST_GAP = 1e-3


class Projection:
    def __init__(self, cone: Cone) -> None:
        self._small = [group for group in groups(cone) if group.size < _TRACKED_SIZE]
        self._large = [
            (group, entries, slice(positions[0], positions[-1] + 1), _Tracker())
            for group in groups(cone)
            if group.size >= _TRACKED_SIZE
            for entries, positions in zip(group.entries, group.positions, strict=True)
        ]

    def __call__(self, packed: np.ndarray, accuracy: float) -> np.ndarray:
        """The projection, to about this accuracy in norm; 0 asks for full eigendecompositions."""
        projected = np.empty_like(packed)
        for group in self._small:
            projected[group.positions] = group.flatten(positive_part(group.stack(packed)))
        for group, entries, span, tracker in self._large:
            matrix = packed.take(entries)
            matrix *= group.unweights
            part = group.flatten(tracker.low_rank_part(matrix, accuracy))
            projected[span] = part if tracker.sign > 0 else packed[span] + part
        return projected


class _Tracker:
    """Follows the eigenvectors of one block on the side of zero that has fewer.

    Each Rayleigh–Ritz step adds Davidson's corrections to the last eigenvectors. They are preconditioned by
    the last full decomposition, which ages slowly, so one step nearly catches up with the matrix.
    """

    def __init__(self) -> None:
        self.sign = 1.0
        self._basis: np.ndarray | None = None
        self._old_values = self._old_vectors = np.zeros(0)

    def low_rank_part(self, matrix: np.ndarray, accuracy: float) -> np.ndarray:
        """The positive part of sign · matrix. The sign may change."""
        values, vectors = (self._followed(matrix, accuracy) if accuracy else None) or self._decomposed(matrix)
        rank = int(np.count_nonzero(values > 0))
        kept = rank + _GUARDS
        # The eigenvectors of the zero matrix say nothing about the next one.
        worth_following = values.any() and kept <= _TRACKED_SHARE * len(matrix)
        self._basis = vectors[:, :kept].copy() if worth_following else None
        return (vectors[:, :rank] * values[:rank]) @ vectors[:, :rank].T

    def _decomposed(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, vectors = np.linalg.eigh(matrix)
        self.sign = 1.0 if 2 * np.count_nonzero(values > 0) <= len(values) else -1.0
        values, vectors = self._descending(values, vectors)
        self._old_values, self._old_vectors = (
            values,
            vectors.astype(np.float32),
        )  # a preconditioner needs no more
        return values, vectors

    def _descending(self, values: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.sign > 0:
            return values[::-1], np.ascontiguousarray(vectors[:, ::-1])
        return -values, vectors

    def _followed(self, matrix: np.ndarray, accuracy: float) -> tuple[np.ndarray, np.ndarray] | None:
        """Ritz pairs of sign · matrix, or None if a full decomposition is due."""
        if self._basis is None:
            return None
        basis, image = self._basis, matrix @ self._basis
        values, rotation = self._descending(*np.linalg.eigh(basis.T @ image))
        basis, image = basis @ rotation, image @ rotation
        corrections = self._corrections(values, self.sign * image - basis * values)
        for _ in range(_MOST_PASSES):
            extra = _new_directions(basis, corrections)
            basis, image = np.hstack([basis, extra]), np.hstack([image, matrix @ extra])
            values, rotation = self._descending(*np.linalg.eigh(basis.T @ image))
            rank = int(np.count_nonzero(values > 0))
            if rank == len(values) or rank + _GUARDS > _TRACKED_SHARE * len(matrix):
                return None
            values, rotation = values[: rank + _GUARDS], rotation[:, : rank + _GUARDS]
            basis, image = basis @ rotation, image @ rotation
            residual = self.sign * image - basis * values
            # A vector's angle is about its residual over its gap, and counts in proportion to its value.
            errors = residual[:, :rank] * (values[:rank] / (values[:rank] - self._edge(values)))
            if np.linalg.norm(errors) <= accuracy:
                return values, basis
            corrections = self._corrections(values, residual)
        return None

    def _edge(self, values: np.ndarray) -> float:
        """A negative estimate of the largest eigenvalue that is not followed."""
        return min(values[-1], self._old_values[len(values)], -_LEAST_GAP * np.abs(self._old_values).max())

    def _corrections(self, values: np.ndarray, residual: np.ndarray) -> np.ndarray:
        """(θ - matrix)⁻¹ residual for each Ritz value θ, with the old spectrum capped at the edge."""
        edge = self._edge(values)
        gaps = np.maximum(values, 0.0) - np.minimum(self._old_values, edge)[:, None]
        rotated = self._old_vectors.T @ (residual / -edge).astype(np.float32)
        return self._old_vectors @ (rotated * (-edge / gaps)).astype(np.float32)


def _new_directions(basis: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the main part of some vectors that lies outside the basis."""
    outside = vectors - basis @ (basis.T @ vectors)
    outside -= basis @ (basis.T @ outside)  # the first pass may leave mostly rounding error
    squares, rotation = np.linalg.eigh(outside.T @ outside)
    kept = squares > _NEGLIGIBLE_DIRECTION**2 * squares[-1]
    return outside @ (rotation[:, kept] / np.sqrt(squares[kept]))
