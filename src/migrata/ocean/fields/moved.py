"""A field on other points than its own: a mesh's nodes for its faces, or a lattice for its nodes."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from migrata.ocean.domains.mesh import weighted_means
from migrata.ocean.fields.field import Derived, Field
from migrata.ocean.fields.levels import Layers, Levels
from migrata.ocean.fields.selection import Selection, cut, distinct

Read = Callable[[Selection | None], np.ndarray]


class Mover:
    """Takes arrays [..., point] to the other points. Fields that shared their levels still do."""

    def __init__(self, move: Callable[[np.ndarray], np.ndarray], processing: str) -> None:
        self._move = move
        self.processing = processing
        self._levels: dict[Levels, Levels] = {}

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self._move(values).astype(np.float32)

    def fetch(self, read: Read, at: Selection | None) -> np.ndarray:
        """Values `at` the other points, from what `read` gives at a field's own."""
        return cut(self(read(None)), at)

    def levels(self, levels: Levels) -> Levels:
        if levels not in self._levels:
            self._levels[levels] = levels.moved(self)
        return self._levels[levels]


class Averaging(Mover):
    """By sparse `weights()` [other point, own point], so that only the points round a selection are read."""

    def __init__(self, weights: Callable[[], Any], skips_missing: bool, processing: str) -> None:
        super().__init__(self._everywhere, processing)
        self._make_weights = weights
        self._skips_missing = skips_missing

    @cached_property
    def _weights(self) -> Any:
        return self._make_weights().tocsr()

    @cached_property
    def _totals(self) -> np.ndarray:
        return self._weights @ np.ones((self._weights.shape[1], 1), np.float32)

    def _everywhere(self, values: np.ndarray) -> np.ndarray:
        totals = self._totals if values.dtype == np.float32 else None
        return weighted_means(self._weights, values, self._skips_missing, totals)

    def fetch(self, read: Read, at: Selection | None) -> np.ndarray:
        if at is None:
            return self(read(None))
        own, weights = at.plan(self, lambda: self._round(at))
        return weighted_means(weights, read(own), self._skips_missing).astype(np.float32)

    def _round(self, at: Selection) -> tuple[Selection, Any]:
        rows = self._weights[at.flat]
        own, columns = distinct(rows.indices, rows.shape[1])
        weights = type(rows)((rows.data, columns, rows.indptr), shape=(len(at), len(own)))
        return Selection(own, rows.shape[1:]), weights


class Moved(Derived):
    def __init__(self, source: Field, mover: Mover) -> None:
        super().__init__(source)
        self._mover = mover
        self.processing = mover.processing

    @property
    def levels(self) -> Levels | None:
        return self._mover.levels(self.source.levels) if self.source.levels else None

    def read(self, record: int, layers: Layers, at: Selection | None = None) -> np.ndarray:
        return self._mover.fetch(lambda own: self.source.read(record, layers, own), at)
