"""The time that animals spend in grounds that they pass through, measured along each move."""

import math
from typing import NamedTuple

import numpy as np

from migrata.migration.engine.declarations import number_rows, process, working
from migrata.migration.engine.domains.domain import squared_scale
from migrata.migration.engine.kernels import each_tile
from migrata.migration.engine.occupancy import ExposureSums, Occupancy, add_atomically, is_sound
from migrata.migration.engine.processes.dispersion import spreading
from migrata.migration.engine.processes.paths import TRACED, along_path, kick_moment
from migrata.migration.engine.processes.substeps import shorten
from migrata.migration.engine.step import LIMIT, Step
from migrata.migration.engine.ticks import STEP, tick
from migrata.migration.engine.tile import Block, block, single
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
from migrata.migration.grounds.edges import Edges, box_after, misses, nearest_edge, smallest_size, squared_gap
from migrata.migration.grounds.pieces import Pieces, share_within

_OF_ITS_AGE = 0.25  # the longest move of a young animal near a ground
_SPREAD = 0.3  # or else it may spread by this share of the way to the ground, or of the ground's size
_STRAIGHT = 0.005  # the share of a piece of ground by which a part of the path may stray from its curve
_MOST_PARTS = 16
_ROUNDING = 1.001  # so that no length in float32 falls short
_LOOKS_AHEAD = 20.0  # reaches, within which the nearest piece is found, so that the next search can wait

number_rows(working("gap_to_ground", "size_of_ground", "path_reach", "may_pass"))
number_rows(working("kick_at", "counts_before_kick", "counts_after_kick"))


class LastSearch(NamedTuple):
    """Rows: how far from any ground a fish then was, at least, and its way since."""

    clear: int
    since_x: int
    since_y: int


@process(when=lambda world: world.passable)
def passing(step: Step) -> None:
    """A cloud changes fast while it is young and small. Later, moves of any length find its exposure."""
    if step.substeps and step.scenario.transport.diffusivity and len(step.world.passable.wet):
        edges = step.world.passable.edges
        step.add(LIMIT, _while_young(edges, smallest_size(edges)))


def sum_exposure(step: Step, occupancy: Occupancy) -> None:
    grounds = step.world.passable
    if not (occupancy.exposure and len(grounds.wet)):
        return
    assert step.scenario.ground
    step.need("drift_x")
    band = step.scenario.ground.depth or (-math.inf, math.inf)
    search = LastSearch(*(step.spare_rows(1) for _ in LastSearch._fields))
    for row in search:
        step.hold_hint(row)
    depths = float(band[0]), float(band[1])
    step.add(
        TRACED + 3,
        _add_up(grounds.pieces, occupancy.fish, occupancy.exposure, step.ticks, search, depths),
    )


@each_tile
def _while_young(tile: Pointer, count: int, step: int, edges: Edges, smallest: float) -> None:
    for at in range(0, count, LANES):
        fish = block(tile, at)
        young = (fish.age * _OF_ITS_AGE < fish.seconds) & (fish.may_settle > 0.0)
        if not any_lane(young):
            continue
        slowness = _SPREAD**2 / (spreading(fish) + 1e-30)
        young = young & (
            slowness * (smallest * smallest) < fish.seconds
        )  # or no ground could shorten its move
        if not any_lane(young):
            continue
        fish.gap_to_ground = where(young, 1.0, 0.0)
        for column in range(at, min(at + LANES, count)):
            one = single(tile, column)
            if one.gap_to_ground:
                x, y = one.cell_x * 1.0 + one.offset_x, one.cell_y * 1.0 + one.offset_y
                one.gap_to_ground, _, _, one.size_of_ground = nearest_edge(edges, x, y, math.inf)
        gap = fish.gap_to_ground
        pace = absolute(fish.flow_x) + absolute(fish.flow_y) + fish.speed * sqrt(squared_scale(fish))
        apart = least(gap * gap * slowness, gap / (pace + 1e-30))
        compact = fish.size_of_ground * fish.size_of_ground * slowness
        shorten(fish, where(young, most(most(apart, compact), fish.age * _OF_ITS_AGE), math.inf))


@inline
def _squared(x: Floats, y: Floats) -> Floats:
    return (x * x + y * y) * _ROUNDING


@inline
def _choose(fish: Block, step: int, search: LastSearch, depths: tuple[float, float]) -> bool:
    """Mark those whose path may have touched a ground while they counted. Gives whether there are any."""
    made = _squared(fish.shift_x, fish.shift_y)
    drift = _squared(fish.drift_x, fish.drift_y)
    kick = _squared(fish.shift_x - fish.drift_x, fish.shift_y - fish.drift_y)
    # But for its bow, the path lies within the parallelogram of the drift and the kick.
    reach = sqrt(most(made, most(drift, kick))) + (absolute(fish.bow_x) + absolute(fish.bow_y)) * 0.25
    fish[search.since_x] += fish.shift_x
    fish[search.since_y] += fish.shift_y
    near = fish[search.clear] - sqrt(_squared(fish[search.since_x], fish[search.since_y])) <= reach
    if not any_lane(near):
        return False
    first = (fish.first_depth >= depths[0]) & (fish.first_depth <= depths[1])
    second = (fish.depth >= depths[0]) & (fish.depth <= depths[1])
    chosen = near & (first | second) & (fish.may_settle > 0.0) & (fish.living_seconds > 0.0)
    if not any_lane(chosen):
        return False
    fish.may_pass = where(chosen, 1.0, 0.0)
    fish.path_reach = reach
    fish.counts_before_kick = where(first, 1.0, 0.0)
    fish.counts_after_kick = where(second, 1.0, 0.0)
    fish.kick_at = kick_moment(fish, step)
    return True


@each_tile
def _add_up(
    tile: Pointer,
    count: int,
    step: int,
    pieces: Pieces,
    counted: np.ndarray,
    sums: ExposureSums,
    ticks: Pointer,
    search: LastSearch,
    depths: tuple[float, float],
) -> None:
    boxes = pieces.tree.boxes
    leaves = len(boxes) // 2
    _, grounds, groups = sums.by_pair.shape
    day = sums.day_of_step[int(tick(ticks, step, 0)[STEP])]
    for at in range(0, count if is_sound(tile) else 0, LANES):
        if not _choose(block(tile, at), step, search, depths):
            continue
        for column in range(at, min(at + LANES, count)):
            fish = single(tile, column)
            if not fish.may_pass or fish.moves < counted[fish.number].exposed_to:
                continue
            own = counted[fish.number]
            own.exposed_to = fish.moves + 1
            x, y = fish.cell_x * 1.0 + fish.offset_x, fish.cell_y * 1.0 + fish.offset_y
            reach = fish.path_reach**2  # squared, as the gaps are
            nearest = math.inf
            box = 1
            while box:
                gap = squared_gap(boxes, box, x, y)
                if box < leaves and gap <= max(reach, min(nearest, reach * _LOOKS_AHEAD**2)):
                    box *= 2
                    continue
                nearest = min(nearest, gap)
                if gap <= reach:
                    piece = int(pieces.tree.edges[box - leaves, 4])
                    share = _share_of_move(fish, pieces, piece, box)
                    amount = int(own.worth * fish.living_seconds * share + 0.5)
                    if amount:
                        ground = pieces.grounds[piece]
                        add_atomically(
                            sums.by_pair, (own.site * grounds + ground) * groups + own.group, amount
                        )
                        add_atomically(sums.by_day, day * grounds + ground, amount)
                box = box_after(box)
            fish[search.clear] = math.sqrt(nearest)
            fish[search.since_x] = 0.0
            fish[search.since_y] = 0.0


@inline
def _share_of_move(fish: Block, pieces: Pieces, piece: int, box: int) -> float:
    """That it spent within one piece of a ground, which lies in this box of the tree."""
    boxes = pieces.tree.boxes
    size = boxes[box, 2] - boxes[box, 0] + boxes[box, 3] - boxes[box, 1]
    end = complex(fish.cell_x * 1.0 + fish.offset_x, fish.cell_y * 1.0 + fish.offset_y)
    x = fish.cell_x - pieces.origins[piece, 0] + fish.offset_x
    y = fish.cell_y - pieces.origins[piece, 1] + fish.offset_y
    bow = (abs(fish.bow_x) + abs(fish.bow_y)) / size
    parts_of_move = math.sqrt(bow / (4 * _STRAIGHT))  # a parabola strays from its chord by bow / 4
    share = 0.0
    for kicked in range(2):
        if fish.counts_after_kick if kicked else fish.counts_before_kick:
            first = fish.kick_at * kicked
            span = 1.0 - fish.kick_at if kicked else fish.kick_at * 1.0
            parts = min(int(span * parts_of_move) + 1, _MOST_PARTS)
            start_x, start_y = along_path(fish, first, kicked * 1.0)
            for part in range(1, parts + 1):
                end_x, end_y = along_path(fish, first + span * part / parts, kicked * 1.0)
                low = end + complex(min(start_x, end_x), min(start_y, end_y))
                high = end + complex(max(start_x, end_x), max(start_y, end_y))
                if not misses(boxes, box, low, high):
                    within = share_within(
                        pieces, piece, x + start_x, y + start_y, end_x - start_x, end_y - start_y
                    )
                    share += within * span / parts
                start_x, start_y = end_x, end_y
    return share
