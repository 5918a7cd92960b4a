"""Objectives that reward how a fish ends: alive, large, or in any other state."""

from collections.abc import Mapping

import numpy as np

from migrata.core import geometry
from migrata.core.errors import InputError, suggestion
from migrata.core.units import DAY
from migrata.migration.engine import ARRIVED, DIED, MEMORY, OUT_OF_TIME, SWIMMING, Catalogue
from migrata.migration.evolution.objectives import Objective, distance_left, mean_over_fish, surviving
from migrata.migration.simulation.swimming import JOULES_PER_WORK
from migrata.migration.world import World

_DERIVED = {
    "arrived": (),
    "days": (),
    "distance": (),
    "longitude": (),
    "latitude": (),
    "survival": ("survival",),
    "growth": ("survival", "length"),
    "mean_temperature": ("temperature_integral",),
    "energy_j": ("work",),
    "travelled_km": ("travelled",),
}
"""States that are worked out from the engine's outcomes, and those that each needs."""
_LONGEVITY = 1e-3
"""Dying late counts as this much of surviving, so that there is a way up where none survive at first."""


def final_state_objective(name: str, reward: Mapping[str, float], world: World) -> Objective:
    """The mean over fish of a sum of weights times their last states."""
    catalogue, scenario = Catalogue(world), world.scenario
    kept = {
        quantity.name.removeprefix(MEMORY): quantity.name
        for quantity in catalogue.quantities.values()
        if quantity.outcome and (quantity.sensed or quantity.column)
    }
    for state in reward:
        if state not in _DERIVED | kept:
            raise InputError(
                f"evolution.reward: there is no state '{state}'. {suggestion(state, _DERIVED | kept)}"
            )
    fish, by_rule = scenario.fish, scenario.behaviour.kind == "custom"
    if "growth" in reward and not (fish.grows or by_rule):
        raise InputError("These fish do not grow, so evolution cannot reward that. Add fish.growth.")
    if reward.keys() & {"growth", "length", "energy_j"} and not fish.length:
        raise InputError("Evolution cannot reward size or energy without a size. Add fish.length.")
    if name == "survival" and not (any(traits.mortality for traits in fish.by_stage) or by_rule):
        raise InputError("These fish do not die, so evolution cannot reward survival. Add fish.mortality.")
    if "mean_temperature" in reward:
        world.ocean.require("temperature")

    def each(world: World, fish: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        values = (_state(s, world, fish, outcomes) if s in _DERIVED else outcomes[kept[s]] for s in reward)
        return np.tensordot(list(reward.values()), list(values), axes=1)

    tallies = tuple(
        tally for state in reward for tally in (_DERIVED[state] if state in _DERIVED else [kept[state]])
    )
    catalogue.check(tallies, "evolution.reward")
    needs_ground = bool(reward.keys() & {"arrived", "distance"})
    return Objective(name, mean_over_fish(each), needs_ground=needs_ground, tallies=tallies)


def _state(name: str, world: World, fish: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    fate, age = outcomes["fate"], outcomes["age"]
    match name:
        case "arrived":
            return (fate == ARRIVED) * surviving(world, outcomes)
        case "days":
            return age / DAY
        case "distance":
            return np.where(fate == ARRIVED, 0, distance_left(world, outcomes))
        case "survival":
            # One that is stranded, or has left the domain, is not known to live.
            alive = np.isin(fate, (SWIMMING, ARRIVED, OUT_OF_TIME)) * surviving(world, outcomes)
            return alive + _LONGEVITY * (fate == DIED) * age / world.clock.duration
        case "growth":
            return (outcomes["length"] / fish["length"] - 1) * _state("survival", world, fish, outcomes)
        case "mean_temperature":
            return outcomes["temperature_integral"] / np.maximum(age, 1e-9)
        case "energy_j":
            return outcomes["work"] * JOULES_PER_WORK
        case "travelled_km":
            return outcomes["travelled"] / 1000
    lon, lat = world.ocean.domain.to_lonlat(outcomes["x"], outcomes["y"])
    if name == "latitude":
        return lat
    # Counted on from the releases, so that the date line is no cliff.
    middle = geometry.centre(*world.releases.site_positions().T)[0]
    return middle + geometry.wrap_longitude(lon - middle)
