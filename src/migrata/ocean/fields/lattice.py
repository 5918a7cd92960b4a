"""A mesh's fields on a lattice, for whatever needs rows and columns."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from migrata.core.geometry import EARTH_RADIUS
from migrata.ocean.domains.mesh import Mesh
from migrata.ocean.fields.coast import Filler
from migrata.ocean.fields.field import Contents, Field
from migrata.ocean.fields.moved import Moved, Mover

_FEWEST_NODES, _MOST_NODES = 40_000, 250_000
_MARGIN = 1.5  # nodes beyond the mesh, so that a coast at its edge has land behind it


def on_lattice(contents: Contents, spacing: float | None) -> Contents:
    """`spacing` is in metres. By default it is half the mesh's, within limits on the lattice's size."""
    import pyproj

    from migrata.ocean.domains.projected import ProjectedGrid

    mesh = contents.domain
    assert isinstance(mesh, Mesh)
    sides = mesh.points.real[mesh.used], mesh.points.imag[mesh.used]
    finest, coarsest = np.sqrt(np.ptp(sides[0]) * np.ptp(sides[1]) / np.array([_MOST_NODES, _FEWEST_NODES]))
    step = spacing or np.clip(mesh.spacing / 2, finest, coarsest)
    x, y = (np.arange(side.min() - _MARGIN * step, side.max() + (_MARGIN + 1) * step, step) for side in sides)
    lon, lat = mesh.to_lonlat(0, 0)
    grid = ProjectedGrid(x, y, pyproj.CRS(proj="stere", lon_0=float(lon), lat_0=float(lat), R=EARTH_RADIUS))
    cells = mesh.cell_at(*np.meshgrid(x, y))
    interpolate = mesh.interpolator(*np.meshgrid(x, y))
    sea = (cells >= 0) & contents.sea[cells]
    mover = Mover(lambda values: interpolate(contents.fill(values)), "resampled")
    fields: dict[str, Field] = {name: Moved(field, mover) for name, field in contents.fields.items()}
    if contents.faces and "east" in contents.faces.fields:  # as fish feel them on the mesh
        by_face = Mover(contents.faces.domain.interpolator(*np.meshgrid(x, y)), "resampled")
        fields |= {name: Moved(contents.faces.fields[name], by_face) for name in ("east", "north")}
    return replace(
        contents,
        domain=grid,
        land=mesh.beyond_coast(grid.lon, grid.lat),
        sea=sea,
        fill=Filler(sea, False),
        fields=fields,
        dry=Moved(contents.dry, mover) if contents.dry else None,
        wet_depth=partial(_moved_depth, mover, contents.wet_depth) if contents.wet_depth else None,
        deep_sea=None,
        faces=None,
        c_grid=None,
    )


def _moved_depth(mover: Mover, depth: Callable[[], np.ndarray]) -> np.ndarray:
    return mover(depth())
