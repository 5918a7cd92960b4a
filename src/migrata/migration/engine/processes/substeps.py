"""How long each fish's move lasts: the whole step or, where that would miss something, a part of it.

Processes shorten a move before it is made. It is then judged by how much the flow changed along it, and is
tried again shorter if that was too much. Nothing here depends on a random number that the move will use.
"""

from migrata.migration.engine.declarations import OUT_OF_TIME, SWIMMING, process, state, working
from migrata.migration.engine.kernels import each_block
from migrata.migration.engine.step import BEGIN, JUDGE, LIMIT, LIVE, Step
from migrata.migration.engine.ticks import ENDS, WHOLE, tick
from migrata.migration.engine.tile import ROW, Block
from migrata.migration.engine.vectors.lanes import (
    Floats,
    Pointer,
    absolute,
    any_lane,
    clamp,
    floor,
    inline,
    least,
    most,
    sqrt,
    where,
)

TOLERANCE = 0.01
"""Cells by which a move may differ from one of the second order."""
MOST_CELLS, MOST_CELLS_OF_ITS_OWN, MOST_CELLS_BY_EULER = 2.0, 1.0, 0.5
"""That a move may cross: in all; by swimming, or by a standard deviation of dispersion; by Euler's scheme."""
MOST_STRAIN = 0.25
"""The share by which the flow may draw out a dispersing cloud in a move."""
MOST_SUBSTEPS = 8192
REACHED = 1 - 1e-6
"""A sum in float32 has reached a limit once it is this share of it."""
_CAUTION = 0.85  # the share of the longest move that is tried next, so that few are made twice
_STEADY = 1e-3  # of the pace: a smaller change may be rounding
UNLIMITED = 1e7  # s


@process(*working("remaining", "shortest"), when=lambda world: True)
def moves(step: Step) -> None:
    step.add(BEGIN, _begin(step.ticks, step.world.clock.step / MOST_SUBSTEPS, step.substeps))
    step.add(LIVE + 9, _finish(step.ticks, step.substeps))


@process(
    state("stride", start=UNLIMITED),  # the seconds that the fish's last move suggests for its next
    *map(state, ("last_seconds", "last_east", "last_north")),  # that move's length, and its stroke
    # The square of how fast its stroke has lately changed, in cells a second in each second: once, and twice.
    *(state(name, local=True) for name in ("turning", "turning_again")),
    *working("first_x", "first_y", "second_x", "second_y", "third_x", "third_y"),  # the flow at three probes
    when=lambda world: world.scenario.time.substeps,
)
def substeps(step: Step) -> None:
    if step.held:
        return
    if step.ticks[..., WHOLE].any():
        step.add(LIMIT + 1, _whole_or_not_at_all(step.ticks))
    step.add(LIMIT, stop_at_age(ROW.lifetime, 1.0))
    disperses = bool(step.scenario.transport.diffusivity)
    step.add(JUDGE, _judge(step.domain.fineness_row, len(step.probes) == 1, step.swims, disperses))
    step.add(LIVE + 8, _remember_the_move(step.swims))


@inline
def shorten(fish: Block, longest: Floats) -> None:
    """To an equal part of what remains, so that no sliver is left at the end."""
    too_long = longest < fish.seconds
    if any_lane(too_long):
        parts = 0.0 - floor(0.0 - fish.remaining / most(fish.shortest, longest) * REACHED)
        fish.seconds = where(too_long, least(fish.seconds, fish.remaining / most(parts, 1.0)), fish.seconds)


@inline
def stop_after(fish: Block, seconds: Floats) -> None:
    """End the move at a moment that is so many seconds away, if it has not passed."""
    fish.seconds = where(
        (seconds > 0.0) & (seconds < fish.seconds * REACHED),
        least(most(seconds, fish.shortest), fish.seconds),
        fish.seconds,
    )


@inline
def seconds_to_make_up(fish: Block) -> Floats:
    """For which a change since the last move counts in this one. A much shorter move takes on only a part."""
    return least(fish.last_seconds * 0.5, fish.seconds * 2.0)


@each_block
def stop_at_age(fish: Block, step: int, limit: int, age: float) -> None:
    """At `age` times the row `limit`."""
    until = fish[limit] * age
    stop_after(fish, where(fish.age < until * REACHED, until - fish.age - fish.age_error, 0.0))


@each_block
def _remember_the_move(fish: Block, step: int, swims: bool) -> None:
    moved = fish.seconds > 0.0
    fish.last_seconds = where(moved, fish.seconds, fish.last_seconds)
    if swims:
        fish.last_east = where(moved, fish.swim_east, fish.last_east)
        fish.last_north = where(moved, fish.swim_north, fish.last_north)


@each_block
def _begin(fish: Block, step: int, ticks: Pointer, shortest: float, substeps: bool) -> None:
    remaining = tick(ticks, step, 0)[ENDS] - fish.late
    fish.seconds = fish.remaining = where((fish.fate == SWIMMING) & (remaining > 0.0), remaining, 0.0)
    fish.sum_x, fish.sum_y = 0.0, 0.0
    if substeps:
        fish.shortest = shortest
        shorten(fish, fish.stride)


@each_block
def _whole_or_not_at_all(fish: Block, step: int, ticks: Pointer) -> None:
    if tick(ticks, step, 0)[WHOLE]:
        fish.seconds = where((fish.seconds < fish.remaining) | (fish.late > 0.0), 0.0, fish.seconds)


@inline
def _error(mean: Floats, second: Floats, third: Floats) -> Floats:
    """How far the flow strayed from a steady change, and how much its place mattered."""
    return absolute(mean * 2.0 - second - third) + absolute(third - second) * (1 / 3)


@inline
def _strain(fish: Block, pace: Floats) -> Floats:
    """The flow's gradient times the move's length.

    The middle probes lie apart by half a move at the change of flow between the first two.
    """
    change = absolute(fish.second_x - fish.first_x) + absolute(fish.second_y - fish.first_y)
    response = absolute(fish.third_x - fish.second_x) + absolute(fish.third_y - fish.second_y)
    return response * 2.0 / (change + pace * _STEADY + 1e-30)


@each_block
def _judge(fish: Block, step: int, fineness: int, euler: bool, swims: bool, disperses: bool) -> None:
    cells = fish.seconds * fish[fineness]
    pace = most(absolute(fish.sum_x + fish.own_x), absolute(fish.sum_y + fish.own_y))
    if euler:
        excess = pace * cells * (1 / MOST_CELLS_BY_EULER)
    else:
        error = most(
            _error(fish.sum_x, fish.second_x, fish.third_x), _error(fish.sum_y, fish.second_y, fish.third_y)
        )
        excess = most(sqrt(error * cells * (1 / TOLERANCE)), pace * cells * (1 / MOST_CELLS))
        if disperses:
            excess = most(excess, _strain(fish, pace) * (1 / MOST_STRAIN))
    if swims:
        excess = most(
            excess, most(absolute(fish.own_x), absolute(fish.own_y)) * cells * (1 / MOST_CELLS_OF_ITS_OWN)
        )
    longest = least(least(fish.stride * 2.0, UNLIMITED), fish.seconds * _CAUTION / excess)
    fish.stride = where(fish.seconds > 0.0, clamp(longest, fish.shortest, UNLIMITED), fish.stride)
    fish.seconds = where((excess > 1.0) & (fish.seconds > fish.shortest * 1.5), 0.0, fish.seconds)


@each_block
def _finish(fish: Block, step: int, ticks: Pointer, substeps: bool) -> None:
    moved = fish.seconds > 0.0
    fish.moves = where(moved, fish.moves + 1, fish.moves)
    if substeps:
        reached = moved & (fish.seconds >= fish.remaining)
        fish.late = where(reached, tick(ticks, step, 0)[ENDS], fish.late + fish.seconds)
        expired = (fish.fate == SWIMMING) & (fish.age >= fish.lifetime * REACHED)
        fish.fate = where(expired, OUT_OF_TIME, fish.fate)
