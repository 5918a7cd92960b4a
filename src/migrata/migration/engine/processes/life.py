"""A life: stages, growth, the speed that goes with them, and death."""

import math

from migrata.migration.engine.declarations import DIED, OUT_OF_TIME, SWIMMING, process, state, total
from migrata.migration.engine.kernels import Operation, each_block
from migrata.migration.engine.processes.body import DAY, add_to, integrate
from migrata.migration.engine.processes.substeps import REACHED, stop_after, stop_at_age
from migrata.migration.engine.processes.traits import by_stage, set_trait
from migrata.migration.engine.step import LIMIT, LIVE, SENSE, STOP, Step
from migrata.migration.engine.tile import ROW, Block
from migrata.migration.engine.vectors.lanes import where
from migrata.migration.engine.vectors.maths import exp
from migrata.migration.scenario.fish import Growth


@process(
    total("degree_days", "K d", "Temperature above 0 C, summed over days", sensed=True, column="degree_days"),
    needs=("temperature",),
)
def degree_days(step: Step) -> None:
    step.add(LIVE, integrate(ROW.degree_days, ROW.temperature, 1 / DAY, 0.0))


@process(
    state("stage", "1", "The number of the stage, from 0", sensed=True, outcome=True, recorded=True),
    when=lambda world: world.scenario.fish.stages,
)
def stages(step: Step) -> None:
    stages = step.scenario.fish.stages
    for number, stage in enumerate(stages):
        if stage.end:
            measure, limit = stage.end
            step.catalogue.check([measure], f"The stage '{stage.name}'")
            step.need(measure)
            row, last = step.catalogue.row(measure), stage is stages[-1]
            step.add(SENSE, _end_stage(float(number), row, limit * REACHED, last))
            if step.substeps:
                step.add(LIMIT, _stop_at_the_end(step, float(number), measure, limit))
    for number, stage in enumerate(stages):
        settles = stage is stages[-1] if stage.settles is None else stage.settles
        set_trait(step, "ready_to_settle", float(number), float(settles))


def _stop_at_the_end(step: Step, stage: float, measure: str, limit: float) -> Operation:
    """A move ends where the stage does."""
    if measure == "age":
        return stop_at_age(ROW.one, float(limit))
    if measure == "degree_days":
        return _stop_at_degree_days(stage, float(limit))
    return _stop_at_length(stage, float(limit), _warmth_row(step))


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
    step.add(LIVE, integrate(ROW.hazard, ROW.mortality, 1 / DAY, 0.0), _survive())


@each_block
def _end_stage(fish: Block, step: int, stage: float, measure: int, limit: float, last: bool) -> None:
    ends = (fish.stage == stage) & (fish[measure] >= limit)
    if last:
        fish.fate = where(ends, OUT_OF_TIME, fish.fate)
    else:
        fish.stage = where(ends, stage + 1, fish.stage)


@each_block
def _stop_at_degree_days(fish: Block, step: int, stage: float, limit: float) -> None:
    stop_after(fish, where(fish.stage == stage, (limit - fish.degree_days) * DAY / fish.temperature, 0.0))


@each_block
def _stop_at_length(fish: Block, step: int, stage: float, limit: float, temperature: int) -> None:
    rate = fish.growth_rate + fish.growth_per_degree * fish[temperature]
    stop_after(fish, where(fish.stage == stage, (limit - fish.length) / rate, 0.0))


@each_block
def _grow(fish: Block, step: int, length: int, temperature: int) -> None:
    gain = (fish.growth_rate + fish.growth_per_degree * fish[temperature]) * fish.seconds
    room = fish.max_length - fish.length
    add_to(fish, length, where((gain > 0.0) & (room > 0.0), where(gain < room, gain, room), 0.0))


@each_block
def _first_speed(fish: Block, step: int, follows_length: bool) -> None:
    fish.speed = fish.first_speed * fish.length / fish.first_length if follows_length else fish.first_speed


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
