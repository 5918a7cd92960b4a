"""Simple swimmers, which any evolved fish should beat."""

from typing import Any, NamedTuple

import numpy as np

from migrata.migration.behaviour import behaviours
from migrata.migration.behaviour.network import Network
from migrata.migration.engine import NO_GENES, Engine, following
from migrata.migration.evolution.objectives import Objective, named_objective
from migrata.migration.evolution.trials import BASELINES, Training, Trial
from migrata.migration.release import keys
from migrata.migration.scenario.evolution import OF_FINAL_STATES
from migrata.migration.seasons import Seasons

_ROUNDS = ((np.arange(0.0, 360.0, 15.0), 96), (np.arange(-12.0, 13.0, 3.0), 384))  # turns to try, and fish


_DEPTHS, _DEPTH_FISH = 11, 256


class Contender(NamedTuple):
    """A behaviour, the seasons whose settings it swims under, and what was chosen for it."""

    seasons: Seasons
    behaviour: behaviours.Behaviour
    details: dict[str, Any]

    @property
    def engine(self) -> Engine:
        return next(iter(self.seasons.scoring.values()))


def rivals_of(seasons: Seasons, objective: Objective, network: Network | None) -> dict[str, Contender]:
    """The simple swimmers that can be set beside fish that evolved under this objective."""
    simple, bearings = simple_swimmers(seasons)
    if not simple and objective.name in OF_FINAL_STATES:
        simple = [behaviours.fixed_rule(seasons.worlds[0], "passive")]
    details = {"heading": {"bearings": bearings}}
    rivals = {each.name: Contender(seasons, each, details.get(each.name, {})) for each in simple}
    if network and network.depths:
        rivals["fixed_depth"] = best_depth(seasons, objective, network.depths)
    return rivals


def simple_swimmers(seasons: Seasons) -> tuple[list[behaviours.Behaviour], list[float]]:
    """The swimmers that an evolved one must be shown beside, and the bearings of the best fixed heading."""
    world = seasons.worlds[0]
    if not world.grounds:
        return [], []
    heading, bearings = best_heading(seasons)
    passive, straight = (behaviours.fixed_rule(world, kind) for kind in ("passive", "straight"))
    return [passive, heading, straight], bearings


def best_heading(seasons: Seasons) -> tuple[behaviours.Behaviour, list[float]]:
    """For each population, the bearing on which most fish arrive, and soonest. Gives those bearings too."""
    world, shared = seasons.worlds[0], seasons.scenario.evolution.populations == "shared"
    training = Training(list(seasons.training.values()), named_objective("time", world), shared)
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
        training = Training(list(at(depth).training.values()), objective, shared=True)
        return training.run(behaviour.steering, [trial])[0].fitness[0]

    depth = max(np.linspace(*limits, _DEPTHS).tolist(), key=fitness)
    return Contender(at(depth), behaviour, {"depth_m": depth})
