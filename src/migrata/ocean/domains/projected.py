"""Grids that are regular in a map projection."""

import numpy as np
import pyproj

from migrata.core.geometry import unit_vectors
from migrata.ocean.domains.grid import Axis, RectilinearGrid, east_and_north


class ProjectedGrid(RectilinearGrid):
    """Ascending `x` and `y`, in the units of the projection."""

    kind = "projected"

    def __init__(self, x: np.ndarray, y: np.ndarray, crs: pyproj.CRS) -> None:
        self.shape = (len(y), len(x))
        self.crs = crs
        self._x, self._y = Axis(x), Axis(y)
        geographic = crs.source_crs if crs.is_geographic and crs.is_derived else crs.geodetic_crs
        self._project = pyproj.Transformer.from_crs(geographic, crs, always_xy=True)

    def _to_index(self, lon: np.ndarray, lat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, y = (np.reshape(values, lon.shape) for values in self._project.transform(lon.ravel(), lat.ravel()))
        return self.axis_indices(x, y)

    def _to_lonlat(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = self._project.transform(
            self._x.value(x.ravel()), self._y.value(y.ravel()), direction="INVERSE"
        )
        lon, lat = (np.where(np.isfinite(values), values, np.nan).reshape(x.shape) for values in found)
        return lon, lat

    def metres_per_index(self) -> np.ndarray:
        y, x = np.indices(self.shape)
        step = 1 / 16  # which adds to any index without rounding
        along = [
            unit_vectors(*self.to_lonlat(x + dx, y + dy)) - unit_vectors(*self.to_lonlat(x - dx, y - dy))
            for dx, dy in ((step, 0), (0, step))
        ]
        return east_and_north(self.lon, self.lat, *along) / (2 * step)
