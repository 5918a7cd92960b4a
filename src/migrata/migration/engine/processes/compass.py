"""A noisy compass. A fish reads it at fixed ages, and keeps each reading's error until the next.

A move takes the mean stroke of the readings that it spans, so no step or sub-step changes what the noise is.
"""

from migrata.migration.engine import noise
from migrata.migration.engine.declarations import process, working
from migrata.migration.engine.kernels import each_block
from migrata.migration.engine.processes.body import set_row
from migrata.migration.engine.step import DIVE, LIMIT, SENSE, Step
from migrata.migration.engine.tile import Block
from migrata.migration.engine.vectors.lanes import (
    Floats,
    Ints,
    any_lane,
    clamp,
    floor,
    inline,
    sqrt,
    to_ints,
    where,
)
from migrata.migration.engine.vectors.maths import sin_cos

HOUR = 3600.0
SLIVER = 1e-3
"""The share of an interval that is put down to the rounding of a fish's age."""
_ERROR = noise.stream("compass")
_LEAST_SECONDS = 1e-6  # so that a move of no length still has a mean


def set_parameters(step: Step, *keys: str) -> None:
    """Fill their rows from the scenario. A genome later replaces any that is open."""
    for given in filter(None, map(step.scenario.parameters.get, keys)):
        step.add(SENSE, set_row(step.catalogue.row(given.quantity), (given.low + given.high) / 2))


@process(
    *working("compass_error", "compass_interval"),
    *working("lost"),  # 1 for a fish that cannot tell the way, and so takes any bearing at each reading
    *working("aim_east", "aim_north"),  # the behaviour's own stroke
    *working("pull_east", "pull_north"),  # what its neighbours add to the way that it reads
)
def compass(step: Step) -> None:
    set_parameters(step, "compass.error", "compass.interval")
    step.add(SENSE, _alone_and_sure())
    step.add(LIMIT + 2, _steer_by_compass())
    step.add(DIVE, _take_aim_again())


@inline
def present_reading(fish: Block) -> tuple[Ints, Floats]:
    """Its number, and the seconds until the next."""
    interval = fish.compass_interval * HOUR
    reading = floor(fish.age / interval + SLIVER)
    return to_ints(reading), (reading + 1.0) * interval - fish.age - fish.age_error


@inline
def _as_read(fish: Block, reading: Ints, east: Floats, north: Floats) -> tuple[Floats, Floats]:
    """The way that a fish takes when it means to go this way."""
    turns = noise.normal_pair_at(fish, reading, _ERROR)[0] * fish.compass_error * (1 / 360)
    lost = fish.lost > 0.0
    sine, cosine = sin_cos(where(lost, noise.uniform_at(fish, reading, _ERROR + 1), turns))
    return where(lost, sine, east * cosine + north * sine), where(lost, cosine, north * cosine - east * sine)


@each_block
def _alone_and_sure(fish: Block, step: int) -> None:
    fish.lost = fish.pull_east = fish.pull_north = 0.0


@each_block
def _steer_by_compass(fish: Block, step: int) -> None:
    fish.aim_east, fish.aim_north = fish.swim_east, fish.swim_north
    effort = sqrt(fish.aim_east * fish.aim_east + fish.aim_north * fish.aim_north)
    per_effort = where(effort > 0.0, 1.0 / effort, 0.0)
    interval = fish.compass_interval * HOUR
    reading, lasts = present_reading(fish)
    seconds = clamp(lasts, _LEAST_SECONDS, fish.seconds + _LEAST_SECONDS)
    total = sum_east = sum_north = seconds * 0.0
    while any_lane(seconds > 0.0):
        east, north = _as_read(fish, reading, fish.aim_east * per_effort, fish.aim_north * per_effort)
        east, north = east + fish.pull_east, north + fish.pull_north
        weight = seconds / sqrt(east * east + north * north + 1e-30)
        sum_east += east * weight
        sum_north += north * weight
        total += seconds
        left = fish.seconds - total
        seconds = where(left > clamp(interval, 0.0, fish.seconds) * SLIVER, clamp(left, 0.0, interval), 0.0)
        reading += 1
    fish.swim_east, fish.swim_north = sum_east * effort / total, sum_north * effort / total


@each_block
def _take_aim_again(fish: Block, step: int) -> None:
    """A crooked move costs the same work as a straight one, and an aim may be held for the next sub-step."""
    fish.swim_east, fish.swim_north = fish.aim_east, fish.aim_north
