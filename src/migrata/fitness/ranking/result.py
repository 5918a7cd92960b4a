"""What `learn` returns."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from migrata.fitness.ranking import validation
from migrata.fitness.ranking.contests import Contests
from migrata.fitness.ranking.terms import Polynomial
from migrata.io.tables import Source, as_table
from migrata.report import Result


class Advantage(NamedTuple):
    """What being "first" or at "home" adds to the log-odds of winning, with its 95% interval."""

    side: str
    weight: float
    low: float
    high: float

    def __str__(self) -> str:
        share, low, high = expit(self[1:])
        interval = "not determined" if np.isnan(low) else f"{low:.0%} to {high:.0%}"
        return f"Between equals, the {self.side} side wins {share:.0%} ({interval})."


@dataclass(frozen=True, eq=False, kw_only=True)
class Ranking(Result):
    """What is learned from contests, with traits or without.

    Attributes:
        weights: `term`, `weight`, `low`, `high` and `standard_error`, in log-odds of winning.
        held_out: The predictions of contests by fits that did not see them.
        separation: "none", or "partial" or "complete" where some or all contests have no upset.
        advantage: That of being first or at home, where it has a term.
    """

    weights: pd.DataFrame
    held_out: validation.HeldOut
    separation: str
    advantage: Advantage | None = None

    def __post_init__(self) -> None:
        notes = [*self.contests.notes, *self.notes]
        if self.contradictory_pairs or self.strategies_in_circles:
            notes.append(
                "No single order fits every result. Pairs that each beat the other: "
                f"{self.contradictory_pairs:,}. Strategies on circles (A beats B beats C beats A): "
                f"{self.strategies_in_circles:,}. These count as upsets."
            )
        if draws := self.contests.drawn.sum():
            notes.append(f"{draws:,} of the contests were draws, which count as half a win for each side.")
        self.notes[:] = dict.fromkeys(notes)

    @property
    def accuracy(self) -> float:
        """The share of held-out contests that are called right."""
        return self.held_out.accuracy

    @property
    def contests(self) -> Contests:
        return self.held_out.contests

    @property
    def contradictory_pairs(self) -> int:
        return self.contests.inconsistencies[0]

    @property
    def strategies_in_circles(self) -> int:
        return self.contests.inconsistencies[1]

    @property
    def strategies(self) -> pd.DataFrame:
        """Each strategy's fitness, wins, losses and draws. Fitness is empty where it is not known."""
        return pd.DataFrame(
            {"strategy": self.contests.traits.index, "fitness": self._fitness(), **self.contests.record()}
        )

    @abstractmethod
    def _fitness(self) -> np.ndarray: ...

    @abstractmethod
    def _heading(self) -> str: ...

    def verdict(self) -> str:
        if not self.held_out.tested:
            return "There are too few strategies to test the fitness on ones that it never saw."
        low, high = self.held_out.interval
        unseen = "strategies" if self.held_out.unseen_strategies else "contests"
        null = "the side alone" if self.advantage else "chance"
        ending = "." if low > self.held_out.chance else f": not clearly better than {null}."
        return (
            f"On {unseen} never seen, it picks the winner in {self.accuracy:.1%} of contests (95% interval "
            f"{low:.1%} to {high:.1%}; {null} gives {self.held_out.chance:.0%}){ending}"
        )

    def answer(self) -> list[str]:
        shown = self.weights.head(12)
        width = shown["term"].str.len().max()
        rows = [
            f"  {row.term:<{width}}  {row.weight:>10.4g}  "
            + ("(not determined)" if np.isnan(row.low) else f"({row.low:.4g} to {row.high:.4g})")
            for row in shown.itertuples()
        ]
        more = [f"  and {len(self.weights) - len(shown)} more"] if len(shown) < len(self.weights) else []
        side = [str(self.advantage)] if self.advantage else []
        return [self._heading(), *rows, *more, *side, self.verdict()]

    def figures(self) -> dict[str, Any]:
        table = self.weights.set_index("term")
        return {
            "weights": table["weight"].to_dict(),
            "intervals": dict(zip(table.index, table[["low", "high"]].to_numpy().tolist(), strict=True)),
            "undetermined": list(table.index[table["low"].isna()]),
            "accuracy": self.accuracy,
            "accuracy_interval": self.held_out.interval,
            "advantage": self.advantage and self.advantage._asdict() | {"wins": expit(self.advantage.weight)},
            "chance_accuracy": self.held_out.chance,
            "better_than_chance": self.held_out.interval[0] > self.held_out.chance,
            "log_loss": self.held_out.log_loss,
            "chance_log_loss": np.log(2),
            "contests": len(self.contests),
            "draws": self.contests.drawn.sum(),
            "contests_left_out": self.contests.left_out,
            "contests_tested": self.held_out.tested,
            "strategies": self.contests.contestants,
            "contradictory_pairs": self.contradictory_pairs,
            "strategies_in_circles": self.strategies_in_circles,
            "separation": self.separation,
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"weights.csv": self.weights, "strategies.csv": self.strategies}


@dataclass(frozen=True, eq=False, kw_only=True)
class Abilities(Ranking):
    """An ability for each strategy, where there are no traits. Each `term` of `weights` is a strategy."""

    def _fitness(self) -> np.ndarray:
        return self.weights.set_index("term")["weight"].reindex(self.contests.traits.index).to_numpy()

    def _heading(self) -> str:
        return f"Abilities from {len(self.contests):,} contests, in log-odds above the mean (95% interval):"

    def figures(self) -> dict[str, Any]:
        figures = super().figures()
        return {"abilities": figures["weights"], **figures}


@dataclass(frozen=True, eq=False, kw_only=True)
class LearnedFitness(Ranking):
    """A fitness that is a polynomial in the traits. `weights` has a row for each raw term, per unit of it.

    Attributes:
        models: The held-out accuracy and log loss of each degree that was tried.
        reference: The term that ratios are to, where only ratios mean anything.
        rank: How many independent combinations of the terms the contests span.
        condition_number: How nearly collinear those are.
    """

    models: pd.DataFrame
    polynomial: Polynomial
    reference: str | None
    rank: int
    condition_number: float

    @property
    def degree(self) -> int:
        return len(self.polynomial.monomials[-1])

    def predict(self, traits: Source) -> np.ndarray:
        """The fitness of each row of a table of traits. Differences are log-odds of winning."""
        table = as_table(traits)
        return self._sum_of_terms(np.hstack([trait.read(table) for trait in self.contests.used]))

    def _fitness(self) -> np.ndarray:
        return self._sum_of_terms(
            self.contests.traits.reindex(columns=self.polynomial.traits).to_numpy(float)
        )

    def _sum_of_terms(self, traits: np.ndarray) -> np.ndarray:
        return self.polynomial.raw_terms(traits) @ self.weights["weight"].to_numpy()

    def _heading(self) -> str:
        kind = "linear" if self.degree == 1 else f"degree-{self.degree}"
        span = "range" if self.separation == "complete" else "95% interval"
        return f"A {kind} fitness from {len(self.contests):,} contests, in log-odds per unit ({span}):"

    def figures(self) -> dict[str, Any]:
        return super().figures() | {
            "ratios": self.weights.set_index("term")["ratio"].to_dict() if self.reference else None,
            "ratios_to": self.reference,
            "degree": self.degree,
            "rank": self.rank,
            "condition_number": self.condition_number,
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables() | {"models.csv": self.models}
