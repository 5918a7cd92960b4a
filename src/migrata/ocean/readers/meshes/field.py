"""A variable of the files as a field: on the mesh's nodes or on its faces, in standard units."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from migrata.ocean.fields.bottom import STILL_WHEN_DRY, from_the_water_beside
from migrata.ocean.fields.columns import LevelHeights, sigma_levels, spread_down_and_up
from migrata.ocean.fields.field import Field, alongside
from migrata.ocean.fields.levels import Layers, Surface
from migrata.ocean.fields.selection import Selection, cut
from migrata.ocean.readers.meshes.depth_axes import MovingAxis
from migrata.ocean.readers.meshes.points import MeshPoints
from migrata.ocean.readers.stored import StoredField

_SURELY_WET = 0.5  # m beneath the surface
_WHOLLY = 0.999  # a point with more of its faces dry has no water beside it


@dataclass(frozen=True, eq=False)
class MeshField(StoredField):
    """One variable, at its own `points`."""

    points: MeshPoints
    dryness: Field | None  # the share of the faces at or round each point that are dry

    def read(self, record: int, layers: Layers, at: Selection | None = None) -> np.ndarray:
        self.check_reach(layers)
        dryness = alongside(self.dryness, self.time_axis, record) if self.dryness else None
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
        if isinstance(self.records.depth_axis, MovingAxis):
            return self._on_moving_levels(self.records.depth_axis, record, layers, dryness, at)
        by_dry = None if dryness is None else dryness > 0
        if self.levels is None or layers == 1:
            return self.water(record, 1, by_dry, at)
        levels = self.levels.at(at)
        surface: Surface = 0.0
        if self.points.surface and levels.follows_terrain and not isinstance(layers, int):
            surface = np.nan_to_num(alongside(self.points.surface, self.time_axis, record, at))
        values = self.water(record, levels.count(layers, surface), by_dry, at)
        return levels.reduce(values, layers, surface, self.in_rock, self.floor_at(layers, at))

    def _on_moving_levels(
        self, axis: MovingAxis, record: int, layers: Layers, dryness: np.ndarray | None, at: Selection | None
    ) -> np.ndarray:
        by_dry = None if dryness is None else dryness > 0
        if layers == 1:
            top = self.water(record, 1, by_dry, at)
            if not np.isnan(top).any(where=by_dry is None or ~cut(by_dry, at)):
                return top
        column = axis.heights.column(self.time_axis, record, axis.top_first, at)
        if isinstance(layers, int) and layers > 1:
            shares = axis.levels.at(at).depths[:layers]
            watery = dryness is None or cut(dryness, at) <= _WHOLLY
            values = self._top_levels(column, record, column.count(shares, watery), by_dry, at)
            if len(values) < len(column.heights) and (column.has_gap(values) & watery).any():
                values = self._top_levels(column, record, len(column.heights), by_dry, at)
            return column.at_shares(values, shares)
        values = self._top_levels(column, record, len(column.heights), by_dry, at)
        wet = np.isfinite(values) & np.isfinite(column.heights)
        values = spread_down_and_up(np.where(wet, values, np.nan))
        if layers == 1:
            return values[:1]
        found = column.among(wet)
        return sigma_levels(found.shares, found.water).reduce(values, layers)

    def _top_levels(
        self, column: LevelHeights, record: int, count: int, by_dry: np.ndarray | None, at: Selection | None
    ) -> np.ndarray:
        """Only levels above the surface may be missing at the top."""
        values = self.water(record, count, by_dry, at)
        if column.surface is not None and np.isnan(values[0]).any():
            first = np.isnan(values).argmin(axis=0)
            heights = np.broadcast_to(column.heights[:count], values.shape)
            above = np.take_along_axis(heights, first[None] - 1, 0)[0]
            values[:, (first > 0) & (above < column.surface - _SURELY_WET)] = np.nan
        return values
