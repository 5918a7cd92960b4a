"""Ready-made ways in which larvae orient. One that cannot tell its way is `lost`, and swims at random."""

import math

from migrata.migration.engine import noise
from migrata.migration.engine.catalogue import row_of
from migrata.migration.engine.declarations import process, state, working
from migrata.migration.engine.kernels import Operation, each_block
from migrata.migration.engine.processes.compass import HOUR, SLIVER, present_reading, set_parameters
from migrata.migration.engine.processes.substeps import stop_after
from migrata.migration.engine.steering import Steering
from migrata.migration.engine.step import LIMIT, Step
from migrata.migration.engine.tile import Block
from migrata.migration.engine.vectors.lanes import absolute, where
from migrata.migration.engine.vectors.maths import exp, sin_cos
from migrata.migration.world import World

_COURSE = noise.stream("kinesis")
_ROUNDING = 1e-6  # of a sense's value: a smaller gain is float32 rounding


def orientation(world: World, kind: str) -> Steering:
    """`upstream`, `downstream`, `homing` or `kinesis`, with the parameters of the world's scenario."""
    if kind == "homing":
        return _steering(_home(), "behaviour_sensing_distance", "distance", "ground_east")
    if kind == "kinesis":
        sense = world.scenario.behaviour.sense or ""
        return _steering(_seek(row_of(world, sense)), "behaviour_preferred", sense)
    way = -1.0 if kind == "upstream" else 1.0
    return _steering(_face_the_current(way), "behaviour_least_current", "current_speed")


def _steering(steer: Operation, parameter: str, *senses: str) -> Steering:
    return Steering(steer.function(), frozenset(senses), steer.constants, needs=(parameter,))


@process(*working("behaviour_least_current"), needs=("lost",))
def rheotaxis(step: Step) -> None:
    set_parameters(step, "behaviour.least_current")


@each_block
def _face_the_current(fish: Block, step: int, way: float) -> None:
    feels = fish.current_speed > fish.behaviour_least_current
    fish.swim_east = where(feels, fish.current_east * way / fish.current_speed, 0.0)
    fish.swim_north = where(feels, fish.current_north * way / fish.current_speed, 1.0)
    fish.lost = where(feels, fish.lost, 1.0)


@process(*working("behaviour_sensing_distance"), needs=("lost",))
def homing(step: Step) -> None:
    set_parameters(step, "behaviour.sensing_distance")


@each_block
def _home(fish: Block, step: int) -> None:
    fish.swim_east, fish.swim_north = fish.ground_east, fish.ground_north
    fish.lost = where(fish.distance > fish.behaviour_sensing_distance, 1.0, fish.lost)


@process(
    *working("behaviour_preferred", "behaviour_tolerance"),
    state("course"),  # in whole turns
    state("last_miss", start=-math.inf),  # how far from its preferred value it was at its last reading
    state("last_reading", integer=True, start=-1),
    needs=("lost",),
)
def kinesis(step: Step) -> None:
    set_parameters(step, "behaviour.preferred", "behaviour.tolerance")
    if step.substeps:
        step.add(LIMIT, _stop_at_next_reading())


@each_block
def _seek(fish: Block, step: int, sensed: int) -> None:
    """At each reading it keeps its course if the water has got better. It slows as that nears the best."""
    miss = absolute(fish[sensed] - fish.behaviour_preferred)
    reading = present_reading(fish)[0]
    reads = reading > fish.last_reading
    better = miss < fish.last_miss - absolute(fish[sensed]) * _ROUNDING
    fish.course = where(
        reads, where(better, fish.course, noise.uniform_at(fish, reading, _COURSE)), fish.course
    )
    fish.last_miss = where(reads, miss, fish.last_miss)
    fish.last_reading = where(reads, reading, fish.last_reading)
    unease = miss / (fish.behaviour_tolerance + 1e-30)
    effort = 1.0 - exp(unease * unease * -0.5)
    east, north = sin_cos(fish.course)
    fish.swim_east, fish.swim_north = east * effort, north * effort


@each_block
def _stop_at_next_reading(fish: Block, step: int) -> None:
    lasts = present_reading(fish)[1]
    stop_after(fish, where(lasts < fish.seconds - fish.compass_interval * (HOUR * SLIVER), lasts, 0.0))
