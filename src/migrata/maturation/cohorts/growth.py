"""Good and bad years of growth, which would otherwise pass for a change in maturation.

Each year class has an offset in the log width of each ring. Its labelled fish measure that offset, and the
spread among year classes bounds it where there are none.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from migrata.maturation.model.design import UNKNOWN, Design, Sample
from migrata.maturation.model.pooled import Pooled

_SPREADS = np.r_[0, np.geomspace(0.01, 0.3, 14)]


def growth_spread(design: Design, model: Pooled, sample: Sample, year_class: np.ndarray) -> np.ndarray:
    """The likeliest SDs of the offsets: of each ring by itself, and of all rings together."""
    _, precision, pull = _evidence(design, model, sample, year_class)

    def likelihood(spread: tuple[float, float]) -> float:
        root = _root(design, np.array(spread))
        inner = np.eye(root.shape[1]) + root.T @ precision @ root
        pulled = (pull @ root)[..., None]
        return np.sum(pulled * np.linalg.solve(inner, pulled)) - np.linalg.slogdet(inner)[1].sum()

    return np.array(max(product(_SPREADS, repeat=2), key=likelihood))


def without_growth_offsets(
    design: Design,
    model: Pooled,
    sample: Sample,
    year_class: np.ndarray,
    spread: np.ndarray,
    rng: np.random.Generator | None,
) -> Sample:
    """The fish as if grown in average years: less the likeliest offsets or, with `rng`, a random draw."""
    cohort, precision, pull = _evidence(design, model, sample, year_class)
    root = _root(design, spread)
    covariance = np.linalg.inv(np.eye(root.shape[1]) + root.T @ precision @ root)
    standard = covariance @ (pull @ root)[..., None]
    if rng is not None:
        standard += np.linalg.cholesky(covariance) @ rng.standard_normal(standard.shape)
    offsets = standard[..., 0] @ root.T
    return replace(sample, log_widths=sample.log_widths - offsets[cohort] * design.used[sample.group])


def _root(design: Design, spread: np.ndarray) -> np.ndarray:
    return np.column_stack([spread[0] * np.eye(design.most_rings), np.full(design.most_rings, spread[1])])


def _evidence(
    design: Design, model: Pooled, sample: Sample, year_class: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Each fish's year class, and the normal equations that its labelled fish give for its offsets."""
    years, cohort = np.unique(year_class, return_inverse=True)
    known = sample.label != UNKNOWN
    fish = sample[known]
    used = design.used[fish.group]
    whitened = (fish.log_widths - model.means[fish.group, fish.label]) @ model.whitener.T * used
    sums, counts = np.zeros((2, len(years), design.most_rings))
    np.add.at(sums, cohort[known], whitened)
    np.add.at(counts, cohort[known], used)
    return cohort, model.whitener.T @ (counts[..., None] * model.whitener), sums @ model.whitener
