"""The state of an evolution between two generations, as the plain arrays of a checkpoint."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from migrata.core.versions import Format
from migrata.io import runs
from migrata.migration.behaviour.network_senses import natural_ranges
from migrata.migration.engine import Meter
from migrata.migration.evolution.generations import Population
from migrata.migration.evolution.objectives import Objective
from migrata.migration.scenario.scenario import PAPER_SENSES
from migrata.migration.world import World

FIRST_DEFAULTS = "first_defaults"
"""Marks an evolution that began under version 1, whose default senses and objective were others."""
CHECKPOINT = Format(version=2, upgrades={1: lambda arrays: arrays | {FIRST_DEFAULTS: True}})


def checkpoint_at(path: Path, world: World, rule: object, objective: Objective | None) -> runs.Checkpoint:
    """It refuses the state of an evolution with other settings, files, rule or objective."""
    scenario = world.scenario
    # Without defaults, so that a key which a later release adds does not disown the checkpoint.
    keys = scenario.model_dump(mode="json", exclude_defaults=True)
    settings = [keys, scenario.evolution.objective, world.ocean.checksum()]
    key = runs.content_key(settings, world.inputs, (rule, objective) if objective else rule)
    return runs.Checkpoint(path, key, CHECKPOINT)


def first_defaults(world: World) -> dict[str, Any]:
    """The keys that make a scenario mean what it did when a checkpoint of version 1 was written."""
    scenario = world.scenario
    network, objective = scenario.network, scenario.evolution.objective
    changes: dict[str, Any] = {"evolution.objective": "blend" if objective == "default" else objective}
    if scenario.behaviour.kind == "network":
        senses = network.senses or PAPER_SENSES
        as_in_paper = replace(world, scenario=scenario.changed({"evolution.preset": "paper"}))
        ranges = natural_ranges(as_in_paper, senses) | network.ranges
        changes |= {"network.senses": senses, "network.ranges": ranges}
    return changes


def to_arrays(populations: list[Population], meter: Meter) -> dict[str, Any]:
    arrays: dict[str, Any] = {"fish_steps": meter.fish_steps, "seconds": meter.seconds}
    for population in populations:
        own = vars(population) | {f"search.{name}": array for name, array in population.search.items()}
        arrays |= {f"{population.number}/{name}": value for name, value in own.items() if name != "search"}
    return arrays


def from_arrays(arrays: dict[str, Any]) -> tuple[list[Population], Meter]:
    populations: list[Population] = []
    while f"{len(populations)}/number" in arrays:
        own = _under(f"{len(populations)}/", arrays)
        names = [field.name for field in fields(Population) if field.name in own]
        values = {name: own[name] if own[name].ndim else own[name].item() for name in names}
        populations.append(Population(search=_under("search.", own), **values))
    return populations, Meter(int(arrays["fish_steps"]), float(arrays["seconds"]))


def _under(prefix: str, arrays: dict[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
