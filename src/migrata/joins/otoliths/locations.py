"""What `locate` gives back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from migrata.joins.otoliths import proof
from migrata.joins.otoliths.chemistry import Chemistry
from migrata.joins.otoliths.routes import OtolithRoutes
from migrata.migration.world import World
from migrata.report import Result
from migrata.stats.intervals import Z95

_NOTABLE = 0.02  # of the simulated fish; the test of fit alone flags a thousandth


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Locations(Result):
    """`fish` has a row each, `positions` one for each fish and age, and `bands` one for each measurement.

    `maps` holds `probability` and `likely` by (animal, age, lat, lon). `check` is the test on simulated fish.
    """

    world: World
    chemistry: Chemistry
    routes: OtolithRoutes
    fish: pd.DataFrame
    positions: pd.DataFrame
    bands: pd.DataFrame
    maps: xr.Dataset
    check: pd.DataFrame
    left_out: pd.DataFrame

    @property
    def level(self) -> float:
        return self.chemistry.settings.probability

    @property
    def held_out(self) -> dict[str, Any]:
        """How well each measured band is predicted from its fish's others, beside the routes alone."""
        bands = self.bands
        errors = {name: bands["d18o"] - bands[name] for name in ("held_out", "routes_alone")}
        covered = ((bands["chance_of_less"] - 0.5).abs() <= self.level / 2).groupby(bands["fish_id"]).mean()
        margin = Z95 * covered.sem() if len(covered) > 1 else 1.0
        return {
            "bands": len(bands),
            "rmse": float(np.sqrt(np.mean(errors["held_out"] ** 2))),
            "routes_alone_rmse": float(np.sqrt(np.mean(errors["routes_alone"] ** 2))),
            "coverage": covered.mean(),
            "coverage_interval": np.clip([covered.mean() - margin, covered.mean() + margin], 0, 1).tolist(),
        }

    def answer(self) -> list[str]:
        mapped = self.fish[self.fish["flag"] == ""]
        held_out = self.held_out
        lines = [
            f"{len(mapped):,} of {len(self.fish):,} fish are mapped, from {len(self.routes):,} routes. The "
            f"median {self.level:.0%} region covers {self.positions['region_km2'].median():,.0f} km².",
            f"A band that is held out is predicted to {held_out['rmse']:.2f} ‰ (by the routes alone, to "
            f"{held_out['routes_alone_rmse']:.2f} ‰), and {held_out['coverage']:.0%} lie within their "
            f"{self.level:.0%} interval.",
        ]
        if len(self.check):
            own, routes, isoscape = (
                self.check.set_index("method").loc[name]
                for name in (proof.OTOLITH, proof.ROUTES, proof.ISOSCAPE)
            )
            lines.append(
                f"On {own.fish:,.0f} synthetic fish, the regions hold the true position "
                f"{own.coverage:.0%} of the time (95% interval {own.low:.0%} to {own.high:.0%}) in a median "
                f"{own.median_km2:,.0f} km². The routes alone need {routes.median_km2:,.0f} km², and the "
                f"isoscape alone {isoscape.median_km2:,.0f} km² "
                f"(which hold it {isoscape.coverage:.0%} of the time)."
            )
            if own.unmapped > _NOTABLE:
                lines.append(f"The {own.unmapped:.0%} that had too few routes count as missed.")
        return lines

    def figures(self) -> dict[str, Any]:
        flags = self.fish["flag"]
        return {
            "fish": len(flags),
            "mapped": int((flags == "").sum()),
            "flags": flags[flags != ""].value_counts().to_dict(),
            "routes": len(self.routes),
            "probability": self.level,
            "median_region_km2": self.positions["region_km2"].median(),
            "held_out_bands": self.held_out,
            "synthetic_check": self.check.set_index("method").to_dict("index"),
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {f"{name}.csv": getattr(self, name) for name in ("fish", "positions", "bands", "left_out")}
        return {
            name: table
            for name, table in (tables | {"synthetic_check.csv": self.check}).items()
            if len(table)
        }

    def grids(self) -> dict[str, xr.Dataset]:
        return {"maps.nc": self.maps}
