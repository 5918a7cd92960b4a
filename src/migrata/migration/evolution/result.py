"""What `evolve` gives back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from migrata.core.errors import listing
from migrata.migration.behaviour.networks import Networks
from migrata.migration.evolution.verdict import ranked
from migrata.migration.scenario import Scenario
from migrata.migration.seasons import HELD_OUT
from migrata.migration.simulation.result import Simulation
from migrata.migration.simulation.wording import arrival_text
from migrata.migration.surveys.agreement import Agreement

STOPS = {
    "target": "reached the target",
    "plateau": "stopped improving",
    "generations": "ran out of generations",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Evolution(Simulation):
    """A simulation of the evolved fish, with what they inherited and how they came by it.

    Attributes:
        start: The swimmer that taught the network, or else "restarts" or "unaided".
        parameters: Those of a rule, with a row for each genome of each population.
        history: Each population's checks, generation by generation.
        baselines: The share arrived and the median days of the same fish under other behaviours.
        optimum: How the optimum was solved, its error, and under "refused" why there is none.
        rewards: Under an objective of final states, its mean and 95% interval for each swimmer.
        learned: With `evolution.fitness`, its mean and traits for each swimmer.
        seasons: A row for each swimmer and season, where the scenario names seasons.
    """

    objective: str
    start: str
    networks: Networks | None
    parameters: pd.DataFrame | None
    history: pd.DataFrame
    populations: pd.DataFrame
    baselines: dict[str, dict[str, Any]]
    optimum: dict[str, Any]
    rewards: dict[str, dict[str, Any]]
    learned: dict[str, dict[str, float | None]]
    seasons: pd.DataFrame | None
    survey: Agreement | None
    given: Scenario  # `world` has the dates of the first season that was scored

    @property
    def scenario(self) -> Scenario:
        return self.given

    def figures(self) -> dict[str, Any]:
        evolution = {
            "preset": self.scenario.evolution.preset,
            "objective": self.objective,
            "start": self.start,
            "generations": int(self.populations["generations"].max()),
            "fish_steps": int(self.populations["fish_steps"].sum()),
            "stopped_by": self.populations["stopped_by"].value_counts().to_dict(),
        }
        summary = super().figures() | {"baselines": self.baselines, "evolution": evolution}
        further = {"optimum": self.optimum, "rewards": self.rewards, "learned": self.learned}
        summary |= {name: figures for name, figures in further.items() if figures}
        if self.seasons is not None:
            summary["held_out"] = bool(self.scenario.evolution.score_on)
            summary["seasons"] = self.seasons.to_dict("records")
        return summary | ({"survey": self.survey.summary()} if self.survey else {})

    def answer(self) -> list[str]:
        first, *figures, speed = super().answer()
        evolution = self.figures()["evolution"]
        stops = ", ".join(f"{count} {STOPS[reason]}" for reason, count in evolution["stopped_by"].items())
        lines = [
            f"Evolved for {evolution['generations']} generations; populations: {stops}",
            f"Fresh fish{self._scored_in()}: {first}",
            *figures,
        ]
        if self.seasons is not None:
            own = self.seasons.query("swimmer == 'evolved'").replace({np.nan: None}).to_dict("records")
            lines += [f"  {row['season']}, {row['role']}: {arrival_text(row)}" for row in own]
        lines += [
            f"  baseline {name}: {arrival_text(self.baselines[name])}" for name in ranked(self.baselines)
        ]
        if self.rewards:
            figures = [f"{name} {reward['mean']:.4g}" for name, reward in self.rewards.items()]
            lines.append(f"Mean {self.objective}: {', '.join(figures)}")
        if means := {
            name: row["fitness"] for name, row in self.learned.items() if row["fitness"] is not None
        }:
            figures = [f"{name} {mean:.4g}" for name, mean in means.items()]
            lines.append(f"Learned fitness of the fish that completed their route: {', '.join(figures)}")
        if self.parameters is not None and len(self.parameters) == 1:
            lines.append(
                ", ".join(f"{name} = {value:.4g}" for name, value in self.parameters.iloc[0, 1:].items())
            )
        return [*lines, *([str(self.survey)] if self.survey else []), speed]

    def _scored_in(self) -> str:
        if self.seasons is None:
            return ""
        held_out = self.seasons.loc[self.seasons["role"] == HELD_OUT, "season"].unique()
        return f" in {listing(held_out)}, held out" if len(held_out) else " in the training seasons"

    def tables(self) -> dict[str, pd.DataFrame]:
        own = {"history.csv": self.history, "parameters.csv": self.parameters, "seasons.csv": self.seasons}
        found = {name: table for name, table in own.items() if table is not None}
        return super().tables() | found | (self.survey.tables() if self.survey else {})

    def grids(self) -> dict[str, xr.Dataset | Path]:
        return super().grids() | ({"networks.nc": self.networks.to_dataset()} if self.networks else {})
