"""The example scenario, and the whole job run on it in a synthetic sea."""

import tomllib
from importlib import resources

import xarray as xr

from migrata.core.progress import Progress, silent
from migrata.migration.evolution.evolve import Evolution, evolve
from migrata.migration.scenario import Scenario
from migrata.ocean import Ocean

_WINTERS = {2012: 60, 2013: 60, 2014: 60, 2015: 60, 2016: 91}  # days of each; the last is the example's own
_RESOLUTION = 1 / 8
_HARDER = {
    "time.end": "2016-02-29T12:00:00Z",
    "release.waves": [],
    "release.count": 250,
    "fish.speed": "0.75-0.85 BL/s",
}


def example_scenario() -> str:
    """A commented scenario to start from.

    Returns:
        Its text, in TOML.

    Example:
        >>> print(migration.example_scenario())
    """
    return resources.files("migrata.migration").joinpath("example.toml").read_text(encoding="utf-8")


def demo(*, seed: int = 1, threads: int | None = None, progress: Progress = silent) -> Evolution:
    """Evolve capelin in four winters of an idealised Barents Sea, and score them in a fifth.

    The sea is generated in code, and each winter has its own eddies and inflow. The fish are those of the
    example scenario, but slower and with less time, so that swimming straight often fails.

    Args:
        seed: Of the random numbers.
        threads: How many to use. By default, every core.
        progress: Called with a task's name, the work done and the total.

    Returns:
        The evolution, labelled synthetic.

    Example:
        >>> migration.demo().save("runs/demo")
    """
    from migrata.migration.synthetic.barents import synthetic_barents

    winters = []
    for year, days in _WINTERS.items():
        winters.append(synthetic_barents(year, days, _RESOLUTION))
        progress("Making synthetic winters", len(winters), len(_WINTERS))
    scenario = Scenario.from_dict(tomllib.loads(example_scenario()) | {"seed": seed, "ocean": {}})
    ocean = Ocean.from_dataset(xr.concat(winters, "time"))
    return evolve(scenario.changed(_HARDER), ocean=ocean, threads=threads, progress=progress)
