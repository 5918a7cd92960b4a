"""The one table that every tracking file becomes, with an account of the rows left out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from migrata.core import geometry
from migrata.core.errors import counted
from migrata.tracks.arena import Arena

_MOST_CENTRED = 500_000  # fixes; more would not move the projection
TRACK = ["flight", "animal"]
REASONS = {
    "unreadable": "that cannot be read",
    "missing_position": "without a position",
    "missing_time": "without a time",
    "missing_animal": "without an animal",
    "flagged_outlier": "flagged as outliers",
    "outside_period": "outside the period",
    "duplicate": "at a repeated time",
    "too_fast": "too fast to reach",
    "outside_journey": "before the departure or after the arrival",
}


@dataclass(frozen=True, repr=False)
class Tracks:
    """Fixes in order of flight, animal and time. A track is one animal on one flight.

    Attributes:
        fixes: `flight` ("" where the file names none), `animal`, `time` (UTC; missing where the file's clock
            has no date), `seconds` (since 1970, or on that clock), `lon`, `lat` (WGS84 degrees) and
            `measured` (false where the source interpolated the fix). Where the file tells, also
            `argos_class` and `error_m`, the standard deviation of the position along one axis.
        dropped: The number of other rows, by reason.
        notes: How the files were read, and which of their columns were not used.
        arena: The units of tracks in an arena or tank, whose fixes have `x` and `y` for `lon` and `lat`.
    """

    fixes: pd.DataFrame
    dropped: Mapping[str, int] = field(default_factory=dict)
    files: tuple[Path, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    synthetic: bool = False
    notes: tuple[str, ...] = ()
    arena: Arena | None = None

    @property
    def axes(self) -> list[str]:
        """The columns of the positions."""
        return ["x", "y"] if self.arena else ["lon", "lat"]

    @cached_property
    def projection(self) -> Any:
        """What takes the positions to a plane, in metres or the arena's unit."""
        some = self.fixes[self.axes].to_numpy()[:: 1 + len(self.fixes) // _MOST_CENTRED]
        return self.arena or geometry.local_projection(*some.T)

    @cached_property
    def bounds(self) -> np.ndarray:
        """Track `i` is the rows from `bounds[i]` up to `bounds[i + 1]`."""
        return track_bounds(self.fixes)

    @cached_property
    def places(self) -> np.ndarray:
        """The fixes in metres from the Earth's centre, or in the arena, by [fix, xyz]."""
        if self.arena:
            return np.column_stack([self.fixes[self.axes], np.zeros(len(self.fixes))])
        return geometry.on_ellipsoid(self.fixes["lon"].to_numpy(), self.fixes["lat"].to_numpy())

    def to_frame(self) -> pd.DataFrame:
        """The fixes as `read` takes them back: with `time`, or with `seconds` where there is no date."""
        frame = self.fixes.drop(columns="seconds" if self.fixes["time"].notna().all() else "time")
        if self.arena:
            lengths = {axis: f"{axis}_{self.arena.length}" for axis in self.axes}
            frame = frame.rename(columns={"seconds": self.arena.named("seconds"), **lengths})
        return frame.assign(synthetic=True) if self.synthetic else frame

    def summary(self) -> dict[str, Any]:
        """The numbers of animals, flights, fixes and dropped rows."""
        tracks = self.fixes.iloc[self.bounds[:-1]]
        return {
            "animals": tracks["animal"].nunique(),
            "flights": tracks["flight"].nunique(),
            "fixes": len(self.fixes),
            "dropped": dict(self.dropped),
            "rows": len(self.fixes) + sum(self.dropped.values()),
            "synthetic": self.synthetic,
        }

    def __repr__(self) -> str:
        counts = self.summary()
        noun = "fix" if counts["fixes"] == 1 else "fixes"
        text = f"{counts['fixes']:,} synthetic {noun}" if self.synthetic else f"{counts['fixes']:,} {noun}"
        text += f" of {counted(counts['animals'], 'animal')}"
        if counts["flights"] > 1:
            text += f" on {counts['flights']} flights"
        losses = [f"{count:,} {REASONS[reason]}" for reason, count in self.dropped.items() if count]
        return f"{text}. Dropped: {', '.join(losses) or 'none'}."


def track_bounds(fixes: pd.DataFrame) -> np.ndarray:
    """The row at which each track of sorted fixes starts, and then their number."""
    flight, animal = (fixes[name].astype("category").cat.codes.to_numpy() for name in TRACK)
    return np.flatnonzero(np.r_[True, (np.diff(flight) != 0) | (np.diff(animal) != 0), True])


def epoch_seconds(times: pd.Series) -> np.ndarray:
    """Seconds since 1970 of UTC times, with NaN for a missing one."""
    return (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(float)
