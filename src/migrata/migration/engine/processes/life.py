"""A life: stages, growth, the speed that goes with them, and death."""

import math

from migrata.core.units import DAY
from migrata.migration.engine import noise
from migrata.migration.engine.declarations import DIED, OUT_OF_TIME, SWIMMING, process, state, total, working
from migrata.migration.engine.kernels import Operation, each_block
from migrata.migration.engine.processes.body import add_to, integrate
from migrata.migration.engine.processes.substeps import REACHED, stop_after
from migrata.migration.engine.processes.traits import by_stage, set_in_stage, set_trait
from migrata.migration.engine.step import LIMIT, LIVE, SENSE, STOP, Step
from migrata.migration.engine.tile import ROW, Block
from migrata.migration.engine.vectors.lanes import Floats, inline, splat, where
from migrata.migration.engine.vectors.maths import exp
from migrata.migration.scenario.fish import Growth

_DEVELOPMENT = noise.stream("development")
Ends = tuple[float, float]


@process(
    total(
        "degree_days", "K d", "Degrees above the base, summed over days", sensed=True, column="degree_days"
    ),
    *working("above_base"),
    needs=("temperature",),
)
def degree_days(step: Step) -> None:
    for number, traits in by_stage(step):
        step.add(SENSE + 1, _above_base(ROW.above_base, number, traits.degree_day_base or 0.0))
    step.add(LIVE, integrate(ROW.degree_days, ROW.above_base, 1 / DAY, 0.0))


@process(
    state("stage", "1", "The number of the stage, from 0", sensed=True, outcome=True, recorded=True),
    when=lambda world: world.scenario.fish.stages,
)
def stages(step: Step) -> None:
    stages = step.scenario.fish.stages
    for number, stage in enumerate(stages):
        if stage.end:
            measure, limit = stage.end
            ends = float(limit.low), float(limit.high)
            step.catalogue.check([measure], f"The stage '{stage.name}'")
            step.need(measure)
            step.add(SENSE, _end_stage(float(number), step.catalogue.row(measure), ends, stage is stages[-1]))
            if step.substeps:
                step.add(LIMIT, _stop_at_the_end(step, float(number), measure, ends))
    for number in range(len(stages)):
        set_trait(step, "ready_to_settle", float(number), float(number in step.scenario.settling_stages))


def _stop_at_the_end(step: Step, stage: float, measure: str, ends: Ends) -> Operation:
    """A move ends where the stage does."""
    if measure == "age":
        return _stop_at_age(stage, ends)
    if measure == "degree_days":
        return _stop_at_degree_days(stage, ends)
    return _stop_at_length(stage, ends, _warmth_row(step))


def _warmth_row(step: Step) -> int:
    by_warmth = any(traits.growth and traits.growth.per_degree for traits in step.scenario.fish.by_stage)
    return step.sense("temperature", "Growth") if by_warmth else ROW.one


@process(
    state("growth_rate"),
    state("growth_per_degree"),
    state("max_length", start=math.inf),
    when=lambda world: world.scenario.fish.grows,
)
def growth(step: Step) -> None:
    for number, traits in by_stage(step):
        growth = traits.growth or Growth()
        set_trait(step, "growth_rate", number, growth.rate)
        set_trait(step, "growth_per_degree", number, growth.per_degree)
        set_trait(step, "max_length", number, growth.max_length or math.inf)
    step.add(LIVE, _grow(ROW.length, _warmth_row(step)))


@process(when=lambda world: True)
def pace(step: Step) -> None:
    """A speed in body lengths follows the length, and a stage may have a speed of its own."""
    fish = step.scenario.fish
    if fish.stages or fish.growth or "length" in step.sets:
        step.add(SENSE - 1, _first_speed(bool(fish.speed and fish.speed.unit == "BL/s")))
    for number, traits in by_stage(step):
        if traits.speed and traits.speed is not fish.speed:
            set_trait(step, "speed", number, traits.speed)


@process(
    state("mortality", "d-1", "The instantaneous rate of death", sensed=True),
    total("hazard", "1", "Mortality, summed over time"),
    state(
        "survival",
        "1",
        "The chance of having lived this long",
        start=1,
        sensed=True,
        outcome=True,
        usual=(0, 1),
    ),
    when=lambda world: any(traits.mortality for traits in world.scenario.fish.by_stage),
)
def mortality(step: Step) -> None:
    """It wears a super-individual down. Any other fish dies once its hazard would pass a lot of its own."""
    if mortality.when(step.world):
        for number, traits in by_stage(step):
            set_trait(step, "mortality", number, traits.mortality or 0.0, DAY)
    elif "mortality" not in step.sets:
        return
    if not step.world.releases.weighted:
        step.add(STOP, _die())
        if step.substeps:
            step.add(LIMIT, _stop_before_death())
    step.add(LIVE, integrate(ROW.hazard, ROW.mortality, 1 / DAY, 0.0), _survive())


@each_block
def _above_base(fish: Block, step: int, row: int, stage: float, base: float) -> None:
    set_in_stage(fish, row, stage, fish.temperature - base, False)


@inline
def _own_end(fish: Block, ends: Ends) -> Floats:
    """One lot serves every stage, so that an animal that develops early always does."""
    if ends[0] == ends[1]:
        return splat(ends[0])
    return noise.lot(fish, _DEVELOPMENT) * (ends[1] - ends[0]) + ends[0]


@each_block
def _end_stage(fish: Block, step: int, stage: float, measure: int, ends: Ends, last: bool) -> None:
    over = (fish.stage == stage) & (fish[measure] >= _own_end(fish, ends) * REACHED)
    if last:
        fish.fate = where(over, OUT_OF_TIME, fish.fate)
    else:
        fish.stage = where(over, stage + 1, fish.stage)


@each_block
def _stop_at_age(fish: Block, step: int, stage: float, ends: Ends) -> None:
    stop_after(fish, where(fish.stage == stage, _own_end(fish, ends) - fish.age - fish.age_error, 0.0))


@each_block
def _stop_at_degree_days(fish: Block, step: int, stage: float, ends: Ends) -> None:
    seconds = (_own_end(fish, ends) - fish.degree_days) * DAY / fish.above_base
    stop_after(fish, where(fish.stage == stage, seconds, 0.0))


@each_block
def _stop_at_length(fish: Block, step: int, stage: float, ends: Ends, temperature: int) -> None:
    rate = fish.growth_rate + fish.growth_per_degree * fish[temperature]
    stop_after(fish, where(fish.stage == stage, (_own_end(fish, ends) - fish.length) / rate, 0.0))


@each_block
def _grow(fish: Block, step: int, length: int, temperature: int) -> None:
    gain = (fish.growth_rate + fish.growth_per_degree * fish[temperature]) * fish.seconds
    room = fish.max_length - fish.length
    add_to(fish, length, where((gain > 0.0) & (room > 0.0), where(gain < room, gain, room), 0.0))


@each_block
def _first_speed(fish: Block, step: int, follows_length: bool) -> None:
    fish.speed = fish.first_speed * fish.length / fish.first_length if follows_length else fish.first_speed


@each_block
def _stop_before_death(fish: Block, step: int) -> None:
    """It then dies as its next move begins, at its own place and time."""
    left = (fish.fatal_hazard - fish.hazard) * DAY / fish.mortality
    stop_after(fish, left - fish.shortest * 0.5)


@each_block
def _die(fish: Block, step: int) -> None:
    """A fish takes a step only if it lives to the end of it, so that survival at each step is exact."""
    dies = (fish.hazard + fish.mortality * fish.seconds * (1 / DAY) > fish.fatal_hazard) & (
        fish.fate == SWIMMING
    )
    fish.fate, fish.seconds = where(dies, DIED, fish.fate), where(dies, 0.0, fish.seconds)


@each_block
def _survive(fish: Block, step: int) -> None:
    fish.survival = exp(0.0 - fish.hazard)
