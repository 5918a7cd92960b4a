"""The times of records, as seconds since 1970 in UTC."""

import calendar
import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from migrata.core.errors import InputError, option
from migrata.core.units import DAY

CLIMATE_YEAR = 2000  # where a climatology's records are put; a leap year, so that every date exists
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


@dataclass(frozen=True, slots=True)
class Stamps:
    """The times of some records, in seconds since 1970."""

    seconds: np.ndarray
    model_seconds: np.ndarray  # in the file's own calendar, in which a day that it lacks is no gap
    calendar: str = "standard"
    climatology: bool = False
    bounds: np.ndarray | None = None  # [record, 2]: the periods of means

    @staticmethod
    def joined(parts: Sequence["Stamps"]) -> "Stamps":
        bounds = [part.bounds for part in parts if part.bounds is not None]
        return replace(
            parts[0],
            seconds=np.concatenate([part.seconds for part in parts]),
            model_seconds=np.concatenate([part.model_seconds for part in parts]),
            bounds=np.concatenate(bounds) if len(bounds) == len(parts) else None,
        )

    def take(self, records: np.ndarray) -> "Stamps":
        bounds = None if self.bounds is None else self.bounds[records]
        return replace(
            self, seconds=self.seconds[records], model_seconds=self.model_seconds[records], bounds=bounds
        )


def to_date(seconds: float) -> dt.datetime:
    return _EPOCH + dt.timedelta(seconds=float(seconds))


def to_seconds(time: dt.datetime | dt.date | np.datetime64 | str) -> float:
    """Seconds since 1970. A time without a zone is UTC."""
    if not isinstance(time, dt.datetime):
        try:
            time = dt.datetime.fromisoformat(str(time).strip().upper())
        except ValueError:
            raise InputError(
                f"{option('time', str(time))} is not a date. Write it as 2016-02-01T12:00:00Z."
            ) from None
    return ((time if time.tzinfo else time.replace(tzinfo=dt.UTC)) - _EPOCH).total_seconds()


def month_of(seconds: float) -> tuple[float, float]:
    """The start and end of the month that holds a time."""
    date = to_date(seconds)
    start = to_seconds(dt.datetime(date.year, date.month, 1))
    return start, start + DAY * calendar.monthrange(date.year, date.month)[1]


def date_text(seconds: float) -> str:
    return to_date(seconds).isoformat(" ", "seconds").removesuffix("+00:00").removesuffix(":00")
