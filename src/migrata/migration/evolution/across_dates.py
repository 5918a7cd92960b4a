"""Swim a sample of the fish from each of several dates, and see how much the date matters."""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from migrata.core.units import DAY
from migrata.migration.behaviour.behaviours import Behaviour
from migrata.migration.evolution.objectives import surviving
from migrata.migration.release import keys
from migrata.migration.seasons import Stretch
from migrata.migration.simulation.fates import STATUSES, Fates
from migrata.migration.simulation.following import recording_into
from migrata.migration.simulation.lateness import lateness
from migrata.migration.simulation.schools import companies
from migrata.migration.world import World
from migrata.stats.intervals import t_margin
from migrata.stats.shares import clustered_interval

TRAINING = "training"
VALIDATION = "validation"
HELD_OUT = "held out"
"""The roles of a date. On a validation date, the fish are those of a network that never saw it."""
FISH = 256  # from each date
_RECORDS = 200  # of a route
_FEWEST_FREEDOM = 2  # with one, Student's interval is 13 standard errors to each side, and says nothing


class Sample(NamedTuple):
    """Fish that started on one date. `routes` are [lon and lat, fish, record], where they were asked for."""

    season: str
    start: dt.datetime
    fates: Fates
    routes: np.ndarray | None = None


def swim_samples(stretch: Stretch, behaviour: Behaviour, seed: int, routes: bool = False) -> list[Sample]:
    """From each start of a stretch. Each has fish and noise of its own, from the same places of release."""
    world = stretch.world
    schools = stretch.engine.interacts(behaviour.steering)
    if schools and len(stretch.starts) > 1:  # or the fish of different dates would meet
        return [
            swim_samples(replace(stretch, starts=[start]), behaviour, keys.subseed(seed, number), routes)[0]
            for number, start in enumerate(stretch.starts)
        ]
    count = world.releases.count if schools else FISH
    numbers = (2 * np.arange(count) + 1) * world.releases.count // (2 * count)
    starts = stretch.starts
    shoal = world.releases.draw(seed, np.tile(numbers, len(starts)), ranks=np.arange(count * len(starts)))
    genomes, shoal.fish["genome"] = behaviour.genomes_of(shoal)
    every = -(-world.clock.steps // _RECORDS)
    positions, recording = recording_into(stretch.engine.world, len(shoal.fish) if routes else 0, every, ())
    delays = np.repeat([start.delay for start in starts], count)
    outcomes = stretch.swim(
        shoal.fish,
        delays,
        behaviour.steering,
        genomes,
        tallies=["company"] if schools else [],
        recording=recording if routes else None,
    )
    samples = []
    for number, start in enumerate(starts):
        own = slice(number * count, (number + 1) * count)
        fates = _fates(world, shoal.fish[own], shoal.site[own], outcomes[own])
        lon_lat = np.array(world.ocean.domain.to_lonlat(*positions[:, own])) if routes else None
        samples.append(Sample(start.name, start.time, fates, lon_lat))
    return samples


def _fates(world: World, fish: np.ndarray, sites: np.ndarray, outcomes: np.ndarray) -> Fates:
    """With only the columns that arrival rests on."""
    table = pd.DataFrame(
        {
            "status": pd.Categorical.from_codes(outcomes["fate"], pd.Index(STATUSES)),
            "days": outcomes["age"] / DAY,
            "site": pd.Categorical.from_codes(sites, pd.Index(world.releases.site_names)),
            "released": world.clock.times(fish["release"]),
        }
    )
    if stages := [stage.name for stage in world.scenario.fish.stages]:
        table["stage"] = pd.Categorical.from_codes(outcomes["stage"].astype(int), pd.Index(stages))
    if world.releases.weighted:
        table["weight"] = fish["weight"]
        table["final_weight"] = fish["weight"] * surviving(world, outcomes)
    if "company" in (outcomes.dtype.names or ()):
        table["company"] = companies(world, table.assign(company=outcomes["company"]))
    table = table.assign(**lateness(world, table))
    return Fates(table, table, np.empty(0))


def rows_of(swimmer: str, role: str, samples: Iterable[Sample]) -> list[dict[str, Any]]:
    """A swimmer's arrival from each date, with the 95% interval of the share among that date's fish."""
    rows = []
    for season, start, fates, _ in samples:
        low, high = fates.interval()
        labels = {"swimmer": swimmer, "season": season, "role": role, "start": start}
        counts = {"arrived_low": low, "arrived_high": high, "fish": round(fates.effective_count)}
        rows.append(labels | fates.arrival() | counts)
    return rows


def intervals_over_dates(fates: Fates, by_date: pd.DataFrame) -> dict[str, list[float] | None]:
    """95% intervals of held-out fish's share arrived and median days, for dates like those that scored them.

    A few held-out dates cannot show how much dates differ, so that is taken from all of one swimmer's rows
    in `by_date`: of validation rather than of training, where there are any.
    """
    rows = by_date[by_date["role"] != TRAINING] if (by_date["role"] == VALIDATION).any() else by_date
    arrival = fates.arrival()
    days = arrival["median_days"]
    journey = pd.Timedelta(days=np.nan_to_num(days or rows["median_days"].median()))
    scored = _count_apart(rows.loc[rows["role"] == HELD_OUT, "start"].tolist(), journey)
    freedom = max(_count_apart(rows["start"].tolist(), journey) - 1, _FEWEST_FREEDOM)
    low, high = clustered_interval(
        arrival["arrived"] or 0.0, fates.effective_count, scored, rows["arrived"], rows["fish"], freedom
    )
    among_fish = fates.interval()
    medians = rows["median_days"].astype(float).dropna()
    days_interval = None
    if days and (medians > 0).sum() > 1:
        margin = t_margin(np.log(medians[medians > 0]).std() / np.sqrt(scored), freedom)
        days_interval = [float(days / np.exp(margin)), float(days * np.exp(margin))]
    return {
        "arrived_interval": [min(low, among_fish[0]), max(high, among_fish[1])],
        "median_days_interval": days_interval,
    }


def _count_apart(starts: Sequence[dt.datetime], journey: dt.timedelta) -> int:
    """How many of these dates count as separate. Fish that are at sea together meet the same eddies."""
    kept: list[dt.datetime] = []
    for start in sorted(starts):
        if not kept or start - kept[-1] >= journey:
            kept.append(start)
    return len(kept)
