"""Grounds cut into a piece for each cell at sea, and the share of a straight path that lies within one."""

from typing import NamedTuple

import numpy as np
import shapely

from migrata.core.compiling import inlined
from migrata.migration.grounds.edges import Edges, edges_of

_POINT = 1e-12  # the length that is given to a path of none


class Pieces(NamedTuple):
    tree: Edges  # of the diagonal of each one's box, with its number in place of a size
    grounds: np.ndarray
    origins: np.ndarray  # [piece, 2]: the x and y from which its edges are measured
    first_edges: np.ndarray
    edges: np.ndarray  # [edge, 4]: x and y of both ends. Outer rings all turn one way, and holes the other.


def pieces_of(shapes: np.ndarray, grounds: np.ndarray, origins: np.ndarray) -> Pieces:
    """From polygons, each in the domain's own coordinates less its origin."""
    parts, owner = shapely.get_parts(shapely.normalize(shapes), return_index=True)
    owner = owner[shapely.area(parts) > 0]
    parts = parts[shapely.area(parts) > 0]
    rings, part_of = shapely.get_rings(parts, return_index=True)
    points, ring_of = shapely.get_coordinates(rings, return_index=True)
    joined = np.flatnonzero(ring_of[:-1] == ring_of[1:])
    origins = origins[owner].astype(float)
    return Pieces(
        edges_of(shapely.bounds(parts) + np.tile(origins, 2), np.arange(len(parts))),
        grounds[owner].astype(np.int64),
        origins,
        np.searchsorted(part_of[ring_of[joined]], np.arange(len(parts) + 1)),
        np.hstack([points[joined], points[joined + 1]]),
    )


@inlined
def share_within(pieces: Pieces, piece: int, x: float, y: float, dx: float, dy: float) -> float:
    """Where the path's line leaves the piece adds to the share, and where it enters takes from it."""
    dx = dx if dx or dy else _POINT
    edges = pieces.edges
    share = 0.0
    # Unsigned, so that no index is checked for counting from the end.
    for edge in range(np.uint64(pieces.first_edges[piece]), np.uint64(pieces.first_edges[piece + 1])):
        first_x, first_y = edges[edge, 0] - x, edges[edge, 1] - y
        last_x, last_y = edges[edge, 2] - x, edges[edge, 3] - y
        before = dx * first_y - dy * first_x
        after = dx * last_y - dy * last_x
        if (before > 0) != (after > 0):
            way = min(max((first_x * last_y - first_y * last_x) / (after - before), 0.0), 1.0)
            share += way if after > 0 else -way
    return abs(share)
