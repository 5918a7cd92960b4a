"""The nodes on which the optimum is solved: finer than the ocean's grid, or coarser, along each axis."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
import shapely

from migrata.core.geometry import EARTH_RADIUS
from migrata.migration.engine.toolkit import LANES
from migrata.migration.optimal import bellman
from migrata.migration.optimal.bellman import COAST, FATAL, WATER, Frame, Nodes
from migrata.migration.world import World
from migrata.ocean import Mesh, Selection

_SEAM = 16  # columns repeated on each side of a grid that goes round the world
_KEPT_BYTES = 2**28  # of currents, from one lattice to the next
_BORDER = 3  # nodes beyond the grid, for the cubic's stencil
_TARGETS = np.r_[1:9, 10:26:2, 28:60:4]  # by rank, the points of a ground's edge that a node may aim at


class Waters:
    """The ocean's grid with a margin round it, and its currents in cells a second.

    A mesh is laid on a grid of its own: the engine's (x, y) is then `origin` + `unit` times the cells.
    """

    def __init__(self, world: World) -> None:
        self.world = world
        self.ocean = world.ocean.gridded()
        self.grid, sea = self.ocean.grid, self.ocean.sea
        self.origin = np.zeros(2)
        self.unit = 1.0
        self.distance = world.distance
        if isinstance(mesh := world.ocean.domain, Mesh):
            nodes = mesh.plane.project(self.grid.lon, self.grid.lat)
            self.origin = np.array([nodes[0, 0].real, nodes[0, 0].imag])
            self.unit = abs(nodes[0, 1] - nodes[0, 0])
            self.distance = mesh.interpolator(nodes.real, nodes.imag)(world.distance)
        self.margin = _SEAM if self.grid.periodic else 1
        slides = self.ocean.land & (world.scenario.transport.coast == "slide")
        self.cells = self.padded(np.select([sea, slides], [WATER, COAST], FATAL).astype(np.float32))
        self.cells[[0, -1]] = self.cells[:, [0, -1]] = FATAL
        self.cell_size = np.median(np.linalg.norm(self.grid.metres_per_index()[sea], axis=1), axis=0)
        self._seconds, self._records = world.clock.records(self.ocean)
        self.record_seconds = float(np.median(np.diff(self._seconds)))
        transport = world.scenario.transport
        pushes = {"": float(transport.currents), "wind_": transport.windage}
        self._pushes = {prefix: share for prefix, share in pushes.items() if share}
        self.on_faces = bool(self.ocean.c_grid and transport.currents)
        self._flows: dict[int, np.ndarray] = {}

    def padded(self, values: np.ndarray) -> np.ndarray:
        rows, columns = self.grid.shape
        across = np.arange(-self.margin, columns + self.margin)
        values = values.take(np.arange(-1, rows + 1), axis=0, mode="clip")
        return values.take(across, axis=1, mode="wrap" if self.grid.periodic else "clip")

    @cached_property
    def room(self) -> np.ndarray:
        """Metres that a fish can go from anywhere in a cell, and meet no coast and no edge."""
        plain = self.cells == WATER
        plain[[1, -2]] = plain[:, [1, -2]] = False
        room = scipy.ndimage.distance_transform_edt(plain, sampling=self.cell_size[::-1])
        return np.maximum(room - np.hypot(*self.cell_size), 0)

    @cached_property
    def currents(self) -> np.ndarray:
        """The speed of the water at the start (m/s): its mean, and what a twentieth of the sea exceeds."""
        speeds = np.hypot(*self._velocity(int(self._records[0])))[self.ocean.sea]
        return np.array([np.nanmean(speeds), np.nanquantile(speeds, 0.95)])

    def drift(self, moments: np.ndarray, seconds: float) -> np.ndarray:
        """[y, x, 2]: the cells that the water moves in so many seconds, at its mean over these moments.

        That is at the nodes, or `on_faces` to the west and south of each.
        """
        place = np.interp(moments, self._seconds, np.arange(len(self._seconds)))
        before = place.astype(int)
        later = place % 1
        weights = np.bincount(np.r_[before, before + 1], np.r_[1 - later, later]) * seconds / len(moments)
        used = np.flatnonzero(weights * bool(self._pushes))
        records = [int(self._records[index]) for index in used]
        if len(self._flows) * self.cells.size * 8 > _KEPT_BYTES:
            self._flows = {record: flow for record, flow in self._flows.items() if record in records}
        self._flows |= {record: self._flow(record) for record in records if record not in self._flows}
        total = np.zeros((*self.cells.shape, 2), np.float32)
        for index, record in zip(used, records, strict=True):
            total += self._flows[record] * np.float32(weights[index])
        return total

    def _velocity(self, record: int, currents: bool = True) -> np.ndarray:
        """[east and north, y, x] in m/s: the current, and any windage."""
        velocity = np.zeros((2, *self.grid.shape), np.float32)
        for prefix, share in self._pushes.items():
            for part, name in zip(velocity, ("east", "north") if prefix or currents else (), strict=False):
                part += share * self.ocean.read(prefix + name, record)
        return velocity

    def _flow(self, record: int) -> np.ndarray:
        east, north = self.ocean.fill(self._velocity(record, currents=not self.on_faces))
        cells = self.grid.jacobian
        flow = self.padded(np.stack([cells[..., k, 0] * east + cells[..., k, 1] * north for k in (0, 1)], -1))
        return flow + self._through_faces(record) if self.on_faces else flow

    def _through_faces(self, record: int) -> np.ndarray:
        """A face's rate is the mean of what the cells on its two sides make it, where they are sea."""
        rates = np.zeros((*self.grid.shape, 4), np.float32)
        rates[self.ocean.sea] = self.ocean.read_rates(record, self._sea)[:, 0]
        west, east, south, north = np.moveaxis(self.padded(rates), -1, 0)
        wet = (self.cells == WATER).astype(np.float32)
        faces = [
            (own * wet + np.roll(beside * wet, 1, axis)) / np.maximum(wet + np.roll(wet, 1, axis), 1)
            for own, beside, axis in ((west, east, 1), (south, north, 0))
        ]
        return np.stack(faces, axis=-1)

    @cached_property
    def _sea(self) -> Selection:
        return Selection(np.flatnonzero(self.ocean.sea), self.grid.shape)

    def spacing(self, metres: float) -> tuple[float, float]:
        """Cells between nodes about this far apart: a whole number, or one over it, so none is on a coast."""
        x, y = (round(ratio) if ratio >= 1 else 1 / round(1 / ratio) for ratio in metres / self.cell_size)
        rows, columns = self.grid.shape
        x, y = min(x, max(columns // 16, 1)), min(y, max(rows // 16, 1))
        return (columns / round(columns / x) if self.grid.periodic else x), y

    def in_cells(self, fish: np.ndarray) -> np.ndarray:
        """[x and y, fish]. One in a creek that only the mesh holds is put at the nearest sea."""
        places = (np.array([fish["x"], fish["y"]]) - self.origin[:, None]) / self.unit
        if (ashore := ~self.at_sea(*places)).any():
            nodes = np.argwhere(self.ocean.sea)[:, ::-1]
            places[:, ashore] = nodes[scipy.spatial.KDTree(nodes).query(places[:, ashore].T)[1]].T
        return places

    def at_sea(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        cells = self.grid.cell_at(x, y)
        return (cells >= 0) & self.ocean.sea.flat[cells]


@dataclass(frozen=True)
class Lattice:
    """Flat arrays over the nodes. `x` and `y` are in cells of the ocean's own grid."""

    frame: Frame
    nodes: Nodes
    x: np.ndarray  # [column]
    y: np.ndarray  # [row]
    last: np.ndarray  # [2, node]: the values when the run ends
    ground: np.ndarray  # the nodes within one
    repeats: np.ndarray  # [2, node]: nodes beyond the seam of a global grid, and those that they repeat
    chances: np.ndarray  # [axis, node]: of a kick to each side, per square metre of its variance
    wet: np.ndarray


def lattice_of(waters: Waters, spacing: tuple[float, float], speed: float, seconds: float) -> Lattice:
    """For fish of this speed (m/s) at most, in legs of so many seconds."""
    grid, world = waters.grid, waters.world
    (rows, columns), periodic = grid.shape, grid.periodic
    along_x, along_y = _axis(columns, spacing[0], waters.margin), _axis(rows, spacing[1], 1)
    x, y = (axis.ravel() for axis in np.meshgrid(along_x, along_y))
    within = (y >= 0) & (y <= rows - 1) & (periodic | ((x >= 0) & (x <= columns - 1)))
    row, column = (y + 0.5).astype(int).clip(0, rows - 1), np.floor(x + 0.5).astype(int) % columns
    kind = np.where(within, waters.cells[row + 1, column + waters.margin], FATAL)
    wet = kind == WATER
    ground = np.flatnonzero(wet)[_in_ground(world, *grid.to_lonlat(x[wet], y[wet]))]
    laps = np.floor(x / columns + 1e-9) * periodic
    beyond = np.flatnonzero(wet & (laps != 0))
    repeats = np.array([beyond, beyond - laps[beyond] * round(columns / spacing[0])], int)
    free = wet.copy()
    free[ground] = False

    last = np.array([np.ones(len(x)), np.full(len(x), bellman.LOST)], np.float32)
    distance = waters.distance[row[wet], column[wet]]
    last[1, wet] = 1 + bellman.FAR * distance / distance.max(initial=1e-9)
    last[1, ground], last[:, kind == COAST] = 0, np.nan
    jacobian = grid.jacobian[row, column]
    chances = (jacobian**2).sum(axis=2).T / np.square(spacing)[:, None] / 2 * free

    free[beyond] = False
    places = np.flatnonzero(free)
    nodes = _nodes(
        waters, places, x[places], y[places], float((waters.cell_size * spacing).max()), speed, seconds
    )
    frame = Frame(
        grid_rows=rows + 2,
        grid_columns=columns + 2 * waters.margin,
        rows=len(along_y),
        columns=len(along_x),
        first_x=float(along_x[0] + waters.margin),
        first_y=float(along_y[0] + 1),
        per_x=1 / spacing[0],
        per_y=1 / spacing[1],
        width=float(waters.cell_size[0]),
        height=float(waters.cell_size[1]),
        on_faces=waters.on_faces,
    )
    chances = np.ascontiguousarray(chances, np.float32)
    return Lattice(frame, nodes, along_x, along_y, last, ground, repeats, chances, wet)


def _nodes(
    waters: Waters,
    places: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    apart: float,
    speed: float,
    seconds: float,
) -> Nodes:
    """What the solver must know of the nodes in open water, which lie `apart` metres from each other."""
    grid = waters.grid
    strong = waters.currents[1]
    reach = (speed + strong) * seconds
    jacobian = grid.interpolator(x, y)(np.moveaxis(grid.jacobian, (0, 1), (2, 3)))
    room = waters.room[(y + 1.5).astype(int), (x + waters.margin + 0.5).astype(int)]
    known = np.vstack([x + waters.margin, y + 1, *jacobian, room])
    kick = math.sqrt(2 * waters.world.scenario.transport.even_diffusivity * waters.world.clock.step)
    blur = min(max(0.35, 2 * kick / apart), 0.7)  # nodes
    edge = _edge_points(waters, apart, inset=0.05 + blur * min(strong / speed, 1))
    near, targets = _targets(waters, edge, max(reach, 2 * apart), x, y, jacobian)
    # Nodes that need the same care share a block, and the last fills up its own.
    care = np.searchsorted(reach * np.array([0.01, 0.4, 0.7, 1.2]), room)
    care[near] = -1
    order = np.argsort(care, kind="stable")
    order = np.r_[order, np.repeat(order[-1:], -len(order) % LANES)]
    aimed = np.pad(targets, ((0, -len(near) % LANES), (0, 0), (0, 0)), constant_values=np.nan)
    return Nodes(_in_blocks(known.T[order]), places[order].astype(np.int32), _in_blocks(aimed), waters.cells)


def _axis(cells: int, spacing: float, margin: int) -> np.ndarray:
    """Close nodes are the centres of equal parts of a cell."""
    before = math.ceil(margin / spacing) + _BORDER
    return min((spacing - 1) / 2, 0) + spacing * np.arange(-before, math.ceil(cells / spacing) + before)


def _in_blocks(values: np.ndarray) -> np.ndarray:
    """[node, ...] as [block, ..., lane]."""
    blocks = values.reshape(len(values) // LANES, LANES, *values.shape[1:])
    return np.ascontiguousarray(np.moveaxis(blocks, 1, -1), np.float32)


def _in_ground(world: World, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    grounds = shapely.union_all(list(world.grounds.values()))
    shapely.prepare(grounds)
    return np.any([shapely.contains_xy(grounds, lon + lap, lat) for lap in (-360, 0, 360)], axis=0)


def _targets(
    waters: Waters,
    edge: np.ndarray,
    bound: float,
    x: np.ndarray,
    y: np.ndarray,
    jacobian: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The nodes within `bound` m of a ground, and for each [target, 2]: metres east and north to it."""
    tree = scipy.spatial.KDTree(edge * waters.cell_size)
    places = np.column_stack([x, y]) * waters.cell_size
    near = np.flatnonzero(np.isfinite(tree.query(places, distance_upper_bound=bound)[0]))
    _, found = tree.query(places[near], _TARGETS, distance_upper_bound=1.5 * bound)
    start = np.column_stack([x, y])[near, None]
    gaps = np.vstack([edge, [np.nan, np.nan]])[found] - start
    for share in np.linspace(0, 1, 12, endpoint=False)[1:]:
        gaps[~waters.at_sea(*np.moveaxis(start + share * gaps, -1, 0))] = np.nan
    metres = np.linalg.inv(np.moveaxis(jacobian[..., near], -1, 0))
    return near, np.einsum("nij,ntj->nti", metres, gaps)


def _edge_points(waters: Waters, apart: float, inset: float) -> np.ndarray:
    """[point, 2]: places at sea, `inset` nodes within the grounds, or less where a ground is narrow.

    A fish that aimed at the very edge would be swept past it by a current that the lattice has blurred.
    """
    degrees = apart / np.radians(EARTH_RADIUS)
    points = np.empty((0, 2))
    grounds = shapely.get_parts(list(waters.world.grounds.values()))
    depth = np.minimum(inset * degrees, shapely.area(grounds) / shapely.length(grounds))
    for share in (1, 0.3, 0.01):
        edges = shapely.boundary(shapely.buffer(grounds, -share * depth, join_style="mitre"))
        x, y = waters.grid.to_index(*shapely.get_coordinates(shapely.segmentize(edges, degrees / 8)).T)
        found = np.column_stack([x, y])[waters.at_sea(x, y)]
        alone = scipy.spatial.KDTree(points * waters.cell_size).query(found * waters.cell_size)[0] > apart
        points = np.vstack([points, found[alone]])
    points = points[np.unique(np.round(points * waters.cell_size * 4 / apart), axis=0, return_index=True)[1]]
    laps = (-1, 0, 1) if waters.grid.periodic else (0,)
    return np.vstack([points + np.array([lap * waters.grid.shape[1], 0]) for lap in laps])
