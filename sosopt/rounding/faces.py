"""Guessing the face of the cone on which singular Gram matrices lie."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from flint import arb_mat, ctx

from ..algebra import RationalMatrix
from ..relaxation.assembly import Relaxation
from ..relaxation.programs import Pair
from .lattice import rational_range
from .refinement import Iterate, refine

_RANKS_TRIED = 3
_LEAST_GAP = 3.0  # between the singular values on either side of a plausible rank
_PRECISIONS = (90, 300)  # bits of the residual, for numbers of ordinary and of great height
_LARGEST_ERROR = 1e-2
# Lattice reduction grows with the fourth power of the size.
_LARGEST_LATTICE = 300


@dataclass(frozen=True)
class Estimate:
    """Factors L of Gram matrices L·Lᵀ, whose column spaces are thought to be within `error` of the true ones."""

    relaxation: Relaxation
    lowers: Sequence[RationalMatrix]
    error: float

    @staticmethod
    def of(relaxation: Relaxation, lowers: list[RationalMatrix], error: float) -> Estimate:
        """An error across the column spaces of a zoomed relaxation is much smaller in the original bases."""
        base, original = relaxation.unzoomed(lowers)
        if base is not relaxation:
            spaces = [np.linalg.svd(lower.to_floats())[0][:, lower.numerators.shape[1] :] for lower in lowers]
            _, across = relaxation.unzoomed([RationalMatrix.rounded(space, 2**52) for space in spaces])
            error *= min(1.0, max(map(_tilt, original, across)))
        return Estimate(base, original, min(error, _LARGEST_ERROR))


def _tilt(lower: RationalMatrix, across: RationalMatrix) -> float:
    """How far the span of `lower` turns when a unit combination of `across` is added to a column."""
    size, rank = lower.numerators.shape
    if rank in (0, size):
        return 1e-300
    with ctx.workprec(2 * lower.denominator.bit_length() + 64):
        columns, others = arb_mat(lower.to_flint()), arb_mat(across.to_flint())
        inverse = (columns.transpose() * columns).solve(columns.transpose(), nonstop=True, algorithm="approx")
        norms = [max(abs(float(entry.mid())) for entry in part.entries()) for part in (others - columns * (inverse * others), inverse)]
    return norms[0] * norms[1]


def _cuts(values: np.ndarray, floor: float) -> list[tuple[float, float]]:
    """The least value kept, and the ratio to the next, at the widest gaps. No fixed threshold would do."""
    values = np.append(np.sort(np.maximum(values, floor))[::-1], floor)
    gaps = values[:-1] / values[1:]
    widest = np.argsort(-gaps, kind="stable")[:_RANKS_TRIED]
    return [(values[cut], 1 / gaps[cut]) for cut in widest if gaps[cut] >= _LEAST_GAP]


def rough_estimates(relaxation: Relaxation, packed: np.ndarray) -> Iterator[Estimate]:
    """Estimates from a solver's Gram matrices as they are, which suffice for faces with small numbers."""
    spectra = [np.linalg.eigh(matrix) for matrix in relaxation.cone.unpack(packed / np.abs(packed).max())]
    values = np.concatenate([spectrum.eigenvalues for spectrum in spectra])
    floor = max(1e-16, abs(values.min())) ** 0.5
    for least, error in _cuts(np.sqrt(np.abs(values)), floor):
        kept = [(own > 0) & (np.sqrt(np.abs(own)) >= least) for own, _ in spectra]
        lowers = [vectors[:, on] * np.sqrt(own[on]) for (own, vectors), on in zip(spectra, kept, strict=True)]
        yield Estimate.of(relaxation, [RationalMatrix.rounded(lower, 2**60) for lower in lowers], error)


def _refined_estimates(point: Iterate, converged: bool) -> Iterator[Estimate]:
    spectra = [np.linalg.svd(lower.to_floats(), full_matrices=False) for lower in point.lowers]
    floor = max(1e-15, point.residual)
    for least, error in _cuts(np.concatenate([spectrum.S for spectrum in spectra]), floor)[: 1 if converged else None]:
        turns = [RationalMatrix.rounded(spectrum.Vh[spectrum.S >= least].T, 2**52) for spectrum in spectra]
        lowers = [lower @ turn for lower, turn in zip(point.lowers, turns, strict=True)]
        if converged:
            yield Estimate.of(point.relaxation, lowers, max(point.residual, 1e-200) ** 0.8)
        else:
            # At a singular solution the error is a root of the residual, and what was cut is a guide to it.
            errors = {max(error, point.residual**power) for power in (0.6, 0.3)}
            yield from (Estimate.of(point.relaxation, lowers, each) for each in sorted(errors))


def estimates(relaxation: Relaxation, pair: Pair) -> Iterator[Estimate]:
    """Estimates of the face, the cheapest first."""
    rough = rough_estimates(relaxation, pair.grams)
    yield from [first] if (first := next(rough, None)) else []
    point = Iterate.of(relaxation, pair)
    for bits in _PRECISIONS if point.is_refinable else ():
        point = refine(point, bits)
        converged = point.residual <= 2.0**-bits
        yield from _refined_estimates(point, converged)
        if not converged:
            break
    yield from rough


def rational_frames(estimate: Estimate) -> list[RationalMatrix | None]:
    return [rational_range(lower, estimate.error) for lower in estimate.lowers]


def candidate_faces(relaxation: Relaxation, guesses: Iterable[Estimate]) -> Iterator[tuple[Relaxation, np.ndarray]]:
    """The distinct rational faces that the estimates suggest, each with the Gram matrices in its bases."""
    seen: list[list[RationalMatrix | None]] = [[None] * len(relaxation.blocks)]
    for estimate in guesses if max(relaxation.cone.sizes) <= _LARGEST_LATTICE else ():
        frames = rational_frames(estimate)
        if frames in seen or all(frame is not None and not len(frame) for frame in frames):
            continue
        seen.append(frames)
        face = estimate.relaxation.face(frames)
        # A claim that is true by a hair leaves too little weight on M = 1 to see. It is found exactly at the end.
        if not any(block.strict and not block.factors for block in face.blocks):
            face = replace(face, free_constant=True)
        yield face, face.cone.pack(_restrict(frames, estimate.lowers))


def _restrict(frames: Sequence[RationalMatrix | None], lowers: Sequence[RationalMatrix]) -> Iterator[np.ndarray]:
    """The Gram matrices L·Lᵀ in the bases of a face, for the blocks that it keeps."""
    for frame, lower in zip(frames, lowers, strict=True):
        if frame is None or len(frame):
            inner = lower.to_floats() if frame is None else np.linalg.lstsq(frame.to_floats().T, lower.to_floats())[0]
            yield inner @ inner.T
