"""`init` fits a scenario to ocean files."""

import datetime as dt

import numpy as np
import pytest

from migrata import migration
from migrata.core.errors import InputError
from migrata.ocean import open_ocean
from tests.migration import seas
from tests.migration.seas import START
from tests.ocean import analytic


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shares(scenario, **changes):
    return migration.simulate(scenario.changed(changes), threads=1).summary()["status"]


def test_drifters_start_in_the_open_sea_and_stop_before_many_leave_it():
    # The middle is an island, a lake lies in the west, and the current crosses the box in five days.
    def land(x, y):
        return (np.hypot(x - 2, y) < 0.6) | ((x < 1) & (np.hypot(x - 0.4, y) > 0.3))

    seas.dataset(days=40, north=1, land=land).to_netcdf("sea.nc")

    scenario = migration.init("deep/drift.toml", "sea.nc")

    assert scenario.time.start == START < scenario.time.end < START + dt.timedelta(days=5)
    assert 30 < (scenario.time.end - START).total_seconds() / scenario.output.every <= 120
    assert all(lon > 1 for lon, _ in scenario.release.points)
    assert shares(scenario)["at_sea"] > 0.8


@pytest.mark.parametrize("layout", ["regular", "polar_stereographic", "roms"])
def test_larvae_settle_and_migrants_can_arrive_on_any_grid_across_the_date_line(layout):
    getattr(analytic, layout)(lon=(170, 190), km=20).to_netcdf("sea.nc")

    larvae, migrants = (
        migration.init(f"{kind}.toml", "sea.nc", kind=kind) for kind in ("larvae", "migration")
    )

    assert shares(larvae)["arrived"] > 0.3
    assert shares(migrants, **{"behaviour.kind": "straight"})["arrived"] > 0.5
    assert shares(migrants, **{"behaviour.kind": "passive"})["arrived"] < 0.5


def test_a_real_mesh_that_dries_gets_larvae_that_settle(shared):
    mesh = shared("data/real_seas/mesh/schism_new_zealand.nc")

    scenario = migration.init("s.toml", mesh, kind="larvae", overrides={"projection": "EPSG:2193"})

    assert scenario.time.substeps and shares(scenario)["arrived"] > 0.5


def test_the_dates_stop_at_a_gap_and_a_lone_record_is_held_steady():
    data = seas.dataset(days=30, east=0.01)
    data.isel(time=[0, 1, 2, 3, 20, 21]).to_netcdf("gap.nc")
    data.isel(time=[4]).to_netcdf("one.nc")

    gap, one = migration.init("gap.toml", "gap.nc"), migration.init("one.toml", "one.nc")

    assert (gap.time.end, gap.ocean.time) == (START + dt.timedelta(days=3), "dated")
    assert one.ocean.time == "steady" and shares(one)["at_sea"] == 1


def test_the_command_takes_what_a_shell_makes_of_a_glob(cli, tmp_path):
    data, names = seas.dataset(east=0.1, depths=[0, 10, 20]), ['a "1".nc', "b.nc"]
    for name, days in zip(names, (slice(5), slice(5, None)), strict=True):
        data.isel(time=days).to_netcdf(name)

    assert "is no scenario" in cli("init", "--ocean", *names, "--overwrite").err
    ran = cli("init", "s.toml", "--ocean", *names, "--set", "ocean.depth=10 m")

    assert "migrata simulate s.toml" in ran.out
    scenario = migration.Scenario.from_file("s.toml")
    assert (scenario.time.end, scenario.ocean.depth) == (START + dt.timedelta(days=10), (10, 10))
    assert cli("simulate", "s.toml", "--out", "run").status == 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"ocean": "ocean.nc", "kind": "larva"}, "Did you mean 'larvae'"),
        ({"overrides": {"depth": "5 m"}}, "Name them with ocean="),
        ({"kind": "larvae"}, "ocean.nc already exists"),
        ({"ocean": "ocean.nc"}, "no eastward current"),
        ({"with_ocean": True, "overwrite": True}, "holds real data"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, keys, message):
    seas.dataset(east=None, north=None).drop_attrs(deep=False).to_netcdf("ocean.nc")

    with pytest.raises(InputError, match=message):
        migration.init("s.toml", **keys)

    assert [path.name for path in tmp_path.iterdir()] == ["ocean.nc"]


def test_a_kind_without_files_gets_a_synthetic_sea(cli):
    ran = cli("init", "fish.toml", "--kind", "migration")

    assert ran.status == 0 and "and a synthetic ocean.nc" in ran.out
    assert open_ocean(migration.Scenario.from_file("fish.toml").ocean.files).synthetic
