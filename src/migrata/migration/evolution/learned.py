"""A fitness given as a table of weights on the traits of a route, as `migrata fitness learn` writes it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from migrata.core.errors import InputError, suggestion
from migrata.core.units import DAY
from migrata.io.tables import name_key, read_table
from migrata.migration.engine import ARRIVED, SWIMMING
from migrata.migration.evolution.objectives import Objective, mean_over_fish, score_of_each
from migrata.migration.simulation.fates import Fates
from migrata.migration.simulation.swimming import JOULES_PER_WORK
from migrata.migration.world import World

TRAITS = {"days": "days", "warmth": "mean_temperature", "distance": "travelled_km", "energy": "energy_j"}
"""Each trait, and its column in the results. A table of weights may use either name."""

_SPELLINGS = {name_key(spelling): trait for trait, column in TRAITS.items() for spelling in (trait, column)}
_FASTEST_CURRENT = 1.0  # m/s, held for a whole run: only to bound the distance


@dataclass(frozen=True)
class RouteFitness:
    """A sum of weights times terms. A term is the traits that it multiplies, each with its power."""

    terms: list[list[tuple[str, int]]]
    weights: np.ndarray

    @classmethod
    def read(cls, path: Path) -> Self:
        table = read_table(path / "weights.csv" if path.is_dir() else path)
        weights, terms = table.numbers("weight", allow_missing=False), []
        for row, term in enumerate(table.text("term").fillna("")):
            factors = [re.split(r"\s*\^\s*(?=\d\s*$)", factor) for factor in term.split("*")]
            for name, *_ in factors:
                if name_key(name) not in _SPELLINGS or "^" in name:
                    raise InputError(
                        f"{table.place(row)}: '{name.strip()}' is not a trait of a route. "
                        f"{suggestion(name.strip(), TRAITS)}"
                    )
            terms.append([(_SPELLINGS[name_key(name)], int(*power or [1])) for name, *power in factors])
        return cls(terms, weights)

    @property
    def traits(self) -> list[str]:
        return [trait for trait in TRAITS if any(trait in dict(term) for term in self.terms)]

    def __call__(self, traits: Mapping[str, np.ndarray]) -> np.ndarray:
        products = (np.prod([np.float64(traits[t]) ** n for t, n in term], axis=0) for term in self.terms)
        return np.tensordot(self.weights, list(products), axes=1)

    def of_fish(self, fates: Fates) -> dict[str, float | None]:
        """The means of the fitness and its traits, over the fish that completed their route."""
        columns = fates.fish.assign(days=fates.final["days"])
        done = columns[fates.final["status"] == ("arrived" if "ground" in columns else "at_sea")]
        traits = {trait: done[TRAITS[trait]].to_numpy() for trait in self.traits}
        figures = {"fitness": self(traits), **traits}
        return {name: float(np.nanmean(values)) if len(done) else None for name, values in figures.items()}


def learned_objective(fitness: RouteFitness, world: World) -> Objective:
    """Completing the route comes first. Otherwise a cost of time would reward dying, or leaving the sea."""
    if "warmth" in fitness.traits:
        world.ocean.require("temperature")
    if "energy" in fitness.traits and not world.scenario.fish.length:
        raise InputError("A fitness with a term in energy needs the size of the fish. Add fish.length.")
    low, high = _bounds(fitness, world)
    if low == high:
        raise InputError("evolution.fitness gives every route the same fitness. Check its weights.")
    nearness = score_of_each("time", world) if world.grounds else None

    def each(world: World, fish: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        traits = {
            "days": outcomes["age"] / DAY,
            "warmth": outcomes["temperature_integral"] / np.maximum(outcomes["age"], 1e-9),
            "distance": outcomes["travelled"] / 1000,
            "energy": outcomes["work"] * JOULES_PER_WORK,
        }
        done = outcomes["fate"] == (ARRIVED if nearness else SWIMMING)
        scaled = np.clip((fitness(traits) - low) / (high - low), 0, 1)
        return np.where(done, 1 + scaled, nearness(world, fish, outcomes) if nearness else 0.0)

    return Objective(
        "learned", mean_over_fish(each), route=True, needs_ground=False, arrival_first=bool(nearness)
    )


def _bounds(fitness: RouteFitness, world: World) -> tuple[float, float]:
    """The least and greatest fitness over all that the traits could be in this world."""
    fish, seconds = world.scenario.fish, world.clock.duration
    length = (fish.growth and fish.growth.max_length) or (fish.length.high if fish.length else 0.0)
    speed = fish.speed.high * (length if fish.speed.unit == "BL/s" else 1) if fish.speed else 0.0
    warmth = world.first_field("temperature") if "warmth" in fitness.traits else np.zeros(1)
    margin = 0.5 * (np.nanmax(warmth) - np.nanmin(warmth)) + 1  # the sea warms and cools through a run
    spans = {
        "days": (0, seconds / DAY),
        "warmth": (np.nanmin(warmth) - margin, np.nanmax(warmth) + margin),
        "distance": (0, (speed + _FASTEST_CURRENT) * seconds / 1000),
        "energy": (0, JOULES_PER_WORK * length**2 * speed**3 * seconds),
    }
    grids = np.meshgrid(*(np.linspace(*spans[trait], 25) for trait in fitness.traits))
    values = fitness(dict(zip(fitness.traits, grids, strict=True)))
    return float(values.min()), float(values.max() + 0.05 * np.ptp(values))
