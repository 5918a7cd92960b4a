"""`compare`: every behaviour on the same fish and noise, beside the fastest route there is."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, get_args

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
from migrata.migration.evolution.across_dates import intervals_over_dates
from migrata.migration.evolution.baselines import rivals_of
from migrata.migration.evolution.breed import EvolvedPopulations, breed
from migrata.migration.evolution.own_behaviour import own_behaviour
from migrata.migration.evolution.scores import date_rows
from migrata.migration.evolution.trials import SCORING
from migrata.migration.experiments.compare_measures import landings, measure, tabulate
from migrata.migration.experiments.compare_result import ALONE, SCHOOL, Comparison, routes_dataset
from migrata.migration.optimal import ceiling
from migrata.migration.optimal.ceiling import OPTIMAL, SOLVED
from migrata.migration.optimal.mean_current import MEAN_CURRENT
from migrata.migration.optimal.solve import Optimum
from migrata.migration.release import keys
from migrata.migration.scenario import Scenario
from migrata.migration.scenario.behaviour import Orientation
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


class _Entrant(NamedTuple):
    name: str
    behaviour: Behaviour | dict[str, Behaviour]  # the optimum has one for each season
    evolved: EvolvedPopulations  # itself or, if it did not evolve, the scenario's network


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

    As in `evolve`, they are scored on other dates than those that trained them, where the files hold enough.
    Fish that school are set beside the same fish alone.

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
    seasons = Seasons.of(scenario, ocean, evolving=True, threads=threads)
    world = seasons.first_scored.world
    if not world.grounds:
        raise InputError(f"A comparison needs a ground for the fish to reach. {world.ground_cure}.")
    check_can_swim(world)
    senses_of(seasons.worlds[0])
    objectives = _other_objectives(world, objectives)
    fish_count = world.releases.count * len(seasons.scoring)
    check_memory(fish_count * _BYTES_A_FISH, f"Comparing {fish_count:,} fish", "Lower release.count.")
    latitude = _half_way(world) if latitude is None else latitude
    optima, refusal = seasons.optima(seasons.scoring, progress) if optimal else ({}, None)

    found = _Findings(seasons, latitude, ceiling.doubt_about(optima.values()))
    for done, seed in enumerate(seeds):
        progress("Seeds", done, len(seeds))
        for swimmer in _swimmers(seasons.changed({"seed": seed}), objectives, optima, rule, progress):
            found.add(swimmer, seed, in_full=not done)
    progress("Seeds", len(seeds), len(seeds))

    tables = [
        pd.DataFrame(found.runs),
        *(pd.concat(each, ignore_index=True) for each in (found.landed, found.fish)),
    ]
    routes = found.routes
    over_dates = found.over_dates
    if found.doubt:
        refusal = ceiling.not_optimal(found.doubt)
        tables = [_without_optimum(table) for table in tables]
        routes = {SOLVED if name == OPTIMAL else name: route for name, route in routes.items()}
        over_dates = {SOLVED if name == OPTIMAL else name: own for name, own in over_dates.items()}
    options = {"seeds": seeds, "latitude": latitude, "behaviours": list(routes)}
    return Comparison(
        settings=scenario.to_dict() | {"compare": options},
        notes=[*world.notes, *seasons.notes, *([refusal] if refusal else [])],
        inputs=world.inputs,
        synthetic=found.synthetic,
        scenario=scenario,
        world=world,
        latitude=latitude,
        held_out=bool(seasons.held_out),
        training_dates=seasons.training_dates,
        runs=tables[0],
        landed=tables[1],
        fish=tables[2],
        over_dates=over_dates,
        routes=routes_dataset(routes, record_times(world), found.synthetic),
        solver=ceiling.solver_figures(optima.values(), refusal),
    )


class _Findings:
    """What is measured of each swimmer in turn. Within a seed, any optimum comes first."""

    def __init__(self, seasons: Seasons, latitude: float, doubt: str | None) -> None:
        self.runs: list[dict[str, Any]] = []
        self.landed: list[pd.DataFrame] = []
        self.fish: list[pd.DataFrame] = []
        self.routes: dict[str, np.ndarray] = {}
        self.over_dates: dict[str, list[dict[str, list[float] | None]]] = {}
        self.doubt = doubt
        self.synthetic = seasons.first_scored.world.synthetic
        self._seasons = seasons
        self._latitude = latitude
        self._coast = Coastline(seasons.first_scored.world)
        self._optimal_fates: Fates | None = None
        self._optimal_fish: pd.DataFrame | None = None

    def add(self, swimmer: _Entrant, seed: int, in_full: bool) -> None:
        """`in_full` keeps its fish and some of their routes too."""
        name, behaviour, evolved = swimmer
        seasons = self._seasons
        fresh = keys.subseed(seed, SCORING)
        by_season = _swim(seasons, behaviour, fresh)
        fates = seasons.pooled(by_season)
        fish = tabulate(fates, self._latitude, None if name == OPTIMAL else self._optimal_fish)
        if name == OPTIMAL:
            self._optimal_fates = fates
            self._optimal_fish = fish
        elif self._optimal_fates:
            noisy = bool(seasons.scenario.transport.diffusivity)
            self.doubt = self.doubt or ceiling.beaten(self._optimal_fates, {name: fates}, noisy)
        self.runs.append({"behaviour": name, "seed": seed, **measure(fates, fish)})
        self.landed.append(landings(self._coast, fish).assign(behaviour=name, seed=seed))
        if seasons.held_out:
            everywhere = behaviour if isinstance(behaviour, Behaviour) else None
            by_date = pd.DataFrame(date_rows(name, seasons, by_season, everywhere, evolved, fresh))
            self.over_dates.setdefault(name, []).append(intervals_over_dates(fates, by_date))
        if in_full:
            first = behaviour if isinstance(behaviour, Behaviour) else next(iter(behaviour.values()))
            self.fish.append(fish.assign(behaviour=name))
            self.routes[name] = follow(seasons.first_scored, first, fresh, ROUTES)
            self.synthetic |= first.synthetic


def _without_optimum(table: pd.DataFrame) -> pd.DataFrame:
    table = table.drop(columns=["optimal_days", "over_optimum", "near_optimum"], errors="ignore")
    return table.assign(behaviour=table["behaviour"].replace(OPTIMAL, SOLVED))


def _swim(seasons: Seasons, behaviour: Behaviour | Mapping[str, Behaviour], seed: int) -> dict[str, Fates]:
    fates = seasons.swim(behaviour, seed, route=True)
    for name, own in fates.items():
        waited = (own.fish["released"] - seasons.scoring[name].world.clock.times(np.zeros(1))[0]).abs()
        own.fish["last_day"] = waited / pd.Timedelta(days=1) + own.final["days"]
    return fates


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
    objectives: list[str],
    optima: Mapping[str, Optimum],
    rule: Rule | None,
    progress: Progress,
) -> Iterator[_Entrant]:
    """The optimum comes first, as the others are measured by it."""
    world = seasons.worlds[0]
    own = seasons.scenario.behaviour
    school = seasons.scenario.school
    # The rivals swim alone. Only a network whose senses are given can have a use for the radius.
    lone = {"radius": f"{school.radius} m"} if school and seasons.scenario.network.senses else None
    networks = seasons.changed({"behaviour": {"kind": "network"}, "school": lone})
    network = breed(networks, progress=progress)
    if optima:
        yield _Entrant(OPTIMAL, {name: optimum.behaviour for name, optimum in optima.items()}, network)
    kind = "custom" if rule else "saved" if own.kind == "network" and own.networks else own.kind
    if (school and school.heed) or kind in ("custom", "saved", *get_args(Orientation)):
        behaviour, _, evolved = own_behaviour(seasons, rule, progress=progress)
        schools = seasons.first_scored.interacts(behaviour.steering)
        yield _Entrant(SCHOOL if schools else kind, behaviour, evolved or network)
        if schools:
            yield _Entrant(ALONE, behaviours.alone(behaviour), evolved or network)
    if rule and own.kind == "network" and own.networks:
        yield _Entrant("saved", behaviours.alone(behaviours.from_scenario(world)), network)
    yield _Entrant("network", network.behaviour, network)
    for name in objectives:
        other = breed(networks.changed(_under_objective(name, network)), progress=progress)
        yield _Entrant(f"network_{name}", other.behaviour, other)
    rivals = {name: each.behaviour for name, each in rivals_of(seasons, network.training, None).items()}
    if "temperature" in world.ocean.fields:
        rivals |= {kind: behaviours.fixed_rule(world, kind) for kind in ("warmest", "gradient")}
    for name in (MEAN_CURRENT, "straight", "heading", "warmest", "gradient", "passive"):
        if name in rivals:
            yield _Entrant(name, rivals[name], network)


def _under_objective(name: str, network: EvolvedPopulations) -> dict[str, Any]:
    """The keys by which to evolve under another objective than that of the scenario's `network`."""
    settings = network.training.world.scenario.evolution
    generations = min(max(network.generations, FEWEST_GENERATIONS), settings.generations)
    changes: dict[str, Any] = {"evolution.objective": name, "evolution.generations": generations}
    if name in ("temperature", "printed"):
        shared = network.training.shared
        changes["evolution.populations"] = "shared" if shared else "per-point"
        # To stop these when enough fish happen to arrive would be to select for arrival after all.
        changes["evolution.target"] = "plateau"
        # Warmth varies far less from fish to fish than arrival does, so a few fish rank the genomes.
        changes["evolution.candidates"] = max(settings.candidates // 2, 4)
        changes["evolution.trials"] = -(-settings.trials // (4 if shared else 8))
    return changes
