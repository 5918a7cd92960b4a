"""`paper`: every experiment of Alrabeei, Rahman and Subbey, on any scenario of the Barents Sea."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, command
from migrata.core.progress import Progress, silent
from migrata.io import runs
from migrata.migration.cluster import Scheduler
from migrata.migration.experiments.compare import compare
from migrata.migration.experiments.compare_result import Comparison
from migrata.migration.experiments.paper_figures import CROSSING, figures_of, shown
from migrata.migration.scenario import Scenario
from migrata.migration.sweeps.plan import SweepPlan
from migrata.migration.sweeps.sweep import Sweep, sweep
from migrata.ocean import Ocean
from migrata.report import Result

PLANS: dict[str, dict[str, Any]] = {
    "start-latitude": {"vary": {"start_latitude": [74, 76]}},
    "start-date": {"set": {"start_day": [5, 13, 21, 29, 37]}, "by": "release_day"},
}


def paper(
    scenario: Scenario,
    *,
    ocean: Ocean | None = None,
    seeds: int | list[int] = 3,
    threads: int | None = None,
    finished: str | Path | None = None,
    scheduler: Scheduler = None,
    progress: Progress = silent,
) -> "PaperExperiments":
    """Compare the behaviours, and move the start in latitude and in date. Networks are always evolved anew.

    Args:
        scenario: One of the Barents Sea, with release points, a ground and at least 38 days.
        ocean: An open ocean, in place of the scenario's files. It must have a temperature.
        seeds: A list, or a count up from the scenario's seed.
        threads: How many to use; by default, every core. It changes no result.
        finished: A folder that keeps the sweeps' finished runs, as for `sweep`.
        scheduler: The address of a Dask scheduler, or a client, for the sweeps.
        progress: Called with a task's name, the work done and the total.

    Returns:
        Each of the paper's findings beside ours, with the comparison and the two sweeps behind them.

    Example:
        >>> capelin = migration.init("capelin.toml", with_ocean=True)
        >>> quick = {"release.count": 5, "evolution": {"preset": "paper", "generations": 1}}
        >>> repeated = migration.paper(capelin.changed(quick), seeds=1)
        >>> repeated.findings[["experiment", "paper", "ours", "agrees"]]
    """
    scenario = scenario.changed({"behaviour": {"kind": "network"}})
    lon, lat = np.reshape(scenario.release.points or [0, 0], (-1, 2)).T
    _require(
        scenario.ground and ((lon > 0) & (lon < 70) & (lat > 68) & (lat < 82)).all(),
        "a ground, and release.points within 68-82 N, 0-70 E",
    )
    plans = {name: SweepPlan.from_dict(plan | {"seeds": seeds}, source=name) for name, plan in PLANS.items()}
    for plan in plans.values():
        plan.runs(scenario)
    ocean = ocean or Ocean.open(scenario.ocean)
    ocean.require("temperature")
    for latitude in PLANS["start-latitude"]["vary"]["start_latitude"]:
        at_sea = ocean.sea_and_land(lon, np.full(len(lon), latitude))[0]
        _require(
            at_sea.all(),
            f"sea along {latitude} N at each release point's longitude, such as {lon[at_sea.argmin()]:g} E",
        )
    options: dict[str, Any] = {"ocean": ocean, "threads": threads, "progress": progress}
    sweeps = {
        name: sweep(scenario, plan, finished=finished, scheduler=scheduler, **options)
        for name, plan in plans.items()
    }
    objectives = ["temperature", "printed"]
    compared = compare(
        scenario, seeds=seeds, objectives=objectives, latitude=CROSSING, optimal=False, **options
    )
    failed = [error for each in sweeps.values() for error in each.failed["error"]]
    return PaperExperiments(
        settings=scenario.to_dict() | {"paper": {"seeds": compared.seeds}},
        notes=[
            *compared.notes,
            *(f"{len(failed)} runs failed, and are in no figure. The first: {error}" for error in failed[:1]),
        ],
        inputs=compared.inputs,
        synthetic=compared.synthetic,
        scenario=scenario,
        comparison=compared,
        sweeps=sweeps,
        failed=failed,
    )


def _require(met: object, need: str) -> None:
    if not met:
        raise InputError(
            f"The paper's experiments are set in the Barents Sea, and need {need}. For another sea, use "
            f"{command('compare', 'migration.compare')} and {command('sweep', 'migration.sweep')}."
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class PaperExperiments(Result):
    """The paper's findings beside ours.

    Attributes:
        comparison: The behaviours side by side.
        sweeps: Those of the start's latitude and date.
        failed: The error of each run that failed.
    """

    scenario: Scenario
    comparison: Comparison
    sweeps: dict[str, Sweep]
    failed: list[str]

    @property
    def seed(self) -> int:
        return self.comparison.seed

    @cached_property
    def findings(self) -> pd.DataFrame:
        """A row for each of the paper's findings: what it says, our figure, and whether they agree."""
        return figures_of(self.comparison, self.sweeps["start-latitude"], self.sweeps["start-date"])

    def figures(self) -> dict[str, Any]:
        return {
            "preset": self.scenario.evolution.preset,
            "seeds": self.comparison.seeds,
            "failed": self.failed,
            "figures": self.findings.to_dict("records"),
            "behaviours": self.comparison.figures()["behaviours"],
        }

    def answer(self) -> list[str]:
        lines = ["Our figures, and the paper's:"]
        for row in self.findings.to_dict("records"):
            differs = " [differs]" if row["agrees"] is False else ""
            lines.append(
                f"  {row['experiment']}, {row['measure']}: {shown(row)}; paper: {row['paper']}{differs}"
            )
        return lines

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"figures.csv": self.findings}

    def write(self, run: runs.RunFolder) -> None:
        """Each experiment also gets a whole run folder of its own, within this one."""
        for name, part in {"compare": self.comparison, **self.sweeps}.items():
            part.save(run.path(name))
