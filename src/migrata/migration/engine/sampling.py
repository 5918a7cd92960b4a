"""Interpolation in the fields: bilinear in grid-index space, and linear in time and depth."""

from migrata.migration.engine.access import address, as_quads, gather, gather_quads, transposed
from migrata.migration.engine.lanes import (
    LANES,
    Floats,
    Ints,
    Pointer,
    clamp,
    floor,
    inline,
    splat,
    subroutine,
    to_ints,
)
from migrata.migration.engine.layout import MINUTES, X_PER_METRE, Y_PER_METRE, Chart, Fields
from migrata.migration.engine.maths import between
from migrata.migration.engine.tile import ROW, Block, block

Shape = tuple[int, int, bool]
"""Rows and columns of a plane, and whether it wraps."""
Moment = tuple[Pointer, Pointer, float, int, int]
"""A plane in two frames, the second's weight, and the floats to a row and to a level (0 with one level)."""
Corners = tuple[Floats, Floats, Floats, Floats]
"""Both fields at a node, then both at the next node along x: as four vectors, or as quads."""


@inline
def shape_of(chart: Chart) -> Shape:
    return chart.planes.shape[1], chart.planes.shape[2], chart.periodic


@inline
def fixed_plane(chart: Chart, plane: int) -> Pointer:
    return address(chart.planes, plane * chart.planes.strides[0] // 4)


@inline
def moment(fields: Fields, tick: int, plane: int) -> Moment:
    frames, now = fields.frames, fields.ticks[tick]
    frame_size, start = frames.strides[0] // 4, plane * frames.strides[1] // 4
    before, after = (
        address(frames, now.before * frame_size + start),
        address(frames, now.after * frame_size + start),
    )
    level_size = frames.shape[3] * frames.shape[4] * 2 if frames.shape[2] > 1 else 0
    return before, after, now.weight, frames.shape[4] * 2, level_size


@inline
def _within(cell: Floats, offset: Floats, nodes: int, periodic: bool) -> tuple[Ints, Floats]:
    """The node below a position and the way on to the next. Beyond the edge, the edge is used."""
    whole = floor(offset)
    cell = cell + whole
    if periodic:
        cell -= floor((cell + 0.5) / (nodes - 1)) * (nodes - 1)
    inside = clamp(cell, 0.0, nodes - 2.0)
    return to_ints(inside), clamp(offset - whole + (cell - inside), 0.0, 1.0)


@subroutine
def locate(tile: Pointer, count: int, shape: Shape, ahead: float) -> None:
    """Find the grid square that each fish would reach in the fraction `ahead` of its step."""
    rows, columns, periodic = shape
    for at in range(0, count, LANES):
        fish = block(tile, at)
        x, y = fish.offset_x, fish.offset_y
        if ahead:
            x += (fish.flow_x + fish.own_x) * (fish.seconds * ahead)
            y += (fish.flow_y + fish.own_y) * (fish.seconds * ahead)
        column, fish.across = _within(fish.cell_x, x, columns, periodic)
        row, fish.up = _within(fish.cell_y, y, rows, False)
        fish.node, fish.row = (row * columns + column) * 2, row


@inline
def solar_hour(fish: Block, utc_hour: float) -> Floats:
    days = fish.longitude * (1 / 360) + utc_hour / 24
    return (days - floor(days)) * 24.0


@inline
def _by_hour(table: Pointer, hour: Floats) -> Floats:
    minute = clamp(hour * 60.0, 0.0, MINUTES)
    index = to_ints(minute)
    return between(gather(table, index), gather(table, index + 1), minute - floor(minute))


@subroutine
def _dive(tile: Pointer, count: int, diving: Pointer, utc_hour: float, levels: int, level_size: int) -> None:
    for at in range(0, count, LANES):
        fish = block(tile, at)
        hour = solar_hour(fish, utc_hour)
        level = _by_hour(diving, hour)
        above = clamp(floor(level), 0.0, levels - 2.0)
        fish.deep_node, fish.down = fish.node + to_ints(above) * level_size, level - above
        fish.depth = _by_hour(address(diving, MINUTES + 2), hour)


@inline
def dive(tile: Pointer, count: int, fields: Fields, tick: int) -> None:
    """Where depth follows a daily curve, find the two levels that each fish is between."""
    levels = fields.frames.shape[2]
    if levels > 1:
        level_size = fields.frames.strides[2] // 4
        _dive(tile, count, address(fields.diving, 0), fields.ticks[tick].hour, levels, level_size)


@inline
def _blend(start: Corners, end: Corners, weights: Corners) -> Corners:
    return (
        (end[0] - start[0]) * weights[0] + start[0],
        (end[1] - start[1]) * weights[1] + start[1],
        (end[2] - start[2]) * weights[2] + start[2],
        (end[3] - start[3]) * weights[3] + start[3],
    )


@inline
def _in_time(when: Moment, nodes: Ints) -> tuple[Corners, Corners]:
    before, after, weight, row_size, _ = when
    if not weight:
        return gather_quads((before, address(before, row_size)), nodes)
    quads = gather_quads((before, address(before, row_size), after, address(after, row_size)), nodes)
    weights = as_quads(splat(weight))
    return _blend(quads[0], quads[2], weights), _blend(quads[1], quads[3], weights)


@inline
def _at_depth(fish: Block, when: Moment, nodes: Ints) -> tuple[Corners, Corners]:
    """Quads at the given nodes, and at those in the next row."""
    level_size = when[4]
    if not level_size:
        return _in_time(when, nodes)
    nodes, down = nodes + (fish.deep_node - fish.node), as_quads(fish.down)
    above, below = _in_time(when, nodes), _in_time(when, nodes + level_size)
    return _blend(above[0], below[0], down), _blend(above[1], below[1], down)


@inline
def corners(fish: Block, when: Moment, nodes: Ints) -> tuple[Corners, Corners]:
    """The values at the fish's depth: at the given nodes, and at those in the next row."""
    lower, upper = _at_depth(fish, when, nodes)
    return transposed(lower), transposed(upper)


@inline
def bilinear(fish: Block, quads: tuple[Corners, Corners]) -> tuple[Floats, Floats]:
    sides = transposed(_blend(quads[0], quads[1], as_quads(fish.up)))
    return between(sides[0], sides[2], fish.across), between(sides[1], sides[3], fish.across)


@subroutine
def sample(tile: Pointer, count: int, when: Moment, row: int) -> None:
    """Interpolate a pair of changing fields into two rows of the tile."""
    for at in range(0, count, LANES):
        fish = block(tile, at)
        fish[row], fish[row + 1] = bilinear(fish, _at_depth(fish, when, fish.node))


@subroutine
def sample_fixed(tile: Pointer, count: int, plane: Pointer, shape: Shape, row: int) -> None:
    """Interpolate a pair of fixed fields into two rows of the tile."""
    rows = plane, address(plane, 2 * shape[1])
    for at in range(0, count, LANES):
        fish = block(tile, at)
        fish[row], fish[row + 1] = bilinear(fish, gather_quads(rows, fish.node))


@subroutine
def _measure_by_row(tile: Pointer, count: int, by_row: Pointer) -> None:
    for at in range(0, count, LANES):
        fish = block(tile, at)
        ends = transposed(gather_quads((by_row,), fish.row * 2)[0])
        fish.x_east, fish.y_north = between(ends[0], ends[2], fish.up), between(ends[1], ends[3], fish.up)


@inline
def measure(tile: Pointer, count: int, chart: Chart) -> None:
    """Find how many cells a metre east and a metre north are, where each fish was last located."""
    if len(chart.by_row):
        _measure_by_row(tile, count, address(chart.by_row, 0))
    else:
        sample_fixed(tile, count, fixed_plane(chart, X_PER_METRE), shape_of(chart), ROW.x_east)
        sample_fixed(tile, count, fixed_plane(chart, Y_PER_METRE), shape_of(chart), ROW.y_east)


@inline
def in_metres(fish: Block, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """East and north, for a vector given in cells."""
    scale = 1.0 / (fish.x_east * fish.y_north - fish.x_north * fish.y_east)
    return (x * fish.y_north - y * fish.x_north) * scale, (y * fish.x_east - x * fish.y_east) * scale


@inline
def in_cells(fish: Block, east: Floats, north: Floats) -> tuple[Floats, Floats]:
    return east * fish.x_east + north * fish.x_north, east * fish.y_east + north * fish.y_north
