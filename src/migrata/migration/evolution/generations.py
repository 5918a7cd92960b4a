"""The generations: ask, swim, tell, and stop each population when it is done."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from migrata.core.memory import check_memory
from migrata.migration.evolution.genomes import Encoding, network_encoding
from migrata.migration.evolution.trials import (
    BREEDING,
    CHECKING,
    CONFIRMING,
    TRAINING,
    Score,
    Training,
    Trial,
)
from migrata.migration.release import keys
from migrata.migration.scenario.evolution import EvolutionSettings
from migrata.search import GeneticAlgorithm, Search, SeparableCMA, State

HISTORY = ("generation", "fitness", "arrived", "mean_days", "fish_steps")
CHECK_FISH, CONFIRM_FISH = 256, 1024
DRAW_AHEAD = 32  # generations
UNTAUGHT = ("unaided", "restarts")
WARM_UP = 8
"""For this many generations every answer is checked. Untaught genomes differ so much that a few fish tell
them apart, so each gets a quarter of its trials; for as many generations again, each gets half."""
PATIENCE, LEAST_GAIN = 60, 1e-4
"""A plateau: no gain of this much of the fitness for this many generations."""
MUTATION, TAUGHT_MUTATION = 0.3, 0.03
"""First sizes of mutation. A large one would undo what a network was taught."""


def mutation_size(settings: EvolutionSettings, start: str) -> float:
    return settings.mutation_size or (MUTATION if start in UNTAUGHT else TAUGHT_MUTATION)


@dataclass
class Population:
    """All that is needed to carry on evolving one population."""

    number: int
    search: State
    answer: np.ndarray
    history: np.ndarray = field(default_factory=lambda: np.empty((0, len(HISTORY))))
    generation: int = 0
    fish_steps: int = 0
    best_fitness: float = -np.inf
    last_gain: int = 0
    stopped_by: str = ""  # "target", "plateau" or "generations"
    start: str = "unaided"  # or "restarts", or the swimmer that taught it


class Breeder:
    """Evolves populations side by side. What each becomes depends on the seed and its own number alone."""

    def __init__(self, training: Training, encoding: Encoding) -> None:
        self.training, self.encoding = training, encoding
        self._settings, self._seed = training.world.scenario.evolution, training.world.scenario.seed
        self._one_fish_each = self._settings.preset == "paper"
        checking = CHECK_FISH if self._one_fish_each else 8 * self._settings.trials
        self._check_fish = min(max(checking, 32), CHECK_FISH)
        self._sizes = [
            max(len(members), 2) if self._one_fish_each else self._settings.candidates
            for members in training.members
        ]
        fish = sum(
            size if self._one_fish_each else size * self._settings.trials + CONFIRM_FISH
            for size in self._sizes
        )
        cure = 'Use populations = "shared", or fewer sites, fish or hidden units.'
        check_memory(fish * (600.0 + 24 * encoding.size), f"Evolving {fish:,} fish at once", cure)

    def suited_to(self, genomes: np.ndarray) -> "Breeder":
        """For genomes whose network may have grown while it was taught."""
        network = self.encoding.network
        if not network or genomes.shape[1] == network.gene_count:
            return self
        return Breeder(
            self.training, network_encoding(self.training.world, network.with_genes(genomes.shape[1]))
        )

    def start(self, number: int, start: str = "unaided", state: State | None = None) -> Population:
        """A population that searches on from this state, or else from random genomes."""
        population = Population(number, {}, np.empty(0), start=start)
        search = self._search(population)
        population.search = state or search.start(self._rng(number, 0))
        population.answer = search.answer(population.search)
        return population

    def _search(self, population: Population) -> Search:
        encoding, size = self.encoding, self._sizes[population.number]
        mutation = mutation_size(self._settings, population.start)
        if self._one_fish_each:
            return GeneticAlgorithm(encoding.first_genomes, size, encoding.size, mutation)
        return SeparableCMA(encoding.first_genome, size, mutation)

    def generations(self, populations: list[Population]) -> Iterator[None]:
        """Evolve the populations in place, pausing after each generation."""
        meters = [engine.meter for engine in self.training.engines]
        while active := [population for population in populations if not population.stopped_by]:
            began, swimming = time.perf_counter(), sum(meter.seconds + meter.waiting for meter in meters)
            self._generation(active)
            swimming = sum(meter.seconds + meter.waiting for meter in meters) - swimming
            meters[0].seconds += time.perf_counter() - began - swimming
            yield

    def _rng(self, number: int, generation: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, BREEDING, number, generation])

    def _draw(self, generation: int, start: str) -> tuple[int, int | None]:
        """The seed of a generation's fish, and how many try each genome."""
        halvings = max(2 - (generation - 1) // WARM_UP, 0) if start in UNTAUGHT else 0
        fish = None if self._one_fish_each else -(-self._settings.trials // 2**halvings)
        return keys.subseed(self._seed, TRAINING, generation), fish

    def _generation(self, active: list[Population]) -> None:
        settings, express = self._settings, self.encoding.express
        generation, start = active[0].generation + 1, active[0].start
        last = generation == settings.generations
        rngs = [self._rng(population.number, generation) for population in active]
        asked = [self._search(p).ask(p.search, rng) for p, rng in zip(active, rngs, strict=True)]
        seed, fish = self._draw(generation, start)
        if fish and generation % DRAW_AHEAD == 1:
            coming = [self._draw(later, start) for later in range(generation, generation + DRAW_AHEAD)]
            coming.append((keys.subseed(self._seed, CHECKING), self._check_fish))
            training = self.training
            training.draw_ahead(
                (p.number, key, training.share(count or 0)) for p in active for key, count in coming
            )
        scores = self._run(
            active, [Trial(p.number, express(g), seed, fish) for p, g in zip(active, asked, strict=True)]
        )
        for population, genomes, score, rng in zip(active, asked, scores, rngs, strict=True):
            population.generation = generation
            if self._one_fish_each and settings.stop_at != "plateau":
                # The paper stops by the fish that it has just swum.
                self._note(population, score)
                population.answer = genomes
                population.stopped_by = "target" if score.arrived.mean() >= settings.stop_at else ""
            if not population.stopped_by:
                population.search = self._search(population).tell(
                    population.search, genomes, score.fitness, rng
                )
        judged_already = self._one_fish_each and settings.stop_at != "plateau"
        check_every = 1 if generation < WARM_UP else 4 if generation < 32 else 10
        if not judged_already and (generation % check_every == 0 or last):
            self._check(active)
        for population in active:
            population.stopped_by = population.stopped_by or ("generations" if last else "")

    def _check(self, active: list[Population]) -> None:
        """Swim each search's answer on fish that stay the same all run, and see whether it is done."""
        target = self._settings.stop_at
        scores = self._try_answers(active, keys.subseed(self._seed, CHECKING), self._check_fish)
        for population, score in zip(active, scores, strict=True):
            self._note(population, score)
            fitness = float(score.fitness[0])
            if fitness - LEAST_GAIN * abs(fitness) > population.best_fitness:
                population.last_gain, population.best_fitness = population.generation, fitness
            # The latest answer has learnt from the most fish, so it stands unless it is clearly worse.
            if fitness + 10 * LEAST_GAIN * abs(fitness) >= population.best_fitness:
                population.answer = self._search(population).answer(population.search)
            if target == "plateau" and population.generation - population.last_gain >= PATIENCE:
                population.stopped_by = "plateau"
        if target == "plateau":
            return
        # Luck on the checking fish must not end the search, so the target is confirmed on new ones.
        hopeful = [p for p, score in zip(active, scores, strict=True) if score.arrived[0] >= target]
        seed = keys.subseed(self._seed, CONFIRMING, active[0].generation)
        for population, score in zip(hopeful, self._try_answers(hopeful, seed, CONFIRM_FISH), strict=True):
            if score.arrived[0] >= target:
                population.answer = self._search(population).answer(population.search)
                population.stopped_by = "target"

    def _try_answers(self, populations: list[Population], seed: int, fish: int) -> list[Score]:
        answers = [self.encoding.express(self._search(p).answer(p.search)) for p in populations]
        trials = [
            Trial(p.number, genes, seed, fish, mixed=True)
            for p, genes in zip(populations, answers, strict=True)
        ]
        return self._run(populations, trials) if trials else []

    def _run(self, populations: list[Population], trials: list[Trial]) -> list[Score]:
        scores = self.training.run(self.encoding.steering, trials)
        for population, score in zip(populations, scores, strict=True):
            population.fish_steps += score.fish_steps
        return scores

    @staticmethod
    def _note(population: Population, score: Score) -> None:
        row = (
            population.generation,
            score.fitness.mean(),
            score.arrived.mean(),
            score.mean_days,
            population.fish_steps,
        )
        population.history = np.vstack([population.history, row])
