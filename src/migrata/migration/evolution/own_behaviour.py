"""A scenario's own behaviour, for experiments that take any scenario."""

from typing import NamedTuple

from migrata.core.progress import Progress, silent
from migrata.migration.behaviour import behaviours
from migrata.migration.behaviour.behaviours import Behaviour
from migrata.migration.behaviour.rules import Rule
from migrata.migration.evolution.breed import EvolvedPopulations, breed
from migrata.migration.evolution.objectives import Objective
from migrata.migration.evolution.trials import SCORING
from migrata.migration.release import keys
from migrata.migration.scenario import Scenario
from migrata.migration.seasons import Seasons


class OwnBehaviour(NamedTuple):
    behaviour: Behaviour
    seed: int  # of the fish that `simulate` or `evolve` would score it on
    evolved: EvolvedPopulations | None = None


def evolves(scenario: Scenario, rule: Rule | None = None) -> bool:
    return scenario.has_ranges or (scenario.behaviour.is_open and not rule)


def own_behaviour(
    seasons: Seasons,
    rule: Rule | None = None,
    objective: Objective | None = None,
    progress: Progress = silent,
) -> OwnBehaviour:
    """The behaviour as the scenario gives it, or evolved first if it leaves something open."""
    scenario = seasons.scenario
    if not evolves(scenario, rule):
        return OwnBehaviour(behaviours.from_scenario(seasons.worlds[0], rule), scenario.seed)
    evolved = breed(seasons, rule, objective, progress=progress)
    return OwnBehaviour(evolved.behaviour, keys.subseed(scenario.seed, SCORING), evolved)
