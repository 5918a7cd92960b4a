"""From a catalogue of variables to fields on one grid, with its land and sea."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import numpy as np

from migrata.core.errors import InputError, listing
from migrata.ocean.domains.domain import Domain
from migrata.ocean.domains.grid import Grid
from migrata.ocean.fields.bottom import Dryness, Floor
from migrata.ocean.fields.box import Box, Within
from migrata.ocean.fields.c_grid import CGrid
from migrata.ocean.fields.coast import Filler
from migrata.ocean.fields.field import Contents, Field, Recent
from migrata.ocean.fields.resampled import Resampled
from migrata.ocean.fields.rotated import rotated
from migrata.ocean.fields.timeline import Clock
from migrata.ocean.readers import file_units, vectors
from migrata.ocean.readers.catalogue import Catalogue, Series
from migrata.ocean.readers.depth_axes import DepthAxes
from migrata.ocean.readers.files import Variable
from migrata.ocean.readers.grids.layout import Layout
from migrata.ocean.readers.grids.points import Points, ever, has_data, spread
from migrata.ocean.readers.grids.seabed import Seabed
from migrata.ocean.readers.grids.stored import Stored, StoredOnFaces
from migrata.ocean.readers.models import MODELS
from migrata.ocean.settings import MAIN_FIELDS, VECTORS, WIND_AND_WAVES, OceanSettings

_LEAST_WATER = 0.1  # m: a cell with no more than this is dry, where the files do not give their own limit


class NoSea(InputError):
    """The grid, or the part of it that was asked for, holds no water."""


class GridReader:
    """The `contents` of some `series` that set the grid and the coast; then, on request, further `fields`."""

    def __init__(
        self, catalogue: Catalogue, series: Mapping[str, Series], settings: OceanSettings, within: Within
    ) -> None:
        self._catalogue, self._settings = catalogue, settings
        self._layout = layout = Layout(catalogue, series, settings, within)
        self._axes = DepthAxes(catalogue.variables, settings, layout.on_nodes)
        points = {name: found for name, one in series.items() if (found := self._points(name, one))}
        if layout.grid is not layout.whole and not any(
            np.nan_to_num(p.read(0)).any() for p in points.values()
        ):
            raise NoSea(f"{catalogue.label} holds only 0 in the box.")  # which only the rest can explain
        self._seabed = seabed = Seabed(catalogue, layout, self._axes, points, settings)
        self._surface: Field | None = None
        self._dry: Field | None = None
        self._on_faces: tuple[StoredOnFaces, StoredOnFaces] | None = None
        if set(series) & {*MAIN_FIELDS, "up", "diffusivity"}:
            self._find_tide(points)
            # Every field asks for these.
            self._dry = self._dry and Recent(self._dry)
            self._surface = self._surface and Recent(self._surface)
        fields = self._fields(points)
        for name in series.keys() - points.keys():
            unmasked = settings.model_copy(update={"mask": None})
            fields |= resampled(catalogue, {name: series[name]}, unmasked, layout.grid)
        sea = self._find_sea(fields)
        if not sea.any():
            raise NoSea(
                f"{catalogue.label} has no sea node with data for all of {listing(series)}. Check that the "
                f"box holds some sea, and that {settings.key('mask')} is right."
            )
        has_levels = any(one.levels and not one.levels.follows_terrain for one in points.values())
        self.contents = Contents(
            layout.grid,
            ~sea if "floor" in series and not seabed.mask else seabed.land,
            sea,
            Filler(sea, layout.grid.periodic),
            {name: fields[name] for name in series},
            seabed.mask.name if seabed.mask else None,
            layout.notes + seabed.notes,
            dry=self._dry,
            wet_depth=seabed.wet_depth if has_levels else None,
            grid_files=layout.files | self._axes.files | set(self._dry.describe().files if self._dry else ()),
            whole=None if layout.grid is layout.whole else layout.whole,
            c_grid=CGrid(layout.grid, sea, *self._on_faces) if self._on_faces else None,
        )

    def fields(self, series: Mapping[str, Series]) -> dict[str, Field] | None:
        """One more field, or a vector's two; None where they are not on this grid."""
        if set(series) & set(WIND_AND_WAVES):
            return None  # their own land is not the sea's, even on the same grid
        points = {name: found for name, one in series.items() if (found := self._points(name, one))}
        return self._fields(points) if len(points) == len(series) else None

    def _points(self, name: str, series: Series) -> Points | None:
        place = self._layout.place(series.file, series.variable, name)
        if place is None:
            return None
        taken = (*place.dims, series.records[0][0].time_dim)
        return Points(series, place, self._axes.find(series.file, series.variable, taken))

    def _fields(self, points: Mapping[str, Points]) -> dict[str, Field]:
        stored = {name: self._stored(name, one) for name, one in points.items()}
        fields: dict[str, Field] = dict(stored)
        if "floor" in stored:
            fields["floor"] = self._floor(stored["floor"])
        for east, north in VECTORS:
            if east in stored and north in stored and self._along_grid(stored[east], stored[north]):
                fields[east], fields[north] = rotated(stored[east], stored[north], self._layout.directions())
        if "east" in stored and self._is_c_grid(stored["east"], stored["north"]):
            self._on_faces = StoredOnFaces(stored["east"]), StoredOnFaces(stored["north"])
        return fields

    def _is_c_grid(self, u: Stored, v: Stored) -> bool:
        """Whether each component lies on its own faces, and crosses them. A thinned grid has lost them."""
        offsets = [(one.points.placement.rows.offset, one.points.placement.columns.offset) for one in (u, v)]
        along = self._layout.grid.kind == "regular" or self._along_grid(u, v)
        return offsets == [(0, 0.5), (0.5, 0)] and along and u.levels is v.levels

    def _stored(self, name: str, points: Points) -> Stored:
        series, unit = points.series, self._settings.units.get(name)
        for variable in {
            piece.variable.text("units"): piece.variable for piece, _ in series.records
        }.values():
            file_units.conversion(variable, name, unit, self._settings.key(f"units.{name}"))
        clock = Clock(series.stamps, self._settings, f"{self._catalogue.label}: '{series.variable.name}'")
        lone = name in MAIN_FIELDS and not points.levels
        return Stored(
            name,
            points,
            clock,
            self._seabed,
            unit,
            lone_level=self._axes.lone_level(series.file, series.variable) if lone else None,
            walls=self._walls(name, points),
            surface=self._surface if points.levels and points.levels.follows_terrain else None,
            dry=self._dry if name != "floor" and series.stamps else None,
        )

    def _walls(self, name: str, points: Points) -> np.ndarray | None:
        place = points.placement
        if name not in ("east", "north") or not place.staggered:
            return None
        walls = place.touching(self._seabed.land)
        # Only the faces' own mask knows of land just beyond the edge of a cropped file.
        for mask_name in (word for model in MODELS for word in model.face_masks[name == "north"].split()):
            mask, sizes = self._catalogue.variables.get(mask_name), points.series.variable.sizes
            if mask and all(dim and mask.sizes.get(dim) == sizes[dim] for dim in place.dims):
                ends = [{dim: end for dim in mask.dims if dim not in place.dims} for end in (0, -1)]
                walls = walls | np.all([place.read(mask, end)[0].round(2) <= 0 for end in ends], axis=0)
        return walls

    def _floor(self, stored: Stored) -> Floor:
        relief = file_units.is_relief(stored.points.series.variable, stored.unit, stored.points.read(0))
        floor = Floor(stored, relief, intertidal=self._dry is not None)
        depths = floor.read(0, 1)
        self._seabed.deepest_floor = float(np.nanmax(depths)) if np.isfinite(depths).any() else np.inf
        return floor

    def _find_tide(self, points: Mapping[str, Points]) -> None:
        """The moving surface, for levels that ride on it, and the cells that it leaves dry."""
        terrain = next(
            (one.levels for one in points.values() if one.levels and one.levels.follows_terrain), None
        )
        surface = self._helper("surface", strict=terrain is not None)
        wet, seabed = self._helper("wet", strict=True), self._seabed
        self._surface = surface
        if wet:
            self._dry = Dryness(wet, partial(_is_off, wet.points.series.variable), ~seabed.land)
        elif seabed.tidal_mask and (mask := self._points("wet", seabed.tidal_mask)):
            self._dry = Dryness(self._stored("wet", mask), seabed.is_land, ~seabed.land)
        elif surface and (depth := self._calm_depth(terrain.calm_depth() if terrain else None)) is not None:
            least = self._least_water() + 1e-3
            shallowest = np.nanmin(np.where(seabed.land, np.inf, depth))
            # A few records may all miss the lowest tide, so allow for one twice as low.
            if shallowest < 50 and shallowest - 2 * _highest(surface, seabed.land) <= least:
                self._dry = Dryness(surface, partial(_is_bare, depth, least), ~seabed.land)

    def _least_water(self) -> float:
        """Metres that the model leaves in a dry cell."""
        limit = self._catalogue.variables.get("Dcrit")
        return float(np.nanmedian(limit.values())) if limit else _LEAST_WATER

    def _helper(self, name: str, strict: bool) -> Stored | None:
        """A field that the others depend on. Unless `strict`, one that cannot be read is passed over."""
        with suppress(*([] if strict else [InputError])):
            series = self._catalogue.series(name)
            if series and (points := self._points(name, series)) and not points.placement.staggered:
                return self._stored(name, points)
        return None

    def _calm_depth(self, under_levels: np.ndarray | None) -> np.ndarray | None:
        """The floor of a model that can dry: one on terrain-following levels, or with flats above the sea."""
        if under_levels is not None:
            return under_levels
        floor = self._helper("floor", strict=False)
        if not floor or file_units.points_up(floor.points.series.variable, floor.unit) is not False:
            return None
        depth = floor.read(0, 1)[0]
        return depth if (depth[~self._seabed.land] < 0).any() else None

    def _find_sea(self, fields: Mapping[str, Field]) -> np.ndarray:
        sea, size = ~self._seabed.land, self._layout.size
        flats = (
            False
            if self._dry is None
            else ever(partial(_flagged, self._dry), len(self._dry.clock), True, size)
        )
        for name, field in fields.items():
            field.read(0, 1)  # which shows a wrong unit at once
            covered = self._seabed.covered.get(name)
            if covered is None or name == "floor":
                covered = ever(partial(has_data, field), len(field.clock), sea, size)
            sea = sea & (covered | flats)
        return sea

    def _along_grid(self, u: Stored, v: Stored) -> bool:
        if self._layout.grid.kind == "regular":
            return False
        variables = u.points.series.variable, v.points.series.variable
        return vectors.along_axes(*variables, self._settings, u.name, u.points.placement.staggered)


def resampled(
    catalogue: Catalogue, series: Mapping[str, Series], settings: OceanSettings, onto: Domain
) -> dict[str, Resampled]:
    """Some variables from a grid of their own, of which only the part round `onto` is read."""
    try:
        own = GridReader(catalogue, series, settings, Box.around(onto.lon, onto.lat)).contents
    except NoSea:
        own = GridReader(catalogue, series, settings, None).contents
    assert isinstance(own.domain, Grid)
    return {name: Resampled(field, own.domain, own.sea, onto) for name, field in own.fields.items()}


def _flagged(field: Field, record: int) -> np.ndarray:
    return field.read(record, 1)[0] > 0


def _highest(surface: Field, land: np.ndarray) -> float:
    """How far the surface strays from its calm level in a spread of records."""
    heights = (np.abs(surface.read(record, 1)[0][~land]) for record in spread(len(surface.clock), 12))
    return max(float(np.fmax.reduce(height, initial=0)) for height in heights)


def _is_off(mask: Variable, values: np.ndarray) -> np.ndarray:
    """Dry is 0, unless the mask's flags, which count from 0, name the wet first."""
    wet_first = mask.text("flag_meanings").lower().startswith(("wet", "water", "sea"))
    return ~(values < 0.5 if wet_first else values >= 0.5)


def _is_bare(depth: np.ndarray, least: float, surface: np.ndarray) -> np.ndarray:
    # Some models write no surface where there is no water.
    return (depth + surface <= least) | (np.isnan(surface) & (depth < 15))
