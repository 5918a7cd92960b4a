"""A scenario's own swimmer, for experiments that take any scenario."""

from typing import NamedTuple

from migrata.core.progress import Progress, silent
from migrata.migration.behaviour import behaviours
from migrata.migration.behaviour.behaviours import Behaviour
from migrata.migration.behaviour.rules import Rule
from migrata.migration.evolution.breeding import Bred, breed
from migrata.migration.evolution.objectives import Objective
from migrata.migration.evolution.trials import SCORING
from migrata.migration.release import keys
from migrata.migration.scenario import Scenario
from migrata.migration.seasons import Seasons


class Swimmer(NamedTuple):
    behaviour: Behaviour
    seed: int  # of the fish that `simulate` or `evolve` would score it on
    bred: Bred | None = None  # if it evolved


def evolves(scenario: Scenario, rule: Rule | None = None) -> bool:
    """Whether the behaviour leaves something open: a network's weights, a bearing, or a parameter."""
    behaviour = scenario.behaviour
    if rule or behaviour.kind == "custom":
        return any(isinstance(value, tuple) for value in behaviour.parameters.values())
    return {"network": not behaviour.networks, "heading": behaviour.bearing is None}.get(
        behaviour.kind, False
    )


def own_swimmer(
    seasons: Seasons,
    rule: Rule | None = None,
    objective: Objective | None = None,
    progress: Progress = silent,
) -> Swimmer:
    """The behaviour as the scenario gives it, or evolved first if it leaves something open."""
    scenario = seasons.scenario
    if not evolves(scenario, rule):
        return Swimmer(behaviours.from_scenario(seasons.worlds[0], rule), scenario.seed)
    bred = breed(seasons, rule, objective, progress=progress)
    return Swimmer(bred.behaviour, keys.subseed(scenario.seed, SCORING), bred)
