"""The depth axis of a variable on a mesh."""

from dataclasses import dataclass

import numpy as np

from migrata.core.errors import InputError
from migrata.ocean.fields.columns import LevelHeights, sigma_levels
from migrata.ocean.fields.field import alongside
from migrata.ocean.fields.levels import Levels, Terrain
from migrata.ocean.fields.selection import Selection, cut
from migrata.ocean.fields.timeline import TimeAxis
from migrata.ocean.readers.depth_axes import DepthAxes, DepthAxis, as_far_as_cut
from migrata.ocean.readers.files import Variable
from migrata.ocean.readers.inventory import Inventory, Series
from migrata.ocean.readers.meshes.points import MeshPoints
from migrata.ocean.settings import OceanSettings

_SLACK = 1.5  # since a fixed layer that the floor or the surface cuts keeps its centre
_SOUND_COLUMN = 0.5  # m of water, in which packing does not blur the levels


@dataclass
class Heights:
    """The heights of some levels in metres up: an axis, or a `series` with its `time_axis`."""

    points: MeshPoints
    dim: str
    variable: Variable
    series: Series | None = None
    time_axis: TimeAxis | None = None
    _last: tuple[object, LevelHeights] | None = None  # every field of a record asks for the same

    def at(self, time_axis: TimeAxis, record: int, at: Selection | None = None) -> np.ndarray:
        """[level, point] in the stored order, at another field's record."""
        if not (self.series and self.time_axis):
            return self.points.values(self.variable, self.dim, None, at)
        weights = self.time_axis.matching(time_axis, record)
        places = [(*self.series.locate(own), weight) for own, weight in weights]
        parts = [(self.points.values(piece.variable, self.dim, where, at), w) for piece, where, w in places]
        return parts[0][0] if len(parts) == 1 else np.sum([part * w for part, w in parts], axis=0)

    def column(
        self, time_axis: TimeAxis, record: int, top_first: bool, at: Selection | None = None
    ) -> LevelHeights:
        surface = self.points.surface
        floor = self.points.floor
        axes = self.time_axis, surface.time_axis if surface else None
        asked = [own.matching(time_axis, record) for own in axes if own], top_first, at
        last = self._last
        if last is None or last[0] != asked:
            column = LevelHeights(
                self.at(time_axis, record, at)[:: 1 if top_first else -1],
                alongside(surface, time_axis, record, at) if surface else None,
                None if floor is None else cut(floor, at),
            )
            self._last = last = asked, column
        return last[1]


@dataclass(frozen=True)
class MovingAxis(DepthAxis):
    """Levels that keep no fixed shares of the water column. `levels` are those of the first record."""

    heights: Heights

    @property
    def is_moving(self) -> bool:
        return True


class MeshAxes:
    """Finds the levels of the variables on one kind of points. Those along one dimension share them."""

    def __init__(self, inventory: Inventory, settings: OceanSettings, points: MeshPoints) -> None:
        self._inventory = inventory
        self._settings = settings
        self._points = points
        self.general = DepthAxes(inventory.variables, settings, points.values)
        self.files = self.general.files
        self._found: dict[str, DepthAxis | None] = {}

    def find(self, series: Series, time_axis: TimeAxis) -> DepthAxis | None:
        variable = series.variable
        taken = (self._points.dim, series.records[0][0].time_dim)
        left = [dim for dim, size in variable.sizes.items() if dim not in taken and size > 1]
        if len(left) == 1 and (dim := left[0]) not in self._found:
            self._found[dim] = self._moving(dim, time_axis) or self._sigma(dim, variable.sizes[dim])
        own = self._found[left[0]] if len(left) == 1 else None
        return own or self.general.find(series.file, variable, taken)

    def _along(self, dim: str, standard_name: str) -> Variable | None:
        for variable in self._inventory.variables.values():
            if dim in variable.dims and variable.text("standard_name") == standard_name:
                self.files.add(variable.source)
                return variable
        return None

    def _moving(self, dim: str, time_axis: TimeAxis) -> MovingAxis | None:
        points = self._points
        series = self._inventory.series("heights")
        if series and dim in series.variable.dims:
            own = TimeAxis(
                series.stamps, self._settings, f"{self._inventory.label}: '{series.variable.name}'"
            )
            heights = Heights(points, dim, series.variable, series, own)
            time_axis = own
            self.files |= set(series.describe(None).files)
        elif (axis := self._along(dim, "altitude")) and len(axis.dims) == 1:
            heights = Heights(points, dim, axis)
        else:
            return None
        top_first = bool(np.nansum(np.diff(heights.at(time_axis, 0), axis=0)) < 0)
        first = heights.column(time_axis, 0, top_first).among(np.ones(points.fill.shape, bool))
        shares = points.fill(first.shares, first.water > _SOUND_COLUMN)
        floor = first.water - np.nan_to_num(first.surface) if points.floor is None else points.floor
        levels = as_far_as_cut(sigma_levels(shares, floor), shares, _SLACK)
        return MovingAxis(dim, top_first, levels, heights)

    def _sigma(self, dim: str, count: int) -> DepthAxis | None:
        if dim == "nSCHISM_vgrid_layers":
            return DepthAxis(dim, False, _unknown_levels(count, "'zcor' or 'zCoordinates'"))
        axis = self._along(dim, "ocean_sigma_coordinate")
        points = self._points
        if axis is None or self._along(dim, "ocean_sigma_z_coordinate"):
            return None
        shares = -points.values(axis, dim)
        shares = points.fill(shares) if shares.shape[1] > 1 else shares
        if not (np.abs(shares - 0.5) < 0.501).all():
            raise InputError(f"{axis} must run between -1 and 0. Restore the model's own values.")
        top_first = bool(shares[0, 0] < shares[-1, 0])
        if points.floor is None:
            return DepthAxis(dim, top_first, _unknown_levels(count, "the sea floor"))
        shares = np.sort(shares.clip(0, 1), axis=0)
        return DepthAxis(dim, top_first, as_far_as_cut(sigma_levels(shares, points.floor), shares))


def _unknown_levels(count: int, lacking: str) -> Levels:
    """Levels of which only the top one can be used."""
    shares = np.linspace(0, 1, count + 1)[:, None]
    unknown = np.full((1, 1), np.nan)
    problem = f"is on terrain-following levels, whose depths need {lacking}"
    return Levels(shares[:-1], shares, Terrain(unknown, unknown), problem)
