"""A real scheduler and worker processes, on this machine's loopback alone."""

import datetime as dt
import json
import os
import pickle
import shutil
import sys

import numpy as np
import pandas as pd
import psutil
import pytest
import shapely
import tomli_w
import xarray as xr

from migrata import migration
from migrata.core.errors import InputError
from migrata.migration.cluster.shipping import read_all
from migrata.migration.engine import Engine, Steering, forcing
from migrata.migration.world import World
from migrata.ocean import Ocean, open_ocean
from migrata.ocean.readers.cut import Cut
from tests.migration import seas
from tests.migration.clusters import on_loopback
from tests.migration.deep_sea import deep_sea
from tests.migration.test_continuing import LARVAE, SWIMMERS, assert_same, day, eddying, restless
from tests.migration.test_exposure import DEEP, LICE, assert_same_sums
from tests.migration.test_nests import eddying_nests
from tests.ocean.server import Server
from tests.ocean.test_selections import REAL

distributed = pytest.importorskip("distributed")
workers = pytest.importorskip("migrata.migration.cluster.workers")
on_cluster = pytest.importorskip("migrata.migration.simulation.on_cluster")

PLAN = {"vary": {"fish.speed": ["0.2 m/s", "0.3 m/s", "0.5 m/s"]}, "seeds": 4}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        on_loopback(2, local_directory=tmp_path_factory.mktemp("workers")) as cluster,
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
        evolution={"generations": 4, "train_on": "own"},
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
    register = distributed.Client.register_plugin
    load = workers.Shipment.load
    cuts = []

    def without_the_files(self, plugin):
        shutil.rmtree(scenario_file.parent)
        return register(self, plugin)

    def measured(self, name, goods, cut):
        load(self, name, goods, cut)
        cuts.append((cut.size, len(self.cargo[name])))

    monkeypatch.setattr(workers.Workers, "see", lambda self, ocean: False)
    monkeypatch.setattr(workers.Shipment, "load", measured)
    monkeypatch.setattr(distributed.Client, "register_plugin", without_the_files)
    remote = migration.sweep(scenario, PLAN, scheduler=client.scheduler.address)

    pd.testing.assert_frame_equal(remote.runs, serial.runs, check_exact=True)
    assert serial.runs["median_days"].nunique() > 6
    # Four fields on the six days that the runs use, of the eleven in the file, once for all twelve runs.
    [(cut, sent)] = cuts
    day = 4 * 41 * 41 * 4
    assert cut == 6 * day
    assert sent < 10 * day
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


def test_a_worker_trains_on_the_same_other_dates_beyond_a_gap(client, scenario_file):
    data = seas.dataset(days=24, east=lambda x, y, t: 0.2 * np.sin(6 * y + t / 3e5))
    data.drop_isel(time=[12, 13, 14]).to_netcdf(scenario_file.parent / "sea.nc")
    scenario = migration.Scenario.from_file(scenario_file, {"evolution.train_on": []})

    here, there = (migration.evolve(scenario, threads=1, scheduler=each) for each in (None, client))

    assert len(here.training_dates) == 2 and here.history["generation"].max() == 4
    pd.testing.assert_frame_equal(there.history, here.history)
    pd.testing.assert_frame_equal(there.final, here.final)


def test_a_sweep_is_held_out_on_workers_as_it_is_here(client, scenario_file):
    scenario = migration.Scenario.from_file(scenario_file, {"evolution.train_on": []})

    here, there = (
        migration.sweep(scenario, {"seeds": 2}, threads=1, scheduler=each) for each in (None, client)
    )

    pd.testing.assert_frame_equal(there.runs, here.runs, check_exact=True)
    assert not there.notes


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
    monkeypatch.setattr("migrata.migration.seasons.remote_jobs.SHIPMENT_BYTES", 1)
    monkeypatch.setattr(workers.Workers, "see", lambda self, ocean: False)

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
    for module in ("cluster.workers", "seasons.remote_jobs"):
        monkeypatch.delitem(sys.modules, f"migrata.migration.{module}", raising=False)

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


@pytest.mark.parametrize("case", ["larvae", "swimmers"])
def test_one_run_shared_among_workers_equals_the_run_here(case, client, monkeypatch):
    """With nests that exist only in this process, after an earlier day, and in many short stints."""
    deep = {"depths": [0, 5, 15, 40, 80], "floor": 80}
    keys, rule, depths = (LARVAE, None, deep) if case == "larvae" else (SWIMMERS, restless, {})
    scenario = seas.scenario(days=3, step=None, output__every="5 h", **keys)
    options = {"ocean": eddying_nests(**depths), "rule": rule}
    first = migration.simulate(scenario.changed({"time.end": day(1)}), **options)
    here = migration.simulate(scenario, **options, continue_from=first)
    monkeypatch.setattr(on_cluster, "STINT_SECONDS", 0)
    there = migration.simulate(scenario, **options, continue_from=first, scheduler=client)
    assert_same(there, here)
    xr.testing.assert_identical(there.trajectories, here.trajectories)
    xr.testing.assert_allclose(there.density, here.density)
    assert there.meter.fish_steps == here.meter.fish_steps


@pytest.mark.parametrize("sea", ["nests", "shoreline"])
def test_workers_sum_the_same_exposure_and_concentration(sea, client, tmp_path, monkeypatch):
    scenario = seas.scenario(days=3, step=None, **LICE)
    ocean = eddying_nests(**DEEP)
    if sea == "shoreline":
        (tmp_path / "land.geojson").write_text(shapely.to_geojson(shapely.Point(1.5, 0.15).buffer(0.14)))
        ocean = Ocean.from_dataset(eddying(**DEEP), shoreline=tmp_path / "land.geojson")
        scenario = scenario.changed(
            {"output.concentration.cell": "5 km", "transport.diffusivity": "smagorinsky"}
        )
    here = migration.simulate(scenario, ocean=ocean)
    monkeypatch.setattr(on_cluster, "STINT_SECONDS", 0)
    assert_same_sums(migration.simulate(scenario, ocean=ocean, scheduler=client), here)


def test_workers_that_see_the_files_read_them_and_one_may_die(
    client, scenario_file, cli, tmp_path, monkeypatch
):
    scenario_file.with_name("rule.py").write_text("def east(senses, parameters, memory):\n    return 90.0\n")
    rule = ["--set", "behaviour.kind=custom", "--set", "behaviour.file=rule.py"]
    assert cli("simulate", scenario_file, *rule, "--out", tmp_path / "here").status == 0
    client.wait_for_workers(2)
    results = workers.Tasks.results

    def after_a_death(self):
        psutil.Process(min(client.run(os.getpid).values())).kill()
        return results(self)

    monkeypatch.setattr(on_cluster, "read_all", None)
    monkeypatch.setattr(workers.Tasks, "results", after_a_death)
    there = ["--out", tmp_path / "there", "--scheduler", client.scheduler.address]
    assert cli("simulate", scenario_file, *rule, *there).status == 0
    for name in ("final.csv", "fish.csv"):
        assert (tmp_path / "there" / name).read_text() == (tmp_path / "here" / name).read_text()


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("source", ["{folder}/sea.zarr", "{server}/sea.zarr", "{server}/sea.nc"])
def test_a_store_or_a_part_of_a_servers_grid_serves_the_workers(source, client, tmp_path):
    sea = seas.dataset(lon=(-20, 40), lat=(-20, 20), spacing=0.25, days=3, east=lambda x, y, t: np.sin(y) / 3)
    sea.to_netcdf(tmp_path / "sea.nc", encoding={"time": {"dtype": "f8", "units": "days since 2020-01-01"}})
    sea.to_zarr(tmp_path / "sea.zarr")
    server = Server(tmp_path)
    try:
        files = source.format(folder=tmp_path, server=server.address)
        scenario = seas.scenario(
            days=2, ocean={"files": files}, release__count=50, transport__diffusivity="90 m2/s"
        )
        here = migration.simulate(scenario)
        assert here.world.ocean.is_part == ("server" in source)
        assert_same(migration.simulate(scenario, scheduler=client), here)
    finally:
        server.stop()


def test_a_school_is_not_shared_out(client):
    scenario = seas.scenario(school={"radius": "1 km"}, **seas.heading(90))
    with pytest.raises(InputError, match="workers cannot share them"):
        migration.simulate(scenario, ocean=seas.sea(), scheduler=client)


@pytest.mark.parametrize("depth", [None, "1 m"])
@pytest.mark.parametrize("name", REAL)
def test_a_cut_of_a_real_file_serves_a_run_as_the_file_does(name, depth, shared, monkeypatch):
    ocean = open_ocean(shared(f"data/{name}"), **REAL[name])
    if "east" not in ocean.fields:
        pytest.skip("it has no currents")
    if ocean.times and len(ocean.times) > 1:
        start, end = ocean.times[0], ocean.times[1]
    else:
        ocean = open_ocean(
            ocean.settings.files, **REAL[name] | {"time": "steady" if ocean.records == 1 else "cyclic"}
        )
        start, end = day(0), day(0) + dt.timedelta(hours=2)
    nodes = np.array(ocean.domain.points_at_sea(ocean.sea))
    release = {"points": nodes[:, [nodes.shape[1] // 2]].T.tolist(), "count": 20, "move_to_sea": "50 km"}
    release |= {"depth": "0 m"} if depth else {}
    scenario = seas.scenario(
        time={"start": start, "end": end}, release=release, transport__diffusivity="1 m2/s"
    )
    cut = Cut()
    shipment = workers.Shipment()
    with cut.being_taken():
        read_all(World.of(scenario, ocean))
    shipment.load("ocean", ocean, cut)
    monkeypatch.setattr(forcing, "SMALL_SEA", 0)
    worlds = [World.of(scenario, each) for each in (ocean, pickle.loads(shipment.cargo["ocean"]))]
    here, there = (Engine(each, keep=False).swim(each.releases.draw(1).fish, Steering()) for each in worlds)
    assert here.tobytes() == there.tobytes()


@pytest.mark.parametrize("given", ["as a folder", "as objects"])
def test_evolved_networks_go_on_among_workers_with_a_checkpoint(given, client, scenario_file, tmp_path):
    scenario = migration.Scenario.from_file(scenario_file, {"evolution.generations": 1})
    evolved = migration.evolve(scenario, threads=1)
    options = {"networks": evolved.networks}
    if given == "as a folder":
        evolved.save(tmp_path / "evolved")
        scenario = scenario.changed({"behaviour.networks": tmp_path / "evolved"})
        options = {}
    unbroken = migration.simulate(scenario, **options)
    first = migration.simulate(scenario.changed({"time.end": day(1)}), **options)
    options |= {"continue_from": first, "scheduler": client, "checkpoint": tmp_path / "checkpoint.npz"}
    assert_same(migration.simulate(scenario, **options), unbroken)


def test_workers_go_on_with_a_service_that_forgets(client):
    ground = {"radius": "20 km", "absorbs": False, "window": "0-0.4 d"}
    scenario = seas.scenario(days=3, release__rate="50 per day", ground=ground, output__history="0 d")
    options = {"ocean": Ocean.from_dataset(eddying())}
    options["continue_from"] = migration.simulate(scenario.changed({"time.end": day(2)}), **options)
    here = migration.simulate(scenario, **options)
    there = migration.simulate(scenario, **options, scheduler=client)
    assert len(there.final) == 100
    assert_same(there, here)
    np.testing.assert_array_equal(there.exposure.by_group, here.exposure.by_group)
