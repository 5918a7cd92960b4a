"""How alike the rows of a set are: the intraclass correlation, with its F test (Fisher 1925)."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

_RIDGE = 0.01  # of each variance, so that a measure which follows from the others adds no noise


class Likeness(NamedTuple):
    """An intraclass correlation, the chance of one as high among unrelated rows, and the repeats seen."""

    correlation: float = 0.0
    p: float = 1.0
    repeats: int = 0


def codes(*labels: np.ndarray | pd.Series) -> np.ndarray:
    """A code from 0 for each combination of labels, in order of appearance."""
    joint = np.zeros(len(labels[0]), np.int64)
    for label in labels:
        own, distinct = pd.factorize(label, use_na_sentinel=False)
        joint = pd.factorize(joint * len(distinct) + own)[0]
    return joint


def joined(*partitions: np.ndarray) -> np.ndarray:
    """Codes under which rows that share a code in any of these partitions are together."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = len(partitions[0])
    firsts = np.concatenate([np.unique(part, return_index=True)[1][part] for part in partitions])
    links = coo_array((np.ones(len(firsts)), (np.arange(len(firsts)) % size, firsts)), (size, size))
    return connected_components(links)[1]


class Scatter:
    """How rows scatter within their `classes`, as uncorrelated normal scores. Blanks stay NaN."""

    def __init__(self, values: np.ndarray, classes: np.ndarray) -> None:
        self._values = values[:, np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)]
        self._classes = classes
        self.classes = len(np.unique(classes))
        self.measures = self._values.shape[1]

    def likeness(self, sets: np.ndarray, units: np.ndarray | None = None) -> Likeness:
        """How alike the rows of a set are or, given `units` that lie within the sets, the units' means."""
        if not self.measures:
            return Likeness()
        rows = self._scores
        if units is not None:
            rows = rows.groupby(units).mean()
            sets = sets[np.unique(units, return_index=True)[1]]
        by_set = rows.groupby(sets)
        repeats = (by_set.count() - 1).clip(lower=0).sum()
        total = np.nansum(rows.to_numpy() ** 2)
        if not repeats.sum() or not total:
            return Likeness()
        within = np.nansum((rows - by_set.transform("mean")).to_numpy() ** 2)
        freedom = repeats.sum()
        everything = max(rows.count().sum() - self.measures * self.classes, freedom + 1)
        p = special.betainc(freedom / 2, (everything - freedom) / 2, min(within / total, 1))
        return Likeness(float(1 - within / freedom / (total / everything)), float(p), int(repeats.max()))

    @cached_property
    def _scores(self) -> pd.DataFrame:
        frame = pd.DataFrame(self._values)
        offsets = frame - frame.groupby(self._classes).transform("mean")
        scores = special.ndtri(offsets.rank() / (offsets.count() + 1))
        scores -= scores.groupby(self._classes).transform("mean")
        filled = scores.fillna(0).to_numpy()
        scaled = filled / np.sqrt(scores.count().to_numpy())
        covariance = scaled.T @ scaled
        # Triangular, so that a row which stops at some column is unaffected by the later ones.
        root = np.linalg.cholesky(covariance + np.diag(_RIDGE * covariance.diagonal() + 1e-9))
        return pd.DataFrame(filled @ np.linalg.inv(root).T).where(scores.notna())
