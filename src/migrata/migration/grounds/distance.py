"""Distance by water, by fast marching with a semi-Lagrangian update (Tsitsiklis 1995)."""

import heapq
import math

import numba
import numpy as np

from migrata.core.compiling import kernel

_RING = ((1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1))


@numba.njit(error_model="numpy")
def _size(vector: complex) -> float:
    return math.sqrt(vector.real**2 + vector.imag**2)


@numba.njit(error_model="numpy")
def _through_side(first: complex, second: complex, at_first: float, at_second: float) -> tuple[float, float]:
    """The shortest way out through the side between two neighbours, and where on that side it passes.

    The neighbours are given in metres from the node, as east + i north.
    """
    side = second - first
    length = _size(side)
    rise = at_second - at_first
    share = 0.0
    if abs(rise) < length:
        along = -first * side.conjugate() * (1 / length)
        foot = along.real
        height = abs(along.imag)
        share = min(max((foot - rise * height / math.sqrt(length**2 - rise**2)) / length, 0.0), 1.0)
    return _size(first + share * side) + (at_first + share * rise if share else at_first), share


@numba.njit(error_model="numpy")
def _in_metres(metres: np.ndarray, cells: tuple[int, int]) -> complex:
    return complex(
        metres[0, 0] * cells[0] + metres[0, 1] * cells[1], metres[1, 0] * cells[0] + metres[1, 1] * cells[1]
    )


@kernel
def march(
    distance: np.ndarray, given: np.ndarray, sea: np.ndarray, metres: np.ndarray, periodic: bool
) -> np.ndarray:
    """Fill in `distance` (m) from the nodes where it is finite, and give the way down it, in cells.

    The `given` keep theirs, and at the others a shorter way may be found.
    `metres[y, x]` turns a step in cells into metres east and north. Water that only touches at a corner is
    not joined, since no fish can pass there.
    """
    rows, columns = sea.shape
    downhill = np.full((rows, columns, 2), np.nan, np.float32)
    settled = np.zeros_like(sea)
    front = [(distance.flat[node], node) for node in np.flatnonzero(np.isfinite(distance))]
    heapq.heapify(front)

    def neighbour(row: int, column: int, way: int) -> tuple[int, int, bool]:
        row, column = row + _RING[way][1], column + _RING[way][0]
        column = column % columns if periodic else column
        return row, column, 0 <= row < rows and 0 <= column < columns and sea[row, column]

    while front:
        known, node = heapq.heappop(front)
        if settled.flat[node]:
            continue
        settled.flat[node] = True
        for way in range(8):
            row, column, wet = neighbour(node // columns, node % columns, (way + 4) % 8)
            if not wet or settled[row, column] or given[row, column]:
                continue
            for beside in ((way + 1) % 8, (way + 7) % 8):
                other_row, other_column, wet = neighbour(row, column, beside)
                if way % 2 and not wet:
                    continue
                other = (
                    distance[other_row, other_column] if wet and settled[other_row, other_column] else np.inf
                )
                here = metres[row, column]
                found, share = _through_side(
                    _in_metres(here, _RING[way]), _in_metres(here, _RING[beside]), known, other
                )
                if found < distance[row, column]:
                    distance[row, column] = found
                    for axis in range(2):
                        downhill[row, column, axis] = (1 - share) * _RING[way][axis] + share * _RING[beside][
                            axis
                        ]
                    heapq.heappush(front, (found, row * columns + column))
    return downhill


def march_over_triangles(distance: np.ndarray, triangles: np.ndarray, corners: np.ndarray) -> None:
    """Fill in `distance` (m) from the nodes where it is finite. `corners` [triangle, 3] is in metres."""
    members = np.argsort(triangles, axis=None, kind="stable")
    firsts = np.searchsorted(triangles.ravel()[members], np.arange(len(distance) + 1))
    _march_over_triangles(distance, triangles, corners, members, firsts)


@kernel
def _march_over_triangles(
    distance: np.ndarray, triangles: np.ndarray, corners: np.ndarray, members: np.ndarray, firsts: np.ndarray
) -> None:
    """No node is ever settled, since across an obtuse corner the shortest way may be found late."""
    front = [(distance[node], node) for node in np.flatnonzero(np.isfinite(distance))]
    heapq.heapify(front)
    while front:
        known, node = heapq.heappop(front)
        if known > distance[node]:
            continue
        for member in members[firsts[node] : firsts[node + 1]]:
            triangle, own = divmod(member, 3)
            for turn in (1, 2):
                reached, other = (own + turn) % 3, (own - turn) % 3
                origin = corners[triangle, reached]
                target = np.int64(triangles[triangle, reached])
                first, second = corners[triangle, own] - origin, corners[triangle, other] - origin
                found, _ = _through_side(first, second, known, distance[triangles[triangle, other]])
                if found < distance[target] * (1 - 1e-6):
                    distance[target] = found
                    heapq.heappush(front, (found, target))
