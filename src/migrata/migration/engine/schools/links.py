"""Join neighbours into schools: a forest of fish, by their places in the strips."""

from typing import Any

import numpy as np

from migrata.core.compiling import inlined, kernel
from migrata.migration.engine.vectors.access import load, store
from migrata.migration.engine.vectors.lanes import LANES, Pointer, any_lane, where

_PARENT, _LAST = range(2)
"""A fish's links: to another of its school, and to the last of a run of places that are all of it."""
NO_LINKS = np.zeros((0, 2), np.int32)


def unlinked(count: int) -> np.ndarray:
    return np.arange(count, dtype=np.int32).repeat(2).reshape(-1, 2)


@inlined
def _root(links: np.ndarray, place: int) -> int:
    while links[place, _PARENT] != place:
        links[place, _PARENT] = links[links[place, _PARENT], _PARENT]
        place = links[place, _PARENT]
    return place


@inlined
def _join(links: np.ndarray, one: int, other: int) -> None:
    one, other = _root(links, one), _root(links, other)
    links[max(one, other), _PARENT] = min(one, other)


@inlined
def link(links: np.ndarray, first: int, end: int, seen: Any, known: Pointer) -> None:
    """Join the fish of some places to the lanes by which they are `seen`.

    `known` holds a fish of each lane's school. Mostly that shows that they are joined already.
    """
    if not any_lane(seen):
        return
    links[first, _LAST] = max(links[first, _LAST], end - 1)
    root = _root(links, first)
    before = load(known, 0)
    if any_lane(seen & ((before < root) | (before > root))):
        store(known, 0, where(seen, before, root))
        for lane in range(LANES):
            _join(links, int(known[lane]), root)
        store(known, 0, where(seen, _root(links, root), before))


@kernel
def labels_of(links: np.ndarray) -> np.ndarray:
    """For each place, the first of its school."""
    last = -1
    for place in range(len(links)):
        if place <= last:
            _join(links, place - 1, place)
        last = max(last, links[place, _LAST])
    return np.array([_root(links, place) for place in range(len(links))])
