"""Positions and senses along the way, handed on a buffer at a time so that memory does not grow."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass

import numpy as np

from migrata.migration.engine.columns import Trail
from migrata.migration.engine.tile import ROW
from migrata.ocean.domains.nested import SPAN

TRAIL_BYTES = 12 * 2**20
_POSITION = ("cell_x", "offset_x", "cell_y", "offset_y")
NO_TRAIL = Trail(np.zeros((0, 0, 0), np.float32), np.zeros(0, np.int64), 0, 0, 0)


@dataclass(frozen=True)
class Recording:
    """Positions, and these senses, every so many steps and at the end.

    `write(records, values)` gets a slice and an array [x, y and the senses; fish; record]. A fish's last
    position stands in the first record after its fate, without senses.
    """

    every: int
    senses: Sequence[str]
    write: Callable[[slice, np.ndarray], None]


def records_at_once(fish: int, senses: int) -> int:
    """How many records a `Recording` is handed at a time."""
    return max(TRAIL_BYTES // (4 * (len(_POSITION) + senses) * max(fish, 1)), 1)


class Log:
    """The trail of one swim, from the step `first` on. Records before that, or after `finish`, are empty.

    A swim that is `resumed` has handed on any record of that first step before. Without a `writer`, it
    waits for each buffer to be written.
    """

    def __init__(
        self,
        recording: Recording,
        rows: list[int],
        fish: int,
        first: int,
        resumed: bool,
        nested: bool,
        writer: Executor | None,
    ) -> None:
        self._recording = recording
        self._writer = writer
        self._written = first // recording.every + 1 if resumed else 0
        self._writing: Future[None] | None = None
        self._held = records_at_once(fish, len(rows))
        position = [getattr(ROW, name) for name in _POSITION] + ([ROW.model] if nested else [])
        rows = [*position, *rows]
        # The spare record takes the last position of fish that finish after the others have been filled.
        values = np.full((self._held + 1, fish, len(rows)), np.nan, np.float32)
        self.trail = Trail(
            values, np.array(rows, np.int64), len(position), recording.every, -(-first // recording.every)
        )

    @property
    def full_at(self) -> int:
        return (self.trail.first + self._held) * self.trail.every

    def reached(self, step: int) -> None:
        if step == self.full_at:
            self._hand_on(self._held)
            self.trail.values[0] = self.trail.values[-1]
            self.trail.values[1:] = np.nan
            self.trail = self.trail._replace(first=self.trail.first + self._held)

    def finish(self, step: int) -> None:
        self._hand_on(-(-step // self.trail.every) + 1 - self.trail.first)
        self._wait()

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _hand_on(self, count: int) -> None:
        first = max(self.trail.first, self._written)
        end = self.trail.first + count
        if end > first:
            self._wait()
            rows = self.trail.values[first - self.trail.first : count].T
            senses = rows[self.trail.position_rows :]
            values = np.empty((2 + len(senses), *rows.shape[1:]))
            np.add(rows[0:4:2], rows[1:4:2], out=values[:2], dtype=float)
            if self.trail.position_rows > len(_POSITION):
                values[0] += rows[len(_POSITION)] * SPAN
            values[2:] = senses
            if self._writer:
                self._writing = self._writer.submit(self._recording.write, slice(first, end), values)
            else:
                self._recording.write(slice(first, end), values)
