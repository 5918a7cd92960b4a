"""A kick, or vertical mixing, puts an animal into another current, which it would have met during the move.

The next move makes up for that, by the trapezoid rule. Otherwise a cloud spreads too slowly where the flow
strains or shears it, by half of what the flow does to it in a move.
"""

import math

from migrata.migration.engine.currents import cell_row_of_jumps
from migrata.migration.engine.declarations import process, state, working
from migrata.migration.engine.kernels import each_block
from migrata.migration.engine.places import find_nearest
from migrata.migration.engine.processes.dispersion import spreading
from migrata.migration.engine.processes.diving import is_mixed
from migrata.migration.engine.processes.substeps import MOST_STRAIN, seconds_to_make_up
from migrata.migration.engine.step import END, JUDGE, Step
from migrata.migration.engine.tile import Block
from migrata.migration.engine.vectors.lanes import (
    Floats,
    absolute,
    clamp,
    float_bits,
    inline,
    least,
    most,
    sqrt,
    where,
)


@process(
    *(state(name, start=math.nan, local=True) for name in ("last_flow_x", "last_flow_y")),
    state("kept_its_cell", local=True),  # 1 if the last move is known to have ended in its last probe's cell
    *working("jolt_x", "jolt_y"),  # NaN in its first move
    *working("probed_cell", integer=True),
    needs=("sum_x", "x_east"),
)
def jolts(step: Step) -> None:
    cell = cell_row_of_jumps(step)
    step.add(JUDGE + 1, _make_up_the_jolt(cell, len(step.probes) > 1))
    if cell and step.world.has_depth and is_mixed(step):  # its jolts within a cell may well exceed a kick
        find_nearest(step, END)
        step.add(END.summing, _note_the_cell(cell))


@inline
def _share_of_a_jump(fish: Block, x: Floats, y: Floats) -> Floats:
    """Of a jolt that may be the jump in the current along a face, the part that was felt during the move.

    Water that flows through the face leaves an animal only briefly within a kick of it. And to make up for
    more than a kick would add a false dispersion.
    """
    squared = x * x + y * y + 1e-30
    through = absolute(fish.first_x * y - fish.first_y * x) + 1e-30
    half_kicks = clamp(squared / through, MOST_STRAIN, 2.0)  # a strain within a cell is always made up
    return least(half_kicks * sqrt(spreading(fish) / (squared * fish.last_seconds + 1e-30)), 1.0)


@each_block
def _make_up_the_jolt(fish: Block, step: int, cell: int, makes_up: bool) -> None:
    """The last probe of one move and the first of the next differ only by what lay between them."""
    moves = fish.seconds > 0.0
    x = fish.jolt_x = fish.first_x - fish.last_flow_x
    y = fish.jolt_y = fish.first_y - fish.last_flow_y
    fish.last_flow_x = where(moves, fish.flow_x, fish.last_flow_x)
    fish.last_flow_y = where(moves, fish.flow_y, fish.last_flow_y)
    share = seconds_to_make_up(fish) / fish.seconds
    if cell:
        share *= most(_share_of_a_jump(fish, x, y), fish.kept_its_cell)
        fish.probed_cell = float_bits(fish[cell])
    if makes_up:
        known = moves & (x == x)
        fish.sum_x += where(known, x * share, 0.0)
        fish.sum_y += where(known, y * share, 0.0)


@each_block
def _note_the_cell(fish: Block, step: int, cell: int) -> None:
    same = where(float_bits(fish[cell]) == fish.probed_cell, 1.0, 0.0)
    fish.kept_its_cell = where(fish.seconds > 0.0, same, fish.kept_its_cell)
