"""Sort fish into strips a radius tall, and along each strip. Where they crowd, strips are thinner.

Ties go by a fish's number, so a group's order, and with it every rounding, depends on that group alone.
"""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numba
import numpy as np

from migrata.core.compiling import cached, inlined, kernel
from migrata.core.errors import InputError
from migrata.migration.engine.schools.chart import DIAMETER
from migrata.migration.engine.vectors.access import address, gather_quads, load, store, transposed
from migrata.migration.engine.vectors.lanes import LANES, VARIANT, float_bits

# A fish is sorted by one key, which holds these from its highest bits down.
_STRIP_BITS = 16
_ALONG_BITS = 24
_NUMBER_BITS = 24
MOST_FISH = 2**_NUMBER_BITS
_PLACE_BITS = 30
SLACK = 2 ** (_PLACE_BITS - _ALONG_BITS)
"""Fish that are closer than this many grains along a strip may be in either order."""
_CROWDED = 40.0  # fish in a square a radius wide, from which thin strips save more than they cost
_FISH_A_SQUARE = 12.0  # in a square as wide as a thin strip is tall
PADDING = 4 * LANES

X, Y, HEADING_X, HEADING_Y, SHRINK, NORTH_X, NORTH_Y, ROWS = range(8)
"""The rows of `Strips.fish`. X and Y are whole grains from the group's corner."""

STRIP = np.dtype(
    [
        *((name, np.int64) for name in ("first", "end", "first_block", "group", "crowded")),
        *((name, float) for name in ("south", "north", "west", "bins_a_grain")),
    ]
)


def vector_kernel(function: Any) -> Any:
    """A kernel that Python calls, and that works in lanes."""
    return cached(numba.njit, function, variant=VARIANT, nogil=True, _nrt=False)


class Unsorted(NamedTuple):
    """Fish of different `groups` are never neighbours."""

    points: np.ndarray  # complex, on the chart
    headings: np.ndarray  # complex64: east + i north
    numbers: np.ndarray  # int32
    groups: np.ndarray  # int32


class Strips(NamedTuple):
    """Each strip is cut into blocks, of as many fish as there are lanes."""

    strips: np.ndarray  # STRIP, by group and from south to north
    strip_of: np.ndarray  # [block]
    corners: np.ndarray  # complex [group]
    grains: np.ndarray  # [group]: metres of the plane
    fish: np.ndarray  # float32 [row, place]
    along: np.ndarray  # its row X, as int32
    numbers: np.ndarray  # int32 [place]
    bins: np.ndarray  # int32 [place + strip]: where each of a strip's even bins starts; one bin a fish


def sort_into_strips(fish: Unsorted, radius: float) -> Strips:
    """Headings are left as east and north, and the rows after them are not filled."""
    keys = np.empty(len(fish.points), np.uint64)
    if (last := fish.numbers.max()) >= MOST_FISH:
        raise InputError(f"At most {MOST_FISH:,} fish can school at once. Lower release.count.")
    by_number = np.empty((last + 1, 4), np.int32)
    starts, corners, grains, heights = _fill_keys(*fish, radius, keys, by_number)
    for first, end in pairwise(starts.tolist()):
        keys[first:end].sort()
    strips, strip_of = _divide(keys, starts, heights, by_number)
    rows = np.empty((ROWS, len(keys) + PADDING), np.int32)
    table = rows.view(np.float32)
    numbers = np.empty(len(keys) + LANES, np.int32)
    numbers[len(keys) :] = last
    _lay_out(keys, by_number.view(np.float32), table, numbers, numbers.view(np.float32))
    bins = np.empty(len(keys) + len(strips), np.int32)
    _index(strips, rows, bins)
    return Strips(strips, strip_of, corners, grains, table, rows[X], numbers[: len(keys)], bins)


@kernel
def _bound(points: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each group will start in the order, and the corner and the size of its box."""
    count = groups.max() + 1
    starts = np.zeros(count + 1, np.int64)
    low, high = np.zeros(count, np.complex128), np.zeros(count, np.complex128)
    first = 0
    while first < len(points):
        group = groups[first]
        end = first
        if not starts[group + 1]:
            low[group] = high[group] = points[first]
        west = low[group].real
        south = low[group].imag
        east = high[group].real
        north = high[group].imag
        while end < len(points) and groups[end] == group:
            west, east = min(west, points[end].real), max(east, points[end].real)
            south, north = min(south, points[end].imag), max(north, points[end].imag)
            end += 1
        low[group], high[group] = complex(west, south), complex(east, north)
        starts[group + 1] += end - first
        first = end
    return np.cumsum(starts), low, high - low


@kernel
def _fill_keys(
    points: np.ndarray,
    headings: np.ndarray,
    numbers: np.ndarray,
    groups: np.ndarray,
    radius: float,
    keys: np.ndarray,
    by_number: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Gives each group's start among the keys, its corner, its grain, and its strips' height in grains."""
    starts, corners, sizes = _bound(points, groups)
    grains = np.empty(len(sizes))
    heights = np.empty(len(sizes))
    for group, size in enumerate(sizes):
        grains[group] = max(size.real, size.imag, radius) / (2**_PLACE_BITS - 1)
        scale = 1 + abs((corners[group] + size / 2) / DIAMETER) ** 2
        heights[group] = max(radius * scale / grains[group], 2 ** (_PLACE_BITS - _STRIP_BITS))
    filled = starts.copy()
    bits = headings.view(np.int32)
    index = 0
    while index < len(points):
        group = groups[index]
        corner = corners[group]
        per_metre = 1 / grains[group]
        per_height = 1 / heights[group]
        place = filled[group]
        while index < len(points) and groups[index] == group:
            number = np.uint32(numbers[index])
            x = int((points[index].real - corner.real) * per_metre)
            y = int((points[index].imag - corner.imag) * per_metre)
            by_number[number, X], by_number[number, Y] = x, y
            by_number[number, HEADING_X], by_number[number, HEADING_Y] = bits[2 * index], bits[2 * index + 1]
            where = int(y * per_height) << _ALONG_BITS | x >> _PLACE_BITS - _ALONG_BITS
            keys[np.uint64(place)] = where << _NUMBER_BITS | number
            place += 1
            index += 1
        filled[group] = place
    return starts, corners, grains, heights


@inlined
def _part(key: int, shift: int, bits: int) -> int:
    return np.int64(key) >> shift & 2**bits - 1


@kernel
def _divide(
    keys: np.ndarray, starts: np.ndarray, heights: np.ndarray, by_number: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The strips, without their boxes, and the strip of each block."""
    found = []
    for group, height in enumerate(heights):
        first = starts[group]
        while first < starts[group + 1]:
            count, crowding = _first_strip(keys[first : starts[group + 1]], height)
            if crowding < _CROWDED:
                found.append((first, group, False))
            else:
                south = _part(keys[first], _NUMBER_BITS + _ALONG_BITS, _STRIP_BITS) * height
                parts = round(math.sqrt(crowding / _FISH_A_SQUARE))
                for start in _thin(keys[first : first + count], by_number, south, height, parts):
                    found.append((first + start, group, True))
            first += count
    strips: Any = np.empty(len(found), STRIP)
    strip_of = np.empty(len(keys) // LANES + len(found), np.int32)
    block = 0
    for index, strip in enumerate(strips):
        strip.first, strip.group, strip.crowded = found[index]
        strip.end = found[index + 1][0] if index + 1 < len(found) else len(keys)
        strip.first_block = block
        block += (strip.end - strip.first + LANES - 1) // LANES
        strip_of[strip.first_block : block] = index
    return strips, strip_of[:block]


@inlined
def _first_strip(keys: np.ndarray, height: float) -> tuple[int, float]:
    """How many fish it has, and how many others share a fish's square of it, on average."""
    strip = _part(keys[0], _NUMBER_BITS + _ALONG_BITS, _STRIP_BITS)
    squares = SLACK / height
    count = before = pairs = 0
    square = -1
    while count < len(keys) and _part(keys[count], _NUMBER_BITS + _ALONG_BITS, _STRIP_BITS) == strip:
        last, square = square, int(_part(keys[count], _NUMBER_BITS, _ALONG_BITS) * squares)
        before = (before + 1) * (square == last)
        pairs += before
        count += 1
    return count, 2 * pairs / count


@kernel
def _thin(keys: np.ndarray, by_number: np.ndarray, south: float, height: float, parts: int) -> np.ndarray:
    """Sort a strip's keys into thinner strips, each still in order. Gives where those with any fish start."""
    part = np.empty(len(keys), np.uint32)
    starts = np.zeros(parts + 1, np.int64)
    for place in range(len(keys)):
        y = by_number[_part(keys[place], 0, _NUMBER_BITS), Y]
        part[place] = max(min(int((y - south) * (parts / height)), parts - 1), 0)
        starts[part[place] + 1] += 1
    used = starts[1:] > 0
    starts = np.cumsum(starts)
    filled = starts.copy()
    for place, key in enumerate(keys.copy()):
        keys[filled[part[place]]] = key
        filled[part[place]] += 1
    return starts[:-1][used]


@vector_kernel
def _lay_out(
    keys: np.ndarray, by_number: np.ndarray, fish: np.ndarray, numbers: np.ndarray, as_floats: np.ndarray
) -> None:
    """Fill the first four rows of `fish`, and `numbers`, which vectors can load only `as_floats`."""
    fish[:, len(keys) :] = 0
    for place in range(len(keys)):
        numbers[place] = _part(keys[place], 0, _NUMBER_BITS)
    for at in range(0, len(keys), LANES):
        offsets = float_bits(load(address(as_floats, 0), at)) * 4
        values = transposed(gather_quads((address(by_number, 0),), offsets)[0])
        for row in range(4):
            store(address(fish, row * fish.shape[1]), at, values[row])


@kernel
def _index(strips: np.ndarray, fish: np.ndarray, bins: np.ndarray) -> None:
    """Fill the strips' boxes and `bins`."""
    for index, strip in enumerate(strips):
        along = fish[X, strip.first : strip.end]
        across = fish[Y, strip.first : strip.end]
        west = along[0] & -SLACK
        bins_a_grain = len(along) / (along[-1] - west + SLACK)
        own = bins[strip.first + index : strip.end + index + 1]
        own[:] = strip.end
        south = north = across[0]
        for place in range(len(along) - 1, -1, -1):
            at = np.uint64(place)
            own[np.uint64(int(((along[at] & -SLACK) - west) * bins_a_grain))] = strip.first + place
            south, north = min(south, across[at]), max(north, across[at])
        start = own[-1]
        for each in range(len(along) - 1, -1, -1):
            own[np.uint64(each)] = start = min(start, own[np.uint64(each)])
        strip.south = south
        strip.north = north
        strip.west = west
        strip.bins_a_grain = bins_a_grain


@inlined
def first_from(found: Strips, index: int, x: float, late: bool) -> int:
    """A place in a strip: every fish before it is west of x or, if it may be `late`, none from it on is."""
    strip = found.strips[np.uint64(index)]
    x += SLACK if late else -SLACK
    count = strip.end - strip.first
    at = strip.first + index + int(min(max((x - strip.west) * strip.bins_a_grain, 0.0), count - 1.0))
    low, high = np.int64(found.bins[np.uint64(at)]), np.int64(found.bins[np.uint64(at + 1)])
    while high - low > LANES // 2:
        middle = (low + high) >> 1
        is_west = found.along[np.uint64(middle)] < x
        low, high = (middle + 1 if is_west else low), (high if is_west else middle)
    return int(high if late else low)
