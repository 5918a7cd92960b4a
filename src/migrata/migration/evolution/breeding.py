"""Evolve a scenario's populations to their end, here or on a cluster."""

import copy
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from migrata.core import geometry
from migrata.core.errors import InputError, counted
from migrata.core.progress import Progress, silent
from migrata.migration.behaviour import behaviours
from migrata.migration.behaviour.networks import Networks
from migrata.migration.behaviour.rules import Rule
from migrata.migration.cluster import Scheduler
from migrata.migration.engine import Meter
from migrata.migration.evolution import checkpoint as checkpoints
from migrata.migration.evolution.final_states import final_state_objective
from migrata.migration.evolution.generations import HISTORY, Breeder, Population
from migrata.migration.evolution.genomes import Encoding, encoding_of
from migrata.migration.evolution.learned import RouteFitness, learned_objective
from migrata.migration.evolution.objectives import Objective, named_objective
from migrata.migration.evolution.starts import begin
from migrata.migration.evolution.survey_objective import survey_objective
from migrata.migration.evolution.trials import Training
from migrata.migration.seasons import Seasons
from migrata.migration.seasons.jobs import Job, run_jobs
from migrata.migration.simulation.swimming import check_can_swim
from migrata.migration.simulation.wording import percent
from migrata.migration.surveys.survey import Survey
from migrata.migration.world import World
from migrata.ocean.settings import NO_NESTS

CHECKPOINT_SECONDS = 1.0


@dataclass(frozen=True)
class Bred:
    """What the populations have become."""

    training: Training
    encoding: Encoding
    populations: list[Population]

    @cached_property
    def genes(self) -> list[np.ndarray]:
        return [self.encoding.express(population.answer) for population in self.populations]

    @property
    def generations(self) -> int:
        return max(population.generation for population in self.populations)

    @property
    def behaviour(self) -> behaviours.Behaviour:
        kind, steering, training = self.encoding.kind, self.encoding.steering, self.training
        return behaviours.inherited(kind, steering, self.genes, training.of_site, training.world.synthetic)

    @property
    def networks(self) -> Networks | None:
        network, world = self.encoding.network, self.training.world
        places = world.releases.site_positions()
        places = np.array([geometry.centre(*places.T)]) if self.training.shared else places
        return Networks(network, self.genes, places, world.synthetic) if network else None

    @property
    def stopped_early(self) -> bool:
        """Whether any population stopped as soon as enough fish arrived."""
        return any(population.stopped_by == "target" for population in self.populations)

    def notes(self) -> list[str]:
        settings, total = self.training.world.scenario.evolution, len(self.populations)
        if not (cut := sum(population.stopped_by == "generations" for population in self.populations)):
            return []
        who = "The population" if total == 1 else f"{cut} of {counted(total, 'population')}"
        goal = settings.stop_at
        before = (
            "it was clear that fitness had levelled off" if goal == "plateau" else f"{percent(goal)} arrived"
        )
        return [
            f"{who} ran out of generations ({settings.generations}) before {before}. "
            "More evolution may do better: raise evolution.generations."
        ]

    def history(self) -> pd.DataFrame:
        history = self._by_population([population.history for population in self.populations], HISTORY)
        return history.astype({"generation": int, "fish_steps": int})

    def overview(self) -> pd.DataFrame:
        rows = [[(each.generation, each.stopped_by, each.fish_steps)] for each in self.populations]
        return self._by_population(rows, ("generations", "stopped_by", "fish_steps"))

    def parameters(self) -> pd.DataFrame | None:
        return self._by_population(self.genes, self.encoding.parameters) if self.encoding.parameters else None

    def _by_population(self, rows: list, columns: tuple[str, ...]) -> pd.DataFrame:
        tables = [pd.DataFrame(own, columns=columns) for own in rows]
        table = pd.concat(tables, keys=self.training.names, names=["population"])
        return table.reset_index(level=0).reset_index(drop=True)


def breed(
    seasons: Seasons,
    rule: Rule | None = None,
    objective: Objective | None = None,
    *,
    checkpoint: Path | None = None,
    scheduler: Scheduler = None,
    progress: Progress = silent,
) -> Bred:
    """Evolve in the training seasons. `rule` and `objective` stand in for the scenario's."""
    breeder = breeder_for(seasons, rule, objective)
    store = checkpoint and checkpoints.checkpoint_at(checkpoint, breeder.training.world, rule, objective)
    stored = (store and store.load()) or {}
    marks = {checkpoints.FIRST_DEFAULTS: True} if checkpoints.FIRST_DEFAULTS in stored else {}
    if marks:
        seasons = seasons.changed(checkpoints.first_defaults(breeder.training.world))
        breeder = breeder_for(seasons, rule, objective)
    training, meter = breeder.training, seasons.engines[0].meter
    if stored:
        populations, work = checkpoints.from_arrays(stored)
        breeder = breeder.suited_to(populations[0].answer)
        meter.fish_steps, meter.seconds = work.fish_steps, work.seconds
    else:
        start, encoding, states = begin(seasons, training, breeder.encoding, progress)
        breeder = Breeder(training, encoding)
        populations = [
            breeder.start(k, start, states[k] if states else None) for k in range(len(training.members))
        ]
    if scheduler is None:
        rounds = breeder.generations(populations)
    else:
        rounds = _on_cluster(seasons, breeder.encoding, rule, objective, scheduler, populations)
    most, due = seasons.scenario.evolution.generations, 0.0
    for _ in rounds:
        done = sum(most if population.stopped_by else population.generation for population in populations)
        finished = all(population.stopped_by for population in populations)
        progress("Evolving", done, most * len(populations))
        if store and (scheduler is not None or finished or time.monotonic() > due):
            began = time.monotonic()
            store.save(checkpoints.to_arrays(populations, seasons.work) | marks)
            due = began + max(CHECKPOINT_SECONDS, 30 * (time.monotonic() - began))
    return Bred(training, breeder.encoding, populations)


def breeder_for(seasons: Seasons, rule: Rule | None = None, objective: Objective | None = None) -> Breeder:
    """Check that the scenario can be evolved."""
    engines = list(seasons.training.values())
    world, settings = engines[0].world, seasons.scenario.evolution
    if len(world.ocean.models) > 1:
        raise InputError(NO_NESTS)
    objective = objective or _objective_of(world)
    if not world.grounds and (objective.needs_ground or settings.stop_at != "plateau"):
        raise InputError("Evolution needs a ground for the fish to reach. Add a [ground] table.")
    if settings.energy_cost and not world.scenario.fish.length:
        raise InputError("evolution.energy_cost needs the size of the fish. Add fish.length.")
    encoding = encoding_of(world, rule)
    check_can_swim(world)
    return Breeder(Training(engines, objective, settings.populations == "shared"), encoding)


def _objective_of(world: World) -> Objective:
    scenario, settings = world.scenario, world.scenario.evolution
    match settings.objective:
        case "learned":
            assert settings.fitness
            return learned_objective(RouteFitness.read(settings.fitness), world)
        case "survival" | "growth":
            return final_state_objective(settings.objective, {settings.objective: 1}, world)
        case "reward":
            return final_state_objective("reward", settings.reward, world)
        case "default" | "time" | "blend" | "temperature" | "printed":
            return named_objective(settings.objective, world)
    if scenario.survey is None:
        raise InputError('objective = "survey" needs the survey. Add a [survey] table that names its file.')
    return survey_objective(Survey.read(scenario.survey, world), world)


def _on_cluster(
    seasons: Seasons,
    encoding: Encoding,
    rule: Rule | None,
    objective: Objective | None,
    scheduler: Scheduler,
    populations: list[Population],
) -> Iterator[None]:
    """Finish the populations in place, pausing as each comes back."""
    scenario, first = seasons.scenario.changed({"evolution.score_on": []}), seasons.engines[0]
    if network := encoding.network:  # whose defaults would follow the change
        ranges = dict(zip(network.senses, network.ranges.tolist(), strict=True))
        scenario = scenario.changed({"network.senses": network.senses, "network.ranges": ranges})
    jobs = [Job(scenario, partial(_finish, p, rule, objective)) for p in populations if not p.stopped_by]
    failure = None
    for _, result in run_jobs(jobs, ocean=first.world.ocean, threads=seasons.threads, scheduler=scheduler):
        if isinstance(result, Exception):
            failure = result  # the others still finish, and reach the checkpoint
            continue
        population, work = result
        populations[population.number] = population
        first.meter.fish_steps += work.fish_steps
        first.meter.seconds += work.seconds
        yield
    if failure:
        raise failure


def _finish(
    population: Population, rule: Rule | None, objective: Objective | None, seasons: Seasons
) -> tuple[Population, Meter]:
    population = copy.deepcopy(population)  # what a worker is sent may be read-only
    for _ in breeder_for(seasons, rule, objective).suited_to(population.answer).generations([population]):
        pass
    return population, seasons.work
