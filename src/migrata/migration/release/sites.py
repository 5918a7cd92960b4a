"""Where and when fish start: points, the rows of a table, areas or a map, and any schedule."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from migrata.core import geometry
from migrata.core.errors import InputError, option, suggestion
from migrata.io import tables
from migrata.io.shapes import from_ring, read_shapes
from migrata.io.tables import Role, Table, roles
from migrata.migration.clock import Clock
from migrata.migration.release.ages import read_ages
from migrata.migration.release.areas import Area
from migrata.migration.release.maps import MapArea, map_outline, read_map
from migrata.migration.scenario.release import ReleaseSettings
from migrata.ocean import Ocean

MAX_UNNAMED_SITES = 100
# A run's final.csv has both, and its animals go on from where they ended.
_LON = replace(roles.LON, names=f"{roles.LON.names} start_lon")
_LAT = replace(roles.LAT, names=f"{roles.LAT.names} start_lat")
_FATE = Role(
    "status",
    "the fate that some animals met in an earlier run, after which they are not to be released",
    "",
    resembles="^status$",
    selects=True,
    holds=lambda cells: bool(cells.isin(("died", "expired", "left_domain")).any()),
)
_TIME = roles.TIME.preferring("release_time release_date released start_time start_date start")
_SITE = roles.SITE.preferring("site farm")
_WEIGHT = Role(
    "weight",
    "how many animals each particle stands for",
    "weight weights super_individuals super animals_per_particle",
    resembles=r"\b(?:weight|super)",
    sole=True,
)


@dataclass(frozen=True)
class Origins:
    """Each origin releases `counts` fish, and belongs to a site, by which results are grouped."""

    lon: np.ndarray
    lat: np.ndarray
    counts: np.ndarray
    sites: np.ndarray
    site_names: list[str]
    place: Callable[[int], str]  # of an origin, for messages
    release: np.ndarray | None = None  # s into the run, where a table gives times
    depth: np.ndarray | None = None  # m
    weight: np.ndarray | None = None
    ages: np.ndarray | None = None  # s: the least and the greatest of each origin, in a backward run
    thermal: bool = False  # whether those are in degree-days instead
    areas: tuple[Area | MapArea, ...] = ()  # by site
    unscheduled: "Origins | None" = None  # the sites of a schedule, some of which it may leave out
    notes: list[str] = field(default_factory=list)


def read_origins(settings: ReleaseSettings, ocean: Ocean, clock: Clock) -> Origins:
    origins = _from_table(settings.file, settings, clock) if settings.file else _from_keys(settings, ocean)
    return _scheduled(origins, settings.schedule, settings, clock) if settings.schedule else origins


def release_outline(settings: ReleaseSettings, clock: Clock) -> np.ndarray:
    """Rows of longitude and latitude that span every release, known before the ocean is."""
    if settings.file:
        origins = _from_table(settings.file, settings, clock)
        return np.column_stack([origins.lon, origins.lat])
    if settings.map:
        return map_outline(settings.map, settings.layers)
    shapes = shapely.segmentize(list(_shapes(settings).values()), 0.5)
    return np.array(settings.points) if settings.points else shapely.get_coordinates(shapes)


def _shapes(settings: ReleaseSettings) -> dict[str, shapely.Geometry]:
    if settings.areas:
        return read_shapes(settings.areas, settings.name_field)
    return {"area": from_ring(settings.polygon, "release.polygon")} if settings.polygon else {}


def _from_keys(settings: ReleaseSettings, ocean: Ocean) -> Origins:
    areas: Sequence[Area | MapArea]
    if settings.map:
        layers = read_map(settings.map, settings.layers, settings.clip, ocean)
        names, areas = list(layers), list(layers.values())
        lon, lat = np.array([geometry.centre(*area.outline.T) for area in areas]).T
    elif settings.points:
        lon, lat = np.array(settings.points).T
        names = list(settings.names or _position_names(lon, lat))
        areas = []
    else:
        shapes = _shapes(settings)
        names = list(shapes)
        areas = [Area.of(shape) for shape in shapes.values()]
        lon, lat = shapely.get_coordinates(shapely.centroid(list(shapes.values()))).T
    counts = np.full(len(lon), settings.count)
    sites = np.arange(len(lon))
    return Origins(
        lon, lat, counts, sites, names, lambda row: f"release.points[{row + 1}]", areas=tuple(areas)
    )


def _from_table(path: Path, settings: ReleaseSettings, clock: Clock) -> Origins:
    table = tables.without_flagged(
        settings.read_table(path, "release", not (settings.file and settings.schedule))
    )
    lon, lat = tables.read_positions(table, _LON, _LAT, allow_missing=False)
    if column := table.column(_SITE):
        labels = table.labels(column)
        sites = labels.codes
        names = [name or "unnamed" for name in labels.categories]
    elif (
        len(pd.unique(lon[:10_000])) <= MAX_UNNAMED_SITES
        and len(pd.unique(lon + 1j * lat)) <= MAX_UNNAMED_SITES
    ):
        sites, places = pd.factorize(lon + 1j * lat)
        names = _position_names(places.real, places.imag)
    else:
        sites = np.broadcast_to(0, len(table))
        names = ["all"]
    if all(map(table.find, ("start_lon", "lon", "status"))):
        table.note(
            "as the ends of an earlier run, its rows start anew, without their age, stage or site. "
            f"To keep those, use {option('continue_from', flag='--continue')}."
        )
    origins = Origins(lon, lat, np.broadcast_to(settings.count, len(table)), sites, names, _placer(table))
    return _with_columns(origins, table, settings, clock)


def _scheduled(origins: Origins, path: Path, settings: ReleaseSettings, clock: Clock) -> Origins:
    """A row of the schedule for each release from a site."""
    if len(origins.sites) > len(origins.site_names) or origins.release is not None:
        raise InputError(f"With release.schedule, {settings.file} needs one row for each site, and no times.")
    table = tables.without_flagged(
        settings.read_table(path, "release", not (settings.file and settings.schedule))
    )
    labels = table.labels(table.needed(_SITE))
    known = {tables.label_key(origins.site_names[site]): row for row, site in enumerate(origins.sites)}
    for code, name in enumerate(labels.categories):
        if tables.label_key(name) not in known:
            place = table.place(int((labels.codes == code).argmax()))
            raise InputError(f"{place}: there is no site '{name}'. {suggestion(name, origins.site_names)}")
    rows = np.array([known[tables.label_key(name)] for name in labels.categories])[labels.codes]
    by_row = {name: values[rows] for name, values in vars(origins).items() if isinstance(values, np.ndarray)}
    scheduled = _with_columns(
        replace(origins, **by_row, place=_placer(table), unscheduled=origins), table, settings, clock
    )
    if scheduled.release is None:
        raise InputError("a schedule needs a column of dates, such as 'time'.", path)
    return scheduled


def _placer(table: Table) -> Callable[[int], str]:
    """Names a row's line, without keeping the cells in memory."""
    return replace(table, cells=table.cells[[]]).place


def _with_columns(origins: Origins, table: Table, settings: ReleaseSettings, clock: Clock) -> Origins:
    """With the number, time, depth, weight and age that a table gives for each row."""

    def only_here(what: str, key: str) -> None:
        if getattr(settings, key):
            raise InputError(f"it gives {what}, and so does release.{key}. Remove one of them.", table.source)

    if (counts := tables.read_counts(table)) is not None:
        only_here("counts", "rate")
        if not counts.any():
            raise InputError("every count is 0, so nothing is released.", table.source)
        origins = replace(origins, counts=origins.counts * counts)
    how: dict[str, Any] = {
        "order": settings.date_order,
        "zone": settings.zone,
        "keys": ("zone", "date_order"),
    }
    if (
        times := tables.read_times(table, _TIME, allow_missing=False, near=clock.start.year, **how)
    ) is not None:
        only_here("release times", "waves")
        only_here("release times", "rate")
        release = clock.direction * (times - clock.start).dt.total_seconds().to_numpy()
        origins = replace(origins, release=release)
    if name := table.column(roles.DEPTH):
        only_here("depths", "depth")
        origins = replace(origins, depth=(depth := table.numbers(name, allow_missing=False, unit="m")))
        table.refuse(depth < 0, name, "must be in metres below the surface, so 0 or more.")
    if name := table.column(_WEIGHT):
        if (unit := table.unit(name)) and _WEIGHT.key not in table.chosen:
            reason = f"column '{name}' is in {unit}, but a weight is {_WEIGHT.what}."
            cure = f"If it is that, add {table.naming(_WEIGHT, name)}. If not, list it in release.ignore."
            raise InputError(f"{reason} {cure}", table.source)
        only_here("weights", "weight")
        origins = replace(origins, weight=(weight := table.numbers(name, allow_missing=False, unit="count")))
        table.refuse(weight < 0, name, f"is negative, but a weight is {_WEIGHT.what}.")
        if not (weight * origins.counts).any():
            raise InputError("every weight is 0, so nothing is released.", table.source)
    stages_follow = settings.stage_ages and settings.schedule and origins.release is None
    if clock.direction < 0 and not stages_follow:
        filled = origins.counts * (1 if origins.weight is None else origins.weight) > 0
        if found := read_ages(table, settings, filled):
            origins = replace(origins, ages=found[0], thermal=found[1])
    return replace(origins, notes=[*origins.notes, *table.account(roles.FLAG, _FATE)])


def _position_names(lon: np.ndarray, lat: np.ndarray) -> list[str]:
    places = zip(geometry.wrap_longitude(lon), lat, strict=True)
    names = pd.Series([f"{abs(x):g}{'EW'[int(x < 0)]} {abs(y):g}{'NS'[int(y < 0)]}" for x, y in places])
    repeats = names.groupby(names).cumcount()
    return [f"{name} ({repeat + 1})" if repeat else name for name, repeat in zip(names, repeats, strict=True)]
