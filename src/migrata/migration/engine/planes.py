"""A field as kernels see it, and its values at the nodes round a fish. None of this knows the domain."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from migrata.core.memory import aligned
from migrata.migration.engine.frames import Fill, Shape
from migrata.migration.engine.step import Step
from migrata.migration.engine.ticks import AFTER, BEFORE, RATE, WEIGHT, tick
from migrata.migration.engine.tile import Block
from migrata.migration.engine.vectors.access import address, as_quads, gather_quads, transposed
from migrata.migration.engine.vectors.lanes import (
    Floats,
    Ints,
    Pointer,
    inline,
    single_precision,
    splat,
    to_ints,
)
from migrata.migration.engine.vectors.maths import between

Quads = tuple[Floats, Floats, Floats, Floats]


class Plane(NamedTuple):
    """float32 [frame, node, level, member]. One load fetches two fields, at two nodes or two levels."""

    frames: Pointer
    frame_size: int  # 0 for fields that never change
    ticks: Pointer
    levels: int
    members: int = 2  # a lone field with levels has only one


class Moment(NamedTuple):
    """A plane in two frames, at one probe of a step. `later` gives each fish its weight for the second."""

    before: Pointer
    after: Pointer
    changes: bool
    weight: float
    rate: float
    ahead: float  # the share of its own seconds that the fish has gone


def changing_plane(step: Step, key: Hashable, fill: Fill, shape: Shape | None = None) -> Plane:
    """By default it has one level, at the domain's nodes."""
    frames = step.frames[key] = step.forcing.frames(key, shape or Shape(step.domain.nodes), fill)
    frame_size = frames.values[0].size if frames.shape.changes else 0
    return Plane(frames.values, frame_size, step.ticks, *frames.values.shape[2:])


def fixed_plane(step: Step, key: Hashable, pair: Callable[[], tuple[np.ndarray, ...]]) -> Plane:
    """Of one or two arrays at the domain's nodes."""
    fixed = step.forcing.sea.fixed
    if key not in fixed:
        store = aligned(step.domain.nodes + 1, 1, 2)
        for member, values in enumerate(pair()):
            store[:-1, 0, member] = step.domain.arranged(values)
        fixed[key] = store
    return Plane(fixed[key], 0, step.ticks, 1)


@inline
def moment(plane: Plane, step: int, half_steps: int) -> Moment:
    now = tick(plane.ticks, step, half_steps)
    before, after = int(now[BEFORE]) * plane.frame_size, int(now[AFTER]) * plane.frame_size
    first, second = address(plane.frames, before), address(plane.frames, after)
    return Moment(first, second, before != after, now[WEIGHT], now[RATE], single_precision(half_steps / 2))


@inline
def later(fish: Block, when: Moment) -> Floats:
    return (fish.seconds * when.ahead + fish.late) * when.rate + when.weight


@inline
def blend(start: Quads, end: Quads, weights: Quads) -> Quads:
    return (
        (end[0] - start[0]) * weights[0] + start[0],
        (end[1] - start[1]) * weights[1] + start[1],
        (end[2] - start[2]) * weights[2] + start[2],
        (end[3] - start[3]) * weights[3] + start[3],
    )


@inline
def add_weighted(totals: Quads, values: Quads, weight: Floats) -> Quads:
    weights = as_quads(weight)
    return (
        values[0] * weights[0] + totals[0],
        values[1] * weights[1] + totals[1],
        values[2] * weights[2] + totals[2],
        values[3] * weights[3] + totals[3],
    )


@inline
def quads_at(fish: Block, when: Moment, offsets: Ints) -> Quads:
    """Four floats from each lane's own offset, linear in time."""
    if not when.changes:
        return gather_quads((when.before,), offsets)[0]
    quads = gather_quads((when.before, when.after), offsets)
    return blend(quads[0], quads[1], as_quads(later(fish, when)))


@inline
def among_corners(fish: Block, when: Moment, node_size: int, offsets: Ints) -> Quads:
    """The four floats from an offset within each node, weighted over the nodes round the fish."""
    totals = as_quads(splat(0.0))
    totals = add_weighted(totals, quads_at(fish, when, fish.corner_0 * node_size + offsets), fish.weight_0)
    totals = add_weighted(totals, quads_at(fish, when, fish.corner_1 * node_size + offsets), fish.weight_1)
    totals = add_weighted(totals, quads_at(fish, when, fish.corner_2 * node_size + offsets), fish.weight_2)
    totals = add_weighted(totals, quads_at(fish, when, fish.corner_3 * node_size + offsets), fish.weight_3)
    return transposed(totals)


@inline
def between_levels(values: Quads, members: int, way: Floats) -> tuple[Floats, Floats]:
    """A plane's first two members, from the four floats that begin at the level above."""
    if members == 1:
        return between(values[0], values[1], way), values[0]
    return between(values[0], values[2], way), between(values[1], values[3], way)


@inline
def at_node(fish: Block, plane: Plane, when: Moment, level_row: int, node: Ints, member: int) -> Floats:
    """One of a plane's fields at a node, at the fish's depth. `level_row` is from `levels.level_row`."""
    if plane.levels == 1:
        return transposed(quads_at(fish, when, node * 2 + member))[0]
    offsets = (node * plane.levels + to_ints(fish[level_row])) * plane.members + member
    return between_levels(transposed(quads_at(fish, when, offsets)), plane.members, fish[level_row + 1])[0]
