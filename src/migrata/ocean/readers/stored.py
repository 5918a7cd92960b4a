"""A variable of the files as a field, with the checks that hold on grids and meshes alike."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from migrata.ocean.fields.field import ACROSS_LEVELS, FieldDescription
from migrata.ocean.fields.levels import Layers, Levels
from migrata.ocean.fields.selection import Selection, cut
from migrata.ocean.fields.timeline import TimeAxis
from migrata.ocean.readers import file_units
from migrata.ocean.readers.depth_axes import check_reach, lone_level_notes
from migrata.ocean.readers.holes import HoleCheck
from migrata.ocean.readers.models.adapter import WITH_THE_LEVELS
from migrata.ocean.readers.records import RecordReader
from migrata.ocean.readers.seabed import Seabed
from migrata.ocean.readers.tide import GREATEST_TIDE


@dataclass(frozen=True, eq=False)
class StoredField:
    """What the readers of grids and of meshes share. Each adds `read`."""

    name: str
    records: RecordReader
    time_axis: TimeAxis
    seabed: Seabed
    unit: str | None  # the user's, in place of the file's
    lone_level: tuple[float, float] | None  # the depths that a variable without levels stands for

    def __post_init__(self) -> None:
        by_unit = {piece.variable.text("units"): piece.variable for piece, _ in self.records.series.records}
        for variable in by_unit.values():
            file_units.conversion(variable, self.name, self.unit, self._unit_key)

    @property
    def levels(self) -> Levels | None:
        return self.records.levels

    @property
    def _unit_key(self) -> str:
        return self.time_axis.settings.key(f"units.{self.name}")

    def describe(self) -> FieldDescription:
        series = self.records.series
        is_across = self.name == "up" and WITH_THE_LEVELS in series.variable.attrs
        described = series.describe(self.unit, (ACROSS_LEVELS,) if is_across else ())
        return replace(described, notes=described.notes + lone_level_notes(self.lone_level))

    def check_reach(self, layers: Layers) -> None:
        check_reach(
            self.time_axis.label, self.levels, self.lone_level, layers, lambda: self._stops_above_the_floor
        )

    def water(self, record: int, count: int, dry: np.ndarray | None, at: Selection | None) -> np.ndarray:
        """The top levels on the variable's own points, in the standard unit, and NaN in rock.

        `dry` flags the nodes that may hold anything in this record.
        """
        points = self.records.placement.at(at)

        def off_sea() -> np.ndarray:
            return points.touching(self.seabed.land if dry is None else self.seabed.land | dry)

        values = self._without_rock(record, count, at)
        if count > 1 and self._holes and self._holes.check(values, record, points.points, off_sea):
            for other in set(self._holes.records_to_probe()) - {record}:
                self._holes.check(
                    self._without_rock(other, count, at), other, points.points, self._shallows(at)
                )
        if self.name == "diffusivity" and count > 1 and self.levels and not self.levels.centres[0].any():
            np.copyto(values[0], values[1], where=np.isnan(values[0]))  # some models give none at the surface
        variable = self.records.series.locate(record)[0].variable
        return file_units.standardised(values, variable, self.name, self.unit, self._unit_key, off_sea)

    @property
    def in_rock(self) -> float:
        """What its own levels hold beneath the floor; with NaN, the deepest water."""
        return 0.0 if self.name == "up" else np.nan

    def floor_at(self, layers: Layers, at: Selection | None) -> np.ndarray | None:
        """At the variable's own points, where it may cut a fixed level's cell short."""
        if isinstance(layers, int) or self._floor is None:
            return None
        return cut(self._floor, self.records.placement.at(at).points)

    @cached_property
    def _floor(self) -> np.ndarray | None:
        if self.seabed.floor is None or not self.levels or self.levels.follows_terrain:
            return None
        return self.records.placement.least(np.nan_to_num(self.seabed.floor, nan=np.inf))

    def _shallows(self, at: Selection | None) -> Callable[[], np.ndarray]:
        """What may be off the sea in a record whose tide is not at hand."""
        floor = self.seabed.floor
        may_dry = False if floor is None else floor < GREATEST_TIDE
        return partial(self.records.placement.at(at).touching, self.seabed.land | may_dry)

    def _without_rock(self, record: int, count: int, at: Selection | None, skip: int = 0) -> np.ndarray:
        values = self.records.read(record, count, at, skip)
        is_fixed = count > 1 and self.levels and not self.levels.follows_terrain
        if is_fixed and self.levels and (rock := self.seabed.rock(self.levels, count)) is not None:
            first = max(skip, 1)
            np.copyto(
                values[first - skip :], np.nan, where=self.records.placement.at(at).touching(rock[first:])
            )
        return values

    @cached_property
    def _holes(self) -> HoleCheck | None:
        axis = self.records.depth_axis
        if axis is None or "floor" in self.time_axis.settings.holes:
            return None
        return HoleCheck(self.records, axis.levels, self.time_axis, self.seabed, axis.is_moving)

    @cached_property
    def _stops_above_the_floor(self) -> bool:
        assert self.levels is not None
        floor = self.seabed.floor
        deeper = ~self.seabed.land & (True if floor is None else ~(floor <= self.levels.edges[-1, 0]))
        if not deeper.any():
            return False
        deepest = self._without_rock(0, len(self.levels), None, len(self.levels) - 1)[-1]
        return bool((np.isfinite(deepest) & ~self.records.placement.touching(~deeper)).any())
