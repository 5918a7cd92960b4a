"""The borders between nested models: moves end at them, and a fish that has crossed one is handed over.

A move is shortened beforehand, and never cut short by where its random part leads, so that dispersion passes
a border unhindered. Where the other model has land, the border is a coast.
"""

import math
from typing import NamedTuple

import numpy as np

from migrata.migration.engine.declarations import CROSSED, LEFT_DOMAIN, SWIMMING, process, state, working
from migrata.migration.engine.domains.domain import along_axes, squared_scale
from migrata.migration.engine.kernels import each_block, each_tile
from migrata.migration.engine.processes.body import set_row
from migrata.migration.engine.processes.dispersion import spreading
from migrata.migration.engine.processes.substeps import stop_after
from migrata.migration.engine.processes.touching import SPREADS, keep_within_the_gap
from migrata.migration.engine.step import DISPLACE, LIMIT, LIVE, SENSE, Step
from migrata.migration.engine.tile import ROW, Block, block, single
from migrata.migration.engine.vectors.lanes import (
    LANES,
    Pointer,
    absolute,
    any_lane,
    inline,
    sqrt,
    where,
)
from migrata.migration.grounds.edges import Edges, edges_of, nearest_edge
from migrata.migration.world import World

_PAST = 0.01  # of a side's length: how far across a border a move is aimed, or short of a wall
_AT_A_CORNER = 2.0  # sides' lengths, within which a fish that is nearest to a side's end may be across it
_BESIDE_A_SHORELINE = 0.1  # sides' lengths of dispersion in a move, since a skerry may lie unseen beyond
_WALL, _ENTRY = 4, 5


class Sides(NamedTuple):
    tree: Edges  # with each side's number in place of a size
    table: np.ndarray  # [side, 6]: x and y of both ends, and whether it is a wall and an entry


def _lacks_nests(world: World) -> str:
    return "" if world.nesting or len(world.ocean.models) > 1 else "nests. Add [[ocean.nests]]."


@process(
    state(
        "model",
        "1",
        "0 in the outer model, and higher in each finer nest",
        sensed=True,
        outcome=True,
        local=True,
    ),
    state("clear_of_borders", local=True),
    state("crossings", local=True),  # how often in this step it has left a model, or failed to enter one
    # Of a fish that has crossed: when, whether by its model's own rim, and how far beyond that it has got.
    *(state(name, local=True) for name in ("crossed_at", "leaves", "beyond_x", "beyond_y")),
    *working("near_border", "border_size", "across_border", "to_border_x", "to_border_y", "meant_seconds"),
    needs=("x_east",),
    when=lambda world: world.nesting,
    lacks=_lacks_nests,
)
def nesting(step: Step) -> None:
    assert step.world.nesting
    number, borders = step.world.nesting
    step.starts[ROW.model] = number
    if step.held or not len(borders.starts):
        return
    ends = np.column_stack([borders.starts, borders.ends]).view(float)
    sides = Sides(
        edges_of(ends, np.arange(len(ends))), np.column_stack([ends, borders.walls, borders.entries])
    )
    step.add(SENSE, set_row(ROW.crossings, 0.0), once=True)
    finest = _BESIDE_A_SHORELINE if step.world.ocean.shoreline else 1.0
    step.add(LIMIT, _approach(sides, step.world.clock.direction, step.swims, finest))
    if borders.walls.any():
        step.add(DISPLACE - 1, _turn_back_from_walls(sides))
    if number:
        step.add(DISPLACE - 1, _note_the_move())
        step.add(DISPLACE + 1, _go_beyond_the_rim())
    step.add(LIVE + 10, _cross(sides))


@inline
def _nearest(sides: Sides, x: float, y: float) -> tuple[float, float, float, int, float, bool]:
    """The distance and the way to the nearest side, its number and length, and whether we are across it."""
    gap, to_x, to_y, number = nearest_edge(sides.tree, x, y, math.inf)
    side = int(number)
    along_x = sides.table[side, 2] - sides.table[side, 0]
    along_y = sides.table[side, 3] - sides.table[side, 1]
    length = math.sqrt(along_x * along_x + along_y * along_y)
    leftward = (to_x * along_y - to_y * along_x) / length
    across = leftward > 0 and (leftward > 0.999 * gap or gap < _AT_A_CORNER * length)
    return gap, to_x, to_y, side, length, across


@each_tile
def _approach(
    tile: Pointer, count: int, step: int, sides: Sides, direction: float, swims: bool, finest: float
) -> None:
    """Near a border, a move is no longer than the finer model's cells, and ends where the flow crosses."""
    for at in range(0, count, LANES):
        fish = block(tile, at)
        pace = absolute(fish.flow_x) + absolute(fish.flow_y) + fish.speed * sqrt(squared_scale(fish))
        spread = spreading(fish)
        near = fish.clear_of_borders <= pace * fish.seconds + sqrt(spread * fish.seconds) * SPREADS
        fish.near_border = where(near, 1.0, 0.0)
        if not any_lane(near):
            continue
        for column in range(at, min(at + LANES, count)):
            one = single(tile, column)
            if one.near_border:
                x, y = one.cell_x * 1.0 + one.offset_x, one.cell_y * 1.0 + one.offset_y
                gap, to_x, to_y, side, one.border_size, across = _nearest(sides, x, y)
                one.clear_of_borders = 0.0 if across else gap
                one.across_border = across
                aims = not (across or sides.table[side, _WALL] or one.crossings) and gap > 0
                one.to_border_x = to_x / gap if aims else 0.0
                one.to_border_y = to_y / gap if aims else 0.0
        gap = fish.clear_of_borders
        size = fish.border_size
        keep_within_the_gap(fish, near, gap, size, finest, pace)
        way_x, way_y = fish.flow_x, fish.flow_y
        if swims:
            own_x, own_y = along_axes(fish, fish.swim_east * fish.speed, fish.swim_north * fish.speed)
            way_x, way_y = way_x + own_x, way_y + own_y
        closing = (way_x * fish.to_border_x + way_y * fish.to_border_y) * direction
        stop_after(fish, where(near & (closing > 0.0), (size * _PAST + gap) / closing, 0.0))


@each_tile
def _turn_back_from_walls(tile: Pointer, count: int, step: int, sides: Sides) -> None:
    """The kick is reflected, and the rest of the move slides along."""
    for at in range(0, count, LANES):
        if not any_lane(block(tile, at).near_border > 0.0):
            continue
        for column in range(at, min(at + LANES, count)):
            one = single(tile, column)
            moved = abs(one.shift_x) + abs(one.shift_y)
            if not one.near_border or one.across_border or not one.clear_of_borders <= moved < 1e6:
                continue
            x = one.cell_x * 1.0 + one.offset_x + one.shift_x
            y = one.cell_y * 1.0 + one.offset_y + one.shift_y
            gap, to_x, to_y, side, length, across = _nearest(sides, x, y)
            if across and sides.table[side, _WALL] and gap <= moved:
                kick = max(-(one.kick_x * to_x + one.kick_y * to_y) / gap, 0.0)
                back = (gap + max(min(gap, kick), _PAST * length)) / gap
                one.shift_x += to_x * back
                one.shift_y += to_y * back
                one.kick_x += to_x * (2 * kick / gap)
                one.kick_y += to_y * (2 * kick / gap)


@each_block
def _note_the_move(fish: Block, step: int) -> None:
    moves = (fish.fate == SWIMMING) & (absolute(fish.shift_x) + absolute(fish.shift_y) < 1e6)
    fish.meant_seconds = where(moves, fish.seconds, 0.0)
    fish.beyond_x = where(fish.fate == SWIMMING, fish.shift_x, fish.beyond_x)
    fish.beyond_y = where(fish.fate == SWIMMING, fish.shift_y, fish.beyond_y)


@each_block
def _go_beyond_the_rim(fish: Block, step: int) -> None:
    """A fish that the rim has stopped takes the rest of its move into the next model."""
    leaves = (fish.fate == LEFT_DOMAIN) & (fish.meant_seconds > 0.0)
    rest = where(leaves, 1.0 - fish.seconds / fish.meant_seconds, 0.0)
    fish.beyond_x = where(leaves, fish.beyond_x * rest, 0.0)
    fish.beyond_y = where(leaves, fish.beyond_y * rest, 0.0)
    fish.leaves = where(leaves, 1.0, 0.0)
    fish.seconds = where(leaves, fish.meant_seconds, fish.seconds)
    fish.fate = where(leaves, SWIMMING, fish.fate)


@each_tile
def _cross(tile: Pointer, count: int, step: int, sides: Sides) -> None:
    """Each crossing in a step asks one more cell's depth of the next, so that no fish flits to and fro."""
    for at in range(0, count, LANES):
        fish = block(tile, at)
        fish.clear_of_borders -= sqrt(fish.shift_x * fish.shift_x + fish.shift_y * fish.shift_y)
        if not any_lane((fish.clear_of_borders <= 0.0) | (fish.leaves > 0.0)):
            continue
        for column in range(at, min(at + LANES, count)):
            one = single(tile, column)
            if one.fate != SWIMMING or not one.seconds or (one.clear_of_borders > 0 and not one.leaves):
                continue
            x, y = one.cell_x * 1.0 + one.offset_x, one.cell_y * 1.0 + one.offset_y
            gap, _, _, side, length, across = _nearest(sides, x, y)
            one.clear_of_borders = 0.0 if across else gap
            if one.leaves or (across and sides.table[side, _ENTRY] and gap > length * one.crossings):
                one.fate = CROSSED
                one.crossed_at = one.late
