"""What a forecast service pays for carrying on and for a nest, and what it gains by a second worker.

Each is a whole command in a synthetic, hourly ROMS archive, by default of 500 x 400 x 35 nodes.
"""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import distributed
import netCDF4
import numpy as np
import tomli_w

from benchmarks.speed import Row
from benchmarks.speed.coastal import _roms, in_turn
from tests.migration.clusters import on_loopback

PARTICLES = 200_000
_NEST_CORNER = (200, 160)  # cells of the outer model
# The command as it would be if it kept no state and could not resume.
_KEEPING_NOTHING = """
import sys
from migrata.cli import main
from migrata.migration import simulate
module = sys.modules[simulate.__module__]
run = module.run_and_record
module.run_and_record = lambda *arguments, **_: run(*arguments)
main(sys.argv[1:])
"""


@contextlib.contextmanager
def _archive(hours, particles, shape=(400, 500)):
    with tempfile.TemporaryDirectory() as name:
        roms = _roms()
        roms.ROWS, roms.COLUMNS = shape
        roms.write(Path(name, "roms.nc"), hours + 1)
        roms.write_job(Path(name), hours, particles)
        yield Path(name)


def _job(folder, name, start="2020-04-01", end="2020-04-02", **ocean):
    """The arguments of a command."""
    scenario = {
        "ocean": {"files": "roms.nc", **ocean},
        "time": {"start": start, "end": end},
        "release": {"file": "release.csv"},
        "transport": {"diffusivity": "5 m2/s", "vertical_diffusivity": "0.001 m2/s"},
        "output": {"every": "6 h", "senses": ["degree_days"]},
    }
    (folder / f"{name}.toml").write_text(tomli_w.dumps(scenario))
    return ["simulate", folder / f"{name}.toml"]


def _migrata(*arguments, out="out"):
    return [sys.executable, "-m", "migrata", *arguments, "--out", out]


def carrying_on():
    with _archive(48, PARTICLES) as folder:
        subprocess.run(
            _migrata(*_job(folder, "first"), out=folder / "first"), check=True, capture_output=True
        )
        second = _job(folder, "second", "2020-04-02", "2020-04-03")
        plain, continued = in_turn(
            [sys.executable, "-c", _KEEPING_NOTHING, *second, "--out", "out"],
            _migrata(*second, "--continue", folder / "first"),
            turns=4,
        )
    work = f"A day of {PARTICLES:,} particles, continued and saved, against one that keeps nothing"
    yield Row.at_most(work, f"{continued}; {plain}", continued.seconds / plain.seconds, 1.1)


def a_nest():
    """Of 160 m cells in the 800 m model, and all at sea. A nest's own records must be read too."""
    with _archive(24, PARTICLES) as folder:
        for rows, columns in ((200, 250), (400, 500)):
            fine = _roms()
            fine.CORNER = np.add(fine.CORNER, np.multiply(_NEST_CORNER, fine.METRES))
            fine.METRES /= 5
            fine.ROWS, fine.COLUMNS = rows, columns
            fine.write(folder / "fine.nc", 25)
            with netCDF4.Dataset(folder / "fine.nc", "a") as file:
                file["mask_rho"][:] = 1
            plain, nested = in_turn(
                _migrata(*_job(folder, "plain")),
                _migrata(*_job(folder, "nested", nests=[{"files": "fine.nc"}])),
                turns=3,
            )
            work = (
                f"A day of {PARTICLES:,} particles with a nest of {columns} x {rows} x 35 nodes, against none"
            )
            yield Row.at_most(work, f"{nested}; {plain}", nested.seconds / plain.seconds, 1.3)


def two_workers(particles=500_000, days=25, shape=(200, 250)):
    """The workers, the scheduler and the command share this machine's cores.

    Each worker reads the fields for itself, so the gain falls as the grid grows beside the particles.
    """
    cluster = on_loopback(1)
    with _archive(24, particles, shape) as folder, cluster, distributed.Client(cluster) as client:
        job = [*_job(folder, "long", time="cyclic"), "--scheduler", cluster.scheduler_address]
        seconds = {}
        for workers in (1, 2):
            cluster.scale(workers)
            client.wait_for_workers(workers)
            for end in ("2020-04-01T01:00", f"2020-04-{1 + days:02}"):  # the first loads the compiled code
                changes = ["--set", f"time.end={end}", "--set", "output.every=5 d", "--overwrite"]
                began = time.perf_counter()
                subprocess.run(_migrata(*job, *changes, out=folder / "out"), check=True, capture_output=True)
                seconds[workers] = time.perf_counter() - began
    work = f"{days} days of {particles:,} particles in {shape[1]} x {shape[0]} x 35 nodes, on two workers"
    yield Row.at_least(work, f"{seconds[2]:.0f} s; {seconds[1]:.0f} s", seconds[1] / seconds[2], 1.7)


def all_three():
    for part in (carrying_on, a_nest, two_workers):
        yield from part()
