"""Fish joining and leaving a tile. Those still swimming stay packed in its first columns."""

import math
from typing import NamedTuple

import numpy as np

from migrata.migration.engine.declarations import OUT_OF_TIME, SWIMMING
from migrata.migration.engine.tile import TILE, block, single
from migrata.migration.engine.vectors.access import address, load, store
from migrata.migration.engine.vectors.lanes import LANES, Pointer, any_lane, inline, present, where

RELEASED, AT_SEA, FINISHED, ASTRAY, JOINS = range(5)
"""A tile's counts of fish; how it went astray; and, if it joins within a step, the step that follows."""


class Batch(NamedTuple):
    """The fish of one swim. Each tile takes the next `per_tile` of them, in their `order`."""

    fish: np.ndarray  # FISH
    order: np.ndarray  # int64; the faces and numbers are in this order already
    per_tile: int
    faces: np.ndarray  # int32: where the domain placed each
    numbers: np.ndarray  # int64: the place of each among the outcomes
    counts: np.ndarray  # int64 [tile, 8]
    parked: np.ndarray  # float32 [tile, kept row, TILE]: tiles that wait for the next frames
    finished: np.ndarray  # likewise, if they are wanted: those that have met their fate
    sums: np.ndarray  # the outcomes, as float64 [fish, value]
    values: np.ndarray  # and as float32


class TileLayout(NamedTuple):
    """The rows that a step uses."""

    kept: np.ndarray  # int64
    starts: np.ndarray  # float32: their values at release
    sums: np.ndarray  # int64 [value, 2]: pairs of rows that add up to an outcome
    values: np.ndarray  # int64: the rows of the other outcomes
    rounding: float  # of a life's steps: up if the last can be cut short, and otherwise down


class Trail(NamedTuple):
    """A buffer of recorded positions."""

    values: np.ndarray  # float32 [record, fish, row]
    rows: np.ndarray  # int64
    position_rows: int  # the first of those: the cell and the offset of x, then of y, and any model
    every: int  # steps between records; 0 records nothing
    first: int  # the record that the buffer starts with


@inline
def release(
    batch: Batch, layout: TileLayout, index: int, tile: Pointer, step: int, step_seconds: float
) -> int:
    """Add the tile's fish whose release falls in this step. Gives the step of the next, or -1."""
    counts = batch.counts
    while counts[index, RELEASED] < min(batch.per_tile, len(batch.fish) - index * batch.per_tile):
        place = index * batch.per_tile + counts[index, RELEASED]
        given = batch.fish[batch.order[place]]
        if given.release / step_seconds >= step + 1:
            return int(given.release / step_seconds)
        fish = single(tile, counts[index, AT_SEA])
        for kept in range(len(layout.kept)):
            fish[layout.kept[kept]] = layout.starts[kept]
        fish.cell_x, fish.cell_y = int(given.x), int(given.y)
        fish.offset_x, fish.offset_y = given.x - int(given.x), given.y - int(given.y)
        fish.face = batch.faces[place]
        fish.depth = given.depth
        fish.genome = given.genome
        fish.number = batch.numbers[place]
        fish.key_low = given.key
        fish.key_high = given.key >> 32
        fish.first_step = step
        fish.late = max(given.release - step * step_seconds, 0.0)
        fish.last_step = int(min((given.release + given.lifetime) / step_seconds + layout.rounding, 2e9))
        fish.lifetime = given.lifetime
        fish.length = fish.first_length = given.length
        fish.speed = fish.first_speed = given.speed
        fish.fatal_hazard = given.fatal_hazard
        fish.thermal_age = given.thermal_age
        counts[index, RELEASED] += 1
        counts[index, AT_SEA] += 1
    return -1


@inline
def retire(
    batch: Batch, layout: TileLayout, index: int, tile: Pointer, step: int, trail: Trail, ended: bool
) -> None:
    """Take out the fish that have met their fate, or all if the run has `ended`. The last fills each gap."""
    sums = len(layout.sums)
    count = batch.counts[index, AT_SEA]
    for at in range((count - 1) // LANES * LANES, -1, -LANES):
        if not (ended or any_lane((block(tile, at).fate > SWIMMING) | (block(tile, at).last_step <= step))):
            continue
        for column in range(min(at + LANES, count) - 1, at - 1, -1):
            fish = single(tile, column)
            if not ended and fish.fate == SWIMMING and fish.last_step > step:
                continue
            fish.steps = step - fish.first_step
            if not ended:
                fish.fate = fish.fate or OUT_OF_TIME
                if trail.every:
                    _write(tile, column, step, trail, trail.position_rows)
                for kept in range(len(layout.kept) if len(batch.finished) else 0):
                    batch.finished[index, kept, batch.counts[index, FINISHED]] = fish[layout.kept[kept]]
                batch.counts[index, FINISHED] += 1
            for value in range(sums):
                batch.sums[fish.number, value] = (
                    fish[layout.sums[value, 0]] * 1.0 + fish[layout.sums[value, 1]]
                )
            for value in range(len(layout.values)):
                batch.values[fish.number, 2 * sums + value] = fish[layout.values[value]]
            count -= 1
            last = single(tile, count)
            for kept in range(len(layout.kept) if column < count else 0):
                fish[layout.kept[kept]] = last[layout.kept[kept]]
            last.fate = SWIMMING
            last.last_step = 2**31 - 1
    batch.counts[index, AT_SEA] = count


@inline
def park(batch: Batch, layout: TileLayout, index: int, tile: Pointer, returning: bool) -> None:
    """Copy a tile's kept rows to where it waits, or back."""
    parked = address(batch.parked, index * len(layout.kept) * TILE)
    for kept in range(len(layout.kept)):
        waiting = address(parked, kept * TILE)
        working = address(tile, layout.kept[kept] * TILE)
        source, target = (waiting, working) if returning else (working, waiting)
        for at in range(0, batch.counts[index, AT_SEA], LANES):
            store(target, at, load(source, at))


@inline
def gather_unfinished(layout: TileLayout, tile: Pointer, count: int, leg_end: float) -> int:
    """Move to the first columns the fish that have time left in this leg, and count them.

    Those that need sub-steps mostly do so again in the next step, and then are in place already.
    """
    found = 0
    for at in range(0, count, LANES):
        unfinished = (
            (block(tile, at).late < leg_end) & (block(tile, at).fate == SWIMMING) & present(at, count)
        )
        for column in range(at, min(at + LANES, count) if any_lane(unfinished) else at):
            fish = single(tile, column)
            if fish.late < leg_end and fish.fate == SWIMMING:
                other = single(tile, found)
                for kept in range(len(layout.kept) if found < column else 0):
                    row = layout.kept[kept]
                    fish[row], other[row] = other[row], fish[row]
                found += 1
    return found


@inline
def set_aside(layout: TileLayout, tile: Pointer, count: int, spare: Pointer, returning: bool) -> None:
    """Kernels work on whole blocks. Save, or restore, the others in the last block of `count` fish."""
    at = count // LANES * LANES
    for kept in range(len(layout.kept) if at < count else 0):
        working = address(tile, layout.kept[kept] * TILE + at)
        if returning:
            store(working, 0, where(present(at, count), load(working, 0), load(spare, kept * LANES)))
        else:
            store(spare, kept * LANES, load(working, 0))


@inline
def _write(tile: Pointer, column: int, step: int, trail: Trail, rows: int) -> None:
    """Into the first record at or after this step."""
    fish = single(tile, column)
    slot = math.ceil(step / trail.every) - trail.first
    for index in range(rows):
        trail.values[slot, fish.number, index] = fish[trail.rows[index]]


@inline
def record(tile: Pointer, count: int, step: int, trail: Trail) -> None:
    for column in range(count):
        fish = single(tile, column)
        if fish.late == 0:
            _write(tile, column, step, trail, len(trail.rows))
