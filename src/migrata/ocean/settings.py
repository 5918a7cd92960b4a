"""A scenario's `[ocean]` table."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    StrictBool,
    ValidationError,
    ValidationInfo,
    WrapValidator,
    field_validator,
    model_validator,
)

from migrata.core import units
from migrata.core.errors import InputError, suggestion
from migrata.core.settings import Metres, RelativePath, Seconds, Settings, UtcTime

MAIN_FIELDS = ("temperature", "salinity", "east", "north")
STANDARD_UNITS = {
    "temperature": "C",
    "salinity": "",
    "east": "m/s",
    "north": "m/s",
    "floor": "m",
    "surface": "m",
    "up": "m/s",
    "diffusivity": "m2/s",
    "horizontal_diffusivity": "m2/s",
    "wind_east": "m/s",
    "wind_north": "m/s",
    "stokes_east": "m/s",
    "stokes_north": "m/s",
    "wave_period": "s",
    "mean_wave_period": "s",
    "wave_height": "m",
}
FIELDS = tuple(STANDARD_UNITS)
WIND_AND_WAVES = FIELDS[FIELDS.index("wind_east") :]
OPTIONAL_FIELDS = FIELDS[FIELDS.index("surface") :]  # which only some runs need
HELPERS = ("wet", "heights")  # variables that readers use, but which are no fields
VECTORS = (("east", "north"), ("wind_east", "wind_north"), ("stokes_east", "stokes_north"))

NO_NESTS = "This does not take ocean.nests: only `simulate` and its sweeps do. Use one of the models alone."

Orientation = Literal["east-north", "grid"]
TimeMode = Literal["dated", "steady", "cyclic"]


def as_layer(depth: object) -> tuple[float, float]:
    """Top and bottom in metres of "0-30 m", "10 m", a pair of metres or one number of metres."""
    if isinstance(depth, tuple | list) and len(depth) == 2:
        top, bottom = (float(end) for end in depth)
    elif isinstance(depth, str):
        top, bottom = units.span(depth, "m")
    else:
        top = bottom = float(depth)  # type: ignore[arg-type]
    if not 0 <= top <= bottom:
        raise InputError(f'{depth!r} is not a depth: count metres down from the surface, as in "0-30 m"')
    return top, bottom


def _typed_layer(depth: object) -> tuple[float, float]:
    if not isinstance(depth, str | tuple):
        raise InputError(f'{depth!r} needs a unit, in quotes, such as "10 m" or "0-30 m"')
    return as_layer(depth)


def _as_list(files: object) -> object:
    return [files] if isinstance(files, str | Path) else files


def _or_address(file: object, as_path: Callable[[object], Path]) -> Path | str:
    """An address stays text."""
    if not (isinstance(file, str) and re.match(r"\s*\w{2,}://", file)):
        return as_path(file)
    address = urlsplit(file.strip())
    if address.scheme not in ("http", "https"):
        raise InputError(f"an address must begin with https:// or http://, not {address.scheme}://")
    if address.password or address.query:
        raise InputError(
            "an address is recorded with the results, so it may hold no password, and nothing after a '?'. "
            "Put a password in ~/.netrc; the dates and the region are chosen for you"
        )
    if "*" in address.path:
        raise InputError("an address cannot hold a '*'. List each one, or give the server's aggregation")
    return re.sub(r"(\.(html|dds|das|dods)|/+)$", "", address._replace(fragment="").geturl())


def _as_given(file: Path | str) -> str:
    return str(file)


def _as_table(value: object) -> object:
    return {"variable": value} if isinstance(value, str) else value


def _as_rings(rings: Any) -> object:
    """One polygon may be given without a list round it."""
    corner = rings[0] if isinstance(rings, list | tuple) and rings else None
    return (
        [rings]
        if isinstance(corner, list | tuple) and corner and isinstance(corner[0], int | float)
        else rings
    )


Ring = Annotated[tuple[tuple[float, float], ...], Field(min_length=3)]
Rings = Annotated[tuple[Ring, ...], BeforeValidator(_as_rings)]
Files = Annotated[
    tuple[Annotated[RelativePath, WrapValidator(_or_address), PlainSerializer(_as_given)], ...],
    BeforeValidator(_as_list),
]
Layer = Annotated[
    tuple[float, float],
    BeforeValidator(_typed_layer),
    PlainSerializer(lambda ends: f"{ends[0]!r} m" if ends[0] == ends[1] else f"{ends[0]!r}-{ends[1]!r} m"),
]


class Axes(Settings):
    """The variables that hold the coordinates, where the files do not make it plain."""

    lon: str | None = None
    """The variable of longitude."""
    lat: str | None = None
    """That of latitude."""
    depth: str | None = None
    """That of depth."""
    time: str | None = None
    """That of time."""


class Mask(Settings):
    """A land mask, and the value that marks land in it."""

    variable: str
    """The mask's name in the files."""
    land: float
    """Its value on land."""


class SourceSettings(Settings):
    """Some files, and what to assume about them."""

    files: Files = ()
    """A path, a glob such as `"forcing/*.nc"`, a folder, an [address](ocean.md#reading-from-a-server), or a
    list of them."""
    depth: Layer | None = None
    """One depth or a layer, such as `"10 m"` or `"0-30 m"`. By default it is the top level."""
    time: TimeMode = "dated"
    """Whether the fields are `"dated"`, `"steady"` or `"cyclic"`: see [Time](ocean.md#time)."""
    at: UtcTime | None = None
    """The date that a steady field holds."""
    max_gap: Annotated[Seconds, Field(gt=0)] | None = None
    """The longest time between records to interpolate across, such as `"3 d"`."""
    axes: Axes = Axes()
    """The variable for `lon`, `lat`, `depth` or `time`, as in `{ lon = "xc", lat = "yc" }`."""
    mask: Mask | None = None
    """The land mask and its value on land, as in `{ variable = "lsm", land = 1 }`."""
    calendar: str | None = None
    """A calendar, such as `"noleap"`, in place of the files'."""
    projection: str | Literal[False] | None = None
    """The projection of x and y, such as `"EPSG:2193"`. `false` uses the files' longitudes and latitudes."""
    stamps: Literal["start", "middle", "end"] | None = None
    """Says that the records are means, stamped at the `"start"`, `"middle"` or `"end"` of their periods."""
    overlap: Literal["newest"] | None = None
    """With `"newest"`, the file that begins last is used where forecasts overlap."""
    zeros: Literal["land", "water"] | None = None
    """Whether nodes that hold only 0 are `"land"` or `"water"`."""
    holes: Annotated[tuple[Literal["floor", "dry", "outside"], ...], BeforeValidator(_as_list)] = ()
    """With `"floor"`, a column's values end at the floor, whatever other records or the bathymetry say. With
    `"dry"`, a cell is dry while it has no values. With `"outside"`, an animal that meets a hole has left the
    domain. A list gives several."""
    faces: str | None = None
    """The variable that lists each face's nodes, where the files do not name it."""

    @property
    def addresses(self) -> list[str]:
        """Those of the `files` that are on servers."""
        return [str(file) for file in self.files if not isinstance(file, Path)]

    def key(self, name: str) -> str:
        """The whole name of one of these settings, for a message."""
        return f"ocean.{name}"

    def with_holes(self, word: str) -> str:
        """The setting that adds this word to its `holes`, for a message."""
        return f"{self.key('holes')} = {json.dumps([*self.holes, word] if self.holes else word)}"

    @model_validator(mode="after")
    def _at_needs_steady(self) -> Self:
        if self.at is not None and self.time != "steady":
            raise InputError('`at` chooses the date of a steady field: set time = "steady" too, or remove it')
        return self


class Extra(SourceSettings):
    """One more field. Without `files` it comes from the main files."""

    variable: str
    """The field's name in the files."""
    units: str | dict[str, str] | None = None
    """Its unit, or a table as in `ocean.units`."""

    def unit_table(self, name: str) -> dict[str, str]:
        return {name: self.units} if isinstance(self.units, str) else self.units or {}

    @model_validator(mode="after")
    def _own_keys_need_own_files(self) -> Self:
        for key in sorted(SourceSettings.model_fields.keys() - {"files", "depth"}):
            if not self.files and getattr(self, key) != SourceSettings.model_fields[key].default:
                raise InputError(
                    f"`{key}` applies to an extra field's own files: give `files` too, or remove it"
                )
        return self


class Region(Settings):
    """A box, as [west, east] and [south, north] in degrees."""

    lon: tuple[float, float]
    """The west and east of the box, such as `[6, 53]`. Across the date line, write `[170, 190]`."""
    lat: tuple[float, float]
    """Its south and north."""

    @model_validator(mode="after")
    def _is_a_box(self) -> Self:
        if not -90 <= self.lat[0] < self.lat[1] <= 90:
            raise InputError("lat must be [south, north], between -90 and 90")
        if not 0 < self.lon[1] - self.lon[0] <= 360:
            raise InputError("lon must be [west, east]; across the date line, write it as [170, 190]")
        return self


class Download(Region):
    """What `migrata ocean download` asks Copernicus Marine for."""

    dataset: str = "cmems_mod_glo_phy_my_0.083deg_P1D-m"
    """The default is the daily GLORYS12 reanalysis. Another must be daily or finer, and on longitude and
    latitude."""
    variables: tuple[str, ...] = Field(("thetao", "so", "uo", "vo"), min_length=1)
    """The variables to fetch."""
    max_depth: Annotated[Metres, Field(gt=0)] | None = None
    """Every level down to here is fetched. It is required with `fish.depth_curve` or `release.depth`."""


class OceanSettings(SourceSettings):
    """Where the ocean files are, and how to read them. `depth` is (top, bottom) in metres."""

    variables: dict[str, str | Literal[False]] = Field(default_factory=dict)
    """The variable for any field, as in `{ temperature = "t_an" }`. `false` leaves the field out."""
    units: dict[str, str] = Field(default_factory=dict)
    """The unit of a field, or of `depth`, `time`, `x` or `y`, as in `{ east = "cm/s" }`. `"m up"` marks a
    floor that is stored as a height."""
    vectors: Orientation | dict[Literal["currents", "wind", "stokes"], Orientation] | None = None
    """Whether currents point `"east-north"` or along the `"grid"`. A table can say it for `currents`, `wind`
    and `stokes`."""
    teos10: StrictBool | None = None
    """Whether the temperature is conservative and the salinity absolute, whatever the files call them."""
    staggering: Literal["none", "roms", "nemo"] | None = None
    """`"roms"` or `"nemo"` puts the currents on the cells' faces, and `"none"` on the nodes."""
    extra: dict[str, Annotated[Extra, BeforeValidator(_as_table)]] = Field(default_factory=dict)
    """[Further fields](ocean.md#extra-fields), by name."""
    box: Region | None = None
    """The only [part to read](ocean.md#large-files), as in `{ lon = [6, 53], lat = [69, 80] }`."""
    shoreline: RelativePath | None = None
    """A file with a [finer shoreline](larvae.md#a-finer-shoreline) than the model's."""
    download: Download | None = None
    """What to [fetch from Copernicus Marine](ocean.md#downloading)."""
    euler_angles: tuple[float, float, float] | None = None
    """The angles in FESOM's `namelist.config`, such as `[50, 15, -90]`, for currents that it did not turn
    back to east and north."""
    start_index: Literal[0, 1] | None = None
    """Whether the faces count their nodes from 0 or 1, where the files do not show it or are wrong."""
    open_rim: StrictBool | Rings = ()
    """A polygon, or a list of them, within which the rim is open too. `true` opens all the outer rim, and
    `false` none."""
    closed_rim: Rings | Literal["rest"] = ()
    """Polygons within which the rim is coast, whatever else is said. With `"rest"`, all that nothing opens is
    coast, even where it does not look it."""
    dates: tuple[UtcTime, UtcTime] | None = None
    """The first and last date to look at on a server. A run uses its own by default, but `ocean info`, `init`
    and evolution on other dates look further."""
    absent_chunks: Literal["fill"] | None = None
    """With `"fill"`, every absent chunk of a Zarr store takes the fill value."""
    nests: tuple["OceanSettings", ...] = ()
    """[Finer models](service.md#nests) within this one."""

    def wanted(self) -> dict[str, str | None]:
        """The variable that is named for each field, or None; without the fields that are set to false."""
        off = {name for name, variable in self.variables.items() if variable is False}
        off = off.union(*(pair for pair in VECTORS if off & set(pair)))
        return {name: self.variables.get(name) or None for name in (*FIELDS, *HELPERS) if name not in off}

    def during(self, start: object, end: object) -> Self:
        """The same, with these as its `dates` if it has addresses and no dates of its own."""
        remote = self.addresses or any(extra.addresses for extra in self.extra.values())
        return self.changed({"dates": [start, end]}) if remote and not self.dates else self

    @field_validator("variables", "units")
    @classmethod
    def _known_keys(cls, table: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        known = (
            (*FIELDS, *HELPERS) if info.field_name == "variables" else (*FIELDS, "depth", "time", "x", "y")
        )
        for key in table:
            if key not in known:
                raise InputError(f"unknown key '{key}'. {suggestion(key, known)}")
        return table

    @field_validator("open_rim", "closed_rim", mode="wrap")
    @classmethod
    def _polygons_or_a_word(cls, value: object, check: Callable[[object], Any], info: ValidationInfo) -> Any:
        try:
            return check(value)
        except ValidationError:
            word = "true or false" if info.field_name == "open_rim" else '"rest"'
            raise InputError(f"give three or more [lon, lat] corners, a list of such, or {word}") from None

    @field_validator("extra")
    @classmethod
    def _no_currents(cls, extra: dict[str, Extra]) -> dict[str, Extra]:
        if {"east", "north"} & set(extra):
            raise InputError("currents cannot be extra fields: add their files to ocean.files")
        return extra


class NestSource(OceanSettings):
    """The settings of a nest, whose keys stand in this `table` of a scenario."""

    table: str

    def key(self, name: str) -> str:
        return f"{self.table}.{name}"


class ExtraSource(OceanSettings):
    """The settings by which the extra field `name` is read from files of its own."""

    name: str

    def key(self, name: str) -> str:
        return f"ocean.extra.{self.name}.{name.removesuffix(f'.{self.name}')}"
