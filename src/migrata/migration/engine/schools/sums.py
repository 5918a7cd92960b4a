"""A block's sums over its neighbours: whole stretches of a strip at once, or fish by fish."""

import math
from typing import NamedTuple

import numpy as np

from migrata.migration.engine.schools.crowd import Crowd, Lookout
from migrata.migration.engine.schools.links import link
from migrata.migration.engine.schools.strips import (
    HEADING_X,
    HEADING_Y,
    NORTH_X,
    NORTH_Y,
    SHRINK,
    X,
    Y,
)
from migrata.migration.engine.schools.walls import Patch, shadow
from migrata.migration.engine.vectors.access import address, load, store, transposed
from migrata.migration.engine.vectors.lanes import (
    LANES,
    Floats,
    Pointer,
    float_bits,
    inline,
    splat,
    to_floats,
    where,
)

SENSED = (
    "neighbours",
    *("mean_heading_east", "mean_heading_north"),
    *("to_centre_east", "to_centre_north"),  # m
    *("to_crowd_east", "to_crowd_north"),  # m: the part of the last that is from those within the spacing
)
_COUNT, _SUM_X, _SUM_Y, _SUM_HEADING_X, _SUM_HEADING_Y, _CLOSE_X, _CLOSE_Y, _KNOWN = range(
    0, 8 * LANES, LANES
)
"""A block's sums, in the plane and with each fish itself; and what `link` knows of it."""
SECOND_QUAD = 4 * LANES


class Work(NamedTuple):
    """What one thread needs as it searches."""

    spacing: float
    near: np.ndarray  # float32 [wall, 4]: the walls near the block
    casting: np.ndarray  # those that hide a part of the stretch in hand
    links: np.ndarray
    sensed: np.ndarray  # float32 [block, 8, LANES]
    offsets: np.ndarray
    one: int = 1  # a stride unknown to LLVM, which would unroll the search and run out of registers


class Trying(NamedTuple):
    """Some places whose fish are tried one by one. Constants in its last three are compiled into the loop."""

    first: int
    end: int
    scale: Floats  # negative in lanes that are known to see none of them
    shadows: int  # how many of the `casting` walls
    closes: bool  # whether any may be within the spacing
    links: bool


@inline
def begin(work: Work, fish: Lookout, sums: Pointer) -> None:
    for row in range(0, _KNOWN, LANES):
        store(sums, row, splat(0.0))
    for lane in range(LANES if len(work.links) else 0):
        sums[_KNOWN + lane] = fish.first + (lane if lane < fish.size else 0)


@inline
def add_stretch(
    crowd: Crowd,
    work: Work,
    fish: Lookout,
    index: int,
    first: int,
    end: int,
    seen: Floats,
    close: Floats,
    sums: Pointer,
) -> None:
    """A whole stretch of a crowded strip. `seen` and `close` are 1 or 0 in each lane."""
    before = np.uint64(first + index)
    after = np.uint64(end + index)
    count = end - first
    running = crowd.running
    x = (running[after, X] - running[before, X] - fish.origin_x * count) * fish.grain - fish.x * count
    y = (running[after, Y] - running[before, Y] - fish.origin_y * count) * fish.grain - fish.y * count
    _add(sums, _COUNT, seen * count)
    _add(sums, _SUM_X, seen * x)
    _add(sums, _SUM_Y, seen * y)
    _add(sums, _SUM_HEADING_X, seen * (running[after, HEADING_X] - running[before, HEADING_X]))
    _add(sums, _SUM_HEADING_Y, seen * (running[after, HEADING_Y] - running[before, HEADING_Y]))
    _add(sums, _CLOSE_X, close * x)
    _add(sums, _CLOSE_Y, close * y)
    if len(work.links) and count:
        link(work.links, first, end, seen > 0.0, address(sums, _KNOWN))


@inline
def _add(sums: Pointer, row: int, amount: Floats) -> None:
    store(sums, row, load(sums, row) + amount)


@inline
def add_each(crowd: Crowd, work: Work, fish: Lookout, trying: Trying, sums: Pointer) -> None:
    """A true distance is that in the plane, over the geometric mean of the scales at its ends."""
    others = address(crowd.strips.fish, 0)
    across = crowd.strips.fish.shape[1]
    far = trying.scale * (crowd.radius / fish.grain) ** 2
    close = trying.scale * (work.spacing / fish.grain) ** 2
    count = sum_x = sum_y = heading_x = heading_y = close_x = close_y = splat(0.0)
    at = trying.first
    while at < trying.end:
        x = to_floats(float_bits(splat(others[X * across + at])) - fish.grains_x)
        y = to_floats(float_bits(splat(others[Y * across + at])) - fish.grains_y)
        square = (x * x + y * y) * others[SHRINK * across + at]
        for wall in range(trying.shadows):
            other = Patch(x * fish.grain, y * fish.grain, 0.0, 0.0)
            square = where(shadow(work.casting, wall, fish.x, fish.y, other)[0] > 0.0, math.inf, square)
        seen = where(square <= far, 1.0, 0.0)
        count += seen
        sum_x += seen * x
        sum_y += seen * y
        heading_x += seen * others[HEADING_X * across + at]
        heading_y += seen * others[HEADING_Y * across + at]
        if trying.closes:
            close_x += where(square < close, x, 0.0)
            close_y += where(square < close, y, 0.0)
        if trying.links:
            link(work.links, at, at + 1, square <= far, address(sums, _KNOWN))
        at += work.one
    _add(sums, _COUNT, count)
    _add(sums, _SUM_X, sum_x * fish.grain)
    _add(sums, _SUM_Y, sum_y * fish.grain)
    _add(sums, _SUM_HEADING_X, heading_x)
    _add(sums, _SUM_HEADING_Y, heading_y)
    if trying.closes:
        _add(sums, _CLOSE_X, close_x * fish.grain)
        _add(sums, _CLOSE_Y, close_y * fish.grain)


@inline
def report(crowd: Crowd, work: Work, fish: Lookout, block: int, sums: Pointer) -> None:
    """Without the fish itself, in true metres east and north."""
    own = address(crowd.strips.fish, fish.first)
    across = crowd.strips.fish.shape[1]
    north = load(own, NORTH_X * across), load(own, NORTH_Y * across)
    others = load(sums, _COUNT) - 1.0
    share = where(others > 0.0, 1.0 / others, 0.0)
    shrink = load(own, SHRINK * across)
    heading_x = load(sums, _SUM_HEADING_X) - load(own, HEADING_X * across)
    heading_y = load(sums, _SUM_HEADING_Y) - load(own, HEADING_Y * across)
    heading = _by_compass(heading_x * share, heading_y * share, north)
    centre = _by_compass(load(sums, _SUM_X) * share * shrink, load(sums, _SUM_Y) * share * shrink, north)
    close = _by_compass(load(sums, _CLOSE_X) * share * shrink, load(sums, _CLOSE_Y) * share * shrink, north)
    first_four = transposed((others, heading[0], heading[1], centre[0]))
    last_four = transposed((centre[1], close[0], close[1], others))
    start = block * 2 * SECOND_QUAD
    for part in range(4):
        store(address(work.sensed, start), part * LANES, first_four[part])
        store(address(work.sensed, start + SECOND_QUAD), part * LANES, last_four[part])
    for lane in range(fish.size):
        number = np.uint32(crowd.strips.numbers[np.uint64(fish.first + lane)])
        work.offsets[number] = start + (lane & 3) * LANES + (lane & -4)


@inline
def _by_compass(x: Floats, y: Floats, north: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    return x * north[1] - y * north[0], x * north[0] + y * north[1]
