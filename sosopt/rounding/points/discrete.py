"""Search among simple values: a grid of small rationals, and a tabu walk on the discrete variables."""

from __future__ import annotations

from fractions import Fraction
from math import gcd

import numpy as np

from .landscape import NOISE, Landscape

# Multiplications spent on the grid and on one walk; about half a millisecond and a quarter of a second.
_GRID_WORK, _WALK_WORK = 60_000, 10_000_000
_LARGEST_GRID = 2048
# A violated constraint costs at least this much in a walk, where each has a largest coefficient near 1.
_VIOLATION_COST = 0.1
# The objective may decide between moves, but must not buy a violation.
_OBJECTIVE_WEIGHT = _VIOLATION_COST / 4
_LEAST_PATIENCE, _MOST_PATIENCE = 10, 200

_HIGHEST = 13
_INTEGERS = np.array([0.0] + [sign * k for k in range(1, 128) for sign in (1, -1)])
_RATIONALS = np.array(
    [0.0]
    + [
        float(sign * value)
        for height in range(1, _HIGHEST + 1)
        for other in range(1, height + 1)
        if gcd(height, other) == 1
        for value in sorted({Fraction(height, other), Fraction(other, height)}, reverse=True)
        for sign in (1, -1)
    ]
)


def simple_points(land: Landscape, random: np.random.Generator) -> tuple[np.ndarray, bool]:
    """Points with small rational coordinates, simplest first, and whether the system allows no others."""
    budget = land.affordable(_GRID_WORK, 2, _LARGEST_GRID)
    count, binaries = len(land.units), int(land.binary.sum())
    room = budget / 2.0 ** min(binaries, _LARGEST_GRID.bit_length())
    choices = min(int(room ** (1 / max(count - binaries, 1))), len(_RATIONALS))
    complete = choices >= (1 if binaries == count else 2)
    if complete:
        ranks = np.indices(np.where(land.binary, 2, choices)[::-1]).reshape(count, -1)[::-1]
        ranks = ranks[:, np.argsort(ranks.sum(axis=0), kind="stable")].T
    else:
        ranks = random.integers(np.where(land.binary, 2, 3), size=(budget, count))
        ranks[0], ranks[1] = 0, 1
    points = np.where(land.discrete, _INTEGERS[ranks], _RATIONALS[ranks])
    return land.rounded(points, land.binary), complete and binaries == count


def walk(land: Landscape, point: np.ndarray, goal: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The best point met while changing one discrete variable at a time, never undoing a recent change.

    Best is least violation, and then least Σ goal·polynomials.
    """
    movable = int(land.discrete.sum())
    patience = min(_LEAST_PATIENCE + movable, _MOST_PATIENCE)
    barred_until = np.where(land.discrete, 0, np.inf)
    best, best_score, best_step, weight = point, (np.inf, np.inf), 0, None
    for step in range(land.affordable(_WALK_WORK, _LEAST_PATIENCE, 10 * (movable + patience))):
        values, sizes = land.evaluator.values(point[None])
        score = _costs(land, values, sizes, slice(None)).sum(), values[0] @ goal
        if score[0] < best_score[0] or (score[0] == best_score[0] and score[1] < best_score[1] - NOISE):
            best, best_score, best_step = point, score, step
        if (score[0] == 0 and not goal.any()) or step - best_step > patience or land.expired:
            break
        targets, violations, objectives = _moves(land, point, values, sizes, goal)
        weight = weight or _OBJECTIVE_WEIGHT / (np.abs(objectives).max() or 1.0)
        costs = violations + weight * objectives + NOISE * random.random(targets.shape)
        costs[:, barred_until > step] = np.inf
        way, variable = np.unravel_index(np.argmin(costs), costs.shape)
        if not np.isfinite(costs[way, variable]):
            break
        point = point.copy()
        point[variable] = targets[way, variable]
        barred_until[variable] = step + 1 + min(random.integers(1, 4 + movable // 8), movable - 1)
    return best


def _moves(
    land: Landscape, point: np.ndarray, values: np.ndarray, sizes: np.ndarray, goal: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each variable's neighbouring values, and how much each changes the violation and the objective."""
    rows, columns, count = land.evaluator.rows, land.evaluator.columns, len(point)
    ways = [[1.0], [-1.0]] if (land.discrete & ~land.binary).any() else [[1.0]]
    targets = np.where(land.binary, land.low + 1 - point, point + ways)
    changes = land.evaluator.changes(point, targets)
    before = _costs(land, values, sizes, slice(None))[:, rows]
    after = _costs(land, values[:, rows] + changes, sizes[:, rows] + np.abs(changes), rows)
    violations = np.array([np.bincount(columns, way, count) for way in after - before])
    return targets, violations, np.array([np.bincount(columns, way, count) for way in changes * goal[rows]])


def _costs(land: Landscape, values: np.ndarray, sizes: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
    """The cost of each value of these rows."""
    gaps = np.abs(values) * (land.equal[rows] | (land.above[rows] & (values < 0)))
    is_zero = np.abs(values) <= NOISE * sizes
    return (gaps + _VIOLATION_COST) * np.where(is_zero, land.strict[rows], gaps > 0)
