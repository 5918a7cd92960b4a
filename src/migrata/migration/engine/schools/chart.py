"""The fish and the shore in one stereographic plane, where there is no date line and angles are true.

Points are complex, in metres at the plane's centre. A mesh has such a plane already. A grid's touches the
Earth at the north pole, so that it is the same for every part of that grid.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from migrata.core.compiling import inlined, kernel
from migrata.core.geometry import EARTH_RADIUS, unit_vectors
from migrata.migration.grounds.edges import Edges, edges_of
from migrata.ocean import Mesh, Ocean
from migrata.ocean.domains.mesh import COAST
from migrata.ocean.domains.triangles import side_ends

DIAMETER = 2 * EARTH_RADIUS
# A grid's straight lines curve in the plane. Chords of so many metres stray by less than fish keep off.
_LONGEST_WALL = 4000.0
_LONGEST_OF_SHORELINE = 250.0


class Chart(NamedTuple):
    walls: Edges  # each with the sea on its left
    pole: complex  # the north pole
    nodes: np.ndarray  # a grid's, as unit vectors [row, column, 3]; a mesh has none

    @classmethod
    def of(cls, ocean: Ocean) -> Self:
        domain = ocean.domain
        if isinstance(domain, Mesh):
            nodes = np.zeros((0, 0, 3))
            pole = complex(domain.plane.project(0, 90))
            coast = domain.points[np.stack(side_ends(domain.triangles), axis=-1)[domain.neighbours == COAST]]
        else:
            parts = unit_vectors(domain.lon, domain.lat), ocean.water, ocean.land & ~ocean.water
            nodes, water, land = (
                np.hstack([each, each[:, :1]]) if domain.periodic else each for each in parts
            )
            pole = 0j
            coast = _walls_of_grid(nodes, water, land, domain.spacing)
        ends = np.vstack([coast, _walls_of_shoreline(nodes, ocean)]).view(float)
        return cls(edges_of(ends, np.zeros(len(ends))), pole, nodes)


def _walls_of_shoreline(nodes: np.ndarray, ocean: Ocean) -> np.ndarray:
    """[wall, start or end]. A line may have sea on either side, so each edge gives two."""
    if not ocean.shoreline:
        return np.zeros((0, 2), complex)
    ends = np.column_stack([ocean.shoreline.starts, ocean.shoreline.ends])
    lengths = np.abs(np.diff(_projected(nodes, ends)))[:, 0]
    pieces = np.ceil(lengths / _LONGEST_OF_SHORELINE).astype(int)
    edge = np.arange(len(ends)).repeat(pieces)
    rank = np.arange(len(edge)) - (np.cumsum(pieces) - pieces)[edge]
    ways = (rank[:, None] + [0, 1]) / pieces[edge, None]
    walls = _projected(nodes, ends[edge, :1] * (1 - ways) + ends[edge, 1:] * ways)
    return np.vstack([walls, walls[:, ::-1]])


def _walls_of_grid(nodes: np.ndarray, sea: np.ndarray, land: np.ndarray, spacing: float) -> np.ndarray:
    """The same of the faces between sea and land. A face bends at its middle, so its pieces are even."""
    pieces = 2 * math.ceil(spacing / 2 / _LONGEST_WALL)
    rows, columns = sea.shape
    sea_node = []
    outward = []
    for way in (1, 1j, -1, -1j):
        down, across = 1 + int(way.imag), 1 + int(way.real)
        row, column = np.nonzero(sea & np.pad(land, 1)[down : down + rows, across : across + columns])
        sea_node.append(column + 1j * row)
        outward.append(np.full(len(row), way, complex))
    behind = np.concatenate(sea_node)[:, None]
    ways = np.concatenate(outward)[:, None]
    along = np.hstack([behind, behind + ways * (0.5 + 1j * np.linspace(-0.5, 0.5, pieces + 1))])
    points = _projected(nodes, along.real.clip(0, columns - 1) + 1j * along.imag.clip(0, rows - 1))
    start, end = points[:, 1:-1], points[:, 2:]
    sea_on_the_left = (np.conj(end - start) * (points[:, :1] - start)).imag > 0
    walls = np.where(sea_on_the_left[..., None], np.dstack([start, end]), np.dstack([end, start]))
    return walls[np.abs(end - start) > 0]


@kernel
def _projected(nodes: np.ndarray, places: np.ndarray) -> np.ndarray:
    points = np.empty_like(places)
    for index, place in np.ndenumerate(places):
        points[index] = on_chart(nodes, place.real, place.imag)
    return points


@inlined
def on_chart(nodes: np.ndarray, x: float, y: float) -> complex:
    """A place in the domain's own coordinates."""
    if not len(nodes):
        return complex(x, y)
    column = max(min(int(x), nodes.shape[1] - 2), 0)
    row = max(min(int(y), nodes.shape[0] - 2), 0)
    corners = np.uint64(row), np.uint64(row + 1), np.uint64(column), np.uint64(column + 1)
    first = _bilinear(nodes, corners, 0, x - column, y - row)
    second = _bilinear(nodes, corners, 1, x - column, y - row)
    third = _bilinear(nodes, corners, 2, x - column, y - row)
    length = (first * first + second * second + third * third + 1) / 2  # the root of a number near 1
    scale = DIAMETER / (length + third)
    return complex(first * scale, second * scale)


@inlined
def _bilinear(nodes: np.ndarray, corners: tuple[Any, ...], axis: int, across: float, up: float) -> float:
    """`corners` are unsigned, which spares the test for an index that counts from the end."""
    lower, upper, left, right = corners
    start = nodes[lower, left, axis] + (nodes[upper, left, axis] - nodes[lower, left, axis]) * up
    end = nodes[lower, right, axis] + (nodes[upper, right, axis] - nodes[lower, right, axis]) * up
    return start + (end - start) * across
