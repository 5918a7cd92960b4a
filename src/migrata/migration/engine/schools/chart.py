"""The fish and the shore in one stereographic plane, where there is no date line and angles are true.

Points are complex, in metres at the plane's centre. A mesh has such a plane already. A grid's touches the
Earth at the north pole, so that it is the same for every part of that grid.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from migrata.core.compiling import inlined, kernel
from migrata.core.geometry import EARTH_RADIUS, unit_vectors
from migrata.migration.engine.schools.shore import Shore, shore_of
from migrata.ocean import Mesh, Ocean
from migrata.ocean.domains.mesh import COAST
from migrata.ocean.domains.triangles import side_ends

DIAMETER = 2 * EARTH_RADIUS
_LONGEST_WALL = 4000.0
"""Metres. A grid's coast is curved in the plane, and a chord this long strays from it by under a metre."""


class Chart(NamedTuple):
    shore: Shore
    pole: complex = 0j  # the north pole
    nodes: np.ndarray = np.zeros((0, 0, 3))  # a grid's, as unit vectors [row, column, 3]

    @classmethod
    def of(cls, ocean: Ocean) -> Self:
        domain = ocean.domain
        if isinstance(domain, Mesh):
            start, end = (
                domain.points[ends[domain.neighbours == COAST]] for ends in side_ends(domain.triangles)
            )
            return cls(shore_of(start, end), complex(domain.plane.project(0, 90)))
        nodes = unit_vectors(domain.lon, domain.lat)
        sea, land = ocean.sea, ocean.land
        if domain.periodic:
            nodes, sea, land = (np.concatenate([each, each[:, :1]], axis=1) for each in (nodes, sea, land))
        return cls(shore_of(*_walls_of_grid(nodes, sea, land, domain.spacing)), nodes=nodes)


def _walls_of_grid(
    nodes: np.ndarray, sea: np.ndarray, land: np.ndarray, spacing: float
) -> tuple[np.ndarray, np.ndarray]:
    """The faces between sea and land, in pieces. A face bends at its middle, so their number is even."""
    pieces = 2 * math.ceil(spacing / 2 / _LONGEST_WALL)
    rows, columns = sea.shape
    sea_node, outward = [], []
    for way in (1, 1j, -1, -1j):
        down, across = 1 + int(way.imag), 1 + int(way.real)
        row, column = np.nonzero(sea & np.pad(land, 1)[down : down + rows, across : across + columns])
        sea_node.append(column + 1j * row)
        outward.append(np.full(len(row), way, complex))
    behind, ways = np.concatenate(sea_node)[:, None], np.concatenate(outward)[:, None]
    along = np.hstack([behind, behind + ways * (0.5 + 1j * np.linspace(-0.5, 0.5, pieces + 1))])
    points = np.empty(along.shape, complex)
    _project(
        nodes, along.real.clip(0, columns - 1).ravel(), along.imag.clip(0, rows - 1).ravel(), points.ravel()
    )
    start, end = points[:, 1:-1], points[:, 2:]
    sea_on_the_left = (np.conj(end - start) * (points[:, :1] - start)).imag > 0
    exists = np.abs(end - start) > 0
    return np.where(sea_on_the_left, start, end)[exists], np.where(sea_on_the_left, end, start)[exists]


@kernel
def _project(nodes: np.ndarray, x: np.ndarray, y: np.ndarray, points: np.ndarray) -> None:
    for index in range(len(points)):
        points[index] = on_chart(nodes, x[index], y[index])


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
