"""The path of one step near a coast, a ground or the open rim of a mesh, followed triangle by triangle.

Points and vectors of the plane are complex numbers.
"""

import math

from migrata.migration.engine.declarations import ARRIVED, AT_UNSURE_RIM, LEFT_DOMAIN, STRANDED, SWIMMING
from migrata.migration.engine.domains.coast import MARGIN, Tide, entry, is_dry
from migrata.migration.engine.domains.shoreline import (
    MOST_MEETINGS,
    MOST_ON_THE_SPOT,
    NO_MEETING,
    dot,
    glance,
    has_edges,
    has_left,
    is_clear,
    meet,
    stand_off,
)
from migrata.migration.engine.vectors.lanes import inline
from migrata.migration.grounds.on_mesh import UNSURE, Shores
from migrata.ocean.domains.mesh import OPEN

_MOST_TURNS = 200  # at the coast in one step, after which the fish stays in its corner
_DRY = -4  # what lies across a side, beside COAST, OPEN and UNSURE


@inline
def _cross(first: complex, second: complex) -> float:
    return first.real * second.imag - first.imag * second.real


@inline
def _side(shores: Shores, triangle: int, side: int) -> tuple[complex, complex, complex]:
    """Where a side starts, and the vectors from there to its end and to the corner that faces it."""
    start = shores.points[shores.triangles[triangle, side + 1 if side < 2 else 0]]
    end = shores.points[shores.triangles[triangle, side - 1 if side else 2]]
    return start, end - start, shores.points[shores.triangles[triangle, side]] - start


@inline
def _across(shores: Shores, tide: Tide, triangle: int, side: int) -> int:
    beyond = shores.neighbours[triangle, side] + 0
    return _DRY if beyond >= 0 and is_dry(tide, beyond) else beyond


@inline
def _exit(
    shores: Shores, tide: Tide, triangle: int, place: complex, pace: complex, beside: int
) -> tuple[int, float]:
    """The side that a path meets first, other than the one it is `beside`, and after what part of a step."""
    first, until = -1, math.inf
    for side in range(3):
        start, along, apex = _side(shores, triangle, side)
        closing = -_cross(along, pace)
        if closing > 0 and 3 * triangle + side != beside:
            margin = MARGIN * _cross(along, apex) if _across(shores, tide, triangle, side) < 0 else 0.0
            time = max(_cross(along, place - start) - margin, 0.0) / closing
            if time < until:
                first, until = side, time
    return first, until


@inline
def walk(
    shores: Shores,
    tide: Tide,
    triangle: int,
    place: complex,
    shift: complex,
    kick: complex,
    strands: bool,
    settles: bool,
) -> tuple[int, complex, int, int, float, complex]:
    """Move a fish by a shift. Gives its triangle, place, fate, ground, the share of the step used, and kick.

    At the coast the kick, which is part of the shift, is reflected. If that still leads ashore the fish
    slides: it loses its motion into the coast as far as the end of that side. Dry ground is such a coast,
    but strands nothing.
    """
    pace, left, fate, ground, turns = shift, 1.0, SWIMMING, -1, 0
    wall, beside, sliding = 0j, -1, math.inf  # the side along which it slides, and for how long still
    shore = shores.shore
    meetings = on_the_spot = 0  # with the user's shoreline
    spot = 0j
    while (
        fate == SWIMMING
        and turns < _MOST_TURNS
        and meetings < MOST_MEETINGS
        and on_the_spot < MOST_ON_THE_SPOT
    ):
        side, until = _exit(shores, tide, triangle, place, pace, beside)
        piece, patch = min(until, sliding, left), shores.patches[triangle]
        meeting = NO_MEETING
        if patch > 0 and has_edges(shore):
            meeting = meet(shore, 0j, place, pace * piece)
            piece *= min(meeting.way, 1.0)
        if settles and patch > 0:
            first, end, unit = shores.first_edges[patch], shores.first_edges[patch + 1], 1 / shores.unit
            start, path = place * unit, pace * (piece * unit)
            ground, way = entry(shores.edges, first, end, start.real, start.imag, path.real, path.imag)
            piece, fate = piece * way, ARRIVED if ground >= 0 else SWIMMING
        place, left, sliding = place + pace * piece, left - piece, sliding - piece
        if fate == ARRIVED or left <= 0:
            break
        if meeting.way <= 1:
            place += stand_off(shore, 0j, place, meeting)
            if has_left(shore, spot, place):
                spot, on_the_spot = place, 0
            shift, kick, pace, sliding = glance(meeting, shift, kick, 1.0, shore.margin)
            wall, beside = 0j, -1
            meetings, on_the_spot = meetings + 1, on_the_spot + 1
            fate = STRANDED if strands else SWIMMING
            continue
        if sliding <= 0:
            pace, wall, beside, sliding = shift, 0j, -1, math.inf
            continue
        beyond = _across(shores, tide, triangle, side)
        if beyond >= 0:
            triangle = beyond
            continue
        start, along, apex = _side(shores, triangle, side)
        height = _cross(along, place - start) / _cross(along, apex)
        if height < MARGIN / 2:  # it came in close by a corner
            inward = (start + (along + apex) * (1 / 3) - place) * ((MARGIN - height) / (1 / 3 - height))
            place += inward if is_clear(shore, 0j, place, inward) else 0j
        if beyond == UNSURE:
            return triangle, place, AT_UNSURE_RIM, ground, 1 - left, kick
        if beyond == OPEN or (strands and beyond != _DRY):
            return triangle, place, LEFT_DOMAIN if beyond == OPEN else STRANDED, ground, 1 - left, kick
        seaward, turns = 1j * along * (1 / abs(along)), turns + 1
        rebound = seaward * (2 * max(-dot(kick, seaward), 0.0))
        shift, kick = shift + rebound, kick + rebound
        pace, earlier, wall, beside, sliding = shift, wall, 0j, -1, math.inf
        if dot(shift, seaward) < 0:
            pace, wall, beside = shift - seaward * dot(shift, seaward), along, 3 * triangle + side
            if _cross(earlier, pace) < 0 and not rebound:
                break  # each of two sides sends it into the other
            far_end = start + along if dot(pace, along) > 0 else start
            # A little past the end, so that it is clear of this side when it goes on.
            sliding = (abs(dot(far_end - place, along)) / abs(along) + MARGIN * abs(along)) / abs(pace)
    return triangle, place, fate, ground, 1 - left if fate else 1.0, kick
