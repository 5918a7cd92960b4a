"""`breed`: evolve a scenario's populations to their end, here or on a cluster."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from migrata.core import geometry
from migrata.core.errors import InputError, counted
from migrata.core.progress import Progress, silent
from migrata.migration.behaviour import behaviours
from migrata.migration.behaviour.network import Network
from migrata.migration.behaviour.networks import Networks
from migrata.migration.behaviour.rules import Rule
from migrata.migration.cluster import Scheduler
from migrata.migration.engine import Meter
from migrata.migration.evolution.algorithms import (
    Algorithm,
    DefaultAlgorithm,
    PaperAlgorithm,
    ValidatedAlgorithm,
)
from migrata.migration.evolution.checkpoint import EvolutionCheckpoint
from migrata.migration.evolution.final_states import final_state_objective
from migrata.migration.evolution.genomes import Encoding, encoding_of, network_encoding
from migrata.migration.evolution.learned import RouteFitness, learned_objective
from migrata.migration.evolution.objectives import Objective, named_objective
from migrata.migration.evolution.population import HISTORY, Population
from migrata.migration.evolution.starts import begin, is_taught
from migrata.migration.evolution.survey_objective import survey_objective
from migrata.migration.evolution.trials import Training
from migrata.migration.evolution.validate import Validation, can_validate, validate
from migrata.migration.seasons import Seasons
from migrata.migration.seasons.jobs import Job, run_jobs
from migrata.migration.simulation.swimming import check_can_swim
from migrata.migration.simulation.wording import percent
from migrata.migration.surveys.survey import Survey
from migrata.migration.world import World
from migrata.ocean.settings import NO_NESTS


@dataclass(frozen=True)
class EvolvedPopulations:
    """What the populations have become."""

    training: Training
    encoding: Encoding
    populations: list[Population]
    validation: Validation | None

    @cached_property
    def genes(self) -> list[np.ndarray]:
        return [self.encoding.express(population.answer) for population in self.populations]

    @property
    def generations(self) -> int:
        return max(population.generation for population in self.populations)

    @cached_property
    def behaviour(self) -> behaviours.Behaviour:
        training = self.training
        return behaviours.inherited(
            self.encoding.kind, self.encoding.steering, self.genes, training.of_site, training.world.synthetic
        )

    @property
    def networks(self) -> Networks | None:
        network = self.encoding.network
        world = self.training.world
        places = world.releases.site_positions()
        places = np.array([geometry.centre(*places.T)]) if self.training.shared else places
        return Networks(network, self.genes, places, world.synthetic) if network else None

    @property
    def stopped_early(self) -> bool:
        """Whether any population stopped as soon as enough fish arrived."""
        return any(population.stopped_by == "target" for population in self.populations)

    def notes(self) -> list[str]:
        settings = self.training.world.scenario.evolution
        total = len(self.populations)
        cut = sum(population.stopped_by == "generations" for population in self.populations)
        if self.validation and not self.stopped_early:
            cut = (
                total
                if self.validation.checks[self.validation.form][-1].generation == settings.generations
                else 0
            )
        if not cut:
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
        names = self.encoding.parameters  # of the last genes
        return self._by_population([own[:, -len(names) :] for own in self.genes], names) if names else None

    def _by_population(self, rows: list, columns: tuple[str, ...]) -> pd.DataFrame:
        tables = [pd.DataFrame(own, columns=columns) for own in rows]
        table = pd.concat(tables, keys=self.training.names, names=["population"])
        return table.reset_index(level=0).reset_index(drop=True)


class Plan(NamedTuple):
    """What is to evolve, and how: all that a worker needs besides the seasons."""

    rule: Rule | None
    objective: Objective | None
    network: Network | None = None  # in place of the scenario's
    validated_generations: int | None = None

    def algorithm(self, seasons: Seasons) -> Algorithm:
        """It refuses a scenario that cannot be evolved."""
        settings = seasons.scenario.evolution
        validated = self.validated_generations is not None
        stretches = seasons.halves if validated else seasons.stretches
        world = stretches[0].world
        if len(world.ocean.models) > 1:
            raise InputError(NO_NESTS)
        objective = self.objective or _objective_of(world)
        if not world.grounds and (objective.needs_ground or settings.stop_at != "plateau"):
            raise InputError(f"Evolution needs a ground for the fish to reach. {world.ground_cure}.")
        if settings.energy_cost and not world.scenario.fish.length:
            raise InputError("evolution.energy_cost needs the size of the fish. Add fish.length.")
        if self.network:
            encoding = network_encoding(world, self.network)
        else:
            encoding = encoding_of(world, self.rule, seasons.for_other_dates)
        check_can_swim(world)
        # A population for each site has only its own few routes to learn from, and learns those by heart.
        schools = stretches[0].engine.interacts(encoding.steering)
        shared = settings.populations == "shared" if settings.populations else validated or schools
        if schools and settings.preset == "paper":
            raise InputError(
                "In the paper's preset each fish has a genome of its own, and rival genomes never school. "
                'Set evolution.preset = "default".'
            )
        training = Training(stretches, objective, shared, schools)
        if self.validated_generations is not None:
            return ValidatedAlgorithm(training, encoding, self.validated_generations)
        return (PaperAlgorithm if settings.preset == "paper" else DefaultAlgorithm)(training, encoding)


def breed(
    seasons: Seasons,
    rule: Rule | None = None,
    objective: Objective | None = None,
    *,
    checkpoint: EvolutionCheckpoint | None = None,
    scheduler: Scheduler = None,
    progress: Progress = silent,
) -> EvolvedPopulations:
    """Evolve in the training dates. `rule` and `objective` stand in for the scenario's."""
    plan = Plan(rule, objective)
    algorithm = plan.algorithm(seasons)
    network = algorithm.encoding.network
    validation = None
    if network and is_taught(algorithm.training, algorithm.encoding) and can_validate(seasons, network):
        validation = validate(seasons, algorithm.training.objective, progress)
        plan = Plan(rule, objective, validation.encoding.network, validation.generations)
        algorithm = plan.algorithm(seasons)

    populations = checkpoint.resume(seasons, len(algorithm.training.members)) if checkpoint else []
    beginning = None if populations else begin(seasons, algorithm.training, algorithm.encoding, progress)
    if network := (beginning or algorithm).encoding.network:  # which may have grown while it was taught
        plan = plan._replace(
            network=network.with_genes(populations[0].answer.shape[1]) if populations else network
        )
        algorithm = plan.algorithm(seasons)
    if beginning:
        populations = [algorithm.start(k, beginning.name, state) for k, state in enumerate(beginning.states)]

    most = plan.validated_generations or seasons.scenario.evolution.generations
    if scheduler is None:
        rounds = algorithm.generations(populations)
    else:
        rounds = _on_cluster(seasons, plan, scheduler, populations)
    for _ in rounds:
        done = sum(most if population.stopped_by else population.generation for population in populations)
        progress("Evolving", done, most * len(populations))
        if checkpoint:
            checkpoint.save(populations, seasons.work, at_once=scheduler is not None)
    return EvolvedPopulations(algorithm.training, algorithm.encoding, populations, validation)


def _objective_of(world: World) -> Objective:
    scenario = world.scenario
    settings = scenario.evolution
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
    seasons: Seasons, plan: Plan, scheduler: Scheduler, populations: list[Population]
) -> Iterator[None]:
    """Finish the populations in place, pausing as each comes back."""
    # What evolves is left open, so that a worker finds the same dates.
    scenario = seasons.scenario
    if not scenario.has_ranges:
        scenario = scenario.changed({"behaviour.networks": None, "behaviour.bearing": None})
    if scenario.evolution.training_seasons:
        scenario = scenario.changed({"evolution.score_on": []})  # whose fields no worker needs
    first = seasons.engines[0]
    jobs = [Job(scenario, partial(_finish, each, plan)) for each in populations if not each.stopped_by]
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


def _finish(population: Population, plan: Plan, seasons: Seasons) -> tuple[Population, Meter]:
    population = copy.deepcopy(population)  # what a worker is sent may be read-only
    for _ in plan.algorithm(seasons).generations([population]):
        pass
    return population, seasons.work
