"""`compete`: simulate a competition, and learn its fitness back."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from migrata.core.errors import InputError, option
from migrata.core.progress import Progress, silent
from migrata.core.threads import serial_algebra
from migrata.fitness.competition import population
from migrata.fitness.competition.result import Competition, PathComparison
from migrata.fitness.competition.strategies import STAGE_PARTS, draw_strategies, read_rates
from migrata.fitness.ranking.abundances import rank_pairs
from migrata.fitness.ranking.contests import Contests
from migrata.fitness.ranking.learn import Degree, learn_from
from migrata.fitness.ranking.logistic import RIDGE
from migrata.fitness.ranking.result import LearnedFitness
from migrata.fitness.vertical.habitat import Habitat, as_habitat
from migrata.fitness.vertical.optimise import optimise
from migrata.fitness.vertical.stages import RATES, best_pair, growth_gradient, growth_rate, rate_matrix
from migrata.fitness.vertical.water_column import WaterColumn
from migrata.io.tables import Source, read_table, roles, without_flagged
from migrata.report import files_among

RECORDS = 201
DEMO_HABITAT = {
    "water": {"kind": "linear-quadratic"},
    "juvenile": {"food": 0.006, "predation": 0.06, "swimming": 2e-7, "hostile_water": 1.5e-5},
    "adult": {"food": 0.012, "predation": 0.45, "swimming": 4e-8, "hostile_water": 3e-5},
}
_FEWEST_FOR_QUADRATIC = 50  # strategies: over three for each of its 14 terms


def compete(
    source: Source | Habitat | None = None,
    *,
    strategies: int = 200,
    days: float = 4000,
    degree: Degree | None = None,
    seed: int = 0,
    overrides: Mapping[str, Any] | None = None,
    progress: Progress = silent,
    **reading: Any,
) -> Competition:
    """Simulate the two-stage model for some `days`, and learn a fitness of the four rates from the rankings.

    Args:
        source: A table of the rates p, q, r and s (per day), or a two-stage habitat or its TOML file. By
            default, the demonstration's habitat.
        strategies: How many pairs of paths to draw in a habitat.
        days: How long they compete.
        degree: That of the fitness. By default 2, as in the paper, or 1 for under 50 strategies.
        seed: Seed of the random numbers.
        overrides: Keys of the habitat to change, such as `{"water.food": 0.3}`.
        progress: Called with a task, the part done and its total.
        **reading: The keys of `TableOptions`, such as `columns` and `where`.

    Returns:
        The shares through time, and the learned fitness beside the exact growth rate. In a habitat, also the
        best paths under the learned slopes at the winning strategy.

    Example:
        >>> rates = pd.DataFrame({"p": [0.05, 0.15], "q": [0.002, 0.02], "r": 0.2, "s": [0.04, 0.1]})
        >>> compete(rates).winner
        's1'
    """
    if not 0 < days < np.inf:
        raise InputError(f"{option('days')} must be a positive number, not {days}.")
    notes: list[str] = []
    habitat = None
    given = Habitat.from_dict(DEMO_HABITAT) if source is None else source
    if isinstance(given, Habitat) or (
        isinstance(given, str | Path) and Path(given).suffix.lower() == ".toml"
    ):
        habitat = as_habitat(given, overrides)
        if habitat.adult is None:
            raise InputError("A competition needs a habitat with two stages. Add [juvenile] and [adult].")
        table = draw_strategies(WaterColumn.of(habitat), habitat.stage_weights(), strategies, seed)
    elif overrides:
        raise InputError(
            f"{option('overrides', flag='--set')} changes a habitat, but this is a table of rates."
        )
    else:
        given = without_flagged(read_table(given, **reading))
        table = read_rates(given)
        notes = given.account(roles.FLAG, pools_species=True)
        files = files_among(given)
    traits = table[list(RATES)]
    rates = traits.to_numpy()
    times = pd.Index(np.linspace(0, days, RECORDS), name="day")
    with serial_algebra():
        logs = population.simulate(rates, times.to_numpy())
        winner, loser, undecided = rank_pairs(times.to_numpy(), logs, burn_in=0.5)
    if not len(winner):
        raise InputError(
            f"No strategy gains on another. Give them different rates, or raise {option('days')}."
        )
    degree = (1 if len(table) < _FEWEST_FOR_QUADRATIC else 2) if degree is None else degree
    learned = replace(
        learn_from(Contests.between(traits, winner, loser), degree, RIDGE, seed, progress), synthetic=True
    )
    notes += [
        *learned.notes,
        *([f"{undecided:,} pairs grow alike, and are not ranked."] if undecided else []),
    ]
    records = learned.strategies.set_index("strategy").rename(columns={"fitness": "learned_fitness"})
    at_winner = _term_slopes(learned, rates[records["wins"].argmax()]) @ learned.weights["weight"].to_numpy()
    result = Competition(
        strategies=table.assign(growth_rate=growth_rate(*rates.T)).join(records),
        shares=pd.DataFrame(softmax(logs, axis=1), times, table.index),
        history=pd.DataFrame(
            {"total": np.exp(logsumexp(logs, axis=1)), "entropy": population.entropy(logs)}, times
        ),
        learned=learned,
        gradients=_gradients(learned, rates),
        paths=_compare_paths(habitat, at_winner, notes, progress) if habitat else None,
        settings={"habitat": habitat and habitat.to_dict(), "strategies": len(table), "days": days}
        | learned.settings,
        inputs=(*files_among(source), *habitat.files()) if habitat else files,
        synthetic=True,
        notes=notes,
    )
    if result.agreement < 1:
        notes.append(
            f"{1 - result.agreement:.2%} of the pairs have not reached their long-run order. Raise "
            f"{option('days')}."
        )
    return result


def _term_slopes(learned: LearnedFitness, at: np.ndarray) -> np.ndarray:
    """The derivative of each term (columns) by each rate."""
    step = np.diag(1e-4 * learned.polynomial.spread)
    change = learned.polynomial.raw_terms(at + step) - learned.polynomial.raw_terms(at - step)
    return change / (2 * step.diagonal()[:, None])


def _gradients(learned: LearnedFitness, rates: np.ndarray) -> pd.DataFrame:
    """Both slopes, relative to that of reproduction as in the paper, or else to a rate that varies."""
    terms = _term_slopes(learned, rates.mean(axis=0))
    exact = growth_gradient(rates.mean(axis=0))
    slopes = np.where(np.ptp(rates, axis=0) > 0, terms @ learned.weights["weight"].to_numpy(), np.nan)
    unit = 2 if np.isfinite(slopes[2]) else int(np.isfinite(slopes).argmax())
    ratios, exact = slopes / abs(slopes[unit]), exact / abs(exact[unit])
    # No interval: the polynomial's misfit outweighs any sampling error, and the truth is at hand.
    return pd.DataFrame({"rate": RATES, "learned": ratios, "exact": exact, "error": ratios - exact})


def _compare_paths(
    habitat: Habitat, slopes: np.ndarray, notes: list[str], progress: Progress
) -> PathComparison | None:
    """A polynomial means nothing far from the strategies that taught it, so its tangent is optimised."""
    weights = habitat.stage_weights()
    try:
        best = optimise(
            habitat,
            weights=pd.DataFrame({"term": STAGE_PARTS, "weight": slopes @ rate_matrix(*weights)}),
            progress=progress,
        )
        exact = best_pair(best.column, weights, habitat.path.harmonics)
    except InputError as error:
        notes.append(f"No paths are compared. {error.reason}")
        return None
    rates = [
        rate_matrix(*weights) @ np.concatenate([p.means for p in pair])
        for pair in (best.paths.values(), exact)
    ]
    if (rates[0] < 0).any():
        notes.append("No paths are compared: on the learned ones, food does not cover the costs.")
        return None
    notes += best.notes
    return PathComparison(
        best, float(growth_rate(*rates[0])), [path.depth for path in exact], float(growth_rate(*rates[1]))
    )
