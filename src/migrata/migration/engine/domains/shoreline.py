"""Where a path meets the user's own shoreline, and how it goes on. Points and vectors are complex numbers."""

import math
from typing import NamedTuple

import numpy as np

from migrata.migration.engine.vectors.lanes import inline, subroutine
from migrata.migration.grounds.edges import box_after
from migrata.migration.grounds.shore import Shore

MOST_MEETINGS, MOST_ON_THE_SPOT = 2000, 6
"""With the shoreline in one move, and in a row without getting anywhere; after which a fish stays put."""
_SPOT = 10  # margins across


class Meeting(NamedTuple):
    way: float  # the share of the path that is clear, or infinity
    seaward: complex  # a unit vector
    start: complex  # from the place of meeting to the edge's two ends
    end: complex


NO_MEETING = Meeting(math.inf, 0j, 0j, 0j)


@inline
def dot(first: complex, second: complex) -> float:
    return first.real * second.real + first.imag * second.imag


@inline
def _may_cross(boxes: np.ndarray, box: int, place: complex, path: complex, margin: float) -> bool:
    """Whether a path comes within a margin of a box: along x, along y, and across the path."""
    wide = (boxes[box, 2] - boxes[box, 0]) / 2 + margin
    tall = (boxes[box, 3] - boxes[box, 1]) / 2 + margin
    x = (boxes[box, 2] + boxes[box, 0] - path.real) / 2 - place.real
    y = (boxes[box, 3] + boxes[box, 1] - path.imag) / 2 - place.imag
    overlaps = (abs(x) <= wide + abs(path.real) / 2) & (abs(y) <= tall + abs(path.imag) / 2)
    return overlaps & (abs(x * path.imag - y * path.real) <= wide * abs(path.imag) + tall * abs(path.real))


@subroutine
def meet(shore: Shore, origin: complex, place: complex, path: complex) -> Meeting:
    """The first edge that a straight path, from a `place` off an `origin`, comes within the margin of."""
    boxes, edges = shore.tree
    leaves = len(boxes) // 2
    margin = shore.margin
    here = origin + place
    clear = path  # the part of it that is not yet known to be barred
    first = NO_MEETING
    box = 1
    while box:
        if _may_cross(boxes, box, here, clear, 2 * margin):
            if box < leaves:
                box *= 2
                continue
            start = complex(edges[box - leaves, 0], edges[box - leaves, 1]) - origin - place
            end = complex(edges[box - leaves, 2], edges[box - leaves, 3]) - origin - place
            way, seaward = _approach(start, end, path, margin)
            if way < first.way or (way == first.way <= 1 and dot(path, seaward - first.seaward) < 0):
                clear = path * way
                first = Meeting(way, seaward, start - clear, end - clear)
        box = box_after(box)
    return first


@inline
def has_edges(shore: Shore) -> bool:
    return len(shore.tree.edges) > 0


@inline
def is_clear(shore: Shore, origin: complex, place: complex, path: complex) -> bool:
    return not has_edges(shore) or meet(shore, origin, place, path).way > 1


@inline
def stand_off(shore: Shore, origin: complex, place: complex, meeting: Meeting) -> complex:
    """A nudge out to the margin, for a fish that came in round an edge's end."""
    short = shore.margin + dot(meeting.start, meeting.seaward)
    nudge = meeting.seaward * short
    return nudge if short > shore.margin / 2 and is_clear(shore, origin, place, nudge) else 0j


@inline
def has_left(shore: Shore, spot: complex, place: complex) -> bool:
    return dot(place - spot, place - spot) > (_SPOT * shore.margin) ** 2


@inline
def _approach(start: complex, end: complex, path: complex, margin: float) -> tuple[float, complex]:
    """When a path from 0 enters the strip round an edge while closing on it, and the normal on its side."""
    length = math.sqrt(dot(end - start, end - start))
    along = (end - start) * (1 / length)
    seaward = along * (1j if dot(start, along * 1j) <= 0 else -1j)
    gap = -dot(start, seaward)
    closing = -dot(path, seaward)
    if not closing > 1e-9 * (abs(path.real) + abs(path.imag)):
        return math.inf, seaward
    pace = dot(path, along) + 1e-300
    at_start = (dot(start, along) - margin) / pace
    at_end = (dot(start, along) + length + margin) / pace
    enters = max((gap - margin) / closing, min(at_start, at_end), 0.0)
    leaves = min(gap / closing, max(at_start, at_end), 1.0)
    return enters if enters <= leaves else math.inf, seaward


@inline
def glance(
    meeting: Meeting, shift: complex, kick: complex, aspect: float, margin: float
) -> tuple[complex, complex, complex, float]:
    """The shift and the kick once that is reflected; the pace from there; and for how long that slides.

    Angles are those on the Earth, where a step along y is `aspect` times as long as one along x.
    """
    seaward = meeting.seaward
    away = complex(seaward.real * aspect * aspect, seaward.imag)
    away *= 1 / dot(away, seaward)
    rebound = away * (2 * max(-dot(kick, seaward), 0.0))
    shift += rebound
    if dot(shift, seaward) >= 0:
        return shift, kick + rebound, shift, math.inf
    along = seaward * 1j
    speed = dot(shift - away * dot(shift, seaward), along)
    # A little past the edge's end, so that it is clear of it when it goes on.
    ahead = max(dot(meeting.start, along) / speed, dot(meeting.end, along) / speed, 0.0)
    return shift, kick + rebound, along * speed, ahead + 2 * margin / abs(speed) if speed else 2.0
