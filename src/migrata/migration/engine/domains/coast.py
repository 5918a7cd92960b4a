"""What every domain does with a path near a coast or a ground."""

import math
from typing import NamedTuple

import numpy as np

from migrata.migration.engine.declarations import AT_HOLE, NO_HEADING
from migrata.migration.engine.planes import Plane, later, moment
from migrata.migration.engine.tile import Block
from migrata.migration.engine.vectors.lanes import Pointer, inline

MARGIN = 1e-3
"""Between a fish and the coast that stopped it, in the domain's units, so that rounding never beaches it."""


class Tide(NamedTuple):
    """Which cells are dry at the end of one fish's move: the first of each cell's pair, in two frames."""

    before: Pointer
    after: Pointer
    weight: float
    dries: bool  # whether any can be


@inline
def tide_for(fish: Block, flats: Plane, step: int) -> Tide:
    """`flats` has no levels where nothing dries."""
    when = moment(flats, step, 2)
    return Tide(when.before, when.after, later(fish, when), flats.levels > 0)


@inline
def is_dry(tide: Tide, cell: int) -> bool:
    return tide.dries and tide.before[2 * cell] * (1 - tide.weight) + tide.after[2 * cell] * tide.weight > 0.5


@inline
def cannot_move(fish: Block) -> bool:
    """Whether one fish has met its fate, or does so now for want of a current or a heading.

    For any other, `displace` sets `fate`, `ground` and the shift that was made, and cuts `seconds` short if
    its run ends on the way. It may enter a ground only if `may_settle`.
    """
    if not fish.fate and abs(fish.shift_x) + abs(fish.shift_y) < 1e6:
        return False
    headless = math.isnan(fish.swim_east + fish.swim_north) and not math.isnan(fish.sum_x + fish.sum_y)
    fish.fate = fish.fate or (NO_HEADING if headless else AT_HOLE)
    fish.seconds = fish.shift_x = fish.shift_y = 0.0
    return True


@inline
def _ground_at(edges: np.ndarray, first: int, end: int, x: float, y: float) -> int:
    """The first of a patch's grounds that holds the point, by the even-odd rule, or -1."""
    inside = False
    for k in range(first, end):
        x0, y0, x1, y1 = edges[k, 0], edges[k, 1], edges[k, 2], edges[k, 3]
        if (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0):
            inside = not inside
        if inside and (k + 1 == end or edges[k + 1, 4] != edges[k, 4]):
            return int(edges[k, 4])
    return -1


@inline
def entry(
    edges: np.ndarray, first: int, end: int, x: float, y: float, dx: float, dy: float
) -> tuple[int, float]:
    """The ground that a straight piece of path first enters, or -1, and how far along the piece.

    `edges[first:end]` are those of one patch: x and y of both ends, and the ground.
    """
    start, nudge, ground = 0.0, MARGIN / (abs(dx) + abs(dy)), _ground_at(edges, first, end, x, y)
    if ground >= 0:
        return ground, 0.0
    while start < 1:
        crossing = 1.0
        for k in range(first, end):
            to_x, to_y = edges[k, 0] - x, edges[k, 1] - y
            side_x, side_y = edges[k, 2] - edges[k, 0], edges[k, 3] - edges[k, 1]
            skew = dx * side_y - dy * side_x
            along = (to_x * side_y - to_y * side_x) / skew
            if start < along < crossing and 0 <= (to_x * dy - to_y * dx) / skew <= 1:
                crossing = along
        probe = start + min(nudge, (crossing - start) / 2)
        ground = _ground_at(edges, first, end, x + probe * dx, y + probe * dy)
        if ground >= 0:
            return ground, probe
        start = crossing
    return -1, 1.0
