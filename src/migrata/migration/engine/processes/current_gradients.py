"""The current's four gradients, as a fish feels them: the water turns it, and stretches round it."""

from migrata.migration.engine.declarations import process, sense
from migrata.migration.engine.kernels import each_block
from migrata.migration.engine.levels import level_row
from migrata.migration.engine.places import find_corners
from migrata.migration.engine.planes import Moment, Plane, moment, quads_at
from migrata.migration.engine.sampling import plane_of
from migrata.migration.engine.step import SENSE, Step
from migrata.migration.engine.tile import Block
from migrata.migration.engine.vectors.access import transposed
from migrata.migration.engine.vectors.lanes import Floats, Ints, inline, to_ints
from migrata.migration.engine.vectors.maths import between


@process(
    sense("vorticity", "s-1", "How fast the water turns anticlockwise: dv/dx - du/dy"),
    sense("divergence", "s-1", "How fast the water spreads: du/dx + dv/dy"),
    sense("normal_strain", "s-1", "How fast the water stretches east and west: du/dx - dv/dy"),
    sense("shear_strain", "s-1", "How fast the water stretches north-east and south-west: dv/dx + du/dy"),
    needs=("x_east",),
)
def current_gradients(step: Step) -> None:
    """They are the slopes of the eastward and northward currents between the nodes round the fish."""
    if not step.scenario.transport.currents:
        step.add(SENSE, _still_water())
        return
    level = level_row(step, step.now, "east")
    find_corners(step, step.now)
    if step.first_time("slopes"):
        step.domain.slopes(step)
    # Not the plane that carries the fish: that is in cells a second, which vary wherever the cells do.
    step.add(SENSE, _gradients(plane_of(step, ("north", "east")), level))


@inline
def _current_at(fish: Block, when: Moment, levels: int, level: int, node: Ints) -> tuple[Floats, Floats]:
    """East and north at a node, at the fish's depth."""
    if levels == 1:
        values = transposed(quads_at(fish, when, node * 2))
        return values[1], values[0]
    values = transposed(quads_at(fish, when, (node * levels + to_ints(fish[level])) * 2))
    return between(values[1], values[3], fish[level + 1]), between(values[0], values[2], fish[level + 1])


@inline
def _slope(fish: Block, one: Floats, two: Floats, three: Floats) -> tuple[Floats, Floats]:
    """A field's change in a metre east and in a metre north, from how three corners differ from the first."""
    along_x = one * fish.weight_1_x + two * fish.weight_2_x + three * fish.weight_3_x
    along_y = one * fish.weight_1_y + two * fish.weight_2_y + three * fish.weight_3_y
    return along_x * fish.x_east + along_y * fish.y_east, along_x * fish.x_north + along_y * fish.y_north


@each_block
def _gradients(fish: Block, step: int, plane: Plane, level: int) -> None:
    when = moment(plane, step, 0)
    u0, v0 = _current_at(fish, when, plane.levels, level, fish.corner_0)
    u1, v1 = _current_at(fish, when, plane.levels, level, fish.corner_1)
    u2, v2 = _current_at(fish, when, plane.levels, level, fish.corner_2)
    u3, v3 = _current_at(fish, when, plane.levels, level, fish.corner_3)
    du_dx, du_dy = _slope(fish, u1 - u0, u2 - u0, u3 - u0)
    dv_dx, dv_dy = _slope(fish, v1 - v0, v2 - v0, v3 - v0)
    fish.vorticity = dv_dx - du_dy
    fish.divergence = du_dx + dv_dy
    fish.normal_strain = du_dx - dv_dy
    fish.shear_strain = dv_dx + du_dy


@each_block
def _still_water(fish: Block, step: int) -> None:
    fish.vorticity = 0.0
    fish.divergence = 0.0
    fish.normal_strain = 0.0
    fish.shear_strain = 0.0
