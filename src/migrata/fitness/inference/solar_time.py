"""The local solar hour of each row of a table of observations."""

import numpy as np
import pandas as pd

from migrata.core import sun
from migrata.core.errors import InputError, option
from migrata.io.tables import Role, Table, read_positions, roles, time_column
from migrata.io.tables.zones import zone_in

_SOLAR_HOUR = Role("hour", "the local solar hour", "solar_hour local_solar_hour")
_DAY = Role("day", "the number of the day", "day")
_TIME_OF_DAY = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[AaPp][Mm])?"
_OFFSET = r"(?:\dZ|:\d\d(?:\.\d+)? ?[-+]\d\d(?::?\d\d)?| UTC| GMT)$"


def solar_clock(table: Table, zone: str | None, longitude: float | None) -> tuple[np.ndarray, bool]:
    """Solar time in days, whose fraction is the time of day; and whether the whole days are known."""
    if table.candidates(_SOLAR_HOUR):
        return _solar_hours(table, table.needed(_SOLAR_HOUR))
    if table.find("hour") and not table.candidates(roles.TIME) and not table.find("year"):
        return _solar_hours(table, table.require("hour"))
    table, column = time_column(table)
    column = column or table.needed(roles.TIME)
    text = table.cells[column]
    solar = (zone or "").lower() == "solar"
    table.refuse(text == "", column, "lacks a date or a time. Fill it in.")
    if not text.str.contains(r":|T\d\d").any():
        raise InputError(f"'{column}' has no times of day. Write them as 2016-01-31T12:00:00Z.", table.source)
    if text.str.fullmatch(_TIME_OF_DAY).all():
        return _time_of_day(table, column, zone, longitude), False
    if solar and not (zone_in(column) or text.str.contains(_OFFSET).any()):
        return _days(table.times(column, zone="UTC")), True
    times = table.times(column, zone=None if solar else zone, assume_utc=False, keys=("zone",))
    return _days(times) + sun.hours_ahead_of_utc(times, _longitudes(table, longitude)) / 24, True


def _days(times: pd.Series) -> np.ndarray:
    return ((times - times.min().floor("D")) / pd.Timedelta(days=1)).to_numpy()


def _solar_hours(table: Table, column: str) -> tuple[np.ndarray, bool]:
    hours = table.numbers(column, allow_missing=False)
    day = table.column(_DAY)
    table.refuse((hours < 0) | (hours > 24), column, "must be from 0 to 24.")
    return hours / 24 + (np.floor(table.numbers(day, allow_missing=False)) if day else 0), day is not None


def _time_of_day(table: Table, column: str, zone: str | None, longitude: float | None) -> np.ndarray:
    zone = (zone_in(column) or zone or "").upper()
    if zone not in ("UTC", "GMT", "SOLAR"):
        raise InputError(
            f"'{column}' has times of day with no date and no time zone. Add {option('zone', 'solar')} if "
            f"they are local solar time, or {option('zone', 'UTC')}; or add a column 'date' and name the "
            "zone.",
            table.source,
        )
    days = _days(table.with_text(column, "2001-01-01 " + table.text(column)).times(column, zone="UTC"))
    return days if zone == "SOLAR" else days + _longitudes(table, longitude) / 360


def _longitudes(table: Table, longitude: float | None) -> np.ndarray:
    """Degrees east, continuous across the date line. Rows between fixes take the nearest fix before them."""
    column = table.column(roles.LON)
    given = np.full(len(table), np.nan)
    if column:
        given = read_positions(table)[0] if table.candidates(roles.LAT) else table.numbers(column)
    values = pd.Series(given).ffill().bfill()
    if values.isna().all() and longitude is None:
        raise InputError(
            f"solar time needs a longitude. Give {option('longitude')}, or {table.naming(roles.LON)}.",
            table.source,
        )
    values = values.fillna(longitude or 0.0)
    if not values.between(-180, 360).all():
        raise InputError("a longitude must be in degrees east, from -180 to 180.", table.source)
    return np.unwrap(values, period=360)
