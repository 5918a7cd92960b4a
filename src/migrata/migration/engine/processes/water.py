"""Senses of the water: its temperature, salinity, floor and current, and any extra fields."""

from collections.abc import Iterator
from functools import partial

from migrata.core.units import DAY
from migrata.migration.engine.catalogue import EXTRA
from migrata.migration.engine.declarations import Process, family, process, sense, state
from migrata.migration.engine.domains.domain import in_metres
from migrata.migration.engine.kernels import each_block, each_tile
from migrata.migration.engine.levels import levels_of
from migrata.migration.engine.sampling import leave_at_holes, plane_of, sample
from migrata.migration.engine.step import SENSE, Step
from migrata.migration.engine.tile import ROW, Block, block
from migrata.migration.engine.vectors.lanes import LANES, Pointer, splat, sqrt, where
from migrata.migration.engine.vectors.maths import between
from migrata.migration.world import World


def read_with(world: World, field: str) -> tuple[str, ...]:
    """The fields that share a plane with this one. In depth each has its own, to take no more memory."""
    pair = ("temperature", "salinity")
    together = field in pair and all(name in world.ocean.fields for name in pair)
    return pair if together and not any(levels_of(world, name) for name in pair) else (field,)


def _feel(field: str, row: int, step: Step) -> None:
    names = read_with(step.world, field)
    plane_of(step, names, wanted=[field])
    if step.first_time("felt", names, len(names) == 1 and row):
        rows = [row] if len(names) == 1 else [ROW.temperature, ROW.salinity]
        sample(step, step.now, names, rows, wanted=[field])
        if field != "floor":
            leave_at_holes(step, *rows)


@process(
    sense("temperature", "degree_Celsius", "Temperature", standard_name="sea_water_temperature"),
    fields=("temperature",),
)
def temperature(step: Step) -> None:
    _feel("temperature", ROW.temperature, step)


@process(
    sense("salinity", "1e-3", "Practical salinity", standard_name="sea_water_salinity"), fields=("salinity",)
)
def salinity(step: Step) -> None:
    _feel("salinity", ROW.salinity, step)


@process(sense("floor", "m", "The depth of the sea floor"), fields=("floor",))
def floor(step: Step) -> None:
    _feel("floor", ROW.floor, step)


@family
def extra_fields(world: World) -> Iterator[Process]:
    def plan(name: str, step: Step) -> None:
        _feel(name, step.catalogue.row(EXTRA + name), step)

    for name in world.extras:
        yield Process(partial(plan, name), (sense(EXTRA + name, "", name.replace("_", " ")),))


@process(
    sense("temperature_yesterday", "degree_Celsius", "What the fish felt 24 hours ago, or at its release"),
    state("first_temperature"),
    needs=("temperature",),
)
def yesterday(step: Step) -> None:
    steps_a_day = DAY / step.world.clock.step
    history = step.spare_rows(int(steps_a_day) + 2)
    step.hold(ROW.temperature_yesterday, *range(history, step.height))
    step.add(SENSE, _yesterday(steps_a_day, history), once=True)


@process(
    sense("current_east", "m s-1", "The current's eastward part"),
    sense("current_north", "m s-1", "The current's northward part"),
    sense("current_speed", "m s-1", "The current's speed"),
    needs=("flow_x", "x_east"),
)
def current(step: Step) -> None:
    step.add(SENSE, _current())


@each_tile
def _yesterday(tile: Pointer, count: int, step: int, steps_a_day: float, history: int) -> None:
    whole = int(steps_a_day)
    now, later, earlier = step % (whole + 2), (step + 2) % (whole + 2), (step + 1) % (whole + 2)
    for at in range(0, count, LANES):
        fish = block(tile, at)
        fish[history + now] = fish.temperature
        fish.first_temperature = where(fish.first_step == step, fish.temperature, fish.first_temperature)
        felt = between(fish[history + later], fish[history + earlier], splat(steps_a_day - whole))
        fish.temperature_yesterday = where(step - fish.first_step > whole, felt, fish.first_temperature)


@each_block
def _current(fish: Block, step: int) -> None:
    east, north = in_metres(fish, fish.flow_x, fish.flow_y)
    fish.current_east, fish.current_north = east, north
    fish.current_speed = sqrt(east * east + north * north)
