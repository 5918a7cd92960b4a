"""Some of a domain's points, so that no more of a field is read and converted than is needed."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

Plan = TypeVar("Plan")


class Selection:
    """The points with these `flat` indices, in this order, of a domain of this `shape`.

    A value that is read at a point never depends on which others are selected.
    """

    def __init__(self, flat: np.ndarray, shape: tuple[int, ...]) -> None:
        self.flat = flat
        self.shape = shape
        self._plans: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self.flat)

    def cut(self, values: np.ndarray) -> np.ndarray:
        """[..., point] of `values` [..., *shape]."""
        leading = values.shape[: values.ndim - len(self.shape)]
        return values.reshape(*leading, -1).take(self.flat, axis=-1)

    def plan(self, key: Hashable, make: Callable[[], Plan]) -> Plan:
        """What a reader works out for these points, kept for the next record."""
        if key not in self._plans:
            self._plans[key] = make()
        return self._plans[key]

    def places_of(self, flat: np.ndarray) -> np.ndarray:
        """Where among these points some others are, or -1."""
        order = self.plan("order", lambda: np.argsort(self.flat, kind="stable"))
        places = order[np.searchsorted(self.flat, flat, sorter=order).clip(max=len(order) - 1)]
        return np.where(self.flat[places] == flat, places, -1)


def cut(values: np.ndarray, at: Selection | None) -> np.ndarray:
    """Values at some points, or with None as they are."""
    return values if at is None else at.cut(values)


def distinct(flat: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique` with its inverse, for indices under `size`. It needs no sorting."""
    present = np.zeros(size, bool)
    present[flat] = True
    found = np.flatnonzero(present)
    places = np.empty(size, np.int32)
    places[found] = np.arange(len(found), dtype=np.int32)
    return found, places.take(flat)
