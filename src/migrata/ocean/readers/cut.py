"""A cut of some files: blocks of their variables, as they are stored, for a machine that cannot see them."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from migrata.core.errors import InputError

Index = tuple[int | slice, ...]
_WHOLE_ROW = 200  # values along the last axis, up to which it is kept whole: it may be a column's levels


class Blocks:
    """Stands in for one stored array. What it lacks, it takes from the `source` while it has one."""

    def __init__(self, name: str, shape: tuple[int, ...], source: Any) -> None:
        self._name = name
        self._shape = shape
        self._source = source
        # By the record that each holds alone, or else under None.
        self._blocks: dict[int | None, list[tuple[list[range], np.ndarray]]] = defaultdict(list)

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(values.nbytes for blocks in self._blocks.values() for _, values in blocks)

    def __getitem__(self, index: Index) -> np.ndarray:
        wanted = [range(size)[each] for each, size in zip(index, self._shape, strict=True)]
        spans = [_span(each) for each in wanted]
        record = wanted[0] if wanted and isinstance(wanted[0], int) else None
        held = (block for key in {record, None} for block in self._blocks[key] if _holds(block[0], spans))
        bounds, values = next(held, None) or self._take(record, spans)
        within = tuple(_within(each, bound.start) for each, bound in zip(wanted, bounds, strict=True))
        return np.array(values[within])

    def _take(self, record: int | None, spans: list[range]) -> tuple[list[range], np.ndarray]:
        if self._source is None:
            raise InputError(
                f"The run needs more of {self._name} than was sent. Let the workers see the ocean's files."
            )
        if len(spans) > 1 and self._shape[-1] <= _WHOLE_ROW:
            spans[-1] = range(self._shape[-1])
        index: list[int | slice] = [slice(span.start, span.stop) for span in spans]
        index[:1] = index[:1] if record is None else [record]
        values = np.asarray(self._source[tuple(index)]).reshape([len(span) for span in spans])
        self._blocks[record] = [block for block in self._blocks[record] if not _holds(spans, block[0])]
        self._blocks[record].append((spans, values))
        return spans, values

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_source": None}


class Cut:
    """Keeps all that is read of any variable while it is `being_taken`."""

    def __init__(self) -> None:
        self._variables: dict[Any, Blocks] = {}

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(blocks.size for blocks in self._variables.values())

    def of(self, variable: Any) -> Blocks:
        if variable not in self._variables:
            self._variables[variable] = Blocks(str(variable), tuple(variable.sizes.values()), variable.stored)
        return self._variables[variable]

    @contextmanager
    def being_taken(self) -> Iterator[None]:
        with _taking(self):
            yield


_taken: ContextVar[Cut | None] = ContextVar("cut", default=None)


def read_stored(variable: Any, index: Index) -> np.ndarray:
    """Some of a `Variable`'s stored values, which any cut that is being taken keeps."""
    cut = _taken.get()
    if cut is None:
        return np.asarray(variable.stored[index])
    with _taking(None):  # one that is derived from others stands in for them
        return cut.of(variable)[index]


@contextmanager
def _taking(cut: Cut | None) -> Iterator[None]:
    token = _taken.set(cut)
    try:
        yield
    finally:
        _taken.reset(token)


def _span(wanted: int | range) -> range:
    ends = (wanted,) if isinstance(wanted, int) else (*wanted[:1], *wanted[-1:])
    return range(min(ends, default=0), max(ends, default=-1) + 1)


def _holds(bounds: list[range], spans: list[range]) -> bool:
    return all(
        bound.start <= span.start and span.stop <= bound.stop
        for bound, span in zip(bounds, spans, strict=True)
    )


def _within(wanted: int | range, start: int) -> int | slice:
    if isinstance(wanted, int):
        return wanted - start
    return slice(wanted.start - start, wanted.stop - start if wanted.stop >= start else None, wanted.step)
