"""`explain`: the heading that a network would choose, and the senses that it relies on."""

import datetime as dt
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from migrata.core.errors import InputError
from migrata.core.progress import Progress, silent
from migrata.migration.behaviour import behaviours
from migrata.migration.behaviour.networks import Networks
from migrata.migration.evolution.breed import breed
from migrata.migration.evolution.trials import SCORING
from migrata.migration.experiments.headings import heading_map
from migrata.migration.release import keys
from migrata.migration.scenario import Scenario
from migrata.migration.seasons import Seasons
from migrata.migration.simulation.fates import Fates
from migrata.migration.simulation.following import follow, record_times
from migrata.migration.simulation.swimming import check_can_swim, swim_all
from migrata.migration.simulation.wording import arrival_text
from migrata.migration.world import World
from migrata.ocean import Ocean
from migrata.report import Result
from migrata.stats.intervals import mean_interval

POOL_FISH = 512


@dataclass(frozen=True, eq=False, kw_only=True)
class Explanation(Result):
    """What networks would do, and which senses they rely on.

    Attributes:
        senses: A row for the intact fish, then one for each sense scrambled.
        headings: The `bearing` (degrees from north) and `effort` that they choose at each place.
        routes: Longitude and latitude, each by fish and record, of a sample of the intact fish.
    """

    scenario: Scenario
    world: World
    networks: Networks
    senses: pd.DataFrame
    headings: xr.Dataset
    routes: np.ndarray

    @property
    def ranked(self) -> pd.DataFrame:
        """The scrambled senses, the most missed first."""
        return self.senses.iloc[1:].sort_values(["arrival_lost", "days_lost"], ascending=False, kind="stable")

    def answer(self) -> list[str]:
        figures = self.figures()
        lines = [f"  {sense} scrambled: {arrival_text(own)}" for sense, own in figures["scrambled"].items()]
        return [f"With every sense: {arrival_text(figures)}", *lines]

    def figures(self) -> dict[str, Any]:
        def picked(row: pd.Series, *names: str) -> dict[str, Any]:
            known = {key: None if pd.isna(value) else value for key, value in row.items()}
            intervals = {f"{name}_interval": [known[f"{name}_low"], known[f"{name}_high"]] for name in names}
            return {name: known[name] for name in (*names, "median_days")} | intervals

        scrambled = {
            row["scrambled"]: picked(row, "arrived", "arrival_lost", "days_lost")
            for _, row in self.ranked.iterrows()
        }
        return {
            "fish": self.world.releases.count,
            **picked(self.senses.iloc[0], "arrived"),
            "scrambled": scrambled,
            "map_time": self.settings["explain"]["date"],
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"senses.csv": self.senses}

    def grids(self) -> dict[str, xr.Dataset]:
        return {"headings.nc": self.headings}


def explain(
    scenario: Scenario,
    *,
    networks: Networks | str | Path | None = None,
    date: dt.date | str | None = None,
    ocean: Ocean | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Explanation:
    """Map the networks' headings on a date, and swim the fish with each sense scrambled in turn.

    Args:
        scenario: The sea, the fish and their ground.
        networks: Evolved networks, or their folder. Default: `behaviour.networks`, or else evolved now.
        date: The day or UTC time of the map. Default: when most fish are under way.
        ocean: An open ocean, in place of the scenario's files.
        threads: How many to use. Default: every core.
        progress: Called with a task's name, the work done and its total.

    Returns:
        The arrival lost with each sense, and the map of headings.

    Example:
        >>> migration.explain(scenario).ranked
    """
    source = networks or scenario.behaviour.networks
    stored = isinstance(source, str | Path)
    networks = Networks.from_file(source) if isinstance(source, str | Path) else source
    scenario = scenario.changed(
        {"behaviour": {"kind": "network"} | ({"networks": str(source)} if stored else {})}
    )
    seasons = Seasons.of(scenario, ocean, evolving=networks is None, threads=threads)
    engine = seasons.first_scored
    world = engine.world
    if not world.grounds:
        raise InputError(f"An explanation measures arrival, so it needs a ground. {world.ground_cure}.")
    check_can_swim(world)
    moment = None if date is None else _within_run(date, world)
    notes = list(world.notes)
    if networks is None:
        notes += seasons.notes
        networks = breed(seasons, progress=progress).networks
    assert networks is not None

    senses = networks.network.all_senses
    seed = keys.subseed(scenario.seed, SCORING)
    intact = behaviours.evolved(world, networks)
    lon, lat, *felt = follow(engine, intact, seed, POOL_FISH, senses)
    whole = swim_all(engine, intact, seed)
    rows = [{"scrambled": "none", **_against(whole, whole)}]
    for done, (sense, values) in enumerate(zip(senses, felt, strict=True), start=1):
        pool = values[np.isfinite(values)]
        scrambled = behaviours.evolved(world, networks, (sense, pool)) if len(pool) else intact
        rows.append({"scrambled": sense, **_against(swim_all(engine, scrambled, seed), whole)})
        progress("Scrambling senses", done, len(senses))
    if moment is None:
        busiest = record_times(world)[np.isfinite(lon[:, :-1]).sum(axis=0).argmax()]
        moment = busiest.astype(dt.datetime).replace(tzinfo=dt.UTC)
    synthetic = world.synthetic or networks.synthetic
    headings = heading_map(world, networks, moment).assign_attrs({"synthetic": "true"} if synthetic else {})
    return Explanation(
        settings=scenario.to_dict() | {"explain": {"date": f"{moment:%Y-%m-%dT%H:%M:%SZ}"}},
        inputs=world.inputs,
        notes=notes,
        synthetic=synthetic,
        scenario=scenario,
        world=world,
        networks=networks,
        senses=pd.DataFrame(rows),
        headings=headings,
        routes=np.array([lon, lat]),
    )


def _within_run(date: dt.date | str, world: World) -> dt.datetime:
    """A day without a time means its noon, or as near to that as the run comes."""
    try:
        moment = dt.datetime.fromisoformat(str(date))
    except ValueError:
        raise InputError(f"'{date}' is not a date. Write it as 2019-02-01, or 2019-02-01T06:00.") from None
    moment = moment.astimezone(dt.UTC) if moment.tzinfo else moment.replace(tzinfo=dt.UTC)
    first, last = sorted([world.clock.start, world.clock.end])
    if len(str(date)) <= len("2019-02-01") and first.date() <= moment.date() <= last.date():
        return min(max(moment.replace(hour=12), first), last)
    if not first <= moment <= last:
        raise InputError(f"{date} is outside the run. Choose from {first:%Y-%m-%d} to {last:%Y-%m-%d}.")
    return moment


def _against(fates: Fates, intact: Fates) -> dict[str, float | None]:
    """Arrival, and what the same fish have lost against their intact selves, with 95% intervals."""
    released = fates.weights[0]
    arrived, did = (
        each.weights[1] * (each.final["status"] == "arrived").to_numpy() for each in (fates, intact)
    )
    low, high = fates.interval()
    figures = fates.arrival() | {"arrived_low": low, "arrived_high": high}
    both = arrived * did > 0
    delay = (fates.final["days"] - intact.final["days"]).to_numpy()
    changes = {"arrival_lost": (did - arrived, released), "days_lost": ((delay * did)[both], did[both])}
    for name, (amounts, weights) in changes.items():
        # A ratio of sums varies as the mean of these terms does.
        mean = amounts.sum() / weights.sum() if len(weights) else np.nan
        low, high = mean_interval(mean + (amounts - mean * weights) * len(weights) / (weights.sum() or 1))
        figures |= {name: mean, f"{name}_low": low, f"{name}_high": high}
    return figures
