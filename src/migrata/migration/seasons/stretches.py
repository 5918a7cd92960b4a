"""Stretches of dates in which fish are tried: one season, or many dates joined in a ring."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from migrata.migration.clock import Clock
from migrata.migration.engine import NO_GENES, OUT_OF_TIME, SWIMMING, Engine, Steering
from migrata.migration.seasons.moving import start_name
from migrata.migration.seasons.other_dates import seconds_of
from migrata.migration.world import World
from migrata.ocean import Ocean

STARTS = 6
"""The dates in a ring at which results are shown."""
_UNEVEN = 1 / 8  # how far from the middle the dates may be halved, so as to keep a period whole


@dataclass(frozen=True, kw_only=True)
class Ring(Clock):
    """A clock under which some of the ocean's records follow each other, round and round."""

    order: tuple[int, ...]
    gaps: tuple[float, ...]  # seconds from each of them to the next

    @classmethod
    def of(cls, world: World, periods: Sequence[np.ndarray]) -> Self:
        """As long as the world's run. One period gives way to the next in the usual time between records."""
        assert world.ocean.times
        clock = world.clock
        seconds = seconds_of(world.ocean)
        within = [np.diff(seconds[period]) for period in periods]
        join = np.median(np.concatenate(within))
        way = int(clock.direction)
        order = np.concatenate(periods)[::way]
        gaps = np.concatenate([np.r_[each[::way], join] for each in within[::way]])
        start = world.ocean.times[order[0]]
        end = start + (clock.end - clock.start)
        return cls(start, end, clock.step, order=tuple(order.tolist()), gaps=tuple(gaps.tolist()))

    def lasting(self, seconds: float) -> Self:
        return replace(self, end=self.start + dt.timedelta(seconds=self.direction * seconds))

    def records(self, ocean: Ocean) -> tuple[np.ndarray, np.ndarray]:
        laps = int(self.duration / sum(self.gaps)) + 2
        seconds = np.r_[0, np.cumsum(np.tile(self.gaps, laps))]
        count = int(np.searchsorted(seconds, self.duration)) + 1
        return seconds[:count], np.resize(self.order, count)


class Start(NamedTuple):
    """A date on which a run starts, `delay` seconds into its stretch."""

    name: str
    time: dt.datetime
    delay: float = 0.0


@dataclass(frozen=True)
class Stretch:
    """Dates in which a run of the scenario may start at any time, up to `spread` seconds after the first.

    Attributes:
        world: That of a run from the first date. Fish are drawn from it, and judged as if they swam in it.
        starts: Those for which results are shown.
    """

    engine: Engine
    world: World
    starts: list[Start]
    spread: float = 0.0

    @classmethod
    def of_season(cls, name: str, engine: Engine) -> Self:
        return cls(engine, engine.world, [Start(name, engine.world.clock.start)])

    @classmethod
    def in_ring(cls, engine: Engine, periods: Sequence[np.ndarray], like: Sequence[Engine]) -> Self:
        """For the fish of this engine. A run that passes the end of a period goes on in the next."""
        world = engine.world
        assert world.ocean.times
        ring = Ring.of(world, periods)
        delays = np.r_[0, np.cumsum(ring.gaps)]
        run = world.clock.duration
        places = np.arange(STARTS) * len(ring.order) // STARTS
        times = {world.ocean.times[ring.order[place]]: delays[place] for place in places}
        starts = [Start(start_name(time, run), time, delay) for time, delay in times.items()]
        longer = replace(world, clock=ring.lasting(delays[-1] + run))
        own = Engine(longer, threads=engine.threads, like=[engine, *like])
        return cls(own, replace(world, clock=ring), starts, delays[-1])

    @property
    def dates(self) -> World:
        """A world that passes through all its dates once."""
        clock = self.world.clock
        return (
            replace(self.world, clock=clock.lasting(self.spread))
            if self.spread and isinstance(clock, Ring)
            else self.world
        )

    def changed(self, changes: Mapping[str, Any]) -> Self:
        engine = self.engine.changed(changes)
        return replace(self, engine=engine, world=replace(self.world, scenario=engine.world.scenario))

    def swim(
        self,
        fish: np.ndarray,
        delays: np.ndarray,
        steering: Steering,
        genes: np.ndarray = NO_GENES,
        **how: Any,
    ) -> np.ndarray:
        """As `Engine.swim`, with each fish in a run that starts so many seconds late."""
        if not self.spread:
            return self.engine.swim(fish, steering, genes, **how)
        delayed = fish.copy()
        delayed["release"] += delays
        delayed["lifetime"] = np.minimum(fish["lifetime"], self.world.clock.duration - fish["release"])
        outcomes = self.engine.swim(delayed, steering, genes, **how)
        outcomes["fate"][(outcomes["fate"] == OUT_OF_TIME) & np.isinf(fish["lifetime"])] = SWIMMING
        return outcomes


def halved(periods: Sequence[np.ndarray]) -> list[list[np.ndarray]]:
    """The earlier and the later half of some periods. They share no record."""
    records = np.concatenate(periods)
    ends = np.cumsum([len(period) for period in periods])
    middle = len(records) // 2
    nearest = ends[np.abs(ends - middle).argmin()]
    first_later = records[nearest if abs(nearest - middle) <= max(_UNEVEN * len(records), 1) else middle]
    earlier = [period[period < first_later] for period in periods]
    later = [period[period >= first_later] for period in periods]
    return [[period for period in half if len(period)] for half in (earlier, later)]
