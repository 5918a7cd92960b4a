"""Values for the nodes that are not sea, so that interpolation near a coast never reads land."""

import numpy as np

_AROUND = [(0, -1), (0, 1), (-1, 0), (1, 0), (-1, -1), (-1, 1), (1, -1), (1, 1)]


class Filler:
    """Gives each node off the sea the mean of its adjacent sea nodes, or else the nearest sea node."""

    def __init__(self, sea: np.ndarray, periodic: bool) -> None:
        self._shape = sea.shape
        ny, nx = sea.shape
        number = np.where(sea, np.arange(sea.size).reshape(sea.shape), -1)
        number = np.pad(number, ((1, 1), (0, 0)), constant_values=-1)
        sides = ((0, 0), (1, 1))
        number = np.pad(number, sides, "wrap") if periodic else np.pad(number, sides, constant_values=-1)
        around = np.stack([number[1 + j : 1 + j + ny, 1 + i : 1 + i + nx][~sea] for j, i in _AROUND], axis=1)
        dry, counts = np.flatnonzero(~sea), (around >= 0).sum(axis=1)
        self._shore, self._inland = dry[counts > 0], dry[counts == 0]
        self._neighbours = around[around >= 0]
        self._counts = counts[counts > 0].astype(np.float32)
        self._starts = np.cumsum(counts[counts > 0]) - counts[counts > 0]
        self._nearest = self._inland
        if len(self._inland) and sea.any():
            self._nearest = _nearest_sea(sea, periodic)[self._inland]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        values = np.asarray(values)
        if values.shape[-2:] != self._shape:
            raise ValueError(f"values of shape {values.shape} are not on a grid of shape {self._shape}")
        filled = np.array(values, np.result_type(values, np.float32), order="C")
        for plane in filled.reshape(-1, self._shape[0] * self._shape[1]):
            if len(self._shore):
                plane[self._shore] = np.add.reduceat(plane[self._neighbours], self._starts) / self._counts
            plane[self._inland] = plane[self._nearest]
        return filled


def _nearest_sea(sea: np.ndarray, periodic: bool) -> np.ndarray:
    """For every node, the flat index of the nearest sea node."""
    from scipy.ndimage import distance_transform_edt

    nx = sea.shape[1]
    pad = nx // 2 if periodic else 0
    dry = np.pad(~sea, ((0, 0), (pad, pad)), "wrap")
    rows, columns = distance_transform_edt(dry, return_distances=False, return_indices=True)
    return (rows.astype(np.intp) * nx + (columns - pad) % nx)[:, pad : pad + nx].ravel()
