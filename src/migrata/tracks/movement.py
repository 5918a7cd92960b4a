"""How one animal moves: steps, turns, speed, sinuosity and loops."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pyproj
from scipy.ndimage import median_filter

from migrata.core.compiling import kernel
from migrata.core.geometry import wrap_longitude
from migrata.tracks.groups import squared
from migrata.tracks.scales import RESTING, travel_speed
from migrata.tracks.table import TRACK, Tracks

LOOP_SECONDS = 60.0
LOOP_SPEED = 1.0  # m/s, or less for slow animals; below it, a turn is the jitter of a tag at rest
LOOP_REVERSAL = 45.0  # degrees back the other way, which end a loop
_SHORT = 0.2  # degrees; a shorter step's length is right to one part in a million
_SUSTAINED = 8  # steps
_MOST_SPEEDS = 200_000
_FIXES_A_LOOP = 8  # fewer cannot show that an animal went round
_EARTH = pyproj.Geod(ellps="WGS84")


def steps(tracks: Tracks) -> pd.DataFrame:
    """For each fix, the step that ends at it: its length, time, speed, heading, turn, and if it is `moving`.

    Steps are WGS84 geodesics, or straight lines in an arena. Headings run clockwise from north, or from the
    top of an arena, and a turn to the right is positive. A step of no length has neither.
    """
    positions = tracks.fixes[tracks.axes].to_numpy().T
    seconds = tracks.fixes["seconds"].to_numpy()
    heading, arrival, length = _between(tracks, np.roll(positions, 1, axis=1), positions)
    duration = np.round(seconds - np.roll(seconds, 1), 6)
    length[tracks.bounds[:-1]] = duration[tracks.bounds[:-1]] = np.nan
    heading[~(length > 0)] = arrival[~(length > 0)] = np.nan
    columns = {
        "step_m": length,
        "step_s": duration,
        "speed_m_s": length / duration,
        "heading_deg": heading + 360 * (heading < 0),
        "turn_deg": wrap_longitude(heading - np.roll(arrival, 1)),
    }
    return pd.DataFrame(columns | {"moving": _on_the_move(tracks, columns["speed_m_s"])}, copy=False)


def travel_speed_of(moves: pd.DataFrame) -> float:
    """The `travel_speed` of the steps that are on the move."""
    moving = moves["moving"].to_numpy()
    return travel_speed(moves["step_m"].to_numpy()[moving], moves["step_s"].to_numpy()[moving])


def _between(
    tracks: Tracks, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if not tracks.arena:
        return _geodesics(*starts, *ends)
    right, up = ends - starts
    heading = np.degrees(np.arctan2(right, -up if tracks.arena.y_down else up))
    return heading, heading.copy(), np.hypot(right, up)


def _on_the_move(tracks: Tracks, step_speeds: np.ndarray) -> np.ndarray:
    """A mask of the steps in which an animal travels, rather than rests.

    Speed is taken over several steps, in which the jitter of a tag at rest comes to nothing however long it
    lasts. Where animals never rest, nearly every step passes.
    """
    sizes = np.diff(tracks.bounds)
    rows = np.arange(len(step_speeds))
    before = np.maximum(rows - _SUSTAINED // 2, np.repeat(tracks.bounds[:-1], sizes))
    after = np.minimum(rows + _SUSTAINED // 2, np.repeat(tracks.bounds[1:] - 1, sizes))
    seconds = tracks.fixes["seconds"].to_numpy()
    made_good = np.sqrt(squared(tracks.places[after] - tracks.places[before]))
    # The median of neighbours removes what a single wild fix adds.
    speeds = median_filter(made_good / np.maximum(seconds[after] - seconds[before], 1e-6), 5)
    sample = speeds[:: 1 + len(speeds) // _MOST_SPEEDS]
    travel = np.quantile(sample, 0.5, weights=sample, method="inverted_cdf") if sample.any() else 0.0
    return (speeds >= RESTING * travel) & (step_speeds > RESTING * travel)


def _geodesics(
    lon: np.ndarray, lat: np.ndarray, next_lon: np.ndarray, next_lat: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The headings at both ends, and the length. Short steps take Gauss's mid-latitude formulae."""
    east = next_lon - lon
    north = next_lat - lat
    middle = np.radians((lat + next_lat) / 2)
    sine = np.sin(middle)
    squeeze = 1 - _EARTH.es * sine**2
    per_degree = np.radians(_EARTH.a) / np.sqrt(squeeze)
    x = east * per_degree * np.cos(middle)
    y = north * per_degree * (1 - _EARTH.es) / squeeze
    halfway = np.degrees(np.arctan2(x, y))
    bend = east * sine / 2
    length = np.sqrt(x * x + y * y)
    heading = halfway - bend
    arrival = halfway + bend
    far = np.flatnonzero((np.abs(east) > _SHORT) | (np.abs(north) > _SHORT))
    ends = lon[far], lat[far], next_lon[far], next_lat[far]
    heading[far], arrival[far], length[far] = _EARTH.inv(*ends, return_back_azimuth=False)
    return heading, arrival, length


def loop_speed(travel: float) -> float:
    """The least speed at which turns count toward a loop, for animals that travel at this speed."""
    return min(LOOP_SPEED, RESTING * travel)


def loops(
    seconds: np.ndarray,
    turns: np.ndarray,
    speeds: np.ndarray,
    limit: float = LOOP_SECONDS,
    slowest: float = LOOP_SPEED,
) -> np.ndarray:
    """The fixes of one track at which a loop closes: 360 degrees to one side within `limit` seconds."""
    turns = np.where(speeds >= slowest, turns, np.nan)
    return np.flatnonzero(_loop_ends(np.array(seconds, float), turns, float(limit)))


@kernel
def _loop_ends(seconds: np.ndarray, turns: np.ndarray, limit: float) -> np.ndarray:
    ends = np.zeros(len(turns), np.bool_)
    turned = np.zeros(len(turns))
    for side in (1, -1):
        first = 0
        most = 0.0
        rising = np.zeros(len(turns), np.int64)
        head = tail = 0  # rising[head:tail] keeps the least `turned` in reach at its head
        for now in range(len(turns)):
            turned[now] = turned[now - 1] + side * turns[now] if now > first else 0.0
            if not turned[now] > most - LOOP_REVERSAL:
                first = now
                most = 0.0
                turned[now] = 0.0
                head = tail
            most = max(most, turned[now])
            while head < tail and turned[rising[tail - 1]] >= turned[now]:
                tail -= 1
            rising[tail] = now
            tail = tail + 1
            while seconds[now] - seconds[rising[head]] > limit:
                head += 1
            if turned[now] - turned[rising[head]] >= 360 - 1e-6:
                ends[now] = True
                head = tail - 1
    return ends


def per_track(tracks: Tracks, moves: pd.DataFrame, loop_seconds: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each track, and a row for each loop. Loops are not counted where fixes are too sparse."""
    fixes, bounds = tracks.fixes, tracks.bounds
    first = fixes.iloc[bounds[:-1]]
    last = fixes.iloc[bounds[1:] - 1]
    track = np.repeat(np.arange(len(first)), np.diff(bounds))
    medians = moves[["step_s", "step_m", "speed_m_s"]].groupby(track).median()
    path = moves["step_m"].groupby(track).sum().to_numpy()
    beeline = _between(tracks, first[tracks.axes].to_numpy().T, last[tracks.axes].to_numpy().T)[2]
    kilometre = 1 if tracks.arena else 1000
    dense = medians["step_s"].to_numpy() <= loop_seconds / _FIXES_A_LOOP
    series = fixes["seconds"].to_numpy(), moves["turn_deg"].to_numpy(), moves["speed_m_s"].to_numpy()
    slowest = loop_speed(travel_speed_of(moves))
    closing = [
        low + loops(series[0][low:high], series[1][low:high], series[2][low:high], loop_seconds, slowest)
        for (low, high), countable in zip(pairwise(bounds), dense, strict=True)
        if countable
    ]
    closed = np.concatenate([np.empty(0, int), *closing])
    table = (
        first[TRACK]
        .reset_index(drop=True)
        .assign(
            fixes=np.diff(bounds),
            start=first["time"].array,
            duration_s=np.round(last["seconds"].to_numpy() - first["seconds"].to_numpy(), 6),
            median_interval_s=medians["step_s"],
            median_step_m=medians["step_m"],
            median_speed_m_s=medians["speed_m_s"],
            moving_speed_m_s=moves["speed_m_s"].where(moves["moving"]).groupby(track).median(),
            share_moving=moves["moving"].groupby(track).sum() / moves["step_s"].groupby(track).count(),
            median_abs_turn_deg=moves["turn_deg"].abs().groupby(track).median(),
            path_km=path / kilometre,
            beeline_km=beeline / kilometre,
            sinuosity=path / np.where(beeline > 0, beeline, np.nan),
            loops=pd.Series(np.bincount(track[closed], minlength=len(first)), dtype="Int64").where(dense),
        )
    )
    return table, fixes.iloc[closed][[*TRACK, "time", "seconds", *tracks.axes]].reset_index(drop=True)
