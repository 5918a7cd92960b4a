"""Try genomes on fish, and score them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from migrata.migration import keys
from migrata.migration.engine.layout import ARRIVED
from migrata.migration.engine.steering import Steering
from migrata.migration.evolution.objectives import Objective
from migrata.migration.swimming import DAY
from migrata.migration.world import World


class Trial(NamedTuple):
    """Genomes of one population, to be tried on fish drawn with this seed.

    Every genome swims the same `fish` fish, with the same noise, so that luck cancels when they are compared.
    With `mixed`, the genomes instead share those fish out among them, and get one score together. With no
    `fish`, each genome has one fish of its own.
    """

    population: int
    genes: np.ndarray
    seed: int
    fish: int | None = None
    mixed: bool = False


class Score(NamedTuple):
    fitness: np.ndarray  # one for each genome, or one in all for a mixed trial
    arrived: np.ndarray
    mean_days: float  # of the fish that arrived
    fish_steps: int


@dataclass
class Arena:
    """The worlds in which genomes are tried. Each population draws its fish from its own sites."""

    worlds: Sequence[World]
    objective: Objective
    shared: bool

    def __post_init__(self) -> None:
        releases = self.worlds[0].releases
        sites = np.arange(len(releases.site_names))
        self.of_site = sites * 0 if self.shared else sites
        self.names = ["all"] if self.shared else releases.site_names
        self.members = (
            [np.arange(releases.count)] if self.shared else [releases.numbers_at(site) for site in sites]
        )

    def run(self, steering: Steering, trials: Sequence[Trial]) -> list[Score]:
        """Swim all the trials at once in each world, and average over the worlds."""
        genes = np.concatenate([trial.genes for trial in trials]) if len(trials) > 1 else trials[0].genes
        first_rows = np.cumsum([0] + [len(trial.genes) for trial in trials])
        results: list[list[tuple[np.ndarray, np.ndarray]]] = [[] for _ in trials]
        for number, world in enumerate(self.worlds):
            drawn = [self._fish(number, trial, row) for trial, row in zip(trials, first_rows, strict=False)]
            # As bytes, since NumPy joins records field by field.
            everyone = np.concatenate([fish.view(np.uint8).ravel() for fish in drawn]).view(drawn[0].dtype)
            outcomes = world.engine.swim(everyone, steering, genes, route=self.objective.route)
            parts = np.split(outcomes, np.cumsum([fish.size for fish in drawn])[:-1])
            for result, fish, part in zip(results, drawn, parts, strict=True):
                part = part.reshape(fish.shape)
                result.append((self.objective.score(world, fish, part), part))
        return [_averaged(result) for result in results]

    def _fish(self, world_number: int, trial: Trial, first_row: int) -> np.ndarray:
        """FISH [candidate, trial]."""
        members, seed = (
            self.members[trial.population],
            keys.subseed(trial.seed, trial.population, world_number),
        )
        count = -(-trial.fish // len(self.worlds)) if trial.fish else len(trial.genes)
        # One from each equal slice of the release order, so that every site has its share.
        slots = np.arange(count)
        picks = (slots + keys.uniform(keys.derive(seed, 1, slots), 0)) * (len(members) / count)
        fish = self.worlds[world_number].releases.draw(seed, members[picks.astype(int)], ranks=slots).fish
        if trial.mixed:
            fish["genome"] = first_row + keys.derive(seed, 2, slots) % np.uint64(len(trial.genes))
            return fish[None]
        fish = (
            np.tile(fish.view(np.uint8), (len(trial.genes), 1)).view(fish.dtype)
            if trial.fish
            else fish.reshape(-1, 1)
        )
        fish["genome"] = first_row + np.arange(len(trial.genes))[:, None]
        return fish


def _averaged(by_world: list[tuple[np.ndarray, np.ndarray]]) -> Score:
    arrived, age, steps = (
        np.stack([outcomes[name] for _, outcomes in by_world]) for name in ("fate", "age", "steps")
    )
    arrived = arrived == ARRIVED
    mean_days = age[arrived].mean() / DAY if arrived.any() else np.nan
    return Score(
        np.mean([fitness for fitness, _ in by_world], axis=0),
        arrived.mean(axis=(0, 2)),
        mean_days,
        int(steps.sum()),
    )
