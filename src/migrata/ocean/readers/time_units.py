"""The unit of a time axis, such as "hours since 2020-01-01 06:00 +01:00", read to its last character.

cftime passes over whatever it cannot parse in an origin, zones and times of day included.
"""

import re
from typing import NamedTuple

from migrata.core.errors import InputError

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_UNIT = re.compile(r"\s*(\w+)\s+(?:since|after|from)\s+(.*?)\s*", re.IGNORECASE | re.DOTALL)
_DATES = (
    r"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<year>\d{4})(?!\d)",
    rf"(?P<day>\d\d?)[- ](?P<month>{'|'.join(_MONTHS)})[a-z]*[- ](?P<year>\d{{4}})",
    rf"(?P<year>\d{{4}})[- ](?P<month>{'|'.join(_MONTHS)})[a-z]*[- ](?P<day>\d\d?)",
    r"(?P<year>-?\d{1,4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<year>\d{4})(?:-(?P<month>\d\d?))?$",
)
_TIMES_OF_DAY = (
    r"[t_\s]*(\d\d)(\d\d)(\d\d(?:\.\d*)?)?(?![\d:.])",
    r"[t_,\s]+(\d\d?)(?::\s?(\d\d?)(?::\s?(\d\d?(?:\.\d*)?))?)?(?![\d:.])",
)
_OFFSET = r"(?:utc|gmt|ut|z)?\s*(?:([-+])\s*(\d\d?)(?::?(\d\d))?|(\d\d?):(\d\d)|0+)?(?:\s*(?:utc|gmt))?"


class TimeUnit(NamedTuple):
    step: str
    date: tuple[int, int, int]
    seconds: float  # from that midnight to the origin, on the file's own clock
    zone: float | None  # seconds by which that clock is ahead of UTC, where it says

    @property
    def since_midnight(self) -> str:
        """The unit in a form that cftime cannot misread, without `seconds` and `zone`."""
        return "{} since {:04}-{:02}-{:02}".format(self.step, *self.date)


def parse_time_unit(unit: str) -> TimeUnit:
    """Raises InputError with the part that is not understood.

    Example:
        >>> parse_time_unit("Hours since 2020-1-31  6:30 UTC+8")
        TimeUnit(step='hours', date=(2020, 1, 31), seconds=23400.0, zone=28800.0)
    """
    parts = _UNIT.fullmatch(unit.replace("\0", " "))
    if not parts:
        raise InputError("it names no origin")
    date, rest = _date(parts[2].lower())
    seconds = 0.0
    if of_day := next(filter(None, (re.match(pattern, rest) for pattern in _TIMES_OF_DAY)), None):
        hour, minute, second = (float(part or 0) for part in of_day.groups())
        if hour > 24 or minute >= 60 or second > 60:
            raise InputError(f"'{of_day[0].strip()}' is no time of day")
        seconds = 3600 * hour + 60 * minute + second
        rest = rest[of_day.end() :]
    return TimeUnit(parts[1].lower(), date, seconds, zone_offset(rest))


def _date(origin: str) -> tuple[tuple[int, int, int], str]:
    """The year, month and day, and the text after them."""
    found = next(filter(None, (re.match(pattern, origin) for pattern in _DATES)), None)
    if not found:
        raise InputError(f"'{origin}' does not begin with a date")
    said = {"month": "1", "day": "1"} | {key: text for key, text in found.groupdict().items() if text}
    day = int(said["day"])
    month = _MONTHS.index(said["month"]) + 1 if said["month"] in _MONTHS else int(said["month"])
    if "first" in said:
        month, day = sorted((int(said["first"]), int(said["second"])))
        if month < day <= 12:
            raise InputError(f"'{found[0]}' could begin with its day or its month")
    return (int(said["year"]), month, day), origin[found.end() :]


def zone_offset(text: str) -> float | None:
    """Seconds ahead of UTC, from an offset or from an abbreviation that has one meaning; None for no text."""
    text = text.strip("()[] ").lower()
    if not text:
        return None
    offset = re.fullmatch(_OFFSET, text)
    if not offset:
        from migrata.io.tables.zones import ABBREVIATIONS

        offset = re.fullmatch(_OFFSET, ABBREVIATIONS.get(text.upper(), ("?",))[0])
    hours = int(offset[2] or offset[4] or 0) + int(offset[3] or offset[5] or 0) / 60 if offset else None
    if offset is None or hours is None or hours > 14:
        raise InputError(f"'{text.upper()}' is not understood as a time of day, or as one zone")
    return 3600 * hours * (-1 if offset[1] == "-" else 1)
