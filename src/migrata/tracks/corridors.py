"""Corridors: where animals travel most, by kernel density on an equal-area grid."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyproj
import shapely
import xarray as xr
from scipy.ndimage import gaussian_filter

from migrata.core import geometry
from migrata.io import cf
from migrata.stats.regions import smallest_region

LEVELS = (0.5, 0.95)
CELLS_ACROSS = 400


@dataclass(frozen=True)
class Corridors:
    """`density[row, column]` sums to 1. `x` and `y` are the cells' centres, in metres, in `projection`."""

    projection: pyproj.Proj
    x: np.ndarray
    y: np.ndarray
    bandwidth: float
    density: np.ndarray

    @classmethod
    def of(
        cls, xy: np.ndarray, projection: pyproj.Proj, bandwidth: float | None = None, count: int | None = None
    ) -> Self:
        """The density of projected points, one a row, which may be a sample of `count`.

        The bandwidth (m) defaults to Silverman's rule.
        """
        low, high = xy.min(axis=0), xy.max(axis=0)
        if bandwidth is None:
            # The narrower axis, so that a long thin corridor is not blurred by its own length.
            narrow = np.sqrt(max(np.linalg.eigvalsh(np.cov(xy.T, bias=True))[0], 0))
            bandwidth = max(
                float(narrow * (count or len(xy)) ** (-1 / 6)), float((high - low).max()) / CELLS_ACROSS
            )
            bandwidth = bandwidth or 1.0
        low = low - 4 * bandwidth
        high = high + 4 * bandwidth
        cell = (high - low).max() / CELLS_ACROSS
        x, y = (np.arange(start, end + cell, cell) for start, end in zip(low, high, strict=True))
        return cls(projection, x, y, bandwidth, np.empty(0)).alike(xy)

    def alike(self, xy: np.ndarray) -> Self:
        """The density of other points on the same grid. Those beyond it leave the sum below 1."""
        edges = [np.r_[axis - self.cell / 2, axis[-1] + self.cell / 2] for axis in (self.y, self.x)]
        counts = np.histogram2d(xy[:, 1], xy[:, 0], edges)[0]
        density = gaussian_filter(counts, self.bandwidth / self.cell, mode="constant") / len(xy)
        return type(self)(self.projection, self.x, self.y, self.bandwidth, density)

    @property
    def cell(self) -> float:
        return float(self.x[1] - self.x[0])

    def within(self, level: float) -> np.ndarray:
        """The fewest cells that hold this share of the density."""
        return smallest_region(self.density, 1.0, level)

    def area_km2(self, level: float) -> float:
        return float(self.within(level).sum() * self.cell**2 / 1e6)

    def overlap(self, other: Self) -> float:
        """Bhattacharyya's affinity with a density on the same grid: 0 when apart, 1 when the same."""
        return float(np.sqrt(self.density * other.density).sum())

    def to_dataset(self) -> xr.Dataset:
        """The density as a CF grid."""
        about = {"long_name": "share of fixes per unit area", "units": "km-2"}
        density = (self.density * 1e6 / self.cell**2).astype("float32")
        return cf.grid(self.x, self.y, {"density": (density, about)}, crs=self.projection.crs)

    def outline(self, level: float) -> shapely.MultiPolygon:
        """The region of `within`, in longitude and latitude."""
        # Each run of cells along a row is a box.
        rows, ends = np.nonzero(np.diff(self.within(level), axis=1, prepend=False, append=False))
        boxes = shapely.union_all(shapely.box(ends[::2], rows[::2], ends[1::2], rows[::2] + 1))
        cells = shapely.transform(boxes, lambda ij: (ij - 0.5) * self.cell + (self.x[0], self.y[0]))
        region = cells.simplify(0.75 * self.cell).segmentize(4 * self.cell)
        degrees = shapely.transform(region, lambda xy: geometry.unproject(self.projection, xy))
        return shapely.MultiPolygon(list(shapely.get_parts(degrees)))
