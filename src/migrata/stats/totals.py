"""Intervals for a total over random particles, from the spread between like groups of them."""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from migrata.stats.intervals import Z95


def variance_between(totals: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """That of the sum of `totals` [..., group], each expected to be in proportion to its group's size.

    One group alone gives NaN, unless its total is 0.
    """
    shares = sizes / np.maximum(sizes.sum(axis=-1, keepdims=True), np.finfo(float).tiny)
    squares = ((totals - shares * totals.sum(axis=-1, keepdims=True)) ** 2).sum(axis=-1)
    freedom = 1 - (shares**2).sum(axis=-1)
    return np.where(totals.any(axis=-1), squares / np.where(freedom > 1e-9, freedom, np.nan), 0)


def total_interval(
    totals: np.ndarray, variances: np.ndarray, freedom: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """The 95% gamma interval of Fay and Feuer (1997), which holds where few particles make up a total.

    The variance has so many degrees of `freedom`, and is widened as by Student's t. A total of 0 says nothing
    of how much a particle might have added, and so has no upper end.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        widened = variances * (scipy.special.stdtrit(freedom, 0.975) / Z95) ** 2
        grain = np.maximum(widened / totals, totals * 1e-12)  # what a typical particle adds
        low = scipy.special.gammaincinv(totals / grain, 0.025) * grain
        high = scipy.special.gammaincinv(totals / grain + 1, 0.975) * grain
    return np.where(totals > 0, low, 0), high
