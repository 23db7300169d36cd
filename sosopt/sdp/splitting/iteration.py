"""One Douglas–Rachford step, and what can be read from it.

The state is one packed vector z = s - x/ρ, whose positive and negative parts are the slack s and the dual x.
So both always lie in the cone with s·x = 0, and the step measures how far they are from their affine spaces.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sosopt.sdp.problem import SDP
from sosopt.sdp.splitting.normal import normal_solver
from sosopt.sdp.splitting.projection import Projection


@dataclass(frozen=True)
class Iterate:
    z: np.ndarray
    penalty: float  # ρ
    s: np.ndarray
    y: np.ndarray
    # offset + matrix @ y - s. Its part in the matrix's range is x's defect over ρ; the rest is s's defect.
    residual: np.ndarray

    @cached_property
    def x(self) -> np.ndarray:
        return self.penalty * (self.s - self.z)

    @cached_property
    def residual_norm(self) -> float:
        return float(np.sqrt(self.residual @ self.residual))


class Iteration:
    def __init__(self, sdp: SDP) -> None:
        self.sdp = sdp
        self.normal = normal_solver(sdp.matrix)
        self._project = Projection(sdp.cone)
        self._adjoint = sdp.adjoint.tocsr()
        self._offset_image = self._adjoint @ sdp.offset
        self._last_y = np.zeros(len(sdp.cost))

    def at(self, z: np.ndarray, penalty: float, accuracy: float) -> Iterate:
        """`accuracy` is that of the projection; only with 0 is x sure to lie in the cone."""
        s = self._project(z, accuracy)
        reflected = s - z
        reflected += s
        pull = self._adjoint @ reflected - self._offset_image - self.sdp.cost / penalty
        # The normal matrix's shift then draws y to its last value and not to 0, which would bias the limit.
        y = self._last_y = self.normal.solve(pull + self.normal.shifts * self._last_y)
        residual = self.sdp.matrix @ y
        residual += self.sdp.offset
        residual -= s
        return Iterate(z, penalty, s, y, residual)

    def free_descent(self) -> np.ndarray:
        """The part of -cost that the matrix kills. It is rounding noise unless the program is unbounded."""
        descent = -self.sdp.cost
        for _ in range(3):  # each pass multiplies the rest by the shift over an eigenvalue of the normal matrix
            descent = self.normal.solve(self.normal.shifts * descent)
        return descent

    def fit(self, packed: np.ndarray) -> np.ndarray:
        """The y for which matrix @ y is nearest to a packed vector."""
        return self.normal.solve(self._adjoint @ packed)
