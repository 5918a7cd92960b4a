"""The shore as straight walls with the sea on their left, and the shadows that those cast."""

from typing import NamedTuple

import numpy as np

from migrata.core.compiling import inlined
from migrata.migration.engine.vectors.lanes import Floats, absolute, any_lane, clamp, least, most, where
from migrata.migration.grounds.edges import Edges, box_after

_GRAZING = 1e-3  # m2, so that no sight slips between two walls that meet


class Patch(NamedTuple):
    """Its middle, from the fish in each lane, and its size."""

    x: Floats
    y: Floats
    half_width: float
    half_height: float


@inlined
def squared_gap(patch: Patch) -> Floats:
    """From each lane to the nearest point of the patch."""
    x = most(absolute(patch.x) - patch.half_width, 0.0)
    y = most(absolute(patch.y) - patch.half_height, 0.0)
    return x * x + y * y


@inlined
def walls_near(
    walls: Edges, origin: complex, x: Floats, y: Floats, reach: Floats, near: np.ndarray
) -> tuple[int, bool]:
    """Put in `near`, from the origin, the walls that face some lane from within the root of its `reach`.

    Gives their count, and whether any lane is behind such a wall. Only one that is can be hidden at all.
    """
    boxes = walls.boxes
    edges = walls.edges
    leaves = len(boxes) // 2
    count = 0
    shaded = False
    patch = min(len(edges), 1)
    while patch:
        gap_x = most(most(boxes[patch, 0] - origin.real - x, x - (boxes[patch, 2] - origin.real)), 0.0)
        gap_y = most(most(boxes[patch, 1] - origin.imag - y, y - (boxes[patch, 3] - origin.imag)), 0.0)
        is_near = any_lane(gap_x * gap_x + gap_y * gap_y <= reach)
        if is_near and patch >= leaves:
            start = complex(edges[patch - leaves, 0], edges[patch - leaves, 1]) - origin
            end = complex(edges[patch - leaves, 2], edges[patch - leaves, 3]) - origin
            near[count, 0], near[count, 1] = start.real, start.imag
            near[count, 2], near[count, 3] = end.real, end.imag
            gap, facing = _gap_to_wall(start.real - x, start.imag - y, end - start)
            shaded |= any_lane((gap <= reach) & (facing <= 0.0))
            count += any_lane((gap <= reach) & (facing > 0.0))
        patch = 2 * patch if is_near and patch < leaves else box_after(patch)
    return count, shaded


@inlined
def _gap_to_wall(x: Floats, y: Floats, along: complex) -> tuple[Floats, Floats]:
    """The square distance to a wall that starts at x and y, and a number that is above 0 on its sea side."""
    way = clamp((x * along.real + y * along.imag) * (-1 / (along.real**2 + along.imag**2)), 0.0, 1.0)
    gap_x, gap_y = x + way * along.real, y + way * along.imag
    return gap_x * gap_x + gap_y * gap_y, x * along.imag - y * along.real


@inlined
def shadow(near: np.ndarray, wall: int, x: Floats, y: Floats, patch: Patch) -> tuple[Floats, Floats]:
    """Two numbers: above 0 where the wall hides the whole patch from a lane, and where it may hide a part.

    A shadow lies beyond the wall's line, and between the rays through its two ends.
    """
    start_x, start_y = near[wall, 0] - x, near[wall, 1] - y
    end_x, end_y = near[wall, 2] - x, near[wall, 3] - y
    along_x, along_y = end_x - start_x, end_y - start_y
    facing = start_x * along_y - start_y * along_x
    beyond = patch.x * along_y - patch.y * along_x - facing
    after_start = start_x * patch.y - start_y * patch.x + _GRAZING
    before_end = patch.x * end_y - patch.y * end_x + _GRAZING
    slacks = _slack(along_x, along_y, patch), _slack(start_x, start_y, patch), _slack(end_x, end_y, patch)
    whole = least(least(beyond - slacks[0], after_start - slacks[1]), before_end - slacks[2])
    part = least(least(beyond + slacks[0], after_start + slacks[1]), before_end + slacks[2])
    return where(facing > 0.0, whole, 0.0), where(facing > 0.0, part, 0.0)


@inlined
def _slack(x: Floats, y: Floats, patch: Patch) -> Floats:
    """The most by which a vector's cross product differs between the patch's middle and a corner."""
    return absolute(x) * patch.half_height + absolute(y) * patch.half_width
