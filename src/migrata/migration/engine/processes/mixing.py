"""Vertical mixing by the walk of Visser (1997), in sub-steps, with the fish's own motion between them.

Each move is accepted by the rule of Metropolis and Hastings, so that an even cloud stays even under any
diffusivity, however sharply it changes and however long the sub-step.
"""

import math
from typing import NamedTuple

import numpy as np

from migrata.core.compiling import kernel
from migrata.migration.engine import noise
from migrata.migration.engine.declarations import process, state, working
from migrata.migration.engine.domains.domain import in_metres, squared_scale
from migrata.migration.engine.frames import Filling, Shape
from migrata.migration.engine.kernels import each_block
from migrata.migration.engine.levels import BOTTOM, TOP, level_row, levels_of, narrowed
from migrata.migration.engine.places import find_nearest
from migrata.migration.engine.planes import Moment, Plane, changing_plane, moment, quads_at
from migrata.migration.engine.processes.depth import column_of
from migrata.migration.engine.processes.diving import (
    is_mixed,
    moved_itself,
    moves_itself,
    own_direction,
    own_pace,
)
from migrata.migration.engine.processes.substeps import REACHED, shorten
from migrata.migration.engine.step import DIVE, END, JUDGE, LIMIT, Step
from migrata.migration.engine.tile import ROW, Block
from migrata.migration.engine.vectors.access import transposed
from migrata.migration.engine.vectors.lanes import (
    Floats,
    absolute,
    any_lane,
    clamp,
    floor,
    inline,
    least,
    most,
    splat,
    sqrt,
    to_floats,
    to_ints,
    where,
)
from migrata.migration.engine.vectors.maths import between, log

MOST_SUBSTEPS = 256
_MIXING = noise.stream("mixing")
_FAR = 1e6  # m: the profile's outer points, between which and its levels it is constant
_LEAST = 1e-12  # m2/s
_OF_THE_COLUMN, _OF_A_GAP = 0.25, 2.0
"""In a move, mixing may spread a fish over this share of the column, and so many gaps between levels."""
_WAVES_REACH = 1.0  # m: the least depth over which the drift by wind and waves changes
_NEGLIGIBLE, _LEAST_DISPERSION = 0.02, 0.05
"""False dispersion may be this share of the horizontal diffusivity, to which so many m2/s are added."""
_MOVES_REMEMBERED = 8
_LENGTHENING = 1.1  # from one move to the next
_OF_THE_WAY = 0.3  # to the edge of a ground's band of depth, over which a move may spread a fish
_FINEST_SPREAD = 0.1  # m, which serves however near that edge it is
_CELLS_FROM_A_GROUND = 3.0  # within which it may be over one, since distance is known only at the nodes


class Profiles(NamedTuple):
    """For each node, the longest sub-step, and then pairs of a depth and the diffusivity there."""

    plane: Plane
    node_size: int  # floats; 0 where one profile serves all


@process(
    state("mixing_level", local=True),
    state("jolts"),
    state("resolved_seconds", start=_FAR, local=True),
    *working("first_preferred_depth"),
    needs=("probe_depth", "rise"),
    when=lambda world: world.has_depth,
)
def mixing(step: Step) -> None:
    direction = own_direction(step)
    moves = moves_itself(step)
    if step.held:
        return
    if profiles := _profiles(step):
        find_nearest(step, END)
        step.add(DIVE + 1, _mix(profiles, moves, direction))
        if moves:
            find_nearest(step, step.now)
            step.add(LIMIT, _feel_the_mixing(profiles))
        if step.substeps:
            _resolve_shear(step, profiles)
    elif moves:
        step.add(DIVE + 1, _move(direction))
    if step.substeps and (profiles or moves):
        _resolve_band(step, profiles or _even_profile(step, 0.0))


def _resolve_shear(step: Step, profiles: Profiles) -> None:
    """A fish that mixes through a shear within a move is carried too long at one depth, and too far."""
    world = step.world
    levels = levels_of(world, "east") if step.scenario.transport.currents else None
    waves = bool(step.scenario.transport.windage or "stokes_east" in world.ocean.fields)
    if not (levels or waves):
        return
    step.need("x_east", "jolt_x")
    find_nearest(step, step.now)
    row = level_row(step, step.now, "east") if levels else 0
    unit = ROW.water_column if levels and levels.follows_terrain else ROW.one
    step.add(LIMIT, _within_the_shear(profiles, row, unit, waves))
    step.add(JUDGE + 2, _feel_the_jolt())


def _resolve_band(step: Step, profiles: Profiles) -> None:
    """Depth is judged between moves, so within one a fish could pass right through a ground's band."""
    ground = step.scenario.ground
    if not (ground and ground.absorbs and ground.depth):
        return
    step.need("x_east", "distance")
    find_nearest(step, step.now)
    top = float(ground.depth.low) or -_FAR  # the surface is no edge
    bottom = float(ground.depth.high)
    finest = min(_FINEST_SPREAD, (ground.depth.high - ground.depth.low) / 4) or _FINEST_SPREAD
    from_age = ground.window.low * REACHED if ground.window else 0.0
    step.add(LIMIT, _approach_the_band(profiles, step.domain.fineness_row, top, bottom, finest, from_age))


def _even_profile(step: Step, diffusivity: float) -> Profiles:
    column = np.array([[1e9, 0], [-_FAR, diffusivity], [_FAR, diffusivity]], np.float32)
    return Profiles(Plane(column, 0, step.ticks, 3), 0)


def _profiles(step: Step) -> Profiles | None:
    world, given = step.world, step.scenario.transport.vertical_diffusivity
    if not is_mixed(step):
        return None
    if isinstance(given, float):
        return _even_profile(step, given)
    levels = levels_of(world, "diffusivity")
    count = len(levels) if levels else 1

    def fill(filling: Filling) -> None:
        at, slots = filling.part.nodes
        column = column_of(filling)[1]
        depths = np.nan_to_num(levels.at(at).depths).reshape(count, -1) if levels else np.zeros((1, 1))
        values = world.ocean.read_at("diffusivity", filling.record, at, count if levels else None)
        scale = column if levels and levels.follows_terrain else np.ones_like(column)
        _put_profiles(
            filling.frame, slots, np.broadcast_to(depths, values.shape), scale[0], values, column[0]
        )

    # The sub-steps suit the whole profile, so that they do not depend on how deep other animals are.
    plane = changing_plane(step, "mixing", fill, Shape(step.domain.nodes, count + 3, whole_columns=True))
    return Profiles(plane, 2 * plane.levels)


@kernel
def _put_profiles(
    frame: np.ndarray,
    slots: np.ndarray,
    depths: np.ndarray,
    scale: np.ndarray,
    values: np.ndarray,
    column: np.ndarray,
) -> None:
    """The longest sub-step is 1 / (30 K''), and too short for K' to move a fish far."""
    for point in range(len(slots)):
        own = frame[slots[point]]
        rate, slope, gap = 1e-9, 0.0, 0.0
        for level in range(len(values)):
            own[level + 2, 0] = depths[level, point] * scale[point]
            own[level + 2, 1] = values[level, point] if values[level, point] > 0 else 0
            if level:
                slope_above, gap_above = slope, gap
                gap = max(own[level + 2, 0] - own[level + 1, 0], 1e-3)
                slope = (own[level + 2, 1] - own[level + 1, 1]) / gap
                curvature = 2 * abs(slope - slope_above) / (gap + gap_above) if level > 1 else 0.0
                rate = max(rate, 30 * curvature, 50 * abs(slope) / column[point])
        own[0, 0] = 1 / rate
        own[1, 0], own[1, 1] = -_FAR, own[2, 1]
        own[-1, 0], own[-1, 1] = _FAR, own[-2, 1]


@inline
def _diffusivity(fish: Block, profiles: Profiles, when: Moment, depth: Floats) -> tuple[Floats, Floats]:
    """At a depth, and its slope there."""
    if not profiles.node_size:
        return splat(when.before[3]), splat(0.0)
    column = fish.nearest * profiles.node_size
    first, last = splat(1.0), splat(profiles.plane.levels - 2)
    level = clamp(fish.mixing_level, first, last)
    while True:
        ends, tried = transposed(quads_at(fish, when, column + to_ints(level) * 2)), level
        level, first, last = narrowed(level, first, last, depth, ends[0], ends[2])
        if not any_lane((level < tried) | (level > tried)):
            break
    fish.mixing_level = level
    slope = (ends[3] - ends[1]) / (ends[2] - ends[0])
    return (depth - ends[0]) * slope + ends[1], slope


@inline
def _variance(diffusivity: Floats, slope: Floats, seconds: Floats) -> Floats:
    """2 K(z + K' dt / 2) dt, where K is linear."""
    return (slope * slope * seconds + diffusivity * 2.0 + _LEAST) * seconds


@inline
def _reflected(depth: Floats, column: Floats) -> tuple[Floats, Floats]:
    """Folded into the water, however far out; and -1 where that turned it round."""
    within = depth - floor(depth / (column * 2.0) + 0.5) * (column * 2.0)
    return absolute(within), where(within < 0.0, -1.0, 1.0)


@inline
def _substeps(fish: Block, longest: Floats, diffusivity: Floats, moves: bool) -> Floats:
    """A fish's own motion may take it a twentieth of the depth over which mixing spreads it, or 5 cm."""
    if moves:
        pace = own_pace(fish)
        own = clamp(diffusivity / pace, 1.0, _FAR) * 0.05 / pace
        longest = where(own < longest, own, longest)
    return clamp(0.0 - floor(0.0 - fish.seconds / longest), 1.0, MOST_SUBSTEPS)


@each_block
def _mix(fish: Block, step: int, profiles: Profiles, moves: bool, direction: float) -> None:
    when, column = moment(profiles.plane, step, 1), fish.nearest * profiles.node_size
    depth, water = fish.depth, fish.water_column
    here, slope = _diffusivity(fish, profiles, when, depth)
    count = _substeps(fish, transposed(quads_at(fish, when, column))[0], here, moves)
    whole, substep = fish.seconds / count, 0
    last_preferred = fish.preferred_depth
    # With a motion of its own, a fish mixes for half a sub-step first and last (Strang 1968).
    while any_lane(count + moves > substep):
        seconds = where(count + moves > substep, whole, 0.0)
        if moves:
            if substep:
                way = least(substep / count, 1.0)
                fish.preferred_depth = between(fish.first_preferred_depth, last_preferred, way)
                depth = clamp(moved_itself(fish, depth, seconds, direction), 0.0, water)
                here, slope = _diffusivity(fish, profiles, when, depth)
            seconds = where(count == substep, seconds * 0.5, seconds * (1.0 if substep else 0.5))
        normal = noise.normal_pair(fish, step, _MIXING + 4 * substep)[0]
        variance = _variance(here, slope, seconds)
        jump = normal * sqrt(variance) + slope * seconds
        landing, turn = _reflected(depth + jump, water)
        there, slope_there = _diffusivity(fish, profiles, when, landing)
        back, variance_back = jump + slope_there * turn * seconds, _variance(there, slope_there, seconds)
        lot = noise.uniform(fish, step, _MIXING + 4 * substep + 2)
        odds = normal * normal - back * back / variance_back
        taken = (log(lot * lot * (variance_back / variance)) < odds) & (seconds > 0.0)
        depth, here, slope = (
            where(taken, landing, depth),
            where(taken, there, here),
            where(taken, slope_there, slope),
        )
        substep += 1
    fish.preferred_depth = last_preferred
    fish.depth = where(fish.seconds > 0.0, depth, fish.depth)


@each_block
def _feel_the_mixing(fish: Block, step: int, profiles: Profiles) -> None:
    fish.first_preferred_depth = fish.preferred_depth
    fish.first_mixing = _diffusivity(fish, profiles, moment(profiles.plane, step, 0), fish.depth)[0]


@each_block
def _move(fish: Block, step: int, direction: float) -> None:
    moved = clamp(moved_itself(fish, fish.depth, fish.seconds, direction), 0.0, fish.water_column)
    fish.depth = where(fish.seconds > 0.0, moved, fish.depth)


@each_block
def _within_the_shear(fish: Block, step: int, profiles: Profiles, row: int, unit: int, waves: bool) -> None:
    """Moves are short enough to follow the profile of the current, unless that has proved to be even."""
    diffusivity, slope = _diffusivity(fish, profiles, moment(profiles.plane, step, 0), fish.depth)
    reach = fish.water_column * _OF_THE_COLUMN
    if row:
        reach = least(reach, (fish[row + BOTTOM] - fish[row + TOP]) * fish[unit] * _OF_A_GAP)
    if waves:
        reach = least(reach, most(fish.depth, _WAVES_REACH))
    resolved = least(reach * reach / (diffusivity * 2.0 + _LEAST), reach / absolute(slope))
    # Were moves longer wherever levels are further apart, a cloud would feel too much of the current there.
    resolved = least(resolved, fish.resolved_seconds * _LENGTHENING)
    fish.resolved_seconds = where(fish.seconds > 0.0, resolved, fish.resolved_seconds)
    # Jolts of a variance J t in moves of t seconds add a false diffusivity of J t t / 24.
    tolerated = (fish.horizontal_diffusivity + _LEAST_DISPERSION) * (24 * _NEGLIGIBLE)
    harmless = where(fish.moves > 2, sqrt(tolerated / (fish.jolts + 1e-30)), 0.0)
    shorten(fish, most(resolved, harmless))


@each_block
def _approach_the_band(
    fish: Block,
    step: int,
    profiles: Profiles,
    fineness: int,
    top: float,
    bottom: float,
    finest: float,
    from_age: float,
) -> None:
    """Over a ground or near it, a move takes a fish only a part of the way to the band's edge."""
    scale = sqrt(squared_scale(fish))
    way = (absolute(fish.flow_x) + absolute(fish.flow_y) + fish.speed * scale) * fish.seconds
    near = fish.distance * 1000.0 * scale < way + _CELLS_FROM_A_GROUND / fish[fineness]
    near = near & (fish.ready_to_settle > 0.0) & (fish.age >= from_age)
    if any_lane(near):
        diffusivity, slope = _diffusivity(fish, profiles, moment(profiles.plane, step, 0), fish.depth)
        gap = least(absolute(fish.depth - top), absolute(fish.depth - bottom))
        spread = most(gap * _OF_THE_WAY, finest)
        longest = least(spread * spread / (diffusivity * 2.0 + _LEAST), spread / absolute(slope))
        swims = (fish.preferred_depth == fish.preferred_depth) & (fish.vertical_speed < math.inf)
        pace = absolute(fish.rise) + where(swims, fish.vertical_speed, 0.0)
        longest = least(longest, most(gap, finest) / (pace + _LEAST))
        shorten(fish, where(near, longest, math.inf))


@each_block
def _feel_the_jolt(fish: Block, step: int) -> None:
    east, north = in_metres(fish, fish.jolt_x, fish.jolt_y)
    weight = most(1.0 / to_floats(fish.moves), 1 / _MOVES_REMEMBERED)
    jolt = (east * east + north * north) / fish.last_seconds
    counts = (jolt == jolt) & (fish.seconds > 0.0)
    fish.jolts = where(counts, between(fish.jolts, jolt, weight), fish.jolts)
