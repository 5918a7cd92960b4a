"""The two kinds of points at which a mesh's values lie: its nodes and its faces."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from migrata.ocean.fields.coast import NearestFiller
from migrata.ocean.fields.field import Field
from migrata.ocean.fields.moved import Moved, Mover
from migrata.ocean.fields.selection import Selection, cut
from migrata.ocean.readers.files import Variable
from migrata.ocean.readers.picks import Picks
from migrata.ocean.readers.seabed import Seabed


@dataclass
class MeshPoints:
    """One kind, and what is known of the water there. `mover` brings values from the other kind."""

    dim: str
    other_dim: str
    mover: Mover
    fill: NearestFiller
    seabed: Seabed
    surface: Field | None = None
    dryness: Field | None = None  # the share of the faces at or round each point that are dry

    def taking(self, field: Field, own: "MeshPoints") -> Field:
        """A field that lies on its `own` points, on these."""
        return field if own.dim == self.dim else Moved(field, self.mover)

    @property
    def floor(self) -> np.ndarray | None:
        return self.seabed.floor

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


@dataclass(frozen=True, eq=False)
class OwnPoints:
    """Some `points` of one kind, or all, for a variable that lies on that kind and so needs no moving."""

    kind: MeshPoints
    points: Selection | None = None

    def at(self, nodes: Selection | None) -> "OwnPoints":
        return OwnPoints(self.kind, nodes)

    def read(self, variable: Variable, where: Mapping[str, int | slice], level_dim: str | None) -> np.ndarray:
        return self.kind.values(variable, level_dim, where, self.points)

    def to_nodes(self, values: np.ndarray) -> np.ndarray:
        return values

    def touching(self, flags: np.ndarray) -> np.ndarray:
        return cut(flags, self.points)

    def least(self, values: np.ndarray) -> np.ndarray:
        return values
