"""A variable of the files as a field: on the mesh's nodes or on its faces, in standard units."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from migrata.ocean.fields.bottom import STILL_WHEN_DRY, from_the_water_beside
from migrata.ocean.fields.columns import sigma_levels, spread_down_and_up
from migrata.ocean.fields.field import Description, alongside
from migrata.ocean.fields.levels import Layers, Levels, Surface
from migrata.ocean.fields.selection import Selection, cut
from migrata.ocean.fields.timeline import Clock
from migrata.ocean.readers import file_units
from migrata.ocean.readers.catalogue import Series
from migrata.ocean.readers.depth_axes import DepthAxis, check_reach
from migrata.ocean.readers.meshes.depth_axes import MovingAxis
from migrata.ocean.readers.meshes.points import Points
from migrata.ocean.readers.vertical_current import relative_to

_WHOLLY = 0.999  # a point with more of its faces dry has no water beside it


@dataclass(frozen=True, eq=False)
class Stored:
    """One variable, at its own points."""

    name: str
    series: Series
    clock: Clock
    points: Points
    unit: str | None  # the user's, in place of the file's
    axis: DepthAxis | None
    lone_level: tuple[float, float] | None  # the depths that a variable without levels stands for

    @property
    def levels(self) -> Levels | None:
        return self.axis.levels if self.axis else None

    def describe(self) -> Description:
        return self.series.describe(self.unit, relative_to(self.name, self.series))

    def check_reach(self, layers: Layers) -> None:
        check_reach(self.clock.label, self.levels, self.lone_level, layers, self._stops_above_the_floor)

    def _stops_above_the_floor(self) -> bool:
        assert self.levels is not None
        floor, foot = self.points.floor, self.levels.edges[-1, 0]
        deep = True if floor is None else floor > foot
        return bool((np.isfinite(self._top(0, len(self.levels), False)[-1]) & deep).any())

    def read(self, record: int, layers: Layers, at: Selection | None = None) -> np.ndarray:
        self.check_reach(layers)
        dryness = alongside(self.points.dryness, self.clock, record) if self.points.dryness else None
        values = self._in_layers(record, layers, dryness, at)
        if dryness is not None:
            share = cut(dryness, at)
            dry = (share > _WHOLLY) | ((share > 0) & np.isnan(values[0]))
            if self.name in STILL_WHEN_DRY:
                values[:, dry] = 0
            elif dry.any():
                read = partial(self._in_layers, record, layers, dryness)
                values = from_the_water_beside(
                    values, dry, at, dryness <= _WHOLLY, self.points.fill.donors, read
                )
        return values if isinstance(layers, int) else np.broadcast_to(values, (len(layers), values.shape[1]))

    def _in_layers(
        self, record: int, layers: Layers, dryness: np.ndarray | None, at: Selection | None
    ) -> np.ndarray:
        by_dry = False if dryness is None else cut(dryness, at) > 0
        if isinstance(self.axis, MovingAxis):
            return self._on_moving_levels(self.axis, record, layers, by_dry, at)
        if self.levels is None or layers == 1:
            return self._top(record, 1, by_dry, at)
        levels = self.levels.at(at)
        surface: Surface = 0.0
        if self.points.surface and levels.follows_terrain and not isinstance(layers, int):
            surface = np.nan_to_num(alongside(self.points.surface, self.clock, record, at))
        values = self._top(record, levels.count(layers, surface), by_dry, at)
        return levels.reduce(values, layers, surface, rock=0.0 if self.name == "up" else np.nan)

    def _on_moving_levels(
        self, axis: MovingAxis, record: int, layers: Layers, by_dry: np.ndarray | bool, at: Selection | None
    ) -> np.ndarray:
        if layers == 1 and not np.isnan(top := self._top(record, 1, by_dry, at)).any(
            where=np.logical_not(by_dry)
        ):
            return top
        values = self._top(record, len(axis.levels), by_dry, at)
        column = axis.heights.column(self.clock, record, axis.top_first, at)
        if isinstance(layers, int) and layers > 1:
            return column.at_shares(values, axis.levels.at(at).shares_by_point[:, :layers])
        wet = np.isfinite(values) & np.isfinite(column.heights)
        values = spread_down_and_up(np.where(wet, values, np.nan))
        if layers == 1:
            return values[:1]
        found = column.among(wet)
        return sigma_levels(found.shares, found.water).reduce(values, layers)

    def _top(
        self, record: int, count: int, by_dry: np.ndarray | bool, at: Selection | None = None
    ) -> np.ndarray:
        """float32 [level, point] of the top `count` levels."""
        piece, where = self.series.locate(record)
        axis, key = self.axis, self.clock.settings.key(f"units.{self.name}")
        where, dim = (where | axis.top(count), axis.dim) if axis else (where, None)
        values = self.points.values(piece.variable, dim, where, at)
        values = file_units.standardised(values, piece.variable, self.name, self.unit, key, lambda: by_dry)
        return values[::-1] if axis and not axis.top_first else values
