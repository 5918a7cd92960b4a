"""The path of one step near a coast, a ground or the edge of the domain, followed cell by cell."""

import math

import numpy as np

from migrata.migration.engine.lanes import inline
from migrata.migration.engine.layout import ARRIVED, LAND, LEFT_DOMAIN, OUTSIDE, STRANDED, SWIMMING, Chart

MARGIN = 1e-3
"""Cells between a fish and the coast that stopped it, so that rounding never puts it ashore."""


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
def _entry(chart: Chart, patch: int, x: float, y: float, dx: float, dy: float) -> tuple[int, float]:
    """The ground that a straight piece of path first enters, or -1, and how far along the piece."""
    edges, first, end = chart.edges, chart.first_edges[patch], chart.first_edges[patch + 1]
    start, nudge = 0.0, 0.0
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
        start, nudge = crossing, MARGIN / (abs(dx) + abs(dy))
    return -1, 1.0


@inline
def _until_wall(offset: float, pace: float, node: int, nodes: int, periodic: bool) -> float:
    """The fraction of a step until the cell is left along one axis. The domain ends at its outer nodes."""
    if pace == 0:
        return math.inf
    at_edge = not periodic and node == (nodes - 1 if pace > 0 else 0)
    return max((math.copysign(0.0 if at_edge else 0.5, pace) - offset) / pace, 0.0)


@inline
def walk(
    chart: Chart, x: float, y: float, shift_x: float, shift_y: float, strands: bool, settles: bool
) -> tuple[float, float, int, int, float]:
    """Move a fish by a shift in cells. Gives its position, fate, ground and the fraction of the step used.

    A fish that meets land slides: it loses its motion into the coast until it reaches another cell.
    """
    rows, columns = chart.zones.shape
    column, row = int(x + 0.5), int(y + 0.5)
    x, y = x - column, y - row
    column = 0 if column == columns else column
    pace_x, pace_y, left, fate, ground = shift_x, shift_y, 1.0, SWIMMING, -1
    while fate == SWIMMING:
        until_x = _until_wall(x, pace_x, column, columns, chart.periodic)
        until_y = _until_wall(y, pace_y, row, rows, False)
        piece = min(until_x, until_y, left)
        if settles and chart.zones[row, column] > 0:
            ground, along = _entry(chart, chart.zones[row, column], x, y, pace_x * piece, pace_y * piece)
            piece, fate = piece * along, ARRIVED if ground >= 0 else SWIMMING
        x, y, left = x + pace_x * piece, y + pace_y * piece, left - piece
        if fate == ARRIVED or left <= 0:
            break
        sideways = until_x <= until_y
        step_x = (1 if pace_x > 0 else -1) if sideways else 0
        step_y = 0 if sideways else (1 if pace_y > 0 else -1)
        next_column, next_row = column + step_x, row + step_y
        if chart.periodic:
            next_column %= columns
        on_grid = 0 <= next_column < columns and 0 <= next_row < rows
        zone = chart.zones[next_row, next_column] if on_grid else OUTSIDE
        if zone >= 0:
            column, row, x, y = next_column, next_row, x - step_x, y - step_y
            pace_x, pace_y = shift_x, shift_y
            continue
        x, y = x - step_x * MARGIN, y - step_y * MARGIN
        pace_x, pace_y = (0.0, pace_y) if sideways else (pace_x, 0.0)
        if zone != LAND or strands:
            fate = STRANDED if zone == LAND else LEFT_DOMAIN
    # Stay inside the cell after rounding to float32.
    x, y = column + min(max(x, -0.499999), 0.499999), row + min(max(y, -0.499999), 0.499999)
    x = (x + columns) % columns if chart.periodic and x < 0 else x
    return max(x, 0.0), max(y, 0.0), fate, ground, 1 - left
