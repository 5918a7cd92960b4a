"""Grounds on a mesh: the piece of each in every triangle that it touches, and the way to them."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from migrata.core.geometry import wrap_longitude
from migrata.migration.grounds.distance import march_over_triangles
from migrata.migration.grounds.edges import Edges, edges_of
from migrata.migration.grounds.grounds import Gates, Grounds, Way, list_edges
from migrata.migration.grounds.pieces import Pieces, pieces_of
from migrata.migration.grounds.shore import Shore, add_shore_patch, shore_of, with_shoreline
from migrata.ocean import Mesh, Ocean
from migrata.ocean.domains.mesh import COAST, OPEN
from migrata.ocean.domains.triangles import side_ends, weight_slopes

UNSURE = -3  # across a side of the rim that may be coast or open
_FAR = 1e8  # m: a waypoint this far off gives one bearing for the whole triangle
_TIDES = 24  # records from which to judge how often a flat is flooded
_LEAST_FLOODED = 0.1


class Shores(NamedTuple):
    """What a path can meet."""

    points: np.ndarray  # complex [node]
    triangles: np.ndarray  # int32 [triangle, 3]
    neighbours: np.ndarray  # int32 [triangle, 3], with OPEN also toward triangles that have no data
    patches: np.ndarray  # int32 [triangle]: the number of its patch of ground, or 0
    first_edges: np.ndarray  # int64: where each patch starts in `edges`
    edges: np.ndarray  # float64 [edge, 5], in the mesh's plane and in units of `unit` metres
    unit: float
    shore: Shore


class MeshGrounds(Grounds):
    def __init__(self, shapes: Mapping[str, shapely.Geometry], ocean: Ocean) -> None:
        super().__init__(shapes, ocean)
        assert isinstance(ocean.domain, Mesh)
        self.mesh = mesh = ocean.domain
        self._known = ocean.sea[mesh.triangles].all(axis=1)
        if shapes:
            outlines = np.array([*shapes.values()], object)
            self._touched, self.wet, self._wider, self._pieces = _pieces(mesh, self._known, outlines)

    @cached_property
    def shores(self) -> Shores:
        mesh = self.mesh
        passable = (mesh.neighbours < 0) | self._known[mesh.neighbours.clip(0)]
        neighbours = np.where(passable, mesh.neighbours, np.int32(OPEN))
        neighbours[mesh.unsure] = UNSURE
        patches = np.zeros(len(neighbours), np.int32)
        first_edges = np.zeros(1, np.int64)
        edges = np.zeros((0, 5))
        if self:
            numbers = np.arange(len(self._wider))
            cells, first_edges, edges, _ = list_edges(self._touched, self.wet, self._wider, numbers)
            patches[cells] = np.arange(1, len(cells) + 1)
            edges[:, :4] /= mesh.spacing
        shore = shore_of(self._ocean)
        if len(shore.tree.edges):
            corners = mesh.points[mesh.triangles]
            low, high = (
                end(corners.real, axis=1) + 1j * end(corners.imag, axis=1) for end in (np.min, np.max)
            )
            first_edges = add_shore_patch(patches, first_edges, shore, low, high)
        return Shores(
            mesh.points, mesh.triangles, neighbours, patches, first_edges, edges, mesh.spacing, shore
        )

    @cached_property
    def distance(self) -> np.ndarray:
        return (self._way.kilometres if self else np.zeros(self.mesh.shape)).astype(np.float32)

    @property
    def waypoints(self) -> np.ndarray:
        """For each triangle, a point of the plane to aim for; NaN where there is no way."""
        return self._way.waypoints

    @cached_property
    def edges(self) -> Edges:
        listed = self.shores.edges
        return edges_of(listed[:, :4] * self.shores.unit, self.sizes[listed[:, 4].astype(int)])

    @cached_property
    def coast_edges(self) -> Edges:
        start, end = (self.mesh.points[nodes] for nodes in self.mesh.sides(self.mesh.neighbours == COAST))
        ends = np.column_stack([start.real, start.imag, end.real, end.imag])
        return edges_of(*with_shoreline(ends, np.abs(end - start), self._ocean))

    @cached_property
    def pieces(self) -> Pieces:
        return pieces_of(self._pieces, self.wet, np.zeros((len(self.wet), 2)))

    def way(self, gates: Gates | None = None) -> Way:
        mesh, touched = self.mesh, self._touched
        corners = mesh.points[mesh.triangles]
        scale = np.abs(mesh.east)[mesh.triangles].mean(axis=1)
        wedges = _wedges(mesh.triangles, self.shores.neighbours)
        near = shapely.points(corners[touched].real, corners[touched].imag)
        gaps = shapely.distance(near, self._pieces[:, None]) / scale[touched, None]
        inside = shapely.get_coordinates(shapely.point_on_surface(self._pieces)) @ [1, 1j]
        if gates:
            own = ~gates.is_covered(inside)
            touched, gaps, inside = touched[own], gaps[own], inside[own]
        farthest_first = np.argsort(-gaps, axis=None)
        distance, aims = np.full(wedges.max() + 1, np.inf), np.full(wedges.max() + 1, np.nan, complex)
        distance[wedges[touched].ravel()[farthest_first]] = gaps.ravel()[farthest_first]
        aims[wedges[touched].ravel()[farthest_first]] = inside.repeat(3)[farthest_first]
        walked: slice | np.ndarray = slice(None)
        if gates:
            covered = gates.covered.copy()
            covered[gates.nodes] = False
            walked = ~covered[mesh.triangles].any(axis=1)
            _enter_gates(gates, mesh, wedges, distance, aims)
        at_first = distance.copy()
        march_over_triangles(distance, wedges[walked], (corners * (self._cost() / scale)[:, None])[walked])
        if gates:
            aims[distance < at_first] = np.nan

        at_corners = distance[wedges]
        waypoints = corners[:, 0] + _FAR * self._downhill(at_corners)
        beside = aims[np.take_along_axis(wedges, at_corners.argmin(axis=1)[:, None], 1)[:, 0]]
        waypoints = np.where(np.isnan(beside), waypoints, beside)
        waypoints[touched] = inside
        at_nodes = np.full(mesh.shape, np.inf)
        np.minimum.at(at_nodes, mesh.triangles, at_corners)
        return Way(at_nodes, waypoints)

    def _cost(self) -> np.ndarray | float:
        """What a metre counts for in each triangle. Flats are no short cut while they are dry."""
        faces = self._ocean.on_faces
        if faces is None or not faces.dries:
            return 1.0
        records = np.unique(np.linspace(0, faces.records - 1, _TIDES).astype(int))
        flooded = 1 - sum(np.asarray(faces.dry(int(record))) / len(records) for record in records)
        return 1 / np.maximum(np.asarray(flooded)[self.mesh.faces], _LEAST_FLOODED)

    def _downhill(self, at_corners: np.ndarray) -> np.ndarray:
        """For each triangle, a unit vector down the distance or, if that leads ashore, alongshore."""
        mesh = self.mesh
        slopes, (start, end) = weight_slopes(mesh.points, mesh.triangles), side_ends(mesh.triangles)
        with np.errstate(invalid="ignore"):
            down = -(slopes * at_corners).sum(axis=1)
            ashore = (self.shores.neighbours < 0) & ((slopes * np.conj(down[:, None])).real < 0)
            first, last = side_ends(at_corners)
            along = (mesh.points[end] - mesh.points[start]) * np.where(last <= first, 1, -1)
            steepest = np.where(ashore, np.abs(last - first) / np.abs(along), -1).argmax(axis=1)
            down = np.where(ashore.any(axis=1), along[np.arange(len(down)), steepest], down)
            return np.asarray(down / np.abs(down))


def _enter_gates(
    gates: Gates, mesh: Mesh, wedges: np.ndarray, distance: np.ndarray, aims: np.ndarray
) -> None:
    """Give each wedge the distance and the aim of its node's best gate, where that is better."""
    farthest_first = np.argsort(-gates.metres)
    best = np.full(mesh.shape, -1)
    best[gates.nodes[farthest_first]] = farthest_first
    gate = best[mesh.triangles]
    wedges, gate = wedges[gate >= 0], gate[gate >= 0]
    better = gates.metres[gate] < distance[wedges]
    distance[wedges[better]] = gates.metres[gate[better]]
    aims[wedges[better]] = gates.aims[gate[better]]


def _wedges(triangles: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """[triangle, 3]: a number for the water round each corner. A thin dam has two at each of its nodes."""
    from scipy.sparse import coo_array, csgraph

    triangle, side = np.nonzero(neighbours >= 0)
    corner = (side + 1) % 3
    beyond = neighbours[triangle, side]
    same = (triangles[beyond] == triangles[triangle, corner, None]).argmax(axis=1)
    links = np.ones(len(side), bool), (3 * triangle + corner, 3 * beyond + same)
    return csgraph.connected_components(coo_array(links, shape=(triangles.size,) * 2))[1].reshape(-1, 3)


def _pieces(mesh: Mesh, known: np.ndarray, shapes: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each triangle that a ground touches, that ground, and its piece in the plane: wider, and exact."""
    lon, lat = mesh.lon[mesh.triangles], mesh.lat[mesh.triangles]
    lon = lon[:, :1] + wrap_longitude(lon - lon[:, :1])
    west, south, east, north = shapely.total_bounds(shapes)
    near = known & (lat.max(axis=1) > south) & (lat.min(axis=1) < north)
    laps = np.array([-360.0, 0, 360])[:, None]
    lap, triangle = np.nonzero(near & (lon.max(axis=1) + laps > west) & (lon.min(axis=1) + laps < east))
    corners = np.stack([lon[triangle] + laps[lap], lat[triangle]], axis=-1)
    middles = corners.mean(axis=1, keepdims=True)
    narrower = shapely.polygons(middles + 0.998 * (corners - middles))
    ground, found = shapely.STRtree(narrower).query(shapes, "intersects")
    shapely.prepare(shapes)

    def cut(growth: float) -> np.ndarray:
        cells = shapely.polygons((middles + growth * (corners - middles))[found])
        partly = ~shapely.contains(shapes[ground], cells)
        cells[partly] = shapely.buffer(shapely.intersection(cells[partly], shapes[ground[partly]]), 0)
        return shapely.transform(
            cells, lambda points: mesh.plane.project(*points.T).view(float).reshape(-1, 2)
        )

    # The wider pieces overlap their triangles a little, so that no edge of one lies along a side.
    return triangle[found], ground, cut(1.1), cut(1.0)
