"""`record_otoliths`: the d18O that each simulated fish lays down along its route."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from migrata.core.errors import InputError, command, counted
from migrata.core.progress import Progress, silent
from migrata.io import cf
from migrata.joins.otoliths.chemistry import Chemistry
from migrata.joins.otoliths.routes import OtolithRoutes
from migrata.joins.otoliths.settings import OtolithSettings
from migrata.migration import Scenario
from migrata.migration.behaviour import behaviours
from migrata.migration.behaviour.rules import Rule
from migrata.migration.engine import Engine
from migrata.migration.world import World
from migrata.ocean import Ocean
from migrata.origin.notes import Notes
from migrata.report import Result, files_among

_USUAL_BAND = 10  # days


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class VirtualOtoliths(Result):
    """`profiles` has a row for each fish and band that it lived through. `trajectories` has every day."""

    world: World
    chemistry: Chemistry
    routes: OtolithRoutes
    profiles: pd.DataFrame

    @property
    def trajectories(self) -> xr.Dataset:
        """Positions at each whole day since release, with the means of the day that follows."""
        daily = self.routes.daily
        days = np.arange(daily.days + 1)
        times = self.world.clock.times((daily.released[:, None] + days) * 86400)
        means = {
            "d18o": (daily.tracer, "otolith d18O against VPDB, without error", "1e-3"),
            "temperature": (daily.temperature, "temperature", "degree_Celsius"),
        }
        variables = {
            name: (
                np.pad(values, ((0, 0), (0, 1)), constant_values=np.nan),
                {"long_name": f"{meaning}: the mean of the next 24 hours", "units": unit},
            )
            for name, (values, meaning, unit) in means.items()
        }
        age = "obs", days + self.routes.first_age, {"long_name": "days since hatching"}
        return cf.trajectories(daily.lon, daily.lat, times, variables, synthetic=True).assign_coords(age=age)

    @property
    def bands(self) -> pd.DataFrame:
        """The spread among the fish in each band, without the error of measurement."""
        values = self.profiles.groupby(["age_range", "from_day", "to_day"], sort=False)["true_d18o"]
        spread = {"low": values.quantile(0.05), "median": values.median(), "high": values.quantile(0.95)}
        return pd.DataFrame({"fish": values.size(), **spread}).reset_index().sort_values("from_day")

    def answer(self) -> list[str]:
        bands = self.bands
        scatter = self.chemistry.scatter
        return [
            f"{len(self.routes):,} virtual otoliths, in {counted(len(bands), 'band')}.",
            f"Within a band, the routes differ by {self._between_routes:.2f} ‰, and a measurement scatters "
            f"by {np.sqrt(scatter.own + scatter.shared):.2f} ‰ (standard deviations).",
        ]

    @property
    def _between_routes(self) -> float:
        return float(np.sqrt(self.profiles.groupby("age_range")["true_d18o"].var(ddof=0).mean()))

    def figures(self) -> dict[str, Any]:
        bands = self.bands.set_index("age_range").to_dict("index")
        return {"fish": len(self.routes), "sd_between_routes": self._between_routes, "bands": bands}

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"profiles.csv": self.profiles}

    def grids(self) -> dict[str, xr.Dataset]:
        return {"trajectories.nc": self.trajectories}


def record_otoliths(
    scenario: Scenario,
    settings: OtolithSettings | Mapping[str, Any] | str | Path,
    *,
    ocean: Ocean | None = None,
    rule: Rule | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> VirtualOtoliths:
    """Swim a scenario's fish, and sample their otoliths as a laboratory would.

    Args:
        scenario: The fish and their ocean, which needs temperature and salinity.
        settings: `OtolithSettings`, or a mapping or a TOML file of them.
        ocean: One that is open already, in place of the scenario's files.
        rule: A behaviour written in Python, in place of the scenario's.
        threads: How many to use. By default, every core.
        progress: Called as the work goes on.

    Returns:
        Each fish's d18O by band, in permil VPDB, with and without error.

    Example:
        >>> from tempfile import mkdtemp
        >>> from migrata import migration
        >>> example = migration.init(mkdtemp(), with_ocean=True)
        >>> days = {"start": "2016-01-10T12:00:00Z", "end": "2016-01-30T12:00:00Z"}
        >>> release = {"polygon": [[20, 72], [40, 72], [40, 75], [20, 75]], "count": 2000}
        >>> fry = Scenario.from_dict({"ocean": example.ocean.to_dict(), "time": days, "release": release})
        >>> otolith = {"fractionation": "kim2007", "mixing": {"slope": 0.6, "intercept": -20.7}}
        >>> record_otoliths(fry, otolith).profiles["age_range"].nunique()
        2
    """
    files = files_among(settings)
    settings = OtolithSettings.of(settings)
    notes = Notes()
    world = World.of(scenario, ocean)
    first = settings.age_at_release
    last = settings.age_at_release + world.clock.whole_days
    edges = np.unique(np.append(np.arange(first, last, _USUAL_BAND), last))
    bands = settings.bands or {f"{a:g}-{b:g} d": (a, b) for a, b in pairwise(edges)}
    for name, (start, end) in bands.items():
        if start < first or end > last:
            raise InputError(
                f"Band '{name}' is not within the run, which covers the ages {first:g} to {last:g} days. "
                "Change the band, time.end or age_at_release."
            )
    chemistry = Chemistry.of(settings, world.ocean, notes)
    routes = OtolithRoutes.swum(
        Engine(world, threads=threads),
        behaviours.from_scenario(world, rule),
        chemistry,
        scenario.seed,
        None,
        progress,
    )
    routes.note_extrapolation(chemistry, notes)
    profiles = _sampled(routes, bands, chemistry, np.random.default_rng(scenario.seed))
    if profiles.empty:
        raise InputError(
            f"No fish lives through a whole band. Check the scenario with "
            f"{command('simulate', 'migration.simulate')}."
        )
    return VirtualOtoliths(
        settings=scenario.to_dict() | {"otolith": settings.to_dict()},
        notes=notes,
        inputs=(*files, *world.inputs, *chemistry.inputs),
        synthetic=True,
        world=world,
        chemistry=chemistry,
        routes=routes,
        profiles=profiles,
    )


def _sampled(
    routes: OtolithRoutes,
    bands: Mapping[str, tuple[float, float]],
    chemistry: Chemistry,
    rng: np.random.Generator,
) -> pd.DataFrame:
    ages = np.array(list(bands.values()))
    true = routes.d18o(ages).T
    lon, lat = np.array([routes.position(age) for age in ages.mean(axis=1)]).transpose(1, 2, 0)
    fish, band = np.nonzero(np.isfinite(true))
    measured = true + chemistry.scatter.draw(true.shape, rng)
    return pd.DataFrame(
        {
            "fish_id": fish,
            "age_range": np.array(list(bands), object)[band],
            "from_day": ages[band, 0],
            "to_day": ages[band, 1],
            "d18o": measured[fish, band].round(4),
            "true_d18o": true[fish, band],
            "true_lon": lon[fish, band],
            "true_lat": lat[fish, band],
            "synthetic": True,
        }
    )
