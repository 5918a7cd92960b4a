"""The edges of all grounds in the domain's own coordinates, and the search for the nearest."""

import math
from typing import NamedTuple

import numpy as np
import shapely

from migrata.core.compiling import inlined
from migrata.core.geometry import EARTH_RADIUS
from migrata.ocean.domains.triangles import along_a_curve


class Edges(NamedTuple):
    """A tree of boxes, numbered as a heap from 1. The last half hold one edge each, or none."""

    boxes: np.ndarray  # [box, 4]: the least x and y, and the greatest
    edges: np.ndarray  # [edge, 5]: x and y of both ends, and the size of the ground


def edges_of(ends: np.ndarray, sizes: np.ndarray) -> Edges:
    """From `ends` [edge, 4]."""
    order = (
        np.argsort(along_a_curve(ends[:, 0] + 1j * ends[:, 1]), kind="stable") if len(ends) else slice(None)
    )
    edges = np.column_stack([ends, sizes])[order]
    leaves = 2 ** math.ceil(math.log2(max(len(edges), 2)))
    boxes = np.tile([np.inf, np.inf, -np.inf, -np.inf], (2 * leaves, 1))
    boxes[leaves : leaves + len(edges), :2] = np.minimum(edges[:, :2], edges[:, 2:4])
    boxes[leaves : leaves + len(edges), 2:] = np.maximum(edges[:, :2], edges[:, 2:4])
    while leaves := leaves // 2:
        children = boxes[2 * leaves : 4 * leaves].reshape(-1, 2, 4)
        boxes[leaves : 2 * leaves] = np.hstack([children[..., :2].min(axis=1), children[..., 2:].max(axis=1)])
    return Edges(boxes, edges)


def smallest_size(tree: Edges) -> float:
    return float(tree.edges[:, 4].min(initial=math.inf))


def sizes_of(shapes: np.ndarray) -> np.ndarray:
    """Metres, for shapes in degrees: the radius of a round ground, and the width of a narrow one."""
    points, owner = shapely.get_coordinates(shapes, return_index=True)
    _, south, _, north = shapely.bounds(shapes).T
    points[:, 0] *= np.cos(np.radians(south + north) / 2)[owner]
    flat = shapely.set_coordinates(shapes.copy(), points)
    return np.asarray(2 * shapely.area(flat) / shapely.length(flat) * np.radians(EARTH_RADIUS))


@inlined
def box_after(box: int) -> int:
    """The next to visit once a box and all within it are done, or 0."""
    while box & 1:
        box >>= 1
    return box + 1 if box else 0


@inlined
def misses(boxes: np.ndarray, box: int, low: complex, high: complex) -> bool:
    """Whether a box lies clear of that between two corners."""
    beyond = (boxes[box, 0] > high.real) | (boxes[box, 1] > high.imag)
    return bool(beyond | (boxes[box, 2] < low.real) | (boxes[box, 3] < low.imag))


@inlined
def squared_gap(boxes: np.ndarray, box: int, x: float, y: float) -> float:
    across = max(boxes[box, 0] - x, x - boxes[box, 2], 0.0)
    along = max(boxes[box, 1] - y, y - boxes[box, 3], 0.0)
    return across * across + along * along


@inlined
def nearest_edge(tree: Edges, x: float, y: float, far: float) -> tuple[float, float, float, float]:
    """The distance to it, the way there along x and y, and the size of its ground.

    Of one that is more than `far` away, only a least distance is given, which is also more than that.
    """
    boxes = tree.boxes
    edges = tree.edges
    leaves = len(tree.boxes) // 2
    best = math.inf
    best_x = 0.0
    best_y = 0.0
    size = 0.0
    box, untried = 1, 0  # a bit for each tier at which the other box is still to be tried
    while True:
        gap = squared_gap(boxes, box, x, y)
        if gap > far * far:
            best = min(best, gap)
        elif gap < best:
            if box < leaves:
                box = 2 * box + (squared_gap(boxes, 2 * box + 1, x, y) < squared_gap(boxes, 2 * box, x, y))
                untried = untried << 1 | 1
                continue
            edge = box - leaves
            to_x, to_y = edges[edge, 0] - x, edges[edge, 1] - y
            side_x, side_y = edges[edge, 2] - edges[edge, 0], edges[edge, 3] - edges[edge, 1]
            way = min(max(-(to_x * side_x + to_y * side_y) / (side_x**2 + side_y**2 + 1e-300), 0.0), 1.0)
            to_x, to_y = to_x + way * side_x, to_y + way * side_y
            if to_x * to_x + to_y * to_y < best:
                best = to_x * to_x + to_y * to_y
                best_x = to_x
                best_y = to_y
                size = edges[edge, 4]
        if not untried:
            return math.sqrt(best), best_x, best_y, size
        while not untried & 1:
            box, untried = box >> 1, untried >> 1
        box, untried = box ^ 1, untried ^ 1
