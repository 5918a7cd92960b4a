"""Senses of where and when: position, the hour, the sun and its light; and chance."""

import math

from migrata.core.sun import place
from migrata.core.units import DAY
from migrata.migration.engine import noise
from migrata.migration.engine.declarations import process, sense, working
from migrata.migration.engine.kernels import each_block, each_tile
from migrata.migration.engine.places import locate
from migrata.migration.engine.step import SENSE, Step
from migrata.migration.engine.ticks import HOUR, STEP, tick
from migrata.migration.engine.tile import Block, block
from migrata.migration.engine.vectors.lanes import LANES, Floats, Pointer, clamp, floor, inline, sqrt
from migrata.migration.engine.vectors.maths import bearing_of, exp, sin_cos, wrapped

_place_of_sun = inline(place)


@process(sense("longitude", "degree", "Longitude"), sense("latitude", "degree", "Latitude"))
def position(step: Step) -> None:
    locate(step, step.now)
    step.domain.position(step)


@process(sense("date", "d", "Since the run began, whenever the fish was released"))
def date(step: Step) -> None:
    step.add(SENSE, _date(step.ticks, step.world.clock.step / DAY))


@process(sense("hour", "h", "The local mean solar hour", usual=(0, 24)), needs=("longitude",))
def hour(step: Step) -> None:
    step.add(SENSE, _hour(step.ticks, step.world.clock.direction))


@process(
    sense("sun", "degree", "The sun's height above the horizon", usual=(-60, 60)),
    *working("sine_of_sun"),
    needs=("hour",),
)
def sun(step: Step) -> None:
    clock = step.world.clock
    step.add(SENSE, _sun(step.ticks, clock.start.timestamp(), float(clock.direction * clock.step)))


@process(
    sense("light", "1", "Daylight at the fish's depth, as a share of an overhead sun's", usual=(0, 1)),
    needs=("sun", "probe_depth"),
)
def light(step: Step) -> None:
    step.add(SENSE, _light(step.scenario.transport.light_attenuation))


@process(
    sense("random", "1", "A uniform variate, new each step", usual=(0, 1)),
    sense("random_normal", "1", "A standard normal variate, new each step", usual=(-2, 2)),
)
def chance(step: Step) -> None:
    step.add(SENSE, _chance(step.ticks))


@inline
def solar_hour(fish: Block, ticks: Pointer, direction: float, step: int, half_steps: int) -> Floats:
    since = (fish.seconds * (half_steps / 2) + fish.late) * (direction / DAY)
    days = fish.longitude * (1 / 360) + tick(ticks, step, 0)[HOUR] / 24 + since
    return (days - floor(days)) * 24.0


@each_block
def _date(fish: Block, step: int, ticks: Pointer, days_a_step: float) -> None:
    fish.date = fish.late * (1 / DAY) + tick(ticks, step, 0)[STEP] * days_a_step


@each_block
def _hour(fish: Block, step: int, ticks: Pointer, direction: float) -> None:
    fish.hour = solar_hour(fish, ticks, direction, step, 0)


@each_tile
def _sun(tile: Pointer, count: int, step: int, ticks: Pointer, start: float, seconds_a_step: float) -> None:
    declination, early = _place_of_sun(start + tick(ticks, step, 0)[STEP] * seconds_a_step)
    tilt, across = math.sin(declination), math.cos(declination)
    for at in range(0, count, LANES):
        fish = block(tile, at)
        north, width = sin_cos(fish.latitude * (1 / 360))
        toward_noon = sin_cos(fish.hour * (1 / 24) + (early - 0.5))[1]
        fish.sine_of_sun = height = clamp(north * tilt + width * across * toward_noon, -1.0, 1.0)
        fish.sun = wrapped(bearing_of(height, sqrt(clamp(1.0 - height * height, 0.0, 1.0))))


@each_block
def _light(fish: Block, step: int, attenuation: float) -> None:
    fish.light = clamp(fish.sine_of_sun, 0.0, 1.0) * exp(fish.depth * -attenuation)


@each_block
def _chance(fish: Block, step: int, ticks: Pointer) -> None:
    """The same all through a step, so that what a rule makes of chance does not depend on sub-steps."""
    steps = int(tick(ticks, step, 0)[STEP]) - fish.first_step
    fish.random = noise.uniform_at(fish, steps, noise.RANDOM)
    fish.random_normal = noise.normal_pair_at(fish, steps, noise.RANDOM_NORMAL)[0]
