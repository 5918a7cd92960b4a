"""The shore as straight walls with the sea on their left, and the shadows that those cast."""

from typing import NamedTuple

import numpy as np

from migrata.core.compiling import inlined
from migrata.migration.engine.vectors.lanes import Floats, absolute, any_lane, clamp, least, most, where

_FEWEST_IN_A_LEAF = 4
_GRAZING = 1e-3  # m2, so that no sight slips between two walls that meet


class Shore(NamedTuple):
    """A binary tree of boxes. Its root is node 1, and the halves of node n are 2n and 2n + 1."""

    boxes: np.ndarray  # [node, 4]: the x and y of its middle, and half its width and height
    walls: np.ndarray  # complex [leaf, wall, start or end]


class Box(NamedTuple):
    """Its middle, from the fish in each lane, and its size."""

    x: Floats
    y: Floats
    half_width: float
    half_height: float


def shore_of(start: np.ndarray, end: np.ndarray) -> Shore:
    if not len(start):
        return Shore(np.zeros((0, 4)), np.zeros((0, 0, 2), complex))
    levels = max(len(start) // _FEWEST_IN_A_LEAF, 1).bit_length()
    leaves = 2 ** (levels - 1)
    walls = np.resize(np.column_stack([start, end]), (-(-len(start) // leaves) * leaves, 2))
    boxes = [np.zeros((1, 4))]
    for level in range(levels):
        walls = walls.reshape(2**level, -1, 2)
        low = np.column_stack([walls.real.min(axis=(1, 2)), walls.imag.min(axis=(1, 2))])
        size = np.column_stack([walls.real.max(axis=(1, 2)), walls.imag.max(axis=(1, 2))]) - low
        boxes.append(np.hstack([low + size / 2, size / 2]))
        along = np.where(size[:, :1] > size[:, 1:], walls[..., 0].real, walls[..., 0].imag)
        walls = np.take_along_axis(walls, along.argpartition(along.shape[1] // 2)[..., None], axis=1)
    return Shore(np.vstack(boxes), np.ascontiguousarray(walls))


@inlined
def squared_gap(box: Box) -> Floats:
    """From each lane to the nearest point of the box."""
    x = most(absolute(box.x) - box.half_width, 0.0)
    y = most(absolute(box.y) - box.half_height, 0.0)
    return x * x + y * y


@inlined
def walls_near(
    shore: Shore, origin: complex, x: Floats, y: Floats, reach: Floats, near: np.ndarray
) -> tuple[int, bool]:
    """Put in `near`, from the origin, the walls that face some lane from within the root of its `reach`.

    Gives their count, and whether any lane is behind such a wall. Only one that is can be hidden at all.
    """
    boxes, leaves = shore.boxes, len(shore.walls)
    count, shaded = 0, False
    node = min(leaves, 1)
    while node:
        middle = complex(boxes[node, 0], boxes[node, 1]) - origin
        if any_lane(
            squared_gap(Box(middle.real - x, middle.imag - y, boxes[node, 2], boxes[node, 3])) <= reach
        ):
            if node < leaves:
                node *= 2
                continue
            for wall in range(shore.walls.shape[1]):
                start, end = shore.walls[node - leaves, wall, 0], shore.walls[node - leaves, wall, 1]
                near[count, 0], near[count, 1] = start.real - origin.real, start.imag - origin.imag
                near[count, 2], near[count, 3] = end.real - origin.real, end.imag - origin.imag
                gap, facing = _gap_to_wall(near[count, 0] - x, near[count, 1] - y, end - start)
                shaded |= any_lane((gap <= reach) & (facing <= 0.0))
                count += any_lane((gap <= reach) & (facing > 0.0))
        while node % 2:
            node //= 2
        node += node > 0
    return count, shaded


@inlined
def _gap_to_wall(x: Floats, y: Floats, along: complex) -> tuple[Floats, Floats]:
    """The square distance to a wall that starts at x and y, and a number that is above 0 on its sea side."""
    way = clamp((x * along.real + y * along.imag) * (-1 / (along.real**2 + along.imag**2)), 0.0, 1.0)
    gap_x, gap_y = x + way * along.real, y + way * along.imag
    return gap_x * gap_x + gap_y * gap_y, x * along.imag - y * along.real


@inlined
def shadow(near: np.ndarray, wall: int, x: Floats, y: Floats, box: Box) -> tuple[Floats, Floats]:
    """Two numbers: above 0 where the wall hides the whole box from a lane, and where it may hide a part.

    A shadow lies beyond the wall's line, and between the rays through its two ends.
    """
    start_x, start_y = near[wall, 0] - x, near[wall, 1] - y
    end_x, end_y = near[wall, 2] - x, near[wall, 3] - y
    along_x, along_y = end_x - start_x, end_y - start_y
    facing = start_x * along_y - start_y * along_x
    beyond = box.x * along_y - box.y * along_x - facing
    after_start = start_x * box.y - start_y * box.x + _GRAZING
    before_end = box.x * end_y - box.y * end_x + _GRAZING
    slacks = _slack(along_x, along_y, box), _slack(start_x, start_y, box), _slack(end_x, end_y, box)
    whole = least(least(beyond - slacks[0], after_start - slacks[1]), before_end - slacks[2])
    part = least(least(beyond + slacks[0], after_start + slacks[1]), before_end + slacks[2])
    return where(facing > 0.0, whole, 0.0), where(facing > 0.0, part, 0.0)


@inlined
def _slack(x: Floats, y: Floats, box: Box) -> Floats:
    """The most by which a vector's cross product differs between the box's middle and a corner."""
    return absolute(x) * box.half_height + absolute(y) * box.half_width
