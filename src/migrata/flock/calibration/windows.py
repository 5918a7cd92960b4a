"""The windows of flight that a search learns from: a fair sample of bounded size, however long the stream."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from migrata.flock.model.rules import AGE, SPEED, X
from migrata.flock.model.scoring import Scorer, Window
from migrata.flock.model.whole_flights import WholeFlight, closeness, looping
from migrata.flock.reading.flights import Flight
from migrata.flock.settings.genes import GeneScales
from migrata.stats.bootstrap import bootstrap_weights
from migrata.tracks import groups

CHECKS = np.array([0.025, 0.1, 0.25, 0.5, 1.0])  # when a candidate is compared, as shares of the window
MAX_FLIGHTS, MAX_FLIGHT_STEPS = 50, 10_000
BLOCK_SECONDS = 30.0  # windows closer than this are not independent


class WindowSpan(NamedTuple):
    """Windows `seconds` long opening `every` so often. A generation meets `drawn` of those `kept`."""

    seconds: float
    every: float
    kept: int
    drawn: int
    weight: float


# Short windows tell the rules apart. Long ones tell whether the flock holds together and gets home.
SPANS = (
    WindowSpan(1.5, 0.5, 4000, 32, 0.6),
    WindowSpan(6, 2, 1000, 6, 0.25),
    WindowSpan(120, 6, 300, 2, 0.15),
)


def window_at(flight: Flight, instant: int, seconds: float) -> Window | None:
    """The window that opens at an instant, unless no bird can be followed into it."""
    checks = np.maximum(np.round(CHECKS * seconds / flight.step), 1).astype(np.int64)
    if instant + checks[-1] >= len(flight.positions):
        return None
    states = flight.states
    birds = np.isfinite(states[instant - 1 : instant + 1, :, X]).all(axis=0)
    seen = np.ascontiguousarray(states[instant + checks][:, birds])
    count = int(np.isfinite(seen[..., X]).sum())
    time = flight.start + instant * flight.step
    return Window(time, flight.step, checks, states[instant, birds], seen, count) if count else None


def whole_flight(flight: Flight) -> WholeFlight:
    """A flight's spacing and loops while half of its flock is in the air."""
    aloft = np.isfinite(flight.positions[:MAX_FLIGHT_STEPS, :, 0]).sum(axis=1)
    steps = int(np.flatnonzero(aloft >= aloft.max() / 2)[-1]) + 1
    flown = replace(flight, positions=flight.positions[:steps])
    start = flight.at_release()
    flew = np.isfinite(start[:, X])
    measures = closeness(flown.neighbour_distances()), float(looping(flown.loops()[flew]))
    return WholeFlight(flight.step, steps, start[flew], *measures)


class Evidence:
    """A reservoir sample (Vitter 1985) of windows for each span, and the first few `flights` whole."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.windows: list[list[Window]] = [[] for _ in SPANS]
        self.flights: dict[tuple[float, ...], WholeFlight] = {}
        self._offered = [0] * len(SPANS)
        self._rng = rng

    def scales(self) -> GeneScales:
        """The speed and spacing of the animals in an even sample of the windows."""
        starts = [window.start for window in self.windows[0][:: 1 + len(self.windows[0]) // 100]]
        if not starts:
            return GeneScales()
        places = np.full((len(starts), max(map(len, starts)), 2), np.nan)
        for place, start in zip(places, starts, strict=True):
            place[: len(start)] = start[:, :2]
        spacing = pd.Series(groups.nearest_neighbours(places).ravel()).median()
        return GeneScales.of(np.median(np.concatenate(starts)[:, SPEED]), spacing)

    def add(self, flight: Flight, first: int = 0, whole: bool = True) -> None:
        """Offer the windows that close from instant `first` on. A short `whole` flight gets shorter ones."""
        if flight.age == 0 and len(self.flights) < MAX_FLIGHTS and np.isfinite(flight.states[..., X]).any():
            # A stream's flight is put here again as it grows, until its release is forgotten.
            self.flights[flight.start, *flight.points()[0]] = whole_flight(flight)
        for index, span in enumerate(SPANS):
            seconds = min(span.seconds, flight.duration / 2) if whole else span.seconds
            stride = max(1, round(span.every / flight.step))
            elapsed = round(flight.age / flight.step)
            for instant in range(max(2, first - round(seconds / flight.step)), len(flight.positions)):
                if (elapsed + instant) % stride == 0 and (window := window_at(flight, instant, seconds)):
                    self._offer(index, window)

    def _offer(self, index: int, window: Window) -> None:
        kept = self.windows[index]
        self._offered[index] += 1
        if len(kept) < SPANS[index].kept:
            kept.append(window)
        elif (slot := self._rng.integers(self._offered[index])) < len(kept):
            kept[slot] = window

    def odds(self, rng: np.random.Generator | None = None) -> list[np.ndarray]:
        """Each window's chance of being drawn. With `rng`, blocks of time get the weights of a Bayesian
        bootstrap.
        """
        every = [window for windows in self.windows for window in windows]
        luck = bootstrap_weights(_blocks(every), rng, 1, bayesian=True)[0] if rng else 1
        bounds = np.cumsum([len(windows) for windows in self.windows])
        weights = np.split(np.array([window.comparisons for window in every]) * luck, bounds[:-1])
        return [weight / weight.sum() for weight in weights]

    def draw(
        self, odds: list[np.ndarray], rng: np.random.Generator, long: bool = True, times: int = 1
    ) -> tuple[list[Window], np.ndarray]:
        """Windows for `times` generations, and the weights that turn marks in them into a score."""
        drawn, weights = [], []
        for span, windows, chances in zip(SPANS if long else SPANS[:-1], self.windows, odds, strict=False):
            count = span.drawn * times
            for index in rng.choice(len(windows), count, p=chances) if windows else ():
                drawn.append(windows[index])
                weights.append(span.weight / count / windows[index].comparisons)
        return drawn, np.array(weights)

    def fitness(
        self, score: Scorer, odds: list[np.ndarray], rng: np.random.Generator, long: bool, genes: np.ndarray
    ) -> np.ndarray:
        """Each candidate's weighted marks in one generation's windows, drawn afresh."""
        windows, weights = self.draw(odds, rng, long)
        return score(genes, windows, rng) @ weights

    def compare(
        self, score: Scorer, genes: np.ndarray, others: np.ndarray, rng: np.random.Generator
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """The score of `genes`, how much lower each of `others` scores, and the standard errors of those
        losses.
        """
        windows, weights = self.draw(self.odds(), rng, times=40)
        marks = score(np.vstack([genes, others]), windows, rng) * weights
        blocks = _blocks(windows)[:, None] == np.unique(_blocks(windows))
        losses = (marks[0] - marks[1:]) @ blocks
        count = blocks.shape[1]
        shares = (weights * [window.comparisons for window in windows]) @ blocks
        scatter = np.square(losses - np.outer(losses.sum(axis=1), shares / shares.sum())).sum(axis=1)
        errors = np.sqrt(scatter * count / (count - 1)) if count > 2 else np.full(len(others), np.inf)
        return float(marks[0].sum()), losses.sum(axis=1), errors

    def marks_by_time(self, score: Scorer, genes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A row for each window of middle length: its seconds since the release, and the score in it."""
        windows = self.windows[1] or self.windows[0]
        marks = score(genes[None], windows, rng)[0] / [window.comparisons for window in windows]
        return np.column_stack([[window.start[0, AGE] for window in windows], marks])


def _blocks(windows: list[Window]) -> np.ndarray:
    return np.array([window.time // BLOCK_SECONDS for window in windows])
