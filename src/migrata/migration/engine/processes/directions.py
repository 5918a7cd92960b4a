"""Senses that point somewhere: to the ground, to the warmest water, down the current and up any gradient.

Each is a bearing, and also the east and north parts of a unit vector, which have no jump at north.
"""

from collections.abc import Iterator

from migrata.migration.engine import noise
from migrata.migration.engine.catalogue import EXTRA
from migrata.migration.engine.declarations import Process, Quantity, declare, family, process, sense
from migrata.migration.engine.kernels import each_block
from migrata.migration.engine.levels import level_row
from migrata.migration.engine.places import find_corners, locate
from migrata.migration.engine.planes import Plane, at_node, fixed_plane, moment
from migrata.migration.engine.processes.water import read_with
from migrata.migration.engine.sampling import interpolate, plane_of
from migrata.migration.engine.step import SENSE, Step
from migrata.migration.engine.tile import ROW, Block
from migrata.migration.engine.vectors.lanes import absolute, any_lane, sqrt, where
from migrata.migration.engine.vectors.maths import bearing_of, sin_cos
from migrata.migration.world import World

_FLAT = 1e-6  # of a field's value: smaller differences are float32 rounding
_GRADIENTS = (
    ("gradient", "temperature", "K"),
    ("salinity_gradient", "salinity", "1e-3"),
    ("floor_gradient", "floor", "m"),
)


def parts_of(name: str, meaning: str) -> list[Quantity]:
    return [
        sense(f"{name}_{part}", "1", f"The {part}ward part of the way {meaning}", usual=(-1, 1))
        for part in ("east", "north")
    ]


def bearing_process(name: str, meaning: str) -> Process:
    def plan(step: Step) -> None:
        rows = (step.catalogue.row(f"{name}_{part}") for part in ("east", "north", "bearing"))
        step.add(SENSE, _to_bearing(*rows))

    bearing = sense(f"{name}_bearing", "degree", f"The way {meaning}", usual=(0, 360))
    return Process(plan, (bearing,), needs=(f"{name}_east",))


def _lacks_ground(world: World) -> str:
    return "" if world.grounds else f"the way to the ground, but there is none. {world.ground_cure}."


@process(sense("distance", "km", "By water to the nearest ground"), lacks=_lacks_ground)
def distance(step: Step) -> None:
    grounds = step.world.grounds
    plane = fixed_plane(step, grounds.key("distance"), lambda: (grounds.distance,))
    interpolate(step, step.now, plane, [ROW.distance])


@process(*parts_of("ground", "to the nearest ground"), needs=("x_east",), lacks=_lacks_ground)
def toward_ground(step: Step) -> None:
    step.domain.toward_ground(step)
    step.add(SENSE, to_unit_vector(ROW.ground_east, ROW.ground_north, ROW.unused))


@process(*parts_of("warmest", "to the warmest neighbouring node"), needs=("x_east",), fields=("temperature",))
def toward_warmest(step: Step) -> None:
    locate(step, step.now)
    plane = plane_of(step, read_with(step.world, "temperature"), wanted=["temperature"])
    step.domain.toward_warmest(step, plane, level_row(step, step.now, "temperature"))
    step.add(SENSE, to_unit_vector(ROW.warmest_east, ROW.warmest_north, ROW.unused))


@process(*parts_of("downstream", "that the water is going"), needs=("current_east",))
def downstream(step: Step) -> None:
    step.add(SENSE, _downstream(), to_unit_vector(ROW.downstream_east, ROW.downstream_north, ROW.unused))


def _gradient(name: str, field: str, unit: str) -> Process:
    def plan(step: Step) -> None:
        together, level = read_with(step.world, field), level_row(step, step.now, field)
        east, north, size = (step.catalogue.row(name + part) for part in ("_east", "_north", ""))
        find_corners(step, step.now)
        if step.first_time("slopes"):
            step.domain.slopes(step)
        step.add(
            SENSE, _slope(plane_of(step, together, wanted=[field]), level, together.index(field), east, north)
        )
        step.add(SENSE, to_unit_vector(east, north, size))

    usual = (0, 0.1) if field == "temperature" else None
    size = sense(name, f"{unit} km-1".strip(), f"How steeply the {field} changes", usual=usual)
    quantities = size, *parts_of(name, f"up the {field} gradient")
    return Process(plan, quantities, needs=("x_east",), fields=(field,))


for _name, _field, _unit in _GRADIENTS:
    declare(_gradient(_name, _field, _unit))
    declare(bearing_process(_name, f"up the {_field} gradient"))
declare(bearing_process("ground", "to the nearest ground"))
declare(bearing_process("warmest", "to the warmest neighbouring node"))
declare(bearing_process("current", "that the water is going"))


@family
def gradients_of_extra_fields(world: World) -> Iterator[Process]:
    for field in world.extras:
        if f"{field}_gradient" not in world.extras:
            yield _gradient(f"{EXTRA}{field}_gradient", field, "")
            yield bearing_process(f"{EXTRA}{field}_gradient", f"up the {field} gradient")


@each_block
def _slope(fish: Block, step: int, plane: Plane, level: int, member: int, east: int, north: int) -> None:
    """A field's change per km, or 0 where it is flat."""
    when = moment(plane, step, 0)
    base = at_node(fish, plane, when, level, fish.corner_0, member)
    one = at_node(fish, plane, when, level, fish.corner_1, member) - base
    two = at_node(fish, plane, when, level, fish.corner_2, member) - base
    three = at_node(fish, plane, when, level, fish.corner_3, member) - base
    along_x = one * fish.weight_1_x + two * fish.weight_2_x + three * fish.weight_3_x
    along_y = one * fish.weight_1_y + two * fish.weight_2_y + three * fish.weight_3_y
    per_km = where(absolute(one) + absolute(two) + absolute(three) > absolute(base) * _FLAT, 1000.0, 0.0)
    fish[east] = (along_x * fish.x_east + along_y * fish.y_east) * per_km
    fish[north] = (along_x * fish.x_north + along_y * fish.y_north) * per_km


@each_block
def to_unit_vector(fish: Block, step: int, east: int, north: int, size: int) -> None:
    """A vector that points nowhere is replaced by a random one."""
    fish[size] = length = sqrt(fish[east] * fish[east] + fish[north] * fish[north])
    fish[east], fish[north] = fish[east] / length, fish[north] / length
    if any_lane(where(length > 0.0, 0.0, 1.0) > 0.0):
        sine, cosine = sin_cos(noise.uniform(fish, step, noise.AIMLESS))
        fish[east], fish[north] = (
            where(length > 0.0, fish[east], sine),
            where(length > 0.0, fish[north], cosine),
        )


@each_block
def _downstream(fish: Block, step: int) -> None:
    fish.downstream_east, fish.downstream_north = fish.current_east, fish.current_north


@each_block
def _to_bearing(fish: Block, step: int, east: int, north: int, bearing: int) -> None:
    fish[bearing] = bearing_of(fish[east], fish[north])
