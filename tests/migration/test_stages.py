"""Stages, responses to the water, super-individuals, releases over time, and rules that change a life."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

from migrata import InputError, migration
from migrata.migration.engine import run
from migrata.ocean import Ocean
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE

STAGES = [
    {"name": "egg", "until_degree_days": 10, "mortality": "0.5 per day"},
    {"name": "larva", "until_length": "6 mm", "growth": {"rate": "1 mm/d"}},
    {"name": "fry", "speed": "50 BL/s", "until_age": "6 d"},
]
STAGED = {"fish": {"length": "4 mm", "stages": STAGES}, "behaviour": {"kind": "heading", "bearing": 90}}


def total(grid, name):
    return (grid[name] * grid["cell_area"]).sum(grid["cell_area"].dims).values


def test_each_stage_ends_in_its_own_way_and_has_its_own_traits():
    ocean = seas.sea(temperature=lambda x, y, t: 5 + 5 * y)
    result = seas.swim(ocean, [[1, 0], [1, 1]], 8, release__weight=100, output__every="1 h", **STAGED)
    hatch, fry = ((result.trajectories["stage"] >= n).argmax("obs").values / 24 for n in (1, 2))
    assert (hatch.tolist(), fry.tolist()) == ([2, 1], [4, 3])
    assert result.final["status"].tolist() == ["expired"] * 2
    np.testing.assert_allclose(result.final["days"], 6)
    np.testing.assert_allclose(result.final["lon"] - 1, 0.3 * (6 - fry) * DAY / DEGREE, rtol=1e-3)
    np.testing.assert_allclose(result.fish["final_weight"], 100 * np.exp(-0.5 * hatch), rtol=1e-4)
    np.testing.assert_allclose(result.fish["degree_days"], [30, 60], rtol=1e-4)
    assert result.fish["stage"].tolist() == ["fry"] * 2


@pytest.mark.parametrize(
    "ends",
    [
        {"until_age": "2-4 d"},
        {"until_degree_days": [10, 20]},
        {"until_degree_days": "2-4", "degree_day_base": "4 C"},
        {"until_degree_days": [14, 28], "degree_day_base": -2},
        {"until_length": "6-8 mm", "growth": {"rate": "1 mm/d"}},
    ],
)
def test_a_stage_ends_evenly_over_its_range(ends):
    fish = {"length": "4 mm", "stages": [{"name": "egg", **ends}]}
    result = seas.swim(seas.sea(), step=None, release__count=2000, fish=fish)
    assert stats.kstest(result.final["days"], stats.uniform(2, 2).cdf).pvalue > 0.01
    assert migration.Scenario.from_dict(result.settings).fish == result.scenario.fish


def test_an_early_developer_is_early_in_every_stage():
    stages = [
        {"name": "egg", "until_age": "1-2 d", "mortality": "1 per day"},
        {"name": "larva", "until_age": "1.5-4.5 d"},
    ]
    result = seas.swim(seas.sea(), step=None, release__count=50, release__weight=1, fish__stages=stages)
    hatched = -np.log(result.fish["final_weight"])
    np.testing.assert_allclose(hatched - 1, (result.final["days"] - 1.5) / 3, atol=1e-3)


def test_each_stage_sums_degree_days_above_its_own_base_and_none_below():
    stages = [
        {"name": "egg", "until_degree_days": 3},
        {"name": "larva", "until_degree_days": 4.1, "degree_day_base": 4},
    ]
    ocean = seas.sea(temperature=lambda x, y, t: 5 + 4 * y)
    fish = {"degree_day_base": 2, "stages": stages}
    result = seas.swim(ocean, [[1, 0], [1, -1]], step=None, fish=fish)
    np.testing.assert_allclose(result.final["days"], [2.1, 5], rtol=1e-4)
    np.testing.assert_allclose(result.fish["degree_days"], [4.1, 0], rtol=1e-4)


@pytest.mark.parametrize(
    ("later", "problem"),
    [([35, 40], "would end before it began"), ([60, 50], r"nor \[low, high\]"), (0, "above 0")],
)
def test_ranges_of_development_must_follow_each_other(later, problem):
    stages = [{"name": "a", "until_degree_days": [30, 45]}, {"name": "b", "until_degree_days": later}]
    with pytest.raises(InputError, match=problem):
        seas.scenario(fish__stages=stages)


@pytest.mark.parametrize(("early", "days"), [(None, 2), (True, 0)])
def test_only_a_stage_with_the_right_settles(early, days):
    stages = [{"name": "egg", "until_age": "2 d", "settles": early}, {"name": "larva"}]
    final = seas.swim(seas.sea(), fish__stages=stages, ground__polygon=seas.box(0.5, 2, -1, 1)).final
    assert final[["status", "days"]].values.tolist() == [["arrived", days]]


def test_mortality_and_growth_respond_to_any_sense():
    data = seas.dataset(temperature=lambda x, y, t: 2 * y, food=lambda x, y, t: x)
    cold = {"sense": "temperature", "at": [0, 2], "values": ["0.4 per day", "0 per day"]}
    hunger = {"sense": "food", "at": [0, 2], "values": ["0.1 per day", "0 per day"]}
    growth = {"rate": {"sense": "food", "at": [0, 2, 3], "values": ["0 mm/d", "1 mm/d", "1.2 mm/d"]}}
    fish = {"length": "5 mm", "mortality": [cold, hunger], "growth": growth}
    ocean, points = Ocean.from_dataset(data, extra={"food": "food"}), [[1, -1], [2.5, 0.5], [3.5, 1.5]]
    worn = seas.swim(ocean, points, fish=fish, release__weight=1)
    survival = np.exp(-5 * np.array([0.45, 0.2, 0]))
    np.testing.assert_allclose(worn.fish["final_weight"], survival, rtol=1e-4)
    np.testing.assert_allclose(worn.fish["final_length_m"], [0.0075, 0.0105, 0.011], rtol=1e-5)
    assert worn.summary()["status"]["died"] == pytest.approx(1 - survival.mean(), rel=1e-4)
    each = seas.swim(ocean, points, fish=fish, release__count=5000, output__every="never").final
    alive = (each["status"] == "at_sea").to_numpy().reshape(3, -1).mean(axis=1)
    np.testing.assert_allclose(alive, survival, atol=0.015)
    assert migration.Scenario.from_dict(worn.settings).fish == worn.scenario.fish


def test_the_gradient_of_any_field_is_a_sense():
    data = seas.dataset(food=lambda x, y, t: 1e-9 * (3 * x - 4 * y), salinity=lambda x, y, t: 30 + y)
    senses = ["food_gradient", "food_gradient_bearing", "food_gradient_east", "salinity_gradient_north"]
    tracks = seas.swim(Ocean.from_dataset(data, extra={"food": "food"}), output__senses=senses).trajectories
    felt = [float(tracks[name][0, 0]) for name in senses]
    assert felt == pytest.approx([5e-6 / DEGREE, 180 - np.degrees(np.arctan(0.75)), 0.6, 1], rel=1e-4)


def test_maps_hold_only_the_living():
    result = seas.swim(seas.sea(), release__count=1000, fish__mortality="0.5 per day", days=4)
    alive = [(result.final["days"] >= day).sum() for day in range(5)]
    assert total(result.density, "final") == pytest.approx(alive[-1], rel=1e-5)
    assert total(result.density, "visits") == pytest.approx(sum(alive), rel=1e-5)


def test_a_steady_release_is_recorded_from_each_birth(monkeypatch):
    monkeypatch.setattr(run, "BATCH_BYTES", 1)
    release = {"points": [[1, 0]], "rate": "96 per day", "until": "2020-01-04T00:00:00Z"}
    result = seas.swim(seas.sea(east=0.2), release=release, output__every="5 h")
    assert len(result.final) == 288
    assert result.fish["released"].diff().dropna().eq(pd.Timedelta("15 min")).all()
    tracks = result.trajectories
    born = xr.DataArray(result.fish["released"].to_numpy(), dims="trajectory")
    drifted = (tracks["time"] - born) / np.timedelta64(1, "s")
    np.testing.assert_allclose(tracks["lon"], (1 + 0.2 * drifted / DEGREE).where(drifted >= 0).T, atol=1e-5)


def test_a_schedule_releases_from_named_sites(tmp_path):
    (tmp_path / "lice.csv").write_text(
        "site,date,number\nEast,2020-01-02,3\nwest,2020-01-03,2\nEast,2020-01-04,0\n"
    )
    release = {"points": [[1, 0], [2, 0]], "names": ["West", "East"], "schedule": tmp_path / "lice.csv"}
    result = seas.swim(seas.sea(), release=release)
    assert result.fish["site"].tolist() == ["East"] * 3 + ["West"] * 2
    assert result.final[["lon", "days"]].drop_duplicates().values.tolist() == [[2, 4], [1, 3]]
    with pytest.raises(InputError, match="line 3: there is no site 'west'"):
        seas.swim(seas.sea(), release=release | {"names": ["North", "East"]})


def test_a_rule_grows_settles_kills_and_its_memory_is_written_out():
    def lice(senses, parameters, memory, animal):
        memory.dd += senses.temperature * (senses.days - memory.days)
        memory.days = senses.days
        animal.length += 1e-5
        animal.settles = memory.dd >= 9.999 and senses.latitude < 0.5
        animal.dies = memory.dd >= 14.999
        return 0.0, 0.0

    keys = {"behaviour": {"kind": "custom", "memory": {"dd": 0, "days": 0}}, "fish__length": "1 mm"}
    result = seas.swim(
        seas.sea(), [[1, 0], [1, 1]], rule=lice, output={"senses": ["dd"], "every": "1 d"}, **keys
    )
    assert result.final[["status", "days"]].values.tolist() == [["arrived", 2], ["died", 3]]
    np.testing.assert_allclose(result.fish[["dd", "memory_days"]], [[10, 2], [15, 3]], rtol=1e-5)
    np.testing.assert_allclose(result.fish["final_length_m"], [1.49e-3, 1.73e-3], rtol=1e-4)
    np.testing.assert_allclose(
        result.trajectories["dd"][1, :4], 5 * np.maximum(np.arange(4) - 1 / 24, 0), rtol=1e-5
    )


def test_a_rule_sets_mortality():
    def risky(senses, parameters, memory, animal):
        animal.mortality = 0.1 * senses.temperature
        return 0.0, 0.0

    result = seas.swim(seas.sea(), rule=risky, release__weight=8, days=2)
    assert result.fish["final_weight"][0] == pytest.approx(8 / np.e, rel=1e-4)


def test_connectivity_counts_by_weight_and_stays_small(tmp_path):
    sites = pd.DataFrame(
        {"lon": np.linspace(0.505, 3.495, 300), "lat": 0, "site": np.arange(300), "weight": 2}
    )
    pd.concat([sites, sites.assign(lat=1.5, weight=6)]).to_csv(tmp_path / "r.csv", index=False)
    grounds = {f"g{n}": seas.box(0.5 + n / 100, 0.51 + n / 100, -0.1, 0.1) for n in range(300)}
    table = seas.swim(
        seas.sea(), days=1, release={"file": tmp_path / "r.csv"}, ground__polygons=grounds
    ).connectivity
    assert table["ground"].tolist() == list(grounds)
    assert table[["released", "arrived", "share"]].drop_duplicates().values.tolist() == [[8, 2, 0.25]]


@pytest.mark.parametrize(
    ("fish", "message"),
    [
        ({"stages": [{"name": "egg"}, {"name": "larva"}]}, "'egg' never ends"),
        (
            {"length": "4 mm", "stages": [{"name": "a", "until_length": "6 mm"}, {"name": "b"}]},
            "'a' never ends",
        ),
        (
            {
                "length": "4 mm",
                "growth": {"rate": "1 mm/d", "max_length": "5 mm"},
                "stages": [{"name": "a", "until_length": "6 mm"}],
            },
            "'a' never ends",
        ),
        ({"stages": [{"name": "a", "until_age": "3 d"}, {"name": "b", "until_age": "2 d"}]}, "from release"),
        ({"stages": [{"name": "a", "untill_age": "3 d"}]}, "Did you mean 'until_age'"),
        ({"mortality": {"sense": "warmth", "at": [0, 1], "values": ["1/d", "0/d"]}}, "no sense 'warmth'"),
        ({"mortality": {"sense": "days", "at": [1, 0], "values": ["1/d", "0/d"]}}, "must rise"),
        ({"mortality": {"sense": "days", "at": [0, 1], "values": ["-1/d", "0/d"]}}, "negative"),
    ],
)
def test_bad_lives(fish, message):
    with pytest.raises(InputError, match=message):
        seas.swim(seas.sea(), fish=fish)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("weight\n1,0,5\n2,0,-1", "line 3.*negative"),
        ("weight (g)\n1,0,5", "is in g"),
        ("weight\n1,0,0", "every weight is 0"),
    ],
)
def test_bad_weights(tmp_path, rows, message):
    (tmp_path / "r.csv").write_text(f"lon,lat,{rows}\n")
    with pytest.raises(InputError, match=message):
        seas.swim(seas.sea(), release={"file": tmp_path / "r.csv"})
