"""The rules of flight, compiled. Positions are metres east and north, and turns are radians to the left.

Up to `LANES` candidates fly side by side, each a lane of every field, so that the loops over lanes compile to
vector instructions. They do so only while those loops hold plain arithmetic: no calls, and no early exits.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

from migrata.core.compiling import cached, kernel
from migrata.flock.settings.genes import NAMES, PAPER_STEP

RANDOM_TURN_CHANCE = 0.3  # the paper's
LEAN_SECONDS = 2.0  # a circling bird keeps to the side that it has turned to over this long
FULL_LEAN = math.radians(10)  # per second
WEAVING_LEAN = math.radians(5)  # per second; a bird that leans further is turning in earnest
REJOIN_SECONDS = 3.0  # a stray aims where its far mates will be this much later
SLOWEST = 0.03  # of the mean speed
LANES = 32
CACHE_LINE = 64  # bytes; every record is a whole number of them

# The columns of a flock's state. AGE is seconds since release; a bird waits until it reaches LAUNCH.
X, Y, EAST, NORTH, SPEED, TURN_RATE, LEAN, PATH, START_X, START_Y, AGE, LAUNCH = range(12)
STATE = 12


def _in_lanes(*names: str) -> list[Any]:
    return [(name, "f8", (LANES,)) for name in names]


_MOTION = _in_lanes("x", "y", "east", "north", "speed", "turn_rate")
_PAST = _in_lanes("lean", "path")
BIRD = np.dtype([*_MOTION, *_PAST, ("age", "f8"), ("launch", "f8"), ("padding", "f8", (6,))])
# Sums over the mates that a bird sees, with positions relative to its own.
MATES = np.dtype(_MOTION + _in_lanes("count"))
# What else it sees: the nearest mate and the slope below. Then what it wants.
_WISHES = _in_lanes("closest", "side", "contour_x", "contour_y", "lost", "turn", "push")
VIEW = np.dtype([("near", MATES), ("far", MATES), *_WISHES])
RULES = np.dtype(_in_lanes(*NAMES, "own_noise"))


class Landscape(NamedTuple):
    """A bird is home within `landing` metres of the loft.

    `contours[row, column]` is the contour's direction in a cell of side `cell`, or zero where flat.
    """

    loft_x: float
    loft_y: float
    landing: float = 0.0
    contours: np.ndarray = np.zeros((0, 0, 2), np.float32)
    west: float = 0.0
    south: float = 0.0
    cell: float = 1.0


def inlined(function: Callable[..., Any]) -> Any:
    return cached(numba.njit, function, forceinline=True, _nrt=False)


def uncounted(function: Callable[..., Any]) -> Any:
    """Compile a function that allocates nothing, without the cost of counting references to its arrays."""
    return cached(numba.njit, function, _nrt=False)


def _allocator(kind: np.dtype) -> Any:
    size = kind.itemsize

    def allocate(count: int) -> np.ndarray:
        """Records that begin on cache lines. A vector that straddles two takes twice as long to move."""
        memory = np.empty(count * size + CACHE_LINE, np.uint8)
        first = (CACHE_LINE - np.int64(memory.ctypes.data) % CACHE_LINE) % CACHE_LINE
        return memory[first : first + count * size].view(kind)

    return kernel(allocate)


new_flock, new_views, _new_rules = map(_allocator, (BIRD, VIEW, RULES))


def as_noise(draws: np.ndarray) -> np.ndarray:
    """Random turns and speeds, from uniform draws between -1 and 1 that hold both on their last axis."""
    noise = draws.copy()
    turns = draws[..., 0] / RANDOM_TURN_CHANCE
    noise[..., 0] = np.where(np.abs(turns) < 1, turns, 0)
    return noise


def draw_noise(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return as_noise(rng.uniform(-1, 1, (*shape, 2)))


def rules_for(genes: np.ndarray, step: float) -> np.ndarray:
    """Genes, as [bird, lane, gene], turned into the amounts that apply in one step of `step` seconds."""
    amounts = dict(zip(NAMES, np.moveaxis(genes, -1, 0), strict=True))
    for name in ("alignment", "cohesion", "separation", "attraction", "compass", "map", "circling"):
        amounts[name] = np.radians(amounts[name]) * step
    for name in ("turn_memory", "speed_memory"):
        amounts[name] = np.exp(-step / np.maximum(amounts[name], 1e-9))
    edge = np.cos(np.radians(amounts["view_angle"]) / 2)
    amounts |= {
        "view_angle": edge * np.abs(edge) - 1e-12,
        "attraction_range": np.where(amounts["attraction"] > 0, amounts["attraction_range"], 0),
        "easing": np.radians(amounts["easing"]),
        # Random turns add up as a random walk, so they scale with the root of the step.
        "random_turn": np.radians(amounts["random_turn"]) * math.sqrt(step * PAPER_STEP),
        "speed_spread": amounts["speed_spread"] * np.sqrt(1 - amounts["speed_memory"] ** 2),
        "speed_matching": 1 - np.exp(-step * amounts["speed_matching"]),
        "catch_up": amounts["catch_up"] * step,
        "own_noise": np.sqrt(1 - amounts["shared_noise"]),
        "shared_noise": np.sqrt(amounts["shared_noise"]),
    }
    rules = np.zeros(len(genes), RULES)
    for name, values in amounts.items():
        rules[name][:, : genes.shape[1]] = values
    return rules


@kernel
def on_one_flight(rules: Any, deviate: float) -> Any:
    """The rules on one flight, whose time of circling is set by a standard normal `deviate`."""
    varied = _new_rules(len(rules))
    varied[:] = rules
    for row in varied:
        for lane in range(LANES):
            row.circling_time[lane] *= math.exp(deviate * row.circling_spread[lane])
    return varied


@inlined
def _angle(x: float, y: float) -> float:
    """atan2(y, x) to 1e-5 (Abramowitz and Stegun 4.4.47)."""
    ratio = min(abs(x), abs(y)) / max(max(abs(x), abs(y)), 1e-30)
    s = ratio * ratio
    angle = ratio * (0.9998660 + s * (-0.3302995 + s * (0.1801410 + s * (-0.0851330 + s * 0.0208351))))
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    angle = math.pi - angle if x < 0 else angle
    return -angle if y < 0 else angle


@inlined
def _turned(east: float, north: float, turn: float) -> tuple[float, float]:
    """A unit heading after a turn, through the tangent of a quarter of it."""
    quarter = turn / 4
    s = quarter * quarter
    above = quarter * (105 - 10 * s)
    below = 105 + s * (s - 45)
    scale = 1 / (above * above + below * below)
    half_cos = (below * below - above * above) * scale
    half_sin = 2 * above * below * scale
    cos = half_cos * half_cos - half_sin * half_sin
    sin = 2 * half_cos * half_sin
    return east * cos - north * sin, north * cos + east * sin


@inlined
def _within(value: float, limit: float) -> float:
    return min(limit, max(-limit, value))


@inlined
def _steer(error: float, cap: float, easing: float) -> float:
    """A turn that makes good an error of heading: at most `cap`, and less for an error below `easing`."""
    return _within(error * cap / max(max(easing, cap), 1e-12), cap)


@inlined
def _relative(east: float, north: float, bird: Any, lane: int) -> tuple[float, float]:
    """A vector's parts ahead of a bird and to its left."""
    return east * bird.east[lane] + north * bird.north[lane], north * bird.east[lane] - east * bird.north[
        lane
    ]


@inlined
def _forget(mates: Any, lanes: int) -> None:
    for lane in range(lanes):
        mates.x[lane] = mates.y[lane] = mates.east[lane] = mates.north[lane] = 0.0
        mates.speed[lane] = mates.turn_rate[lane] = mates.count[lane] = 0.0


@inlined
def _count_in(mates: Any, mate: Any, lane: int, dx: float, dy: float, seen: bool) -> None:
    weight = 1.0 if seen else 0.0
    mates.count[lane] += weight
    mates.x[lane] += weight * dx
    mates.y[lane] += weight * dy
    mates.east[lane] += weight * mate.east[lane]
    mates.north[lane] += weight * mate.north[lane]
    mates.speed[lane] += weight * mate.speed[lane]
    mates.turn_rate[lane] += weight * mate.turn_rate[lane]


@inlined
def _look_down(bird: Any, rules: Any, view: Any, lanes: int, world: Landscape) -> None:
    """Begin a step's view with the contour below, and no mates."""
    _forget(view.near, lanes)
    _forget(view.far, lanes)
    for lane in range(lanes):
        view.side[lane] = view.contour_x[lane] = view.contour_y[lane] = 0.0
        view.closest[lane] = rules.min_separation[lane] ** 2
    for lane in range(lanes if world.contours.size else 0):
        row, column = (bird.y[lane] - world.south) / world.cell, (bird.x[lane] - world.west) / world.cell
        if 0 <= row < world.contours.shape[0] and 0 <= column < world.contours.shape[1]:
            view.contour_x[lane] = world.contours[int(row), int(column), 0]
            view.contour_y[lane] = world.contours[int(row), int(column), 1]


@inlined
def _look_at(mate: Any, bird: Any, rules: Any, view: Any, lanes: int) -> None:
    for lane in range(lanes):
        dx, dy = mate.x[lane] - bird.x[lane], mate.y[lane] - bird.y[lane]
        squared = dx * dx + dy * dy
        ahead = dx * bird.east[lane] + dy * bird.north[lane]
        seen = (squared <= rules.vision[lane] ** 2) & (ahead * abs(ahead) >= rules.view_angle[lane] * squared)
        _count_in(view.near, mate, lane, dx, dy, seen)
        far = (squared > rules.vision[lane] ** 2) & (squared <= rules.attraction_range[lane] ** 2)
        _count_in(view.far, mate, lane, dx, dy, far)
        closest, side = view.closest[lane], view.side[lane]
        nearest = seen & (squared < closest)
        left = dy * bird.east[lane] > dx * bird.north[lane]
        view.closest[lane] = squared if nearest else closest
        view.side[lane] = 2.0 * left - 1 if nearest else side


@inlined
def _navigate(bird: Any, rules: Any, view: Any, lanes: int, world: Landscape) -> None:
    """The map turn, then the compass turn."""
    age = bird.age + 1e-3
    for lane in range(lanes):
        easing = rules.easing[lane]
        ahead, left = _relative(view.contour_x[lane], view.contour_y[lane], bird, lane)
        turn = _steer(_angle(abs(ahead), left if ahead >= 0 else -left), rules.map[lane], easing)
        # 1 at release, and 0 once the bird has its bearings.
        lost = rules.circling_time[lane] ** 4 / (rules.circling_time[lane] ** 4 + age**4)
        ahead, left = _relative(world.loft_x - bird.x[lane], world.loft_y - bird.y[lane], bird, lane)
        turn += _steer(_angle(ahead, left), rules.compass[lane] * (1 - lost), easing)
        view.turn[lane], view.lost[lane] = turn, lost


@inlined
def _anticipated(mates: Any, bird: Any, rules: Any, lane: int, share: float) -> float:
    """How much further than the bird its mates are about to turn."""
    return _within(rules.anticipation[lane] * (mates.turn_rate[lane] * share - bird.turn_rate[lane]), 1.5)


@inlined
def _pace(mates: Any, bird: Any, rules: Any, lane: int, share: float, ahead: float) -> float:
    """The change of speed that matches the mates', and makes up the metres that they are `ahead`."""
    matching = rules.speed_matching[lane] * (mates.speed[lane] * share - bird.speed[lane])
    return matching + rules.catch_up[lane] * _within(ahead / rules.catch_up_distance[lane], 1.0)


@inlined
def _follow(bird: Any, rules: Any, view: Any, lanes: int) -> None:
    """Separate from a near mate that is too close, or else align and cohere. Keep pace in either case."""
    near = view.near
    for lane in range(lanes):
        easing = rules.easing[lane]
        share = 1 / max(near.count[lane], 1.0)
        company = min(near.count[lane], 1.0)
        ahead, left = _relative(near.x[lane] * share, near.y[lane] * share, bird, lane)
        forward, leftward = _relative(near.east[lane], near.north[lane], bird, lane)
        heading = _angle(forward, leftward) + _anticipated(near, bird, rules, lane, share)
        social = company * (1 - abs(view.side[lane]))
        turn = view.turn[lane] + _steer(heading, social * rules.alignment[lane], easing)
        turn += _steer(_angle(ahead, left), social * rules.cohesion[lane], easing)
        view.turn[lane] = turn - view.side[lane] * rules.separation[lane]
        view.push[lane] = company * _pace(near, bird, rules, lane, share, ahead)


@inlined
def _rejoin(bird: Any, rules: Any, view: Any, lanes: int) -> None:
    """Steer for where the far mates are going, as strongly as they outnumber the near ones.

    A bird that aimed at their centre would overshoot and weave, and one in front would turn back.
    """
    far = view.far
    for lane in range(lanes):
        share = 1 / max(far.count[lane], 1.0)
        pull = far.count[lane] / max(far.count[lane] + view.near.count[lane], 1.0)
        ahead, left = _relative(far.x[lane] * share, far.y[lane] * share, bird, lane)
        forward, leftward = _relative(far.east[lane] * share, far.north[lane] * share, bird, lane)
        lead = REJOIN_SECONDS * bird.speed[lane] + max(-ahead * forward - left * leftward, 0.0)
        aim = _angle(ahead + lead * forward, left + lead * leftward)
        aim += _anticipated(far, bird, rules, lane, share)
        view.turn[lane] += _steer(aim, pull * rules.attraction[lane], rules.easing[lane])
        view.push[lane] += pull * _pace(far, bird, rules, lane, share, ahead)


@inlined
def _move(bird: Any, rules: Any, view: Any, lanes: int, luck: Any, shared_luck: Any, step: float) -> None:
    """Add circling and chance to what the bird wants, temper it by what it was doing, and fly."""
    for lane in range(lanes):
        own, shared, lost = rules.own_noise[lane], rules.shared_noise[lane], view.lost[lane]
        turn = view.turn[lane] + lost * rules.circling[lane] * _within(bird.lean[lane] * (1 / FULL_LEAN), 1.0)
        lean = bird.lean[lane]
        turn -= (
            (1 - lost) * rules.weaving[lane] * step * lean * WEAVING_LEAN**2 / (WEAVING_LEAN**2 + lean * lean)
        )
        turn += rules.random_turn[lane] * (
            own * luck[0] + shared * shared_luck[0] * (1 + lost * rules.unrest[lane])
        )
        turn = _within(turn + rules.turn_memory[lane] * (bird.turn_rate[lane] * step - turn), math.pi)
        excess = rules.speed_memory[lane] * (bird.speed[lane] - rules.speed[lane] + view.push[lane])
        excess += rules.speed_spread[lane] * (own * luck[1] + shared * shared_luck[1])
        speed = max(rules.speed[lane] + excess, SLOWEST * rules.speed[lane])
        east, north = _turned(bird.east[lane], bird.north[lane], turn)
        bird.east[lane], bird.north[lane], bird.speed[lane] = east, north, speed
        bird.x[lane] += east * speed * step
        bird.y[lane] += north * speed * step
        bird.path[lane] += speed * step
        bird.turn_rate[lane] = turn * (1 / step)
        bird.lean[lane] += (turn * (1 / step) - bird.lean[lane]) * min(1.0, step / LEAN_SECONDS)


@uncounted
def advance(
    flock: Any, rules: Any, lanes: int, world: Landscape, noise: np.ndarray, step: float, views: Any
) -> None:
    """Move every bird one step, all at once.

    `rules` has one row, or one for each bird. `noise` has a row for each bird, and a last one that they
    share.
    """
    for index in range(len(flock)):
        bird = flock[index]
        view = views[index]
        own_rules = rules[min(index, len(rules) - 1)]
        _look_down(bird, own_rules, view, lanes, world)
        for other in range(len(flock)):
            if other != index and flock[other].age >= flock[other].launch:
                _look_at(flock[other], bird, own_rules, view, lanes)
        _navigate(bird, own_rules, view, lanes, world)
        _follow(bird, own_rules, view, lanes)
        _rejoin(bird, own_rules, view, lanes)
    for index in range(len(flock)):
        bird = flock[index]
        luck = (noise[index, 0], noise[index, 1])
        shared_luck = (noise[-1, 0], noise[-1, 1])
        if bird.age >= bird.launch:
            _move(bird, rules[min(index, len(rules) - 1)], views[index], lanes, luck, shared_luck, step)
        bird.age += step


@kernel
def load(flock: Any, states: np.ndarray) -> None:
    """Put the same birds in every lane."""
    for index in range(len(flock)):
        bird, state = flock[index], states[index]
        bird.age = state[AGE]
        bird.launch = state[LAUNCH]
        for lane in range(LANES):
            bird.x[lane], bird.y[lane], bird.path[lane] = state[X], state[Y], state[PATH]
            bird.east[lane], bird.north[lane], bird.speed[lane] = state[EAST], state[NORTH], state[SPEED]
            bird.turn_rate[lane], bird.lean[lane] = state[TURN_RATE], state[LEAN]


@kernel
def fly(states: np.ndarray, rules: Any, world: Landscape, noise: np.ndarray, step: float) -> np.ndarray:
    """Fly the first lane of `rules`, a step for each row of `noise`, and give positions as [step, bird, xy].

    `states` is brought up to date. A bird has no position while it is on the ground.
    """
    flock = new_flock(len(states))
    views = new_views(len(states))
    load(flock, states)
    positions = np.full((len(noise), len(flock), 2), np.nan)
    for now in range(len(noise)):
        advance(flock, rules, 1, world, noise[now], step, views)
        for index in range(len(flock)):
            bird = flock[index]
            if bird.age >= bird.launch:
                positions[now, index, 0], positions[now, index, 1] = bird.x[0], bird.y[0]
                if math.hypot(bird.x[0] - world.loft_x, bird.y[0] - world.loft_y) < world.landing:
                    bird.launch = np.inf
    for index in range(len(flock)):
        bird, state = flock[index], states[index]
        state[X] = bird.x[0]
        state[Y] = bird.y[0]
        state[EAST] = bird.east[0]
        state[NORTH] = bird.north[0]
        state[SPEED], state[TURN_RATE], state[LEAN] = bird.speed[0], bird.turn_rate[0], bird.lean[0]
        state[PATH] = bird.path[0]
        state[AGE] = bird.age
        state[LAUNCH] = bird.launch
    return positions
