"""When a fish may settle."""

from migrata.migration.engine.declarations import process, state
from migrata.migration.engine.kernels import each_block
from migrata.migration.engine.processes.substeps import REACHED, stop_at_age
from migrata.migration.engine.step import BEGIN, LIMIT, Step
from migrata.migration.engine.tile import ROW, Block
from migrata.migration.engine.vectors.lanes import where


@process(state("may_settle", start=1), state("ready_to_settle", start=1), when=lambda world: True)
def settling(step: Step) -> None:
    window = step.scenario.ground and step.scenario.ground.window
    if (window and window.low) or step.scenario.fish.stages:
        step.add(BEGIN, _may_settle(window.low * REACHED if window else 0.0))
    if window and window.low and step.substeps:
        step.add(LIMIT, stop_at_age(ROW.one, float(window.low)))


@each_block
def _may_settle(fish: Block, step: int, from_age: float) -> None:
    fish.may_settle = where(fish.age >= from_age, fish.ready_to_settle, 0.0)
