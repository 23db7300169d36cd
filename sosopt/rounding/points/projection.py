"""Moving points onto the feasible set, by damped Gauss-Newton steps."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from .landscape import NOISE, Landscape, Survey
from .linear import REGULARISATION, shortest_steps

# Damping by this multiple of the squared distance bounds a step, and keeps the convergence quadratic.
_DAMPING = 1e-2
# A step this much shorter than the distance left means that the violations balance each other.
_STALLED = 1e-3
TINY = 1e-300


def project(
    land: Landscape,
    points: np.ndarray,
    steps: int,
    margins: np.ndarray | float = 0.0,
    enough: Callable[[np.ndarray], np.bool_] = np.all,
) -> tuple[Survey, np.ndarray]:
    """Where the points end, and which of them arrived. It stops when `enough` of them have.

    Inequalities and `!=` aim to hold by `margins`, relative to their scales.
    """
    evaluator, was_short = land.evaluator, np.zeros((len(points), len(land.equal)), bool)
    while True:
        survey = land.survey(points)
        scales = survey.scales
        gaps = land.shortfalls(survey.values, margins * scales)
        short = ~(np.abs(gaps) <= NOISE * scales)
        arrived = ~short.any(axis=1)
        if enough(arrived) or steps == 0 or land.expired:
            return survey, arrived
        # An inequality that was just mended keeps its value for a step, or two that meet would take turns.
        weights = (land.equal | short | was_short) / (survey.norms + TINY)
        targets = np.minimum(np.maximum(gaps * weights, -1.0), 1.0) * ~arrived[:, None]
        distances = np.abs(targets).max(axis=1)
        entries = survey.slopes * weights.take(evaluator.rows, axis=1)
        damping = _DAMPING * distances**2 + REGULARISATION
        moves = shortest_steps(entries, evaluator.rows, evaluator.columns, targets, damping, points.shape[1])
        if not (np.abs(moves).max(axis=1) > _STALLED * distances).any() and (short >= was_short).all():
            return survey, arrived
        points, was_short, steps = points + moves * survey.reach, short, steps - 1
