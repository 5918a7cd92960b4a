"""Missing values at the foot of a column: rock, or a hole that the water above must not stand in for."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from migrata.core.compiling import kernel
from migrata.core.errors import InputError
from migrata.ocean.fields.dates import date_text
from migrata.ocean.fields.levels import Levels
from migrata.ocean.fields.selection import Selection, cut
from migrata.ocean.fields.timeline import TimeAxis
from migrata.ocean.readers.records import RecordReader
from migrata.ocean.readers.seabed import Seabed
from migrata.ocean.readers.tide import GREATEST_TIDE

_NEAR_THE_FLOOR = 0.9  # of the column: a level beneath this share of it may be the floor's own
_MOST_BY_TIDE = 0.5  # of a level's points, which the tide alone could take from it


class HoleCheck:
    """Remembers how deep each of a field's points has had values, and refuses a record that disagrees.

    So it costs no reading, but for two other records at first. It changes no value.
    """

    def __init__(
        self, records: RecordReader, levels: Levels, time_axis: TimeAxis, seabed: Seabed, moving: bool
    ) -> None:
        self._records = records
        self._levels = levels
        self._time_axis = time_axis
        self._seabed = seabed
        self._is_moving = moving
        self._unprobed = sorted({0, len(records) - 1})
        shape = records.first.shape[1:]
        self._most = np.zeros(shape, np.int16).ravel()  # levels with values, in any record
        self._fewest = np.full(shape, len(levels), np.int16).ravel()  # in a record that showed their end

    def records_to_probe(self) -> list[int]:
        """Those that are still to be shown to `check`."""
        records = self._unprobed
        self._unprobed = []
        return records

    def check(
        self, values: np.ndarray, record: int, at: Selection | None, off_sea: Callable[[], np.ndarray]
    ) -> bool:
        """Raise for a hole in the top levels [level, *points]. Gives whether any column ends among them."""
        planes = values.reshape(len(values), -1)
        if not np.isnan((planes if self._is_moving else planes[-1]).min(initial=0)):
            wet = np.full(planes.shape[1], len(planes), np.int16)
            gaps = None
        else:
            wet, gaps = _count_levels(planes)
        ends = (wet > 0) & (wet < len(planes))  # a column with no value at all stays missing
        if ends.any():
            ends &= ~np.ravel(off_sea())
        compared: list[np.ndarray] = at.plan(self, list) if at else []
        if not (compared and all(map(np.array_equal, compared, (wet, ends)))):
            self._compare(wet, ends, record, at)
            compared[:] = wet, ends
        if self._is_moving and gaps is not None and gaps.any():
            self._refuse((gaps > 0) & ~np.ravel(off_sea()), gaps, record, "though it has above and beneath")
        return bool(ends.any())

    def _compare(self, wet: np.ndarray, ends: np.ndarray, record: int, at: Selection | None) -> None:
        """With the floor and the other records. Each column has so many `wet` levels, and some then end."""
        places = slice(None) if at is None else at.flat
        if ends.any():
            self._fewest[places] = np.where(ends, np.minimum(self._fewest[places], wet), self._fewest[places])
            self._refuse(
                ends & (wet < cut(self._needed, at).ravel()), wet, record, "though the floor is deeper"
            )
        self._most[places] = most = np.maximum(self._most[places], wet)
        fewest = self._fewest[places]
        if (differs := fewest < most).any():
            differs &= ~self._by_tide(fewest, most, differs, at)
            self._refuse(differs, fewest, record, "in some records, though it has in others")

    @cached_property
    def _floor(self) -> np.ndarray | None:
        floor = self._seabed.sure_floor
        return None if floor is None else self._records.placement.least(floor)

    @cached_property
    def _needed(self) -> np.ndarray:
        """How many levels at each point are water for certain."""
        levels = self._levels
        shape = self._records.first.shape[1:]
        if levels.problem:
            return np.zeros(shape, np.int16)
        if levels.follows_terrain and not self._is_moving:
            on_the_floor = levels.usual_depths[-1] > 0.999
            return np.full(shape, len(levels) - on_the_floor, np.int16)
        if self._floor is None or not (self._is_moving or self._seabed.is_floor_own):
            return np.zeros(shape, np.int16)
        if not self._is_moving:
            return np.searchsorted(levels.edges[1:, 0], self._floor).astype(np.int16)
        shares = levels.depths
        is_water = (np.diff(shares, axis=0, prepend=-1) > 1e-4) & (shares < _NEAR_THE_FLOOR)
        return np.where(self._floor > GREATEST_TIDE, np.count_nonzero(is_water, axis=0), 0).astype(np.int16)

    def _by_tide(
        self, fewest: np.ndarray, most: np.ndarray, differs: np.ndarray, at: Selection | None
    ) -> np.ndarray:
        """Files that count fixed depths from a moving surface lose their deepest level at low water."""
        if self._levels.follows_terrain or not self._seabed.has_surface:
            return np.zeros_like(differs)
        depths = self._levels.centres[:, 0]
        lost = depths[np.minimum(fewest, len(depths) - 1)]
        if self._floor is not None:
            return (lost > cut(self._floor, at).ravel() - GREATEST_TIDE) & (
                lost > depths[most - 1] - GREATEST_TIDE
            )
        losing = np.bincount(most[differs], minlength=len(depths) + 1)
        having = np.cumsum(np.bincount(most, minlength=len(depths) + 1)[::-1])[::-1]
        return (lost > depths[most - 1] - GREATEST_TIDE) & (losing <= _MOST_BY_TIDE * having)[most]

    def _refuse(self, holes: np.ndarray, level: np.ndarray, record: int, though: str) -> None:
        if not holes.any():
            return
        top = int(level[holes].min())
        is_fixed = not self._levels.follows_terrain
        place = f"{self._levels.centres[top, 0]:.4g} m" if is_fixed else f"its level {top + 1} from the top"
        when = f", round {date_text(self._time_axis.seconds[record])}" if self._time_axis.stamps else ""
        raise InputError(
            f"{self._time_axis.label} has no values at {place} {though}: at {np.count_nonzero(holes):,} "
            f"points{when}. Get whole files. If that is where the model's floor lies, "
            f"set {self._time_axis.settings.with_holes('floor')}."
        )


@kernel
def _count_levels(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the levels down to its last value; and those above any gap, or else 0."""
    wet = np.zeros(values.shape[1], np.int16)
    gaps = np.zeros(values.shape[1], np.int16)
    for level in range(len(values)):
        for point in range(len(wet)):
            has_value = not np.isnan(values[level, point])
            gaps[point] = wet[point] if has_value and wet[point] < level else gaps[point]
            wet[point] = level + 1 if has_value else wet[point]
    return wet, gaps
