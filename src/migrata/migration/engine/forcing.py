"""The sea that the animals need in a window of steps: each part of each record is prepared once, for all.

Which part they need is only an expectation. The engine notices any animal that leaves it, has more prepared,
and takes that animal's tile through the window again. So the part changes the cost, but never a result.
"""

from collections.abc import Collection, Hashable, Iterator
from concurrent.futures import Executor, Future
from typing import Any

import numpy as np

from migrata.core.memory import check_memory, reuse_freed_memory
from migrata.migration.engine.frames import Fill, Frames, Shape
from migrata.migration.engine.parts import Part, Sea
from migrata.migration.engine.ticks import Ticks
from migrata.migration.world import World

RING_BYTES = 48 * 2**20
SMALL_SEA = 250_000
"""Values in a field's record, up to which it is as quick to prepare them all."""
SMALL_KEPT_SEA = 2**26
"""The same in all records together, for fields that are kept: fish that evolve go almost everywhere."""
_MOST_STEPS = 24  # in a window, while only a part of the sea is prepared
_MOST_OF_IT = 0.8  # a part that is more than this share of the sea saves too little
_EVERY_LEVEL = 2**15


class Forcing:
    """With `keep`, every frame stays for the next swim: in memory or, if need be, in a temporary file.

    Attributes:
        part: What is prepared of each frame from now on.
        ready: float32 [cell]: 1 where every frame of the present window is prepared.
        version: Rises when frames move in memory, so that kernels must be bound to them anew.
    """

    def __init__(self, world: World, domain: Any, keep: bool, reads_ahead: bool) -> None:
        ocean = world.ocean
        reuse_freed_memory()
        self.sea = Sea(world, domain)
        self._keep = keep
        self._reads_ahead = reads_ahead
        self.ticks = ticks = Ticks(world.clock, ocean, bool(world.scenario.time.substeps))
        in_depth = world.has_depth or world.depth_curve is not None
        values = ocean.sea.size * (max(len(ocean.depths), 1) if in_depth else 1)
        read = ocean.sea.size * max(len(ocean.depths), 1) if ocean.settings.depth else values
        small = read <= SMALL_SEA or (keep and read * len(ticks.records) <= SMALL_KEPT_SEA)
        self._span = max(
            RING_BYTES // (8 * len(ocean.fields) * values), int((ticks.last - ticks.first).max()) + 1
        )
        self._slots = len(ticks.records) if keep else min(len(ticks.records), self._span * (1 + reads_ahead))
        self.streams = self._slots < len(ticks.records)
        ticks.wrap(self._slots)

        nowhere = None if small else np.zeros(domain.districts.total, bool)
        self.part = Part(self.sea, nowhere, _EVERY_LEVEL if small or not world.has_depth else 2)
        self.ready = np.zeros(0 if small else len(domain.districts.of_cells), np.float32)
        self.version = 0
        self.wanted: set[str] = set()
        self._frames: dict[Hashable, Frames] = {}
        self._margin = 4 if keep else 1  # districts that an animal may cross in a window
        self._deepening = 1  # levels that are added when an animal next goes beneath the part
        self._visited = nowhere
        self._ready_for: list[np.ndarray] = []  # the districts of the frames in the present window
        self._reading: Future[None] | None = None

    def frames(self, key: Hashable, shape: Shape, fill: Fill) -> Frames:
        """The ring of a field, which is made when it is first asked for."""
        if key not in self._frames:
            self._frames[key] = Frames(shape, fill, self._slots)
            self._allocate([self._frames[key]])
        return self._frames[key]

    def want(self, field: str, frames: Frames) -> None:
        """Of fields that share their frames, only those that are wanted are read."""
        if field not in self.wanted:
            self.wanted.add(field)
            frames.forget()

    def has_all(self, fields: Collection[Frames]) -> bool:
        """Whether every frame of these fields is prepared, everywhere."""
        if self.streams or self.part.districts is not None or any(self.cuts_short(each) for each in fields):
            return False
        return all(frames.holds.min() >= 0 for frames in fields)

    def cuts_short(self, frames: Frames) -> bool:
        return frames.levels(self.part) < frames.shape.levels

    def window_end(self, first: int) -> int:
        """The step before which a window must end."""
        ticks = self.ticks
        end = int(np.searchsorted(ticks.last, ticks.first[first] + self._span))
        return end if self.part.districts is None else min(end, first + _MOST_STEPS)

    def expect(self, cells: np.ndarray) -> None:
        """Have the part hold the animals in these cells, and wherever they are likely to go next."""
        if self.part.districts is None:
            return
        districts = self.sea.domain.districts
        near = np.zeros(districts.total, bool)
        near[districts.of_cells[cells]] = True
        near = districts.round(near, self._margin)
        if not (near & ~self.part.districts).any():
            return
        # Twice as far as need be, so that the part seldom changes.
        wanted = districts.round(near, self._margin) | (self._keep and self.part.districts)
        self._visited = self._visited | wanted
        whole = wanted.mean() > _MOST_OF_IT
        moved_on = self._visited.sum() > 2 * wanted.sum() or not self.part.districts.any()
        self._change(Part(self.sea, None if whole else wanted, self.part.levels), whole or moved_on)

    def expect_levels(self, count: int) -> None:
        if count > self.part.levels:
            self._change(Part(self.sea, self.part.districts, count), afresh=True)

    def widen(self, cells: np.ndarray, sideways: bool, deeper: bool) -> None:
        """After some animals, which began the window in these cells, have left the part that was prepared."""
        if deeper:
            self.expect_levels(self.part.levels + self._deepening)
            self._deepening = min(2 * self._deepening, max(self.part.levels // 4, 2))
        elif sideways and self._outran(cells):
            self._margin *= 2
            self.expect(cells)
        self.wait()
        outdated = {id(districts) for districts in self._ready_for if districts is not self.part.districts}
        for frames in self._frames.values():
            if not frames.shape.everywhere:
                frames.holds[[id(districts) in outdated for districts in frames.districts]] = -1

    def _outran(self, cells: np.ndarray) -> bool:
        """Whether the margin was too narrow. It is not to blame if some began outside the older frames."""
        up_to_date = all(districts is self.part.districts for districts in self._ready_for)
        return up_to_date or bool(self.ready[cells].all())

    def prepare(self, fields: Collection[Frames], first: int, end: int, reader: Executor) -> None:
        """Make ready the frames of these steps, and start on those of the next window."""
        self.wait()
        self._prepare(fields, first, end)
        if self.part.districts is not None:
            self._mark_ready(fields, first, end)
        if self._reads_ahead and end < len(self.ticks.first):
            last = self.ticks.first[first] + self._slots - 1 if self.streams else self.ticks.last[-1]
            ahead = min(self.window_end(end), int(np.searchsorted(self.ticks.last, last, "right")))
            if ahead > end:
                self._reading = reader.submit(self._prepare, fields, end, ahead)

    def wait(self) -> None:
        reading, self._reading = self._reading, None
        if reading:
            reading.result()

    def _needed(self, fields: Collection[Frames], first: int, end: int) -> Iterator[tuple[Frames, int]]:
        for frame in range(self.ticks.first[first], self.ticks.last[end - 1] + 1):
            yield from ((frames, frame if frames.shape.changes else 0) for frames in fields)

    def _prepare(self, fields: Collection[Frames], first: int, end: int) -> None:
        for frames, frame in self._needed(fields, first, end):
            if frames.holds[frame % frames.slots] != frame:
                frames.prepare(frame, int(self.ticks.records[frame]), self.part)

    def _mark_ready(self, fields: Collection[Frames], first: int, end: int) -> None:
        needed = self._needed(fields, first, end)
        held = [
            frames.districts[frame % frames.slots] for frames, frame in needed if not frames.shape.everywhere
        ]
        distinct = {id(each): each for each in held or [self.part.districts] if each is not None}
        if distinct.keys() != {id(each) for each in self._ready_for}:
            self._ready_for = list(distinct.values())
            self.ready[:] = np.logical_and.reduce(self._ready_for)[self.sea.domain.districts.of_cells]

    def _change(self, part: Part, afresh: bool) -> None:
        self.wait()
        self.part = part
        for frames in self._frames.values():
            if not frames.shape.changes:
                frames.forget()
        self._check_memory()
        if afresh:
            self._visited = part.districts
            self._allocate(self._frames.values())
            self.version += 1

    def _allocate(self, fields: Collection[Frames]) -> None:
        self._check_memory()
        in_all = sum(frames.slots * frames.frame_bytes(self.part) for frames in self._frames.values())
        for frames in fields:
            frames.allocate(self.part, in_all)

    def _check_memory(self) -> None:
        share = 1.0 if self.part.districts is None else self.part.districts.mean()
        frame = sum(frames.frame_bytes(self.part) for frames in self._frames.values())
        check_memory(
            share * frame * min(self._span, self._slots), "The ocean fields", "Use a smaller ocean.box."
        )
