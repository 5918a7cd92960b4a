"""One step back in time of Bellman's equation: at each node of a lattice, the best heading to hold for a leg.

Two values are carried at every node: when a fish from there can expect to arrive, as a share of the run, and
its chance of failing to. A fish that fails counts as arriving at the end. Both are NaN on a sliding coast.
Positions are in cells of the ocean's grid, with a margin round it. Nodes are taken LANES at a time.
"""

import math
from functools import partial
from typing import NamedTuple

import numba
import numpy as np

from migrata.core import compiling
from migrata.migration.engine.toolkit import (
    LANES,
    VARIANT,
    Floats,
    Pointer,
    absolute,
    address,
    any_lane,
    bearing_of,
    between,
    clamp,
    floor,
    gather,
    gather_quads,
    inline,
    load,
    scratch,
    sin_cos,
    splat,
    sqrt,
    store,
    subroutine,
    to_ints,
    transposed,
    where,
)

HEADINGS, NO_HEADING = 240, 255
"""A heading is a byte that counts turns of 1.5 degrees clockwise from north."""
FAILURE_COST = 4.0
"""Failing costs as much as this many whole runs, so that arrival comes first and time second."""
FAR = 0.01
LOST = 1 + FAR
"""Ending far from the ground counts as a little more than one failure, so hopeless fish still make for it."""
WATER, COAST, FATAL = range(3)
"""Kinds of cell. Fish slide along a COAST."""
X, Y, X_EAST, X_NORTH, Y_EAST, Y_NORTH, ROOM, NODE_ROWS = range(8)
"""What is known of a node: its position, cells per metre, and metres to the nearest coast or edge."""

cached = partial(compiling.cached, variant=VARIANT, _nrt=False)


class Frame(NamedTuple):
    """How the lattice lies on the ocean's grid."""

    grid_rows: int
    grid_columns: int
    rows: int
    columns: int
    first_x: float
    first_y: float
    per_x: float  # nodes per cell
    per_y: float
    width: float  # m, of a usual cell
    height: float
    on_faces: bool  # the flow is that through each cell's west and south faces, and not that at its node


class Nodes(NamedTuple):
    """The nodes in open water, in blocks of LANES. Those near a ground come first."""

    known: np.ndarray  # float32 [block, NODE_ROWS, lane]
    places: np.ndarray  # int32 [block * lane]: flat, in the lattice
    targets: np.ndarray  # float32 [block, target, 2, lane]: metres east and north to a ground, or NaN
    cells: np.ndarray  # float32 [y, x]: the kind of each cell of the grid


class Leg(NamedTuple):
    """One step of the solver."""

    flow: np.ndarray  # float32 [y, x, 2]: how far the mean current carries a fish, in cells
    stroke: float  # m that a fish swims
    ahead: float  # the share of the way at which the current is felt
    begins: float  # as a share of the run
    lasts: float
    sight: float  # legs for which a fish may head straight for a ground in the current that it has now


@inline
def _square(x: Floats, y: Floats, rows: int, columns: int) -> tuple[Floats, Floats, Floats]:
    """The node below and left of a position, and the weights of the next."""
    x, y = clamp(x, 0.0, columns - 1.001), clamp(y, 0.0, rows - 1.001)
    left, low = floor(x), floor(y)
    return to_ints(low) * columns + to_ints(left), x - left, y - low


@subroutine
def _drift(flow: Pointer, frame: Frame, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    half = 0.5 * frame.on_faces
    node, across, up = _square(x + half, y + half, frame.grid_rows, frame.grid_columns)
    quads = gather_quads((flow, address(flow, 2 * frame.grid_columns)), node * 2)
    lower, upper = transposed(quads[0]), transposed(quads[1])
    if frame.on_faces:
        return between(lower[0], lower[2], across), between(lower[1], upper[1], up)
    return (
        between(between(lower[0], lower[2], across), between(upper[0], upper[2], across), up),
        between(between(lower[1], lower[3], across), between(upper[1], upper[3], across), up),
    )


@subroutine
def _slide(
    cells: Pointer, frame: Frame, x: Floats, y: Floats, dx: Floats, dy: Floats
) -> tuple[Floats, Floats, Floats]:
    """The engine's walk along a coast, for many nodes at once. Gives the end, and 1 where it is fatal."""
    column, row = floor(x + 0.5), floor(y + 0.5)
    x = x - column
    y = y - row
    pace_x = dx
    pace_y = dy
    side_x, side_y = where(dx > 0.0, 1.0, -1.0), where(dy > 0.0, 1.0, -1.0)
    left, lost = splat(1.0), splat(0.0)
    while any_lane(left > 0.0):
        until_x = where(pace_x == 0.0, 2.0, (side_x * 0.5 - x) / pace_x)
        until_y = where(pace_y == 0.0, 2.0, (side_y * 0.5 - y) / pace_y)
        piece = where(until_x < until_y, until_x, until_y)
        piece = where(piece < left, piece, left)
        x, y, left = x + pace_x * piece, y + pace_y * piece, left - piece
        step_x = where((left > 0.0) & (until_x <= until_y), side_x, 0.0)
        step_y = where((left > 0.0) & (until_x > until_y), side_y, 0.0)
        kind = gather(cells, to_ints(row + step_y) * frame.grid_columns + to_ints(column + step_x))
        passes = where(kind == WATER, 1.0, 0.0)
        column, row = column + step_x * passes, row + step_y * passes
        x, y = x - step_x * (passes * 0.999 + 0.001), y - step_y * (passes * 0.999 + 0.001)
        pace_x = where(kind == WATER, dx, where(step_x == 0.0, pace_x, 0.0))
        pace_y = where(kind == WATER, dy, where(step_y == 0.0, pace_y, 0.0))
        lost, left = where(kind == FATAL, 1.0, lost), where(kind == FATAL, 0.0, left)
    x, y = column + x, row + y
    # The domain ends at its outer nodes, which is half way across their cells.
    beyond = (x < 0.999) | (x > frame.grid_columns - 1.999)
    return x, y, where(beyond | (y < 0.999) | (y > frame.grid_rows - 1.999), 1.0, lost)


@inline
def _length(frame: Frame, dx: Floats, dy: Floats) -> Floats:
    """The square of a shift's metres, in usual cells."""
    east, north = dx * frame.width, dy * frame.height
    return east * east + north * north


@inline
def _end(
    cells: Pointer, frame: Frame, node: Pointer, dx: Floats, dy: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """The square of the lattice in which a shift ends, the weights within it, and 1 where it is fatal."""
    x, y, room = load(node, X * LANES), load(node, Y * LANES), load(node, ROOM * LANES)
    sound = absolute(dx) + absolute(dy) < 1e6  # not so in a hole in the fields
    dx, dy = where(sound, dx, 0.0), where(sound, dy, 0.0)
    if any_lane(_length(frame, dx, dy) >= room * room):
        x, y, lost = _slide(cells, frame, x, y, dx, dy)
    else:
        x = x + dx
        y = y + dy
        lost = splat(0.0)
    x, y = (x - frame.first_x) * frame.per_x, (y - frame.first_y) * frame.per_y
    corner, across, up = _square(x, y, frame.rows, frame.columns)
    return corner, across, up, where(sound, lost, 1.0)


@inline
def _in_water(a: Floats, b: Floats, c: Floats, d: Floats, across: Floats, up: Floats) -> Floats:
    """Linear interpolation among the wet corners of a square: a and b below, c and d above."""
    right, high = across + 1e-6, up + 1e-6
    left, low = 1.000002 - right, 1.000002 - high
    wa, wb = where(a == a, left * low, 0.0), where(b == b, right * low, 0.0)
    wc, wd = where(c == c, left * high, 0.0), where(d == d, right * high, 0.0)
    # Water that only touches at a corner is not joined.
    wa, wd = where((wb + wc == 0.0) & (wa < wd), 0.0, wa), where((wb + wc == 0.0) & (wd < wa), 0.0, wd)
    wb, wc = where((wa + wd == 0.0) & (wb < wc), 0.0, wb), where((wa + wd == 0.0) & (wc < wb), 0.0, wc)
    total = where(a == a, a * wa, 0.0) + where(b == b, b * wb, 0.0)
    return (total + where(c == c, c * wc, 0.0) + where(d == d, d * wd, 0.0)) / (wa + wb + wc + wd)


@inline
def _spline(p: Floats, q: Floats, r: Floats, s: Floats, t: Floats) -> Floats:
    """The cubic through four evenly spaced values, between the middle two and never beyond them."""
    bend = (p - q * 2.0 + r) * (2.0 - t) + (q - r * 2.0 + s) * (1.0 + t)
    value = between(q, r, t) - bend * t * (1.0 - t) * (1 / 6)
    low, high = where(q < r, q, r), where(q < r, r, q)
    return where(value < low, low, where(value > high, high, value))


@subroutine
def _value(values: Pointer, columns: int, corner: Floats, across: Floats, up: Floats) -> Floats:
    """Cubic interpolation, away from land. Linear, repeated for hundreds of legs, would blur the eddies."""
    first = address(values, -columns - 1)
    rows = gather_quads(
        (first, address(first, columns), address(first, 2 * columns), address(first, 3 * columns)), corner
    )
    p, q, r, s = transposed(rows[0]), transposed(rows[1]), transposed(rows[2]), transposed(rows[3])
    cubic = _spline(
        _spline(p[0], p[1], p[2], p[3], across),
        _spline(q[0], q[1], q[2], q[3], across),
        _spline(r[0], r[1], r[2], r[3], across),
        _spline(s[0], s[1], s[2], s[3], across),
        up,
    )
    if any_lane(where(cubic == cubic, 0.0, 1.0) > 0.0):
        cubic = where(cubic == cubic, cubic, _in_water(q[1], q[2], r[1], r[2], across, up))
    return cubic


@inline
def _stroke(node: Pointer, east: Floats, north: Floats) -> tuple[Floats, Floats]:
    return (
        load(node, X_EAST * LANES) * east + load(node, X_NORTH * LANES) * north,
        load(node, Y_EAST * LANES) * east + load(node, Y_NORTH * LANES) * north,
    )


@subroutine
def _best_turns(
    cells: Pointer, frame: Frame, node: Pointer, costs: Pointer, stroke: float, dx: Floats, dy: Floats
) -> Floats:
    """The heading, in whole turns, that is best beside a drift of dx, dy."""
    # Try the compass all round, since there may be two ways past an eddy or an island.
    room = load(node, ROOM * LANES)
    ways = 16 if any_lane(sqrt(_length(frame, dx, dy)) + stroke >= room) else 8
    ring = scratch(19)
    best = splat(0.0)
    least = splat(math.inf)
    for way in range(ways):
        angle = way * 16 // ways
        own_x, own_y = _stroke(node, splat(_SINES[angle] * stroke), splat(_SINES[angle + 4] * stroke))
        corner, across, up, lost = _end(cells, frame, node, dx + own_x, dy + own_y)
        a, c, b, d = transposed(gather_quads((costs,), corner * 2)[0])
        cost = between(between(a, b, across), between(c, d, across), up)
        if any_lane(where(cost == cost, 0.0, 1.0) > 0.0):
            cost = _in_water(a, b, c, d, across, up)
        cost = where((lost == 0.0) & (cost == cost), cost, 1 + FAILURE_COST * LOST)
        store(ring, (way + 1) * LANES, cost)
        best, least = where(cost < least, way, best), where(cost < least, cost, least)
    store(ring, 0, load(ring, ways * LANES))
    store(ring, (ways + 1) * LANES, load(ring, LANES))
    before, after = least, least
    for way in range(ways):
        before = where(best == way, load(ring, way * LANES), before)
        after = where(best == way, load(ring, (way + 2) * LANES), after)
    # Then turn to the foot of the parabola through the best and its neighbours.
    return (best + (before - after) / ((before - least + (after - least)) * 2.0 + 1e-12)) / ways


@subroutine
def _straight_in(
    flow: Pointer, frame: Frame, node: Pointer, targets: Pointer, count: int, stroke: float
) -> tuple[Floats, Floats]:
    """The fewest legs in which a fish can hold a straight course to any of its targets, and its heading."""
    x, y = load(node, X * LANES), load(node, Y * LANES)
    a, b = load(node, X_EAST * LANES), load(node, X_NORTH * LANES)
    c, d = load(node, Y_EAST * LANES), load(node, Y_NORTH * LANES)
    fewest = splat(math.inf)
    aim_east = splat(0.0)
    aim_north = splat(1.0)
    area = 1.0 / (a * d - b * c)
    for target in range(count):
        east, north = load(targets, 2 * target * LANES), load(targets, (2 * target + 1) * LANES)
        gap = east * east + north * north
        total = splat(0.0)
        to_x, to_y = _stroke(node, east, north)
        for share, weight in ((1.0, 1 / 6), (0.5, 4 / 6), (0.0, 1 / 6)):  # Simpson's rule, ending at the node
            dx, dy = _drift(flow, frame, x + to_x * share, y + to_y * share)
            set_east, set_north = (d * dx - b * dy) * area, (a * dy - c * dx) * area
            spare = stroke * stroke - (set_east * set_east + set_north * set_north)
            along = east * set_east + north * set_north
            legs = gap / (along + sqrt(along * along + gap * spare))
            total += where(legs >= 0.0, legs * weight, math.inf)
        aim_east = where(total < fewest, east - set_east * legs, aim_east)
        aim_north = where(total < fewest, north - set_north * legs, aim_north)
        fewest = where(total < fewest, total, fewest)
    return fewest, bearing_of(aim_east, aim_north) * (1 / 360)


_SINES = np.sin(np.arange(20) * np.pi / 8)


def _back_up(
    frame: Frame,
    nodes: Nodes,
    leg: Leg,
    later: np.ndarray,
    costs: np.ndarray,
    now: np.ndarray,
    headings: np.ndarray,
    first_block: int,
    end_block: int,
) -> None:
    """Fill in `now` and `headings` from the values one leg `later`, and the `costs` that `_price` gave."""
    cells = address(nodes.cells, 0)
    flow = address(leg.flow, 0)
    results = scratch(3)
    for block in range(first_block, end_block):
        node = address(nodes.known, block * NODE_ROWS * LANES)
        x, y = load(node, X * LANES), load(node, Y * LANES)
        here_x, here_y = _drift(flow, frame, x, y)
        dx, dy = _drift(flow, frame, x + here_x * leg.ahead, y + here_y * leg.ahead)
        turns = _best_turns(cells, frame, node, address(costs, 0), leg.stroke, dx, dy)
        east, north = sin_cos(turns)
        own_x, own_y = _stroke(node, east * leg.stroke, north * leg.stroke)
        dx, dy = _drift(flow, frame, x + (dx + own_x) * leg.ahead, y + (dy + own_y) * leg.ahead)
        corner, across, up, lost = _end(cells, frame, node, dx + own_x, dy + own_y)
        arrival = _value(address(later, 0), frame.columns, corner, across, up)
        failure = _value(address(later, later.shape[1]), frame.columns, corner, across, up)
        safe = (lost == 0.0) & (arrival == arrival)
        arrival, failure = where(safe, arrival, 1.0), where(safe, failure, LOST)
        if block < len(nodes.targets):
            # The lattice does not know where a ground's edge lies, so the last stretch is solved exactly.
            count = nodes.targets.shape[1]
            targets = address(nodes.targets, block * count * 2 * LANES)
            legs, aim = _straight_in(flow, frame, node, targets, count, leg.stroke)
            direct = legs * leg.lasts + leg.begins
            better = (legs <= leg.sight) & (direct <= 1.0) & (direct < arrival + failure * FAILURE_COST)
            arrival, failure = where(better, direct, arrival), where(better, 0.0, failure)
            turns = where(better, aim, turns)
        store(results, 0, arrival)
        store(results, LANES, where(failure > 1e-12, failure, 0.0))  # subnormal numbers are slow
        heading = floor(turns * HEADINGS + 0.5)
        store(results, 2 * LANES, heading - floor((heading + 0.5) * (1 / HEADINGS)) * HEADINGS)
        for lane in range(LANES):
            place = np.uint32(nodes.places[block * LANES + lane])
            now[0, place], now[1, place] = results[lane], results[LANES + lane]
            headings[place] = results[2 * LANES + lane]


def _disperse(values: np.ndarray, chances: np.ndarray, columns: int, share: float, out: np.ndarray) -> None:
    """The values expected before a random kick. `share` of `chances` [axis, node] go to each side."""
    size = values.shape[1]
    for plane in range(2):
        given, expected = address(values, plane * size), address(out, plane * size)
        for at in range(columns, size - columns - LANES, LANES):
            here = total = load(given, at)
            for axis in range(2):
                chance = clamp(load(address(chances, axis * size), at) * share, 0.0, 0.25)
                for side in (-1, 1):
                    beside = load(given, at + side * (columns if axis else 1))
                    total += where(beside == beside, (beside - here) * chance, 0.0)
            store(expected, at, total)


def _price(values: np.ndarray, columns: int, costs: np.ndarray) -> None:
    """Each node's cost, followed by that of the node above it, so that one load takes a whole square."""
    weight = np.float32(FAILURE_COST)
    above = values[:, columns:]
    for node in range(values.shape[1] - columns):
        costs[2 * node] = values[0, node] + weight * values[1, node]
        costs[2 * node + 1] = above[0, node] + weight * above[1, node]


back_up, disperse, price = (cached(numba.njit, f, nogil=True) for f in (_back_up, _disperse, _price))
