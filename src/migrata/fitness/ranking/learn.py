"""`learn`: a fitness of traits, or an ability for each strategy, from contests."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, option
from migrata.core.progress import Progress, silent
from migrata.core.threads import serial_algebra
from migrata.fitness.ranking import abilities, logistic, validation
from migrata.fitness.ranking.advantage import with_advantage_if_due
from migrata.fitness.ranking.contests import Contests
from migrata.fitness.ranking.estimates import estimate
from migrata.fitness.ranking.reading import read_contests
from migrata.fitness.ranking.result import Abilities, Advantage, LearnedFitness
from migrata.fitness.ranking.terms import Polynomial, fits_in_memory
from migrata.io.tables import Source, TableOptions
from migrata.report import files_among

MAX_DEGREE = 6
Degree = int | Literal["auto"]


def learn(
    traits: Source | None,
    contests: Source,
    *,
    features: Sequence[str] = (),
    categorical: Sequence[str] = (),
    degree: Degree = 1,
    ridge: float = logistic.RIDGE,
    burn_in: float = 0.5,
    advantage: bool | None = None,
    seed: int = 0,
    synthetic: bool = False,
    progress: Progress = silent,
    **reading: Any,
) -> LearnedFitness | Abilities:
    """Fit P(win) = 1 / (1 + exp(loser's fitness - winner's fitness)), with fitness polynomial in the traits.

    Args:
        traits: A table with a row for each strategy: its name, and its traits. With no traits in it, or
            with None, each strategy gets an ability of its own.
        contests: A table of contests, a dominance matrix, or a table of abundances through time.
        features: The traits to use. By default, every column of numbers or of a few recurring labels.
        categorical: Columns of numbers that stand for categories.
        degree: The most traits in a product. "auto" takes 2 or 3 only if unseen strategies clearly prefer it.
        ridge: The penalty on the squares of the scaled weights.
        burn_in: The share of a record of abundances to ignore at its start.
        advantage: Whether being first or at home has a term. By default home does, and first on evidence.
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
    if isinstance(contests, pd.DataFrame) and set(contests.index) & set(contests.columns):
        contests = contests.rename_axis(contests.index.name or "winner")  # a dominance matrix
    *described, results = options.read_tables(*(one for one in (traits, contests) if one is not None))
    data = read_contests(described[0] if described else None, results, features or None, categorical, burn_in)
    if data.drawn.all():
        raise InputError("Every contest is a draw, so nothing tells the strategies apart.")
    with serial_algebra():
        data = with_advantage_if_due(data, advantage)
    learned = learn_from(data, degree, ridge, seed, progress) if data.used else _learn_abilities(data, seed)
    settings = (
        learned.settings
        | {"burn_in": burn_in, "advantage": advantage, "categorical": list(categorical)}
        | options.to_dict()
    )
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
        **_apart(table, contests),
        held_out=held_out,
        separation=separation,
        settings={"seed": seed},
        notes=notes,
    )


@dataclass(frozen=True)
class _Candidate:
    polynomial: Polynomial
    design: logistic.ScaledTerms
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
    best = None
    scores = []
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
        **_apart(estimates.table, contests),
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
    design = (
        logistic.ScaledTerms.of(contests.with_side(polynomial.differences(contests)))
        if contests.features
        else None
    )
    if design is None or not design.rows.size:
        raise InputError(
            f"Winners and losers never differ in these traits. Name others with {option('features')}."
        )
    fitted = logistic.fit(design.rows, contests.drawn, ridge)
    held_out = validation.hold_out(contests, design.rows, fitted, ridge, seed, progress)
    return _Candidate(polynomial, design, fitted, held_out)


def _apart(table: pd.DataFrame, contests: Contests) -> dict[str, Any]:
    """The weights of fitness, and the advantage of a side, which is no part of it."""
    if contests.side is None:
        return {"weights": table}
    log_odds = table.iloc[-1][["weight", "low", "high"]].to_numpy(float)
    return {"weights": table[:-1], "advantage": Advantage(contests.favoured, *log_odds)}
