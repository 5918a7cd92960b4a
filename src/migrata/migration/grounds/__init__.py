"""The grounds that fish are to reach, and the way to them by water."""

import shapely

from migrata.io.shapes import from_ring, read_shapes
from migrata.migration.grounds.grounds import Grounds
from migrata.migration.grounds.nested import NestedGrounds
from migrata.migration.grounds.on_grid import GridGrounds
from migrata.migration.grounds.on_mesh import MeshGrounds
from migrata.migration.scenario.scenario import GroundSettings
from migrata.ocean import Mesh, NestedOcean, Ocean

__all__ = ["Grounds", "NestedGrounds", "ground_shapes", "read_grounds"]


def ground_shapes(settings: GroundSettings | None) -> dict[str, shapely.Geometry]:
    if settings is None:
        return {}
    if settings.file:
        return read_shapes(settings.file, settings.name_field)
    rings = settings.polygons or {"ground": settings.polygon or ()}
    return {name: from_ring(ring, f"The ground '{name}'") for name, ring in rings.items()}


def read_grounds(settings: GroundSettings | None, ocean: Ocean) -> Grounds:
    shapes = ground_shapes(settings)
    models = [
        (MeshGrounds if isinstance(model.domain, Mesh) else GridGrounds)(shapes, model)
        for model in ocean.models
    ]
    grounds = NestedGrounds(models, ocean) if isinstance(ocean, NestedOcean) else models[0]
    grounds.check_wet()
    return grounds
