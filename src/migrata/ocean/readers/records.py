"""A variable's records on its own points, as its files hold them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from migrata.ocean.fields.columns import beneath_the_surface
from migrata.ocean.fields.levels import Levels
from migrata.ocean.fields.selection import Selection
from migrata.ocean.readers.depth_axes import DepthAxis
from migrata.ocean.readers.files import Variable
from migrata.ocean.readers.inventory import Series
from migrata.ocean.readers.tide import GREATEST_TIDE

_VALUES_AT_ONCE = 4_000_000


class SomePoints(Protocol):
    """The points of a variable that give some of a domain's nodes, or all of them, their values."""

    @property
    def points(self) -> Selection | None:
        """Which they are among all the variable's points."""

    def read(self, variable: Variable, where: Mapping[str, int | slice], level_dim: str | None) -> np.ndarray:
        """float32 [level, *points]"""

    def to_nodes(self, values: np.ndarray) -> np.ndarray: ...

    def touching(self, flags: np.ndarray) -> np.ndarray:
        """A flag on the domain's nodes, such as land, carried to the points that touch them."""


class AllPoints(SomePoints, Protocol):
    def at(self, nodes: Selection | None) -> SomePoints: ...

    def least(self, values: np.ndarray) -> np.ndarray:
        """For each point, the least of the values at the nodes that touch it."""


@dataclass(frozen=True, eq=False)
class RecordReader:
    series: Series
    placement: AllPoints
    depth_axis: DepthAxis | None

    def __len__(self) -> int:
        return len(self.series.records)

    @property
    def levels(self) -> Levels | None:
        return self.depth_axis.levels if self.depth_axis else None

    def read(self, record: int, count: int = 1, at: Selection | None = None, skip: int = 0) -> np.ndarray:
        """float32 [level, *points] of the top `count` levels but the first `skip`, in the file's unit."""
        if (record, count, at) == (0, 1, None):
            return self.first.copy()
        return self._levels(record, skip, count, at)

    @cached_property
    def first(self) -> np.ndarray:
        """The top level of the first record, of which opening the files asks several things."""
        return self._levels(0, 0, 1, None)

    def slabs(self, skip: int, count: int) -> list[tuple[int, int]]:
        """The same levels in runs that are small enough to read whole, each as a `skip` and a `count`."""
        step = max(_VALUES_AT_ONCE // self.first.size, 1)
        return [(start, min(start + step, count)) for start in range(skip, count, step)]

    def _levels(self, record: int, skip: int, count: int, at: Selection | None) -> np.ndarray:
        axis = self.depth_axis
        if axis is None or axis.datum_edges is None:
            return self._stored(record, skip, count, at)
        depths = axis.levels.centres[:count, 0]
        needed = min(int(np.searchsorted(axis.datum_edges, depths[-1] + GREATEST_TIDE)), axis.size)
        values = self._stored(record, 0, needed, at)
        return beneath_the_surface(values, axis.datum_edges, axis.datum_centres, depths)[skip:]

    def _stored(self, record: int, skip: int, count: int, at: Selection | None) -> np.ndarray:
        """NaN where a flag calls a value bad."""
        piece, where = self.series.locate(record)
        axis = self.depth_axis
        where, dim = (where | axis.top(count, skip), axis.dim) if axis else (where, None)
        points = self.placement.at(at)
        values = points.read(piece.variable, where, dim)
        for flag, bad in piece.flags:
            np.copyto(values, np.nan, where=np.isin(points.read(flag, where, dim), bad))
        return values[::-1] if axis and not axis.top_first else values

    def any_beside(self, flags: np.ndarray) -> np.ndarray:
        """The nodes at or beside which some of the points are flagged."""
        return self.placement.to_nodes(flags.astype(np.float32)) > 0

    def has_data(self, record: int) -> np.ndarray:
        """The nodes at or beside which the top level has a value."""
        return self.any_beside(np.isfinite(self.read(record)[0]))
