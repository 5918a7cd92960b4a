"""Fish-steps a second. Each rate is the best of several runs, and includes laying the fish out in tiles."""

import os
import platform
import subprocess
import sys
import time
from functools import partial

import numpy as np

from benchmarks import peers
from benchmarks.speed import SCENARIOS, Row, limits
from migrata import migration
from migrata.core import geometry
from migrata.migration.behaviour import behaviours
from migrata.migration.behaviour.network import Network
from migrata.migration.engine import NO_GENES, Engine, Meter, Steering
from migrata.migration.engine.tile import TILE
from migrata.migration.evolution.breed import breed
from migrata.migration.scenario.scenario import PAPER_SENSES
from migrata.migration.seasons import Seasons
from migrata.migration.world import World
from migrata.ocean import Ocean
from tests.migration import seas
from tests.migration.numpy_step import school_like
from tests.ocean import analytic

REPEATS, TURNS = 7, 7
PEER_STEPS, NUMPY_STEPS = 96, 80


def rate(engine, fish, steering, genomes=NO_GENES, repeats=REPEATS):
    """With the tallies of `simulate` for drifters, and all of them for swimmers."""
    rates, tallies = [], {} if steering.function else {"tallies": ("temperature_integral",)}
    for _ in range(repeats):
        engine.meter = meter = Meter()
        engine.swim(fish, steering, genomes, **tallies)
        rates.append(meter.fish_steps / meter.seconds)
    return max(rates)


def millions(steps_a_second):
    return f"{steps_a_second / 1e6:.3g} M steps/s"


def capelin(threads=1, **changes):
    changes = {key.replace("__", "."): value for key, value in changes.items()}
    return Engine(
        World.of(migration.Scenario.from_file(SCENARIOS / "capelin.toml", changes)), threads=threads
    )


def first_generation(threads=1, brief=True, **changes):
    """16,000 capelin, each with its own random network. If `brief`, for 20 days from one release."""
    changes |= {"release__waves": [], "time__end": "2016-01-30T12:00:00Z"} if brief else {}
    engine = capelin(threads, network__senses=PAPER_SENSES, **changes)
    network, shoal = Network.for_world(engine.world), engine.world.releases.draw(1)
    genomes = network.first_genomes(np.random.default_rng(1).random((len(shoal.fish), network.gene_count)))
    shoal.fish["genome"] = np.arange(len(genomes))
    return engine, network, genomes, shoal


def step_rate(engine, network, genomes, shoal):
    return rate(engine, shoal.fish, network.steering(engine.world), genomes)


def best_in_turn(*measures):
    """The best of each. They take turns, so that a slow spell of the machine falls on all alike."""
    return np.max([[measure() for measure in measures] for _ in range(TURNS)], axis=0)


def beside_peers():
    peers.install()
    scenario = migration.Scenario.from_file(SCENARIOS / "drift.toml", {"time.end": "2016-01-14T12:00:00Z"})
    file = scenario.ocean.files[0]
    lon, lat = peers.sea_starts(file, 100_000, seed=1)
    world = World.of(scenario.changed({"release": {"points": np.column_stack([lon, lat]).tolist()}}))
    engine, fish = Engine(world, threads=1), world.releases.draw(1).fish
    outcomes = engine.swim(fish, Steering())
    ends, ours, theirs = (
        world.ocean.grid.to_lonlat(outcomes["x"], outcomes["y"]),
        rate(engine, fish, Steering()),
        [],
    )
    for key, name in peers.PEERS.items():
        run = peers.run_peer(key, file, lon, lat, "2016-01-10T12:00", 3600, PEER_STEPS)
        apart = np.nanmedian(geometry.great_circle(*ends, run.lon, run.lat))
        theirs.append(run.steps_per_second)
        measured = f"{millions(theirs[-1])}; ends {apart:.0f} m from ours"
        yield Row(f"RK4 drift, {name} {run.version}", measured, f"ours is {ours / theirs[-1]:.0f}×")
    share = f"{ours * limits.DRIFT_FLOPS / limits.peak_flops():.0%} of peak arithmetic"
    yield Row.at_least(
        "RK4 drift, against the fastest peer", f"{millions(ours)}; {share}", ours / max(theirs), 36
    )


def _numpy_rate(engine, network, genomes, shoal):
    world, rng = engine.world, np.random.default_rng(1)
    rk4 = world.scenario.transport.scheme == "rk4"
    school = school_like(
        world, network, genomes, shoal, lambda step: rng.standard_normal((2, len(genomes)), "f4")
    )
    began = time.perf_counter()
    for _ in range(NUMPY_STEPS - 1):
        school.step(21600, 100, rk4)
    return len(genomes) * (NUMPY_STEPS - 1) / (time.perf_counter() - began)


def beside_numpy():
    target, suffix = (13, ", AVX2 only") if os.environ.get("NUMBA_CPU_NAME") == "haswell" else (20, "")
    for scheme in ("euler", "rk4"):
        case = first_generation(evolution__preset="paper", transport__scheme=scheme)
        ours, plain = best_in_turn(partial(step_rate, *case), partial(_numpy_rate, *case))
        measured = f"{millions(ours)}; NumPy {millions(plain)}"
        yield Row(
            f"Whole network step, {scheme}{suffix}",
            measured,
            f"{ours / plain:.1f}×",
            f"{target}×",
            ours >= target * plain,
        )
    if not suffix:
        yield from _bounds(*case)


def _bounds(engine, network, genomes, shoal):
    """What holds the RK4 step back: arithmetic, the weights, and the scattered reading of the fields."""
    huddled = shoal._replace(fish=shoal.fish.copy())
    huddled.fish["speed"] = 0
    ours, cached, peak, weights = best_in_turn(
        partial(step_rate, engine, network, genomes, shoal),
        partial(step_rate, engine, network, genomes, huddled),
        limits.peak_flops,
        partial(limits.weights_a_second, 4 * TILE * network.gene_count),
    )
    flops = ours * limits.network_flops(6, 18, 8)
    yield Row(
        "Its arithmetic", f"{flops / 1e9:.0f} of {peak / 1e9:.0f} Gflop/s", f"{flops / peak:.0%} of the peak"
    )
    share = f"{ours * network.gene_count / weights:.0%} of its time"
    yield Row("Reading its weights from the cache, alone", millions(weights / network.gene_count), share)
    yield Row("The same step on fish that stay together", millions(cached), f"{cached / ours:.1f}× as fast")


def with_only_avx2():
    if platform.machine().lower() in ("x86_64", "amd64"):
        target = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
        target["NPY_DISABLE_CPU_FEATURES"] = "X86_V4 AVX512_ICL AVX512_SPR"
        command = [sys.executable, "-m", "benchmarks.speed", "network"]
        printed = subprocess.run(
            command, env=os.environ | target, stdout=subprocess.PIPE, text=True, check=True
        )
        yield from printed.stdout.splitlines()[4:]


def _breeding_rate(world):
    seasons = Seasons.of(world.scenario, world.ocean, threads=1)
    breed(seasons)
    return seasons.work.fish_steps / seasons.work.seconds


def of_evolution():
    presets = {"default": {"target": "plateau"}, "paper": {"generations": 10, "target": 1}}
    for preset, settings in presets.items():
        world = capelin(evolution={"preset": preset, "populations": "shared", **settings}).world
        whole = partial(step_rate, *first_generation(evolution__preset=preset))
        breeding, stepping = best_in_turn(partial(_breeding_rate, world), whole)
        share = breeding / stepping
        yield Row(
            f"Generations, {preset} preset",
            millions(breeding),
            f"{share:.0%} of its whole step",
            "70%",
            share >= 0.7,
        )
    winter = partial(step_rate, *first_generation(brief=False, evolution__preset="paper"))
    breeding, stepping = best_in_turn(partial(_breeding_rate, world), winter)
    work = "The paper's step over its whole winter, without breeding"
    yield Row(work, millions(stepping), f"its generations run at {breeding / stepping:.0%} of this")


def on_two_threads():
    one, two = best_in_turn(
        *(partial(step_rate, *first_generation(n, evolution__preset="paper")) for n in (1, 2))
    )
    yield Row(
        "Two threads, network step", millions(two), f"{two / one:.2f}× one thread", "1.8×", two >= 1.8 * one
    )


def on_other_grids():
    flow = {
        "east": lambda x, y, t: 0.2 * np.sin(3 * y + t / 1e5),
        "north": lambda x, y, t: 0.2 * np.cos(x),
        "km": 4,
    }
    release = {"polygon": seas.box(14, 26, 71.5, 74.5), "count": 100_000}
    scenario, measures = seas.scenario(days=4, release=release), {}
    for build in (analytic.regular, analytic.polar_stereographic, analytic.roms):
        world = World.of(scenario, Ocean.from_dataset(build(**flow, seconds=np.arange(5) * 86400)))
        measures["C" if world.ocean.c_grid else world.ocean.grid.kind] = partial(
            rate, Engine(world, threads=1), world.releases.draw(1).fish, Steering()
        )
    rates = dict(zip(measures, best_in_turn(*measures.values()), strict=True))
    for kind in list(rates)[1:]:
        share = rates[kind] / rates["regular"]
        yield Row(
            f"RK4 drift, {kind} grid",
            millions(rates[kind]),
            f"{share:.0%} of a regular grid",
            "80%",
            share >= 0.8,
        )


def _up_the_gradient(senses, parameters, memory):
    return senses.gradient_bearing


def of_a_custom_rule():
    engine = capelin()
    world = engine.world
    fish = world.releases.draw(1).fish
    both = (
        behaviours.fixed_rule(world, "gradient").steering,
        behaviours.custom_steering(world, _up_the_gradient),
    )
    built_in, own = best_in_turn(*(partial(rate, engine, fish, steering) for steering in both))
    yield Row(
        "A user's own gradient rule",
        millions(own),
        f"{own / built_in:.0%} of the built-in one",
        "80%",
        own >= 0.8 * built_in,
    )
