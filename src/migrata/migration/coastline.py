"""Where along the coast: positions on the long axis of a world's grounds, and the sectors that it crosses."""

from itertools import pairwise

import numpy as np
import shapely
from numpy.typing import ArrayLike

from migrata.core import geometry
from migrata.core.errors import InputError
from migrata.migration.world import World

_POINTS_ACROSS = 121  # of the lattice that measures the sea within the grounds


class Coastline:
    """The first principal axis of the sea within the grounds, on an equal-area map."""

    def __init__(self, world: World) -> None:
        if not world.grounds:
            raise InputError(f"Positions along the coast need a ground. {world.ground_cure}.")
        lon, lat, area = _sea_within_grounds(world)
        self._projection = geometry.local_projection(lon, lat)
        points = self._project(lon, lat)
        direction = np.linalg.eigh(np.cov(points.T, aweights=area, ddof=0))[1][:, -1]
        self._runs_east = bool(abs(direction[0]) >= abs(direction[1]))
        self._direction = direction * np.sign(direction[0 if self._runs_east else 1])
        self._start = (points @ self._direction).min()
        self._middle = geometry.centre(lon, lat)[0]
        degrees = self._degrees(lon, lat)
        self._span = degrees.min(), degrees.max()

    def along(self, lon: ArrayLike, lat: ArrayLike) -> np.ndarray:
        """Kilometres along the axis, from its western end (southern, if it runs north)."""
        return self._project(lon, lat) @ self._direction - self._start

    def sector_of(self, lon: ArrayLike, lat: ArrayLike, count: int) -> np.ndarray:
        """The number of each position's sector, among `count` equal bands of longitude or of latitude."""
        return np.searchsorted(self._edges(count)[0][1:-1], self._degrees(lon, lat))

    def sector_names(self, count: int) -> list[str]:
        """Such as "17-21 E", in order along the coast."""
        edges, decimals = self._edges(count)
        sides = "EW" if self._runs_east else "NS"
        return [_name(*pair, sides, decimals) for pair in pairwise(geometry.wrap_longitude(edges))]

    def _edges(self, count: int) -> tuple[np.ndarray, int]:
        """They are rounded as they are printed, so that a sector holds just what its name says."""
        decimals = int(np.clip(np.ceil(-np.log10(max(np.ptp(self._span) / count / 5, 1e-9))), 0, 6))
        edges = np.linspace(*self._span, count + 1).round(decimals)
        return edges, decimals - (decimals > 0 and (edges == edges.round(decimals - 1)).all())

    def _degrees(self, lon: ArrayLike, lat: ArrayLike) -> np.ndarray:
        if self._runs_east:
            return self._middle + geometry.wrap_longitude(np.subtract(lon, self._middle))
        return np.asarray(lat, float)

    def _project(self, lon: ArrayLike, lat: ArrayLike) -> np.ndarray:
        return np.stack(self._projection(np.asarray(lon, float), np.asarray(lat, float)), axis=-1) / 1000


def outlines(world: World) -> list[np.ndarray]:
    """Rows of longitude and latitude round each ground, close enough to bend on a map. NaN ends each ring."""
    shapes = np.array(list(world.drawn_grounds.values()), object)
    whole = shapely.length(shapes).sum()
    shapes = shapely.segmentize(
        shapely.simplify(shapes, whole / 20_000 / max(len(shapes), 1)), whole / 200 or 1
    )
    return [
        np.concatenate([np.vstack([shapely.get_coordinates(ring), [np.nan] * 2]) for ring in rings])
        for rings in (shapely.get_rings(shapely.get_parts(shape)) for shape in shapes)
    ]


def _sea_within_grounds(world: World) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Longitudes and latitudes that fill it evenly, and the area that each stands for."""
    parts = shapely.get_parts(list(world.grounds.values()))
    across = max(int(_POINTS_ACROSS / np.sqrt(len(parts))), 3)
    west, south, east, north = shapely.bounds(parts).T
    lon, lat = np.broadcast_arrays(
        np.linspace(west, east, across), np.linspace(south, north, across)[:, None]
    )
    area = (east - west) * (north - south) * np.cos(np.radians(lat))
    inside = shapely.intersects_xy(parts, lon, lat)
    lon, lat, area = lon[inside], lat[inside], area[inside]
    at_sea, _ = world.ocean.sea_and_land(lon, lat)
    kept = at_sea if at_sea.sum() > 1 else np.ones_like(at_sea)
    return lon[kept], lat[kept], area[kept]


def _name(first: float, last: float, sides: str, decimals: int) -> str:
    low, high = f"{abs(first):.{decimals}f}", f"{abs(last):.{decimals}f}"
    if first * last < 0:
        return f"{low} {sides[int(first < 0)]}-{high} {sides[int(last < 0)]}"
    return f"{low}-{high} {sides[int(first + last < 0)]}"
