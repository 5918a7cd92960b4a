"""`simulate`, `evolve`, `init` and `demo`, as a user runs them."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomli_w
import xarray as xr

from migrata import InputError, migration, tracks
from tests.migration import seas

STORED = Path(__file__).with_name("stored")


def write_scenario(folder):
    sea = seas.dataset(temperature=lambda x, y, t: x + y, east=0.05, land=lambda x, y: y > 1.5)
    sea.to_netcdf(folder / "sea.nc")
    keys = {"release__count": 100, "fish__speed": "0.5 m/s", "transport__diffusivity": "100 m2/s"}
    keys |= {"ground__polygon": seas.box(1.8, 2.2, -0.2, 0.2), "behaviour__kind": "network"}
    settings = seas.scenario([[0.8, 0.5], [3, -1]], days=8, step="6 h", **keys).to_dict()
    (folder / "scenario.toml").write_text(tomli_w.dumps(settings | {"ocean": {"files": "sea.nc"}}))
    return folder / "scenario.toml"


@pytest.fixture
def scenario(tmp_path):
    return write_scenario(tmp_path)


def summary_of(out):
    return json.loads((out / "summary.json").read_text())


def test_simulate_writes_a_run_that_can_be_repeated(cli, scenario, tmp_path):
    out = tmp_path / "out"
    ran = cli("simulate", scenario, "--out", out, "--seed", 7, "--set", "behaviour.kind=straight")
    assert ran.status == 0 and "100.0% arrived" in ran.out and "Synthetic data" in ran.out
    names = "connectivity.csv density.nc final.csv fish.csv report.html run.json state.npz"
    assert sorted(path.name for path in out.iterdir()) == [*names.split(), "summary.json", "trajectories.nc"]
    final = pd.read_csv(out / "final.csv")
    assert ",".join(final) == "id,start_lon,start_lat,lon,lat,days,status"
    assert summary_of(out)["median_days"] == pytest.approx(final["days"].median())
    again = migration.simulate(
        migration.Scenario.from_dict(json.loads((out / "run.json").read_text())["settings"])
    )
    np.testing.assert_allclose(again.final["lon"], final["lon"], atol=1e-12)
    with xr.open_dataset(out / "trajectories.nc") as tracks:
        assert (tracks.attrs["featureType"], tracks["trajectory"].attrs["cf_role"]) == (
            "trajectory",
            "trajectory_id",
        )
        xr.testing.assert_equal(tracks, again.trajectories)
        last = tracks["lon"].notnull().sum("obs") - 1
        np.testing.assert_allclose(tracks["lon"].isel(obs=last), final["lon"], atol=1e-7)
    assert cli("simulate", scenario, "--out", out).status == 2
    assert cli("simulate", scenario, "--out", out, "--overwrite", "--set", "output.every=never").status == 0
    assert not (out / "trajectories.nc").exists()


@pytest.mark.parametrize("command", ["simulate", "evolve"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("release.points=[[1, 1.8]]", "on land"),
        ("release.points=[[74, 22]]", "outside the ocean grid"),
        ("time.end=2020-02-01T00:00:00Z", "2020-01-11"),
        ("time.end=2019-02-01T00:00:00Z", "backward = true"),
        ("time.step=6", "needs a number and a unit"),
        ("ocean.files=nowhere.nc", "nowhere.nc"),
        ("ocean.variables.east=u", "'u'"),
        ("ground.polygon=[[1, 1.7], [2, 1.7], [2, 1.9]]", "no sea in it"),
        ("transport.difusivity=1 m2/s", "Did you mean 'diffusivity'"),
        ("behaviour.kind=stright", "'straight'"),
        ("release.count=1000000000000", "GB of memory"),
        ("output.every=7 h", "whole number"),
        ("output.senses=['salt']", "no sense 'salt'"),
    ],
)
def test_bad_input_gets_one_message_before_the_run(cli, scenario, tmp_path, command, change, message):
    ran = cli(command, scenario, "--out", tmp_path / "out", "--set", change)
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert message in ran.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda sea: sea.drop_isel(time=[3, 4, 5]), "gap"),
        (lambda sea: sea.drop_vars("vo"), "north"),
        (lambda sea: sea.assign(uo=sea["uo"].drop_attrs(deep=False)), "unit"),
    ],
)
def test_a_spoilt_ocean_is_refused(cli, scenario, tmp_path, spoil, message):
    spoil(xr.load_dataset(tmp_path / "sea.nc")).to_netcdf(tmp_path / "sea.nc")
    ran = cli("simulate", scenario, "--out", tmp_path / "out")
    assert ran.status == 2 and message in ran.err


def test_output_too_big_for_memory_is_refused_before_the_run():
    with pytest.raises(InputError, match="trajectories would need"):
        seas.swim(seas.sea(), step="1 s", release__count=10**6, output__every="1 s")


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_resuming_after_a_kill_equals_an_unbroken_run(cli, scenario, tmp_path, preset):
    evolution = f'evolution={{preset="{preset}", generations=60, target="plateau"}}'
    arguments = ["evolve", scenario, "--set", evolution, "--out"]
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    assert cli(*arguments, whole, "--threads", 1).status == 0
    with subprocess.Popen([sys.executable, "-m", "migrata", *arguments, broken]) as process:
        while process.poll() is None and not (broken / "checkpoint.npz").exists():
            time.sleep(0.002)
        process.kill()
    assert not (broken / "summary.json").exists()
    assert "--resume" in cli(*arguments, broken).err
    assert "other settings" in cli(*arguments, broken, "--resume", "--seed", 2).err
    assert cli(*arguments, broken, "--resume", "--threads", 2).status == 0
    for name in ("final.csv", "history.csv"):
        assert (broken / name).read_bytes() == (whole / name).read_bytes()
    assert summary_of(broken)["fish_steps"] == summary_of(whole)["fish_steps"]
    assert "already finished" in cli(*arguments, broken, "--resume").out


def test_evolved_networks_swim_in_other_fields(cli, scenario, tmp_path):
    assert (
        cli("evolve", scenario, "--out", tmp_path / "evolved", "--set", "evolution.target=0.95").status == 0
    )
    seas.dataset(lon=(-1, 5), spacing=0.05, temperature=lambda x, y, t: x + y).to_netcdf(
        tmp_path / "other.nc"
    )
    arguments = ["simulate", scenario, "--set", "ocean.files=other.nc", "--out"]
    assert "weights are random" in cli(*arguments, tmp_path / "random").out
    assert cli(*arguments, tmp_path / "moved", "--set", "behaviour.networks=evolved").status == 0
    assert summary_of(tmp_path / "random")["arrived"] < 0.3 < 0.8 < summary_of(tmp_path / "moved")["arrived"]


def test_stored_networks_open_and_later_ones_are_refused(scenario, tmp_path):
    networks = migration.Networks.from_file(STORED / "networks_v1.nc")
    assert (
        migration.simulate(migration.Scenario.from_file(scenario), networks=networks).summary()["arrived"]
        > 0.9
    )
    stored = xr.load_dataset(STORED / "networks_v1.nc")
    xr.testing.assert_equal(networks.to_dataset(), stored)
    stored.assign_attrs(format_version=4).to_netcdf(tmp_path / "later.nc")
    for name, message in (
        ("later.nc", "newer migrata"),
        ("sea.nc", "does not hold"),
        ("scenario.toml", "cannot be read"),
    ):
        with pytest.raises(InputError, match=message):
            migration.Networks.from_file(tmp_path / name)


def test_init_writes_a_scenario_that_runs(cli, tmp_path):
    path = tmp_path / "mine.toml"
    assert cli("init", path, "--with-ocean").status == 0
    assert cli("init", path).status == 2
    assert cli("simulate", path, "--out", tmp_path / "out", "--set", "behaviour.kind=straight").status == 0
    assert summary_of(tmp_path / "out")["arrived"] > 0.95


def test_demo(cli, tmp_path):
    ran = cli("demo", "--out", tmp_path)
    summary = summary_of(tmp_path)
    assert "Synthetic data" in ran.out and summary["synthetic"]
    assert summary["held_out"] and [first[:4] for first, _ in summary["training_dates"]] == [
        "2012",
        "2013",
        "2014",
        "2015",
    ]
    assert summary["arrived"] > 0.9 > 0.8 > summary["baselines"]["straight"]["arrived"]
    learning = pd.read_csv(tmp_path / "history.csv")["arrived"]
    assert learning.iloc[-1] > learning.iloc[0] + 0.1


def test_the_shared_scenarios_run_as_they_stand(cli, shared, tmp_path):
    assert cli("simulate", shared("scenarios/drift.toml"), "--out", tmp_path / "drift").status == 0
    assert summary_of(tmp_path / "drift")["fish_steps"] == 6 * 240
    assert cli("evolve", shared("scenarios/capelin.toml"), "--out", tmp_path / "capelin").status == 0
    summary = summary_of(tmp_path / "capelin")
    assert summary["fish"] == 16_000 and summary["arrived"] > 0.88
    arrivals = {name: figures["arrived"] for name, figures in summary["baselines"].items()}
    assert arrivals == pytest.approx({"passive": 0, "heading": 1, "straight": 1, "optimal": 1}, abs=0.005)


def test_simulate_on_real_fields_with_a_ragged_edge(cli, shared, tmp_path):
    ocean = shared("data/ocean/barents/arctic20_lonlat_5days.nc")
    changes = [f"ocean.files={ocean}", "time.start=2016-02-01T12:00:00Z", "time.end=2016-02-05T12:00:00Z"]
    changes += [
        "release={points=[[35, 72.2], [22, 71]]}",
        "fish.speed=1 m/s",
        'behaviour={kind="heading", bearing=180}',
    ]
    ran = cli("simulate", shared("scenarios/drift.toml"), "--out", tmp_path, *(f"--set={c}" for c in changes))
    assert ran.status == 0
    assert pd.read_csv(tmp_path / "final.csv")["status"].tolist() == ["left_domain", "at_sea"]


def test_a_stored_checkpoint_is_carried_on(tmp_path):
    ground = {"polygon": seas.box(2, 4, -2, 2)}
    swimmer = {"behaviour": {"kind": "network"}, "network__hidden": 2, "fish__speed": "0.5 m/s"}
    scenario = seas.scenario(step="6 h", ground=ground, evolution__generations=12, **swimmer)
    checkpoint = Path(shutil.copy(STORED / "checkpoint_v1.npz", tmp_path))
    with np.load(checkpoint) as stored:
        history = stored["0/history"]

    evolved = migration.evolve(scenario, ocean=seas.sea(), checkpoint=checkpoint)

    assert len(history) == 3 and evolved.history["generation"].iloc[-1] == 12
    np.testing.assert_array_equal(evolved.history.iloc[:3, 1:], history)
    assert evolved.summary()["arrived"] == 1


def test_stored_trajectories_and_posteriors_open():
    fixes = tracks.read(STORED / "trajectories_v1.nc").fixes
    assert fixes["lon"].tolist() == pytest.approx(1 + np.arange(5) * 0.1 * seas.DAY / seas.DEGREE)
    release = {"map": STORED / "posteriors_v1.nc", "layers": ["f"], "count": 500}
    with xr.open_dataset(STORED / "posteriors_v1.nc") as stored:
        middle = (stored["probability"] * stored["lat"]).sum().item()
        box = [(float(stored[axis].min()) - 1, float(stored[axis].max()) + 1) for axis in ("lon", "lat")]
    starts = seas.swim(seas.sea(lon=box[0], lat=box[1], spacing=0.5), days=1, release=release).final
    assert starts["start_lat"].mean() == pytest.approx(middle, abs=0.25)


def test_choices_may_be_in_any_case():
    typed = seas.scenario(transport={"coast": "Strand ", "scheme": "Euler"}, evolution__target="Plateau")
    assert (typed.transport.coast, typed.transport.scheme, typed.evolution.target) == (
        "strand",
        "euler",
        "plateau",
    )


def test_a_scenario_in_a_newer_format_is_refused():
    with pytest.raises(InputError, match="newer migrata"):
        seas.scenario(format_version=2)


def test_a_checkpoint_is_refused_once_a_value_that_the_rule_closes_over_changes(tmp_path):
    def evolve(offset):
        def rule(senses, parameters, memory):
            return parameters.bearing + offset

        keys = {"behaviour": {"kind": "custom", "parameters": {"bearing": [0, 180]}}, "fish__speed": "1 m/s"}
        search = {"generations": 1, "candidates": 4, "trials": 1}
        scenario = seas.scenario(ground__polygon=seas.box(2, 4, -2, 2), evolution=search, **keys)
        return migration.evolve(scenario, ocean=seas.sea(), rule=rule, checkpoint=tmp_path / "state.npz")

    assert evolve(0.0).parameters.equals(evolve(0.0).parameters)
    with pytest.raises(InputError, match="other settings"):
        evolve(10.0)
