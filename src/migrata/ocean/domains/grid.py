"""Grids: between longitude and latitude, and fractional node indices."""

import copy
from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from migrata.core.geometry import EARTH_RADIUS, wrap_longitude
from migrata.ocean.domains.bilinear import Bilinear
from migrata.ocean.domains.domain import LAT_ATTRS, LON_ATTRS, Domain, Interpolator

if TYPE_CHECKING:
    import xarray as xr

METRES_PER_DEGREE = np.radians(EARTH_RADIUS)
EDGE = 1e-3  # of a cell: a point typed as the edge's coordinate is inside, though the file rounded it


def on_any_origin(index: np.ndarray) -> np.ndarray:
    """Rounded, so that whole cells can be added exactly."""
    return np.round(index * 2.0**32) / 2.0**32


class Grid(Domain):
    """Nodes at whole indices (x along the last axis), each with a longitude and a latitude."""

    shape: tuple[int, int]
    dims = ("y", "x")
    origin = (0, 0)  # the x and y of a part's first node, in the whole grid

    @abstractmethod
    def _to_index(self, lon: np.ndarray, lat: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

    @abstractmethod
    def _to_lonlat(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

    @abstractmethod
    def metres_per_index(self) -> np.ndarray:
        """[ny, nx, 2, 2]: metres (east, north) along the rows, per step in (x, y) along the columns."""

    @abstractmethod
    def part(self, rows: np.ndarray, columns: np.ndarray) -> "Grid":
        """The grid of some consecutive rows and columns. The columns may cross a periodic grid's seam.

        Its numbers are those of the whole to the last bit, so that no track depends on the part that is read.
        """

    def to_index(self, lon: ArrayLike, lat: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Fractional (x, y), NaN beyond the outermost nodes. On a periodic grid x is in [0, nx)."""
        lon, lat = np.broadcast_arrays(np.asarray(lon, float), np.asarray(lat, float))
        ny, nx = self.shape
        last_y = ny - 0.5 - EDGE / 2 if self.fold else ny - 1
        with np.errstate(invalid="ignore"):
            x, y = self._to_index(lon, lat)
            inside = (y >= -EDGE) & (y <= last_y + EDGE)
            if self.periodic:
                x = x % nx
                x = np.where(x == nx, 0, x)
                inside &= np.isfinite(x)
            else:
                inside &= (x >= -EDGE) & (x <= nx - 1 + EDGE)
                x = np.clip(x, 0, nx - 1)
        return np.where(inside, x, np.nan), np.where(inside, np.clip(y, 0, last_y), np.nan)

    def to_lonlat(self, x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of `to_index`. It carries on a little beyond the edge, and NaN stays NaN."""
        x, y = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
        lon, lat = self._to_lonlat(x, y)
        return wrap_longitude(lon), np.asarray(lat)

    def landmarks(self) -> np.ndarray:
        y, x = (np.linspace(0, size - 1, 9) for size in self.shape)
        return np.array(self.to_lonlat(*np.meshgrid(x, y)))

    def from_whole(self, whole: "Grid", x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A part's own x and y, for those of the `whole`."""
        x = x - self.origin[0]
        return (x % whole.shape[1] if whole.periodic else x), y - self.origin[1]

    def nearest(self, lon: ArrayLike, lat: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """(row, column) of the nearest node in index space; both are -1 outside the grid."""
        x, y = self.to_index(lon, lat)
        row, column = np.floor(y + 0.5), np.floor(x + 0.5) % self.shape[1]
        return np.nan_to_num(row, nan=-1).astype(np.intp), np.nan_to_num(column, nan=-1).astype(np.intp)

    def cell_at(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        ny, nx = self.shape
        row, column = np.floor(np.asarray(y, float) + 0.5), np.floor(np.asarray(x, float) + 0.5)
        with np.errstate(invalid="ignore"):
            column = column % nx if self.periodic else column
            inside = (row >= 0) & (row < ny) & (column >= 0) & (column < nx)
            return np.where(inside, row * nx + column, -1).astype(np.intp)

    def interpolator(self, x: np.ndarray, y: np.ndarray) -> Interpolator:
        return Bilinear(self.shape, x, y)

    def _coordinates(self) -> "xr.Dataset":
        import xarray as xr

        return xr.Dataset(
            coords={"lon": (self.dims, self.lon, LON_ATTRS), "lat": (self.dims, self.lat, LAT_ATTRS)}
        )

    @cached_property
    def _nodes(self) -> tuple[np.ndarray, np.ndarray]:
        y, x = np.indices(self.shape)
        return self.to_lonlat(x, y)

    @property
    def lon(self) -> np.ndarray:
        return self._nodes[0]

    @property
    def lat(self) -> np.ndarray:
        return self._nodes[1]

    @cached_property
    def jacobian(self) -> np.ndarray:
        """[ny, nx, 2, 2]: change in (x, y) along the rows, per metre (east, north) along the columns."""
        (a, b), (c, d) = np.moveaxis(self.metres_per_index(), (-2, -1), (0, 1))
        inverse = np.stack([d, -b, -c, a], axis=-1) / (a * d - b * c)[..., None]
        return inverse.reshape(*self.shape, 2, 2).astype(np.float32)

    @cached_property
    def cell_area(self) -> np.ndarray:
        """The area in m2 that each node stands for."""
        (a, b), (c, d) = np.moveaxis(self.metres_per_index(), (-2, -1), (0, 1))
        return np.abs(a * d - b * c)

    def __repr__(self) -> str:
        return f"{self.kind} grid of {self.shape[0]} x {self.shape[1]} nodes" + self.periodic * ", periodic"


class Axis:
    """Ascending coordinates of the nodes along one direction, evenly spaced or not."""

    LONE_STEP = 1.0  # an axis of one node has no spacing of its own

    def __init__(self, values: np.ndarray) -> None:
        values = np.asarray(values, float)
        self.step = (values[-1] - values[0]) / (len(values) - 1) if len(values) > 1 else self.LONE_STEP
        even = values[0] + self.step * np.arange(len(values))
        # Files round their coordinates to float32, which would make every cell a slightly different size.
        rounding = min(2.5e-7 * np.abs(values).max(), 0.01 * self.step)
        self.even = bool(np.abs(values - even).max() <= max(rounding, 1e-9 * self.step))
        self.values = even if self.even else values
        self.whole = self
        self.first = 0
        self.period = 0  # nodes, in a part that crosses the seam of the whole

    def part(self, nodes: np.ndarray) -> "Axis":
        part = copy.copy(self)
        part.values = self.values[nodes] + 360 * (nodes < nodes[0])
        part.first = int(nodes[0])
        part.period = len(self.values) - 1 if nodes[-1] < nodes[0] else 0
        return part

    def _extended(self) -> tuple[np.ndarray, np.ndarray]:
        values = self.whole.values
        far = 1000
        before, after = (
            values[0] - far * (values[1] - values[0]),
            values[-1] + far * (values[-1] - values[-2]),
        )
        return np.r_[-far, np.arange(len(values)), len(values) - 1 + far], np.r_[before, values, after]

    def index(self, value: np.ndarray) -> np.ndarray:
        """On an axis that crosses a seam, the values are longitudes."""
        start = self.whole.values[0]
        laps = np.floor((value - start) / 360) if self.period else 0
        value = value - 360 * laps
        index = (value - start) / self.step if self.even else np.interp(value, *self._extended()[::-1])
        return index - (self.first - laps * self.period)

    def value(self, index: np.ndarray) -> np.ndarray:
        index = (index + self.first) % self.period if self.period else index + self.first
        return self.whole.values[0] + self.step * index if self.even else np.interp(index, *self._extended())

    @property
    def steps(self) -> np.ndarray:
        if self.even:
            return np.full(len(self.values), self.step)
        nodes = self.first + np.arange(len(self.values))
        return np.gradient(self.whole.values)[nodes % self.period if self.period else nodes]


class RectilinearGrid(Grid):
    """A grid with one axis for its columns and one for its rows, in degrees or in the projection `crs`."""

    crs: Any = None
    _x: Axis
    _y: Axis

    def part(self, rows: np.ndarray, columns: np.ndarray) -> Self:
        part = copy.copy(self)
        for derived in ("_nodes", "jacobian", "cell_area", "spacing"):
            vars(part).pop(derived, None)
        part.shape = len(rows), len(columns)
        part.origin = int(columns[0]), int(rows[0])
        if len(columns) < self.shape[1]:
            part.periodic = False
            part._x = self._x.part(columns)
        part._y = self._y.part(rows)
        return part

    def beyond_edges(self, lon: np.ndarray, lat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`to_index`, but carrying on beyond the outermost nodes."""
        return self._to_index(lon, lat)

    def axis_indices(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Fractional indices of coordinates along each axis, carrying on beyond its ends."""
        if self.crs is None or self.crs.is_geographic:
            x = x - 360 * np.round((x - (self._x.values[0] + self._x.values[-1]) / 2) / 360)
        return self._x.index(x), self._y.index(y)

    def _coordinates(self) -> "xr.Dataset":
        """With the axes and their projection, by which a GIS places the cells."""
        import pyproj

        crs = self.crs or pyproj.CRS.from_epsg(4326)
        attrs = {axis.get("axis"): axis for axis in crs.cs_to_cf()}
        axes = {
            "x": ("x", self._x.values[: self.shape[1]], attrs["X"]),
            "y": ("y", self._y.values, attrs["Y"]),
        }
        return super()._coordinates().assign_coords(axes).assign(crs=((), np.int32(0), crs.to_cf()))

    @property
    def _variable_attrs(self) -> dict[str, str]:
        return {"grid_mapping": "crs"}


def east_and_north(lon: np.ndarray, lat: np.ndarray, along_x: np.ndarray, along_y: np.ndarray) -> np.ndarray:
    """`Grid.metres_per_index`, from the steps [ny, nx, 3] that a unit vector takes along x and y."""
    lon, lat = np.radians(lon), np.radians(lat)
    metres = np.empty((*lon.shape, 2, 2))
    for column, step in enumerate((along_x, along_y)):
        dx, dy, dz = np.moveaxis(step, -1, 0)
        metres[..., 0, column] = dy * np.cos(lon) - dx * np.sin(lon)
        metres[..., 1, column] = dz * np.cos(lat) - (dx * np.cos(lon) + dy * np.sin(lon)) * np.sin(lat)
    return metres * EARTH_RADIUS


class RegularGrid(RectilinearGrid):
    """Rows of one latitude and columns of one longitude. Both ascend, and longitude has no jump."""

    kind = "regular"

    def __init__(self, lon: np.ndarray, lat: np.ndarray) -> None:
        lon = np.asarray(lon, float)
        self.shape = (len(lat), len(lon))
        closing = lon[0] + 360 - lon[-1]
        self.periodic = len(lon) > 2 and bool(closing < 1.5 * max(lon[1] - lon[0], lon[-1] - lon[-2]))
        self._x = Axis(np.r_[lon, lon[0] + 360] if self.periodic else lon)
        self._y = Axis(lat)

    @property
    def even_axes(self) -> tuple[float, ...] | None:
        """Of the whole grid, if it is evenly spaced: its first longitude and step, and those of latitude."""
        x = self._x.whole
        y = self._y.whole
        return (x.values[0], x.step, y.values[0], y.step) if x.even and y.even else None

    def _to_index(self, lon: np.ndarray, lat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.axis_indices(lon, lat)

    def _to_lonlat(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._x.value(x % self.shape[1] if self.periodic else x), np.clip(self._y.value(y), -90, 90)

    def metres_per_index(self) -> np.ndarray:
        # A node on the pole has no width; give it that of the middle of its half cell.
        lat = np.minimum(np.abs(self._y.values), 90 - self._y.steps / 4)
        metres = np.zeros((*self.shape, 2, 2))
        metres[..., 0, 0] = np.outer(np.cos(np.radians(lat)), self._x.steps[: self.shape[1]])
        metres[..., 1, 1] = self._y.steps[:, None]
        return metres * METRES_PER_DEGREE
