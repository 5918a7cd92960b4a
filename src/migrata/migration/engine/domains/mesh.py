"""A mesh as the engine's domain. Fish move in its plane, and each knows its triangle, in the row `face`."""

import math
from functools import cached_property, partial

import numpy as np

from migrata.core.memory import aligned
from migrata.migration.engine.declarations import number_rows, working
from migrata.migration.engine.domains.coast import MARGIN, Tide, cannot_move, tide_for
from migrata.migration.engine.domains.domain import DomainKernels, in_metres, is_warmer
from migrata.migration.engine.domains.mesh_coast import walk
from migrata.migration.engine.domains.mesh_search import (
    CORNERS,
    NEIGHBOURS,
    SLOPES,
    four,
    hold,
    search,
    triangle_table,
    weights_at,
)
from migrata.migration.engine.frames import Filling, Shape
from migrata.migration.engine.kernels import each_block, each_tile
from migrata.migration.engine.parts import Districts, Points
from migrata.migration.engine.places import find_corners, find_nearest, locate
from migrata.migration.engine.planes import (
    Plane,
    add_weighted,
    at_node,
    changing_plane,
    fixed_plane,
    moment,
    quads_at,
)
from migrata.migration.engine.sampling import of_cell
from migrata.migration.engine.step import DISPLACE, SENSE, Probe, Step
from migrata.migration.engine.tile import ROW, Block, block, single
from migrata.migration.engine.vectors.access import as_quads, gather_quads, transposed
from migrata.migration.engine.vectors.lanes import (
    LANES,
    Floats,
    Ints,
    Pointer,
    any_lane,
    clamp,
    float_bits,
    floor,
    inline,
    most,
    present,
    splat,
    sqrt,
    where,
)
from migrata.migration.engine.vectors.maths import wrapped
from migrata.migration.grounds.on_mesh import MeshGrounds, Shores
from migrata.migration.world import World
from migrata.ocean import Selection
from migrata.ocean.domains.triangles import side_ends

_DISTRICT = 32  # triangles, which lie in order along a curve that keeps near ones together
_ANY_DRY = 1  # the float of a frame of flats that says whether it has any

# The triangle where the fish was last located, and how far it can go from its own without care.
number_rows([*working("triangle", integer=True), *working("room", "fineness")])


class MeshKernels(DomainKernels):
    def __init__(self, world: World) -> None:
        super().__init__(world)
        assert isinstance(world.grounds, MeshGrounds)
        self._grounds, self._mesh = world.grounds, world.grounds.mesh
        # Nodes are put in the order of the triangles, so that near ones share cache lines.
        used, first = np.unique(self._mesh.triangles, return_index=True)
        self._order, self.nodes = used[np.argsort(first)], len(used)
        self._slots = np.full(self._mesh.shape, self.nodes)
        self._slots[self._order] = np.arange(self.nodes)
        self._corners = self._slots.astype(np.int32)[self._mesh.triangles]
        self._east = self._mesh.east.astype(np.complex64)
        self._table = triangle_table(self._grounds.shores, self._corners)
        self.cells = len(self._corners)
        self.cell_row = ROW.triangle, 0
        self.halo = 0.0
        self.fineness_row = ROW.fineness

    def arranged(self, values: np.ndarray) -> np.ndarray:
        return values[..., self._order]

    @cached_property
    def districts(self) -> Districts:
        """Those that share a node are neighbours."""
        from scipy.sparse import csr_array

        numbers = np.arange(self.cells, dtype=np.int32) // _DISTRICT
        nodes = csr_array(
            (np.ones(self._corners.size, np.float32), (numbers.repeat(3), self._corners.ravel()))
        )
        touching = nodes @ nodes.T
        return Districts(numbers, int(numbers[-1]) + 1, lambda flags: touching @ flags > 0)

    def cells_felt(self, districts: np.ndarray) -> np.ndarray:
        return self.districts.grown(districts)[self.districts.of_cells]

    def cells_at(self, x: np.ndarray, y: np.ndarray, faces: np.ndarray) -> np.ndarray:
        return faces

    def nodes_of(self, cells: np.ndarray | None) -> Points:
        """In the files' order, in which they are quickest to read."""
        felt = np.zeros(self.nodes + 1, bool)
        felt[self._corners if cells is None else self._corners.compress(cells, axis=0)] = True
        nodes = np.flatnonzero(felt[self._slots])
        return Points(Selection(nodes, self._mesh.shape), self._slots[nodes])

    def faces_of(self, cells: np.ndarray | None) -> Points:
        triangles = np.arange(self.cells) if cells is None else np.flatnonzero(cells)
        triangles = triangles[np.argsort(self._mesh.faces[triangles], kind="stable")]
        return Points(Selection(self._mesh.faces[triangles], (self._mesh.face_count,)), triangles)

    def to_triangles(self, values: np.ndarray, nodes: Selection | None, faces: Points) -> np.ndarray:
        """The mean of their corners, from `values` [..., node] at some `nodes` or at all."""
        corners = self._mesh.triangles[faces.slots]
        return values[
            ..., faces.at.plan("corners", partial(nodes.places_of, corners)) if nodes else corners
        ].mean(axis=-1)

    def turns(self, points: Points, on_faces: bool) -> np.ndarray:
        east = self.to_triangles(self._east, None, points) if on_faces else points.at.cut(self._east)
        return np.column_stack([east.real, -east.imag, east.imag, east.real]).reshape(-1, 2, 2)

    def slopes_of(self, values: np.ndarray, on_faces: bool) -> np.ndarray:
        """A node's is the mean of its triangles', by area."""
        mesh, corners = self._mesh, self._mesh.triangles
        weights = self._table[:, SLOPES:NEIGHBOURS].view(np.complex64)  # of corners 1 and 2

        def slope(field: np.ndarray) -> np.ndarray:
            first, second, third = field[corners].T
            own = (second - first) * weights[:, 0] + (third - first) * weights[:, 1]
            if on_faces:
                return own
            by_area = (own * mesh.triangle_area / 3).repeat(3)
            x, y = (np.bincount(corners.ravel(), part, len(field)) for part in (by_area.real, by_area.imag))
            return (x + 1j * y) / np.where(mesh.used, mesh.cell_area, 1)

        return np.array([slope(field) for field in values], np.complex64)[..., None].view(np.float32)

    def place(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        triangle = self._mesh.locate(x, y)[0]
        if (triangle < 0).any():
            raise ValueError("a fish is off the mesh")
        return triangle.astype(np.int32), triangle

    def locate(self, step: Step, probe: Probe) -> None:
        if probe.ahead:
            locate(step, step.now)
        step.add(probe.sampling, _look_ahead(self._table) if probe.ahead else _locate(self._table))

    def interpolate(self, step: Step, probe: Probe, plane: Plane, first: int, second: int) -> None:
        step.add(probe.sampling, _linear(plane, probe.half_steps, first, second))

    def corners(self, step: Step, probe: Probe) -> None:
        step.add(probe.sampling, _no_fourth_corner())

    def nearest(self, step: Step, probe: Probe) -> None:
        find_corners(step, probe)
        step.add(probe.sampling, _nearest())

    def slopes(self, step: Step, phase: int = SENSE) -> None:
        step.add(phase, _slopes(self._table))

    def measure(self, step: Step, probe: Probe) -> None:
        locate(step, probe)
        east = fixed_plane(step, "east", lambda: (self._east.real, self._east.imag))
        self.interpolate(step, probe, east, ROW.x_east, ROW.y_east)
        step.add(probe.sampling, _north_from_east())

    def position(self, step: Step) -> None:
        plane = fixed_plane(step, "position", lambda: (self._mesh.lon, self._mesh.lat))
        step.add(SENSE, _position(plane.frames))

    def toward_ground(self, step: Step) -> None:
        step.add(SENSE, _toward_waypoint(self._waypoints))

    def toward_warmest(self, step: Step, plane: Plane, level_row: int) -> None:
        find_nearest(step, step.now)
        step.add(SENSE, _toward_warmest(plane, level_row, self._around, self._around.shape[1]))

    def displace(self, step: Step, strands: bool, phase: int = DISPLACE) -> None:
        locate(step, step.now)
        flats = self._flats(step) if step.world.ocean.dries else Plane(step.ticks, 0, step.ticks, 0)
        step.add(phase, _displace(self._table, self._grounds.shores, flats, strands))

    def dry(self, step: Step, row: int) -> None:
        locate(step, step.now)
        step.add(SENSE, of_cell(self._flats(step), 0, ROW.triangle, 0, row, ROW.unused))

    def _flats(self, step: Step) -> Plane:
        """Which triangles are dry. A frame that has never been filled is all 0."""
        faces = self.world.ocean.on_faces
        assert faces is not None

        def fill(filling: Filling) -> None:
            dry = np.asarray(faces.dry(filling.record))
            if dry.any() or filling.frame[0, 0, _ANY_DRY]:
                filling.frame[:, 0, 0] = dry[self._mesh.faces]
            filling.frame[0, 0, _ANY_DRY] = dry.any()

        return changing_plane(step, "dry", fill, Shape(self.cells, everywhere=True))

    @cached_property
    def _waypoints(self) -> np.ndarray:
        """With a spare one, as a load takes two."""
        return np.append(self._grounds.waypoints, 0).astype(np.complex64).view(np.float32)

    @cached_property
    def _around(self) -> np.ndarray:
        """[node, neighbour, 4]: the number, x and y of each node that shares a side with it, and 1; or 0s."""
        start, end = (nodes.ravel().astype(np.int64) for nodes in side_ends(self._corners))
        node, other = np.divmod(np.unique([start * self.nodes + end, end * self.nodes + start]), self.nodes)
        rank, points = (
            np.arange(len(node)) - np.searchsorted(node, node),
            self.arranged(self._mesh.points)[other],
        )
        table = aligned(self.nodes, rank.max() + 1, 4)
        table[node, rank, 1:] = np.column_stack([points.real, points.imag, np.ones(len(node))])
        table.view(np.int32)[node, rank, 0] = other
        return table


@inline
def _keep_place(fish: Block, triangle: Ints, weights: tuple[Floats, Floats, Floats]) -> None:
    """In the triangle that is held. Beyond the rim, the rim is used."""
    first, second, third = (
        clamp(weights[0], 0.0, 1e9),
        clamp(weights[1], 0.0, 1e9),
        clamp(weights[2], 0.0, 1e9),
    )
    share, corners = 1.0 / (first + second + third), four(fish, CORNERS)
    fish.triangle = triangle
    fish.weight_0, fish.weight_1, fish.weight_2 = first * share, second * share, third * share
    fish.corner_0, fish.corner_1 = float_bits(corners[0]), float_bits(corners[1])
    fish.corner_2, fish.unused = float_bits(corners[2]), corners[3]


@each_block
def _locate(fish: Block, step: int, table: Pointer) -> None:
    hold(fish, table, fish.face)
    _keep_place(fish, fish.face, weights_at(fish, fish.offset_x, fish.offset_y))
    fish.fineness, fish.room = fish.unused, four(fish, NEIGHBOURS)[3]


@each_tile
def _look_ahead(tile: Pointer, count: int, step: int, table: Pointer) -> None:
    for at in range(0, count, LANES):
        fish = block(tile, at)
        x, y = fish.offset_x + fish.ahead_x, fish.offset_y + fish.ahead_y
        triangle, weights = search(fish, table, fish.triangle, x, y, present(at, count), None)
        _keep_place(fish, triangle, weights)
        fish.fineness = most(fish.fineness, fish.unused)


@each_tile
def _linear(
    tile: Pointer, count: int, step: int, plane: Plane, half_steps: int, first: int, second: int
) -> None:
    when = moment(plane, step, half_steps)
    for at in range(0, count, LANES):
        fish = block(tile, at)
        totals = add_weighted(as_quads(splat(0.0)), quads_at(fish, when, fish.corner_0 * 2), fish.weight_0)
        totals = add_weighted(totals, quads_at(fish, when, fish.corner_1 * 2), fish.weight_1)
        values = transposed(add_weighted(totals, quads_at(fish, when, fish.corner_2 * 2), fish.weight_2))
        fish[first], fish[second] = values[0], values[1]


@each_block
def _nearest(fish: Block, step: int) -> None:
    first = fish.weight_0 >= fish.weight_1
    nearer = where(first, fish.corner_0, fish.corner_1)
    fish.nearest = where(fish.weight_2 > where(first, fish.weight_0, fish.weight_1), fish.corner_2, nearer)


@each_block
def _no_fourth_corner(fish: Block, step: int) -> None:
    fish.corner_3, fish.weight_3 = fish.corner_0, 0.0


@each_block
def _slopes(fish: Block, step: int, table: Pointer) -> None:
    hold(fish, table, fish.triangle)
    fish.weight_1_x, fish.weight_1_y, fish.weight_2_x, fish.weight_2_y = four(fish, SLOPES)
    fish.weight_3_x, fish.weight_3_y = 0.0, 0.0


@each_block
def _north_from_east(fish: Block, step: int) -> None:
    fish.x_north, fish.y_north = 0.0 - fish.y_east, fish.x_east


@each_block
def _position(fish: Block, step: int, plane: Pointer) -> None:
    first = transposed(gather_quads((plane,), fish.corner_0 * 2)[0])
    second = transposed(gather_quads((plane,), fish.corner_1 * 2)[0])
    third = transposed(gather_quads((plane,), fish.corner_2 * 2)[0])
    # From one corner, as the triangle may span the date line.
    east = wrapped(second[0] - first[0]) * fish.weight_1 + wrapped(third[0] - first[0]) * fish.weight_2
    fish.longitude = wrapped(first[0] + east)
    fish.latitude = first[1] + (second[1] - first[1]) * fish.weight_1 + (third[1] - first[1]) * fish.weight_2


@inline
def _toward(fish: Block, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """East and north from the fish to a point of the plane."""
    return in_metres(fish, x - fish.cell_x - fish.offset_x, y - fish.cell_y - fish.offset_y)


@each_block
def _toward_waypoint(fish: Block, step: int, waypoints: Pointer) -> None:
    aim = transposed(gather_quads((waypoints,), fish.face * 2)[0])
    fish.ground_east, fish.ground_north = _toward(fish, aim[0], aim[1])


@each_block
def _toward_warmest(
    fish: Block, step: int, plane: Plane, level_row: int, around: Pointer, slots: int
) -> None:
    best, best_draw, best_x, best_y = splat(-math.inf), splat(0.0), splat(math.nan), splat(math.nan)
    for neighbour in range(slots):
        node, x, y, exists = transposed(gather_quads((around,), (fish.nearest * slots + neighbour) * 4)[0])
        warmth = at_node(fish, plane, moment(plane, step, 0), level_row, float_bits(node), 0)
        warmer, draw = is_warmer(fish, step, neighbour, warmth, best, best_draw)
        better = warmer & (exists > 0.0)
        best, best_draw = where(better, warmth, best), where(better, draw, best_draw)
        best_x, best_y = where(better, x, best_x), where(better, y, best_y)
    fish.warmest_east, fish.warmest_north = _toward(fish, best_x, best_y)


@each_tile
def _displace(
    tile: Pointer,
    count: int,
    step: int,
    table: Pointer,
    shores: Shores,
    flats: Plane,
    strands: bool,
) -> None:
    """Within its triangle, or far from any coast or ground, a move is one addition. The other fish walk.

    `flats` has no levels where nothing dries.
    """
    tide = moment(flats, step, 2)
    dries = flats.levels > 0 and tide.before[_ANY_DRY] + tide.after[_ANY_DRY] > 0
    for at in range(0, count, LANES):
        fish, here = block(tile, at), present(at, count)
        x, y = fish.offset_x + fish.shift_x, fish.offset_y + fish.shift_y
        roomy = here & (sqrt(fish.shift_x * fish.shift_x + fish.shift_y * fish.shift_y) < fish.room)
        if dries:
            triangle, weights = search(fish, table, fish.face, x, y, roomy, tide)
        else:
            triangle, weights = search(fish, table, where(roomy, fish.triangle, fish.face), x, y, roomy, None)
        least = where(roomy, 0.0, where(fish.room >= 0.0, MARGIN, 1.0))
        clear = here & (weights[0] >= least) & (weights[1] >= least) & (weights[2] >= least)
        cell_x, cell_y = fish.cell_x + floor(x), fish.cell_y + floor(y)
        fish.offset_x = where(clear, x - (cell_x - fish.cell_x), fish.offset_x)
        fish.offset_y = where(clear, y - (cell_y - fish.cell_y), fish.offset_y)
        fish.cell_x, fish.cell_y = where(clear, cell_x, fish.cell_x), where(clear, cell_y, fish.cell_y)
        fish.face, fish.walks = where(clear, triangle, fish.face), where(clear, 0.0, 1.0)
        if not any_lane(fish.walks > 0.0):
            continue
        for column in range(at, min(at + LANES, count)):
            one = single(tile, column)
            if one.walks and not cannot_move(one):
                _walk_one(one, shores, tide_for(one, flats, step), strands)


@inline
def _walk_one(fish: Block, shores: Shores, tide: Tide, strands: bool) -> None:
    start = complex(fish.cell_x * 1.0 + fish.offset_x, fish.cell_y * 1.0 + fish.offset_y)
    shift, kick = (
        complex(fish.shift_x * 1.0, fish.shift_y * 1.0),
        complex(fish.kick_x * 1.0, fish.kick_y * 1.0),
    )
    fish.face, end, fish.fate, fish.ground, used, kick = walk(
        shores, tide, fish.face, start, shift, kick, strands, fish.may_settle > 0
    )
    fish.cell_x, fish.cell_y = int(end.real), int(end.imag)
    fish.offset_x, fish.offset_y = end.real - fish.cell_x, end.imag - fish.cell_y
    fish.shift_x, fish.shift_y = (end - start).real, (end - start).imag
    fish.kick_x, fish.kick_y = kick.real, kick.imag
    fish.seconds *= used
