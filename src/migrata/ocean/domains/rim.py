"""Which sides of a mesh's rim are open to the sea beyond it."""

from typing import Any

import numpy as np

from migrata.ocean.domains.mesh import Mesh

# A model's coast is not watertight in its stored currents, least of all at capes. These are the shares of
# the local speed, and of the mesh's usual speed, from which a flow across the rim counts.
_OF_LOCAL, _OF_USUAL = 0.25, 0.1
_LONG_STRETCH = 8  # sides
_STRAIGHT_THROUGH = 0.7  # net flow over gross, for a shorter stretch
_LEVEL = 0.9  # of the depth just within the rim, from which the floor does not shoal toward it
_DEEP = 3.0  # times the depth along the shallowest quarter of the rim
_COARSE = 3.0  # times the median length of its sides


class Rim:
    """The sides of a mesh that have no neighbour, in the order of `mesh.sides(mesh.neighbours < 0)`."""

    def __init__(self, mesh: Mesh) -> None:
        from scipy.sparse import csr_array

        self.triangle, self.side = np.nonzero(mesh.neighbours < 0)
        self.start, self.end = mesh.sides(mesh.neighbours < 0)
        first, last = mesh.points[self.start], mesh.points[self.end]
        self.along = last - first
        self.middle = (first + last) / 2
        count = len(self.start)
        places = np.tile(np.arange(count), 2), np.r_[self.start, self.end]
        ends = csr_array((np.ones(2 * count), places), shape=(count, len(mesh.points)))
        self._touching: Any = ends @ ends.T
        loop = self._stretches(np.ones(count, bool))
        # With water on its left, an outer rim runs anticlockwise and an island's shore clockwise.
        self.outer = (np.bincount(loop, (np.conj(first) * last).imag) > 0)[loop]
        self._mesh = mesh
        self._loop_sides = np.bincount(loop)[loop]

    def _stretches(self, chosen: np.ndarray) -> np.ndarray:
        """For each chosen side, the number of its unbroken stretch."""
        from scipy.sparse import csgraph

        return csgraph.connected_components(self._touching[chosen][:, chosen])[1]

    def _without_gaps(self, chosen: np.ndarray) -> np.ndarray:
        return np.asarray(self._touching @ ~(self._touching @ chosen > 0) == 0)

    def unlike_a_coast(self, floor: np.ndarray | None, among: np.ndarray) -> np.ndarray:
        """Long stretches `among` the outer rim that lie in deep water or, without a `floor`, are coarse."""
        if floor is None:
            unlike = np.abs(self.along) > _COARSE * np.median(np.abs(self.along))
        else:
            depth = np.minimum(floor[self.start], floor[self.end])
            within = floor[self._mesh.triangles[self.triangle, self.side]]
            deep = max(_DEEP * np.nanquantile(depth, 0.25), np.nanmedian(floor), 0)
            unlike = (depth > deep) & (np.maximum(floor[self.start], floor[self.end]) > _LEVEL * within)
        unlike = self._without_gaps(unlike & self.outer) & among
        stretch = self._stretches(unlike) if unlike.any() else np.zeros(0, int)
        unlike[unlike] = np.bincount(stretch)[stretch] >= _LONG_STRETCH
        return unlike

    def flowed_through(self, flow: np.ndarray, usual_speed: float) -> np.ndarray:
        """The sides of the outer rim that water crosses. `flow` [record, side] is complex, in the plane."""
        flow = np.nan_to_num(flow)
        length = np.abs(self.along)
        across = (flow * np.conj(self.along)).imag / length
        crossing, speed = (np.sqrt(np.mean(np.abs(part) ** 2, axis=0)) for part in (across, flow))
        crossed = self.outer & (crossing > np.maximum(_OF_LOCAL * speed, _OF_USUAL * usual_speed))
        crossed = self._without_gaps(crossed)  # on a ragged cut, a side or two lie along the flow
        if not crossed.any():
            return crossed
        stretch = self._stretches(crossed)

        def total(values: np.ndarray) -> np.ndarray:
            return np.bincount(stretch, (values * length)[crossed])[stretch]

        net = np.sqrt(np.mean([total(record) ** 2 for record in across], axis=0))
        long = np.bincount(stretch)[stretch] >= np.minimum(_LONG_STRETCH, self._loop_sides[crossed] / 2)
        brisk = total(crossing) / total(np.ones_like(length)) / usual_speed
        straight = net > _STRAIGHT_THROUGH * total(speed)
        crossed[crossed] = (long & (brisk > 2 * _OF_USUAL)) | (straight & (brisk > 5 * _OF_USUAL))
        return crossed
