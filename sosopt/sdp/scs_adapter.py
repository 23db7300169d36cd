"""SCS, called directly. Its lower triangle by columns is our upper triangle by rows."""

import io
import time
from contextlib import redirect_stdout
from math import inf

import numpy as np

from sosopt.sdp.accuracy import Attempt
from sosopt.sdp.problem import SDP, Outcome, Settings


def solve_with_scs(sdp: SDP, settings: Settings) -> Attempt:
    import scs

    data = {"A": -sdp.matrix.tocsc().astype(float), "b": sdp.offset, "c": sdp.cost}
    left = settings.deadline - time.monotonic()
    with redirect_stdout(io.StringIO()):
        result = scs.solve(
            data,
            {"s": list(sdp.cone.sizes)},
            verbose=False,
            eps_abs=settings.tolerance / 10,
            eps_rel=settings.tolerance / 10,
            time_limit_secs=0.0 if left == inf else max(left, 1e-3),
        )
    info = result["info"]
    status = info["status_val"]
    if status == scs.SIGINT:
        raise KeyboardInterrupt
    claim = Outcome.OUT_OF_TIME if time.monotonic() >= settings.deadline else Outcome.SOLVED
    claim = {scs.INFEASIBLE: Outcome.INFEASIBLE, scs.UNBOUNDED: Outcome.UNBOUNDED}.get(status, claim)
    return Attempt(
        claim, np.nan_to_num(result["x"]), np.nan_to_num(result["y"]), info["iter"], info["status"]
    )
