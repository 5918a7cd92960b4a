"""Swimmers that cannot see the future either, which any evolved fish should beat."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from migrata.migration.behaviour import behaviours
from migrata.migration.behaviour.behaviours import Behaviour
from migrata.migration.behaviour.network import Network
from migrata.migration.engine import NO_GENES, following
from migrata.migration.evolution.objectives import Objective, named_objective
from migrata.migration.evolution.trials import BASELINES, Training, Trial
from migrata.migration.optimal.mean_current import MEAN_CURRENT
from migrata.migration.release import keys
from migrata.migration.scenario.evolution import OF_FINAL_STATES
from migrata.migration.seasons import Seasons, Stretch

_ROUNDS = ((np.arange(0.0, 360.0, 15.0), 96), (np.arange(-12.0, 13.0, 3.0), 384))  # turns to try, and fish
_DEPTHS = 11  # that are tried
_DEPTH_FISH = 256


class Contender(NamedTuple):
    """A behaviour, the seasons whose settings it swims under, and what was chosen for it."""

    seasons: Seasons
    behaviour: Behaviour
    details: dict[str, Any]


def rivals_of(seasons: Seasons, training: Training, network: Network | None) -> dict[str, Contender]:
    """Those that can be set beside fish that evolved in this training. They learn from the same dates."""
    world = training.world
    rivals = {}
    if world.grounds or training.objective.name in OF_FINAL_STATES:
        rivals["passive"] = Contender(seasons, behaviours.fixed_rule(world, "passive"), {})
    if world.grounds:
        heading, bearings = best_heading(training.stretches, training.shared)
        rivals["heading"] = Contender(seasons, heading, {"bearings": bearings})
        rivals["straight"] = Contender(seasons, behaviours.fixed_rule(world, "straight"), {})
    if seasons.held_out and (policy := seasons.mean_current_route(training.stretches)):
        steering = replace(policy.steering, errs=True)
        rivals[MEAN_CURRENT] = Contender(seasons, Behaviour(MEAN_CURRENT, steering), {})
    if network and network.depths:
        rivals["fixed_depth"] = best_depth(seasons, training.objective, network.depths)
    return rivals


def simple_swimmers(seasons: Seasons) -> list[Behaviour]:
    """Drifting, the best fixed heading and swimming straight, where there is a ground."""
    world = seasons.worlds[0]
    if not world.grounds:
        return []
    heading, _ = best_heading(seasons.stretches, seasons.scenario.evolution.populations == "shared")
    return [behaviours.fixed_rule(world, "passive"), heading, behaviours.fixed_rule(world, "straight")]


def best_heading(stretches: Sequence[Stretch], shared: bool) -> tuple[Behaviour, list[float]]:
    """For each population, the bearing on which most fish arrive, and soonest. Gives those bearings too."""
    world = stretches[0].world
    training = Training(stretches, named_objective("time", world), shared)
    bearings = np.zeros(len(training.members))
    for number, (turns, fish) in enumerate(_ROUNDS):
        seed = keys.subseed(world.scenario.seed, BASELINES, number)
        trials = [Trial(index, (turns + best)[:, None], seed, fish) for index, best in enumerate(bearings)]
        scores = training.run(following(None), trials)
        bearings += [turns[np.lexsort((score.fitness, score.arrived))[-1]] for score in scores]
    found = (bearings % 360).tolist()
    return behaviours.heading(found, training.of_site), found


def best_depth(seasons: Seasons, objective: Objective, limits: tuple[float, float]) -> Contender:
    """Fish that hold the one depth (m) that serves the objective best, and make straight for any ground."""
    world = seasons.worlds[0]
    behaviour = behaviours.fixed_rule(world, "straight" if world.grounds else "passive")
    stages = [
        stage.model_dump(mode="json", exclude={"preferred_depth"}, exclude_none=True)
        for stage in world.scenario.fish.stages
    ]
    trial = Trial(0, NO_GENES, keys.subseed(world.scenario.seed, BASELINES), _DEPTH_FISH)

    def at(depth: float) -> Seasons:
        return seasons.changed({"fish.preferred_depth": f"{depth} m", "fish.stages": stages})

    def fitness(depth: float) -> float:
        training = Training(at(depth).stretches, objective, shared=True)
        return training.run(behaviour.steering, [trial])[0].fitness[0]

    depth = max(np.linspace(*limits, _DEPTHS).tolist(), key=fitness)
    return Contender(at(depth), behaviour, {"depth_m": depth})
