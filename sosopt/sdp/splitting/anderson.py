"""Anderson acceleration (type II) of a fixed-point iteration z ← z + f(z)."""

import numpy as np

_MEMORY = 10
# Ridge on the least-squares problem, relative to the residuals' changes and to the steps. The second keeps
# the extrapolation finite while the iterate drifts at a constant residual.
_RIDGE, _DRIFT_RIDGE = 1e-7, 1e-8


class Anderson:
    """The history is in single precision: it only proposes points, and reading it is most of the cost."""

    def __init__(self, length: int) -> None:
        self._changes = np.empty((_MEMORY, length), dtype=np.float32)
        self._moves = np.empty((_MEMORY, length), dtype=np.float32)
        self._gram = np.zeros((_MEMORY, _MEMORY))
        self._ridges = np.zeros(_MEMORY)
        self._count = 0
        self._last: tuple[np.ndarray, np.ndarray] | None = None

    def forget(self) -> None:
        self._count, self._last = 0, None

    def extrapolate(self, plain: np.ndarray, residual: np.ndarray) -> np.ndarray:
        """The point to try instead of `plain`, the unaccelerated successor of a point with this residual."""
        last, self._last = self._last, (plain, residual)
        if last is None:
            return plain
        slot = self._count % _MEMORY
        self._count += 1
        held = min(self._count, _MEMORY)
        changes, moves = self._changes[:held], self._moves[:held]
        np.subtract(plain, last[0], out=moves[slot], casting="same_kind")
        np.subtract(residual, last[1], out=changes[slot], casting="same_kind")
        self._gram[slot, :held] = self._gram[:held, slot] = changes @ changes[slot]
        self._ridges[slot] = _RIDGE * self._gram[slot, slot] + _DRIFT_RIDGE * float(moves[slot] @ moves[slot])
        try:
            system = self._gram[:held, :held] + np.diag(self._ridges[:held])
            weights = np.linalg.solve(system, changes @ residual.astype(np.float32))
        except np.linalg.LinAlgError:
            weights = np.array([np.nan])
        if not np.isfinite(weights).all():
            self.forget()
            return plain
        return plain - weights.astype(np.float32) @ moves
