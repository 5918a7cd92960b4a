"""Positions for the nodes that a model leaves without any, because they are land."""

import numpy as np

from migrata.core.geometry import wrap_longitude


def patched(lon: np.ndarray, lat: np.ndarray, holes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Longitudes and latitudes [ny, nx] carried straight across `holes`; NaN where too few are known."""
    positions = np.where(holes, np.nan, np.array([lon, lat]))
    # A second pass reaches the corners, which lie beyond the ends of both their row and their column.
    for _ in range(2):
        along_rows, row_gaps = _bridged(positions)
        along_columns, column_gaps = _bridged(positions.transpose(0, 2, 1))
        positions = np.where(row_gaps <= column_gaps.T, along_rows, along_columns.transpose(0, 2, 1))
    return positions[0], np.clip(positions[1], -90, 90)


def _bridged(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[2, row, column] made linear across the gaps in each row, and the width of the gap at each node."""
    filled = positions.copy()
    widths = np.where(np.isnan(positions[0]), np.inf, 0)
    for row in np.flatnonzero(widths.any(axis=1)):
        known, missing = np.flatnonzero(widths[row] == 0), np.flatnonzero(widths[row])
        if len(known) < 2:
            continue
        after = np.clip(np.searchsorted(known, missing), 1, len(known) - 1)
        left, right = known[after - 1], known[after]
        step = positions[:, row, right] - positions[:, row, left]
        step[0] = wrap_longitude(step[0])
        filled[:, row, missing] = positions[:, row, left] + step * (missing - left) / (right - left)
        beyond = (missing < left) | (missing > right)
        widths[row, missing] = np.where(beyond, widths.shape[1] + np.abs(missing - left), right - left)
    return filled, widths
