"""The animals of each flight as a group: their order through time, their association and their leader."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from migrata.core.progress import Progress
from migrata.tracks import groups, leadership
from migrata.tracks.scales import RESTING
from migrata.tracks.table import Tracks

FALSE_LEADERS = 0.01  # the chance of naming a leader in any flight, where there is none
FLOCK_COLUMNS = ["flight", "seconds", "animals", "neighbour_distance_m", "polarisation"]
FLIGHT_COLUMNS = [
    "flight",
    "animals",
    "together",
    "neighbour_distance_m",
    "neighbour_distance_chance_m",
    "polarisation",
    "polarisation_chance",
    "leader",
    "lead_s",
    "lead_chance_s",
    "pair_distance_m",
]


@dataclass
class Flocks:
    """The parts of the tables of a `Description`, gathered flight by flight."""

    series: list[pd.DataFrame] = field(default_factory=list)
    flights: list[dict[str, Any]] = field(default_factory=list)
    pairs: list[pd.DataFrame] = field(default_factory=list)
    leaders: list[pd.DataFrame] = field(default_factory=list)
    apart: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def tables(self) -> dict[str, Any]:
        return {
            "flock": _stacked(self.series, FLOCK_COLUMNS),
            "flights": pd.DataFrame(self.flights, columns=FLIGHT_COLUMNS),
            "pairs": _stacked(self.pairs, ["flight", *leadership.PAIR_COLUMNS]),
            "leaders": _stacked(self.leaders, ["flight", *leadership.LEADER_COLUMNS]),
        }


def flocks_in(tracks: Tracks, animals: pd.DataFrame, speed: float, progress: Progress) -> Flocks:
    """Describe each flight on which animals were out together. `speed` is their travel speed in m/s."""
    found = Flocks()
    flights = animals.groupby("flight", observed=True)
    for done, (flight, members) in enumerate(flights):
        progress("Flocks", done, len(flights))
        if members["median_interval_s"].count() < 2:
            continue
        interval = members["median_interval_s"].median()
        take = partial(_snapshots, tracks, members, interval, RESTING * speed)
        shots = take(min(groups.MAX_INSTANTS, groups.MAX_POSITIONS // len(members)))
        series, row = groups.through_time(shots)
        if series.empty:
            continue
        if groups.out_of_reach(shots, closest := series["neighbour_distance_m"].min()):
            found.apart[flight] = closest
            continue
        row |= groups.association(shots, np.random.default_rng(0))
        if row["together"]:
            reach = leadership.Reach.of(speed, row["neighbour_distance_m"], interval)
            row |= _add_leadership(found, take, members, reach, FALSE_LEADERS / len(flights))
        found.series.append(series.assign(flight=flight))
        found.flights.append({"flight": flight, **row})
    progress("Flocks", len(flights), len(flights))
    return found


def _snapshots(
    tracks: Tracks, members: pd.DataFrame, interval: float, resting: float, most: int, stretches: int = 0
) -> groups.Snapshots:
    bounds = tracks.bounds[members.index[0] : members.index[-1] + 2]
    seconds = tracks.fixes["seconds"].to_numpy()
    instants = groups.instants_for(seconds[bounds[0] : bounds[-1]], interval, most, stretches)
    return groups.snapshots(seconds, tracks.places, bounds, instants, interval, resting)


def _add_leadership(
    found: Flocks,
    take: Callable[[int, int], groups.Snapshots],
    members: pd.DataFrame,
    reach: leadership.Reach,
    level: float,
) -> dict[str, Any]:
    """Time a flight's pairs, and give what its row says of its leader."""
    names = list(members["animal"])
    flight = members["flight"].iloc[0]
    if len(names) > leadership.MAX_ANIMALS:
        found.notes.append(
            f"Leadership is left out for flights of more than {leadership.MAX_ANIMALS} animals. Describe a "
            "part of the flock to get it."
        )
        return {}
    pairs, leads = leadership.delays(
        take(leadership.MAX_POSITIONS // len(names), leadership.PERIODS), names, reach
    )
    leaders = leadership.leaders(pairs, leads, names, level, np.random.default_rng(0))
    if leaders.empty:
        return {}
    found.pairs.append(pairs.assign(flight=flight))
    found.leaders.append(leaders.assign(flight=flight))
    first = leaders.iloc[0]
    return {
        "leader": first["animal"] if first["lead_s"] > first["lead_chance_s"] + 1e-9 else None,
        "lead_s": first["lead_s"],
        "lead_chance_s": first["lead_chance_s"],
        "pair_distance_m": reach.distance,
    }


def _stacked(frames: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    filled = [frame[columns] for frame in frames if len(frame)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=columns)
