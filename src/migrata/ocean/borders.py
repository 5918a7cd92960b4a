"""Where one of several nested models ends and another begins.

Points in a domain's own coordinates are complex numbers.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from migrata.ocean.domains.mesh import COAST, Mesh
from migrata.ocean.ocean import Ocean

_BESIDE = 0.02  # of a side's length: how far from it the water on either hand is looked at
_ALONG = np.array([0.5, 0.02, 0.25, 0.75, 0.98])[:, None]


class NestEdge(NamedTuple):
    """The sides of the cells at which a nest ends. Places are [longitude or latitude, side].

    `inner` and `outer` lie just beside the middle of each, in the models `within` and `beyond`; -1 is none.
    """

    starts: np.ndarray
    ends: np.ndarray
    inner: np.ndarray
    outer: np.ndarray
    within: np.ndarray
    beyond: np.ndarray
    is_coast: np.ndarray  # a mesh's own, which no animal crosses from within
    sea_within: np.ndarray  # anywhere along the side
    land_beyond: np.ndarray  # anywhere along that sea

    def only(self, chosen: np.ndarray) -> "NestEdge":
        return NestEdge(*(each[..., chosen] for each in self))


class Borders(NamedTuple):
    """Sides in one model's coordinates. The model lies to their right."""

    starts: np.ndarray
    ends: np.ndarray
    walls: np.ndarray  # there is land across it
    entries: np.ndarray  # into a finer model; the others are the model's own rim


def borders_of(model: Ocean, number: int, rims: dict[int, NestEdge]) -> Borders:
    found = []
    for nest, rim in rims.items():
        if nest == number:
            rim = rim.only((rim.within == number) & rim.sea_within & ~rim.is_coast)
            found.append(_borders(model, rim, rim.land_beyond, False))
        elif nest > number:
            rim = rim.only(rim.beyond == number)
            found.append(_borders(model, rim, ~rim.sea_within, True))
    return Borders(*map(np.concatenate, zip(*found, strict=True)))


def points_in(model: Ocean, places: np.ndarray) -> np.ndarray:
    """NaN off a grid. A mesh's plane goes on beyond its rim."""
    if isinstance(model.domain, Mesh):
        return model.domain.plane.project(*places)
    x, y = model.place(*places)
    return x + 1j * y


def _borders(model: Ocean, rim: NestEdge, walls: np.ndarray, entries: bool) -> Borders:
    starts = points_in(model, rim.starts)
    ends = points_in(model, rim.ends)
    # A model's own rim is turned by its inner side, since its outer one has no coordinates.
    inner = points_in(model, rim.inner)
    turned = (((inner - starts) * np.conj(ends - starts)).imag > 0) != entries
    starts, ends = np.where(turned, ends, starts), np.where(turned, starts, ends)
    lengths = np.abs(ends - starts)
    kept = np.isfinite(inner) & (lengths > 0)
    laps = np.zeros((1, 1))
    if not isinstance(model.domain, Mesh):
        kept &= lengths < max(model.domain.shape) / 2 if model.whole_domain.periodic else True
        laps = np.array([[-1], [0], [1]]) * model.domain.shape[1] if model.domain.periodic else laps
    walls = np.tile(walls[kept], len(laps))
    return Borders(
        (starts[kept] + laps).ravel(), (ends[kept] + laps).ravel(), walls, np.full(len(walls), entries)
    )


def rim_of(model: Ocean, number: int, holder: Callable[..., tuple[np.ndarray, np.ndarray]]) -> NestEdge:
    """`holder` is that of the `NestedOcean` in which the model has this number."""
    starts, ends, is_coast = _mesh_sides(model) if isinstance(model.domain, Mesh) else _grid_sides(model)

    def places(points: np.ndarray) -> np.ndarray:
        return np.array(model.domain.to_lonlat(points.real, points.imag))

    along = ends - starts
    inner = places(starts + along * (_ALONG + _BESIDE * 1j))
    outer = places(starts + along * (_ALONG - _BESIDE * 1j))
    within, sea_within = holder(*inner)
    beyond, sea_beyond = holder(*outer, without=number)
    land_beyond = ((beyond >= 0) & ~sea_beyond & sea_within).any(axis=0)
    middles = inner[:, 0], outer[:, 0], within[0], beyond[0]
    return NestEdge(places(starts), places(ends), *middles, is_coast, sea_within.max(axis=0), land_beyond)


def _mesh_sides(model: Ocean) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their starts and ends, with the mesh to their left; and which are coast."""
    mesh = model.domain
    assert isinstance(mesh, Mesh)
    known = model.sea[mesh.triangles].all(axis=1)
    chosen = known[:, None] & ((mesh.neighbours < 0) | ~known[mesh.neighbours.clip(0)])
    starts, ends = mesh.sides(chosen)
    return mesh.points[starts], mesh.points[ends], mesh.neighbours[chosen] == COAST


def _grid_sides(model: Ocean) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same of a grid, which ends at its outer nodes and at any cells without data."""
    known = model.sea | model.land
    rows, columns = known.shape
    padded = np.pad(known, 1)
    if model.domain.periodic:
        padded[:, [0, -1]] = padded[:, [-2, 1]]
    corners = []
    for outward in (1, 1j, -1, -1j):
        beyond = np.roll(padded, (-int(outward.imag), -int(outward.real)), axis=(0, 1))[1:-1, 1:-1]
        y, x = np.nonzero(known & ~beyond)
        corners.append(x + 1j * y + outward * np.array([[0.5 - 0.5j], [0.5 + 0.5j]]))
    points = np.hstack(corners)
    x = points.real if model.domain.periodic else points.real.clip(0, columns - 1)
    starts, ends = x + 1j * points.imag.clip(0, rows - 1)
    return starts, ends, np.zeros(len(starts), bool)
