"""Bilinear interpolation in index space."""

import numpy as np


class Bilinear:
    """Interpolates arrays [..., ny, nx] at fixed fractional indices; NaN where an index is NaN."""

    def __init__(self, shape: tuple[int, int], x: np.ndarray, y: np.ndarray) -> None:
        ny, nx = shape
        # A point typed as a node's coordinate must not be spoilt by a hole at the next node.
        x, y = (np.where(np.abs(index - np.round(index)) < 1e-9, np.round(index), index) for index in (x, y))
        y = np.minimum(y, ny - 1)  # a fold lies beyond the last row
        left, low = (np.floor(np.nan_to_num(index)).astype(np.intp) for index in (x, y))
        s, t = x - left, y - low
        right, high = (left + (s > 0)) % nx, low + (t > 0)
        self._corners = [row * nx + column for row in (low, high) for column in (left % nx, right)]
        self._weights = [(1 - s) * (1 - t), s * (1 - t), (1 - s) * t, s * t]
        self._size = ny * nx

    def __call__(self, values: np.ndarray) -> np.ndarray:
        flat = values.reshape(*values.shape[:-2], self._size)
        pairs = zip(self._corners, self._weights, strict=True)
        return np.asarray(sum(flat[..., corner] * weight for corner, weight in pairs))
