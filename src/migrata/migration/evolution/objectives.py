"""What evolution rewards on the way to a ground. Each scores fish from 0 to 2, except for `printed`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from migrata.migration.engine import ARRIVED, SWIMMING
from migrata.migration.scenario.evolution import ObjectiveName
from migrata.migration.world import World

Scoring = Callable[[World, np.ndarray, np.ndarray], np.ndarray]
GREATEST_FITNESS = 2.0
"""That of a fish that arrives at once."""
_TALLIES = {
    "time": ("distance_integral",),
    "blend": ("distance_integral", "temperature_integral"),
    "temperature": ("temperature_integral",),
    "printed": ("distance_integral", "temperature_integral", "absolute_temperature_integral"),
}


@dataclass(frozen=True)
class Objective:
    """A fitness of your own, for `evolve`.

    Attributes:
        name: What the results call it.
        score: A function of the world, the fish as released and their outcomes. The last two are record
            arrays [candidate, trial]. It gives each candidate's fitness, and higher is better.
        route: Whether the outcomes must hold `travelled` (m), and the latitudes `south` and `north`.
        needs_ground: Whether a scenario without a ground is refused.
        arrival_first: Whether arriving matters most. If so, a network is first taught the way.
        tallies: The other sums and last states that the outcomes must hold.

    Example:
        >>> scenario = migration.Scenario.from_file("scenario.toml")
        >>> northward = lambda world, fish, ends: ends["north"].mean(axis=1)
        >>> migration.evolve(scenario, objective=migration.Objective("north", northward, route=True))
    """

    name: str
    score: Scoring
    route: bool = False
    needs_ground: bool = True
    arrival_first: bool = False
    tallies: tuple[str, ...] = (*_TALLIES["printed"], "work")


def mean_over_fish(each: Scoring) -> Scoring:
    """A super-individual counts by the animals that it stands for."""

    def score(world: World, fish: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        scores = each(world, fish, outcomes)
        return np.average(scores, 1, fish["weight"]) if world.releases.weighted else scores.mean(axis=1)

    return score


def surviving(world: World, outcomes: np.ndarray) -> np.ndarray | float:
    """The share of its animals that a super-individual still stands for. Any other fish is whole."""
    worn = world.releases.weighted and "survival" in (outcomes.dtype.names or ())
    return outcomes["survival"] if worn else 1.0


def distance_left(world: World, outcomes: np.ndarray) -> np.ndarray:
    """Kilometres by water to the ground, from where each fish ended."""
    return world.distance.flat[world.ocean.domain.cell_at(outcomes["x"], outcomes["y"])]


def named_objective(name: ObjectiveName, world: World) -> Objective:
    settings = world.scenario.evolution
    name = settings.meaning_of(name)
    return Objective(
        name,
        mean_over_fish(score_of_each(name, world)),
        needs_ground=name != "temperature",
        arrival_first=name in ("time", "blend"),
        tallies=(*_TALLIES[name], *["work"] * bool(settings.energy_cost)),
    )


def score_of_each(name: ObjectiveName, world: World) -> Scoring:
    """Temperature and distance are scaled by their ranges in this world, wherever the fish then swim."""
    if name in ("temperature", "printed"):
        world.ocean.require("temperature")
    feels = name != "time" and "temperature" in world.ocean.fields
    temperatures = world.first_field("temperature") if feels else np.zeros(1)
    coldest, warmest = float(np.nanmin(temperatures)), float(np.nanmax(temperatures))
    farthest = max(float(world.distance[world.ocean.sea].max()), 1e-6)
    energy_cost = world.scenario.evolution.energy_cost

    def mean_temperature(outcomes: np.ndarray) -> np.ndarray:
        return outcomes["temperature_integral"] / np.maximum(outcomes["age"], 1e-9)

    def warmth(world: World, fish: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        return np.clip((mean_temperature(outcomes) - coldest) / max(warmest - coldest, 1e-3), 0, 1)

    def printed(world: World, fish: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        share = np.clip(mean_temperature(outcomes) / warmest, 0, 1) if warmest > 0 else 0.0
        f_d = outcomes["distance_integral"] / world.clock.step
        f_t = outcomes["absolute_temperature_integral"] / world.clock.step
        return share / np.maximum(f_d, 1e-6) + (1 - share) * f_t

    def arrival_first(world: World, fish: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        horizon, arrived = world.clock.duration - fish["release"], outcomes["fate"] == ARRIVED
        spare, kilometres = 1 - outcomes["age"] / horizon, outcomes["distance_integral"] / horizon
        # An arrived fish is credited in full for its remaining time; one that was lost stays where it ended.
        if (lost := ~arrived & (outcomes["fate"] != SWIMMING)).any():
            kilometres[lost] += distance_left(world, outcomes[lost]) * spare[lost]
        closeness = 1 - np.minimum(kilometres / farthest, 1)
        if warmest - coldest < 1e-3:
            journey = np.where(arrived, spare, closeness)
        else:
            warm = warmth(world, fish, outcomes) * (1 - spare) + arrived * spare
            journey = warm * closeness + (1 - warm) * warm
        if energy_cost:
            full_effort = np.maximum(fish["length"] ** 2 * fish["speed"] ** 3 * horizon, 1e-30)
            saved = 1 - np.minimum(outcomes["work"] / full_effort, 1)
            journey = (1 - energy_cost) * journey + energy_cost * arrived * saved
        return (arrived + np.minimum(journey, 1 - 1e-6)) * surviving(world, outcomes)

    return {"temperature": warmth, "printed": printed}.get(name, arrival_first)
