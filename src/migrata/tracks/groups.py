"""How animals move together: neighbour distance and polarisation, beside what chance gives."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd

from migrata.core import geometry

MAX_POSITIONS = 1_000_000  # instants times animals; beyond it the instants are thinned
MAX_INSTANTS = 20_000
SHIFTS = 39  # with the real timing, 40: a test at 2.5%
_SHIFTED_POSITIONS = 4_000
_FEW = 32  # animals, among which it is quickest to measure every pair
_OUT_OF_REACH = 5  # times the width of a track
_IN_SIGHT = 100.0  # metres
_BRIDGED = 3  # usual intervals; across a longer gap, a straight line says little of where an animal was
# Beating every shift is a test at 2.5%. These shares of the shifts' median ask that the effect be large too.
_CLOSER = 0.5
_MORE_ORDERED = 0.8
_FAR_CLOSER = 0.15
_IN_COMPANY = 0.2  # of a track's width, within which like headings are not just the season's


@dataclass(frozen=True)
class Snapshots:
    """At shared instants: `places` in metres and unit `headings`, as [instant, animal, xyz] or NaN."""

    seconds: np.ndarray
    places: np.ndarray
    headings: np.ndarray

    @cached_property
    def width(self) -> float:
        """Metres across the widest track."""
        spans = np.fmax.reduce(self.places) - np.fmin.reduce(self.places)
        return float(np.sqrt(np.fmax.reduce(squared(spans))))


def snapshots(
    seconds: np.ndarray,
    places: np.ndarray,
    bounds: np.ndarray,
    instants: np.ndarray,
    interval: float,
    resting: float,
) -> Snapshots:
    """Interpolate tracks to shared instants, but never across a gap of more than three usual intervals.

    Track `i` is the rows from `bounds[i]` up to `bounds[i + 1]`. Slower than `resting`, it has no heading.
    """
    first = bounds[:-1, None]
    end = bounds[1:, None]
    slack = interval * 1e-3
    # One search serves all tracks, each in a stretch of time of its own.
    times = seconds[bounds[0] : bounds[-1]]
    offsets = np.arange(len(first)) * (np.ptp(times) + 2 * interval) - times.min()
    found = np.searchsorted(times + np.repeat(offsets, np.diff(bounds)), instants + offsets[:, None] + slack)
    before = np.maximum(np.minimum(bounds[0] + found - 1, end - 2), first).T
    after = np.minimum(before + 1, end.T - 1)
    gap = np.where(after > before, seconds[after] - seconds[before], np.nan)
    elapsed = instants[:, None] - seconds[before]
    bridged = (gap <= _BRIDGED * interval) & (elapsed >= -slack) & (elapsed <= gap + slack)
    known = bridged | (np.abs(elapsed) <= slack) | (np.abs(gap - elapsed) <= slack)
    start = places.take(before, axis=0)
    move = places.take(after, axis=0) - start
    length = np.sqrt(squared(move))
    start += move * np.where(known, elapsed / gap, np.nan)[..., None]
    move /= np.where(bridged & (length > resting * gap), length, np.nan)[..., None]
    return Snapshots(instants, start, move)


def squared(vectors: np.ndarray) -> np.ndarray:
    """The squared lengths of vectors along the last axis."""
    return np.einsum("...k,...k->...", vectors, vectors)


def instants_for(seconds: np.ndarray, interval: float, most: int, stretches: int = 0) -> np.ndarray:
    """Instants a whole number of intervals apart, at most about `most`, while there are fixes.

    Where there are more, they are thinned evenly or, with `stretches`, to so many unbroken runs.
    """
    ticks = np.sort(pd.unique(np.round((seconds - seconds.min()) / interval)))
    if stretches and len(ticks) > most:
        ticks = np.concatenate([part[: most // stretches] for part in np.array_split(ticks, stretches)])
    return seconds.min() + interval * ticks[:: int(np.ceil(len(ticks) / max(most, 1)))]


def nearest_neighbours(places: np.ndarray) -> np.ndarray:
    """Distances from the nearest neighbour, by [instant, animal], from [instant, animal, axis]."""
    distances = np.full(places.shape[:2], np.nan)
    if places.shape[1] <= _FEW:
        axes = np.ascontiguousarray(places.T)
        least = np.full(places.shape[1::-1], np.nan)
        for one in range(1, len(least)):
            gaps = np.square(axes[:, :one] - axes[:, one, None]).sum(axis=0)
            least[one], least[:one] = np.fmin.reduce(gaps), np.fmin(least[:one], gaps)
        return np.sqrt(least.T)
    from scipy.spatial import KDTree

    known = np.isfinite(places[..., 0])
    known &= known.sum(axis=1, keepdims=True) > 1
    if known.any():
        # A further axis keeps the instants apart, so that one tree serves them all.
        points = np.column_stack([places[known], np.nonzero(known)[0] * 1e9])
        # Thousands of fish on one spot would stall the tree, so each spot enters it once.
        which = pd.DataFrame(points).groupby(list(range(points.shape[1])), sort=False).ngroup().to_numpy()
        spots = np.empty((which.max() + 1, points.shape[1]))
        spots[which] = points
        tree = KDTree(spots, balanced_tree=False, compact_nodes=False)
        nearest = np.empty(len(spots))
        nearest[tree.indices] = tree.query(spots[tree.indices], k=[2])[0][:, 0]
        distances[known] = np.where(np.bincount(which) > 1, 0, nearest)[which]
    return distances


def polarisation(headings: np.ndarray) -> np.ndarray:
    """The length of the mean unit heading at each instant: 1 when all agree. NaN with fewer than two."""
    moving = np.isfinite(headings[..., 0])
    total = np.einsum("ijk->ik", np.where(moving[..., None], headings, 0))
    return np.sqrt(squared(total)) / np.where(moving.sum(axis=1) > 1, moving.sum(axis=1), np.nan)


@cache
def chance_polarisation(animals: int) -> float:
    """The median polarisation of so many animals whose headings are independent and even."""
    if animals > 20:
        return float(np.sqrt(np.log(2) / animals))  # Rayleigh's distribution
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, (20_000, animals))
    return float(np.median(np.abs(np.exp(1j * angles).mean(axis=1))))


def through_time(shots: Snapshots) -> tuple[pd.DataFrame, dict[str, float]]:
    """The flock at each instant with two animals or more, and its medians over all animals and instants."""
    distances = _along_the_surface(nearest_neighbours(shots.places))
    frame = pd.DataFrame(
        {
            "seconds": np.round(shots.seconds, 6),
            "animals": np.isfinite(shots.places[..., 0]).sum(axis=1),
            "neighbour_distance_m": pd.DataFrame(distances).median(axis=1),
            "polarisation": polarisation(shots.headings),
        }
    )
    moving = np.isfinite(shots.headings[..., 0]).sum(axis=1).repeat(frame["animals"])
    moving = moving[moving > 1]
    medians = {
        "animals": frame["animals"].max(),
        "neighbour_distance_m": _median(distances),
        "polarisation": frame["polarisation"].repeat(frame["animals"]).median(),
        "polarisation_chance": chance_polarisation(int(np.median(moving))) if len(moving) else np.nan,
    }
    return frame[frame["animals"] > 1], medians


def out_of_reach(shots: Snapshots, closest: float) -> bool:
    """Whether the animals, which came no nearer than `closest`, were always far apart for their ranges."""
    return closest > max(_OUT_OF_REACH * shots.width, _IN_SIGHT)


def association(shots: Snapshots, rng: np.random.Generator) -> dict[str, float | bool]:
    """Whether the animals keep closer, or head more alike, than when each track is shifted in time.

    A shifted track wraps round, so it keeps its places and loses only its timing with the others.
    """
    known = np.isfinite(shots.places[..., 0])
    shared = np.flatnonzero(known.sum(axis=1) > 1)
    animals = np.arange(known.shape[1])
    instants = shared[
        np.unique(np.linspace(0, len(shared) - 1, 3 + _SHIFTED_POSITIONS // len(animals), dtype=int))
    ]
    order = np.argsort(~known, axis=0, kind="stable")
    rank = np.cumsum(known, axis=0)[instants] - 1
    counts = np.maximum(known.sum(axis=0), 1)

    def measures(shifts: np.ndarray | int) -> tuple[float, float]:
        rows = np.where(known[instants], order[(rank + shifts) % counts, animals], instants[:, None])
        disorder = 1 - pd.Series(polarisation(shots.headings[rows, animals])).mean()
        return _median(_along_the_surface(nearest_neighbours(shots.places[rows, animals]))), disorder

    # Among thousands of animals, one shift is much like another.
    shifts = SHIFTS if len(animals) <= _SHIFTED_POSITIONS / 4 else 3
    observed = np.array(measures(0))
    shifted = np.array([measures(rng.integers(counts)) for _ in range(shifts)])
    usual = np.median(shifted, axis=0)
    beyond_all = (observed <= shifted.min(axis=0)) & (observed < usual * [_CLOSER, _MORE_ORDERED] - 1e-6)
    # In single file a small shift brings two animals closer still, so a wide margin is enough by itself.
    closer = beyond_all[0] or observed[0] < _FAR_CLOSER * usual[0]
    # The seasons turn distant migrants at one time too.
    together = closer or (beyond_all[1] and observed[0] < _IN_COMPANY * shots.width)
    return {"neighbour_distance_chance_m": usual[0], "together": bool(together)}


def _along_the_surface(chords: np.ndarray) -> np.ndarray:
    diameter = 2 * geometry.EARTH_RADIUS
    return diameter * np.arcsin(np.minimum(chords / diameter, 1))


def _median(values: np.ndarray) -> float:
    finite = values[np.isfinite(values)]
    return float(np.median(finite)) if len(finite) else np.nan
