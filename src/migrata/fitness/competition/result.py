"""What `compete` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from migrata.fitness.ranking.result import LearnedFitness
from migrata.fitness.vertical.result import BestPath
from migrata.report import Result


@dataclass(frozen=True)
class PathComparison:
    """The best paths under the learned fitness, the growth that they give, and the exact optimum."""

    learned: BestPath
    achieved: float
    exact_depths: list[np.ndarray]
    exact: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Competition(Result):
    """A simulated competition, and the fitness that was learned from it.

    Attributes:
        strategies: Each one's rates, exact `growth_rate` and `learned_fitness`.
        shares: A column for each strategy, by `day`.
        history: The `total` abundance and the `entropy` of the shares, by `day`.
        learned: The fitness.
        gradients: Learned and exact slopes at the mean strategy, as ratios to that of reproduction.
        paths: In a habitat, the learned and the exact best paths.
    """

    strategies: pd.DataFrame
    shares: pd.DataFrame
    history: pd.DataFrame
    learned: LearnedFitness
    gradients: pd.DataFrame
    paths: PathComparison | None

    @property
    def winner(self) -> str:
        """The strategy that beats the most others."""
        return str(self.strategies["wins"].idxmax())

    @property
    def agreement(self) -> float:
        """The share of the simulated rankings that the exact growth rate gives too."""
        growth = self.strategies["growth_rate"].to_numpy()
        contests = self.learned.contests
        return float(np.mean(growth[contests.winner] > growth[contests.loser]))

    @property
    def rank_correlation(self) -> float:
        return float(
            self.strategies["growth_rate"].corr(self.strategies["learned_fitness"], method="spearman")
        )

    def answer(self) -> list[str]:
        entropy, growth = self.history["entropy"], self.strategies["growth_rate"]
        lines = [
            f"Of {len(growth)} strategies, {self.winner} wins, with a growth rate of "
            f"{growth[self.winner]:.4g} a day. The entropy of the shares goes from {entropy.iloc[0]:.3f} to "
            f"{entropy.iloc[-1]:.3f}.",
            f"Fitness was learned from {len(self.learned.contests):,} ranked pairs. {self.learned.verdict()}",
        ]
        if self.paths:
            lines += self.paths.learned.answer()[:-1]
            lines += [
                f"These learned paths grow at {self.paths.achieved:.4g} a day; the exact best is "
                f"{self.paths.exact:.4g}."
            ]
        return lines

    def figures(self) -> dict[str, Any]:
        figures = self.learned.figures() | {
            "winner": self.winner,
            "winner_growth_rate": self.strategies["growth_rate"][self.winner],
            "entropy": {"start": self.history["entropy"].iloc[0], "end": self.history["entropy"].iloc[-1]},
            "agreement_with_growth_rate": self.agreement,
            "rank_correlation": self.rank_correlation,
            "gradients": self.gradients.set_index("rate").to_dict("index"),
        }
        if self.paths:
            figures["learned_paths"] = {s: self.paths.learned.describe(s) for s in self.paths.learned.paths}
            figures["growth_rate"] = {"learned_paths": self.paths.achieved, "best_paths": self.paths.exact}
        return figures

    def tables(self) -> dict[str, pd.DataFrame]:
        names, contests = self.strategies.index, self.learned.contests
        shares = self.shares.stack().rename("share").reset_index()
        return (self.paths.learned.tables() if self.paths else {}) | {
            "strategies.csv": self.strategies.reset_index(),
            "contests.csv": pd.DataFrame({"winner": names[contests.winner], "loser": names[contests.loser]}),
            "shares.csv": shares,
            "history.csv": self.history.reset_index(),
            "weights.csv": self.learned.weights,
            "gradients.csv": self.gradients,
        }
