"""What each fish senses of the others within a radius that it can see across water.

The fish of a block, one in each lane, look through the strips near them together. In a crowd, a stretch that
all can see is taken whole, from running sums. Only the rest is tried fish by fish, and every count is exact.
"""

import math
from typing import NamedTuple

import numpy as np

from migrata.core.threads import share_out
from migrata.migration.engine.schools.crowd import Crowd, Lookout, lookout
from migrata.migration.engine.schools.links import NO_LINKS, labels_of, link, unlinked
from migrata.migration.engine.schools.strips import (
    HEADING_X,
    HEADING_Y,
    NORTH_X,
    NORTH_Y,
    PADDING,
    SHRINK,
    SLACK,
    X,
    Y,
    first_from,
    vector_kernel,
)
from migrata.migration.engine.schools.walls import Box, shadow, squared_gap, walls_near
from migrata.migration.engine.vectors.access import address, load, scratch, store, transposed
from migrata.migration.engine.vectors.lanes import (
    LANES,
    Floats,
    Pointer,
    absolute,
    any_lane,
    float_bits,
    inline,
    splat,
    subroutine,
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
_FEW = 2 * LANES  # fish, which are quicker tried one by one than taken whole
_BLOCKS_A_THREAD = 128  # fewer are not worth waking one for
_BLOCKS_A_CALL = 2**15


class Work(NamedTuple):
    """What one thread needs as it searches."""

    spacing: float
    listed: np.ndarray  # float32 [row, fish]: those to try one by one, in metres from the block's origin
    places: np.ndarray  # int32: the place of each of those, if they are to be linked
    near: np.ndarray  # float32 [wall, 4]: the walls near the block
    casting: np.ndarray  # those that hide a part of the stretch in hand
    links: np.ndarray
    sensed: np.ndarray  # float32 [block, 8, LANES]
    offsets: np.ndarray


class Trying(NamedTuple):
    """Some listed fish to try one by one. Constants in its last three are compiled into the loop."""

    first: int
    end: int
    scale: Floats  # negative in lanes that are known to see none of them
    shadows: int  # how many of the `casting` walls
    closes: bool  # whether any may be within the spacing
    links: bool


def sense(crowd: Crowd, spacing: float, threads: int) -> tuple[np.ndarray, np.ndarray]:
    """Floats, and the offset among them for each fish's number.

    The first four of what that fish has SENSED lie there, and the rest from SECOND_QUAD further on.
    """
    sensed = np.empty((len(crowd.coastal), 8, LANES), np.float32)
    offsets = np.empty(crowd.strips.numbers.max() + 1, np.int32)
    _search_all(crowd, spacing, threads, NO_LINKS, sensed, offsets)
    return sensed, offsets


def schools(crowd: Crowd) -> np.ndarray:
    """For each place in the strips, the first place to which a chain of neighbours links it."""
    links = unlinked(len(crowd.strips.numbers))
    _search_all(crowd, 0.0, 1, links, np.zeros((0, 8, LANES), np.float32), np.zeros(0, np.int32))
    return labels_of(links)


def _search_all(
    crowd: Crowd, spacing: float, threads: int, links: np.ndarray, sensed: np.ndarray, offsets: np.ndarray
) -> None:
    def take(thread: int, first: int, end: int) -> None:
        most = len(crowd.strips.numbers) + PADDING
        walls = np.empty((2, crowd.walls.edges.shape[0] + 1, 4), np.float32)
        listed = np.empty((SHRINK + 1, most), np.float32)
        _search(
            crowd,
            Work(spacing, listed, np.empty(most, np.int32), walls[0], walls[1], links, sensed, offsets),
            first,
            end,
        )

    blocks = len(crowd.coastal)
    share_out(take, blocks, min(threads, 1 + blocks // _BLOCKS_A_THREAD), _BLOCKS_A_CALL)


@vector_kernel
def _search(crowd: Crowd, work: Work, first: int, end: int) -> None:
    """For these blocks, fill `sensed`, or else join the `links` of neighbours."""
    sums = scratch(8)
    for block in range(first, end):
        fish = lookout(crowd, block)
        for row in range(0, _KNOWN, LANES):
            store(sums, row, splat(0.0))
        for lane in range(LANES if len(work.links) else 0):
            sums[_KNOWN + lane] = fish.first + (lane if lane < fish.size else 0)
        walls = 0
        if crowd.coastal[block]:
            reach = fish.reach * crowd.radius**2
            walls = walls_near(crowd.walls, fish.origin, fish.x, fish.y, reach, work.near)[0]
        index, stop = _strips_near(crowd, fish, crowd.strips.strip_of[block])
        # Only strips within the spacing need their close fish summed too, so those are tried apart.
        while index < stop:
            listed, closes = 0, _within_spacing(crowd, work, fish, index)
            while index < stop and _within_spacing(crowd, work, fish, index) == closes:
                listed = _look_along(crowd, work, fish, index, walls, listed, sums)
                index += 1
            if len(work.links):
                _try(crowd, work, fish, Trying(0, listed, fish.scale, 0, False, True), sums)
            elif closes:
                _try(crowd, work, fish, Trying(0, listed, fish.scale, 0, True, False), sums)
            else:
                _try(crowd, work, fish, Trying(0, listed, fish.scale, 0, False, False), sums)
        if len(work.sensed):
            _report(crowd, work, fish, block, sums)


@inline
def _strips_near(crowd: Crowd, fish: Lookout, own: int) -> tuple[int, int]:
    strips, reach = crowd.strips.strips, crowd.radius * fish.most_grains
    first, end, group = own, own + 1, strips[own].group
    while first and strips[first - 1].group == group and strips[first - 1].north >= fish.south - reach:
        first -= 1
    while end < len(strips) and strips[end].group == group and strips[end].south <= fish.north + reach:
        end += 1
    return first, end


@inline
def _gap_across(crowd: Crowd, fish: Lookout, index: int) -> float:
    strip = crowd.strips.strips[np.uint64(index)]
    return max(strip.south - fish.north, fish.south - strip.north, 0.0)


@inline
def _within_spacing(crowd: Crowd, work: Work, fish: Lookout, index: int) -> bool:
    return _gap_across(crowd, fish, index) < work.spacing * fish.most_grains


@inline
def _in_reach(crowd: Crowd, fish: Lookout, index: int, metres: float) -> tuple[int, int]:
    """The places in a strip beyond which no fish is so near to any lane."""
    across = _gap_across(crowd, fish, index)
    along = math.sqrt(max((metres * fish.most_grains) ** 2 - across**2, 0.0))
    west, east = fish.west - along, fish.east + along
    return first_from(crowd.strips, index, west, False), first_from(crowd.strips, index, east, True)


@inline
def _in_sight(crowd: Crowd, fish: Lookout, index: int, metres: float) -> tuple[int, int]:
    """The places between which every fish is so near to all lanes. The end may come before the first."""
    strip = crowd.strips.strips[np.uint64(index)]
    across = max(strip.north - fish.south, fish.north - strip.south)
    along = math.sqrt(max((metres * fish.least_grains) ** 2 - across**2, 0.0))
    west, east = fish.east - along, fish.west + along
    return first_from(crowd.strips, index, west, True), first_from(crowd.strips, index, east, False)


@inline
def _look_along(
    crowd: Crowd, work: Work, fish: Lookout, index: int, walls: int, listed: int, sums: Pointer
) -> int:
    """Take what can be taken whole of one strip, and list the rest. Gives how many are then listed."""
    strip = crowd.strips.strips[np.uint64(index)]
    first, end = _in_reach(crowd, fish, index, crowd.radius)
    if walls and first < end and _any_shaded(crowd, index, first, end):
        _look_past_walls(crowd, work, fish, index, first, end, walls, listed, sums)
        return listed
    if strip.crowded and end - first > _FEW:
        start, stop = _in_sight(crowd, fish, index, crowd.radius)
        if start < stop:
            listed = _list(crowd, work, fish, first, start, listed)
            listed = _look_within(crowd, work, fish, index, start, stop, listed, sums)
            first = stop
    return _list(crowd, work, fish, first, end, listed)


@inline
def _look_within(
    crowd: Crowd, work: Work, fish: Lookout, index: int, first: int, end: int, listed: int, sums: Pointer
) -> int:
    """The same, for a stretch that is all within the radius, but of which some may be within the spacing."""
    everyone, no_one = splat(1.0), splat(0.0)
    if _within_spacing(crowd, work, fish, index):
        start, stop = _in_reach(crowd, fish, index, work.spacing)
        start = min(max(start, first), end)
        stop = min(max(stop, start), end)
        _take(crowd, work, fish, index, first, start, everyone, no_one, sums)
        inner_start, inner_stop = _in_sight(crowd, fish, index, work.spacing)
        if start <= inner_start < inner_stop <= stop:
            listed = _list(crowd, work, fish, start, inner_start, listed)
            _take(crowd, work, fish, index, inner_start, inner_stop, everyone, everyone, sums)
            start = inner_stop
        listed = _list(crowd, work, fish, start, stop, listed)
        first = stop
    _take(crowd, work, fish, index, first, end, everyone, no_one, sums)
    return listed


@inline
def _any_shaded(crowd: Crowd, index: int, first: int, end: int) -> bool:
    strip = crowd.strips.strips[np.uint64(index)]
    before = strip.first_block + (first - strip.first) // LANES
    after = strip.first_block + (end - 1 - strip.first) // LANES + 1
    return crowd.shaded[after] > crowd.shaded[before]


@subroutine
def _look_past_walls(
    crowd: Crowd,
    work: Work,
    fish: Lookout,
    index: int,
    first: int,
    end: int,
    walls: int,
    listed: int,
    sums: Pointer,
) -> None:
    """Halve a stretch until it is hidden, or plainly in sight, or is only a few fish."""
    strip, along = crowd.strips.strips[np.uint64(index)], crowd.strips.along
    far, close = crowd.radius**2, work.spacing**2
    size = end - first
    while first < end:
        stop = min(first + size, end)
        west, east = along[first] - SLACK - fish.origin_x, along[stop - 1] + SLACK - fish.origin_x
        box = Box(
            (west + east) / 2 * fish.grain - fish.x,
            ((strip.south + strip.north) / 2 - fish.origin_y) * fish.grain - fish.y,
            (east - west) / 2 * fish.grain,
            (strip.north - strip.south) / 2 * fish.grain,
        )
        gap, shadows = _hide(work, walls, fish, box, fish.reach * far)
        corner_x, corner_y = absolute(box.x) + box.half_width, absolute(box.y) + box.half_height
        span = corner_x * corner_x + corner_y * corner_y
        seen, is_close = gap <= fish.reach * far, gap < fish.reach * close
        crossed = (seen & (span > fish.sure * far)) | (is_close & (span > fish.sure * close))
        if strip.crowded and not (shadows or any_lane(crossed)):
            _take(
                crowd, work, fish, index, first, stop, where(seen, 1.0, 0.0), where(is_close, 1.0, 0.0), sums
            )
        elif any_lane(seen):
            if strip.crowded and stop - first > _FEW:
                size = (stop - first) // 2
                continue
            tried = _list(crowd, work, fish, first, stop, listed)
            scale = where(seen, fish.scale, -1.0)
            _try(crowd, work, fish, Trying(listed, tried, scale, shadows, True, len(work.links) > 0), sums)
        size = 2 * (stop - first)
        first = stop


@inline
def _hide(work: Work, walls: int, fish: Lookout, box: Box, reach: Floats) -> tuple[Floats, int]:
    """The square gap to a box, which is endless where it is hidden; and how many walls hide only a part."""
    gap, count = squared_gap(box), 0
    for wall in range(walls):
        whole, part = shadow(work.near, wall, fish.x, fish.y, box)
        gap = where(whole > 0.0, math.inf, gap)
        if not any_lane(gap <= reach):
            return gap, 0
        for column in range(4):
            work.casting[count, column] = work.near[wall, column]
        count += any_lane((part > 0.0) & (gap <= reach))
    return gap, count


@inline
def _take(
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
    before, after, count = np.uint64(first + index), np.uint64(end + index), end - first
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
def _list(crowd: Crowd, work: Work, fish: Lookout, first: int, end: int, listed: int) -> int:
    """Add some fish to those that will be tried. Copying more than need be saves a branch."""
    source, target = address(crowd.strips.fish, first), address(work.listed, listed)
    across, down = crowd.strips.fish.shape[1], work.listed.shape[1]
    for start in range(0, max(end - first, 1), 3 * LANES):
        for at in range(start, start + 3 * LANES, LANES):
            x, y = float_bits(load(source, X * across + at)), float_bits(load(source, Y * across + at))
            store(target, X * down + at, to_floats(x - fish.origin_x) * fish.grain)
            store(target, Y * down + at, to_floats(y - fish.origin_y) * fish.grain)
            for row in range(HEADING_X, SHRINK + 1):
                store(target, row * down + at, load(source, row * across + at))
    for place in range(first, end if len(work.links) else first):
        work.places[listed + place - first] = place
    return listed + max(end - first, 0)


@inline
def _try(crowd: Crowd, work: Work, fish: Lookout, trying: Trying, sums: Pointer) -> None:
    """A true distance is that in the plane, over the geometric mean of the scales at its ends."""
    listed, down = address(work.listed, 0), work.listed.shape[1]
    far, close = trying.scale * crowd.radius**2, trying.scale * work.spacing**2
    count = sum_x = sum_y = heading_x = heading_y = close_x = close_y = splat(0.0)
    for at in range(trying.first, trying.end):
        x, y = listed[X * down + at] - fish.x, listed[Y * down + at] - fish.y
        square = (x * x + y * y) * listed[SHRINK * down + at]
        for wall in range(trying.shadows):
            hidden = shadow(work.casting, wall, fish.x, fish.y, Box(x, y, 0.0, 0.0))[0] > 0.0
            square = where(hidden, math.inf, square)
        seen = where(square <= far, 1.0, 0.0)
        count += seen
        sum_x += seen * x
        sum_y += seen * y
        heading_x += seen * listed[HEADING_X * down + at]
        heading_y += seen * listed[HEADING_Y * down + at]
        if trying.closes:
            close_x += where(square < close, x, 0.0)
            close_y += where(square < close, y, 0.0)
        if trying.links:
            link(work.links, work.places[at], work.places[at] + 1, square <= far, address(sums, _KNOWN))
    _add(sums, _COUNT, count)
    _add(sums, _SUM_X, sum_x)
    _add(sums, _SUM_Y, sum_y)
    _add(sums, _SUM_HEADING_X, heading_x)
    _add(sums, _SUM_HEADING_Y, heading_y)
    _add(sums, _CLOSE_X, close_x)
    _add(sums, _CLOSE_Y, close_y)


@inline
def _report(crowd: Crowd, work: Work, fish: Lookout, block: int, sums: Pointer) -> None:
    """Without the fish itself, in true metres east and north."""
    own, across = address(crowd.strips.fish, fish.first), crowd.strips.fish.shape[1]
    north = load(own, NORTH_X * across), load(own, NORTH_Y * across)
    others = load(sums, _COUNT) - 1.0
    share, shrink = where(others > 0.0, 1.0 / others, 0.0), load(own, SHRINK * across)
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
