"""Values for the nodes that are not sea, so that interpolation near a coast never reads land."""

from functools import cached_property

import numpy as np

_AROUND = np.array([(0, -1), (0, 1), (-1, 0), (1, 0), (-1, -1), (-1, 1), (1, -1), (1, 1)])


class Filler:
    """Gives each node off the sea the mean of its adjacent sea nodes, or else the nearest sea node."""

    def __init__(self, sea: np.ndarray, periodic: bool) -> None:
        self._sea, self._periodic = sea, periodic

    @cached_property
    def _shore(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The nodes beside the sea, all their sea neighbours in turn, and how many each has."""
        sea, (ny, nx) = self._sea, self._sea.shape
        rows, columns = np.nonzero(grown(sea, self._periodic) & ~sea)
        j, i = rows[:, None] + _AROUND[:, 0], columns[:, None] + _AROUND[:, 1]
        i = i % nx if self._periodic else i
        around = np.ravel_multi_index((j, i), sea.shape, mode="clip")
        wet = (j >= 0) & (j < ny) & (i >= 0) & (i < nx) & sea.ravel()[around]
        return rows * nx + columns, around[wet], wet.sum(axis=1)

    @cached_property
    def _inland(self) -> tuple[np.ndarray, np.ndarray]:
        """The other nodes off the sea, and the sea node nearest to each."""
        inland = np.flatnonzero(~grown(self._sea, self._periodic))
        if not len(inland) or not self._sea.any():
            return inland, inland
        return inland, _nearest_sea(self._sea, self._periodic)

    def __call__(self, values: np.ndarray, inland: bool = True) -> np.ndarray:
        """A filled copy of [..., ny, nx]. Interpolation at sea needs only the shore, not the `inland`."""
        values = np.asarray(values)
        if values.shape[-2:] != self._sea.shape:
            raise ValueError(f"values of shape {values.shape} are not on a grid of shape {self._sea.shape}")
        filled = np.array(values, np.result_type(values, np.float32), order="C")
        shore, neighbours, counts = self._shore
        starts, counts = np.cumsum(counts) - counts, counts.astype(np.float32)
        for plane in filled.reshape(-1, self._sea.size):
            if len(shore):
                plane[shore] = np.add.reduceat(plane[neighbours], starts) / counts
            if inland:
                plane[self._inland[0]] = plane[self._inland[1]]
        return filled


def grown(flags: np.ndarray, periodic: bool) -> np.ndarray:
    """The flagged nodes of [..., ny, nx], and the eight round each."""
    wide = flags.copy()
    wide[..., 1:] |= flags[..., :-1]
    wide[..., :-1] |= flags[..., 1:]
    if periodic:
        wide[..., [0, -1]] |= flags[..., [-1, 0]]
    tall = wide.copy()
    tall[..., 1:, :] |= wide[..., :-1, :]
    tall[..., :-1, :] |= wide[..., 1:, :]
    return tall


def _nearest_sea(sea: np.ndarray, periodic: bool) -> np.ndarray:
    """For every inland node, the flat index of the nearest sea node."""
    from scipy.ndimage import distance_transform_edt

    nx = sea.shape[1]
    pad = nx // 2 if periodic else 0
    dry = np.pad(~sea, ((0, 0), (pad, pad)), "wrap")
    rows, columns = distance_transform_edt(dry, return_distances=False, return_indices=True)
    return (rows.astype(np.intp) * nx + (columns - pad) % nx)[:, pad : pad + nx][~grown(sea, periodic)]


class NearestFiller:
    """For scattered `points` (x + iy): gives those not in the `water` the values of the nearest that are."""

    def __init__(self, points: np.ndarray, water: np.ndarray) -> None:
        self._places, self._water = np.column_stack([points.real, points.imag]), water
        self.shape = water.shape
        self._last = np.ones_like(water), np.empty(0, np.intp)

    def __call__(self, values: np.ndarray, wet: np.ndarray | bool = True) -> np.ndarray:
        """A copy of [..., point]. Of the water, only what is `wet` counts."""
        water, (known, nearest) = self._water & wet, self._last
        filled = np.array(values, np.result_type(values, np.float32))
        if water.all() or not water.any():
            return filled
        if not np.array_equal(water, known):
            from scipy.spatial import KDTree

            tree = KDTree(self._places[water], balanced_tree=False)
            nearest = np.flatnonzero(water)[tree.query(self._places[~water])[1]]
            self._last = water, nearest
        filled[..., ~water] = filled[..., nearest]
        return filled
