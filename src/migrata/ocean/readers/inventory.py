"""One pass over the files' headers: which variable is which field, and where each record lies."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from migrata.core.errors import InputError, listing, suggestion
from migrata.ocean.fields.dates import Stamps, date_text, to_date
from migrata.ocean.fields.field import FieldDescription
from migrata.ocean.readers import conventions
from migrata.ocean.readers.calendars import find_time, read_stamps
from migrata.ocean.readers.conventions import Rank
from migrata.ocean.readers.derived import add_derived
from migrata.ocean.readers.files import File, Variable
from migrata.ocean.readers.means import centre_means
from migrata.ocean.readers.models.adapter import PARTITION, STAMPS, WIND_HEIGHT
from migrata.ocean.settings import VECTORS, WIND_AND_WAVES, OceanSettings

_MERGE = "If they are the tiles of a parallel run, merge them first."
_BAD_FLAG = re.compile(r"fail|bad|suspect|missing|reject|invalid|worst|no_data")


class InDoubt(InputError):
    """A variable may be a field, but only its description says so, or its description says otherwise."""


@dataclass(frozen=True, slots=True)
class Piece:
    """The part of a variable that one file holds."""

    variable: Variable
    time: Variable | None
    stamps: Stamps | None
    flags: tuple[tuple[Variable, tuple[float, ...]], ...]  # quality flags, each with the values that reject
    fingerprint: np.ndarray

    @property
    def time_dim(self) -> str | None:
        return self.time.dims[0] if self.time and self.time.dims else None


@dataclass(frozen=True)
class Series:
    """A variable across all files, in order of time. `file` is the first that holds it."""

    file: File
    records: list[tuple[Piece, int]]
    stamps: Stamps | None
    notes: tuple[str, ...] = ()

    @property
    def variable(self) -> Variable:
        return self.file.variables[self.records[0][0].variable.name]

    def locate(self, record: int) -> tuple[Piece, dict[str, int | slice]]:
        piece, index = self.records[record]
        return piece, {piece.time_dim: index} if piece.time_dim else {}

    def describe(self, unit: str | None, processing: tuple[str, ...] = ()) -> FieldDescription:
        """`unit` is the user's, in place of the file's."""
        files = tuple(dict.fromkeys(piece.variable.source for piece, _ in self.records))
        unit = unit or self.variable.text("units")
        stated = self.variable.text("standard_name")
        return FieldDescription(self.variable.name, unit, files, processing, self.notes, stated)

    def at(self, seconds: np.ndarray) -> "Series":
        """Only the records at these times."""
        assert self.stamps is not None
        kept = np.flatnonzero(np.isin(self.stamps.seconds, seconds))
        return replace(self, records=[self.records[record] for record in kept], stamps=self.stamps.take(kept))


@dataclass
class _Candidate:
    file: File
    pieces: list[Piece] = field(default_factory=list)
    problem: InputError | None = None  # matters only if this candidate is chosen


class Inventory:
    """What some files hold. `wanted` maps each field to its variable, or to None to have it found."""

    def __init__(self, files: Iterable[File], wanted: Mapping[str, str | None], settings: OceanSettings):
        self.variables: dict[str, Variable] = {}  # the first of each name, for meshes and masks kept apart
        self.holdings: dict[str, str] = {}  # for each file, the names of its fields in a few words
        self.synthetic = False
        self._has_partition = False
        self.notes: list[str] = []
        self.wanted = wanted
        self._settings = settings
        self._ranks: dict[str, dict[str, Rank]] = {name: {} for name in wanted}
        self._candidates: dict[str, _Candidate] = {}
        self._files: dict[str, File] = {}
        self._served: dict[tuple[object, ...], list[str]] = {}
        for file in files:
            self._add(file)
        first = next(iter(self.holdings))
        more = len(self.holdings) - 1
        self.label = first + (f" (and {more} more)" if more else "")

    def file_of(self, variable: Variable) -> File:
        """The file that holds the first variable of this name."""
        return self._files[self.variables[variable.name].source]

    def _add(self, file: File) -> None:
        conventions.amend(file)
        add_derived(file)
        if (merger := file.attrs.get(PARTITION)) and (self._has_partition or not self._settings.open_rim):
            raise InputError(
                f"{file.source} is one partition of a parallel run, whose cuts would pass for coast. Merge "
                f"them all with {merger}. To use this one alone, say in ocean.open_rim where water passes."
            )
        self._has_partition |= bool(merger)
        self.notes += file.notes
        self.synthetic |= conventions.is_synthetic(file.attrs)
        self.holdings[file.source] = listing(name for name, v in file.variables.items() if len(v.dims) >= 2)
        has_waves = any(
            v.text("standard_name").startswith("sea_surface_wave") for v in file.variables.values()
        )
        served = {one: self._fields_served(one, has_waves) for one in file.variables.values()}
        held = set().union(*served.values())
        is_weather = "east" in self.wanted and held & {*WIND_AND_WAVES} and "temperature" not in held
        reader = _PieceReader(file, self._settings, bool(is_weather and ("east" not in held or has_waves)))
        for variable, fields in served.items():
            if self.variables.setdefault(variable.name, variable) is variable:
                self._files[file.source] = file
            if not fields or (fields == ["floor"] and variable.name in self._candidates):
                continue
            candidate = self._candidates.setdefault(variable.name, _Candidate(file))
            try:
                candidate.pieces.append(reader.piece(variable, fixed=fields == ["floor"]))
            except InputError as error:
                candidate.problem = candidate.problem or error

    def _fields_served(self, variable: Variable, has_waves: bool) -> list[str]:
        key = variable.name, variable.dims, conventions.description(variable), variable.text(WIND_HEIGHT)
        if key not in self._served:
            self._served[key] = []
            for name, given in self.wanted.items():
                rank = Rank(0, 0, 0) if variable.name == given else None
                if rank := rank if given else conventions.rank(variable, name):
                    # A wave model's files may repeat the currents that drove it.
                    borrowed = has_waves and name in ("east", "north")
                    self._ranks[name][variable.name] = rank._replace(evidence=rank.evidence + 100 * borrowed)
                    self._served[key].append(name)
            # A land mask with a time axis may change with the tide.
            if len(variable.dims) >= 3 and conventions.may_be_mask(variable, self._settings.mask):
                self._served[key].append("mask")
        return self._served[key]

    def kind(self, name: str) -> int | None:
        """What the variable for a field gives, such as `conventions.SURFACE_ONLY`; None if it was named."""
        return (
            None
            if self.wanted.get(name) or not self._ranks.get(name)
            else min(self._ranks[name].values()).kind
        )

    def series(self, name: str) -> Series | None:
        """The variable that holds a field, or None. Raises where there are two equally good."""
        ranks, given = self._ranks.get(name, {}), self.wanted.get(name)
        if given and not ranks:
            raise InputError(f"{self.label} has no variable '{given}'. {suggestion(given, self.variables)}")
        best = [variable for variable, rank in ranks.items() if rank == min(ranks.values())]
        is_vouched_for = any(self.wanted.get(one) for pair in VECTORS if name in pair for one in pair)
        if best and ranks[best[0]].kind == conventions.IN_DOUBT and not is_vouched_for:
            variable = self._candidates[best[0]].file.variables[best[0]]
            cure = f'To use it all the same, set ocean.variables.{name} = "{best[0]}".'
            raise InDoubt(f"{variable} {conventions.doubt(variable, name)}. {cure}")
        if len(best) > 1:
            raise InputError(
                f"{self.label}: {name} could be any of {listing(best)}. Choose one, as in "
                f'ocean.variables.{name} = "{best[0]}".'
            )
        return _joined(self._candidates[best[0]], self._settings) if best else None

    def certain(self, name: str) -> Series | None:
        """Likewise, but None for one that is in doubt."""
        return None if self.kind(name) == conventions.IN_DOUBT else self.series(name)

    def through_time(self, mask: Variable) -> Series | None:
        """A land mask's records, where it has several."""
        candidate = self._candidates.get(mask.name)
        if not candidate or candidate.problem or not all(piece.stamps for piece in candidate.pieces):
            return None
        series = _joined(candidate, self._settings)
        return series if len(series.records) > 1 else None


class _PieceReader:
    """Reads each time axis and each set of coordinates in a file once, however many variables share them."""

    def __init__(self, file: File, settings: OceanSettings, is_weather: bool) -> None:
        self._file = file
        self._settings = settings
        self._is_weather = is_weather
        self._stamps: dict[str, Stamps] = {}
        self._fingerprints: dict[tuple[str, ...], np.ndarray] = {}

    def piece(self, variable: Variable, fixed: bool) -> Piece:
        if variable.kind not in "fiub":
            raise InputError(f"{variable} does not hold numbers. Choose another variable.")
        for dim in (dim for dim, size in variable.sizes.items() if size == 0):
            raise InputError(f"{variable} is empty along '{dim}'. Leave this file out, or cut it again.")
        time = find_time(self._file, variable, self._settings)
        if time and not fixed and time.name not in self._stamps:
            self._stamps[time.name] = self._read_stamps(time)
        dims = tuple(dim for dim in variable.dims if not time or dim not in time.dims)
        if dims not in self._fingerprints:
            self._fingerprints[dims] = self._fingerprint(variable, dims)
        stamps = self._stamps[time.name] if time and not fixed else None
        return Piece(variable, time, stamps, self._flags(variable), self._fingerprints[dims])

    def _read_stamps(self, time: Variable) -> Stamps:
        """The settings' unit of time and calendar are the sea's, and weather's only if its own fail."""
        if self._is_weather:
            with suppress(InputError):
                return read_stamps(self._file, time, OceanSettings())
        return read_stamps(self._file, time, self._settings)

    def _flags(self, variable: Variable) -> tuple[tuple[Variable, tuple[float, ...]], ...]:
        found = []
        for name in re.split(r"[\s,]+", variable.text("ancillary_variables")):
            flag = self._file.variables.get(name)
            if flag and set(flag.dims) <= set(variable.dims) and "flag_values" in flag.attrs:
                values = flag.attrs["flag_values"]
                values = re.findall(r"-?\d+", values) if isinstance(values, str) else np.ravel(values)
                meanings = zip(values, flag.text("flag_meanings").lower().split(), strict=False)
                found.append(
                    (flag, tuple(float(value) for value, word in meanings if _BAD_FLAG.search(word)))
                )
        return tuple((flag, bad) for flag, bad in found if bad)

    def _fingerprint(self, variable: Variable, dims: tuple[str, ...]) -> np.ndarray:
        """Sizes, axes and corner positions: what must agree between the files of one variable."""
        parts = [np.array([variable.sizes[dim] for dim in dims], float)]
        for name, other in sorted(self._file.variables.items()):
            if other.kind in "fiu" and other.dims and set(other.dims) <= set(dims):
                position = any(conventions.is_coordinate(other, which) for which in ("lon", "lat"))
                if len(other.dims) == 1 and (other.dims == (name,) or position):
                    parts.append(other.values())
                elif position:
                    corners = {dim: slice(None, None, max(size - 1, 1)) for dim, size in other.sizes.items()}
                    parts.append(other.values(corners).ravel())
        return _shared(np.concatenate(parts).tobytes())


@lru_cache(maxsize=16)
def _shared(data: bytes) -> np.ndarray:
    """One array for all the files that agree, so that memory does not grow with their number."""
    return np.frombuffer(data)


def _joined(candidate: _Candidate, settings: OceanSettings) -> Series:
    if candidate.problem:
        raise candidate.problem
    first = candidate.pieces[0]
    for piece in candidate.pieces[1:]:
        _check_alike(first, piece)
    if first.stamps is None or first.time is None:
        for piece in candidate.pieces[1:]:
            _check_repeat((first, 0), (piece, 0), f"with no date. {_MERGE} Otherwise leave one out.")
        return Series(candidate.file, [(first, 0)], None)
    # Where files overlap, the one that begins last comes first, and so is kept.
    dated = [(piece, piece.stamps) for piece in candidate.pieces if piece.stamps]
    dated.sort(key=lambda pair: -pair[1].seconds.min())
    records = [(piece, index) for piece, stamps in dated for index in range(len(stamps.seconds))]
    begins = np.concatenate([np.full(len(stamps.seconds), stamps.seconds.min()) for _, stamps in dated])
    stamps = Stamps.joined([stamps for _, stamps in dated])
    _, kept, twin = np.unique(stamps.seconds, return_index=True, return_inverse=True)
    for record in np.flatnonzero(kept[twin] != np.arange(len(records))):
        chosen, seconds = kept[twin[record]], stamps.seconds[record]
        newer = begins[chosen] > begins[record]
        if not (newer and settings.overlap == "newest"):
            date = f"{to_date(seconds):%B}" if stamps.climatology else date_text(seconds)
            prefer = f'Prefer the newer forecast with {settings.key("overlap")} = "newest", or leave one out.'
            cure = prefer if newer else f"{_MERGE} Otherwise leave one out."
            _check_repeat(records[record], records[chosen], f"for {date}. {cure}")
    stamps, note = centre_means(stamps.take(kept), first.variable, first.time, candidate.file, settings)
    return Series(candidate.file, [records[i] for i in kept], stamps, (note,) if note else ())


def _check_alike(first: Piece, other: Piece) -> None:
    def kind(piece: Piece) -> object:
        real = piece.stamps and piece.stamps.calendar in ("standard", "proleptic_gregorian")
        return piece.stamps and (piece.stamps.climatology, real or piece.stamps.calendar)

    dims = [[dim for dim in piece.variable.dims if dim != piece.time_dim] for piece in (first, other)]
    same_grid = first.fingerprint is other.fingerprint or (
        first.fingerprint.shape == other.fingerprint.shape
        and np.allclose(first.fingerprint, other.fingerprint, rtol=1e-6, atol=1e-4, equal_nan=True)
    )
    if dims[0] != dims[1] or not same_grid:
        difference = "grid or depth levels"
    elif kind(first) != kind(other):
        difference = "calendar"
    elif first.variable.text(STAMPS) != other.variable.text(STAMPS):
        difference = "way of stamping times"
    else:
        return
    raise InputError(
        f"{other.variable} differs in its {difference} from {first.variable.source}. {_MERGE} Otherwise give "
        "files of one product, cut to one box."
    )


def _check_repeat(first: tuple[Piece, int], second: tuple[Piece, int], when_and_cure: str) -> None:
    """Files may overlap in time, as after a model's restart, provided that they agree."""
    a, b = (
        piece.variable.values({piece.time_dim: index} if piece.time_dim else {}, np.float32)
        for piece, index in (first, second)
    )
    packing = max(piece.variable.packing for piece, _ in (first, second))
    if not np.allclose(a, b, atol=1e-6 + packing, equal_nan=True):
        raise InputError(
            f"{first[0].variable} and {second[0].variable} hold different values {when_and_cure}"
        )


def paired(east: Series, north: Series) -> tuple[Series, Series]:
    """A vector's components with only the times that they share, so that a missing file shows as a gap."""
    if not (east.stamps or north.stamps):
        return east, north
    first, second = (one.stamps.seconds if one.stamps else np.empty(0) for one in (east, north))
    shared = np.intersect1d(first, second)
    if not len(shared):
        raise InputError(
            f"{east.variable} and {north.variable} have no time in common. Give both for the same dates."
        )
    return east.at(shared), north.at(shared)
