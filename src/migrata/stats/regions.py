"""Likely regions: the cells of highest probability per unit area."""

import numpy as np
from numpy.typing import ArrayLike

from migrata.core.compiling import kernel
from migrata.core.errors import InputError

_BINS = 1024
ROUNDING = 1e-9  # a sum that falls short of its target by this share has reached it


def smallest_region(probability: ArrayLike, area: ArrayLike, level: float) -> np.ndarray:
    """Find the cells that hold a share of the probability in the least area.

    Cells enter in order of probability per area, equal ones in the order given.

    Args:
        probability: Of each cell. They need not sum to 1, and NaN marks a cell that is not on the map.
        area: Of each cell, in any one unit.
        level: The share to hold, above 0 and up to 1.

    Returns:
        A mask of the cells, shaped as `probability`.

    Example:
        >>> smallest_region([0.1, 0.6, 0.3], [1, 1, 1], 0.9)
        array([False,  True,  True])
    """
    probability, area = np.broadcast_arrays(np.asarray(probability, float), np.asarray(area, float))
    cells = np.flatnonzero(probability > 0)
    mass, size = probability.ravel()[cells], area.ravel()[cells]
    if not 0 < level <= 1:
        raise InputError(f"A region holds a probability above 0 and up to 1, not {level}.")
    if not len(cells) or (probability < 0).any() or not np.isfinite(mass).all() or not (size > 0).all():
        raise InputError(
            "A region needs finite probabilities, some above zero and none below, on cells with area."
        )
    order = np.argsort(-mass / size, kind="stable")
    held = np.cumsum(mass[order])
    count = len(cells) if level == 1 else np.searchsorted(held, level * held[-1] * (1 - ROUNDING)) + 1
    inside = np.zeros(probability.size, bool)
    inside[cells[order[:count]]] = True
    return inside.reshape(probability.shape)


@kernel
def cutoff(score: np.ndarray, weight: np.ndarray, share: float) -> float:
    """The highest score such that cells at or above it hold `share` of the weight. Scores must be finite.

    It narrows down one histogram bin at a time, since sorting a large map for every fish is too slow.
    """
    target = -1.0
    while True:
        low = high = np.float64(score[0])
        for value in score:
            low, high = min(low, value), max(high, value)
        if low == high:
            return low
        scale = (_BINS - 1) / (high - low)
        totals, counts = np.zeros(_BINS), np.zeros(_BINS, np.int64)
        for cell in range(len(score)):
            place = int((high - score[cell]) * scale)
            totals[place] += weight[cell]
            counts[place] += 1
        if target < 0:
            target = share * totals.sum() * (1 - ROUNDING)
        chosen = 0
        remaining = target
        for place in range(_BINS):
            if counts[place]:
                chosen, target = place, remaining
                remaining -= totals[place]
                if remaining <= 0:
                    break
        scores = np.empty(counts[chosen], score.dtype)
        weights = np.empty(counts[chosen], weight.dtype)
        kept = 0
        for cell in range(len(score)):
            if int((high - score[cell]) * scale) == chosen:
                scores[kept], weights[kept] = score[cell], weight[cell]
                kept += 1
        score, weight = scores, weights
