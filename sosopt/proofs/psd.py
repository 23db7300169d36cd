"""Deciding, in exact arithmetic, whether a symmetric matrix is positive semidefinite.

Floating point only proposes a factor or a direction; integer arithmetic confirms it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil, log2

import numpy as np
from flint import fmpq, fmpz

from ..algebra import RationalMatrix
from ..algebra.matrix import (
    common_denominator,
    flint_matrix,
    gram_of_rows,
    integers,
    nearest_integers,
    objects,
)

# Up to this size plain elimination is faster than a floating-point factor, and gives fewer squares.
_ELIMINATION_SIZE = 12
_ELIMINATION_SIZE_FOR_SQUARES = 24

Square = tuple[fmpq, dict[int, int]]  # weight·v·vᵀ, with the nonzero entries of v by position


def negative_direction(matrix: RationalMatrix) -> Sequence[int] | None:
    """An integer vector v with vᵀ·matrix·v < 0, or None if the matrix is positive semidefinite."""
    return _negative_direction(matrix.numerators, is_regular=False)


def _negative_direction(numerators: np.ndarray, is_regular: bool) -> Sequence[int] | None:
    size = len(numerators)
    if size <= _ELIMINATION_SIZE:
        return _eliminate(numerators).direction
    balanced = _Balanced.of(numerators)
    if balanced.split() is not None:
        return None
    if (guess := balanced.negative_direction()) is not None:
        return guess
    # Floating point cannot tell. Pass to a matrix that is semidefinite exactly when this one is.
    if not is_regular and len(pivots := _pivots(numerators)) < size:
        frame = np.eye(size, dtype=int).astype(object)[:, pivots]
        inner = _negative_direction(numerators[np.ix_(pivots, pivots)], is_regular=True)
    elif (preconditioner := balanced.preconditioner()) is not None:
        frame = preconditioner
        inner = _negative_direction(RationalMatrix(numerators).congruence(RationalMatrix(frame)).numerators, True)
    else:
        return _eliminate(numerators).direction
    return None if inner is None else (frame @ objects(inner)).tolist()


def squares_of(matrix: RationalMatrix) -> Iterator[Square]:
    """Weighted squares that sum to the matrix, which must be positive semidefinite."""
    split = None
    if len(matrix) > _ELIMINATION_SIZE_FOR_SQUARES:
        balanced = _Balanced.of(matrix.numerators)
        split = balanced.split()
    squares = _eliminate(matrix.numerators).squares() if split is None else balanced.squares(*split)
    return ((weight / matrix.denominator, vector) for weight, vector in squares)


def _pivots(numerators: np.ndarray) -> list[int]:
    """A largest set of independent columns. A symmetric matrix is Rᵀ·(its submatrix on them)·R for some R."""
    echelon, _, rank = flint_matrix(numerators).rref()
    return (integers(echelon)[:rank] != 0).argmax(axis=1).tolist()


@dataclass(frozen=True)
class _Elimination:
    rows: list[tuple[int, int, list[int]]]  # pivot position, previous pivot, and the row from the pivot on
    direction: list[int] | None

    def squares(self) -> Iterator[Square]:
        if self.direction is not None:
            raise ValueError("the matrix is not positive semidefinite")
        for position, previous, row in self.rows:
            yield (
                fmpq(1, previous * row[0]),
                {position + j: int(entry) for j, entry in enumerate(row) if entry},
            )


def _eliminate(numerators: np.ndarray) -> _Elimination:
    """Bareiss's fraction-free elimination on the upper triangle, without row exchanges."""
    upper = [row[i:] for i, row in enumerate(numerators.tolist())]
    if len(upper) > _ELIMINATION_SIZE:
        upper = [list(map(fmpz, row)) for row in upper]  # minors grow long, and GMP divides them faster
    done: list[tuple[int, int, list[int]]] = []
    previous = 1
    for k, row in enumerate(upper):
        pivot = row[0]
        if pivot < 0:
            return _Elimination(done, _pull_back(done, {k: fmpq(1)}, len(upper)))
        if pivot == 0:
            if any(row):
                j = next(j for j, entry in enumerate(row) if entry)
                tail = {k: fmpq(-abs(upper[k + j][0]) - 1, row[j]), k + j: fmpq(1)}
                return _Elimination(done, _pull_back(done, tail, len(upper)))
            continue
        for i in range(1, len(row)):
            lead = row[i]
            upper[k + i] = [(pivot * a - lead * b) // previous for a, b in zip(upper[k + i], row[i:], strict=True)]
        done.append((k, previous, row))
        previous = pivot
    return _Elimination(done, None)


def _pull_back(done: list[tuple[int, int, list[int]]], tail: dict[int, fmpq], size: int) -> list[int]:
    """Extend a direction of the Schur complement to one on which the eliminated squares vanish."""
    vector = [tail.get(i, fmpq(0)) for i in range(size)]
    for position, _, row in reversed(done):
        vector[position] = -sum((a * b for a, b in zip(vector[position:], row, strict=True)), fmpq()) / row[0]
    return common_denominator(vector)[0].tolist()


@dataclass(frozen=True)
class _Balanced:
    """exact = S·matrix·S for a diagonal S of powers of two, such that exact / 4^bits has a diagonal near 1."""

    exact: np.ndarray
    scales: np.ndarray
    bits: int
    floats: np.ndarray

    @staticmethod
    def of(numerators: np.ndarray) -> _Balanced:
        halves = [(entry.bit_length() + 1) // 2 for entry in numerators.diagonal()]
        bits = max(*halves, 53)
        scales = objects(1 << (bits - half) for half in halves)
        exact = numerators * scales[:, None] * scales
        unit = 1 << 2 * bits
        try:
            floats = (exact / unit).astype(float)
        except OverflowError:  # no semidefinite matrix has such an entry
            floats = np.zeros(exact.shape)
        return _Balanced(exact, scales, bits, floats)

    def split(self) -> tuple[np.ndarray, int, np.ndarray] | None:
        """L, a shift s and a diagonally dominant E with exact = 4^s·L·Lᵀ + E, if floating point finds them."""
        size = len(self.floats)
        least = np.linalg.eigvalsh(self.floats)[0]
        if not least > size * np.finfo(float).eps:
            return None
        try:
            factor = np.linalg.cholesky(self.floats - least / 2 * np.eye(size))
        except np.linalg.LinAlgError:
            return None
        precision = min(53, max(8, ceil(log2(8 * size / least))))
        lower = np.rint(np.ldexp(factor, precision)).astype(np.int64)
        shift = self.bits - precision
        rest = self.exact - (gram_of_rows(lower) << 2 * shift)
        dominant = np.all(2 * rest.diagonal() >= np.abs(rest).sum(axis=1))
        return (lower, shift, rest) if dominant else None

    def squares(self, lower: np.ndarray, shift: int, rest: np.ndarray) -> Iterator[Square]:
        widest = max(self.scales)
        inverse = (widest // self.scales).tolist()
        weight = fmpq(1, widest**2)
        for column in lower.T.tolist():
            yield weight * 4**shift, {i: entry * inverse[i] for i, entry in enumerate(column) if entry}
        for i, row in enumerate(rest.tolist()):
            if surplus := 2 * row[i] - sum(map(abs, row)):
                yield weight * surplus, {i: inverse[i]}
            for j in range(i + 1, len(row)):
                if row[j]:
                    yield weight * abs(row[j]), {i: inverse[i], j: inverse[j] if row[j] > 0 else -inverse[j]}

    def preconditioner(self) -> np.ndarray | None:
        """An invertible integer T such that Tᵀ·matrix·T has some twelve digits less of condition number."""
        size = len(self.floats)
        if not self.floats.diagonal().min() > 0:
            return None
        try:
            lower = np.linalg.cholesky(self.floats + 10 * size * np.finfo(float).eps * np.eye(size))
        except np.linalg.LinAlgError:
            return None
        upper = nearest_integers(np.triu(np.linalg.inv(lower).T) * 2.0**30)
        return self.scales[:, None] * upper if upper.diagonal().all() else None

    def negative_direction(self) -> list[int] | None:
        guess = nearest_integers(np.linalg.eigh(self.floats)[1][:, 0] * 2.0**30)
        return (guess * self.scales).tolist() if guess @ self.exact @ guess < 0 else None
