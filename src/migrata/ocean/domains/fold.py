"""The northern fold of a tripolar grid, along which its last rows are sewn to themselves."""

from typing import NamedTuple

import numpy as np

_COLUMNS_TRIED = 32
_SAME_PLACE = 0.3  # of a cell
_FEWEST_ALIKE = 0.3  # of those columns, since files may give no true positions on land


class Fold(NamedTuple):
    """The place (x, y) is also (`x_sum` - x, `y_sum` - y), where both axes point the other way.

    Of the two cells for one place, that in the later row or column is the copy. Files may hold it or not.
    """

    x_sum: int
    y_sum: int

    def mirrored(self, x: np.ndarray, y: np.ndarray, columns: int) -> tuple[np.ndarray, np.ndarray]:
        return (self.x_sum - x) % columns, self.y_sum - y

    def is_copy(self, column: np.ndarray, row: np.ndarray, columns: int) -> np.ndarray:
        other_column, other_row = self.mirrored(column, row, columns)
        return (row > other_row) | ((row == other_row) & (column % columns > other_column))

    def originals(self, rows: int, columns: int) -> np.ndarray:
        """[rows, columns]: the flat index of each cell, or of that which it copies, also beyond the grid."""
        row, column = np.ogrid[:rows, :columns]
        other_column, other_row = self.mirrored(column, row, columns)
        is_copy = self.is_copy(column, row, columns)
        return np.where(is_copy, other_row * columns + other_column, row * columns + column)


NO_FOLD = Fold(0, 2**30)
"""For compiled code: one that no cell lies beyond."""


def find_fold(nodes: np.ndarray) -> Fold | None:
    """From the unit vectors [row, column, 3] of a grid that is periodic along its rows."""
    rows, columns, _ = nodes.shape
    tried = np.linspace(0, columns - 2, _COLUMNS_TRIED).astype(int)
    last = nodes[-1, tried]
    sides = last - nodes[-2, tried], last - nodes[-1, tried + 1]
    near = _SAME_PLACE * np.linalg.norm(sides, axis=-1).min(axis=0)
    others = (np.arange(columns)[:, None] - tried) % columns
    # The last row repeats an earlier one or itself, or else the row that would follow it repeats it.
    pairs = [(last, rows - 1, other) for other in range(max(rows - 3, 0), rows)]
    for points, row, other_row in [*pairs, (last + sides[0], rows, rows - 1)]:
        alike = (np.linalg.norm(nodes[other_row, others] - points, axis=-1) < near).mean(axis=1)
        if alike.max() > _FEWEST_ALIKE and columns > 8:
            return Fold(int(alike.argmax()), row + other_row)
    return None
