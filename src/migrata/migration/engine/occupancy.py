"""Sums of the time that animals spend in grounds and in the cells of a map, which kernels add to as they go.

The sums are whole numbers, so no order of threads, batches or workers changes them.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba.core import types
from numba.extending import intrinsic

from migrata.migration.engine.places import DEEPER, SIDEWAYS
from migrata.migration.engine.tile import single
from migrata.migration.engine.vectors.lanes import Pointer, inline
from migrata.ocean.domains.grid import RectilinearGrid

COUNTED = np.dtype(
    [
        ("worth", "f8"),  # what a second of it adds to a sum, when it is released
        ("site", "i4"),
        ("group", "i4"),  # one of several like parts of its site's particles
        ("exposed_to", "i4"),  # how many of its moves the exposure has seen
        ("mapped_to", "i4"),  # and the maps
    ]
)


class ExposureSums(NamedTuple):
    by_pair: np.ndarray  # int64 [site, ground, group]
    by_day: np.ndarray  # int64 [day, ground]
    day_of_step: np.ndarray


class MapSums(NamedTuple):
    by_cell: np.ndarray  # int64 [map, site or 0, stage, cell]
    map_of_step: np.ndarray


@dataclass(frozen=True, eq=False)
class Occupancy:
    """Of one swim.

    Attributes:
        fish: COUNTED, for each of its fish.
        grid: That of the maps, unless they have the ocean's own cells.
        first_cells: The place of each model's first cell among those of the whole ocean.
    """

    fish: np.ndarray
    exposure: ExposureSums | None
    maps: MapSums | None
    grid: RectilinearGrid | None
    first_cells: list[int]


@intrinsic
def add_atomically(typing: Any, sums: Any, place: Any, amount: Any) -> Any:
    """To the element of a contiguous int64 array at a flat `place`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = context.make_array(sums)(context, builder, args[0]).data
        builder.atomic_rmw("add", builder.gep(start, [args[1]]), args[2], "monotonic")

    return types.none(sums, types.int64, types.int64), emit


@inline
def is_sound(tile: Pointer) -> bool:
    """Whether the tile's moves so far are those that any replay of its window will make again."""
    return not (single(tile, SIDEWAYS).astray or single(tile, DEEPER).astray)
