"""With no step given, results are those of closed forms, whatever is small or brief."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

from migrata.core.geometry import great_circle
from migrata.ocean import Ocean
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE
from tests.ocean import meshes


def disc(lon, lat, metres):
    turns = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    return (np.array([lon, lat]) + np.column_stack([np.cos(turns), np.sin(turns)]) * metres / DEGREE).tolist()


def caught_by_a_disc(radius, downstream, current, diffusivity):
    k, n = current / (2 * diffusivity), np.arange(30)
    terms = np.where(n, 2, 1) * (-1.0) ** n * special.iv(n, k * radius) / special.kv(n, k * radius)
    return (terms * special.kve(n, k * downstream)).sum()


def steady_grid():
    return seas.sea(lon=(0, 0.4), lat=(-0.1, 0.1), spacing=0.02, days=2, east=0.1)


def steady_mesh():
    return Ocean.from_dataset(meshes.ugrid(*meshes.lattice(lon=(0, 0.4), lat=(-0.1, 0.1)), u=0.1, v=0.0))


@pytest.mark.parametrize("sea", [steady_grid, steady_mesh])
@pytest.mark.parametrize("radius", [20, 100, 800])
def test_a_small_reef_catches_its_share(sea, radius):
    keys = {"release__count": 40_000, "transport__diffusivity": "10 m2/s", "output__every": "never"}
    final = seas.swim(
        sea(), [[0.1, 0]], 1.5, None, ground__polygon=disc(0.1 + 4000 / DEGREE, 0, radius), **keys
    ).final
    assert (final["status"] == "arrived").mean() == pytest.approx(
        caught_by_a_disc(radius, 4000, 0.1, 10), rel=0.03
    )


@pytest.mark.parametrize("step", [None, "6 h"])
def test_a_straight_edge_is_touched_between_steps(step):
    """By reflection, twice as many have touched it as now lie beyond it."""
    keys = {
        "release__count": 20_000,
        "transport__diffusivity": "20 m2/s",
        "ground__polygon": seas.box(1.02, 3, -2, 2),
    }
    final = seas.swim(seas.sea(), days=1, step=step, output__every="never", **keys).final
    assert (final["status"] == "arrived").mean() == pytest.approx(
        special.erfc(0.02 * DEGREE / np.sqrt(80 * DAY)), rel=0.03
    )


def test_swimmers_that_press_on_an_island_get_round_it_as_with_short_steps():
    sea = seas.sea(
        lon=(0, 0.3),
        lat=(-0.1, 0.1),
        spacing=0.005,
        days=2,
        land=lambda x, y: (x > 0.1501) & (x < 0.17) & (abs(y) < 0.0076),
    )
    keys = {
        "release__count": 60_000,
        "transport__diffusivity": "3 m2/s",
        "behaviour": {"kind": "heading", "bearing": 88},
        "fish__speed": "0.2 m/s",
        "output__every": "never",
    }
    default, short = (
        (seas.swim(sea, [[0.15, 0]], 0.25, step, **keys).final["lon"] > 0.153).mean()
        for step in (None, "2 min")
    )
    assert 0.02 < short < 0.1
    assert default == pytest.approx(short, rel=0.08)


def test_a_shear_disperses_as_taylor_found():
    ocean = seas.sea(depths=np.linspace(0, 20, 11), floor=20, east=lambda x, y, t, z: 0.04 * (10 - z))
    keys = {
        "release__count": 6000,
        "release__depth": "0-20 m",
        "transport__vertical_diffusivity": "0.05 m2/s",
    }
    final = seas.swim(ocean, [[2, 0]], days=2, step=None, output__every="never", **keys).final
    assert final["lon"].std() * DEGREE == pytest.approx(
        np.sqrt(2 * 0.8**2 * 20**2 / (120 * 0.05) * 2 * DAY), rel=0.03
    )


def test_mixing_in_an_even_current_takes_no_more_moves_than_it_needs():
    """The same random numbers are drawn only if the same moves are made."""
    ocean = seas.sea(depths=np.linspace(0, 200, 11), floor=200, east=0.2)
    keys = {"release__count": 50, "release__depth": "100 m", "transport__vertical_diffusivity": "0.01 m2/s"}
    by_default, by_hours = (seas.swim(ocean, days=2, step=step, **keys).final for step in (None, "1 h"))
    pd.testing.assert_frame_equal(by_default, by_hours, atol=1e-4)


def test_a_small_fast_eddy_in_a_slow_sea_keeps_its_animals():
    def spin(x, y):
        return 2e-3 * DEGREE * np.exp(-(x**2 + y**2) / 0.012**2)

    ocean = seas.sea(
        lon=(-0.2, 0.2),
        lat=(-0.2, 0.2),
        spacing=0.002,
        days=1,
        east=lambda x, y, t: -y * spin(x, y),
        north=lambda x, y, t: x * spin(x, y),
    )
    points = np.column_stack([np.linspace(0.002, 0.012, 20), np.zeros(20)])
    final = seas.swim(ocean, points, days=1, step=None).final
    np.testing.assert_allclose(
        great_circle(0, 0, final["lon"], final["lat"]), points[:, 0] * DEGREE, rtol=0.03
    )


@pytest.mark.parametrize("window", ["2-3 h", "130-131 min"])
def test_a_brief_window_is_met_whenever_an_animal_was_released(window):
    release = {"points": [[1, 0]], "rate": "37 per day", "until": seas.START + pd.Timedelta(days=1)}
    ground = {"polygon": seas.box(0, 2, -1, 1), "window": window}
    final = seas.swim(seas.sea(east=0.01), days=2, step=None, release=release, ground=ground).final
    assert (final["status"] == "arrived").all()
    np.testing.assert_allclose(final["days"], (120 if window == "2-3 h" else 130) / 1440, atol=2e-5)


@pytest.mark.parametrize(
    ("ends", "hours"),
    [
        ({"until_age": "100 min"}, 5 / 3),
        ({"until_degree_days": 0.5}, 2.4),
        ({"until_length": "10.3 mm"}, 7.2),
    ],
)
def test_a_stage_begins_and_a_life_ends_on_time(ends, hours):
    """Only the second stage swims, so the way that it makes tells how long it lasted."""
    stages = [{"name": "egg", "speed": "0 m/s", **ends}, {"name": "larva", "until_age": "620 min"}]
    fish = {"fish__stages": stages, "fish__length": "10 mm", "fish__growth": {"rate": "1 mm/d"}}
    final = seas.swim(seas.sea(), days=1, step=None, **seas.heading(90), **fish).final.iloc[0]
    assert final["days"] == pytest.approx(620 / 1440, abs=2e-5)
    assert (final["lon"] - 1) * DEGREE == pytest.approx(0.5 * (620 * 60 - hours * 3600), abs=2)


def test_the_dead_lie_where_and_when_they_died():
    """Lives last 1 / M on average."""
    keys = {"release__count": 20_000, "fish__mortality": "12 per day", "output__every": "never"}
    final = seas.swim(seas.sea(east=0.5), days=2, step=None, **keys).final
    assert final["days"].mean() == pytest.approx(1 / 12, rel=0.02)
    assert (final["lon"] - 1).mean() * DEGREE == pytest.approx(0.5 * DAY / 12, rel=0.02)


def test_sub_steps_follow_the_records_that_fall_within_a_step():
    """The current changes at each record, and the run starts between two, so every step spans one."""
    hours = np.arange(13)
    data = seas.dataset(
        lon=(0, 0.5),
        lat=(-0.01, 0.01),
        spacing=0.002,
        days=12,
        east=lambda x, y, t: 0.5 + 0.4 * (-1) ** (t // DAY),
    )
    data["time"] = np.datetime64("2019-12-31T23:40", "ns") + hours.astype("m8[h]")
    final = seas.swim(Ocean.from_dataset(data), [[0.01, 0]], days=7 / 24, step=None).final
    seconds = np.linspace(1200, 1200 + 7 * 3600, 100_001)
    way = np.trapezoid(np.interp(seconds, hours * 3600, 0.5 + 0.4 * (-1) ** hours), seconds)
    assert (final["lon"][0] - 0.01) * DEGREE == pytest.approx(way, abs=0.5)


def test_a_rule_with_a_memory_is_asked_once_a_step():
    def count(senses, parameters, memory):
        memory.calls += 1
        return 90.0

    keys = {"behaviour": {"kind": "custom", "memory": {"calls": 0}}, "fish__speed": "9 m/s"}
    result = seas.swim(seas.sea(), days=0.25, step=None, rule=count, **keys)
    assert result.fish["calls"][0] == 6
    assert (result.final["lon"][0] - 1) * DEGREE == pytest.approx(9 * 6 * 3600, rel=1e-5)


def test_sub_steps_depend_on_no_other_animal_and_no_thread():
    keys = {
        "days": 1,
        "step": None,
        "transport__diffusivity": "10 m2/s",
        "ground__polygon": disc(0.13, 0, 150),
    }
    keys |= {"release": {"points": [[0.1, 0]], "count": 700}} | seas.heading(80, "0-0.3 m/s")
    few, many = (
        seas.swim(steady_grid(), **keys | {"release": {"points": [[0.1, 0]], "count": 90}}),
        seas.swim(steady_grid(), threads=3, **keys),
    )
    assert 0 < (few.final["status"] == "arrived").mean() < 1
    pd.testing.assert_frame_equal(few.final, many.final[:90], check_exact=True)


@pytest.mark.parametrize("step", [None, "6 h"])
def test_a_straight_coast_is_touched_between_steps(step):
    ocean = seas.sea(land=lambda x, y: x > 1.05)
    keys = {"release__count": 20_000, "transport__diffusivity": "20 m2/s", "transport__coast": "strand"}
    final = seas.swim(ocean, [[1.03, 0]], days=1, step=step, output__every="never", **keys).final
    assert (final["status"] == "stranded").mean() == pytest.approx(
        special.erfc(0.02 * DEGREE / np.sqrt(80 * DAY)), rel=0.03
    )


def test_a_fish_that_keeps_turning_is_followed():
    """It swims round a point. Each stroke of a whole step would take it outward, along a tangent."""

    def circle(senses, parameters, memory):
        return np.degrees(np.arctan2(senses.longitude - 1, senses.latitude)) + 90

    keys = {"behaviour": {"kind": "custom"}, "fish__speed": "1 m/s", "rule": circle}
    ocean = seas.sea(lon=(0.5, 1.5), lat=(-0.5, 0.5), spacing=0.02)
    by_default, by_hours = (
        great_circle(1, 0, *seas.swim(ocean, [[1, 0.1]], 1, step, **keys).final.loc[0, ["lon", "lat"]])
        - 0.1 * DEGREE
        for step in (None, "1 h")
    )
    assert by_hours == pytest.approx(np.sqrt((0.1 * DEGREE) ** 2 + 24 * 3600**2) - 0.1 * DEGREE, rel=0.02)
    assert abs(by_default) < 0.03 * 0.1 * DEGREE


def test_a_turn_at_a_set_time_is_made_then():
    def dog_leg(senses, parameters, memory):
        return 90.0 if senses.days < 0.249 else 0.0

    keys = {"behaviour": {"kind": "custom"}, "fish__speed": "0.5 m/s", "rule": dog_leg}
    end = seas.swim(seas.sea(), [[1, 0]], 0.5, None, **keys).final.loc[0]
    assert [(end["lon"] - 1) * DEGREE, end["lat"] * DEGREE] == pytest.approx([DAY / 8] * 2, rel=1e-3)


@pytest.mark.parametrize("rate", [3e-5, 1e-4, 2e-4])
def test_a_cloud_from_one_point_is_drawn_out_by_a_strain(rate):
    """Where the water parts at a rate s, the variance grows as D (exp(2 s t) - 1) / s."""
    ocean = seas.sea(
        lon=(0.5, 1.5),
        lat=(-0.5, 0.5),
        spacing=0.02,
        days=1,
        east=lambda x, y, t: rate * (x - 1) * DEGREE,
        north=lambda x, y, t: -rate * y * DEGREE,
    )
    keys = {"release__count": 40_000, "transport__diffusivity": "1 m2/s", "output__every": "never"}
    final = seas.swim(ocean, [[1.001, 0.001]], 0.25, None, **keys).final
    spreads = [np.sqrt(np.expm1(along * DAY / 2) / along) for along in (rate, -rate)]
    assert list(final[["lon", "lat"]].std() * DEGREE) == pytest.approx(spreads, rel=0.03)


def test_a_coast_beyond_the_seam_of_a_global_grid_is_touched_between_steps():
    ocean = seas.sea(lon=(0, 359.9), lat=(-0.5, 0.5), days=1, land=lambda x, y: x > 359)
    keys = {"release__count": 20_000, "transport__diffusivity": "200 m2/s", "transport__coast": "strand"}
    final = seas.swim(ocean, [[0.01, 0]], days=1, step="6 h", output__every="never", **keys).final
    assert (final["status"] == "stranded").mean() == pytest.approx(
        special.erfc(0.06 * DEGREE / np.sqrt(800 * DAY)), rel=0.03
    )


@pytest.mark.parametrize(("band", "start"), [("0-2 m", "10 m"), ("18-19 m", "10 m"), ("40-50 m", "32 m")])
def test_a_band_of_depth_is_not_missed_between_steps(band, start):
    """By reflection, twice as many have mixed as far as the band as would now lie beyond its edge."""
    keys = {
        "release__count": 100_000,
        "release__depth": start,
        "transport__vertical_diffusivity": "0.002 m2/s",
        "ground__polygon": seas.box(0.5, 3, -1, 1),
        "ground__depth": band,
    }
    ocean = seas.sea(depths=[0, 50], floor=50, days=1)
    final = seas.swim(ocean, days=0.125, step=None, output__every="never", **keys).final
    reached = special.erfc(8 / np.sqrt(0.008 * 0.125 * DAY))
    assert (final["status"] == "arrived").mean() == pytest.approx(reached, rel=0.03)


@pytest.mark.parametrize(
    "motion", [{"fish__rise": "-5 mm/s"}, {"fish__preferred_depth": "45 m", "fish__vertical_speed": "5 mm/s"}]
)
def test_an_animal_that_dives_through_a_band_of_depth_settles_there(motion):
    keys = {"release__depth": "1 m", "ground__polygon": seas.box(0.5, 3, -1, 1), "ground__depth": "10-12 m"}
    final = seas.swim(seas.sea(depths=[0, 50], floor=50, days=1), days=1, step=None, **keys, **motion).final
    assert final["status"].item() == "arrived"
    assert final["days"].item() * DAY == pytest.approx(9 / 0.005, abs=200)


@pytest.mark.parametrize(
    ("motion", "mean_depth"),
    [
        ({"fish__rise": "2 mm/s"}, 2.5),
        ({"fish__rise": "-2 mm/s", "release__depth": "45-50 m"}, 47.5),
        ({"fish__preferred_depth": "0 m", "fish__vertical_speed": "2 mm/s"}, 2.5),
        ({"fish__preferred_depth": "5 m", "fish__vertical_speed": "2 mm/s"}, 5.54),
    ],
)
def test_a_mixed_cloud_goes_with_the_current_of_its_mean_depth(motion, mean_depth):
    """It thins by e in each 2.5 m, the diffusivity over its own pace, from the depth that it makes for."""
    ocean = seas.sea(depths=[0, 25, 50], floor=50, days=2, east=lambda x, y, t, depth: 0.004 * depth)
    keys = {"release__count": 500, "release__depth": "0-5 m", "transport__vertical_diffusivity": "0.005 m2/s"}
    final = seas.swim(ocean, days=2, step=None, output__every="never", **keys | motion).final
    current = (final["lon"] - final["start_lon"]).mean() * DEGREE / (2 * DAY)
    assert current / 0.004 == pytest.approx(mean_depth, abs=0.25)


def test_stretched_levels_do_not_draw_a_mixed_cloud_toward_the_deeper_current():
    depths = list(50 * np.linspace(0, 1, 20) ** 2)
    ocean = seas.sea(depths=depths, floor=50, days=2, east=lambda x, y, t, depth: 0.02 * depth)
    keys = {
        "release__depth": "0-5 m",
        "transport__vertical_diffusivity": "0.005 m2/s",
        "fish__rise": "2 mm/s",
    }
    final = seas.swim(ocean, days=2, step=None, output__every="never", release__count=2000, **keys).final
    current = (final["lon"] - final["start_lon"]).mean() * DEGREE / (2 * DAY)
    assert current / 0.02 == pytest.approx(2.5, rel=0.04)


def test_a_mixed_cloud_lags_behind_a_moving_preferred_depth_as_with_short_steps():
    keys = {
        "release__count": 10_000,
        "release__depth": "0-5 m",
        "transport__vertical_diffusivity": "0.015 m2/s",
        "fish__preferred_depth": {
            "sense": "hour",
            "at": [5, 7, 17, 19],
            "values": ["3 m", "33 m", "33 m", "3 m"],
        },
        "fish__vertical_speed": "5 mm/s",
        "output__every": "never",
    }
    ocean = seas.sea(depths=[0, 50], floor=50, days=1)
    default, short = (seas.swim(ocean, days=0.25, step=step, **keys).final for step in (None, "1 min"))
    assert default["depth"].mean() == pytest.approx(short["depth"].mean(), rel=0.03)
