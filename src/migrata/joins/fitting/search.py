"""One search that finds the best point for many weightings of the data at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import qmc

_FIRST, _ROUNDS, _A_ROUND = 128, 16, 32


class Found(NamedTuple):
    best: np.ndarray  # [weighting, axis]
    as_good: np.ndarray  # [point, axis]: all that fit as well as the typical weighting's best point


def search(
    losses_at: Callable[[np.ndarray], np.ndarray],
    weightings: np.ndarray,
    circular: np.ndarray,
    rng: np.random.Generator,
    progress: Callable[[int, int], None],
) -> Found:
    """For each row of weights, the point of the unit cube with the least weighted sum of `losses_at` it.

    It is differential evolution (Storn and Price 1997), whose members are the weightings' best points. They
    share every trial, so a bootstrap costs no more simulation than a single fit. The first weighting is the
    data as they are. Scouts push each axis as far as its fit stays as good, since along a ridge or a plateau
    every weighting may settle on one point by accident.
    """
    size, kinds = len(circular), len(weightings)
    points, totals = np.empty((0, size)), np.empty((0, kinds))
    trials, rounds = qmc.Sobol(size, seed=rng).random(_FIRST), _ROUNDS + 4 * (size - 1)

    def difference(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.where(circular, (one - other + 0.5) % 1 - 0.5, one - other)

    for done in range(1, rounds + 1):
        losses = np.array([losses_at(point) for point in trials])
        points = np.concatenate([points, trials])
        totals = np.concatenate([totals, np.einsum("pg,wg->pw", losses, weightings)])
        progress(done, rounds)
        winners = totals.argmin(axis=0)
        excess = totals[:, 0] - np.median(totals[winners, 0])
        offsets = difference(points, points[winners[0]])
        scouting = np.where(excess[:, None] > 0, 1 + excess[:, None], np.hstack([offsets, -offsets]))
        # Runners-up keep the steps from dying away while the best points are still few.
        leaders = np.argsort(np.hstack([totals, scouting]), axis=0)[: 2 * size + 4]
        count = _A_ROUND * min(size, 4)
        owners = [
            np.zeros(count, int),
            rng.integers(kinds, size=count),
            kinds + rng.integers(2 * size, size=count),
        ]
        owner = np.choose(rng.choice(3, count, p=[0.2, 0.5, 0.3]), owners)
        start = points[leaders[0, owner]]
        one, other = (points[leaders[rng.integers(len(leaders), size=count), owner]] for _ in range(2))
        onward = (owner >= kinds) & (rng.random(count) < 0.5)
        steps = difference(
            np.where(onward[:, None], start, one), np.where(onward[:, None], points[winners[0]], other)
        )
        jitter = rng.standard_normal(steps.shape) * np.sqrt(np.mean(steps[owner < kinds] ** 2, axis=0))
        trials = start + rng.uniform(0.3, 1.2, (count, 1)) * steps + 0.3 * jitter * (owner < kinds)[:, None]
        trials = np.where(circular, trials % 1, 1 - np.abs(trials % 2 - 1))
        trials[:size] = np.where(np.eye(size), rng.random(size), points[winners[0]])
    return Found(points[winners], points[excess <= 0])
