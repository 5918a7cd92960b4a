"""Find the triangles under a block of fish, by stepping from those where they last were."""

import numpy as np

from migrata.core.compiling import kernel
from migrata.core.memory import aligned
from migrata.migration.engine.declarations import number_rows, working
from migrata.migration.engine.planes import Moment, Quads, quads_at
from migrata.migration.engine.tile import ROW, Block
from migrata.migration.engine.vectors.access import address, gather_quads, transposed
from migrata.migration.engine.vectors.lanes import (
    Floats,
    Ints,
    Pointer,
    any_lane,
    float_bits,
    inline,
    splat,
    where,
)
from migrata.migration.grounds.edges import Edges, edges_of, nearest_edge
from migrata.migration.grounds.on_mesh import Shores
from migrata.ocean.domains.triangles import doubled_area, weight_slopes

ORIGIN, SLOPES, NEIGHBOURS, CORNERS, _WIDTH = range(0, 17, 4)
"""A triangle's row of the table, which is one cache line:

- a whole x and y near it, and the weights of its corners 1 and 2 there
- how those two weights change along x and y
- the triangle across each side, or a negative number; and its `room`
- its nodes, and one over its size
"""
_MOST_STEPS = 1000  # among very obtuse triangles a search can go round in circles
_ON_THE_SIDE = 1e-5  # of a weight: rounding can put a point beyond a side from both its triangles
_ROUGHLY = 0.25  # the share of the way to an edge by which `room` may fall short

Weights = tuple[Floats, Floats, Floats]

# Each column of a tile holds a copy of the row of the last triangle that was looked up for it, since the next
# is mostly the same. `held` is that triangle's number plus 1, so that a new tile holds none.
number_rows([*working("held", integer=True), *working(*(f"held_{column}" for column in range(_WIDTH)))])
_COPY = ROW.held_0


def triangle_table(shores: Shores, corners: np.ndarray) -> np.ndarray:
    """`corners` are the triangles' nodes as the planes number them."""
    table, first = aligned(len(corners), _WIDTH), shores.points[shores.triangles[:, 0]]
    origin, slopes = first.round().astype(np.complex64), weight_slopes(shores.points, shores.triangles)[:, 1:]
    table[:, ORIGIN], table[:, ORIGIN + 1] = origin.real, origin.imag
    table[:, ORIGIN + 2 : SLOPES] = (np.conj(slopes) * (origin - first)[:, None]).real
    table[:, SLOPES:NEIGHBOURS:2], table[:, SLOPES + 1 : NEIGHBOURS : 2] = slopes.real, slopes.imag
    table.view(np.int32)[:, NEIGHBOURS : NEIGHBOURS + 3] = shores.neighbours
    table.view(np.int32)[:, CORNERS : CORNERS + 3] = corners
    table[:, NEIGHBOURS + 3] = _room(shores)
    table[:, CORNERS + 3] = doubled_area(shores.points, shores.triangles) ** -0.5
    return table


def _room(shores: Shores) -> np.ndarray:
    """A distance from each triangle within which there is no rim or ground; -1 if it has ground itself."""
    plain = shores.patches == 0
    triangle, side = np.nonzero(
        (shores.neighbours < 0) | (plain[:, None] & ~plain[shores.neighbours.clip(0)])
    )
    start, end = (shores.points[shores.triangles[triangle, (side + turn) % 3]] for turn in (1, 2))
    edges = edges_of(np.column_stack([start.real, start.imag, end.real, end.imag]), np.zeros(len(side)))
    return np.where(plain, _clear_of(edges, shores.points, shores.triangles), -1)


@kernel
def _clear_of(edges: Edges, points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Near triangles follow each other, so one search serves many that are far from any edge."""
    room, searched_from, gap = np.empty(len(triangles)), 0j, 0.0
    for number in range(len(triangles)):
        a, b, c = points[triangles[number, 0]], points[triangles[number, 1]], points[triangles[number, 2]]
        middle = (a + b + c) / 3
        if abs(middle - searched_from) >= _ROUGHLY * gap:
            searched_from, gap = middle, nearest_edge(edges, middle.real, middle.imag, np.inf)[0]
        room[number] = max(
            gap - max(abs(a - searched_from), abs(b - searched_from), abs(c - searched_from)), 0
        )
    return room


@inline
def hold(fish: Block, table: Pointer, triangle: Ints) -> None:
    held = triangle + 1
    if not any_lane((held < fish.held) | (held > fish.held)):
        return
    fish.held = held
    parts = table, address(table, SLOPES), address(table, NEIGHBOURS), address(table, CORNERS)
    quads = gather_quads(parts, triangle * _WIDTH)
    _copy(fish, ORIGIN, quads[0])
    _copy(fish, SLOPES, quads[1])
    _copy(fish, NEIGHBOURS, quads[2])
    _copy(fish, CORNERS, quads[3])


@inline
def _copy(fish: Block, first: int, quads: Quads) -> None:
    row = _COPY + first
    fish[row], fish[row + 1], fish[row + 2], fish[row + 3] = transposed(quads)


@inline
def four(fish: Block, first: int) -> Quads:
    """Four columns of the triangle that is held."""
    row = _COPY + first
    return fish[row], fish[row + 1], fish[row + 2], fish[row + 3]


@inline
def weights_at(fish: Block, x: Floats, y: Floats) -> Weights:
    """Those of its corners, at an offset from the fish's cell. Beyond a side, one is negative."""
    origin = four(fish, ORIGIN)
    slopes = four(fish, SLOPES)
    x, y = (fish.cell_x - origin[0]) + x, (fish.cell_y - origin[1]) + y
    # The brackets leave the compiler one way to fuse these, so that each use rounds alike.
    second = x * slopes[0] + (y * slopes[1] + origin[2])
    third = x * slopes[2] + (y * slopes[3] + origin[3])
    return 1.0 - second - third, second, third


@inline
def search(
    fish: Block, table: Pointer, triangle: Ints, x: Floats, y: Floats, searching: Floats, flats: Moment | None
) -> tuple[Ints, Weights]:
    """In the lanes that are `searching`, keep crossing the side that the point is farthest beyond.

    A search stops short of any `flats` that are dry. It leaves the triangles held.
    """
    hold(fish, table, triangle)
    weights = weights_at(fish, x, y)
    for _ in range(_MOST_STEPS):
        if not any_lane(searching & ((weights[0] < 0.0) | (weights[1] < 0.0) | (weights[2] < 0.0))):
            break
        across, least, following = four(fish, NEIGHBOURS), splat(-_ON_THE_SIDE), triangle
        for side in range(3):
            beyond = searching & (weights[side] < least) & (float_bits(across[side]) >= 0)
            least, following = (
                where(beyond, weights[side], least),
                where(beyond, float_bits(across[side]), following),
            )
        if flats is not None:
            dry = transposed(quads_at(fish, flats, following * 2))[0] > 0.5
            least, following = where(dry, 0.0, least), where(dry, triangle, following)
        if not any_lane(least < -_ON_THE_SIDE):
            break
        triangle = following
        hold(fish, table, triangle)
        weights = weights_at(fish, x, y)
    return triangle, weights
