"""Where each fish was on each day of its life, and the water that it lived in that day."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from migrata.core.errors import InputError
from migrata.core.geometry import lon_lat, unit_vectors
from migrata.core.memory import check_memory
from migrata.core.progress import Progress, silent
from migrata.core.units import DAY
from migrata.migration.behaviour.behaviours import Behaviour
from migrata.migration.engine import ARRIVED, Engine, Steering
from migrata.migration.release.releases import Shoal
from migrata.migration.simulation.following import recorded

Tracer = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""A value from temperature, salinity, and the flat index of the nearest node."""

_LONGEST_GAP = 6 * 3600  # s between samples, where the step is shorter
_VALUES_A_BATCH = 2**20
_WATER = ("temperature", "salinity")


@dataclass(frozen=True)
class DailyRecords:
    """Arrays [fish, days since its release], NaN once a fish is dead, lost, or past the end of the run.

    Positions are at whole days, from day 0. `temperature` and `tracer` are means through each day.
    """

    lon: np.ndarray
    lat: np.ndarray
    temperature: np.ndarray
    tracer: np.ndarray
    released: np.ndarray  # days after the start of the run

    def __len__(self) -> int:
        return len(self.released)

    @property
    def days(self) -> int:
        return self.tracer.shape[1]


def record_days(
    engine: Engine,
    behaviour: Behaviour,
    seed: int,
    tracer: Tracer,
    *,
    sample: int | None = None,
    progress: Progress = silent,
) -> DailyRecords:
    """Swim all the fish, or a random `sample` of new ones. A fish that arrives lives on where it landed."""
    world = engine.world
    clock, count = world.clock, sample or world.releases.count
    days = clock.whole_days
    if clock.direction < 0 or not days:
        raise InputError("A life is followed forward from its release, for a day or more. Change [time].")
    if engine.interacts(behaviour.steering):
        raise InputError("Each life is followed by itself here, so the fish cannot school. Remove [school].")
    world.ocean.require("temperature", "salinity")
    check_memory(48.0 * count * (days + 1), f"{count:,} routes of {days} days", "Lower release.count.")
    # Sparser samples would catch a daily dive at the same hours every day.
    every = (
        1 if world.scenario.fish.depth_curve or world.has_depth else max(int(_LONGEST_GAP / clock.step), 1)
    )
    times = clock.elapsed(np.arange(-(-clock.steps // every) + 1) * every)
    numbers = np.random.default_rng(seed).integers(world.releases.count, size=sample) if sample else None
    lon, lat = np.empty((2, count, days + 1), np.float32)
    warmth, values = np.empty((2, count, days), np.float32)
    released, batch, domain = np.empty(count), max(_VALUES_A_BATCH // len(times), 256), world.ocean.domain
    for first in range(0, count, batch):
        rows = np.arange(first, min(first + batch, count))
        shoal = (
            world.releases.draw(seed, rows)
            if numbers is None
            else world.releases.draw(seed, numbers[rows], rows)
        )
        x, y, temperature, salinity = _records(engine, behaviour, shoal, every)
        node = np.maximum(domain.cell_at(x, y), 0)
        released[rows] = shoal.fish["release"] / DAY
        birthdays = shoal.fish["release"][:, None] + np.arange(days + 1) * DAY
        place = np.interp(birthdays, times, np.arange(len(times)), right=np.nan)
        # As vectors, since x and y jump at a grid's seam and at its fold.
        before, after = (
            unit_vectors(*domain.to_lonlat(_at(x, side(place)), _at(y, side(place))))
            for side in (np.floor, np.ceil)
        )
        lon[rows], lat[rows] = lon_lat(before + (after - before) * (place % 1)[..., None])
        lon[rows, 0], lat[rows, 0] = shoal.lon, shoal.lat
        for daily, felt in ((warmth, temperature), (values, tracer(temperature, salinity, node))):
            daily[rows] = np.diff(_integral(felt, times / DAY, place))
        progress("Swimming", rows[-1] + 1, count)
    return DailyRecords(lon, lat, warmth, values, released)


def _records(engine: Engine, behaviour: Behaviour, shoal: Shoal, every: int) -> np.ndarray:
    """x, y, temperature and salinity by [fish, time]. A first record also fills the times before it."""
    outcomes, records = recorded(engine, behaviour, shoal, every, _WATER)
    records[:, np.isnan(records[2])] = np.nan  # the last position of a fish that has met its fate
    if len(landed := np.flatnonzero(outcomes["fate"] == ARRIVED)):
        resting = Shoal(*(column[landed] for column in shoal))
        fish, ends = resting.fish, outcomes[landed]
        fish["x"], fish["y"], fish["depth"] = ends["x"], ends["y"], ends["depth"]
        fish["release"] = np.minimum(fish["release"] + ends["age"], engine.world.clock.duration)
        fish["lifetime"] = fish["fatal_hazard"] = np.inf
        at_rest = recorded(engine, Behaviour("resting", Steering()), resting, every, _WATER, held=True)[1]
        records[:, landed] = np.where(np.isnan(at_rest[2]), records[:, landed], at_rest)
    first = np.isfinite(records[0]).argmax(axis=1)
    source = np.maximum(np.arange(records.shape[2]), first[:, None])
    return np.take_along_axis(records, source[None], axis=2)


def _at(values: np.ndarray, place: np.ndarray) -> np.ndarray:
    """Each row, interpolated at its own fractional columns."""
    before, after = (
        np.take_along_axis(values, np.nan_to_num(side(place)).astype(int), axis=1)
        for side in (np.floor, np.ceil)
    )
    return before + (after - before) * (place % 1)


def _integral(values: np.ndarray, times: np.ndarray, place: np.ndarray) -> np.ndarray:
    """Of each row, linear between its times, from the first to its own fractional columns."""
    totals = np.pad(
        np.cumsum((values[:, 1:] + values[:, :-1]) * np.diff(times) / 2, axis=1), ((0, 0), (1, 0))
    )
    whole, columns = np.floor(place), np.arange(len(times))
    since = np.interp(place, columns, times) - np.interp(whole, columns, times)
    return _at(totals, whole) + since * (_at(values, whole) + _at(values, place)) / 2
