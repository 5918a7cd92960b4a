"""What `validate` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyproj

from migrata.core.errors import counted
from migrata.flock.model.rules import Landscape
from migrata.flock.reading.flights import Flight
from migrata.flock.validation.models import CALIBRATED, MODELS
from migrata.report import Result

OBSERVED = "observed"


@dataclass(frozen=True, eq=False, kw_only=True)
class Validation(Result):
    """A fit scored on other flights.

    Attributes:
        errors: Mean position errors in metres, by horizon and model, with 95% intervals.
        flight_errors: The same by flight.
        habits: Measures of free flights, by flight, model and run. `comparison` sums them up.
        terms: What each of the model's terms is worth.
        examples: The first flight, and one run of each model from its release.
    """

    errors: pd.DataFrame
    flight_errors: pd.DataFrame
    habits: pd.DataFrame
    terms: pd.DataFrame
    examples: Mapping[str, Flight]
    world: Landscape
    projection: pyproj.Proj
    counts: Mapping[str, Any]

    @property
    def comparison(self) -> pd.DataFrame:
        """`habits` by model: the mean over flights of the median over runs, or of their mean for loops."""
        runs = self.habits.drop(columns="run").groupby(["model", "flight"], sort=False)
        by_flight = runs.median().assign(loops_per_bird=runs["loops_per_bird"].mean())
        return by_flight.groupby("model", sort=False).mean()

    def standing(self, seconds: int = 5) -> str:
        """Which models the calibrated one beats at a horizon, by the 95% intervals of the differences."""
        rows = self.errors[(self.errors["seconds_ahead"] == seconds) & (self.errors["model"] != CALIBRATED)]
        beaten = rows["excess_low"] > 0
        beating = rows["excess_high"] < 0
        groups = {"beats": beaten, "is beaten by": beating, "cannot be told from": ~beaten & ~beating}
        parts = [f"{verb} {', '.join(rows['model'][which])}" for verb, which in groups.items() if which.any()]
        return f"{seconds} s ahead, the calibrated model {'; it '.join(parts)}."

    def in_free_flight(self) -> str:
        """Good forecasts do not show that a whole flight is lifelike, so this goes beside them."""
        own, real = self.comparison.loc[CALIBRATED], self.comparison.loc[OBSERVED]
        spacing = (
            f"keeps {own['neighbour_m']:.3g} m from its neighbour (real: {real['neighbour_m']:.3g} m) and "
        )
        return (
            f"Flying freely, a bird {spacing if np.isfinite(real['neighbour_m']) else ''}makes "
            f"{own['loops_per_bird']:.1f} loops (real: {real['loops_per_bird']:.1f})."
        )

    @property
    def basis(self) -> str:
        kind = "synthetic flight" if self.synthetic else "flight"
        return f"Scored on {counted(self.counts['flights'], kind)} that the fit never saw."

    def figures(self) -> dict[str, Any]:
        by_model = self.errors.set_index("seconds_ahead").groupby("model", sort=False)
        return {
            **self.counts,
            "position_error": {name: rows.drop(columns="model").to_dict("index") for name, rows in by_model},
            "habits": self.comparison.to_dict("index"),
            "terms": self.terms.set_index("term").to_dict("index"),
        }

    def answer(self) -> list[str]:
        table = self.errors.pivot(index="model", columns="seconds_ahead", values="error_m").loc[list(MODELS)]
        lines = [f"{'Mean position error, m':24}" + "".join(f"{f'{seconds} s':>9}" for seconds in table)]
        lines += [
            f"  {name:22}" + "".join(f"{error:9.2f}" for error in row) for name, row in table.iterrows()
        ]
        return [self.basis, *lines, f"{self.standing()} {self.in_free_flight()}"]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {f"{name}.csv": getattr(self, name) for name in ("errors", "flight_errors", "habits", "terms")}
