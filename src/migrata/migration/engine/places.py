"""Find where a fish is among the domain's nodes, once for each probe of a step."""

from migrata.migration.engine.declarations import number_rows, working
from migrata.migration.engine.kernels import each_tile
from migrata.migration.engine.step import Probe, Step
from migrata.migration.engine.tile import ROW, block, single
from migrata.migration.engine.vectors.access import gather
from migrata.migration.engine.vectors.lanes import (
    LANES,
    Floats,
    Pointer,
    absolute,
    any_lane,
    float_bits,
    inline,
    most,
    present,
)

SIDEWAYS, DEEPER = range(2)
"""Columns of the row `astray`, which tell that some fish has left the prepared part of the sea, and how."""
number_rows(working("astray"))


def locate(step: Step, probe: Probe) -> None:
    if step.first_time("located", probe):
        step.domain.locate(step, probe)
        if step.forcing.part.districts is not None:
            way = (ROW.ahead_x, ROW.ahead_y) if probe.ahead else (ROW.shift_x, ROW.shift_y)
            halo = 0.0 if probe is step.now else step.domain.halo
            step.add(probe.sampling, _watch(step.forcing.ready, *step.domain.cell_row, way, halo))


def find_corners(step: Step, probe: Probe) -> None:
    """Fill the rows `corner_N` and `weight_N`: the nodes round the fish."""
    if step.first_time("corners", probe):
        locate(step, probe)
        step.domain.corners(step, probe)


def find_nearest(step: Step, probe: Probe) -> None:
    """Fill the row `nearest`: the node whose cell holds the fish."""
    if step.first_time("nearest", probe):
        locate(step, probe)
        step.domain.nearest(step, probe)


@inline
def report_astray(tile: Pointer, at: int, count: int, astray: Floats, how: int) -> None:
    if any_lane(astray & present(at, count)):
        single(tile, how).astray = 1


@each_tile
def _watch(
    tile: Pointer,
    count: int,
    step: int,
    ready: Pointer,
    cell_row: int,
    halvings: int,
    way: tuple[int, int],
    halo: float,
) -> None:
    for at in range(0, count, LANES):
        fish = block(tile, at)
        far = most(absolute(fish[way[0]]), absolute(fish[way[1]]))
        if not halo or any_lane(far >= halo):
            unready = gather(ready, float_bits(fish[cell_row]) >> halvings) < 1.0
            report_astray(tile, at, count, unready, SIDEWAYS)
