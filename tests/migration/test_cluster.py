"""A real scheduler and worker processes, on this machine's loopback alone."""

import json
import os
import shutil
import sys

import numpy as np
import pandas as pd
import psutil
import pytest
import tomli_w

from migrata import migration
from migrata.core.errors import InputError
from tests.migration import seas
from tests.migration.deep_sea import deep_sea

distributed = pytest.importorskip("distributed")

PLAN = {"vary": {"fish.speed": ["0.2 m/s", "0.3 m/s", "0.5 m/s"]}, "seeds": 4}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            scheduler_port=0,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path_factory.mktemp("workers"),
            silence_logs=50,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        processes = map(psutil.Process, [os.getpid(), *client.run(os.getpid).values()])
        listening = {
            link.laddr.ip for p in processes for link in p.net_connections() if link.status == "LISTEN"
        }
        assert listening == {"127.0.0.1"}
        yield client


@pytest.fixture
def scenario_file(tmp_path):
    """A scenario whose ocean, releases and ground are all files."""
    folder = tmp_path / "inputs"
    folder.mkdir()
    seas.dataset(north=lambda x, y, t: 0.1 * np.sin(3 * x + t / 1e5)).to_netcdf(folder / "sea.nc")
    (folder / "starts.csv").write_text("lon,lat\n1,0\n1.2,0.4\n1.1,-0.4\n")
    ring = seas.box(2, 3, -1, 1)
    (folder / "ground.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [[*ring, ring[0]]]}))
    scenario = seas.scenario(
        step="6 h",
        release={"file": "starts.csv", "count": 30},
        fish__speed="0.3 m/s",
        transport__diffusivity="200 m2/s",
        behaviour__kind="network",
        evolution__generations=4,
    ).to_dict()
    scenario["release"]["file"] = "starts.csv"
    scenario |= {"ocean": {"files": "sea.nc"}, "ground": {"file": "ground.geojson"}}
    (folder / "scenario.toml").write_text(tomli_w.dumps(scenario))
    return folder / "scenario.toml"


def test_a_sweep_equals_the_serial_one_though_workers_cannot_see_the_files(
    client, scenario_file, monkeypatch
):
    scenario = migration.Scenario.from_file(scenario_file)
    serial = migration.sweep(scenario, PLAN, threads=1)
    register, shipments = distributed.Client.register_plugin, []

    def without_the_files(self, plugin):
        shutil.rmtree(scenario_file.parent)
        shipments.append(plugin)
        return register(self, plugin)

    monkeypatch.setattr(distributed.Client, "register_plugin", without_the_files)
    remote = migration.sweep(scenario, PLAN, scheduler=client.scheduler.address)

    pd.testing.assert_frame_equal(remote.runs, serial.runs, check_exact=True)
    assert serial.runs["median_days"].nunique() > 6
    # The six days that the runs use, of the eleven in the file, for all twelve runs.
    assert [ocean.size for shipment in shipments for ocean in shipment.oceans.values()] == [
        2 * 6 * 4 * 41 * 41 * 4
    ]
    left = client.run(lambda dask_worker: [name for name in dask_worker.plugins if "migrata" in name])
    assert list(left.values()) == [[], []]


def test_populations_evolve_as_they_do_here(client, scenario_file, cli, tmp_path):
    years = ["--set", "evolution.train_on=[2020-01-01, 2020-01-03]", "--set", "evolution.score_on=2020-01-05"]
    here = cli("evolve", scenario_file, *years, "--out", tmp_path / "here", "--threads", 1)
    there = cli(
        "evolve", scenario_file, *years, "--out", tmp_path / "there", "--scheduler", client.scheduler.address
    )

    assert (here.status, there.status) == (0, 0)
    for name in ("history.csv", "final.csv", "seasons.csv"):
        assert (tmp_path / "there" / name).read_text() == (tmp_path / "here" / name).read_text()
    steps = [
        json.loads((tmp_path / out / "summary.json").read_text())["fish_steps"] for out in ("here", "there")
    ]
    assert steps[0] == steps[1]


def test_failures_and_several_oceans_are_as_in_a_serial_sweep(client, scenario_file, monkeypatch):
    folder = scenario_file.parent
    seas.dataset(east=0.1, depths=[0, 10, 50]).to_netcdf(folder / "deep.nc")
    (folder / "dive.csv").write_text("hour,depth_m\n0,5\n12,40\n")
    cases = {
        "as it is": {},
        "diving": {"ocean.files": "deep.nc", "fish.depth_curve": "dive.csv", "time.step": "3 h"},
        "no such file": {"ocean.files": "absent.nc"},
        "fails on the worker": {"network.senses": ["smell"]},
    }
    scenario, plan = (
        migration.Scenario.from_file(scenario_file),
        migration.SweepPlan.from_dict({"cases": cases}, folder),
    )
    monkeypatch.setattr("migrata.migration.cluster.remote.SHIPMENT_BYTES", 1)

    remote = migration.sweep(scenario, plan, scheduler=client)

    pd.testing.assert_frame_equal(
        remote.runs, migration.sweep(scenario, plan, threads=1).runs, check_exact=True
    )
    assert remote.failed["case"].tolist() == ["no such file", "fails on the worker"]


def test_a_sweep_equals_the_serial_one_when_a_worker_is_killed_midway(client, scenario_file):
    scenario = migration.Scenario.from_file(scenario_file)
    before, unfinished = client.run(os.getpid), []

    def kill_a_busy_worker(task, done, total):
        if task == "Sweeping" and done == 1:
            address, jobs = max(client.processing().items(), key=lambda item: len(item[1]))
            psutil.Process(before[address]).kill()
            unfinished.extend(jobs)

    remote = migration.sweep(scenario, PLAN, scheduler=client.scheduler.address, progress=kill_a_busy_worker)

    assert unfinished
    pd.testing.assert_frame_equal(
        remote.runs, migration.sweep(scenario, PLAN, threads=1).runs, check_exact=True
    )


def test_an_address_that_is_no_scheduler_is_refused():
    with pytest.raises(InputError, match="No Dask scheduler answers at 'nonsense://here'"):
        migration.sweep(seas.scenario(), {"seeds": 2}, ocean=seas.sea(), scheduler="nonsense://here")


def test_without_dask_the_message_names_the_extra(scenario_file, cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "migrata.migration.cluster.remote", raising=False)

    ended = cli(
        "sweep", scenario_file, "--seeds", 2, "--scheduler", "nonsense://here", "--out", tmp_path / "out"
    )

    assert ended.status == 2
    assert "pip install 'migrata[cluster]'" in ended.err


def test_animals_with_depth_mix_and_sink_as_they_do_here(client, tmp_path):
    deep_sea(spacing=1, diffusivity=0.01).to_netcdf(tmp_path / "deep.nc")
    scenario = seas.scenario(
        days=2,
        ocean={"files": tmp_path / "deep.nc"},
        release={"points": [[5, 63]], "count": 200, "depth": "20-120 m"},
        ground={"polygon": seas.box(4, 5.1, 63.05, 64)},
        transport__vertical_diffusivity="files",
    )
    serial = migration.sweep(scenario, {"seeds": 3}, threads=1)
    remote = migration.sweep(scenario, {"seeds": 3}, scheduler=client)
    pd.testing.assert_frame_equal(remote.runs, serial.runs, check_exact=True)
    assert serial.runs["median_days"].nunique() == 3
