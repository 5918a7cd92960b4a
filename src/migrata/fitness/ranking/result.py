"""A fitness of traits, or an ability for each strategy, learned from contests."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, option
from migrata.core.progress import Progress, silent
from migrata.core.threads import serial_algebra
from migrata.fitness.ranking import abilities, logistic, validation
from migrata.fitness.ranking.contests import Contests
from migrata.fitness.ranking.estimates import estimate
from migrata.fitness.ranking.reading import read_contests
from migrata.fitness.ranking.terms import Polynomial, fits_in_memory
from migrata.io.tables import Source, TableOptions, as_table
from migrata.report import Result, files_among

MAX_DEGREE = 6
Degree = int | Literal["auto"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Ranking(Result):
    """What is learned from contests, with traits or without.

    Attributes:
        weights: `term`, `weight`, `low`, `high` and `standard_error`, in log-odds of winning.
        held_out: The predictions of contests by fits that did not see them.
        separation: "none", or "partial" or "complete" where some or all contests have no upset.
    """

    weights: pd.DataFrame
    held_out: validation.HeldOut
    separation: str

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
        return (
            f"On {unseen} never seen, it picks the winner in {self.accuracy:.1%} of contests (95% interval "
            f"{low:.1%} to {high:.1%}; chance is 50%)"
            + ("." if low > 0.5 else ": not clearly better than chance.")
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
        return [self._heading(), *rows, *more, self.verdict()]

    def figures(self) -> dict[str, Any]:
        table = self.weights.set_index("term")
        return {
            "weights": table["weight"].to_dict(),
            "intervals": dict(zip(table.index, table[["low", "high"]].to_numpy().tolist(), strict=True)),
            "undetermined": list(table.index[table["low"].isna()]),
            "accuracy": self.accuracy,
            "accuracy_interval": self.held_out.interval,
            "chance_accuracy": 0.5,
            "better_than_chance": self.held_out.interval[0] > 0.5,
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


def learn(
    traits: Source | None,
    contests: Source,
    *,
    features: Sequence[str] = (),
    categorical: Sequence[str] = (),
    degree: Degree = 1,
    ridge: float = logistic.RIDGE,
    burn_in: float = 0.5,
    seed: int = 0,
    synthetic: bool = False,
    progress: Progress = silent,
    **reading: Any,
) -> LearnedFitness | Abilities:
    """Fit P(win) = 1 / (1 + exp(loser's fitness - winner's fitness)), with fitness polynomial in the traits.

    Args:
        traits: A table with a row for each strategy: its name, and its traits. With no traits in it, or
            with None, each strategy gets an ability of its own.
        contests: A table of winners, losers and draws, or of abundances through time.
        features: The traits to use. By default, every column of numbers or of a few recurring labels.
        categorical: Columns of numbers that stand for categories.
        degree: The most traits in a product. "auto" takes 2 or 3 only if unseen strategies clearly prefer it.
        ridge: The penalty on the squares of the scaled weights.
        burn_in: The share of a record of abundances to ignore at its start.
        seed: Deals the strategies into test groups.
        synthetic: Labels the results as synthetic.
        progress: Called with a task, the part done and its total.
        **reading: The keys of `TableOptions`, such as `columns` and `where`.

    Returns:
        The weights in log-odds, with 95% intervals, and the accuracy on what the fit never saw.

    Example:
        >>> traits = pd.DataFrame({"strategy": ["big", "small"], "size": [3, 1]})
        >>> sides = {"winner": ["big", "small"], "loser": ["small", "big"]}
        >>> contests = pd.DataFrame({**sides, "count": [30, 10]})
        >>> round(learn(traits, contests).summary()["weights"]["size"], 3)
        0.549
    """
    if not 0 <= burn_in < 1:
        raise InputError(f"{option('burn_in')} is a share of the record, from 0 to below 1, not {burn_in}.")
    features, categorical = (
        [names] if isinstance(names, str) else names for names in (features, categorical)
    )
    options = TableOptions.from_dict(reading, source="learn")
    *described, results = options.read_tables(*(one for one in (traits, contests) if one is not None))
    data = read_contests(described[0] if described else None, results, features or None, categorical, burn_in)
    if data.drawn.all():
        raise InputError("Every contest is a draw, so nothing tells the strategies apart.")
    learned = learn_from(data, degree, ridge, seed, progress) if data.used else _learn_abilities(data, seed)
    settings = learned.settings | {"burn_in": burn_in, "categorical": list(categorical)} | options.to_dict()
    return replace(
        learned,
        settings=settings,
        inputs=files_among(traits, contests),
        synthetic=synthetic or data.synthetic,
    )


def _learn_abilities(contests: Contests, seed: int) -> Abilities:
    with serial_algebra():
        table, unbounded, notes = abilities.estimate_abilities(contests)
        held_out = abilities.hold_out_contests(contests, seed)
    separation = "partial" if unbounded else "none"
    return Abilities(
        weights=table, held_out=held_out, separation=separation, settings={"seed": seed}, notes=notes
    )


@dataclass(frozen=True)
class _Candidate:
    polynomial: Polynomial
    design: logistic.Design
    fitted: np.ndarray
    held_out: validation.HeldOut


def learn_from(
    contests: Contests, degree: Degree, ridge: float, seed: int, progress: Progress
) -> LearnedFitness:
    if degree != "auto" and degree not in range(1, MAX_DEGREE + 1):
        raise InputError(
            f"{option('degree')} must be a whole number from 1 to {MAX_DEGREE}, or auto, not {degree}."
        )
    if not 1e-8 <= ridge < np.inf:
        raise InputError(
            f"{option('ridge')} must be 1e-8 or more, not {ridge}: without one, a fit may never end."
        )
    degrees = [1, *(k for k in (2, 3) if fits_in_memory(contests, k))] if degree == "auto" else [degree]
    best, scores = None, []
    with serial_algebra():
        for k in degrees:
            tried = _try(contests, k, ridge, seed, progress)
            held_out = tried.held_out
            scores.append(
                (k, len(tried.design.basis), held_out.accuracy, *held_out.interval, held_out.log_loss)
            )
            if best is None or held_out.beats(best.held_out):
                best = tried
        assert best is not None
        estimates = estimate(contests, best.polynomial, best.design, best.fitted, ridge)
    return LearnedFitness(
        weights=estimates.table,
        models=pd.DataFrame(scores, columns=["degree", "terms", "accuracy", "low", "high", "log_loss"]),
        held_out=best.held_out,
        polynomial=best.polynomial,
        separation=estimates.separation,
        reference=estimates.reference,
        rank=len(best.fitted),
        condition_number=best.design.condition,
        settings={
            "features": [trait.name for trait in contests.used],
            "degree": degree,
            "ridge": ridge,
            "seed": seed,
        },
        notes=estimates.notes,
    )


def _try(contests: Contests, degree: int, ridge: float, seed: int, progress: Progress) -> _Candidate:
    polynomial = Polynomial.of(contests, degree)
    design = logistic.Design.of(polynomial.differences(contests)) if contests.features else None
    if design is None or not design.rows.size:
        raise InputError(
            f"Winners and losers never differ in these traits. Name others with {option('features')}."
        )
    fitted = logistic.fit(design.rows, contests.drawn, ridge)
    held_out = validation.hold_out(contests, design.rows, fitted, ridge, seed, progress)
    return _Candidate(polynomial, design, fitted, held_out)
