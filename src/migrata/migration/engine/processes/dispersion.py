"""Horizontal dispersion: a random walk, which a rising floor turns back as a coast does."""

from migrata.migration.engine import noise
from migrata.migration.engine.declarations import process, working
from migrata.migration.engine.domains.coast import MARGIN
from migrata.migration.engine.domains.domain import along_axes, squared_scale
from migrata.migration.engine.kernels import each_block
from migrata.migration.engine.processes.body import set_row
from migrata.migration.engine.processes.depth import find_column
from migrata.migration.engine.processes.substeps import MOST_CELLS_OF_ITS_OWN, shorten
from migrata.migration.engine.processes.uneven_dispersion import disperse_unevenly
from migrata.migration.engine.step import DISPLACE, KICK, LANDING, LIMIT, SENSE, Step
from migrata.migration.engine.tile import ROW, Block
from migrata.migration.engine.vectors.lanes import (
    Floats,
    absolute,
    any_lane,
    inline,
    least,
    most,
    sqrt,
    where,
)

_ON_THE_FLOOR = 1 + 1e-5  # rounding must not hold an animal that lies on a flat floor
_COASTAL_CELLS = 0.05  # a layer of swimmers along a coast is resolved down to this width
_AT_REST = 1e-12  # m2/s2


@process(
    *working("kick_x", "kick_y", "horizontal_diffusivity"),
    needs=("x_east",),
    when=lambda world: world.scenario.transport.diffusivity,
)
def dispersion(step: Step) -> None:
    diffusivity = step.scenario.transport.diffusivity
    if step.held:
        return
    if isinstance(diffusivity, str):
        disperse_unevenly(step)
    else:
        step.add(SENSE, set_row(ROW.horizontal_diffusivity, diffusivity))
        step.add(KICK, _disperse())
        if step.substeps:
            step.add(LIMIT, _within_a_cell(step.domain.fineness_row))
    if step.substeps:
        step.need("jolt_x")
    if step.substeps and step.swims and step.scenario.transport.coast != "strand":
        step.add(DISPLACE + 1, _hug_the_coast(step.domain.fineness_row, _COASTAL_CELLS))
    if step.world.has_depth:
        find_column(step, LANDING)
        step.add(LANDING.summing, _turn_back_from_rock())


@inline
def spreading(fish: Block) -> Floats:
    """The variance that dispersion adds in a second, along the domain's axis on which that is greater."""
    return squared_scale(fish) * fish.horizontal_diffusivity * 2.0


@each_block
def _within_a_cell(fish: Block, step: int, fineness: int) -> None:
    shorten(fish, MOST_CELLS_OF_ITS_OWN**2 / (spreading(fish) * fish[fineness] * fish[fineness]))


@each_block
def _hug_the_coast(fish: Block, step: int, fineness: int, cells: float) -> None:
    """Swimmers that press on a coast keep within about D / v of it, which a long move cannot show."""
    held_back = absolute(fish.shift_x - fish.ahead_x) + absolute(fish.shift_y - fish.ahead_y)
    stopped = (held_back * fish[fineness] > MARGIN) & (fish.seconds > 0.0)
    if any_lane(stopped):
        effort = fish.swim_east * fish.swim_east + fish.swim_north * fish.swim_north
        crossing = fish.horizontal_diffusivity / (effort * fish.speed * fish.speed + _AT_REST)
        finest = cells * cells / (spreading(fish) * fish[fineness] * fish[fineness])
        longest = most(most(crossing * 0.25, finest), fish.shortest)
        fish.stride = where(stopped, least(fish.stride, longest), fish.stride)


@each_block
def _disperse(fish: Block, step: int) -> None:
    east, north = noise.normal_pair(fish, step, noise.DISPERSION)
    spread = sqrt(fish.seconds * fish.horizontal_diffusivity * 2.0)
    fish.kick_x, fish.kick_y = along_axes(fish, east * spread, north * spread)
    fish.shift_x += fish.kick_x
    fish.shift_y += fish.kick_y
    fish.ahead_x, fish.ahead_y = fish.shift_x, fish.shift_y


@each_block
def _turn_back_from_rock(fish: Block, step: int) -> None:
    """A kick into rock is not made. Its reverse cannot be either, so an even cloud stays exactly even."""
    rock = fish.depth > fish.water_column * _ON_THE_FLOOR
    fish.shift_x -= where(rock, fish.kick_x, 0.0)
    fish.shift_y -= where(rock, fish.kick_y, 0.0)
    fish.kick_x, fish.kick_y = where(rock, 0.0, fish.kick_x), where(rock, 0.0, fish.kick_y)
