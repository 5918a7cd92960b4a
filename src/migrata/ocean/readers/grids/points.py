"""A variable on its own points, as its files hold it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from migrata.ocean.fields.field import Field
from migrata.ocean.fields.levels import Levels
from migrata.ocean.fields.selection import Selection
from migrata.ocean.readers.catalogue import Series
from migrata.ocean.readers.depth_axes import DepthAxis
from migrata.ocean.readers.grids.staggering import Placement

_FEW, _MANY = 5, 60
_PROBED_VALUES = 20_000_000


@dataclass(frozen=True, eq=False)
class Points:
    series: Series
    placement: Placement
    depth_axis: DepthAxis | None

    def __len__(self) -> int:
        return len(self.series.records)

    @property
    def levels(self) -> Levels | None:
        return self.depth_axis.levels if self.depth_axis else None

    def read(self, record: int, count: int = 1, at: Selection | None = None) -> np.ndarray:
        """float32 [level, y, x] of the top `count` levels, in the file's unit; NaN where flagged as bad."""
        return self._first.copy() if (record, count, at) == (0, 1, None) else self._read(record, count, at)

    @cached_property
    def _first(self) -> np.ndarray:
        """Opening the files asks several things of it."""
        return self._read(0, 1, None)

    def _read(self, record: int, count: int, at: Selection | None) -> np.ndarray:
        piece, where = self.series.locate(record)
        axis = self.depth_axis
        where, dim = (where | axis.top(count), axis.dim) if axis else (where, None)
        placement = self.placement.at(at)
        values = placement.read(piece.variable, where, dim)
        for flag, bad in piece.flags:
            np.copyto(values, np.nan, where=np.isin(placement.read(flag, where, dim), bad))
        return values[::-1] if axis and not axis.top_first else values

    def any_beside(self, flags: np.ndarray) -> np.ndarray:
        """The nodes at or beside which some of the points [..., y, x] are flagged."""
        return self.placement.to_nodes(flags.astype(np.float32)) > 0

    def has_data(self, record: int) -> np.ndarray:
        """The nodes at or beside which the top level has a value."""
        return self.any_beside(np.isfinite(self.read(record)[0]))


def has_data(field: Field, record: int) -> np.ndarray:
    return np.isfinite(field.read(record, 1)[0])


def spread(records: int, count: int = _FEW) -> list[int]:
    """Some records from the first to the last."""
    return np.unique(np.linspace(0, records - 1, min(count, records)).round().astype(int)).tolist()


def ever(
    flagged: Callable[[int], np.ndarray], records: int, enough: np.ndarray | bool = True, nodes: int = 0
) -> np.ndarray:
    """Nodes flagged in any of a spread of records; of many, where the first few disagree.

    The search ends once all those in `enough` are found. `nodes` counts the files' whole grid, all of which
    may have to be decompressed for any part.
    """
    found, agree = flagged(0), True
    first = spread(records, 12 if records <= 12 and 12 * (nodes or found.size) < _PROBED_VALUES else _FEW)
    for record in [*first[1:], *sorted(set(spread(records, _MANY)) - set(first))]:
        if not (enough & ~found).any() or (record not in first and agree and found.any()):
            break
        now = flagged(record)
        agree &= np.array_equal(now, found)
        found = found | now
    return found
