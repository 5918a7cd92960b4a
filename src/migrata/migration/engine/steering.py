"""The built-in ways of choosing where to swim: along a sensed bearing, or by a network."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from migrata.migration.engine import noise
from migrata.migration.engine.catalogue import Catalogue
from migrata.migration.engine.kernels import compile_kernel, each_block
from migrata.migration.engine.tile import ROW, Block, block
from migrata.migration.engine.vectors.access import (
    add_dot,
    add_scaled,
    address,
    gather,
    load,
    load_many,
    scratch,
    store,
)
from migrata.migration.engine.vectors.lanes import (
    LANES,
    Floats,
    Pointer,
    clamp,
    inline,
    nearest,
    splat,
    sqrt,
    to_ints,
    where,
)
from migrata.migration.engine.vectors.maths import between, sigmoid, sin_cos

_ONE_PASS = LANES == 16
"""One pass lets arithmetic hide the wait for weights, but needs the 32 registers that come with 16 lanes."""
_PER_INPUT = 5
"""A network's constants hold, for each input: its row, its centre, whether it is an angle, its gain and its
offset. Then come the least and greatest depths, if it dives; then the size of a pool of values that stands in
for a scrambled sense, and that pool."""
REFLEX_SENSES = (
    "ground_east",
    "ground_north",
    "current_east",
    "current_north",
    "vorticity",
    "normal_strain",
    "shear_strain",
)
"""What a network with reflexes feels besides the inputs of its hidden units."""
HEADING_OUTPUTS = {"continuous": 2, "eight": 8, "reflex": 11}


@dataclass(frozen=True)
class Steering:
    """A compiled behaviour. Without a function, fish drift."""

    function: Any = None  # of type KERNEL; it sets `swim_east` and `swim_north`
    senses: frozenset[str] = frozenset()
    constants: np.ndarray = field(default_factory=lambda: np.zeros(1, np.float32))
    sets: frozenset[str] = frozenset()  # any other quantities that it changes
    counts_steps: bool = False  # it adds up what it has done, so it is asked once a step, not each sub-step
    needs: tuple[str, ...] = ()  # quantities that it uses, other than senses
    inherits: tuple[str, ...] = ()  # quantities that the last genes of a genome set
    errs: bool = True  # whether the scenario's compass misleads it
    mingles: bool = False  # whether fish of different genomes sense each other, as rivals must not
    is_lone: bool = False  # it senses no neighbours, as a control for one that does

    @cached_property
    def identity(self) -> tuple[object, ...]:
        """The same for two that compile to the same step."""
        parts = (getattr(self, each.name) for each in fields(self))
        return tuple(part.ctypes.data if part is self.constants else part for part in parts)


class NetworkInput(NamedTuple):
    """A sense, which a network takes in as `(value - centre) * gain + offset`."""

    sense: str
    centre: float
    gain: float
    offset: float = 0.0


@inline
def swim_along(fish: Block) -> None:
    """Turn a bearing and an effort into a stroke. NaN in either stays NaN, which the step reports."""
    sine, cosine = sin_cos(fish.bearing * (1 / 360))
    effort = where(fish.effort == fish.effort, clamp(fish.effort, 0.0, 1.0), fish.effort)
    fish.swim_east, fish.swim_north = sine * effort, cosine * effort


@cache
def _along_gene() -> Any:
    def follow(tile: Pointer, genes: Pointer, count: int, step: int, constants: Pointer) -> None:
        for at in range(0, count, LANES):
            fish = block(tile, at)
            fish.swim_east, fish.swim_north = sin_cos(load(genes, at) * (1 / 360))

    return compile_kernel(follow)


@each_block
def _along_row(fish: Block, step: int, bearing: int) -> None:
    fish.swim_east, fish.swim_north = sin_cos(fish[bearing] * (1 / 360))


@cache
def following(sense: str | None) -> Steering:
    """Full speed along a sensed bearing or, with None, along the bearing that is the fish's one gene."""
    if sense is None:
        return Steering(_along_gene())
    follow = _along_row(getattr(ROW, sense))
    return Steering(follow.function(), frozenset([sense]), follow.constants)


def by_network(
    catalogue: Catalogue,
    inputs: Sequence[NetworkInput],
    hidden: int,
    heading: str,
    paced: bool,
    depths: tuple[float, float] | None,
    scrambled: tuple[str, np.ndarray] | None = None,
) -> Steering:
    """With reflexes, the last `inputs` are REFLEX_SENSES.

    `scrambled` names a sense, and values from which to draw it at random instead.
    """
    senses = [each.sense for each in inputs]
    sets = ["preferred_depth"] if depths else []
    catalogue.check_senses(senses, "The network")
    catalogue.check(sets, "A network that chooses its depth")
    drawn, pool = scrambled or (None, np.empty(0))
    constants: list[float] = []
    for sense, centre, gain, offset in inputs:
        row = ROW.bearing if sense == drawn else catalogue.row(catalogue.named(sense).name)
        constants += [row, centre, sense == "longitude", gain, offset]
    constants += [*(depths or ()), len(pool), *pool]
    function = _network(len(inputs), hidden, heading, paced, depths is not None)
    return Steering(function, frozenset(senses), np.array(constants, np.float32), frozenset(sets))


@inline
def _scramble(tile: Pointer, count: int, step: int, constants: Pointer) -> None:
    """Fill the spare row `bearing` with random draws from a pool of values."""
    size = constants[0]
    for at in range(0, count if size else 0, LANES):
        fish = block(tile, at)
        pick = clamp(noise.uniform(fish, step, noise.SCRAMBLE) * size, 0.0, size - 1)
        fish.bearing = gather(address(constants, 1), to_ints(pick))


@inline
def _choose_depth(fish: Block, output: Floats, limits: Pointer) -> None:
    """The logistic is stretched a little, so that both the surface and the floor can be chosen."""
    deepest = clamp(fish.water_column, limits[0], limits[1])
    fish.preferred_depth = between(splat(limits[0]), deepest, clamp(sigmoid(output) * 1.1 - 0.05, 0.0, 1.0))


@inline
def _turned(east: Floats, north: Floats, right: Floats, ahead: Floats) -> tuple[Floats, Floats]:
    """The unit vector that lies so far to the right of a direction, and so far ahead."""
    east, north = ahead * east + right * north, ahead * north - right * east
    shrink = 1.0 / sqrt(east * east + north * north + 1e-30)
    return east * shrink, north * shrink


@inline
def _by_reflexes(outputs: Pointer, felt: Pointer) -> tuple[Floats, Floats]:
    """Aim off the way to the ground, and then turn as the water round the fish suggests.

    The water is felt in the frame of the aim, and a mirrored sea gives a mirrored turn. So what a reflex
    learns in one eddy holds in every other.
    """
    way_east, way_north, u, v, vorticity, normal, shear = load_many(felt, 7)
    east, north = _turned(way_east, way_north, load(outputs, 0), load(outputs, LANES))
    cosine = east * east - north * north  # of twice the aim's angle, since strain has no front or back
    sine = east * north * 2.0
    helping = (u * east + v * north) * 0.5
    stretching = (normal * cosine + shear * sine) * 0.5
    sideways = u * north - v * east, vorticity, shear * cosine - normal * sine
    turn = splat(0.0)
    for reflex in range(3):
        gain, with_help, with_stretch = load_many(address(outputs, (2 + 3 * reflex) * LANES), 3)
        turn += sideways[reflex] * (gain + with_help * helping + with_stretch * stretching)
    return _turned(east, north, where(turn == turn, turn, 0.0), splat(1.0))


@cache
def _network(felt: int, hidden: int, heading: str, paced: bool, dives: bool) -> Any:
    """One layer of sigmoid units, whose first outputs set the heading.

    Further outputs set the effort, if it is `paced`, and then the `preferred_depth`, if it `dives`.
    Genes: the output biases, then for each hidden unit its bias, its weights in, and its weights out.
    """
    reflexes = heading == "reflex"
    inputs = felt - len(REFLEX_SENSES) if reflexes else felt
    headings = HEADING_OUTPUTS[heading]
    outputs = headings + paced + dives
    unit_size = 1 + inputs + outputs
    gene_count = outputs + hidden * unit_size

    def think(tile: Pointer, genes: Pointer, count: int, step: int, constants: Pointer) -> None:
        _scramble(tile, count, step, address(constants, felt * _PER_INPUT + 2 * dives))
        scaled, activity, chosen = scratch(felt), scratch(hidden), scratch(headings)
        for at in range(0, count, LANES):
            fish, weights = block(tile, at), address(genes, at * gene_count)
            for index in range(felt):
                scale = address(constants, index * _PER_INPUT)
                value = fish[int(scale[0])] - scale[1]
                if scale[2]:
                    value -= nearest(value * (1 / 360)) * 360.0
                store(scaled, index * LANES, value * scale[3] + scale[4])
            senses, units = load_many(scaled, inputs), address(weights, outputs * LANES)
            votes = load_many(weights, outputs)
            for unit in range(hidden):
                own = address(units, unit * unit_size * LANES)
                total = add_dot(load(own, 0), senses, address(own, LANES))
                if _ONE_PASS:
                    votes = add_scaled(votes, sigmoid(total), address(own, (1 + inputs) * LANES))
                else:
                    store(activity, unit * LANES, total)
            for unit in range(0 if _ONE_PASS else hidden):
                store(activity, unit * LANES, sigmoid(load(activity, unit * LANES)))
            for unit in range(0 if _ONE_PASS else hidden):
                own = address(units, (unit * unit_size + 1 + inputs) * LANES)
                votes = add_scaled(votes, load(activity, unit * LANES), own)
            effort = sigmoid(votes[min(headings, outputs - 1)]) if paced else splat(1.0)
            if dives:
                _choose_depth(fish, votes[outputs - 1], address(constants, felt * _PER_INPUT))
            if reflexes:
                for output in range(headings):
                    store(chosen, output * LANES, votes[output])
                east, north = _by_reflexes(chosen, address(scaled, inputs * LANES))
                fish.swim_east, fish.swim_north = east * effort, north * effort
            elif headings == 2:
                scale_down = effort / sqrt(votes[0] * votes[0] + votes[1] * votes[1] + 1e-30)
                fish.swim_east, fish.swim_north = votes[0] * scale_down, votes[1] * scale_down
            else:
                best, turns = votes[0], splat(1 / headings)
                for choice in range(1, headings):
                    turns = where(votes[choice] > best, (choice + 1) / headings, turns)
                    best = where(votes[choice] > best, votes[choice], best)
                north, east = sin_cos(turns)
                fish.swim_east, fish.swim_north = east * effort, north * effort

    return compile_kernel(think)
