"""A genetic algorithm, and its operators on populations held as arrays, one genome a row."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from migrata.search.protocol import Rng, State

_AT_ONCE = 256  # children, so that their genes stay in cache


@dataclass(frozen=True)
class GeneticAlgorithm:
    """The best quarter breed by one-point crossover, and each gene mutates with chance 0.01.

    `first_genomes` makes the first generation from uniform variates [size, genes].
    """

    first_genomes: Callable[[np.ndarray], np.ndarray]
    size: int
    genes: int
    mutation_size: float
    parent_share: float = 0.25
    mutation_chance: float = 0.01

    def start(self, rng: Rng) -> State:
        return {"genomes": self.first_genomes(rng.random((self.size, self.genes)))}

    def ask(self, state: State, rng: Rng) -> np.ndarray:
        return state["genomes"]

    def tell(self, state: State, genomes: np.ndarray, fitness: np.ndarray, rng: Rng) -> State:
        parents = genomes[fittest(fitness, max(round(self.size * self.parent_share), 2))]
        children = one_point_crossover(parents, self.size, rng)
        mutated = rng.choice(children.size, rng.binomial(children.size, self.mutation_chance), replace=False)
        children.reshape(-1)[mutated] += self.mutation_size * rng.standard_normal(len(mutated))
        return {"genomes": children}

    def answer(self, state: State) -> np.ndarray:
        return state["genomes"]


def fittest(fitness: np.ndarray, count: int) -> np.ndarray:
    """Indices of the `count` highest scores, best first. Ties keep their order."""
    return np.argsort(-fitness, kind="stable")[:count]


def distinct_pairs(parents: int, children: int, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """For each child, two different parents out of `parents` (the same one, if there is only one)."""
    first = rng.integers(parents, size=children)
    return first, (first + rng.integers(1, max(parents, 2), size=children)) % parents


def one_point_crossover(parents: np.ndarray, children: int, rng: Rng) -> np.ndarray:
    """Children with one parent's genes before a random cut, and another's from there on."""
    first, second = distinct_pairs(len(parents), children, rng)
    cuts = rng.integers(1, max(parents.shape[1], 2), size=(children, 1)).astype(np.int32)
    genomes = parents.take(first, axis=0)
    places = np.arange(parents.shape[1], dtype=np.int32)
    for start in range(0, children, _AT_ONCE):
        rows = slice(start, start + _AT_ONCE)
        np.copyto(genomes[rows], parents.take(second[rows], axis=0), where=places >= cuts[rows])
    return genomes


def mutate_one_gene(genomes: np.ndarray, chance: float, size: float, rng: Rng) -> np.ndarray:
    """Copies in which, with this chance, one gene gains a normal deviate of standard deviation `size`."""
    count, length = genomes.shape
    chosen = np.arange(length) == rng.integers(length, size=(count, 1))
    return genomes + chosen * (rng.random((count, 1)) < chance) * rng.normal(0, size, (count, 1))
