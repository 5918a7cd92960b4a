"""The part of a grid that holds a box, so that no more of a large file is read than is needed."""

import numpy as np

from migrata.ocean.domains.grid import Grid, RegularGrid
from migrata.ocean.fields.box import Box

_MARGIN = 4  # cells, so that the coast and the gradients within the box are those of the whole grid
_MOST_OF_IT = 0.6  # a part that is more than this share of the grid saves too little


def window(grid: Grid, box: Box) -> tuple[np.ndarray, np.ndarray] | None:
    """The rows and columns to keep, or None for all. On a periodic grid, the columns may cross its seam."""
    ny, nx = grid.shape
    if isinstance(grid, RegularGrid):
        rows = box.holds(box.west, grid.to_lonlat(0, np.arange(ny))[1])
        columns = box.holds(grid.to_lonlat(np.arange(nx), 0)[0], box.south)
    else:
        inside = box.holds(grid.lon, grid.lat)
        rows, columns = np.asarray(inside.any(axis=1)), np.asarray(inside.any(axis=0))
    # The box may be smaller than a cell.
    row, column = grid.nearest(*box.lattice())
    rows[row[row >= 0]] = columns[column[column >= 0]] = True
    if not (rows.any() and columns.any()):
        return None
    kept = _stretch(np.flatnonzero(rows), ny, False), _stretch(np.flatnonzero(columns), nx, grid.periodic)
    if grid.fold and kept[0][-1] == ny - 1:  # the other side of the fold is in other columns
        kept = kept[0], np.arange(nx)
    return kept if len(kept[0]) * len(kept[1]) <= _MOST_OF_IT * ny * nx else None


def _stretch(wanted: np.ndarray, size: int, periodic: bool) -> np.ndarray:
    if not periodic:
        return np.arange(max(wanted[0] - _MARGIN, 0), min(wanted[-1] + _MARGIN + 1, size))
    gaps = np.diff(wanted, append=wanted[0] + size)
    widest = int(gaps.argmax())
    if gaps[widest] < 4 * _MARGIN:
        return np.arange(size)
    first = wanted[widest] + gaps[widest] - _MARGIN
    return (first + np.arange(size - gaps[widest] + 2 * _MARGIN + 1)) % size
