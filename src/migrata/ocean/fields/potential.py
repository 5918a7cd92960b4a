"""Potential temperature, from the conservative temperature of models that use TEOS-10."""

import numpy as np

from migrata.ocean.fields.field import Derived, Field, blend
from migrata.ocean.fields.levels import Layers
from migrata.ocean.fields.selection import Selection

CONSERVATIVE = "sea_water_conservative_temperature"


class Potential(Derived):
    """The two agree in the open ocean, but differ by 0.8 C in the Baltic's summer."""

    processing = "made potential"

    def __init__(self, conservative: Field, salinity: Field) -> None:
        super().__init__(conservative)
        self._salinity = salinity

    def read(self, record: int, layers: Layers, at: Selection | None = None) -> np.ndarray:
        import gsw

        salinity = self._salinity
        own = 1 if isinstance(layers, int) and salinity.levels is not self.levels else layers
        practical = blend(salinity, salinity.time_axis.matching(self.time_axis, record), own, at)
        absolute = gsw.SR_from_SP(np.maximum(practical, 0))
        return np.asarray(gsw.pt_from_CT(absolute, self.source.read(record, layers, at)), np.float32)
