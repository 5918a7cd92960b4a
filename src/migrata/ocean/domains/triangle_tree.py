"""The search for the triangle under a point."""

import numpy as np

from migrata.core.compiling import inlined, kernel

RIM_TOLERANCE = 1e-3  # of a triangle: a point typed as a rim's coordinate is inside, though it was rounded
_BRANCHES = 4
_ROUNDING = 2e-7  # of float32
_MOST_STEPS = 24
_WELL_WITHIN = 1e-9  # of a triangle, so that no other could claim the point


class TriangleTree:
    """Finds the triangle under a point, by a short walk from a guess.

    Where that fails, it looks through boxes round ever shorter runs of the ordered triangles.
    """

    def __init__(self, points: np.ndarray, triangles: np.ndarray, neighbours: np.ndarray) -> None:
        self._points = points
        self._triangles = triangles
        self._neighbours = neighbours
        tiers = [_boxes_round(points, triangles)]
        while len(tiers[-1]) > 1:
            tiers.append(np.minimum.reduceat(tiers[-1], np.arange(0, len(tiers[-1]), _BRANCHES)))
        self._boxes = np.concatenate(tiers)
        self._starts = np.cumsum([0, *map(len, tiers)])
        west, south, east, north = tiers[-1][0].astype(float) * [1, 1, -1, -1]
        self._corner = complex(west, south)
        self._side = np.sqrt((east - west) * (north - south) / len(triangles))
        shape = int((north - south) / self._side) + 1, int((east - west) / self._side) + 1
        self._guesses = _guesses(tiers[0], self._corner, self._side, shape)

    def locate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The triangle under each complex point, or -1, and the weights [..., 3] of its corners, or NaN."""
        flat = points.flatten()
        found = _guessed(self._guesses, self._corner, self._side, flat)
        weights = np.empty((len(flat), 3))
        _walk(self._neighbours, self._points, self._triangles, flat, found, weights)
        _search(self._boxes, self._starts, self._points, self._triangles, flat, found, weights)
        return found.reshape(points.shape), weights.reshape(*points.shape, 3)


@kernel
def _boxes_round(nodes: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """The least x and y of each, and the greatest negated, so that one minimum joins boxes."""
    boxes = np.empty((len(triangles), 4), np.float32)
    for number in range(len(triangles)):
        a, b, c = nodes[triangles[number, 0]], nodes[triangles[number, 1]], nodes[triangles[number, 2]]
        west, east = min(a.real, b.real, c.real), max(a.real, b.real, c.real)
        south, north = min(a.imag, b.imag, c.imag), max(a.imag, b.imag, c.imag)
        margin = RIM_TOLERANCE * max(east - west, north - south)
        for side, limit in enumerate((west, south, -east, -north)):
            boxes[number, side] = limit - margin - _ROUNDING * abs(limit)
    return boxes


@kernel
def _guesses(boxes: np.ndarray, corner: complex, side: float, shape: tuple[int, int]) -> np.ndarray:
    """For each square of a lattice, a triangle whose box reaches into it, or -1."""
    guesses = np.full(shape, -1, np.int32)
    for number in range(len(boxes)):
        low = (complex(boxes[number, 0], boxes[number, 1]) - corner) / side
        high = (complex(-boxes[number, 2], -boxes[number, 3]) - corner) / side
        guesses[int(low.imag) : int(high.imag) + 1, int(low.real) : int(high.real) + 1] = number
    return guesses


@kernel
def _guessed(guesses: np.ndarray, corner: complex, side: float, points: np.ndarray) -> np.ndarray:
    found = np.full(len(points), -1, np.intp)
    for n in range(len(points)):
        place = (points[n] - corner) * (1 / side)
        if 0 <= place.imag < guesses.shape[0] and 0 <= place.real < guesses.shape[1]:
            found[n] = guesses[int(place.imag), int(place.real)]
    return found


@inlined
def _parts(nodes: np.ndarray, triangles: np.ndarray, number: int, point: complex) -> tuple[float, ...]:
    """Twice the area between a point and each side of a triangle. It is negative beyond that side."""
    a = nodes[triangles[number, 0]] - point
    b = nodes[triangles[number, 1]] - point
    c = nodes[triangles[number, 2]] - point
    return (b.conjugate() * c).imag, (c.conjugate() * a).imag, (a.conjugate() * b).imag


@kernel
def _walk(
    neighbours: np.ndarray,
    nodes: np.ndarray,
    triangles: np.ndarray,
    points: np.ndarray,
    found: np.ndarray,
    weights: np.ndarray,
) -> None:
    """From each guess in `found` to the triangle that the point is well within, or else -1."""
    for n in range(len(points)):
        number = found[n]
        found[n] = -1
        for _ in range(_MOST_STEPS):
            if number < 0:
                break
            parts = _parts(nodes, triangles, number, points[n])
            least = min(parts[0], parts[1], parts[2])
            total = parts[0] + parts[1] + parts[2]
            if least > _WELL_WITHIN * total:
                found[n] = number
                for corner in range(3):
                    weights[n, corner] = parts[corner] / total
            if least >= 0:
                break
            number = neighbours[number, 2 if parts[2] == least else int(parts[1] == least)]


@kernel
def _search(
    boxes: np.ndarray,
    starts: np.ndarray,
    nodes: np.ndarray,
    triangles: np.ndarray,
    points: np.ndarray,
    found: np.ndarray,
    weights: np.ndarray,
) -> None:
    """For the points that are not `found` yet."""
    waiting = np.empty((_BRANCHES * len(starts), 2), np.intp)
    for n in np.flatnonzero(found < 0):
        point = points[n]
        best = -RIM_TOLERANCE
        weights[n, 0] = weights[n, 1] = weights[n, 2] = np.nan
        waiting[0, 0], waiting[0, 1], count = len(starts) - 2, 0, 1
        while count and best < 0:
            count -= 1
            tier, number = waiting[count, 0], waiting[count, 1]
            if tier:
                first = starts[tier - 1]
                for child in range(_BRANCHES * number, min(_BRANCHES * (number + 1), starts[tier] - first)):
                    box = np.uintp(first + child)
                    across = (boxes[box, 0] <= point.real) & (point.real <= -boxes[box, 2])
                    waiting[np.uintp(count), 0], waiting[np.uintp(count), 1] = tier - 1, child
                    count += across & (boxes[box, 1] <= point.imag) & (point.imag <= -boxes[box, 3])
                continue
            parts = _parts(nodes, triangles, number, point)
            least = min(parts[0], parts[1], parts[2]) / (parts[0] + parts[1] + parts[2])
            if least > best:
                best, found[n] = least, number
                total = max(parts[0], 0.0) + max(parts[1], 0.0) + max(parts[2], 0.0)
                for corner in range(3):
                    weights[n, corner] = max(parts[corner], 0.0) / total
