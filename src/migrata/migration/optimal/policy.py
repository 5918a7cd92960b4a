"""The table of the best headings, and the steering that follows it."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np

from migrata.core.units import DAY
from migrata.migration.engine import Steering
from migrata.migration.engine.toolkit import (
    LANES,
    Floats,
    Ints,
    Pointer,
    absolute,
    address,
    block,
    clamp,
    compile_kernel,
    float_bits,
    floor,
    gather,
    inline,
    log,
    sin_cos,
    splat,
    sqrt,
    to_floats,
    to_ints,
    where,
)
from migrata.migration.optimal.bellman import HEADINGS, NO_HEADING
from migrata.migration.optimal.lattice import Lattice, Waters

_EAST, _NORTH = (part(np.arange(HEADINGS) * 2 * np.pi / HEADINGS) for part in (np.sin, np.cos))
_BANDS, _LEGS, _ROWS, _COLUMNS, _LEG_STEPS, _SLOWEST, _PER_LOG = range(7)
_X, _Y, _PER_X, _PER_Y, _NEAR, _STEP_DAYS, _TABLE = range(7, 14)
"""The steering's constants. The table's bytes follow them."""
_FOR_EVER = 2**30  # steps
_AGREEING = 0.85
"""Headings whose mean is shorter than this disagree: they take two ways round something."""
_JUST_BEGUN = 0.01  # of a leg: rounding must not put its first moment in the one before


@dataclass(frozen=True)
class Policy:
    """The best heading for each band of speed, leg and node, held in the constants of its `steering`."""

    steering: Steering

    @classmethod
    def blank(cls, waters: Waters, lattice: Lattice, bands: np.ndarray, legs: int, leg_steps: float) -> Self:
        """`bands` are the edges of the bands of speed, evenly spaced in their logarithm."""
        frame = lattice.frame
        shape = (len(bands) - 1, legs, frame.rows, frame.columns)
        constants = np.zeros(_TABLE + math.prod(shape) // 4 + 1, np.float32)
        constants[:_X] = *shape, leg_steps, bands[0], 1 / math.log(max(bands[1] / bands[0], 1.001))
        constants[_X:_PER_X] = waters.origin + waters.unit * np.array([lattice.x[0], lattice.y[0]])
        constants[_PER_X:_NEAR] = frame.per_x / waters.unit, frame.per_y / waters.unit
        constants[_NEAR] = (
            math.hypot(frame.width / min(frame.per_x, 1), frame.height / min(frame.per_y, 1)) / 1000
        )
        constants[_STEP_DAYS] = waters.world.clock.step / DAY
        constants[_TABLE:].view(np.uint8)[:] = NO_HEADING
        senses = frozenset({"distance", "ground_east", "date"})
        return cls(Steering(_steering(), senses, constants, errs=False))

    @property
    def table(self) -> np.ndarray:
        """Bytes [band, leg, row, column]."""
        constants = self.steering.constants
        shape = constants[:_LEG_STEPS].astype(int)
        return constants[_TABLE:].view(np.uint8)[: shape.prod()].reshape(shape)

    def held(self) -> Self:
        """The headings of the first leg, for any time."""
        first = self.table[:, 0].ravel()
        constants = np.zeros(_TABLE + len(first) // 4 + 1, np.float32)
        constants[:_TABLE] = self.steering.constants[:_TABLE]
        constants[_LEGS] = 1
        constants[_LEG_STEPS] = _FOR_EVER
        constants[_TABLE:].view(np.uint8)[: len(first)] = first
        return replace(self, steering=replace(self.steering, constants=constants))

    def headings(self, x: np.ndarray, y: np.ndarray, step: np.ndarray, speed: np.ndarray) -> np.ndarray:
        """[fish, 2]: the best heading's east and north at the nearest node; NaN where there is none."""
        constants = self.steering.constants
        place = (
            np.log(np.maximum(speed / constants[_SLOWEST], 1)) * constants[_PER_LOG],
            step / constants[_LEG_STEPS] + _JUST_BEGUN,
            (y - constants[_Y]) * constants[_PER_Y] + 0.5,
            (x - constants[_X]) * constants[_PER_X] + 0.5,
        )
        heading = self.table.flat[np.ravel_multi_index(np.array(place, int), self.table.shape, "clip")]
        vectors = np.full((NO_HEADING + 1, 2), np.nan)
        vectors[:HEADINGS] = np.column_stack([_EAST, _NORTH])
        return vectors[heading]


@inline
def _byte(table: Pointer, place: Ints) -> Floats:
    return to_floats(float_bits(gather(table, place >> 2)) >> (place & 3) * 8 & 255)


@cache
def _steering() -> Any:
    def steer(tile: Pointer, genes: Pointer, count: int, step: int, constants: Pointer) -> None:
        legs, rows, columns = int(constants[_LEGS]), int(constants[_ROWS]), int(constants[_COLUMNS])
        legs_a_day = 1 / (constants[_STEP_DAYS] * constants[_LEG_STEPS])
        table = address(constants, _TABLE)
        for at in range(0, count, LANES):
            fish = block(tile, at)
            band = log(clamp(fish.speed / constants[_SLOWEST], 1.0, 1e6)) * constants[_PER_LOG]
            band = to_ints(clamp(band, 0.0, constants[_BANDS] - 1))
            x = (fish.cell_x - constants[_X] + fish.offset_x) * constants[_PER_X]
            y = (fish.cell_y - constants[_Y] + fish.offset_y) * constants[_PER_Y]
            i, j = floor(clamp(x, 0.0, columns - 2.0)), floor(clamp(y, 0.0, rows - 2.0))
            leg = to_ints(clamp(fish.date * legs_a_day + _JUST_BEGUN, 0.0, legs - 1.0))
            first = ((band * legs + leg) * rows + to_ints(j)) * columns + to_ints(i)
            east = north = total = most = nearest_east = nearest_north = splat(0.0)
            for corner in range(4):
                up, across = divmod(corner, 2)
                heading = _byte(table, first + (up * columns + across))
                weight = absolute(i - x + (1 - across)) * absolute(j - y + (1 - up)) + 1e-9
                weight = where(heading == NO_HEADING, 0.0, weight)
                sine, cosine = sin_cos(heading * (1 / HEADINGS))
                east, north, total = east + weight * sine, north + weight * cosine, total + weight
                nearest_east = where(weight > most, sine, nearest_east)
                nearest_north = where(weight > most, cosine, nearest_north)
                most = where(weight > most, weight, most)
            length = sqrt(east * east + north * north)
            agree = length > total * _AGREEING
            # Otherwise a small ground lies among these nodes, or all are on land.
            afar = (total > 0.0) & (fish.distance > constants[_NEAR])
            fish.swim_east = where(agree, east / length, where(afar, nearest_east, fish.ground_east))
            fish.swim_north = where(agree, north / length, where(afar, nearest_north, fish.ground_north))

    return compile_kernel(steer)
