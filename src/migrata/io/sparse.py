"""Arrays by (trajectory, obs) that take room only where they hold values, in memory or in a NetCDF file.

They are cut into chunks, and a chunk without a value is not stored. To a reader they are whole arrays, with
NaN elsewhere.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from xarray.backends import BackendArray
from xarray.core import indexing

CHUNK_SIZE = 4096  # values
DENSE = 1 / 4  # with this share of values, an array is stored as it is: packing would cost more than it saves

Corner = tuple[int, int]


def chunk_shape(shape: tuple[int, int]) -> tuple[int, int]:
    """Many trajectories at one time; or, where there are few, all of them at several."""
    rows = max(min(shape[0], CHUNK_SIZE), 1)
    return rows, max(min(CHUNK_SIZE // rows, shape[1]), 1)


def _pieces(start: int, length: int, chunk: int) -> Iterator[tuple[int, slice, slice]]:
    """For each chunk that a stretch touches: where it begins, and their overlap in it and in the stretch."""
    for begin in range(start - start % chunk, start + length, chunk):
        low = max(begin, start)
        high = min(begin + chunk, start + length)
        yield begin, slice(low - begin, high - begin), slice(low - start, high - start)


class FileArray:
    """A netCDF4 variable that is written only where it has values. Counts them, and the `room` written."""

    def __init__(self, variable: Any) -> None:
        self._variable = variable
        self.values = 0
        self.room = 0

    def write(self, first_row: int, first_record: int, block: np.ndarray) -> None:
        has_value = ~np.isnan(block)
        self.values += int(np.count_nonzero(has_value))
        strips = [rows for _, _, rows in _pieces(first_row, len(block), CHUNK_SIZE)]
        held = [has_value[rows].any(axis=0) for rows in strips]
        if np.all(held):  # one call is quicker than one for each strip
            self._put(first_row, first_record, block)
            return
        for rows, records in zip(strips, map(np.flatnonzero, held), strict=True):
            if len(records):
                part = block[rows, records[0] : records[-1] + 1]
                self._put(first_row + rows.start, first_record + records[0], part)

    def _put(self, top: int, left: int, part: np.ndarray) -> None:
        self._variable[top : top + part.shape[0], left : left + part.shape[1]] = part
        self.room += part.size


class SparseArray(BackendArray):
    """Chunks in memory, without their NaNs. It takes its blocks each once, and in any order."""

    def __init__(self, shape: tuple[int, int], dtype: Any) -> None:
        self.shape = shape
        self.dtype = np.dtype(dtype)
        self._chunk = chunk_shape(shape)
        self._stored: dict[Corner, tuple[np.ndarray | None, np.ndarray]] = {}  # places and values
        self._unfinished: dict[Corner, tuple[np.ndarray, int]] = {}  # with the number of cells still to come

    def write(self, first_row: int, first_record: int, block: np.ndarray) -> None:
        rows = _pieces(first_row, block.shape[0], self._chunk[0])
        records = _pieces(first_record, block.shape[1], self._chunk[1])
        for (top, in_rows, of_rows), (left, in_records, of_records) in itertools.product(rows, records):
            part = block[of_rows, of_records]
            if part.shape == self._chunk:
                self._store((top, left), part.astype(self.dtype, order="C"))
                continue
            is_begun = (top, left) in self._unfinished
            chunk, awaited = self._unfinished.pop((top, left)) if is_begun else self._empty(top, left)
            chunk[in_rows, in_records] = part
            if awaited == part.size:
                self._store((top, left), chunk)
            else:
                self._unfinished[top, left] = chunk, awaited - part.size

    def _empty(self, top: int, left: int) -> tuple[np.ndarray, int]:
        rows = min(self._chunk[0], self.shape[0] - top)
        records = min(self._chunk[1], self.shape[1] - left)
        return np.full(self._chunk, np.nan, self.dtype), rows * records

    def _store(self, corner: Corner, chunk: np.ndarray) -> None:
        places = np.flatnonzero(~np.isnan(chunk)).astype(np.uint16)
        if len(places):
            self._stored[corner] = (
                (None, chunk) if len(places) == chunk.size else (places, chunk.take(places))
            )

    def as_data(self) -> Any:
        """For an xarray variable: a plain array if it is mostly full, or else one that is read on demand."""
        while self._unfinished:
            corner, (chunk, _) = self._unfinished.popitem()
            self._store(corner, chunk)
        if sum(values.size for _, values in self._stored.values()) >= DENSE * self.size:
            return self._outer((slice(None), slice(None)))
        return indexing.MemoryCachedArray(indexing.LazilyIndexedArray(self))

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.OUTER, self._outer
        )

    def _outer(self, key: tuple[Any, ...]) -> np.ndarray:
        wanted = [np.arange(size)[part] for size, part in zip(self.shape, key, strict=True)]
        found = np.full([part.size for part in wanted], np.nan, self.dtype)
        for (top, rows, in_rows), (left, records, in_records) in itertools.product(
            *map(_by_chunk, wanted, self._chunk)
        ):
            if (top, left) in self._stored:
                found[rows, records] = self._whole(top, left)[in_rows][:, in_records]
        return found.reshape([part.size for part in wanted if part.ndim])

    def _whole(self, top: int, left: int) -> np.ndarray:
        places, values = self._stored[top, left]
        if places is None:
            return values
        chunk = np.full(self._chunk, np.nan, self.dtype)
        chunk.put(places, values)
        return chunk


def _by_chunk(indices: np.ndarray, chunk: int) -> Iterator[tuple[int, slice, np.ndarray | slice]]:
    """For each run of indices within one chunk: where that begins, the run, and its places in the chunk."""
    begins, places = np.divmod(np.ravel(indices), chunk)
    edges = np.flatnonzero(np.diff(begins, prepend=-1, append=-1)).tolist()
    for low, high in itertools.pairwise(edges):
        own = places[low:high]
        is_unbroken = (np.diff(own) == 1).all()
        yield int(begins[low]) * chunk, slice(low, high), slice(own[0], own[-1] + 1) if is_unbroken else own
