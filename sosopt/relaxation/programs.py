"""The SDPs that a relaxation gives rise to, each with the way back from its solution."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..algebra import Polynomial, TooLargeError, clock
from ..sdp import SDP, Cone, Outcome, Settings, Solution, memory_needed, solve
from ..sdp.blocks import least_eigenvalue
from .assembly import Relaxation

MAX_SOLVER_BYTES = 8 * 2**30


def require_memory(sizes: tuple[int, ...], unknowns: int, solver: str) -> None:
    if (needed := memory_needed(sizes, unknowns, solver)) > MAX_SOLVER_BYTES:
        raise TooLargeError(
            f"the solver {solver} needs about {needed / 2**30:,.0f} GB for a block of size {max(sizes):,} and "
            f"{unknowns:,} unknowns; the limit is {MAX_SOLVER_BYTES // 2**30} GB. "
            'Try solver="auto" or a lower degree.'
        )


@clock.stage("solve")
def _run(
    sdp: SDP,
    solver: str,
    tolerance: float,
    start: Solution | None = None,
    good_enough: Callable[[np.ndarray, np.ndarray], bool] | None = None,
) -> Solution:
    require_memory(sdp.cone.sizes, len(sdp.cost), solver)
    solution = solve(sdp, solver, Settings(tolerance, clock.deadline(), start, good_enough))
    if solution.outcome is Outcome.OUT_OF_TIME:
        raise clock.OutOfTimeError
    return solution


@dataclass(frozen=True)
class Pair:
    """Floating-point Gram matrices and moments, in the coordinates of a relaxation."""

    grams: np.ndarray  # packed
    moments: np.ndarray  # one for each of the relaxation's keys
    solution: Solution


class MarginProgram:
    """Maximise t such that the moment matrices are at least t·I and their eigenvalues average 1.

    The dual finds Gram matrices, at least -t·I, whose terms cancel. So t < 0 gives a proof inside the cone and
    t > 0 a pseudo-expectation inside it. At t = 0 both sides lie on faces, which a central solution reveals.
    Unlike a bare feasibility problem, this one always has interior points on both sides.
    """

    def __init__(self, relaxation: Relaxation) -> None:
        self.relaxation = relaxation
        matrix, self._identity = relaxation.matrix, relaxation.cone.identity
        self._size = sum(relaxation.cone.sizes)
        self._traces = traces = matrix.T @ self._identity
        self._pivot: int | None = None
        if np.abs(traces).max(initial=0) <= 1e-13 * np.abs(matrix.data).max(initial=0):
            # The identity matrices already cancel: nothing is left to solve.
            self.sdp = SDP(relaxation.cone, matrix[:, :0], self._identity, np.zeros(0))
            return
        # The trace condition is solved for one moment, whose column then serves t.
        lengths = np.bincount(matrix.indices, np.abs(matrix.data), len(traces))
        self._pivot = pivot = int(
            np.argmax(np.abs(traces) / np.maximum(lengths, 1e-300) * np.abs(traces) ** 0.1)
        )
        unit = np.zeros(len(traces))
        unit[pivot] = 1
        column = matrix @ unit / traces[pivot]
        touched, others = np.flatnonzero(column), np.flatnonzero(traces * (1 - unit))
        diagonal, entries = np.flatnonzero(self._identity), matrix.tocoo()
        stays = entries.col != pivot
        rows = np.concatenate([entries.row[stays], np.repeat(touched, len(others)), diagonal])
        columns = np.concatenate(
            [entries.col[stays], np.tile(others, len(touched)), np.full(len(diagonal), pivot)]
        )
        values = [
            entries.data[stays],
            -np.outer(column[touched], traces[others]).ravel(),
            -np.ones(len(diagonal)),
        ]
        eliminated = sparse.csr_array((np.concatenate(values), (rows, columns)), shape=matrix.shape)
        self.sdp = SDP(relaxation.cone, eliminated, column * self._size, -self._size * unit)

    def _grams(self, x: np.ndarray) -> np.ndarray:
        if self._pivot is None:
            return self._identity
        margin = self._traces @ (self.relaxation.matrix.T @ x) / (self._traces @ self._traces)
        return x - margin * self._identity

    def _moments(self, y: np.ndarray) -> np.ndarray:
        moments = np.zeros(len(self.relaxation.keys))
        if self._pivot is not None:
            rest = moments[self.relaxation.first_column :]
            rest[:] = y
            rest[self._pivot] = 0
            rest[self._pivot] = (self._size - self._traces @ rest) / self._traces[self._pivot]
        return moments

    def settles(self, y: np.ndarray, x: np.ndarray) -> bool:
        """Whether one side is inside the cone, with a fair share of the best margin."""
        if self._pivot is None:
            return True
        cone, matrix = self.relaxation.cone, self.relaxation.matrix
        primal, dual = y[self._pivot], self.sdp.offset @ x / self._size
        if primal * dual <= 0 or not 0.25 < primal / dual < 4:
            return False
        if primal > 0:
            return least_eigenvalue(cone, self.relaxation.full_matrix @ self._moments(y)) > primal / 2
        return bool(np.linalg.norm(matrix.T @ self._grams(x)) < -dual / 4)

    def solve(self, solver: str, tolerance: float, start: Pair | None = None) -> Pair:
        solution = _run(self.sdp, solver, tolerance, start and start.solution, self.settles)
        return Pair(self._grams(solution.x), self._moments(solution.y), solution)


def _with_unit_weight(relaxation: Relaxation, entry: int, prices: np.ndarray) -> SDP:
    """The program for the cheapest Gram matrices that cancel, with weight 1 on one strict entry."""
    block = int(np.searchsorted(relaxation.cone.starts, entry))
    sizes, matrix = relaxation.cone.sizes, relaxation.matrix
    others = np.delete(np.arange(len(prices)), entry)
    cone = Cone(sizes[:block] + sizes[block + 1 :])
    return SDP(cone, matrix[others], prices[others], -matrix[[entry]].toarray().ravel())


def sparsest(relaxation: Relaxation, entry: int, solver: str) -> np.ndarray:
    """Gram matrices of least weighted trace. Later entries cost more, which favours low degrees and breaks ties."""
    system = relaxation.quotient.system
    degrees = [
        system.product_degree(block.factors) + 2 * element.degree
        for block, basis in zip(relaxation.blocks, relaxation.bases, strict=True)
        for element in basis
    ]
    prices = relaxation.cone.identity.copy()
    prices[prices > 0] = 1 + np.array(degrees) + np.arange(len(degrees)) / len(degrees)
    return np.insert(_run(_with_unit_weight(relaxation, entry, prices), solver, 1e-10).x, entry, 1.0)


def lowest_moments(relaxation: Relaxation, objective: Polynomial, solver: str) -> np.ndarray:
    """Moments with E[1] = 1 and the least E[objective]."""
    reduced = relaxation.quotient.reduce(objective)
    cost = np.array([float(reduced.get(key, 0)) for key in relaxation.keys[1:].tolist()])
    sdp = SDP(relaxation.cone, relaxation.full_matrix[:, 1:], relaxation.constants, cost)
    return np.concatenate([[1.0], _run(sdp, solver, 1e-8).y])


class BoundProgram:
    """The best bound of a relaxation with a free constant, whose last block is M = -objective."""

    def __init__(self, relaxation: Relaxation) -> None:
        self.relaxation = relaxation
        self.sdp = _with_unit_weight(relaxation, len(relaxation.constants) - 1, relaxation.constants)

    def solve(self, solver: str, tolerance: float, start: Pair | None = None) -> Pair:
        solution = _run(self.sdp, solver, tolerance, start and start.solution)
        moments = np.concatenate([np.ones(self.relaxation.first_column), solution.y])
        return Pair(np.append(solution.x, 1.0), moments, solution)

    def values(self, pair: Pair) -> tuple[float, float]:
        """The bound of the Gram matrices, and the objective's value under the moments."""
        constants = self.relaxation.constants
        return float(-constants @ pair.grams), float(self.sdp.cost @ pair.solution.y - constants[-1])
