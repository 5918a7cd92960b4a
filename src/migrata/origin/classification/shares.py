"""Mixture shares as tables, over the whole catch, by cohort and by stratum, where the catch supports them."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from migrata.origin import columns
from migrata.origin.classification import mixture
from migrata.origin.classification.comparison import ComparedClassifiers
from migrata.origin.classification.reading import Baseline, Fish
from migrata.origin.classification.strata import heading
from migrata.stats.intervals import percentile_interval, wilson

_FISH_OF_PRIOR = 10  # the overall shares count as this many fish in each stratum's prior
_WIDEST = 0.5  # of an interval that says something
_BLURRED = 2.5  # times as wide as if every fish's group were known, the tracers are the cause


@dataclass(frozen=True)
class MixtureShares:
    """Where a share is not `determined` it is NaN, and only its interval stands."""

    overall: pd.DataFrame
    by_cohort: pd.DataFrame | None
    by_stratum: pd.DataFrame | None
    priors: np.ndarray
    """For each fish, the shares of its stratum or else its cohort, drawn towards the overall ones."""


def estimate_shares(
    baseline: Baseline,
    compared: ComparedClassifiers,
    catch: Fish,
    judged: pd.DataFrame,
    strata: pd.DataFrame,
    counts: np.ndarray,
    replicates: int,
    rng: np.random.Generator,
) -> MixtureShares:
    """Shares among the fish of the catch that the mask `counts` picks."""
    known = baseline.fish
    assigned = columns.codes_of(judged["assigned"], baseline.groups)

    @cache
    def solve(cohort: int, rows: tuple[int, ...]) -> np.ndarray:
        same = (known.cohort == cohort) | (cohort < 0)
        chance = compared.held_out["ensemble"] if cohort >= 0 else compared.held_out_pooled
        reference = mixture.Reference(chance[same], known.group[same], known.unit[same])
        by_fold = compared.unknown_by_fold[:, rows]
        return mixture.share_replicates(by_fold, reference, replicates, rng, catch.unit[list(rows)])

    def table(rows: np.ndarray) -> pd.DataFrame:
        cohorts, sizes = np.unique(catch.cohort[rows], return_counts=True)
        parts = [solve(code, tuple(rows[catch.cohort[rows] == code].tolist())) for code in cohorts]
        # Cohorts are averaged before shares are held to 0 to 1, which would inflate a rare group.
        drawn = np.average(parts, axis=0, weights=sizes)
        found = pd.DataFrame(mixture.summarise(drawn), pd.Index(baseline.groups, name="group"))
        tally = np.bincount(assigned[rows] + 1, minlength=len(baseline.groups) + 1)[1:]
        determined = _determined(drawn, len(rows))
        return found.assign(
            share=found["share"].where(determined),
            determined=determined,
            fish=len(rows),
            assigned=tally,
            counted_share=tally / tally.sum() if tally.any() else np.nan,
            uncorrected_share=np.where(determined, mixture.likeliest_shares(compared.unknown[rows]), np.nan),
        )

    overall = table(np.flatnonzero(counts))
    pooled = (overall["share"] * overall["fish"]).to_numpy() + 1
    pooled /= pooled.sum()
    priors = np.tile(pooled, (len(catch), 1))

    def tables_by(labels: pd.DataFrame) -> pd.DataFrame | None:
        parts = []
        for key, own in labels[counts].groupby(list(labels), observed=True) if labels.shape[1] else ():
            rows = own.index.to_numpy()
            shares = table(rows)
            if shares["determined"].all():
                priors[rows] = pooled + shares["share"].to_numpy() * len(rows) / _FISH_OF_PRIOR
            named = pd.DataFrame(dict(zip(map(heading, labels), key, strict=True)), range(len(shares)))
            parts.append(named.join(shares.reset_index()))
        return pd.concat(parts, ignore_index=True) if parts else None

    cohorts = pd.Series(judged["cohort"].to_numpy()).replace("", None)
    by_cohort = tables_by(
        pd.DataFrame({"cohort": pd.Categorical(cohorts, columns.in_order(judged["cohort"]))})
    )
    return MixtureShares(overall, by_cohort, tables_by(strata.reset_index(drop=True)), priors)


def _determined(drawn: np.ndarray, fish: int) -> np.ndarray:
    """False where a share's interval is wide, and far wider than the size of the catch alone would make it.

    The width is taken before shares are held to 0 to 1, which can press a wild estimate against a bound.
    """
    low, high = percentile_interval(drawn[1:])
    return high - low <= max(_WIDEST, _BLURRED * np.ptp(wilson(fish / 2, fish)))
