"""A tile: the fish that step together, as a table small enough to stay in cache. A fish is a column."""

from collections import namedtuple
from typing import Any

from numba.core import types

from migrata.migration.engine.lanes import FLOATS, INTS
from migrata.migration.engine.views import View, viewer

TILE = 128
"""Fish in a tile."""

# Fields are sampled in pairs, so the two rows of a pair stand next to each other.
_WORKING = (
    *("node", "deep_node", "row"),  # the grid square to sample
    *("across", "up", "down"),  # the weights within it
    *("x_east", "x_north", "y_east", "y_north"),  # cells per metre
    *("flow_x", "flow_y", "sum_x", "sum_y", "own_x", "own_y"),  # cells per second
    *("shift_x", "shift_y"),  # cells
    *("seconds", "walks"),  # how long the step lasts for this fish, and whether its path needs care
    *("bearing", "effort", "swim_east", "swim_north"),  # the behaviour's choice; 1 is full speed
)
SENSES = (
    *("temperature", "salinity", "distance", "longitude", "latitude", "floor"),
    *("temperature_yesterday", "gradient", "gradient_bearing", "warmest_bearing", "ground_bearing"),
    *("current_east", "current_north", "current_speed", "current_bearing"),
    *("days", "hour", "depth", "random", "random_normal", "length", "speed"),
)
# A float32 position would stall far from the grid's origin, so it is a whole cell and an offset within it.
_KEPT = (
    *("cell_x", "cell_y", "offset_x", "offset_y", "number", "genome", "key_low", "key_high"),
    *("first_step", "last_step", "late", "fate", "ground"),
    *("first_length", "first_speed", "first_temperature", "south", "north"),
)
TOTALS = ("age", "warmth", "extremity", "remoteness", "work", "travelled", "grown")
"""Sums over a fish's life. Each has a second row, which carries its rounding error."""

_NAMES = (*_WORKING, *SENSES, *_KEPT, *(name + part for name in TOTALS for part in ("", "_error")))
_INTEGERS = {"node", "deep_node", "row", "number", "genome", "key_low", "key_high", "first_step", "last_step"}
_INTEGERS |= {"fate", "ground"}

ROW: Any = namedtuple("ROW", _NAMES)(*range(len(_NAMES)))
FIRST_KEPT_ROW = ROW.length
FIXED_ROWS = len(_NAMES)
"""After these come the extra fields, then the behaviour's memory, then the last day's temperatures."""


def _viewer(name: str, floats: Any, integers: Any) -> Any:
    rows = {name: (row, integers if name in _INTEGERS else floats) for row, name in enumerate(_NAMES)}
    return viewer(View(name, rows, TILE, floats))


block = _viewer("block", FLOATS, INTS)
"""`block(tile, column)`: the fish from that column on, one in each lane."""
single = _viewer("single", types.float32, types.int32)
"""`single(tile, column)`: one fish."""
Block = Any
