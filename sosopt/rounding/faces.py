"""Guessing the face of the cone on which singular Gram matrices lie."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..algebra import RationalMatrix
from ..relaxation.assembly import Relaxation
from .lattice import rational_range
from .refinement import Factors, can_refine, refine

_RANKS_TRIED = 3
_LEAST_GAP = 10.0  # between the eigenvalues on either side of a plausible rank
_PRECISIONS = (100, 320)  # bits of the residual, for numbers of ordinary and of great height
# Lattice reduction grows with the fourth power of the size.
_LARGEST_LATTICE = 300


@dataclass(frozen=True)
class Rank:
    """One reading of a spectrum: the factors above a gap in it, and the ratio across the gap."""

    factors: Factors
    gap: float


def plausible_ranks(relaxation: Relaxation, packed: np.ndarray) -> list[Rank]:
    """Cuts at the widest gaps of the spectrum, all blocks together. No fixed threshold would do."""
    spectra = [np.linalg.eigh(matrix) for matrix in relaxation.cone.unpack(packed / np.abs(packed).max())]
    values = np.sort(np.concatenate([spectrum.eigenvalues for spectrum in spectra]))[::-1]
    values = np.maximum(values, max(1e-16, -values[-1]))
    gaps = values[:-1] / values[1:]
    ranks = []
    for cut in np.argsort(-gaps, kind="stable")[:_RANKS_TRIED]:
        if gaps[cut] >= _LEAST_GAP:
            lowers = [
                vectors[:, own >= values[cut]] * np.sqrt(own[own >= values[cut]]) for own, vectors in spectra
            ]
            ranks.append(Rank(Factors.of(lowers), float(gaps[cut])))
    return ranks


@dataclass(frozen=True)
class Estimate:
    """Factors whose column spaces are thought to be within `error` of the true ones."""

    factors: Factors
    error: float


def estimates(relaxation: Relaxation, packed: np.ndarray) -> Iterator[Estimate]:
    """Estimates of the face, the cheapest first."""
    for rank in plausible_ranks(relaxation, packed):
        yield Estimate(rank.factors, min(rank.gap**-0.5, 1e-2))
        factors = rank.factors
        for bits in _PRECISIONS if can_refine(relaxation, factors) else ():
            factors = refine(relaxation, factors, bits)
            if factors.residual <= 2.0**-bits:
                yield Estimate(factors, 2.0 ** (-0.8 * bits))
                continue
            # At a singular solution the error is a root of the residual, the higher the more singular it is.
            if factors.residual < 1e-11:
                yield from (Estimate(factors, factors.residual**power) for power in (0.45, 0.23))
            break


def rational_frames(estimate: Estimate) -> list[RationalMatrix | None]:
    return [rational_range(lower, estimate.error) for lower in estimate.factors.lowers]


def candidate_faces(relaxation: Relaxation, guesses: Iterable[Estimate]) -> Iterator[tuple[Relaxation, np.ndarray]]:
    """The distinct rational faces that the estimates suggest, each with the Gram matrices in its bases."""
    seen = []
    for estimate in guesses if max(relaxation.cone.sizes) <= _LARGEST_LATTICE else ():
        frames = rational_frames(estimate)
        if frames in seen or all(frame is not None and not len(frame) for frame in frames):
            continue
        seen.append(frames)
        face = relaxation.face(frames)
        # A claim that is true by a hair leaves too little weight on M = 1 to see. It is found exactly at the end.
        if not any(block.strict and not block.factors for block in face.blocks):
            face = replace(face, free_constant=True)
        yield face, face.cone.pack(_restrict(frames, estimate.factors.floats()))


def _restrict(frames: Sequence[RationalMatrix | None], lowers: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The Gram matrices L·Lᵀ in the bases of a face, for the blocks that it keeps."""
    matrices = []
    for frame, lower in zip(frames, lowers, strict=True):
        if frame is None or len(frame):
            inner = lower if frame is None else np.linalg.lstsq(frame.to_floats().T, lower)[0]
            matrices.append(inner @ inner.T)
    return matrices
