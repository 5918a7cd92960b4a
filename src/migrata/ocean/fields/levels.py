"""Depth levels, fixed or following the terrain, and a field's value in a layer."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from migrata.core.compiling import kernel
from migrata.ocean.fields.selection import Selection

Layers = Sequence[tuple[float, float]] | int
"""(top, bottom) pairs in metres below the surface; or how many of a field's own levels, from the top."""

Surface = np.ndarray | float
"""The height of the sea surface at the nodes, in metres above its calm level."""

_STANDARD_DEPTHS = np.array(
    [0, 2, 5, 10, 15, 20, 30, 40, 50, 75, 100, 125, 150, 200, 250, 300, 400, 500, 750, 1000, 1500, 2000,
     3000, 4000, 5000, 7000, 11000], float
)  # fmt: skip
_FILM = 1e-3  # m: what is left of a column that has run dry


class Terrain(NamedTuple):
    """Terms [term, *shape] that sum to the water's depth: when `calm`, and their `rise` with the surface."""

    calm: np.ndarray
    rise: np.ndarray

    def under(self, surface: Surface) -> np.ndarray:
        return self.calm + np.maximum(surface, _FILM - self.calm.sum(axis=0)) * self.rise


@dataclass(frozen=True, eq=False)
class Levels:
    """The levels on which a field is stored, from the top down.

    Attributes:
        centres: [level, term]. Fixed levels have one term, which is metres below the surface. Over terrain,
            these are the weights, from 0 at the surface to 1 at the floor, of the terms of `terrain`.
        edges: The same for the top of each level's cell, and for the foot of the last.
        terrain: None for fixed levels.
        problem: Why only the top level can be used, if that is so.
        reach: Over terrain, the metres to which they serve everywhere, where the lower levels were cut off.
    """

    centres: np.ndarray
    edges: np.ndarray
    terrain: Terrain | None = None
    problem: str | None = None
    reach: float = np.inf

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def follows_terrain(self) -> bool:
        return self.terrain is not None

    @cached_property
    def depths(self) -> np.ndarray:
        """float32 [level] in metres; over terrain, [level, *shape] as fractions of the water column."""
        if self.terrain is None:
            return self.centres.ravel().astype(np.float32)
        if self.centres.shape[1] == 1 and self.terrain.calm.ndim == 2:  # a mesh's plain sigma levels
            return np.broadcast_to(self.centres.astype(np.float32), (len(self), self.terrain.calm.size))
        terms = self.terrain.under(0.0)
        return _weighted(self.centres, terms / terms.sum(axis=0)).astype(np.float32)

    @cached_property
    def usual_depths(self) -> np.ndarray:
        """[level]: `depths`, at a typical node."""
        if self.terrain is None:
            return self.centres.ravel()
        terms = self.terrain.under(0.0).reshape(len(self.terrain.calm), -1)
        terms = terms[:, :: 1 + terms.shape[1] // 1000]
        return np.nanmedian(_weighted(self.centres, terms / terms.sum(axis=0)), axis=1)

    @property
    def sampling_depths(self) -> np.ndarray:
        """Metres at which the field is best sampled."""
        if self.terrain is None:
            return self.centres.ravel()
        if self.problem:
            calm = self.terrain.calm.reshape(len(self.terrain.calm), -1)
            calm = calm[:, calm.sum(axis=0) > 0]
            return np.median(_weighted(self.centres, calm), axis=1) if calm.size else np.empty(0)
        deepest = np.nanmax(_weighted(self.centres[-1], self.terrain.calm))
        return _STANDARD_DEPTHS[: np.searchsorted(_STANDARD_DEPTHS, deepest) + 1]

    def calm_depth(self) -> np.ndarray | None:
        """[*shape] metres of water under a calm surface, where the levels follow the terrain."""
        return self.terrain.calm.sum(axis=0) if self.terrain and not self.problem else None

    def moved(self, move: Callable[[np.ndarray], np.ndarray]) -> Self:
        """The same levels on other nodes, to which `move` takes arrays [..., *shape]."""
        return (
            replace(self, terrain=Terrain(*map(move, self.terrain)))
            if self.terrain and not self.problem
            else self
        )

    def at(self, points: Selection | None) -> Self:
        return points.plan(self, lambda: self.moved(points.cut)) if points else self

    def above(self, depths: np.ndarray) -> np.ndarray:
        """How many levels lie at or above one depth in metres for each point."""
        return (
            _weighted(self.centres, self.terrain.under(0.0) if self.terrain else np.ones((1, 1))) <= depths
        ).sum(axis=0)

    def count(self, layers: Layers, surface: Surface = 0.0) -> int:
        """How many levels from the top these layers need."""
        if isinstance(layers, int):
            return min(layers, len(self))
        bottom = max(bottom for _, bottom in layers)
        terms = self.terrain.under(surface) if self.terrain else np.ones((1, 1))

        def shallowest(level: int) -> float:
            return np.fmin.reduce(_weighted(self.centres[level], terms), axis=None)

        return bisect_left(range(len(self) - 1), True, key=lambda level: shallowest(level) >= bottom) + 1

    def reduce(
        self,
        values: np.ndarray,
        layers: Layers,
        surface: Surface = 0.0,
        rock: float = np.nan,
        floor: np.ndarray | None = None,
    ) -> np.ndarray:
        """[layer, *shape], from the top `count(layers)` levels of `values`, which may be overwritten.

        Beneath the floor the deepest water stands in, unless `rock` gives the field's own levels a value.
        A `floor` [*shape] in metres cuts the deepest cell short.
        """
        if isinstance(layers, int) and (len(values) == 1 or not np.isnan(values[-1]).any()):
            return values
        planes = np.require(values.reshape(len(values), -1), np.float32, ["C", "W"])
        wet = _fill_rock(planes, rock if isinstance(layers, int) else np.nan)
        if isinstance(layers, int):
            return planes.reshape(values.shape)
        terms = self.terrain.under(surface) if self.terrain else np.ones((1, planes.shape[1]))
        terms = np.ascontiguousarray(terms.reshape(len(terms), -1), np.float32)
        centres, edges = self.centres.astype(np.float32), self.edges.astype(np.float32)
        feet = np.full(len(wet), np.inf, np.float32) if floor is None else np.ravel(floor).astype(np.float32)
        found = [
            _at_depth(planes, centres, terms, top)
            if top == bottom
            else _mean(planes, wet, feet, edges, terms, top, bottom)
            for top, bottom in ((float(top), float(bottom)) for top, bottom in layers)
        ]
        return np.reshape(found, (len(layers), *values.shape[1:]))


def _weighted(weights: np.ndarray, terms: np.ndarray) -> np.ndarray:
    return np.tensordot(weights.astype(terms.dtype), terms, axes=1)


@kernel
def _fill_rock(values: np.ndarray, rock: float) -> np.ndarray:
    """Missing values with none beneath them are the floor; others are holes. Counts the levels above it."""
    wet = np.ones(values.shape[1], np.int32)
    for level in range(1, len(values)):
        for point in range(len(wet)):
            wet[point] = wet[point] if np.isnan(values[level, point]) else level + 1
    for level in range(1, len(values)):
        above, own = values[level - 1], values[level]
        for point in range(len(wet)):
            stand_in = above[point] if np.isnan(rock) or np.isnan(above[point]) else rock
            own[point] = own[point] if level < wet[point] else stand_in
    return wet


@kernel
def _depths(weights: np.ndarray, terms: np.ndarray) -> np.ndarray:
    depths = np.zeros(terms.shape[1], np.float32)
    for term in np.flatnonzero(weights):
        for point in range(len(depths)):
            depths[point] += weights[term] * terms[term, point]
    return depths


@kernel
def _at_depth(values: np.ndarray, centres: np.ndarray, terms: np.ndarray, depth: float) -> np.ndarray:
    found = values[0].copy()
    upper = _depths(centres[0], terms)
    for level in range(1, len(values)):
        lower = _depths(centres[level], terms)
        for point in range(len(found)):
            if lower[point] <= depth:
                found[point] = values[level, point]
            elif upper[point] < depth:
                way = (depth - upper[point]) / (lower[point] - upper[point])
                found[point] += way * (values[level, point] - found[point])
        upper = lower
    return found


@kernel
def _mean(
    values: np.ndarray,
    wet: np.ndarray,
    floor: np.ndarray,
    edges: np.ndarray,
    terms: np.ndarray,
    top: float,
    bottom: float,
) -> np.ndarray:
    """A layer that lies wholly beneath the floor takes the deepest water."""
    total, water = np.zeros(len(wet)), np.zeros(len(wet))
    upper = _depths(edges[0], terms)
    for level in range(len(values)):
        lower = _depths(edges[level + 1], terms)
        for point in range(len(wet)):
            foot = min(lower[point], floor[point]) if floor[point] > upper[point] else lower[point]
            overlap = min(foot, bottom) - max(upper[point], top)
            counts = (overlap > 0) & (level < wet[point])
            total[point] += overlap * values[level, point] if counts else 0.0
            water[point] += overlap if counts else 0.0
        upper = lower
    found = values[-1].copy()
    for point in range(len(wet)):
        found[point] = total[point] / water[point] if water[point] > 0 else found[point]
    return found
