"""Dispersion under a diffusivity K that varies from place to place.

A kick has the drift and the skew that the gradient of K gives (Milstein's scheme). It is then accepted by the
rule of Metropolis and Hastings, as in vertical mixing, so an even cloud stays even however sharply K changes.
"""

import numpy as np

from migrata.migration.engine import noise
from migrata.migration.engine.declarations import number_rows, working
from migrata.migration.engine.diffusivity import diffusivity_plane, levels_like
from migrata.migration.engine.domains.domain import along_axes, in_metres
from migrata.migration.engine.kernels import each_block
from migrata.migration.engine.levels import level_row, levels_of
from migrata.migration.engine.places import find_corners
from migrata.migration.engine.planes import Plane, at_node, moment
from migrata.migration.engine.processes.depth import find_column
from migrata.migration.engine.processes.substeps import shorten
from migrata.migration.engine.sampling import interpolate
from migrata.migration.engine.step import KICK, LANDING, LIMIT, Probe, Step
from migrata.migration.engine.tile import ROW, Block
from migrata.migration.engine.vectors.lanes import Floats, inline, most, sqrt, where
from migrata.migration.engine.vectors.maths import log

_TAKE_OFF = Probe(KICK, KICK, KICK, 2, 1.0)  # where the current and its own stroke would take the animal
_ACCEPTING = noise.stream("accepting kicks")
_LEAST_VARIANCE = 1e-12  # m2
_CHANGED_BY_A_MOVE = "cell_x cell_y offset_x offset_y face fate ground seconds shift_x shift_y kick_x kick_y"

# K and its gradient where it was last sampled; the kick's normal variates and stretch; and the kick back.
number_rows(working("diffusivity_there", "diffusivity_east", "diffusivity_north"))
number_rows(working("kick_squared", "kick_stretch", "back_x", "back_y", "kicks_a_second"))


def disperse_unevenly(step: Step) -> None:
    """Fill the row `horizontal_diffusivity`, and add a kick to the shift."""
    plane = diffusivity_plane(step)
    level = level_row(step, step.now, levels_like(step))
    interpolate(step, step.now, plane, (ROW.horizontal_diffusivity, ROW.kicks_a_second), level)
    if step.substeps:
        step.add(LIMIT, _limit_the_move())

    step.add(KICK, _aim_at_take_off(step.world.has_depth))
    _sample(step, _TAKE_OFF, plane)
    step.add(KICK, _propose())

    # A trial of the move shows where the coast would turn the kick, and so what its reverse is.
    rows = np.array([step.catalogue.row(name) for name in (*_CHANGED_BY_A_MOVE.split(), "may_settle")])
    spare = step.spare_rows(len(rows))
    step.add(KICK, _begin_trial(rows, spare))
    step.domain.displace(step, False, KICK)
    step.add(KICK, _end_trial(rows, spare))
    _sample(step, LANDING, plane)
    step.add(LANDING.summing, _accept())


def _sample(step: Step, probe: Probe, plane: Plane) -> None:
    levels = levels_of(step.world, levels_like(step))
    if levels and levels.follows_terrain:
        find_column(step, probe)
    level = level_row(step, probe, levels_like(step))
    find_corners(step, probe)
    step.domain.slopes(step, probe.sampling)
    step.add(probe.sampling, _with_gradient(plane, level))


@each_block
def _limit_the_move(fish: Block, step: int) -> None:
    """Moves of unequal length keep the balance only if each is accurate, so the limit looks a cell ahead."""
    shorten(fish, 1.0 / fish.kicks_a_second)


@each_block
def _aim_at_take_off(fish: Block, step: int, has_depth: bool) -> None:
    fish.ahead_x = fish.shift_x
    fish.ahead_y = fish.shift_y
    if has_depth:
        fish.probe_depth = fish.depth


@each_block
def _with_gradient(fish: Block, step: int, plane: Plane, level: int) -> None:
    when = moment(plane, step, 1)
    first = at_node(fish, plane, when, level, fish.corner_0, 0)
    one = at_node(fish, plane, when, level, fish.corner_1, 0) - first
    two = at_node(fish, plane, when, level, fish.corner_2, 0) - first
    three = at_node(fish, plane, when, level, fish.corner_3, 0) - first
    there = first + one * fish.weight_1 + two * fish.weight_2 + three * fish.weight_3
    fish.diffusivity_there = most(there, 0.0)
    along_x = one * fish.weight_1_x + two * fish.weight_2_x + three * fish.weight_3_x
    along_y = one * fish.weight_1_y + two * fish.weight_2_y + three * fish.weight_3_y
    fish.diffusivity_east = along_x * fish.x_east + along_y * fish.y_east
    fish.diffusivity_north = along_x * fish.x_north + along_y * fish.y_north


@inline
def _terms(fish: Block) -> tuple[Floats, Floats, Floats]:
    """The standard deviation s, and half the drift h. Normal variates n give a kick of n (s + h.n) + h."""
    east = fish.diffusivity_east * (fish.seconds * 0.5)
    north = fish.diffusivity_north * (fish.seconds * 0.5)
    variance = (fish.diffusivity_there * fish.seconds + east * east + north * north) * 2.0
    return sqrt(variance + _LEAST_VARIANCE), east, north


@each_block
def _propose(fish: Block, step: int) -> None:
    east, north = noise.normal_pair(fish, step, noise.DISPERSION)
    spread, half_east, half_north = _terms(fish)
    scale = spread + east * half_east + north * half_north
    fish.kick_squared = east * east + north * north
    fish.kick_stretch = where(scale * 2.0 > spread, scale * (scale * 2.0 - spread), 0.0)
    moves = where(fish.seconds > 0.0, 1.0, 0.0)
    fish.kick_x, fish.kick_y = along_axes(
        fish, (east * scale + half_east) * moves, (north * scale + half_north) * moves
    )
    fish.shift_x += fish.kick_x
    fish.shift_y += fish.kick_y


@each_block
def _begin_trial(fish: Block, step: int, rows: np.ndarray, spare: int) -> None:
    for index in range(len(rows)):
        fish[spare + index] = fish[rows[index]]
    fish.may_settle = 0.0


@each_block
def _end_trial(fish: Block, step: int, rows: np.ndarray, spare: int) -> None:
    fish.ahead_x = fish.shift_x
    fish.ahead_y = fish.shift_y
    fish.back_x = 0.0 - fish.kick_x
    fish.back_y = 0.0 - fish.kick_y
    fish.triangle = fish.face  # on a mesh, the search for the landing starts there
    for index in range(len(rows)):
        fish[rows[index]] = fish[spare + index]


@each_block
def _accept(fish: Block, step: int) -> None:
    """By the odds of the kick back over those of this one. Each is a normal density over its stretch."""
    spread, half_east, half_north = _terms(fish)
    east, north = in_metres(fish, fish.back_x, fish.back_y)
    east = east - half_east
    north = north - half_north
    root = sqrt(spread * spread + (east * half_east + north * half_north) * 4.0)
    scale = (spread + root) * 0.5
    odds = (fish.kick_squared - (east * east + north * north) / (scale * scale)) * 0.5
    ratio = noise.uniform(fish, step, _ACCEPTING) * (scale * root / fish.kick_stretch)
    taken = (fish.kick_stretch > 0.0) & (root > 0.0) & (log(ratio) < odds)
    fish.shift_x -= where(taken, 0.0, fish.kick_x)
    fish.shift_y -= where(taken, 0.0, fish.kick_y)
    fish.kick_x = where(taken, fish.kick_x, 0.0)
    fish.kick_y = where(taken, fish.kick_y, 0.0)
