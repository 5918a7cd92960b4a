"""A population between two generations."""

from dataclasses import dataclass, field

import numpy as np

from migrata.migration.evolution.trials import Score
from migrata.search import State

HISTORY = ("generation", "fitness", "arrived", "mean_days", "fish_steps")
STOPS = {
    "target": "reached the target",
    "plateau": "stopped improving",
    "validation": "stopped where validation said to",
    "generations": "ran out of generations",
}


@dataclass
class Population:
    """All that is needed to carry on evolving it."""

    number: int
    search: State
    answer: np.ndarray  # the genomes that it would hand over now
    start: str = "unaided"  # or "restarts", or the swimmer that it began as
    history: np.ndarray = field(default_factory=lambda: np.empty((0, len(HISTORY))))
    generation: int = 0
    fish_steps: int = 0
    best_fitness: float = -np.inf
    last_gain: int = 0
    stopped_by: str = ""  # one of STOPS

    def note(self, score: Score) -> None:
        """Add a row to its history."""
        row = self.generation, score.fitness.mean(), score.arrived.mean(), score.mean_days, self.fish_steps
        self.history = np.vstack([self.history, row])
