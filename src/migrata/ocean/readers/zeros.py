"""Land and rock that files store as 0, told apart from still water and from water at 0 C."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from migrata.core.errors import InputError
from migrata.ocean.fields.coast import grown
from migrata.ocean.readers.models.adapter import ZERO_IS_LAND
from migrata.ocean.readers.probing import spread
from migrata.ocean.readers.records import RecordReader
from migrata.ocean.settings import OceanSettings

_CLIFF = 3.0  # a step down to 0 of this many of a field's usual steps is no part of its own slope
_FADED = 0.05  # a current that meets the zeros at less than this share of its usual speed has died away
_KELVIN = 200.0  # temperatures above this are in kelvin, in which 0 is no water
_BOTH_WAYS = 0.9  # in a real flow, at least this share of the water moves along both axes
_GROUPS = {"salinity": ["salinity"], "temperature": ["temperature"], "currents": ["east", "north"]}


@dataclass
class _Evidence:
    """What temperature, salinity or the currents hold at the nodes, [level, *shape], on some levels."""

    parts: Sequence[RecordReader]
    skip: int
    count: int

    def __post_init__(self) -> None:
        self.missing, self.nonzero, self.sizes = self._read(0)
        self.changes = False

    def _read(self, record: int) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        sizes = [np.abs(part.read(record, self.count, skip=self.skip)) for part in self.parts]
        pairs = list(zip(self.parts, sizes, strict=True))
        present = np.any([part.any_beside(np.isfinite(size)) for part, size in pairs], axis=0)
        nonzero = np.any(
            [part.any_beside(size > part.series.variable.packing / 2) for part, size in pairs], axis=0
        )
        return ~present, nonzero, sizes

    def look_further(self) -> None:
        """Count as missing or zero only what is so in a spread of records."""
        # Evenly spread records could all fall at slack water; the second one does not.
        for record in sorted({*spread(len(self.parts[0])), min(1, len(self.parts[0]) - 1)} - {0}):
            missing, nonzero, sizes = self._read(record)
            self.changes |= not np.array_equal(sizes[0], self.sizes[0], equal_nan=True)
            self.missing = self.missing & missing
            self.nonzero = self.nonzero | nonzero
            self.sizes = [np.fmax(old, new) for old, new in zip(self.sizes, sizes, strict=True)]

    def at_nodes(self) -> list[np.ndarray]:
        return [p.placement.to_nodes(np.nan_to_num(s)) for p, s in zip(self.parts, self.sizes, strict=True)]


@dataclass
class Verdict:
    """What is known of the zeros in some files. On a mesh, its nodes and its faces share it."""

    are_land: bool  # and so, at any depth, rock
    are_doubted: bool = False  # zeros that could be land were taken for water


class Zeros:
    """Finds the nodes where the main `fields` hold nothing but 0, and decides whether they are water."""

    def __init__(
        self,
        fields: Mapping[str, RecordReader],
        settings: OceanSettings,
        synthetic: bool,
        verdict: Verdict | None = None,
    ) -> None:
        self._fields = fields
        self._settings = settings
        self._synthetic = synthetic
        self._by_model = any(ZERO_IS_LAND in one.series.variable.attrs for one in fields.values())
        self.verdict = verdict or Verdict(settings.zeros == "land")

    def find(self, count: int = 1, skip: int = 0, buried: np.ndarray | bool = False) -> np.ndarray | None:
        """[level, *shape] that is land or rock, of the top `count` levels but `skip`; None where no 0 is.

        `buried` is what lies beneath a known floor.
        """
        found = self._blank(count, skip)
        if found is None:
            return None
        evidence, blank, holds_zero = found
        if blank.all() and not skip:
            return None
        # Where one field is missing, another's 0 is no value either.
        certain = blank & (np.any([one.missing for one in evidence.values()], axis=0) | buried)
        doubtful = blank & ~certain
        if not doubtful.any():
            return blank
        if self.verdict.are_land or self._by_model or self._judge(evidence, doubtful, ~blank):
            self.verdict.are_land = True
            return blank
        return certain if (certain & holds_zero).any() else None

    def learn_from(self, land: np.ndarray) -> None:
        """Zeros on the land of a mask show that the files store it so."""
        if not self.verdict.are_land and (found := self._blank(1, 0)):
            _, blank, holds_zero = found
            self.verdict.are_land = bool((blank & holds_zero)[0][land].any()) and not blank.all()

    def _blank(self, count: int, skip: int) -> tuple[dict[str, _Evidence], np.ndarray, np.ndarray] | None:
        """The evidence, where it is blank down to the last of these levels, and where some field is 0."""
        evidence = {} if self._settings.zeros == "water" else self._evidence(count, skip)
        if not evidence or not _blank(evidence)[1].any():
            return None
        for one in evidence.values():
            one.look_further()
        blank, holds_zero = _blank(evidence)
        blank = np.logical_and.accumulate(blank[::-1], axis=0)[::-1]
        return (evidence, blank, holds_zero) if (blank & holds_zero).any() else None

    def _evidence(self, count: int, skip: int) -> dict[str, _Evidence]:
        deep = [one.levels for one in self._fields.values() if one.levels]
        found = {}
        for group, names in _GROUPS.items():
            parts = [self._fields[name] for name in names if name in self._fields]
            if len(parts) == len(names) and (count == 1 or parts[0].levels is deep[0]):
                found[group] = _Evidence(parts, skip, count)
                if found[group].nonzero.all():
                    break  # nothing can be blank
        return found

    def _judge(self, evidence: Mapping[str, _Evidence], zeros: np.ndarray, water: np.ndarray) -> bool:
        """Whether the zeros are land. Asks where the files would suit either reading."""
        shore = grown(zeros, periodic=False) if _is_grid(zeros) else zeros.copy()
        shore[:-1] |= zeros[1:]
        shore &= water
        telling = {group: one for group, one in evidence.items() if one.nonzero.any()}
        if not shore.any():
            return False
        if "salinity" in telling:
            return _is_cliff(telling["salinity"].at_nodes()[0], shore, water)
        if "temperature" not in telling:
            return self._judge_currents(telling["currents"], zeros, shore, water)
        # Slack or icy water may fill a whole level, and a line of zeros is where a field changes sign.
        partly = zeros & water.any(axis=tuple(range(1, water.ndim)), keepdims=True)
        (temperature,) = telling["temperature"].at_nodes()
        if not _is_cliff(temperature, shore, water) or not partly.any():
            return False
        if len(telling) > 1 or np.median(temperature[water]) > _KELVIN:
            return True
        # A made-up front between two even temperatures looks just like an even sea beside land.
        if telling["temperature"].changes or np.ptp(temperature[water]) > 0:
            return not self._synthetic or telling["temperature"].changes
        if self._synthetic or not _has_block(partly):
            return False
        variable = next(iter(self._fields.values())).series.variable
        raise InputError(
            f"{variable} is exactly 0 at {np.count_nonzero(zeros)} nodes, which could be land or "
            f'water. Add the land mask, or set {self._settings.key("zeros")} = "land" or "water".'
        )

    def _judge_currents(
        self, currents: _Evidence, zeros: np.ndarray, shore: np.ndarray, water: np.ndarray
    ) -> bool:
        u, v = currents.at_nodes()
        fades = np.median((u + v)[shore]) < _FADED * np.median((u + v)[water])
        # At depth, rock leaves some of each level to the sea, and slack water need not.
        partly = zeros & water.any(axis=tuple(range(1, water.ndim)), keepdims=True)
        if fades or not _has_block(partly):
            return False
        # No real flow keeps to one axis, but a made-up jet between still waters does.
        is_real = np.mean((u[water] > 0) & (v[water] > 0)) > _BOTH_WAYS
        are_land = bool(is_real and (currents.changes or not self._synthetic))
        self.verdict.are_doubted = not are_land and not self._synthetic
        return are_land


def _blank(evidence: Mapping[str, _Evidence]) -> tuple[np.ndarray, np.ndarray]:
    """Where every field is 0 or missing, and where at least one of them is 0."""
    blank = ~np.any([one.nonzero for one in evidence.values()], axis=0)
    return blank, blank & ~np.all([one.missing for one in evidence.values()], axis=0)


def _is_grid(values: np.ndarray) -> bool:
    """Whether [level, *shape] has rows and columns, along which its nodes are neighbours."""
    return values.ndim == 3


def _is_cliff(sizes: np.ndarray, shore: np.ndarray, water: np.ndarray) -> bool:
    """Whether a field drops to 0 at the shore far more steeply than it changes elsewhere."""
    wet = np.where(water, sizes, np.nan)
    steps = (np.abs(np.diff(wet, axis=axis)) for axis in range(3 if _is_grid(wet) else 1))
    usual = max((np.median(step[np.isfinite(step)]) for step in steps if np.isfinite(step).any()), default=0)
    return bool(np.median(sizes[shore]) > _CLIFF * usual)


def _has_block(flags: np.ndarray) -> bool:
    if not _is_grid(flags):
        return bool(flags.any())
    return bool((flags[:, 1:, 1:] & flags[:, 1:, :-1] & flags[:, :-1, 1:] & flags[:, :-1, :-1]).any())
