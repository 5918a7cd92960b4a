"""Interpolation in the fields: bilinear in grid-index space, and linear in time and depth."""

from migrata.migration.engine.lanes import (
    LANES,
    Floats,
    Ints,
    Pointer,
    address,
    clamp,
    floor,
    gather,
    gather_four,
    inline,
    subroutine,
    to_ints,
)
from migrata.migration.engine.layout import MINUTES, Chart, Fields
from migrata.migration.engine.maths import between
from migrata.migration.engine.tile import Block, block

Shape = tuple[int, int, bool]
"""Rows and columns of a plane, and whether it wraps."""
Moment = tuple[Pointer, Pointer, float, int, int]
"""A plane in two frames, the second's weight, and the floats to a row and to a level (0 with one level)."""
Corners = tuple[Floats, Floats, Floats, Floats]
"""Both fields at a node, then both at the next node along x."""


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
        fish.node = (row * columns + column) * 2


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
def _blend(start: Corners, end: Corners, weight: Floats) -> Corners:
    return (
        (end[0] - start[0]) * weight + start[0],
        (end[1] - start[1]) * weight + start[1],
        (end[2] - start[2]) * weight + start[2],
        (end[3] - start[3]) * weight + start[3],
    )


@inline
def _in_time(when: Moment, nodes: Ints, skip: int) -> Corners:
    before, after, weight, _, _ = when
    return _blend(gather_four(address(before, skip), nodes), gather_four(address(after, skip), nodes), weight)


@inline
def at_nodes(fish: Block, when: Moment, nodes: Ints, skip: int) -> Corners:
    """The values at the fish's depth, `skip` floats past the given nodes."""
    level_size = when[4]
    if not level_size:
        return _in_time(when, nodes, skip)
    nodes = nodes + (fish.deep_node - fish.node)
    return _blend(_in_time(when, nodes, skip), _in_time(when, nodes, skip + level_size), fish.down)


@inline
def bilinear(fish: Block, lower: Corners, upper: Corners) -> tuple[Floats, Floats]:
    sides = _blend(lower, upper, fish.up)
    return between(sides[0], sides[2], fish.across), between(sides[1], sides[3], fish.across)


@subroutine
def sample(tile: Pointer, count: int, when: Moment, row: int) -> None:
    """Interpolate a pair of changing fields into two rows of the tile."""
    for at in range(0, count, LANES):
        fish = block(tile, at)
        lower, upper = at_nodes(fish, when, fish.node, 0), at_nodes(fish, when, fish.node, when[3])
        fish[row], fish[row + 1] = bilinear(fish, lower, upper)


@subroutine
def sample_fixed(tile: Pointer, count: int, plane: Pointer, shape: Shape, row: int) -> None:
    """Interpolate a pair of fixed fields into two rows of the tile."""
    next_row = address(plane, 2 * shape[1])
    for at in range(0, count, LANES):
        fish = block(tile, at)
        fish[row], fish[row + 1] = bilinear(
            fish, gather_four(plane, fish.node), gather_four(next_row, fish.node)
        )


@inline
def in_metres(fish: Block, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """East and north, for a vector given in cells."""
    scale = 1.0 / (fish.x_east * fish.y_north - fish.x_north * fish.y_east)
    return (x * fish.y_north - y * fish.x_north) * scale, (y * fish.x_east - x * fish.y_east) * scale


@inline
def in_cells(fish: Block, east: Floats, north: Floats) -> tuple[Floats, Floats]:
    return east * fish.x_east + north * fish.x_north, east * fish.y_east + north * fish.y_north
