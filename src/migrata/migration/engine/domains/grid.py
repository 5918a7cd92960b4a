"""A grid as the engine's domain. Fish move in its indices, so there is never a search for cells."""

import math
from functools import cached_property, partial

import numpy as np

from migrata.migration.engine.declarations import number_rows, working
from migrata.migration.engine.domains.coast import cannot_move, tide_for
from migrata.migration.engine.domains.domain import DomainKernels, in_metres, is_warmer
from migrata.migration.engine.domains.grid_coast import walk
from migrata.migration.engine.frames import Filling, Shape
from migrata.migration.engine.kernels import each_block, each_tile
from migrata.migration.engine.parts import Districts, Points
from migrata.migration.engine.places import find_nearest
from migrata.migration.engine.planes import (
    Plane,
    Quads,
    at_node,
    blend,
    changing_plane,
    fixed_plane,
    later,
    moment,
)
from migrata.migration.engine.sampling import of_cell
from migrata.migration.engine.step import DISPLACE, SENSE, Probe, Step
from migrata.migration.engine.tile import ROW, Block, block, single
from migrata.migration.engine.vectors.access import address, as_quads, gather, gather_quads, transposed
from migrata.migration.engine.vectors.lanes import (
    LANES,
    Floats,
    Ints,
    Pointer,
    absolute,
    any_lane,
    clamp,
    floor,
    inline,
    least,
    splat,
    to_ints,
    where,
)
from migrata.migration.engine.vectors.maths import between, wrapped
from migrata.migration.grounds.on_grid import OPEN, Coast, GridGrounds
from migrata.migration.world import World
from migrata.ocean import Selection
from migrata.ocean.domains.grid import RegularGrid
from migrata.ocean.fields.coast import grown

Extent = tuple[int, int, bool]
"""Rows and columns of a plane, and whether it wraps. If so, its first column is repeated after the last."""

_MOST_CLEARANCE, _MOST_CLEARANCE_OF_FLATS = 12, 3  # cells
_DISTRICT = 4  # cells along each side

# The square that holds the fish: the offsets of its first node and of its row, and the way across and up it.
number_rows([*working("node", "row", integer=True), *working("across", "up")])
# The way across the cell of the nearest node, from its faces.
number_rows(working("from_west", "from_south"))


class GridKernels(DomainKernels):
    def __init__(self, world: World) -> None:
        super().__init__(world)
        assert isinstance(world.grounds, GridGrounds)
        self._grid, self._grounds = world.ocean.grid, world.grounds
        rows, columns = self._grid.shape
        self._shape = rows, columns + self._grid.periodic, self._grid.periodic
        self.nodes = self.cells = rows * self._shape[1]
        self.cell_row = ROW.node, 1
        self.halo = 1.0
        self.fineness_row = ROW.one

    def arranged(self, values: np.ndarray) -> np.ndarray:
        values = np.concatenate([values, values[..., :1]], axis=-1) if self._grid.periodic else values
        return values.reshape(*values.shape[:-2], -1)

    @cached_property
    def districts(self) -> Districts:
        """The last of each row and column is wider, where the cells do not divide evenly."""
        rows, columns = (
            np.minimum(np.arange(size) // _DISTRICT, max(size // _DISTRICT - 1, 0))
            for size in self._grid.shape
        )
        shape, periodic = (rows[-1] + 1, columns[-1] + 1), self._grid.periodic
        numbers = self.arranged((rows[:, None] * shape[1] + columns).astype(np.int32))

        def with_neighbours(flags: np.ndarray) -> np.ndarray:
            wider = grown(flags.reshape(shape), periodic)
            if fold := self._grid.fold:
                across = np.roll(columns[::-1], fold.x_sum + 1)
                wider[-1, across[wider[-1, columns]]] = True
            return wider.ravel()

        return Districts(numbers, math.prod(shape), with_neighbours)

    def cells_felt(self, districts: np.ndarray) -> np.ndarray:
        """The far corners of its square, and the neighbours of those or the `halo`."""
        cells = districts[self.districts.of_cells].reshape(self._shape[:2])[:, : self._grid.shape[1]]
        return self.arranged(grown(grown(cells, self._grid.periodic), self._grid.periodic))

    def cells_at(self, x: np.ndarray, y: np.ndarray, faces: np.ndarray) -> np.ndarray:
        return y.astype(np.int64) * self._shape[1] + x.astype(np.int64)

    def nodes_of(self, cells: np.ndarray | None) -> Points:
        if cells is not None:
            flags = cells.reshape(self._shape[:2])[:, : self._grid.shape[1]]
            cells = self.arranged(self.world.ocean.with_shore(flags))
        slots = nodes = np.arange(self.nodes) if cells is None else np.flatnonzero(cells)
        if self._grid.periodic:
            row, column = np.divmod(slots, self._shape[1])
            nodes = row * self._grid.shape[1] + column % self._grid.shape[1]
        return Points(Selection(nodes, self._grid.shape), slots)

    def turns(self, points: Points, on_faces: bool) -> np.ndarray:
        return self._grid.jacobian.reshape(-1, 2, 2).take(points.at.flat, axis=0)

    def slopes_of(self, values: np.ndarray, on_faces: bool) -> np.ndarray:
        return np.stack(np.gradient(values, axis=(-1, -2)), axis=-1).reshape(len(values), -1, 2)

    def place(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(len(x), np.int32), (y.astype(np.int64) >> 3 << 19) + x.astype(np.int64)

    def locate(self, step: Step, probe: Probe) -> None:
        step.add(probe.sampling, _locate(self._shape, probe.ahead > 0))

    def interpolate(self, step: Step, probe: Probe, plane: Plane, first: int, second: int) -> None:
        step.add(probe.sampling, _bilinear(plane, probe.half_steps, self._shape[1], first, second))

    def corners(self, step: Step, probe: Probe) -> None:
        step.add(probe.sampling, _corners(self._shape[1]))

    def nearest(self, step: Step, probe: Probe) -> None:
        step.add(probe.sampling, _nearest(self._shape[1]))

    def slopes(self, step: Step, phase: int = SENSE) -> None:
        step.add(phase, _slopes())

    def measure(self, step: Step, probe: Probe) -> None:
        if self._by_row is not None:
            step.add(probe.sampling, _measure_by_row(self._by_row))
            return
        for axis, rows in enumerate([(ROW.x_east, ROW.x_north), (ROW.y_east, ROW.y_north)]):
            per_metre = partial(tuple, np.moveaxis(self._grid.jacobian[..., axis, :], -1, 0))
            self.interpolate(step, probe, fixed_plane(step, ("per metre", axis), per_metre), *rows)

    def position(self, step: Step) -> None:
        if isinstance(self._grid, RegularGrid) and (even := self._grid.even_axes):
            whole = self.world.ocean.whole_domain
            period = whole.shape[1] if whole.periodic else 2**24
            step.add(SENSE, _position_by_axes(*even, (*self._grid.origin, period)))
            return
        plane = fixed_plane(step, "position", lambda: (self._grid.lon, self._grid.lat))
        step.add(SENSE, _position(plane.frames, self._shape[1]))

    def toward_ground(self, step: Step) -> None:
        plane = fixed_plane(step, self._grounds.key("waypoints"), lambda: self._grounds.waypoints)
        step.add(SENSE, _toward_waypoint(plane.frames, self._shape[1]))

    def toward_warmest(self, step: Step, plane: Plane, level_row: int) -> None:
        sea = fixed_plane(step, "sea", lambda: (self.world.ocean.sea,))
        step.add(SENSE, _toward_warmest(plane, level_row, sea.frames, self._shape))

    def displace(self, step: Step, strands: bool, phase: int = DISPLACE) -> None:
        flats = self._flats(step) if step.world.ocean.dries else Plane(step.ticks, 0, step.ticks, 0)
        coast = self._grounds.coast._replace(
            shore_strands=phase == DISPLACE and step.scenario.transport.coast == "strand"
        )
        step.add(phase, _displace(self._clearance, self._shape[1], coast, flats, strands))

    def dry(self, step: Step, row: int) -> None:
        find_nearest(step, step.now)
        step.add(SENSE, of_cell(self._flats(step), 0, ROW.nearest, 0, row, ROW.unused))

    def _flats(self, step: Step) -> Plane:
        """Which cells are dry, and the clearance from those."""

        def fill(filling: Filling) -> None:
            dry = np.asarray(self.world.ocean.dry(filling.record))
            filling.frame[:, 0, 0] = self.arranged(dry)
            filling.frame[:, 0, 1] = self.arranged(_clearance(~dry, _MOST_CLEARANCE_OF_FLATS))

        return changing_plane(step, "dry", fill, Shape(self.nodes, everywhere=True))

    @cached_property
    def _by_row(self) -> np.ndarray | None:
        """x per metre east and y per metre north, where the row alone settles them."""
        if self._grid.kind != "regular":
            return None
        diagonal = self._grid.jacobian[..., [0, 1], [0, 1]]
        return np.ascontiguousarray(diagonal[:, 0]) if (diagonal == diagonal[:, :1]).all() else None

    @cached_property
    def _clearance(self) -> np.ndarray:
        return self.arranged(_clearance(self._grounds.coast.zones == OPEN, _MOST_CLEARANCE)).astype(
            np.float32
        )


def _clearance(plain: np.ndarray, most: int) -> np.ndarray:
    """For the square above and right of each node: how many squares away the nearest that is not plain is."""
    plain = np.pad(plain, ((0, 1), (0, 1)))
    clear = plain[:-1, :-1] & plain[1:, :-1] & plain[:-1, 1:] & plain[1:, 1:]
    clearance = np.zeros(clear.shape, np.uint8)
    for _ in range(most):
        clearance += clear
        wide = np.pad(clear, 1)
        wide = wide[:-2] & wide[1:-1] & wide[2:]
        clear = wide[:, :-2] & wide[:, 1:-1] & wide[:, 2:]
    return clearance


@inline
def _within(cell: Floats, offset: Floats, nodes: int, periodic: bool) -> tuple[Ints, Floats]:
    """The node below a position and the way on to the next. Beyond the edge, the edge is used."""
    whole = floor(offset)
    cell = cell + whole
    if periodic:
        cell -= floor((cell + 0.5) / (nodes - 1)) * (nodes - 1)
    inside = clamp(cell, 0.0, nodes - 2.0)
    return to_ints(inside), clamp(offset - whole + (cell - inside), 0.0, 1.0)


@each_block
def _locate(fish: Block, step: int, shape: Extent, ahead: bool) -> None:
    rows, columns, periodic = shape
    x, y = fish.offset_x, fish.offset_y
    if ahead:
        x, y = x + fish.ahead_x, y + fish.ahead_y
    column, fish.across = _within(fish.cell_x, x, columns, periodic)
    row, fish.up = _within(fish.cell_y, y, rows, 0)
    fish.node, fish.row = (row * columns + column) * 2, row * 2


@inline
def _in_square(fish: Block, lower: Quads, upper: Quads) -> tuple[Floats, Floats]:
    sides, across = transposed(blend(lower, upper, as_quads(fish.up))), fish.across
    return between(sides[0], sides[2], across), between(sides[1], sides[3], across)


@each_tile
def _bilinear(
    tile: Pointer, count: int, step: int, plane: Plane, half_steps: int, columns: int, first: int, second: int
) -> None:
    when = moment(plane, step, half_steps)
    rows = when.before, address(when.before, 2 * columns), when.after, address(when.after, 2 * columns)
    # Two loops, since a branch within one would slow its loads by a fifth.
    if when.changes:
        for at in range(0, count, LANES):
            fish = block(tile, at)
            quads, weights = gather_quads(rows, fish.node), as_quads(later(fish, when))
            lower, upper = blend(quads[0], quads[2], weights), blend(quads[1], quads[3], weights)
            fish[first], fish[second] = _in_square(fish, lower, upper)
    else:
        for at in range(0, count, LANES):
            fish = block(tile, at)
            lower, upper = gather_quads((rows[0], rows[1]), fish.node)
            fish[first], fish[second] = _in_square(fish, lower, upper)


@each_block
def _corners(fish: Block, step: int, columns: int) -> None:
    node, across, up = fish.node >> 1, fish.across, fish.up
    fish.corner_0, fish.weight_0 = node, (1.0 - across) * (1.0 - up)
    fish.corner_1, fish.weight_1 = node + 1, across * (1.0 - up)
    fish.corner_2, fish.weight_2 = node + columns, (1.0 - across) * up
    fish.corner_3, fish.weight_3 = node + (columns + 1), across * up


@each_block
def _nearest(fish: Block, step: int, columns: int) -> None:
    east, north = fish.across >= 0.5, fish.up >= 0.5
    node = fish.node >> 1
    node = where(east, node + 1, node)
    fish.nearest = where(north, node + columns, node)
    fish.from_west = fish.across + where(east, -0.5, 0.5)
    fish.from_south = fish.up + where(north, -0.5, 0.5)


@each_block
def _slopes(fish: Block, step: int) -> None:
    fish.weight_1_x, fish.weight_2_x, fish.weight_3_x = 1.0 - fish.up, 0.0 - fish.up, fish.up
    fish.weight_1_y, fish.weight_2_y, fish.weight_3_y = 0.0 - fish.across, 1.0 - fish.across, fish.across


@each_block
def _measure_by_row(fish: Block, step: int, by_row: Pointer) -> None:
    ends = transposed(gather_quads((by_row,), fish.row)[0])
    fish.x_east, fish.y_north = between(ends[0], ends[2], fish.up), between(ends[1], ends[3], fish.up)


@each_block
def _position(fish: Block, step: int, plane: Pointer, columns: int) -> None:
    quads = gather_quads((plane, address(plane, 2 * columns)), fish.node)
    lower, upper = transposed(quads[0]), transposed(quads[1])
    left, right = between(lower[1], upper[1], fish.up), between(lower[3], upper[3], fish.up)
    fish.latitude = between(left, right, fish.across)
    origin = lower[0]  # longitudes are taken from one corner, as the square may span the date line
    left = wrapped(upper[0] - origin) * fish.up
    right = between(wrapped(lower[2] - origin), wrapped(upper[2] - origin), fish.up)
    fish.longitude = wrapped(origin + between(left, right, fish.across))


@each_block
def _position_by_axes(
    fish: Block, step: int, west: float, wide: float, south: float, tall: float, part: tuple[int, int, int]
) -> None:
    """From its place in the whole grid, in which the `part` has a first column and row, and a period."""
    column = fish.cell_x + part[0]
    column = where(column >= part[2], column - part[2], column)
    fish.longitude = wrapped((column + fish.offset_x) * wide + west)
    fish.latitude = (fish.cell_y + part[1] + fish.offset_y) * tall + south


@each_block
def _toward_waypoint(fish: Block, step: int, waypoints: Pointer, columns: int) -> None:
    # From the nearest node alone: a blend of two ways round an island would point at the island.
    near_x, near_y = floor(fish.across + 0.5), floor(fish.up + 0.5)
    node = fish.node + (to_ints(near_y) * columns + to_ints(near_x)) * 2
    aim = transposed(gather_quads((waypoints,), node)[0])
    x, y = aim[0] + (near_x - fish.across), aim[1] + (near_y - fish.up)
    fish.ground_east, fish.ground_north = in_metres(fish, x, y)


@each_block
def _toward_warmest(
    fish: Block, step: int, plane: Plane, level_row: int, sea: Pointer, shape: Extent
) -> None:
    rows, columns, periodic = shape
    near_x, near_y = floor(fish.offset_x + 0.5), floor(fish.offset_y + 0.5)
    best, best_draw, best_x, best_y = splat(-math.inf), splat(0.0), splat(math.nan), splat(math.nan)
    for neighbour in range(8):
        row_step, column_step = divmod(neighbour + (neighbour > 3), 3)
        to_x, to_y = near_x + (column_step - 1), near_y + (row_step - 1)
        x, y = fish.cell_x + to_x, fish.cell_y + to_y
        if periodic:
            x -= floor((x + 0.5) / (columns - 1)) * (columns - 1)
        column, row = clamp(x, 0.0, columns - 1.0), clamp(y, 0.0, rows - 1.0)
        node = to_ints(row) * columns + to_ints(column)
        warmth = at_node(fish, plane, moment(plane, step, 0), level_row, node, 0)
        warmer, draw = is_warmer(fish, step, neighbour, warmth, best, best_draw)
        better = warmer & (column == x) & (row == y) & (gather(sea, node * 2) > 0.0)
        best, best_draw = where(better, warmth, best), where(better, draw, best_draw)
        best_x, best_y = where(better, to_x, best_x), where(better, to_y, best_y)
    fish.warmest_east, fish.warmest_north = in_metres(fish, best_x - fish.offset_x, best_y - fish.offset_y)


@each_tile
def _displace(
    tile: Pointer,
    count: int,
    step: int,
    clearance: Pointer,
    columns: int,
    coast: Coast,
    flats: Plane,
    strands: bool,
) -> None:
    """Far from any coast, flat or ground a move is one addition. The other fish walk."""
    tide = moment(flats, step, 2)
    for at in range(0, count, LANES):
        fish = block(tile, at)
        x, y = fish.offset_x + fish.shift_x, fish.offset_y + fish.shift_y
        whole_x, whole_y = floor(x), floor(y)
        square = to_ints(fish.cell_y) * columns + to_ints(fish.cell_x)
        room = gather(clearance, square)
        if flats.levels:
            room = least(room, least(gather(tide.before, square * 2 + 1), gather(tide.after, square * 2 + 1)))
        clear = (absolute(whole_x) < room) & (absolute(whole_y) < room)
        fish.cell_x += where(clear, whole_x, 0.0)
        fish.cell_y += where(clear, whole_y, 0.0)
        fish.offset_x = where(clear, x - whole_x, fish.offset_x)
        fish.offset_y = where(clear, y - whole_y, fish.offset_y)
        fish.walks = where(clear, 0.0, 1.0)
        if not any_lane(fish.walks > 0.0):
            continue
        for column in range(at, min(at + LANES, count)):
            one = single(tile, column)
            if not one.walks or cannot_move(one):
                continue
            shift_x, shift_y = one.shift_x * 1.0, one.shift_y * 1.0
            from_x, from_y = one.cell_x * 1.0 + one.offset_x, one.cell_y * 1.0 + one.offset_y
            kick_x, kick_y, settles = one.kick_x * 1.0, one.kick_y * 1.0, one.may_settle > 0
            to_x, to_y, one.fate, one.ground, used, one.kick_x, one.kick_y = walk(
                coast,
                tide_for(one, flats, step),
                from_x,
                from_y,
                shift_x,
                shift_y,
                kick_x,
                kick_y,
                strands,
                settles,
            )
            one.cell_x, one.cell_y = int(to_x), int(to_y)
            one.offset_x, one.offset_y = to_x - int(to_x), to_y - int(to_y)
            period = coast.zones.shape[1] if coast.periodic else 0
            laps = round((to_x - from_x - shift_x * used) / period) if period else 0
            one.shift_x, one.shift_y = to_x - from_x - laps * period, to_y - from_y
            one.seconds *= used
