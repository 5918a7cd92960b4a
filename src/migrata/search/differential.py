"""Differential evolution that finds the best point for many weightings of the data at once."""

from dataclasses import dataclass

import numpy as np

from migrata.search.protocol import Rng, State


@dataclass(frozen=True)
class DifferentialEvolution:
    """Searches the unit cube (Storn and Price 1997). An axis marked `circular` wraps round.

    It asks for `first_size` points, evenly spread, and then for `size` at a time. `tell` takes a fitness for
    each point, or [point, weighting] where the data are weighted in many ways, and `answer` has a row for
    each weighting. They share every trial, so a bootstrap costs no more than a single fit. The first
    weighting is the data as they are. Scouts push each axis as far as its fit stays as good, since along a
    ridge or a plateau every weighting may settle on one point by accident.
    """

    circular: np.ndarray
    size: int
    first_size: int = 128

    def start(self, rng: Rng) -> State:
        from scipy.stats import qmc  # slow to import

        return {"trials": qmc.Sobol(len(self.circular), seed=rng).random(self.first_size)}

    def ask(self, state: State, rng: Rng) -> np.ndarray:
        return state["trials"]

    def tell(self, state: State, genomes: np.ndarray, fitness: np.ndarray, rng: Rng) -> State:
        points = genomes
        losses = -fitness.reshape(len(genomes), -1)
        if "points" in state:
            points, losses = np.vstack([state["points"], points]), np.vstack([state["losses"], losses])
        return {"points": points, "losses": losses, "trials": self._trials(points, losses, rng)}

    def answer(self, state: State) -> np.ndarray:
        return state["points"][state["losses"].argmin(axis=0)]

    def as_good(self, state: State) -> np.ndarray:
        """All points that fit the data as well as the typical weighting's best point does."""
        return state["points"][_excess(state["losses"]) <= 0]

    def _trials(self, points: np.ndarray, losses: np.ndarray, rng: Rng) -> np.ndarray:
        axes = len(self.circular)
        weightings = losses.shape[1]
        count = self.size
        best, excess = points[losses[:, 0].argmin()], _excess(losses)[:, None]
        offsets = self._difference(points, best)
        scouting = np.where(excess > 0, 1 + excess, np.hstack([offsets, -offsets]))
        # Runners-up keep the steps from dying away while the best points are still few.
        leaders = np.argsort(np.hstack([losses, scouting]), axis=0)[: 2 * axes + 4]
        owners = [
            np.zeros(count, int),
            rng.integers(weightings, size=count),
            weightings + rng.integers(2 * axes, size=count),
        ]
        owner = np.choose(rng.choice(3, count, p=[0.2, 0.5, 0.3]), owners)
        start = points[leaders[0, owner]]
        scout = owner >= weightings
        one, other = (points[leaders[rng.integers(len(leaders), size=count), owner]] for _ in range(2))
        onward = (scout & (rng.random(count) < 0.5))[:, None]
        steps = self._difference(np.where(onward, start, one), np.where(onward, best, other))
        usual_step = np.sqrt(np.sum(steps[~scout] ** 2, axis=0) / max(np.sum(~scout), 1))
        jitter = rng.standard_normal(steps.shape) * usual_step * ~scout[:, None]
        # Steps of varied length, and some jitter, keep the points from settling on a few lines.
        trials = start + rng.uniform(0.3, 1.2, (count, 1)) * steps + 0.3 * jitter
        trials = np.where(self.circular, trials % 1, 1 - np.abs(trials % 2 - 1))
        trials[:axes] = np.where(np.eye(axes), rng.random(axes), best)[:count]
        return trials

    def _difference(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.where(self.circular, (one - other + 0.5) % 1 - 0.5, one - other)


def _excess(losses: np.ndarray) -> np.ndarray:
    """By how much each point fits the data worse than the typical weighting's best point."""
    return losses[:, 0] - np.median(losses[losses.argmin(axis=0), 0])
