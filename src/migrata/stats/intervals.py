"""Uncertainty of shares and means."""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

Z95 = NormalDist().inv_cdf(0.975)
"""The standard errors to each side of a 95% interval: 1.96."""
SIGNIFICANCE = 0.05
"""The p-value below which a test tells, to match the 95% intervals."""


def wilson(successes: ArrayLike, trials: ArrayLike, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's (1927) interval for a binomial share. With no trials it is 0 to 1."""
    z = NormalDist().inv_cdf(0.5 + level / 2)
    hits = np.asarray(successes, float)
    total = np.asarray(trials, float)
    centre = (hits + z * z / 2) / (total + z * z)
    half = z * np.sqrt(hits * (total - hits) / np.maximum(total, 1) + z * z / 4) / (total + z * z)
    return np.where(hits > 0, centre - half, 0.0), np.where(hits < total, centre + half, 1.0)


def percentile_interval(replicates: ArrayLike, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
    """The central interval of bootstrap replicates, which run along the first axis."""
    low, high = np.nanquantile(np.asarray(replicates, float), [0.5 - level / 2, 0.5 + level / 2], axis=0)
    return low, high


def weighted_quantiles(values: ArrayLike, weights: ArrayLike, shares: list[float]) -> np.ndarray:
    """With equal weights they are NumPy's usual ones, which interpolate."""
    values = np.asarray(values)
    weights = np.asarray(weights)
    if np.ptp(weights) == 0:
        return np.quantile(values, shares)
    return np.quantile(values, shares, weights=weights, method="inverted_cdf")


def t_margin(standard_error: ArrayLike, freedom: ArrayLike, level: float = 0.95) -> np.ndarray:
    """Half the width of Student's interval. It is NaN without degrees of freedom."""
    from scipy.special import stdtrit

    return stdtrit(np.asarray(freedom, float), 0.5 + level / 2) * np.asarray(standard_error, float)


def mean_interval(
    values: ArrayLike, groups: ArrayLike | None = None, level: float = 0.95
) -> tuple[float, float]:
    """Student's interval for a mean: NaN for one value, and wider where values of a group are alike."""
    values = np.asarray(values, float)
    count = len(values) if groups is None else len(np.unique(np.asarray(groups)))
    if count < 2:
        return np.nan, np.nan
    margin = t_margin(standard_error(values, groups), count - 1, level)
    return float(values.mean() - margin), float(values.mean() + margin)


def standard_error(values: ArrayLike, groups: ArrayLike | None = None) -> float:
    """The standard error of a mean. With groups it is clustered, but never below that of single values."""
    values = np.asarray(values, float)
    deviations = values - values.mean()
    count = len(values)
    variance = deviations @ deviations * count / max(count - 1, 1)
    if groups is not None:
        sums = np.bincount(np.unique(np.asarray(groups), return_inverse=True)[1], deviations)
        variance = max(variance, sums @ sums * len(sums) / max(len(sums) - 1, 1))
    return float(np.sqrt(variance) / count)


def grouped_quantile(
    values: ArrayLike, weights: ArrayLike, groups: ArrayLike, count: int, level: float
) -> np.ndarray:
    """For each of `count` groups, the least value with this share of the weight at or below it; or NaN."""
    order = np.lexsort((np.asarray(values), np.asarray(groups)))
    order = order[np.asarray(weights)[order] > 0]
    group = np.asarray(groups, np.intp)[order]
    weight = np.asarray(weights, float)[order]
    totals = np.bincount(group, weight, count)
    filled = totals > 0
    # Each group's shares add up to 1, so a small group is not lost in the rounding of a large one.
    places = np.searchsorted(np.cumsum(weight / totals[group]), np.arange(filled.sum()) + level - 1e-9)
    found = np.full(count, np.nan)
    found[filled] = np.asarray(values)[order[places]]
    return found
