"""Grounds on a grid: the piece of each in every cell that it touches."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from migrata.core.errors import InputError
from migrata.core.geometry import EARTH_RADIUS, wrap_longitude
from migrata.migration.grounds.distance import march
from migrata.migration.grounds.edges import Edges, edges_of
from migrata.migration.grounds.grounds import Gates, Grounds, Way, list_edges
from migrata.migration.grounds.pieces import Pieces, pieces_of
from migrata.migration.grounds.shore import Shore, add_shore_patch, shore_of, with_shoreline
from migrata.ocean import Grid, Ocean
from migrata.ocean.domains.fold import NO_FOLD, Fold
from migrata.ocean.domains.grid import on_any_origin

OPEN, LAND, OUTSIDE = 0, -1, -2
_FAR = 1e4  # cells: a waypoint this far off gives one bearing for the whole cell
_CORNERS = np.array([[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]])
_LAPS = np.outer([-360, 0, 360], [1, 0, 1, 0])
_BLOCK = 16  # nodes along the side of the blocks that grounds are first sought in
_FEW_CORNERS = 8  # a ground with no more is as quick to test whole as in pieces


class Coast(NamedTuple):
    """What a path can meet. A node's cell is the water nearer to it than to any other node."""

    zones: np.ndarray  # int32 [y, x]: OPEN, LAND, OUTSIDE, or the number of the cell's patch of ground
    first_edges: np.ndarray  # int64: where each patch starts in `edges`
    edges: np.ndarray  # float64 [edge, 5], in cells from the node
    periodic: bool
    fold: Fold
    shore: Shore
    aspects: np.ndarray  # float64 [y, x], with a shoreline: each cell's height over its width
    shore_strands: bool = False  # as it may where the model's own coast does not


class _Cells(NamedTuple):
    """Cells, each paired with a ground. One may be listed again for another."""

    node: np.ndarray
    ground: np.ndarray
    origin: np.ndarray  # [cell, 2]: the node's longitude, on the same lap as the ground's, and its latitude
    degrees: np.ndarray  # [cell, 2, 2]: longitude and latitude per step along x and y

    def only(self, chosen: np.ndarray) -> "_Cells":
        return _Cells(*(values[chosen] for values in self))

    def outlines(self, reach: float) -> np.ndarray:
        return shapely.polygons(self.origin[:, None] + reach * _CORNERS @ self.degrees.transpose(0, 2, 1))

    def from_node(self, points: np.ndarray, cell: np.ndarray) -> np.ndarray:
        """Longitudes and latitudes [point, 2] as steps from the node of each one's cell."""
        steps = np.linalg.inv(self.degrees).take(cell, axis=0)
        return np.einsum("nij,nj->ni", steps, points - self.origin.take(cell, axis=0))

    def pieces(self, shapes: np.ndarray) -> np.ndarray:
        """Of the grounds. They overlap their cells a little, so that no edge lies along a cell's wall."""
        pieces = self.outlines(0.55)
        shapes = shapes[self.ground]
        cut = ~shapely.contains(shapes, pieces)
        pieces[cut] = shapely.intersection(pieces[cut], shapes[cut])
        frayed = shapely.get_type_id(pieces) != shapely.GeometryType.POLYGON  # they may hold lines and points
        pieces[frayed] = shapely.buffer(pieces[frayed], 0)
        return pieces


class GridGrounds(Grounds):
    def __init__(self, shapes: Mapping[str, shapely.Geometry], ocean: Ocean) -> None:
        super().__init__(shapes, ocean)
        grid = ocean.grid
        if min(grid.shape) < 2:
            raise InputError(
                "The ocean grid needs at least 2 x 2 nodes for fish to swim in. Use a larger box."
            )
        self._nodes = np.zeros(0, np.int64)
        self._first_edges = np.zeros(1, np.int64)
        self._listed = np.zeros((0, 5))
        if shapes:
            self._outlines = outlines = _round_the_world(np.array(list(shapes.values()), object))
            self._cells = cells = _touched(ocean, outlines)
            self.wet = cells.ground
            self._cut = (shapely.get_num_coordinates(outlines) > _FEW_CORNERS + 1)[cells.ground]
            self._pieces = cells.only(self._cut).pieces(outlines)
            self._nodes, self._first_edges, self._listed = self._patches()

    @cached_property
    def coast(self) -> Coast:
        ocean = self._ocean
        zones = np.where(ocean.water, np.int32(OPEN), np.where(ocean.land, np.int32(LAND), np.int32(OUTSIDE)))
        zones.flat[self._nodes] = np.arange(1, len(self._nodes) + 1)
        shore = shore_of(ocean)
        first_edges = self._first_edges
        aspects = np.zeros((0, 0))
        if len(shore.tree.edges):
            rows, columns = np.indices(zones.shape)
            nodes = np.asarray(columns + 1j * rows)
            first_edges = add_shore_patch(
                zones, first_edges, shore, nodes - (0.5 + 0.5j), nodes + (0.5 + 0.5j)
            )
            sides = np.linalg.norm(ocean.grid.metres_per_index(), axis=2)
            aspects = np.ascontiguousarray(sides[..., 1] / sides[..., 0])
        if fold := ocean.grid.fold:
            zones[fold.originals(*zones.shape) != np.arange(zones.size).reshape(zones.shape)] = OUTSIDE
        return Coast(zones, first_edges, self._listed, ocean.grid.periodic, fold or NO_FOLD, shore, aspects)

    @cached_property
    def distance(self) -> np.ndarray:
        ocean = self._ocean
        return (ocean.fill(self._way.kilometres) if self else np.zeros(ocean.sea.shape)).astype(np.float32)

    @property
    def waypoints(self) -> tuple[np.ndarray, ...]:
        """x and y, in cells from each node, of a point to aim for; NaN where there is no way."""
        return tuple(np.moveaxis(self._way.waypoints, -1, 0))

    @cached_property
    def edges(self) -> Edges:
        """Each cell gives the parts of its own that lie within it."""
        grid, listed = self._ocean.grid, self._listed
        node = self._nodes.repeat(np.diff(self._first_edges[1:]))
        start = listed[:, :2]
        side = listed[:, 2:4] - listed[:, :2]
        with np.errstate(divide="ignore", invalid="ignore"):
            walls = np.sort([(wall - start) / side for wall in (-0.501, 0.501)], axis=0)
        enters, leaves = walls[0].max(axis=1).clip(0), walls[1].min(axis=1).clip(max=1)
        within = enters < leaves
        origin = np.column_stack(np.divmod(node, grid.shape[1])[::-1])
        ends = np.hstack(
            [
                (origin + on_any_origin(start + side * way[:, None]))[within]
                for way in np.nan_to_num([enters, leaves], posinf=0, neginf=0)
            ]
        )
        sizes = (self.sizes[listed[:, 4].astype(int)] / np.sqrt(grid.cell_area.flat[node]))[within]
        return self._lapped(ends, sizes)

    def _lapped(self, ends: np.ndarray, sizes: np.ndarray) -> Edges:
        """Where the grid circles the world, edges are repeated so that they are found across its seam."""
        grid = self._ocean.grid
        laps = [-1, 0, 1] if grid.periodic else [0]
        return edges_of(
            np.vstack([ends + np.array([1, 0, 1, 0]) * lap * grid.shape[1] for lap in laps]),
            np.tile(sizes, len(laps)),
        )

    @cached_property
    def coast_edges(self) -> Edges:
        sea = self._ocean.water
        land = self._ocean.land & ~sea
        walls = []
        for axis, ends in ((1, [0.5, -0.5, 0.5, 0.5]), (0, [-0.5, 0.5, 0.5, 0.5])):
            shore = (sea & np.roll(land, -1, axis)) | (land & np.roll(sea, -1, axis))
            if not (axis and self.coast.periodic):
                np.moveaxis(shore, axis, 0)[-1] = False
            walls.append(np.tile(np.argwhere(shore)[:, ::-1], 2) + ends)
        coast = np.vstack(walls)
        return self._lapped(*with_shoreline(coast, np.ones(len(coast)), self._ocean))

    @cached_property
    def pieces(self) -> Pieces:
        grid = self._ocean.grid
        origins = np.column_stack(np.divmod(self._cells.node, grid.shape[1])[::-1])
        laps = [-1, 0, 1] if grid.periodic else [0]
        return pieces_of(
            np.tile(self._about_nodes()[1], len(laps)),
            np.tile(self._cells.ground, len(laps)),
            np.vstack([origins + np.array([lap * grid.shape[1], 0]) for lap in laps]),
        )

    def _about_nodes(self) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's piece in steps from its node: overlapping the cell a little, and cut to it."""
        pieces = np.empty(len(self._cells.node), object)
        pieces[self._cut] = self._pieces
        pieces[~self._cut] = self._cells.only(~self._cut).pieces(self._outlines)
        points, owner = shapely.get_coordinates(pieces, return_index=True)
        pieces = shapely.set_coordinates(pieces, self._cells.from_node(points, owner))
        return pieces, shapely.clip_by_rect(pieces, -0.5, -0.5, 0.5, 0.5)

    def _patches(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The nodes that have a patch, where each one's edges start, and the edges in steps from the node."""
        cells = self._cells
        outline = self._cells.ground.copy()
        outline[self._cut] = len(self._outlines) + np.arange(len(self._pieces))
        outlines = np.r_[self._outlines, self._pieces]
        nodes, first_edges, edges, cell = list_edges(cells.node, cells.ground, outlines, outline)
        edges[:, :4] = cells.from_node(edges[:, :4].reshape(-1, 2), cell.repeat(2)).reshape(-1, 4)
        return nodes, first_edges, edges

    def way(self, gates: Gates | None = None) -> Way:
        ocean = self._ocean
        nodes = self._cells.node
        metres = self._ocean.grid.metres_per_index()
        pieces, within = self._about_nodes()
        points, owner = shapely.get_coordinates(pieces, return_index=True)
        in_metres = np.einsum("nij,nj->ni", metres.reshape(-1, 2, 2)[nodes[owner]], points)
        gaps = shapely.distance(shapely.Point(0, 0), shapely.set_coordinates(pieces, in_metres))
        aims = shapely.get_coordinates(shapely.point_on_surface(within))
        distance = np.full(ocean.sea.shape, np.inf)
        water = ocean.water
        if gates:
            own = ~gates.is_covered(_points(ocean.grid, nodes) + aims @ [1, 1j])
            nodes, gaps, aims = nodes[own], gaps[own], aims[own]
            water = water & ~gates.covered
            water.flat[np.r_[nodes, gates.nodes]] = True
        np.minimum.at(distance.reshape(-1), nodes, gaps)
        given = np.isfinite(distance)
        if gates:
            np.minimum.at(distance.reshape(-1), gates.nodes, gates.metres)
        waypoints = _march(ocean.grid, distance, given, np.ascontiguousarray(water), metres) * _FAR
        waypoints.reshape(-1, 2)[nodes] = aims
        if gates:
            used = np.isfinite(gates.metres) & (gates.metres == distance.flat[gates.nodes])
            through = gates.aims[used] - _points(ocean.grid, gates.nodes[used])
            waypoints.reshape(-1, 2)[gates.nodes[used]] = np.column_stack([through.real, through.imag])
        return Way(distance, waypoints)


def _march(
    grid: Grid, distance: np.ndarray, given: np.ndarray, water: np.ndarray, metres: np.ndarray
) -> np.ndarray:
    """A grid with a fold is continued by its mirror image, so that ways lead across."""
    if not grid.fold:
        return march(distance, given, water, metres, grid.periodic)
    rows, columns = grid.shape
    nodes = grid.fold.originals(grid.fold.y_sum + 1, columns)
    metres = metres.reshape(-1, 2, 2)[nodes]
    metres[nodes != np.arange(nodes.size).reshape(nodes.shape)] *= -1
    doubled = distance.take(nodes)
    downhill = march(doubled, given.take(nodes), water.take(nodes), metres, True)
    distance[:] = doubled[:rows]
    return downhill[:rows]


def _points(grid: Grid, nodes: np.ndarray) -> np.ndarray:
    row, column = np.divmod(nodes, grid.shape[1])
    return np.asarray(column + 1j * row)


def _round_the_world(shapes: np.ndarray) -> np.ndarray:
    """A ground that circles the world is repeated to east and west, so that it has no seam."""
    west, _, east, _ = shapely.bounds(shapes).T
    for wide in np.flatnonzero(east - west > 300):
        shapes[wide] = shapely.union_all([_moved_east(shapes[wide], lap) for lap in (0, -360, 360)])
    return shapes


def _moved_east(shape: shapely.Geometry, degrees: float) -> shapely.Geometry:
    return shapely.transform(shape, lambda points: points + np.array([degrees, 0]))


def _touched(ocean: Ocean, shapes: np.ndarray) -> _Cells:
    """Each cell at sea that a ground touches."""
    grid = ocean.grid
    metres = ocean.grid.metres_per_index()
    low, high = np.split(shapely.bounds(shapes), 2, axis=1)
    middle, half = (high + low) / 2, (high - low) / 2
    ground, node = _nearby(grid, metres, middle, half)
    ground, node = ground[ocean.water.flat[node]], node[ocean.water.flat[node]]
    origin = np.stack([grid.lon.flat[node], grid.lat.flat[node]], axis=-1)
    degrees = metres.reshape(-1, 2, 2)[node] / np.radians(EARTH_RADIUS)
    degrees[:, 0] /= np.maximum(np.cos(np.radians(origin[:, 1:])), 1e-3)
    origin[:, 0] -= 360 * np.round((origin[:, 0] - middle[ground, 0]) / 360)
    near = (np.abs(origin - middle[ground]) <= half[ground] + np.abs(degrees).sum(axis=2) / 2).all(axis=1)
    cells = _Cells(node, ground, origin, degrees).only(near)
    shapely.prepare(shapes)
    touched = shapely.intersects_xy(shapes[cells.ground], *cells.origin.T)
    beside = cells.only(~touched)
    touched[~touched] = shapely.intersects(shapes[beside.ground], beside.outlines(0.499))
    return cells.only(touched)


def _nearby(
    grid: Grid, metres: np.ndarray, middle: np.ndarray, half: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a ground and a node near its bounding box. Blocks come first, so none scans the whole grid."""
    rows, columns = (np.arange(0, size, _BLOCK) for size in grid.shape)

    def by_block(extreme: np.ufunc, values: np.ndarray) -> np.ndarray:
        return extreme.reduceat(extreme.reduceat(values, columns, axis=1), rows, axis=0).ravel()

    cell_size = by_block(np.maximum, np.abs(metres).reshape(*grid.shape, 4) @ np.ones(4))
    tall = cell_size / np.radians(EARTH_RADIUS) / 2
    south, north = by_block(np.minimum, grid.lat) - tall, by_block(np.maximum, grid.lat) + tall
    wide = tall / np.cos(np.radians(np.minimum(np.maximum(north, -south), 89.95)))
    west, east = by_block(np.minimum, grid.lon) - wide, by_block(np.maximum, grid.lon) + wide
    corners = np.concatenate([np.c_[middle - half, middle + half] + lap for lap in _LAPS])
    box, block = shapely.STRtree(shapely.box(west, south, east, north)).query(shapely.box(*corners.T))
    ground, block = np.divmod(np.unique(box % len(middle) * len(west) + block), len(west))
    row = rows[block // len(columns), None, None] + np.arange(_BLOCK)[:, None]
    column = columns[block % len(columns), None, None] + np.arange(_BLOCK)
    node = (row * grid.shape[1] + column).reshape(len(block), _BLOCK**2)
    near = ((row < grid.shape[0]) & (column < grid.shape[1])).reshape(node.shape)
    lat = grid.lat.take(node, mode="clip")
    near &= np.abs(lat - middle[ground, 1:]) <= half[ground, 1:] + tall[block, None]
    pair, node = np.nonzero(near)[0], node[near]
    ground, block = ground[pair], block[pair]
    near = np.abs(wrap_longitude(grid.lon.take(node) - middle[ground, 0])) <= half[ground, 0] + wide[block]
    return ground[near], node[near]
