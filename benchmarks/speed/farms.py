"""What exposure and concentration add to a run, in the synthetic fjord of `migrata init --kind lice`."""

import tempfile
import time
import tomllib
from pathlib import Path

from benchmarks.speed import Row
from migrata import migration

TURNS = 3


def _seconds(*scenarios):
    """Of the processor, on one thread: the least for each, after a turn in which they compile."""

    def lap(scenario):
        began = time.process_time()
        result = migration.simulate(scenario, threads=1)
        result.tables()
        return time.process_time() - began

    for scenario in scenarios:
        lap(scenario.changed({"time.end": "2020-05-02"}))
    laps = [[lap(scenario) for scenario in scenarios] for _ in range(TURNS)]
    return [min(each) for each in zip(*laps, strict=True)]


def _in_a_layer(settings):
    """The cheapest step that there is, and every louse counts from its birth."""
    return {
        "ocean": {"files": settings["ocean"]["files"], "depth": "0-2 m"},
        "time": settings["time"] | {"step": "15 min", "substeps": True},
        "release": {key: value for key, value in settings["release"].items() if key != "depth"},
        "transport": {"diffusivity": "1 m2/s"},
        "ground": {"radius": "200 m", "absorbs": False},
        "output": {"concentration": "1 d"},
    }


def exposure():
    with tempfile.TemporaryDirectory() as folder:
        migration.init(folder, kind="lice")
        example = tomllib.loads(Path(folder, "scenario.toml").read_text(encoding="utf-8"))
        for work, settings in {"The example's 30 farms": example, "In a layer": _in_a_layer(example)}.items():
            plain = {key: value for key, value in settings.items() if key != "ground"}
            unmapped = {"output": {"concentration": "never"}}
            bare, exposed, mapped = _seconds(
                *(
                    migration.Scenario.from_dict(each, folder)
                    for each in (plain | unmapped, settings | unmapped, plain)
                )
            )
            for what, seconds in {"an exposure matrix": exposed, "daily maps": mapped}.items():
                measured = f"{seconds:.1f} s; without, {bare:.1f} s"
                yield Row.at_most(f"{work}: with {what}, against none", measured, seconds / bare, 1.3)
