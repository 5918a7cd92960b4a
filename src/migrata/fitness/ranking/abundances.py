"""Rankings from abundances through time: one strategy beats another when their ratio trends its way."""

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr

from migrata.core.errors import InputError, option
from migrata.fitness.ranking.traits import named_columns
from migrata.io.tables import Role, Table, name_key, read_catches, roles, time_column
from migrata.stats.intervals import SIGNIFICANCE

TIME = roles.TIME.preferring(
    "date+time time day date generation year t week month hour passage transfer census"
)
TRIAL = Role(
    "trial",
    "the trial",
    "trial replicate rep",
    resembles=r"\b(?:trial|rep\w*|run|block|tank|flask|plot|site)\b",
)
ABUNDANCE = Role(
    "abundance", "the abundance", "abundance count density share frequency freq n biomass proportion"
)
STRATEGY = Role("strategy", "the strategy", "strategy id name strain genotype clone species")
MAX_COMPARISONS = 500_000_000
MAX_STRATEGIES = 5000
# Under drift most strategies die out in the end, so these stricter levels keep false ranks near SIGNIFICANCE.
_DRIFTING_OUT = SIGNIFICANCE / 25
_WITH_A_DEATH = 0.1  # of the error rate
_FEWEST_TIMES = 4  # for a trend and a scatter about it, with two degrees of freedom


def has_times(table: Table) -> bool:
    return bool(table.candidates(TIME))


def rank_pairs(times: np.ndarray, logs: np.ndarray, burn_in: float) -> tuple[np.ndarray, np.ndarray, int]:
    """Winners and losers, by column, and the number of pairs left undecided.

    `logs` holds log abundances, a row per ascending time: -inf for none, NaN where not counted. The first
    `burn_in` share of the period is ignored, since it reflects the starting state.
    """
    start = np.searchsorted(times, times[0] + burn_in * (times[-1] - times[0]))
    late = slice(max(min(start, len(times) - _FEWEST_TIMES), 0), None)
    present = np.isfinite(logs)
    values = np.where(np.isfinite(logs), logs, np.nan)
    last_seen = np.where(present.any(axis=0), len(times) - 1 - present[::-1].argmax(axis=0), -1)
    last_counted = len(times) - 1 - (~np.isnan(logs))[::-1].argmax(axis=0)
    died_out = (last_seen >= 0) & (last_seen < last_counted)
    driven_out = died_out & (
        _chance_of_drifting_out(times, logs, last_seen) < _DRIFTING_OUT if died_out.any() else False
    )
    winners = []
    losers = []
    undecided = 0
    for one in range(logs.shape[1] - 1):
        others = np.arange(one + 1, logs.shape[1])
        # One that drifts out falls on its way, so the test of a pair with a death must be stricter.
        rate = SIGNIFICANCE * np.where(died_out[one] | died_out[others], _WITH_A_DEATH, 1)
        verdict = _trend(times[late], values[late, [one]] - values[late, others], rate)
        # A pair that was not together for long after the burn-in is judged on all the time that it had.
        early = (present[late, [one]] & present[late, others]).sum(axis=0) < _FEWEST_TIMES
        verdict[early] = _trend(times, values[:, [one]] - values[:, others[early]], rate[early])
        met = (present[:, [one]] & present[:, others]).any(axis=0)
        outlasts = np.sign(last_seen[one] - last_seen[others]) * (died_out[one] != died_out[others])
        decided = met & np.where(outlasts > 0, driven_out[others], driven_out[one])
        verdict = np.where((verdict == 0) & decided, outlasts, verdict)
        winners.append(np.where(verdict > 0, one, others)[verdict != 0])
        losers.append(np.where(verdict > 0, others, one)[verdict != 0])
        undecided += int(np.count_nonzero((verdict == 0) & met))
    return np.concatenate(winners), np.concatenate(losers), undecided


def _trend(times: np.ndarray, ratios: np.ndarray, rate: np.ndarray) -> np.ndarray:
    """The sign of each column's trend, or 0 where a random walk would explain it (Dennis et al. 1991).

    Drift carries on from one census to the next, so it is the changes that are independent, not the ratios.
    """
    seen = ~np.isnan(ratios)
    before = np.maximum.accumulate(np.where(seen, np.arange(len(times))[:, None], 0), axis=0)[:-1]
    changes = ratios[1:] - np.take_along_axis(ratios, before, axis=0)
    lapses = np.where(np.isnan(changes), np.nan, (times[1:, None] - times[before]) / np.ptp(times))
    count = (~np.isnan(changes)).sum(axis=0)
    period = np.nansum(lapses, axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        trend = np.nansum(changes, axis=0) / period
        variance = np.nansum((changes - trend * lapses) ** 2 / lapses, axis=0) / (count - 1)
        chance = 2 * stdtr(count - 1, -np.abs(trend) / np.sqrt(variance / period))
    # A census before and after has no scatter to judge by, so its change stands.
    return np.where(((chance < rate) | (len(times) == 2)) & (np.abs(trend) > 1e-9), np.sign(trend), 0)


def _chance_of_drifting_out(times: np.ndarray, logs: np.ndarray, last_seen: np.ndarray) -> np.ndarray:
    """The chance that drift alone takes each strategy from its first count to none as soon (Feller 1951).

    Under drift the square root of any count wanders equally fast, so all the strategies show how fast.
    """
    roots = np.where(np.isfinite(logs), np.exp(logs / 2), np.nan)
    wander = np.diff(roots, axis=0) / np.sqrt(np.diff(times))[:, None]
    if len(times) == 2 or np.isnan(wander).all():
        return np.zeros(len(last_seen))
    spread = np.nanmedian(np.abs(wander)) / ndtri(0.75)  # the median, since selection moves some far
    first = np.isfinite(logs).argmax(axis=0)
    lifetime = times[np.minimum(last_seen + 1, len(times) - 1)] - times[first]
    return np.exp(-np.exp(logs[first, range(len(first))]) / np.maximum(2 * spread**2 * lifetime, 1e-30))


def read_pairs(table: Table, burn_in: float) -> pd.DataFrame:
    """Winners and losers from a long or wide table. Strategies meet only within one `trial`."""
    records = _records(table)
    pairs = []
    undecided = 0
    untested = False
    for _, trial in records.groupby("trial", sort=False):
        times, strategies = trial["time"].nunique(), trial["strategy"].nunique()
        if times * strategies**2 > 2 * MAX_COMPARISONS or strategies > MAX_STRATEGIES:
            raise InputError(
                f"{table.source} is over the limit of {MAX_STRATEGIES:,} strategies, or {MAX_COMPARISONS:,} "
                "pairs times censuses. Thin the censuses, or split the strategies with a column 'trial'."
            )
        if times < 2 or strategies < 2:
            raise InputError(f"{table.source} needs two strategies and two times, at least, in each trial.")
        wide = trial.pivot(index="time", columns="strategy", values="abundance")
        with np.errstate(divide="ignore"):
            winner, loser, unsure = rank_pairs(wide.index.to_numpy(), np.log(wide.to_numpy()), burn_in)
        pairs.append(pd.DataFrame({"winner": wide.columns[winner], "loser": wide.columns[loser]}))
        undecided = undecided + unsure
        untested = untested or times == 2
    ranked = pd.concat(pairs, ignore_index=True)
    if ranked.empty:
        raise InputError(
            f"{table.source}: no strategy gains clearly on another. Use a longer record, or lower "
            f"{option('burn_in')}."
        )
    by_drift = f"drift alone would rank up to {SIGNIFICANCE * (len(ranked) + undecided):.3g}"
    table.note(
        f"{len(ranked):,} pairs were ranked from abundances, and {undecided:,} had no clear trend; "
        f"{'two censuses cannot tell a trend from drift' if untested else by_drift}. The weights are "
        "log-odds of outgrowing a rival, not growth rates."
    )
    return ranked.assign(drawn=False)


def _records(table: Table) -> pd.DataFrame:
    table, clock = time_column(table, TIME)
    trial = table.column(TRIAL)
    assert clock
    if table.text(clock).str.contains(r"\d[-/.]\d+[-/.]\d|[A-Za-z]{3}", na=False).any():
        dates = table.times(clock, allow_missing=False)
        times = (dates - dates.min()).dt.total_seconds().to_numpy()
    else:
        times = table.numbers(clock, allow_missing=False)
    base = pd.DataFrame({"row": np.arange(len(table)), "time": times})
    base["trial"] = np.asarray(table.labels(trial)) if trial else ""
    if table.candidates(ABUNDANCE) and table.candidates(STRATEGY):
        names = pd.Series(np.asarray(table.labels(table.needed(STRATEGY)))).replace("", None)
        records = base.assign(strategy=names, abundance=read_catches(table, table.needed(ABUNDANCE)).values)
    else:
        # A census's effort is the same for all its strategies, so it cancels from their ratios.
        if not table.column(roles.EFFORT):
            table.ask_about(roles.EFFORT)
        columns = [column for column in named_columns(table) if column not in table.usage.used]
        columns = [c for c in columns if table.cells[c].str.contains(r"\d").any()]  # not remarks
        columns = [column for column in columns if name_key(column) not in ("total", "sum")]
        if len(columns) < 2:
            cure = f"Or name two with {table.naming(STRATEGY)} and {table.naming(ABUNDANCE)}."
            raise InputError(f"{table.source} needs a column of abundances for each strategy. {cure}")
        records = pd.concat(
            [base.assign(strategy=c, abundance=table.numbers(c, unit="count")) for c in columns]
        )
    problems = {
        "has no strategy. Name it.": records["strategy"].isna(),
        "has a negative abundance. Give counts or densities, not their logarithms.": records["abundance"] < 0,
        f"repeats a time. Tell replicates apart with {table.naming(TRIAL)}.": records.duplicated(
            ["trial", "time", "strategy"]
        ),
    }
    for problem, wrong in problems.items():
        if wrong.any():
            raise InputError(f"{table.place(int(records['row'].iloc[wrong.argmax()]))} {problem}")
    return records
