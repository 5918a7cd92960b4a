"""Draw fish: where and when each starts, its length and speed, and how long it lives."""

import math
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from migrata.core import geometry
from migrata.core.errors import InputError, counted
from migrata.core.memory import check_memory
from migrata.core.units import DAY
from migrata.migration.clock import Clock
from migrata.migration.release import keys
from migrata.migration.release.afloat import put_afloat
from migrata.migration.release.ages import check_reach
from migrata.migration.release.depths import high_water_depth
from migrata.migration.release.fish import FISH
from migrata.migration.release.sites import read_origins
from migrata.migration.scenario import Scenario
from migrata.migration.scenario.values import DEGREE_DAYS, Span
from migrata.ocean import Ocean

BYTES_A_FISH = 150
_LENGTH, _SPEED, _LIFETIME, _DEPTH, _AGE = range(5)
_WAVE_CYCLE = 10_000
_SAME_TIME = 1e-3  # s


class Shoal(NamedTuple):
    """Fish ready for the engine, with the site and the position that each starts from."""

    fish: np.ndarray  # FISH
    site: np.ndarray
    lon: np.ndarray
    lat: np.ndarray


class Releases:
    """A scenario's fish, numbered origin by origin as they are listed or, with a rate, as they are released.

    Those that are listed for a time outside the run have no number, but do have an `id`. So a fish's id, like
    its random numbers, is the same whichever run releases it.

    `moved` lists the origins that were moved off land. `weighted` fish are super-individuals. `deepest` is
    the greatest depth of release in metres, or None if fish have no depth of their own. They are released
    above the `floor`, which is by default that at high water.
    """

    def __init__(
        self, scenario: Scenario, ocean: Ocean, clock: Clock, floor: np.ndarray | None = None
    ) -> None:
        self._scenario = scenario
        self._ocean = ocean
        settings = scenario.release
        origins, self.moved = put_afloat(read_origins(settings, ocean, clock), ocean, settings.move_to_sea)
        if settings.rate:
            until = scenario.time.end if settings.until is None else settings.until
            seconds = min(clock.direction * (until - scenario.time.start).total_seconds(), clock.duration)
            count = min(max(math.ceil(settings.rate * (seconds - _SAME_TIME)), 0), 10**15)
            origins = replace(origins, counts=np.full(len(origins.counts), count))
        if settings.age:
            ages = np.broadcast_to(settings.age[:2], (len(origins.lon), 2))
            origins = replace(origins, ages=ages, thermal=settings.age.unit == DEGREE_DAYS)
        self.origins = origins
        self.notes = list(origins.notes)
        if self.moved is not None:
            self.notes.append(
                f"{counted(len(self.moved), 'release')} lay on the model's land and moved to the nearest "
                f"sea, by up to {self.moved['moved_m'].max():,.0f} m. moved.csv lists them."
            )
        self.weighted = origins.weight is not None or settings.weight is not None
        self.site_names = origins.site_names
        waves = scenario.release.waves
        starts = np.array(
            [clock.direction * (wave.time - clock.start).total_seconds() for wave in waves] or [0.0]
        )
        self._wave_starts = starts[_wave_order(np.array([wave.share for wave in waves] or [1.0]))]
        self._ends = np.cumsum(origins.counts)
        self._listed = origins.counts
        self._ids = self._keep_within(clock)
        self.count = int(self.origins.counts.sum())
        depths = settings.depth.high if settings.depth else origins.depth
        self.deepest = None if depths is None else float(np.max(depths))
        self.floor = None
        if depths is not None:
            self.floor = self._high_water(clock, floor)
            self._check_floor(np.broadcast_to(depths, origins.sites.shape))
        self._check_ages(clock)

    def _high_water(self, clock: Clock, earlier: np.ndarray | None) -> np.ndarray:
        """That which earlier runs found, with any of the first day that they had no files for."""
        own = partial(self._ocean.per_node, partial(high_water_depth, clock=clock))
        if earlier is None or earlier.shape != self._ocean.sea.shape:
            return own()
        return np.fmax(earlier, own()) if clock.taken_over < DAY else earlier

    def _keep_within(self, clock: Clock) -> np.ndarray | None:
        """Count only the fish of the run's dates. Gives their ids, if any others are listed."""

        def within(times: np.ndarray) -> np.ndarray:
            return (times >= clock.forgotten) & (times < clock.duration)

        origins = self.origins
        counts = origins.counts if origins.release is None else origins.counts * within(origins.release)
        rate = self._scenario.release.rate
        if rate:
            counts = counts - math.ceil(rate * max(clock.forgotten - _SAME_TIME / 2, 0))
        total = counts.sum(dtype=float)
        check_memory(total * BYTES_A_FISH, f"{total:,.0f} fish", "Lower release.count, or split the run.")
        ids = None
        if rate and clock.forgotten:
            ids = np.arange(self._ends[-1] - int(total), self._ends[-1])
        elif total < self._listed.sum(dtype=float):
            ids = np.arange(int(total)) + (self._ends - np.cumsum(counts) - self._listed + counts).repeat(
                counts
            )
        elif not (rate or within(self._wave_starts).all()):
            origin, rank = self._origin_and_rank(np.arange(int(total)))
            ids = np.flatnonzero(within(self._release_times(origin, rank)))
            counts = np.bincount(origin[ids], minlength=len(counts))
        if not counts.any():
            raise InputError(
                f"No release lies between time.start and time.end, {clock.start:%Y-%m-%d %H:%M} and "
                f"{clock.end:%Y-%m-%d %H:%M}. Change those, or the dates of release."
            )
        if ids is not None:
            self.origins = replace(origins, counts=counts)
            left_out = counted(int(self._listed.sum()) - len(ids), "particle")
            span = "the dates that the tables cover" if clock.forgotten else "the run"
            self.notes.append(f"Left out, as their release lies before or after {span}: {left_out}.")
        return ids

    def ids(self, numbers: np.ndarray | None = None) -> np.ndarray:
        """Of these fish, or of all."""
        numbers = np.arange(self.count) if numbers is None else numbers
        return numbers if self._ids is None else self._ids[numbers]

    def _origin_and_rank(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self._scenario.release.rate:
            return ids % len(self._listed), ids // len(self._listed)
        origin = np.searchsorted(self._ends, ids, side="right")
        return origin, ids - self._ends[origin] + self._listed[origin]

    def listing(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every fish's site, its seconds into the run, and its weight."""
        origin, rank = self._origin_and_rank(self.ids())
        return self.origins.sites[origin], self._release_times(origin, rank), self._weights(origin)

    def _weights(self, origin: np.ndarray) -> np.ndarray:
        if self.origins.weight is None:
            return np.broadcast_to(self._scenario.release.weight or 1.0, origin.shape)
        return self.origins.weight[origin]

    @property
    def has_ages(self) -> bool:
        """Whether each fish is followed back for its own age, to where it was spawned."""
        return self.origins.ages is not None

    def _check_ages(self, clock: Clock) -> None:
        origins = self.origins
        if clock.direction > 0 and (self.has_ages or self._scenario.release.stage_ages):
            raise InputError(
                "Ages at release are for tracing animals back. Add time.backward = true, or remove them."
            )
        if origins.ages is None:
            return
        if self._scenario.ground and self._scenario.ground.absorbs:
            raise InputError(
                "A ground would stop animals before they are traced back to their age. Remove [ground]."
            )
        if origins.thermal:  # only the run can show how long they took
            return
        used = np.flatnonzero(origins.counts)
        last = self._release_times(used, self._listed[used] - 1)
        if self._scenario.release.waves:
            last = self._wave_starts[self._wave_starts < clock.duration].max()
        check_reach((last + origins.ages[used, 1]).max(), clock)

    def _check_floor(self, depths: np.ndarray) -> None:
        origins = self.origins
        for site, area in enumerate(origins.areas):
            fits = partial(self._fits, np.full(64, depths[origins.sites == site].max(initial=0)))
            area.scatter(keys.derive(0, np.arange(64)), self._ocean, self.site_names[site], fits)
        places = np.column_stack([origins.lon, origins.lat])
        if not origins.areas and (wrong := ~self._fits(depths, slice(None), places)).any():
            row = int(wrong.argmax())
            raise InputError(
                f"{origins.place(row)}: a depth of {depths[row]:g} m is below the floor, which lies at "
                f"{self._floor_at(places[[row]])[0]:.4g} m there. Release the animals higher, or elsewhere."
            )

    def _floor_at(self, places: np.ndarray) -> np.ndarray:
        assert self.floor is not None
        domain = self._ocean.domain
        x, y = domain.to_index(*places.T)
        floor = domain.interpolator(x, y)(self.floor)
        if self._in_steps.any():
            cells = domain.cell_at(x, y)
            floor = np.where(self._in_steps.flat[cells], self.floor.flat[cells], floor)
        return np.maximum(floor, 0)

    @cached_property
    def _in_steps(self) -> np.ndarray:
        return self._ocean.per_node(lambda model: np.full(model.sea.shape, model.floor_is_in_steps))

    def _fits(self, depths: np.ndarray, which: np.ndarray | slice, places: np.ndarray) -> np.ndarray:
        return depths[which] <= self._floor_at(places) * 1.0001 + 1e-3

    def site_positions(self) -> np.ndarray:
        """The middle of each site, as rows of longitude and latitude."""
        origins = self.origins
        sums = np.zeros((len(self.site_names), 3))
        np.add.at(sums, origins.sites, geometry.unit_vectors(origins.lon, origins.lat))
        if (listed := origins.unscheduled) and not sums.any(axis=1).all():
            if self._scenario.ground and self._scenario.ground.radius:
                listed = put_afloat(listed, self._ocean, self._scenario.release.move_to_sea)[0]
            idle = ~np.any(sums[listed.sites], axis=1)
            sums[listed.sites[idle]] = geometry.unit_vectors(listed.lon[idle], listed.lat[idle])
        return np.column_stack(geometry.lon_lat(sums))

    @property
    def heaviest(self) -> float:
        """The most animals that a listed fish stands for."""
        return float(self._weights(np.arange(len(self._listed))).max())

    def turns(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The series that each fish is in, and its turn there: its site's or, with a rate, its origin's."""
        origin, rank = self._origin_and_rank(self.ids(numbers))
        if self._scenario.release.rate:
            return origin, rank
        return self.origins.sites[origin], self._earlier_at_site[origin] + rank

    @cached_property
    def _earlier_at_site(self) -> np.ndarray:
        """For each origin, the fish that are listed before it at its site."""
        counts = pd.Series(self._listed)
        return (counts.groupby(np.asarray(self.origins.sites)).cumsum() - counts).to_numpy()

    def numbers_at(self, site: int) -> np.ndarray:
        return np.flatnonzero(self.listing()[0] == site)

    def draw(
        self, seed: int | np.ndarray, numbers: np.ndarray | None = None, ranks: np.ndarray | None = None
    ) -> Shoal:
        """These fish, or all of them. A fish depends on the seed, its origin and its rank there alone.

        `ranks` keys their random numbers instead, so that a number given twice makes two different fish.
        """
        origins = self.origins
        settings = self._scenario.fish
        release = self._scenario.release
        origin, rank = self._origin_and_rank(self.ids(numbers))
        fish = np.zeros(len(origin), FISH)
        fish["key"] = own = keys.derive(seed, 0, origin, rank if ranks is None else ranks)
        layer = self._ocean.settings.depth or 0.0
        fish["depth"] = (
            _within(release.depth, own, _DEPTH) + np.mean(layer)
            if origins.depth is None
            else origins.depth[origin]
        )
        fish["weight"] = self._weights(origin)
        lon = origins.lon[origin]
        lat = origins.lat[origin]
        site = origins.sites[origin]
        for index in np.unique(site) if origins.areas else ():
            inside = np.flatnonzero(site == index)
            fits = None if self.floor is None else partial(self._fits, fish["depth"][inside])
            lon[inside], lat[inside] = (
                origins.areas[index].scatter(own[inside], self._ocean, self.site_names[index], fits).T
            )
        fish["x"], fish["y"] = self._ocean.place(lon, lat)
        fish["release"] = self._release_times(origin, rank)
        fish["length"] = _within(settings.length, own, _LENGTH)
        fish["speed"] = _within(settings.speed, own, _SPEED)
        if settings.speed and settings.speed.unit == "BL/s":
            fish["speed"] *= fish["length"]
        window = self._scenario.ground and self._scenario.ground.window
        fish["lifetime"] = window.high if window else np.inf
        if origins.ages is not None:
            youngest, oldest = origins.ages[origin].T
            ages = youngest + (oldest - youngest) * keys.uniform(own, _AGE)
            fish["thermal_age"] = ages if origins.thermal else 0
            fish["lifetime"] = np.where(origins.thermal & (ages > 0), np.inf, ages)
        fish["fatal_hazard"] = -np.log(keys.uniform(own, _LIFETIME))
        return Shoal(fish, site, geometry.wrap_longitude(lon), lat)

    def _release_times(self, origin: np.ndarray, rank: np.ndarray) -> np.ndarray:
        if self.origins.release is not None:
            return self.origins.release[origin]
        if self._scenario.release.rate:
            return (rank / self._scenario.release.rate).round(3)
        # Each origin starts elsewhere in the cycle, so that rows of one fish each also share the waves out.
        return self._wave_starts[(rank + origin * (self._scenario.release.file is not None)) % _WAVE_CYCLE]


def _within(span: Span | None, fish_keys: np.ndarray, purpose: int) -> np.ndarray | float:
    return span.low + (span.high - span.low) * keys.uniform(fish_keys, purpose) if span else 0.0


def _wave_order(shares: np.ndarray) -> np.ndarray:
    """The wave of each fish in turn, by Sainte-Laguë's rule: any first n fish are shared out fairly."""
    turns = (np.arange(_WAVE_CYCLE) + 0.5) / shares[:, None]
    return np.argsort(turns, axis=None, kind="stable")[:_WAVE_CYCLE] // _WAVE_CYCLE
