"""Who turns first: the delays between animals' headings (Nagy et al. 2010), beside what chance gives."""

from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Self

import numpy as np
import pandas as pd

from migrata.tracks.groups import Snapshots, squared

MAX_ANIMALS = 60  # the work grows with the pairs
MAX_POSITIONS = 400_000  # instants times animals; a longer flight is sampled in each period
MIN_CORRELATION = 0.5  # of headings; a lower peak is too weak to say that one follows the other
PERIODS = 16  # equal parts of a flight, each with its own leads, whose scatter gives the error
PAIR_COLUMNS = ["leader", "follower", "delay_s", "correlation", "together_s"]
LEADER_COLUMNS = ["animal", "lead_s", "lead_error_s", "lead_chance_s", "pairs", "together_s"]
_SHUFFLES = 4000
_MOST_LAGS = 40
_AS_HIGH = 0.05  # of the range of the agreement, within which two peaks cannot be told apart
_OVERLAPS = 3  # times the longest lag that a pair must be together for, so that every lag has data


@dataclass(frozen=True)
class Reach:
    """Pairs are timed while within `distance` metres, at delays of up to `lags` intervals (s)."""

    distance: float
    lags: int
    interval: float

    @classmethod
    def of(cls, speed: float, neighbour_distance: float, interval: float) -> Self:
        """For pigeons this gives about the 100 m and the few seconds of Nagy et al."""
        distance = max(6 * speed, 10 * neighbour_distance)
        return cls(distance, int(np.clip(distance / max(speed, 1e-9) / interval, 10, _MOST_LAGS)), interval)


def delays(shots: Snapshots, names: list[str], reach: Reach) -> tuple[pd.DataFrame, np.ndarray]:
    """The delay at which each pair's headings agree best, and each animal's mean lead in each period.

    The leads are in seconds by [period, animal], and NaN where an animal had no mate.
    """
    ticks = np.round((shots.seconds - shots.seconds[0]) / reach.interval).astype(int)
    # Close up long pauses, leaving enough that no delay spans one.
    slots = np.r_[0, np.cumsum(np.minimum(np.diff(ticks), reach.lags + 1))]
    headings, places = np.full((2, len(names), slots[-1] + 1, 3), np.nan)
    headings[:, slots], places[:, slots] = shots.headings.swapaxes(0, 1), shots.places.swapaxes(0, 1)
    moving = np.isfinite(headings[..., 0])
    active = np.flatnonzero(moving.sum(axis=0) > 1)
    rows = []
    leads = np.full((PERIODS, len(names), len(names)), np.nan)
    if not len(active):
        return pd.DataFrame(columns=PAIR_COLUMNS), leads[..., 0]
    edges = np.r_[active[np.arange(PERIODS) * len(active) // PERIODS], active[-1] + 1]
    headings = np.nan_to_num(headings)
    for one, other in combinations(range(len(names)), 2):
        close = moving[one] & moving[other] & (squared(places[one] - places[other]) < reach.distance**2)
        if close.sum() < _OVERLAPS * reach.lags:
            continue
        sums, counts = _agreement(headings[one], headings[other], close, edges, reach.lags)
        delay, peak = _peak(sums.sum(axis=0), counts.sum(axis=0))
        if np.isfinite(delay):
            leader, follower = (one, other) if delay >= 0 else (other, one)
            together = close.sum() * reach.interval
            rows.append((names[leader], names[follower], abs(delay) * reach.interval, peak, together))
            leads[:, one, other] = [
                _peak(*period)[0] * reach.interval for period in zip(sums, counts, strict=True)
            ]
            leads[:, other, one] = -leads[:, one, other]
    mates = np.isfinite(leads).sum(axis=2)
    return pd.DataFrame(rows, columns=PAIR_COLUMNS), np.nansum(leads, axis=2) / np.where(mates, mates, np.nan)


def _agreement(
    one: np.ndarray, other: np.ndarray, close: np.ndarray, edges: np.ndarray, lags: int
) -> tuple[np.ndarray, np.ndarray]:
    """Sums of the dot product of two headings while close, and their numbers of terms, by [period, lag]."""
    weights = close.astype(float)
    early = np.vstack([one.T * weights, weights])
    late = np.pad(np.vstack([other.T * weights, weights]), ((0, 0), (lags, lags)))
    found = np.zeros((len(edges) - 1, 4, 2 * lags + 1))
    for period, (start, end) in enumerate(pairwise(edges)):
        if close[start:end].any():
            for axis in range(4):
                found[period, axis] = np.correlate(late[axis, start : end + 2 * lags], early[axis, start:end])
    return found[:, :3].sum(axis=1), found[:, 3]


def _peak(sums: np.ndarray, counts: np.ndarray) -> tuple[float, float]:
    """The lag of the best agreement, between whole lags, and that agreement. NaN if there is no clear one."""
    agreement = sums / np.maximum(counts, 1)
    middle = len(sums) // 2
    before = agreement[:-2]
    here = agreement[1:-1]
    after = agreement[2:]
    spread = np.ptp(agreement)
    # Regular weaving repeats the peak, so of those about as high as the highest, take the nearest.
    high = here >= max(MIN_CORRELATION, agreement.max() - _AS_HIGH * spread)
    peaks = np.flatnonzero(high & (here > before) & (here >= after))
    if not len(peaks) or spread < 1e-7:
        return np.nan, np.nan
    at = peaks[np.abs(peaks + 1 - middle).argmin()]
    return at + 1 - middle + (before[at] - after[at]) / (2 * (before[at] - 2 * here[at] + after[at])), here[
        at
    ]


def leaders(
    pairs: pd.DataFrame, leads: np.ndarray, names: list[str], level: float, rng: np.random.Generator
) -> pd.DataFrame:
    """Each animal's lead in seconds, with its standard error over the periods, first in rank first.

    `lead_chance_s` is what the first in rank exceeds with probability `level` when the animals are shuffled
    within each period. So a lead must last to beat it.
    """
    timed = pd.DataFrame(leads, columns=names).dropna(how="all")
    if timed.empty:
        return pd.DataFrame(columns=LEADER_COLUMNS)
    # One mistimed period could outweigh all the others, so each lead becomes the usual one for its rank.
    shares = (timed.rank(axis=1) - 0.5).div(timed.count(axis=1), axis=0)
    usual = np.nanquantile(leads, shares.fillna(0.5).to_numpy()) * shares.notna().to_numpy()
    shuffled = rng.permuted(np.broadcast_to(usual, (_SHUFFLES, *usual.shape)), axis=2)
    sides = pairs.melt("together_s", ["leader", "follower"], value_name="animal").groupby("animal")
    table = sides["together_s"].agg(pairs="size", together_s="median")
    table["lead_s"] = pd.Series(usual.mean(axis=0), names)
    table["lead_error_s"] = pd.DataFrame(usual, columns=names).sem()
    table["lead_chance_s"] = np.quantile(shuffled.mean(axis=1).max(axis=1), 1 - level, method="higher")
    return table.sort_values("lead_s", ascending=False).reset_index()[LEADER_COLUMNS]
