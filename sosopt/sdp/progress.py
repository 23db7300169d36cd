"""Progress lines for long solves."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_LINES = 2.0
_log = logging.getLogger("sosopt")


class Progress:
    """For a solver that can speak between its iterations."""

    def __init__(self, solver: str) -> None:
        self._solver = solver
        self._due = time.monotonic() + _SECONDS_BETWEEN_LINES

    def report(self, iteration: int, error: float) -> None:
        now = time.monotonic()
        if now >= self._due:
            self._due = now + _SECONDS_BETWEEN_LINES
            _log.info("%s: iteration %d, error %.1e", self._solver, iteration, error)


@contextmanager
def heartbeat(solver: str) -> Iterator[None]:
    """For a solver that cannot."""
    finished, start = threading.Event(), time.monotonic()

    def beat() -> None:
        while not finished.wait(_SECONDS_BETWEEN_LINES):
            _log.info("%s: running for %.0f s", solver, time.monotonic() - start)

    if _log.isEnabledFor(logging.INFO):
        threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
