"""The plane in which a mesh lies."""

import numpy as np
from numpy.typing import ArrayLike

from migrata.core.geometry import EARTH_RADIUS, centre, lon_lat, unit_vectors

_DIAMETER = 2 * EARTH_RADIUS


def _turned(vectors: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """A matrix product would round a point differently according to how many others there are."""
    return np.asarray(vectors[..., :1] * axes[0] + vectors[..., 1:2] * axes[1] + vectors[..., 2:] * axes[2])


class TangentPlane:
    """A stereographic projection that touches the Earth at one point. Points are complex: x + iy, in metres.

    It keeps angles, so one complex factor turns any vector (east + i north) into the plane.
    """

    def __init__(self, lon: float, lat: float) -> None:
        up, north = unit_vectors(lon, lat), unit_vectors(lon, lat + 90)
        self._axes = np.stack([np.cross(north, up), north, up], axis=1)

    @classmethod
    def around(cls, lon: np.ndarray, lat: np.ndarray) -> "TangentPlane":
        """Centred on the points or, where they go round the Earth, opposite the widest gap between them."""
        middle = centre(lon, lat)
        points = unit_vectors(lon, lat)
        if (points @ unit_vectors(*middle)).min() > 0:
            return cls(*middle)
        from scipy.spatial import KDTree

        places = unit_vectors(*np.meshgrid(np.arange(0, 360, 3), np.arange(-90, 91, 3))).reshape(-1, 3)
        emptiest = places[KDTree(points).query(places)[0].argmax()]
        return cls(*map(float, lon_lat(-emptiest)))

    def project(self, lon: ArrayLike, lat: ArrayLike) -> np.ndarray:
        east, north, up = np.moveaxis(_turned(unit_vectors(lon, lat), self._axes), -1, 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray((east + 1j * north) * (_DIAMETER / (1 + up)))

    def unproject(self, x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        x, y = np.broadcast_arrays(np.asarray(x, float) / _DIAMETER, np.asarray(y, float) / _DIAMETER)
        return lon_lat(_turned(np.stack([2 * x, 2 * y, 1 - x * x - y * y], axis=-1), self._axes.T))

    def east(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        """A metre toward the east, as a step in the plane. A metre north is i times it."""
        here, eastward = unit_vectors(lon, lat) @ self._axes, unit_vectors(lon + 90, 0 * lat) @ self._axes
        flat, step = (vector[..., 0] + 1j * vector[..., 1] for vector in (here, eastward))
        return 2 * (step - flat * eastward[..., 2] / (1 + here[..., 2])) / (1 + here[..., 2])
