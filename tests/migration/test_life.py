"""Mortality, growth, settlement, depth, and what a fish lives through."""

import numpy as np
import pytest

from migrata import InputError
from migrata.ocean import Ocean
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE


@pytest.mark.parametrize("rate", ["0.2 per day", "0.2/d", "0.2 d-1", "0.2 1/day"])
def test_survival_is_exponential(rate):
    result = seas.swim(seas.sea(), step="1 d", release__count=40_000, fish__mortality=rate)
    assert result.summary()["status"]["died"] == pytest.approx(1 - np.exp(-1), abs=0.008)
    assert (result.final["days"] >= 2).mean() == pytest.approx(np.exp(-0.4), abs=0.008)


def test_growth_follows_temperature_and_speed_follows_length():
    fish = {"length": "10 mm", "speed": "10 BL/s", "growth": {"rate": "0.5 mm/d", "per_degree": "0.1 mm/d"}}
    ocean = seas.sea(temperature=lambda x, y, t: 10 * y)
    result = seas.swim(ocean, [[1, 0.5], [1, -1]], step="10 min", **seas.heading(90) | {"fish": fish})
    np.testing.assert_allclose(result.fish["final_length_m"], [0.015, 0.010], rtol=1e-5)
    np.testing.assert_allclose(result.final["lon"] - 1, np.array([0.125, 0.1]) * 5 * DAY / DEGREE, rtol=1e-3)
    fish["growth"]["max_length"] = "12 mm"
    assert seas.swim(ocean, [[1, 0.5]], fish=fish).trajectories["length"].max() == pytest.approx(0.012)


def test_mean_temperature_and_energy():
    keys = seas.heading(90, "0.5 m/s") | {"fish__length": "20 cm"}
    result = seas.swim(seas.sea(temperature=lambda x, y, t: 2 * x - 3), step="10 min", **keys)
    assert result.fish["mean_temperature"][0] == pytest.approx(-1 + 0.5 * 5 * DAY / DEGREE, abs=0.004)
    watts = 0.5 * 1027 * 0.01 * (0.4 * 0.2**2) * 0.5**3 / 0.2
    assert result.fish["energy_j"][0] == pytest.approx(watts * 5 * DAY, rel=1e-5)


def test_settlement_window():
    """Drifting past the ground at a degree a day, fish are too young, just ready, ready, or too old."""
    ground = {"polygon": seas.box(2, 2.5, -1, 1), "window": "1-1.5 d"}
    result = seas.swim(
        seas.sea(lon=(0, 5), east=DEGREE / DAY), [[1.8, 0], [1.3, 0], [0.8, 0], [0.2, 0]], ground=ground
    )
    assert result.final["status"].tolist() == ["expired", "arrived", "arrived", "expired"]
    np.testing.assert_allclose(result.final["days"], [1.5, 1, 1.2, 1.5], atol=2e-4)


def sheared(**more):
    return seas.dataset(lon=(88, 92), depths=[0, 10, 30, 60, 100], east=lambda x, y, t, z: z / 1000, **more)


@pytest.mark.parametrize(("depth", "speed"), [("20 m", 0.02), ("0-60 m", 0.03)])
def test_fixed_depth_and_layer(depth, speed):
    final = seas.swim(Ocean.from_dataset(sheared(), depth=depth), [[90, 0]]).final
    assert final["lon"][0] - 90 == pytest.approx(speed * 5 * DAY / DEGREE, rel=0.03 if "-" in depth else 1e-4)


def test_daily_curve_follows_local_solar_time_and_stays_above_the_floor(tmp_path):
    (tmp_path / "curve.csv").write_text("hour,depth_m\n0,0\n12,80\n")

    def temperature(x, y, t, z):
        return np.where((y > 0.5) & (z > 30), np.nan, 20 - z / 10)

    ocean = Ocean.from_dataset(sheared(temperature=temperature))
    result = seas.swim(
        ocean, [[90, 0], [90, 1]], fish__depth_curve=tmp_path / "curve.csv", output__every="1 h"
    )
    tracks = result.trajectories
    hour = (np.arange(121) + tracks["lon"][0].values / 15) % 24
    depth = 80 * (1 - abs(hour - 12) / 12)
    np.testing.assert_allclose(tracks["depth"][0], depth, atol=0.01)
    np.testing.assert_allclose(tracks["temperature"][0], 20 - depth / 10, atol=0.001)
    assert tracks["temperature"][1].min() == pytest.approx(17)
    assert result.final["lon"][0] - 90 == pytest.approx(0.04 * 5 * DAY / DEGREE, rel=1e-3)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,5\n12,-40", "line 3: depth is in metres below"),
        ("0,5\n25,4", "0 to 24"),
        ("0,5\n24,9", "two depths"),
        ("0,5\n12,9", "depth axis"),
    ],
)
def test_bad_curves(tmp_path, rows, message):
    (tmp_path / "curve.csv").write_text(f"hour,depth_m\n{rows}\n")
    with pytest.raises(InputError, match=message):
        seas.swim(seas.sea(), fish__depth_curve=tmp_path / "curve.csv")
