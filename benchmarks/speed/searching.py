"""Networks and the optimum, beside the last release. Each is timed in its own process, on one thread."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks import released
from benchmarks.speed import SCENARIOS, Row
from benchmarks.speed.commands import beside_release, keep_to_one_core, least_in_turn
from benchmarks.speed.rates import capelin, millions, rate
from migrata.migration.engine import following

_START = f"""
import time
from migrata import migration
scenario = migration.Scenario.from_file({str(SCENARIOS / "capelin.toml")!r})
"""
_EVOLVING = """
changes = {"evolution.populations": "shared", "evolution.target": "plateau"}
summary = migration.evolve(scenario.changed(changes), threads=1).summary()
print(summary["seconds"]["run"] / summary["fish_steps"])
"""
_SOLVING = """
from migrata.migration.engine import Engine
from migrata.migration.optimal.solve import solve
from migrata.migration.world import World
prepared = Engine(World.of(scenario), threads=1)
began = time.perf_counter()
solve(prepared)
print(time.perf_counter() - began)
"""
_STEPPING = """
import pathlib, sys
sys.path.insert(0, {!r})
from benchmarks.speed import rates
rates.SCENARIOS = pathlib.Path.cwd()
case = rates.first_generation(evolution__preset="paper", transport__scheme="rk4")
print(1 / max(rates.step_rate(*case) for _ in range(rates.TURNS)))
"""


def _printed(python, script, environment=None):
    return float(
        subprocess.check_output(
            [*python, "-c", _START + script], env=environment, cwd=SCENARIOS, preexec_fn=keep_to_one_core
        )
    )


def _both(ours, theirs):
    now, then = partial(_printed, [sys.executable], ours), partial(_printed, released.python(), theirs)
    return least_in_turn(now, partial(then, released.environment()), turns=2)


def evolving():
    ours, theirs = _both(_EVOLVING, _EVOLVING)
    measured = f"{millions(1 / ours)}; released {millions(1 / theirs)}"
    yield Row.at_least("Fish-steps a second in default evolution", measured, theirs / ours, 0.9)
    engine = capelin()
    straight = rate(engine, engine.world.releases.draw(1).fish, following("ground_bearing"))
    work = "The same fish swimming straight, with no network and no breeding"
    yield Row(work, millions(straight), f"{straight * theirs:.3g}× released evolution")


def stepping():
    ours, theirs = _both(
        *(_STEPPING.format(str(root)) for root in (Path(__file__).parents[2], released.FOLDER))
    )
    measured = f"{millions(1 / ours)}; released {millions(1 / theirs)}"
    yield Row.at_least("Whole network step, rk4, against the release", measured, theirs / ours, 0.9)


def solving():
    yield beside_release("The optimum on capelin.toml", _both(_SOLVING, _SOLVING))
