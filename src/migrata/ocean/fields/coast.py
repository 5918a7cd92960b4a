"""Values for the nodes that are not sea, so that interpolation near a coast never reads land."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from migrata.ocean.fields.selection import Selection

_AROUND = np.array([(0, -1), (0, 1), (-1, 0), (1, 0), (-1, -1), (-1, 1), (1, -1), (1, 1)])


class Donors(NamedTuple):
    """The `points` whose mean stands in for each of some others, in turn, and how many each has."""

    points: np.ndarray
    counts: np.ndarray

    @classmethod
    def among(cls, candidates: np.ndarray, chosen: np.ndarray) -> "Donors":
        """Both are [taker, candidate]."""
        return cls(candidates[chosen], chosen.sum(axis=1))

    def means(self, values: np.ndarray) -> np.ndarray:
        """[..., taker] from the values [..., point]."""
        if len(self.points) == len(self.counts):
            return values
        starts = np.cumsum(self.counts) - self.counts
        return np.add.reduceat(values, starts, axis=-1) / self.counts.astype(np.float32)


class Filler:
    """Gives each node off the sea the mean of its adjacent sea nodes, or else the nearest sea node."""

    def __init__(self, sea: np.ndarray, periodic: bool) -> None:
        self._sea = sea
        self._periodic = periodic

    def donors(self, nodes: np.ndarray) -> Donors:
        around, wet = self._around(nodes)
        if (inland := ~wet.any(axis=1)).any():
            around[inland, 0] = self._nearest.ravel()[nodes[inland]]
            wet[inland, 0] = True
        return Donors.among(around, wet)

    def _around(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[node, 8]: the nodes round each, and which of them are sea."""
        ny, nx = self._sea.shape
        j = nodes[:, None] // nx + _AROUND[:, 0]
        i = nodes[:, None] % nx + _AROUND[:, 1]
        i = i % nx if self._periodic else i
        around = np.ravel_multi_index((j, i), (ny, nx), mode="clip")
        return around, (j >= 0) & (j < ny) & (i >= 0) & (i < nx) & self._sea.ravel()[around]

    @cached_property
    def _shore(self) -> tuple[np.ndarray, Donors]:
        nodes = np.flatnonzero(grown(self._sea, self._periodic) & ~self._sea)
        return nodes, self.donors(nodes)

    @cached_property
    def _inland(self) -> np.ndarray:
        return np.flatnonzero(~grown(self._sea, self._periodic) & self._sea.any())

    @cached_property
    def _nearest(self) -> np.ndarray:
        """[ny, nx]: the flat index of the nearest sea node."""
        from scipy.ndimage import distance_transform_edt

        nx = self._sea.shape[1]
        pad = nx // 2 if self._periodic else 0
        dry = np.pad(~self._sea, ((0, 0), (pad, pad)), "wrap")
        rows, columns = distance_transform_edt(dry, return_distances=False, return_indices=True)
        return np.ascontiguousarray((rows * nx + (columns - pad) % nx)[:, pad : pad + nx])

    def __call__(self, values: np.ndarray, inland: bool = True) -> np.ndarray:
        """A filled copy of [..., ny, nx]. Interpolation at sea needs only the shore, not the `inland`."""
        values = np.asarray(values)
        if values.shape[-2:] != self._sea.shape:
            raise ValueError(f"values of shape {values.shape} are not on a grid of shape {self._sea.shape}")
        filled = np.array(values, np.result_type(values, np.float32), order="C")
        shore, donors = self._shore
        for plane in filled.reshape(-1, self._sea.size):
            if len(shore):
                plane[shore] = donors.means(plane[donors.points])
            if inland and len(self._inland):
                plane[self._inland] = plane[self._nearest.ravel()[self._inland]]
        return filled

    def with_donors(self, flags: np.ndarray) -> np.ndarray:
        """Some flagged nodes, and those from which they are filled."""
        wider = flags.copy()
        wider.flat[self.donors(np.flatnonzero(flags & ~self._sea)).points] = True
        return wider

    def within(self, values: np.ndarray, at: Selection) -> np.ndarray:
        """[level, point] filled, in place if it can be, for a selection that holds its own donors."""
        off_sea, donors = at.plan(self, lambda: self._within(at))
        if not len(off_sea):
            return values
        filled = np.require(values, requirements=["W"])
        filled[:, off_sea] = donors.means(values.take(donors.points, axis=1))
        return filled

    def _within(self, at: Selection) -> tuple[np.ndarray, Donors]:
        off_sea = np.flatnonzero(~at.cut(self._sea))
        donors = self.donors(at.flat[off_sea])
        return off_sea, donors._replace(points=at.places_of(donors.points))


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


class NearestFiller:
    """For scattered `points` (x + iy): gives those not in the `water` the values of the nearest that are."""

    def __init__(self, points: np.ndarray, water: np.ndarray) -> None:
        self._places = np.column_stack([points.real, points.imag])
        self._water = water
        self.shape = water.shape
        self._last: tuple[np.ndarray, Any] = np.zeros(0, bool), None

    def donors(self, wet: np.ndarray, points: np.ndarray) -> Donors:
        """Of the water, only what is `wet` counts."""
        from scipy.spatial import KDTree

        water, (known, tree) = self._water & wet, self._last
        if not np.array_equal(water, known):
            tree = KDTree(self._places[water], balanced_tree=False, compact_nodes=False)
            self._last = water, tree
        return Donors(np.flatnonzero(water)[tree.query(self._places[points])[1]], np.ones(len(points), int))

    def __call__(self, values: np.ndarray, wet: np.ndarray | bool = True) -> np.ndarray:
        """A copy of [..., point]. Of the water, only what is `wet` counts."""
        water = self._water & wet
        filled = np.array(values, np.result_type(values, np.float32))
        if water.any() and not water.all():
            filled[..., ~water] = filled[..., self.donors(water, np.flatnonzero(~water)).points]
        return filled
