"""The dates that train a scenario's fish, and those that score them."""

import datetime as dt
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from migrata.core.errors import InputError
from migrata.core.progress import Progress, silent
from migrata.migration.behaviour.behaviours import Behaviour
from migrata.migration.clock import Clock
from migrata.migration.engine import Engine, Meter
from migrata.migration.optimal.mean_current import mean_current_route
from migrata.migration.optimal.policy import Policy
from migrata.migration.optimal.solve import NoOptimum, Optimum, solve
from migrata.migration.release import keys
from migrata.migration.scenario import Scenario
from migrata.migration.seasons.moving import moved, name_of, start_name, years_later
from migrata.migration.seasons.other_dates import (
    FEWEST_RECORDS,
    MOST_RUNS,
    consecutive,
    is_dated,
    other_dates,
    unbroken,
)
from migrata.migration.seasons.stretches import Ring, Stretch, halved
from migrata.migration.simulation.fates import Fates
from migrata.migration.simulation.swimming import swim_all
from migrata.migration.world import World
from migrata.ocean import Ocean


@dataclass(frozen=True)
class Seasons:
    """Engines by name. They share an ocean, a ground and their fish, and differ in their dates alone.

    Attributes:
        training: Whole runs to train in.
        held_out: Whole runs to score in. Without any, those of training serve.
        periods: Where the fish are meant for other dates: all the consecutive records that may train them.
        halves: The earlier and the later of those. What evolves in one can be validated in the other.
    """

    scenario: Scenario
    training: dict[str, Engine]
    held_out: dict[str, Engine]
    threads: int | None = None  # as they were asked for
    periods: list[np.ndarray] = field(default_factory=list)
    halves: list[Stretch] = field(default_factory=list)
    _optima: dict[str, Optimum] = field(default_factory=dict)
    _mean_routes: dict[tuple[Clock, ...], Policy | None] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        scenario: Scenario,
        ocean: Ocean | None = None,
        *,
        evolving: bool | None = None,
        threads: int | None = None,
        like: Sequence[Engine] = (),
        nests: bool = False,
    ) -> Self:
        """Those that the scenario names; or else other dates to train on, if there are enough; or its own.

        Other dates are sought only for `evolving` fish: by default, if the behaviour leaves something open.
        """
        if scenario.evolution.names_seasons:
            return cls._named(scenario, ocean or Ocean.open(scenario.ocean), threads, like)
        if evolving is None:
            evolving = scenario.behaviour.is_open or scenario.has_ranges  # the rule may come apart
        seeks = evolving and not _own_dates_asked(scenario)
        seeks = seeks and not scenario.ocean.nests
        if seeks and ocean is None and scenario.ocean.files:
            ocean = Ocean.open(scenario.ocean.during(*_years_round(scenario)))
        world = World.of(scenario, ocean, like=[engine.world for engine in like], nests=nests)
        engine = Engine(world, threads=threads, like=like)
        own = {start_name(world.clock.start, world.clock.duration): engine}
        other = other_dates(world) if seeks else None
        if other is None:
            return cls(scenario, own, {}, threads)
        run = world.clock.end - world.clock.start
        clocks = {name: Clock(start, start + run, world.clock.step) for name, start in other.starts.items()}
        if not clocks:
            ring = Ring.of(world, other.periods)
            clocks = {start_name(ring.start, ring.duration): ring}
        training = {
            name: Engine(replace(world, clock=clock), threads=threads, like=[engine, *like])
            for name, clock in clocks.items()
        }
        return cls(scenario, training, own, threads, other.periods, _halves(engine, other.periods, like))

    @classmethod
    def _named(cls, scenario: Scenario, ocean: Ocean, threads: int | None, like: Sequence[Engine]) -> Self:
        settings = scenario.evolution
        to_train = settings.training_seasons or (scenario.time.start.year,)
        if scenario.survey and len(settings.score_on or to_train) > 1:
            raise InputError("A survey belongs to one season. Name that one alone in evolution.score_on.")
        training = _engines(scenario, "train_on", to_train, ocean, threads, like, {})
        held_out = _engines(scenario, "score_on", settings.score_on, ocean, threads, like, training)
        first = next(iter(training.values()))
        periods = []
        if is_dated(first.world.ocean):
            records = np.unique(np.concatenate([engine.world.records for engine in training.values()]))
            periods = [part for each in consecutive(records) for part in unbroken(first.world.ocean, each)]
        seasons = cls(scenario, training, held_out, threads, periods, _halves(first, periods, like))
        for season in settings.score_on:
            repeats = ocean.settings.time != "dated" and (isinstance(season, int) or ocean.settings.at)
            if (repeats or ocean.records == 1) and seasons.seen(name_of(season)) == 1:
                raise InputError(
                    f"evolution.score_on, {name_of(season)}: the ocean repeats, so these are the very fields "
                    "that train the fish. Add files for other years, or remove score_on."
                )
        return seasons

    @property
    def named(self) -> bool:
        return self.scenario.evolution.names_seasons

    @property
    def for_other_dates(self) -> bool:
        """Whether the fish are meant to find their way on dates that did not train them."""
        return self.named or bool(self.held_out)

    @property
    def scoring(self) -> dict[str, Engine]:
        """The seasons that the headline figures come from."""
        return self.held_out or self.training

    @property
    def first_scored(self) -> Engine:
        """The season of the maps and the trajectories."""
        return next(iter(self.scoring.values()))

    @property
    def stretches(self) -> list[Stretch]:
        """The training seasons, each with its one start."""
        return [Stretch.of_season(name, engine) for name, engine in self.training.items()]

    @property
    def engines(self) -> list[Engine]:
        return [*self.training.values(), *self.held_out.values(), *(half.engine for half in self.halves)]

    @property
    def worlds(self) -> list[World]:
        """The first is one of training."""
        return [engine.world for engine in self.engines]

    @property
    def work(self) -> Meter:
        """All that the engines have done."""
        return Meter(*map(sum, zip(*(astuple(engine.meter) for engine in self.engines), strict=True)))

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """The same seasons, with other keys for the seed, the behaviour or its evolution."""
        return replace(
            self,
            scenario=self.scenario.changed(changes),
            training={name: engine.changed(changes) for name, engine in self.training.items()},
            held_out={name: engine.changed(changes) for name, engine in self.held_out.items()},
            halves=[half.changed(changes) for half in self.halves],
        )

    def optima(
        self, names: Iterable[str], progress: Progress = silent
    ) -> tuple[dict[str, Optimum], str | None]:
        """The optimum of each of these seasons, which is solved once; or else none, and why."""
        engines = {name: (self.training | self.held_out)[name] for name in names}
        try:
            for name, engine in engines.items():
                self._optima[name] = self._optima.get(name) or solve(engine, progress=progress)
        except NoOptimum as refusal:
            return {}, f"There is no optimum here. {refusal.reason}"
        return {name: self._optima[name] for name in engines}, None

    def mean_current_route(self, stretches: Sequence[Stretch]) -> Policy | None:
        """The best route in the mean currents of these dates, where there is one. It is solved once."""
        dates = [stretch.dates for stretch in stretches]
        if (key := tuple(world.clock for world in dates)) not in self._mean_routes:
            self._mean_routes[key] = mean_current_route(
                stretches[0].world, dates, stretches[0].engine.threads
            )
        return self._mean_routes[key]

    def swim(
        self,
        behaviour: Behaviour | Mapping[str, Behaviour],
        seed: int,
        *,
        route: bool = False,
        known: Mapping[str, Fates] | None = None,
        progress: Progress = silent,
    ) -> dict[str, Fates]:
        """Swim in each scoring season that is not `known`, with fish and noise of its own.

        Each season may have a behaviour of its own.
        """
        fates = dict(known or {})
        for number, (name, engine) in enumerate(self.scoring.items()):
            if name not in fates:
                own = keys.subseed(seed, number) if number else seed
                swimmer = behaviour if isinstance(behaviour, Behaviour) else behaviour[name]
                fates[name] = swim_all(engine, swimmer, own, route=route, progress=progress)
        return fates

    def pooled(self, fates: Mapping[str, Fates]) -> Fates:
        """The fish of the scoring seasons, one season after another."""
        parts = [fates[name] for name in self.scoring]
        if not self.named:
            return parts[0]
        final = pd.concat([part.final for part in parts], ignore_index=True)
        fish = pd.concat([part.fish for part in parts], ignore_index=True)
        final["id"] = fish["id"] = np.arange(len(final))
        names = list(self.scoring)
        if "company" in fish:  # those of different seasons never met
            fish["company"] += np.repeat(
                np.arange(len(parts)) * len(fish), [len(part.fish) for part in parts]
            )
        fish["season"] = pd.Categorical(np.repeat(names, [len(part.fish) for part in parts]), names)
        return Fates(final, fish, np.sum([part.ends for part in parts], axis=0))

    def seen(self, name: str) -> float:
        """The share of a held-out season's ocean records that training also uses."""
        trained = np.concatenate(
            [*self.periods, *(engine.world.records for engine in self.training.values())]
        )
        return float(np.isin(self.held_out[name].world.records, trained).mean())

    @property
    def training_dates(self) -> list[tuple[dt.datetime, dt.datetime]]:
        """The first and last time of each period that training may read."""
        times = self.worlds[0].ocean.times
        if self.periods and times:
            return [(times[period[0]], times[period[-1]]) for period in self.periods]
        clocks = [engine.world.clock for engine in self.training.values()]
        return [(min(clock.start, clock.end), max(clock.start, clock.end)) for clock in clocks]

    @property
    def notes(self) -> list[str]:
        """What a reader must know if any of the dates that score evolved fish also trained them."""
        if self.held_out:
            seen = max(map(self.seen, self.held_out))
            overlap = (
                f"Up to {seen:.0%} of a held-out season's ocean records also trained the fish, which "
                "flatters them. Choose seasons that do not overlap."
            )
            return [overlap] if seen else []
        warning = "The score is on the dates that trained the fish, and they may do far worse on others."
        settings = self.scenario.evolution
        if settings.objective == "survey":
            return []  # its held-out cells are the test
        if settings.train_on == "own":
            return [f"{warning} Remove evolution.train_on to train on other dates, if the files hold enough."]
        if self.named or settings.preset == "paper":
            return [f"{warning} Name other seasons in evolution.score_on, if the files hold any."]
        if not is_dated(self.worlds[0].ocean):
            return [f"{warning} These fields are the same in every year, so it takes other files to tell."]
        return [f"{warning} To train on other dates, add files that hold at least half as many as the run."]


def _own_dates_asked(scenario: Scenario) -> bool:
    settings = scenario.evolution
    return settings.train_on == "own" or settings.preset == "paper" or settings.objective == "survey"


def _years_round(scenario: Scenario) -> tuple[dt.datetime, dt.datetime]:
    """The dates beyond which a server is not asked for anything."""
    first, last = sorted([scenario.time.start, scenario.time.end])
    return (
        years_later(first, -min(MOST_RUNS, first.year - dt.MINYEAR)),
        years_later(last, min(MOST_RUNS, dt.MAXYEAR - last.year)),
    )


def _halves(engine: Engine, periods: list[np.ndarray], like: Sequence[Engine]) -> list[Stretch]:
    if sum(map(len, periods)) < FEWEST_RECORDS:
        return []
    return [Stretch.in_ring(engine, half, like) for half in halved(periods)]


def _engines(
    scenario: Scenario,
    key: str,
    seasons: Sequence[int | dt.date],
    ocean: Ocean,
    threads: int | None,
    like: Sequence[Engine],
    taken: Mapping[str, Engine],
) -> dict[str, Engine]:
    """One for each of the seasons that a key names. None may be among those `taken`."""
    engines: dict[str, Engine] = {}
    for season in seasons:
        made = [*taken.values(), *engines.values()]
        try:
            world = _world_in(scenario, season, ocean, [*made, *like])
            if any(other.world.clock == world.clock for other in made):
                raise InputError(
                    "this season is already in use. Name each once, in train_on or in score_on; with "
                    "score_on alone, the fish train on the scenario's own dates."
                )
            engines[name_of(season)] = Engine(world, threads=threads, like=[*made, *like])
        except InputError as error:
            raise InputError(f"evolution.{key}, {name_of(season)}: {error}") from None
    return engines


def _world_in(scenario: Scenario, season: int | dt.date, ocean: Ocean, like: list[Engine]) -> World:
    there = moved(scenario, season)
    start = scenario.time.start
    # Times in a release file cannot be rewritten, so they keep their distance from the start.
    clock = Clock(start, start + (there.time.end - there.time.start), there.time.step)
    release_clock = None if scenario.release.waves else clock
    return World.of(there, ocean, like=[engine.world for engine in like], release_clock=release_clock)
