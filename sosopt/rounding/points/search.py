"""The two searches: for any solution of a system, and for local minimisers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import inf

import numpy as np
from flint import fmpq

from ...algebra import Polynomial, System
from ...proofs.point import Point
from .descent import descend, has_run_away
from .discrete import simple_points, simple_variations, small_fraction, walk
from .exact import checked_point
from .landscape import NOISE, Landscape, Survey
from .projection import project
from .recentring import descend_precisely

# Steps for a start of our own, which is probably useless, and for one that is worth following to the end.
_HASTY_STEPS, _PATIENT_STEPS = 12, 60
# Multiplications that one step of all our own starts may take, and that one whole descent may.
_STEP_WORK, _DESCENT_WORK = 20_000, 5_000_000
_MOST_STARTS, _MOST_DESCENTS = 12, 4
# Points that floats take for solutions but that cannot be made exact tend to fail alike, so few are tried.
_EXACT_TRIES = 2
# A strict constraint aims this far inside, relative to its scale, so that a mere zero is not taken for it.
_STRICT_MARGIN = 1e-9
# A violation this small, relative to its scale, may belong to a thin set that Gauss-Newton nears slowly.
_NEARLY = 1e-3
# Minimisers this close, relative to their size, are the same one.
_SAME = 1e-6


def find_point(system: System, starts: Sequence[np.ndarray] = (), deadline: float = inf) -> Point | None:
    """A checked solution, if a cheap local search finds one: from `starts` first, then from its own.

    The work is bounded and the same call gives the same point. `deadline` is on `time.monotonic`.
    """
    if not _constants_hold(system):
        return None
    if system.degree == 0:
        return Point((fmpq(0),) * len(system.variables))
    with np.errstate(all="ignore"):
        land, random = Landscape.of(system, None, deadline), np.random.default_rng(0)
        given = _solution_from(land, land.adopted(starts), _PATIENT_STEPS, random)
        if (given is not None and given.is_rational) or land.expired:
            return given
        grid, exhaustive = simple_points(land, random)
        found = _solution_among(land, grid) or given
        if found is None and not exhaustive:
            found = _solution_from(land, _own_starts(land, grid, random), _HASTY_STEPS, random)
        return found if found is None or found.is_rational else _rational_instead(land, found) or found


def find_minimizers(
    system: System, objective: Polynomial, starts: Sequence[np.ndarray], deadline: float = inf
) -> list[Point]:
    """The distinct local minimisers that the starts lead to, checked to be feasible, lowest value first.

    With no starts it takes a few of its own. A descent that runs out of steps gives the point that it
    reached, and one that runs off to infinity gives none.
    """
    if objective.degree == 0 or not _constants_hold(system):
        point = find_point(system, starts, deadline)
        return [] if point is None else [point]
    with np.errstate(all="ignore"):
        land, random = Landscape.of(system, objective, deadline), np.random.default_rng(0)
        points = land.adopted(starts)
        if not len(points):
            points = _own_starts(land, simple_points(land, random)[0], random)[:_MOST_DESCENTS]
        minima = _distinct(land, [_minimum_from(land, point, random) for point in points if not land.expired])
        exact = (checked_point(land, minimum, minimizing=True) for minimum in minima)
        found = list(dict.fromkeys(point for point in exact if point is not None))
    return sorted(found, key=lambda point: point.enclose(objective)[1]) if len(found) > 1 else found


def _constants_hold(system: System) -> bool:
    return all(c.admits(c.polynomial[()]) for c in system.constraints if c.degree == 0)


def _solution_among(land: Landscape, grid: np.ndarray) -> Point | None:
    _, clear = land.screen(*land.evaluator.values(grid))
    for point in grid[clear][:_EXACT_TRIES]:
        exact = Point(tuple(land.unshifted([small_fraction(value) for value in point.tolist()])))
        if exact.satisfies(land.system):
            return exact
    return None


def _rational_instead(land: Landscape, box: Point) -> Point | None:
    if land.shifts.any():
        return None
    point, moving = np.array(list(map(float, box.centre))), np.isin(np.arange(len(land.units)), box.moving)
    return _solution_among(land, simple_variations(land, point, moving))


def _violations(land: Landscape, values: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """How far each row is from holding, relative to its scale."""
    return np.nan_to_num(np.abs(land.shortfalls(values, _STRICT_MARGIN * land.strict * scales)) / scales)


def _own_starts(land: Landscape, grid: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The most promising points of the grid, in turn with random ones at and around the expected size."""
    values, sizes = land.evaluator.values(grid)
    objective = values[:, ~(land.equal | land.above | land.apart)].sum(axis=1)
    promising = grid[np.lexsort([objective, _violations(land, values, sizes).sum(axis=1)])]
    shape = land.affordable(_STEP_WORK, 2, _MOST_STARTS), len(land.units)
    points = random.standard_normal(shape) * land.units * np.resize([1, 1, 1, 4, 1, 0.25], shape[0])[:, None]
    best = promising[: len(points[::2])]
    # Simple points are often singular or symmetric, which would trap the iteration.
    points[: 2 * len(best) : 2] = best + 0.05 * random.standard_normal(best.shape)
    return land.rounded(points, land.binary)


def _solution_from(land: Landscape, starts: np.ndarray, steps: int, random: np.random.Generator) -> Point | None:
    if not len(starts):
        return None
    exact = (checked_point(land, point) for point in _float_solutions(land, starts, steps, random))
    return next((point for point in exact if point is not None), None)


def _float_solutions(
    land: Landscape, starts: np.ndarray, steps: int, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """Points that are solutions as far as floats can tell, or nearly so."""
    patient, margins = steps == _PATIENT_STEPS, _STRICT_MARGIN * land.strict
    survey, arrived = project(land, starts, steps, margins, np.any)
    if land.discrete.any():
        points, land = land.rounded(survey.points, land.discrete), land.freezing(land.discrete)
        survey, arrived = project(land, points, steps, margins, np.any)
    yield from survey.points[arrived][:_EXACT_TRIES]
    violations = _violations(land, survey.values, survey.scales)
    for index in np.argsort(violations.sum(axis=1) + arrived)[: len(starts) if patient else 1]:
        point = survey.points[index]
        if land.discrete.any():
            point = walk(land, point, np.zeros(len(margins)), random)
            walked, reached = project(land, point[None], steps, margins)
            yield from walked.points[reached]
        if land.free.any() and not land.expired:
            origin = np.where(land.discrete, point, starts[index]) if patient else point
            yield from _through_worst_constraint(land, origin, violations[index], steps)


def _through_worst_constraint(
    land: Landscape, point: np.ndarray, violations: np.ndarray, steps: int
) -> Iterator[np.ndarray]:
    """Minimise one constraint's violation subject to the others.

    Gauss-Newton crawls towards a set that is thin or barely nonempty, where the gradient vanishes; this uses
    the curvature. The constraint is a strict one if possible, since that is what a negated claim is.
    """
    strict = violations * (land.strict & land.above)
    row = np.argmax(strict if strict.any() else violations)
    if not violations[row] or land.apart[row] or (not strict.any() and violations.max() > _NEARLY):
        return
    is_row = np.arange(len(violations)) == row
    others = land.ignoring(is_row)
    if all(len(monomial) == p.degree for p in land.polynomials for monomial in p.terms):
        # Forms would only shrink towards the origin, and lose nothing by keeping one coordinate.
        others = others.freezing(np.arange(len(point)) == np.argmax(np.abs(point) / land.units))
    start, arrived = project(others, point[None], steps)
    if not arrived[0]:
        return
    goal = is_row * (np.sign(start.values[0, row]) if land.equal[row] else -1.0)
    task = others, start, goal, steps, -_NEARLY * start.sizes[0, row]
    end = descend_precisely(*task) if steps == _PATIENT_STEPS else descend(*task)[0]
    if end.values[0] @ goal <= _STRICT_MARGIN * end.scales[0, row]:
        overshot = land.equal[row] and end.values[0] @ goal < -NOISE * end.scales[0, row]
        yield (project(land, end.points, steps)[0] if overshot else end).points[0]


def _minimum_from(land: Landscape, start: np.ndarray, random: np.random.Generator) -> np.ndarray | None:
    goal = np.eye(1, len(land.equal), len(land.equal) - 1)[0]
    end, feasible = _polished(land, start, goal)
    if land.discrete.any():
        point, land = land.rounded(end.points[0], land.discrete), land.freezing(land.discrete)
        end, feasible = _polished(land, point, goal)
        walked, walked_feasible = _polished(land, walk(land, end.points[0], goal, random), goal)
        if walked_feasible and (not feasible or walked.values[0, -1] < end.values[0, -1]):
            end = walked
    return None if has_run_away(land, start, end.points[0]) else end.points[0]


def _polished(land: Landscape, start: np.ndarray, goal: np.ndarray) -> tuple[Survey, bool]:
    survey, arrived = project(land, start[None], _PATIENT_STEPS)
    if arrived[0] and land.free.any():
        survey = descend_precisely(
            land, survey, goal, land.affordable(_DESCENT_WORK, _PATIENT_STEPS, 2 * _PATIENT_STEPS)
        )
    return survey, bool(arrived[0])


def _distinct(land: Landscape, points: list[np.ndarray | None]) -> list[np.ndarray]:
    kept: list[np.ndarray] = []
    for point in points:
        if point is not None:
            tolerance = _SAME * np.maximum(np.abs(point), np.minimum(land.units, 1.0))
            if not any((np.abs(point - other) <= tolerance).all() for other in kept):
                kept.append(point)
    return kept
