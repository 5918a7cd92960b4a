"""Choose dates to train on, from those that the ocean's files hold besides the scenario's own."""

import datetime as dt
from typing import NamedTuple

import numpy as np

from migrata.core.errors import InputError
from migrata.core.units import DAY
from migrata.migration.seasons.moving import start_name, years_later
from migrata.migration.world import World
from migrata.ocean import Ocean

MOST_RUNS = 8
"""Training reads the dates of at most so many runs, or of fewer where they would take up over MOST_BYTES."""
MOST_BYTES = 2**30
FEW_RUNS = 2
"""The least that the bytes can make it. Other seasons fill up what the same season has less than this."""
FEWEST_RUNS = 0.5  # of the run's length: other dates that hold less are too few to train on
FEWEST_RECORDS = 4
"""With less than either, the files do not hold enough."""
SAME_SEASON = 45 * 86400.0
"""How far before and after a run's dates, in another year, it still counts as the same season."""
_SCRAP = 1 / 8  # of a run: dates that stand alone and last no longer are not worth the join
_BYTES_A_VALUE = 8  # most fields are held twice: to move the fish, and to be sensed


class OtherDates(NamedTuple):
    """`periods` are runs of consecutive records. A whole run of the scenario fits at each of the `starts`."""

    periods: list[np.ndarray]
    starts: dict[str, dt.datetime]


def other_dates(world: World) -> OtherDates | None:
    """The same season of the nearest years, or else the nearest dates. None if there are too few."""
    ocean = world.ocean
    if not is_dated(ocean):
        return None
    archive = _Archive(world)
    run = world.clock.duration
    runs = _affordable_runs(world)
    years = archive.other_years(int(runs))
    margin = min(SAME_SEASON, run * (runs / max(len(years), 1) - 1) / 2)
    chosen = np.zeros(ocean.records, bool)
    for first, last in years.values():
        chosen |= archive.between(first - margin, last + margin)
    chosen = archive.with_nearest(chosen, run * (FEW_RUNS if years else runs))
    periods = archive.periods(chosen)
    if archive.length(periods) < FEWEST_RUNS * run or sum(map(len, periods)) < FEWEST_RECORDS:
        return None
    return OtherDates(periods, archive.in_years(years, periods) or archive.spread_over(periods, int(runs)))


def is_dated(ocean: Ocean) -> bool:
    """Whether other dates have other fields."""
    return ocean.settings.time == "dated" and ocean.times is not None and ocean.records > 1


def seconds_of(ocean: Ocean) -> np.ndarray:
    """The time of each record, since 1970."""
    return np.array([time.timestamp() for time in ocean.times or ()])


def consecutive(records: np.ndarray) -> list[np.ndarray]:
    """Some records in order, cut wherever one is left out."""
    return np.split(records, np.flatnonzero(np.diff(records) != 1) + 1) if len(records) else []


def unbroken(ocean: Ocean, records: np.ndarray) -> list[np.ndarray]:
    """Consecutive records, cut wherever any field has a gap in time."""
    assert ocean.times
    try:
        ocean.timeline(ocean.times[records[0]], ocean.times[records[-1]])
    except InputError:
        if len(records) <= 2:
            return np.split(records, len(records))
        middle = len(records) // 2
        *before, left = unbroken(ocean, records[: middle + 1])
        right, *after = unbroken(ocean, records[middle:])
        return [*before, np.r_[left, right[1:]], *after]
    return [records]


def _affordable_runs(world: World) -> float:
    ocean = world.ocean
    levels = max(len(ocean.depths), 1) if world.has_depth or world.depth_curve is not None else 1
    run_bytes = _BYTES_A_VALUE * len(world.records) * len(ocean.fields) * ocean.sea.size * levels
    return float(np.clip(MOST_BYTES / run_bytes, FEW_RUNS, MOST_RUNS))


class _Archive:
    """The records that a run does not read. Times are seconds since 1970."""

    def __init__(self, world: World) -> None:
        self._ocean = world.ocean
        self._clock = world.clock
        self._seconds = seconds_of(world.ocean)
        self._free = np.ones(len(self._seconds), bool)
        self._free[world.records] = False
        self._own = sorted([world.clock.start, world.clock.end])

    def between(self, first: float, last: float) -> np.ndarray:
        """Which of them a run between these times would read."""
        spacing = np.median(np.diff(self._seconds))
        return self._free & (self._seconds > first - spacing) & (self._seconds < last + spacing)

    def periods(self, chosen: np.ndarray) -> list[np.ndarray]:
        found = (part for each in consecutive(np.flatnonzero(chosen)) for part in unbroken(self._ocean, each))
        return [period for period in found if self.length([period]) > _SCRAP * self._clock.duration]

    def length(self, periods: list[np.ndarray]) -> float:
        return float(sum(np.ptp(self._seconds[period]) for period in periods))

    def other_years(self, most: int) -> dict[int, tuple[float, float]]:
        """The run's dates in the nearest years that hold enough of them, by how many years later they are."""
        held = np.unique([time.year for time in self._ocean.times or ()])
        later = np.union1d(held - self._own[0].year, held - self._own[1].year).tolist()
        found: dict[int, tuple[float, float]] = {}
        for years in sorted(later, key=abs):
            if not dt.MINYEAR <= self._own[0].year + years <= self._own[1].year + years <= dt.MAXYEAR:
                continue
            first, last = (years_later(time, years).timestamp() for time in self._own)
            if self.length(self.periods(self.between(first, last))) >= FEWEST_RUNS * self._clock.duration:
                found[years] = first, last
            if len(found) == most:
                break
        return dict(sorted(found.items()))

    def with_nearest(self, chosen: np.ndarray, wanted: float) -> np.ndarray:
        """The chosen records, and those nearest the run that bring them up to so many seconds."""
        spacing = np.median(np.diff(self._seconds))
        lacking = int(wanted / spacing) + 1 - int(chosen.sum())
        others = np.flatnonzero(self._free & ~chosen)
        middle = np.mean([time.timestamp() for time in self._own])
        nearest = others[np.argsort(np.abs(self._seconds[others] - middle), kind="stable")]
        return chosen | np.isin(np.arange(len(chosen)), nearest[: max(lacking, 0)])

    def in_years(
        self, years: dict[int, tuple[float, float]], periods: list[np.ndarray]
    ) -> dict[str, dt.datetime]:
        """The run's own start, in those years that hold all of it."""
        starts = {}
        for later in years:
            start = years_later(self._clock.start, later)
            shift = (start - self._clock.start).total_seconds()
            if any(least <= shift <= most for least, most in map(self._shifts, periods)):
                starts[str(start.year)] = start
        return starts

    def spread_over(self, periods: list[np.ndarray], most: int) -> dict[str, dt.datetime]:
        """Starts about half a run apart. They keep the run's time of day where there is room for that."""
        run = self._clock.duration
        shifts: list[float] = []
        for least, greatest in map(self._shifts, periods):
            if least <= greatest:
                even = np.linspace(least, greatest, int(2 * (greatest - least) / run) + 1)
                days = np.ceil(least / DAY), np.floor(greatest / DAY)
                by_day = days[0] <= days[1] and run >= DAY
                shifts += list(np.round(even / DAY).clip(*days) * DAY if by_day else even)
        kept = np.linspace(0, len(shifts) - 1, min(most, len(shifts))).round().astype(int)
        starts = (self._clock.start + dt.timedelta(seconds=shifts[place]) for place in kept)
        return {start_name(start, run): start for start in starts}

    def _shifts(self, period: np.ndarray) -> tuple[float, float]:
        """The least and the most that the run can be moved by, and lie within a period."""
        first, last = self._seconds[period[[0, -1]]]
        return first - self._own[0].timestamp(), last - self._own[1].timestamp()
