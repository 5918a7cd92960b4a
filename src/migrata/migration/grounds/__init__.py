"""The grounds that fish are to reach, and the way to them by water."""

from collections.abc import Mapping

import numpy as np
import shapely

from migrata.core.geometry import EARTH_RADIUS, wrap_longitude
from migrata.io.shapes import from_ring, read_shapes
from migrata.migration.grounds.grounds import Grounds
from migrata.migration.grounds.nested import NestedGrounds
from migrata.migration.grounds.on_grid import GridGrounds
from migrata.migration.grounds.on_mesh import MeshGrounds
from migrata.migration.scenario.ground import GroundSettings
from migrata.ocean import Mesh, NestedOcean, Ocean

__all__ = ["Grounds", "NestedGrounds", "discs", "ground_shapes", "grounds_in"]
_CORNERS_OF_A_DISC = 48


def ground_shapes(settings: GroundSettings | None) -> dict[str, shapely.Geometry]:
    """Those that are drawn. The grounds round the sites of release are `discs`."""
    if settings is None or settings.radius:
        return {}
    if settings.file:
        return read_shapes(settings.file, settings.name_field)
    rings = settings.polygons or {"ground": settings.polygon or ()}
    return {name: from_ring(ring, f"The ground '{name}'") for name, ring in rings.items()}


def discs(names: list[str], places: np.ndarray, radius: float) -> dict[str, shapely.Geometry]:
    """Round rows of longitude and latitude. Each polygon has the area of its circle."""
    from pyproj import Geod

    turn = 2 * np.pi / _CORNERS_OF_A_DISC
    bearings = np.degrees(np.arange(_CORNERS_OF_A_DISC) * turn)
    rays = np.broadcast_arrays(places[:, :1], places[:, 1:], bearings, radius * np.sqrt(turn / np.sin(turn)))
    lon, lat, bearing, metres = map(np.array, rays)
    lon, lat, _ = Geod(a=EARTH_RADIUS, f=0).fwd(lon, lat, bearing, metres)
    lon = places[:, :1] + wrap_longitude(lon - places[:, :1])
    return dict(zip(names, shapely.polygons(np.stack([lon, lat], axis=-1)), strict=True))


def grounds_in(ocean: Ocean, shapes: Mapping[str, shapely.Geometry]) -> Grounds:
    models = [
        (MeshGrounds if isinstance(model.domain, Mesh) else GridGrounds)(shapes, model)
        for model in ocean.models
    ]
    grounds = NestedGrounds(models, ocean) if isinstance(ocean, NestedOcean) else models[0]
    grounds.check_wet()
    return grounds
