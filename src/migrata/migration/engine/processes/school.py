"""Schools: what a fish senses of its neighbours, and a ready-made way of heeding them."""

from functools import partial

from migrata.migration.engine import noise
from migrata.migration.engine.declarations import declare, process, sense, state, working
from migrata.migration.engine.kernels import each_block
from migrata.migration.engine.processes.compass import HOUR, set_parameters
from migrata.migration.engine.processes.directions import bearing_process, parts_of, to_unit_vector
from migrata.migration.engine.schools.meeting import sense_neighbours
from migrata.migration.engine.schools.sums import SENSED
from migrata.migration.engine.state import Watcher
from migrata.migration.engine.step import DISPLACE, SENSE, STEER, Step
from migrata.migration.engine.tile import ROW, Block
from migrata.migration.engine.vectors.lanes import clamp, sqrt, where
from migrata.migration.scenario.school import USUAL_LAG
from migrata.migration.world import World

_INFORMED = noise.stream("informed")
_ALL_BUT = 1 + 1e-6  # so that a fish that heeds only its neighbours still has a way when it is alone


def _lacks_school(world: World) -> str:
    return "" if world.scenario.school else 'neighbours. Add a [school] table, with a radius such as "2 km".'


@process(
    state("heading_east"),  # the way that it last swam, or 0
    state("heading_north"),
    when=lambda world: world.scenario.school,
    together=True,
)
def heading(step: Step) -> None:
    if step.swims:
        step.add(DISPLACE + 1, _keep_heading())


@process(
    sense("neighbours", "1", "How many others are in sight within the school's radius", kept=True),
    *map(state, SENSED[1:]),
    lacks=_lacks_school,
)
def neighbourhood(step: Step) -> None:
    school = step.scenario.school
    assert school
    spacing = school.kept_spacing if school.repels else 0.0
    look = partial(sense_neighbours, spacing=spacing, mingles=step.mingles, threads=step.threads)
    if not step.is_lone:
        step.watchers.append(Watcher(look, every=1))


@process(
    sense("neighbour_order", "1", "The length of its neighbours' mean heading", usual=(0, 1)),
    *parts_of("school", "that its neighbours are heading"),
    needs=("neighbours",),
)
def school_heading(step: Step) -> None:
    step.add(SENSE, _mean_heading(), to_unit_vector(ROW.school_east, ROW.school_north, ROW.neighbour_order))


@process(
    sense("centre_distance", "km", "To the centre of its neighbours"),
    *parts_of("centre", "to the centre of its neighbours"),
    needs=("neighbours",),
)
def school_centre(step: Step) -> None:
    step.add(SENSE, _to_centre(), to_unit_vector(ROW.centre_east, ROW.centre_north, ROW.centre_distance))


declare(bearing_process("school", "that its neighbours are heading"))
declare(bearing_process("centre", "to the centre of its neighbours"))


@process(
    *working("school_heed", "school_alignment", "school_attraction", "school_repulsion", "school_lag"),
    state("followed_east"),  # its neighbours' mean heading, as far as it has yet responded to that
    state("followed_north"),
    needs=("neighbours", "pull_east"),
)
def schooling(step: Step) -> None:
    school = step.scenario.school
    assert school
    set_parameters(
        step, "school.heed", "school.alignment", "school.attraction", "school.repulsion", "school.lag"
    )
    if school.lag is None:
        step.add(STEER, _usual_lag(school.radius), once=True)
    step.add(STEER + 1, _respond(step.world.clock.step), once=True)
    step.add(STEER + 1, _heed_neighbours(school.radius, school.kept_spacing))


@process(
    *working("school_informed"),
    state("informed", "1", "1 for a fish that knows the way", outcome=True, column="informed"),
    needs=("lost",),
)
def knowing_the_way(step: Step) -> None:
    set_parameters(step, "school.informed")
    step.add(STEER + 1, _lose_the_uninformed())


@each_block
def _keep_heading(fish: Block, step: int) -> None:
    effort = sqrt(fish.swim_east * fish.swim_east + fish.swim_north * fish.swim_north)
    moved = fish.seconds > 0.0
    swims = effort > 0.0
    fish.heading_east = where(moved, where(swims, fish.swim_east / effort, 0.0), fish.heading_east)
    fish.heading_north = where(moved, where(swims, fish.swim_north / effort, 0.0), fish.heading_north)


@each_block
def _mean_heading(fish: Block, step: int) -> None:
    fish.school_east, fish.school_north = fish.mean_heading_east, fish.mean_heading_north


@each_block
def _to_centre(fish: Block, step: int) -> None:
    fish.centre_east, fish.centre_north = fish.to_centre_east * 0.001, fish.to_centre_north * 0.001


@each_block
def _usual_lag(fish: Block, step: int, radius: float) -> None:
    fish.school_lag = clamp(radius / HOUR / fish.speed, 0.0, USUAL_LAG)


@each_block
def _respond(fish: Block, step: int, seconds: float) -> None:
    """Without a lag of its own the step would be the lag, and so a part of the model."""
    share = clamp(seconds / HOUR / fish.school_lag, 0.0, 1.0)
    fish.followed_east += (fish.mean_heading_east - fish.followed_east) * share
    fish.followed_north += (fish.mean_heading_north - fish.followed_north) * share


@each_block
def _heed_neighbours(fish: Block, step: int, radius: float, spacing: float) -> None:
    """Each neighbour has an equal say. The pull is beside a weight of 1 for the fish's own way."""
    toward = fish.school_attraction * (1 / radius)
    away = fish.school_repulsion * (1 / spacing)
    weight = fish.school_heed / (_ALL_BUT - fish.school_heed)
    east = fish.followed_east * fish.school_alignment + fish.to_centre_east * toward
    north = fish.followed_north * fish.school_alignment + fish.to_centre_north * toward
    fish.pull_east = (east - fish.to_crowd_east * away) * weight
    fish.pull_north = (north - fish.to_crowd_north * away) * weight


@each_block
def _lose_the_uninformed(fish: Block, step: int) -> None:
    knows = noise.lot(fish, _INFORMED) < fish.school_informed
    fish.informed = where(knows, 1.0, 0.0)
    fish.lost = where(knows, fish.lost, 1.0)
