"""A swimmer holds one stroke through a move, though it would have turned on the way.

Its next stroke shows by how much. The next move makes up the difference, as the trapezoid rule would have it,
and is shortened if the fish is likely to go on turning.
"""

from collections.abc import Set

from migrata.migration.engine.declarations import number_rows, working
from migrata.migration.engine.domains.domain import along_axes, squared_scale
from migrata.migration.engine.kernels import each_block
from migrata.migration.engine.processes.substeps import UNLIMITED, seconds_to_make_up, shorten
from migrata.migration.engine.step import LIMIT, SHIFT, Step
from migrata.migration.engine.tile import Block
from migrata.migration.engine.vectors.lanes import Floats, any_lane, inline, least, most, sqrt, where

TOLERANCE = 0.01
"""Cells by which a fish may end off its course, for holding one stroke through a move."""
_CLOCKS = {"days", "date", "hour", "stage", "degree_days", "speed"}
"""Senses that may pass a round number just as a move ends."""
_STRAIGHT = 1e-36  # keeps a fading turn from becoming a subnormal number, which is slow
_REMEMBERED = 0.5  # from one move to the next: one that zigzags does not turn at every move

# How the stroke has changed since the last move, and the square of that in cells a second in each second.
number_rows(working("turn_east", "turn_north", "turn_rate"))


def follow_turns(step: Step, senses: Set[str]) -> None:
    """For a behaviour that turns for some reason other than chance."""
    # A compass bends the stroke, and a school is sensed only once a step, so there no turn was missed.
    aims = "compass_error" not in {each.name for each in step.quantities} and not step.scenario.school
    step.add(LIMIT, _foresee_turns(step.domain.fineness_row, TOLERANCE))
    step.add(SHIFT, _make_up_turns(step.world.clock.direction * float(aims), bool(senses & _CLOCKS)))


@inline
def _turning_again(fish: Block) -> Floats:
    return most(fish.turning_again * _REMEMBERED, least(fish.turn_rate, fish.turning)) + _STRAIGHT


@each_block
def _foresee_turns(fish: Block, step: int, fineness: int, tolerance: float) -> None:
    """One that has turned more than once is likely to go on turning as fast."""
    east = fish.turn_east = fish.swim_east - fish.last_east
    north = fish.turn_north = fish.swim_north - fish.last_north
    pace = fish.speed * fish[fineness] / fish.last_seconds
    rate = (east * east + north * north) * squared_scale(fish) * pace * pace
    fish.turn_rate = where(fish.last_seconds > 0.0, rate, 0.0)
    off_course = fish.seconds * fish.seconds * (0.5 / tolerance)
    turns = off_course * off_course * _turning_again(fish) > 1.0
    if any_lane(turns):
        shorten(fish, where(turns, sqrt(2 * tolerance / sqrt(_turning_again(fish))), UNLIMITED))


@each_block
def _make_up_turns(fish: Block, step: int, share: float, by_a_clock: bool) -> None:
    """A sudden turn `by_a_clock` was meant for that moment, so only one that goes on is made up."""
    moves = fish.seconds > 0.0
    metres = fish.speed * seconds_to_make_up(fish) * share
    if by_a_clock:
        metres *= sqrt(least(fish.turning / (fish.turn_rate + _STRAIGHT), 1.0))
    x, y = along_axes(fish, fish.turn_east * metres, fish.turn_north * metres)
    fish.shift_x += x
    fish.shift_y += y
    fish.turning_again = where(moves, _turning_again(fish), fish.turning_again)
    fish.turning = where(moves, most(fish.turning * _REMEMBERED, fish.turn_rate) + _STRAIGHT, fish.turning)
