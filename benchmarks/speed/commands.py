"""Whole commands, start to finish, beside a Parcels script and the last release. Each is held to one core."""

import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks import peers, released, tables
from benchmarks.speed import SCENARIOS, Row

OCEAN = SCENARIOS.parent / "data/ocean/barents/winter_composite.nc"


def keep_to_one_core():
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def seconds(command, environment=os.environ, cold=False):
    """The wall time of a command in an empty folder; with `cold`, with an empty compile cache too."""
    with tempfile.TemporaryDirectory() as folder:
        environment = dict(environment) | ({"NUMBA_CACHE_DIR": f"{folder}/cache"} if cold else {})
        began = time.perf_counter()
        subprocess.run(
            command, check=True, capture_output=True, cwd=folder, env=environment, preexec_fn=keep_to_one_core
        )
        return time.perf_counter() - began


def least_in_turn(*measures, turns=3):
    """The least of each, after a first turn that fills the caches."""
    laps = [[measure() for measure in measures] for _ in range(turns + 1)]
    return [min(each) for each in zip(*laps[1:], strict=True)]


def both_versions(*arguments, turns=2, **how):
    """Seconds of a command: now, and in the last release."""
    command = ["-m", "migrata", *map(str, arguments), "--out", "out"]
    ours = partial(seconds, [*released.present_python(), *command], **how)
    return least_in_turn(
        ours, partial(seconds, [*released.python(), *command], released.environment(), **how), turns=turns
    )


def beside_release(work, times):
    work = f"{work}, against the last release"
    return Row.at_most(work, f"{times[0]:.1f} s; released {times[1]:.1f} s", times[0] / times[1], 1.1)


def beside_parcels():
    script = peers.parcels_script()
    for count, target in ((100_000, 5),):
        with tempfile.TemporaryDirectory() as folder:
            starts, (lon, lat) = Path(folder, "starts.csv"), peers.sea_starts(OCEAN, count, seed=1)
            pd.DataFrame({"lon": lon, "lat": lat}).to_csv(starts, index=False, float_format="%.5f")
            simulate = ["simulate", SCENARIOS / "drift.toml", f"--set=release.file={starts}", "--out", "out"]
            ours, theirs = least_in_turn(
                partial(seconds, [*released.present_python(), "-m", "migrata", *simulate]),
                partial(seconds, [*script, OCEAN, starts, "out.zarr", "2016-01-10T12:00", "10"]),
            )
        work = f"`simulate`, start to finish, {count:,} particles, against a Parcels script"
        yield Row.at_least(work, f"{ours:.2f} s; Parcels {theirs:.1f} s", theirs / ours, target)


def first_run():
    times = both_versions("simulate", SCENARIOS / "drift.toml", cold=True)
    yield beside_release("The first `simulate` after installing, which compiles", times)


def comparing():
    yield beside_release(
        "`compare` on capelin.toml", both_versions("compare", SCENARIOS / "capelin.toml", turns=1)
    )


def large_tables():
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = tables.reading(Path(folder, "releases.csv"))
        measured = f"{ours:.2f} CPU s; pyarrow {theirs:.2f}"
        yield Row.at_most(
            "Reading a release table of a million rows, against pyarrow", measured, ours / theirs, 3
        )
        times = both_versions("tracks", "describe", tables.write_fixes(Path(folder, "fixes.csv")), turns=1)
        yield beside_release("`tracks describe` on 2 million fixes", times)
