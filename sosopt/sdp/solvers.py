"""The solvers by name, and the one way in to all of them."""

import time

from sosopt.sdp.accuracy import empty_attempt, judge
from sosopt.sdp.clarabel_adapter import solve_with_clarabel
from sosopt.sdp.interior.method import solve_with_interior
from sosopt.sdp.presolve import Method, run_presolved
from sosopt.sdp.problem import SDP, Outcome, Settings, Solution, SolverUnavailableError
from sosopt.sdp.scs_adapter import solve_with_scs
from sosopt.sdp.threads import blas_threads

_BUILT_IN: dict[str, Method] = {
    "clarabel": solve_with_clarabel,
    "scs": solve_with_scs,
    "interior": solve_with_interior,
}
_DEFAULTS = Settings()


def check_solver(name: str) -> None:
    """Raise SolverUnavailableError unless `solve` can use this solver."""
    if name.lower() not in ("auto", *_BUILT_IN):
        raise SolverUnavailableError(f"unknown solver {name!r}; choose from auto, {', '.join(_BUILT_IN)}")


def solve(sdp: SDP, solver: str = "auto", settings: Settings = _DEFAULTS) -> Solution:
    check_solver(solver)
    name = solver.lower()
    if name == "auto":
        name = (
            "clarabel"
            if max(sdp.cone.sizes, default=0) <= 12
            else "interior"
            if len(sdp.cost) <= 2000
            else "scs"
        )
    with blas_threads(max(sdp.cone.sizes, default=0)):
        if time.monotonic() >= settings.deadline:
            attempt = empty_attempt(sdp, Outcome.OUT_OF_TIME, "no time was left to start")
        else:
            attempt = run_presolved(_BUILT_IN[name], sdp, settings)
        return judge(sdp, attempt, name, settings)
