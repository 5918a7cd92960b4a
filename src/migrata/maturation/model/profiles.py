"""Mean ring profiles by capture age and class, smoothed so that each borrows from its neighbours.

The means are a Gaussian process: a sum of simple patterns, such as "rings narrow from the year of
maturation", whose sizes are estimated from the data. With many fish they tend to the plain cell means.
"""

from functools import lru_cache

import numpy as np
from scipy import linalg, optimize

from migrata.maturation.model.design import Design, Sample

_LOG_VARIANCE = np.log(0.05**2)
_RIDGE_FISH = 10  # the covariance is drawn towards independent rings as if by so many fish


def _near(values: np.ndarray) -> np.ndarray:
    return np.exp(-np.abs(values[:, None] - values) / 3)


def _same(values: np.ndarray) -> np.ndarray:
    return (values[:, None] == values).astype(float)


def _along(values: np.ndarray) -> np.ndarray:
    return np.outer(values, values).astype(float)


@lru_cache(maxsize=1)
def _patterns(design: Design) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """The (capture age, class, ring) of every mean, and the covariance that each pattern gives them."""
    cells = np.nonzero(design.possible[:, :, None] & design.used[:, None, :])
    age = design.ages[cells[0]]
    value = design.classes[cells[1]]
    ring = cells[2] + 1
    older = _along((age - age.mean()) / 2)
    if design.target == "age":
        since = ring - value
        of_class = [
            _along(since >= 0) + _along(since > 0),
            _near(since),
            _near(since) * _near(ring),
            _along((value - design.classes.mean()) / 2) * _near(ring),
            _same(value) * _same(ring),
        ]
    else:
        state = _along(value - 0.5)
        of_class = [state, state * _near(age - ring), state * _near(ring), state * _near(age) * _near(ring)]
    of_age = [older * _near(ring), _same(age) * _same(ring), _along(ring == age - design.rings_short)]
    return cells, np.array([_same(ring), *of_class, *of_age, np.eye(len(ring))])


class RingProfiles:
    """The cell means of a sample, ready to be smoothed."""

    def __init__(self, design: Design, sample: Sample) -> None:
        self._design = design
        self._sample = sample
        self._cells, self._patterns = _patterns(design)
        group, label, ring = self._cells
        counts = design.counts(sample)
        cell = sample.group * len(design.classes) + sample.label
        sums = np.stack([np.bincount(cell, x, counts.size) for x in sample.log_widths.T], axis=-1)
        self._overall = sums.sum(axis=0) / np.maximum(counts.sum(axis=1) @ design.used, 1)
        self._seen = seen = np.flatnonzero(counts[group, label])
        fish = counts[group, label][seen]
        cell = (group * len(design.classes) + label)[seen]
        self._observed = sums[cell, ring[seen]] / fish - self._overall[ring[seen]]
        self._noise_share = _same(cell) / fish

    def whitener(self, means: np.ndarray | None = None) -> np.ndarray:
        """A lower-triangular matrix that makes a fish's departures from its mean independent and standard.

        Each ring is regressed on the earlier ones among all fish that have it, so every capture age helps.
        """
        sample = self._sample
        rings = self._design.most_rings
        residuals = sample.log_widths - (
            self._overall if means is None else means[sample.group, sample.label]
        )
        used = self._design.used[sample.group]
        typical = np.mean(residuals[used] ** 2) + 1e-6
        whitener = np.eye(rings)
        for ring in range(rings):
            rows = residuals[used[:, ring], : ring + 1]
            products = rows.T @ rows
            ridge = _RIDGE_FISH * typical * np.eye(ring)
            whitener[ring, :ring] = -np.linalg.solve(products[:-1, :-1] + ridge, products[:-1, -1])
            weights = whitener[ring, : ring + 1]
            whitener[ring] /= np.sqrt((weights @ products @ weights + 2 * typical) / (len(rows) + 2))
        return whitener

    def pattern_sizes(self, whitener: np.ndarray) -> np.ndarray:
        """The variance of each pattern, by marginal likelihood under a weak prior."""
        patterns = self._patterns[:, self._seen][:, :, self._seen]
        noise = self._noise(whitener)
        flat = patterns.reshape(len(patterns), -1)

        def cost(logs: np.ndarray) -> tuple[float, np.ndarray]:
            factor = linalg.cho_factor((np.exp(logs) @ flat).reshape(noise.shape) + noise)
            inverse = linalg.cho_solve(factor, np.eye(len(noise)))
            weights = inverse @ self._observed
            off = (logs - _LOG_VARIANCE) / 3
            slopes = np.exp(logs) * (flat @ (inverse - np.outer(weights, weights)).ravel()) / 2
            value = np.log(np.diag(factor[0])).sum() + (weights @ self._observed + off @ off) / 2
            return value, slopes + off / 3

        start = np.full(len(patterns), _LOG_VARIANCE)
        bounds = [(-16, 2)] * len(start)
        return np.exp(optimize.minimize(cost, start, jac=True, bounds=bounds, options={"ftol": 1e-6}).x)

    def means(self, sizes: np.ndarray, whitener: np.ndarray) -> np.ndarray:
        """Mean log widths by capture age, class and ring, also for classes that have no fish."""
        prior = np.tensordot(sizes, self._patterns, 1)[:, self._seen]
        weights = linalg.cho_solve(
            linalg.cho_factor(prior[self._seen] + self._noise(whitener)), self._observed
        )
        means = np.zeros((*self._design.possible.shape, self._design.most_rings))
        means[self._cells] = prior @ weights + self._overall[self._cells[2]]
        return means

    def _noise(self, whitener: np.ndarray) -> np.ndarray:
        root = np.linalg.inv(whitener)
        ring = self._cells[2][self._seen]
        return (root @ root.T)[np.ix_(ring, ring)] * self._noise_share
