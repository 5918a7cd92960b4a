"""`sweep`: one scenario run over lists of values and seeds, to one tidy table."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, counted
from migrata.core.progress import Progress, silent
from migrata.io import runs
from migrata.migration.behaviour.rules import Rule
from migrata.migration.cluster import Scheduler
from migrata.migration.scenario import Scenario
from migrata.migration.seasons.jobs import Job, run_jobs
from migrata.migration.simulation.connectivity import Connectivity, Links
from migrata.migration.simulation.wording import (
    amount_text,
    arrival_text,
    interval_text,
    percent,
    period_text,
)
from migrata.migration.sweeps.measures import Rows, inputs_of, measure, run_keys
from migrata.migration.sweeps.plan import Run, SweepPlan, describe
from migrata.ocean import Ocean
from migrata.report import Result
from migrata.stats.intervals import mean_interval, wilson
from migrata.stats.shares import equivalent_count

_MOST_LINES = 12
_WITH_INTERVALS = (
    "arrived",
    "median_days",
    "displacement_km",
    "survey_distance_km",
    "survey_overlap",
    "animal_days",
)
_NOT_AVERAGED = (
    "seed",
    "fish",
    "effective_fish",
    "arrived_low",
    "arrived_high",
    "animal_days_low",
    "animal_days_high",
    "synthetic",
    "error",
)


def sweep(
    scenario: Scenario,
    plan: SweepPlan | Mapping[str, Any] | str | Path,
    *,
    ocean: Ocean | None = None,
    rule: Rule | None = None,
    threads: int | None = None,
    finished: str | Path | None = None,
    scheduler: Scheduler = None,
    progress: Progress = silent,
) -> "Sweep":
    """Run a scenario over lists of values and seeds.

    A behaviour that leaves something open is evolved in each run. One that fails gets a row with its `error`.

    Args:
        scenario: What is varied.
        plan: What to vary: a plan, the same as a mapping, or its TOML file.
        ocean: An open ocean, in place of the scenario's files.
        rule: A custom behaviour, in place of the scenario's.
        threads: How many each run uses. Default: every core, or one on a cluster.
        finished: A folder in which each run is kept as it ends. It is not done again while its settings, its
            rule and the contents of its files stay the same.
        scheduler: The address or client of a Dask scheduler, to share out the runs.
        progress: Called with a task's name, the work done and its total.

    Returns:
        A row for each run, and the means over seeds with 95% intervals.

    Example:
        >>> plan = {"vary": {"fish.speed": ["0.2 m/s", "0.4 m/s"]}, "seeds": 3}
        >>> migration.sweep(scenario, plan).means
    """
    plan = SweepPlan.of(plan)
    planned = plan.runs(scenario)
    if ocean and any(run.scenario.ocean != scenario.ocean for run in planned):
        raise InputError("The plan changes [ocean], but an open ocean was given in its place. Leave one out.")
    store = runs.FinishedRuns(finished) if finished else None
    keys = list(run_keys((run.scenario for run in planned), plan.by, ocean, rule)) if store else []
    kept = [store.load(key) for key in keys if store] or [None] * len(planned)
    results: list[Rows | None] = [run["rows"] if run else None for run in kept]
    waiting = [number for number, rows in enumerate(results) if rows is None]
    jobs = [Job(planned[number].scenario, partial(measure, plan.by, rule)) for number in waiting]
    errors = []
    reused = len(planned) - len(waiting)
    progress("Sweeping", reused, len(planned))
    ended = run_jobs(jobs, ocean=ocean, threads=threads, scheduler=scheduler, progress=progress)
    for done, (job, result) in enumerate(ended, start=reused + 1):
        number = waiting[job]
        if isinstance(result, Exception):
            errors.append(result)
            cause = "" if isinstance(result, InputError) else f"{type(result).__name__}: "
            result = [{"error": f"{cause}{result}"}]
        elif store:
            store.save(keys[number], {"run": planned[number].labels, "rows": result})
        results[number] = result
        progress("Sweeping", done, len(planned))
    if len(errors) == len(planned):
        raise errors[0]
    connectivity = _connectivity(planned, results)
    exposure = _exposure(planned, results)
    notes = dict.fromkeys(note for rows in results for row in rows or () for note in row.pop("notes", ()))
    table = pd.DataFrame(
        [run.labels | row for run, rows in zip(planned, results, strict=True) for row in rows or ()]
    )
    inputs = dict.fromkeys(path for run in planned for path in inputs_of(run.scenario, ocean))
    table = _tidied(table, plan)
    return Sweep(
        settings={"scenario": scenario.to_dict(), "plan": plan.to_dict()},
        inputs=list(inputs),
        notes=[*_of_other_releases(store), *notes][:_MOST_LINES],
        synthetic=bool(table["synthetic"].any()),
        scenario=scenario,
        plan=plan,
        runs=table,
        connectivity=connectivity,
        exposure=exposure,
        reused=reused,
        has_ground=any(run.scenario.ground and run.scenario.ground.absorbs for run in planned),
    )


def _of_other_releases(store: runs.FinishedRuns | None) -> list[str]:
    count = store.count_of_other_releases() if store else 0
    note = (
        f"The folder of finished runs holds {counted(count, 'run')} from another release of migrata, whose "
        "figures may differ. That work was not used, and is left as it was."
    )
    return [note] if count else []


def _connectivity(planned: list[Run], results: list[Rows | None]) -> Connectivity | None:
    """From the links of the runs, which are taken out of their rows."""
    linked = [
        (run, rows[0].pop("links"))
        for run, rows in zip(planned, results, strict=True)
        if rows and "links" in rows[0]
    ]
    if not linked:
        return None
    times = [run.scenario.time for run, _ in linked]
    # Years count from the first start, so that a season which crosses New Year is one year.
    first = min(time.start for time in times)
    years = [time.start.year - (f"{time.start:%m%d}" < f"{first:%m%d}") for time in times]
    return Connectivity(
        [Links.from_dict(links) for _, links in linked],
        pd.DataFrame([run.labels for run, _ in linked]),
        np.array([run.labels.get("year", year) for (run, _), year in zip(linked, years, strict=True)]),
        period_text(*(moment for time in times for moment in (time.start, time.end))),
    )


def _exposure(planned: list[Run], results: list[Rows | None]) -> pd.DataFrame | None:
    """Each run's pairs after its labels. They are taken out of its rows."""
    parts = [
        pd.DataFrame(run.labels | rows[0].pop("exposure"))
        for run, rows in zip(planned, results, strict=True)
        if rows and "exposure" in rows[0]
    ]
    figures = dict.fromkeys(("animal_days", "low", "high", "days_per_animal"), float)
    return pd.concat(parts, ignore_index=True).astype(figures) if parts else None


def _tidied(table: pd.DataFrame, plan: SweepPlan) -> pd.DataFrame:
    error = (table.pop("error") if "error" in table else pd.Series(index=table.index)).astype("str")
    if "release_day" in table:
        table["release_day"] = table["release_day"].astype("Int64")
    figures = table.columns.difference([*plan.factors, "seed", plan.by, "synthetic"], sort=False)
    kinds = {name: "Int64" if name in ("fish", "generations") else float for name in figures}
    return table.astype(kinds | {"synthetic": "boolean"}).assign(error=error)


@dataclass(frozen=True, eq=False, kw_only=True)
class Sweep(Result):
    """The runs of a sweep.

    Attributes:
        runs: A row for each run, or for each group of its fish.
        connectivity: With several grounds, the matrix of each run, their mean, and what follows.
        exposure: With grounds that absorb nobody, each run's animal-days from each site in each ground.
        reused: How many runs had been finished before.
    """

    scenario: Scenario
    plan: SweepPlan
    runs: pd.DataFrame
    connectivity: Connectivity | None
    exposure: pd.DataFrame | None
    reused: int
    has_ground: bool

    @property
    def factors(self) -> list[str]:
        return [*self.plan.factors, *([self.plan.by] if self.plan.by else [])]

    @property
    def seed(self) -> int:
        return self.scenario.seed

    @property
    def failed(self) -> pd.DataFrame:
        return self.runs.loc[self.runs["error"].notna(), [*self.plan.factors, "seed", "error"]]

    @cached_property
    def means(self) -> pd.DataFrame:
        """Each setting's means over its seeds, with 95% intervals of the main figures."""
        good = self.runs[self.runs["error"].isna()]
        figures = good.columns.difference([*self.factors, *_NOT_AVERAGED], sort=False)
        rows = []
        for labels, seeds in good.groupby(self.factors, sort=False) if self.factors else [((), good)]:
            row = dict(zip(self.factors, labels, strict=True)) | {"seeds": len(seeds)}
            for name in figures:
                values = seeds[name].dropna().to_numpy(float)
                row[name] = values.mean() if len(values) else np.nan
                if name in _WITH_INTERVALS:
                    low, high = _interval(seeds) if name == "arrived" else mean_interval(values)
                    if name == "animal_days" and len(seeds) == 1:
                        low, high = seeds[["animal_days_low", "animal_days_high"]].iloc[0]
                    most = 1 if name in ("arrived", "survey_overlap") else None
                    row[f"{name}_low"], row[f"{name}_high"] = np.clip([low, high], 0, most)
            rows.append(row)
        return pd.DataFrame(rows)

    def figures(self) -> dict[str, Any]:
        return {
            "runs": len(self.runs[[*self.plan.factors, "seed"]].drop_duplicates()),
            "reused": self.reused,
            "failed": self.failed.to_dict("records"),
            "factors": self.factors,
            "means": self.means.to_dict("records"),
        }

    def answer(self) -> list[str]:
        summary = self.figures()
        reused = f", {self.reused:,} finished before" if self.reused else ""
        lines = [f"{summary['runs']:,} runs{reused}. Means over seeds, with 95% intervals:"]
        for row in self.means.head(_MOST_LINES).replace({np.nan: None}).to_dict("records"):
            figures = _arrival_line(row) if self.has_ground else _displacement_line(row)
            if row.get("animal_days") is not None:
                figures = _exposure_line(row)
            lines.append(f"  {describe({key: row[key] for key in self.factors})}: {figures}")
        if len(self.means) > _MOST_LINES:
            lines.append(f"  and {len(self.means) - _MOST_LINES:,} more settings")
        if self.connectivity:
            lines.append(_connectivity_line(self.connectivity))
        if failed := summary["failed"]:
            error = failed[0].pop("error")
            lines.append(f"{len(failed):,} failed. The first, at {describe(failed[0])}: {error}")
        return lines

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"runs.csv": self.runs, "means.csv": self.means}
        if self.exposure is not None:
            tables["exposure.csv"] = self.exposure
        if found := self.connectivity:
            tables |= {"connectivity.csv": found.mean, "connectivity_runs.csv": found.runs}
            tables |= {"sites.csv": found.sites, "dispersal.csv": found.dispersal}
            if by_key := {
                key: found.mean_by(key).melt(["site", "ground"], None, "setting", "share")
                for key in self.plan.factors
            }:
                tables["connectivity_by.csv"] = pd.concat(by_key, names=["key"]).reset_index("key")
        return tables


def _connectivity_line(found: Connectivity) -> str:
    connected = (found.mean["share"] > 0).sum()
    pairs = len(found.site_places) * len(found.ground_places)
    line = f"Connectivity: {connected:,} of {pairs:,} pairs are connected"
    homes = found.sites.dropna(subset="retention")
    if homes.empty:
        return line
    retention = interval_text(homes["retention"].min(), homes["retention"].max())
    roles = ", ".join(counted(int((homes["role"] == role).sum()), role) for role in ("source", "sink"))
    return f"{line}; retention {retention}; {roles}"


def _arrival_line(row: dict[Any, Any]) -> str:
    if row["arrived"] is None:
        return "released too late to tell"
    line = f"{arrival_text(row)} (share: {interval_text(row['arrived_low'], row['arrived_high'])})"
    if row.get("late") == 1:
        return f"so far, {line}; {percent(row['unfinished'])} could still have settled"
    return f"{line}, without the {percent(row['late'])} released too late" if row.get("late") else line


def _displacement_line(row: dict[Any, Any]) -> str:
    line = f"a median of {row['displacement_km']:.4g} km from the start"
    if row["displacement_km_low"] is None:
        return line
    return f"{line} ({row['displacement_km_low']:.4g} to {row['displacement_km_high']:.4g})"


def _exposure_line(row: dict[Any, Any]) -> str:
    line = f"{amount_text(row['animal_days'])} animal-days in the grounds"
    if row["animal_days_high"] is None:
        return line
    return f"{line} ({amount_text(row['animal_days_low'])} to {amount_text(row['animal_days_high'])})"


def _interval(seeds: pd.DataFrame) -> tuple[float, float]:
    """Over seeds, but no narrower than the number of fish allows, as when every seed gives 100%."""
    seeds = seeds.dropna(subset="arrived")
    share, low, high = seeds[["arrived", "arrived_low", "arrived_high"]].to_numpy().T
    if len(seeds) < 2:
        return (low[0], high[0]) if len(seeds) else (np.nan, np.nan)
    if "late" in seeds and (seeds["late"] == 1).any():  # more seeds tell nothing of the unfinished
        return low.mean(), high.mean()
    fish = equivalent_count(share, low, high).sum()
    of_fish = wilson(share.mean() * fish, fish)
    if "effective_fish" in seeds and "generations" not in seeds:
        # Only the particles differ between these seeds, and they are many where the seeds are few.
        return float(of_fish[0]), float(of_fish[1])
    of_seeds = mean_interval(share)
    return float(np.fmin(of_fish[0], of_seeds[0])), float(np.fmax(of_fish[1], of_seeds[1]))
