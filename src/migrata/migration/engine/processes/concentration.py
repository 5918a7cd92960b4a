"""The time that animals spend in the cells of a map. Each move counts at one random moment along its path."""

import math
from functools import partial

import numpy as np

from migrata.core.geometry import wrap_longitude
from migrata.migration.engine import noise
from migrata.migration.engine.declarations import number_rows, working
from migrata.migration.engine.kernels import each_block, each_tile
from migrata.migration.engine.occupancy import MapSums, Occupancy, add_atomically, is_sound
from migrata.migration.engine.places import find_nearest
from migrata.migration.engine.planes import fixed_plane
from migrata.migration.engine.processes.paths import TRACED, along_path, kick_moment
from migrata.migration.engine.sampling import interpolate
from migrata.migration.engine.step import Probe, Step
from migrata.migration.engine.ticks import STEP, tick
from migrata.migration.engine.tile import ROW, Block, single
from migrata.migration.engine.vectors.access import gather
from migrata.migration.engine.vectors.lanes import Pointer, clamp, float_bits, floor, to_ints, where
from migrata.ocean import Grid, Ocean
from migrata.ocean.domains.grid import RectilinearGrid

WIDEST = 320.0
"""Degrees of longitude that a grid may span, so that none of the ocean's cells lies across its seam."""
_MOMENT = Probe(TRACED + 1, TRACED + 1, TRACED + 1, 2, 1.0)
_MOMENTS = noise.stream("moments on the map")

number_rows([*working("map_x", "map_y", "mapped_seconds"), *working("map_cell", integer=True)])


def sum_concentration(step: Step, occupancy: Occupancy) -> None:
    if not occupancy.maps:
        return
    step.need("drift_x")
    band = step.scenario.output.concentration.depth or (-math.inf, math.inf)
    step.add(TRACED, _choose_a_moment(float(band[0]), float(band[1])))
    ocean = step.world.ocean
    if grid := occupancy.grid:
        plane = fixed_plane(step, ("map", grid), partial(_places_on, grid, ocean))
        interpolate(step, _MOMENT, plane, (ROW.map_x, ROW.map_y))
        step.add(_MOMENT.summing, _on_own_grid(*grid.shape))
    else:
        fixed = step.forcing.sea.fixed
        if "cells" not in fixed:
            first_cell = occupancy.first_cells[step.world.nesting.number if step.world.nesting else 0]
            fixed["cells"] = step.domain.arranged(_wet_cells(ocean) + first_cell).astype(np.int32)
        find_nearest(step, _MOMENT)
        step.add(_MOMENT.summing, _in_ocean_cells(fixed["cells"].view(np.float32)))
    stage = ROW.stage if step.scenario.fish.stages else -1
    step.add(TRACED + 3, _add_up(occupancy.fish, occupancy.maps, step.ticks, stage))


def _wet_cells(ocean: Ocean) -> np.ndarray:
    """Each cell's own number. A path may cut a corner of the land, which counts for the water beside it."""
    cells = np.arange(ocean.water.size).reshape(ocean.water.shape)
    if not isinstance(ocean.domain, Grid) or ocean.water.all():
        return cells
    from scipy.ndimage import distance_transform_edt

    return cells[tuple(distance_transform_edt(~ocean.water, return_distances=False, return_indices=True))]


def _places_on(grid: RectilinearGrid, ocean: Ocean) -> tuple[np.ndarray, ...]:
    """Of the ocean's nodes, from the corner of the grid's first cell. They are NaN across the world."""
    lon, lat = ocean.domain.lon, ocean.domain.lat
    x, y = grid.beyond_edges(lon, lat)
    middle = grid.to_lonlat(grid.shape[1] / 2, grid.shape[0] / 2)[0]
    far = (np.abs(wrap_longitude(lon - middle)) > (WIDEST + 360) / 4) & (grid.crs is None)
    return tuple(np.where(far | ~np.isfinite(x + y), np.nan, part + 0.5) for part in (x, y))


@each_block
def _choose_a_moment(fish: Block, step: int, top: float, bottom: float) -> None:
    way = noise.uniform(fish, step, _MOMENTS)
    kicked = way > kick_moment(fish, step)
    fish.ahead_x, fish.ahead_y = along_path(fish, way, where(kicked, 1.0, 0.0))
    fish.triangle = fish.face  # on a mesh, the search starts there
    depth = where(kicked, fish.depth, fish.first_depth)
    fish.mapped_seconds = where((depth >= top) & (depth <= bottom), fish.living_seconds, 0.0)


@each_block
def _on_own_grid(fish: Block, step: int, rows: int, columns: int) -> None:
    x, y = floor(fish.map_x), floor(fish.map_y)
    column, row = clamp(x, 0.0, columns - 1.0), clamp(y, 0.0, rows - 1.0)
    fish.map_cell = to_ints(row) * columns + to_ints(column)
    fish.mapped_seconds = where((column == x) & (row == y), fish.mapped_seconds, 0.0)


@each_block
def _in_ocean_cells(fish: Block, step: int, cells: Pointer) -> None:
    fish.map_cell = float_bits(gather(cells, fish.nearest))


@each_tile
def _add_up(
    tile: Pointer, count: int, step: int, counted: np.ndarray, sums: MapSums, ticks: Pointer, stage: int
) -> None:
    """Neighbours in a tile are often in one cell, and are then added together."""
    _, sites, stages, cells = sums.by_cell.shape
    first = sums.map_of_step[int(tick(ticks, step, 0)[STEP])] * sites
    place = amount = 0
    for column in range(count if is_sound(tile) else 0):
        fish = single(tile, column)
        if not fish.mapped_seconds > 0 or fish.moves < counted[fish.number].mapped_to:
            continue
        own = counted[fish.number]
        own.mapped_to = fish.moves + 1
        layer = (first + (own.site if sites > 1 else 0)) * stages + (int(fish[stage]) if stage >= 0 else 0)
        if amount and layer * cells + fish.map_cell != place:
            add_atomically(sums.by_cell, place, amount)
            amount = 0
        place = layer * cells + fish.map_cell
        amount += int(own.worth * fish.mapped_seconds + 0.5)
    if amount:
        add_atomically(sums.by_cell, place, amount)
