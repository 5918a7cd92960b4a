"""Positions on the Earth, taken as a sphere. Angles are in degrees and lengths in metres."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    import pyproj

EARTH_RADIUS = 6_371_000.0


def wrap_longitude(lon: ArrayLike) -> np.ndarray:
    """Longitudes from -180 to 180. Those already there keep every digit."""
    lon = np.asarray(lon, float)
    return lon - 360 * np.round(lon / 360)


def unit_vectors(lon: ArrayLike, lat: ArrayLike) -> np.ndarray:
    """Points on the unit sphere, with x, y and z along a new last axis."""
    lon, lat = np.broadcast_arrays(np.radians(np.asarray(lon, float)), np.radians(np.asarray(lat, float)))
    level = np.cos(lat)
    return np.stack([level * np.cos(lon), level * np.sin(lon), np.sin(lat)], axis=-1)


def on_ellipsoid(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """Earth-centred coordinates on WGS84, in metres, along a new last axis."""
    up = unit_vectors(lon, lat)
    squashed = 1 - 0.00669437999014
    up *= 6_378_137.0 / np.sqrt(1 - (1 - squashed) * up[..., 2:] ** 2)
    up[..., 2] *= squashed
    return up


def lon_lat(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of `unit_vectors`, for vectors of any length."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))


def great_circle(lon1: ArrayLike, lat1: ArrayLike, lon2: ArrayLike, lat2: ArrayLike) -> np.ndarray:
    """The distance between points."""
    chord = np.linalg.norm(unit_vectors(lon1, lat1) - unit_vectors(lon2, lat2), axis=-1)
    return 2 * EARTH_RADIUS * np.arcsin(np.minimum(chord / 2, 1))


def centre(lon: ArrayLike, lat: ArrayLike) -> tuple[float, float]:
    """The middle of some points, also across the date line or a pole."""
    middle = lon_lat(np.nanmean(unit_vectors(lon, lat).reshape(-1, 3), axis=0))
    return float(middle[0]), float(middle[1])


def local_projection(lon: ArrayLike, lat: ArrayLike) -> "pyproj.Proj":
    """An equal-area projection, in metres, centred on the points. Call it with lon and lat."""
    import pyproj

    lon_0, lat_0 = centre(lon, lat)
    return pyproj.Proj(proj="laea", lon_0=lon_0, lat_0=lat_0, ellps="WGS84")


def unproject(projection: "pyproj.Proj", xy: ArrayLike) -> np.ndarray:
    """Longitude and latitude along the last axis, from metres along it. NaN stays NaN."""
    xy = np.asarray(xy, float)
    return np.where(np.isnan(xy), np.nan, np.stack(projection(xy[..., 0], xy[..., 1], inverse=True), axis=-1))
