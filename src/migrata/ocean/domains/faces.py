"""A mesh's faces, for the values that a model keeps there."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from migrata.ocean.domains.domain import LAT_ATTRS, LON_ATTRS, Domain, Interpolator
from migrata.ocean.domains.mesh import Mesh
from migrata.ocean.domains.triangles import over_corners

if TYPE_CHECKING:
    import xarray as xr


class Faces(Domain):
    """Each face, in the file's order, is a cell, and its value holds all over it."""

    kind = "faces"
    dims = ("face",)

    def __init__(self, mesh: Mesh) -> None:
        self._mesh = mesh
        self.shape = (mesh.face_count,)
        self.used = self.cell_area > 0
        self.points = np.zeros(self.shape, complex)
        middles = over_corners(np.add, mesh.points.take(mesh.triangles)) / 3
        np.add.at(self.points, mesh.faces, middles * mesh.triangle_area)
        self.points[self.used] /= self.cell_area[self.used]

    @property
    def lon(self) -> np.ndarray:
        return self.to_lonlat(self.points.real, self.points.imag)[0]

    @property
    def lat(self) -> np.ndarray:
        return self.to_lonlat(self.points.real, self.points.imag)[1]

    @cached_property
    def cell_area(self) -> np.ndarray:
        return np.bincount(self._mesh.faces, self._mesh.triangle_area, self._mesh.face_count)

    def to_index(self, lon: ArrayLike, lat: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        return self._mesh.to_index(lon, lat)

    def to_lonlat(self, x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        return self._mesh.to_lonlat(x, y)

    def cell_at(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        triangle, _ = self._mesh.locate(x, y)
        return np.where(triangle >= 0, self._mesh.faces[triangle], -1)

    def interpolator(self, x: np.ndarray, y: np.ndarray) -> Interpolator:
        faces = self.cell_at(x, y)
        return lambda values: np.where(faces >= 0, values[..., faces], np.nan)

    def _coordinates(self) -> "xr.Dataset":
        import xarray as xr

        return xr.Dataset(coords={"lon": ("face", self.lon, LON_ATTRS), "lat": ("face", self.lat, LAT_ATTRS)})
