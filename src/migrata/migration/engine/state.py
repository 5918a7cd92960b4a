"""The animals between two windows of steps, and the watchers that are shown them there."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from migrata.core.compiling import kernel
from migrata.migration.engine.carried import Values, compact
from migrata.migration.world import World
from migrata.ocean.domains.nested import SPAN


class Kept(NamedTuple):
    """Where a quantity lies among the kept rows."""

    place: int
    integer: bool
    local: bool


@dataclass(frozen=True, eq=False)
class State:
    """What some animals keep from step to step, when `step` is about to begin.

    `state["depth"]` is a copy of one quantity, and `state["depth"] = values` writes it back. The animals
    are in no fixed order: `state["number"]` gives the place of each among the fish of the swim.

    Attributes:
        rows: float32 [tile, kept row, column], of which the columns from `firsts` to `ends` are these.
    """

    world: World
    step: int
    kept: Mapping[str, Kept]
    rows: np.ndarray
    firsts: np.ndarray
    ends: np.ndarray

    @cached_property
    def _count(self) -> int:
        return int((self.ends - self.firsts).sum())

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, name: str) -> np.ndarray:
        place, integer, _ = self.kept[name]
        values = np.empty(len(self), np.float32)
        _copy(self.rows, place, self.firsts, self.ends, values, False)
        return values.view(np.int32) if integer else values

    def __setitem__(self, name: str, values: np.ndarray | float) -> None:
        place, integer, _ = self.kept[name]
        values = np.array(np.broadcast_to(values, len(self)), np.int32 if integer else np.float32)
        _copy(self.rows, place, self.firsts, self.ends, values.view(np.float32), True)

    def values(self) -> Values:
        return {name: compact(self[name]) for name in self.kept}

    def packed(self) -> "State":
        """A copy, as one wide tile."""
        rows = np.empty((1, self.rows.shape[1], len(self)), np.float32)
        for place in range(rows.shape[1] if len(self) else 0):
            _copy(self.rows, place, self.firsts, self.ends, rows[0, place], False)
        return replace(self, rows=rows, firsts=np.zeros(1, np.int64), ends=np.array([len(self)]))

    def only(self, chosen: np.ndarray) -> "State":
        """Some of those that are `packed`."""
        return replace(self, rows=self.rows.compress(chosen, axis=2), ends=np.array([chosen.sum()]))

    def positions(self) -> tuple[np.ndarray, np.ndarray]:
        """The x and y in the domain of `world`."""
        x = np.add(self["cell_x"], self["offset_x"], dtype=float)
        y = np.add(self["cell_y"], self["offset_y"], dtype=float)
        return (x + self["model"] * SPAN if "model" in self.kept else x), y


class Watcher(NamedTuple):
    """`call` gets the State at each step that is a multiple of `every`, and when the swim ends.

    Those that are released in that step are already there, and those that have met their fate are not.
    With nests, it is called for the animals in each model in turn.
    """

    call: Callable[[State], None]
    every: int


@kernel
def _copy(
    rows: np.ndarray, place: int, firsts: np.ndarray, ends: np.ndarray, values: np.ndarray, back: bool
) -> None:
    done = 0
    for tile in range(len(rows)):
        row = rows[tile, place, firsts[tile] : ends[tile]]
        flat = values[done : done + len(row)]
        source, target = (flat, row) if back else (row, flat)
        for column in range(len(row)):
            target[column] = source[column]
        done += len(row)
