"""The compiled step against the plain NumPy one, and what must not change its results."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from migrata import migration
from migrata.core import geometry
from migrata.migration.behaviour.network import Network
from migrata.migration.engine import Engine, Steering, forcing, frames, recording, run
from migrata.migration.engine.vectors.lanes import LANES
from migrata.migration.scenario.scenario import PAPER_SENSES
from migrata.migration.world import World
from tests.migration import seas
from tests.migration.numpy_step import counter_normals, school_like


def wavy_sea(**more):
    return seas.sea(
        lon=(0, 16),
        lat=(66, 72),
        east=lambda x, y, t: 0.2 * np.sin(2 * y + t / 3e5),
        north=lambda x, y, t: 0.1 * np.cos(x - t / 2e5),
        temperature=lambda x, y, t: 4 + np.sin(x / 2 + t / 1e5) + (70 - y),
        salinity=lambda x, y, t: 34 + 0.1 * x,
        **more,
    )


BUSY = {
    "points": [[7, 69], [9, 68.7]],
    "step": "6 h",
    "release__count": 150,
    "fish": {"length": "14-20 cm", "speed": "1.5-1.7 BL/s"},
    "transport__diffusivity": "100 m2/s",
    "ground__polygon": seas.box(0.5, 1.5, 66.2, 66.6),
    "behaviour__kind": "network",
}


@pytest.mark.parametrize(
    ("scheme", "heading", "chooses_speed"),
    [("euler", "eight", False), ("rk4", "continuous", False), ("rk4", "continuous", True)],
)
def test_whole_step_matches_numpy(scheme, heading, chooses_speed):
    shape = {"heading": heading, "chooses_speed": chooses_speed, "senses": PAPER_SENSES}
    world = World.of(seas.scenario(**BUSY, days=3, transport__scheme=scheme, network=shape), wavy_sea())
    network, shoal = Network.for_world(world), world.releases.draw(1)
    genomes = np.random.default_rng(1).normal(0, 0.6, (300, network.gene_count)).astype("f4")
    shoal.fish["genome"] = np.arange(300)
    outcomes = Engine(world).swim(shoal.fish, network.steering(world), genomes)
    reference = school_like(world, network, genomes, shoal, counter_normals(shoal.fish["key"]))
    for _ in range(12):
        reference.step(21600, 100, scheme == "rk4")
    ends = world.ocean.grid.to_lonlat(outcomes["x"], outcomes["y"])
    apart = geometry.great_circle(*ends, reference.lon, reference.lat)
    assert np.median(geometry.great_circle(*ends, shoal.lon, shoal.lat)) > 30_000
    assert np.median(apart) < 10
    assert np.quantile(apart, 0.95) < 60  # a near tie between two headings may send a few apart


def crowded(threads=1, **changes):
    """Fish that start at different times, meet a coast, arrive and die, so that tiles are repacked often."""
    keys = BUSY | {"days": 10, "ground__polygon": seas.box(5, 6, 68, 70), "fish__mortality": "0.05 per day"}
    keys["release__waves"] = [{"time": f"2020-01-0{day}T05:00:00Z", "share": 0.5} for day in (1, 3)]
    return seas.swim(wavy_sea(land=lambda x, y: y > 69.5), threads=threads, **keys | changes)


def assert_same(first, second):
    pd.testing.assert_frame_equal(first.final, second.final, check_exact=True)
    pd.testing.assert_frame_equal(first.fish, second.fish, check_exact=True)
    assert first.trajectories.identical(second.trajectories)


def test_threads_do_not_change_results():
    alone = crowded()
    assert {"arrived", "died", "at_sea"} <= set(alone.final["status"])
    assert_same(alone, crowded(threads=3))


def test_batches_and_streaming_do_not_change_results(monkeypatch):
    whole = crowded()
    monkeypatch.setattr(run, "BATCH_BYTES", 1)
    monkeypatch.setattr(recording, "TRAIL_BYTES", 1)
    monkeypatch.setattr(forcing, "RING_BYTES", 1)
    pieces = crowded()
    assert Engine(pieces.world, keep=False).models[0].forcing.streams
    assert_same(whole, pieces)


def test_one_more_fish_changes_no_other():
    more = crowded(release__count=151).final.drop(index=[150, 301], columns="id").reset_index(drop=True)
    pd.testing.assert_frame_equal(crowded().final.drop(columns="id"), more, check_exact=True)


def test_another_seed_changes_every_fish():
    first, second = crowded().final, crowded(seed=2).final
    assert (first["lon"] != second["lon"])[first["days"] > 0].all()


def test_fish_steps_are_those_really_taken():
    result = seas.swim(
        seas.sea(), [[1, 0], [2.5, 0]], **seas.heading(90), ground__polygon=seas.box(3, 4, -1, 1)
    )
    assert result.summary()["fish_steps"] == 120 + np.ceil(0.5 * seas.DEGREE / 0.5 / 3600)


@pytest.mark.parametrize("on_disk", [False, True])
def test_reused_fields_are_read_once(monkeypatch, on_disk):
    monkeypatch.setattr(frames, "fits_in_memory", lambda size: not on_disk)
    ocean, reads = wavy_sea(), []
    world = World.of(seas.scenario(**BUSY), ocean)
    read = ocean.read_at
    monkeypatch.setattr(ocean, "read_at", lambda *asked: reads.append(asked) or read(*asked))
    fish = world.releases.draw(1).fish
    engine = Engine(world)
    first, second = (engine.swim(fish, Steering()) for _ in range(2))
    assert len(reads) == len(set(reads)) == 6 * 3  # the currents and the temperature, but not the salinity
    assert (first == second).all()
    drifted = migration.simulate(seas.scenario(**BUSY | {"behaviour__kind": "passive"}), ocean=ocean)
    np.testing.assert_allclose(
        ocean.grid.to_lonlat(first["x"], first["y"])[0], drifted.final["lon"], atol=1e-7
    )


@pytest.mark.skipif("CI" not in os.environ, reason="it compiles the engine anew twice: set CI=1 to run it")
@pytest.mark.parametrize(
    "target", [{"NUMBA_CPU_NAME": "generic"}, {"MIGRATA_LANES": "16"}, {"MIGRATA_LANES": "8"}]
)
def test_other_processors(target):
    """No vector extensions at all, and the other width of block."""
    if target == {"MIGRATA_LANES": str(LANES)}:
        pytest.skip("this processor's own width, which every other test uses")
    here = Path(__file__)
    tests = [f"{here}::test_whole_step_matches_numpy", f"{here}::test_one_more_fish_changes_no_other"]
    tests += [str(here.with_name(name)) for name in ("test_maths.py", "test_coast.py")]
    command = [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", *tests]
    ran = subprocess.run(command, env=os.environ | target, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout
