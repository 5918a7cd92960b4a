"""What evolution learns, and when it stops."""

import numpy as np
import pytest

from migrata import migration
from migrata.migration.behaviour import behaviours
from migrata.migration.engine import Engine
from migrata.migration.evolution import algorithms
from migrata.migration.evolution.baselines import best_heading
from migrata.migration.evolution.breed import Plan, breed
from migrata.migration.seasons import Seasons
from migrata.migration.simulation.swimming import swim_all
from migrata.migration.world import World
from tests.migration import seas

FRESH = 99


def still_world(points=((1, 0),), **keys):
    usual = {"fish__speed": "0.5 m/s", "ground__polygon": seas.box(2, 5, -3, 3), "behaviour__kind": "network"}
    return World.of(seas.scenario(points, 10, "6 h", **(usual | keys)), seas.sea())


def jet_world():
    """A jet twice as fast as the fish flows from the ground toward them, with still water on both sides."""
    ocean = seas.sea(
        days=30, east=lambda lon, lat, t: -0.8 * np.exp(-((lat / 0.5) ** 4) - ((lon - 2.1) / 0.9) ** 6)
    )
    scenario = seas.scenario(
        [(0.5, 0), (0.6, 0.2), (0.6, -0.2)],
        days=30,
        step="3 h",
        release__count=200,
        fish__speed="0.35-0.45 m/s",
        transport__diffusivity="20 m2/s",
        ground__polygon=seas.box(3.4, 3.7, -0.2, 0.2),
        behaviour__kind="network",
        evolution={"populations": "shared", "target": 0.99},
    )
    return World.of(scenario, ocean)


def seasons_of(world):
    return Seasons.of(world.scenario, world.ocean, threads=1)


def evolved(world, seed=1):
    """The populations, and the fates of fresh fish."""
    seasons = seasons_of(world).changed({"seed": seed})
    result = breed(seasons)
    return result.populations, swim_all(seasons.engines[0], result.behaviour, FRESH)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_both_presets_stop_at_the_target(preset):
    world = still_world(release__count=200, evolution={"preset": preset, "target": 0.9})
    (population,), fates = evolved(world)
    assert population.stopped_by == "target"
    assert fates.arrival()["arrived"] > 0.85


def test_the_default_goes_on_past_arrival_until_it_is_as_fast_as_can_be():
    (population,), fates = evolved(still_world(evolution={"candidates": 16, "trials": 1}))
    first_arrival = population.history[population.history[:, 2] == 1][0, 0]
    assert population.stopped_by == "plateau"
    assert population.generation >= first_arrival + algorithms.PATIENCE
    assert fates.arrival()["median_days"] == pytest.approx(seas.DEGREE / 0.5 / seas.DAY, rel=0.002)


@pytest.mark.parametrize("cost", [0.6, 0.8])
def test_a_chosen_speed_balances_time_against_energy(cost):
    # At effort e, time goes as 1 / e and energy as e^2, so (1 - cost) / e + cost * e^2 is least here:
    effort = ((1 - cost) / (2 * cost)) ** (1 / 3)
    settings = {"objective": "time", "energy_cost": cost, "candidates": 16, "trials": 1}
    _, fates = evolved(still_world(fish__length="20 cm", network__chooses_speed=True, evolution=settings))
    full_speed_days = seas.DEGREE / 0.5 / seas.DAY
    assert full_speed_days / fates.arrival()["median_days"] == pytest.approx(effort, rel=0.03)


def test_fish_find_the_slack_way_round_an_opposing_jet():
    world = jet_world()
    for rival in (
        behaviours.fixed_rule(world, "straight"),
        best_heading(seasons_of(world).stretches, False)[0],
    ):
        assert swim_all(Engine(world), rival, FRESH).arrival()["arrived"] < 0.2
    for seed in (1, 2):
        assert evolved(world, seed)[1].arrival()["arrived"] >= 0.97


def test_the_best_heading_is_found_for_each_population():
    world = still_world([(1, 0), (3, 1), (3, -1)], ground__polygon=seas.box(2.5, 3.5, -0.5, 0.5))
    assert np.array(best_heading(seasons_of(world).stretches, False)[1]) == pytest.approx([90, 180, 0], abs=1)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_population_becomes_the_same_alone_as_among_others(preset):
    settings = {"preset": preset, "generations": 10, "target": "plateau", "candidates": 8, "trials": 4}
    settings["start"] = "unaided"
    world = still_world(
        [(1, 0), (0.5, 1)], release__count=20, transport__diffusivity="50 m2/s", evolution=settings
    )
    together = evolved(world)[0][1]
    algorithm = Plan(None, None).algorithm(seasons_of(world))
    alone = algorithm.start(1)
    list(algorithm.generations([alone]))
    np.testing.assert_equal(vars(alone), vars(together))


def test_one_shared_population_brings_capelin_home_for_every_seed(shared):
    changes = {"evolution.populations": "shared", "evolution.target": 0.99, "release.count": 500}
    world = World.of(migration.Scenario.from_file(shared("scenarios/capelin.toml"), changes))
    for seed in (1, 2, 3):
        assert evolved(world, seed)[1].arrival()["arrived"] >= 0.97
