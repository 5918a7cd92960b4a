"""What a step adds to a fish's life: age, warmth, effort, distance and growth."""

from migrata.migration.engine.lanes import LANES, Floats, Pointer, absolute, inline, sqrt, subroutine, where
from migrata.migration.engine.layout import Physics, Work
from migrata.migration.engine.sampling import in_metres
from migrata.migration.engine.tile import ROW, Block, block


@inline
def _add(fish: Block, total: int, amount: Floats) -> None:
    """Kahan's sum, since a plain float32 one drifts over many thousands of steps."""
    amount = amount + fish[total + 1]
    updated = fish[total] + amount
    fish[total + 1] = amount - (updated - fish[total])
    fish[total] = updated


@subroutine
def live(tile: Pointer, count: int, physics: Physics, work: Work) -> None:
    for at in range(0, count, LANES):
        fish = block(tile, at)
        seconds = fish.seconds
        lived = seconds > 0.0  # a fish that met a hole has NaN senses, and no time in this step
        _add(fish, ROW.age, seconds)
        degree_seconds = where(lived, fish.temperature * seconds, 0.0)
        _add(fish, ROW.warmth, degree_seconds)
        if work.swims:
            squared = (
                (fish.swim_east * fish.swim_east + fish.swim_north * fish.swim_north)
                * fish.speed
                * fish.speed
            )
            _add(
                fish,
                ROW.work,
                where(lived, squared * sqrt(squared) * fish.length * fish.length * seconds, 0.0),
            )
            _add(fish, ROW.extremity, absolute(degree_seconds))
            _add(fish, ROW.remoteness, fish.distance * seconds)
        if work.route:
            east, north = in_metres(fish, fish.shift_x, fish.shift_y)
            _add(fish, ROW.travelled, sqrt(east * east + north * north))
            fish.south = where(fish.latitude < fish.south, fish.latitude, fish.south)
            fish.north = where(fish.latitude > fish.north, fish.latitude, fish.north)
        if work.grows:
            growth = seconds * physics.growth + degree_seconds * physics.growth_per_degree
            _add(fish, ROW.grown, where(growth > 0.0, growth, 0.0))
            length = fish.first_length + fish.grown
            fish.length = where(length < physics.max_length, length, physics.max_length)
            if physics.speed_follows_length:
                fish.speed = fish.first_speed * fish.length / fish.first_length
