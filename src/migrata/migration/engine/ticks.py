"""The times of every step, as a table that kernels read.

A row is a leg: a whole step or, after all of those, a part of a step that lies between two records. Kernels
get the number of their leg as `step`.
"""

import numpy as np

from migrata.core.errors import InputError
from migrata.migration.clock import Clock
from migrata.migration.engine.vectors.access import address
from migrata.migration.engine.vectors.lanes import Pointer, inline
from migrata.ocean import Ocean

MAX_STEPS = 10_000_000
BEFORE, AFTER, WEIGHT, RATE, HOUR, ENDS, STEP, WHOLE, _COLUMNS = range(9)
"""For the start, the middle and the end of a leg: the frames on either side, and the weight of the later.

The weight grows at RATE with each animal's own seconds into the step. HOUR is UTC when the STEP starts, and
the leg ENDS so many seconds later. A step across a record can only be taken WHOLE, or else by its parts.
"""
_SAME_TIME = 1e-3  # s


@inline
def tick(ticks: Pointer, step: int, half_steps: int) -> Pointer:
    return address(ticks, (3 * step + half_steps) * _COLUMNS)


class Ticks:
    """Frames are numbered in the order of use. The run's last instant counts as a step.

    Attributes:
        table: float32 [leg, 3, column].
        parts: int64 [step, 2]: the first and the end of the legs in which a step's sub-steps are taken.
        records: The ocean's record for each frame.
        first, last: The frames that each step needs.
    """

    def __init__(self, clock: Clock, ocean: Ocean, substeps: bool) -> None:
        if clock.steps > MAX_STEPS:
            raise InputError(
                f"The run has {clock.steps:,} steps, and the limit is {MAX_STEPS:,}. Lengthen time.step."
            )
        self._seconds, records = clock.records(ocean)
        steps = np.arange(clock.steps + 1)
        self._starts, self._ends = clock.elapsed(steps), clock.elapsed(steps + 1)
        self.table = np.zeros((len(steps), 3, _COLUMNS), np.float32)
        self.table[..., HOUR] = ((clock.start.timestamp() + clock.direction * self._starts) % 86400 / 3600)[
            :, None
        ]
        self.table[..., ENDS] = (self._ends - self._starts)[:, None]
        self.table[..., STEP] = steps[:, None]
        times = np.linspace(self._starts, self._ends, 3).T.clip(self._seconds[0], self._seconds[-1])
        before = np.searchsorted(self._seconds, times, "right") - 1
        weight = (times - self._seconds[before]) / np.diff(self._seconds, append=np.inf)[before]
        self.table[..., BEFORE] = before
        self.table[..., AFTER] = before + (weight > 0)
        self.table[..., WEIGHT] = weight
        self.parts = np.zeros((len(steps), 2), np.int64)
        if substeps:
            self._divide()
        self._number_frames(records)

    def _divide(self) -> None:
        last_gap = len(self._seconds) - 2
        first = (np.searchsorted(self._seconds, self._starts[:-1] + _SAME_TIME) - 1).clip(0, last_gap)
        last = (np.searchsorted(self._seconds, self._ends[:-1] - _SAME_TIME) - 1).clip(first, last_gap)
        plain, across = np.flatnonzero(first == last), np.flatnonzero(first < last)
        self.table[plain] = self._legs(plain, first[plain])
        self.parts[plain] = plain[:, None] + [0, 1]

        counts = (last - first + 1)[across]
        ends = np.cumsum(counts)
        self.parts[across] = len(self.table) + np.column_stack([ends - counts, ends])
        steps = across.repeat(counts)
        gaps = first[steps] + np.arange(len(steps)) - (ends - counts).repeat(counts)
        legs = self._legs(steps, gaps)
        inner = gaps < last[steps]
        legs[inner, :, ENDS] = (self._seconds[gaps + 1] - self._starts[steps])[inner, None]
        self.table[across, :, WHOLE] = 1
        self.table = np.concatenate([self.table, legs])

    def _legs(self, steps: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """Rows for these steps, each in the gap after one record."""
        legs, rate = self.table[steps], 1 / np.diff(self._seconds)[gaps]
        legs[..., BEFORE], legs[..., AFTER] = gaps[:, None], gaps[:, None] + 1
        legs[..., WEIGHT] = ((self._starts[steps] - self._seconds[gaps]) * rate)[:, None]
        legs[..., RATE] = rate[:, None]
        return legs

    def _number_frames(self, records: np.ndarray) -> None:
        """A record that is held for a while, as a steady field's is, has one frame."""
        changes = np.diff(records, prepend=-1) != 0
        held = (np.cumsum(changes) - 1)[self.table[..., [BEFORE, AFTER]].astype(np.int64)]
        used, frames = np.unique(held, return_inverse=True)
        self._frames = frames.reshape(held.shape)
        self.records = records[changes][used]
        self.first, self.last = self._frames[: len(self.parts), 0, 0], self._frames[: len(self.parts), 2, 1]

    def wrap(self, slots: int) -> None:
        """Make the table name the slots of a ring of frames."""
        self.table[..., [BEFORE, AFTER]] = self._frames % slots
