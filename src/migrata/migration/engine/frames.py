"""One field's ring of frames, and the compiled copying of a record into one of them."""

import math
import mmap
import tempfile
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from migrata.core.compiling import kernel
from migrata.core.errors import InputError
from migrata.core.memory import aligned, fits_in_memory
from migrata.migration.engine.parts import Part
from migrata.migration.world import World

_DENSE = 0.6  # a part that is more than this share of the sea touches most pages of memory anyway
_SPARE = 8  # floats: a value is loaded with those that follow it


class Filling(NamedTuple):
    """What is asked of a field: to fill the `frame` in a `slot` from one of the ocean's records."""

    frame: np.ndarray  # float32 [point, level, member]
    slot: int
    record: int
    part: Part

    @property
    def world(self) -> World:
        return self.part.sea.world


Fill = Callable[[Filling], None]


class Shape(NamedTuple):
    points: int
    levels: int = 1
    members: int = 2
    whole_columns: bool = False  # every level is prepared, however shallow the animals are
    everywhere: bool = False  # and every point, wherever they are
    changes: bool = True


class Frames:
    """`values` are [slot, point, level, member]. Each slot `holds` a frame, for some `districts` or all."""

    def __init__(self, shape: Shape, fill: Fill, slots: int) -> None:
        self.shape = shape
        self.fill = fill
        self.slots = slots if shape.changes else 1
        self.values = np.empty((0, 0, 0, 0), np.float32)
        self.forget()

    def forget(self) -> None:
        self.holds = np.full(self.slots, -1)
        self.districts: list[np.ndarray | None] = [None] * self.slots

    def levels(self, part: Part) -> int:
        return self.shape.levels if self.shape.whole_columns else min(self.shape.levels, part.levels)

    def frame_bytes(self, part: Part) -> int:
        return 4 * self.shape.points * self.levels(part) * self.shape.members

    def allocate(self, part: Part, all_bytes: float) -> None:
        """Room for the whole sea, so that kernels need no table. Only what is written takes up memory."""
        if self.frame_bytes(part) >= 2**33:
            raise InputError("One record of the ocean is over 8 GB a field. Use a smaller ocean.box.")
        shape = self.slots, self.shape.points, self.levels(part), self.shape.members
        floats = math.prod(shape) + _SPARE
        if not fits_in_memory(2 * all_bytes):
            with tempfile.TemporaryFile() as backing:
                store = np.asarray(np.memmap(backing, np.float32, "w+", shape=floats))
        elif part.districts is None or part.districts.mean() > _DENSE:
            store = aligned(floats)
        else:
            # NumPy would ask for huge pages, each of which spans several rows of the grid.
            store = np.frombuffer(mmap.mmap(-1, 4 * floats, access=mmap.ACCESS_COPY), np.float32)
        self.values = store[:-_SPARE].reshape(shape)
        self.forget()

    def prepare(self, frame: int, record: int, part: Part) -> None:
        slot = frame % self.slots
        self.holds[slot] = -1
        self.fill(Filling(self.values[slot], slot, record, part))
        self.holds[slot] = frame
        self.districts[slot] = part.districts


@kernel
def put(frame: np.ndarray, slots: np.ndarray, member: int, values: np.ndarray) -> None:
    """Copy `values` [level, point] into one member of a frame."""
    for point in range(len(slots)):
        slot = np.uintp(slots[point])
        for level in range(len(values)):
            frame[slot, level, np.uintp(member)] = values[level, point]


@kernel
def put_vector(
    frame: np.ndarray, slots: np.ndarray, east: np.ndarray, north: np.ndarray, turns: np.ndarray
) -> None:
    """The same for the first two members, turned by `turns` [point, axis, east or north]."""
    for point in range(len(slots)):
        slot = np.uintp(slots[point])
        x_east, x_north = turns[point, 0, 0], turns[point, 0, 1]
        y_east, y_north = turns[point, 1, 0], turns[point, 1, 1]
        for level in range(len(east)):
            frame[slot, level, 0] = x_east * east[level, point] + x_north * north[level, point]
            frame[slot, level, 1] = y_east * east[level, point] + y_north * north[level, point]
