"""The path that maximises a weighted sum of the parts of fitness."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg import LinAlgError, solveh_banded
from scipy.optimize import minimize

from migrata.fitness.vertical.water_column import SWIMMING, WaterColumn

_SEARCH_STEPS, _SEARCH_DEPTHS = 48, 120


@dataclass(frozen=True)
class DailyPath:
    """Depths (m) at the column's steps, and the four parts at each. A Fourier path keeps its series."""

    depth: np.ndarray
    parts: np.ndarray
    series: np.ndarray | None = None

    @property
    def means(self) -> np.ndarray:
        return self.parts.mean(axis=1)


def best_path(column: WaterColumn, weights: np.ndarray, harmonics: int | None = None) -> DailyPath:
    depth = best_depths(column, weights)
    return (
        _best_series(column, weights, harmonics, depth)
        if harmonics
        else DailyPath(depth, column.parts(depth))
    )


def best_depths(
    column: WaterColumn, weights: np.ndarray, starts: Iterable[np.ndarray] | None = None
) -> np.ndarray:
    """The best free path that is reached from a search of a coarse grid, or from other starts."""
    starts = _simple_starts(column, weights) if starts is None else starts
    found = [climb(column, weights, start) for start in (_grid_search(column, weights), *starts)]
    return max(found, key=lambda depth: _value(column, weights, depth))


def climb(column: WaterColumn, weights: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """The nearest local optimum, by Newton's method projected into the water column."""
    span = column.bottom - column.top
    value = _value(column, weights, depth)
    for _ in range(300):
        gradient = weights @ column.slopes(depth)
        at_top, at_bottom = column.at_limits(depth)
        held = (at_top & (gradient < 0)) | (at_bottom & (gradient > 0))
        gradient[held] = 0
        if not gradient.any():
            break
        step = _solve(column, weights, depth, held, gradient[:, None], np.abs(gradient).max() / span)[:, 0]
        if np.abs(step).max() < 1e-7 * span:  # a gain this small is lost in rounding
            return np.clip(depth + step, column.top, column.bottom)
        for length in 0.5 ** np.arange(25):
            trial = np.clip(depth + length * step, column.top, column.bottom)
            if (reached := _value(column, weights, trial)) > value:
                break
        else:
            break
        depth, value = trial, reached
    return depth


def response(column: WaterColumn, weights: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """The derivative of a best free path by each weight: a row per step."""
    held = np.logical_or(*column.at_limits(depth))
    return _solve(column, weights, depth, held, (column.slopes(depth) * ~held).T, 0.0)


def _value(column: WaterColumn, weights: np.ndarray, depth: np.ndarray) -> float:
    return float(weights @ column.parts(depth).sum(axis=1))


@cache
def _folded(steps: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The order 0, n-1, 1, n-2, ..., in which a ring's neighbours lie in a band; and each link's place."""
    order = np.column_stack([np.arange(steps), np.arange(steps)[::-1]]).ravel()[:steps]
    here = np.argsort(order)
    after = np.roll(here, -1)
    return order, np.abs(here - after), np.minimum(here, after)


def _solve(
    column: WaterColumn,
    weights: np.ndarray,
    depth: np.ndarray,
    held: np.ndarray,
    right: np.ndarray,
    damping: float,
) -> np.ndarray:
    """Divide by minus the Hessian, made positive definite where it is not. Held steps do not move."""
    order, offset, start = _folded(column.steps)
    link = 2 * weights[SWIMMING] * column.steps**2
    curvature = -weights @ column.local(depth, 2)
    damping += 1e-12 * max(link, np.abs(curvature).mean()) or 1e-100
    band = np.zeros((3, column.steps))
    solution = np.empty_like(right)
    band[offset, start] = -link * ~(held | np.roll(held, -1))
    try:
        band[0] = np.where(held, 1, curvature + 2 * link + damping)[order]
        solution[order] = solveh_banded(band, right[order], lower=True, check_finite=False)
    except LinAlgError:
        band[0] = np.where(held, 1, np.maximum(curvature, 0) + 2 * link + damping)[order]
        solution[order] = solveh_banded(band, right[order], lower=True, check_finite=False)
    return solution


def _payoffs(column: WaterColumn, weights: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Some depths, and the fitness of resting at each (rows) at each step (columns)."""
    depths = np.linspace(column.top, column.bottom, count)
    return depths, np.tensordot(weights, column.local(depths[:, None]), 1)


def _simple_starts(column: WaterColumn, weights: np.ndarray) -> list[np.ndarray]:
    """The best paths if swimming were free, and if it were impossible."""
    depths, payoff = _payoffs(column, weights, 1000)
    return [depths[payoff.argmax(axis=0)], np.full(column.steps, depths[payoff.sum(axis=1).argmax()])]


def _grid_search(column: WaterColumn, weights: np.ndarray) -> np.ndarray:
    """Dynamic programming from noon over three days. The middle one is free of the ends' influence."""
    coarse = column.with_steps(min(column.steps, _SEARCH_STEPS))
    depths, payoff = _payoffs(coarse, weights, _SEARCH_DEPTHS)
    cost = weights[SWIMMING] * (coarse.steps * (depths[:, None] - depths)) ** 2
    steps = (np.arange(3 * coarse.steps) + coarse.steps // 2) % coarse.steps
    total = np.zeros(len(depths))
    origins = []
    every = np.arange(len(depths))
    for step in steps:
        moves = total - cost
        origins.append(moves.argmax(axis=1))
        total = moves[every, origins[-1]] + payoff[:, step]
    route = [int(total.argmax())]
    for origin in origins[:0:-1]:
        route.append(origin[route[-1]])
    day = slice(coarse.steps, 2 * coarse.steps)
    return np.interp(column.hours, coarse.hours[steps[day]], depths[route[::-1][day]], period=24)


def waves(hours: np.ndarray, harmonics: int) -> tuple[np.ndarray, np.ndarray]:
    """Columns 1, cos t, sin t, cos 2t, ..., with t = 0 at noon; and their rates of change per day."""
    rate = 2 * np.pi * np.repeat(np.arange(harmonics + 1), 2)[1:]
    angle = np.outer(hours / 24 - 0.5, rate) - np.pi / 2 * np.r_[0, np.tile([0, 1], harmonics)]
    return np.cos(angle), -rate * np.sin(angle)


def _best_series(column: WaterColumn, weights: np.ndarray, harmonics: int, free: np.ndarray) -> DailyPath:
    basis, rates = waves(column.hours, harmonics)

    def path(series: np.ndarray) -> DailyPath:
        depth = np.clip(basis @ series, column.top, column.bottom)
        return DailyPath(depth, column.parts(depth, rates @ series), series)

    def inside(series: np.ndarray) -> np.ndarray:
        """Shrink the waves about the mean until they fit between the top and the bottom."""
        mean = np.clip(series[0], column.top, column.bottom)
        swing = basis[:, 1:] @ series[1:]
        room = np.where(swing > 0, column.bottom - mean, mean - column.top)
        return np.r_[
            mean,
            series[1:]
            * np.min(room / np.maximum(np.abs(swing), 1e-300), initial=1, where=np.abs(swing) > room),
        ]

    def polish(series: np.ndarray) -> np.ndarray:
        # In units of the curvature at the start, where the quasi-Newton method's first guess is right.
        bend = np.abs(weights @ column.local(path(series).depth, 2))
        pull = np.abs(weights @ column.local(path(series).depth, 1)).mean() / (column.bottom - column.top)
        stiffness = (bend + pull) @ basis**2 + 2 * weights[SWIMMING] * (rates**2).sum(axis=0)
        size = stiffness[0] or 1.0
        unit = np.sqrt(size / np.maximum(stiffness, 1e-9 * size))
        origin = weights @ path(series).parts.sum(axis=1)

        def loss(shift: np.ndarray) -> tuple[float, np.ndarray]:
            moved = series + unit * shift
            here = path(moved)
            slope = (
                weights @ column.local(here.depth, 1) @ basis
                - 2 * weights[SWIMMING] * (rates @ moved) @ rates
            )
            return (origin - weights @ here.parts.sum(axis=1)) / size, -unit * slope / size

        room = np.r_[basis @ series - column.top, column.bottom - basis @ series]
        push = np.vstack([basis, -basis]) * unit
        limits = {"type": "ineq", "fun": lambda shift: room + push @ shift, "jac": lambda _: push}
        options = {"ftol": 1e-12, "maxiter": 400}
        found = minimize(loss, 0 * series, jac=True, method="SLSQP", constraints=limits, options=options)
        return inside(series + unit * found.x)

    starts = [inside(np.linalg.lstsq(basis, depth)[0]) for depth in (free, *_simple_starts(column, weights))]
    found = [path(series) for series in (*(polish(polish(start)) for start in starts), *starts)]
    return max(found, key=lambda candidate: weights @ candidate.means)
