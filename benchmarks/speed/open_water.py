"""What sub-steps cost where they are not needed: default runs in open water, beside the last release."""

import subprocess
from functools import partial

from benchmarks import released
from benchmarks.speed import SCENARIOS, Row
from benchmarks.speed.commands import keep_to_one_core, least_in_turn

_SCRIPT = """
import time
from migrata import migration
scenario = migration.Scenario.from_dict({{
    "ocean": {{"files": "../data/ocean/barents/winter_composite.nc"}},
    "time": {{"start": "2016-01-10T12:00:00Z", "end": "2016-01-30T12:00:00Z"}},
    "release": {{"polygon": [[24, 72], [40, 72], [40, 75], [24, 75]], "count": 100_000}},
}}).changed({keys!r})
migration.simulate(scenario.changed({{"release.count": 100}}), threads=1)
began = time.process_time()
migration.simulate(scenario, threads=1)
print(time.process_time() - began)
"""
_GROUND = {"ground.polygon": [[17, 69.6], [33, 69.6], [33, 71.4], [17, 71.4]]}
RUNS = {
    "drift": {},
    "dispersion to a ground": _GROUND | {"transport.diffusivity": "50 m2/s"},
    "swimming to a ground": _GROUND | {"behaviour.kind": "straight", "fish.speed": "0.2 m/s"},
}


def _seconds(python, keys, environment=None):
    command = [*python, "-c", _SCRIPT.format(keys=keys)]
    return float(
        subprocess.check_output(command, env=environment, cwd=SCENARIOS, preexec_fn=keep_to_one_core)
    )


def beside_release():
    for name, keys in RUNS.items():
        now, then = least_in_turn(
            partial(_seconds, released.present_python(), keys),
            partial(_seconds, released.python(), keys, released.environment()),
        )
        work = f"Open water with no step given, against the last release: {name}"
        yield Row.at_most(work, f"{now:.2f} s; released {then:.2f} s", now / then, 1.1)
