"""Grids known only by the position of each node."""

from functools import cached_property
from typing import Any

import numba
import numpy as np

from migrata.core.compiling import kernel
from migrata.core.geometry import lon_lat, unit_vectors, wrap_longitude
from migrata.ocean.domains.fold import find_fold
from migrata.ocean.domains.grid import EDGE, Grid, east_and_north

_BATCH = 65_536  # points at a time, so that memory does not grow with their number
_BOXES = 128  # along the longest side of the table of first guesses
_MOST_STEPS = 40
_RETRIES = 8


class CurvilinearGrid(Grid):
    """Positions are bilinear as vectors in space, so poles and the date line are not special."""

    kind = "curvilinear"

    def __init__(self, lon: np.ndarray, lat: np.ndarray) -> None:
        nodes = unit_vectors(lon, lat)
        columns = _without_halo(nodes)
        self._nodes = wrap_longitude(lon[:, columns]), np.array(lat[:, columns], float)
        self._vectors = nodes = np.ascontiguousarray(nodes[:, columns])
        self.shape = nodes.shape[:2]
        self.periodic = self.shape[1] > 3 and _columns_within(nodes, 0, -1, 1.5)
        self.fold = find_fold(nodes) if self.periodic else None
        self.begins_at_a_fold = self.periodic and find_fold(nodes[::-1]) is not None
        if self.fold:  # with one more row from the other side, so that the two leave no slit
            beyond = self.fold.originals(len(nodes) + 1, self.shape[1])[-1:]
            self._vectors = np.concatenate([nodes, nodes.reshape(-1, 3)[beyond]])
        sides = [np.sqrt(np.einsum("...k,...k", *[np.diff(nodes, axis=axis)] * 2)) for axis in (0, 1)]
        self._reach = float(sum(side.max() for side in sides))
        self._low, high = np.array([(nodes[..., axis].min(), nodes[..., axis].max()) for axis in range(3)]).T
        extent = high - self._low
        self._box = max(extent.max() / _BOXES, 2 * max(np.median(side) for side in sides))
        self._guesses = np.full((extent / self._box).astype(int) + 1, -1, np.int32)
        self._guesses.ravel()[self._boxes(nodes.reshape(-1, 3))] = np.arange(nodes.size // 3)
        _spread(self._guesses)

    def part(self, rows: np.ndarray, columns: np.ndarray) -> "CurvilinearGrid":
        part = CurvilinearGrid(self.lon[np.ix_(rows, columns)], self.lat[np.ix_(rows, columns)])
        part.origin = int(columns[0]), int(rows[0])
        return part

    def _boxes(self, points: np.ndarray) -> np.ndarray:
        cells = ((points - self._low) / self._box).astype(np.intp)
        return np.ravel_multi_index(tuple(cells.T), self._guesses.shape, mode="clip")

    def _to_lonlat(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        flat_x = x.ravel()
        flat_y = y.ravel()
        found = np.empty((2, x.size))
        for start in range(0, x.size, _BATCH):
            part = slice(start, start + _BATCH)
            found[:, part] = lon_lat(
                _points(self._vectors, self.periodic, flat_x[part].copy(), flat_y[part].copy())
            )
        return found[0].reshape(x.shape), found[1].reshape(x.shape)

    def _to_index(self, lon: np.ndarray, lat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        flat_lon = lon.ravel()
        flat_lat = lat.ravel()
        found = np.empty((lon.size, 2))
        for start in range(0, lon.size, _BATCH):
            part = slice(start, start + _BATCH)
            found[part] = self._locate(unit_vectors(flat_lon[part], flat_lat[part]))
        if self.fold:
            x, y = found.T
            is_copy = self.fold.is_copy(np.floor(x + 0.5), np.floor(y + 0.5), self.shape[1])
            found[is_copy] = np.transpose(self.fold.mirrored(x[is_copy], y[is_copy], self.shape[1]))
        return found[:, 0].reshape(lon.shape), found[:, 1].reshape(lon.shape)

    def _locate(self, points: np.ndarray) -> np.ndarray:
        guesses = self._guesses.ravel()[self._boxes(points)].astype(np.intp)
        found = _walk(self._vectors, self.periodic, points, guesses)
        lost = np.flatnonzero(np.isnan(found[:, 0]) & np.isfinite(points).all(axis=1))
        # Start again from the nearest node and, since that may lie across a fold, from the next nearest.
        for attempt in range(1, _RETRIES + 1):
            if not len(lost):
                break
            distance, node = self._tree.query(points[lost], [attempt], distance_upper_bound=self._reach)
            near = np.isfinite(distance[:, 0])
            lost = lost[near]
            found[lost] = _walk(self._vectors, self.periodic, points[lost], node[near, 0].astype(np.intp))
            lost = lost[np.isnan(found[lost, 0])]
        return found

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self._vectors.reshape(-1, 3), balanced_tree=False)

    def metres_per_index(self) -> np.ndarray:
        return self._metres

    @cached_property
    def _metres(self) -> np.ndarray:
        nodes = self._vectors
        along_y, along_x = (np.gradient(nodes, axis=k, edge_order=1 + (nodes.shape[k] > 2)) for k in (0, 1))
        if self.periodic:
            along_x = (np.roll(nodes, -1, axis=1) - np.roll(nodes, 1, axis=1)) / 2
        metres = east_and_north(self.lon, self.lat, along_x[: self.shape[0]], along_y[: self.shape[0]])
        # Where nodes coincide, as at a grid's own poles, call the cell a metre wide.
        area = metres[..., 0, 0] * metres[..., 1, 1] - metres[..., 0, 1] * metres[..., 1, 0]
        metres[np.abs(area) < 1e-6] = np.eye(2)
        metres.flags.writeable = False
        return metres


@numba.njit(error_model="numpy")
def _surface(nodes: np.ndarray, periodic: bool, x: float, y: float, k: int) -> tuple[float, float, float]:
    """Component `k` of the point at (x, y), and of its derivatives along x and y."""
    ny, nx, _ = nodes.shape
    i, j = int(min(max(x, 0.0), nx - 2 + periodic)), int(min(max(y, 0.0), ny - 2))
    after = i + 1 if i + 1 < nx else 0
    s = x - i
    t = y - j
    corner = nodes[j, i, k]
    low, high = nodes[j, after, k] - corner, nodes[j + 1, after, k] - nodes[j + 1, i, k]
    along_y = nodes[j + 1, i, k] - corner + s * (high - low)
    return corner + s * low + t * along_y, low + t * (high - low), along_y


@kernel
def _points(nodes: np.ndarray, periodic: bool, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    points = np.empty((len(x), 3))
    for n in range(len(x)):
        column = x[n] % nodes.shape[1] if periodic else x[n]
        for k in range(3):
            points[n, k] = (
                _surface(nodes, periodic, column, y[n], k)[0] if abs(column + y[n]) < np.inf else np.nan
            )
    return points


@kernel
def _walk(nodes: np.ndarray, periodic: bool, points: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Newton's method from a node (-1 for none) to the (x, y) under each point; NaN where it ends outside."""
    ny, nx, _ = nodes.shape
    found = np.empty((len(points), 2))
    for n in range(len(points)):
        found[n, 0] = found[n, 1] = np.nan
        x = float(starts[n] % nx)
        y = float(starts[n] // nx)
        p = points[n, 0]
        q = points[n, 1]
        r = points[n, 2]
        for _ in range(_MOST_STEPS if starts[n] >= 0 else 0):
            a, ax, ay = _surface(nodes, periodic, x, y, 0)
            b, bx, by = _surface(nodes, periodic, x, y, 1)
            c, cx, cy = _surface(nodes, periodic, x, y, 2)
            # The miss and the two slopes, across the line from the Earth's centre through the point.
            u, v, w = b * r - c * q, c * p - a * r, a * q - b * p
            area = ax * (by * r - cy * q) + bx * (cy * p - ay * r) + cx * (ay * q - by * p)
            dx, dy = (ay * u + by * v + cy * w) / area, -(ax * u + bx * v + cx * w) / area
            size = abs(dx) + abs(dy)
            if not size < np.inf or a * p + b * q + c * r < 0:
                break
            x, y = x + dx / max(size / 2, 1.0), y + dy / max(size / 2, 1.0)
            x = x % nx if periodic else x
            beyond = max(-y, y - ny + 1, 0.0 if periodic else max(-x, x - nx + 1))
            if size < 1e-7 and beyond <= EDGE:
                found[n, 0], found[n, 1] = x, y
            if size < 1e-7 or beyond > 2:
                break
    return found


def _spread(guesses: np.ndarray) -> None:
    """The sea's surface may cut the corner of a box that holds no node. Give it a guess from beside it."""
    for axis in range(3):
        along = np.moveaxis(guesses, axis, 0)
        before = along.copy()
        np.copyto(along[1:], before[:-1], where=along[1:] < 0)
        np.copyto(along[:-1], before[1:], where=along[:-1] < 0)


def _columns_within(nodes: np.ndarray, first: int, second: int, cells: float) -> bool:
    apart, cell = (np.linalg.norm(nodes[:, first] - nodes[:, k], axis=-1) for k in (second, first + 1))
    return bool(np.mean(apart <= cells * cell) > 0.8)


def _without_halo(nodes: np.ndarray) -> slice:
    """The columns that are left when those that a global grid repeats at its seam are dropped."""
    if nodes.shape[1] > 4 and _columns_within(nodes, 0, -2, 0.01):
        return slice(1, -1)
    return slice(0, -1 if nodes.shape[1] > 4 and _columns_within(nodes, 0, -1, 0.01) else None)
