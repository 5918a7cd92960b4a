"""The path within a move, for sums over the time that an animal spends in a place.

It drifts along a parabola, and takes its whole kick, and its change of depth, at one random moment. So the
first part hangs from where the move began and the second from where it ended, both true places: an even cloud
stays even along the way, and any cloud has the right variance at every moment.
"""

from migrata.migration.engine import noise
from migrata.migration.engine.declarations import process, working
from migrata.migration.engine.kernels import each_block
from migrata.migration.engine.step import BEGIN, DISPLACE, LIVE, Step
from migrata.migration.engine.tile import ROW, Block
from migrata.migration.engine.vectors.lanes import Floats, absolute, inline, where

TRACED = LIVE + 5
"""The phase after which the path is known."""
_KICKS = noise.stream("moments of kicks")
_TURNED = 1e-4  # of a move: one that ends farther than this from its aim has met something
_SMALL_KICK = 0.3  # of a move, beneath which it is taken as part of the drift along a coast


@process(
    *working("drift_x", "drift_y", "bow_x", "bow_y"),  # the path is u drift + u (1 - u) bow, from u = 0 to 1
    *working("aim_x", "aim_y", "first_depth", "first_survival"),
    *working("living_seconds"),  # of the move, times the share of a super-individual that lived through it
)
def paths(step: Step) -> None:
    survival = ROW.one
    if step.world.releases.weighted:
        step.need("survival")
        survival = ROW.survival
    step.add(BEGIN, _set_out(survival))
    step.add(step.now.summing, _first_pace(step.world.clock.direction))
    step.add(DISPLACE - 1, _aim())
    step.add(TRACED, _trace(survival))


@inline
def kick_moment(fish: Block, step: int) -> Floats:
    """How far along the move it comes."""
    return noise.uniform(fish, step, _KICKS)


@inline
def along_path(fish: Block, way: Floats, kicked: Floats) -> tuple[Floats, Floats]:
    """From where the move ended to its place so far along. `kicked` is 0 or 1."""
    bend = way * (1.0 - way)
    x = fish.drift_x * (way - kicked) + fish.bow_x * bend - fish.shift_x * (1.0 - kicked)
    y = fish.drift_y * (way - kicked) + fish.bow_y * bend - fish.shift_y * (1.0 - kicked)
    return x, y


@each_block
def _set_out(fish: Block, step: int, survival: int) -> None:
    fish.first_depth = fish.depth
    fish.first_survival = fish[survival]


@each_block
def _first_pace(fish: Block, step: int, direction: float) -> None:
    fish.bow_x = (fish.flow_x + fish.own_x) * direction
    fish.bow_y = (fish.flow_y + fish.own_y) * direction


@each_block
def _aim(fish: Block, step: int) -> None:
    fish.aim_x = fish.shift_x
    fish.aim_y = fish.shift_y
    fish.drift_x = fish.shift_x - fish.kick_x
    fish.drift_y = fish.shift_y - fish.kick_y


@each_block
def _trace(fish: Block, step: int, survival: int) -> None:
    """A move that the coast turned is taken as straight or, if it was mostly a kick, as that alone."""
    made = absolute(fish.shift_x) + absolute(fish.shift_y)
    missed = absolute(fish.shift_x - fish.aim_x) + absolute(fish.shift_y - fish.aim_y)
    whole = missed < made * _TURNED
    kick = absolute(fish.aim_x - fish.drift_x) + absolute(fish.aim_y - fish.drift_y)
    slid = kick < made * _SMALL_KICK
    fish.bow_x = where(whole, fish.bow_x * fish.seconds - fish.drift_x, 0.0)
    fish.bow_y = where(whole, fish.bow_y * fish.seconds - fish.drift_y, 0.0)
    fish.drift_x = where(whole, fish.drift_x, where(slid, fish.shift_x, 0.0))
    fish.drift_y = where(whole, fish.drift_y, where(slid, fish.shift_y, 0.0))
    fish.living_seconds = fish.seconds * (fish.first_survival + fish[survival]) * 0.5
