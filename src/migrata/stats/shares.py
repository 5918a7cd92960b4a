"""Shares of animals counted by particles of any weight, with intervals that match the spread between seeds.

The weights are fixed by the release, so only each particle's fate and survival are random. Their variance and
skew are measured among like particles. The interval is Wilson's, with those in place of the binomial's.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from migrata.stats.intervals import Z95, t_margin, wilson

_FEWEST_ALIKE = 10  # particles that give a variance of their own
_LEAST = np.finfo(float).tiny
_POOLED = 50  # of those that have no such company: enough for a variance, and few enough to be alike


class Shares(NamedTuple):
    """Fractions, and the ends of their 95% intervals."""

    share: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def only(self, rows: ArrayLike) -> "Shares":
        """Those at these places."""
        return Shares(*(values[np.asarray(rows, int)] for values in self))


def plain_shares(hits: ArrayLike, trials: ArrayLike) -> Shares:
    """Of particles that each count once, with Wilson's interval. Without trials a share is NaN."""
    return Shares(hits / np.where(np.greater(trials, 0), trials, np.nan), *wilson(hits, trials))


def clustered_interval(
    share: float, count: float, clusters: int, shares: ArrayLike, counts: ArrayLike, freedom: float
) -> tuple[float, float]:
    """The 95% interval of a share of `count` particles that lie in so many `clusters`, such as dates.

    How alike a cluster's particles are is measured in other clusters' `shares`, which have these `counts` and
    degrees of `freedom`. The interval is Wilson's for the effective count, after Korn and Graubard (1998).
    """
    shares = np.asarray(shares, float)
    binomial = shares.mean() * (1 - shares.mean())
    by_chance = np.mean(1 / np.maximum(counts, 2))
    likeness = 0.0
    if len(shares) > 1 and binomial > 0:
        likeness = np.clip((shares.var(ddof=1) / binomial - by_chance) / (1 - by_chance), 0, 1)
    unsure = (t_margin(1, freedom) / Z95) ** 2
    effective = max(count / (1 + (count / clusters - 1) * likeness * unsure), min(clusters, count))
    low, high = wilson(share * effective, effective)
    return float(low), float(high)


def strata_of(*keys: np.ndarray) -> np.ndarray:
    """Number the particles' strata: those that agree in every key, or else neighbours in the keys' order.

    No stratum spans two values of the first key.
    """
    order = np.lexsort(keys[::-1])
    differs = np.array([np.r_[True, key[order][1:] != key[order][:-1]] for key in keys])
    starts = differs[0].copy()
    for changes in np.logical_or.accumulate(differs):
        run = np.cumsum(changes) - 1
        large = np.bincount(run)[run] >= _FEWEST_ALIKE
        starts |= changes & (large | np.roll(large, 1))
    stretch = np.cumsum(starts) - 1
    size = np.bincount(stretch)[stretch]
    rank = np.arange(len(order)) - np.flatnonzero(starts)[stretch]
    parts = np.where(large, 1, np.maximum(size // _POOLED, 1))
    starts |= np.diff(rank * parts // size, prepend=0) > 0
    strata = np.empty(len(order), np.intp)
    strata[order] = np.cumsum(starts) - 1
    return strata


def weighted_shares(
    weights: np.ndarray,
    survival: np.ndarray,
    strata: np.ndarray,
    groups: np.ndarray,
    outcomes: np.ndarray,
    group_of_outcome: np.ndarray,
) -> Shares:
    """For each outcome, the share of its group's animals that lived to meet it. An empty group gives NaN.

    The first five arrays have a value for each particle. One that met none of the outcomes has -1.
    """
    count = len(group_of_outcome)

    def of_group(values: np.ndarray) -> np.ndarray:
        return np.bincount(groups, values, group_of_outcome.max(initial=0) + 1)[group_of_outcome]

    met = outcomes >= 0
    lived = survival[met]
    outcomes = outcomes[met]
    # A cell is an outcome within a stratum.
    cells, cell_of = np.unique(strata[met] * count + outcomes, return_inverse=True)
    stratum, outcome = np.divmod(cells, count)
    mass, squares, cubes = (np.bincount(strata, weights**power)[stratum] for power in (1, 2, 3))
    mass = np.maximum(mass, _LEAST)
    mean, square, cube = (
        np.bincount(cell_of, weights[met] * lived**power, len(cells)) / mass for power in (1, 2, 3)
    )
    freedom = 1 - squares / np.maximum(mass**2, _LEAST)  # Bessel's correction, which a lone particle lacks
    second = np.where(freedom > 1e-9, np.maximum(square - mean**2, 0) / np.maximum(freedom, 1e-9), square)
    third = cube - 3 * mean * square + 2 * mean**3
    released = of_group(weights)
    settled = np.bincount(outcomes, weights[met] * lived, count)
    with np.errstate(invalid="ignore", divide="ignore"):
        share = np.minimum(settled / released, 1)
        variance = np.bincount(outcome, squares * second, count)
        grain = of_group(weights**2) / released**2
        variance = variance * (1 - grain) / released**2  # so that equal particles give Wilson's interval
        skew = np.bincount(outcome, cubes * third, count) / released**3
        slope = np.where(variance > (1e-6 * share) ** 2, skew / variance, 0)  # smaller ones are rounding
        usual = np.bincount(outcomes, weights[met] * lived**2, count) / settled
        # An outcome that nobody met is given the best survival that any other has.
        usual = np.where(settled > 0, usual, lived.max(initial=0) or 1.0)
        return _score_interval(share, variance, slope, usual, grain)


def _score_interval(
    share: np.ndarray, variance: np.ndarray, slope: np.ndarray, survival: np.ndarray, grain: np.ndarray
) -> Shares:
    """The shares that lie within 1.96 of their own standard errors of the one that was found.

    At a distance d the variance is `variance + slope d - grain d**2`, where `grain` is one over Kish's (1965)
    effective number. Each side is at least as wide as Wilson's would be with no spread at all, since a fate
    that no particle met may still be possible.
    """
    square = Z95**2
    shrink = 1 + square * grain

    def reach(slope: np.ndarray, unmet: np.ndarray) -> np.ndarray:
        middle = square * slope / 2
        return (
            np.maximum(np.sqrt(middle**2 + shrink * square * variance) + middle, square * grain * unmet)
            / shrink
        )

    # Going down, the variance cannot run out before the share does.
    below = reach(-np.fmin(slope, variance / share), share)
    above = reach(slope, survival - share)
    return Shares(share, np.maximum(share - below, 0), np.minimum(share + above, 1))


def by_companies(
    shares: Shares,
    weights: np.ndarray,
    companies: np.ndarray,
    groups: np.ndarray,
    group_of_outcome: np.ndarray,
) -> Shares:
    """With intervals that hold even if all the particles of each company meet one fate.

    They are Wilson's, for the number of equal companies that a group's are worth (Kish 1965).
    """
    count = group_of_outcome.max(initial=0) + 1
    stride = companies.max(initial=0) + 1
    parts, part_of = np.unique(groups.astype(np.int64) * stride + companies, return_inverse=True)
    sizes = np.bincount(part_of, weights)
    mass, squares = (np.bincount(parts // stride, sizes**power, count)[group_of_outcome] for power in (1, 2))
    trials = mass**2 / np.maximum(squares, _LEAST)
    low, high = wilson(np.nan_to_num(shares.share) * trials, trials)
    return Shares(shares.share, np.minimum(shares.low, low), np.maximum(shares.high, high))


def equivalent_count(share: ArrayLike, low: ArrayLike, high: ArrayLike) -> np.ndarray:
    """The number of plain particles whose Wilson interval reaches as far from this share toward one half."""
    end = np.where(np.less(share, 0.5), high, low)
    return Z95**2 * end * (1 - end) / np.maximum((end - share) ** 2, _LEAST)
