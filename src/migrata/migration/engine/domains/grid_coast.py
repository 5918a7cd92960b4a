"""The path of one step near a coast, a ground or the edge of a grid, followed cell by cell."""

import math

from migrata.migration.engine.declarations import ARRIVED, LEFT_DOMAIN, STRANDED, SWIMMING
from migrata.migration.engine.domains.coast import MARGIN, Tide, entry, is_dry
from migrata.migration.engine.domains.fold import is_copy, mirrored
from migrata.migration.engine.domains.shoreline import (
    MOST_MEETINGS,
    MOST_ON_THE_SPOT,
    NO_MEETING,
    glance,
    has_edges,
    has_left,
    is_clear,
    meet,
    stand_off,
)
from migrata.migration.engine.vectors.lanes import inline
from migrata.migration.grounds.on_grid import LAND, OUTSIDE, Coast


@inline
def _until_wall(offset: float, pace: float, node: int, nodes: int, periodic: bool) -> float:
    """The fraction of a step until the cell is left along one axis. The domain ends at its outer nodes."""
    if pace == 0:
        return math.inf
    at_edge = not periodic and node == (nodes - 1 if pace > 0 else 0)
    return max((math.copysign(0.0 if at_edge else 0.5, pace) - offset) / pace, 0.0)


@inline
def _in_cell(offset: float) -> float:
    """It stays inside the cell as a float32, and adds exactly to the cell's number in any crop."""
    return math.floor(min(max(offset, -0.499999), 0.499999) * 2.0**32 + 0.5) * 2.0**-32


@inline
def _rebound(shift: float, kick: float, into: int) -> tuple[float, float, float]:
    """Along the axis that meets a wall: the new shift and kick, and the pace beside that wall."""
    if kick * into > 0:
        shift, kick = shift - 2 * kick, -kick
    return shift, kick, 0.0 if shift * into > 0 else shift


@inline
def walk(
    coast: Coast,
    tide: Tide,
    x: float,
    y: float,
    shift_x: float,
    shift_y: float,
    kick_x: float,
    kick_y: float,
    strands: bool,
    settles: bool,
) -> tuple[float, float, int, int, float, float, float]:
    """Move a fish by a shift in cells. Gives its place, fate, ground, the share of the step used, and kick.

    At the coast the kick, which is part of the shift, is reflected. If that still leads ashore the fish
    slides: it loses its motion into the coast until it reaches another cell. Dry ground is such a
    coast, but strands nothing. Along a shoreline it slides from edge to edge.
    """
    rows, columns = coast.zones.shape
    column, row = int(x + 0.5), int(y + 0.5)
    x, y = x - column, y - row
    column = 0 if column == columns else column
    pace_x, pace_y, left, fate, ground = shift_x, shift_y, 1.0, SWIMMING, -1
    shore = coast.shore
    sliding = math.inf  # for how long still, along the user's shoreline
    meetings = on_the_spot = 0
    spot = 0j
    has_fold = coast.fold.y_sum < 2 * rows
    turned = False  # whether it has come to the other side of that
    while fate == SWIMMING and meetings < MOST_MEETINGS and on_the_spot < MOST_ON_THE_SPOT:
        until_x = _until_wall(x, pace_x, column, columns, coast.periodic)
        until_y = _until_wall(y, pace_y, row, rows, has_fold and pace_y > 0)
        piece, patch = min(until_x, until_y, left, sliding), coast.zones[row, column]
        meeting = NO_MEETING
        if patch > 0 and has_edges(shore):
            meeting = meet(shore, complex(column, row), complex(x, y), complex(pace_x, pace_y) * piece)
            piece *= min(meeting.way, 1.0)
        if settles and patch > 0:
            first, end = coast.first_edges[patch], coast.first_edges[patch + 1]
            ground, along = entry(coast.edges, first, end, x, y, pace_x * piece, pace_y * piece)
            piece, fate = piece * along, ARRIVED if ground >= 0 else SWIMMING
        x, y, left = x + pace_x * piece, y + pace_y * piece, left - piece
        if fate == ARRIVED or left <= 0:
            break
        sliding -= piece
        if meeting.way <= 1:
            nudge = stand_off(shore, complex(column, row), complex(x, y), meeting)
            x, y = x + nudge.real, y + nudge.imag
            if has_left(shore, spot, complex(x, y)):
                spot, on_the_spot = complex(x, y), 0
            aspect = coast.aspects[row, column]
            shift, kick, pace, sliding = glance(
                meeting, complex(shift_x, shift_y), complex(kick_x, kick_y), aspect, shore.margin
            )
            shift_x, shift_y, pace_x, pace_y = shift.real, shift.imag, pace.real, pace.imag
            kick_x, kick_y = kick.real, kick.imag
            meetings, on_the_spot = meetings + 1, on_the_spot + 1
            fate = STRANDED if coast.shore_strands else SWIMMING
            continue
        if sliding <= 0:
            pace_x, pace_y, sliding = shift_x, shift_y, math.inf
            continue
        sideways = until_x <= until_y
        step_x = (1 if pace_x > 0 else -1) if sideways else 0
        step_y = 0 if sideways else (1 if pace_y > 0 else -1)
        next_column, next_row = column + step_x, row + step_y
        if coast.periodic:
            next_column %= columns
        crosses_fold = has_fold and is_copy(coast.fold, next_column, next_row, columns)
        if crosses_fold:
            next_column, next_row = mirrored(coast.fold, next_column, next_row, columns)
        on_grid = 0 <= next_column < columns and 0 <= next_row < rows
        zone = coast.zones[next_row, next_column] if on_grid else OUTSIDE
        if zone >= 0 and not is_dry(tide, next_row * (columns + coast.periodic) + next_column):
            column, row, x, y = next_column, next_row, x - step_x, y - step_y
            if sliding == math.inf:
                pace_x, pace_y = shift_x, shift_y
            if crosses_fold:
                x, y = -x, -y
                pace_x, pace_y = -pace_x, -pace_y
                shift_x, shift_y = -shift_x, -shift_y
                kick_x, kick_y = -kick_x, -kick_y
                turned = not turned
            continue
        if is_clear(shore, complex(column, row), complex(x, y), complex(step_x, step_y) * -MARGIN):
            x, y = x - step_x * MARGIN, y - step_y * MARGIN
        meetings += has_edges(shore)
        if sideways:
            shift_x, kick_x, pace_x = _rebound(shift_x, kick_x, step_x)
        else:
            shift_y, kick_y, pace_y = _rebound(shift_y, kick_y, step_y)
        if zone == OUTSIDE or (zone == LAND and strands):
            fate = STRANDED if zone == LAND else LEFT_DOMAIN
    if turned:  # the rest of the step takes the move along the axes with which it began
        column, row = mirrored(coast.fold, column, row, columns)
        x, y = -x, -y
        kick_x, kick_y = -kick_x, -kick_y
    x, y = column + _in_cell(x), row + _in_cell(y)
    x = (x + columns) % columns if coast.periodic and x < 0 else x
    return max(x, 0.0), max(y, 0.0), fate, ground, 1 - left if fate else 1.0, kick_x, kick_y
