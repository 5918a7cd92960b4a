"""Animals at sea, taken out of the engine: to be saved, sent to a worker, or put into another domain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

Values = dict[str, np.ndarray]
"""Kept quantities by name. `number` is each animal's place among the fish of a swim."""


class Carried(NamedTuple):
    """The animals that are at sea when `step` is about to begin."""

    step: int
    values: Values

    @property
    def numbers(self) -> np.ndarray:
        return self.values.get("number", np.zeros(0, np.int32))

    def among(self, first: int, end: int) -> "Carried":
        """Those with these numbers, counted anew from 0."""
        chosen = np.flatnonzero((self.numbers >= first) & (self.numbers < end))
        return Carried(self.step, taken(self.values, chosen)).renumbered(-first)

    def renumbered(self, by: int) -> "Carried":
        return Carried(self.step, self.values | {"number": self.numbers + np.int32(by)})


@dataclass
class Relay:
    """A swim that takes over some `carried` animals, and leaves in their place those at sea when it ends.

    Of its other fish, it releases those whose time has not yet come. It ends early, though never within a
    record or a watcher's window, once it `pauses`.

    Attributes:
        swum: Afterwards, the numbers of the fish that took part, which alone have an outcome.
    """

    carried: Carried
    pauses: Callable[[], bool] = lambda: False
    swum: np.ndarray = field(init=False)


def compact(values: np.ndarray) -> np.ndarray:
    """Most quantities are the same for all, and then need no memory."""
    bits = values.view(np.int32)
    return np.broadcast_to(values[:1].copy(), values.shape) if (bits == bits[:1]).all() else values


def taken(values: Values, chosen: np.ndarray) -> Values:
    return {name: each[chosen] if any(each.strides) else each[: len(chosen)] for name, each in values.items()}


def joined(parts: Sequence[Values]) -> Values:
    """A quantity that some lack is local to another model, and so is 0 for those."""
    parts = [part for part in parts if len(part.get("number", ()))]
    if len(parts) == 1:
        return parts[0]
    kinds = {name: each.dtype for part in parts for name, each in part.items()}
    return {
        name: compact(np.concatenate([part.get(name, np.zeros(len(part["number"]), kind)) for part in parts]))
        for name, kind in kinds.items()
    }
