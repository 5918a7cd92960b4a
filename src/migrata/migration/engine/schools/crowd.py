"""All the fish at one moment, made ready to be searched a block at a time."""

from typing import Any, NamedTuple

import numpy as np

from migrata.migration.engine.schools.chart import DIAMETER, Chart
from migrata.migration.engine.schools.strips import (
    HEADING_X,
    HEADING_Y,
    NORTH_X,
    NORTH_Y,
    SHRINK,
    SLACK,
    Strips,
    Unsorted,
    X,
    Y,
    sort_into_strips,
    vector_kernel,
)
from migrata.migration.engine.schools.walls import walls_near
from migrata.migration.engine.vectors.access import address, load, store
from migrata.migration.engine.vectors.lanes import (
    LANES,
    Floats,
    Ints,
    Pointer,
    float_bits,
    inline,
    present,
    sqrt,
    to_floats,
    where,
)
from migrata.migration.grounds.edges import Edges

_ROUNDING = 1e-5  # of a square distance in float32


class Crowd(NamedTuple):
    strips: Strips
    walls: Edges
    radius: float
    coastal: np.ndarray  # bool [block]: whether any wall faces it
    shaded: np.ndarray  # [block + 1]: how many before it have a fish behind a wall
    running: np.ndarray  # [place + strip, X to HEADING_Y]: sums over the places before, in a crowded strip

    @property
    def headings(self) -> np.ndarray:
        """x + iy, by place."""
        x, y = self.strips.fish[[HEADING_X, HEADING_Y], : len(self.strips.numbers)]
        return x + 1j * y


def crowd_of(chart: Chart, fish: Unsorted, radius: float) -> Crowd:
    found = sort_into_strips(fish, radius)
    blocks = len(found.strip_of)
    coastal = np.zeros(blocks, bool)
    shaded = np.zeros(blocks + 1, np.int64)
    running = np.empty((len(found.bins), 4))
    crowd = Crowd(found, chart.walls, radius, coastal, shaded, running)
    _prepare(crowd, chart.pole, np.empty((chart.walls.edges.shape[0] + 1, 4), np.float32))
    return crowd


class Lookout(NamedTuple):
    """A block's fish: `size` from the place `first`, at `x` and `y` metres of the plane from their origin.

    The plane's `scale` is not quite the same at another fish. So a true metre is surely more than a square
    distance of `sure` and less than one of `reach`; or between `least_grains` and `most_grains` in any lane.
    """

    first: int
    size: int
    origin: complex
    origin_x: int  # grains, as are the four sides of the block's box
    origin_y: int
    grain: float
    west: float
    east: float
    south: float
    north: float
    x: Floats
    y: Floats
    grains_x: Ints  # from the group's corner
    grains_y: Ints
    scale: Floats
    sure: Floats
    reach: Floats
    least_grains: float
    most_grains: float


@inline
def lookout(crowd: Crowd, block: int) -> Lookout:
    strips = crowd.strips
    strip = strips.strips[np.uint64(strips.strip_of[block])]
    first = strip.first + (block - strip.first_block) * LANES
    count = min(strip.end - first, LANES)
    own = address(strips.fish, first)
    across = strips.fish.shape[1]
    here = present(0, count)
    grain = strips.grains[np.uint64(strip.group)]
    origin_x, origin_y = int(np.int64(strips.along[np.uint64(first)])), int(strip.south)
    origin = strips.corners[np.uint64(strip.group)] + complex(origin_x * grain, origin_y * grain)
    # Spare lanes look from the block's first fish.
    grains_x = float_bits(where(here, load(own, X * across), own[X * across]))
    grains_y = float_bits(where(here, load(own, Y * across), own[Y * across]))
    scale = 1.0 / where(here, load(own, SHRINK * across), own[SHRINK * across])
    west, east = origin_x - SLACK * 1.0, strips.along[np.uint64(first + count - 1)] + SLACK * 1.0
    # Over a small distance s, in diameters, the scale changes by a share of at most s.
    size = (east - west + strip.north - strip.south) * grain * (1 / DIAMETER)
    first_scale = 1.0 / own[SHRINK * across]
    greatest = first_scale * (1 + size) + size * size
    change = greatest * (crowd.radius * 1.5 / DIAMETER) + _ROUNDING
    return Lookout(
        first,
        count,
        origin,
        origin_x,
        origin_y,
        grain,
        west,
        east,
        strip.south,
        strip.north,
        to_floats(grains_x - origin_x) * grain,
        to_floats(grains_y - origin_y) * grain,
        grains_x,
        grains_y,
        scale,
        scale * scale * (1 - change),
        scale * scale * (1 + change),
        first_scale * max(1 - size, 0.0) * max(1 - change / 2, 0.0) * (1 / grain),
        greatest * (1 + change / 2) * (1 / grain),
    )


@vector_kernel
def _prepare(crowd: Crowd, pole: complex, near: np.ndarray) -> None:
    strips = crowd.strips
    across = strips.fish.shape[1]
    for index in range(len(strips.strips)):
        strip = strips.strips[index]
        for first in range(strip.first, strip.end, LANES):
            own = address(strips.fish, first)
            here = present(first, strip.end)
            _turn_into_plane(own, across, here, strips.corners[strip.group], strips.grains[strip.group], pole)
        if strip.crowded:
            _sum_along(crowd, index)
    for block in range(len(crowd.coastal) if len(crowd.walls.edges) else 0):
        fish = lookout(crowd, block)
        walls, shaded = walls_near(
            crowd.walls, fish.origin, fish.x, fish.y, fish.reach * crowd.radius**2, near
        )
        crowd.coastal[block] = walls > 0
        crowd.shaded[block + 1] = crowd.shaded[block] + shaded


@inline
def _turn_into_plane(
    own: Pointer, across: int, here: Any, corner: complex, grain: float, pole: complex
) -> None:
    """In diameters, north from a point p is along (pole - p)(1 + p conj(pole))."""
    x = to_floats(float_bits(load(own, X * across))) * (grain / DIAMETER) + corner.real / DIAMETER
    y = to_floats(float_bits(load(own, Y * across))) * (grain / DIAMETER) + corner.imag / DIAMETER
    store(own, SHRINK * across, 1.0 / (x * x + y * y + 1.0))
    pole_x, pole_y = pole.real / DIAMETER, pole.imag / DIAMETER
    to_x, to_y = pole_x - x + 1e-15, pole_y - y
    bend_x, bend_y = x * pole_x + y * pole_y + 1.0, y * pole_x - x * pole_y
    north_x, north_y = to_x * bend_x - to_y * bend_y, to_x * bend_y + to_y * bend_x
    per_length = 1.0 / sqrt(north_x * north_x + north_y * north_y)
    north_x, north_y = north_x * per_length, north_y * per_length
    east, north = load(own, HEADING_X * across), load(own, HEADING_Y * across)
    store(own, HEADING_X * across, where(here, north * north_x + east * north_y, east))
    store(own, HEADING_Y * across, where(here, north * north_y - east * north_x, north))
    store(own, NORTH_X * across, north_x)
    store(own, NORTH_Y * across, north_y)


@inline
def _sum_along(crowd: Crowd, index: int) -> None:
    strip = crowd.strips.strips[index]
    fish = crowd.strips.fish
    x = y = heading_x = heading_y = 0.0
    for place in range(strip.first, strip.end + 1):
        crowd.running[place + index, X] = x
        crowd.running[place + index, Y] = y
        crowd.running[place + index, HEADING_X] = heading_x
        crowd.running[place + index, HEADING_Y] = heading_y
        x += crowd.strips.along[place]
        y += np.float32(fish[Y, place]).view(np.int32)
        heading_x += fish[HEADING_X, place]
        heading_y += fish[HEADING_Y, place]
