"""From a model's vertical current to the flow across its levels, which is nothing at surface and floor.

Where levels follow the terrain, part of a true vertical velocity only keeps the water on its sloping level.
That part is taken out here, and the animal follows the level itself. The tide's part is left to the step.
"""

from typing import NamedTuple

import numpy as np

from migrata.core.compiling import inlined, kernel
from migrata.migration.engine.frames import Filling, put
from migrata.migration.engine.levels import layers_of, levels_of
from migrata.migration.engine.parts import Points, Sea
from migrata.ocean import Levels

_AT_THE_END = 1e-6  # of the column, or metres: a level this near the surface or the floor lies on it
_BLOCK = 128  # points, whose columns stay in cache while each level is worked on


class Flow(NamedTuple):
    """The horizontal current of the same record: the first `members` of a `frame`."""

    frame: np.ndarray
    members: int
    on_faces: bool


class Slopes(NamedTuple):
    """The metres that each level falls for a unit of each member of the flow: a blend of two terms."""

    slots: np.ndarray  # in order, which is the quickest way through a frame
    terms: np.ndarray  # [point, term, member]
    pairs: np.ndarray  # [level, 2]: the terms of each level
    weights: np.ndarray  # and their weights


def fill_vertical(filling: Filling, flow: Flow, member: int) -> None:
    """Metres a second up, at the points that hold the horizontal current."""
    sea, world, levels = filling.part.sea, filling.world, levels_of(filling.world, "up")
    points = filling.part.faces if flow.on_faces else filling.part.nodes
    up = _read(sea, filling, flow.on_faces)
    if levels is None:
        put(filling.frame, points.slots, member, up)
        return
    across, count = world.ocean.up_is_across_levels, len(up)
    if across and not levels.follows_terrain and levels.depths[0] == 0 and "surface" in world.ocean.fields:
        # Under a linear free surface, the same variable holds the tide too: all of it at the top.
        calm = points.at.plan("calm, over 0", lambda: _calm(sea, points, flow.on_faces))
        up = up - up[0] * np.maximum(1 - levels.depths[:count, None] / calm, 0)
    put(filling.frame, points.slots, member, up)
    if levels.follows_terrain and not across:
        slopes = points.at.plan(("slopes", count), lambda: _slopes(sea, levels, count, points, flow))
        _add_descent(filling.frame, member, flow.frame, _among_currents(sea, levels, flow), slopes)
    ends = points.at.plan(("ends", count), lambda: np.sort(_ends(sea, levels, count, points, flow.on_faces)))
    filling.frame.reshape(-1)[member :: filling.frame.shape[2]][ends] = 0


def _read(sea: Sea, filling: Filling, on_faces: bool) -> np.ndarray:
    world, part = sea.world, filling.part
    layers, faces = layers_of(levels_of(world, "up"), filling), world.ocean.on_faces
    if on_faces and faces and "up" in faces.fields:
        return faces.read_at("up", filling.record, part.faces.at, layers)
    up = world.ocean.read_at("up", filling.record, part.nodes.at, layers)
    return sea.domain.to_triangles(up, part.nodes.at, part.faces) if on_faces else up


def _calm(sea: Sea, points: Points, on_faces: bool) -> np.ndarray:
    depth = np.maximum(sea.calm_depth, _AT_THE_END)
    return sea.domain.to_triangles(depth, None, points) if on_faces else points.at.cut(depth)


def _ends(sea: Sea, levels: Levels, count: int, points: Points, on_faces: bool) -> np.ndarray:
    """Where among a frame's values are those on the surface or, over terrain, on the floor."""
    if not levels.follows_terrain:
        return points.slots * count if levels.depths[0] < _AT_THE_END else points.slots[:0]
    if levels.centres.shape[1] <= 2:
        (ends,) = np.nonzero(np.abs(levels.centres[:count, 0] - 0.5) > 0.5 - _AT_THE_END)
        return (points.slots * count + ends[:, None]).ravel()
    if on_faces:
        shares = sea.domain.to_triangles(levels.depths[:count], None, points)
    else:
        shares = levels.at(points.at).depths[:count]
    level, point = np.nonzero(np.abs(shares - 0.5) > 0.5 - _AT_THE_END)
    return points.slots[point] * count + level


def _slopes(sea: Sea, levels: Levels, count: int, points: Points, flow: Flow) -> Slopes:
    assert levels.terrain is not None
    ocean = sea.world.ocean
    if ("terms", levels) not in sea.fixed:
        terms = levels.terrain.under(0.0)
        terms = np.nan_to_num(ocean.fill(terms / terms.sum(axis=0))) * sea.calm_depth
        terms = terms.astype(np.float32)
        sea.fixed["terms", levels] = terms if ocean.c_grid else sea.domain.slopes_of(terms, flow.on_faces)
    terms = sea.fixed["terms", levels]
    if ocean.c_grid:
        slopes = ocean.c_grid.steps_across(terms, points.at)
    else:
        slopes = terms.take(points.slots if flow.on_faces else points.at.flat, axis=1)
    weights = levels.centres[:count].astype(np.float32)
    if len(terms) > 2:  # each level becomes a term of its own
        slopes, weights = np.tensordot(weights, slopes, 1), np.eye(count, dtype=np.float32)
    pairs = np.argsort(-np.abs(weights), axis=1)[:, [0, min(len(slopes) - 1, 1)]]
    weights = np.take_along_axis(weights, pairs, 1) * np.array([1, len(slopes) > 1], np.float32)
    order = np.argsort(points.slots)
    by_point = np.ascontiguousarray(slopes.take(order, axis=1).swapaxes(0, 1), np.float32)
    return Slopes(points.slots[order], by_point, pairs.astype(np.uintp), np.ascontiguousarray(weights))


def _among_currents(sea: Sea, levels: Levels, flow: Flow) -> np.ndarray:
    """For each level, where it lies among those of the horizontal current."""
    currents = levels_of(sea.world, "east")
    if currents is None:
        return np.zeros(len(levels), np.float32)
    places = np.interp(levels.usual_depths, currents.usual_depths, np.arange(len(currents)))
    return np.minimum(
        np.arange(len(levels)) if currents is levels else places, flow.frame.shape[1] - 1
    ).astype(np.float32)


@kernel
def _add_descent(
    frame: np.ndarray, member: int, flow: np.ndarray, places: np.ndarray, slopes: Slopes
) -> None:
    slots, terms, pairs, weights = slopes
    for start in range(0, len(slots), _BLOCK):
        points = np.uintp(start), np.uintp(min(start + _BLOCK, len(slots)))
        for level in range(frame.shape[1]):
            upper = np.uintp(places[level])
            way = places[level] % np.float32(1)
            for source, share in ((upper, np.float32(1) - way), (upper + np.uintp(1), way)):
                for each in range(2):
                    term = pairs[level, each]
                    weight = weights[level, each] * share
                    if not weight:
                        continue
                    for point in range(*points):
                        slot = np.uintp(slots[point])
                        descent = _dot_of_two(flow, slot, source, terms, point, term, 0)
                        if terms.shape[2] > 2:
                            descent += _dot_of_two(flow, slot, source, terms, point, term, 2)
                        frame[slot, level, np.uintp(member)] += descent * weight


@inlined
def _dot_of_two(
    flow: np.ndarray, slot: int, level: int, terms: np.ndarray, point: int, term: int, first: int
) -> float:
    return (
        flow[slot, level, first] * terms[point, term, first]
        + flow[slot, level, first + 1] * terms[point, term, first + 1]
    )
