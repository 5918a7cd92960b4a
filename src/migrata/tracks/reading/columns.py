"""From the columns of a table, in any of their usual spellings, to fixes."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyproj

from migrata.core import geometry, units
from migrata.core.errors import InputError, option
from migrata.io import tables
from migrata.io.tables import Role, Table, name_key, roles
from migrata.io.tables.names import name_words
from migrata.tracks.arena import at_the_equator
from migrata.tracks.reading import animals, quality
from migrata.tracks.reading.layout import Layout
from migrata.tracks.table import epoch_seconds

_X = Role(
    "x",
    "the easting",
    "x easting utm_easting utm_x coords_x x_px x_pixels pos_x position_x",
    option="x",
    unit="m",
)
_Y = Role(
    "y",
    "the northing",
    "y northing utm_northing utm_y coords_y y_px y_pixels pos_y position_y",
    option="y",
    unit="m",
)
_GRID_ZONE = Role(
    "zone", "a UTM zone that differs by row", "", resembles=r"\bzone\b", holds=roles.varies, selects=True
)
_FLIGHT = Role("flight", "the flight", "flight flight_id flight_number trip trip_id burst", option="flight")
_TRIAL = replace(
    _FLIGHT,
    what="the trial, each of which has a clock of its own",
    resembles=r"\b(?:trial|run|session|drive|experiment|video|replicate|bout|release)\b",
    holds=roles.varies,
)
_MEASURED = Role("measured", "whether the fix was measured, not interpolated", "measured gps_signal")
_FRAMES = "frame frames frame_id frame_no frame_number frame_idx frame_index"
_CLOCKS = {"time_s": "s", "t_s": "s", "seconds": "s", "time_sec": "s", "time_ms": "ms", "t_centisec": "cs"}
_DATED, _PLAIN = roles.TIME.names.split("date+time ")
_TIME = replace(
    roles.TIME.named_by("time"),
    names=f"{_DATED} {' '.join(_CLOCKS)} date+time {_PLAIN} t study_local_timestamp {_FRAMES}",
)
# Tags describe their own signal under such names.
_FLAG = replace(roles.FLAG, resembles=rf"^(?!argos|eobs|gps|fix|signal).*(?:{roles.FLAG.resembles})")
_UNIX_TIMES = (3e8, 4.1e9)  # 1979 to 2099


def fixes_in(table: Table, layout: Layout, unnamed: str) -> pd.DataFrame:
    """One row for each row of the table, incomplete ones too. `unnamed` names a file's only animal."""
    table = without_dbase_types(table)
    rows: dict[str, Any] = _in_arena(table, layout) if is_arena(table, layout) else _on_earth(table, layout)
    column = animals.column_in(table, layout)
    names = animals.names_in(table, column, unnamed)
    flights = _flights(table, layout)
    rows |= _clock_of(table, layout, flights.codes.astype(np.int64) << 32 | names.codes)
    if rows["in_frames"] and "x" not in rows:
        raise InputError(f"the time counts frames. Give their rate, as {option('fps', 25)}.", table.source)
    if not rows["dated"] and not any(flights.categories):
        table.usage.unfilled.append(_TRIAL)
    measured = table.column(_MEASURED)
    rows |= {"flight": flights, "animal": names}
    rows |= quality.of_fixes(table)
    rows |= {
        "measured": table.booleans(measured, strict=False) != 0 if measured else True,
        "flagged": tables.flagged_rows(table) | (rows.get("argos_class", "") == "Z"),
        "synthetic": table.synthetic,
    }
    frame = pd.DataFrame(rows, copy=False)
    return frame if column is None else animals.settled(table, column, frame)


def accounted(table: Table, layout: Layout, rows: pd.DataFrame) -> list[str]:
    """Notes on a table that `fixes_in` has read, once no unused column can change what its rows mean."""
    table = without_dbase_types(table)
    animals.check_unshared_times(table, rows)
    animals.check_unmixed(table, layout, rows)
    # Movebank sums up all its flags in `visible`.
    return table.account() if table.find("visible") else table.account(_FLAG)


def without_dbase_types(table: Table) -> Table:
    """Collar software writes headers such as "LATITUDE,N,12,7"."""
    names = [re.sub(r"(?i),[CDFLN](,\d+)*$", "", name) for name in table.columns]
    return table if names == table.columns else replace(table, cells=table.cells.set_axis(names, axis=1))


def is_arena(table: Table, layout: Layout) -> bool:
    """Whether the user says so, or the columns are named as pixels."""
    names = [layout.x] if layout.x else table.candidates(_X)[:1]
    in_pixels = not layout.crs and any(_in_pixels(table, name) for name in names)
    return bool(layout.arena or layout.pixel_size or in_pixels)


def _in_pixels(table: Table, name: str) -> bool:
    return bool(re.search(r"\b(?:px|pixels?)$", name_words(f"{name} {table.units.get(name, '')}")))


def _in_arena(table: Table, layout: Layout) -> dict[str, Any]:
    names = [table.needed(_X, layout.x), table.needed(_Y, layout.y)]
    unit = layout.arena or "px"
    stated = "px" if _in_pixels(table, names[0]) else table.unit(names[0])
    if stated and (stated == "px") != (unit == "px"):
        raise InputError(f"'{names[0]}' is in {stated}, not {unit}. Correct {option('arena')}.", table.source)
    if unit == "px":
        x, y = (table.numbers(name) * (layout.pixel_size or 1) for name in names)
        lost = (x == 0) & (y == 0)  # as trackers write it; no animal is in the very corner of the image
    else:
        x, y = (table.numbers(name, unit=unit) * units.factor(unit, "m") for name in names)
        lost = np.zeros(len(table), bool)
    lon, lat = at_the_equator(np.where(lost, np.nan, x), y)
    given = option("arena" if layout.arena else "pixel_size")
    cure = f"Use {option('crs')}" + (f" in place of {given}." if layout.arena or layout.pixel_size else ".")
    table.refuse((np.abs(lon) > 1) | (np.abs(lat) > 1), names[0], f"is too far out for an arena. {cure}")
    return {"lon": lon, "lat": lat, "x": x, "y": y, "image": unit == "px"}


def _on_earth(table: Table, layout: Layout) -> dict[str, Any]:
    crs = _crs(layout.crs)
    if crs and crs.is_projected:
        x, y = _projected(table, layout, crs)
    else:
        x_role, y_role = (
            replace(degrees, names=f"{degrees.names} {metres.names}", option=metres.option, unit="m")
            for degrees, metres in ((roles.LON, _X), (roles.LAT, _Y))
        )
        names = table.needed(x_role, layout.x), table.needed(y_role, layout.y)
        if crs is None and set(names) & {*table.candidates(_X), *table.candidates(_Y)}:
            raise InputError(
                f"'{names[0]}' and '{names[1]}' need a coordinate system. State it, as "
                f"{option('crs', 'EPSG:32632')}, or {option('crs', 'EPSG:4326')} if they are longitude and "
                f"latitude. In an arena or tank, give their unit, as {option('arena', 'm')} or "
                f"{option('arena', 'px')}.",
                table.source,
            )
        x, y = tables.read_positions(table, given=names)
    lon, lat = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform(x, y) if crs else (x, y)
    # Receivers write 0, 0 for a failed fix. On a local grid it is a real place.
    failed = (x == 0) & (y == 0) & (crs is None or crs.is_geographic or crs.to_authority() is not None)
    present = np.isfinite(x + y) & ~failed
    table.refuse_rows(present & ~(np.abs(lat) <= 90), f"the position is not on Earth in {layout.crs}.")
    return {
        "lon": geometry.wrap_longitude(np.where(present, lon, np.nan)),
        "lat": np.where(present, lat, np.nan),
    }


def _projected(table: Table, layout: Layout, crs: pyproj.CRS) -> tuple[np.ndarray, np.ndarray]:
    unit = "m" if crs.axis_info[0].unit_name == "metre" else None
    if crs.utm_zone:
        table.usage.unfilled.append(_GRID_ZONE)
    x, y = (table.numbers(table.needed(*wanted), unit=unit) for wanted in ((_X, layout.x), (_Y, layout.y)))
    return x, y


def _crs(text: str | None) -> pyproj.CRS | None:
    try:
        return pyproj.CRS.from_user_input(text) if text else None
    except pyproj.exceptions.CRSError:
        raise InputError(f"{option('crs', text)} is no coordinate system. Write it as EPSG:32632.") from None


def _clock_of(table: Table, layout: Layout, series: np.ndarray) -> dict[str, Any]:
    """Each row's `seconds`, whether they are `dated`, and whether they are `in_frames` for want of a rate."""
    role = _TIME.preferring(_FRAMES) if layout.fps else _TIME
    table, name = tables.time_column(table, role, layout.time)
    name = name or table.needed(role)
    if layout.fps and (layout.time_unit or name_key(name) in map(name_key, _CLOCKS)):
        raise InputError(f"'{name}' does not count frames. Remove {option('fps')}.", table.source)
    if layout.fps or (not layout.time_unit and name_key(name) in map(name_key, _FRAMES.split())):
        frames = table.numbers(name, unit="count")
        return {
            "seconds": np.round(frames / (layout.fps or 1), 6),
            "dated": False,
            "in_frames": not layout.fps,
        }
    seconds, dated = _seconds(table, name, layout, series)
    return {"seconds": seconds, "dated": dated, "in_frames": False}


def _seconds(table: Table, name: str, layout: Layout, series: np.ndarray) -> tuple[np.ndarray, bool]:
    """Each row's time in seconds, and whether they count from 1970."""
    cells = table.cells[name].head(10_000)
    counts = cells.str.fullmatch(r"[-+]?[\d,. ]*\d(?:[eE][-+]?\d+)?") & ~cells.str.match(r"\d+\.\d+\.\d")
    compact_dates = cells[counts].str.fullmatch(r"(?:19|20)\d\d[01]\d[0-3]\d(?: ?\d{4}|\d{6})?").all()
    unit = layout.time_unit or {name_key(name): unit for name, unit in _CLOCKS.items()}.get(name_key(name))
    if "+" not in name and (unit or (not compact_dates and counts.sum() > cells.ne("").sum() / 2)):
        return _clock(table, name, unit or table.unit(name))
    times = table.times(
        name, True, layout.date_order, layout.zone, series=series, keys=("zone", "date_order")
    )
    return epoch_seconds(times), True


def _clock(table: Table, name: str, unit: str | None) -> tuple[np.ndarray, bool]:
    unit = None if unit in ("UTC", "GMT") else unit
    counts = table.numbers(name, unit="count")
    seconds = counts * units.factor(unit or "s", "s")
    dated = not ((seconds < _UNIX_TIMES[0]) | (seconds > _UNIX_TIMES[1])).any()
    if unit is None and not dated:
        raise InputError(
            f"'{name}' holds numbers, not dates. State their unit, as {option('time_unit', 's')} "
            "(or ms, cs, min, h, d), or write them as 2016-01-31 12:00:00.",
            table.source,
        )
    return np.round(seconds, 6), dated


def _flights(table: Table, layout: Layout) -> pd.Categorical:
    name = table.column(_FLIGHT, layout.flight)
    # Movebank has no field for a flight, so studies put it in the comments.
    if not name and (comments := table.find("comments")):
        labelled = table.cells[comments].str.fullmatch(r"(?i)[a-z \xa0]*flight\W*\d+").mean() > 0.5
        name = comments if labelled else None
    return table.labels(name) if name else animals.one_label("", len(table))


def one_row_a_fix(table: Table, layout: Layout) -> Table:
    """Video trackers write a pair of columns for each animal: x1, y1, x2, y2. Each pair becomes rows."""
    pairs = {}
    for name in table.columns:
        if (number := re.fullmatch(r"(?i)x[ _.]?(\d+)", name)) and (other := table.find(f"y{number[1]}")):
            pairs[number[1]] = [name, other]
    if len(pairs) < 2 or layout.x or table.candidates(_X) or table.candidates(roles.LON):
        return table
    shared = table.cells.drop(columns=[name for pair in pairs.values() for name in pair])
    parts = [
        shared.assign(individual=animal, x=table.cells[x], y=table.cells[y])
        for animal, (x, y) in pairs.items()
    ]
    table.note(f"each of the {len(pairs)} pairs of columns x and y is read as an animal.")
    return replace(table, cells=pd.concat(parts))
