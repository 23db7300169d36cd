"""The fastest floating-point solver on a problem's hand-built SDP, found without waiting for the slower ones."""

import numpy as np

from benchmarks.peer_solvers import MISSING, solve_alone
from benchmarks.problem import Problem
from benchmarks.timing import Run, race
from sosopt.sdp import SDP

_OPERATIONS_A_SECOND = 1e11  # more than two cores do
# SCS's default linear solver is seldom faster than QDLDL on these programs, so only short solves are repeated with it.
_SECOND_SCS_SECONDS = 3.0
_START_SECONDS = 0.02  # allowed beyond the best time so far, for starting a program and reading its file


def least_seconds(sdp: SDP) -> dict[str, float]:
    """For each solver, a time that it cannot beat: its dense linear algebra alone, over very few iterations."""
    sizes, unknowns = np.array(sdp.cone.sizes, float), len(sdp.cost)
    eigenvalues = 10 * (sizes**3).sum()
    schur = 10 * (unknowns**3 / 3 + eigenvalues)
    # Clarabel factors a dense matrix with a row for each entry of a block, unless it can split a sparse block.
    entries = np.count_nonzero(np.diff(sdp.matrix.indptr) + np.abs(sdp.offset))
    clarabel = 0 if entries <= 4 * sizes.sum() else 10 * ((sizes**2 / 2) ** 3).sum() / 3
    operations = {"SCS": 25 * eigenvalues, "SDPA": schur, "CSDP": schur, "Clarabel": clarabel}
    return {name: count / _OPERATIONS_A_SECOND for name, count in operations.items() if name not in MISSING}


def fastest_solver(problem: Problem, sdp: SDP, cap: float) -> tuple[str, Run]:
    least = least_seconds(sdp)
    # SCS usually needs far more iterations than its least, and the others only a few times theirs.
    likeliest_first = sorted(least, key=lambda name: least[name] * (8 if name == "SCS" else 1))

    def attempt(name: str, limit: float) -> Run:
        if least.get(name, 0) > limit or (name == "SCS (auto)" and limit > _SECOND_SCS_SECONDS):
            return Run("capped", seconds=limit)
        return solve_alone(name, problem, sdp, limit + _START_SECONDS)

    return race([*likeliest_first, "SCS (auto)"], attempt, cap)
