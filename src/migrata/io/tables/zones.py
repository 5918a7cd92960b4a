"""Time zones as tables state them, and local times as UTC."""

import datetime as dt
import re
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from migrata.core.errors import InputError
from migrata.io.tables.cells import Cells

# Each abbreviation's own offset, and a place that people also mean by it in summer, when clocks there have
# gone forward. BST, CST, IST and AST are left out: each is the name of several zones.
ABBREVIATIONS = {
    "WET": ("+00:00", "Europe/Lisbon"),
    "CET": ("+01:00", "Europe/Paris"),
    "MEZ": ("+01:00", "Europe/Berlin"),
    "EET": ("+02:00", "Europe/Helsinki"),
    "EST": ("-05:00", "America/New_York"),
    "MST": ("-07:00", "America/Denver"),
    "PST": ("-08:00", "America/Los_Angeles"),
    "AKST": ("-09:00", "America/Anchorage"),
    "AEST": ("+10:00", "Australia/Sydney"),
    "NZST": ("+12:00", "Pacific/Auckland"),
    "WEST": ("+01:00", None),
    "CEST": ("+02:00", None),
    "MESZ": ("+02:00", None),
    "EEST": ("+03:00", None),
    "SAST": ("+02:00", None),
    "EDT": ("-04:00", None),
    "MDT": ("-06:00", None),
    "PDT": ("-07:00", None),
    "AKDT": ("-08:00", None),
    "HST": ("-10:00", None),
    "JST": ("+09:00", None),
    "AEDT": ("+11:00", None),
    "NZDT": ("+13:00", None),
}
_OFFSET = r"(?:UTC|GMT)?\s*([-+−]?)\s*(\d\d?)(?::?(\d\d)|[.,](\d+))?"
_PLACES = "Africa|America|Antarctica|Arctic|Asia|Atlantic|Australia|Canada|Etc|Europe|Indian|Pacific|US"
_KNOWN = f"{'|'.join(ABBREVIATIONS)}|[ABCIN][SD]T|LT|MSK|WIB"
_NAMED = (
    rf"(?:UTC|GMT)\s*[-+−]\s*\d\d?(?::?\d\d)?|(?:{_PLACES})/[A-Z][\w/]+|(?i:utc|gmt|local(?!i)|lmt|zulu)"
    r"|(?<=[(\[])[-+−]\d\d:?\d\d(?=[)\]])"
    rf"|(?:(?<![A-Za-z])|(?i:(?<=time)|(?<=date)|(?<=stamp)))(?i:{_KNOWN})(?![a-z])(?![A-Z]{{2}}|[A-Z]$)"
    # Any other abbreviation is known by its capitals, and is asked about.
    r"|(?:(?<=[a-z(\[])|(?<=[a-z][ _.]))(?!LAST|OUT|SET|POSIX)[A-Z]{2,3}T(?![A-Za-z])"
)


def zone_in(name: str) -> str | None:
    """The zone that a column's name or unit states.

    >>> [zone_in(name) for name in ("time (CET)", "datetimePST", "Time, GMT-04:00", "Date/Time")]
    ['CET', 'PST', 'GMT-04:00', None]
    """
    found = re.search(_NAMED, name)
    return found[0] if found else None


def _as_zone(text: str) -> dt.tzinfo | None:
    """A zone from its name, abbreviation or offset in hours, or None if this is none of those."""
    text = text.strip()
    if text.upper() in ("UTC", "GMT", "Z", "ZULU"):
        return dt.UTC
    if offset := re.fullmatch(_OFFSET, ABBREVIATIONS.get(text.upper(), (text.upper(),))[0]):
        hours = int(offset[2]) + int(offset[3] or 0) / 60 + float(f"0.{offset[4] or 0}")
        sign = -1 if offset[1] in ("-", "−") else 1
        return dt.timezone(dt.timedelta(hours=sign * hours)) if hours <= 14 else None
    try:
        return ZoneInfo(text)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None


def _summer_zone(abbreviation: str) -> str | None:
    """The place that an abbreviation such as CET may also stand for."""
    return ABBREVIATIONS.get(abbreviation.strip().upper(), (None, None))[1]


def of_rows(
    table: Cells, name: str, local: np.ndarray, chosen: str | None, assume_utc: bool
) -> list[tuple[str, np.ndarray]]:
    """Each zone in which the `local` rows' times are, with its rows.

    The zone that the user chose outranks only what leaves doubt, such as CET or "local" in the name.
    """
    if not local.any():
        return []
    stated = zone_in(f"{name} {table.units.get(name, '')}")
    if stated and _as_zone(stated) and not _summer_zone(stated):
        return [(stated, local)]
    otherwise = chosen or stated or ("UTC" if assume_utc else "local")
    column = table.find("timezone", "tz", "utc_offset", "gmt_offset", "offset_utc", "utc_offset_h")
    if other := table.find("zone", "tzone", "timezone_name"):
        column = column or (
            other if table.cells[other].head(100).str.match(r"UTC|GMT|\w+/[A-Z]").any() else None
        )
    if column is None or table.present(column).isna().all():
        return [(otherwise, local)]
    texts = table.present(table.require(column)).fillna(chosen or stated or "local")
    found = [(text, local & (texts == text).to_numpy()) for text in texts[local].unique()]
    return [
        (text if _as_zone(text) and not _summer_zone(text) else chosen or text, rows) for text, rows in found
    ]


def in_utc(
    table: Cells,
    name: str,
    times: np.ndarray,
    rows: np.ndarray,
    stated: str,
    series: np.ndarray | None,
    settable: bool,
) -> np.ndarray:
    """The times, with these rows' moved from the stated zone to UTC."""
    zone = _as_zone(stated)
    summer = _summer_zone(stated)
    if zone is dt.UTC:
        return times
    example = summer or "Europe/Oslo"
    cure = f"Add {table.hint('zone', example)}, or end" if settable else "End"
    cure += " each time with its UTC offset."
    if zone is None:
        local = stated.lower() in ("local", "lmt", "lt")
        reason = "has no time zone" if local else f"is in '{stated}', which is not one known time zone"
        raise InputError(f"{table.quoted(rows, name)} {reason}. {cure}", table.place(int(rows.argmax())))
    own = None if series is None else series[rows]
    utc = times.copy()
    differing = np.zeros(len(times), bool)
    utc[rows] = _to_utc(times[rows], zone, own)
    if summer:
        differing[rows] = _to_utc(times[rows], ZoneInfo(summer), own) != utc[rows]
    if differing.any():
        reason = f"{table.quoted(differing, name)} may be in {stated} or in summer time. {cure}"
        raise InputError(reason, table.place(int(differing.argmax())))
    table.note(f"times in '{name}' are read as {stated}.")
    return utc


def _to_utc(local: np.ndarray, zone: dt.tzinfo, series: np.ndarray | None = None) -> np.ndarray:
    """Local times as UTC. The order of the rows of each series settles the hour that comes twice in autumn.

    A time that it does not settle, or that never was, is NaT.
    """
    clock = pd.DatetimeIndex(local)

    def reading(summer: bool) -> np.ndarray:
        zoned = clock.tz_localize(zone, ambiguous=np.full(len(clock), summer), nonexistent="NaT")
        return zoned.tz_convert(None).to_numpy(copy=True)

    early, late = reading(True), reading(False)
    twice = np.flatnonzero((early != late) & ~np.isnat(early))
    series = np.zeros(len(local), int) if series is None else series
    nights = pd.Series(twice).groupby([series[twice], local[twice].astype("datetime64[M]")])
    for _, night in nights:
        rows = night.to_numpy()
        own = np.flatnonzero((series == series[rows[0]]) & ~np.isnat(local))
        if local[own[0]] > local[own[-1]]:  # newest first
            rows = rows[::-1]
        early[rows] = _in_order(local[rows], early[rows], late[rows])
    return early


def _in_order(local: np.ndarray, early: np.ndarray, late: np.ndarray) -> np.ndarray:
    """The clocks went back where the times do, if they do so once."""
    steps = np.diff(local).astype("int64")
    back = np.flatnonzero(steps < 0) if (steps < 0).any() else np.flatnonzero(steps == 0)
    if len(back) != 1 or (len(local) > 2 and not (steps < 0).any()):
        return np.full_like(early, np.datetime64("NaT"))
    return np.where(np.arange(len(local)) <= back[0], early, late)
