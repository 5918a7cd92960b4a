import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from migrata import fitness
from migrata.core import sun
from migrata.core.errors import InputError
from migrata.fitness.vertical import paths
from migrata.fitness.vertical.water_column import WaterColumn
from tests.fitness.cases import ROOT, best_curve, example, habitat


def test_the_linear_quadratic_optimum():
    free = fitness.optimise(example("linear_quadratic")).summary()
    assert (free["A"], free["B"]) == pytest.approx((-85, -45.053), abs=1e-3)
    series = fitness.optimise(habitat("linear_quadratic", path__harmonics=3)).summary()
    assert (series["A"], series["B"], series["fitness"]) == pytest.approx(
        (-85, -45.053407, -22.599282), abs=1e-6
    )
    assert list(series["parts"].values()) == pytest.approx([13.75, -0.09741989, -40066.833, -1639.9047])
    assert series["fourier_m"][2:] == pytest.approx([0] * 5, abs=1e-6)


@pytest.mark.parametrize(("steps", "swing"), [(8, 45.258143), (96, 45.054852), (7, None)])
def test_coarse_grids_match_their_own_closed_form(steps, swing):
    curve = best_curve(habitat("linear_quadratic", path__steps=steps))
    swing = swing or 0.99 / (0.02 + 8 * steps**2 * np.sin(np.pi / steps) ** 2 * 2.5e-5)
    assert curve["depth_m"].to_numpy() == pytest.approx(
        85 - swing * np.cos(np.pi * curve["hour"] / 12), abs=1e-5
    )


@given(st.floats(1.6, 2.4), st.floats(200, 330), st.floats(-7, 0), st.integers(-6, 6))
def test_any_weights_match_the_closed_form(food, predation, log_swimming, log_scale):
    column, swimming = WaterColumn.of(habitat("linear_quadratic", water__bottom="200 m")), 10**log_swimming
    path = paths.best_path(
        column.with_steps(48), 10.0**log_scale * np.array([food, predation, swimming, 0.02])
    )
    mean = 60 - (0.25 * food - 0.003 * predation) / 0.04
    swing = 0.003 * predation / (0.04 + 8 * 48**2 * np.sin(np.pi / 48) ** 2 * swimming)
    assert path.depth[[0, 24]] == pytest.approx([mean - swing, mean + swing], abs=1e-4)


def test_the_hyperbolic_optimum():
    best = fitness.optimise(example("hyperbolic"))
    depth = best.depth_curve().set_index("hour")["depth_m"]
    assert [depth[12], depth[6], depth[0], depth.mean()] == pytest.approx(
        [119.17, 113.59, 31.92, 84.62], abs=0.006
    )
    assert best.fitness == pytest.approx(0.132076, abs=1e-6)
    assert (depth < 80).mean() == pytest.approx(0.39, abs=0.005)
    assert best.parts.iloc[:, -4:].sum(axis=1).mean() == pytest.approx(best.fitness)
    noon = best.shifts[best.shifts["hour"] == 12].set_index(["weight", "factor"])["depth_m"]
    assert noon["predation", 1.25] > depth[12] > noon["hostile_water", 1.25]


def test_a_coarse_hyperbolic_path_is_flagged():
    best = fitness.optimise(habitat("hyperbolic", path__steps=8))
    assert best.fitness == pytest.approx(0.14002, abs=1e-5)
    assert "Raise path.steps" in str(best)


@pytest.mark.parametrize("name", ["linear_quadratic", "hyperbolic", "measured"])
def test_derivatives_match_finite_differences(name):
    column = WaterColumn.of(habitat(name, path__steps=24, light__fades_over="50 m"))
    depth = np.linspace(11.3, 133.7, 24)
    for order in (0, 1):
        change = (column.local(depth + 1e-4, order) - column.local(depth - 1e-4, order)) / 2e-4
        assert column.local(depth, order + 1) == pytest.approx(change, rel=1e-5, abs=1e-8)


@settings(max_examples=15)
@given(st.integers(0, 10_000))
def test_no_quasi_newton_start_beats_the_path_in_rugged_water(tmp_path_factory, seed):
    random, table = np.random.default_rng(seed), tmp_path_factory.mktemp("water") / "profiles.csv"
    pd.DataFrame(
        {"depth": np.arange(0, 101, 10), "food": random.random(11), "predators": random.random(11)}
    ).to_csv(table)
    column = WaterColumn.of(
        fitness.Habitat.from_dict({"water": {"kind": "measured", "profiles": table}})
    ).with_steps(48)
    weights = np.array([1, 1, 10 ** random.uniform(-8, -4), 0])

    def loss(depth):
        return -weights @ column.parts(depth).mean(axis=1), -weights @ column.slopes(depth) / 48

    starts = [np.interp(np.arange(48), [0, 24, 48], random.uniform(0, 100, 2)[[0, 1, 0]]) for _ in range(6)]
    peer = min(
        minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(0, 100)] * 48).fun for start in starts
    )
    assert weights @ paths.best_path(column, weights).means >= -peer - 1e-6


@pytest.mark.parametrize("name", ["hyperbolic", "measured"])
def test_more_harmonics_approach_the_free_path(name):
    settings = habitat(name)
    column, weights = WaterColumn.of(settings), settings.weights.values()
    values = [weights @ paths.best_path(column, weights, harmonics).means for harmonics in (1, 4, 20, None)]
    assert values == sorted(values) and values[2] == pytest.approx(values[3], rel=1e-3)
    wave = np.cos(np.pi * column.hours / 12)
    ends = np.linspace(column.top, column.bottom, 30)
    cosines = ((night + day) / 2 + (night - day) / 2 * wave for night in ends for day in ends)
    assert values[0] >= max(weights @ column.parts(depth).mean(axis=1) for depth in cosines)


@pytest.mark.parametrize("harmonics", [None, 3])
def test_without_hostile_water_the_limits_hold_the_path(harmonics):
    best = fitness.optimise(
        habitat("linear_quadratic", path={"steps": 48, "harmonics": harmonics}, weights__hostile_water=0)
    )
    depth = best.depth_curve()["depth_m"]
    assert depth.min() >= 0 and depth.max() == pytest.approx(140) and "the limit holds it" in str(best)


def test_measured_profiles_of_either_sign_reproduce_the_closed_form(tmp_path):
    depth = np.arange(0, 141, 20)
    columns = {
        "food": 0.25 * (140 - depth),
        "predators": 0.003 * (140 - depth),
        "temperature": 20 - depth / 10,
    }
    water = {"kind": "measured", "profiles": tmp_path / "p.csv", "comfort_temperature": 14}
    for sign in (1, -1):
        pd.DataFrame({"Depth (m)": sign * depth, **columns}).to_csv(water["profiles"], index=False)
        curve = best_curve(habitat("linear_quadratic", water=water, weights__hostile_water=1))
        assert curve["depth_m"][[0, 144]].tolist() == pytest.approx([85 - 45.0536, 85 + 45.0536], abs=1e-3)


def test_the_sun_matches_the_almanac():
    hours, midsummer = np.arange(0, 24, 0.01), dt.date(2021, 6, 21)
    sine = sun.sine_of_elevation(hours, 60, midsummer)
    assert np.degrees(np.arcsin(sine.max())) == pytest.approx(30 + 23.44, abs=0.05)
    assert 24 * (sine > 0).mean() == pytest.approx(18.49, abs=0.03)
    dates = pd.Series(pd.to_datetime(["2021-02-11", "2021-11-03"], utc=True))
    assert 60 * sun.hours_ahead_of_utc(dates, 15) == pytest.approx([60 - 14.2, 60 + 16.4], abs=0.3)


def test_nothing_migrates_in_the_polar_night():
    curve = best_curve(habitat("measured", light__latitude=80, light__date="2021-12-21"))
    assert np.ptp(curve["depth_m"]) < 1e-4


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"weights.swimming": -1e-9}, "unbounded"),
        ({"weights": dict.fromkeys(["food", "predation", "swimming", "hostile_water"], 0)}, "as good as any"),
        ({"weights": None}, "has no weights"),
        ({"water.food": 0, "water.predators": 0, "weights.hostile_water": 0}, "no path is best"),
        ({"weights.predaton": 1}, "Did you mean 'predation'"),
        ({"water.bottom": 140}, "needs a number and a unit"),
        ({"water.bottom": "-140 m"}, "greater than 0"),
        ({"water.bottom": "5 km"}, "comfort_scale"),
        ({"water.comfort_temperature": 5}, "does not apply to hyperbolic"),
        ({"light.kind": "sun"}, "needs 'latitude' and 'date'"),
        ({"light.latitude": 60}, "the cosine takes no"),
        ({"format_version": 2}, "newer"),
    ],
)
def test_bad_habitats(overrides, message):
    with pytest.raises(InputError, match=message):
        fitness.optimise(example("hyperbolic"), overrides=overrides)


@pytest.mark.parametrize(
    ("terms", "message"), [(["food^2"], "must be linear"), (["food"], "no weight for 'predation'")]
)
def test_learned_weights_must_be_those_of_the_parts(terms, message):
    with pytest.raises(InputError, match=message):
        fitness.optimise(example("hyperbolic"), weights=pd.DataFrame({"term": terms, "weight": 1}))


def test_the_first_stored_formats_still_open():
    stored = ROOT / "tests/fitness/stored"
    best = fitness.optimise(stored / "habitat_v1.toml", weights=stored / "weights_v1.csv")
    assert best.summary()["B"] == pytest.approx(-45.258143)
