"""A field from a grid or a mesh of its own, on the nodes of another domain."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from migrata.core.geometry import EARTH_RADIUS, unit_vectors
from migrata.ocean.domains.domain import Domain, Interpolator
from migrata.ocean.domains.grid import Grid
from migrata.ocean.fields.coast import Filler, grown
from migrata.ocean.fields.field import Contents, Derived, Field
from migrata.ocean.fields.levels import Layers, Levels
from migrata.ocean.fields.moved import Moved, Mover
from migrata.ocean.fields.selection import Selection

_MOST_CELLS_FROM_DATA = 2  # how far a resampled field reaches into its own land


class Resampled(Derived):
    """Bilinear, and carried a little way into its own grid's land, but no further."""

    processing = "resampled"

    def __init__(self, source: Field, grid: Grid, sea: np.ndarray, onto: Domain) -> None:
        super().__init__(source)
        self._grid = grid
        self._sea = sea
        self._onto = onto
        self._fill = Filler(sea, grid.periodic)

    @cached_property
    def known(self) -> np.ndarray:
        """The nodes that get a value."""
        near = self._sea
        for _ in range(_MOST_CELLS_FROM_DATA):
            near = grown(near, self._grid.periodic)
        return self._grid.lookup(near, self._onto.lon, self._onto.lat, outside=False)

    @cached_property
    def _interpolate(self) -> Interpolator:
        return self._grid.interpolator(*self._grid.to_index(self._onto.lon, self._onto.lat))

    def _moved(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.known, self._interpolate(self._fill(values)), np.nan).astype(np.float32)

    def at(self, values: np.ndarray, lon: ArrayLike, lat: ArrayLike) -> np.ndarray:
        """The source's `values` at some positions, straight from its own grid."""
        found = self._grid.interpolator(*self._grid.to_index(lon, lat))(self._fill(values))
        return np.where(self._onto.lookup(self.known, lon, lat, outside=False), found, np.nan)

    @cached_property
    def levels(self) -> Levels | None:
        return self.source.levels.moved(self._moved) if self.source.levels else None

    def read(self, record: int, layers: Layers, at: Selection | None = None) -> np.ndarray:
        values = self.source.read(record, layers)
        if at is None:
            return self._moved(values)
        known, interpolate = at.plan(self, lambda: self._onto_some(at))
        return np.where(known, interpolate(self._fill(values)), np.nan).astype(np.float32)

    def _onto_some(self, at: Selection) -> tuple[np.ndarray, Interpolator]:
        lon, lat = at.cut(self._onto.lon), at.cut(self._onto.lat)
        return at.cut(self.known), self._grid.interpolator(*self._grid.to_index(lon, lat))


class FromMesh(Moved):
    """Linear within its own mesh, and carried a little way beyond it from the nearest node.

    Attributes:
        known: The nodes that get a value.
    """

    def __init__(self, own: Contents, name: str, onto: Domain) -> None:
        from scipy.spatial import KDTree

        mesh = own.domain
        nodes = np.flatnonzero(own.sea)
        x, y = mesh.to_index(onto.lon, onto.lat)
        self._own = own
        self._inside = np.isfinite(x)
        self._interpolate = mesh.interpolator(x, y)
        tree = KDTree(unit_vectors(mesh.lon[nodes], mesh.lat[nodes]))
        gaps, nearest = tree.query(unit_vectors(onto.lon, onto.lat))
        self._nearest = nodes[nearest]
        reach = _MOST_CELLS_FROM_DATA * np.sqrt(mesh.cell_area[self._nearest]) / EARTH_RADIUS
        self.known = self._inside | (gaps < reach)
        super().__init__(own.fields[name], Mover(self._moved, "resampled"))

    def _moved(self, values: np.ndarray) -> np.ndarray:
        values = self._own.fill(values)
        beyond = np.where(self.known, values[..., self._nearest], np.nan)
        return np.where(self._inside, self._interpolate(values), beyond)
