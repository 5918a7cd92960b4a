"""Which records a time or a run needs."""

import calendar
import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from migrata.core.errors import InputError
from migrata.core.units import DAY
from migrata.ocean.fields.dates import Stamps, date_text, to_date, to_seconds
from migrata.ocean.settings import SourceSettings

_YEAR = 365.2425 * DAY
_MONTHLY = 32 * DAY
_MOST_REPEATED_RECORDS = 10_000_000


class Timeline(NamedTuple):
    """Record numbers, and the time of each in seconds from the start of the run."""

    seconds: np.ndarray
    records: np.ndarray


def bracket(times: np.ndarray, start: float, end: float) -> slice:
    """From the last time at or before `start` to the first at or after `end`, as far as there are any."""
    first = max(int(np.searchsorted(times, start, "right")) - 1, 0)
    return slice(first, int(np.searchsorted(times, end)) + 1)


@dataclass(frozen=True)
class TimeAxis:
    """One field's records in time. Times are seconds since 1970."""

    stamps: Stamps | None
    settings: SourceSettings
    label: str

    def __len__(self) -> int:
        return 1 if self.stamps is None else len(self.stamps.seconds)

    @property
    def seconds(self) -> np.ndarray:
        return np.empty(0) if self.stamps is None else self.stamps.seconds

    @property
    def climatology(self) -> bool:
        return self.stamps is not None and self.stamps.climatology

    @property
    def constant(self) -> bool:
        return self.stamps is None or self.settings.time == "steady"

    @property
    def repeats(self) -> bool:
        return self.climatology or self.settings.time == "cyclic"

    @property
    def span(self) -> tuple[float, float]:
        """The first and last times served. A mean serves its whole period."""
        assert self.stamps is not None
        bounds = self.seconds[:, None] if self.stamps.bounds is None else self.stamps.bounds
        return min(bounds[0, 0], self.seconds[0]), max(bounds[-1, -1], self.seconds[-1])

    @property
    def _steps(self) -> np.ndarray:
        return np.diff(self.stamps.model_seconds) if self.stamps else np.empty(0)

    @cached_property
    def _step(self) -> float:
        """The usual time between records."""
        steps = np.sort(self._steps)
        return float(steps[(len(steps) - 1) // 2]) if len(steps) else 0.0

    @cached_property
    def _longest_gap(self) -> float:
        if self.settings.max_gap is not None:
            return self.settings.max_gap
        # Two records alone cannot show what is usual.
        return 1.5 * self._step if len(self) > 2 else min(1.5 * self._step, _MONTHLY)

    def gaps(self) -> list[tuple[float, float]]:
        """The times before and after each gap between the records."""
        long = self._steps > self._longest_gap + 1
        return [(self.seconds[place], self.seconds[place + 1]) for place in np.flatnonzero(long)]

    def knots(self, start: float, end: float) -> tuple[np.ndarray, np.ndarray]:
        """Times and numbers of the records, repeated around `start` to `end` where the field repeats."""
        seconds = self.seconds
        records = np.arange(len(self))
        if not self.repeats:
            return seconds, records
        period = seconds[-1] - seconds[0] + (self._step or _YEAR)
        years = 1 if self.climatology else round(period / _YEAR)
        by_calendar = self.climatology or (years and abs(period - years * _YEAR) < 3 * DAY)
        period = years * _YEAR if by_calendar else period
        laps = range(
            math.floor((start - seconds[0]) / period) - 1, math.ceil((end - seconds[0]) / period) + 2
        )
        if len(laps) * len(self) > _MOST_REPEATED_RECORDS:
            raise InputError(f"{self.label} would repeat {len(laps)} times. Shorten the run.")
        if by_calendar:
            times = np.array([_years_later(time, lap * years) for lap in laps for time in seconds])
        else:
            times = (seconds + period * np.array(laps)[:, None]).ravel()
        numbers = np.tile(records, len(laps))
        exists = np.isfinite(times)
        times, first = np.unique(times[exists], return_index=True)
        return times, numbers[exists][first]

    def between(self, start: float, end: float) -> tuple[np.ndarray, np.ndarray]:
        """The knots that bracket `start` to `end`. Raises for dates outside the records, or in a gap."""
        assert self.stamps is not None
        times, records = self.knots(start, end)
        first, last = (times[0], times[-1]) if self.repeats else self.span
        if start < first or end > last:
            asked = date_text(start) + (f" to {date_text(end)}" if end > start else "")
            raise InputError(
                f"{self.label} covers {date_text(first)} to {date_text(last)}, not {asked}. Change the "
                f'dates, add files, or repeat these with {self.settings.key("time")} = "cyclic".'
            )
        needed = bracket(times, start, end)
        times, records = times[needed], records[needed]
        steps = np.where(np.diff(records) == 1, np.diff(self.stamps.model_seconds[records]), np.diff(times))
        if not self.climatology:
            steps[np.diff(records) != 1] = 0  # the join of a cycle is as long as we made it
        for place in np.flatnonzero(steps > self._longest_gap + 1)[:1]:
            raise InputError(
                f"{self.label} has a gap in time, from {date_text(times[place])} to "
                f"{date_text(times[place + 1])}. Add the missing records, or interpolate across it with "
                f'{self.settings.key("max_gap")} = "{math.ceil(steps[place] / 3600)} h".'
            )
        return times, records

    def check_run(self, start: float, end: float) -> None:
        """Raise unless the records, and what the settings allow, serve a run from `start` to `end`."""
        mode = self.settings.time
        if mode == "steady" or (mode == "cyclic" and self.stamps is None):
            return
        if len(self) == 1:
            has = "has no time axis" if self.stamps is None else "has a single record"
            raise InputError(
                f'{self.label} {has}. To hold it for the run, set {self.settings.key("time")} = "steady".'
            )
        if self.climatology and mode == "dated":
            raise InputError(
                f"{self.label} is a climatology. To repeat it every year, "
                f'set {self.settings.key("time")} = "cyclic".'
            )
        self.between(start, end)

    def weights(self, time: float | None) -> list[tuple[int, float]]:
        """The records whose weighted sum is the field at a time."""
        if len(self) == 1:
            if not self.constant and time is not None:
                self._check_covered(time)
            return [(0, 1.0)]
        if self.settings.time == "steady":
            if self.settings.at is None:
                raise InputError(
                    f"{self.label} has {len(self)} records, and a steady field needs one. Choose its date, "
                    f"as in {self.settings.key('at')} = {to_date(self.seconds[0]):%Y-%m-%dT%H:%M:%SZ}."
                )
            time = to_seconds(self.settings.at)
        if time is None:
            raise InputError(f"{self.label} has {len(self)} records. Give a time.")
        times, records = self.between(time, time)
        if len(times) == 1:
            return [(int(records[0]), 1.0)]
        later = float((time - times[0]) / (times[1] - times[0]))
        return [(int(records[0]), 1 - later), (int(records[1]), later)]

    def matching(self, other: "TimeAxis", record: int) -> list[tuple[int, float]]:
        """`weights` at the time of another field's record."""
        if self.stamps is None or other.stamps is None:
            return self.weights(None)
        same = np.flatnonzero(self.stamps.model_seconds == other.stamps.model_seconds[record])
        return [(int(same[0]), 1.0)] if len(same) else self.weights(other.seconds[record])

    def _check_covered(self, time: float) -> None:
        assert self.stamps is not None
        only = self.seconds[0]
        if self.climatology:
            if to_date(time).month == to_date(only).month:
                return
            covered = f"{to_date(only):%B}"
        else:
            midnight = only // DAY * DAY
            first, last = (midnight, midnight + DAY) if self.stamps.bounds is None else self.span
            if first <= time <= last:
                return
            covered = f"{date_text(first)} to {date_text(last)}"
        raise InputError(
            f"{self.label} has one record, for {covered}, not {date_text(time)}. To use it at any time, "
            f'set {self.settings.key("time")} = "steady".'
        )


def _years_later(seconds: float, years: int) -> float:
    date = to_date(seconds)
    year = date.year + years
    if not 1 <= year <= 9999 or ((date.month, date.day) == (2, 29) and not calendar.isleap(year)):
        return math.nan
    return to_seconds(date.replace(year=year))


class SharedRecords:
    """The one list of records that serves every field, though each may have its own time axis."""

    def __init__(self, time_axes: list[TimeAxis]) -> None:
        changing = [time_axis for time_axis in time_axes if not time_axis.constant and len(time_axis) > 1]
        dated = [time_axis for time_axis in changing if not time_axis.repeats]
        self._cycle = None if dated else max(changing, key=len, default=None)
        self.climatology = self._cycle is not None and self._cycle.climatology
        self.seconds = np.empty(0) if self._cycle is None else self._cycle.seconds
        stamped = [time_axis for time_axis in time_axes if time_axis.stamps is not None]
        if stamped and not changing:
            at = stamped[0].settings.at
            self.climatology = stamped[0].climatology
            self.seconds = stamped[0].seconds[:1] if at is None else np.array([to_seconds(at)])
        if dated:
            latest = max(dated, key=lambda c: c.span[0])
            earliest = min(dated, key=lambda c: c.span[1])
            first, last = latest.span[0], earliest.span[1]
            if first > last:
                raise InputError(
                    f"{earliest.label} ends on {date_text(last)}, before {latest.label} begins on "
                    f"{date_text(first)}. Give files that share some dates."
                )
            # Every field is linear between its own records, so nothing is lost on the union of them.
            seconds = np.unique(np.concatenate([time_axis.knots(first, last)[0] for time_axis in changing]))
            self.seconds = np.unique(np.clip(seconds, first, last))

    def __len__(self) -> int:
        return max(len(self.seconds), 1)

    def weights(self, time_axis: TimeAxis, record: int) -> list[tuple[int, float]]:
        """A field's own records, and their weights, for one of the common records."""
        if not -len(self) <= record < len(self):
            raise IndexError(f"record {record} is not among the {len(self)} records")
        if not time_axis.constant and np.array_equal(time_axis.seconds, self.seconds):
            return [(record % len(self), 1.0)]
        return time_axis.weights(self.seconds[record] if len(self.seconds) else None)

    def timeline(self, start: float, end: float) -> Timeline:
        """The records for a run that every time axis has accepted."""
        if len(self) == 1:
            return Timeline(np.array([0.0, max(end - start, 1.0)]), np.zeros(2, np.intp))
        times, records = (
            self._cycle.knots(start, end) if self._cycle else (self.seconds, np.arange(len(self)))
        )
        needed = bracket(times, start, end)
        times = times[needed] - start
        records = records[needed]
        # Means at either end are held to the ends of their periods. A run of no length needs two times too.
        if times[0] > 0:
            times, records = np.r_[0.0, times], np.r_[records[0], records]
        if times[-1] < end - start or len(times) == 1:
            times, records = np.r_[times, max(end - start, 1.0)], np.r_[records, records[-1]]
        return Timeline(times, records)
