"""The two kinds of points at which a mesh's values lie: its nodes and its faces."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from migrata.ocean.fields.coast import NearestFiller
from migrata.ocean.fields.field import Field
from migrata.ocean.fields.moved import Moved, Mover
from migrata.ocean.fields.selection import Selection
from migrata.ocean.readers.files import Variable
from migrata.ocean.readers.picks import Picks


@dataclass
class Points:
    """One kind, and what is known of the water there. `mover` brings values from the other kind."""

    dim: str
    other_dim: str
    mover: Mover
    fill: NearestFiller
    floor: np.ndarray | None = None  # m down
    surface: Field | None = None
    dryness: Field | None = None  # the share of the faces at or round each point that are dry

    def taking(self, field: Field, own: "Points") -> Field:
        """A field that lies on its `own` points, on these."""
        return field if own.dim == self.dim else Moved(field, self.mover)

    def values(
        self,
        variable: Variable,
        level_dim: str | None = None,
        where: Mapping[str, int | slice] | None = None,
        at: Selection | None = None,
    ) -> np.ndarray:
        """float32 [level, point], in the file's unit and order. An axis that it lacks has length 1."""

        def read(dim: str, own: Selection | None) -> np.ndarray:
            if own is None or dim not in variable.dims:
                return variable.arranged((level_dim, dim), where, np.float32)
            return own.plan(dim, lambda: Picks([dim], [own.flat])).read(variable, where or {}, level_dim)

        if self.other_dim in variable.dims:
            return self.mover.fetch(partial(read, self.other_dim), at)
        return read(self.dim, at)
