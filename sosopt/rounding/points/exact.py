"""From a floating-point solution to a checked point.

A point is sought where it is, then a little inside its inequalities, and last with the active ones as
equations. In each place the coordinates are rounded, simplest first, and the equations are solved for some of
them if rounding alone does not satisfy them. Floats screen every candidate before exact arithmetic sees it.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np
from flint import fmpq

from ...proofs.point import Point, Row, eliminate, restricted
from .boxes import fixed_part, zeros_near
from .ladder import Ladder
from .landscape import NOISE, Landscape
from .projection import TINY, project
from .triangular import triangular

# How far inside the inequalities to try, relative to their scales. More room allows shorter rationals.
_ROOMY_MARGINS = np.array([1e-1, 1e-2, 1e-4, 1e-8, 1e-13])
_TIGHT_MARGINS = np.array([1e-11, 1e-12, 1e-13, 10 * NOISE])
# The share of a minimum that may be given up for a simpler point.
_SACRIFICE = 2e-11
# An inequality this small beside its scale may be exactly active.
_ACTIVE = 1e-9
# Entries of unit rows that elimination leaves this small mean that an equation is redundant.
_REDUNDANT = 1e-9
# A coordinate that is already simple, as at a bound, is solved for only if its slope is this dominant.
_SETTLED_WEIGHT = 1e-3
# Multiplications spent on exact evaluations, and on float projections of a ladder's rungs.
_EXACT_WORK, _PROJECTION_WORK = 20_000, 20_000
_PROJECTION_STEPS = 8


def checked_point(land: Landscape, point: np.ndarray, minimizing: bool = False) -> Point | None:
    """A simple exact point near a float one; if `minimizing`, with hardly a larger value in the last row."""
    if not np.isfinite(point).all():
        return None
    land = land.freezing(land.discrete)
    survey = land.survey(point[None])
    value, noise = (survey.values[0, -1], NOISE * survey.scales[0, -1]) if minimizing else (np.inf, 0.0)
    slack = _SACRIFICE * abs(value)
    active = land.above & ~land.strict & (np.abs(survey.values[0]) <= _ACTIVE * survey.scales[0])
    for candidates in _attempts(land, point, active, value + slack + noise, noise):
        checked = (c for c in candidates if not land.expired and c.satisfies(land.system))
        if found := list(islice(checked, None if noise > slack else 1)):
            return _simplest_of_the_best(land, found)
    return None


def _simplest_of_the_best(land: Landscape, points: list[Point]) -> Point:
    """Where cancellation hides the objective's value from floats, exact values decide."""
    if len(points) == 1:
        return points[0]
    values = [point.enclose(land.polynomials[-1])[1] for point in points]
    ceiling = min(values) + abs(min(values)) * _fraction(_SACRIFICE)
    return next(point for point, value in zip(points, values, strict=True) if value <= ceiling)


def _fraction(value: float) -> fmpq:
    return fmpq(*value.as_integer_ratio())


def _attempts(
    land: Landscape, point: np.ndarray, active: np.ndarray, ceiling: float, noise: float
) -> Iterator[Iterator[Point]]:
    """Groups of candidates, each simplest first, whose objective is at most about `ceiling`."""
    ladder = Ladder.of(point, land.units, land.discrete)
    if ceiling < np.inf:
        yield _rounded(land, ladder, ceiling)
    for inside, value in _inside(land, point, ceiling):
        nearby, allowed = Ladder.of(inside, land.units, land.discrete), max(ceiling, value + 10 * noise)
        yield _rounded(land, nearby, allowed)
        yield _solved(land, inside, nearby, allowed)
    if ceiling == np.inf:
        yield _rounded(land, ladder, ceiling)
    thin = land.pinning(active)
    yield _solved(thin, point, ladder, ceiling)
    yield _triangulated(thin, point, ladder)


def _inside(land: Landscape, point: np.ndarray, ceiling: float) -> Iterator[tuple[np.ndarray, float]]:
    """The point moved as far inside its inequalities as they and the ceiling allow, with its objective."""
    if not (land.above | land.apart).any():
        return
    margins = _ROOMY_MARGINS if ceiling == np.inf else _TIGHT_MARGINS
    survey, arrived = project(land, np.tile(point, (len(margins), 1)), _PROJECTION_STEPS, margins[:, None])
    if arrived.any():
        excess = np.where(arrived, np.maximum(survey.values[:, -1] - ceiling, 0.0), np.inf)
        best = int(np.argmin(excess))
        yield survey.points[best], survey.values[best, -1]


def _screened(land: Landscape, points: np.ndarray, ceiling: float, most: int) -> list[int]:
    """The first few points that floats cannot rule out, and the last."""
    values, sizes = land.evaluator.values(points)
    passing = np.flatnonzero(land.plausible(values, sizes) & (values[:, -1] <= ceiling)).tolist()
    return passing[: most - 1] + passing[most - 1 :][-1:]


def _rounded(land: Landscape, ladder: Ladder, ceiling: float) -> Iterator[Point]:
    rungs = ladder.distinct()
    most = land.affordable(_EXACT_WORK, 3, len(rungs))
    for index in _screened(land, ladder.points[rungs], ceiling, most):
        yield Point(tuple(land.unshifted(ladder.exact(rungs[index]))))


def _solved(land: Landscape, point: np.ndarray, ladder: Ladder, ceiling: float) -> Iterator[Point]:
    """Some coordinates rounded, and the equations solved for the others."""
    rows, moving = _square_part(land, point, ladder.settled())
    if not moving:
        return
    is_moving = np.zeros(len(point), bool)
    is_moving[moving] = True
    rungs = ladder.distinct() if len(moving) < len(point) else np.array([0])
    rungs = rungs[:: -max(1, len(rungs) // land.affordable(_PROJECTION_WORK, 4, len(rungs)))][::-1]
    square = land.freezing(~is_moving).ignoring(~land.equal)
    survey, arrived = project(square, np.where(is_moving, point, ladder.points[rungs]), _PROJECTION_STEPS)
    rungs, points = rungs[arrived], survey.points[arrived]
    for index in _screened(land.ignoring(land.equal), points, ceiling, 2):
        centre = _centre(land, ladder, rungs[index], points[index], moving)
        fixed = fixed_part(centre, moving)
        yield from zeros_near(centre, moving, [restricted(land.polynomials[row], fixed) for row in rows])


def _centre(land: Landscape, ladder: Ladder, rung: int, point: np.ndarray, moving: list[int]) -> list[fmpq]:
    centre = ladder.exact(rung)
    for variable in moving:
        centre[variable] = _fraction(point[variable])
    return land.unshifted(centre)


def _square_part(land: Landscape, point: np.ndarray, settled: np.ndarray) -> tuple[list[int], list[int]]:
    """As many independent equations as there are, and a variable to solve each for."""
    if not land.equal.any():
        return [], []
    survey, rows, columns = land.survey(point[None]), land.evaluator.rows, land.evaluator.columns
    rational = ["rational" in variable.assumptions for variable in land.system.variables]
    weights = np.where(settled | rational, _SETTLED_WEIGHT, 1.0)
    entries = survey.slopes[0] / (survey.norms[0, rows] + TINY) * weights[columns]
    used = land.equal[rows] & (entries != 0)
    jacobian: list[Row] = [{} for _ in land.equal]
    for row, column, entry in zip(*(part[used].tolist() for part in (rows, columns, entries)), strict=True):
        jacobian[row][column] = entry
    echelon = eliminate(jacobian, _REDUNDANT)
    return [row for row, _, _ in echelon], [pivot for _, pivot, _ in echelon]


def _triangulated(land: Landscape, point: np.ndarray, ladder: Ladder) -> Iterator[Point]:
    """The equations replaced by a triangular set: once to learn which variables they determine, then in those."""
    equations = [land.polynomials[row] for row in np.flatnonzero(land.equal)]
    moving = sorted(v for v in set().union(*(e.variables for e in equations)) if land.free[v])
    for _ in range(2):
        centre = _centre(land, ladder, 2 * len(ladder.points) // 3, point, moving)
        fixed = fixed_part(centre, moving)
        basis = triangular([restricted(equation, fixed) for equation in equations], moving, centre)
        if basis is None:
            return
        equations, determined = list(basis.values()), len(basis) == len(moving)
        if determined:
            yield from zeros_near(centre, moving, equations)
            return
        moving = list(basis)
