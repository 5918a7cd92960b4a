"""How populations go from one generation to the next: by the paper's algorithm, or by ours."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from migrata.core.memory import check_memory
from migrata.migration.evolution.genomes import Encoding
from migrata.migration.evolution.population import Population
from migrata.migration.evolution.trials import (
    BREEDING,
    CHECKING,
    CONFIRMING,
    TRAINING,
    Draw,
    Score,
    Training,
    Trial,
)
from migrata.migration.release import keys
from migrata.search import GeneticAlgorithm, Rng, Search, SeparableCMA, State

CHECK_FISH = 256  # they give a share that arrives to within 6 points
CONFIRM_FISH = 1024  # and these to within 3, before a search stops on it
WARM_UP = 8
"""For this many generations every answer is checked. Untaught genomes differ so much that a few fish tell
them apart, so each gets a quarter of its trials; for as many generations again, each gets half."""
UNTAUGHT = ("unaided", "restarts")
PATIENCE = 60
LEAST_GAIN = 1e-4
"""A plateau is no gain of LEAST_GAIN of the fitness in PATIENCE generations."""
CLEARLY_WORSE = 1e-3  # of the fitness
MUTATION = 0.3
TAUGHT_MUTATION = 0.03
"""First sizes of mutation. A large one would undo what a network was taught of its own dates."""
AVERAGED = 10
"""For other dates, the answer is a running mean of about so many generations, which evens out their luck."""
WIDER = 2
"""For other dates, so many times the candidates share the same work. Among eddies a fish's luck outweighs
its genes, and more candidates then find faster routes than more fish for each do."""
LEAST_MUTATION = 0.5
"""Of the first size. That luck would otherwise shrink the mutations while there is still much to learn."""
SCATTER = 0.15
"""Reflexes hold anywhere, so they train on fish that start this share of the way off, among other eddies."""
_DRAW_AHEAD = 32  # generations
_BYTES_A_FISH = 600.0
_BYTES_A_GENE = 24


class Algorithm(ABC):
    """Evolves populations side by side. What each becomes depends on the seed and its own number alone."""

    check_fish = CHECK_FISH
    scatter = 0.0  # of the fish that select, as in `Trial`

    def __init__(self, training: Training, encoding: Encoding) -> None:
        self.training = training
        self.encoding = encoding
        self.settings = training.world.scenario.evolution
        self.seed = training.world.scenario.seed

    @abstractmethod
    def search(self, population: Population) -> Search:
        """What proposes its genomes."""

    @abstractmethod
    def next_generation(self, active: list[Population]) -> None:
        """Take the populations one generation on, and stop any that is done."""

    def start(self, number: int, start: str = "unaided", state: State | None = None) -> Population:
        """A population that searches on from this state, or else from random genomes."""
        population = Population(number, {}, np.empty(0), start)
        search = self.search(population)
        population.search = state or search.start(self._rng(population))
        population.answer = search.answer(population.search)
        return population

    def generations(self, populations: list[Population]) -> Iterator[None]:
        """Evolve the populations in place, pausing after each generation."""
        meters = [stretch.engine.meter for stretch in self.training.stretches]

        def unmetered() -> float:
            return time.perf_counter() - sum(meter.seconds + meter.waiting for meter in meters)

        while active := [population for population in populations if not population.stopped_by]:
            began = unmetered()
            self.next_generation(active)
            for population in active:
                if not population.stopped_by and population.generation >= self.settings.generations:
                    population.stopped_by = "generations"
            breeding = unmetered() - began
            meters[0].seconds += breeding
            yield

    def _ask(self, active: list[Population], fish: int | None) -> list[tuple[np.ndarray, Score, Rng]]:
        """Begin a generation: each population's genomes, their score, and its random numbers."""
        for population in active:
            population.generation += 1
        rngs = [self._rng(population) for population in active]
        asked = [self.search(each).ask(each.search, rng) for each, rng in zip(active, rngs, strict=True)]
        scores = self._swim(active, asked, self._fish_seed(active[0].generation), fish)
        return list(zip(asked, scores, rngs, strict=True))

    def _tell(self, population: Population, genomes: np.ndarray, score: Score, rng: Rng) -> None:
        population.search = self.search(population).tell(population.search, genomes, score.fitness, rng)

    def _guess(self, population: Population) -> np.ndarray:
        """The genomes that a check tries."""
        return self.search(population).answer(population.search)

    def _check_is_due(self, generation: int) -> bool:
        # Answers change fastest at first, so checks thin out as the search goes on.
        every = 1 if generation < WARM_UP else 4 if generation < 4 * WARM_UP else 10
        return generation % every == 0 or generation == self.settings.generations

    def _check(self, active: list[Population]) -> list[Score]:
        """Swim each guess on fish that stay the same all run, and stop any that has reached the target."""
        scores = self._try_guesses(active, keys.subseed(self.seed, CHECKING), self.check_fish)
        for population, score in zip(active, scores, strict=True):
            population.note(score)
        if (target := self.settings.stop_at) == "plateau":
            return scores
        # Luck on the checking fish must not end the search, so the target is confirmed on new ones.
        hopeful = [each for each, score in zip(active, scores, strict=True) if score.arrived[0] >= target]
        seed = keys.subseed(self.seed, CONFIRMING, active[0].generation)
        for population, score in zip(hopeful, self._try_guesses(hopeful, seed, CONFIRM_FISH), strict=True):
            if score.arrived[0] >= target:
                population.answer = self._guess(population)
                population.stopped_by = "target"
        return scores

    def _keep_the_best(self, population: Population, score: Score) -> None:
        """After a check: take the guess for the answer, and stop at a plateau."""
        fitness = float(score.fitness[0])
        if fitness - LEAST_GAIN * abs(fitness) > population.best_fitness:
            population.last_gain = population.generation
            population.best_fitness = fitness
        # The latest guess has learnt from the most fish, so it stands unless it is clearly worse.
        if fitness + CLEARLY_WORSE * abs(fitness) >= population.best_fitness:
            population.answer = self._guess(population)
        if self.settings.stop_at == "plateau" and population.generation - population.last_gain >= PATIENCE:
            population.stopped_by = "plateau"

    def _try_guesses(self, populations: list[Population], seed: int, fish: int) -> list[Score]:
        return self._swim(populations, [self._guess(each) for each in populations], seed, fish, mixed=True)

    def _swim(
        self,
        populations: list[Population],
        genomes: list[np.ndarray],
        seed: int,
        fish: int | None,
        mixed: bool = False,
    ) -> list[Score]:
        trials = [
            Trial(
                population.number, self.encoding.express(own), seed, fish, mixed, 0 if mixed else self.scatter
            )
            for population, own in zip(populations, genomes, strict=True)
        ]
        scores = self.training.run(self.encoding.steering, trials) if trials else []
        for population, score in zip(populations, scores, strict=True):
            population.fish_steps += score.fish_steps
        return scores

    def _rng(self, population: Population) -> Rng:
        return np.random.default_rng([self.seed, BREEDING, population.number, population.generation])

    def _fish_seed(self, generation: int) -> int:
        return keys.subseed(self.seed, TRAINING, generation)

    def _check_memory(self, fish: int) -> None:
        needed = fish * (_BYTES_A_FISH + _BYTES_A_GENE * self.encoding.size)
        cure = 'Use populations = "shared", or fewer sites, fish or hidden units.'
        check_memory(needed, f"Evolving {fish:,} fish at once", cure)


class PaperAlgorithm(Algorithm):
    """Alrabeei, Rahman and Subbey's: each fish has a genome of its own, and the best quarter breed."""

    def __init__(self, training: Training, encoding: Encoding) -> None:
        super().__init__(training, encoding)
        self._sizes = [max(len(members), 2) for members in training.members]
        self._check_memory(sum(self._sizes))

    def search(self, population: Population) -> Search:
        mutation = self.settings.mutation_size or MUTATION
        size = self._sizes[population.number]
        return GeneticAlgorithm(self.encoding.first_genomes, size, self.encoding.size, mutation)

    def next_generation(self, active: list[Population]) -> None:
        target = self.settings.stop_at
        for population, (genomes, score, rng) in zip(active, self._ask(active, None), strict=True):
            if target != "plateau":
                # The paper stops by the fish that it has just swum.
                population.note(score)
                population.answer = genomes
                population.stopped_by = "target" if score.arrived.mean() >= target else ""
            if not population.stopped_by:
                self._tell(population, genomes, score, rng)
        if target == "plateau" and self._check_is_due(active[0].generation):
            for population, score in zip(active, self._check(active), strict=True):
                self._keep_the_best(population, score)


class DefaultAlgorithm(Algorithm):
    """Separable CMA-ES. A generation's candidates all swim the same fish, which are new each time."""

    def __init__(self, training: Training, encoding: Encoding) -> None:
        super().__init__(training, encoding)
        self.check_fish = int(np.clip(8 * self.settings.trials, 32, CHECK_FISH))
        fish = len(training.members) * (self.settings.candidates * self.settings.trials + CONFIRM_FISH)
        whole = training.world.releases.count * (self.settings.candidates + _DRAW_AHEAD)
        self._check_memory(whole if training.schools else fish)

    def search(self, population: Population) -> Search:
        mutation = self.settings.mutation_size or (
            MUTATION if population.start in UNTAUGHT else TAUGHT_MUTATION
        )
        return SeparableCMA(self.encoding.first_genome, self.settings.candidates, mutation)

    def next_generation(self, active: list[Population]) -> None:
        self._select(active)
        if self._check_is_due(active[0].generation):
            for population, score in zip(active, self._check(active), strict=True):
                self._keep_the_best(population, score)

    def _select(self, active: list[Population]) -> None:
        generation = active[0].generation + 1
        if generation % _DRAW_AHEAD == 1:
            self._draw_ahead(active, range(generation, generation + _DRAW_AHEAD))
        tried = self._ask(active, self._trials(generation, active[0].start))
        for population, each in zip(active, tried, strict=True):
            self._tell(population, *each)

    def _trials(self, generation: int, start: str) -> int:
        """How many fish try each genome."""
        halvings = max(2 - (generation - 1) // WARM_UP, 0) if start in UNTAUGHT else 0
        return -(-self.settings.trials // 2**halvings)

    def _draw_ahead(self, active: list[Population], generations: range) -> None:
        coming = [
            (self._fish_seed(each), self._trials(each, active[0].start), self.scatter) for each in generations
        ]
        coming.append((keys.subseed(self.seed, CHECKING), self.check_fish, 0))
        self.training.draw_ahead(
            Draw(population.number, seed, self.training.share(fish), scatter)
            for population in active
            for seed, fish, scatter in coming
        )


class ValidatedAlgorithm(DefaultAlgorithm):
    """The default algorithm where validation, and not the training fish, says when to stop."""

    def __init__(self, training: Training, encoding: Encoding, last_generation: int) -> None:
        super().__init__(training, encoding)
        self._last = last_generation
        if encoding.network and encoding.network.is_placeless and not training.world.has_depth:
            self.scatter = SCATTER

    def search(self, population: Population) -> Search:
        mutation = self.settings.mutation_size or MUTATION
        candidates = WIDER * self.settings.candidates
        return SeparableCMA(self.encoding.first_genome, candidates, mutation, LEAST_MUTATION * mutation)

    def next_generation(self, active: list[Population]) -> None:
        if not len(active[0].history):
            self._check(active)  # as generation 0, to show what evolution adds
        elif active[0].generation < self._last:
            self.select(active)
            if self._check_is_due(active[0].generation) or active[0].generation == self._last:
                self._check(active)
        for population in active:
            if not population.stopped_by and self._last <= population.generation < self.settings.generations:
                population.stopped_by = "validation"

    def select(self, active: list[Population]) -> None:
        """One generation, unchecked."""
        self._select(active)
        for population in active:
            share = max(1 / AVERAGED, 2 / (population.generation + 1))
            latest = self.search(population).answer(population.search)
            population.answer = population.answer + share * (latest - population.answer)

    def _trials(self, generation: int, start: str) -> int:
        return -(-self.settings.trials // WIDER) * len(self.training.stretches)

    def _guess(self, population: Population) -> np.ndarray:
        return population.answer
