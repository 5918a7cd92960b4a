"""Find the two levels that a fish is between."""

from typing import NamedTuple

import numpy as np

from migrata.migration.engine.frames import Filling, Shape, put
from migrata.migration.engine.kernels import each_tile
from migrata.migration.engine.places import DEEPER, find_corners, locate, report_astray
from migrata.migration.engine.planes import Plane, among_corners, changing_plane, fixed_plane, moment
from migrata.migration.engine.step import Probe, Step
from migrata.migration.engine.tile import ROW, Block, block
from migrata.migration.engine.vectors.access import gather_quads, transposed
from migrata.migration.engine.vectors.lanes import (
    LANES,
    Floats,
    Pointer,
    any_lane,
    clamp,
    floor,
    inline,
    splat,
    to_ints,
    where,
)
from migrata.migration.engine.vectors.maths import between
from migrata.migration.world import World
from migrata.ocean import Levels, Ocean
from migrata.ocean.fields.levels import Layers

LEVEL, WAY, TOP, BOTTOM, LEVEL_ROWS = range(5)
"""From a `level_row` on: the level above the fish, the way on to the next, and the depths of both. Those are
in metres or, over terrain, in shares of the water column."""


class LevelSearch(NamedTuple):
    """Among the levels that are prepared."""

    last: int  # the last that has another beneath it
    more: bool  # whether the files have more
    column: int  # the row by which a depth is divided
    row: int
    moves: bool  # if not, only the depths of the level in `row` are found
    again: bool  # an earlier probe of the move has left those depths in the rows


def levels_of(world: World, name: str, view: Ocean | None = None) -> Levels | None:
    """Those on which a field is prepared, in the world's ocean or another `view` of it. None is one layer."""
    in_depth = world.has_depth or world.depth_curve is not None
    levels = (view or world.ocean).levels(name) if in_depth else None
    if levels is None or len(levels) < 2:
        return None
    return levels if world.has_depth else world.curve_levels


def layers_of(levels: Levels | None, filling: Filling) -> Layers | None:
    """What to read for a frame."""
    if levels is None:
        return None
    return (
        filling.frame.shape[1]
        if filling.world.has_depth
        else [(depth, depth) for depth in levels.depths.tolist()]
    )


def level_row(step: Step, probe: Probe, name: str) -> int:
    """The first of the rows that hold the fish's place among a field's levels."""
    levels = levels_of(step.world, name)
    if levels is None:
        return 0
    if ("levels", levels) not in step.shared:
        step.shared["levels", levels] = step.spare_rows(LEVEL_ROWS)
        step.hold_hint(step.shared["levels", levels] + LEVEL)
    row = int(step.shared["levels", levels])
    if step.first_time("level", levels, probe):
        step.need("probe_depth")
        add_search(step, probe, levels, row, moves=True)
    return row


def add_search(step: Step, probe: Probe, levels: Levels, row: int, moves: bool) -> None:
    count = min(len(levels), step.forcing.part.levels)
    column = ROW.water_column if levels.follows_terrain else ROW.one
    again = moves and probe in step.probes[1:] and ("level", levels, step.now) in step.shared
    search = LevelSearch(count - 2, count < len(levels), column, row, moves, again)
    if levels.centres.shape[1] > 2:
        find_corners(step, probe)
        step.add(probe.sampling, _among_own_levels(_shares(step, levels), search))
        return
    table = np.pad(levels.centres[:, [0, -1]], ((0, 1), (0, 0))).astype(np.float32, "C")
    stretched = not np.array_equal(*table.T)
    step.add(
        probe.sampling,
        _among_tabled_levels(table, _stretching(step, probe, levels) if stretched else ROW.one, search),
    )


def _stretching(step: Step, probe: Probe, levels: Levels) -> int:
    """The row with the first term's share of the column. It changes too slowly to matter within a step."""

    def share() -> tuple[np.ndarray]:
        assert levels.terrain is not None
        terms = levels.terrain.under(0.0)
        return (np.nan_to_num(step.world.ocean.fill(terms[0] / terms.sum(axis=0))),)

    if ("stretching", levels) not in step.shared:
        step.shared["stretching", levels] = step.spare_rows(1)
    row = int(step.shared["stretching", levels])
    probe = step.now if probe in step.probes else probe
    if step.first_time("stretched", levels, probe):
        locate(step, probe)
        step.domain.interpolate(
            step, probe, fixed_plane(step, ("stretching", levels), share), row, ROW.unused
        )
    return row


def _shares(step: Step, levels: Levels) -> Plane:
    def fill(filling: Filling) -> None:
        at, slots = filling.part.nodes
        put(filling.frame, slots, 0, np.nan_to_num(levels.at(at).depths[: filling.frame.shape[1]]))

    return changing_plane(
        step, ("shares", levels), fill, Shape(step.domain.nodes, len(levels), 1, changes=False)
    )


@inline
def narrowed(
    level: Floats, first: Floats, last: Floats, depth: Floats, top: Floats, bottom: Floats
) -> tuple[Floats, Floats, Floats]:
    """A step of a search among levels from `first` to `last`: the next to try, and the new bounds."""
    above, below = (depth < top) & (level > first), (depth >= bottom) & (level < last)
    first = where(below, level + 1.0, where(above, first, level))
    last = where(above, level - 1.0, where(below, last, level))
    return clamp(level + floor((depth - top) / (bottom - top)), first, last), first, last


@inline
def is_between(level: Floats, last: int, depth: Floats, top: Floats, bottom: Floats) -> bool:
    """Whether every lane has the right level already, as it mostly has."""
    return not any_lane(((depth < top) & (level > 0.0)) | ((depth >= bottom) & (level < last)))


@inline
def _keep(
    tile: Pointer,
    at: int,
    count: int,
    search: LevelSearch,
    level: Floats,
    depth: Floats,
    top: Floats,
    bottom: Floats,
) -> None:
    fish, row = block(tile, at), search.row
    fish[row + TOP], fish[row + BOTTOM] = top, bottom
    if search.moves:
        fish[row + LEVEL], fish[row + WAY] = level, clamp((depth - top) / (bottom - top), 0.0, 1.0)
        if search.more:
            report_astray(tile, at, count, depth >= bottom, DEEPER)


@inline
def _tabled(fish: Block, table: Pointer, stretching: int, level: Floats) -> tuple[Floats, Floats]:
    ends, share = transposed(gather_quads((table,), to_ints(level) * 2)[0]), fish[stretching]
    return between(ends[1], ends[0], share), between(ends[3], ends[2], share)


@each_tile
def _among_tabled_levels(
    tile: Pointer, count: int, step: int, table: Pointer, stretching: int, search: LevelSearch
) -> None:
    """Fixed levels, and those that are a blend of two curves. The search starts from the last level found."""
    for at in range(0, count, LANES):
        fish = block(tile, at)
        depth, level = fish.probe_depth / fish[search.column], clamp(fish[search.row], 0.0, search.last)
        first, last = splat(0.0), splat(search.last)
        if search.again:
            top, bottom = fish[search.row + TOP], fish[search.row + BOTTOM]
        else:
            top, bottom = _tabled(fish, table, stretching, level)
        while search.moves and not is_between(level, search.last, depth, top, bottom):
            tried = level
            level, first, last = narrowed(level, first, last, depth, top, bottom)
            if not any_lane((level < tried) | (level > tried)):
                break
            top, bottom = _tabled(fish, table, stretching, level)
        _keep(tile, at, count, search, level, depth, top, bottom)


@each_tile
def _among_own_levels(tile: Pointer, count: int, step: int, shares: Plane, search: LevelSearch) -> None:
    """The same where each node has shares of its own."""
    when = moment(shares, step, 0)
    for at in range(0, count, LANES):
        fish = block(tile, at)
        depth, level = fish.probe_depth / fish[search.column], clamp(fish[search.row], 0.0, search.last)
        first, last = splat(0.0), splat(search.last)
        while True:
            ends, tried = among_corners(fish, when, shares.levels, to_ints(level)), level
            if not search.moves:
                break
            level, first, last = narrowed(level, first, last, depth, ends[0], ends[1])
            if not any_lane((level < tried) | (level > tried)):
                break
        _keep(tile, at, count, search, level, depth, ends[0], ends[1])
