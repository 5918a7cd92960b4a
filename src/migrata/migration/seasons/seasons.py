"""A scenario moved to other years or dates, to train on some and score on others."""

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
from migrata.migration.optimal.solve import NoOptimum, Optimum, solve
from migrata.migration.release import keys
from migrata.migration.scenario import Scenario
from migrata.migration.simulation.fates import Fates
from migrata.migration.simulation.swimming import swim_all
from migrata.migration.world import World
from migrata.ocean import Ocean

TRAINING, HELD_OUT = "training", "held out"


@dataclass(frozen=True)
class Seasons:
    """Engines by name. They share an ocean, a ground and their fish, and differ in their dates alone."""

    scenario: Scenario
    training: dict[str, Engine]
    held_out: dict[str, Engine]
    threads: int | None = None  # as they were asked for
    _optima: dict[str, Optimum] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        scenario: Scenario,
        ocean: Ocean | None = None,
        *,
        threads: int | None = None,
        like: Sequence[Engine] = (),
        nests: bool = False,
    ) -> Self:
        """The worlds of `evolution.train_on`, or else the scenario's own, and those of `score_on`."""
        settings = scenario.evolution
        if scenario.survey and len(settings.score_on or settings.train_on) > 1:
            raise InputError("A survey belongs to one season. Name that one alone in evolution.score_on.")
        if not (settings.train_on or settings.score_on):
            world = World.of(scenario, ocean, like=[engine.world for engine in like], nests=nests)
            return cls(
                scenario,
                {str(scenario.time.start.year): Engine(world, threads=threads, like=like)},
                {},
                threads,
            )
        ocean = ocean or Ocean.open(scenario.ocean)
        made: list[Engine] = []
        roles: dict[str, dict[str, Engine]] = {"train_on": {}, "score_on": {}}
        for key, engines in roles.items():
            own = (scenario.time.start.year,) if key == "train_on" else ()
            for season in getattr(settings, key) or own:
                try:
                    engine = _engine(scenario, season, ocean, threads, [*made, *like])
                    _check_new(engine, made)
                except InputError as error:
                    raise InputError(f"evolution.{key}, {_name(season)}: {error}") from None
                made.append(engines.setdefault(_name(season), engine))
        seasons = cls(scenario, roles["train_on"], roles["score_on"], threads)
        for season in settings.score_on:
            repeats = ocean.settings.time != "dated" and (isinstance(season, int) or ocean.settings.at)
            if (repeats or ocean.records == 1) and seasons.seen(_name(season)) == 1:
                raise InputError(
                    f"evolution.score_on, {_name(season)}: the ocean repeats, so these are the very fields "
                    "that train the fish. Add files for other years, or remove score_on."
                )
        return seasons

    @property
    def engines(self) -> list[Engine]:
        return [*self.training.values(), *self.held_out.values()]

    @property
    def worlds(self) -> list[World]:
        return [engine.world for engine in self.engines]

    @property
    def work(self) -> Meter:
        """All that the engines have done."""
        return Meter(*map(sum, zip(*(astuple(engine.meter) for engine in self.engines), strict=True)))

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """The same seasons, with other keys for the seed, the behaviour or its evolution."""
        training, held_out = (
            {name: engine.changed(changes) for name, engine in engines.items()}
            for engines in (self.training, self.held_out)
        )
        return replace(self, scenario=self.scenario.changed(changes), training=training, held_out=held_out)

    @property
    def scoring(self) -> dict[str, Engine]:
        """The worlds that the headline figures come from."""
        return self.held_out or self.training

    @property
    def named(self) -> bool:
        return bool(self.scenario.evolution.train_on or self.scenario.evolution.score_on)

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

    def swim(
        self,
        behaviour: Behaviour | Mapping[str, Behaviour],
        seed: int,
        *,
        everywhere: bool = False,
        route: bool = False,
        known: Mapping[str, Fates] | None = None,
        progress: Progress = silent,
    ) -> dict[str, Fates]:
        """Swim in each scoring season that is not `known`, with fish and noise of its own.

        `everywhere` adds the training seasons. Each season may have a behaviour of its own.
        """
        fates = dict(known or {})
        for number, (name, engine) in enumerate(
            (self.scoring | (self.training if everywhere else {})).items()
        ):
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
        fish["season"] = pd.Categorical(np.repeat(list(self.scoring), len(parts[0].fish)), list(self.scoring))
        return Fates(final, fish, np.sum([part.ends for part in parts], axis=0))

    def rows(self, swimmer: str, fates: Mapping[str, Fates]) -> list[dict[str, Any]]:
        """A swimmer's arrival in each season, with the 95% interval of the share."""
        rows = []
        for name in (*self.training, *self.held_out):
            figures = fates[name].arrival()
            low, high = fates[name].interval()
            role, seen = (HELD_OUT, self.seen(name)) if name in self.held_out else (TRAINING, 1.0)
            rows.append({"swimmer": swimmer, "season": name, "role": role, "fields_seen": seen, **figures})
            rows[-1] |= {"arrived_low": low, "arrived_high": high}
        return rows

    def seen(self, name: str) -> float:
        """The share of a held-out season's ocean records that training also uses."""
        trained = np.concatenate([engine.world.records for engine in self.training.values()])
        return float(np.isin(self.held_out[name].world.records, trained).mean())


def moved(scenario: Scenario, season: int | dt.date) -> Scenario:
    """To another year, every date keeps its day and month. To another start, every date moves as far."""
    start = scenario.time.start

    def move(time: dt.datetime) -> dt.datetime:
        if isinstance(season, dt.datetime):
            return time + (season - start)
        if isinstance(season, dt.date):
            return time + (season - start.date())
        # Counting from the first of the month turns a missing 29 February into 1 March.
        return time.replace(year=time.year + season - start.year, day=1) + dt.timedelta(days=time.day - 1)

    waves = [{"time": move(wave.time), "share": wave.share} for wave in scenario.release.waves]
    changes = {"time.start": move(start), "time.end": move(scenario.time.end), "release.waves": waves}
    until = scenario.release.until
    return scenario.changed(changes | ({"release.until": move(until)} if until else {}))


def _name(season: int | dt.date) -> str:
    return f"{season:%Y-%m-%d %H:%M}" if isinstance(season, dt.datetime) else str(season)


def _engine(
    scenario: Scenario, season: int | dt.date, ocean: Ocean, threads: int | None, like: list[Engine]
) -> Engine:
    there, start = moved(scenario, season), scenario.time.start
    # Times in a release file cannot be rewritten, so they keep their distance from the start.
    clock = Clock(start, start + (there.time.end - there.time.start), there.time.step)
    release_clock = None if scenario.release.waves else clock
    world = World.of(there, ocean, like=[engine.world for engine in like], release_clock=release_clock)
    return Engine(world, threads=threads, like=like)


def _check_new(engine: Engine, others: list[Engine]) -> None:
    if any(other.world.clock == engine.world.clock for other in others):
        raise InputError(
            "this season is already in use. Name each once, in train_on or in score_on; without train_on, "
            "the fish train on the scenario's own dates."
        )
