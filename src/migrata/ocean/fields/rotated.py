"""Vectors that are stored along a grid's axes, turned to east and north."""

import numpy as np

from migrata.ocean.fields.field import Derived, Field, Recent
from migrata.ocean.fields.levels import Layers
from migrata.ocean.fields.selection import Selection


class Rotated(Derived):
    """The eastward or the northward component."""

    processing = "rotated"

    def __init__(self, own: Field, along_grid: tuple[Field, Field], shares: np.ndarray) -> None:
        super().__init__(own)
        self._along_grid = along_grid
        self._shares = shares.astype(np.float32)

    def read(self, record: int, layers: Layers, at: Selection | None = None) -> np.ndarray:
        u, v = (part.read(record, layers, at) for part in self._along_grid)
        shares = at.plan(self, lambda: at.cut(self._shares)) if at else self._shares
        return shares[0] * u + shares[1] * v


def rotated(u: Field, v: Field, directions: np.ndarray) -> tuple[Rotated, Rotated]:
    """East and north, by `directions` [2, 2, *shape]: their parts of unit steps along x and y."""
    pair = Recent(u), Recent(v)  # read once for both
    return Rotated(u, pair, directions[0]), Rotated(v, pair, directions[1])
