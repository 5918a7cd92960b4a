"""What a fish feels at the start of a step."""

import math

from migrata.migration.engine import noise
from migrata.migration.engine.access import address, gather, gather_quads, transposed
from migrata.migration.engine.lanes import (
    LANES,
    Floats,
    Pointer,
    absolute,
    clamp,
    floor,
    inline,
    splat,
    sqrt,
    subroutine,
    to_ints,
    where,
)
from migrata.migration.engine.layout import (
    CLEARANCE_SEA,
    DISTANCE_LONGITUDE,
    FIRST_EXTRA,
    FLOW,
    LATITUDE_FLOOR,
    WATER,
    WAYPOINT,
    Chart,
    Fields,
    Work,
)
from migrata.migration.engine.maths import bearing_of, between, wrapped
from migrata.migration.engine.sampling import (
    Moment,
    Shape,
    corners,
    dive,
    fixed_plane,
    in_metres,
    locate,
    measure,
    moment,
    sample,
    sample_fixed,
    shape_of,
    solar_hour,
)
from migrata.migration.engine.tile import FIXED_ROWS, ROW, Block, block

FLAT = 1e-5
"""Temperatures this close (C) count as equal; smaller differences are float32 rounding."""


@inline
def sense(tile: Pointer, count: int, step: int, chart: Chart, fields: Fields, work: Work) -> None:
    shape, tick = shape_of(chart), 2 * step
    locate(tile, count, shape, 0.0)
    if work.metric:
        measure(tile, count, chart)
    if work.distance_longitude:
        _distance_and_longitude(tile, count, fixed_plane(chart, DISTANCE_LONGITUDE), shape)
    if work.latitude_floor:
        sample_fixed(tile, count, fixed_plane(chart, LATITUDE_FLOOR), shape, ROW.latitude)
    dive(tile, count, fields, tick)
    sample(tile, count, moment(fields, tick, FLOW), ROW.flow_x)
    if work.water:
        sample(tile, count, moment(fields, tick, WATER), ROW.temperature)
    for pair in range(work.extras):
        sample(tile, count, moment(fields, tick, FIRST_EXTRA + pair), FIXED_ROWS + 2 * pair)
    if work.steps_a_day:
        _yesterday(tile, count, step, work.steps_a_day, work.history_row)
    if work.current:
        _current(tile, count)
    if work.gradient:
        _gradient(tile, count, step, moment(fields, tick, WATER))
    if work.warmest:
        _warmest(tile, count, step, moment(fields, tick, WATER), fixed_plane(chart, CLEARANCE_SEA), shape)
    if work.ground_bearing:
        _ground_bearing(tile, count, step, fixed_plane(chart, WAYPOINT), shape)
    if work.clock:
        _clock(tile, count, fields.ticks[tick].hour, fields.frames.shape[2] > 1)
    if work.random:
        _random(tile, count, step)


@subroutine
def _distance_and_longitude(tile: Pointer, count: int, plane: Pointer, shape: Shape) -> None:
    for at in range(0, count, LANES):
        fish = block(tile, at)
        quads = gather_quads((plane, address(plane, 2 * shape[1])), fish.node)
        lower, upper = transposed(quads[0]), transposed(quads[1])
        left, right = between(lower[0], upper[0], fish.up), between(lower[2], upper[2], fish.up)
        fish.distance = between(left, right, fish.across)
        origin = lower[1]  # longitudes are taken from one corner, as the square may span the date line
        left = wrapped(upper[1] - origin) * fish.up
        right = between(wrapped(lower[3] - origin), wrapped(upper[3] - origin), fish.up)
        fish.longitude = wrapped(origin + between(left, right, fish.across))


@subroutine
def _yesterday(tile: Pointer, count: int, step: int, steps_a_day: float, history_row: int) -> None:
    whole = int(steps_a_day)
    size = whole + 2
    now, later, earlier = step % size, (step + 2) % size, (step + 1) % size
    for at in range(0, count, LANES):
        fish = block(tile, at)
        fish[history_row + now] = fish.temperature
        fish.first_temperature = where(fish.first_step == step, fish.temperature, fish.first_temperature)
        felt = between(fish[history_row + later], fish[history_row + earlier], splat(steps_a_day - whole))
        fish.temperature_yesterday = where(step - fish.first_step > whole, felt, fish.first_temperature)


@subroutine
def _current(tile: Pointer, count: int) -> None:
    for at in range(0, count, LANES):
        fish = block(tile, at)
        east, north = in_metres(fish, fish.flow_x, fish.flow_y)
        fish.current_east, fish.current_north = east, north
        fish.current_speed = sqrt(east * east + north * north)


@inline
def _aimless(fish: Block, step: int) -> Floats:
    return noise.uniform(fish, step, noise.AIMLESS) * 360.0


@subroutine
def _gradient(tile: Pointer, count: int, step: int, water: Moment) -> None:
    for at in range(0, count, LANES):
        fish = block(tile, at)
        lower, upper = corners(fish, water, fish.node)
        along_x = between(lower[2] - lower[0], upper[2] - upper[0], fish.up)
        along_y = between(upper[0] - lower[0], upper[2] - lower[2], fish.across)
        east = (along_x * fish.x_east + along_y * fish.y_east) * 1000.0
        north = (along_x * fish.x_north + along_y * fish.y_north) * 1000.0
        fish.gradient = sqrt(east * east + north * north)
        flat = absolute(along_x) + absolute(along_y) < FLAT
        fish.gradient_bearing = where(flat, _aimless(fish, step), bearing_of(east, north))


@subroutine
def _warmest(tile: Pointer, count: int, step: int, water: Moment, sea: Pointer, shape: Shape) -> None:
    rows, columns, periodic = shape
    for at in range(0, count, LANES):
        fish = block(tile, at)
        near_x, near_y = floor(fish.offset_x + 0.5), floor(fish.offset_y + 0.5)
        best, best_draw, best_x, best_y = splat(-math.inf), splat(0.0), splat(0.0), splat(0.0)
        for neighbour in range(8):
            row_step, column_step = divmod(neighbour + (neighbour > 3), 3)
            to_x, to_y = near_x + (column_step - 1), near_y + (row_step - 1)
            x, y = fish.cell_x + to_x, fish.cell_y + to_y
            if periodic:
                x -= floor((x + 0.5) / (columns - 1)) * (columns - 1)
            column, row = clamp(x, 0.0, columns - 1.0), clamp(y, 0.0, rows - 1.0)
            node = (to_ints(row) * columns + to_ints(column)) * 2
            warmth, draw = (
                corners(fish, water, node)[0][0],
                noise.uniform(fish, step, noise.TIES + neighbour),
            )
            is_sea = (column == x) & (row == y) & (gather(sea, node + 1) > 0.0)
            better = is_sea & ((warmth > best + FLAT) | ((warmth >= best - FLAT) & (draw > best_draw)))
            best, best_draw = where(better, warmth, best), where(better, draw, best_draw)
            best_x, best_y = where(better, to_x, best_x), where(better, to_y, best_y)
        east, north = in_metres(fish, best_x - fish.offset_x, best_y - fish.offset_y)
        fish.warmest_bearing = where(best_draw > 0.0, bearing_of(east, north), _aimless(fish, step))


@subroutine
def _ground_bearing(tile: Pointer, count: int, step: int, waypoints: Pointer, shape: Shape) -> None:
    # From the nearest node alone: a blend of two ways round an island would point at the island.
    for at in range(0, count, LANES):
        fish = block(tile, at)
        near_x, near_y = floor(fish.across + 0.5), floor(fish.up + 0.5)
        node = fish.node + (to_ints(near_y) * shape[1] + to_ints(near_x)) * 2
        x, y = gather(waypoints, node), gather(waypoints, node + 1)
        east, north = in_metres(fish, x + (near_x - fish.across), y + (near_y - fish.up))
        fish.ground_bearing = where(x == x, bearing_of(east, north), _aimless(fish, step))


@subroutine
def _clock(tile: Pointer, count: int, utc_hour: float, dives: bool) -> None:
    """The senses that few behaviours ask for."""
    for at in range(0, count, LANES):
        fish = block(tile, at)
        fish.days, fish.hour = fish.age * (1 / 86400), solar_hour(fish, utc_hour)
        fish.current_bearing = bearing_of(fish.current_east, fish.current_north)
        if dives:
            fish.depth = where(fish.floor < fish.depth, fish.floor, fish.depth)


@subroutine
def _random(tile: Pointer, count: int, step: int) -> None:
    for at in range(0, count, LANES):
        fish = block(tile, at)
        fish.random = noise.uniform(fish, step, noise.RANDOM)
        fish.random_normal = noise.normal_pair(fish, step, noise.RANDOM_NORMAL)[0]
