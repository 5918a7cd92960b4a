"""What every fish has: a place, a clock, a size and a fate."""

from migrata.core.units import DAY
from migrata.migration.engine.declarations import process, sense, state, total, working
from migrata.migration.engine.kernels import each_block
from migrata.migration.engine.step import LIVE, SENSE, Step
from migrata.migration.engine.tile import ROW, Block
from migrata.migration.engine.vectors.lanes import Floats, inline, where


# A float32 position would stall far from the origin, so it is a whole number and an offset from that.
@process(
    *map(
        state,
        (
            "cell_x",
            "cell_y",
            "offset_x",
            "offset_y",
            "first_length",
            "first_speed",
            "fatal_hazard",
            "lifetime",
        ),
    ),
    state("late"),  # the seconds of this step that have passed for the fish
    *(state(name, integer=True) for name in ("face", "number", "genome", "key_low", "key_high")),
    *(state(name, integer=True) for name in ("first_step", "last_step", "moves")),
    state("steps", integer=True, outcome=True),
    state("fate", integer=True, outcome=True),
    state("ground", integer=True, outcome=True, start=-1),
    state("one", start=1),
    total("age", "s", "Time since release"),
    state("depth", "m", "Depth below the surface", sensed=True, outcome=True, standard_name="depth"),
    state("speed", "m s-1", "The fish's full speed", sensed=True),
    *working("seconds"),  # how long its move lasts: the step, or a sub-step
    needs=("corner_0",),
    when=lambda world: True,
)
def body(step: Step) -> None:
    step.keep(size.quantities)
    step.first_time(size)
    step.add(LIVE, integrate(ROW.age, ROW.one, 1.0, 1.0))


@process(
    total("length", "m", "Body length", sensed=True),
    lacks=lambda world: "" if world.scenario.fish.length else "the fish's length. Add fish.length.",
)
def size(step: Step) -> None:
    """Every fish has the row, but only some have a length to sense."""


@process(sense("days", "d", "Since release"))
def days(step: Step) -> None:
    step.add(SENSE, _days())


@inline
def add_to(fish: Block, total: int, amount: Floats) -> None:
    """Kahan's sum, since a plain float32 one drifts over many thousands of steps."""
    amount = amount + fish[total + 1]
    updated = fish[total] + amount
    fish[total + 1] = amount - (updated - fish[total])
    fish[total] = updated


@each_block
def integrate(fish: Block, step: int, total: int, rate: int, above_zero: float, below_zero: float) -> None:
    """Add a row's rate over the step to a total, with one factor for positive rates and one for negative."""
    amount = fish[rate] * where(fish[rate] > 0.0, above_zero, below_zero) * fish.seconds
    add_to(
        fish, total, where(fish.seconds > 0.0, amount, 0.0)
    )  # at a hole, senses are NaN and no time passes


@each_block
def set_row(fish: Block, step: int, row: int, value: float) -> None:
    fish[row] = value


@each_block
def _days(fish: Block, step: int) -> None:
    fish.days = fish.age * (1 / DAY)
