"""Tracks cut down to the journey from the release to the loft."""

from itertools import pairwise

import numpy as np
import pandas as pd

from migrata.core import geometry
from migrata.core.errors import InputError, counted, listing, option
from migrata.tracks.reading.layout import Layout
from migrata.tracks.table import TRACK, track_bounds


def under_way(fixes: pd.DataFrame, layout: Layout, notes: list[str]) -> np.ndarray:
    """A mask of the fixes, in order of track and time, from each track's departure to its arrival.

    It departs at the end of its longest stay at the release, so that a stray fix does not start it early,
    and circling back does not start it late. It arrives as it next comes to the loft.
    """
    assert layout.trim
    kept = np.zeros(len(fixes), bool)
    places = fixes[["x", "y"] if "x" in fixes else ["lon", "lat"]].to_numpy()
    seconds = fixes["seconds"].to_numpy()
    doubts: dict[str, list[str]] = {}
    for first, end in pairwise(track_bounds(fixes)):
        own = places[first:end]
        at_release, at_loft = (
            _distances(own, place, "x" in fixes) <= layout.trim
            for place in (layout.trim_from or own[0], layout.trim_to or own[-1])
        )
        stays = np.flatnonzero(np.diff(np.r_[False, at_release, False])).reshape(-1, 2) - [0, 1]
        # On a round trip the last stay is at home, unless the track never left.
        stays = stays[:-1] if len(stays) > 1 and at_release[-1] else stays
        leaves = stays[np.diff(seconds[first + stays]).argmax(), 1] if len(stays) else 0
        away = leaves + np.flatnonzero(~at_loft[leaves:] & ~at_release[leaves:])
        name = " ".join(filter(None, fixes.iloc[first][TRACK]))
        if not len(away):
            doubts.setdefault("Left out, never having set off", []).append(name)
            continue
        home = away[0] + np.flatnonzero(at_loft[away[0] :])
        if not len(stays):
            doubts.setdefault("Kept from the first fix, never being at the release", []).append(name)
        if not len(home):
            doubts.setdefault("Kept to the last fix, never reaching the loft", []).append(name)
        kept[first + leaves : first + home[0] + 1 if len(home) else end] = True
    if not kept.any():
        raise InputError(
            f"No track goes from the release to the loft. Check them, or lower {option('trim')}."
        )
    notes += [f"{what}: {counted(len(names), 'track')} ({listing(names)})." for what, names in doubts.items()]
    return kept


def _distances(places: np.ndarray, place: tuple[float, float] | np.ndarray, flat: bool) -> np.ndarray:
    if flat:
        return np.linalg.norm(places - place, axis=1)
    return geometry.great_circle(places[:, 0], places[:, 1], place[0], place[1])
