"""Crossing a tripolar grid's fold. A move runs on into the copies of the cells beyond, and is then turned."""

import numpy as np

from migrata.migration.engine.declarations import SWIMMING
from migrata.migration.engine.kernels import each_tile
from migrata.migration.engine.step import LIVE, Step
from migrata.migration.engine.tile import block, single
from migrata.migration.engine.vectors.lanes import LANES, Pointer, any_lane, inline
from migrata.ocean.domains.fold import Fold


def cross_fold(step: Step) -> None:
    """It comes last, since what a fish knew along the axes of one side starts afresh on the other."""
    domain = step.world.ocean.domain
    if not domain.fold or step.held:
        return
    local = {step.catalogue.row(quantity.name) for quantity in step.quantities if quantity.local}
    rows = [row for row in step.starts if row in local or row not in step.names]
    starts = np.array([step.starts[row] for row in rows], np.float64)
    step.add(2 * LIVE, _turn(domain.fold, domain.shape[1], np.array(rows, np.int64), starts))


@inline
def mirrored(fold: Fold, column: int, row: int, columns: int) -> tuple[int, int]:
    return (fold.x_sum - column) % columns, fold.y_sum - row


@inline
def is_copy(fold: Fold, column: int, row: int, columns: int) -> bool:
    return 2 * row > fold.y_sum or (2 * row == fold.y_sum and column > (fold.x_sum - column) % columns)


@each_tile
def _turn(
    tile: Pointer, count: int, step: int, fold: Fold, columns: int, rows: np.ndarray, starts: np.ndarray
) -> None:
    for at in range(0, count, LANES):
        if not any_lane(block(tile, at).cell_y > fold.y_sum * 0.5 - 1.5):
            continue
        for column in range(at, min(at + LANES, count)):
            fish = single(tile, column)
            x = fish.cell_x * 1.0 + fish.offset_x
            y = fish.cell_y * 1.0 + fish.offset_y
            if not is_copy(fold, int(x + 0.5) % columns, int(y + 0.5), columns):
                continue
            x = (fold.x_sum - x) % columns
            y = fold.y_sum - y
            fish.cell_x, fish.cell_y = int(x), int(y)
            fish.offset_x, fish.offset_y = x - int(x), y - int(y)
            for index in range(len(rows) if fish.fate == SWIMMING else 0):
                fish[rows[index]] = starts[index]
