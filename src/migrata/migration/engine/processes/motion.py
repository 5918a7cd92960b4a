"""One move's horizontal motion: the current and the fish's own stroke, held to the water."""

from migrata.migration.engine.currents import sample_currents
from migrata.migration.engine.declarations import process, working
from migrata.migration.engine.domains.domain import along_axes
from migrata.migration.engine.kernels import each_block
from migrata.migration.engine.processes.body import set_row
from migrata.migration.engine.step import DRY, SHIFT, Step
from migrata.migration.engine.tile import ROW, Block
from migrata.migration.engine.vectors.lanes import where


@process(*working("flow_x", "flow_y"), when=lambda world: True)
def currents(step: Step) -> None:
    for probe in step.probes:
        if step.scenario.transport.currents:
            sample_currents(step, probe)
        else:
            step.add(probe.sampling, set_row(ROW.flow_x, 0.0), set_row(ROW.flow_y, 0.0))


@process(
    *working("bearing", "effort", "swim_east", "swim_north"),  # the behaviour's choice; 1 is full speed
    *working("own_x", "own_y", "sum_x", "sum_y", "ahead_x", "ahead_y", "shift_x", "shift_y"),
    when=lambda world: True,
)
def motion(step: Step) -> None:
    direction = step.world.clock.direction
    if step.held:
        return
    if step.swims:
        step.need("x_east")
        for middle in step.probes[1:2]:  # cells narrow toward the poles, so a stroke is measured again here
            step.domain.measure(step, middle)
        for probe in step.probes[:2]:
            step.add(probe.summing, _stroke())
    for number, (probe, following) in enumerate(zip(step.probes, (*step.probes[1:], step.now), strict=True)):
        copy = {0: ROW.first_x, 1: ROW.second_x, 2: ROW.third_x}.get(number, 0) if step.substeps else 0
        step.add(probe.summing, _sum_flow(probe.weight, following.ahead * direction, copy))
    step.add(SHIFT, _shift(direction))
    step.domain.displace(step, step.scenario.transport.coast == "strand" and _can_reach_land(step))


def _can_reach_land(step: Step) -> bool:
    """A C-grid's water never does, though a straight move with it may cut a corner."""
    transport, ocean = step.scenario.transport, step.world.ocean
    others = step.swims or transport.diffusivity or transport.windage or "stokes_east" in ocean.fields
    return bool(others or not ocean.c_grid)


@process(*working("dry_here"), when=lambda world: world.ocean.dries)
def drying(step: Step) -> None:
    """A dry cell holds its animals until it floods. To all others it is a coast."""
    step.domain.dry(step, ROW.dry_here)
    step.add(DRY, _stop_if_dry())


@each_block
def _stroke(fish: Block, step: int) -> None:
    fish.own_x, fish.own_y = along_axes(fish, fish.swim_east * fish.speed, fish.swim_north * fish.speed)


@each_block
def _sum_flow(fish: Block, step: int, weight: float, next_ahead: float, copy: int) -> None:
    """The flow is kept in the row `copy` and the next, if one is given."""
    flow_x, flow_y, ahead = fish.flow_x, fish.flow_y, fish.seconds * next_ahead
    fish.sum_x += flow_x * weight
    fish.sum_y += flow_y * weight
    if next_ahead:
        fish.ahead_x, fish.ahead_y = (flow_x + fish.own_x) * ahead, (flow_y + fish.own_y) * ahead
    if copy:
        fish[copy], fish[copy + 1] = flow_x, flow_y


@each_block
def _shift(fish: Block, step: int, direction: float) -> None:
    fish.shift_x = (fish.sum_x + fish.own_x) * (fish.seconds * direction)
    fish.shift_y = (fish.sum_y + fish.own_y) * (fish.seconds * direction)


@each_block
def _stop_if_dry(fish: Block, step: int) -> None:
    wet = where(fish.dry_here > 0.5, 0.0, 1.0)  # as a factor, so that the NaN of a hole still ends the run
    fish.shift_x, fish.shift_y = fish.shift_x * wet, fish.shift_y * wet
    fish.kick_x, fish.kick_y = fish.kick_x * wet, fish.kick_y * wet
