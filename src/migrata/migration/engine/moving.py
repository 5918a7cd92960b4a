"""One step's motion: swimming, the current and dispersion, held to the water."""

import math

from migrata.migration.engine import noise
from migrata.migration.engine.access import gather
from migrata.migration.engine.coast import walk
from migrata.migration.engine.lanes import (
    LANES,
    Pointer,
    absolute,
    any_lane,
    floor,
    inline,
    sqrt,
    subroutine,
    to_ints,
    where,
)
from migrata.migration.engine.layout import (
    CLEARANCE_SEA,
    FLOW,
    LEFT_DOMAIN,
    NO_HEADING,
    Chart,
    Fields,
    Physics,
    Work,
)
from migrata.migration.engine.sampling import (
    dive,
    fixed_plane,
    in_cells,
    locate,
    measure,
    moment,
    sample,
    shape_of,
)
from migrata.migration.engine.tile import FIXED_ROWS, ROW, block, single

# For each later stage of RK4: its half-step, the fraction of the step that it looks ahead, and its weight.
_RK4_STAGES = ((1.0, 0.5, 1 / 3), (1.0, 0.5, 1 / 3), (2.0, 1.0, 1 / 6))


@inline
def move(
    tile: Pointer, count: int, step: int, chart: Chart, fields: Fields, physics: Physics, work: Work
) -> None:
    shape = shape_of(chart)
    _begin(
        tile, count, step, fields.ticks[2 * step + 2].elapsed - fields.ticks[2 * step].elapsed, physics.rk4
    )
    if work.swims:
        _swim(tile, count)
    for stage in range(3 if physics.rk4 else 0):
        half_steps, ahead, weight = _RK4_STAGES[stage]
        tick = 2 * step + int(half_steps)
        locate(tile, count, shape, ahead * physics.direction)
        dive(tile, count, fields, tick)
        sample(tile, count, moment(fields, tick, FLOW), ROW.flow_x)
        _add_flow(tile, count, weight)
        if stage == 0 and work.swims:
            # Cells narrow toward the poles, so a stroke is measured at the middle of the step.
            measure(tile, count, chart)
            _swim(tile, count)
    _shift(tile, count, step, physics.direction, physics.diffusivity, work.extras)
    _land(tile, count, chart, physics)


@subroutine
def _begin(tile: Pointer, count: int, step: int, seconds: float, rk4: bool) -> None:
    weight = 1 / 6 if rk4 else 1.0
    for at in range(0, count, LANES):
        fish = block(tile, at)
        fish.seconds = seconds - where(fish.first_step == step, fish.late, 0.0)
        fish.sum_x, fish.sum_y = fish.flow_x * weight, fish.flow_y * weight


@subroutine
def _swim(tile: Pointer, count: int) -> None:
    for at in range(0, count, LANES):
        fish = block(tile, at)
        fish.own_x, fish.own_y = in_cells(fish, fish.swim_east * fish.speed, fish.swim_north * fish.speed)


@subroutine
def _add_flow(tile: Pointer, count: int, weight: float) -> None:
    for at in range(0, count, LANES):
        fish = block(tile, at)
        fish.sum_x += fish.flow_x * weight
        fish.sum_y += fish.flow_y * weight


@subroutine
def _shift(tile: Pointer, count: int, step: int, direction: float, diffusivity: float, extras: int) -> None:
    for at in range(0, count, LANES):
        fish = block(tile, at)
        # A hole in any field that the fish feels spoils its drift too, and so ends its run.
        felt = fish.temperature + fish.salinity
        for row in range(FIXED_ROWS, FIXED_ROWS + 2 * extras):
            felt += fish[row]
        fish.sum_x += felt * 0.0
        x = (fish.sum_x + fish.own_x) * (fish.seconds * direction)
        y = (fish.sum_y + fish.own_y) * (fish.seconds * direction)
        if diffusivity:
            east, north = noise.normal_pair(fish, step, noise.DISPERSION)
            kick_x, kick_y = in_cells(fish, east, north)
            spread = sqrt(fish.seconds * (2 * diffusivity))
            x, y = x + kick_x * spread, y + kick_y * spread
        fish.shift_x, fish.shift_y = x, y


@inline
def _land(tile: Pointer, count: int, chart: Chart, physics: Physics) -> None:
    """Apply the shifts. Far from any coast or ground that is one addition; the other fish walk."""
    clearance, columns = fixed_plane(chart, CLEARANCE_SEA), chart.planes.shape[2]
    for at in range(0, count, LANES):
        fish = block(tile, at)
        x, y = fish.offset_x + fish.shift_x, fish.offset_y + fish.shift_y
        whole_x, whole_y = floor(x), floor(y)
        room = gather(clearance, (to_ints(fish.cell_y) * columns + to_ints(fish.cell_x)) * 2)
        clear = (absolute(whole_x) < room) & (absolute(whole_y) < room)
        fish.cell_x += where(clear, whole_x, 0.0)
        fish.cell_y += where(clear, whole_y, 0.0)
        fish.offset_x = where(clear, x - whole_x, fish.offset_x)
        fish.offset_y = where(clear, y - whole_y, fish.offset_y)
        fish.walks = where(clear, 0.0, 1.0)
        if any_lane(fish.walks > 0.0):
            for column in range(at, min(at + LANES, count)):
                if single(tile, column).walks:
                    _walk_one(tile, column, chart, physics)


@inline
def _walk_one(tile: Pointer, column: int, chart: Chart, physics: Physics) -> None:
    fish = single(tile, column)
    shift_x, shift_y = fish.shift_x * 1.0, fish.shift_y * 1.0
    if not abs(shift_x) + abs(shift_y) < 1e6:
        headless = math.isnan(fish.swim_east + fish.swim_north) and not math.isnan(fish.sum_x + fish.sum_y)
        fish.fate = NO_HEADING if headless else LEFT_DOMAIN
        fish.seconds = fish.shift_x = fish.shift_y = 0.0
        return
    from_x, from_y = fish.cell_x * 1.0 + fish.offset_x, fish.cell_y * 1.0 + fish.offset_y
    settles = fish.age >= physics.settles_from
    x, y, fish.fate, fish.ground, used = walk(
        chart, from_x, from_y, shift_x, shift_y, physics.strands, settles
    )
    fish.cell_x, fish.cell_y = int(x), int(y)
    fish.offset_x, fish.offset_y = x - int(x), y - int(y)
    period = chart.zones.shape[1] if chart.periodic else 0
    laps = round((x - from_x - shift_x * used) / period) if period else 0
    fish.shift_x, fish.shift_y = x - from_x - laps * period, y - from_y
    fish.seconds *= used
