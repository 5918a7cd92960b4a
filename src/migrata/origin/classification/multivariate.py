"""Classical tests on the tracers: MANOVA, pairwise comparisons, and how typical a fish is of a group."""

from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import fdtrc

from migrata.origin.classification.reading import Fish
from migrata.origin.columns import in_order

_TEST = ["df", "pillai", "F", "df1", "df2", "p"]


def manova(
    values: ArrayLike, group: ArrayLike, cohort: ArrayLike | None = None, sequential: bool = True
) -> pd.DataFrame:
    """Pillai's trace for group, cohort and their interaction. A term that cannot be estimated has no row.

    Args:
        values: Tracers as (fish, tracer), in any units.
        group: Each fish's group.
        cohort: Each fish's year class, for a two-way analysis.
        sequential: Sums of squares are sequential with the group first, or else of type II.

    Returns:
        A row for each `term`, with `pillai`, its `F`, the degrees of freedom and `p`.

    Example:
        >>> manova([1, 2, 3, 5, 6, 7], list("aaabbb"))["F"].round(1).tolist()
        [24.0]
    """
    values = np.asarray(values, float).reshape(len(np.asarray(group)), -1)
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    groups = pd.factorize(np.asarray(group))[0]
    nothing = _residuals(values, 0 * groups)
    by_group = _residuals(values, groups)
    steps = {"group": (nothing, by_group)}
    full = by_group
    if cohort is not None:
        cohorts = pd.factorize(np.asarray(cohort))[0]
        additive = _residuals(values, groups, cohorts)
        full = _residuals(values, groups * (cohorts.max() + 1) + cohorts)
        if not sequential:
            steps["group"] = (_residuals(values, cohorts), additive)
        steps |= {"cohort": (by_group, additive), "group:cohort": (additive, full)}
    rows = [
        {"term": term, **_pillai(before[0] - after[0], before[1] - after[1], *full)}
        for term, (before, after) in steps.items()
        if before[1] > after[1]
    ]
    return pd.DataFrame(rows, columns=["term", *_TEST])


def pairwise(values: np.ndarray, group: np.ndarray, cohort: np.ndarray | None = None) -> pd.DataFrame:
    """Hotelling's test of each pair of groups, over all fish and within each cohort.

    `p_adjusted` is Bonferroni's, over the pooled tests and over those within cohorts, separately.
    """
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    subsets = [("all", True, np.ones(len(group), bool))]
    if cohort is not None:
        subsets += [(name, False, cohort == name) for name in in_order(cohort)]
    rows = []
    for name, pooled, inside in subsets:
        for first, second in combinations(in_order(group[inside]), 2):
            pair = inside & ((group == first) | (group == second))
            side = (group[pair] == second).astype(int)
            total = _residuals(values[pair], 0 * side)
            error = _residuals(values[pair], side)
            names = {"cohort": name, "pooled": pooled, "first": first, "second": second, "fish": pair.sum()}
            rows.append(names | _pillai(total[0] - error[0], 1, *error))
    table = pd.DataFrame(rows)
    table["p_adjusted"] = (table["p"] * table.groupby("pooled")["p"].transform("count")).clip(upper=1)
    return table.drop(columns=["pooled", "df"])


def typicality(baseline: Fish, unknown: Fish, groups: int) -> np.ndarray:
    """The chance that a new member of each group lies further from its centre, as (fish, group).

    A fish of a known cohort is measured from that cohort's centre.
    """
    scale = baseline.values.std(axis=0)
    tracers = len(scale)
    chance = np.zeros((len(unknown), groups))
    for by_cohort in np.unique(unknown.cohort >= 0):
        known = baseline[baseline.cohort >= 0] if by_cohort else baseline.without_cohorts()
        asked = (unknown.cohort >= 0) == by_cohort
        values = known.values / scale
        cell = (known.cohort + 1) * groups + known.group
        centres = pd.DataFrame(values).groupby(cell).mean()
        sizes = np.bincount(cell)
        for group in range(groups):
            scatter, df = _residuals(values[known.group == group], cell[known.group == group])
            if df < 2 * tracers + 2 or np.linalg.matrix_rank(scatter) < tracers:
                scatter, df = _residuals(values, cell)  # too few fish for a covariance of their own
            home = (unknown.cohort[asked] + 1) * groups + group
            offset = unknown.values[asked] / scale - centres.loc[home].to_numpy()
            squared = np.sum(offset @ np.linalg.pinv(scatter) * offset, axis=1) / (1 + 1 / sizes[home])
            spare = max(df - tracers + 1, 1)
            chance[asked, group] = fdtrc(tracers, spare, np.maximum(squared, 0) * spare / tracers)
    return chance


def _residuals(values: np.ndarray, *factors: np.ndarray) -> tuple[np.ndarray, int]:
    """The scatter left by additive factors, and its degrees of freedom."""
    design = np.hstack([factor[:, None] == np.unique(factor) for factor in factors]).astype(float)
    effects, _, rank, _ = np.linalg.lstsq(design, values, rcond=1e-10)
    left = values - design @ effects
    return left.T @ left, len(values) - int(rank)


def _pillai(effect: np.ndarray, df: int, error: np.ndarray, error_df: int) -> dict[str, float]:
    tracers = len(error)
    if error_df < tracers or np.linalg.matrix_rank(error, tol=1e-10) < tracers:
        return dict.fromkeys(_TEST, np.nan) | {"df": df}
    trace = float(np.trace(np.linalg.solve(effect + error, effect)))
    smaller = min(tracers, df)
    df1 = tracers * df
    df2 = smaller * (error_df - tracers + smaller)
    ratio = df2 / df1 * trace / (smaller - trace)
    return dict(zip(_TEST, (df, trace, ratio, df1, df2, fdtrc(df1, df2, max(ratio, 0))), strict=True))
