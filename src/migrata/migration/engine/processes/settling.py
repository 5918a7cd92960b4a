"""When a fish may settle."""

from migrata.migration.engine.declarations import process, state
from migrata.migration.engine.kernels import each_block
from migrata.migration.engine.processes.substeps import REACHED, stop_at_age
from migrata.migration.engine.step import BEGIN, LIMIT, Step
from migrata.migration.engine.tile import ROW, Block
from migrata.migration.engine.vectors.lanes import where


@process(state("may_settle", start=1), state("ready_to_settle", start=1), when=lambda world: True)
def settling(step: Step) -> None:
    ground = step.scenario.ground
    window = ground and ground.window
    band = ground.depth if ground and ground.absorbs else None
    if (window and window.low) or band or step.scenario.fish.stages:
        step.add(BEGIN, _may_settle(window.low * REACHED if window else 0.0))
    if band:
        step.add(BEGIN, _only_between(float(band.low), float(band.high)))
    if window and window.low and step.substeps:
        step.add(LIMIT, stop_at_age(ROW.one, float(window.low)))


@each_block
def _may_settle(fish: Block, step: int, from_age: float) -> None:
    fish.may_settle = where(fish.age >= from_age, fish.ready_to_settle, 0.0)


@each_block
def _only_between(fish: Block, step: int, top: float, bottom: float) -> None:
    fish.may_settle = where((fish.depth >= top) & (fish.depth <= bottom), fish.may_settle, 0.0)
