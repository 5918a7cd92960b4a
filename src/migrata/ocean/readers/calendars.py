"""Time axes in any calendar, brought to UTC."""

import calendar
import datetime as dt
import re
from dataclasses import replace
from typing import Any

import cftime
import numpy as np

from migrata.core.errors import InputError, listing
from migrata.core.units import DAY
from migrata.ocean.fields.dates import CLIMATE_YEAR, Stamps, month_of, to_seconds
from migrata.ocean.readers.files import File, Variable
from migrata.ocean.readers.time_units import TimeUnit, parse_time_unit, zone_offset
from migrata.ocean.settings import OceanSettings, SourceSettings

_OTHER_NAMES = {"gregorian_proleptic": "proleptic_gregorian", "no_leap": "noleap", "365_days": "noleap"}
_CALENDARS = (
    "standard",
    "gregorian",
    "proleptic_gregorian",
    "julian",
    "noleap",
    "365_day",
    "360_day",
    "all_leap",
    "366_day",
)


def find_time(file: File, variable: Variable, settings: SourceSettings) -> Variable | None:
    """The coordinate that dates a variable, or None for a variable without time."""
    own = [c for c in file.variables.values() if len(c.dims) <= 1 and set(c.dims) <= set(variable.dims)]
    if name := settings.axes.time:
        if name not in file.variables:
            raise InputError(f"{file.source} has no '{name}'. Correct {settings.key('axes.time')}.")
        return file.variables[name] if file.variables[name] in own else None
    listed = variable.text("coordinates").split()
    scores = {}
    for coordinate in own:
        named = bool(re.fullmatch(r"(ocean_|valid_)?time(_\w+|\d)?|month", coordinate.name.lower()))
        named |= coordinate.text("standard_name") == "time" or coordinate.text("axis") == "T"
        dated = " since " in coordinate.text("units").lower() or coordinate.kind == "M"
        dated |= named and (coordinate.kind == "O" or coordinate.name.lower() == "month")
        several = any(size > 1 for size in coordinate.sizes.values())
        if "reference" not in coordinate.text("standard_name") and (
            (dated and (named or coordinate.dims)) or (named and several)
        ):
            is_axis = coordinate.dims == (coordinate.name,)
            scores[coordinate] = (dated, len(coordinate.dims), is_axis, coordinate.name in listed, named)
    best = [coordinate for coordinate, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        names = listing(coordinate.name for coordinate in best)
        key = settings.key("axes.time")
        raise InputError(f"{variable} could be dated by any of {names}. Choose one in {key}.")
    return best[0] if best else None


def read_stamps(file: File, time: Variable, settings: OceanSettings) -> Stamps:
    """Decode a time coordinate, and its bounds where the file has them."""
    unit = settings.units.get("time") or time.text("units")
    calendar_name = (settings.calendar or time.text("calendar") or "standard").lower()
    calendar_name = _OTHER_NAMES.get(calendar_name, calendar_name)
    if time.name.lower() == "month" and "since" not in unit and time.kind in "fiu":
        if not np.isin(time.values(), range(1, 13)).all():
            raise InputError(f"{time} must count the months from 1 to 12. Renumber it.")
        starts = (dt.datetime(CLIMATE_YEAR, int(month), 1) for month in time.values().ravel())
        middles = np.array([np.mean(month_of(to_seconds(start))) for start in starts])
        return Stamps(middles, middles, climatology=True)
    key = settings.key("units.time")
    dates = _dates(time, time, calendar_name, settings)
    first, last = min(dates), max(dates)
    climatology = "climatology" in time.attrs or "modulo" in time.attrs or last.year == first.year <= 1
    climatology &= (last - first).days < 366
    seconds = np.array([_real_seconds(date, climatology, time, key) for date in dates])
    origin = first.replace(year=1970, month=1, day=1, hour=0, minute=0, second=0, microsecond=0)
    model = seconds if climatology else np.round([(date - origin).total_seconds() for date in dates])
    stamps = Stamps(seconds, model, getattr(first, "calendar", "standard"), climatology)
    usual = (time.text("bounds"), *(f"{time.name}_{end}" for end in ("bnds", "bounds", "bound")))
    bounds = next((file.variables[name] for name in usual if name in file.variables), None)
    if climatology or bounds is None or bounds.size != 2 * len(dates):
        return stamps
    ends = [_real_seconds(date, False, time, key) for date in _dates(bounds, time, calendar_name, settings)]
    return replace(stamps, bounds=np.sort(np.reshape(ends, (-1, 2))))


def _dates(variable: Variable, time: Variable, calendar_name: str, settings: OceanSettings) -> list[Any]:
    """Those of a `time` axis, or of its bounds."""
    key = settings.key("units.time")
    if variable.kind in "MO" and "time" in settings.units:
        raise InputError(f"{variable} holds dates already, so {key} does not apply. Remove it.")
    if variable.kind == "O" and all(isinstance(date, cftime.datetime) for date in variable.raw().ravel()):
        return variable.raw().ravel().tolist()
    if variable.kind == "M":
        values = (variable.raw().ravel() - np.datetime64("1970-01-01")) / np.timedelta64(1, "s")
        unit = TimeUnit("seconds", (1970, 1, 1), 0, 0)
        calendar_name = "proleptic_gregorian"
    elif variable.kind in "fiu":
        values = variable.values().ravel()
        unit = _unit(time, settings)
    else:
        raise InputError(f"{variable} holds text or objects, not CF times. Convert it to dates with xarray.")
    if not np.isfinite(values).all():
        raise InputError(f"{variable} has a missing value. Remove that record from the file.")
    if calendar_name not in _CALENDARS:
        cure = f'State it, as in {settings.key("calendar")} = "standard" or "noleap".'
        raise InputError(f"{time} has the calendar '{calendar_name}', which is not known. {cure}")
    try:
        dates = _counted(values, unit, calendar_name)
    except (ValueError, OverflowError, TypeError):
        raise InputError(
            f"{time} cannot be read as dates in {unit.since_midnight}. State its true unit, as in "
            f'{key} = "days since 1950-01-01".'
        ) from None
    shift = dt.timedelta(seconds=unit.seconds - (unit.zone or 0))
    return [date + shift for date in dates] if shift else dates


def _unit(time: Variable, settings: OceanSettings) -> TimeUnit:
    given = settings.units.get("time")
    text = given or time.text("units")
    beside = next(filter(None, map(time.text, ("time_zone", "timezone", "tz"))), "")
    try:
        unit = parse_time_unit(text)
        zone = None if given or beside.lower() == "none" else zone_offset(beside)
        if None not in (zone, unit.zone) and zone != unit.zone:
            raise InputError(f"its time_zone is '{beside}', which is another")
    except InputError as error:
        step = re.match(r"\s*(sec|min|hour|day|month|)", text.lower())[1]  # type: ignore[index]
        step = {"sec": "second", "min": "minute", "": "day"}.get(step, step)
        example = f'{settings.key("units.time")} = "{step}s since 2020-01-31 06:00 +01:00"'
        raise InputError(
            f"{time} has the unit '{text}', but {error}. State its step, origin and zone, in "
            f"the form {example}."
        ) from None
    return unit if zone is None else unit._replace(zone=zone)


def _counted(values: np.ndarray, unit: TimeUnit, calendar_name: str) -> list[Any]:
    """Dates from the origin's midnight."""
    year_zero = unit.date[0] == 0
    if year_zero and calendar_name in ("standard", "gregorian"):
        calendar_name = "proleptic_gregorian"
    if unit.step.startswith("month"):
        return [_months_after(unit.since_midnight, value, calendar_name) for value in values]
    if unit.step.startswith("nanosecond"):
        return _counted(values / 1e9, unit._replace(step="seconds"), calendar_name)
    return list(cftime.num2date(values, unit.since_midnight, calendar_name, has_year_zero=year_zero or None))


def _months_after(unit: str, months: float, calendar_name: str) -> Any:
    origin = cftime.num2date(0, f"days {unit.partition(' ')[2]}", calendar_name, has_year_zero=True)
    years, month = divmod(origin.month - 1 + int(months // 1), 12)
    start = origin.replace(year=origin.year + years, month=month + 1)
    return start + dt.timedelta(days=months % 1 * start.daysinmonth)


def _real_seconds(date: Any, climatology: bool, time: Variable, key: str) -> float:
    """The same date in the real calendar. Days that its February lacks are squeezed in after the 27th."""
    year = CLIMATE_YEAR if climatology else date.year
    if not 1 <= year <= 9998:
        raise InputError(f"{time} reaches the year {year}. State its true origin in {key}.")
    elapsed = (
        (date.day - 1) * DAY + date.hour * 3600 + date.minute * 60 + date.second + date.microsecond / 1e6
    )
    if date.month == 2 and date.day > 27:
        squeeze = min((calendar.monthrange(year, 2)[1] - 27) / (date.daysinmonth - 27), 1)
        elapsed = 27 * DAY + (elapsed - 27 * DAY) * squeeze
    return float(round(to_seconds(dt.datetime(year, date.month, 1)) + elapsed))
