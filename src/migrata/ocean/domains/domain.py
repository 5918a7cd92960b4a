"""What a grid and a mesh have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from migrata.ocean.domains.fold import Fold

if TYPE_CHECKING:
    import xarray as xr

Interpolator = Callable[[np.ndarray], np.ndarray]
"""From values [..., *shape] at the nodes to values [..., *points] at some fixed points."""

LON_ATTRS = {"standard_name": "longitude", "units": "degrees_east"}
LAT_ATTRS = {"standard_name": "latitude", "units": "degrees_north"}


class Domain(ABC):
    """Nodes on the Earth, each with the cell of water or land around it.

    Values at the nodes, and values for the cells, are both arrays of `shape`: (ny, nx) on a grid and
    (nodes,) on a mesh. `x` and `y` are the domain's own coordinates, in which animals move.

    >>> cells = ocean.domain.cell_of([20, 21], [73, 73])
    >>> at_sea = (cells >= 0) & ocean.sea.flat[cells]
    """

    kind: str
    shape: tuple[int, ...]
    dims: tuple[str, ...]  # the names of `shape`'s axes in the files that we write
    periodic: bool = False
    fold: Fold | None = None
    begins_at_a_fold: bool = False  # as where rows run from north to south. No animal can cross that.

    @property
    @abstractmethod
    def lon(self) -> np.ndarray:
        """Degrees east of each node, from -180 to 180."""

    @property
    @abstractmethod
    def lat(self) -> np.ndarray:
        """Degrees north of each node."""

    @property
    @abstractmethod
    def cell_area(self) -> np.ndarray:
        """The area in m2 that each node stands for."""

    @abstractmethod
    def to_index(self, lon: ArrayLike, lat: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The domain's own (x, y) of positions in degrees; NaN outside it."""

    @abstractmethod
    def to_lonlat(self, x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of `to_index`. It carries on a little beyond the edge, and NaN stays NaN."""

    @abstractmethod
    def cell_at(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        """The flat index of the cell that holds each (x, y); -1 outside the domain, and for NaN."""

    @abstractmethod
    def interpolator(self, x: np.ndarray, y: np.ndarray) -> Interpolator:
        """Linear interpolation between the nodes, at fixed (x, y). It gives NaN where x is NaN."""

    @abstractmethod
    def _coordinates(self) -> "xr.Dataset":
        """The variables that place the nodes in a CF file."""

    def landmarks(self) -> np.ndarray:
        """Enough longitudes and latitudes to tell this domain from another of its shape."""
        return np.array([self.lon, self.lat])

    def cell_of(self, lon: ArrayLike, lat: ArrayLike) -> np.ndarray:
        """`cell_at` for positions in degrees."""
        return self.cell_at(*self.to_index(lon, lat))

    def beyond_coast(self, lon: ArrayLike, lat: ArrayLike) -> np.ndarray:
        """Which positions are on land that has no cell, as on a mesh's islands."""
        return np.zeros(np.broadcast(lon, lat).shape, bool)

    def points_at_sea(self, sea: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Longitudes and latitudes in the `sea`, among which is one near any part of its shore."""
        return self.lon[sea], self.lat[sea]

    def lookup(self, values: np.ndarray, lon: ArrayLike, lat: ArrayLike, outside: Any = np.nan) -> np.ndarray:
        """Of `values` [..., *shape], those of the cells that hold some positions, or else `outside`."""
        cells = self.cell_of(lon, lat)
        flat = values.reshape(*values.shape[: values.ndim - len(self.shape)], -1)
        return np.where(cells >= 0, flat[..., cells], outside)

    @cached_property
    def spacing(self) -> float:
        """The usual distance between nodes, in metres."""
        return float(np.sqrt(np.nanmedian(self.cell_area)))

    def totals(self, counts: np.ndarray) -> np.ndarray:
        """Counts [..., *shape] with, where one cell lies within another, that one's added to the other's."""
        return counts

    def values_in(self, dataset: "xr.Dataset", name: str) -> np.ndarray:
        """A variable of a `dataset` of ours, as [..., *shape]."""
        return dataset[name].to_numpy()

    def dataset(self, variables: Mapping[str, tuple[Any, ...]]) -> "xr.Dataset":
        """A CF dataset, UGRID on a mesh, with the nodes' positions and `cell_area` in km2.

        Each variable is (values, attributes) for values of `shape`, or (leading dimensions, values,
        attributes), as in `{"count": (("time",), counts, {"units": "1"})}`.
        """
        found = self._coordinates()
        area = (self.cell_area / 1e6).astype(np.float32), {"standard_name": "cell_area", "units": "km2"}
        for name, (*leading, values, attrs) in {**variables, "cell_area": area}.items():
            dims = (*(leading[0] if leading else ()), *self.dims)
            found[name] = (dims, values, {**attrs, **self._variable_attrs})
        return found

    @property
    def _variable_attrs(self) -> dict[str, str]:
        return {}
