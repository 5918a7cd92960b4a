"""Candidates on whole flights: left to fly from the release, do they keep their spacing, and loop?"""

import math
from typing import Any, NamedTuple

import numpy as np

from migrata.core.compiling import kernel
from migrata.flock.model.rules import (
    LANES,
    Landscape,
    advance,
    draw_noise,
    load,
    new_flock,
    new_views,
    on_one_flight,
    rules_for,
)
from migrata.tracks import movement


class WholeFlight(NamedTuple):
    """A flock at its release, and its `closeness` and `looping` over the next `steps`."""

    step: float
    steps: int
    start: np.ndarray
    closeness: float
    looping: float


def closeness(distances: np.ndarray) -> float:
    """Minus the logarithm of the median distance from the nearest mate. NaN for a lone bird."""
    known = distances[np.isfinite(distances)]
    return -math.log(max(np.median(known), 1e-6)) if len(known) else np.nan


def count_loops(turns: np.ndarray, step: float) -> np.ndarray:
    """Each bird's loops, from its turns in degrees along the last axis. NaN ends a loop."""
    series = np.concatenate([turns, np.full((*turns.shape[:-1], 1), np.nan)], axis=-1).ravel()
    ends = movement.loops(step * np.arange(len(series)), series, np.full(len(series), np.inf))
    birds = turns.shape[:-1]
    return np.bincount(ends // (turns.shape[-1] + 1), minlength=math.prod(birds)).reshape(birds)


def looping(loops: np.ndarray) -> np.ndarray:
    """The mean of log(1 + loops) over birds, in which one bird that circles for long counts for little."""
    return np.log1p(loops).mean(axis=-1)


@kernel
def _fly_freely(
    rules: Any, lanes: int, world: Landscape, flight: WholeFlight, noise: np.ndarray, stride: int
) -> tuple[np.ndarray, np.ndarray]:
    """Every `stride` steps, each bird's distance from the nearest mate and its turn since the last time.

    Both are [lane, bird, time], and NaN until the bird has taken off and once it has been home.
    """
    birds = len(flight.start)
    times = flight.steps // stride
    flock = new_flock(birds)
    views = new_views(birds)
    load(flock, flight.start)
    nearest, turns = np.full((2, times, birds, LANES), np.nan)
    away = np.ones((birds, LANES), np.bool_)
    for time in range(times):
        turned = np.zeros((birds, LANES))
        for now in range(time * stride, (time + 1) * stride):
            advance(flock, rules, lanes, world, noise[now], flight.step, views)
            for index in range(birds):
                for lane in range(lanes):
                    turned[index, lane] += flock[index].turn_rate[lane] * flight.step
        for index, bird in enumerate(flock):
            if bird.age < bird.launch:
                continue
            squared = np.full(LANES, np.inf)
            for other, mate in enumerate(flock):
                for lane in range(lanes if other != index else 0):
                    apart = (bird.x[lane] - mate.x[lane]) ** 2 + (bird.y[lane] - mate.y[lane]) ** 2
                    squared[lane] = min(squared[lane], apart)
            for lane in range(lanes):
                home = (bird.x[lane] - world.loft_x) ** 2 + (bird.y[lane] - world.loft_y) ** 2
                away[index, lane] &= home > world.landing**2
                if away[index, lane]:
                    nearest[time, index, lane] = math.sqrt(squared[lane])
                    turns[time, index, lane] = math.degrees(turned[index, lane])
    return nearest.T[:lanes], turns.T[:lanes]


def measure(
    candidates: np.ndarray, flight: WholeFlight, world: Landscape, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Fly each candidate once from the release, and give their "closeness" and "looping"."""
    noise = draw_noise(rng, flight.steps, len(flight.start) + 1)
    deviate = rng.standard_normal()
    stride = max(1, round(2 / flight.step))
    close: list[float] = []
    loops: list[float] = []
    for block in np.split(candidates, range(LANES, len(candidates), LANES)):
        rules = on_one_flight(rules_for(block[None], flight.step), deviate)
        nearest, turns = _fly_freely(rules, len(block), world, flight, noise, stride)
        close += map(closeness, nearest)
        loops += list(looping(count_loops(turns, stride * flight.step)))
    return {"closeness": np.array(close), "looping": np.array(loops)}
