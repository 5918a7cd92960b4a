"""What `evolve` gives back."""

import datetime as dt
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from migrata.core.errors import counted, listing
from migrata.migration.behaviour.networks import Networks
from migrata.migration.evolution.across_dates import HELD_OUT, VALIDATION
from migrata.migration.evolution.corridor import Corridor
from migrata.migration.evolution.population import STOPS
from migrata.migration.evolution.validate import Validation
from migrata.migration.evolution.verdict import ranked
from migrata.migration.optimal.ceiling import OPTIMAL
from migrata.migration.scenario import Scenario
from migrata.migration.simulation.result import Simulation
from migrata.migration.simulation.wording import arrival_text, days_text, interval_text, percent, period_text
from migrata.migration.surveys.agreement import Agreement

_MOST_NAMED = 8  # seasons or periods in a line


@dataclass(frozen=True, eq=False, kw_only=True)
class Evolution(Simulation):
    """A simulation of the evolved fish, with what they inherited and how they came by it.

    Attributes:
        held_out: Whether the fish were scored on other dates than those that trained them.
        training_dates: The first and last time of each period that trained them.
        arrival: Their share arrived and median days. On held-out dates, the intervals cover the spread
            between dates.
        start: The swimmer that the network began as, or else "restarts" or "unaided".
        parameters: Those of a rule, with a row for each genome of each population.
        history: Each population's checks, generation by generation.
        validation: The form of network and the generations that were chosen on validation dates, if any were.
        baselines: The share arrived and the median days of the same fish under other behaviours.
        optimum: How the optimum was solved, its error, and under "refused" why there is none.
        rewards: Under an objective of final states, its mean and 95% interval for each swimmer.
        learned: With `evolution.fitness`, its mean and traits for each swimmer.
        seasons: A row for each swimmer and date, unless there is only the scenario's own.
        corridor: Where the fish go across those dates.
    """

    objective: str
    held_out: bool
    training_dates: list[tuple[dt.datetime, dt.datetime]]
    arrival: dict[str, Any]
    start: str
    networks: Networks | None
    parameters: pd.DataFrame | None
    history: pd.DataFrame
    populations: pd.DataFrame
    validation: Validation | None
    baselines: dict[str, dict[str, Any]]
    optimum: dict[str, Any]
    rewards: dict[str, dict[str, Any]]
    learned: dict[str, dict[str, float | None]]
    seasons: pd.DataFrame | None
    corridor: Corridor | None
    survey: Agreement | None
    given: Scenario  # `world` has the dates of the first season that was scored

    @property
    def scenario(self) -> Scenario:
        return self.given

    @property
    def trained_on(self) -> str:
        """The training dates, in words."""
        return listing([period_text(*period) for period in self.training_dates], _MOST_NAMED)

    @property
    def scored_on(self) -> str:
        """The scoring dates, in words."""
        if self.seasons is None or not self.scenario.evolution.score_on:
            clock = self.world.clock
            return period_text(clock.start, clock.end) if self.held_out else self.trained_on
        return listing(self.seasons.loc[self.seasons["role"] == HELD_OUT, "season"].unique(), _MOST_NAMED)

    def figures(self) -> dict[str, Any]:
        evolution = {
            "preset": self.scenario.evolution.preset,
            "objective": self.objective,
            "start": self.start,
            "generations": int(self.populations["generations"].max()),
            "fish_steps": int(self.populations["fish_steps"].sum()),
            "stopped_by": self.populations["stopped_by"].value_counts().to_dict(),
        }
        dates = {
            "held_out": self.held_out,
            "scored_on": "held-out dates" if self.held_out else "training dates",
            "training_dates": [
                [f"{time:%Y-%m-%dT%H:%M:%SZ}" for time in each] for each in self.training_dates
            ],
        }
        further = {
            "optimum": self.optimum,
            "rewards": self.rewards,
            "learned": self.learned,
            "validation": self.validation and self.validation.figures(),
            "seasons": self.seasons is not None and self.seasons.drop(columns="start").to_dict("records"),
            "corridor": self.corridor and self.corridor.figures(),
            "survey": self.survey and self.survey.summary(),
        }
        summary = (
            super().figures() | self.arrival | dates | {"baselines": self.baselines, "evolution": evolution}
        )
        return summary | {name: figures for name, figures in further.items() if figures}

    def answer(self) -> list[str]:
        fish, *figures, speed = super().answer()
        if self.held_out:
            scored = f"Fresh fish in {self.scored_on}, held out: {fish}"
        else:
            scored = f"Fresh fish on the training dates, not held out: {fish}"
        if self.held_out and self.world.grounds:
            figures[0] = f"{self.fates.arrival_basis}{self._arrival_over_dates()}"
        lines = [*self._training_lines(), scored, *figures, *self._date_lines()]
        for name in ranked(self.baselines, self.held_out):
            kind = "bound" if self.held_out and name == OPTIMAL else "baseline"
            knowing = ", knowing the currents to come" if kind == "bound" else ""
            lines.append(f"  {kind} {name}: {arrival_text(self.baselines[name])}{knowing}")
        lines += self._inherited_lines()
        return [*lines, *(str(part) for part in (self.corridor, self.survey) if part), speed]

    def _arrival_over_dates(self) -> str:
        days = self.arrival["median_days_interval"]
        intervals = interval_text(*self.arrival["arrived_interval"])
        intervals += f", and {days_text(days[0])} to {days_text(days[1])} days" if days else ""
        return f"{arrival_text(self.arrival)} (95% intervals over fish and dates: {intervals})"

    def _training_lines(self) -> list[str]:
        counts = self.populations["stopped_by"].value_counts()
        stops = ", ".join(
            f"{counted(count, 'population')} {STOPS[str(reason)]}" for reason, count in counts.items()
        )
        generations = self.populations["generations"].max()
        lines = [f"Evolved for {generations} generations on {self.trained_on}: {stops}"]
        if validation := self.validation:
            lines.append(
                f'Validation chose the form "{validation.form}": {percent(validation.chosen.arrived)} '
                f"arrived on its dates, and {percent(validation.straight.arrived)} by swimming straight"
            )
        return lines

    def _date_lines(self) -> list[str]:
        if self.seasons is None or not self.scenario.evolution.names_seasons:
            return []
        own = self.seasons[(self.seasons["swimmer"] == "evolved") & (self.seasons["role"] != VALIDATION)]
        rows = own.replace({np.nan: None}).to_dict("records")
        return [f"  {row['season']}, {row['role']}: {arrival_text(row)}" for row in rows]

    def _inherited_lines(self) -> list[str]:
        lines = []
        if self.rewards:
            figures = [f"{name} {reward['mean']:.4g}" for name, reward in self.rewards.items()]
            lines.append(f"Mean {self.objective}: {', '.join(figures)}")
        if means := {
            name: row["fitness"] for name, row in self.learned.items() if row["fitness"] is not None
        }:
            figures = [f"{name} {mean:.4g}" for name, mean in means.items()]
            lines.append(f"Learned fitness of the fish that completed their route: {', '.join(figures)}")
        if self.parameters is not None and len(self.parameters) == 1:
            values = self.parameters.iloc[0, 1:]
            lines.append(", ".join(f"{name} = {value:.4g}" for name, value in values.items()))
        return lines

    def tables(self) -> dict[str, pd.DataFrame]:
        own = {
            "history.csv": self.history,
            "parameters.csv": self.parameters,
            "seasons.csv": self.seasons,
            "validation.csv": self.validation.table() if self.validation else None,
        }
        found = {name: table for name, table in own.items() if table is not None}
        return super().tables() | found | (self.survey.tables() if self.survey else {})

    def grids(self) -> dict[str, xr.Dataset | Path]:
        grids = super().grids()
        if self.networks:
            grids["networks.nc"] = self.networks.to_dataset()
        if self.corridor:
            grids["corridor.nc"] = self.corridor.maps
        return grids
