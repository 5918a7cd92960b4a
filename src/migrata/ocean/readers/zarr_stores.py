"""Zarr stores, in which a chunk that is absent may be land, or may be lost.

Writers leave out a chunk that holds only the fill value, and Zarr reads any absent chunk as that value. So an
unfinished copy or upload would pass for land or, where the fill value is 0, for still water.
"""

import asyncio
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from zarr.abc.store import RangeByteRequest
from zarr.storage import LocalStore, WrapperStore

from migrata.core.errors import InputError
from migrata.core.inputs import FileState, changed_error

_METADATA = ("zarr.json", ".zarray", ".zattrs", ".zgroup", ".zmetadata")


class _Array(NamedTuple):
    time_axis: int | None
    time_chunks: int
    fill_is_a_value: bool  # of a quantity, and not its mark for what is missing
    partners: list[str]  # the other component of a vector


class CheckedStore(WrapperStore):
    """Refuses an absent chunk, unless its place is empty throughout or the user says to `fill_absent` ones.

    `waits` are the seconds before each further look, on a server that may be uploading it.
    """

    def __init__(self, store: Any, source: str, fill_absent: bool, waits: Sequence[float] | None = None):
        super().__init__(store)
        self._source = source
        self._fill_absent = fill_absent
        self._waits = waits
        self._arrays: dict[str, _Array] = {}
        self._is_empty: dict[str, bool] = {}  # by the key of a place's first chunk in time

    def dataset(self) -> xr.Dataset:
        with warnings.catch_warnings(action="ignore"):  # of a store without consolidated metadata
            dataset = xr.open_zarr(
                self,
                decode_cf=False,
                chunks=None,
                create_default_indexes=False,
                consolidated=False if self._waits is None else None,
            )
        self._arrays = {str(name): _describe(dataset, one) for name, one in dataset.variables.items()}
        return dataset

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        found = await self._store.get(key, prototype, byte_range)
        name, _, place = key.partition("/")
        if found is not None or name not in self._arrays or place in _METADATA:
            return found
        array = self._arrays[name]
        if self._is_empty.get(_at_time(key, array, 0)):
            return None
        found = await self._store.get(key, prototype, byte_range)
        if found is not None or self._fill_absent or await self._is_empty_throughout(key, array, prototype):
            return found
        for wait in self._waits or ():
            await asyncio.sleep(wait)
            if (found := await self._store.get(key, prototype, byte_range)) is not None:
                return found
        cure = (
            "Copy the store again"
            if self._waits is None
            else "Try later, or leave its dates out of ocean.dates"
        )
        raise InputError(
            f"the chunk '{key}' is absent, though the sea there has values. {cure}. If it was left out for "
            'holding only the fill value, set ocean.absent_chunks = "fill".',
            self._source,
        )

    async def _is_empty_throughout(self, key: str, array: _Array, prototype: Any) -> bool:
        if array.fill_is_a_value and self._waits is not None:
            return False
        first = _at_time(key, array, 0)
        if first not in self._is_empty:
            times = np.unique(np.linspace(0, array.time_chunks - 1, 4).astype(int))
            others = [_at_time(key, array, time) for time in times]
            if not array.fill_is_a_value:
                others += [f"{partner}/{key.partition('/')[2]}" for partner in array.partners]
            looks = (
                self._store.get(other, prototype, RangeByteRequest(0, 1)) for other in others if other != key
            )
            self._is_empty[first] = all(found is None for found in await asyncio.gather(*looks))
        return self._is_empty[first]


def _at_time(key: str, array: _Array, chunk: int) -> str:
    """The key of the chunk at the same place, at another time."""
    if array.time_axis is None:
        return key
    name, _, place = key.partition("/")
    parts = re.split(r"(\d+)", place)
    parts[1 + 2 * array.time_axis] = str(chunk)
    return f"{name}/{''.join(parts)}"


def _describe(dataset: xr.Dataset, variable: xr.Variable) -> _Array:
    if variable.ndim < 2:
        return _Array(None, 1, False, [])
    times = {one.dims for one in dataset.variables.values() if " since " in str(one.attrs.get("units", ""))}
    axis = next((axis for axis, dim in enumerate(variable.dims) if (dim,) in times or dim == "time"), None)
    chunks = variable.encoding.get("shards") or variable.encoding["chunks"]
    unit = variable.attrs.get("units")
    mark = variable.attrs.get("_FillValue")
    fill = variable.encoding.get("fill_value", mark)  # version 2 has one value for both
    is_mark = fill is not None and (fill in (mark, variable.attrs.get("missing_value")) or fill != fill)
    is_quantity = variable.dtype.kind in "fiu" and (axis is not None or unit not in (None, "", "1"))
    partners = [str(name) for name, other in dataset.variables.items() if _are_components(variable, other)]
    count = 1 if axis is None else -(-variable.shape[axis] // chunks[axis])
    return _Array(axis, count, is_quantity and not is_mark, partners)


def _are_components(one: xr.Variable, other: xr.Variable) -> bool:
    """Whether two arrays are the eastward and northward parts of one vector, in the same chunks."""
    names = [str(array.attrs.get("standard_name")) for array in (one, other)]
    vectors = {name.replace("northward", "eastward") for name in names}
    layouts = [
        (array.sizes, array.encoding["chunks"], array.encoding.get("shards")) for array in (one, other)
    ]
    return len(set(names)) == 2 and len(vectors) == 1 and layouts[0] == layouts[1]


class _UnchangedFolder(LocalStore):
    """Refuses to read an array that has been written again since its metadata were read."""

    def __init__(self, root: Path) -> None:
        super().__init__(root, read_only=True)
        self._metadata: dict[str, tuple[Path, FileState]] = {}

    async def get(self, key: str, prototype: Any = None, byte_range: Any = None) -> Any:
        found = await super().get(key, prototype, byte_range)
        name, _, place = key.partition("/")
        if place in ("zarr.json", ".zarray") and found is not None:
            self._metadata.setdefault(name, (self.root / key, FileState.of(self.root / key)))
        elif name in self._metadata:
            path, state = self._metadata[name]
            if not path.exists() or FileState.of(path) != state:
                raise changed_error(self.root)
        return found


def open_folder(path: Path, fill_absent: bool) -> xr.Dataset:
    """A Zarr store on this machine, not decoded."""
    try:
        return CheckedStore(_UnchangedFolder(path), str(path), fill_absent).dataset()
    except (OSError, KeyError, ValueError) as error:
        raise InputError(f"{path} cannot be read as Zarr ({error}). Write it with xarray.") from None
