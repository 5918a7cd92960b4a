"""Grids known only by the position of each node."""

from functools import cached_property
from typing import Any

import numpy as np

from migrata.geometry import unit_vectors, wrap_longitude
from migrata.ocean.grid import EDGE, Grid, east_and_north

_BATCH = 16_384  # points at a time, so that the work stays in the cache
_MOST_STEPS = 30
_RETRIES = 8


class CurvilinearGrid(Grid):
    """Positions are bilinear as vectors in space, so poles and the date line are not special."""

    kind = "curvilinear"

    def __init__(self, lon: np.ndarray, lat: np.ndarray) -> None:
        nodes = unit_vectors(lon, lat)
        columns = _without_halo(nodes)
        self._nodes = wrap_longitude(lon[:, columns]), np.array(lat[:, columns], float)
        self._vectors = nodes = nodes[:, columns]
        self.shape = nodes.shape[:2]
        self.periodic = self.shape[1] > 3 and _columns_within(nodes, 0, -1, 1.5)
        closed = np.concatenate([nodes, nodes[:, :1]], axis=1) if self.periodic else nodes
        self._width = closed.shape[1]
        self._corners = np.ascontiguousarray(closed.reshape(-1, 3).T)
        self._reach = float(sum(np.linalg.norm(np.diff(closed, axis=k), axis=-1).max() for k in (0, 1)))

    def _surface(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The point at (x, y) and its derivatives along x and y, each [3, n]."""
        x = x % self.shape[1] if self.periodic else x
        i = np.clip(np.nan_to_num(x), 0, self._width - 2).astype(np.intp)
        j = np.clip(np.nan_to_num(y), 0, self.shape[0] - 2).astype(np.intp)
        first = j * self._width + i
        a, b, c, d = (self._corners.take(first + k, axis=1) for k in (0, 1, self._width, self._width + 1))
        s, t = x - i, y - j
        b -= a
        d -= c
        d -= b
        along_y = c - a + s * d
        return a + s * b + t * along_y, b + t * d, along_y

    def _to_lonlat(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        flat_x, flat_y, found = x.ravel(), y.ravel(), np.empty((2, x.size))
        for start in range(0, x.size, _BATCH):
            part = slice(start, start + _BATCH)
            px, py, pz = self._surface(flat_x[part], flat_y[part])[0]
            found[:, part] = np.arctan2(py, px), np.arctan2(pz, np.sqrt(px * px + py * py))
        np.degrees(found, out=found)
        return found[0].reshape(x.shape), found[1].reshape(x.shape)

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self._vectors.reshape(-1, 3), balanced_tree=False)

    def _to_index(self, lon: np.ndarray, lat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        flat_lon, flat_lat, found = lon.ravel(), lat.ravel(), np.full((2, lon.size), np.nan)
        for start in range(0, lon.size, _BATCH):
            points = unit_vectors(flat_lon[start : start + _BATCH], flat_lat[start : start + _BATCH])
            lost = np.flatnonzero(np.isfinite(points).all(axis=1))
            # Beside a fold, the nearest node may be on its other side; then try the next nearest.
            for attempt in range(1, _RETRIES + 1):
                distance, node = self._tree.query(points[lost], [attempt], distance_upper_bound=self._reach)
                near = np.isfinite(distance[:, 0])
                lost = lost[near]
                if not len(lost):
                    break
                found[:, start + lost] = self._solve(np.ascontiguousarray(points[lost].T), node[near, 0])
                lost = lost[np.isnan(found[0, start + lost])]
        return found[0].reshape(lon.shape), found[1].reshape(lon.shape)

    def _solve(self, points: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """Newton's method from some nodes to the indices under some points; NaN where it ends outside."""
        ny, nx = self.shape
        y, x = (index.astype(float) for index in np.divmod(nodes, nx))
        found, active = np.full((2, len(nodes)), np.nan), np.arange(len(nodes))
        for _ in range(_MOST_STEPS):
            here, along_x, along_y = self._surface(x, y)
            across_x, across_y = _cross(along_x, points), _cross(along_y, points)
            here -= points
            with np.errstate(divide="ignore", invalid="ignore"):
                dx = -_dot(here, across_y) / _dot(along_x, across_y)
                dy = -_dot(here, across_x) / _dot(along_y, across_x)
            x, y = x + np.clip(dx, -1, 1), y + np.clip(dy, -1, 1)
            beyond = np.maximum(
                np.maximum(-y, y - ny + 1), 0 if self.periodic else np.maximum(-x, x - nx + 1)
            )
            settled = np.abs(dx) + np.abs(dy) < 1e-7
            inside = settled & (beyond <= EDGE)
            found[:, active[inside]] = x[inside], y[inside]
            going = ~settled & (beyond < 2)
            if not going.any():
                break
            if not going.all():
                active, x, y, points = active[going], x[going], y[going], points[:, going]
        return found

    def metres_per_index(self) -> np.ndarray:
        nodes = self._vectors
        along_y, along_x = (np.gradient(nodes, axis=k, edge_order=1 + (nodes.shape[k] > 2)) for k in (0, 1))
        if self.periodic:
            along_x = (np.roll(nodes, -1, axis=1) - np.roll(nodes, 1, axis=1)) / 2
        metres = east_and_north(self.lon, self.lat, along_x, along_y)
        # Where nodes coincide, as at a grid's own poles, call the cell a metre wide.
        metres[np.abs(np.linalg.det(metres)) < 1e-6] = np.eye(2)
        return metres


def _cross(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def _dot(a: np.ndarray, b: tuple[np.ndarray, np.ndarray, np.ndarray]) -> np.ndarray:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _columns_within(nodes: np.ndarray, first: int, second: int, cells: float) -> bool:
    apart, cell = (np.linalg.norm(nodes[:, first] - nodes[:, k], axis=-1) for k in (second, first + 1))
    return bool(np.mean(apart <= cells * cell) > 0.8)


def _without_halo(nodes: np.ndarray) -> slice:
    """The columns that are left when those that a global grid repeats at its seam are dropped."""
    if nodes.shape[1] > 4 and _columns_within(nodes, 0, -2, 0.01):
        return slice(1, -1)
    return slice(0, -1 if nodes.shape[1] > 4 and _columns_within(nodes, 0, -1, 0.01) else None)
