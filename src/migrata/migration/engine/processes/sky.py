"""Senses of where and when: position, the hour, the sun and its light; and chance."""

import math

from migrata.core.sun import place
from migrata.migration.engine import noise
from migrata.migration.engine.declarations import process, sense, working
from migrata.migration.engine.kernels import each_block, each_tile
from migrata.migration.engine.processes.body import DAY
from migrata.migration.engine.sampling import locate
from migrata.migration.engine.step import SENSE, Step
from migrata.migration.engine.ticks import HOUR, tick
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
    step.add(SENSE, _date(step.world.clock.step / DAY))


@process(sense("hour", "h", "The local mean solar hour", usual=(0, 24)), needs=("longitude",))
def hour(step: Step) -> None:
    step.add(SENSE, _hour(step.forcing.ticks))


@process(
    sense("sun", "degree", "The sun's height above the horizon", usual=(-60, 60)),
    *working("sine_of_sun"),
    needs=("hour",),
)
def sun(step: Step) -> None:
    clock = step.world.clock
    step.add(SENSE, _sun(clock.start.timestamp(), float(clock.direction * clock.step)))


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
    step.add(SENSE, _chance())


@inline
def solar_hour(fish: Block, ticks: Pointer, step: int, half_steps: int) -> Floats:
    days = fish.longitude * (1 / 360) + tick(ticks, step, half_steps)[HOUR] / 24
    return (days - floor(days)) * 24.0


@each_block
def _date(fish: Block, step: int, days_a_step: float) -> None:
    fish.date = step * days_a_step


@each_block
def _hour(fish: Block, step: int, ticks: Pointer) -> None:
    fish.hour = solar_hour(fish, ticks, step, 0)


@each_tile
def _sun(tile: Pointer, count: int, step: int, start: float, seconds_a_step: float) -> None:
    declination, early = _place_of_sun(start + step * seconds_a_step)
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
def _chance(fish: Block, step: int) -> None:
    fish.random = noise.uniform(fish, step, noise.RANDOM)
    fish.random_normal = noise.normal_pair(fish, step, noise.RANDOM_NORMAL)[0]
