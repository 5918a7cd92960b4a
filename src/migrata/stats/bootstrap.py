"""The bootstrap, as weights: a replicate of any weighted statistic is then one row of a matrix product."""

import numpy as np
from numpy.typing import ArrayLike

from migrata.stats.intervals import percentile_interval

REPLICATES = 1000
_WEIGHTS_AT_ONCE = 2**22


def bootstrap_weights(
    groups: ArrayLike | int, rng: np.random.Generator, replicates: int = REPLICATES, *, bayesian: bool = False
) -> np.ndarray:
    """Weights by (replicate, row), with a mean of 1. Rows of one group are drawn together.

    `groups` labels each row, or counts rows that stand alone. A weight is how often the group was drawn
    or, if `bayesian`, Rubin's (1981) smooth weight, under which no group is ever missing.
    """
    codes = np.arange(groups) if isinstance(groups, int | np.integer) else _codes(groups)
    count = codes.max() + 1
    if bayesian:
        return rng.exponential(size=(replicates, count))[:, codes]
    return rng.multinomial(count, np.full(count, 1 / count), replicates)[:, codes]


def bootstrap_means(
    values: ArrayLike,
    rng: np.random.Generator,
    groups: ArrayLike | None = None,
    replicates: int = REPLICATES,
    *,
    bayesian: bool = False,
) -> np.ndarray:
    """Replicates, along the first axis, of the mean of the rows of `values`."""
    values = np.asarray(values, float)
    codes = np.arange(len(values)) if groups is None else _codes(groups)
    sizes = np.bincount(codes)
    sums = np.zeros((len(sizes), values[0].size))
    np.add.at(sums, codes, values.reshape(len(values), -1))
    means = []
    step = max(_WEIGHTS_AT_ONCE // len(sizes), 1)
    for done in range(0, replicates, step):
        weights = bootstrap_weights(len(sizes), rng, min(step, replicates - done), bayesian=bayesian)
        means.append(weights @ sums / (weights @ sizes)[:, None])
    return np.concatenate(means).reshape(replicates, *values.shape[1:])


def bootstrap_interval(
    values: ArrayLike, rng: np.random.Generator, groups: ArrayLike | None = None, *, bayesian: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The 95% percentile interval for the mean of the rows of `values`."""
    return percentile_interval(bootstrap_means(values, rng, groups, bayesian=bayesian))


def _codes(groups: ArrayLike) -> np.ndarray:
    return np.unique(np.asarray(groups), return_inverse=True)[1]
