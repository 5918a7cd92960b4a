"""Animals whose age is a sum of degree-days are traced back until they have met as many."""

from migrata.core.units import DAY
from migrata.migration.engine.declarations import OUT_OF_TIME, SWIMMING, process, state
from migrata.migration.engine.kernels import each_block
from migrata.migration.engine.processes.substeps import REACHED, stop_after
from migrata.migration.engine.step import LIMIT, LIVE, Step
from migrata.migration.engine.tile import Block
from migrata.migration.engine.vectors.lanes import where


@process(state("thermal_age"), needs=("degree_days",), when=lambda world: world.releases.origins.thermal)
def undeveloping(step: Step) -> None:
    if step.substeps:
        step.add(LIMIT, _stop_at_spawning())
    step.add(LIVE + 9, _end_at_spawning())


@each_block
def _stop_at_spawning(fish: Block, step: int) -> None:
    stop_after(fish, (fish.thermal_age - fish.degree_days) * DAY / fish.above_base)


@each_block
def _end_at_spawning(fish: Block, step: int) -> None:
    spawned = (fish.fate == SWIMMING) & (fish.degree_days >= fish.thermal_age * REACHED)
    fish.fate = where(spawned, OUT_OF_TIME, fish.fate)
