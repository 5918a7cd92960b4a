"""The search for the triangle under a point."""

import numpy as np

from migrata.core.compiling import kernel

RIM_TOLERANCE = 1e-3  # of a triangle: a point typed as a rim's coordinate is inside, though it was rounded
_BRANCHES = 4
_ROUNDING = 2e-7  # of float32


class TriangleTree:
    """Finds the triangle under a point, through boxes round ever shorter runs of ordered triangles."""

    def __init__(self, points: np.ndarray, triangles: np.ndarray) -> None:
        self._points = points
        self._triangles = triangles
        tiers = [_boxes_round(points, triangles)]
        while len(tiers[-1]) > 1:
            tiers.append(np.minimum.reduceat(tiers[-1], np.arange(0, len(tiers[-1]), _BRANCHES)))
        self._boxes = np.concatenate(tiers)
        self._starts = np.cumsum([0, *map(len, tiers)])

    def locate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The triangle under each complex point, or -1, and the weights [..., 3] of its corners, or NaN."""
        found, weights = _search(self._boxes, self._starts, self._points, self._triangles, points.flatten())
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
def _search(
    boxes: np.ndarray, starts: np.ndarray, nodes: np.ndarray, triangles: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    found, weights = np.empty(len(points), np.intp), np.empty((len(points), 3))
    waiting = np.empty((_BRANCHES * len(starts), 2), np.intp)
    for n in range(len(points)):
        point = points[n]
        best = -RIM_TOLERANCE
        found[n] = -1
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
            a = nodes[triangles[number, 0]] - point
            b = nodes[triangles[number, 1]] - point
            c = nodes[triangles[number, 2]] - point
            parts = (b.conjugate() * c).imag, (c.conjugate() * a).imag, (a.conjugate() * b).imag
            least = min(parts[0], parts[1], parts[2]) / (parts[0] + parts[1] + parts[2])
            if least > best:
                best, found[n] = least, number
                total = max(parts[0], 0.0) + max(parts[1], 0.0) + max(parts[2], 0.0)
                for corner in range(3):
                    weights[n, corner] = max(parts[corner], 0.0) / total
    return found, weights
