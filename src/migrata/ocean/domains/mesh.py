"""Unstructured meshes of triangles."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from migrata.core.geometry import wrap_longitude
from migrata.ocean.domains.domain import LAT_ATTRS, LON_ATTRS, Domain, Interpolator
from migrata.ocean.domains.plane import TangentPlane
from migrata.ocean.domains.triangles import (
    doubled_area,
    find_neighbours,
    over_corners,
    side_ends,
    triangulate,
)

if TYPE_CHECKING:
    import xarray as xr

    from migrata.ocean.domains.triangle_tree import TriangleTree

COAST, OPEN = -1, -2
"""What lies across a side that has no neighbour."""
_WITHIN_RIM = 0.01  # of a triangle


def weighted_means(
    weights: Any, values: np.ndarray, skips_missing: bool, totals: np.ndarray | None = None
) -> np.ndarray:
    """[..., row] of `values` [..., column], by sparse `weights` [row, column]. Their `totals` save time."""
    planes = np.ascontiguousarray(values.reshape(-1, weights.shape[1]).T)
    with np.errstate(invalid="ignore"):
        if skips_missing and (missing := np.isnan(planes)).any():
            means = weights @ np.where(missing, 0, planes) / (weights @ (~missing).astype(planes.dtype))
        else:
            totals = weights @ np.ones((len(planes), 1), planes.dtype) if totals is None else totals
            sums = (
                weights @ planes if planes.any() else np.zeros((len(totals), planes.shape[1]), planes.dtype)
            )
            means = sums / totals
    return means.T.reshape(*values.shape[:-1], -1)


class Mesh(Domain):
    """Triangles between nodes. A node's cell is the third of each of its triangles that lies nearest it.

    Nodes keep the file's order. `x` and `y` are metres in `plane`.

    Attributes:
        points: Each node's place in the plane, as x + iy.
        triangles: int32 [triangle, 3] nodes, anticlockwise.
        faces: The file's face that each triangle is part of.
        neighbours: int32 [triangle, 3]: the triangle across the side that faces each corner, COAST or OPEN.
        unsure: bool [triangle, 3]: the sides of the COAST that may really be open.
        used: Which nodes belong to a triangle.
    """

    kind = "mesh"
    dims = ("node",)

    def __init__(self, lon: ArrayLike, lat: ArrayLike, faces: ArrayLike) -> None:
        """`faces` [face, corner] counts nodes from 0, with -1 for the corners that a face lacks."""
        self._lon = wrap_longitude(lon)
        self._lat = np.asarray(lat, float)
        faces = np.asarray(faces, np.intp)
        self.shape = self._lon.shape
        self.face_count = len(faces)
        corners = np.bincount(faces[faces >= 0], minlength=len(self._lon)) > 0
        self.plane = TangentPlane.around(self._lon[corners], self._lat[corners])
        self.points = self.plane.project(self._lon, self._lat)
        self.triangles, self.faces = triangulate(self.points, faces)
        self.neighbours = find_neighbours(self.triangles, self.faces)
        self.unsure = np.zeros(self.triangles.shape, bool)
        self.used = np.bincount(self.triangles.ravel(), minlength=len(self.points)) > 0

    @property
    def lon(self) -> np.ndarray:
        return self._lon

    @property
    def lat(self) -> np.ndarray:
        return self._lat

    @cached_property
    def east(self) -> np.ndarray:
        """At each node, a metre toward the east as a complex step in the plane."""
        return self.plane.east(self.lon, self.lat)

    @cached_property
    def triangle_area(self) -> np.ndarray:
        """m2."""
        scale = over_corners(np.add, np.abs(self.east).take(self.triangles)) / 3
        return doubled_area(self.points, self.triangles) / (2 * scale**2)

    @cached_property
    def cell_area(self) -> np.ndarray:
        return np.bincount(self.triangles.ravel(), self.triangle_area.repeat(3) / 3, len(self.points))

    @cached_property
    def spacing(self) -> float:
        return float(np.sqrt(2 * np.median(self.triangle_area)))

    @cached_property
    def _tree(self) -> "TriangleTree":
        from migrata.ocean.domains.triangle_tree import TriangleTree  # Numba is slow to load

        return TriangleTree(self.points, self.triangles, self.neighbours)

    def locate(self, x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The triangle under each (x, y), or -1, and the weights [..., 3] of its corners, or NaN."""
        return self._tree.locate(np.asarray(np.asarray(x, float) + 1j * np.asarray(y, float)))

    def to_index(self, lon: ArrayLike, lat: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        points = self.plane.project(lon, lat)
        triangle, weights = self._tree.locate(points)
        inside = np.asarray((self.points[self.triangles[triangle]] * weights).sum(axis=-1))
        return inside.real, inside.imag

    def to_lonlat(self, x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        return self.plane.unproject(x, y)

    def cell_at(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        return self._cell(*self.locate(x, y))

    def cell_of(self, lon: ArrayLike, lat: ArrayLike) -> np.ndarray:
        return self._cell(*self._tree.locate(self.plane.project(lon, lat)))

    def _cell(self, triangle: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.where(triangle >= 0, self.triangles[triangle, weights.argmax(axis=-1)], -1).astype(np.intp)

    def beyond_coast(self, lon: ArrayLike, lat: ArrayLike) -> np.ndarray:
        """Those off the mesh, and within its own width of it, to which the nearest of its rim is coast."""
        points = self.plane.project(lon, lat)
        found = np.array(np.isfinite(points) & (self._tree.locate(points)[0] < 0))
        if found.any():
            tree, is_coast = self._shore
            places = np.column_stack([points[found].real, points[found].imag])
            found[found] = is_coast[tree.query(places, distance_upper_bound=np.abs(self.points).max())[1]]
        return found

    def points_at_sea(self, sea: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Just within the rim, since a node on it is on the coast itself, and may be far along it."""
        rim = (self.neighbours < 0) & sea[self.triangles].all(axis=1, keepdims=True)
        start, end = (self.points[nodes] for nodes in self.sides(rim))
        along = start + np.outer(np.linspace(0, 1, 21), end - start)
        points = (along + _WITHIN_RIM * (self.points[self.triangles[rim]] - along)).ravel()
        return self.to_lonlat(points.real, points.imag)

    @cached_property
    def _shore(self) -> tuple[Any, np.ndarray]:
        """A search tree of points along the rim, and which are coast; a last entry stands for none."""
        from scipy.spatial import KDTree

        start, end = (self.points[nodes] for nodes in self.sides(self.neighbours < 0))
        points = (start + np.outer([0.1, 0.5, 0.9], end - start)).ravel()
        is_coast = np.tile(self.neighbours[self.neighbours < 0] == COAST, 3)
        return KDTree(np.column_stack([points.real, points.imag])), np.append(is_coast, False)

    def interpolator(self, x: np.ndarray, y: np.ndarray) -> Interpolator:
        triangle, weights = self.locate(x, y)
        corners = self.triangles[triangle]
        return lambda values: (values[..., corners] * weights).sum(axis=-1)

    def to_nodes(self, values: np.ndarray) -> np.ndarray:
        """From values [..., face] to [..., node]: the mean by area of the known faces round a node."""
        return weighted_means(self.shares, values, skips_missing=True)

    def to_faces(self, values: np.ndarray) -> np.ndarray:
        """From values [..., node] to [..., face]: the mean of each face's corners."""
        return weighted_means(self.shares.T, values, skips_missing=False)

    @cached_property
    def shares(self) -> Any:
        """Sparse [node, face]: the area of the face's triangles that touch the node."""
        from scipy.sparse import csr_array

        places = self.triangles.ravel(), self.faces.repeat(3)
        areas = self.triangle_area.repeat(3).astype(np.float32)
        return csr_array((areas, places), shape=(len(self.points), self.face_count))

    def sides(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and last node of the sides marked in `chosen` [triangle, 3]. Water is on their left."""
        start, end = side_ends(self.triangles)
        return start[chosen], end[chosen]

    def pieces(self) -> np.ndarray:
        """For each triangle, the number of the body of water that it belongs to."""
        from scipy.sparse import coo_array, csgraph

        triangle, side = np.nonzero(self.neighbours >= 0)
        links = np.ones(len(side), bool), (triangle, self.neighbours[triangle, side])
        return csgraph.connected_components(coo_array(links, shape=(len(self.triangles),) * 2))[1]

    def _coordinates(self) -> "xr.Dataset":
        import xarray as xr

        topology = {"cf_role": "mesh_topology", "topology_dimension": np.int32(2)}
        topology |= {"node_coordinates": "lon lat", "face_node_connectivity": "face_nodes"}
        table = {"cf_role": "face_node_connectivity", "start_index": np.int32(0)}
        return xr.Dataset(
            {"mesh": ((), np.int32(0), topology), "face_nodes": (("face", "corner"), self.triangles, table)},
            {"lon": (self.dims, self.lon, LON_ATTRS), "lat": (self.dims, self.lat, LAT_ATTRS)},
            {"Conventions": "CF-1.8 UGRID-1.0"},
        )

    @property
    def _variable_attrs(self) -> dict[str, str]:
        return {"mesh": "mesh", "location": "node"}

    def __repr__(self) -> str:
        return f"mesh of {len(self.triangles):,} triangles and {len(self.points):,} nodes"
