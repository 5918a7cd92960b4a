"""Columns of water on a mesh, with levels at shares of their depth."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from migrata.core.compiling import inlined, kernel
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
        return LevelShares(shares, water, top)

    def count(self, shares: np.ndarray, wet: np.ndarray | bool) -> int:
        """How many levels from the top reach these `shares` [level, point] of every `wet` column."""
        if self.surface is None or self.floor is None:
            return len(self.heights)
        top, water = self._known_ends
        lowest = top - shares[-1] * water
        short = np.broadcast_to(wet, lowest.shape)
        count = len(shares)
        for level, heights in enumerate(self.heights[count - 1 :], count):
            if not short.any():
                break
            if (short & ~np.isnan(heights)).any():
                count = level
            short = short & ~(heights <= lowest)
        return count

    def has_gap(self, values: np.ndarray) -> np.ndarray:
        """Where the last of some top levels is missing, though there may be values beneath it."""
        above_the_floor = self.floor is None or self.heights[len(values) - 1] > -self.floor
        return np.isnan(values[-1]) & above_the_floor

    def at_shares(self, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """The top levels of `values` [level, point] at the `wanted` [level, point] shares of the depth."""
        known = self.surface is not None and self.floor is not None
        top, water = (
            self._known_ends if known else self._ends(np.where(np.isnan(values), np.nan, self.heights))
        )
        heights = np.broadcast_to(self.heights[: len(values)], values.shape)
        return _at_shares(values, heights, top, water, wanted)

    @cached_property
    def _known_ends(self) -> tuple[np.ndarray, np.ndarray]:
        return self._ends(self.heights)

    def _ends(self, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        top = np.fmax.reduce(heights) if self.surface is None else self.surface
        water = top - (np.fmin.reduce(heights) if self.floor is None else -self.floor)
        return top.astype(np.float32, copy=False), np.fmax(water, 0, dtype=np.float32)


def _at_shares(
    values: np.ndarray, heights: np.ndarray, top: np.ndarray, water: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """All are [level, point]. The nearest water stands in above the first level and beneath the last."""
    found = np.empty(wanted.shape, np.float32)
    moved = np.zeros(len(top), bool)
    last = len(values) - 1
    for level, shares in enumerate(wanted):
        near = [min(max(other, 0), last) for other in (level - 1, level, level + 1)]
        rows = (tuple(np.ascontiguousarray(each[other]) for other in near) for each in (values, heights))
        column = top, water, np.ascontiguousarray(shares)
        _beside_own_level(*rows, column, level == 0, level + 1 >= last, found[level], moved)
    if moved.any():
        _search_levels(values, heights, top, water, wanted, np.flatnonzero(moved), found)
    return found


@kernel
def _search_levels(
    values: np.ndarray,
    heights: np.ndarray,
    top: np.ndarray,
    water: np.ndarray,
    wanted: np.ndarray,
    points: np.ndarray,
    found: np.ndarray,
) -> None:
    for point in points:
        upper = upper_value = lower = lower_value = np.float32(np.nan)
        following = np.uintp(0)
        for level in range(len(wanted)):
            height = top[point] - wanted[level, point] * water[point]
            while not lower <= height and following < np.uintp(len(values)):
                if not np.isnan(values[following, point] + heights[following, point]):
                    upper, upper_value = lower, lower_value
                    lower, lower_value = heights[following, point], values[following, point]
                following += np.uintp(1)
            found[level, point] = _between(height, upper, upper_value, lower, lower_value)


@kernel
def _beside_own_level(
    values: tuple[np.ndarray, ...],
    heights: tuple[np.ndarray, ...],
    column: tuple[np.ndarray, np.ndarray, np.ndarray],
    is_first: bool,
    is_last: bool,
    found: np.ndarray,
    moved: np.ndarray,
) -> None:
    """Heights mostly lie among three near levels, which needs no search. Flags the points where not."""
    top, water, shares = column
    for point in range(len(top)):
        height = top[point] - shares[point] * water[point]
        above, own, below = _three(heights, point)
        value_above, value, value_below = _three(values, point)
        rises = own <= height
        found[point] = _between(
            height,
            above if rises else own,
            value_above if rises else value,
            own if rises else below,
            value if rises else value_below,
        )
        within = ((above > height) | is_first) & ((below <= height) | is_last) & (above >= own)
        moved[point] |= ~within | np.isnan(height + below + value_above + value + value_below)


@inlined
def _three(rows: tuple[np.ndarray, ...], point: int) -> tuple[float, float, float]:
    return rows[0][point], rows[1][point], rows[2][point]


@inlined
def _between(height: float, upper: float, upper_value: float, lower: float, lower_value: float) -> float:
    between = lower_value + (upper_value - lower_value) * (height - lower) / (upper - lower)
    return between if (lower < height) & (height < upper) else lower_value


def beneath_the_surface(
    values: np.ndarray, edges: np.ndarray, centres: np.ndarray, depths: np.ndarray
) -> np.ndarray:
    """At `depths` beneath the surface, from values [level, *shape] on levels that are fixed about a datum.

    The surface is the top of the first cell that holds water. `edges` and `centres` are metres down.
    """
    planes = values.reshape(len(values), -1)
    wet = np.isfinite(planes)
    first = wet.argmax(axis=0)
    heights = np.broadcast_to(-centres[: len(planes), None].astype(np.float32), planes.shape)
    wanted = np.broadcast_to(depths[:, None].astype(np.float32), (len(depths), len(first)))
    top = -edges[first].astype(np.float32)
    found = _at_shares(planes, heights, top, np.ones_like(top), wanted)
    # Rock and holes stay missing, on the levels where the files have them.
    own = np.searchsorted(centres, depths)
    found[~wet[own] & (own[:, None] > first)] = np.nan
    return found.reshape(len(depths), *values.shape[1:])


def spread_down_and_up(values: np.ndarray) -> np.ndarray:
    """[level, point] with the nearest water standing in for levels above the surface or beneath the floor."""
    values = values.copy()
    for level in range(1, len(values)):
        np.copyto(values[level], values[level - 1], where=np.isnan(values[level]))
    for level in range(len(values) - 2, -1, -1):
        np.copyto(values[level], values[level + 1], where=np.isnan(values[level]))
    return values
