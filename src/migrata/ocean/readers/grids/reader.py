"""From an inventory of variables to fields on one grid, with its land and sea."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import numpy as np

from migrata.core.errors import InputError, listing
from migrata.ocean.domains.domain import Domain
from migrata.ocean.domains.grid import Grid
from migrata.ocean.fields.bottom import Dryness, Floor, Summed, Unbroken
from migrata.ocean.fields.box import Box, Within
from migrata.ocean.fields.c_grid import CGrid
from migrata.ocean.fields.coast import Filler
from migrata.ocean.fields.field import Contents, Field, Recent
from migrata.ocean.fields.resampled import Resampled
from migrata.ocean.fields.rotated import rotated
from migrata.ocean.fields.timeline import TimeAxis
from migrata.ocean.readers import file_units, tide, vectors
from migrata.ocean.readers.depth_axes import DepthAxes
from migrata.ocean.readers.grids.field import FieldOnFaces, GridField
from migrata.ocean.readers.grids.land import Land
from migrata.ocean.readers.grids.layout import GridLayout
from migrata.ocean.readers.grids.staggering import Placement, is_staggered
from migrata.ocean.readers.inventory import Inventory, Series
from migrata.ocean.readers.models import ADAPTERS
from migrata.ocean.readers.probing import ever, has_data
from migrata.ocean.readers.records import RecordReader
from migrata.ocean.readers.seabed import as_floor
from migrata.ocean.settings import MAIN_FIELDS, VECTORS, WIND_AND_WAVES, OceanSettings

_LEAST_WATER = 0.1  # m: a cell with no more than this is dry, where the files do not give their own limit
_UNTURNED = 0.005  # radians, within which a grid's axes point east and north


class NoSea(InputError):
    """The grid, or the part of it that was asked for, holds no water."""


class GridReader:
    """The `contents` of some `series` that set the grid and the coast; then, on request, further `fields`."""

    def __init__(
        self, inventory: Inventory, series: Mapping[str, Series], settings: OceanSettings, within: Within
    ) -> None:
        self._inventory = inventory
        self._settings = settings
        self._layout = layout = GridLayout(inventory, series, settings, within)
        self._axes = DepthAxes(inventory.variables, settings, layout.on_nodes)
        records = {name: found for name, one in series.items() if (found := self._records(name, one))}
        is_part = layout.grid is not layout.whole
        if is_part and not any(np.nan_to_num(one.first).any() for one in records.values()):
            raise NoSea(f"{inventory.label} holds only 0 in the box.")  # which only the rest can explain
        self._land = land = Land(inventory, layout, self._axes, records, settings)
        self._seabed = seabed = land.seabed
        self._surface: Unbroken | None = None
        self._dry: Field | None = None
        self._on_faces: tuple[FieldOnFaces, FieldOnFaces] | None = None
        if set(series) & {*MAIN_FIELDS, "up", "diffusivity"}:
            self._find_floor_and_tide(records)
        fields = self._fields(records)
        for name in series.keys() - records.keys():
            unmasked = settings.model_copy(update={"mask": None})
            fields |= resampled(inventory, {name: series[name]}, unmasked, layout.grid)
        sea = self._find_sea(fields)
        if not sea.any():
            raise NoSea(
                f"{inventory.label} has no sea node with data for all of {listing(series)}. Check that the "
                f"box holds some sea, and that {settings.key('mask')} is right."
            )
        if self._surface and seabed.floor is not None:
            self._surface.needed = sea & (seabed.floor > tide.GREATEST_TIDE)
        self.contents = Contents(
            layout.grid,
            ~sea if "floor" in series and not land.mask else seabed.land,
            sea,
            Filler(sea, layout.grid.periodic),
            {name: fields[name] for name in series},
            land.mask.name if land.mask else None,
            layout.notes + land.notes,
            dry=self._dry,
            wet_depth=seabed.wet_depth if seabed.has_levels else None,
            grid_files=layout.files | self._axes.files | set(self._dry.describe().files if self._dry else ()),
            whole=layout.whole if is_part else None,
            c_grid=CGrid(layout.grid, sea, *self._on_faces) if self._on_faces else None,
            is_observed=land.is_observed,
            deep_sea=self._surface.needed if self._surface else None,
        )

    def fields(self, series: Mapping[str, Series]) -> dict[str, Field] | None:
        """One more field, or a vector's two; None where they are not on this grid."""
        if set(series) & set(WIND_AND_WAVES):
            return None  # their own land is not the sea's, even on the same grid
        records = {name: found for name, one in series.items() if (found := self._records(name, one))}
        return self._fields(records) if len(records) == len(series) else None

    def _records(self, name: str, series: Series) -> RecordReader | None:
        place = self._layout.place(series.file, series.variable, name)
        if place is None:
            return None
        taken = (*place.dims, series.records[0][0].time_dim)
        return RecordReader(series, place, self._axes.find(series.file, series.variable, taken))

    def _fields(self, records: Mapping[str, RecordReader]) -> dict[str, Field]:
        stored = {name: self._stored(name, one) for name, one in records.items()}
        fields: dict[str, Field] = dict(stored)
        if "floor" in stored:
            fields["floor"] = _floor(stored["floor"], intertidal=self._dry is not None)
        for east, north in VECTORS:
            if east in stored and north in stored and self._along_grid(stored[east], stored[north]):
                fields[east], fields[north] = rotated(stored[east], stored[north], self._layout.directions())
        if "east" in stored and self._is_c_grid(stored["east"], stored["north"]):
            self._on_faces = FieldOnFaces(stored["east"]), FieldOnFaces(stored["north"])
        return fields

    def _is_c_grid(self, u: GridField, v: GridField) -> bool:
        """Whether each component lies on its own faces, and crosses them. A thinned grid has lost them."""
        places = [_placement(one.records) for one in (u, v)]
        offsets = [(place.rows.offset, place.columns.offset) for place in places]
        along = self._layout.grid.kind == "regular" or self._along_grid(u, v)
        return offsets == [(0, 0.5), (0.5, 0)] and along and u.levels is v.levels

    def _stored(self, name: str, records: RecordReader) -> GridField:
        series = records.series
        is_lone = name in MAIN_FIELDS and not records.levels
        return GridField(
            name,
            records,
            TimeAxis(series.stamps, self._settings, f"{self._inventory.label}: '{series.variable.name}'"),
            self._seabed,
            self._settings.units.get(name),
            self._axes.lone_level(series.file, series.variable) if is_lone else None,
            walls=self._walls(name, records),
            surface=self._surface if records.levels and records.levels.follows_terrain else None,
            dry=self._dry if name != "floor" and series.stamps else None,
        )

    def _walls(self, name: str, records: RecordReader) -> np.ndarray | None:
        place = _placement(records)
        if name not in ("east", "north") or not place.staggered:
            return None
        land = self._seabed.land
        if fold := self._layout.grid.fold:  # files may mask the copies beyond it, or leave them out
            land = land.take(fold.originals(len(land) + 1, land.shape[1]))
        walls = place.touching(land[:-1] if fold else land)
        if fold and place.rows.offset and place.rows.after[-1] >= 0:
            walls[-1] |= place.touching(land[1:])[-1]
        sizes = records.series.variable.sizes
        # Only the faces' own mask knows of land just beyond the edge of a cropped file.
        for mask_name in (
            word for adapter in ADAPTERS for word in adapter.face_masks[name == "north"].split()
        ):
            mask = self._inventory.variables.get(mask_name)
            if mask and all(dim and mask.sizes.get(dim) == sizes[dim] for dim in place.dims):
                ends = [{dim: end for dim in mask.dims if dim not in place.dims} for end in (0, -1)]
                walls = walls | np.all([place.read(mask, end)[0].round(2) <= 0 for end in ends], axis=0)
        return walls

    def _find_floor_and_tide(self, records: Mapping[str, RecordReader]) -> None:
        """The floor, the moving surface for levels that ride on it, and the cells that it leaves dry."""
        seabed = self._seabed
        terrain = next(
            (one.levels for one in records.values() if one.levels and one.levels.follows_terrain), None
        )
        surface = self._helper("surface", strict=terrain is not None)
        seabed.has_surface = surface is not None
        seabed.floor = terrain.calm_depth() if terrain else None
        may_dry = seabed.floor is not None
        if seabed.floor is None and (floor := self._helper("floor", strict=False)):
            with suppress(InputError):  # which is raised again if the floor is used
                seabed.floor = _floor(floor, intertidal=True).read(0, 1)[0]
                # On fixed levels, only a model with flats above the sea can dry. A relief is no model's.
                is_depth = file_units.points_up(floor.records.series.variable, floor.unit) is False
                may_dry = is_depth and bool((seabed.floor[~seabed.land] < 0).any())
        dry = self._dryness(surface if may_dry else None)
        # Every field asks for these.
        self._dry = Recent(dry) if dry else None
        self._surface = Unbroken(Recent(surface)) if surface and terrain else None

    def _dryness(self, surface: Field | None) -> Dryness | None:
        sea = ~self._seabed.land
        floor = self._seabed.floor
        if "dry" in self._settings.holes:
            helpers = (self._helper(name, strict=False) for name in (*reversed(MAIN_FIELDS), "surface"))
            if on_nodes := list(filter(None, helpers)):
                return Dryness(Summed(*on_nodes), np.isnan, sea)
        if wet := self._helper("wet", strict=True):
            return tide.dry_by_flag(wet, wet.records.series.variable, sea)
        if self._land.tidal_mask and (mask := self._records("wet", self._land.tidal_mask)):
            return Dryness(self._stored("wet", mask), self._land.is_land, sea)
        if surface is None or floor is None:
            return None
        limit = self._inventory.variables.get("Dcrit")
        least = 1e-3 + (float(np.nanmedian(limit.values())) if limit else _LEAST_WATER)
        dry = tide.dry_by_depth(surface, floor, least, sea)
        # Most models on grids cannot dry, and a sea that may is slower to read.
        return dry if dry and tide.comes_near(surface, floor, least, sea) else None

    def _helper(self, name: str, strict: bool) -> GridField | None:
        """A field that the others depend on. Unless `strict`, one that cannot be read is passed over."""
        with suppress(*([] if strict else [InputError])):
            series = self._inventory.certain(name)
            if series and (records := self._records(name, series)) and not is_staggered(records):
                return self._stored(name, records)
        return None

    def _find_sea(self, fields: Mapping[str, Field]) -> np.ndarray:
        sea = ~self._seabed.land
        size = self._layout.size
        flats = self._dry is not None and ever(
            partial(_flagged, self._dry), len(self._dry.time_axis), True, size
        )
        for name, field in fields.items():
            field.read(0, 1)  # which shows a wrong unit at once
            covered = self._land.covered.get(name)
            if covered is None or name == "floor":
                covered = ever(partial(has_data, field), len(field.time_axis), sea, size)
            sea = sea & (covered | flats)
        return sea

    def _along_grid(self, u: GridField, v: GridField) -> bool:
        if self._layout.grid.kind == "regular":
            return False
        variables = u.records.series.variable, v.records.series.variable
        try:
            return vectors.along_axes(*variables, self._settings, u.name, is_staggered(u.records))
        except InputError:
            if np.abs(self._layout.directions() - np.eye(2)[..., None, None]).max() < _UNTURNED:
                return False
            raise


def _placement(records: RecordReader) -> Placement:
    assert isinstance(records.placement, Placement)
    return records.placement


def _floor(stored: GridField, intertidal: bool) -> Floor:
    return as_floor(stored, stored.records.series.variable, stored.unit, intertidal)


def resampled(
    inventory: Inventory, series: Mapping[str, Series], settings: OceanSettings, onto: Domain
) -> dict[str, Resampled]:
    """Some variables from a grid of their own, of which only the part round `onto` is read."""
    try:
        own = GridReader(inventory, series, settings, Box.around(onto.lon, onto.lat)).contents
    except NoSea:
        own = GridReader(inventory, series, settings, None).contents
    assert isinstance(own.domain, Grid)
    return {name: Resampled(field, own.domain, own.sea, onto) for name, field in own.fields.items()}


def _flagged(field: Field, record: int) -> np.ndarray:
    return field.read(record, 1)[0] > 0
