"""The built-in ways of choosing where to swim: along a sensed bearing, or by a network."""

from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from typing import Any

import numpy as np

from migrata.migration.engine import noise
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
PER_INPUT = 5
"""A network's constants hold, for each input: its row, its centre, whether it is an angle, its gain and its
offset. Then come the least and greatest depths, if it dives; then the size of a pool of values that stands in
for a scrambled sense, and that pool."""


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

    @cached_property
    def identity(self) -> tuple[object, ...]:
        """The same for two that compile to the same step."""
        parts = (getattr(self, each.name) for each in fields(self))
        return tuple(part.ctypes.data if part is self.constants else part for part in parts)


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


@cache
def network_function(inputs: int, hidden: int, headings: int, paced: bool, dives: bool = False) -> Any:
    """One layer of sigmoid units. Two `headings` outputs are a direction; eight vote for a compass point.

    Further outputs set the effort, if it is `paced`, and then the `preferred_depth`, if it `dives`.
    Genes: the output biases, then for each hidden unit its bias, its weights in, and its weights out.
    """
    outputs = headings + paced + dives
    unit_size = 1 + inputs + outputs
    gene_count = outputs + hidden * unit_size

    def think(tile: Pointer, genes: Pointer, count: int, step: int, constants: Pointer) -> None:
        _scramble(tile, count, step, address(constants, inputs * PER_INPUT + 2 * dives))
        scaled, activity = scratch(inputs), scratch(hidden)
        for at in range(0, count, LANES):
            fish, weights = block(tile, at), address(genes, at * gene_count)
            for index in range(inputs):
                scale = address(constants, index * PER_INPUT)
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
                _choose_depth(fish, votes[outputs - 1], address(constants, inputs * PER_INPUT))
            if headings == 2:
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
