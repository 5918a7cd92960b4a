"""Sample the ocean's fields where a fish is, at any probe of a step: in a layer, or at its own depth."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from migrata.migration.engine.frames import Filling, Shape, put, put_vector
from migrata.migration.engine.kernels import each_block, each_tile
from migrata.migration.engine.levels import WAY, layers_of, level_row, levels_of
from migrata.migration.engine.places import find_corners, locate
from migrata.migration.engine.planes import (
    Plane,
    among_corners,
    between_levels,
    changing_plane,
    fixed_plane,
    moment,
    quads_at,
)
from migrata.migration.engine.step import SHIFT, Probe, Step
from migrata.migration.engine.tile import ROW, Block, block
from migrata.migration.engine.vectors.access import transposed
from migrata.migration.engine.vectors.lanes import LANES, Pointer, float_bits, to_ints


def plane_of(step: Step, names: Sequence[str], wanted: Sequence[str] = ()) -> Plane:
    """One or two fields on the same levels, of which only those that have been `wanted` are read."""
    world, forcing = step.world, step.forcing
    if tuple(names) == ("floor",):
        return fixed_plane(
            step, "floor", lambda: (world.ocean.fill(world.ocean.read("floor", int(world.records[0]))),)
        )
    levels, all_wanted = levels_of(world, names[0]), forcing.wanted

    def fill(filling: Filling) -> None:
        at, slots = filling.part.nodes
        for member, name in enumerate(names):
            if name in all_wanted:
                values = world.ocean.read_at(name, filling.record, at, layers_of(levels, filling))
                put(filling.frame, slots, member, values)

    plane = changing_plane(
        step, tuple(names), fill, Shape(step.domain.nodes, len(levels), len(names)) if levels else None
    )
    for name in wanted or names:
        forcing.want(name, step.frames[tuple(names)])
    return plane


def fill_vector(names: Sequence[str], filling: Filling, on_faces: bool = False) -> None:
    """Its east and north parts are turned to the domain's axes."""
    world = filling.world
    ocean = world.ocean.on_faces if on_faces else world.ocean
    assert ocean is not None
    points = filling.part.faces if on_faces else filling.part.nodes
    layers = layers_of(levels_of(world, names[0], ocean), filling)
    east, north = (ocean.read_at(name, filling.record, points.at, layers) for name in names)
    put_vector(filling.frame, points.slots, east, north, turns_at(filling, on_faces))


def turns_at(filling: Filling, on_faces: bool = False) -> np.ndarray:
    points = filling.part.faces if on_faces else filling.part.nodes
    return points.at.plan("turns", partial(filling.part.sea.domain.turns, points, on_faces))


def sample(
    step: Step, probe: Probe, names: Sequence[str], rows: Sequence[int], wanted: Sequence[str] = ()
) -> None:
    """Interpolate one or two fields on the same levels into rows of the tile."""
    interpolate(step, probe, plane_of(step, names, wanted), rows, level_row(step, probe, names[0]))


def interpolate(step: Step, probe: Probe, plane: Plane, rows: Sequence[int], level_row: int = 0) -> None:
    first, second = (*rows, ROW.unused)[:2]
    if plane.levels == 1:
        locate(step, probe)
        step.domain.interpolate(step, probe, plane, first, second)
    else:
        find_corners(step, probe)
        step.add(probe.sampling, _in_columns(plane, probe.half_steps, level_row, first, second))


def leave_at_holes(step: Step, *rows: int) -> None:
    """A fish that finds no value in one or two rows goes no further."""
    step.add(SHIFT - 1, _spoil_drift(rows[0], rows[-1]))


@each_tile
def _in_columns(
    tile: Pointer, count: int, step: int, plane: Plane, half_steps: int, level: int, first: int, second: int
) -> None:
    when = moment(plane, step, half_steps)
    for at in range(0, count, LANES):
        fish = block(tile, at)
        values = among_corners(fish, when, plane.members * plane.levels, to_ints(fish[level]) * plane.members)
        fish[first], fish[second] = between_levels(values, plane.members, fish[level + WAY])


@each_block
def of_cell(
    fish: Block, step: int, plane: Plane, half_steps: int, cell_row: int, level: int, first: int, second: int
) -> None:
    """Two fields that hold all over a cell: that of the nearest node, or a triangle."""
    when, cell = moment(plane, step, half_steps), float_bits(fish[cell_row])
    if plane.levels == 1:
        values = transposed(quads_at(fish, when, cell * 2))
        fish[first], fish[second] = values[0], values[1]
        return
    values = transposed(quads_at(fish, when, (cell * plane.levels + to_ints(fish[level])) * plane.members))
    fish[first], fish[second] = between_levels(values, plane.members, fish[level + WAY])


@each_block
def _spoil_drift(fish: Block, step: int, first: int, second: int) -> None:
    fish.sum_x += (fish[first] + fish[second]) * 0.0
