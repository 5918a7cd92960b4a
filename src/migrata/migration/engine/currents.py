"""The current at a fish, from wherever the model keeps it: on nodes, on a C-grid's faces, or on triangles."""

from functools import partial

import numpy as np

from migrata.migration.engine.frames import Filling, Frames, Shape
from migrata.migration.engine.kernels import each_tile
from migrata.migration.engine.levels import WAY, layers_of, level_row, levels_of
from migrata.migration.engine.places import find_corners, find_nearest, locate
from migrata.migration.engine.planes import Moment, Plane, blend, changing_plane, later, moment
from migrata.migration.engine.sampling import fill_vector, interpolate, of_cell
from migrata.migration.engine.step import Probe, Step
from migrata.migration.engine.tile import ROW, Block, block
from migrata.migration.engine.vectors.access import address, as_quads, gather_quads, sum_octets, transposed
from migrata.migration.engine.vectors.lanes import LANES, Floats, Ints, Pointer, inline, to_ints
from migrata.migration.engine.vectors.maths import between
from migrata.migration.engine.vertical_current import Flow, fill_vertical
from migrata.ocean.domains.grid import Grid

_CURRENTS = ("east", "north")


def sample_currents(step: Step, probe: Probe) -> None:
    """Fill `flow_x` and `flow_y`, in the domain's own units a second; and any `up_flow`, in m/s."""
    ocean = step.world.ocean
    if ocean.c_grid:
        _from_c_grid(step, probe)
    elif cell_row_of_jumps(step):
        _from_triangles(step, probe)
    else:
        _from_nodes(step, probe)


def cell_row_of_jumps(step: Step) -> int:
    """Where the current jumps between cells, the row that names the cell last sampled. Otherwise 0."""
    ocean = step.world.ocean
    if not step.scenario.transport.currents:
        return 0
    if ocean.c_grid:
        return ROW.nearest
    return ROW.triangle if ocean.on_faces and "east" in ocean.on_faces.fields else 0


def _from_nodes(step: Step, probe: Probe) -> None:
    """A vertical current on the same levels comes with the others, in the same loads."""
    world, level = step.world, level_row(step, probe, "east")
    levels, rises = levels_of(world, "east"), "up" in world.ocean.fields
    shape = Shape(step.domain.nodes, len(levels) if levels else 1)
    if rises and levels and levels is levels_of(world, "up"):

        def fill(filling: Filling) -> None:
            fill_vector(_CURRENTS, filling)
            fill_vertical(filling, Flow(filling.frame, 2, False), member=2)

        plane = changing_plane(step, "currents", fill, shape._replace(members=4))
        find_corners(step, probe)
        in_columns = _flow_in_columns if isinstance(world.ocean.domain, Grid) else _flow_in_prisms
        step.add(probe.sampling, in_columns(plane, probe.half_steps, level))
        return
    plane = changing_plane(step, "currents", partial(fill_vector, _CURRENTS), shape)
    interpolate(step, probe, plane, (ROW.flow_x, ROW.flow_y), level)
    if rises:
        interpolate(step, probe, _vertical_plane(step, False), [ROW.up_flow], level_row(step, probe, "up"))


def _from_c_grid(step: Step, probe: Probe) -> None:
    world, level = step.world, level_row(step, probe, "east")
    levels, rises = levels_of(world, "east"), "up" in world.ocean.fields

    def fill(filling: Filling) -> None:
        at, slots = filling.part.nodes
        layers = layers_of(levels, filling)
        world.ocean.read_rates(filling.record, at, layers, rises and bool(levels), (filling.frame, slots))

    plane = changing_plane(step, "currents", fill, Shape(step.domain.nodes, len(levels) if levels else 1, 4))
    find_nearest(step, probe)
    if plane.levels == 1:
        step.add(probe.sampling, _between_faces(plane, probe.half_steps))
    else:
        step.add(probe.sampling, _between_faces_in_columns(plane, probe.half_steps, level))
    if rises:
        _vertical_of_cell(step, probe, ROW.nearest, False)


def _from_triangles(step: Step, probe: Probe) -> None:
    """Those that the files keep on faces hold all over each."""
    level, levels = level_row(step, probe, "east"), levels_of(step.world, "east")
    shape = Shape(step.domain.cells, len(levels) if levels else 1)
    plane = changing_plane(step, "currents", partial(fill_vector, _CURRENTS, on_faces=True), shape)
    locate(step, probe)
    step.add(probe.sampling, of_cell(plane, probe.half_steps, ROW.triangle, level, ROW.flow_x, ROW.flow_y))
    if "up" in step.world.ocean.fields:
        _vertical_of_cell(step, probe, ROW.triangle, True)


def _vertical_of_cell(step: Step, probe: Probe, cell_row: int, on_faces: bool) -> None:
    plane, level = _vertical_plane(step, on_faces), level_row(step, probe, "up")
    step.add(probe.sampling, of_cell(plane, probe.half_steps, cell_row, level, ROW.up_flow, ROW.unused))


def _vertical_plane(step: Step, on_faces: bool) -> Plane:
    currents: Frames = step.frames["currents"]
    levels = levels_of(step.world, "up")

    def fill(filling: Filling) -> None:
        frame: np.ndarray = currents.values[filling.slot]
        fill_vertical(filling, Flow(frame, currents.shape.members, on_faces), member=0)

    return changing_plane(
        step,
        "up",
        fill,
        Shape(currents.shape.points, len(levels), 1) if levels else Shape(currents.shape.points),
    )


@each_tile
def _between_faces(tile: Pointer, count: int, step: int, plane: Plane, half_steps: int) -> None:
    when = moment(plane, step, half_steps)
    for at in range(0, count, LANES):
        fish = block(tile, at)
        quads = gather_quads((when.before, when.after), fish.nearest * 4)
        west, east, south, north = transposed(blend(quads[0], quads[1], as_quads(later(fish, when))))
        fish.flow_x, fish.flow_y = between(west, east, fish.from_west), between(south, north, fish.from_south)


@each_tile
def _between_faces_in_columns(
    tile: Pointer, count: int, step: int, plane: Plane, half_steps: int, level: int
) -> None:
    when = moment(plane, step, half_steps)
    frames = when.before, when.after, address(when.before, 4), address(when.after, 4)
    for at in range(0, count, LANES):
        fish = block(tile, at)
        quads = gather_quads(frames, (fish.nearest * plane.levels + to_ints(fish[level])) * 4)
        weights = as_quads(later(fish, when))
        upper, lower = blend(quads[0], quads[1], weights), blend(quads[2], quads[3], weights)
        west, east, south, north = transposed(blend(upper, lower, as_quads(fish[level + WAY])))
        fish.flow_x, fish.flow_y = between(west, east, fish.from_west), between(south, north, fish.from_south)


@inline
def _flow_among(fish: Block, when: Moment, level: int, offsets: tuple[Ints, ...], weights: Floats) -> None:
    first, second = sum_octets((when.before, when.after), offsets, weights)
    since = as_quads(later(fish, when))
    upper, lower = blend(first[0], second[0], since), blend(first[1], second[1], since)
    fish.flow_x, fish.flow_y, fish.up_flow, _ = transposed(blend(upper, lower, as_quads(fish[level + WAY])))


@inline
def _corners_above(fish: Block, plane: Plane, level: int) -> tuple[Ints, ...]:
    size = 4 * plane.levels
    above = to_ints(fish[level]) * 4
    return (
        fish.corner_0 * size + above,
        fish.corner_1 * size + above,
        fish.corner_2 * size + above,
        fish.corner_3 * size + above,
    )


@each_tile
def _flow_in_columns(tile: Pointer, count: int, step: int, plane: Plane, half_steps: int, level: int) -> None:
    when = moment(plane, step, half_steps)
    for at in range(0, count, LANES):
        fish = block(tile, at)
        weights = fish.weight_0, fish.weight_1, fish.weight_2, fish.weight_3
        _flow_among(fish, when, level, _corners_above(fish, plane, level), weights)


@each_tile
def _flow_in_prisms(tile: Pointer, count: int, step: int, plane: Plane, half_steps: int, level: int) -> None:
    """On a mesh, where the fourth corner has no weight."""
    when = moment(plane, step, half_steps)
    for at in range(0, count, LANES):
        fish = block(tile, at)
        first, second, third, _ = _corners_above(fish, plane, level)
        weights = fish.weight_0, fish.weight_1, fish.weight_2
        _flow_among(fish, when, level, (first, second, third), weights)
