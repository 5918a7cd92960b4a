"""What a reader gives an ocean, whether from a grid or from a mesh."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from migrata.ocean.domains.domain import Domain
from migrata.ocean.fields.levels import Layers, Levels
from migrata.ocean.fields.selection import Selection
from migrata.ocean.fields.timeline import TimeAxis
from migrata.ocean.settings import OPTIONAL_FIELDS

Weights = Sequence[tuple[int, float]]
"""Some of a field's records, each with its weight."""
ACROSS_LEVELS = "across the levels"
"""Among the `processing` of a vertical current that is relative to the model's moving levels."""


@dataclass(frozen=True)
class FieldDescription:
    """Where a field comes from: its `variable`, the `unit` in its `files`, and what is done to it."""

    variable: str
    unit: str
    files: tuple[str, ...]
    processing: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # what was decided about it
    standard_name: str = ""


class Field(Protocol):
    """One quantity at the nodes, in its standard unit, read one of its own records at a time."""

    @property
    def time_axis(self) -> TimeAxis: ...

    @property
    def levels(self) -> Levels | None:
        """None without a depth axis."""

    def read(self, record: int, layers: Layers, at: Selection | None = None) -> np.ndarray:
        """float32 [layer or level, *shape], or [layer or level, point]. The caller must not change it."""

    def check_reach(self, layers: Layers) -> None:
        """Raise InputError where the sea holds these layers but the files do not."""

    def describe(self) -> FieldDescription: ...


def blend(source: Field, weights: Weights, layers: Layers, at: Selection | None = None) -> np.ndarray:
    """The weighted sum of some of a field's records. The caller must not change it."""
    (record, weight), *others = ((record, weight) for record, weight in weights if weight)
    if not others:
        return source.read(record, layers, at)
    values = source.read(record, layers, at) * np.float32(weight)
    for record, weight in others:
        values += source.read(record, layers, at) * np.float32(weight)
    return values


def alongside(source: Field, time_axis: TimeAxis, record: int, at: Selection | None = None) -> np.ndarray:
    """A field's top level at the time of another field's record."""
    return blend(source, source.time_axis.matching(time_axis, record), 1, at)[0]


class Derived:
    """The base of a field that is made from another by one more step, which `processing` may name."""

    processing: str | None = None

    def __init__(self, source: Field) -> None:
        self.source = source
        self.time_axis = source.time_axis

    @property
    def levels(self) -> Levels | None:
        return self.source.levels

    def check_reach(self, layers: Layers) -> None:
        self.source.check_reach(layers)

    def describe(self) -> FieldDescription:
        described = self.source.describe()
        return replace(described, processing=(*described.processing, *filter(None, [self.processing])))


class Recent(Derived):
    """A field that keeps the last two things read of it."""

    def __init__(self, source: Field) -> None:
        super().__init__(source)
        self._kept: list[tuple[tuple[int, Layers, Selection | None], np.ndarray]] = []

    def read(self, record: int, layers: Layers, at: Selection | None = None) -> np.ndarray:
        key = (record, layers, at)
        kept = self._kept
        for known, values in kept:
            if known == key:
                return values
        values = self.source.read(record, layers, at)
        self._kept = [(key, values), *kept[:1]]  # replaced whole, so that threads may share it
        return values


@dataclass
class Contents:
    """Fields on a domain. `land` and `sea` have its shape; a node in neither is outside."""

    domain: Domain
    land: np.ndarray
    sea: np.ndarray
    fill: Callable[[np.ndarray], np.ndarray]  # a copy of [..., *shape] with values for the nodes off the sea
    fields: dict[str, Field]
    mask: str | None  # the variable that shows the land
    notes: list[str]  # what was decided, for the user to check
    dry: Field | None = None  # 1 where the sea is dry and 0 elsewhere, if it ever is
    wet_depth: Callable[[], np.ndarray] | None = None  # metres to the foot of the deepest level with water
    grid_files: set[str] = field(default_factory=set)  # those that gave the domain, the coast or the levels
    whole: Domain | None = None  # the files' domain, where `domain` is only a part of it
    faces: "Contents | None" = None  # on a mesh: the fields that its files keep on faces, and the dry ones
    deep_sea: np.ndarray | None = None  # where levels ride on the surface, and it cannot be dry
    is_observed: bool = False  # whether the currents are an instrument's, whose reach comes and goes
    c_grid: Any = None  # the `CGrid`, where the files keep the currents on a grid's faces

    @property
    def depths(self) -> np.ndarray:
        """Metres at which the field with the most levels is best sampled; none without a depth axis."""
        usual = [one for name, one in self.fields.items() if name not in OPTIONAL_FIELDS]
        levels = [one.levels for one in usual or self.fields.values() if one.levels]
        return max((one.sampling_depths for one in levels), key=len, default=np.empty(0))
