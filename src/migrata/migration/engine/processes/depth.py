"""Depth: on a daily curve, or a state that the tide and the water's flow across the model's levels change."""

import math

import numpy as np

from migrata.migration.engine.declarations import LEFT_DOMAIN, SWIMMING, process, working
from migrata.migration.engine.frames import Filling, put
from migrata.migration.engine.kernels import each_block
from migrata.migration.engine.levels import (
    BOTTOM,
    LEVEL,
    LEVEL_ROWS,
    TOP,
    WAY,
    add_search,
    level_row,
    levels_of,
)
from migrata.migration.engine.places import find_nearest
from migrata.migration.engine.planes import Plane, changing_plane, fixed_plane
from migrata.migration.engine.processes.diving import (
    is_mixed,
    moved_itself,
    moves_itself,
    own_direction,
    own_pace,
)
from migrata.migration.engine.processes.traits import follow_curve
from migrata.migration.engine.sampling import interpolate, leave_at_holes, of_cell
from migrata.migration.engine.step import CARRIED, DIVE, END, SENSE, Probe, Step
from migrata.migration.engine.tile import ROW, Block
from migrata.migration.engine.vectors.lanes import Floats, absolute, clamp, inline, least, most, splat, where
from migrata.migration.engine.vectors.maths import between
from migrata.migration.release.depths import deepest_data

_EVERY_STAGE = -1.0
_THINNEST = 0.01  # m of water in a cell that is dry
_CLOUD_SCALES = 4.0  # diffusivities over its own pace, within which mixing holds nearly all of a cloud
_UNTIL_AT_REST = 1e5  # s
_NEAR_SURFACE = 1.0  # m within which a vertical current that has no levels dies away


@process(
    *working("probe_depth", "surface", "water_column"),  # at the present probe
    *working("first_surface", "first_column", "up_flow", "sum_up", "tide_share", "sum_tide_share"),
    *working("first_mixing"),  # the vertical diffusivity where the move begins
    when=lambda world: world.has_depth or world.depth_curve is not None,
)
def depth(step: Step) -> None:
    world = step.world
    if world.has_depth:
        _carry(step)
    elif world.depth_curve is not None:
        for probe in step.probes:
            follow_curve(
                step, probe.sampling, probe.half_steps, ROW.probe_depth, _EVERY_STAGE, world.depth_curve
            )
        step.add(
            SENSE, _stay_above(step.sense("floor", "") if "floor" in world.ocean.fields else ROW.probe_depth)
        )


def _carry(step: Step) -> None:
    """Follow the water's own vertical motion through the probes of the scheme.

    With a vertical current, a fish keeps to its level but for the flow across it. Without one it keeps its
    depth, and the tide stretches the column evenly.
    """
    world, direction = step.world, step.world.clock.direction
    upwells = "up" in world.ocean.fields
    levels = levels_of(world, "up") if upwells else None
    rides = bool(levels and levels.follows_terrain)
    on_terrain = any(each and each.follows_terrain for each in map(world.ocean.levels, world.ocean.fields))

    find_column(step, step.now)
    step.add(SENSE, _start_from_depth())
    if step.held:
        return
    mixed = is_mixed(step) and moves_itself(step)
    for probe in step.probes[1:]:
        # The third probe is at the second's time, and very near its place.
        repeats = probe.half_steps == 1 and probe is not step.probes[1]
        if (on_terrain or "surface" in world.ocean.fields) and not repeats:
            find_column(step, probe)
        step.add(probe.sampling, _look_ahead(probe.ahead, direction, own_direction(step), rides, mixed))
    for probe in step.probes if upwells else ():
        row = level_row(step, probe, "up") if levels else _without_levels(step, probe)
        true_velocity = not world.ocean.up_is_across_levels
        step.add(probe.summing, _sum_up(row, rides, true_velocity, probe.weight, probe is step.now))
    if upwells:
        leave_at_holes(step, ROW.sum_up)

    # A stroke or a kick is made at one depth, so the level is followed only as far as the water goes.
    carried = CARRIED if (rides and step.swims) or step.scenario.transport.diffusivity else END
    if carried is CARRIED:
        step.add(CARRIED.sampling, _aim_with_the_water(direction))
    find_column(step, carried)
    step.add(carried.summing, _follow_water(direction, rides, upwells))
    if levels and rides and levels.centres.shape[1] > 1:
        first, last = step.spare_rows(LEVEL_ROWS), step.spare_rows(LEVEL_ROWS)
        step.add(step.now.summing, _remember_level(level_row(step, step.now, "up"), first, last))
        add_search(step, carried, levels, last, moves=False)
        step.add(carried.summing, _follow_stretching(first, last))
    find_column(step, END)
    step.add(DIVE, _stay_in_water())
    if math.isfinite(deepest := deepest_data(world.ocean)):
        step.add(DIVE + 5, _leave_beneath(deepest))


def _without_levels(step: Step, probe: Probe) -> int:
    row = step.spare_rows(LEVEL_ROWS)
    step.add(probe.sampling, _one_level(row))
    return row


def find_column(step: Step, probe: Probe) -> None:
    """Fill the rows `surface` and `water_column`."""
    step.need("probe_depth")
    if not step.first_time("column", probe):
        return
    column = _water_column(step)
    if step.world.ocean.floor_is_in_steps:
        find_nearest(step, probe)
        step.add(
            probe.sampling, of_cell(column, probe.half_steps, ROW.nearest, 0, ROW.surface, ROW.water_column)
        )
    else:
        interpolate(step, probe, column, (ROW.surface, ROW.water_column))


def column_of(filling: Filling) -> tuple[np.ndarray, np.ndarray]:
    """The height of the surface and the depth of water beneath it, each [1, node], for a frame."""
    ocean, at = filling.world.ocean, filling.part.nodes.at
    calm = at.plan("calm", lambda: at.cut(filling.part.sea.calm_depth))[None]
    surface = (
        np.nan_to_num(ocean.read_at("surface", filling.record, at)) if "surface" in ocean.fields else 0 * calm
    )
    return surface, np.maximum(calm + surface, _THINNEST)


def _water_column(step: Step) -> Plane:
    calm = step.forcing.sea.calm_depth
    if "surface" not in step.world.ocean.fields:
        return fixed_plane(step, "column", lambda: (0 * calm, np.maximum(calm, _THINNEST)))

    def fill(filling: Filling) -> None:
        for member, values in enumerate(column_of(filling)):
            put(filling.frame, filling.part.nodes.slots, member, values)

    return changing_plane(step, "column", fill)


@inline
def _with_the_water(fish: Block, tide_share: Floats, lifted: Floats, rides: bool) -> Floats:
    """The depth that the water takes it to. One that `rides` its level follows the floor's fall too."""
    tide = fish.surface - fish.first_surface
    carried = fish.depth + tide * tide_share - lifted
    if rides:
        carried += (fish.water_column - fish.first_column - tide) * (fish.depth / fish.first_column)
    return carried


@inline
def _off_the_ends(depth: Floats, top: Floats, bottom: Floats, rides: bool) -> Floats:
    """1 between the first level and the last, falling to 0 at the surface and, over terrain, at the floor."""
    share = where(depth < top, depth / top, 1.0)
    if rides:
        share = where(depth > bottom, (1.0 - depth) / (1.0 - bottom), share)
    return clamp(share, 0.0, 1.0)


@each_block
def _stay_above(fish: Block, step: int, floor: int) -> None:
    fish.depth = least(fish.probe_depth, fish[floor])


@each_block
def _start_from_depth(fish: Block, step: int) -> None:
    fish.probe_depth = fish.depth = clamp(fish.depth, 0.0, fish.water_column)
    fish.first_surface, fish.first_column = fish.surface, fish.water_column
    fish.tide_share = fish.depth / fish.water_column


@each_block
def _look_ahead(
    fish: Block, step: int, ahead: float, direction: float, own_direction: float, rides: bool, mixed: bool
) -> None:
    seconds = fish.seconds * ahead
    carried = _with_the_water(fish, fish.tide_share, fish.up_flow * (seconds * direction), rides)
    depth = moved_itself(fish, carried, seconds, own_direction)
    if mixed:
        # Near the depth that it makes for, mixing undoes its own motion, so on average it gets no nearer.
        rest = clamp(
            moved_itself(fish, carried, splat(_UNTIL_AT_REST), own_direction), 0.0, fish.water_column
        )
        cloud = fish.first_mixing * _CLOUD_SCALES / own_pace(fish)
        way = most(absolute(rest - carried) - cloud, 0.0)
        depth = clamp(depth, carried - way, carried + way)
    fish.probe_depth = clamp(depth, 0.0, fish.water_column)


@each_block
def _one_level(fish: Block, step: int, row: int) -> None:
    fish[row + TOP], fish[row + BOTTOM] = _NEAR_SURFACE, _NEAR_SURFACE


@each_block
def _sum_up(
    fish: Block, step: int, row: int, rides: bool, true_velocity: bool, weight: float, first: bool
) -> None:
    """A true velocity includes the tide's rise, so below the top cell the surface moves away by all of it."""
    share = fish.probe_depth / fish.water_column
    depth = share if rides else fish.probe_depth
    fish.up_flow *= _off_the_ends(depth, fish[row + TOP], fish[row + BOTTOM], rides)
    if true_velocity:
        first_beneath = where(fish[row + TOP] > 0.0, fish[row + TOP], fish[row + BOTTOM])
        share = where(fish[row + LEVEL] > 0.0, 1.0, clamp(depth / first_beneath, 0.0, 1.0))
    fish.tide_share = share
    fish.sum_up = fish.up_flow * weight if first else fish.up_flow * weight + fish.sum_up
    fish.sum_tide_share = share * weight if first else share * weight + fish.sum_tide_share


@each_block
def _aim_with_the_water(fish: Block, step: int, direction: float) -> None:
    fish.ahead_x = fish.sum_x * (fish.seconds * direction)
    fish.ahead_y = fish.sum_y * (fish.seconds * direction)


@each_block
def _follow_water(fish: Block, step: int, direction: float, rides: bool, upwells: bool) -> None:
    tide_share = fish.sum_tide_share if upwells else fish.tide_share
    carried = _with_the_water(fish, tide_share, fish.sum_up * (fish.seconds * direction), rides)
    fish.depth = where((fish.seconds > 0.0) & (carried == carried), carried, fish.depth)


@each_block
def _remember_level(fish: Block, step: int, row: int, first: int, last: int) -> None:
    """The level where the move begins: its share of the column, and how fully the fish follows it."""
    top, bottom = fish[row + TOP], fish[row + BOTTOM]
    fish[first + TOP] = between(top, bottom, fish[row + WAY])
    fish[first + WAY] = _off_the_ends(fish.probe_depth / fish.water_column, top, bottom, True)
    fish[last + LEVEL], fish[last + WAY] = fish[row + LEVEL], fish[row + WAY]


@each_block
def _follow_stretching(fish: Block, step: int, first: int, last: int) -> None:
    """A level's share of the column differs from place to place."""
    change = between(fish[last + TOP], fish[last + BOTTOM], fish[last + WAY]) - fish[first + TOP]
    fish.depth += where(fish.seconds > 0.0, change * fish[first + WAY] * fish.water_column, 0.0)


@each_block
def _stay_in_water(fish: Block, step: int) -> None:
    fish.depth = where(fish.seconds > 0.0, clamp(fish.depth, 0.0, fish.water_column), fish.depth)


@each_block
def _leave_beneath(fish: Block, step: int, deepest: float) -> None:
    fish.fate = where((fish.depth > deepest) & (fish.fate == SWIMMING), LEFT_DOMAIN, fish.fate)
