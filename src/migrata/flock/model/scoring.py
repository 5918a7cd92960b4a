"""Score candidates: restart each from what was observed, and compare it with what the birds did next."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from migrata.core.compiling import kernel
from migrata.core.threads import share_out
from migrata.flock.model.rules import (
    LANES,
    PATH,
    START_X,
    START_Y,
    Landscape,
    X,
    Y,
    advance,
    draw_noise,
    inlined,
    load,
    new_flock,
    new_views,
    on_one_flight,
    rules_for,
)
from migrata.flock.settings.genes import GeneScales

# The errors at which a comparison earns half marks. Metres are for pigeons.
POSITION_SCALE = 0.3  # of the distance flown
PROGRESS_SCALE = 0.1  # of the distance flown: for path length, and for distance from the loft
HEADING_SCALE = 0.1  # radians after a second; it grows with the root of time
PLACE_SCALE = 1.0  # metres after a second, likewise: for the place relative to a mate
COMPANY_SCALE = 0.15  # of the share of the flock that is close by
CLOSE_BY = 10.0  # metres
TRAITS = np.dtype(
    [
        (name, "f8", (LANES,))
        for name in ("x", "y", "east", "north", "path", "home", "place_x", "place_y", "company")
    ]
)


class Window(NamedTuple):
    """A flock's state, and its state `checks` steps later as [check, bird, state]; NaN where unknown."""

    time: float
    step: float
    checks: np.ndarray
    start: np.ndarray
    seen: np.ndarray
    comparisons: int


@inlined
def printed_fitness(distance: float, sinuosity_error: float) -> float:
    """The fitness as Oloo and Wallentin (2017) print it: unbounded near zero error."""
    d, s = distance, sinuosity_error
    by_distance = 1.0 if d == 0 else 1 / d if d <= 1000 else -0.01 * d  # as the paper prints it
    return by_distance + (1.0 if s == 0 else 0.01 / s if s <= 0.5 else 0.01 * (s - 1))


@inlined
def _errors(x: float, y: float, path: float, real: np.ndarray) -> tuple[float, float]:
    """A bird's distance from the real one, and their difference in sinuosity since the release."""
    sinuosity = path / max(math.hypot(x - real[START_X], y - real[START_Y]), 1e-9)
    observed = real[PATH] / max(math.hypot(real[X] - real[START_X], real[Y] - real[START_Y]), 1e-9)
    return math.hypot(x - real[X], y - real[Y]), abs(sinuosity - observed)


@kernel
def fitness_now(flock: np.ndarray, real: np.ndarray, printed: bool) -> np.ndarray:
    """Each bird's fitness at one instant, as printed or else bounded. NaN where the real bird has no fix."""
    fitness = np.full(len(flock), np.nan)
    for bird in range(len(flock)):
        d, s = _errors(flock[bird, X], flock[bird, Y], flock[bird, PATH], real[bird])
        if not math.isnan(d):
            fitness[bird] = printed_fitness(d, s) if printed else 1 / (1 + d) + 1 / (1 + 100 * s)
    return fitness


@inlined
def _near(dx: float, dy: float, scale: float) -> float:
    return scale / (scale + math.sqrt(dx * dx + dy * dy))


@kernel
def _traits(flock: Any, birds: np.ndarray, lanes: int, world: Landscape, close_by: float) -> Any:
    """What is compared, for each of these birds."""
    traits = np.empty(len(birds), TRAITS)
    for number, index in enumerate(birds):
        own = traits[number]
        bird = flock[index]
        mate = flock[birds[number - 1]]
        for lane in range(lanes):
            x, y = bird.x[lane], bird.y[lane]
            own.x[lane] = x
            own.y[lane] = y
            own.path[lane] = bird.path[lane]
            own.company[lane] = 0.0
            own.east[lane], own.north[lane] = bird.east[lane], bird.north[lane]
            own.home[lane] = math.sqrt((x - world.loft_x) ** 2 + (y - world.loft_y) ** 2)
            own.place_x[lane], own.place_y[lane] = x - mate.x[lane], y - mate.y[lane]
        for other in birds:
            mate = flock[other]
            for lane in range(lanes):
                squared = (bird.x[lane] - mate.x[lane]) ** 2 + (bird.y[lane] - mate.y[lane]) ** 2
                own.company[lane] += close_by**2 / (len(birds) * (close_by**2 + squared))
    return traits


@kernel
def _likeness(
    one: Any, other: Any, lanes: int, flown: np.ndarray, seconds: float, speed_scale: float
) -> np.ndarray:
    """How alike two flocks are: a sum over birds of marks from 0 to 1."""
    total = np.zeros(lanes)
    root = math.sqrt(seconds)
    place_scale = PLACE_SCALE * speed_scale * root
    for bird in range(len(one)):
        a = one[bird]
        b = other[bird]
        metres = max(flown[bird], 0.1 * speed_scale)  # a bird that barely moves must not divide by nothing
        for lane in range(lanes):
            total[lane] += (
                _near(a.x[lane] - b.x[lane], a.y[lane] - b.y[lane], POSITION_SCALE * metres)
                + _near(a.path[lane] - b.path[lane], 0.0, PROGRESS_SCALE * metres)
                + _near(a.home[lane] - b.home[lane], 0.0, PROGRESS_SCALE * metres)
                + _near(a.east[lane] - b.east[lane], a.north[lane] - b.north[lane], HEADING_SCALE * root)
                + _near(a.place_x[lane] - b.place_x[lane], a.place_y[lane] - b.place_y[lane], place_scale)
                + _near(a.company[lane] - b.company[lane], 0.0, COMPANY_SCALE)
            ) / 6
    return total


@kernel
def _score_window(
    rules: Any,
    lanes: int,
    world: Landscape,
    scales: GeneScales,
    window: Window,
    noise: np.ndarray,
    deviates: np.ndarray,
    printed: bool,
) -> np.ndarray:
    """Sums over birds and checks of a proper score (the kernel score of Gneiting and Raftery 2007).

    Each candidate flies twice. It gains as the two runs are like the truth, and loses as they are like each
    other. That loss lets the random terms be fitted: without it, no noise at all would always score best.
    """
    start = window.start
    birds = len(window.start)
    one = new_flock(birds)
    other = new_flock(birds)
    truth = new_flock(birds)
    views = new_views(birds)
    load(one, start)
    load(other, start)
    first_rules, second_rules = on_one_flight(rules, deviates[0]), on_one_flight(rules, deviates[1])
    total = np.zeros(lanes)
    now = 0
    close_by = CLOSE_BY * scales.spacing
    for check, seen in enumerate(window.seen):
        while now < window.checks[check]:
            advance(one, first_rules, lanes, world, noise[now, 0], window.step, views)
            advance(other, second_rules, lanes, world, noise[now, 1], window.step, views)
            now += 1
        known = np.flatnonzero(np.isfinite(seen[:, X]))
        if printed:
            for bird in known:
                for lane in range(lanes):
                    d, s = _errors(one[bird].x[lane], one[bird].y[lane], one[bird].path[lane], seen[bird])
                    total[lane] += printed_fitness(d, s)
            continue
        load(truth, seen)
        first = _traits(one, known, lanes, world, close_by)
        second = _traits(other, known, lanes, world, close_by)
        real = _traits(truth, known, lanes, world, close_by)
        flown = seen[known, PATH] - start[known, PATH]
        for a, b, sign in ((first, real, 1), (second, real, 1), (first, second, -1)):
            total += sign * _likeness(a, b, lanes, flown, now * window.step, scales.speed)
    return total


class Scorer(NamedTuple):
    """Scores candidates on windows, in `threads` threads. All meet the same random numbers."""

    world: Landscape
    scales: GeneScales
    threads: int
    printed: bool = False

    def __call__(
        self, candidates: np.ndarray, windows: Sequence[Window], rng: np.random.Generator
    ) -> np.ndarray:
        """Each candidate's marks in each window, summed over its `comparisons`, as [candidate, window]."""
        firsts = range(0, len(candidates), LANES)
        steps = {window.step for window in windows}
        rules = {
            (at, step): rules_for(candidates[None, at : at + LANES], step) for at in firsts for step in steps
        }
        bounds = np.cumsum([0, *(window.checks[-1] for window in windows)])
        noise = draw_noise(rng, bounds[-1], 2, max(len(window.start) for window in windows) + 1)
        deviates = rng.standard_normal((len(windows), 2))
        # Longest first, so that the threads finish together.
        jobs = [(first, index) for index in np.argsort(-np.diff(bounds)) for first in firsts]
        totals = np.empty((len(candidates), len(windows)))

        def score(_: int, begin: int, end: int) -> None:
            for first, index in jobs[begin:end]:
                window = windows[index]
                block = totals[first : first + LANES, index]
                luck = noise[bounds[index] :]
                block[:] = _score_window(
                    rules[first, window.step],
                    len(block),
                    self.world,
                    self.scales,
                    window,
                    luck,
                    deviates[index],
                    self.printed,
                )

        share_out(score, len(jobs), self.threads, most=1 if self.threads > 1 else len(jobs))
        return totals
