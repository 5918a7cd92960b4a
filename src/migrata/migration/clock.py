"""The steps of a run."""

import datetime as dt
import math
from dataclasses import dataclass

import numpy as np

from migrata.ocean import Ocean


@dataclass(frozen=True)
class Clock:
    """The steps of a run. The last is shorter where the step does not divide the time.

    A run that carries on from others has the `start` of the earliest, and takes over at the step `first`.
    It no longer lists the animals of the first `forgotten` seconds.
    """

    start: dt.datetime
    end: dt.datetime  # before the start, in a backward run
    step: float  # s
    first: int = 0
    forgotten: float = 0.0

    @property
    def direction(self) -> float:
        return 1.0 if self.end > self.start else -1.0

    @property
    def duration(self) -> float:
        return abs((self.end - self.start).total_seconds())

    @property
    def whole_days(self) -> int:
        return int(self.duration / 86400 + 1e-9)

    @property
    def steps(self) -> int:
        return max(math.ceil(self.duration / self.step - 1e-9), 1)

    @property
    def taken_over(self) -> float:
        """The seconds that earlier runs have covered."""
        return self.first * self.step

    @property
    def own_start(self) -> dt.datetime:
        return self.start + dt.timedelta(seconds=self.direction * self.taken_over)

    @property
    def listed_from(self) -> dt.datetime:
        return self.start + dt.timedelta(seconds=self.direction * self.forgotten)

    def marks(self, every: int) -> np.ndarray:
        """This run's steps that are a multiple of `every`, and its last."""
        return np.minimum(np.arange(-(-self.first // every) * every, self.steps + every, every), self.steps)

    def elapsed(self, steps: np.ndarray) -> np.ndarray:
        """Seconds of the run that have passed after so many steps."""
        return np.minimum(steps * self.step, self.duration)

    def times(self, elapsed: np.ndarray) -> np.ndarray:
        """UTC times, to the millisecond, that many seconds into the run."""
        offsets = np.round(self.direction * np.asarray(elapsed) * 1000).astype("m8[ms]")
        return np.datetime64(self.start.replace(tzinfo=None), "ms") + offsets

    def records(self, ocean: Ocean) -> tuple[np.ndarray, np.ndarray]:
        """The seconds into the run of each ocean record that it needs, and those records."""
        seconds, records = ocean.timeline(min(self.own_start, self.end), max(self.own_start, self.end))
        if self.direction > 0:
            return self.taken_over + seconds, records
        return self.duration - seconds[::-1], records[::-1]
