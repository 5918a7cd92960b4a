"""The local solar hour of each row of a table of observations."""

import re

import numpy as np
import pandas as pd

from migrata.errors import InputError
from migrata.fitness import sun
from migrata.tables import Table

SOLAR = "solar"
_TIME_COLUMNS = ("time_utc", "datetime_utc", "datetime", "timestamp", "time", "date")
_TIME_OF_DAY = r"^(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*([AaPp][Mm])?$"


def solar_clock(table: Table, zone: str | None, longitude: float | None) -> tuple[np.ndarray, bool]:
    """Solar time in days, whose fraction is the time of day; and whether the whole days are known."""
    column = table.find(*_TIME_COLUMNS)
    if (hour := table.find("solar_hour", "local_solar_hour", *(() if column else ("hour",)))) is not None:
        return _solar_hours(table, hour)
    column = column or table.require("time")
    zone = "UTC" if zone is None and re.search(r"(?i)utc|gmt", column) else zone
    solar = zone is not None and zone.lower() == SOLAR
    zone = "UTC" if solar or (zone or "").upper() == "UTC" else zone
    text = table.text(column)
    if text.str.fullmatch(_TIME_OF_DAY, na=True).all():
        if (date := table.find("date")) is None:
            return _time_of_day(
                table, column, zone, None if solar else _longitudes(table, longitude, zone)
            ), False
        days = table.times(date, allow_missing=False).dt.strftime("%Y-%m-%d ")
        table = Table(table.cells.assign(**{column: days + text}), table.source, table.separator)
    if not table.text(column).str.contains(r":|T\d\d", na=False).any():
        raise InputError(
            f"{table.source}: '{column}' has no times of day. Write them as 2016-01-31T12:00:00Z."
        )
    try:
        times = table.times(column, allow_missing=False, zone=zone)
    except InputError as error:
        cure = (
            " Use --zone UTC, a name such as Europe/Oslo, or solar." if "no time zone" in str(error) else ""
        )
        raise InputError(f"{error}{cure}") from None
    days = ((times - times.min().floor("D")) / pd.Timedelta(days=1)).to_numpy()
    if solar:
        return days, True
    return days + sun.hours_ahead_of_utc(times, _longitudes(table, longitude, zone or "UTC")) / 24, True


def _solar_hours(table: Table, column: str) -> tuple[np.ndarray, bool]:
    hours, day = table.numbers(column, allow_missing=False), table.find("day")
    wrong = (hours < 0) | (hours > 24)
    if wrong.any():
        raise InputError(f"{table.place(int(wrong.argmax()))}: '{column}' must be from 0 to 24.")
    return hours / 24 + (np.floor(table.numbers(day, allow_missing=False)) if day else 0), day is not None


def _time_of_day(table: Table, column: str, zone: str | None, longitudes: np.ndarray | None) -> np.ndarray:
    if zone != "UTC":
        raise InputError(
            f"{table.source}: '{column}' has times of day with no date and no time zone. Add --zone solar if "
            "they are local solar time, or --zone UTC; or add a column 'date' and name the zone."
        )
    dated = Table(table.cells.assign(**{column: "2001-01-01 " + table.text(column).fillna("")}), table.source)
    if table.text(column).isna().any():
        raise InputError(
            f"{table.place(int(table.text(column).isna().argmax()))}: '{column}' is empty. Fill it in."
        )
    times = dated.times(column)
    days = ((times - times.dt.floor("D")) / pd.Timedelta(days=1)).to_numpy()
    return days if longitudes is None else days + longitudes / 360


def _longitudes(table: Table, longitude: float | None, zone: str | None) -> np.ndarray:
    """Degrees east, continuous across the date line. Rows between fixes take the nearest fix before them."""
    column = table.find("lon", "longitude", "long", "lon_deg")
    values = pd.Series(table.numbers(column) if column else np.nan, index=range(len(table))).ffill().bfill()
    if values.isna().all() and longitude is None and zone is not None:
        raise InputError(f"{table.source}: solar time needs a longitude. Add a column 'lon', or --longitude.")
    values = values.fillna(longitude or 0.0)
    if not values.between(-180, 360).all():
        raise InputError(f"{table.source}: a longitude must be in degrees east, from -180 to 180.")
    return np.unwrap(values, period=360)
