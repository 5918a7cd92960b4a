"""Contests as arrays, with each contestant's traits looked up."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components


@dataclass(frozen=True)
class Contests:
    """`winner` and `loser` are positions in `traits`, which has a row per strategy, indexed by name.

    A trait that changes between contests is in `winner_traits` and `loser_traits` only.
    """

    traits: pd.DataFrame
    features: list[str]
    winner: np.ndarray
    loser: np.ndarray
    winner_traits: np.ndarray
    loser_traits: np.ndarray
    left_out: int = 0
    notes: list[str] = field(default_factory=list)

    @classmethod
    def between(cls, traits: pd.DataFrame, winner: np.ndarray, loser: np.ndarray) -> "Contests":
        values = traits.to_numpy(float)
        return cls(traits, list(traits.columns), winner, loser, values[winner], values[loser])

    def __len__(self) -> int:
        return len(self.winner)

    def per_strategy(self, values: np.ndarray | None = None) -> np.ndarray:
        """The sum of a value over each strategy's contests; by default, their number."""
        size = len(self.traits)
        return np.bincount(self.winner, values, size) + np.bincount(self.loser, values, size)

    @property
    def contestants(self) -> int:
        return int(np.count_nonzero(self.per_strategy()))

    def inconsistencies(self) -> tuple[int, int]:
        """Pairs that each beat the other, and strategies in a circle of majority wins (A > B > C > A)."""
        shape = (len(self.traits),) * 2
        wins = sparse.csr_array((np.ones(len(self)), (self.winner, self.loser)), shape=shape)
        _, circle = connected_components((wins - wins.T) > 0, connection="strong")
        sizes = np.bincount(circle)
        return wins.multiply(wins.T).nnz // 2, int(sizes[sizes > 1].sum())
