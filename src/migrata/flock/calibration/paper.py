"""The genetic algorithm of Oloo and Wallentin (2017): every step selects among the birds."""

import numpy as np

from migrata.flock.model import rules
from migrata.flock.model.scoring import fitness_now
from migrata.flock.settings.genes import HIGH, LOW, NAMES, PAPER_STEP
from migrata.search import genetics

# As in Oloo and Wallentin (2017).
REPLACED = 0.6
MUTATION_CHANCE = 0.01
MUTATION_SIZE = 0.1

# The paper's chromosome is our first ten genes, but with turns per step, and the least and greatest step.
_LENGTH = 10
_SPEED, _SPREAD = NAMES.index("speed"), NAMES.index("speed_spread")
_TO_CHROMOSOME = np.diag(
    [1.0 if name in ("vision", "view_angle") else PAPER_STEP for name in NAMES[:_LENGTH]]
)
_TO_CHROMOSOME[_SPEED, _SPREAD] = PAPER_STEP
_TO_CHROMOSOME[_SPREAD, _SPEED] = -PAPER_STEP
_TO_GENES = np.linalg.inv(_TO_CHROMOSOME)


class PaperAlgorithm:
    """One simulated bird for each real one, never put back on its track. A child flies on from the place of
    the bird that it replaces.
    """

    def __init__(self, start: np.ndarray, free: np.ndarray, printed: bool, rng: np.random.Generator) -> None:
        self._start = start
        self._free = free
        self._printed = printed
        self._rng = rng
        self._chromosomes = np.empty((0, _LENGTH))
        self._flock = np.empty((0, rules.STATE))
        self.generations = 0

    def new_flight(self) -> None:
        """The birds keep their genes, and start again from the next fixes."""
        self._flock = np.empty((0, rules.STATE))

    def follow(self, states: np.ndarray, world: rules.Landscape, step: float) -> np.ndarray:
        """Fly and select through the real birds' states, as [instant, bird, state]. Gives their fitness."""
        birds = states.shape[1]
        self._recruit(birds)
        flock, chromosomes = self._flock[:birds], self._chromosomes[:birds]
        world = world._replace(landing=0.0)
        met = [np.empty(0)]
        for real, noise in zip(states, rules.draw_noise(self._rng, len(states), birds + 1), strict=True):
            amounts = rules.rules_for(self._genes(chromosomes)[:, None], step)
            rules.fly(flock, amounts, world, noise[None], step)
            waiting = np.isinf(flock[:, rules.LAUNCH])
            seen = np.isfinite(real[:, rules.X])
            flock[waiting & seen] = real[waiting & seen]
            judged = np.flatnonzero(seen & ~waiting)
            if len(judged) > 1:
                met.append(fitness_now(flock[judged], real[judged], self._printed))
                self._select(judged, met[-1])
        return np.concatenate(met)

    @property
    def estimate(self) -> np.ndarray:
        return self._genes(self._chromosomes).mean(axis=0) if len(self._chromosomes) else self._start

    def _recruit(self, birds: int) -> None:
        count = max(birds - len(self._chromosomes), 0)
        fresh = self._start[:_LENGTH] @ _TO_CHROMOSOME + self._rng.normal(0, MUTATION_SIZE, (count, _LENGTH))
        least = self._rng.normal(0, 0.5, count)
        fresh[:, _SPEED] += least
        fresh[:, _SPREAD] += least + self._rng.normal(0, 1, count)
        self._chromosomes = np.vstack([self._chromosomes, fresh])
        waiting = np.zeros((max(birds - len(self._flock), 0), rules.STATE))
        waiting[:, rules.LAUNCH] = np.inf
        self._flock = np.vstack([self._flock, waiting])

    def _select(self, birds: np.ndarray, fitness: np.ndarray) -> None:
        ranked = birds[genetics.fittest(fitness, len(birds))]
        survivors, losers = np.split(ranked, [len(birds) - int(REPLACED * len(birds))])
        children = genetics.one_point_crossover(self._chromosomes[survivors], len(losers), self._rng)
        self._chromosomes[losers] = genetics.mutate_one_gene(
            children, MUTATION_CHANCE, MUTATION_SIZE, self._rng
        )
        self.generations += 1

    def _genes(self, chromosomes: np.ndarray) -> np.ndarray:
        genes = np.tile(self._start, (len(chromosomes), 1))
        genes[:, :_LENGTH] = chromosomes @ _TO_GENES
        return np.where(self._free, genes.clip(LOW, HIGH), self._start)
