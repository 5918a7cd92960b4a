"""From weighted routes to a map, and the region that holds a given probability."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from migrata.core import geometry
from migrata.joins.otoliths.routes import OtolithRoutes
from migrata.joins.otoliths.weighing import RouteWeights
from migrata.ocean import Ocean
from migrata.origin.isoscapes.raster import Raster
from migrata.stats.regions import cutoff

CELLS = 10_000
_NARROWING = 0.7  # of Scott's bandwidth, which suits a single normal hill and blurs anything else


class LikelyRegion(NamedTuple):
    probability: np.ndarray  # per cell
    likely: np.ndarray
    km2: float  # of the likely cells


class RouteMapper:
    """A grid of nearly square cells that holds every route at these ages."""

    def __init__(self, routes: OtolithRoutes, ages: list[float], ocean: Ocean, level: float) -> None:
        lon, lat = np.array([routes.position(age) for age in ages], float).transpose(1, 0, 2)
        self.raster = _frame(lon, lat, ocean)
        self._level = level
        with np.errstate(invalid="ignore"):
            self._cells = dict(zip(ages, self.raster.cell(lon, lat), strict=True))
        sea = np.zeros(self.raster.shape)
        centres = self.raster.centres()
        for east, north in np.ndindex(3, 3):
            at_sea, _ = ocean.sea_and_land(
                centres[0] + (east - 1) / 3 * self.raster.width,
                centres[1] + (north - 1) / 3 * self.raster.height,
            )
            sea += at_sea
        for cells in self._cells.values():
            sea.flat[cells[cells >= 0]] = np.maximum(sea.flat[cells[cells >= 0]], 1)
        self.area = self.raster.area * sea / 9
        """The sea in each cell, in km2."""

    def whereabouts(self, weighed: RouteWeights, age: float) -> LikelyRegion:
        cells = self._cells[age][weighed.routes]
        weights = weighed.weights
        shape = self.raster.shape
        weights, cells = weights[cells >= 0], cells[cells >= 0]
        counts = np.bincount(cells, weights, self.raster.size).reshape(shape)
        widths = [
            _NARROWING * _spread(counts.sum(axis=1 - axis)) * weighed.effective ** (-1 / 6) for axis in (0, 1)
        ]
        smooth, room = (ndimage.gaussian_filter(v, widths, mode="constant") for v in (counts, self.area))
        room = np.where(self.area > 0, room, np.inf)
        # The true route adds nothing to the map, so each route is judged by the map of the others. The region
        # then holds a new route as often as it says, however few routes fit and whatever the bandwidth.
        own_share = ndimage.gaussian_filter(np.ones((1, 1)), widths, mode="constant").item()
        of_others = (smooth.flat[cells] - weights * own_share) / room.flat[cells]
        density = smooth / room
        likely = (density >= cutoff(of_others, weights, self._level)) & (density > 0)
        probability = density * self.area
        return LikelyRegion(probability / probability.sum(), likely, float(self.area[likely].sum()))

    def holds(self, found: LikelyRegion, lon: float, lat: float) -> bool:
        return bool(self.raster.sample(found.likely, lon, lat) == 1)


def _spread(weights: np.ndarray) -> float:
    """The standard deviation of an index with these weights."""
    places = np.arange(len(weights))
    return float(np.sqrt(np.average((places - np.average(places, weights=weights)) ** 2, weights=weights)))


def _frame(lon: np.ndarray, lat: np.ndarray, ocean: Ocean) -> Raster:
    middle = geometry.centre(lon, lat)[0]
    lon = middle + geometry.wrap_longitude(lon - middle)
    low, high = np.array([np.nanmin(lon), np.nanmin(lat)]), np.array([np.nanmax(lon), np.nanmax(lat)])
    stretch = np.array([1 / max(np.cos(np.radians((low[1] + high[1]) / 2)), 0.05), 1])
    node = np.degrees(np.sqrt(np.nanmedian(ocean.domain.cell_area)) / geometry.EARTH_RADIUS)
    margin = max(0.05 * np.max((high - low) / stretch), node) * stretch
    low = np.maximum(low - margin, [middle - 180, -90])
    high = np.minimum(high + margin, [middle + 180, 90])
    side = np.sqrt(np.prod((high - low) / stretch) / CELLS)
    columns, rows = np.ceil((high - low) / stretch / side).astype(int).tolist()
    width, height = (high - low) / [columns, rows]
    return Raster(float(geometry.wrap_longitude(low[0])), low[1], width, height, (rows, columns))
