"""The floor, and the rock beneath it, of a grid's nodes or of a mesh's nodes or faces."""

import threading
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np

from migrata.ocean.fields.bottom import Floor
from migrata.ocean.fields.field import Field
from migrata.ocean.fields.levels import Levels
from migrata.ocean.readers import file_units
from migrata.ocean.readers.files import Variable
from migrata.ocean.readers.records import RecordReader
from migrata.ocean.readers.zeros import Zeros

_FINDING_ROCK = threading.RLock()

MaskedRock = Callable[[int, int], np.ndarray | None]
"""[level, *shape] that a mask calls rock, of the top so many levels but some; None without such a mask."""


def as_floor(field: Field, variable: Variable, unit: str | None, intertidal: bool) -> Floor:
    """Metres down, from a variable that holds depths or heights."""
    key = field.time_axis.settings.key("units.floor")
    return Floor(field, file_units.is_relief(variable, unit, field.read(0, 1), key), intertidal)


class Seabed:
    """Arrays are on the domain's nodes, or on a mesh's faces.

    Attributes:
        land: What is never water.
        floor: Metres down, where the files give it on this domain.
        is_floor_own: Whether they give it at these very points, and not at a mesh's others.
        has_surface: Whether they give the surface too.
    """

    def __init__(self, land: np.ndarray, least_around: Callable[[np.ndarray], np.ndarray]) -> None:
        self.land = land
        self.floor: np.ndarray | None = None
        self.is_floor_own = True
        self.has_surface = False
        self._least_around = least_around
        self.look_in({}, None)

    def look_in(
        self,
        fields: Mapping[str, RecordReader],
        zeros: Zeros | None,
        masked_rock: MaskedRock | None = None,
        after: "Seabed | None" = None,
    ) -> None:
        """Say which fields, and any mask, show the rock. It is sought on demand, `after` another's."""
        deep = (one for one in fields.values() if one.levels and not one.levels.follows_terrain)
        self._deep = next(deep, None)
        self._zeros = zeros
        self._masked_rock = masked_rock
        self._after = after
        self._examined = 1  # levels
        self._wet_levels: np.ndarray | None = None  # None while no rock has been found
        self._rock: dict[Levels, np.ndarray] = {}

    @cached_property
    def sure_floor(self) -> np.ndarray | None:
        """The least floor at or beside each node, since a model's levels may end at a neighbour's."""
        if self.floor is None:
            return None
        return self._least_around(np.where(self.land, 0, np.nan_to_num(self.floor)))

    def rock(self, levels: Levels, count: int) -> np.ndarray | None:
        """[level, *shape]: which of the top `count` of some fixed levels may hold values, though in rock."""
        if not self._deep or not (own := self._deep.levels):
            return None
        depths = levels.centres[:count, 0]
        with _FINDING_ROCK:
            if self._after:
                self._after.rock(levels, count)
            self._examine(count if levels is own else own.count([(0, depths[-1] + 1e-3)]))
            if self._wet_levels is None:
                return None
            if len(self._rock.get(levels, ())) < count:
                # A level on the foot of the deepest wet cell holds the floor's own value.
                foot = np.where(self._wet_levels < self._examined, own.edges[self._wet_levels, 0], np.inf)
                first = (
                    self._wet_levels if levels is own else np.searchsorted(depths, foot * (1 + 1e-6), "right")
                )
                self._rock[levels] = np.greater_equal.outer(np.arange(count), first)
            return self._rock[levels][:count]

    def _examine(self, count: int) -> None:
        assert self._deep
        for skip, end in self._deep.slabs(self._examined, count):
            rock = self._rock_among(end, skip - 1)  # with the level above, from which rock is a step
            if rock is not None:
                if self._wet_levels is None:
                    self._wet_levels = np.full(rock.shape[1:], skip, np.int16)
                wet = skip + np.count_nonzero(~np.logical_or.accumulate(rock[1:], axis=0), axis=0)
                self._wet_levels = np.where(wet > skip, wet, self._wet_levels).astype(np.int16)
            elif self._wet_levels is not None:
                has_values = self._deep.any_beside(np.nan_to_num(self._deep.read(0, end, skip=skip)) != 0)
                self._wet_levels = np.where(has_values.any(axis=0), end, self._wet_levels).astype(np.int16)
            self._examined = end
            self._rock = {}

    def _rock_among(self, count: int, skip: int) -> np.ndarray | None:
        assert self._deep and self._deep.levels
        rock = self._masked_rock(count, skip) if self._masked_rock else None
        if rock is not None or not self._zeros:
            return rock
        if self._masked_rock and not skip:
            self._zeros.learn_from(self.land)
        depths = self._deep.levels.centres[skip:count, 0]
        return self._zeros.find(count, skip, self.floor is not None and np.greater.outer(depths, self.floor))

    @property
    def has_levels(self) -> bool:
        """Whether a main field is on fixed levels."""
        return self._deep is not None

    def wet_depth(self) -> np.ndarray:
        """Metres to the foot of the deepest of the fixed levels that holds water."""
        assert self._deep and self._deep.levels
        levels = self._deep.levels
        rock = self.rock(levels, len(levels))
        count = np.ones(self.land.shape, np.intp)
        for record in {0, len(self._deep) - 1}:  # one may have a hole
            for skip, end in self._deep.slabs(0, len(levels)):
                wet = self._deep.any_beside(np.isfinite(self._deep.read(record, end, skip=skip)))
                wet = wet if rock is None else wet & ~rock[skip:end]
                count = np.maximum(count, np.where(wet.any(axis=0), end - wet[::-1].argmax(axis=0), 0))
        return levels.edges[count, 0]
