"""Scattered points of a stored variable, read in a few boxes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from migrata.ocean.readers.files import Variable

_LEAST_GAP = 64  # points along an axis: a narrower gap is quicker to read than to skip
_LEAST_GAP_ON_A_MESH = 20_000


class _Box(NamedTuple):
    bounds: tuple[slice, ...]
    members: np.ndarray  # which of the points it holds
    within: np.ndarray  # their flat indices in it


class Picks:
    """The points with these `indices` along each of `dims`."""

    def __init__(self, dims: Sequence[str | None], indices: Sequence[np.ndarray]) -> None:
        self._dims = dims
        self._indices = indices
        self._boxes: dict[tuple[int, ...], list[_Box]] = {}

    def read(self, variable: Variable, where: Mapping[str, int | slice], level_dim: str | None) -> np.ndarray:
        """float32 [level, point], at index 0 of what `where` omits."""
        chunks = variable.compressed_chunks()
        grain = tuple(chunks.get(dim or "", 1) for dim in self._dims)
        if grain not in self._boxes:
            self._boxes[grain] = list(self._divide(np.arange(len(self._indices[0])), grain, 0))
        boxes = self._boxes[grain]
        parts = [self._read_box(variable, where, level_dim, box) for box in boxes]
        if len(parts) == 1:
            return variable.unpacked(parts[0], np.float32)
        raw = np.empty((len(parts[0]), len(self._indices[0])), parts[0].dtype)
        for box, part in zip(boxes, parts, strict=True):
            raw[:, box.members] = part
        return variable.unpacked(raw, np.float32)

    def _read_box(
        self, variable: Variable, where: Mapping[str, int | slice], level_dim: str | None, box: _Box
    ) -> np.ndarray:
        bounds = {dim: bound for dim, bound in zip(self._dims, box.bounds, strict=True) if dim}
        if level_dim is None or level_dim != variable.dims[-1]:
            raw = variable.arranged_raw((level_dim, *self._dims), {**where, **bounds})
            return raw.reshape(len(raw), -1).take(box.within, axis=1)
        # Each point's levels lie together, so skipping some would cost more than reading them.
        raw = variable.arranged_raw((*self._dims, level_dim), {**where, **bounds, level_dim: slice(None)})
        return raw.reshape(-1, raw.shape[-1]).take(box.within, axis=0)[:, where.get(level_dim, slice(None))].T

    def _divide(self, members: np.ndarray, grain: tuple[int, ...], axis: int) -> Iterator[_Box]:
        """Part the points at wide gaps along each axis in turn, but never within a compressed chunk."""
        if axis == len(grain):
            yield self._box(members)
            return
        chunk = self._indices[axis][members] // grain[axis]
        used = np.flatnonzero(np.bincount(chunk))
        least = _LEAST_GAP if len(grain) > 1 else _LEAST_GAP_ON_A_MESH
        firsts = used[1:][(np.diff(used) - 1) * grain[axis] >= least]
        if not len(firsts):
            yield from self._divide(members, grain, axis + 1)
            return
        stretch = np.searchsorted(firsts, chunk, "right")
        for number in range(len(firsts) + 1):
            yield from self._divide(members[stretch == number], grain, axis + 1)

    def _box(self, members: np.ndarray) -> _Box:
        indices = [along[members] for along in self._indices]
        bounds = tuple(slice(int(along.min()), int(along.max()) + 1) for along in indices)
        within = np.zeros(len(members), np.intp)
        for along, bound in zip(indices, bounds, strict=True):
            within = within * (bound.stop - bound.start) + (along - bound.start)
        return _Box(bounds, members, within)
