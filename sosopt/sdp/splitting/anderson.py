"""Anderson acceleration (type II) of a fixed-point iteration z ← z + f(z)."""

import numpy as np

from sosopt.sdp.devices import Array, Device

_MEMORY = 30
# Ridge on the least-squares problem, relative to the residuals' changes and to the steps. The second keeps
# the extrapolation from undoing a drift at a constant residual, which is how a ray shows.
_RIDGE, _DRIFT_RIDGE = 1e-7, 1e-6


class Anderson:
    """The history is in single precision: it only proposes points, and reading it is most of the cost.

    It lies on the device, and the small least-squares problem on the host.
    """

    def __init__(self, length: int, device: Device) -> None:
        self._device, xp = device, device.xp
        self._changes = xp.empty((_MEMORY, length), dtype=xp.float32)
        self._moves = xp.empty((_MEMORY, length), dtype=xp.float32)
        self._gram = np.zeros((_MEMORY, _MEMORY))  # of the changes, with the ridge
        self._overlaps = np.zeros(_MEMORY)  # of the changes with the last residual
        self._count = 0
        self._last: tuple[Array, Array] | None = None

    def forget(self) -> None:
        self._count, self._last = 0, None

    def extrapolate(self, plain: Array, residual: Array) -> Array:
        """The point to try instead of `plain`, the unaccelerated successor of a point with this residual."""
        xp = self._device.xp
        residual = xp.astype(residual, xp.float32)
        last, self._last = self._last, (plain, residual)
        if last is None:
            return plain
        held = self._record(xp.astype(plain - last[0], xp.float32), residual - last[1], residual)
        try:
            weights = np.linalg.solve(self._gram[:held, :held], self._overlaps[:held])
        except np.linalg.LinAlgError:
            weights = np.array([np.nan])
        if not np.isfinite(weights).all():
            self.forget()
            return plain
        return plain - xp.asarray(weights, dtype=xp.float32) @ self._moves[:held, :]

    def _record(self, move: Array, change: Array, residual: Array) -> int:
        """Overwrite the oldest step, and return how many are held."""
        slot = self._count % _MEMORY
        self._count += 1
        held = min(self._count, _MEMORY)
        self._moves[slot, :], self._changes[slot, :] = move, change
        products = self._device.fetch(self._changes[:held, :] @ change)
        self._gram[slot, :held] = self._gram[:held, slot] = products
        self._gram[slot, slot] += _RIDGE * self._gram[slot, slot] + _DRIFT_RIDGE * float(move @ move)
        # The residual has moved by `change`, so the history need not be read a second time.
        self._overlaps[:held] += products
        self._overlaps[slot] = float(change @ residual)
        return held
