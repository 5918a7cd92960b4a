"""Refit a few genes on whole flights, where free flights lack the real ones' loops or spacing.

Windows of seconds cannot show either: a flock may be forecast well, and yet drift apart within minutes.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations, cycle, islice
from typing import NamedTuple

import numpy as np

from migrata.flock.calibration.search import GeneSearch, Plan
from migrata.flock.model.rules import Landscape
from migrata.flock.model.whole_flights import WholeFlight, measure
from migrata.flock.settings.genes import NAMES, Genes
from migrata.flock.settings.options import Options

WEIGHT = 0.03  # of a whole flight, beside windows that weigh 1
TRIAL_FLIGHTS = 6
GENERATIONS = 30  # or a fifth of those on windows, if that is fewer


class Aspect(NamedTuple):
    """A `measure` of a flight, and the genes that are refitted if it is wrong.

    An error of `scale` earns half marks, and one of `tolerance` on average calls for the refit. No small
    change makes a first loop, so a search for more of a measure starts from at least the `ample` genes.
    """

    measure: str
    scale: float
    tolerance: float
    ample: dict[str, float]
    runs: int = 2  # of each candidate in a generation
    seconds: float = np.inf  # of each flight that the search flies

    @property
    def genes(self) -> np.ndarray:
        return np.isin(NAMES, list(self.ample))

    def likeness(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.nan_to_num(1 / (1 + ((one - other) / self.scale) ** 2))


LOOPS = Aspect(
    "looping", 0.5, 0.15, {"circling": 12, "circling_time": 60, "circling_spread": 0.5}, runs=5, seconds=240
)
SPACING = Aspect(
    "closeness", 0.7, 0.15, {"cohesion": 0, "catch_up": 0.1, "attraction": 10, "attraction_range": 50}
)


class Refitting(NamedTuple):
    """The real flights, and the fitness `on_windows` that candidates must keep up meanwhile."""

    flights: Sequence[WholeFlight]
    world: Landscape
    on_windows: Callable[[np.ndarray], np.ndarray]
    options: Options
    rng: np.random.Generator

    def refit(self, plan: Plan) -> np.ndarray:
        """The plan's start, with the genes of loops and then of spacing refitted where need be."""
        genes = self._refit(LOOPS, plan, self.flights)
        in_company = [flight for flight in self.flights if np.isfinite(flight.closeness)]
        return self._refit(SPACING, plan._replace(start=genes), in_company)

    def _refit(self, aspect: Aspect, plan: Plan, flights: Sequence[WholeFlight]) -> np.ndarray:
        start = plan.start
        free = plan.free & aspect.genes
        generations = min(GENERATIONS, self.options.generations // 5)
        if not (flights and generations and free.any()):
            return start
        trials = islice(cycle(flights), max(TRIAL_FLIGHTS, len(flights)))
        excess = np.mean(
            [self._fly(aspect, flight, start[None]) - getattr(flight, aspect.measure) for flight in trials]
        )
        if not abs(excess) > aspect.tolerance:
            return start
        if excess < 0:
            ample = Genes(**aspect.ample).array() * plan.scales.factors
            start = np.where(free, np.maximum(start, ample), start)
        real = np.array([getattr(flight, aspect.measure) for flight in flights])
        search = GeneSearch(Plan(start, free, plan.scales), self.options.candidates, self.rng, spread=0.5)
        for flight in islice(cycle(flights), generations):
            shortened = flight._replace(steps=int(min(flight.steps, aspect.seconds / flight.step)))
            search.improve(partial(self._fitness, aspect, shortened, real))
        return search.estimate(latest=0.5)

    def _fitness(
        self, aspect: Aspect, flight: WholeFlight, real: np.ndarray, genes: np.ndarray
    ) -> np.ndarray:
        """A candidate loses marks as its runs agree, so it gains by varying as the `real` flights do."""
        runs = np.array([self._fly(aspect, flight, genes) for _ in range(aspect.runs)])
        agreement = np.mean([aspect.likeness(*pair) for pair in combinations(runs, 2)], axis=0)
        marks = 2 * aspect.likeness(runs[..., None], real).mean(axis=(0, 2)) - agreement
        return self.on_windows(genes) + WEIGHT * marks

    def _fly(self, aspect: Aspect, flight: WholeFlight, genes: np.ndarray) -> np.ndarray:
        return measure(genes, flight, self.world, self.rng)[aspect.measure]
