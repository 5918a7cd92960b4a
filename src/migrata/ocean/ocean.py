"""The ocean that a study sees."""

import copy
import datetime as dt
import hashlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from migrata.core.errors import InputError, listing
from migrata.ocean import summary
from migrata.ocean.domains.domain import Domain
from migrata.ocean.domains.grid import Grid, on_any_origin
from migrata.ocean.fields.bottom import HOLE_CURES, without_holes
from migrata.ocean.fields.box import Within
from migrata.ocean.fields.c_grid import CGrid
from migrata.ocean.fields.coast import Filler
from migrata.ocean.fields.dates import to_date, to_seconds
from migrata.ocean.fields.field import ACROSS_LEVELS, Contents, Field, Recent, blend
from migrata.ocean.fields.lattice import on_lattice
from migrata.ocean.fields.levels import Layers, Levels
from migrata.ocean.fields.selection import Selection
from migrata.ocean.fields.timeline import SharedRecords, Timeline
from migrata.ocean.readers.files import File, Handles, find_paths, from_xarray
from migrata.ocean.readers.opening import Opened, open_fields, open_files
from migrata.ocean.sample import Sampler, is_dry
from migrata.ocean.settings import (
    FIELDS,
    MAIN_FIELDS,
    NO_NESTS,
    OPTIONAL_FIELDS,
    WIND_AND_WAVES,
    OceanSettings,
    as_layer,
)
from migrata.ocean.shoreline import Shoreline

if TYPE_CHECKING:
    import xarray as xr

Depth = str | float | tuple[float, float] | None
"""A layer or one depth, as "0-30 m", (0, 30) or 10. None is the settings' depth."""

Time = dt.datetime | dt.date | np.datetime64 | str
"""Such as "2020-01-02T12:00". A time without a zone is UTC."""


class Ocean:
    """Fields on a grid or a mesh, in standard units, read one record at a time.

    The fields are those that the files hold of `temperature` (C), `salinity`, the currents `east`, `north`
    and `up` (m/s), the `floor` (m down), the `surface` (m up), the vertical `diffusivity` and the
    `horizontal_diffusivity` (m2/s), `wind_east`, `wind_north`, `stokes_east`, `stokes_north` (m/s) and
    `wave_period` (s); and any extra ones.

    Attributes:
        domain: The grid or mesh. Arrays of node values have its `shape`.
        land, sea: Which nodes are which. A node in neither is outside the domain.
        shoreline: The user's own, if the settings name one.
        water: The nodes in whose cells animals can be: the sea, and any shore that the shoreline opens.
        fields: The names of the fields.
        available: The same, with those that `using` has set aside.
        records: How many records there are.
        times, years, months: Their dates. The first two are None for a climatology, and all without time.
        depths: Metres at which the levels are best sampled; empty without a depth axis.
        paths: Every file given, used or not; but no address.
        synthetic: Whether a file says that it is.
        holds_stokes_drift: Whether the currents include the files' Stokes drift; None if they may.
    """

    def __init__(
        self,
        files: Iterable[File],
        settings: OceanSettings,
        paths: list[Path],
        handles: Handles,
        within: Within = None,
    ) -> None:
        self.settings = settings
        self._handles = handles
        self._load(partial(open_fields, files, settings, handles, within))
        self.paths = list(dict.fromkeys(paths + self._opened.extra_paths))
        self.paths += [settings.shoreline] if settings.shoreline else []

    def _load(self, open_files: Callable[[], Opened]) -> None:
        self._views: dict[frozenset[str], Self] = {}
        self._lattices: dict[float | None, Contents] = {}
        try:
            self._opened = opened = open_files()
            self._contents = contents = opened.contents
            self.available = tuple(contents.fields)
            self._choose(self.available, timed=())
        finally:
            self._handles.close()
        self.domain = contents.domain
        self.land = contents.land
        self.sea = contents.sea
        self.holds_stokes_drift = opened.holds_stokes_drift
        self.synthetic = opened.synthetic
        self.depths = contents.depths
        self._fill = contents.fill
        self.shoreline: Shoreline | None = None
        self.water = self.sea
        if path := self.settings.shoreline:
            spacing = self.whole_domain.spacing
            self.shoreline = Shoreline(path, self.domain, self.sea, self.place, spacing)
            self.water = self.sea | self.shoreline.shore_cells(self.land)

    def _choose(self, names: Iterable[str], timed: Iterable[str]) -> None:
        """Keep these fields. Of the optional ones, only those `timed` have a say in the records."""
        self._fields = {name: self._contents.fields[name] for name in names}
        self._timed = {name: f for name, f in self._fields.items() if name in timed or self._is_needed(name)}
        self._shared_records = SharedRecords([field.time_axis for field in self._timed.values()])
        for name, field in self._timed.items():
            if self._is_needed(name):
                field.check_reach(self._layers(name, None))
            if field.time_axis.constant:
                field.time_axis.weights(None)
        # A field with fewer records than the rest would be read again for each of theirs.
        sparse = [
            name
            for name, field in self._timed.items()
            if 1 < len(field.time_axis) < len(self._shared_records)
        ]
        self._fields |= {name: Recent(self._fields[name]) for name in sparse}
        self._fields |= {
            name: without_holes(self._fields[name], name, self._contents)
            for name in timed
            if name in HOLE_CURES
        }
        self.fields, self.records = tuple(self._fields), len(self._shared_records)
        dates = [to_date(seconds) for seconds in self._shared_records.seconds]
        self.times = dates if dates and not self._shared_records.climatology else None
        self.months = np.array([date.month for date in dates]) if dates else None
        self.years = np.array([date.year for date in dates]) if self.times else None

    def _is_needed(self, name: str) -> bool:
        return name not in OPTIONAL_FIELDS or name in self._opened.essential or name in self.settings.extra

    @classmethod
    def open(cls, settings: OceanSettings, within: Within = None) -> Self:
        """Read the files' headers, domain and coast. The fields are read when asked for.

        Args:
            settings: A scenario's `[ocean]` table.
            within: A box outside which a large grid need not be read.
        """
        if settings.nests:
            raise InputError(NO_NESTS)
        if not settings.files:
            raise InputError("'ocean.files' is missing. Add a path, a glob, an address or a list of them.")
        paths = find_paths(settings.files)
        handles = Handles()
        return cls(open_files(paths, settings, handles), settings, paths, handles, within)

    @classmethod
    def from_dataset(cls, dataset: "xr.Dataset", **settings: Any) -> Self:
        """An ocean in memory, with any keys of the `[ocean]` table."""
        return cls([from_xarray(dataset)], OceanSettings.from_dict(settings), [], Handles())

    def within(self, box: Within) -> Self:
        """The same files, of whose grid only this box and a few cells round it are read.

        Where that would leave out little, or on a mesh, it is the whole: see `is_part`.

        Example:
            >>> barents = ocean.within(Box(west=6, east=53, south=69, north=80))
        """
        part = copy.copy(self)
        part._load(partial(self._opened.within, box))
        return part

    @property
    def is_part(self) -> bool:
        """Whether the files' grid reaches beyond `domain`."""
        return self._contents.whole is not None

    @property
    def whole_domain(self) -> Domain:
        """That of the files, of which `domain` may be a part."""
        return self._contents.whole or self.domain

    @property
    def label(self) -> str:
        """What messages call its files."""
        return self._opened.label

    @property
    def models(self) -> tuple["Ocean", ...]:
        """Itself or, where it has nests, each model from the outer one to the finest."""
        return (self,)

    def mapped(self, change: Callable[["Ocean"], "Ocean"]) -> "Ocean":
        """With each of its `models` changed."""
        return change(self)

    def per_node(self, values: Callable[["Ocean"], np.ndarray]) -> np.ndarray:
        """An array of the domain's shape, from one for each of its `models`."""
        return values(self)

    def place(self, lon: ArrayLike, lat: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """`domain.to_index`, but the same to the last bit in any part of a grid. The positions are in it."""
        whole = self.whole_domain
        x, y = whole.to_index(lon, lat)
        if isinstance(whole, Grid):
            return self.grid.from_whole(whole, on_any_origin(x), on_any_origin(y))
        return x, y

    def using(self, *names: str) -> Self:
        """The same ocean with, of the vertical, wind and wave fields, only these.

        Its records include theirs, and its `timeline` requires their dates. The files of the others restrict
        nothing, and its `notes` report them as unused.

        Example:
            >>> windy = ocean.using("wind_east", "wind_north")
        """
        self._require(names, self.available)
        chosen = frozenset(name for name in names if not self._is_needed(name))
        if not chosen and all(map(self._is_needed, self.available)):
            return self
        if chosen not in self._views:
            view = copy.copy(self)
            view._choose([n for n in self.available if n in chosen or self._is_needed(n)], timed=chosen)
            self._views[chosen] = view
        return self._views[chosen]

    @property
    def grid(self) -> Grid:
        """The domain, where it has rows and columns."""
        if not isinstance(self.domain, Grid):
            raise InputError(f"{self._opened.label} is on a {self.domain}, but this needs a grid.")
        return self.domain

    def gridded(self, spacing: float | None = None) -> Self:
        """This ocean if it is on a grid, or else its fields on a square lattice, with a coarser coast.

        Args:
            spacing: Metres between the lattice's nodes. By default, for 40,000 to 250,000 of them.

        Example:
            >>> rows, columns = ocean.gridded().grid.shape
        """
        if isinstance(self.domain, Grid):
            return self
        if spacing not in self._lattices:
            self._lattices[spacing] = on_lattice(self._contents, spacing)
        view = self._with(self._lattices[spacing])
        view._opened = replace(self._opened, contents=view._contents)
        view._views = {}
        view._choose(self.fields, timed=self._timed)
        return view

    @property
    def on_faces(self) -> Self | None:
        """On a mesh: the fields that its files keep on the faces, and what is dry, face by face."""
        if self._contents.faces is None:
            return None
        view = self._with(self._contents.faces)
        view._fields = {name: f for name, f in self._contents.faces.fields.items() if name in self._fields}
        view.fields = tuple(view._fields)
        return view

    def _with(self, contents: Contents) -> Self:
        view = copy.copy(self)
        view._contents = contents
        view._fill = contents.fill
        view.domain = contents.domain
        view.land = contents.land
        view.sea = contents.sea
        view.shoreline = None
        view.water = view.sea
        return view

    def within_its_coast(self) -> Self:
        """The same, with none of the model's land opened by a shoreline."""
        if self.water is self.sea:
            return self
        view = copy.copy(self)
        view.water = self.sea
        view._views = {}
        return view

    @property
    def sources(self) -> dict[str, list[str]]:
        """For each field, the files that serve it."""
        return {name: list(field.describe().files) for name, field in self._fields.items()}

    @property
    def unused(self) -> list[str]:
        """The files that serve neither a field nor the domain."""
        used = self._contents.grid_files.union(*self.sources.values())
        return [file for file in self._opened.holdings if file not in used]

    @property
    def notes(self) -> list[str]:
        """Sentences on what was decided in reading the files, and on what in them is not used."""
        return [f"{note[0].upper()}{note[1:]}." for note in self._remarks()]

    def _remarks(self) -> list[str]:
        return summary.remarks(self._opened, self._fields, self.unused, self.settings)

    def close(self) -> None:
        """Let go of the open files. A later read opens them again."""
        self._handles.close()

    def require(self, *names: str) -> None:
        """Raise InputError unless all these fields are present."""
        self._require(names, self.fields)

    def _require(self, names: Iterable[str], present: Iterable[str]) -> None:
        missing = [name for name in names if name not in present]
        if not missing:
            return
        key = f"ocean.variables.{missing[0]}" if missing[0] in FIELDS else f"ocean.extra.{missing[0]}"
        problem = self._opened.left_out.get(missing[0])
        why = f" What it has was left out: {problem}" if problem else ""
        words = dict.fromkeys(summary.FIELD_WORDS.get(name, name) for name in missing)
        raise InputError(
            f"{self._opened.label} has no {' and no '.join(words)}. Add files that do, or name the "
            f"variable in {key}; the files hold {listing(self._opened.variables, most=12)}." + why
        )

    def require_depth(self, depth: float, *names: str) -> None:
        """Raise InputError where the sea has water `depth` metres down, but these fields' files do not."""
        for name in names:
            self._field(name).check_reach([(depth, depth)])

    def timeline(self, start: dt.datetime, end: dt.datetime) -> Timeline:
        """The records that cover `start` to `end`. Raises InputError where the files do not."""
        first, last = to_seconds(start), to_seconds(end)
        if last < first:
            raise ValueError("a timeline runs forward: swap start and end")
        for name, field in self._timed.items():
            if (name in MAIN_FIELDS and name not in self.settings.extra) or field.time_axis.stamps:
                field.time_axis.check_run(first, last)
        return self._shared_records.timeline(first, last)

    def read(self, name: str, record: int, depth: Depth = None) -> np.ndarray:
        """float32 [*shape]: a layer's mean or the value at one depth; NaN on land and without data."""
        return self._record(self._field(name), record, self._layers(name, depth))[0]

    def read_levels(self, name: str, record: int, depths: ArrayLike) -> np.ndarray:
        """float32 [depth, *shape] at depths in metres. Beneath the floor, the deepest water stands in."""
        layers = [as_layer(depth) for depth in np.ravel(depths)]
        if name in self.settings.extra and (own := self.settings.extra[name].depth):
            layers = [own] * len(layers)
        if not layers:
            return np.empty((0, *self.domain.shape), np.float32)
        return self._record(self._field(name), record, layers)

    def levels(self, name: str) -> Levels | None:
        """The levels on which a field is stored, or None without a depth axis, or with a depth of its own."""
        field = self._field(name)
        if not field.levels or (name in self.settings.extra and self.settings.extra[name].depth):
            return None
        field.check_reach([(0, np.inf)] if field.levels.follows_terrain else max(len(field.levels), 2))
        return field.levels

    def read_columns(self, name: str, record: int, count: int | None = None) -> np.ndarray:
        """float32 [level, *shape] on the top `count` of the field's own `levels`, or on all of them.

        Land is NaN. Beneath the floor, the deepest water stands in. A field without levels gives one.
        """
        levels = self.levels(name)
        if levels is None:
            return self.read(name, record)[None]
        return self._record(self._field(name), record, min(count or len(levels), len(levels)))

    def read_at(self, name: str, record: int, at: Selection, layers: Layers | None = None) -> np.ndarray:
        """float32 [layer or level, point] at some nodes, by default in the settings' layer.

        On a grid, land takes the values of the sea beside it: see `with_shore`. Do not change the result.
        """
        field = self._field(name)
        values = blend(
            field,
            self._shared_records.weights(field.time_axis, record),
            layers or self._layers(name, None),
            at,
        )
        return self.fill_at(values, at)

    def fill_at(self, values: np.ndarray, at: Selection) -> np.ndarray:
        """`fill` for [level, point] at some nodes, which must be `with_shore`."""
        return self._fill.within(values, at) if isinstance(self._fill, Filler) else values

    def with_shore(self, flags: np.ndarray) -> np.ndarray:
        """Some flagged nodes of a grid, and the sea from which those on land are filled."""
        assert isinstance(self._fill, Filler)
        return self._fill.with_donors(flags)

    @property
    def c_grid(self) -> CGrid | None:
        """The currents on the faces of the grid's cells, where the files keep them there."""
        return self._contents.c_grid

    def read_rates(
        self,
        record: int,
        at: Selection,
        layers: Layers | None = None,
        by_volume: bool = False,
        into: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> np.ndarray:
        """A record's `CGrid.rates`. They are `by_volume` for animals that ride the model's levels."""
        assert self.c_grid is not None
        weights = self._shared_records.weights(self._field("east").time_axis, record)
        surface = (
            np.nan_to_num(self.read("surface", record)) if by_volume and "surface" in self.fields else 0.0
        )
        layers = layers or self._layers("east", None)
        return self.c_grid.rates(weights, layers, at, surface if by_volume else None, into)

    @property
    def up_is_across_levels(self) -> bool:
        """Whether `up` is relative to the model's moving levels, and so is not the water's true velocity."""
        return ACROSS_LEVELS in self._field("up").describe().processing

    def water_depth(self) -> np.ndarray:
        """float32 [*shape], metres below a calm surface; NaN on land, and negative on flats above it.

        It is the floor under terrain-following levels, or the files' floor, or else the foot of the deepest
        level that holds water.
        """
        # On a mesh, the floor beneath levels that lie on faces has been averaged twice.
        for field in () if self._contents.faces and "floor" in self._fields else self._fields.values():
            if field.levels and (depth := field.levels.calm_depth()) is not None:
                return np.where(self.land, np.nan, depth).astype(np.float32)
        wet_depth = self._contents.wet_depth
        if not wet_depth:
            return self.read("floor", 0)
        depth = self.read("floor", 0) if "floor" in self._fields else np.full(self.domain.shape, np.nan)
        unknown = np.isnan(depth) & ~self.land
        return (np.where(unknown, wet_depth(), depth) if unknown.any() else depth).astype(np.float32)

    @property
    def floor_is_in_steps(self) -> bool:
        """Whether each cell has a flat floor, as on a C-grid with fixed levels."""
        c_grid = self.c_grid
        return bool(c_grid and c_grid.levels and not c_grid.levels.follows_terrain)

    @property
    def holes_are_outside(self) -> bool:
        """Whether an animal that meets a hole has left the domain, as at the edge of a radar's reach."""
        sources = self.settings, *self.settings.extra.values()
        return self._contents.is_observed or any("outside" in source.holes for source in sources)

    @property
    def dries(self) -> bool:
        """Whether the tide may lay some of the sea bare."""
        return self._contents.dry is not None

    def dry(self, record: int) -> np.ndarray | None:
        """bool [*shape] of the sea that is dry at a record, or None where nothing `dries`.

        In a dry cell the currents are 0, and the other fields are those of the water beside it.
        """
        return self._record(self._contents.dry, record, 1)[0] > 0.5 if self._contents.dry else None

    def _field(self, name: str) -> Field:
        self.require(name)
        return self._fields[name]

    def _layers(self, name: str, depth: Depth) -> Layers:
        own = self.settings.extra[name].depth if name in self.settings.extra else None
        layer = own or (self.settings.depth if depth is None else as_layer(depth))
        # Wind and waves are the surface's, even where a file has their decay with depth.
        return [layer] if layer and name not in WIND_AND_WAVES else 1

    def _record(self, field: Field, record: int, layers: Layers) -> np.ndarray:
        values = blend(field, self._shared_records.weights(field.time_axis, int(record)), layers)
        return np.ascontiguousarray(np.where(self.land, np.nan, values))

    def fill(self, values: np.ndarray) -> np.ndarray:
        """A copy of [..., *shape] in which nodes off the sea take the values of the sea beside them."""
        return self._fill(values)

    def sea_and_land(self, lon: ArrayLike, lat: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Which positions are at sea, and which on land. One outside the domain is neither."""
        cells = self.domain.cell_of(lon, lat)
        on_land = (cells >= 0) & self.land.ravel()[cells] | self.domain.beyond_coast(lon, lat)
        wet = (cells >= 0) & self.water.ravel()[cells]
        if not self.shoreline:
            return wet, on_land
        ashore = np.zeros(np.shape(wet), bool)
        ashore[wet] = self.shoreline.covers(
            *(np.broadcast_to(part, ashore.shape)[wet] for part in (lon, lat))
        )
        return wet & ~ashore, on_land & ~wet | ashore

    def sample(
        self, lon: ArrayLike, lat: ArrayLike, time: Time | None = None, depth: Depth = None
    ) -> dict[str, np.ndarray]:
        """Every field as a fish feels it at some positions.

        Args:
            lon, lat: Degrees east and north.
            time: Such as "2020-01-02T12:00". Not needed for a single record.
            depth: Metres or a layer, as 10 or "0-30 m". By default, that of the settings.

        Returns:
            An array for each field. It is NaN on land, outside the domain, in a dry cell and in a hole; and
            where a vertical, wind or wave field does not reach that time or depth.

        Example:
            >>> ocean.sample([20, 21], [73, 73], "2016-02-01T12:00")["temperature"]
        """
        seconds = None if time is None else to_seconds(time)
        wet = self.sea_and_land(lon, lat)[0] & ~is_dry(self._contents, lon, lat, seconds)
        layers = {name: self._layers(name, depth) for name in (*self.fields, "east")}
        has_own_depth = depth is not None and not self.settings.depth and len(set(as_layer(depth))) == 1
        sampler = Sampler(self._contents, self._fields, self._timed, layers, has_own_depth, seconds)
        felt = sampler.sample(lon, lat)
        return {name: np.where(wet, felt[name], np.nan) for name in self.fields}

    def feel(
        self, lon: float, lat: float, time: Time | None = None, depth: Depth = None
    ) -> dict[str, float | None]:
        """`sample` at one position, with None for what the files lack. Raises InputError out of the water."""
        at_sea, on_land = self.sea_and_land(lon, lat)
        place = f"{self._opened.label}: longitude {lon:g}, latitude {lat:g}"
        if on_land:
            raise InputError(f"{place} is on land. Choose a position at sea.")
        if self.domain.cell_of(lon, lat) < 0:
            extent = summary.extent(self.whole_domain)
            kind = "grid" if isinstance(self.domain, Grid) else "mesh"
            raise InputError(f"{place} is outside the {kind}, which lies within {extent}.")
        if not at_sea:
            raise InputError(f"{place} is outside the domain: it is sea, but the files have no data there.")
        if is_dry(self._contents, lon, lat, None if time is None else to_seconds(time)):
            raise InputError(f"{place} is dry at that time. Choose deeper water, or a higher tide.")
        felt = self.sample(lon, lat, time, depth)
        found = {name: float(value) for name, value in felt.items() if np.isfinite(value)}
        return dict.fromkeys((*MAIN_FIELDS, *felt)) | found

    def checksum(self) -> str:
        """Of an ocean that is held in memory. One in files is known by theirs, and gives none."""
        if self.paths or self.settings.addresses:
            return ""
        settings = self.settings.model_dump_json(exclude_defaults=True)
        digest = hashlib.sha256(f"{self.times}{settings}".encode() + self.domain.lon.tobytes())
        digest.update(self.domain.lat.tobytes())
        for record in range(self.records):
            for name in self.fields:
                digest.update(self.read(name, record).data)
        return digest.hexdigest()

    def summary(self) -> dict[str, Any]:
        """What was understood of the files."""
        files = {"files": [*map(str, self.paths), *self.settings.addresses], "synthetic": self.synthetic}
        found = summary.as_data(self._contents, self._fields, self._shared_records)
        return files | found | {"unused": self.unused, "notes": self._remarks()}

    def __repr__(self) -> str:
        return summary.as_text(self.summary())


def open_ocean(files: str | Path | Iterable[str | Path], **settings: Any) -> Ocean:
    """Open ocean files. Their fields are read only when asked for.

    Args:
        files: A path, a glob, a folder or a list of them, of NetCDF files or Zarr stores; or the
            addresses of OPeNDAP datasets or Zarr stores.
        **settings: Any keys of a scenario's `[ocean]` table, such as `depth="0-30 m"`.

    Returns:
        The ocean. Print it to see what was understood.

    Example:
        >>> ocean = open_ocean("ocean*.nc", depth="0-30 m")
        >>> ocean.feel(lon=20, lat=73, time="2016-02-01T12:00")["temperature"]
    """
    return Ocean.open(OceanSettings.from_dict({"files": files, **settings}))
