"""Exposure against closed forms, however a run is divided. All but the files of ../shared are synthetic."""

import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr
from scipy import special

from migrata import InputError, migration
from migrata.migration.engine import forcing, run, swim
from migrata.migration.simulation import checkpoint
from migrata.ocean import Ocean, nested
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE, box
from tests.migration.test_continuing import LARVAE, Killed, day, eddying
from tests.migration.test_nests import coarse, eddying_nests, grid, mesh
from tests.ocean import analytic

SEAS = {
    "grid": lambda **flow: coarse(grid, **flow),
    "mesh": lambda **flow: coarse(mesh, **flow),
    "nests": lambda **flow: nested(coarse(grid, **flow), mesh(**flow)),
}


def farm(lon, lat, metres):
    half = metres / DEGREE / 2
    return box(lon - half, lon + half, lat - half, lat + half)


def passing(**polygons):
    return {"polygons": polygons, "absorbs": False}


def exposed(ocean, *args, **keys):
    """By default steps."""
    return seas.swim(ocean, *args, **{"step": None, "output__every": "never"} | keys).exposure


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("sea", SEAS)
def test_each_farm_on_the_way_gets_the_time_of_crossing_it(sea, backward):
    """The cells are 22 km wide, and a step covers 1.8 km."""
    farms = passing(
        tiny=farm(1.11, 0, 30),
        first=farm(1.5, 0, 400),
        overlapping=farm(1.501, 0, 300),
        within=farm(1.5, 0, 100),
        across=box(1.15, 1.9, -0.5, 0.5),
        missed=farm(1.3, 0.002, 400),
    )
    time = (
        {"start": day(5), "end": day(0), "backward": True} if backward else {"start": day(0), "end": day(5)}
    )
    result = seas.swim(SEAS[sea](east=-0.5 if backward else 0.5), time=time, ground=farms, release__weight=7)
    metres = np.array([30, 400, 300, 100, 0.75 * DEGREE, 0])
    assert result.exposure.pairs["animal_days"].to_numpy() == pytest.approx(7 * metres / 0.5 / DAY, rel=2e-3)
    assert result.final["status"].tolist() == ["at_sea"]
    assert result.exposure.daily.sum(axis=0) == pytest.approx(result.exposure.matrix[0])


def test_a_hole_is_no_part_of_a_farm_on_a_turned_c_grid(tmp_path):
    ring = shapely.box(20.2, 72.9, 20.3, 73.1) - shapely.box(20.22, 72.95, 20.26, 73.05)
    (tmp_path / "ring.geojson").write_text(shapely.to_geojson(ring))
    ocean = Ocean.from_dataset(analytic.roms(lon=(19, 22), lat=(72.5, 73.5), east=0.2))
    ground = {"file": tmp_path / "ring.geojson", "absorbs": False}
    found = exposed(ocean, [[20, 73]], 1, ground=ground, release__depth="5 m")
    assert found.matrix.item() == pytest.approx(0.06 * DEGREE * np.cos(np.radians(73)) / 0.2 / DAY, rel=5e-3)


@pytest.mark.parametrize("west", [-0.1, 179.9])
def test_across_the_seam_of_a_global_grid(west):
    ocean = seas.sea(lon=(0, 359), lat=(-3, 3), spacing=1, east=0.5)
    found = exposed(ocean, [[west - 0.3, 0]], 3, ground=passing(farm=box(west, west + 0.2, -0.1, 0.1)))
    assert found.matrix.item() == pytest.approx(0.2 * DEGREE / 0.5 / DAY, rel=1e-3)


def test_a_path_that_curves_meets_a_small_farm_each_time_round():
    turn = 2 * np.pi / DAY
    ocean = seas.sea(east=lambda x, y, t: -turn * y * DEGREE, north=lambda x, y, t: turn * (x - 2) * DEGREE)
    found = exposed(ocean, [[2.05, 0]], 4, ground=passing(farm=farm(2 - 0.05 * 0.6, 0.05 * 0.8, 60)))
    assert found.matrix.item() == pytest.approx(4 * 60 / 0.8 / (turn * 0.05 * DEGREE) / DAY, rel=0.01)


def test_the_living_count_by_weight_in_their_stages_and_ages():
    stages = [{"name": "nauplius", "until_age": "1.3 d"}, {"name": "copepodid", "until_age": "3.1 d"}]
    keys = {"fish": {"stages": stages, "mortality": "0.5 per day"}, "release__weight": 1000}

    def between(first, last):
        return pytest.approx(1000 * (np.exp(-0.5 * first) - np.exp(-0.5 * last)) / 0.5, rel=1e-3)

    def total(**ground):
        return exposed(
            seas.sea(), ground={"radius": "100 m", "absorbs": False} | ground, **keys
        ).matrix.item()

    assert total() == between(1.3, 3.1)
    assert total(stages="nauplius") == between(0, 1.3)
    assert total(stages=["nauplius", "copepodid"]) == between(0, 3.1)
    assert total(window="2-2.5 d") == between(2, 2.5)


def test_only_the_chosen_depths_count():
    ground = {"radius": "100 m", "absorbs": False, "depth": "5-12 m"}
    keys = {"release__depth": "1 m", "release__count": 100, "fish__rise": "-0.05 mm/s"}
    found = exposed(seas.sea(depths=[0, 100]), ground=ground, **keys)
    assert found.matrix.item() == pytest.approx(100 * 7 / 5e-5 / DAY, rel=0.02)  # a step is 2.6% of it


@pytest.mark.parametrize("sea", ["grid", "mesh"])
@pytest.mark.parametrize(("radius", "diffusivity"), [(50, 10), (300, 1)])
def test_a_farm_is_exposed_to_its_own_cloud_as_diffusion_says(sea, radius, diffusivity):
    """In the first case a cloud outgrows the farm in a minute, and the default step is an hour."""
    keys = {"release__count": 20_000, "transport__diffusivity": f"{diffusivity} m2/s"}
    found = exposed(
        SEAS[sea](), days=1, ground={"radius": f"{radius} m", "absorbs": False}, **keys
    ).pairs.iloc[0]
    expected = 1 - special.expn(2, radius**2 / (4 * diffusivity * DAY))
    assert found["days_per_animal"] == pytest.approx(expected, rel=0.04)


def plume(east, north, metres, speed, diffusivity, mortality):
    """The days that an animal from a point source spends in a square, by the Bessel function's solution."""
    x, y = np.meshgrid(*(middle + metres * (np.arange(20) - 9.5) / 20 for middle in (east, north)))
    decay = np.sqrt((speed / diffusivity / 2) ** 2 + mortality / diffusivity) * np.hypot(x, y)
    density = np.exp(speed * x / diffusivity / 2 - decay) * special.k0e(decay) / (2 * np.pi * diffusivity)
    return density.mean() * metres**2 / DAY


@pytest.mark.parametrize("sea", SEAS)
def test_small_farms_in_a_plume(sea):
    places = {"near": (1500, 0), "aside": (5000, 1200), "far": (12_000, 0)}
    farms = passing(**{name: farm(1.15 + x / DEGREE, y / DEGREE, 200) for name, (x, y) in places.items()})
    keys = {"release__count": 40_000, "release__weight": 1, "fish__mortality": "0.17 per day"}
    found = exposed(
        SEAS[sea](east=0.1), [[1.15, 0]], 3, ground=farms, transport__diffusivity="10 m2/s", **keys
    )
    expected = [plume(x, y, 200, 0.1, 10, 0.17 / DAY) for x, y in places.values()]
    assert found.pairs["days_per_animal"].to_numpy() == pytest.approx(expected, rel=0.06)


def test_a_narrow_plume_that_passes_within_its_first_steps():
    farms = passing(next=farm(1 + 300 / DEGREE, 0, 100), later=farm(1 + 1500 / DEGREE, 0, 100))
    found = exposed(
        seas.sea(east=0.3), days=1, ground=farms, release__count=20_000, transport__diffusivity="1 m2/s"
    )
    expected = [plume(x, 0, 100, 0.3, 1, 0) for x in (300, 1500)]
    assert found.pairs["days_per_animal"].to_numpy() == pytest.approx(expected, rel=0.025)


def test_an_even_cloud_exposes_a_farm_by_the_shore_by_its_area():
    basin = seas.sea(land=lambda x, y: (abs(x - 1) > 0.1) | (abs(y) > 0.1), spacing=0.04, lon=(0.6, 1.4))
    side = 0.2
    release = {"polygon": box(0.90001, 1.09999, -0.09999, 0.09999), "count": 120_000}
    farms = passing(
        corner=box(0.9, 0.91, 0.09, 0.1), shore=box(0.95, 1.05, -0.1, -0.098), open=farm(1, 0, 1112)
    )
    found = exposed(basin, days=3, release=release, ground=farms, transport__diffusivity="100 m2/s")
    assert found.pairs["days_per_animal"].to_numpy() == pytest.approx(
        3 * np.array([1e-4, 2e-4, 1e-4]) / side**2, rel=0.04
    )


@pytest.mark.parametrize("count", [40, 1000])
def test_intervals_cover_the_truth_19_times_in_20(count):
    """Each of 300 sites is a trial of its own."""
    keys = {"release__count": count, "release__weight": 3, "transport__diffusivity": "10 m2/s"}
    farms = passing(farm=farm(1 + 3000 / DEGREE, 0, 600))
    pairs = exposed(seas.sea(east=0.1), [[1, 0]] * 300, 1, ground=farms, **keys).pairs
    truth = pairs["animal_days"].mean()
    assert len(pairs) == 300
    assert 0.93 < ((pairs["low"] < truth) & (truth < pairs["high"])).mean() < 0.995
    assert (pairs["high"] - pairs["low"]).median() < 1.4 * 3.92 * pairs["animal_days"].std()


LICE = LARVAE | {
    "ground": passing(near=box(1.3, 2.2, 0.1, 0.7), far=box(1.2, 1.9, -0.3, 0.5)) | {"depth": "0-15 m"},
    "output": {"every": "never", "concentration": {"depth": "0-10 m", "by_source": True}},
}
DEEP = {"depths": [0, 5, 15, 40, 80], "floor": 80}


def assert_same_sums(ours, theirs):
    assert theirs.exposure.matrix.any(axis=0).all()
    for name, table in theirs.exposure.tables().items():
        pd.testing.assert_frame_equal(ours.tables()[name], table, check_exact=True)
    assert ours.concentration.equals(theirs.concentration)


@pytest.mark.parametrize("nests", [False, True])
def test_threads_batches_and_replays_change_no_sum(nests, monkeypatch):
    def simulate(threads):
        ocean = eddying_nests(**DEEP) if nests else Ocean.from_dataset(eddying(**DEEP))
        return seas.swim(ocean, days=3, step=None, threads=threads, **LICE | {"release__rate": "300 per day"})

    whole = simulate(1)
    widened = []
    widen = forcing.Forcing.widen
    monkeypatch.setattr(forcing.Forcing, "widen", lambda *asked: widened.append(asked) or widen(*asked))
    monkeypatch.setattr(forcing, "SMALL_SEA", 0)
    assert_same_sums(simulate(2), whole)
    assert widened
    monkeypatch.setattr(run.Engine, "batch_size", lambda self, genes: 700)
    assert_same_sums(simulate(1), whole)


@pytest.mark.parametrize("nests", [False, True])
def test_day_by_day_from_saved_states_gives_the_same_sums(nests, tmp_path):
    ocean = eddying_nests(**DEEP) if nests else Ocean.from_dataset(eddying(**DEEP))
    scenario = seas.scenario(days=3, step=None, **LICE)
    whole = migration.simulate(scenario, ocean=ocean)
    earlier = None
    for number in range(3):
        today = scenario.changed({"time.end": day(number + 1)})
        result = migration.simulate(today, ocean=ocean, continue_from=earlier)
        xr.testing.assert_allclose(result.concentration, whole.concentration.isel(time=[number]))
        earlier = tmp_path / f"{number}.npz"
        result.state.write(earlier)
    for name, table in whole.exposure.tables().items():
        pd.testing.assert_frame_equal(result.tables()[name], table, rtol=1e-9)


@pytest.mark.parametrize("nests", [False, True])
def test_a_killed_run_resumes_with_the_same_sums(nests, tmp_path, monkeypatch):
    ocean = eddying_nests(**DEEP) if nests else Ocean.from_dataset(eddying(**DEEP))
    scenario = seas.scenario(days=4, step=None, **LICE)
    whole = migration.simulate(scenario, ocean=ocean)
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr(checkpoint, "_WORK_TO_SAVING", 0)
    monkeypatch.setattr(swim, "_FISH_STEPS_A_WINDOW", 1)

    def die(task, done, total):
        if done > 0.7 * total:
            raise Killed

    with pytest.raises(Killed):
        migration.simulate(scenario, ocean=ocean, checkpoint=tmp_path / "saved.npz", progress=die)
    assert_same_sums(migration.simulate(scenario, ocean=ocean, checkpoint=tmp_path / "saved.npz"), whole)


def test_a_run_must_go_on_with_the_same_kind_of_ground():
    scenario = seas.scenario(days=2, ground={"radius": "100 m", "absorbs": False})
    first = migration.simulate(scenario.changed({"time.end": day(1)}), ocean=seas.sea())
    later = migration.simulate(scenario, ocean=seas.sea(), continue_from=first)
    assert later.exposure.days["animal_days"].tolist() == pytest.approx([1, 1])
    with pytest.raises(InputError, match=r"earlier run had ground\.absorbs = false"):
        migration.simulate(scenario.changed({"ground.absorbs": True}), ocean=seas.sea(), continue_from=first)


def test_a_farm_does_not_shade_the_next(shared):
    scenario = migration.Scenario.from_file(
        shared("cases/runs/farm-shadow/s.toml"), {"ground.absorbs": False}
    )
    first, second = migration.simulate(scenario).exposure.matrix[0]
    assert second == pytest.approx(first, rel=0.01) and first > 0
    assert not migration.simulate(scenario.changed({"ground.depth": "0-20 m"})).exposure.matrix.any()
    absorbing = scenario.changed({"ground.depth": "0-20 m", "ground.absorbs": True})
    assert migration.simulate(absorbing).figures()["arrived"] == 0


def test_a_ground_that_absorbs_takes_only_those_at_its_depths():
    ground = {"polygon": box(0.9, 1.1, -0.1, 0.1), "depth": "10-20 m"}
    result = seas.swim(seas.sea(depths=[0, 100]), ground=ground, release__depth="1 m", fish__rise="-0.1 mm/s")
    assert result.final["days"].item() == pytest.approx(9 / 1e-4 / DAY, abs=1 / 24)


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"ground__depth": "0-5 m"}, r"ground\.depth needs a depth of its own"),
        ({"ground__stages": ["adult"], "fish__stages": [{"name": "larva"}]}, "adult"),
        ({"ground__stages": ["adult"]}, "adult"),
        ({"behaviour__kind": "straight", "fish__speed": "1 m/s"}, r"Remove ground\.absorbs = false"),
        ({"ground__polygon": box(1, 2, 0, 1)}, "radius"),
    ],
)
def test_what_cannot_be_done_is_refused(keys, problem):
    with pytest.raises(InputError, match=problem):
        seas.swim(seas.sea(), ground={"radius": "100 m", "absorbs": False}, **keys)


@pytest.mark.parametrize(("sites", "farms"), [(1, 1), (3, 1), (1, 3), (120, 120)])
def test_the_report_of_any_number_of_sites_and_farms(sites, farms, tmp_path):
    points = np.column_stack([np.ones(sites), np.linspace(0, 0.2, sites)])
    ground = passing(**{f"<b>{n}": farm(1.1, y, 3000) for n, y in enumerate(np.linspace(0, 0.2, farms))})
    result = seas.swim(seas.sea(east=0.2), points, 2, ground=ground, fish__called="lice", release__count=2)
    result.save(tmp_path)
    table = pd.read_csv(tmp_path / "exposure.csv")
    assert list(table)[:3] == ["site", "ground", "animal_days"]
    assert table["animal_days"].sum() == pytest.approx(result.figures()["exposure"]["animal_days"])
    assert any("The matrix of exposure" in name for name in result.charts()) == (min(sites, farms) > 1)
    assert " fish" not in repr(result)


def test_a_sweep_has_the_exposure_of_each_of_its_runs(tmp_path):
    ocean = seas.sea(east=0.5)
    ground = {"polygon": box(1.2, 1.4, -0.1, 0.1), "absorbs": False}
    keys = {"release__names": ["near", "far"], "release__count": 40, "release__weight": 3}
    scenario = seas.scenario(
        [[1, 0], [1, 1]], days=2, ground=ground, transport__diffusivity="90 m2/s", **keys
    )
    plan = {"vary": {"fish.mortality": ["0 per day", "1 per day"]}}
    for _ in ("fresh", "read back"):
        swept = migration.sweep(scenario, plan, ocean=ocean, finished=tmp_path)
        alone = migration.simulate(scenario.changed({"fish.mortality": "1 per day"}), ocean=ocean).exposure
        figures = ["animal_days", "low", "days_per_animal"]
        np.testing.assert_allclose(swept.exposure[figures][2:], alone.pairs[figures])
        assert swept.means.filter(like="animal_days").iloc[1].tolist() == pytest.approx(
            [alone.figures()["animal_days"], *alone.figures()["interval"]]
        )
    assert "animal-days in the grounds" in str(swept) and swept.report().pictures
    by_site = migration.sweep(scenario, {"by": "site", "seeds": 2}, ocean=ocean).means.set_index("site")
    assert by_site["animal_days"]["far"] == 0
    assert by_site["animal_days"]["near"] == pytest.approx(120 * 0.2 * DEGREE / 0.5 / DAY, rel=0.1)
