"""When a fish may settle, and what a straight move would miss of a ground nearby."""

import math

import numpy as np

from migrata.migration.engine import noise
from migrata.migration.engine.declarations import process, state, working
from migrata.migration.engine.domains.domain import squared_scale
from migrata.migration.engine.kernels import each_block, each_tile
from migrata.migration.engine.processes.dispersion import spreading
from migrata.migration.engine.processes.substeps import REACHED, shorten, stop_at_age
from migrata.migration.engine.step import BEGIN, LIMIT, LIVE, TOUCH, Step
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
from migrata.migration.grounds.edges import Edges, nearest_edge

_TOUCHING = noise.stream("touching")
SPREADS = 4.0  # standard deviations, beyond which a random path does not reach
SPREAD_OF_GAP, _SPREAD_OF_SIZE = 0.4, 0.4
"""A move's dispersion may be the greater of these shares: of the way to a ground, and of its size."""
_INSIDE = 0.02  # of a ground's size, or of a cell: how far within it a path that touches it ends


@process(state("may_settle", start=1), state("ready_to_settle", start=1), when=lambda world: True)
def settling(step: Step) -> None:
    window = step.scenario.ground and step.scenario.ground.window
    if (window and window.low) or step.scenario.fish.stages:
        step.add(BEGIN, _may_settle(window.low * REACHED if window else 0.0))
    if window and window.low and step.substeps:
        step.add(LIMIT, stop_at_age(ROW.one, float(window.low)))


@process(
    state("clear_of_grounds", local=True),  # no ground is nearer than this, in the domain's own units
    *working("ground_size", "near_ground", "touching_lot"),
    when=lambda world: world.grounds,
)
def nearing_grounds(step: Step) -> None:
    """The nearest edge is sought only when a fish may have come close to it."""
    disperses = bool(step.scenario.transport.diffusivity)
    if step.held or not (disperses or step.substeps):
        return
    edges = step.world.grounds.edges
    step.add(LIMIT, _approach(edges, step.domain.fineness_row, step.substeps))
    if disperses:
        step.add(TOUCH, _touch(edges, step.domain.fineness_row))
    step.add(LIVE, _come_closer())


@each_block
def _may_settle(fish: Block, step: int, from_age: float) -> None:
    fish.may_settle = where(fish.age >= from_age, fish.ready_to_settle, 0.0)


@inline
def pace_of(fish: Block) -> Floats:
    """The domain's units a second, by the current and at full speed."""
    return absolute(fish.flow_x) + absolute(fish.flow_y) + fish.speed * sqrt(squared_scale(fish))


@each_tile
def _approach(tile: Pointer, count: int, step: int, edges: Edges, fineness: int, substeps: bool) -> None:
    for at in range(0, count, LANES):
        fish = block(tile, at)
        pace, spread = pace_of(fish), spreading(fish)
        # Twice the pace, and half a cell, in case the water is about to quicken.
        reach = pace * fish.seconds * 2.0 + sqrt(spread * fish.seconds) * SPREADS + 0.5 / fish[fineness]
        near = (fish.clear_of_grounds < reach) & (fish.may_settle > 0.0)
        fish.near_ground = where(near, 1.0, 0.0)
        if not any_lane(near):
            continue
        for column in range(at, min(at + LANES, count)):
            one = single(tile, column)
            if one.near_ground:
                x, y = one.cell_x * 1.0 + one.offset_x, one.cell_y * 1.0 + one.offset_y
                one.clear_of_grounds, _, _, one.ground_size = nearest_edge(edges, x, y)
        if substeps:
            gap, size = fish.clear_of_grounds, fish.ground_size
            allowed = most(gap * SPREAD_OF_GAP, size * _SPREAD_OF_SIZE)
            longest = least(most(gap, size) / (pace + 1e-30), allowed * allowed / (spread + 1e-30))
            shorten(fish, where(near, longest, math.inf))


@each_tile
def _touch(tile: Pointer, count: int, step: int, edges: Edges, fineness: int) -> None:
    """A random path between two points touches a straight edge with the chance exp(-2 d0 d1 / variance).

    One that does is sent there, so that the coast may still bar its way.
    """
    for at in range(0, count, LANES):
        fish = block(tile, at)
        if not any_lane(fish.near_ground > 0.0):
            continue
        fish.touching_lot = noise.uniform(fish, step, _TOUCHING)
        for column in range(at, min(at + LANES, count)):
            one = single(tile, column)
            if one.near_ground and (one.kick_x or one.kick_y) and abs(one.shift_x + one.shift_y) < 1e6:
                _touch_one(one, edges, 1 / one[fineness])


@inline
def _touch_one(fish: Block, edges: Edges, cell: float) -> None:
    x, y = fish.cell_x * 1.0 + fish.offset_x, fish.cell_y * 1.0 + fish.offset_y
    end_x, end_y = x + fish.shift_x, y + fish.shift_y
    gap, to_x, to_y, size = nearest_edge(edges, end_x, end_y)
    east, north = to_x * fish.x_east + to_y * fish.y_east, to_x * fish.x_north + to_y * fish.y_north
    variance = 2 * fish.horizontal_diffusivity * fish.seconds * (east * east + north * north) / (gap * gap)
    if fish.touching_lot < np.exp(-2 * fish.clear_of_grounds * gap / variance):
        # Within the ground is beyond the edge, as seen from where the move began.
        inward = (fish.shift_x + to_x) * to_x + (fish.shift_y + to_y) * to_y
        further = 1 + math.copysign(_INSIDE * min(size, cell), inward) / gap
        fish.shift_x += to_x * further
        fish.shift_y += to_y * further
        fish.kick_x = fish.kick_y = 0.0


@each_block
def _come_closer(fish: Block, step: int) -> None:
    fish.clear_of_grounds -= sqrt(fish.shift_x * fish.shift_x + fish.shift_y * fish.shift_y)
