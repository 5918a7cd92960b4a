"""Whether a catch is any mixture of the baseline's groups.

If it is, the catch's mean of any function of the tracers is that mixture of the groups' means. The functions
used are the smoothest few that a Gaussian kernel allows, so no group is taken to be normal.
"""

import numpy as np
import pandas as pd
from scipy import optimize, special

from migrata.origin.classification.reading import Fish
from migrata.stats.likeness import Scatter, codes

_LANDMARKS = 200  # fish, from which the kernel's first few components are found well enough
_MOST_FUNCTIONS = 9  # rougher ones add degrees of freedom, and little power
_FISH_A_FUNCTION = 8  # so that each function's mean is near enough to normal
_STRAYS = 0.05  # the share of fish like no group that a sound catch may hold


def mixture_p(
    baseline: Fish, catch: Fish, chance: np.ndarray, strangers: int, rng: np.random.Generator
) -> float:
    """The p-value of the catch, whose fish have these probabilities of each group.

    `strangers` counts further fish that are like no group. Each cohort is set against its own baseline, and
    fish of one unit, such as a station, count for less as far as they are alike.
    """
    found = []
    for cohort in np.unique(catch.cohort):
        own = catch.cohort == cohort
        found.append(
            _one_cohort(baseline[(baseline.cohort == cohort) | (cohort < 0)], catch[own], chance[own], rng)
        )
    # One bad cohort counts, and so do several doubtful ones (Fisher's method).
    each = np.maximum([p for p in found if p is not None] or [1.0], 1e-300)
    p = min(each.min() * len(each), special.chdtrc(2 * len(each), -2 * np.log(each).sum())) * min(
        len(each), 2
    )
    too_strange = special.bdtrc(strangers - 1, len(catch) + strangers, _STRAYS) if strangers > 2 else 1.0
    return float(min(p, too_strange, 1))


def _one_cohort(baseline: Fish, catch: Fish, chance: np.ndarray, rng: np.random.Generator) -> float | None:
    """A minimum chi-squared test, or None where the fish are too few."""
    groups = chance.shape[1]
    count = min(_MOST_FUNCTIONS + groups, min(len(baseline), 2 * len(catch)) // _FISH_A_FUNCTION + groups - 1)
    if count < groups:
        return None
    known, caught = np.split(_functions(baseline, catch, count, rng), [len(baseline)])
    member = np.eye(groups)[baseline.group]
    means = member.T @ known / member.sum(axis=0)[:, None]
    fish = member.sum(axis=0) / _design_effect(known, baseline.group, baseline.unit)
    caught_fish = len(catch) / _design_effect(caught, chance.argmax(axis=1), catch.unit)
    # The catch adds to each group's covariance, since a small baseline may have missed its tails.
    both, weights = np.vstack([known, caught]), np.vstack([member, chance])
    covariances = np.array([np.atleast_2d(np.cov(both.T, aweights=weight)) for weight in weights.T])
    shares = chance.mean(axis=0)
    for _ in range(3):
        covariance = np.tensordot(shares / caught_fish + shares**2 / fish, covariances, 1)
        # A ridge keeps it invertible, and fades faster than the sampling error does.
        covariance += 0.1 * np.eye(len(covariance)) / min(caught_fish, fish.sum()) ** 1.5
        gaps = np.linalg.solve(np.linalg.cholesky(covariance), (means - caught.mean(axis=0)).T)
        # Least squares on the simplex: the last row holds the sum near 1, and rescaling makes it exact.
        found = optimize.nnls(np.vstack([gaps, np.ones(groups)]), np.r_[np.zeros(len(gaps)), 1])[0]
        shares = (found / found.sum() + shares) / 2
    misfit = np.sum((gaps @ found / found.sum()) ** 2)
    return float(special.chdtrc(max(len(gaps) - np.count_nonzero(found) + 1, 1), misfit))


def _functions(baseline: Fish, catch: Fish, count: int, rng: np.random.Generator) -> np.ndarray:
    """The first kernel principal components of all the fish, standardised."""
    from scipy.spatial.distance import cdist

    values = np.vstack([baseline.values, catch.values])
    offsets = (
        baseline.values - pd.DataFrame(baseline.values).groupby(baseline.group).transform("mean").to_numpy()
    )
    # The ridge stops a direction in which fish barely differ from being stretched without limit.
    spreads, axes = np.linalg.eigh(np.atleast_2d(np.corrcoef(offsets.T) + 0.02 * np.eye(values.shape[1])))
    points = values / offsets.std(axis=0) @ axes / np.sqrt(spreads)
    squares = cdist(points, rng.permutation(points)[:_LANDMARKS], "sqeuclidean")
    kernel = np.exp(-squares / max(min(np.median(squares), 4 * values.shape[1] + 4), 1e-9))
    kernel -= kernel.mean(axis=0)
    sizes, axes = np.linalg.eigh(kernel.T @ kernel / len(kernel))
    kept = np.flatnonzero(sizes > 1e-5 * sizes[-1])[-count:]
    return kernel @ axes[:, kept] / np.sqrt(sizes[kept])


def _design_effect(values: np.ndarray, group: np.ndarray, unit: np.ndarray) -> float:
    """How many fish it takes to tell as much as one independent fish (Kish 1965)."""
    sets = codes(group, unit)
    if sets.max() + 1 == len(sets):
        return 1.0
    correlation = Scatter(values, codes(group)).likeness(sets).correlation
    return 1 + max(correlation, 0) * (np.bincount(sets)[sets].mean() - 1)
