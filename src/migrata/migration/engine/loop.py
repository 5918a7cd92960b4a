"""The time loop."""

from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from migrata.core.compiling import cached
from migrata.migration.engine.columns import (
    ASTRAY,
    AT_SEA,
    FINISHED,
    JOINS,
    RELEASED,
    Batch,
    TileLayout,
    Trail,
    gather_unfinished,
    park,
    record,
    release,
    retire,
    set_aside,
)
from migrata.migration.engine.places import DEEPER, SIDEWAYS
from migrata.migration.engine.ticks import ENDS
from migrata.migration.engine.tile import block, single
from migrata.migration.engine.vectors.access import address
from migrata.migration.engine.vectors.lanes import LANES, POINTER, VARIANT, Pointer, inline


class Program(NamedTuple):
    """A step, compiled. Kernels are called by address, so one cached loop serves every run."""

    sensing: np.ndarray  # int64 [operation, 2]: the addresses of a kernel and of its arguments
    acting: np.ndarray
    substep: np.ndarray  # both, but for what is done only once a step
    ticks: np.ndarray
    parts: np.ndarray
    last_step: int
    step_seconds: float
    spare_at: int  # floats from the start of a tile
    genes_at: int


@intrinsic
def _call(typing: Any, function: Any, tile: Any, genes: Any, count: Any, step: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        values = [*args[1:-1], builder.inttoptr(args[-1], args[1].type)]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), values)

    return types.none(types.int64, POINTER, POINTER, types.int64, types.int64, types.int64), emit


@inline
def _run(calls: np.ndarray, tile: Pointer, genes: Pointer, count: int, step: int) -> None:
    for call in range(len(calls)):
        _call(calls[call, 0], tile, genes, count, step, calls[call, 1])


@inline
def _astray(tile: Pointer) -> int:
    """A bit for each way in which a fish has left the prepared part of the sea."""
    return (single(tile, SIDEWAYS).astray > 0) << SIDEWAYS | (single(tile, DEEPER).astray > 0) << DEEPER


@inline
def _finish_step(
    layout: TileLayout, program: Program, tile: Pointer, genes: Pointer, count: int, step: int
) -> None:
    """The fish that could not take it whole go on in sub-steps, each by its own clock."""
    spare = address(tile, program.spare_at)
    for leg in range(program.parts[step, 0], program.parts[step, 1]):
        left = gather_unfinished(layout, tile, count, program.ticks[leg, 0, ENDS])
        while left and not _astray(tile):
            set_aside(layout, tile, left, spare, False)
            _run(program.substep, tile, genes, left, leg)
            set_aside(layout, tile, left, spare, True)
            left = gather_unfinished(layout, tile, left, program.ticks[leg, 0, ENDS])
    for at in range(0, count, LANES):
        block(tile, at).late = 0.0


def _advance(
    batch: Batch,
    layout: TileLayout,
    program: Program,
    trail: Trail,
    room: np.ndarray,
    tiles: np.ndarray,
    steps: tuple[int, int],
) -> None:
    """Take each tile in turn through the steps, in this thread's own room.

    Fish join and leave for the step that follows, too, so that a State shows those that will take it. At the
    run's last instant fish sense, but do not move. A tile that goes astray stays as it was. One that
    joins from another model has begun its step there.
    """
    tile = address(room, 0)
    genes = address(room, program.genes_at)
    counts = batch.counts
    for index in tiles:
        park(batch, layout, index, tile, True)
        single(tile, SIDEWAYS).astray = single(tile, DEEPER).astray = 0
        before = counts[index, RELEASED], counts[index, AT_SEA], counts[index, FINISHED]
        joins = counts[index, JOINS] > 0
        step = counts[index, JOINS] - 1 if joins else steps[0]
        next_release = steps[0]
        count = counts[index, AT_SEA]
        ended = False
        while step <= steps[1] and not _astray(tile):
            if not joins:
                if step == next_release:
                    next_release = release(batch, layout, index, tile, step, program.step_seconds)
                retire(batch, layout, index, tile, step, trail, ended)
                count = counts[index, AT_SEA]
                if not count or step == steps[1]:
                    step = next_release if next_release > step else steps[1] + 1
                    continue
                _run(program.sensing, tile, genes, count, step)
                ended = step == program.last_step
                if trail.every and (ended or step % trail.every == 0):
                    record(tile, count, step, trail)
                if ended:
                    continue
                _run(program.acting, tile, genes, count, step)
            _finish_step(layout, program, tile, genes, count, step)
            joins = False
            step += 1
        counts[index, ASTRAY] = _astray(tile)
        if counts[index, ASTRAY]:
            counts[index, RELEASED], counts[index, AT_SEA], counts[index, FINISHED] = before
        else:
            counts[index, JOINS] = 0
            park(batch, layout, index, tile, False)


@cache
def advance() -> Any:
    return cached(numba.njit, _advance, variant=VARIANT, nogil=True, _nrt=False)
