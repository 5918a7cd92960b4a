"""`evolve`, and what it gives back."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from migrata import geometry, runs
from migrata.errors import InputError
from migrata.migration import behaviours, keys
from migrata.migration.custom import Rule
from migrata.migration.evolution import checkpoint as checkpoints
from migrata.migration.evolution.baselines import best_heading
from migrata.migration.evolution.genomes import Heredity, heredity_of
from migrata.migration.evolution.loop import HISTORY, SCORING, Breeder, Population
from migrata.migration.evolution.objectives import Objective, named_objective
from migrata.migration.evolution.trials import Arena
from migrata.migration.networks import Networks
from migrata.migration.scenario import Scenario
from migrata.migration.simulation import Simulation, arrival_text, run_and_record
from migrata.migration.swimming import check_can_swim, swim_all
from migrata.migration.trajectories import check_recordable
from migrata.migration.world import World
from migrata.ocean import Ocean
from migrata.progress import Progress, silent

CHECKPOINT_SECONDS = 1.0


def evolve(
    scenario: Scenario,
    *,
    ocean: Ocean | None = None,
    rule: Rule | None = None,
    objective: Objective | None = None,
    threads: int | None = None,
    checkpoint: str | Path | None = None,
    trajectory_file: str | Path | None = None,
    progress: Progress = silent,
) -> "Evolution":
    """Evolve the scenario's behaviour, then score it on fresh fish and noise, beside simple swimmers.

    With `checkpoint`, the state is saved to that file as it goes, and taken up from it if it exists. The
    other arguments are as for `simulate`; `objective` stands in for the scenario's.
    """
    world = World(scenario, ocean, threads=threads, reuse=True)
    check_recordable(world, Path(trajectory_file) if trajectory_file else None)
    arena, heredity = prepare([world], rule, objective)
    populations = breed(arena, heredity, rule, Path(checkpoint) if checkpoint else None, progress)
    behaviour, networks = behaviour_of(world, arena, heredity, populations)
    seed = keys.subseed(scenario.seed, SCORING)
    baselines = _baselines(world, arena, seed, progress) if world.grounds else {}
    scored = run_and_record(world, behaviour, seed, trajectory_file, progress)
    return Evolution(
        **vars(scored),
        objective=arena.objective.name,
        networks=networks,
        parameters=_parameters(arena, heredity, populations),
        history=_history(arena, populations),
        populations=_overview(arena, populations),
        baselines=baselines,
    )


def prepare(
    worlds: list[World], rule: Rule | None = None, objective: Objective | None = None
) -> tuple[Arena, Heredity]:
    """Check that the scenario can be evolved in these worlds, which share their releases and senses."""
    world, settings = worlds[0], worlds[0].scenario.evolution
    objective = objective or named_objective(settings.objective, world)
    if not world.grounds and (objective.needs_ground or settings.stop_at != "plateau"):
        raise InputError("Evolution needs a ground for the fish to reach. Add a [ground] table.")
    if settings.energy_cost and not world.scenario.fish.length:
        raise InputError("evolution.energy_cost needs the size of the fish. Add fish.length.")
    heredity = heredity_of(world, rule)
    check_can_swim(world)
    return Arena(worlds, objective, settings.populations == "shared"), heredity


def breed(
    arena: Arena,
    heredity: Heredity,
    rule: Rule | None = None,
    checkpoint: Path | None = None,
    progress: Progress = silent,
) -> list[Population]:
    """Run every population to its end."""
    breeder, world = Breeder(arena, heredity), arena.worlds[0]
    inputs = [path for each in arena.worlds for path in each.inputs]
    mark = (
        checkpoints.fingerprint([world.scenario.to_dict(), arena.objective.name], inputs, rule)
        if checkpoint
        else ""
    )
    if checkpoint and checkpoint.exists():
        populations, world.engine.meter = checkpoints.load(checkpoint, mark)
    else:
        populations = [breeder.start(number) for number in range(len(arena.members))]
    most, due = world.scenario.evolution.generations, 0.0
    for _ in breeder.generations(populations):
        finished = all(population.stopped_by for population in populations)
        progress(
            "Evolving", most if finished else max(population.generation for population in populations), most
        )
        if checkpoint and (finished or time.monotonic() > due):
            began = time.monotonic()
            checkpoints.save(checkpoint, mark, populations, world.engine.meter)
            due = began + max(CHECKPOINT_SECONDS, 30 * (time.monotonic() - began))
    return populations


def behaviour_of(
    world: World, arena: Arena, heredity: Heredity, populations: list[Population]
) -> tuple[behaviours.Behaviour, Networks | None]:
    """What the populations have become, ready to swim in `world`; and their networks, if any."""
    genes = [heredity.express(population.answer) for population in populations]
    synthetic = any(each.ocean.synthetic for each in arena.worlds)
    behaviour = behaviours.inherited(heredity.kind, heredity.steering, genes, arena.of_site, synthetic)
    places = world.releases.site_positions()
    places = np.array([geometry.centre(*places.T)]) if arena.shared else places
    return behaviour, heredity.network and Networks(heredity.network, genes, places, synthetic)


def _baselines(world: World, arena: Arena, seed: int, progress: Progress) -> dict[str, dict[str, Any]]:
    heading, bearings = best_heading(arena)
    rivals = [behaviours.fixed_rule(world, "passive"), heading, behaviours.fixed_rule(world, "straight")]
    figures: dict[str, dict[str, Any]] = {
        rival.name: swim_all(world, rival, seed, progress=progress).arrival() for rival in rivals
    }
    figures["heading"]["bearings"] = bearings
    return figures


def _history(arena: Arena, populations: list[Population]) -> pd.DataFrame:
    tables = {arena.names[p.number]: pd.DataFrame(p.history, columns=HISTORY) for p in populations}
    history = pd.concat(tables, names=["population"]).reset_index(level=0).reset_index(drop=True)
    return history.astype({"generation": int, "fish_steps": int})


def _overview(arena: Arena, populations: list[Population]) -> pd.DataFrame:
    rows = [(arena.names[p.number], p.generation, p.stopped_by, p.fish_steps) for p in populations]
    return pd.DataFrame(rows, columns=["population", "generations", "stopped_by", "fish_steps"])


def _parameters(arena: Arena, heredity: Heredity, populations: list[Population]) -> pd.DataFrame | None:
    if not heredity.parameters:
        return None
    tables = {
        arena.names[p.number]: pd.DataFrame(heredity.express(p.answer), columns=heredity.parameters)
        for p in populations
    }
    return pd.concat(tables, names=["population"]).reset_index(level=0).reset_index(drop=True)


@dataclass(repr=False)
class Evolution(Simulation):
    """A simulation of the evolved fish, with what they inherited and how they came by it."""

    objective: str
    networks: Networks | None
    parameters: pd.DataFrame | None  # of a rule: a row for each genome of each population
    history: pd.DataFrame
    populations: pd.DataFrame
    baselines: dict[str, dict[str, Any]]

    def summary(self) -> dict[str, Any]:
        evolution = {
            "preset": self.scenario.evolution.preset,
            "objective": self.objective,
            "generations": int(self.populations["generations"].max()),
            "fish_steps": int(self.populations["fish_steps"].sum()),
            "stopped_by": self.populations["stopped_by"].value_counts().to_dict(),
        }
        return super().summary() | {"baselines": self.baselines, "evolution": evolution}

    def __repr__(self) -> str:
        first, *figures, speed = super().__repr__().splitlines()
        evolution = self.summary()["evolution"]
        reasons = {
            "target": "reached the target",
            "plateau": "stopped improving",
            "generations": "ran out of generations",
        }
        stops = ", ".join(f"{count} {reasons[reason]}" for reason, count in evolution["stopped_by"].items())
        lines = [
            f"Evolved for {evolution['generations']} generations; populations: {stops}",
            f"Fresh fish: {first}",
            *figures,
        ]
        lines += [f"  baseline {name}: {arrival_text(baseline)}" for name, baseline in self.baselines.items()]
        if self.parameters is not None and len(self.parameters) == 1:
            lines.append(
                ", ".join(f"{name} = {value:.4g}" for name, value in self.parameters.iloc[0, 1:].items())
            )
        return "\n".join([*lines, speed])

    def _write(self, run: runs.RunFolder) -> None:
        super()._write(run)
        run.table("history.csv", self.history)
        if self.networks:
            run.dataset("networks.nc", self.networks.to_dataset())
        if self.parameters is not None:
            run.table("parameters.csv", self.parameters)
