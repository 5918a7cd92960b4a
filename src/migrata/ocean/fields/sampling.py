"""Fields at some positions, as animals feel them there."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from migrata.ocean.domains.grid import Grid
from migrata.ocean.fields.c_grid import within_cell
from migrata.ocean.fields.coast import Filler
from migrata.ocean.fields.columns import sigma_levels
from migrata.ocean.fields.field import Contents, Weights, blend
from migrata.ocean.fields.levels import Layers
from migrata.ocean.fields.selection import Selection

Place = tuple[np.ndarray, np.ndarray]
"""The domain's own x and y."""


def sample_grid(contents: Contents, name: str, weights: Weights, layers: Layers, place: Place) -> np.ndarray:
    return contents.domain.interpolator(*place)(_at_nodes(contents, name, weights, layers))


def _at_nodes(contents: Contents, name: str, weights: Weights, layers: Layers) -> np.ndarray:
    values = np.where(contents.land, np.nan, blend(contents.fields[name], weights, layers)[0])
    fill = contents.fill
    return fill(values, inland=False) if isinstance(fill, Filler) else fill(values)


def sample_grid_currents(
    contents: Contents,
    weights: Weights,
    layers: Layers,
    place: Place,
    surface: np.ndarray | None,
    rides: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """East and north. Animals move in the grid's indices, so that is where currents are interpolated.

    With a `surface`, the one depth in `layers` is an animal's own. It `rides` the levels if the run has a
    vertical current.
    """
    grid = contents.domain
    assert isinstance(grid, Grid)
    interpolate = grid.interpolator(*place)
    jacobian = np.moveaxis(grid.jacobian, (-2, -1), (0, 1))
    if contents.c_grid:
        dx, dy = _across_faces(contents, weights, layers, place, surface, rides)
    else:
        east, north = map(partial(_at_nodes, contents, weights=weights, layers=layers), ("east", "north"))
        dx, dy = interpolate(jacobian[:, 0] * east + jacobian[:, 1] * north)
    (a, b), (c, d) = interpolate(jacobian)
    area = a * d - b * c
    return (d * dx - b * dy) / area, (a * dy - c * dx) / area


def _across_faces(
    contents: Contents,
    weights: Weights,
    layers: Layers,
    place: Place,
    surface: np.ndarray | None,
    rides: bool,
) -> list[np.ndarray]:
    c_grid, grid = contents.c_grid, contents.domain
    assert c_grid is not None
    x, y = (np.ravel(axis) for axis in place)
    cells = Selection(grid.cell_at(x, y).clip(0), grid.shape)
    if surface is None or not c_grid.levels:
        flows = within_cell(c_grid.rates(weights, layers, cells), x, y)
        return [flow[0].reshape(place[0].shape) for flow in flows]
    interpolate = grid.interpolator(x, y)
    here = c_grid.levels.moved(lambda terms: np.nan_to_num(interpolate(contents.fill(terms))))
    height = np.nan_to_num(interpolate(surface))
    rates = c_grid.rates(weights, here.count(layers, height), cells, surface if rides else None)
    return [here.reduce(flow, layers, height)[0].reshape(place[0].shape) for flow in within_cell(rates, x, y)]


def sample_mesh(
    contents: Contents,
    name: str,
    weights: Weights,
    layers: Layers,
    place: Place,
    known: Mapping[str, np.ndarray],
) -> np.ndarray:
    """From the field's own nodes or faces, level by level and then in depth.

    The floor can fall far within one triangle, so the levels' depths are those at the `place` itself, by the
    floor and surface already `known` there.
    """
    own = contents.faces if contents.faces and name in contents.faces.fields else contents
    field = own.fields[name]
    shape = place[0].shape
    interpolate = own.domain.interpolator(place[0].ravel(), place[1].ravel())
    levels = field.levels
    if (
        isinstance(layers, int)
        or not levels
        or levels.calm_depth() is None
        or levels.reach < np.inf
        or "floor" not in known
    ):
        return interpolate(own.fill(blend(field, weights, layers)))[0].reshape(shape)
    water = np.nan_to_num(known["floor"]) + np.nan_to_num(known.get("surface", 0))
    here = sigma_levels(np.nan_to_num(interpolate(levels.depths)), water.ravel())
    return here.reduce(interpolate(own.fill(blend(field, weights, len(levels)))), layers)[0].reshape(shape)
