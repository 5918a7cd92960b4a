"""What `simulate` gives back."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from migrata.core.errors import InputError
from migrata.io import runs
from migrata.migration.engine import Meter
from migrata.migration.scenario import Scenario
from migrata.migration.simulation.concentration import MapPlan
from migrata.migration.simulation.connectivity import Connectivity, Links
from migrata.migration.simulation.exposure import Exposure
from migrata.migration.simulation.fates import Fates
from migrata.migration.simulation.lateness import late_note
from migrata.migration.simulation.maps import per_km2
from migrata.migration.simulation.saved_state import STATE_FILE, SavedState
from migrata.migration.simulation.schools import company_note, schools_text, schools_through_time
from migrata.migration.simulation.spawning import TRACED, spawned_by_cell, spawning_by_site
from migrata.migration.simulation.wording import (
    arrival_text,
    interval_text,
    percent,
    period_text,
    spawning_text,
)
from migrata.migration.world import World
from migrata.report import Result
from migrata.stats.intervals import weighted_quantiles
from migrata.stats.shares import Shares


@dataclass(frozen=True, eq=False, kw_only=True)
class Simulation(Result):
    """The fate and the route of every fish.

    Attributes:
        world: The ocean, dates, grounds and releases that the scenario describes.
        concentration: The mean number of animals per km2 over each period, by stage, if it was gathered.
        exposure: The time spent in grounds that absorb nobody: see its `pairs`, `grounds` and `days`.
    """

    world: World
    behaviour: str
    fates: Fates
    recorded: xr.Dataset | Path | None
    visits: np.ndarray | None
    concentration: xr.Dataset | None
    maps: MapPlan | None
    exposure: Exposure | None
    meter: Meter
    state: SavedState | None = None

    @property
    def scenario(self) -> Scenario:
        """The settings, with the step that was used."""
        return self.world.scenario

    @property
    def final(self) -> pd.DataFrame:
        """Where each fish started and ended, its days under way, its status and any depth (m)."""
        return self.fates.final

    @property
    def fish(self) -> pd.DataFrame:
        """Each fish's site, release time, ground, stage, mean temperature (C), size, speed and energy."""
        return self.fates.fish

    @property
    def trajectories(self) -> xr.Dataset | None:
        """Positions by (trajectory, obs), NaN before a fish's release and after its last record."""
        return (
            xr.open_dataset(self.recorded, cache=False) if isinstance(self.recorded, Path) else self.recorded
        )

    @cached_property
    def connectivity(self) -> pd.DataFrame | None:
        """The share of each site's fish that settled on each ground, with its 95% interval."""
        return self.fates.connectivity() if self.world.grounds else None

    @cached_property
    def exchange(self) -> Connectivity:
        """Retention, sources and sinks in its `sites`, and the `dispersal` of the settlers."""
        if self.connectivity is None:
            raise InputError(f"There is no exchange between sites without grounds. {self.world.ground_cure}.")
        links = Links.of(self.world, self.fates, self.connectivity)
        clock = self.world.clock
        period = period_text(clock.start, clock.end)
        return Connectivity([links], pd.DataFrame(index=[0]), np.array([clock.start.year]), period)

    @cached_property
    def spawning(self) -> pd.DataFrame | None:
        """Where and when each station's animals were spawned, if the run traced them back by their age."""
        return spawning_by_site(self.fates) if self.world.releases.has_ages else None

    @cached_property
    def schools(self) -> pd.DataFrame | None:
        """The number, sizes and order of the schools at each recorded time, in a run with `[school]`."""
        tracks = self.trajectories if self.scenario.school else None
        if tracks is None:
            return None
        with tracks:
            return schools_through_time(tracks)

    @property
    def moved(self) -> pd.DataFrame | None:
        """The releases that were moved off the model's land, and how far (m)."""
        return self.world.releases.moved

    @property
    def density(self) -> xr.Dataset:
        """Animals per km2 by cell: at their ends, over all recorded positions, and at their spawning."""
        maps = {"final": per_km2(self.world, self.fates.ends, "final positions")}
        if self.visits is not None:
            maps["visits"] = per_km2(self.world, self.visits, "recorded positions")
        if self.world.releases.has_ages:
            maps["spawned"] = per_km2(
                self.world, spawned_by_cell(self.world, self.fates), "places of spawning"
            )
        return self.world.ocean.domain.dataset(maps).assign_attrs(
            {"synthetic": "true"} if self.synthetic else {}
        )

    @property
    def noun(self) -> str:
        """What its texts call the animals. Only swimmers with no stages or weights are taken for fish."""
        drifts = self.behaviour == "passive" or self.scenario.fish.stages or self.fates.weighted
        return self.scenario.fish.called or ("animals" if drifts else "fish")

    @property
    def counted_as(self) -> str:
        """What its texts call the rows of `final`."""
        return "particles" if self.fates.weighted else self.noun

    @cached_property
    def last_stages(self) -> Shares:
        """The share of all the animals that ended the run alive in each stage."""
        stage = self.fish["stage"].cat
        return self.fates.shares_of(
            np.where(self.final["status"] != "died", stage.codes, -1), len(stage.categories)
        )

    def figures(self) -> dict[str, Any]:
        fates = self.fates
        figures: dict[str, Any] = {
            "behaviour": self.behaviour,
            "fish": len(self.final),
            **fates.arrival(),
            "arrived_interval": fates.interval(),
            "status": fates.shares,
            "step_seconds": self.world.clock.step,
            "fish_steps": self.meter.fish_steps,
            "seconds": {"run": self.meter.seconds},
        }
        if fates.weighted:
            figures |= {"animals": float(fates.weights[0].sum()), "effective_fish": fates.kish_count}
        if self.world.releases.has_ages:
            traced = (self.final["status"] == TRACED).to_numpy() & (fates.weights[1] > 0)
            km = fates.displacements(traced)
            median = float(weighted_quantiles(km, fates.weights[1][traced], [0.5])[0]) if len(km) else None
            figures["spawning"] = {"traced": fates.shares[TRACED], "median_km": median}
        if self.world.clock.forgotten:
            figures["released_from"] = self.world.clock.listed_from.isoformat()
        if self.exposure:
            figures["exposure"] = self.exposure.figures()
        if "late" in self.fish:
            figures |= {"late": fates.late, "unfinished": fates.unfinished}
        if self.scenario.fish.stages:
            stages = self.fish["stage"].cat.categories
            figures["stages"] = dict(zip(stages, self.last_stages.share.tolist(), strict=True))
        return figures | ({} if self.moved is None else {"moved_releases": len(self.moved)})

    def answer(self) -> list[str]:
        figures = Simulation.figures(self)
        standing_for = f" standing for {figures['animals']:,.0f} {self.noun}" if self.fates.weighted else ""
        clock = self.world.clock
        since = f", released from {clock.listed_from:%Y-%m-%d %H:%M} on" if clock.forgotten else ""
        lines = [f"{figures['fish']:,} {self.counted_as}{standing_for}{since}, behaviour: {self.behaviour}"]
        if self.world.grounds or figures["arrived"]:
            interval = interval_text(*figures["arrived_interval"])
            arrival = f"{arrival_text(figures)} (95% interval of the share: {interval})"
            lines.append(f"{self.fates.arrival_basis}{arrival}")
        if self.exposure:
            lines.append(self.exposure.text())
        lines += filter(None, [late_note(self.world, self.fates), self.fates.luck_note])
        shares = {name: share for name, share in figures["status"].items() if share}
        if self.world.releases.has_ages:
            lines.append(spawning_text(figures["spawning"]))
            shares.pop(TRACED, None)
            if self.world.releases.origins.thermal and (left := shares.pop("at_sea", 0)):
                lines.append(
                    f"{percent(left)} were spawned before time.end, and are not on the map. Set it earlier."
                )
        if not self.fates.late:
            shares.pop("arrived", None)
        if shares:
            listed = ", ".join(f"{name.replace('_', ' ')} {percent(share)}" for name, share in shares.items())
            lines.append(f"Of all that were released: {listed}" if self.fates.late else listed)
        if stages := figures.get("stages"):
            lines.append(
                "Last stage of the survivors: "
                + ", ".join(f"{name} {percent(s)}" for name, s in stages.items())
            )
        if self.schools is not None:
            lines.append(schools_text(self.schools))
        if self.world.grounds and (note := company_note(self.fates.fish)):
            lines.append(note)
        if self.behaviour == "unevolved network":
            lines.append(
                "The weights are random. Evolve them, then set behaviour.networks to the result's folder."
            )
        steps = "fish-steps" if self.noun == "fish" else "particle-steps"
        return [*lines, f"{self.meter.fish_steps:,} {steps} in {self.meter.seconds:.2f} s"]

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"final.csv": self.final, "fish.csv": self.fish}
        further = {
            "connectivity.csv": self.connectivity,
            "spawning.csv": self.spawning,
            "moved.csv": self.moved,
            "schools.csv": self.schools,
        }
        if self.exposure:
            further |= self.exposure.tables()
        if len(self.world.grounds) > 1:
            further |= {"sites.csv": self.exchange.sites, "dispersal.csv": self.exchange.dispersal}
        return tables | {name: table for name, table in further.items() if table is not None}

    def write(self, run: runs.RunFolder) -> None:
        if self.state:
            self.state.write(run.path(STATE_FILE))

    def grids(self) -> dict[str, xr.Dataset | Path]:
        grids = {
            "density.nc": self.density,
            "concentration.nc": self.concentration,
            "trajectories.nc": self.recorded,
        }
        return {name: grid for name, grid in grids.items() if grid is not None}
