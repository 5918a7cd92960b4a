"""Columns of water on a mesh, with levels at shares of their depth."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from migrata.core.compiling import kernel
from migrata.ocean.fields.levels import Levels, Terrain

_SAME_SHARE = 2e-3


def sigma_levels(shares: np.ndarray, floor: np.ndarray) -> Levels:
    """Levels at `shares` [level, point] of the column, from 0 at the surface to 1 at the `floor` (m down)."""
    typical = np.median(shares[:, :: 1 + shares.shape[1] // 1000], axis=1, keepdims=True)
    if np.abs(shares - typical).max() < _SAME_SHARE:
        centres = typical.astype(float)
        parts = np.ones((1, len(floor)))
    else:
        centres = np.tri(len(shares), len(shares) + 1)
        parts = np.diff(shares, axis=0, prepend=0, append=1)
    edges = np.vstack([0 * centres[0], (centres[1:] + centres[:-1]) / 2, np.ones_like(centres[0])])
    return Levels(centres, edges, Terrain(parts * floor, parts))


class LevelShares(NamedTuple):
    """One record's levels: their `shares` [level, point] of the `water`'s depth in metres."""

    shares: np.ndarray
    water: np.ndarray
    surface: np.ndarray  # m up


@dataclass(frozen=True)
class LevelHeights:
    """One record's `heights` [level, point] in metres up, top first, and NaN where a level holds no water."""

    heights: np.ndarray
    surface: np.ndarray | None
    floor: np.ndarray | None

    def among(self, wet: np.ndarray) -> LevelShares:
        """Only the levels that are `wet` count."""
        heights = np.where(wet, self.heights, np.nan)
        top, water = self._ends(heights)
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = np.clip((top - spread_down_and_up(heights)) / water, 0, 1)
        shares = np.maximum.accumulate(np.nan_to_num(shares)).astype(np.float32)
        return LevelShares(shares, np.maximum(water, 0), top)

    def at_shares(self, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """`values` [level, point] at the `wanted` [point, level] shares of the water's depth."""
        known = self.surface is not None and self.floor is not None
        top, water = self._ends(self.heights if known else np.where(np.isnan(values), np.nan, self.heights))
        heights = np.broadcast_to(self.heights, values.shape)
        return _at_shares(values.T, heights.T, top.astype(np.float32), water.astype(np.float32), wanted).T

    def _ends(self, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        top = np.fmax.reduce(heights) if self.surface is None else self.surface
        return top, np.nan_to_num(top - (np.fmin.reduce(heights) if self.floor is None else -self.floor))


@kernel
def _at_shares(
    values: np.ndarray, heights: np.ndarray, top: np.ndarray, water: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """All are [point, level]. The nearest water stands in above the first level and beneath the last."""
    found = np.empty(wanted.shape, np.float32)
    for point in range(len(values)):
        upper = upper_value = lower = lower_value = np.float32(np.nan)
        following = 0
        for level in range(wanted.shape[1]):
            height = top[point] - wanted[point, level] * max(water[point], np.float32(0))
            while not lower <= height and following < values.shape[1]:
                if not np.isnan(values[point, following] + heights[point, following]):
                    upper, upper_value = lower, lower_value
                    lower, lower_value = heights[point, following], values[point, following]
                following += 1
            found[point, level] = lower_value
            if lower < height < upper:
                found[point, level] += (upper_value - lower_value) * (height - lower) / (upper - lower)
    return found


def beneath_the_surface(
    values: np.ndarray, edges: np.ndarray, centres: np.ndarray, depths: np.ndarray
) -> np.ndarray:
    """At `depths` beneath the surface, from values [level, *shape] on levels that are fixed about a datum.

    The surface is the top of the first cell that holds water. `edges` and `centres` are metres down.
    """
    planes = values.reshape(len(values), -1)
    wet = np.isfinite(planes)
    first = wet.argmax(axis=0)
    heights = np.broadcast_to(-centres[: len(planes)].astype(np.float32), planes.shape[::-1])
    wanted = np.broadcast_to(depths.astype(np.float32), (len(first), len(depths)))
    top = -edges[first].astype(np.float32)
    found = _at_shares(planes.T, heights, top, np.ones_like(top), wanted).T
    # Rock and holes stay missing, on the levels where the files have them.
    own = np.searchsorted(centres, depths)
    found[~wet[own] & (own[:, None] > first)] = np.nan
    return np.ascontiguousarray(found).reshape(len(depths), *values.shape[1:])


def spread_down_and_up(values: np.ndarray) -> np.ndarray:
    """[level, point] with the nearest water standing in for levels above the surface or beneath the floor."""
    values = values.copy()
    for level in range(1, len(values)):
        np.copyto(values[level], values[level - 1], where=np.isnan(values[level]))
    for level in range(len(values) - 2, -1, -1):
        np.copyto(values[level], values[level + 1], where=np.isnan(values[level]))
    return values
