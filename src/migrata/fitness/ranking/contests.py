"""Contests as arrays, with each contestant's traits looked up."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from migrata.fitness.ranking.traits import Trait


@dataclass(frozen=True)
class Contests:
    """`winner` and `loser` are positions in `traits`, which has a row per strategy, indexed by name.

    A trait that changes between contests is in `winner_traits` and `loser_traits` only. These have a
    column for each of `features`. In a contest that was `drawn`, the two sides are interchangeable.

    Where one side is `favoured`, by being "first" or at "home", `side` is 1 if that was the winner, -1 if
    it was the loser, and 0 on neutral ground.
    """

    traits: pd.DataFrame
    used: list[Trait]
    winner: np.ndarray
    loser: np.ndarray
    winner_traits: np.ndarray
    loser_traits: np.ndarray
    drawn: np.ndarray
    side: np.ndarray | None = None
    favoured: str = ""
    left_out: int = 0
    synthetic: bool = False
    notes: list[str] = field(default_factory=list)

    @classmethod
    def between(cls, traits: pd.DataFrame, winner: np.ndarray, loser: np.ndarray) -> "Contests":
        values = traits.to_numpy(float)
        return cls(
            traits,
            list(map(Trait, traits)),
            winner,
            loser,
            values[winner],
            values[loser],
            np.zeros(len(winner), bool),
        )

    def __len__(self) -> int:
        return len(self.winner)

    @property
    def features(self) -> list[str]:
        return [term for trait in self.used for term in trait.terms]

    @property
    def decisive_share(self) -> float:
        """Draws vary less than wins and losses do, so every variance is smaller by this factor."""
        return 1 - float(self.drawn.mean())

    def with_side(self, terms: np.ndarray) -> np.ndarray:
        """Differences in terms, a row for each contest, and then the `side` where there is one."""
        return terms if self.side is None else np.column_stack([terms, self.side])

    def record(self) -> pd.DataFrame:
        """Each strategy's wins, losses and draws."""
        sides = {"wins": self.winner, "losses": self.loser}
        tallies = {
            name: np.bincount(side[~self.drawn], minlength=len(self.traits)) for name, side in sides.items()
        }
        return pd.DataFrame({**tallies, "draws": self.per_strategy(self.drawn).astype(int)})

    def per_strategy(self, values: np.ndarray | None = None) -> np.ndarray:
        """The sum of a value over each strategy's contests; by default, their number."""
        size = len(self.traits)
        return np.bincount(self.winner, values, size) + np.bincount(self.loser, values, size)

    @property
    def contestants(self) -> int:
        return int(np.count_nonzero(self.per_strategy()))

    @cached_property
    def inconsistencies(self) -> tuple[int, int]:
        """Pairs that each beat the other, and strategies in a circle of majority wins (A > B > C > A)."""
        shape = (len(self.traits),) * 2
        wins = sparse.csr_array((1.0 - self.drawn, (self.winner, self.loser)), shape=shape)
        wins.eliminate_zeros()
        _, circle = connected_components((wins - wins.T) > 0, connection="strong")
        sizes = np.bincount(circle)
        return wins.multiply(wins.T).nnz // 2, int(sizes[sizes > 1].sum())
