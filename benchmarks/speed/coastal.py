"""Whole commands in synthetic, hourly 3-D archives, beside LADiM on ROMS and OceanTracker on a mesh.

Each is held to one core, and reads from the system's file cache. The archives take up to 7 GB of disk.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import netCDF4
import numpy as np
import pandas as pd
from scipy.spatial import Delaunay

from benchmarks import peers, released
from benchmarks.meshes import NZTM, PROJECTION
from benchmarks.speed import SCENARIOS, Row
from benchmarks.speed.commands import keep_to_one_core

COASTAL = SCENARIOS.parent / "coastal"
HOURS = 72
_CORNER, _WIDTH, _SIDE, _LEVELS = np.array([1_550_000, 5_400_000]), 200e3, 501, 20
# A process begins with its parent's peak memory, so a small one starts the command.
_MEASURING = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.megabytes:,.0f} MB"


def cost(command):
    """The wall time and the peak memory of a command, in an empty folder."""
    paths = {"PYTHONPATH": str(COASTAL), "MPLBACKEND": "agg"}
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [sys.executable, "-S", "-c", _MEASURING, *command],
            cwd=folder,
            env=os.environ | paths,
            capture_output=True,
            text=True,
            preexec_fn=keep_to_one_core,
        )
    if done.returncode:
        raise RuntimeError(done.stderr[-3000:])
    return Cost(*map(float, done.stdout.split()))


def simulate(folder):
    return [*released.present_python(), "-m", "migrata", "simulate", folder / "scenario.toml", "--out", "out"]


def in_turn(*commands, turns):
    """The quickest run of each."""
    laps = [[cost(command) for command in commands] for _ in range(turns)]
    return [min(each) for each in zip(*laps, strict=True)]


def _roms():
    """The module that writes the ROMS archive and its job."""
    spec = importlib.util.spec_from_file_location("roms", COASTAL / "roms.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def beside_ladim(deflated=False):
    python, roms = peers.install(), _roms()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        roms.write(folder / "roms.nc", HOURS + 2, deflated)

        def ladim(hours):
            files = folder / "roms.nc", folder / "release.rls"
            return [python, COASTAL / "ladim_run.py", *files, str(hours), "out.nc"]

        roms.write_job(folder, 1, 1000)
        in_turn(simulate(folder), ladim(1), turns=1)  # both compile
        for count, target, turns in ((10_000, 2, 3), (200_000, 10, 1)):
            roms.write_job(folder, HOURS, count)
            ours, theirs = in_turn(simulate(folder), ladim(HOURS), turns=turns)
            files = "deflated ROMS files" if deflated else "a ROMS archive"
            work = f"Three days in {files}, {count:,} particles, against LADiM"
            measured = f"{ours}; LADiM {theirs}"
            yield Row.at_least(work, measured, theirs.seconds / ours.seconds, 1 if deflated else target)
            if not deflated:
                yield Row.at_most("The same: memory", "", ours.megabytes / theirs.megabytes, 1.5)


def deflated():
    yield from beside_ladim(deflated=True)


def two_far_sites():
    roms = _roms()
    roms.ROWS, roms.COLUMNS = 600, 900
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        roms.write(folder / "roms.nc", 14)
        roms.write_job(folder, 12, 10_000)
        x, y = np.repeat([[40, 860], [60, 560]], 5000, axis=1) + np.random.default_rng(1).normal(
            0, 3, (2, 10_000)
        )
        lon, lat = roms.lon_lat(x, y)
        pd.DataFrame({"lon": lon, "lat": lat, "depth": 10.0}).to_csv(folder / "release.csv", index=False)
        (ours,) = in_turn(simulate(folder), turns=2)
    work = "Two sites at opposite corners of 900 x 600 x 35 nodes: memory, against 1 GB"
    yield Row.at_most(work, str(ours), ours.megabytes / 1000, 1)


def write_schism(path, records):
    """500,000 triangles and 20 levels in a closed box, with eddies that weaken with depth, and a tide."""
    side = np.linspace(0, _WIDTH, _SIDE)
    nodes = np.stack(np.meshgrid(side, side), axis=-1)
    nodes[1:-1, 1:-1] += np.random.default_rng(1).uniform(-0.3, 0.3, (_SIDE - 2, _SIDE - 2, 2)) * side[1]
    nodes = nodes.reshape(-1, 2)
    faces, (x, y) = Delaunay(nodes).simplices + 1, nodes.T * 20 * np.pi / _WIDTH
    floor = (100 + 30 * np.sin(x / 5) * np.cos(y / 4)).astype("f4")
    sigma = np.linspace(-1, 0, _LEVELS, dtype="f4")
    eddies = np.stack([np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y)], axis=-1).astype("f4")
    node, face, level = "nSCHISM_hgrid_node", "nSCHISM_hgrid_face", "nSCHISM_vgrid_layers"
    with netCDF4.Dataset(path, "w") as file:
        file.synthetic = "true"
        for name, size in {
            "time": None,
            node: len(nodes),
            face: len(faces),
            level: _LEVELS,
            "two": 2,
            "three": 3,
        }.items():
            file.createDimension(name, size)
        fixed = {
            "SCHISM_hgrid_node_x": ((node,), nodes[:, 0] + _CORNER[0]),
            "SCHISM_hgrid_node_y": ((node,), nodes[:, 1] + _CORNER[1]),
            "SCHISM_hgrid_face_nodes": ((face, "three"), faces),
            "depth": ((node,), floor),
            "node_bottom_index": ((node,), np.ones(len(nodes), "i4")),
            "time": (("time",), np.arange(records) * 3600.0),
        }
        for name, (dims, values) in fixed.items():
            file.createVariable(name, values.dtype, dims)[:] = values
        file["time"].units = "seconds since 2020-04-01 00:00:00"
        for record in range(records):
            tide = np.float32(np.cos(2 * np.pi * record / 12.42))
            height = np.full(len(nodes), tide / 2, "f4")
            changing = {
                "elev": ((node,), height),
                "wetdry_elem": ((face,), np.zeros(len(faces), "i4")),
                "zcor": ((node, level), height[:, None] + sigma * (floor + height)[:, None]),
                "hvel": (
                    (node, level, "two"),
                    eddies[:, None] * ((0.3 + 0.1 * tide) * np.exp(sigma))[:, None],
                ),
                "vertical_velocity": ((node, level), np.outer(eddies[:, 0], 1e-4 * sigma * (1 + sigma))),
            }
            for name, (dims, values) in changing.items():
                if not record:
                    chunks = 1, *values.shape
                    file.createVariable(name, values.dtype, ("time", *dims), chunksizes=chunks)
                file[name][record] = values


def write_mesh_job(folder, hours, count):
    """The top 20 m round 100 farms that lie all over the mesh."""
    rng = np.random.default_rng(1)
    places = _CORNER + rng.uniform(0.1, 0.9, (100, 2))[np.arange(count) % 100] * _WIDTH
    places = places + rng.normal(0, 1200, (count, 2))
    depth = rng.uniform(1, 20, count)
    np.save(folder / "starts.npy", np.column_stack([places, -depth]))
    lon, lat = NZTM(*places.T, inverse=True)
    pd.DataFrame({"lon": lon, "lat": lat, "depth": depth}).to_csv(folder / "release.csv", index=False)
    end = np.datetime64("2020-04-01T00:00:00") + np.timedelta64(hours, "h")
    (folder / "scenario.toml").write_text(
        f'ocean = {{ files = "hindcast/schism.nc", projection = "{PROJECTION}" }}\n'
        f'time = {{ start = 2020-04-01T00:00:00Z, end = {end}Z, step = "10 min" }}\n'
        'release.file = "release.csv"\noutput.every = "6 h"\n'
    )


def beside_oceantracker():
    python, script = peers.install(), Path(peers.__file__).with_name("oceantracker_script.py")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "hindcast").mkdir()
        write_schism(folder / "hindcast/schism.nc", HOURS + 2)
        for hours, count in ((1, 1000), (HOURS, 200_000)):  # both compile in the first
            write_mesh_job(folder, hours, count)
            oceantracker = [python, script, folder / "hindcast", folder / "starts.npy", str(hours)]
            ours, theirs = in_turn(simulate(folder), oceantracker, turns=1)
    work = "Three days on 500,000 triangles and 20 levels, 200,000 particles, against OceanTracker"
    yield Row.at_least(work, f"{ours}; OceanTracker {theirs}", theirs.seconds / ours.seconds, 10)
