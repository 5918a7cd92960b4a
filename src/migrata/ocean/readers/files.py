"""NetCDF files, Zarr stores and xarray Datasets, seen alike: named variables that are read on demand."""

import math
import os
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from migrata.core.errors import InputError
from migrata.core.inputs import FileState, changed_error
from migrata.io.files import NETCDF_LOCK
from migrata.ocean.readers.cut import read_stored
from migrata.ocean.readers.packing import Packing

_MOST_OPEN = 8
_MOST_CACHED_BYTES = 256 * 2**20


def find_paths(patterns: Iterable[Path | str]) -> list[Path]:
    """The files and Zarr stores that some paths, globs and folders name, each once; but no address."""
    paths: list[Path] = []
    for pattern in (one for one in patterns if isinstance(one, Path)):
        if pattern.is_dir() and not _is_zarr(pattern):
            found = [
                path for path in pattern.glob("[!.]*") if path.suffix.lower() in (".nc", ".nc4", ".zarr")
            ]
        elif pattern.exists():
            found = [pattern]
        else:
            # Only what does not exist is a pattern, so a folder may have brackets in its name.
            folder = next(parent for parent in pattern.parents if parent.exists())
            found = list(folder.glob(str(pattern.relative_to(folder))))
            found = [
                path for path in found if not any(part[0] == "." for part in path.relative_to(folder).parts)
            ]
        if not found:
            raise InputError(f"{pattern}: no such ocean file. Check the path.")
        paths += sorted(found)
    return list(dict.fromkeys(paths))


def _is_zarr(path: Path) -> bool:
    return any((path / name).exists() for name in ("zarr.json", ".zgroup"))


class _OpenFile(NamedTuple):
    dataset: Any
    descriptor: int  # of the same file, which it follows even if another takes its name

    def close(self) -> None:
        self.dataset.close()
        os.close(self.descriptor)


class Handles:
    """The few NetCDF files that stay open between reads. Each must stay as it was when first opened."""

    def __init__(self, states: dict[Path, FileState] | None = None) -> None:
        self._open: dict[Path, _OpenFile] = {}
        self._states = states or {}
        weakref.finalize(self, _abandon, self._open)

    def __reduce__(self) -> tuple[type, tuple[dict[Path, FileState]]]:
        return Handles, (self._states,)

    @contextmanager
    def dataset(self, path: Path) -> Iterator[Any]:
        """The open file, under the lock. What is read in the block is refused if the file has changed."""
        with NETCDF_LOCK:
            file = self._open.pop(path, None) or self._opened(path)
            self._open[path] = file
            try:
                yield file.dataset
            finally:
                if FileState.of(file.descriptor) != self._states[path]:
                    raise changed_error(path)

    def _opened(self, path: Path) -> _OpenFile:
        _close_abandoned()
        if len(self._open) >= _MOST_OPEN:
            self._open.pop(next(iter(self._open))).close()
        if path in self._states and not (path.exists() and FileState.of(path) == self._states[path]):
            raise changed_error(path)
        self._states.setdefault(path, FileState.of(path))
        return _OpenFile(_open_netcdf(path), os.open(path, os.O_RDONLY))

    def close(self) -> None:
        _close_all(self._open)


def _close_all(files: dict[Path, _OpenFile]) -> None:
    with NETCDF_LOCK:
        while files:
            files.popitem()[1].close()


_ABANDONED: list[dict[Path, _OpenFile]] = []


def _abandon(files: dict[Path, _OpenFile]) -> None:
    """The garbage collector may call this in a thread that the lock's holder waits for, so it never waits."""
    _ABANDONED.append(files)
    if NETCDF_LOCK.acquire(blocking=False):
        try:
            _close_abandoned()
        finally:
            NETCDF_LOCK.release()


def _close_abandoned() -> None:
    while _ABANDONED:
        _close_all(_ABANDONED.pop())


def _open_netcdf(path: Path) -> Any:
    import netCDF4

    try:
        dataset = netCDF4.Dataset(path)
    except OSError as error:
        raise InputError(
            f"{path} cannot be read as NetCDF or Zarr ({error.strerror}). Is it the right file, and whole?"
        ) from None
    dataset.set_auto_maskandscale(False)
    if dataset.data_model.startswith("NETCDF3"):
        # The library would read the missing end of such a file as zeros.
        if _least_size(dataset) > path.stat().st_size:
            dataset.close()
            raise InputError(f"{path} is cut short. Copy or download it again.")
        return dataset
    for variable in dataset.variables.values():
        chunks = variable.chunking()
        if variable.ndim >= 3 and isinstance(chunks, list):
            # The default cache would grow with the records read. Keep only chunks that the next one needs.
            size = math.prod(
                -(-n // chunk) * chunk for n, chunk in zip(variable.shape[1:], chunks[1:], strict=True)
            )
            size *= chunks[0] * np.dtype(variable.dtype).itemsize * (chunks[0] > 1)
            variable.set_var_chunk_cache(size=min(max(size, 1), _MOST_CACHED_BYTES))
    return dataset


def _least_size(dataset: Any) -> int:
    """The bytes that a classic NetCDF file needs for its header and values, less a little padding."""

    def header(name: str, attrs: Mapping[str, Any]) -> int:
        sizes = (
            len(value) if isinstance(value, str) else np.asarray(value).nbytes for value in attrs.values()
        )
        return 8 + len(name) + sum(12 + len(key) for key in attrs) + sum(sizes)

    return header("", dataset.__dict__) + sum(
        header(name, variable.__dict__) + 20 + 4 * variable.ndim + variable.size * variable.dtype.itemsize
        for name, variable in dataset.variables.items()
    )


@dataclass(frozen=True, slots=True)
class _InNetcdf:
    handles: Handles
    path: Path
    name: str

    def __getitem__(self, index: tuple[int | slice, ...]) -> np.ndarray:
        with self.handles.dataset(self.path) as dataset:
            return dataset.variables[self.name][index or ...]

    @property
    def encoding(self) -> dict[str, Any]:
        """As xarray gives it, but only where chunks are compressed."""
        with self.handles.dataset(self.path) as dataset:
            variable = dataset.variables[self.name]
            if not any((variable.filters() or {}).values()):
                return {}
            return {"preferred_chunks": dict(zip(variable.dimensions, variable.chunking(), strict=True))}


@dataclass(frozen=True, slots=True, eq=False)
class Variable:
    """One stored array. `source` names its file in messages."""

    name: str
    source: str
    sizes: dict[str, int]
    attrs: dict[str, Any]
    kind: str  # NumPy's letter for the stored type
    stored: Any

    @property
    def dims(self) -> tuple[str, ...]:
        return tuple(self.sizes)

    @property
    def size(self) -> int:
        return math.prod(self.sizes.values())

    @property
    def packing(self) -> float:
        """The step between the values that a packed variable can hold; 0 for any other."""
        step = abs(float(np.ravel(self.attrs.get("scale_factor", 0))[0]))
        return step if step < 1 else 0.0

    def text(self, attribute: str) -> str:
        return str(self.attrs.get(attribute, "")).strip()

    def raw(self, where: Mapping[str, int | slice] | None = None) -> np.ndarray:
        index = tuple((where or {}).get(dim, slice(None)) for dim in self.sizes)
        try:
            with NETCDF_LOCK:  # a Dataset may read a file, too
                return read_stored(self, index)
        except (OSError, RuntimeError) as error:
            raise InputError(f"{self} cannot be read ({error}). Copy or download the file again.") from None

    def compressed_chunks(self) -> Mapping[str, int]:
        """By dimension, the size of the pieces that must be read whole, if there are any."""
        return getattr(self.stored, "encoding", {}).get("preferred_chunks", {})

    def values(self, where: Mapping[str, int | slice] | None = None, dtype: type = float) -> np.ndarray:
        return self.unpacked(self.raw(where), dtype)

    def unpacked(self, raw: np.ndarray, dtype: type = float) -> np.ndarray:
        """NaN where missing."""
        return Packing.of(self.attrs, raw.dtype).unpack(raw, dtype)

    def arranged(
        self, dims: Iterable[str | None], where: Mapping[str, int | slice] | None = None, dtype: type = float
    ) -> np.ndarray:
        """Values with an axis for each of `dims` (of length 1 where it has none), at index 0 of the rest."""
        return self.unpacked(self.arranged_raw(dims, where), dtype)

    def arranged_raw(self, dims: Iterable[str | None], where: Mapping[str, int | slice] | None) -> np.ndarray:
        dims = list(dims)
        where = {dim: 0 for dim in self.sizes if dim not in dims} | dict(where or {})
        kept = [dim for dim in self.sizes if dim in dims]
        values = self.raw(where).transpose([kept.index(dim) for dim in dims if dim in kept])
        return np.expand_dims(values, [axis for axis, dim in enumerate(dims) if dim not in kept])

    def __str__(self) -> str:
        return f"{self.source}: '{self.name}'"


@dataclass(frozen=True)
class File:
    source: str
    attrs: dict[str, Any]
    variables: dict[str, Variable]
    notes: list[str] = field(default_factory=list)  # for the user


def open_file(path: Path, handles: Handles, fill_absent: bool = False) -> File:
    """The header of a NetCDF file or a Zarr store."""
    if _is_zarr(path):
        from migrata.ocean.readers.zarr_stores import open_folder

        return from_xarray(open_folder(path, fill_absent), str(path))
    with handles.dataset(path) as dataset:
        source = str(path)
        variables = {
            name: Variable(
                name,
                source,
                dict(zip(stored.dimensions, stored.shape, strict=True)),
                dict(stored.__dict__),
                np.dtype(stored.dtype).kind,
                _InNetcdf(handles, path, name),
            )
            for name, stored in dataset.variables.items()
        }
        return File(source, dict(dataset.__dict__), variables)


def from_xarray(dataset: Any, source: str = "the dataset") -> File:
    """A Dataset, decoded or not."""
    links = ("coordinates", "grid_mapping", "bounds", "climatology", "formula_terms")  # decoding moves these
    variables = {
        name: Variable(
            name,
            source,
            dict(stored.sizes),
            {key: stored.encoding[key] for key in links if stored.encoding.get(key)} | stored.attrs,
            stored.dtype.kind,
            stored,
        )
        for name, stored in dataset.variables.items()
    }
    return File(source, dict(dataset.attrs), variables)
