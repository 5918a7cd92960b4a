"""What each fish senses of the others within a radius that it can see across water.

The fish of a block, one in each lane, look through the strips near them together. In a crowd, a stretch that
all can see is taken whole, from running sums. Only the rest is tried fish by fish, and every count is exact.
"""

import math

import numpy as np

from migrata.core.threads import share_out
from migrata.migration.engine.schools.crowd import Crowd, Lookout, lookout
from migrata.migration.engine.schools.links import NO_LINKS, labels_of, unlinked
from migrata.migration.engine.schools.strips import (
    SLACK,
    first_from,
    vector_kernel,
)
from migrata.migration.engine.schools.sums import (
    Trying,
    Work,
    add_each,
    add_stretch,
    begin,
    report,
)
from migrata.migration.engine.schools.walls import Patch, shadow, squared_gap, walls_near
from migrata.migration.engine.vectors.access import scratch
from migrata.migration.engine.vectors.lanes import (
    LANES,
    Floats,
    Pointer,
    absolute,
    any_lane,
    inline,
    splat,
    subroutine,
    where,
)

_FEW = 2 * LANES  # fish, which are quicker tried one by one than taken whole
_BLOCKS_A_THREAD = 128  # fewer are not worth waking one for
_BLOCKS_A_CALL = 2**15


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
        walls = np.empty((2, crowd.walls.edges.shape[0] + 1, 4), np.float32)
        stretches = np.empty((len(crowd.strips.strips), 2), np.int64)
        _search(crowd, Work(spacing, walls[0], walls[1], links, sensed, offsets), stretches, first, end)

    blocks = len(crowd.coastal)
    share_out(take, blocks, min(threads, 1 + blocks // _BLOCKS_A_THREAD), _BLOCKS_A_CALL)


@vector_kernel
def _search(crowd: Crowd, work: Work, stretches: np.ndarray, first: int, end: int) -> None:
    """For these blocks, fill `sensed`, or else join the `links` of neighbours."""
    sums = scratch(8)
    for block in range(first, end):
        fish = lookout(crowd, block)
        begin(work, fish, sums)
        walls = 0
        if crowd.coastal[block]:
            reach = fish.reach * crowd.radius**2
            walls = walls_near(crowd.walls, fish.origin, fish.x, fish.y, reach, work.near)[0]
        lowest, stop = _strips_near(crowd, fish, crowd.strips.strip_of[block])
        # All stretches are found before any is tried, so that the processor finds them side by side.
        for index in range(lowest, stop):
            stretches[index, 0], stretches[index, 1] = _in_reach(crowd, fish, index, crowd.radius)
        for index in range(lowest, stop):
            _look_along(crowd, work, fish, index, stretches[index, 0], stretches[index, 1], walls, sums)
        if len(work.sensed):
            report(crowd, work, fish, block, sums)


@inline
def _strips_near(crowd: Crowd, fish: Lookout, own: int) -> tuple[int, int]:
    strips = crowd.strips.strips
    reach = crowd.radius * fish.most_grains
    first = own
    end = own + 1
    group = strips[own].group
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
    crowd: Crowd, work: Work, fish: Lookout, index: int, first: int, end: int, walls: int, sums: Pointer
) -> None:
    """Take what can be taken whole of one strip, and try the rest."""
    strip = crowd.strips.strips[np.uint64(index)]
    if walls and first < end and _any_shaded(crowd, index, first, end):
        _look_past_walls(crowd, work, fish, index, first, end, walls, sums)
        return
    closes = _within_spacing(crowd, work, fish, index)
    if strip.crowded and end - first > _FEW:
        start, stop = _in_sight(crowd, fish, index, crowd.radius)
        if start < stop:
            _try(crowd, work, fish, first, start, closes, sums)
            _look_within(crowd, work, fish, index, start, stop, closes, sums)
            first = stop
    _try(crowd, work, fish, first, end, closes, sums)


@inline
def _try(crowd: Crowd, work: Work, fish: Lookout, first: int, end: int, closes: bool, sums: Pointer) -> None:
    """Each call is compiled for its own case."""
    if len(work.links):
        add_each(crowd, work, fish, Trying(first, end, fish.scale, 0, False, True), sums)
    elif closes:
        add_each(crowd, work, fish, Trying(first, end, fish.scale, 0, True, False), sums)
    else:
        add_each(crowd, work, fish, Trying(first, end, fish.scale, 0, False, False), sums)


@inline
def _look_within(
    crowd: Crowd, work: Work, fish: Lookout, index: int, first: int, end: int, closes: bool, sums: Pointer
) -> None:
    """The same, for a stretch that is all within the radius, but of which some may be within the spacing."""
    everyone = splat(1.0)
    no_one = splat(0.0)
    if closes:
        start, stop = _in_reach(crowd, fish, index, work.spacing)
        start = min(max(start, first), end)
        stop = min(max(stop, start), end)
        add_stretch(crowd, work, fish, index, first, start, everyone, no_one, sums)
        inner_start, inner_stop = _in_sight(crowd, fish, index, work.spacing)
        if start <= inner_start < inner_stop <= stop:
            _try(crowd, work, fish, start, inner_start, True, sums)
            add_stretch(crowd, work, fish, index, inner_start, inner_stop, everyone, everyone, sums)
            start = inner_stop
        _try(crowd, work, fish, start, stop, True, sums)
        first = stop
    add_stretch(crowd, work, fish, index, first, end, everyone, no_one, sums)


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
    sums: Pointer,
) -> None:
    """Halve a stretch until it is hidden, or plainly in sight, or is only a few fish."""
    strip = crowd.strips.strips[np.uint64(index)]
    along = crowd.strips.along
    far = crowd.radius**2
    close = work.spacing**2
    size = end - first
    while first < end:
        stop = min(first + size, end)
        west, east = along[first] - SLACK - fish.origin_x, along[stop - 1] + SLACK - fish.origin_x
        patch = Patch(
            (west + east) / 2 * fish.grain - fish.x,
            ((strip.south + strip.north) / 2 - fish.origin_y) * fish.grain - fish.y,
            (east - west) / 2 * fish.grain,
            (strip.north - strip.south) / 2 * fish.grain,
        )
        gap, shadows = _hide(work, walls, fish, patch, fish.reach * far)
        corner_x, corner_y = absolute(patch.x) + patch.half_width, absolute(patch.y) + patch.half_height
        span = corner_x * corner_x + corner_y * corner_y
        seen = gap <= fish.reach * far
        is_close = gap < fish.reach * close
        crossed = (seen & (span > fish.sure * far)) | (is_close & (span > fish.sure * close))
        if strip.crowded and not (shadows or any_lane(crossed)):
            add_stretch(
                crowd, work, fish, index, first, stop, where(seen, 1.0, 0.0), where(is_close, 1.0, 0.0), sums
            )
        elif any_lane(seen):
            if strip.crowded and stop - first > _FEW:
                size = (stop - first) // 2
                continue
            scale = where(seen, fish.scale, -1.0)
            add_each(crowd, work, fish, Trying(first, stop, scale, shadows, True, len(work.links) > 0), sums)
        size = 2 * (stop - first)
        first = stop


@inline
def _hide(work: Work, walls: int, fish: Lookout, patch: Patch, reach: Floats) -> tuple[Floats, int]:
    """The square gap to a patch, which is endless where it is hidden; and how many walls hide only a part."""
    gap = squared_gap(patch)
    count = 0
    for wall in range(walls):
        whole, part = shadow(work.near, wall, fish.x, fish.y, patch)
        gap = where(whole > 0.0, math.inf, gap)
        if not any_lane(gap <= reach):
            return gap, 0
        for column in range(4):
            work.casting[count, column] = work.near[wall, column]
        count += any_lane((part > 0.0) & (gap <= reach))
    return gap, count
