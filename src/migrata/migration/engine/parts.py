"""The part of the sea that is prepared for the animals: the districts round them, down to some level."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from migrata.migration.release.depths import water_depth
from migrata.migration.world import World
from migrata.ocean import Selection


class Districts(NamedTuple):
    """A domain's cells, in small groups of near ones."""

    of_cells: np.ndarray
    total: int
    grown: Callable[[np.ndarray], np.ndarray]  # from flags by district, to those and their neighbours

    def round(self, flags: np.ndarray, rings: int) -> np.ndarray:
        for _ in range(rings):
            wider = self.grown(flags)
            if np.array_equal(wider, flags):
                break
            flags = wider
        return flags


class Points(NamedTuple):
    """Where a field is read, and the place in a frame for each of those points."""

    at: Selection
    slots: np.ndarray


@dataclass(eq=False)
class Sea:
    """What frames are filled from. It holds no frame, so that all are freed as soon as their engine is."""

    world: World
    domain: Any
    fixed: dict[Hashable, np.ndarray] = field(default_factory=dict)  # arrays that never change

    @cached_property
    def calm_depth(self) -> np.ndarray:
        """Metres at every node."""
        return water_depth(self.world.ocean).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Part:
    """The `districts` in which animals may be, or None for all; and how many `levels` from the top."""

    sea: Sea
    districts: np.ndarray | None
    levels: int

    @cached_property
    def _cells(self) -> np.ndarray | None:
        return None if self.districts is None else self.sea.domain.cells_felt(self.districts)

    @cached_property
    def nodes(self) -> Points:
        return self.sea.domain.nodes_of(self._cells)

    @cached_property
    def faces(self) -> Points:
        """On a mesh: the files' faces, with a slot for each triangle."""
        return self.sea.domain.faces_of(self._cells)
