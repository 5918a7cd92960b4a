"""Runs that go on from others, or from a checkpoint, equal the unbroken run to the last bit."""

import datetime as dt
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomli_w
import xarray as xr

from migrata import migration
from migrata.core.errors import InputError
from migrata.migration.engine import run, swim
from migrata.migration.simulation import checkpoint
from migrata.ocean import Ocean, OceanSettings
from migrata.ocean.fields import box
from tests.migration import seas
from tests.ocean import analytic

STORED = Path(__file__).parent / "stored"


def day(number):
    return seas.START + dt.timedelta(days=number)


def eddying(**more):
    return seas.dataset(
        days=4,
        land=lambda x, y: np.hypot(x - 1.5, y - 0.1) < 0.15,
        east=lambda x, y, t, z=0: (0.5 + 0.9 * np.sin(9 * y + t / 4e4)) * np.exp(-z / 40),
        north=lambda x, y, t, z=0: 0.8 * np.cos(8 * x - t / 5e4),
        temperature=lambda x, y, t, z=0: 8 + np.sin(3 * x + t / 1e5) - z / 30,
        **more,
    )


def restless(senses, parameters, memory):
    memory.warmed += senses.temperature - senses.temperature_yesterday
    return 90 + 40 * memory.warmed + 30 * senses.random_normal + senses.date + senses.sun


def sociable(senses, parameters, memory):
    return senses.school_bearing + 20 * senses.random_normal if senses.neighbours else 90.0


LARVAE = {
    "release": {"points": [[1, 0], [1.2, 0.4]], "rate": "37.3 per day", "depth": "2-20 m", "weight": 50},
    "fish": {
        "mortality": "0.17 per day",
        "stages": [
            {"name": "nauplius", "until_degree_days": 9, "rise": "0.2 mm/s"},
            {"name": "copepodid", "until_age": "2.3 d"},
        ],
    },
    "transport__diffusivity": "60 m2/s",
    "transport__vertical_diffusivity": "0.003 m2/s",
    "ground": {"polygon": seas.box(1.6, 1.9, -0.3, 0.5), "window": "0.5-2 d"},
}
SWIMMERS = {
    "release": {
        "polygon": seas.box(0.8, 1.4, -0.3, 0.3),
        "count": 90,
        "waves": [{"time": day(when), "share": 0.25} for when in (0, 1, 2.51, 9)],
    },
    "fish": {"length": "10-20 cm", "speed": "1 BL/s", "mortality": "0.2 per day"},
    "behaviour": {"memory": {"warmed": 0}},
    "transport__diffusivity": "20 m2/s",
}
CASES = {
    "larvae": (LARVAE, None, {"depths": [0, 5, 15, 40, 80], "floor": 80}),
    "swimmers": (SWIMMERS, restless, {}),
    "school": (SWIMMERS | {"school": {"radius": "8 km"}}, sociable, {}),
    "fixed steps": (SWIMMERS | {"time__step": "40 min"}, restless, {}),
}


def assert_same(later, unbroken):
    pd.testing.assert_frame_equal(later.final, unbroken.final, check_exact=True)
    pd.testing.assert_frame_equal(later.fish, unbroken.fish, check_exact=True)
    ours, theirs = later.state.at_sea, unbroken.state.at_sea
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_array_equal(
            ours[name][ours["number"].argsort()], theirs[name][theirs["number"].argsort()], name
        )


@pytest.mark.parametrize("case", CASES)
def test_day_by_day_with_only_that_days_ocean_equals_one_run(case, tmp_path, monkeypatch):
    keys, rule, depths = CASES[case]
    data = eddying(**depths)
    scenario = seas.scenario(days=4, step=None, output__every="4 h", **keys)
    unbroken = migration.simulate(scenario, ocean=Ocean.from_dataset(data), rule=rule)
    assert unbroken.final["status"].nunique() > 1
    monkeypatch.setattr(run.Engine, "batch_size", lambda self, genes: 999 if self.together else 70)

    earlier = None
    steps = 0
    for number in range(4):
        today = scenario.changed({"time.start": day(number), "time.end": day(number + 1)})
        ocean = Ocean.from_dataset(data.isel(time=[number, number + 1]))
        result = migration.simulate(today, ocean=ocean, rule=rule, continue_from=earlier, threads=1)
        earlier = tmp_path / f"{number}.npz"
        result.state.write(earlier)
        steps += result.meter.fish_steps
        routes = result.trajectories.isel(obs=slice(1, -1))
        same = unbroken.trajectories.sel(obs=routes["obs"], trajectory=routes["trajectory"])
        xr.testing.assert_equal(routes["lat"], same["lat"])

    assert_same(result, unbroken)
    assert steps == unbroken.meter.fish_steps
    np.testing.assert_allclose(result.fates.ends, unbroken.fates.ends)
    assert result.report().pictures


def test_a_backward_run_goes_on_too():
    ocean = Ocean.from_dataset(eddying())
    back = {"start": day(4), "end": day(1), "backward": True}
    scenario = seas.scenario([[2.5, 0]], time=back, release__count=40, transport__diffusivity="30 m2/s")
    first = migration.simulate(scenario.changed({"time.end": day(3.25)}), ocean=ocean)
    assert_same(
        migration.simulate(scenario, ocean=ocean, continue_from=first),
        migration.simulate(scenario, ocean=ocean),
    )


@pytest.mark.parametrize("west", [20, 179])
def test_the_part_of_a_large_grid_that_is_read_changes_nothing(west, tmp_path, monkeypatch):
    monkeypatch.setattr(box, "LARGE_GRID", 1000)
    seas.dataset(
        lon=(-180, 179.7),
        lat=(-21, 21),
        spacing=0.3,
        days=4,
        land=lambda x, y: np.sin(7 * x) * np.sin(9 * y) > 0.8,
        east=lambda x, y, t: 0.9 + 0.5 * np.sin(4 * y + t / 1e5),
        north=lambda x, y, t: 0.6 * np.cos(3 * x),
        salinity=None,
    ).to_netcdf(tmp_path / "globe.nc")
    scenario = seas.scenario(
        days=4,
        step=None,
        ocean={"files": tmp_path / "globe.nc"},
        release={"polygon": seas.box(west - 1, west, 0, 1), "count": 3000},
        ground={"polygon": [[west + 0.5, 0.2], [west + 0.9, 0.3], [west + 0.7, 0.6]]},
        fish__speed="0.2 m/s",
        transport__diffusivity="300 m2/s",
    )

    def by_the_hour(senses, parameters, memory):
        return 15 * senses.hour + senses.latitude

    first = migration.simulate(scenario.changed({"time.end": day(1)}), rule=by_the_hour)
    second = migration.simulate(scenario, rule=by_the_hour, continue_from=first)
    unbroken = migration.simulate(scenario, rule=by_the_hour)
    assert len({each.world.ocean.grid.origin for each in (first, second, unbroken)}) == 3
    assert_same(second, unbroken)


@pytest.mark.parametrize("write", [analytic.polar_stereographic, analytic.roms])
def test_nor_does_it_on_a_projection_or_a_c_grid_in_depth(write, tmp_path, monkeypatch):
    monkeypatch.setattr(box, "LARGE_GRID", 1000)
    fields = {
        "east": lambda lon, lat, t: 0.8 + 0.4 * np.sin(9 * lat + t / 1e5),
        "north": lambda lon, lat, t: 0.5 * np.cos(3 * lon),
        "land": lambda lon, lat: np.sin(4 * lon) * np.sin(11 * lat) > 0.85,
    }
    write(tmp_path / "sea.nc", lon=(-10, 50), lat=(60, 78), km=14, seconds=np.arange(3) * seas.DAY, **fields)
    start = Ocean.open(OceanSettings(files=tmp_path / "sea.nc")).times[0]
    scenario = seas.scenario(
        time={"start": start, "end": start + dt.timedelta(days=2)},
        ocean={"files": tmp_path / "sea.nc"},
        release={"polygon": seas.box(15, 17, 69, 70), "count": 3000, "depth": "1-9 m"},
        transport={"diffusivity": "200 m2/s", "vertical_diffusivity": "0.001 m2/s"},
    )
    first = migration.simulate(scenario.changed({"time.end": start + dt.timedelta(hours=9)}))
    second = migration.simulate(scenario, continue_from=first)
    unbroken = migration.simulate(scenario)
    assert len({each.world.ocean.grid.origin for each in (first, second, unbroken)}) == 3
    assert_same(second, unbroken)


def tidal_flats(days):
    def surface(lon, lat, seconds):
        return (2 - seconds / 1e5) * np.sin(seconds / 7000) + 0 * lon

    def floor(lon, lat):
        return 8 * (lon - 1)

    return seas.on_sigma(floor, surface, lambda x, y, t: floor(x, y) + surface(x, y, t) < 0.1, days=days)


ON_FLATS = {"polygon": seas.box(0.7, 1.5, -0.5, 0.5), "rate": "100 per day", "depth": "1 m"}


@pytest.mark.parametrize("hours", [1, 24])
def test_animals_are_spread_over_flats_by_the_first_days_tide(hours):
    ocean = tidal_flats(2)
    scenario = seas.scenario(days=2, step=None, release=ON_FLATS)
    first = migration.simulate(scenario.changed({"time.end": day(hours / 24)}), ocean=ocean)
    second = migration.simulate(scenario, ocean=ocean, continue_from=first)
    assert_same(second, migration.simulate(scenario, ocean=ocean))


def test_later_releases_have_that_tide_though_the_first_files_ended_before_it():
    scenario = seas.scenario(days=2, release=ON_FLATS)
    first = migration.simulate(scenario.changed({"time.end": day(1 / 24)}), ocean=tidal_flats(1 / 24))
    second = migration.simulate(scenario, ocean=tidal_flats(2), continue_from=first)
    unbroken = migration.simulate(scenario, ocean=tidal_flats(2))
    later = slice(len(first.final), None)
    pd.testing.assert_frame_equal(second.final[later], unbroken.final[later], check_exact=True)


@pytest.fixture
def service(tmp_path):
    """A scenario whose schedule runs from before the first day to after the last."""
    eddying().to_netcdf(tmp_path / "sea.nc")
    (tmp_path / "farms.csv").write_text("site,lon,lat\nInner,1,0\nOuter,1.2,0.4\n")
    rows = [
        f"{site},{day(when):%Y-%m-%dT%H:%M},4,{9 + when}"
        for site in ("Outer", "Inner")
        for when in np.arange(-1, 6, 0.5)
    ]
    (tmp_path / "lice.csv").write_text("\n".join(["site,time,count,weight", *rows]))
    scenario = {
        "ocean": {"files": "sea.nc"},
        "time": {"start": day(0), "end": day(1)},
        "release": {"file": "farms.csv", "schedule": "lice.csv"},
        "transport": {"diffusivity": "50 m2/s"},
    }
    (tmp_path / "service.toml").write_text(tomli_w.dumps(scenario))
    return tmp_path / "service.toml"


def test_one_schedule_serves_every_day_on_the_command_line(service, cli, tmp_path):
    until = ["--set", "time.end=2020-01-03"]
    assert cli("simulate", service, "--out", tmp_path / "one").status == 0
    ended = cli("simulate", service, *until, "--continue", tmp_path / "one", "--out", tmp_path / "two")
    assert ended.status == 0
    assert cli("simulate", service, *until, "--out", tmp_path / "whole").status == 0

    for name in ("final.csv", "fish.csv"):
        assert (tmp_path / "two" / name).read_text() == (tmp_path / "whole" / name).read_text()
    assert pd.read_csv(tmp_path / "one/final.csv")["id"].tolist() == [*range(8, 16), *range(64, 72)]
    assert "before or after the run: 80 particles" in ended.out
    assert str(tmp_path / "one/state.npz") in json.loads((tmp_path / "two/run.json").read_text())["inputs"]
    assert "could not be drawn" not in (tmp_path / "two/report.html").read_text()
    assert cli("export", tmp_path / "two", tmp_path / "routes.geojson", tmp_path / "routes.gif").status == 0


def test_an_animal_is_the_same_whichever_run_releases_it(service):
    scenario = migration.Scenario.from_file(service, {"time.end": day(3)})
    whole = migration.simulate(scenario).final.set_index("id")
    late = migration.simulate(scenario.changed({"time.start": day(2)})).final.set_index("id")
    pd.testing.assert_frame_equal(late, whole.loc[late.index], check_exact=True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"time.start": day(0.5)}, "ended at 2020-01-02T00:00:00Z. Set time.start"),
        ({"time.end": day(1)}, "has reached 2020-01-02T00:00:00Z already"),
        ({"time.step": "2 h"}, 'had time.step = "1 h"'),
        ({"seed": 2}, "had seed = 1"),
        ({"release.count": 2}, "32 particles here and 16 there"),
        ({"ground.polygon": seas.box(2, 3, 0, 1)}, r"other grounds \(none\)"),
        ({"output.senses": ["degree_days"]}, "did not keep degree_days"),
        ({"fish.length": "1 cm"}, "did not keep work"),
        ({"ocean.variables.temperature": False}, "has mean_temperature"),
        ({"behaviour.kind": "network", "fish.speed": "1 m/s", "network.senses": ["hour"]}, "unevolved"),
    ],
)
def test_a_run_that_could_not_equal_an_unbroken_one_is_refused(service, changes, message):
    scenario = migration.Scenario.from_file(service)
    first = migration.simulate(scenario)
    with pytest.raises(InputError, match=message):
        migration.simulate(scenario.changed({"time.end": day(2)} | changes), continue_from=first)


def test_a_state_that_is_absent_damaged_or_ends_within_a_step_is_refused(service, tmp_path):
    scenario = migration.Scenario.from_file(service)
    with pytest.raises(InputError, match=r"has no state\.npz"):
        migration.simulate(scenario, continue_from=tmp_path)
    with pytest.raises(InputError, match="within one of its steps"):
        first = migration.simulate(scenario.changed({"time.end": day(0.3)}))
        migration.simulate(scenario, continue_from=first)
    first.state.write(tmp_path / "state.npz")
    (tmp_path / "state.npz").write_bytes((tmp_path / "state.npz").read_bytes()[:2000])
    with pytest.raises(InputError, match="damaged"):
        migration.simulate(scenario, continue_from=tmp_path)


def test_animals_go_on_in_another_grid_from_where_they_were():
    scenario = seas.scenario([[1, 0], [1, 1], [1, -1.8]], days=2)
    first = migration.simulate(scenario.changed({"time.end": day(1)}), ocean=seas.sea(east=0.5))
    other = seas.sea(
        lon=(0.5, 3.5), lat=(-1.9, 1.6), spacing=0.07, east=0.5, land=lambda x, y: (x > 1.2) & (y > 0.5)
    )
    second = migration.simulate(scenario, ocean=other, continue_from=first)
    assert second.final["status"].tolist() == ["at_sea", "stranded", "at_sea"]
    assert second.final["lon"][0] == pytest.approx(1 + seas.DAY / seas.DEGREE, abs=1e-5)
    assert any("1 now lie on land" in note for note in second.notes)


def stored_scenario():
    return seas.scenario(days=2, step=None, release__rate="9 per day", fish__mortality="0.3 per day")


def test_a_state_of_version_1_still_opens():
    ocean = seas.sea(east=0.5)
    later = migration.simulate(stored_scenario(), ocean=ocean, continue_from=STORED / "state_v1.npz")
    assert later.final["days"].max() > 1.5
    np.testing.assert_allclose(
        later.final["lon"], 1 + 0.5 * later.final["days"] * seas.DAY / seas.DEGREE, atol=1e-5
    )


class Killed(BaseException):
    pass


@pytest.mark.parametrize("case", ["larvae", "school"])
def test_a_run_that_is_killed_again_and_again_resumes(case, tmp_path, monkeypatch):
    keys, rule, depths = CASES[case]
    options = {"ocean": Ocean.from_dataset(eddying(**depths)), "rule": rule}
    scenario = seas.scenario(days=4, step=None, output__every="5 h", **keys)
    unbroken = migration.simulate(scenario, **options)
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr(checkpoint, "_WORK_TO_SAVING", 0)
    monkeypatch.setattr(swim, "_FISH_STEPS_A_WINDOW", 1)
    monkeypatch.setattr(run.Engine, "batch_size", lambda self, genes: 160)
    options |= {"checkpoint": tmp_path / "checkpoint.npz", "trajectory_file": tmp_path / "routes.nc"}

    def kill_at(share):
        def progress(task, done, total):
            seen.append(done / total)
            if done > share * total:
                raise Killed

        return progress

    for share in (0.35, 0.8):
        seen = []
        with pytest.raises(Killed):
            migration.simulate(scenario, **options, progress=kill_at(share))
    assert seen[0] > 0.3
    with pytest.raises(InputError, match="comes from other settings"):
        migration.simulate(scenario.changed({"seed": 5}), **options)
    resumed = migration.simulate(scenario, **options)

    assert_same(resumed, unbroken)
    assert resumed.meter.fish_steps == unbroken.meter.fish_steps
    xr.testing.assert_allclose(resumed.density, unbroken.density)
    with resumed.trajectories as routes:
        for name in ("lon", "temperature"):
            np.testing.assert_array_equal(routes[name], unbroken.trajectories[name])
    assert [path.name for path in tmp_path.iterdir()] == ["routes.nc"]


def test_resuming_on_the_command_line(service, cli, tmp_path, monkeypatch):
    command = ["simulate", service, "--set", "time.end=2020-01-04", "--out"]
    cli(*command, tmp_path / "whole")
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr(swim, "_FISH_STEPS_A_WINDOW", 1)
    save = checkpoint.SimulationCheckpoint.save

    def save_and_die(self, ledger):
        save(self, ledger)
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(checkpoint.SimulationCheckpoint, "save", save_and_die)
        cli(*command, tmp_path / "out")
    assert "Add --resume" in cli(*command, tmp_path / "out").err
    assert cli(*command, tmp_path / "out", "--resume").status == 0
    assert (tmp_path / "out/final.csv").read_text() == (tmp_path / "whole/final.csv").read_text()
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        path.name for path in (tmp_path / "whole").iterdir()
    }
    assert "already finished" in cli(*command, tmp_path / "out", "--resume").out


@pytest.mark.parametrize("release", ["rate", "schedule", "waves"])
def test_a_service_that_forgets_stops_growing_and_keeps_its_exposure(release, service, tmp_path):
    points = {"points": [[1, 0], [1.2, 0.4]], "names": ["Inner", "Outer"]}
    waves = [{"time": day(when / 2), "share": 1 / 8} for when in range(8)]
    how = {
        "rate": {"rate": "37.3 per day", "weight": 5},
        "schedule": {"schedule": tmp_path / "lice.csv"},
        "waves": {"waves": waves, "count": 40},
    }
    keys = {"release": points | how[release], "output.history": "0 d", "time.end": day(4)}
    keys["ground"] = {"radius": "20 km", "absorbs": False, "window": "0-0.4 d"}
    scenario = migration.Scenario.from_file(service).changed(keys)
    unbroken = migration.simulate(scenario)
    earlier = None
    sizes = []
    for number in range(1, 5):
        result = migration.simulate(scenario.changed({"time.end": day(number)}), continue_from=earlier)
        result.state.write(earlier := tmp_path / f"{number}.npz")
        sizes.append(len(result.final))

    assert max(sizes) <= 2 * sizes[0] and f"{day(2):%Y-%m-%d}" in result.summary()["released_from"]
    recent = unbroken.fish["released"] >= np.datetime64("2020-01-03")
    for ours, theirs in ((result.final, unbroken.final), (result.fish, unbroken.fish)):
        pd.testing.assert_frame_equal(ours, theirs[recent].reset_index(drop=True), check_exact=True)
    pd.testing.assert_frame_equal(result.exposure.pairs, unbroken.exposure.pairs, rtol=1e-9)
    assert result.exposure.matrix.diagonal().all() and result.report().pictures


def test_a_service_forgets_nobody_who_is_at_sea_and_runs_on_when_all_have_ended():
    scenario = seas.scenario([[1, 0], [3.9, 0]], days=4, output__history="0 d")
    for ocean in (seas.sea(east=0.5), seas.sea(east=9)):
        first = migration.simulate(scenario.changed({"time.end": day(3)}), ocean=ocean)
        second = migration.simulate(scenario, ocean=ocean, continue_from=first)
        assert_same(second, migration.simulate(scenario, ocean=ocean))
