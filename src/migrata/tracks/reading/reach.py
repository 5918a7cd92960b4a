"""Fixes that the animal could not have reached. All arrays are in order of track and time."""

import numpy as np

from migrata.core import geometry

FASTEST = 100.0  # m/s, beyond any animal's ground speed
FASTEST_RETURN = 35.0  # m/s there and back, when no wind can help both ways
SLOWEST_LIMIT = 1.0  # m/s, within the reach of nearly any tracked animal
_WINDOW = 7  # fixes, whose median ignores up to three wild ones
_RARE = 0.01  # of the fixes, or three; a trip that is made more often is a habit
_POOR_LEEWAY = 3  # times the usual top speed; Argos' poor classes err by kilometres, so less is forgiven
_LEEWAY = 10  # times the very top speed, beyond any sprint of an animal that is seen to travel
_NOISE_STEPS = 10  # short steps off the track, within which a fix may be the tag's ordinary error
_NOISE_RANGE = (20, 10_000)  # metres: the errors of GPS, and of Argos class B


def unreachable(
    lon: np.ndarray, lat: np.ndarray, seconds: np.ndarray, track: np.ndarray, poor: np.ndarray
) -> np.ndarray:
    """Fixes reached much faster than these animals ever travel, in which they leave their track and return.

    A fix that is `poor`, by its Argos class, gets less benefit of the doubt. A fast stretch that goes on
    from where it ends is travel, and stays, unless no animal is so fast.
    """
    places = geometry.on_ellipsoid(lon, lat)
    wild = np.zeros(len(lon), bool)
    steps = _speeds(places, seconds, track, 1)
    if not (steps > SLOWEST_LIMIT).any():
        return wild
    usual, top = _sustained_speeds(places, seconds, track, steps)
    poor_limit = max(_POOR_LEEWAY * usual, SLOWEST_LIMIT)
    limit = max(min(_LEEWAY * top, FASTEST), poor_limit)
    fast = np.flatnonzero(steps > (poor_limit if poor.any() else min(limit, max(FASTEST_RETURN, poor_limit))))
    near = np.unique((fast[:, None] + np.arange(-2, 4)).clip(0, len(lon) - 1))
    lengths = steps * np.diff(seconds)
    if not len(near):
        return wild
    noise = np.clip(_NOISE_STEPS * np.quantile(lengths[lengths > 0], 0.25, method="lower"), *_NOISE_RANGE)
    suspects = near[_off_track(places, track, near) > noise]
    before, after = _speeds_from_the_rest(places, seconds, track, suspects)
    speed = np.fmax(before, after)
    sure = speed > np.where(poor[suspects], poor_limit, max(limit, FASTEST_RETURN))
    # A trip that an animal could make is taken for an error only if it returns, and is no habit.
    doubtful = ~sure & (np.minimum(before, after) > limit)
    rare = doubtful.sum() <= max(3, _RARE * len(lon))
    wild[suspects[sure | (doubtful & rare)]] = True
    kept = np.flatnonzero(~wild)
    leaps = _leaps(places[kept], seconds[kept], track[kept], poor[kept], max(limit, FASTEST_RETURN), noise)
    wild[kept[leaps]] = True
    return wild


def _leaps(
    places: np.ndarray, seconds: np.ndarray, track: np.ndarray, poor: np.ndarray, limit: float, noise: float
) -> np.ndarray:
    """Of the two ends of each step that is still too fast, the poor one, or else the greater detour."""
    speeds = _speeds(places, seconds, track, 1)
    starts = np.flatnonzero((speeds > limit) & (speeds * np.diff(seconds) > noise))
    ends = np.stack([starts, starts + 1])
    before, here, after = (places[(ends + shift).clip(0, len(track) - 1)] for shift in (-1, 0, 1))
    legs = np.linalg.norm([here - before, after - here, after - before], axis=-1)
    blame = np.where(poor[ends[0]] == poor[ends[1]], legs[0] + legs[1] - legs[2], poor[ends])
    return np.where(blame[0] > blame[1], starts, starts + 1)


def _speeds(places: np.ndarray, seconds: np.ndarray, track: np.ndarray, lag: int) -> np.ndarray:
    """From each fix to the one `lag` later, or NaN where that is another track's."""
    moves = places[lag:] - places[:-lag]
    durations = np.where(track[lag:] == track[:-lag], seconds[lag:] - seconds[:-lag], np.nan)
    return np.sqrt(np.einsum("ij,ij->i", moves, moves)) / durations


def _sustained_speeds(
    places: np.ndarray, seconds: np.ndarray, track: np.ndarray, steps: np.ndarray
) -> tuple[float, float]:
    """The 95th and 99.5th percentiles of the speed kept up over four fixes, which a wild fix cannot raise."""
    for lag in (3, 2):
        if len(seconds) > lag:
            ends = np.minimum(steps[: 1 - lag], steps[lag - 1 :])
            sustained = np.minimum(ends, _speeds(places, seconds, track, lag))
            if np.isfinite(sustained).any():
                return tuple(np.quantile(sustained[np.isfinite(sustained)], [0.95, 0.995]))
    return np.inf, np.inf


def _off_track(places: np.ndarray, track: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """How far each of these fixes lies from the median of those around it."""
    first = np.searchsorted(track, track[rows])
    end = np.searchsorted(track, track[rows], "right")
    start = np.maximum(np.minimum(rows - _WINDOW // 2, end - _WINDOW), first)
    window = start[:, None] + np.arange(_WINDOW)
    around = np.where((window < end[:, None])[..., None], places[window.clip(max=len(track) - 1)], np.nan)
    return np.linalg.norm(places[rows] - np.nanmedian(around, axis=1), axis=1)


def _speeds_from_the_rest(
    places: np.ndarray, seconds: np.ndarray, track: np.ndarray, suspects: np.ndarray
) -> np.ndarray:
    """The speed to each suspect from the last other fix, and on to the next, or NaN at a track's end."""
    rest = np.delete(np.arange(len(track)), suspects)
    if not len(rest):
        return np.full((2, len(suspects)), np.nan)
    place = np.searchsorted(rest, suspects) + np.array([[-1], [0]])
    others = rest[place.clip(0, len(rest) - 1)]
    speeds = np.linalg.norm(places[others] - places[suspects], axis=-1)
    known = (place >= 0) & (place < len(rest)) & (track[others] == track[suspects])
    return speeds / np.where(known, np.abs(seconds[others] - seconds[suspects]), np.nan)


def faster_than(
    lon: np.ndarray, lat: np.ndarray, seconds: np.ndarray, track: np.ndarray, limit: float
) -> np.ndarray:
    """Fixes to remove, worst first, until no step exceeds the limit (m/s)."""
    places = geometry.on_ellipsoid(lon, lat)
    kept = np.arange(len(lon))

    def speeds(lag: int) -> np.ndarray:
        return np.nan_to_num(_speeds(places[kept], seconds[kept], track[kept], lag))

    while len(kept) > 2 and (fast := speeds(1) > limit).any():
        # Of the two ends of a fast step, blame the one that also disagrees with its other neighbours.
        blame = np.zeros(len(kept))
        for lag in (1, 2):
            excess = np.log(np.maximum(speeds(lag) / limit, 1))
            blame[:-lag] += excess
            blame[lag:] += excess
        ends = np.flatnonzero(fast)
        suspects = np.where(blame[ends] > blame[ends + 1], ends, ends + 1)
        around = np.pad(np.where(np.isin(np.arange(len(kept)), suspects), blame, 0), 1)
        worst = (around[1:-1] > 0) & (around[1:-1] >= around[:-2]) & (around[1:-1] > around[2:])
        kept = kept[~worst]
    return ~np.isin(np.arange(len(lon)), kept)
