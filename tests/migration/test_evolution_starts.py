"""Teaching, restarts and default senses: what makes evolution find the way."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from migrata import migration
from migrata.core.errors import InputError
from migrata.migration.behaviour.network import Network
from migrata.migration.behaviour.network_senses import GRADIENTS
from migrata.migration.evolution import imitate
from migrata.migration.world import World
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE

QUICK = {"generations": 3, "candidates": 8, "trials": 4}
SWIMMER = {"behaviour__kind": "network", "fish__speed": "0.5 m/s", "release__count": 20}
BEYOND = {"ground__polygon": seas.box(2.6, 3, -0.2, 0.2)}


def trap():
    """A warm bay opens toward the fish, right in their way to the ground."""

    def walls(lon, lat):
        return ((abs(lon - 2) < 0.05) & (abs(lat) < 0.85)) | (
            (abs(abs(lat) - 0.8) < 0.05) & (abs(lon - 1.6) < 0.45)
        )

    return seas.sea(days=12, land=walls, temperature=lambda lon, lat, t: 9 - np.hypot(lon - 1.8, lat))


def evolve(ocean, rule=None, **keys):
    scenario = seas.scenario([(0.8, 0.1)], 12, "3 h", **(SWIMMER | BEYOND | {"evolution": QUICK} | keys))
    return migration.evolve(scenario, ocean=ocean, rule=rule, threads=1)


def network_of(ocean, for_other_dates=False, **keys):
    return Network.for_world(World.of(seas.scenario(**(SWIMMER | BEYOND | keys)), ocean), for_other_dates)


@pytest.mark.parametrize(
    "keys", [{}, {"network": {"heading": "eight", "hidden": 18}}, {"network__chooses_speed": True}]
)
def test_a_taught_network_goes_round_a_warm_dead_end(keys):
    result = evolve(trap(), **keys)
    taut_string = (np.hypot(0.35, 0.75) + 0.9 + np.hypot(0.55, 0.65)) * DEGREE / 0.5 / DAY
    assert result.start == "optimal"
    assert result.baselines["optimal"]["median_days"] == pytest.approx(taut_string, rel=0.02)
    assert result.summary()["arrived"] == 1
    assert result.summary()["median_days"] == pytest.approx(taut_string, rel=0.2 if keys else 0.03)


def test_an_unaided_start_says_that_it_fell_short_and_what_helps():
    result = evolve(trap(), evolution__start="unaided")
    assert result.start == "unaided" and result.summary()["arrived"] == 0
    assert "fell short of the optimal route" in str(result) and "Remove evolution.start" in str(result)
    assert "began unaided" in result.report().html()


def test_without_an_optimum_the_best_simple_swimmer_teaches():
    result = evolve(trap(), ground__window="1-12 d")
    assert result.start == "straight" and result.summary()["arrived"] == 1
    assert "optimal" not in result.baselines and "ground.window" in result.summary()["optimum"]["refused"]


def test_a_ground_out_of_reach_is_not_blamed_on_evolution():
    result = evolve(seas.sea(days=12), fish__speed="0.1 m/s")
    assert "More evolution cannot help" in str(result)
    assert result.final["lon"].mean() == pytest.approx(0.8 + 0.1 * 12 * DAY / DEGREE, abs=0.02)


def test_restarts_find_the_warmer_of_two_pools():
    def pools(lon, lat, t):
        return (
            5 + np.exp(-(np.hypot(lon - 1.6, lat) ** 2) / 0.3) + 3 * np.exp(-((lon - 3) ** 2 + lat**2) / 0.05)
        )

    search = {"objective": "temperature", "generations": 10, "candidates": 8, "trials": 1}
    for seed in (1, 2, 3):
        scenario = seas.scenario([(2, 0)], 4, "3 h", seed=seed, evolution=search, **SWIMMER)
        result = migration.evolve(
            scenario.changed({"behaviour.kind": "heading", "fish.speed": "0.4 m/s"}),
            ocean=seas.sea(temperature=pools),
        )
        assert result.start == "restarts"
        assert result.parameters["bearing"].iloc[0] == pytest.approx(90, abs=5)


def test_default_senses_follow_from_the_files():
    place, current = ("longitude", "latitude", "distance"), ("current_east", "current_north")
    currents_alone = seas.sea(temperature=None, salinity=None, east=lambda lon, lat, t: t / DAY / 50)
    assert network_of(currents_alone).senses == (*place, *current, "date")
    assert network_of(seas.sea(), for_other_dates=True).senses == (*place, *current, *GRADIENTS)
    assert network_of(seas.sea(), transport__currents=False).senses == (*place, "temperature", "salinity")
    assert "date" not in network_of(seas.sea(east=0.1)).senses
    assert len(network_of(seas.sea(), evolution__preset="paper").senses) == 6
    with pytest.raises(InputError, match="temperature"):
        network_of(currents_alone, evolution__preset="paper")


def test_a_bearing_enters_as_a_vector_unless_it_has_a_range():
    senses = {"network__senses": ["ground_bearing", "current_bearing"]}
    ranged = network_of(seas.sea(), network__ranges={"current_bearing": [0, 360]}, **senses)
    assert ranged.senses == ("ground_east", "ground_north", "current_bearing")
    # The ground lies due north, where a bearing would jump.
    result = evolve(
        seas.sea(days=12),
        ground__polygon=seas.box(0.75, 0.85, 1.5, 1.7),
        network__senses=["ground_bearing"],
        transport__diffusivity="50 m2/s",
    )
    assert result.summary()["median_days"] == pytest.approx(1.4 * DEGREE / 0.5 / DAY, rel=0.04)


def test_a_tide_that_is_slack_at_the_start_still_has_its_range():
    ocean = seas.sea(east=lambda lon, lat, t: np.sin(t / DAY) + 0.001 * lon)
    network = network_of(ocean)
    assert network.ranges[network.senses.index("current_east")] == pytest.approx([-1, 1], abs=0.25)


def test_the_gradient_of_the_fit_is_that_of_its_loss():
    rng = np.random.default_rng(0)
    given, wanted = rng.normal(size=(3, 50)), rng.normal(size=(2, 50))
    weights = rng.normal(size=4 * (3 + 2) + 2)
    by_differences = approx_fprime(weights, lambda w: imitate._loss(w, given, wanted)[0], 1e-3)
    assert imitate._loss(weights, given, wanted)[1] == pytest.approx(by_differences, abs=2e-3)


@pytest.mark.parametrize("name", ["headland", "ionian"])
def test_hard_seas_are_crossed_as_fast_as_by_the_optimum(shared, name):
    result = migration.evolve(migration.Scenario.from_file(shared(f"scenarios/hard/{name}.toml")), threads=1)
    assert result.summary()["arrived"] >= 0.97
    assert result.summary()["median_days"] <= 1.05 * result.baselines["optimal"]["median_days"]
