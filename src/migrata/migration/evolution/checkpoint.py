"""The state of an evolution between two generations, kept in a file to carry on from."""

import time
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from migrata.core.errors import InputError
from migrata.core.versions import Format
from migrata.io import runs
from migrata.migration.behaviour.network_senses import GRADIENTS, natural_ranges, senses_of
from migrata.migration.engine import Meter
from migrata.migration.evolution.objectives import Objective
from migrata.migration.evolution.population import Population
from migrata.migration.scenario import Scenario
from migrata.migration.scenario.scenario import PAPER_SENSES
from migrata.migration.seasons import Seasons
from migrata.migration.time_step import STEPS

_FIRST_DEFAULTS = "first_defaults"
"""Marks an evolution that began under version 1, whose default senses and objective were others."""
_SECOND_DEFAULTS = "second_defaults"
"""Marks one that began under version 2 or before, which trained on its own dates unless others were named."""
_WHOLE_STEP = "whole_step"
"""The seconds of the step that such an evolution was given by default. Its fish took no sub-steps."""
_MARKS = (_FIRST_DEFAULTS, _SECOND_DEFAULTS, _WHOLE_STEP)
CHECKPOINT = Format(
    version=3,
    upgrades={
        1: lambda arrays: arrays | {_FIRST_DEFAULTS: True},
        2: lambda arrays: arrays | {_SECOND_DEFAULTS: True},
    },
)
SECONDS_APART = 1.0
_SHARE_OF_TIME = 1 / 30  # the most that saving may take


class EvolutionCheckpoint:
    """It refuses the state of an evolution with other settings, files, rule or objective."""

    def __init__(self, path: Path, seasons: Seasons, rule: object, objective: Objective | None) -> None:
        self._world = seasons.worlds[0]
        self._code = (rule, objective) if objective else rule
        self._ocean_checksum = self._world.ocean.checksum()
        self._path = path
        self._marks: dict[str, Any] = {}
        self._file = runs.Checkpoint(path, self._key(self._world.scenario), CHECKPOINT)
        self._stored = self._file.load(self._finds_whole_step) or {}
        self._marks |= {mark: self._stored[mark] for mark in _MARKS if mark in self._stored}
        self._due = 0.0

    def _key(self, scenario: Scenario) -> str:
        # Without defaults, so that a key which a later release adds does not disown the checkpoint.
        keys = scenario.model_dump(mode="json", exclude_defaults=True)
        if scenario.evolution.populations == "per-point":  # the default when keys were first stored
            del keys["evolution"]["populations"]
            keys = {name: value for name, value in keys.items() if value or name != "evolution"}
        settings = [keys, scenario.evolution.objective, self._ocean_checksum]
        return runs.content_key(settings, self._world.inputs, self._code)

    def _finds_whole_step(self, arrays: dict[str, Any]) -> bool:
        """Whether this evolution began under version 2 or before, in a step that was chosen for it."""
        scenario = self._world.scenario
        if _SECOND_DEFAULTS not in arrays or not scenario.time.substeps:
            return False
        for step in map(float, STEPS):
            whole = scenario.time.model_copy(update={"step": step, "substeps": None})
            if arrays["fingerprint"] == self._key(scenario.model_copy(update={"time": whole})):
                self._marks[_WHOLE_STEP] = step
                return True
        return False

    def as_begun(self, seasons: Seasons) -> Seasons:
        """The seasons, with the keys that make their scenario mean what it did when the evolution began."""
        if not self._marks:
            return seasons
        scenario = seasons.scenario
        if not seasons.named:
            scenario = scenario.changed({"evolution.train_on": "own"})
        if _WHOLE_STEP in self._marks:
            scenario = scenario.changed(
                {"time.step": f"{self._marks[_WHOLE_STEP]} s", "time.substeps": False}
            )
        seasons = Seasons.of(scenario, self._world.ocean, threads=seasons.threads, like=seasons.engines)
        world = seasons.worlds[0]
        changes: dict[str, Any] = {}
        if _FIRST_DEFAULTS in self._marks and scenario.evolution.objective == "default":
            changes["evolution.objective"] = "blend"
        if scenario.behaviour.kind == "network" and _FIRST_DEFAULTS in self._marks:
            senses = scenario.network.senses or PAPER_SENSES
            as_in_paper = world.changed({"evolution.preset": "paper"})
            ranges = natural_ranges(as_in_paper, senses) | scenario.network.ranges
            changes |= {"network.senses": senses, "network.ranges": ranges}
        elif scenario.behaviour.kind == "network" and not scenario.network.senses:
            changes["network.senses"] = [
                each for each in senses_of(world, seasons.named) if each not in GRADIENTS
            ]
        return replace(seasons.changed(changes), halves=[])

    def resume(self, seasons: Seasons, count: int) -> list[Population]:
        """The `count` stored populations, or none to start. The seasons' meters take on the work so far."""
        populations: list[Population] = []
        while f"{len(populations)}/number" in self._stored:
            own = _under(f"{len(populations)}/", self._stored)
            names = [field.name for field in fields(Population) if field.name in own]
            values = {name: own[name] if own[name].ndim else own[name].item() for name in names}
            populations.append(Population(search=_under("search.", own), **values))
        if not populations:
            return []
        if len(populations) != count:
            raise InputError(f"{self._path} comes from another evolution.populations. Resume with the same.")
        work = seasons.work
        meter = seasons.engines[0].meter
        meter.fish_steps += int(self._stored["fish_steps"]) - work.fish_steps
        meter.seconds += float(self._stored["seconds"]) - work.seconds
        return populations

    def save(self, populations: list[Population], work: Meter, at_once: bool) -> None:
        """If it is time to, or the populations have all finished."""
        began = time.monotonic()
        if not (at_once or began > self._due or all(population.stopped_by for population in populations)):
            return
        arrays: dict[str, Any] = {"fish_steps": work.fish_steps, "seconds": work.seconds, **self._marks}
        for population in populations:
            own = vars(population) | {f"search.{name}": array for name, array in population.search.items()}
            arrays |= {
                f"{population.number}/{name}": value for name, value in own.items() if name != "search"
            }
        self._file.save(arrays)
        self._due = began + max(SECONDS_APART, (time.monotonic() - began) / _SHARE_OF_TIME)


def _under(prefix: str, arrays: dict[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
