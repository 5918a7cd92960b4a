"""Networks with reflexes, the route in the mean currents, and what validation chooses. All is synthetic."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import scipy

from migrata import migration
from migrata.core.errors import InputError
from migrata.migration.behaviour.behaviours import Behaviour
from migrata.migration.behaviour.network import Network
from migrata.migration.engine import Engine
from migrata.migration.evolution import validate
from migrata.migration.evolution.breed import breed
from migrata.migration.optimal.mean_current import mean_current_route
from migrata.migration.seasons import Seasons
from migrata.migration.simulation.swimming import swim_all
from migrata.migration.world import World
from migrata.ocean import Ocean
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE
from tests.ocean.meshes import hours, lattice, ugrid

SWIMMER = {
    "behaviour__kind": "network",
    "fish__speed": "0.3 m/s",
    "ground__polygon": seas.box(3, 3.4, -0.2, 0.2),
}
GRADIENT = np.array([[0.2, -0.5], [0.1, -0.3]])  # m/s in a degree: [east and north, by east and by north]


def linear_sea():
    def part(row):
        return lambda lon, lat, t: GRADIENT[row, 0] * (lon - 1) + GRADIENT[row, 1] * lat

    return seas.sea(days=1, east=part(0), north=part(1))


def test_a_reflex_turns_the_fish_as_the_formats_page_says(tmp_path):
    ocean = linear_sea()
    places = np.random.default_rng(0).uniform([0.5, -1], [2.5, 1], (30, 2))
    felt = ["ground_east", "ground_north", "current_east", "current_north"]
    keys = {"network": {"heading": "reflex", "senses": ["latitude"], "hidden": 3}, "output__senses": felt}
    scenario = seas.scenario(places, 60 / DAY, "60 s", **SWIMMER, **keys)
    network = replace(Network.for_world(World.of(scenario, ocean)), reflex_scales=(0.8, 1e-5))
    genome = np.random.default_rng(1).normal(0, 0.5, (1, network.gene_count)).astype(np.float32)
    migration.Networks(network, [genome], places[:1]).to_dataset().to_netcdf(tmp_path / "networks.nc")

    swum = migration.simulate(scenario, ocean=ocean, networks=migration.Networks.from_file(tmp_path))

    weights = {name: part[0] for name, part in network.parts(genome).items()}
    inputs = network.inputs({"latitude": places[:, 1]})
    hidden = scipy.special.expit(weights["hidden_bias"] + inputs @ weights["input_weight"].T)
    outputs = weights["output_bias"] + hidden @ weights["output_weight"]
    way_east, way_north, east, north = swum.trajectories[felt].isel(obs=0).to_array().to_numpy()
    aim = (way_east + 1j * way_north) * (outputs[:, 1] - 1j * outputs[:, 0])
    ahead = np.column_stack([aim.real, aim.imag]) / np.abs(aim)[:, None]
    left = ahead @ [[0, 1], [-1, 0]]
    current = np.column_stack([east, north]) * 2 / 0.8

    def slope(of, along):
        return np.einsum("fi,ij,fj->f", of, GRADIENT / DEGREE, along) * 2 / 1e-5

    cues = [
        -np.sum(current * left, 1),
        slope(left, ahead) - slope(ahead, left),
        slope(left, ahead) + slope(ahead, left),
    ]
    modifiers = [np.ones(30), np.sum(current * ahead, 1) / 2, (slope(ahead, ahead) - slope(left, left)) / 2]
    turn = np.einsum("fcm,cf,mf->f", outputs[:, 2:].reshape(-1, 3, 3), cues, modifiers)
    drift = migration.simulate(scenario.changed({"behaviour.kind": "passive"}), ocean=ocean).final
    stroke = (swum.final["lon"] - drift["lon"]) + 1j * (swum.final["lat"] - drift["lat"])
    assert np.abs(turn).mean() > 0.3
    assert np.abs(np.angle(stroke / (aim * (1 - 1j * turn)))).max() < 0.01


def test_networks_of_version_2_open():
    networks = migration.Networks.from_file(Path(__file__).parent / "stored/networks_v2.nc")
    scenario = seas.scenario(
        [(1, 0.2)], 8, "6 h", fish__speed="0.4 m/s", ground__polygon=seas.box(2.4, 2.8, -0.3, 0.3)
    )

    assert (
        migration.simulate(scenario, ocean=seas.sea(north=0.125), networks=networks).summary()["arrived"] == 1
    )


def test_reflexes_need_a_ground():
    scenario = seas.scenario(behaviour__kind="network", fish__speed="1 m/s", network__heading="reflex")
    with pytest.raises(InputError, match=r"Add a \[ground\] table"):
        migration.simulate(scenario, ocean=seas.sea())


def test_the_mean_current_route_crabs_against_the_mean_and_ignores_the_day():
    changing = seas.sea(days=19, north=lambda lon, lat, t: 0.15 + 0.1 * np.cos(np.pi * t / DAY))
    scenario = seas.scenario([(0.5, 0)], 19, "3 h", **SWIMMER)
    world = World.of(scenario, changing)

    policy = mean_current_route(world, [world], threads=1)

    steady = Engine(World.of(scenario, seas.sea(days=19, north=0.15)))
    days = swim_all(steady, Behaviour("mean", policy.steering), 1).arrival()["median_days"]
    # It makes for the ground's downstream corner, which it reaches when its own stroke covers the rest.
    east, north = 2.5 * DEGREE, 0.2 * DEGREE
    seconds = np.roots([0.3**2 - 0.15**2, 2 * 0.15 * north, -(east**2 + north**2)]).max()
    assert days == pytest.approx(seconds / DAY, rel=0.02)


def turbulence(seed=0):
    """East and north in eddies that are faster than the fish, and never the same twice."""
    rng = np.random.default_rng(seed)
    waves = 4 * np.exp(2j * np.pi * rng.random(12))  # radians in a degree
    rates = rng.normal(0, 0.25, 12) / DAY
    phases = 2 * np.pi * rng.random(12)

    def part(shares):
        def current(lon, lat, t):
            modes = zip(shares, waves, rates, phases, strict=True)
            return 0.025 * sum(
                a * np.cos(k.real * lon + k.imag * lat + rate * t + phase) for a, k, rate, phase in modes
            )

        return current

    return part(-waves.imag), part(waves.real)


@pytest.mark.parametrize("domain", ["grid", "mesh"])
def test_evolved_fish_beat_the_straight_swimmer_among_eddies_that_they_never_met(domain):
    east, north = turbulence()
    if domain == "grid":
        ocean = seas.sea(days=60, east=east, north=north, temperature=None, salinity=None)
    else:
        currents = {"u": lambda x, y, h: east(x, y, h * 3600), "v": lambda x, y, h: north(x, y, h * 3600)}
        ocean = Ocean.from_dataset(
            ugrid(*lattice(31, 31, lon=(0, 4), lat=(-2, 2)), hours(61, 24), **currents)
        )
    release = {"polygon": seas.box(0.7, 1.3, -1, 1), "count": 400}
    search = {"generations": 20, "candidates": 16, "trials": 16}
    scenario = seas.scenario(days=14, step="6 h", release=release, evolution=search, **SWIMMER)
    # The optimum, which this test has no need of, is slow to solve on a mesh.
    evolved = migration.evolve(scenario.changed({"ground.window": "1-14 d"}), ocean=ocean)

    straight = evolved.baselines["straight"]
    assert evolved.held_out and evolved.summary()["validation"]["beats_straight"]
    assert evolved.arrival["arrived"] > straight["arrived"]
    assert evolved.arrival["median_days"] < 0.95 * straight["median_days"]
    assert evolved.history["fitness"].iloc[-1] > evolved.history["fitness"].iloc[0] + 0.05
    if domain == "grid":
        explained = migration.explain(scenario, ocean=ocean, networks=evolved.networks).senses
        assert explained.set_index("scrambled").loc["vorticity", "days_lost_low"] > 0


def test_a_map_is_chosen_where_a_lasting_jet_bars_the_straight_way():
    ocean = seas.sea(
        days=60, east=lambda lon, lat, t: -0.8 * np.exp(-((lat / 0.5) ** 4) - ((lon - 2) / 0.7) ** 6)
    )
    search = {"generations": 10, "candidates": 16, "trials": 4}
    scenario = seas.scenario([(0.5, 0)], 20, "6 h", release__count=20, evolution=search, **SWIMMER)

    evolved = migration.evolve(scenario.changed({"transport.diffusivity": "10 m2/s"}), ocean=ocean)

    assert (evolved.validation.form, evolved.start) == ("map", "mean_current")
    assert evolved.arrival["arrived"] == 1 and evolved.baselines["straight"]["arrived"] < 0.2


def test_where_nothing_beats_swimming_straight_the_result_says_so_and_swims_straight():
    search = {"generations": 10, "candidates": 8, "trials": 2}
    scenario = seas.scenario([(1, 1)], 12, "6 h", evolution=search, **SWIMMER)

    evolved = migration.evolve(scenario, ocean=seas.sea(days=30))

    assert not evolved.summary()["validation"]["beats_straight"]
    assert evolved.summary()["evolution"]["generations"] == 0
    assert evolved.arrival["median_days"] == pytest.approx(
        evolved.baselines["straight"]["median_days"], rel=1e-4
    )
    for text in (str(evolved), evolved.report().html()):
        assert "No network beat swimming straight" in text


@pytest.mark.parametrize(
    ("days", "of_map", "form", "reason"),
    [(30, 1.62, "reflexes", "share their eddies"), (800, 1.59, "map", "a map gains more")],
)
def test_the_report_says_why_the_fittest_form_was_passed_over(monkeypatch, days, of_map, form, reason):
    def scripted(seasons, judge, encoding, progress):
        genes = [np.zeros((1, encoding.size), np.float32)] * 2
        fitness = 1.6 if encoding.network.is_placeless else of_map
        return (validate.Check(generation, fitness, 1.0, 5.0, genes) for generation in range(2))

    monkeypatch.setattr(validate, "_trial", scripted)
    search = {"generations": 1, "candidates": 4, "trials": 1}
    scenario = seas.scenario([(1, 0)], 12, "6 h", evolution=search, **SWIMMER)

    evolved = migration.evolve(scenario, ocean=seas.sea(days=days, spacing=0.2))

    assert evolved.validation.form == form and reason in evolved.report().html()


@pytest.mark.parametrize(
    ("fitness", "generations"),
    [
        ([1.1, 1.5, 1.6, 1.5, 1.4], 20),
        ([1.1, 1.5, 1.6, 1.59, 1.58], 100),
        ([*np.linspace(1, 1.9, 11), 1.9, 1.9], 120),
    ],
)
def test_validation_says_how_long_to_evolve(monkeypatch, fitness, generations):
    def scripted(seasons, judge, encoding, progress):
        return (validate.Check(10 * number, each, 1.0, 5.0, []) for number, each in enumerate(fitness))

    monkeypatch.setattr(validate, "_trial", scripted)
    search = {"candidates": 4, "trials": 1}
    scenario = seas.scenario([(1, 0)], 12, "6 h", evolution=search, network__senses=["latitude"], **SWIMMER)

    evolved = breed(Seasons.of(scenario, seas.sea(days=30, spacing=0.2)))

    assert len(evolved.validation.checks["given"]) == len(fitness)
    assert (evolved.generations, evolved.populations[0].stopped_by) == (generations, "validation")
