"""Set a row from a trait: one value, each fish's own within a range, or a response to a sense."""

from collections.abc import Iterator

import numpy as np

from migrata.migration.engine import noise
from migrata.migration.engine.kernels import each_block
from migrata.migration.engine.processes.sky import solar_hour
from migrata.migration.engine.step import DIVE, SENSE, Step
from migrata.migration.engine.tile import ROW, Block
from migrata.migration.engine.vectors.access import gather_quads, transposed
from migrata.migration.engine.vectors.lanes import (
    Floats,
    Pointer,
    clamp,
    floor,
    inline,
    splat,
    to_ints,
    where,
)
from migrata.migration.engine.vectors.maths import between
from migrata.migration.scenario.fish import Traits
from migrata.migration.scenario.values import MINUTES, Response, Span

_OWN_LOT = -1
Trait = float | Span | Response | tuple[Response, ...]


def by_stage(step: Step) -> Iterator[tuple[float, Traits]]:
    """Each stage's number and traits. Fish without stages are all in the first."""
    if step.scenario.fish.stages:
        step.need("stage")
    return ((float(number), traits) for number, traits in enumerate(step.scenario.fish.by_stage))


def set_trait(step: Step, name: str, stage: float, trait: Trait, scale: float = 1.0) -> None:
    """For fish in this stage. Several responses add up."""
    row, lot = step.catalogue.row(name), noise.stream(name)
    if isinstance(trait, float | Span):
        low, high, unit = trait if isinstance(trait, Span) else (trait, trait, "")
        ramp = np.array([low * scale, 0, 1, (high - low) * scale if high > low else 0], np.float32)
        per = ROW.length if unit == "BL/s" else ROW.one
        step.add(SENSE, _respond(row, stage, _OWN_LOT, lot, ramp, int(high > low), per, False))
        return
    for number, response in enumerate([trait] if isinstance(trait, Response) else trait):
        if response.sense == "hour":
            follow_curve(step, SENSE, 0, row, stage, response.by_minute() * scale, adds=number > 0)
            continue
        at, values = np.array(response.at), np.array(response.values) * scale
        ramps = np.column_stack([at[:-1], np.diff(at), np.diff(values) / np.diff(at)])
        table, sensed = np.r_[values[0], ramps.ravel()].astype(np.float32), step.sense(response.sense, name)
        step.add(SENSE, _respond(row, stage, sensed, lot, table, len(ramps), ROW.one, number > 0))


def follow_curve(
    step: Step, phase: int, half_steps: int, row: int, stage: float, curve: np.ndarray, adds: bool = False
) -> None:
    """Set a row from its value at each minute of the local solar day."""
    step.need("longitude")
    table = np.resize(curve, MINUTES + 4).astype(np.float32)
    step.add(phase, _by_hour(row, stage, table, step.ticks, step.world.clock.direction, half_steps, adds))


def follow_curve_within_step(step: Step, row: int, stage: float, curve: np.ndarray) -> None:
    follow_curve(step, SENSE, 0, row, stage, curve)
    for later in step.probes[1:]:
        follow_curve(step, later.sampling - 1, later.half_steps, row, stage, curve)
    follow_curve(step, DIVE - 1, 2, row, stage, curve)


@inline
def set_in_stage(fish: Block, row: int, stage: float, value: Floats, adds: bool) -> None:
    value = value + fish[row] if adds else value
    fish[row] = where(fish.stage == stage, value, fish[row]) if stage >= 0 else value


@each_block
def _respond(
    fish: Block,
    step: int,
    row: int,
    stage: float,
    sensed: int,
    lot: int,
    table: Pointer,
    ramps: int,
    per: int,
    adds: bool,
) -> None:
    """`table` holds a first value, then the start, width and slope of each ramp that is added to it."""
    value = splat(table[0])
    if ramps:
        felt = noise.lot(fish, lot) if sensed == _OWN_LOT else fish[sensed]
        for ramp in range(1, 3 * ramps, 3):
            value += clamp(felt - table[ramp], 0.0, table[ramp + 1]) * table[ramp + 2]
    set_in_stage(fish, row, stage, value * fish[per], adds)


@each_block
def _by_hour(
    fish: Block,
    step: int,
    row: int,
    stage: float,
    table: Pointer,
    ticks: Pointer,
    direction: float,
    half_steps: int,
    adds: bool,
) -> None:
    minute = clamp(solar_hour(fish, ticks, direction, step, half_steps) * 60.0, 0.0, MINUTES)
    ends = transposed(gather_quads((table,), to_ints(minute))[0])
    set_in_stage(fish, row, stage, between(ends[0], ends[1], minute - floor(minute)), adds)
