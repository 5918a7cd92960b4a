"""Fine models nested in coarse ones. All but the files of ../shared are synthetic."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import pytest
import tomli_w
import xarray as xr

from migrata import InputError, migration
from migrata.core.geometry import great_circle
from migrata.migration.engine import Engine, Steering, Watcher, forcing, run, swim
from migrata.migration.world import World
from migrata.ocean import Ocean, nested, open_ocean
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE, box
from tests.migration.test_continuing import LARVAE, SWIMMERS, assert_same, day, eddying, restless
from tests.migration.test_substeps import caught_by_a_disc, disc
from tests.ocean.meshes import hours, lattice, ugrid

FINE = {"lon": (1.23, 1.83), "lat": (-0.32, 0.32)}
MODEL = {"output__senses": ["model"], "output__every": "1 h"}


def grid(spacing=0.02, **keys):
    return seas.sea(spacing=spacing, salinity=None, **FINE | keys)


def mesh(east=0.0, north=0.0, temperature=5.0, land=None, nodes=31, **extent):
    nodes = lattice(nodes, nodes, land=land, **FINE | extent)
    data = ugrid(*nodes, hours(11, 24), u=east, v=north, temp=temperature)
    return Ocean.from_dataset(data, open_rim=True)


def coarse(kind=grid, **keys):
    extent = {"lon": (0, 4), "lat": (-2, 2)} | ({"spacing": 0.2} if kind is grid else {"nodes": 21})
    return kind(**extent | keys)


@pytest.mark.parametrize("outer", [grid, mesh])
@pytest.mark.parametrize("inner", [grid, mesh])
def test_a_uniform_flow_crosses_in_and_out_with_no_jump(outer, inner):
    flow = {"east": 0.5, "north": 0.05}
    starts = np.column_stack([np.linspace(0.7, 1.1, 20), np.linspace(-0.4, 0.25, 20)])
    keys = {"days": 4, "step": None, **MODEL}
    alone = seas.swim(coarse(outer, **flow), starts, days=4, step=None, output__every="1 h").trajectories
    both = seas.swim(nested(coarse(outer, **flow), inner(**flow)), starts, **keys).trajectories
    assert great_circle(both["lon"], both["lat"], alone["lon"], alone["lat"]).max() < 10  # m, of 170 km
    inside = (abs(both["lon"] - 1.53) < 0.3) & (abs(both["lat"]) < 0.32)
    assert (both["model"] != inside).sum() <= 2  # of 1,940 positions
    assert inside.any("obs").sum() >= 17 and not inside.isel(obs=-1).any()


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("inner", [grid, mesh])
def test_animals_pass_through_three_models_at_the_moment_of_crossing(inner, backward):
    """Each model has its own speed and temperature, so the time in each is known."""
    sign = -1 if backward else 1
    finest = inner(
        east=sign * 0.1,
        temperature=11,
        lon=(1.5, 1.6),
        lat=(-0.05, 0.05),
        **({"spacing": 0.005} if inner is grid else {}),
    )
    ocean = nested(coarse(east=sign * 0.5), finest, grid(east=sign * 0.25, temperature=7))
    time = (
        {"start": day(7), "end": day(0), "backward": True} if backward else {"start": day(0), "end": day(7)}
    )
    result = seas.swim(ocean, [[1, 0], [1.1, 0.01], [1.55, 0]], time=time)
    seconds = np.array([[0.5 / 0.25, 0.1 / 0.1], [0.5 / 0.25, 0.1 / 0.1], [0.23 / 0.25, 0.05 / 0.1]]) * DEGREE
    outside = 7 * DAY - seconds.sum(axis=1)
    ends = 1.83 + outside * 0.5 / DEGREE - np.array([0.23, 0.13, 0])
    assert result.final["lon"].to_numpy() == pytest.approx(ends, abs=6e-4)  # a step covers 0.016
    warmth = (5 * outside + seconds @ [7, 11]) / (7 * DAY)
    assert result.fish["mean_temperature"].to_numpy() == pytest.approx(warmth, abs=0.003)
    assert result.final["days"].tolist() == [7, 7, 7]


@pytest.mark.parametrize("inner", [grid, mesh])
def test_an_even_cloud_stays_even_across_the_edge(inner):
    basin = coarse(spacing=0.1, land=lambda x, y: (abs(x - 1.55) > 0.5) | (abs(y) > 0.55))
    release = {"polygon": box(1.0501, 2.0499, -0.5499, 0.5499), "count": 40_000}
    keys = {"release": release, "transport__diffusivity": "1500 m2/s", "output__every": "never"}
    ends = seas.swim(nested(basin, inner()), days=3, step=None, **keys).final
    assert (ends["status"] == "at_sea").all()
    beyond = np.maximum(abs(ends["lon"] - 1.53) - 0.3, abs(ends["lat"]) - 0.32)
    bands = np.array([-0.3, -0.1, -0.02, 0, 0.02, 0.1])
    expected = np.diff((0.6 + 2 * bands) * (0.64 + 2 * bands)) / 1.1 * len(ends)
    assert (abs(np.histogram(beyond, bands)[0] - expected) < 3.5 * np.sqrt(expected)).all()


def test_where_either_model_has_land_the_edge_is_a_coast():
    flow = {"east": 0.4, "north": 0.1}
    outer = coarse(**flow, land=lambda x, y: (abs(x - 1.9) < 0.15) & (abs(y + 0.2) < 0.05))
    inner = grid(**flow, land=lambda x, y: (x < 1.3) & (abs(y - 0.2) < 0.05))
    result = seas.swim(nested(outer, inner), [[1.2, 0.16], [1.78, -0.25]], days=4, step=None, **MODEL)
    lon, lat = result.trajectories["lon"].values, result.trajectories["lat"].values
    assert result.final["status"].tolist() == ["at_sea", "at_sea"]
    assert lon[0][lat[0] < 0.248].max() < 1.2301 and lon[1][lat[1] < -0.102].max() < 1.8301
    assert lon[0, -1] > 2 and lon[1, -1] > 2.3
    # They slide along it at the speed that the flow has along it.
    assert lat[:, -1] == pytest.approx(lat[:, 0] + 0.4 * DAY / DEGREE, abs=1e-3)
    assert any("the model beyond has land" in note for note in result.notes)


def test_releases_are_judged_by_the_finest_model():
    outer = coarse(land=lambda x, y: (abs(x - 1.6) < 0.1) & (abs(y) < 0.1))
    island = mesh(land=lambda x, y: (abs(x - 1.35) < 0.04) & (abs(y) < 0.04))
    keys = {"days": 1, "step": None}
    assert seas.swim(nested(outer, island), [[1.6, 0]], **keys).final["status"][0] == "at_sea"
    with pytest.raises(InputError, match="is on land"):
        seas.swim(nested(outer, island), [[1.35, 0]], **keys)
    moved = seas.swim(nested(outer, island), [[1.35, 0]], release__move_to_sea="8 km", **keys)
    assert 3000 < moved.moved["moved_m"][0] < 6000
    deep = {"depths": [0, 10, 50], "floor": 50}
    with pytest.raises(InputError, match="below the floor, which lies at 12 m"):
        seas.swim(nested(coarse(**deep), grid(**deep | {"floor": 12})), [[1.5, 0]], release__depth="20 m")


def test_one_shoreline_serves_every_model(scenario_file):
    ring = box(1.15, 1.45, 0.05, 0.15)
    path = scenario_file.with_name("island.geojson")
    path.write_text(json.dumps({"type": "Polygon", "coordinates": [[*ring, ring[0]]]}))
    changes = {"ocean.shoreline": str(path), "release.points": [[1.0, 0.06], [1.3, 0.145]]}
    changes |= {"release.move_to_sea": "1 km", "output.every": "1 h"}
    result = migration.simulate(migration.Scenario.from_file(scenario_file, changes))
    lon, lat = result.trajectories["lon"], result.trajectories["lat"]
    assert not ((abs(lon - 1.3) < 0.1499) & (abs(lat - 0.1) < 0.0499)).any()
    assert set(result.final["status"]) == {"at_sea"} and lon.max() > 1.7
    assert result.report().pictures


def test_a_skerry_just_beyond_a_nest_strands_its_share(tmp_path):
    seas.dataset((0, 1), (-0.5, 0.5), 0.05, days=2, east=0.1).to_netcdf(tmp_path / "outer.nc")
    seas.dataset((0.3, 0.6), (-0.2, 0.2), 0.01, days=2, east=0.1).to_netcdf(tmp_path / "nest.nc")
    ring = disc(0.603, 0, 100)
    (tmp_path / "skerry.geojson").write_text(
        json.dumps({"type": "Polygon", "coordinates": [[*ring, ring[0]]]})
    )
    scenario = {
        "ocean": {
            "files": tmp_path / "outer.nc",
            "nests": [{"files": tmp_path / "nest.nc"}],
            "shoreline": tmp_path / "skerry.geojson",
        },
        "time": {"start": "2020-01-01", "end": "2020-01-02T12:00"},
        "release": {"points": [[0.603 - 4000 / DEGREE, 0]], "count": 40_000},
        "transport": {"diffusivity": "10 m2/s", "coast": "strand"},
        "output": {"every": "never"},
    }
    final = migration.simulate(migration.Scenario.from_dict(scenario)).final
    assert (final["status"] == "stranded").mean() == pytest.approx(
        caught_by_a_disc(100, 4000, 0.1, 10), rel=0.03
    )


def test_a_nest_may_reach_beyond_the_outer_model():
    ocean = nested(coarse(east=0.5), grid(east=0.5, lon=(3.7, 4.4)))
    final = seas.swim(ocean, [[3.5, 0], [3.5, 1]], days=4, step=None).final
    assert final["status"].tolist() == ["left_domain", "left_domain"]
    assert final["lon"].to_numpy() == pytest.approx([4.4, 4.0], abs=1e-3)
    assert final["days"].to_numpy() == pytest.approx(np.array([0.9, 0.5]) * DEGREE / 0.5 / DAY, rel=2e-3)


@pytest.mark.parametrize("inner", [grid, mesh])
@pytest.mark.parametrize(
    ("start", "ground", "km"),
    [
        ([0.5, 0.1], box(2.6, 2.8, 0, 0.2), 233.5),  # through the nest
        ([1.7, 0.1], box(0.4, 0.6, 0, 0.2), 122.3),  # out of it
        ([0.5, 0.1], box(1.58, 1.62, 0.08, 0.12), 120.1),  # into it, where the outer model has land
    ],
)
def test_fish_find_the_way_to_a_ground_in_another_model(inner, start, ground, km):
    outer = coarse(spacing=0.1, land=lambda x, y: (abs(x - 1.6) < 0.15) & (abs(y - 0.1) < 0.15))
    keys = {"fish__speed": "1 m/s", "behaviour__kind": "straight", "output__senses": ["distance"]}
    result = seas.swim(nested(outer, inner()), [start], days=4, step=None, ground__polygon=ground, **keys)
    assert result.final["status"][0] == "arrived"
    assert result.final["days"][0] * 86.4 == pytest.approx(km, rel=0.05)
    assert float(result.trajectories["distance"][0, 0]) == pytest.approx(km, abs=11)  # a coarse cell


def test_the_way_leads_round_land_that_only_the_nest_has():
    inner = grid(land=lambda x, y: (abs(x - 1.29) < 0.03) & (y < 0.24))
    keys = {"fish__speed": "1 m/s", "behaviour__kind": "straight", "ground__polygon": box(1.4, 1.44, 0, 0.04)}
    final = seas.swim(nested(coarse(), inner), [[1, 0], [1.24, 0]], days=3, step=None, **keys).final
    assert (final["status"] == "arrived").all()


def eddying_nests(days=slice(None), **depths):
    inner = eddying(**depths).interp(
        longitude=np.arange(1.15, 1.9, 0.025), latitude=np.arange(-0.3, 0.5, 0.025)
    )
    inner["uo"] *= 0.8
    for axis, unit in {"longitude": "degrees_east", "latitude": "degrees_north"}.items():
        inner[axis].attrs["units"] = unit
    parts = [Ocean.from_dataset(each.isel(time=days)) for each in (eddying(**depths), inner)]
    return nested(*parts, *([] if depths else [mesh(0.3, -0.2, lon=(1.7, 2.1), lat=(-0.2, 0.2))]))


@pytest.mark.parametrize("case", ["larvae", "swimmers"])
def test_windows_batches_threads_and_days_change_nothing(case, monkeypatch):
    deep = {"depths": [0, 5, 15, 40, 80], "floor": 80}
    keys, rule, depths = (LARVAE, None, deep) if case == "larvae" else (SWIMMERS, restless, {})
    scenario = seas.scenario(days=3, step=None, **keys | MODEL)
    whole = migration.simulate(scenario, ocean=eddying_nests(**depths), rule=rule, threads=1)
    assert (whole.trajectories["model"].diff("obs") < 0).sum() > 20
    monkeypatch.setattr(swim, "_FISH_STEPS_A_WINDOW", 1)
    monkeypatch.setattr(forcing, "SMALL_SEA", 0)
    monkeypatch.setattr(run.Engine, "batch_size", lambda self, genes: 77)
    result = None
    for number in range(3):
        today = scenario.changed({"time.end": day(number + 1)})
        ocean = eddying_nests([number, number + 1], **depths)
        result = migration.simulate(today, ocean=ocean, rule=rule, continue_from=result, threads=2)
    assert_same(result, whole)


def test_a_rule_with_a_memory_is_asked_once_a_step_and_a_watcher_sees_every_fish():
    def count(senses, parameters, memory):
        memory.asked += 1
        return 90.0

    ocean = nested(coarse(east=0.2), grid(east=0.2))
    keys = {"fish__speed": "0.3 m/s", "behaviour__memory": {"asked": 0}, "transport__diffusivity": "500 m2/s"}
    assert set(seas.swim(ocean, days=3, release__count=200, rule=count, **keys).fish["asked"]) == {72}

    world = World.of(seas.scenario(days=3, release__count=200, **keys), ocean, nests=True)
    seen = {}

    def look(state):
        seen.setdefault(state.step, []).extend(state.world.ocean.domain.to_lonlat(*state.positions())[0])

    outcomes = Engine(world).swim(world.releases.draw(1).fish, Steering(), watchers=[Watcher(look, 5)])
    assert {len(lon) for lon in seen.values()} == {200}
    assert sorted(seen[72]) == sorted(ocean.domain.to_lonlat(outcomes["x"], outcomes["y"])[0])


@pytest.fixture
def scenario_file(tmp_path):
    seas.dataset(east=0.3).to_netcdf(tmp_path / "shelf.nc")
    seas.dataset(spacing=0.02, east=0.2, days=0, **FINE).to_netcdf(tmp_path / "bay.nc")
    ugrid(*lattice(21, 21, (1.4, 1.6), (-0.1, 0.1)), hours(11, 24), u=0.1, v=0.0, temp=4.0).to_netcdf(
        tmp_path / "cove.nc"
    )
    cove = {"files": "cove.nc", "open_rim": True}
    scenario = {
        "ocean": {"files": "shelf.nc", "nests": [{"files": "bay.nc", "time": "steady", "nests": [cove]}]},
        "time": {"start": day(0), "end": day(4)},
        "release": {"points": [[1.0, 0.0]], "rate": "100 per day"},
        "transport": {"diffusivity": "50 m2/s"},
    }
    (tmp_path / "nests.toml").write_text(tomli_w.dumps(scenario))
    return tmp_path / "nests.toml"


def test_the_command_line_writes_a_whole_map_for_each_model(scenario_file, cli, tmp_path):
    out = tmp_path / "out"
    assert cli("simulate", scenario_file, "--out", out).status == 0
    lon = pd.read_csv(out / "final.csv")["lon"]
    with xr.open_dataset(out / "density.nc") as density:
        counts = [
            float((density[f"final{end}"] * density[f"cell_area{end}"]).sum())
            for end in ("", "_nest1", "_nest2")
        ]
        assert density["final_nest2"].attrs["mesh"] == "mesh_nest2"
    assert counts[:2] == pytest.approx([400, (lon > 1.23).sum()], abs=3) and 50 < counts[2] < counts[1]
    report = (out / "report.html").read_text()
    assert "could not be drawn" not in report and "cove.nc" in report
    assert cli("export", out, tmp_path / "routes.gif").status == 0


def test_sweeps_take_nests_and_all_else_refuses_them(scenario_file, cli, tmp_path):
    scenario = migration.Scenario.from_file(scenario_file, {"ground.polygon": box(1.45, 1.5, -0.02, 0.02)})
    swept = migration.sweep(scenario, {"seeds": [1]})
    assert swept.runs["arrived"][0] == migration.simulate(scenario).summary()["arrived"] > 0
    evolving = scenario.changed({"behaviour.kind": "network", "fish.speed": "0.1 m/s"})
    for verb in (migration.evolve, migration.compare, lambda each: Ocean.open(each.ocean)):
        with pytest.raises(InputError, match=r"does not take ocean\.nests"):
            verb(evolving)
    with pytest.raises(InputError, match=r"does not take ocean\.nests"):
        nested(coarse(), grid()).sample(1.5, 0, "2020-01-01")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ocean.nests": [{"files": "bay.nc"}]}, r'set ocean\.nests\[1\]\.time = "steady"'),
        ({"ocean.nests": [{"file": "bay.nc"}]}, r"unknown key 'ocean\.nests\[1\]\.file'.*files"),
        ({"ocean": {"files": "bay.nc", "time": "steady", "nests": [{"files": "shelf.nc"}]}}, "Swap the two"),
        ({"time.substeps": False}, r"Remove time\.substeps"),
        ({"output.senses": ["salinity"]}, r"cove\.nc.* has no salinity"),
        ({"school.radius": "1 km"}, "cannot sense each other across nests"),
    ],
)
def test_mistakes_are_named(scenario_file, changes, message):
    with pytest.raises(InputError, match=message):
        migration.simulate(migration.Scenario.from_file(scenario_file, changes))


def test_lofoten_nested_in_the_arctic(shared):
    files = [
        shared(f"data/ocean/{name}.nc")
        for name in ("barents/Arctic20_1to5Feb_2016", "layouts/roms_nordic4km_lofoten")
    ]
    start = dt.datetime(2016, 2, 2, 12, tzinfo=dt.UTC)
    scenario = migration.Scenario.from_dict(
        {
            "ocean": {"files": files[0], "nests": [{"files": files[1]}]},
            "time": {"start": start, "end": start + dt.timedelta(days=2)},
            "release": {"polygon": box(11.8, 14.5, 67.0, 68.2), "count": 1500, "depth": "5 m"},
            "output": {"every": "1 h", "senses": ["model"]},
        }
    )
    both = migration.simulate(scenario)
    lon, lat, model = (both.trajectories[name].values for name in ("lon", "lat", "model"))
    assert set(both.final["status"]) == {"at_sea"}
    assert (np.diff(model) > 0).sum() > 20 and (np.diff(model) < 0).sum() > 20
    assert great_circle(lon[:, 1:], lat[:, 1:], lon[:, :-1], lat[:, :-1]).max() < 3600  # 1 m/s
    assert both.world.ocean.sea_and_land(lon, lat)[0].mean() > 0.999
    # Those that keep well within one model go where they would in that model alone.
    for number, file in enumerate(files):
        own = (model == number).all(axis=1)
        changes = {
            "release": {"points": np.column_stack([lon[own, 0], lat[own, 0]]).tolist(), "depth": "5 m"}
        }
        alone = migration.simulate(
            scenario.changed(changes | {"output.senses": []}), ocean=open_ocean(file)
        ).final
        apart = great_circle(alone["lon"], alone["lat"], lon[own, -1], lat[own, -1])
        assert own.sum() > 200 and np.quantile(apart, 0.9) < 30
