"""Progress lines for long solves."""

import logging
import time

_SECONDS_BETWEEN_LINES = 2.0


class Progress:
    def __init__(self, solver: str) -> None:
        self._solver = solver
        self._due = time.monotonic() + _SECONDS_BETWEEN_LINES

    def report(self, iteration: int, error: float) -> None:
        now = time.monotonic()
        if now >= self._due:
            self._due = now + _SECONDS_BETWEEN_LINES
            logging.getLogger("sosopt").info("%s: iteration %d, error %.1e", self._solver, iteration, error)
