"""A horizontal diffusivity K at the nodes, and how finely a random walk must follow it there.

It is the files', or that of Smagorinsky (1963) in the form that ROMS gives it: C A sqrt(ux^2 + vy^2 +
(uy + vx)^2 / 2), where A is the area of a node's cell. Gradients are taken along the model's own levels.
"""

import math
from typing import NamedTuple

import numpy as np

from migrata.core.compiling import kernel
from migrata.core.geometry import EARTH_RADIUS
from migrata.migration.engine.frames import Filling, Shape, put
from migrata.migration.engine.levels import layers_of, levels_of
from migrata.migration.engine.planes import Plane, changing_plane
from migrata.migration.engine.step import Step
from migrata.ocean import Mesh, Ocean, Selection
from migrata.ocean.fields.levels import Layers
from migrata.ocean.fields.selection import distinct

MOST_CELLS, MOST_CHANGE = 0.25, 0.3
"""A kick's standard deviation may cross this share of a cell, and K may change by this share over it."""
_NEAR_NOTHING = 0.05  # of the change in K across a cell: added to K, so that moves stay finite where it is 0
_IN_LINE = 0.01  # neighbours that lie this nearly in a line, as in a channel, show only the gradient along it


class _Pairs(NamedTuple):
    """Each of some nodes with each of its neighbours at sea. Vectors are east + i north."""

    own: np.ndarray  # [node]: its place among the values that are read, or -1 off the sea
    firsts: np.ndarray  # [node]: where its pairs start
    other: np.ndarray  # [pair]: the neighbour's place among those values
    metres: np.ndarray  # to the neighbour
    turns: np.ndarray  # its east, as seen from the node
    weights: np.ndarray  # of the difference from it, in the gradient times the cell's area


def levels_like(step: Step) -> str:
    """The field on whose levels the diffusivity lies."""
    return "horizontal_diffusivity" if step.scenario.transport.diffusivity == "files" else "east"


def diffusivity_plane(step: Step) -> Plane:
    """K in m2/s, and the kicks a second that resolve it."""
    ocean = step.world.ocean
    field = levels_like(step)
    levels = levels_of(step.world, field)
    coefficient = step.scenario.transport.smagorinsky

    def fill(filling: Filling) -> None:
        at, slots = filling.part.nodes
        around, pairs = _with_neighbours(ocean, at)
        layers = layers_of(levels, filling)
        if field == "east":
            values = _deformation(ocean, filling.record, around, layers) * np.float32(coefficient)
        else:
            values = np.maximum(ocean.read_at(field, filling.record, around, layers), 0, order="C")
        for member, part in enumerate(_with_kicks(values, pairs)):
            put(filling.frame, slots, member, ocean.fill_at(part, at))

    shape = Shape(step.domain.nodes, len(levels) if levels else 1)
    return changing_plane(step, ("diffusivity", field, coefficient), fill, shape)


def _deformation(ocean: Ocean, record: int, at: Selection, layers: Layers | None) -> np.ndarray:
    """[level, node]: its rate, times the cell's area."""
    around, pairs = _with_neighbours(ocean, at)
    east, north = (ocean.read_at(name, record, around, layers) for name in ("east", "north"))
    return _deformation_of(np.ascontiguousarray(east), np.ascontiguousarray(north), pairs)


def _with_neighbours(ocean: Ocean, at: Selection) -> tuple[Selection, _Pairs]:
    """The sea nodes among these and beside them."""
    return at.plan("neighbours at sea", lambda: _pairs(ocean, at.flat))


def _neighbours(ocean: Ocean, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair, the place of the first among `nodes`, in order; and the second."""
    domain = ocean.domain
    if isinstance(domain, Mesh):
        return (domain.shares[nodes] @ domain.shares.T).sorted_indices().nonzero()
    rows, columns = np.unravel_index(nodes[:, None], domain.shape)
    beside = rows + np.array([0, 0, -1, 1]), columns + np.array([-1, 1, 0, 0])
    others = np.ravel_multi_index(beside, domain.shape, ("clip", "wrap" if domain.periodic else "clip"))
    return np.arange(len(nodes)).repeat(4), others.ravel()


def _pairs(ocean: Ocean, nodes: np.ndarray) -> tuple[Selection, _Pairs]:
    domain = ocean.domain
    at_sea = ocean.sea.flat[nodes]
    place, other = _neighbours(ocean, nodes)
    paired = at_sea[place] & ocean.sea.flat[other] & (nodes[place] != other)
    place, other = place[paired], other[paired]

    apart = np.radians(domain.lon.flat[other] - domain.lon.flat[nodes[place]])
    here = np.radians(domain.lat.flat[nodes[place]])
    there = np.radians(domain.lat.flat[other])
    north = np.cos(here) * np.sin(there) - np.sin(here) * np.cos(there) * np.cos(apart)
    offsets = EARTH_RADIUS * (np.cos(there) * np.sin(apart) + 1j * north)
    metres = np.maximum(np.abs(offsets), 1)  # nodes may coincide, as on a pole
    turns = np.exp(1j * np.arctan2(np.sin(here) * np.sin(apart), np.cos(apart)))
    weights = _least_squares(place, offsets / metres) / metres * domain.cell_area.flat[nodes[place]]

    around, places = distinct(np.r_[other, nodes[at_sea]], ocean.sea.size)
    own = np.full(len(nodes), -1)
    own[at_sea] = places[len(other) :]
    return Selection(around, domain.shape), _Pairs(
        own,
        np.searchsorted(place, np.arange(len(nodes) + 1)),
        places[: len(other)],
        metres.astype(np.float32),
        turns.astype(np.complex64),
        weights.astype(np.complex64),
    )


def _least_squares(place: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """The weight of the slope toward each neighbour, in the gradient that best fits them all."""
    x, y = directions.real, directions.imag
    xx, xy, yy = (np.bincount(place, product)[place] for product in (x * x, x * y, y * y))
    trace = np.maximum(xx + yy, 1)
    determinant = xx * yy - xy * xy
    in_line = determinant < _IN_LINE * trace**2
    solved = (yy * x - xy * y + 1j * (xx * y - xy * x)) / np.where(in_line, 1, determinant)
    return np.where(in_line, directions / trace, solved)


@kernel
def _deformation_of(east: np.ndarray, north: np.ndarray, pairs: _Pairs) -> np.ndarray:
    """A neighbour in a hole is left out."""
    values = np.empty((len(east), len(pairs.own)), np.float32)
    for level in range(len(east)):
        u, v = east[level], north[level]
        for node, own in enumerate(pairs.own):
            of_u = of_v = np.complex64(0)
            for pair in range(pairs.firsts[node], pairs.firsts[node + 1]):
                other = pairs.other[pair]
                change = complex(u[other], v[other]) * pairs.turns[pair] - complex(u[own], v[own])
                if change == change:
                    of_u += pairs.weights[pair] * change.real
                    of_v += pairs.weights[pair] * change.imag
            values[level, node] = math.sqrt(of_u.real**2 + of_v.imag**2 + (of_u.imag + of_v.real) ** 2 / 2)
    return values


@kernel
def _with_kicks(values: np.ndarray, pairs: _Pairs) -> np.ndarray:
    """[2, level, node]: K, and the most kicks a second that the way to any neighbour needs."""
    found = np.zeros((2, len(values), len(pairs.own)), np.float32)
    for level in range(len(values)):
        for node, own in enumerate(pairs.own):
            here = values[level, own] if own >= 0 else np.float32(0)
            most = 0.0
            for pair in range(pairs.firsts[node], pairs.firsts[node + 1]):
                there = values[level, pairs.other[pair]]
                change = abs(there - here)
                by_change = change * change / (min(here, there) + change * _NEAR_NOTHING + 1e-20)
                kicks = 2 * max(max(here, there) / MOST_CELLS**2, by_change / MOST_CHANGE**2)
                if kicks > most * pairs.metres[pair] ** 2:
                    most = kicks / pairs.metres[pair] ** 2
            found[0, level, node] = here
            found[1, level, node] = most
    return found
