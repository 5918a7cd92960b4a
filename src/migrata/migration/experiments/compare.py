"""`compare`: every behaviour on the same fish and noise, beside the fastest route there is."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, suggestion
from migrata.core.memory import check_memory
from migrata.core.progress import Progress, silent
from migrata.migration.behaviour import behaviours
from migrata.migration.behaviour.behaviours import Behaviour
from migrata.migration.behaviour.network_senses import senses_of
from migrata.migration.behaviour.rules import Rule
from migrata.migration.coastline import Coastline
from migrata.migration.evolution.baselines import best_heading
from migrata.migration.evolution.breeding import breed
from migrata.migration.evolution.trials import SCORING
from migrata.migration.experiments.compare_measures import landings, measure, tabulate
from migrata.migration.experiments.compare_result import Comparison, routes_dataset
from migrata.migration.optimal import ceiling
from migrata.migration.optimal.ceiling import OPTIMAL, SOLVED
from migrata.migration.optimal.solve import Optimum
from migrata.migration.release import keys
from migrata.migration.scenario import Scenario
from migrata.migration.scenario.evolution import ObjectiveName
from migrata.migration.seasons import Seasons
from migrata.migration.simulation.fates import Fates
from migrata.migration.simulation.following import follow, record_times
from migrata.migration.simulation.swimming import check_can_swim
from migrata.migration.world import World
from migrata.ocean import Ocean

FEWEST_GENERATIONS = 30
"""Other objectives get as many generations as the scenario's own took, and at least these."""
_BYTES_A_FISH = 3000.0  # its rows under a dozen behaviours, and their copies
ROUTES = 48
"""Fish whose routes are kept, for each behaviour."""


def compare(
    scenario: Scenario,
    *,
    ocean: Ocean | None = None,
    seeds: int | Sequence[int] = 3,
    objectives: Sequence[str] | None = None,
    latitude: float | None = None,
    optimal: bool = True,
    rule: Rule | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Swim the simple rules, evolved networks and the optimal route, on the same fish and noise.

    Args:
        scenario: The sea, the dates, the fish and their ground.
        ocean: An open ocean, in place of the scenario's files.
        seeds: A list, or a count up from the scenario's seed. Each evolves the networks anew, on new fish.
        objectives: Those to evolve under, beside the scenario's own. By default, all that the sea allows.
        latitude: The parallel whose crossing is counted, in degrees. By default, half way to the ground.
        optimal: Whether to swim the optimal route too.
        rule: A function of (senses, parameters, memory), to compare as "custom".
        threads: How many to use; by default, every core. It changes no result.
        progress: Called with a task's name, the work done and the total.

    Returns:
        For each behaviour, the share arrived, the median days and more, with intervals over the seeds.

    Example:
        >>> compared = migration.compare(migration.Scenario.from_file("scenario.toml"), seeds=2)
        >>> compared.behaviours[["behaviour", "arrived", "median_days"]]
    """
    seeds = list(range(scenario.seed, scenario.seed + seeds)) if isinstance(seeds, int) else list(seeds)
    if not seeds or len(set(seeds)) < len(seeds) or min(seeds) < 0:
        raise InputError("seeds must be a count of 1 or more, or a list of different seeds from 0 up.")
    if latitude is not None and not abs(latitude) <= 90:
        raise InputError(f"The latitude must be from -90 to 90, not {latitude}.")
    seasons = Seasons.of(scenario, ocean, threads=threads)
    engine = next(iter(seasons.scoring.values()))
    world = engine.world
    if not world.grounds:
        raise InputError("A comparison needs a ground for the fish to reach. Add a [ground] table.")
    check_can_swim(world)
    senses_of(world)
    objectives = _other_objectives(world, objectives)
    fish_count = world.releases.count * len(seasons.scoring)
    check_memory(fish_count * _BYTES_A_FISH, f"Comparing {fish_count:,} fish", "Lower release.count.")
    latitude = _half_way(world) if latitude is None else latitude
    optima, refusal = seasons.optima(seasons.scoring, progress) if optimal else ({}, None)

    runs, landed, first_fish, routes, synthetic = [], [], [], {}, world.synthetic
    doubt, coast = ceiling.doubt_about(optima.values()), Coastline(world)
    for done, seed in enumerate(seeds):
        progress("Seeds", done, len(seeds))
        fresh, solved, best = keys.subseed(seed, SCORING), None, None
        for name, by_season in _swimmers(seasons, seed, objectives, optima, rule, progress):
            fates = _swim(seasons, by_season, fresh)
            fish = tabulate(fates, latitude, best)
            if name == OPTIMAL:
                solved, best = fates, fish
            elif solved:
                doubt = doubt or ceiling.beaten(solved, {name: fates}, bool(scenario.transport.diffusivity))
            runs.append({"behaviour": name, "seed": seed, **measure(fates, fish)})
            landed.append(landings(coast, fish).assign(behaviour=name, seed=seed))
            if not done:
                behaviour = next(iter(by_season.values()))
                first_fish.append(fish.assign(behaviour=name))
                routes[name] = follow(engine, behaviour, fresh, ROUTES)
                synthetic |= behaviour.synthetic
    progress("Seeds", len(seeds), len(seeds))
    tables = [
        pd.DataFrame(runs),
        pd.concat(landed, ignore_index=True),
        pd.concat(first_fish, ignore_index=True),
    ]
    if doubt:
        refusal, tables = ceiling.not_optimal(doubt), [_without_optimum(table) for table in tables]
        routes = {SOLVED if name == OPTIMAL else name: route for name, route in routes.items()}
    options = {"seeds": seeds, "latitude": latitude, "behaviours": list(routes)}
    return Comparison(
        settings=scenario.to_dict() | {"compare": options},
        notes=[*world.notes, *([refusal] if refusal else [])],
        inputs=world.inputs,
        synthetic=synthetic,
        scenario=scenario,
        world=world,
        latitude=latitude,
        runs=tables[0],
        landed=tables[1],
        fish=tables[2],
        routes=routes_dataset(routes, record_times(world), synthetic),
        solver=ceiling.solver_figures(optima.values(), refusal),
    )


def _without_optimum(table: pd.DataFrame) -> pd.DataFrame:
    table = table.drop(columns=["optimal_days", "over_optimum", "near_optimum"], errors="ignore")
    return table.assign(behaviour=table["behaviour"].replace(OPTIMAL, SOLVED))


def _swim(seasons: Seasons, by_season: Mapping[str, Behaviour], seed: int) -> Fates:
    fates = seasons.swim(by_season, seed, route=True)
    for name, own in fates.items():
        waited = (own.fish["released"] - seasons.scoring[name].world.clock.times(np.zeros(1))[0]).abs()
        own.fish["last_day"] = waited / pd.Timedelta(days=1) + own.final["days"]
    return seasons.pooled(fates)


def _other_objectives(world: World, asked: Sequence[str] | None) -> list[str]:
    named = get_args(ObjectiveName)
    for name in asked or ():
        if name not in named:
            raise InputError(f"There is no objective '{name}'. {suggestion(name, named)}")
        if name in ("temperature", "printed"):
            world.ocean.require("temperature")
    settings = world.scenario.evolution
    if asked is None:
        own = (settings.meaning_of(settings.objective), "default")
        asked = [name for name in named if name not in own and "temperature" in world.ocean.fields]
    return [name for name in dict.fromkeys(asked) if name != settings.objective]


def _half_way(world: World) -> float:
    """A round latitude between the releases and the nearest ground."""
    start = float(world.releases.site_positions()[:, 1].mean())
    edges = [np.clip(start, *ground.bounds[1::2]) for ground in world.grounds.values()]
    end = float(min(edges, key=lambda edge: abs(edge - start)))
    return round((start + end) / 2, 0 if abs(end - start) > 2 else 2)


def _swimmers(
    seasons: Seasons,
    seed: int,
    objectives: list[str],
    optima: Mapping[str, Optimum],
    rule: Rule | None,
    progress: Progress,
) -> Iterator[tuple[str, dict[str, Behaviour]]]:
    """Each behaviour for each scoring season. The optimum comes first, as the others are measured by it."""
    world, own = next(iter(seasons.training.values())).world, seasons.scenario.behaviour

    def everywhere(behaviour: Behaviour) -> dict[str, Behaviour]:
        return dict.fromkeys(seasons.scoring, behaviour)

    def evolved(changes: Mapping[str, Any], rule: Rule | None = None) -> tuple[dict[str, Behaviour], int]:
        bred = breed(seasons.changed({"seed": seed, **changes}), rule, progress=progress)
        return everywhere(bred.behaviour), bred.generations

    if optima:
        yield OPTIMAL, {name: optimum.behaviour for name, optimum in optima.items()}
    if rule or own.kind == "custom":
        evolves = any(isinstance(value, tuple) for value in own.parameters.values())
        yield "custom", evolved({}, rule)[0] if evolves else everywhere(behaviours.from_scenario(world, rule))
    if own.kind == "network" and own.networks:
        yield "saved", everywhere(behaviours.from_scenario(world))
    network = {"behaviour": {"kind": "network"}}
    fittest, generations = evolved(network)
    yield "network", fittest
    settings = seasons.scenario.evolution
    generations = min(max(generations, FEWEST_GENERATIONS), settings.generations)
    for name in objectives:
        rival: dict[str, Any] = {**network, "evolution.objective": name, "evolution.generations": generations}
        if name in ("temperature", "printed"):
            # To stop these when enough fish happen to arrive would be to select for arrival after all.
            rival["evolution.target"] = "plateau"
            # Warmth varies far less from fish to fish than arrival does, so a few fish rank the genomes.
            rival["evolution.candidates"] = max(settings.candidates // 2, 4)
            rival["evolution.trials"] = -(-settings.trials // (4 if settings.populations == "shared" else 8))
        yield f"network_{name}", evolved(rival)[0]
    yield "straight", everywhere(behaviours.fixed_rule(world, "straight"))
    yield "heading", everywhere(best_heading(seasons.changed({"seed": seed}))[0])
    for kind in ("warmest", "gradient", "passive") if "temperature" in world.ocean.fields else ("passive",):
        yield kind, everywhere(behaviours.fixed_rule(world, kind))
