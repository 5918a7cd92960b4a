"""The default search: an evolution strategy over the genes that are free."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from migrata.flock.settings.genes import ADDED, SEARCH_HIGH, SEARCH_LOW, Genes, GeneScales
from migrata.search import CMA

FIRST_SPREAD = 1.0
LEAST_SPREAD = 0.05  # keeps the search able to follow new data
MOST_SPREAD = 1.0  # or genes that do not matter yet wander off to where they never will
STRAY_PENALTY = 0.002  # for leaving a gene's range
PARSIMONY = 0.0002  # so that a gene which the paper lacks keeps its default unless the data say otherwise
_DEFAULTS = GeneScales().to_search(Genes().array())


class Plan(NamedTuple):
    """Where a search starts, which genes are `free` to move, and the animals' scales."""

    start: np.ndarray
    free: np.ndarray
    scales: GeneScales


class GeneSearch:
    """CMA-ES (Hansen and Ostermeier 2001) on the scale of `GeneScales.to_search`."""

    def __init__(
        self, plan: Plan, candidates: int, rng: np.random.Generator, spread: float = FIRST_SPREAD
    ) -> None:
        self.plan = plan
        self.generations = 0
        self._rng = rng
        first = plan.scales.to_search(plan.start)[plan.free]
        self._strategy = CMA(lambda _: first, candidates, spread, (LEAST_SPREAD, MOST_SPREAD))
        self._state = self._strategy.start(rng)
        self._recent = deque([first], maxlen=200)

    def improve(self, fitness_of: Callable[[np.ndarray], np.ndarray]) -> None:
        """One generation. `fitness_of` takes genes, a row for each candidate."""
        free = self.plan.free
        points = self._strategy.ask(self._state, self._rng)
        inside = points.clip(SEARCH_LOW[free], SEARCH_HIGH[free])
        fitness = fitness_of(self._genes(points)) - STRAY_PENALTY * np.square(points - inside).sum(axis=1)
        fitness -= PARSIMONY * np.abs(inside - _DEFAULTS[free])[:, ADDED[free]].sum(axis=1)
        self._state = self._strategy.tell(self._state, points, fitness, self._rng)
        self._recent.append(self._state["mean"])
        self.generations += 1

    def estimate(self, latest: float = 1 / 6) -> np.ndarray:
        """The mean over the `latest` share of generations, which evens out the luck that each met."""
        return self._genes(np.mean(list(self._recent)[-1 - int(latest * self.generations) :], axis=0))

    def _genes(self, points: np.ndarray) -> np.ndarray:
        start, free, scales = self.plan
        whole = np.zeros((*points.shape[:-1], len(free)))
        whole[..., free] = points
        return np.where(free, scales.from_search(whole), start)
