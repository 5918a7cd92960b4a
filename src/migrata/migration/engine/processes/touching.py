"""What a straight move would miss of an edge that ends the run: of a ground, or a coast that strands."""

import math
from typing import NamedTuple

import numpy as np

from migrata.migration.engine import noise
from migrata.migration.engine.declarations import process, state, working
from migrata.migration.engine.domains.domain import squared_scale
from migrata.migration.engine.kernels import each_block, each_tile
from migrata.migration.engine.processes.dispersion import spreading
from migrata.migration.engine.processes.substeps import shorten
from migrata.migration.engine.step import LIMIT, LIVE, TOUCH, Step
from migrata.migration.engine.tile import ROW, Block, block, single
from migrata.migration.engine.vectors.lanes import (
    LANES,
    Floats,
    Pointer,
    absolute,
    any_lane,
    inline,
    least,
    most,
    sqrt,
    where,
)
from migrata.migration.engine.vectors.maths import log
from migrata.migration.grounds.edges import Edges, nearest_edge, smallest_size

_GROUND, _COAST = noise.stream("touching a ground"), noise.stream("touching the coast")
SPREADS = 4.0  # standard deviations, beyond which a random path does not reach
_SPREAD_OF_GAP, _SPREAD_OF_SIZE = 0.4, 0.4
"""A move's dispersion may be the greater of these shares: of the way to a ground, and of its size."""
_AIMING = 12.0  # a stroke counts for this much more than the current, since it is aimed only between moves
_PASSING = 0.15  # of a ground's size, that the current may carry a dispersing animal past it in a move
_FAR = 2.0  # reaches, beyond which an edge need not be found
_INSIDE = 0.02  # of a ground's size, or of a cell: how far within it a path that touches it ends


class Target(NamedTuple):
    """Some edges, and the rows that a fish keeps for them."""

    edges: Edges
    open: int  # over 0 while they can end its run
    clear: int  # none is nearer than this, in the domain's own units
    near: int
    fineness: int


@process(state("clear_of_grounds", local=True), *working("near_ground"), when=lambda world: world.grounds)
def touching_grounds(step: Step) -> None:
    if step.substeps or step.scenario.transport.diffusivity:
        rows = ROW.may_settle, ROW.clear_of_grounds, ROW.near_ground, step.domain.fineness_row
        _watch_for(step, Target(step.world.grounds.edges, *rows), _GROUND)


@process(
    state("clear_of_coast", local=True),
    *working("near_coast", "edge_size", "touching_lot"),
    when=lambda world: world.scenario.transport.coast == "strand" and world.scenario.transport.diffusivity,
)
def touching_the_coast(step: Step) -> None:
    rows = ROW.one, ROW.clear_of_coast, ROW.near_coast, step.domain.fineness_row
    _watch_for(step, Target(step.world.grounds.coast_edges, *rows), _COAST)


def _watch_for(step: Step, target: Target, stream: int) -> None:
    """The nearest edge is sought only when a fish may have come close to it."""
    if step.held:
        return
    if step.substeps:
        passing = _PASSING if step.scenario.transport.diffusivity else 1.0
        step.add(LIMIT, _approach(target, smallest_size(target.edges), step.swims, passing))
    if step.scenario.transport.diffusivity:
        step.add(TOUCH, _touch(target, stream))
    step.add(LIVE, _come_closer(target.clear))


@inline
def keep_within_the_gap(
    fish: Block, near: Floats, gap: Floats, size: Floats, spread_of_size: float, pace: Floats
) -> None:
    """Those `near` an edge move no further than the way there, or the `size` of what it bounds."""
    allowed = most(gap * _SPREAD_OF_GAP, size * spread_of_size)
    longest = least(most(gap, size) / (pace + 1e-30), allowed * allowed / (spreading(fish) + 1e-30))
    shorten(fish, where(near, longest, math.inf))


@inline
def _seek(tile: Pointer, at: int, count: int, target: Target) -> None:
    """Find the nearest edge for the fish of a block that are `near` one, if it is not much further."""
    for column in range(at, min(at + LANES, count)):
        one = single(tile, column)
        if one[target.near]:
            x = one.cell_x * 1.0 + one.offset_x
            y = one.cell_y * 1.0 + one.offset_y
            one[target.clear], _, _, one.edge_size = nearest_edge(target.edges, x, y, _FAR * one[target.near])


@each_tile
def _approach(
    tile: Pointer, count: int, step: int, target: Target, smallest: float, swims: bool, passing: float
) -> None:
    """A move that is short beside the `smallest` ground need never be shortened."""
    for at in range(0, count, LANES):
        fish = block(tile, at)
        stroke = fish.speed * sqrt(squared_scale(fish)) * swims
        flow = absolute(fish.flow_x) + absolute(fish.flow_y)
        pace = flow + stroke * _AIMING
        reach = where(most(pace, flow * (1 / passing)) * fish.seconds > smallest, pace * fish.seconds, 0.0)
        spread = sqrt(spreading(fish) * fish.seconds)
        reach = most(reach, where(spread > smallest * _SPREAD_OF_SIZE, spread * (1 / _SPREAD_OF_GAP), 0.0))
        # One that swims may be holding its place over a ground, until it can settle.
        near = (most(fish[target.clear], 0.0) < reach) & (fish[target.open] + swims > 0.0)
        if any_lane(near):
            fish[target.near] = where(near, reach, 0.0)
            _seek(tile, at, count, target)
            near = near & (fish[target.clear] < reach)
            keep_within_the_gap(fish, near, fish[target.clear], fish.edge_size, _SPREAD_OF_SIZE, pace)
            way = most(fish[target.clear], fish.edge_size * passing)
            shorten(fish, where(near, way / (flow + 1e-30), math.inf))


@inline
def _may_touch(fish: Block, target: Target, way: Floats, luck: Floats) -> Floats:
    """Whether it would, had it gone straight toward an edge that is as near as any can be."""
    gap = most(fish[target.clear], 0.0)
    return (gap * (gap - way) < luck) & (way < 1e6) & (fish[target.open] > 0.0) & (fish.seconds > 0.0)


@each_tile
def _touch(tile: Pointer, count: int, step: int, target: Target, stream: int) -> None:
    """A random path between two points touches a straight edge with the chance exp(-2 d0 d1 / variance).

    One that does is sent there, so that whatever lies between may still bar its way.
    """
    for at in range(0, count, LANES):
        fish = block(tile, at)
        way = sqrt(fish.shift_x * fish.shift_x + fish.shift_y * fish.shift_y)
        variance = spreading(fish) * fish.seconds
        within_reach = _may_touch(fish, target, way, variance * (SPREADS * SPREADS / 2))
        if not any_lane(within_reach):
            continue
        fish.touching_lot = noise.uniform(fish, step, stream)
        luck = log(fish.touching_lot) * variance * -0.5
        may = within_reach & _may_touch(fish, target, way, luck)
        if not any_lane(may):
            continue
        fish[target.near] = where(may, way + sqrt(luck), 0.0)
        _seek(tile, at, count, target)
        fish[target.near] = where(may & _may_touch(fish, target, way, luck), 1.0, 0.0)
        for column in range(at, min(at + LANES, count)):
            one = single(tile, column)
            if one[target.near] and (one.kick_x or one.kick_y):
                _touch_one(one, target)


@inline
def _touch_one(fish: Block, target: Target) -> None:
    x, y = fish.cell_x * 1.0 + fish.offset_x, fish.cell_y * 1.0 + fish.offset_y
    gap, to_x, to_y, size = nearest_edge(target.edges, x + fish.shift_x, y + fish.shift_y, math.inf)
    east, north = to_x * fish.x_east + to_y * fish.y_east, to_x * fish.x_north + to_y * fish.y_north
    variance = 2 * fish.horizontal_diffusivity * fish.seconds * (east * east + north * north) / (gap * gap)
    if fish.touching_lot < np.exp(-2 * fish[target.clear] * gap / variance):
        # Within the ground is beyond the edge, as seen from where the move began.
        inward = (fish.shift_x + to_x) * to_x + (fish.shift_y + to_y) * to_y
        further = 1 + math.copysign(_INSIDE * min(size, 1 / fish[target.fineness]), inward) / gap
        fish.shift_x += to_x * further
        fish.shift_y += to_y * further
        fish.kick_x = fish.kick_y = 0.0


@each_block
def _come_closer(fish: Block, step: int, clear: int) -> None:
    fish[clear] -= sqrt(fish.shift_x * fish.shift_x + fish.shift_y * fish.shift_y)
