"""Scattered points of a stored variable, read in a few boxes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from migrata.core.compiling import kernel
from migrata.ocean.readers.files import Variable

_LEAST_GAP = 64  # points along an axis: a narrower gap is quicker to read than to skip
_LEAST_GAP_ON_A_MESH = 20_000
_LONGEST_RUN = 256  # points, whose levels stay in cache even if they are interleaved
_LONGEST = 2**16  # points along an axis, so that a box of a large mesh fits in the cache


class _Box(NamedTuple):
    bounds: tuple[slice, ...]
    runs: np.ndarray  # [run, 3]: the length of each, where it starts in the box, and where among the points


class Picks:
    """The points with these `indices` along each of `dims`."""

    def __init__(self, dims: Sequence[str | None], indices: Sequence[np.ndarray]) -> None:
        self._dims = dims
        self._indices = indices
        self._count = len(indices[0])
        self._boxes: dict[tuple[int, ...], list[_Box]] = {}

    def read(self, variable: Variable, where: Mapping[str, int | slice], level_dim: str | None) -> np.ndarray:
        """float32 [level, point], at index 0 of what `where` omits."""
        chunks = variable.compressed_chunks()
        grain = tuple(chunks.get(dim or "", 1) for dim in self._dims)
        if grain not in self._boxes:
            self._boxes[grain] = list(self._divide(np.arange(self._count), grain, 0))
        # Where each point's levels lie together, skipping some would cost more than reading them.
        levels: int | slice = slice(None)
        if level_dim is not None and level_dim == variable.dims[-1]:
            levels = where.get(level_dim, levels)
            where = {**where, level_dim: slice(None)}
        picked = None
        for box in self._boxes[grain]:
            bounds = {dim: bound for dim, bound in zip(self._dims, box.bounds, strict=True) if dim}
            raw = variable.arranged_raw((level_dim, *self._dims), {**where, **bounds})[levels]
            picked = np.empty((len(raw), self._count), raw.dtype) if picked is None else picked
            bits = f"u{raw.itemsize}"  # so that one kernel serves any kind of number, in either byte order
            _copy_runs(raw.reshape(len(raw), -1).view(bits), box.runs, picked.view(bits))
        assert picked is not None
        return variable.unpacked(picked, np.float32)

    def _divide(self, members: np.ndarray, grain: tuple[int, ...], axis: int) -> Iterator[_Box]:
        """Part the points at wide gaps along each axis in turn, but never within a compressed chunk."""
        if axis == len(grain):
            yield self._box(members)
            return
        chunk = self._along(axis, members) // grain[axis]
        used = np.flatnonzero(np.bincount(chunk))
        least = _LEAST_GAP if len(grain) > 1 else _LEAST_GAP_ON_A_MESH
        apart = (np.diff(used) - 1) * grain[axis] >= least
        firsts = used[1:][apart | (np.diff(used * grain[axis] // _LONGEST) > 0)]
        if not len(firsts):
            yield from self._divide(members, grain, axis + 1)
            return
        order = np.argsort(chunk, kind="stable")
        for stretch in np.split(order, np.searchsorted(chunk, firsts, sorter=order)):
            yield from self._divide(members[np.sort(stretch, kind="stable")], grain, axis + 1)

    def _along(self, axis: int, members: np.ndarray) -> np.ndarray:
        return self._indices[axis] if len(members) == self._count else self._indices[axis][members]

    def _box(self, members: np.ndarray) -> _Box:
        indices = [self._along(axis, members) for axis in range(len(self._indices))]
        bounds = tuple(slice(int(along.min()), int(along.max()) + 1) for along in indices)
        within = np.zeros(len(members), np.intp)
        for along, bound in zip(indices, bounds, strict=True):
            within = within * (bound.stop - bound.start) + (along - bound.start)
        breaks = (np.diff(within) != 1) | (np.diff(members) != 1)
        breaks[_LONGEST_RUN::_LONGEST_RUN] = True
        firsts = np.r_[0, 1 + np.flatnonzero(breaks)]
        return _Box(
            bounds, np.column_stack([np.diff(firsts, append=len(members)), within[firsts], members[firsts]])
        )


@kernel
def _copy_runs(raw: np.ndarray, runs: np.ndarray, picked: np.ndarray) -> None:
    for run in range(len(runs)):
        length, source, target = np.uintp(runs[run, 0]), np.uintp(runs[run, 1]), np.uintp(runs[run, 2])
        for level in range(len(raw)):
            for point in range(length):
                picked[level, target + point] = raw[level, source + point]
