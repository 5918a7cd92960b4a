"""The few values that lie so far from a fit that they must be slips, such as a lost minus sign."""

import numpy as np
from scipy import special

_FAR = 8.0  # standard deviations; strays among real feathers and water samples reach 7
_GAP = 2.0  # times the next largest residual, which tells a slip from the end of a heavy tail
_CHANCE = 1e-5  # of calling a normal value wild, where few values leave the scatter in doubt
_MOST_SHARE = 0.1  # of the values; more than that are a second population
_POINTS_FITTED = 500  # enough for a line, which takes time in the square of their number


def wild_residuals(residuals: np.ndarray) -> np.ndarray:
    """A mask of the wild ones among the residuals of a fit that they did not pull.

    >>> wild_residuals(np.r_[np.linspace(-1, 1, 20), 30]).nonzero()[0].tolist()
    [20]
    """
    order = np.argsort(-np.abs(residuals))
    sizes = np.abs(residuals[order])
    wild = np.zeros(len(sizes), bool)
    for count in range(1, min(int(_MOST_SHARE * len(sizes)) + 2, len(sizes) - 4)):
        rest = sizes[count:]
        freedom = len(rest) - 2
        if sizes[count - 1] > _GAP * rest[0] > 0:
            limit = max(_FAR, -special.stdtrit(freedom, _CHANCE / len(sizes)))
            wild[order[:count]] |= sizes[count - 1] > limit * np.sqrt(rest @ rest / freedom)
    return wild


def line_residuals(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Residuals from the line of repeated medians (Siegel 1982), which wild values do not pull."""
    from scipy.stats import siegelslopes

    some = slice(None, None, len(x) // _POINTS_FITTED + 1)
    residuals = y - (siegelslopes(y[some], x[some])[0] * x if np.ptp(x[some]) else 0)
    return residuals - np.median(residuals)
