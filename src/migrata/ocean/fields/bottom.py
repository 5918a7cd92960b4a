"""The sea floor, and the parts of it that the tide lays bare."""

from collections.abc import Callable

import numpy as np

from migrata.core.errors import InputError
from migrata.ocean.fields.coast import Donors
from migrata.ocean.fields.dates import date_text
from migrata.ocean.fields.field import Contents, Derived, Field, alongside
from migrata.ocean.fields.levels import Layers
from migrata.ocean.fields.selection import Selection, cut

STILL_WHEN_DRY = ("east", "north", "up")


class Floor(Derived):
    """Metres below the calm surface, from depths or from a `relief`, which is negative at sea.

    Where it stands above that surface it is missing, unless it is `intertidal`.
    """

    def __init__(self, source: Field, relief: bool, intertidal: bool) -> None:
        super().__init__(source)
        self._sign = -1 if relief else 1
        self._intertidal = intertidal

    def read(self, record: int, layers: Layers, at: Selection | None = None) -> np.ndarray:
        depth = self._sign * self.source.read(record, layers, at)
        return depth if self._intertidal else np.where(depth > 0, depth, np.nan)


class Dryness(Derived):
    """1 where the `sea` is dry and 0 elsewhere, by a test of a mask or of the surface."""

    def __init__(self, source: Field, is_dry: Callable[[np.ndarray], np.ndarray], sea: np.ndarray) -> None:
        super().__init__(source)
        self._is_dry = is_dry
        self._sea = sea

    def read(self, record: int, layers: Layers, at: Selection | None = None) -> np.ndarray:
        return cut(self._is_dry(self.source.read(record, 1)) & self._sea, at).astype(np.float32)


class Summed(Derived):
    """The top levels of some fields added up, which is missing where any of them is."""

    def __init__(self, source: Field, *others: Field) -> None:
        super().__init__(source)
        self._fields = source, *others

    def read(self, record: int, layers: Layers, at: Selection | None = None) -> np.ndarray:
        return np.sum([alongside(one, self.time_axis, record, at) for one in self._fields], axis=0)[None]


class Unbroken(Derived):
    """A field for whose missing values nothing could stand in, so that they are refused where it is `needed`.

    With `anywhere`, it is enough that a record has a value at one such node.
    """

    def __init__(
        self, source: Field, needed: np.ndarray | None = None, anywhere: bool = False, cure: str = ""
    ):
        super().__init__(source)
        self.needed = needed
        self._anywhere = anywhere
        self._cure = cure

    def read(self, record: int, layers: Layers, at: Selection | None = None) -> np.ndarray:
        values = self.source.read(record, layers, at)
        if self.needed is None or not np.isnan(values).any():
            return values
        holes = np.isnan(values).any(axis=0) & cut(self.needed, at)
        if self._anywhere and not (np.isnan(values).all() and np.isnan(self.source.read(record, 1)).all()):
            return values
        if holes.any():
            when = f" on {date_text(self.time_axis.seconds[record])}" if self.time_axis.stamps else ""
            raise InputError(
                f"{self.time_axis.label} has no values at {np.count_nonzero(holes):,} nodes of the sea"
                f"{when}. Get whole files{self._cure}."
            )
        return values


def from_the_water_beside(
    values: np.ndarray,
    dry: np.ndarray,
    at: Selection | None,
    wet: np.ndarray,
    donors_of: Callable[[np.ndarray, np.ndarray], Donors],
    read: Callable[[Selection], np.ndarray],
) -> np.ndarray:
    """What a model keeps where it is `dry` is no water, and must not reach the animals beside it.

    `values` and `dry` are `at` some points, and `wet` covers the domain. `donors_of(wet, points)` finds the
    water that stands in, and `read` fetches any that lies elsewhere.
    """
    known = at or Selection(np.arange(wet.size), wet.shape)
    lacking = np.flatnonzero(dry)
    flat = pool = values.reshape(len(values), -1)
    wet = wet.copy()
    while True:
        wet.flat[known.flat[np.isnan(pool[0])]] = False
        if not wet.any():
            return values
        donors = donors_of(wet, known.flat[lacking])
        places = donors.points if at is None else known.places_of(donors.points)
        if places.min() >= 0:
            flat[:, lacking] = donors.means(pool[:, places])
            return flat.reshape(values.shape)
        more = np.unique(donors.points[places < 0])
        pool = np.hstack([pool, read(Selection(more, wet.shape))])
        known = Selection(np.r_[known.flat, more], wet.shape)


HOLE_CURES = {
    "diffusivity": 'transport.vertical_diffusivity = "0.001 m2/s" or the like',
    "horizontal_diffusivity": 'transport.diffusivity = "1 m2/s" or the like',
    "stokes_east": "transport.stokes = false",
    "surface": "ocean.variables.surface = false",
}
"""The fields in which a run could take a hole only for calm water, and the setting that does without each."""


def without_holes(field: Field, name: str, contents: Contents) -> Field:
    needed = contents.deep_sea if name == "surface" else contents.sea
    # Waves may be missing in ice and by the shore, where there are none.
    return Unbroken(field, needed, name == "stokes_east", f", or set {HOLE_CURES[name]}")
