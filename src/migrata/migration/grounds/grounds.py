"""What grounds have in common, on a grid or a mesh."""

import uuid
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from migrata.core.errors import InputError
from migrata.migration.grounds.edges import Edges, sizes_of
from migrata.migration.grounds.pieces import Pieces
from migrata.ocean import Ocean


class Gates(NamedTuple):
    """Where the way to a ground may lead on in another model. Points are x + iy in this one's domain."""

    nodes: np.ndarray
    metres: np.ndarray  # from each node to a ground, through its gate
    aims: np.ndarray
    covered: np.ndarray  # the nodes that lie in a finer model, through which this one's ways do not go
    is_covered: Callable[[np.ndarray], np.ndarray]  # the same for any points


class Way(NamedTuple):
    """By water to the nearest ground. Where there is none, `metres` are infinite and `waypoints` NaN."""

    metres: np.ndarray
    waypoints: np.ndarray
    farthest: float = 0.0  # in any other model

    @property
    def kilometres(self) -> np.ndarray:
        """With the most where there is no way."""
        reachable = np.isfinite(self.metres)
        return np.where(reachable, self.metres, self.metres[reachable].max(initial=self.farthest)) / 1000


class Grounds(Mapping[str, shapely.Geometry]):
    """Their outlines by name, in longitude and latitude, as they lie in one ocean."""

    def __init__(self, shapes: Mapping[str, shapely.Geometry], ocean: Ocean) -> None:
        self._shapes = shapes
        self._ocean = ocean
        self._identity = uuid.uuid4()
        self.wet = np.zeros(0, np.intp)  # the numbers of those that have some of this ocean's sea
        self.find_way: Callable[[], Way] | None = None  # where it leads through other models too

    @abstractmethod
    def way(self, gates: Gates | None = None) -> Way: ...

    @cached_property
    def _way(self) -> Way:
        return (self.find_way or self.way)()

    @property
    @abstractmethod
    def distance(self) -> np.ndarray:
        """Kilometres by water from each node to the nearest ground. Where there is no way, the most."""

    @property
    @abstractmethod
    def edges(self) -> Edges:
        """Those of their parts at sea."""

    @property
    @abstractmethod
    def coast_edges(self) -> Edges:
        """Those of the land and of any shoreline. Each counts as large as its cell, or a smaller island."""

    @property
    def pieces(self) -> Pieces:
        """Of their parts at sea, in one model."""
        raise TypeError("each model has pieces of its own")

    @property
    def sizes(self) -> np.ndarray:
        return sizes_of(np.array(list(self.values()), object))

    def key(self, name: str) -> tuple[object, ...]:
        """Names something that is derived from these grounds."""
        return name, self._identity

    def check_wet(self) -> None:
        for number in np.setdiff1d(np.arange(len(self)), self.wet)[:1]:
            raise InputError(
                f"The ground '{list(self)[number]}' has no sea in it: it lies on land or outside the ocean "
                "files. Check that its points are [longitude, latitude]."
            )

    def __getitem__(self, name: str) -> shapely.Geometry:
        return self._shapes[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._shapes)

    def __len__(self) -> int:
        return len(self._shapes)


def list_edges(
    cells: np.ndarray, grounds: np.ndarray, shapes: np.ndarray, outlines: np.ndarray
) -> tuple[np.ndarray, ...]:
    """From pieces of ground: their cells, where each cell's edges start, the edges, and each edge's piece.

    A piece has a cell, a ground, and an outline, which is an index into `shapes`. The first patch is empty,
    so that 0 can stand for none. An edge is x and y of both ends, and its ground.
    """
    parts, shape_of = shapely.get_parts(shapes, return_index=True)
    rings, part_of = shapely.get_rings(parts, return_index=True)
    points, ring_of = shapely.get_coordinates(rings, return_index=True)
    joined = np.flatnonzero(ring_of[:-1] == ring_of[1:])
    firsts = np.searchsorted(shape_of[part_of[ring_of[joined]]], np.arange(len(shapes) + 1))
    order = np.lexsort((grounds, cells))
    counts = np.diff(firsts)[outlines[order]]
    piece = order.repeat(counts)
    skipped = firsts[outlines[order] + 1] - np.cumsum(counts)
    start = joined[np.arange(len(piece)) + skipped.repeat(counts)]
    edges = np.column_stack([points.take(start, axis=0), points.take(start + 1, axis=0), grounds[piece]])
    first_edges = np.flatnonzero(np.diff(cells[piece], prepend=-1))
    return cells[piece[first_edges]], np.r_[0, first_edges, len(edges)], edges, piece
