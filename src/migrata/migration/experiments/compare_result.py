"""What `compare` gives back."""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from migrata.core.errors import counted, listing
from migrata.io import cf
from migrata.migration.experiments.compare_measures import over_seeds
from migrata.migration.scenario import Scenario
from migrata.migration.simulation.wording import arrival_text, percent, period_text
from migrata.migration.world import World
from migrata.report import Result
from migrata.stats.intervals import mean_interval

SCHOOL = "school"
ALONE = "alone"
"""The scenario's own behaviour, where that heeds its neighbours; and the same where it senses none."""
WIDE = 0.25
"""Where a share's interval over the seeds is wider than this, each seed's own share says more."""
_GAINS = {"arrived": ("the share arrived", 100, "points"), "median_days": ("the median time", 1, "days")}


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison(Result):
    """Behaviours side by side, on the same fish and noise.

    Attributes:
        held_out: Whether the fish were scored on other dates than those that trained them.
        training_dates: The first and last time of each period that did.
        runs: A row for each behaviour and seed.
        fish: Every fish under every behaviour, for the first seed.
        routes: A sample of those fish's routes.
        solver: How the optimum was solved, its error, and under "refused" why there is none.
    """

    scenario: Scenario
    world: World
    latitude: float
    held_out: bool
    training_dates: list[tuple[dt.datetime, dt.datetime]]
    runs: pd.DataFrame
    landed: pd.DataFrame  # by behaviour, seed and sector
    fish: pd.DataFrame
    over_dates: dict[str, list[dict[str, list[float] | None]]]  # each behaviour's intervals, by seed
    routes: xr.Dataset
    solver: dict[str, Any]

    @property
    def seeds(self) -> list[int]:
        return self.runs["seed"].unique().tolist()

    @property
    def seed(self) -> int:
        return self.seeds[0]

    @cached_property
    def behaviours(self) -> pd.DataFrame:
        """A row for each behaviour: every measure's mean over the seeds, and its 95% interval.

        On held-out dates, those of the share arrived and the median days cover the spread between dates too.
        """
        table = over_seeds(self.runs).set_index("behaviour")
        for name, by_seed in self.over_dates.items():
            for measure in ("arrived", "median_days"):
                if known := [ends for each in by_seed if (ends := each[f"{measure}_interval"])]:
                    low, high = np.mean(known, axis=0)
                    own = table.loc[name]
                    table.loc[name, f"{measure}_low"] = np.fmin(low, own[f"{measure}_low"])
                    table.loc[name, f"{measure}_high"] = np.fmax(high, own[f"{measure}_high"])
        return table.reset_index()

    @property
    def scored_on(self) -> str:
        """Whether the dates that scored the fish trained them, in words."""
        trained = listing([period_text(*period) for period in self.training_dates], 8)
        return f"held-out dates, after training on {trained}" if self.held_out else "the training dates"

    @cached_property
    def landings(self) -> pd.DataFrame:
        """For each behaviour and sector: the share of all fish that land there, and the median day of it."""
        return over_seeds(self.landed, by=("behaviour", "sector"))

    @cached_property
    def schooling(self) -> dict[str, dict[str, Any]]:
        """By measure, the schools' `gain` over the same fish alone, and its 95% `interval` over the seeds."""
        by_seed = self.runs.set_index(["behaviour", "seed"])[["arrived", "median_days"]].astype(float)
        if SCHOOL not in by_seed.index:
            return {}
        gains = (by_seed.loc[SCHOOL] - by_seed.loc[ALONE]).dropna(axis=1)
        # Seeds that agree exactly, as on 100%, show no spread to make an interval from.
        return {
            name: {"gain": own.mean(), "interval": list(mean_interval(own)) if own.nunique() > 1 else None}
            for name, own in gains.items()
        }

    @property
    def schooling_text(self) -> str:
        """`schooling` in words, or nothing."""
        parts = []
        for name, own in self.schooling.items():
            what, factor, unit = _GAINS[name]
            low, high = np.multiply(own["interval"] or [np.nan, np.nan], factor)
            interval = f" ({low:+.1f} to {high:+.1f})" if own["interval"] else ""
            parts.append(f"{what} by {own['gain'] * factor:+.1f} {unit}{interval}")
        return f"On these dates, schooling changed {' and '.join(parts)}." if parts else ""

    def figures(self) -> dict[str, Any]:
        behaviours = {}
        measures = self.runs.columns.drop(["behaviour", "seed", "fish", "equivalent_fish"], errors="ignore")
        for row in self.behaviours.replace({np.nan: None}).to_dict("records"):
            own = behaviours[row["behaviour"]] = {key: row[key] for key in measures}
            for key in measures:
                interval = [row[f"{key}_low"], row[f"{key}_high"]]
                own[f"{key}_interval"] = None if None in interval else interval
        return {
            "fish": int(self.runs["fish"].iloc[0]),
            "seeds": self.seeds,
            "latitude": self.latitude,
            "held_out": self.held_out,
            "behaviours": behaviours,
            "optimum": self.solver or {"refused": None},
            **({"schooling": self.schooling} if self.schooling else {}),
        }

    def spread_of(self, behaviour: str) -> str:
        """How sure a behaviour's share arrived is: its interval, or each seed's where they disagree."""
        low, high = self.behaviours.set_index("behaviour").loc[behaviour, ["arrived_low", "arrived_high"]]
        shares = self.runs.loc[self.runs["behaviour"] == behaviour, "arrived"]
        if high - low > WIDE and np.ptp(shares) > (WIDE / 2 if self.held_out else 0):
            return "by seed: " + ", ".join(map(percent, shares))
        return f"{percent(low)} to {percent(high)}"

    def answer(self) -> list[str]:
        figures = self.figures()
        lines = [f"{figures['fish']:,} fish, {counted(len(self.seeds), 'seed')}, scored on {self.scored_on}"]
        width = max(map(len, figures["behaviours"]))
        for name, own in figures["behaviours"].items():
            line = f"  {name:<{width}}  {arrival_text(own)} ({self.spread_of(name)})"
            ratio = own.get("over_optimum")
            lines.append(line + (f", {ratio:.2f} times the optimum" if ratio else ""))
        return [*lines, self.schooling_text] if self.schooling else lines

    def tables(self) -> dict[str, pd.DataFrame]:
        return {f"{name}.csv": getattr(self, name) for name in ("behaviours", "runs", "landings", "fish")}

    def grids(self) -> dict[str, xr.Dataset | Path]:
        return {"routes.nc": self.routes}


def routes_dataset(routes: dict[str, np.ndarray], times: np.ndarray, synthetic: bool) -> xr.Dataset:
    """CF trajectories, from each behaviour's [lon and lat, fish, record]."""
    lon, lat = np.concatenate(list(routes.values()), axis=1)
    labels = {"behaviour": np.repeat(list(routes), len(lon) // len(routes))}
    return cf.trajectories(lon, lat, times, labels=labels, synthetic=synthetic)
