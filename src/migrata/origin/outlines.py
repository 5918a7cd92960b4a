"""Areas of the Earth: a box, a polygon, or the shapes in a GIS file."""

from pathlib import Path
from typing import Self

import numpy as np
import shapely
from pydantic import Field, model_validator

from migrata.errors import InputError, suggestion
from migrata.settings import RelativePath, Settings


class Outline(Settings):
    """One of `box` (west, south, east, north), `polygon` (corners as lon, lat) or `file`, in degrees."""

    box: tuple[float, float, float, float] | None = None
    polygon: list[tuple[float, float]] | None = Field(None, min_length=3)
    file: RelativePath | None = None

    @model_validator(mode="after")
    def _is_one_area(self) -> Self:
        if sum(given is not None for given in (self.box, self.polygon, self.file)) != 1:
            raise InputError("give exactly one of box, polygon and file")
        if self.box and not (-90 <= self.box[1] < self.box[3] <= 90 and 0 < self.box[2] - self.box[0] <= 360):
            raise InputError("box is [west, south, east, north]; across the date line, write east as 190")
        if self.polygon and not shapely.Polygon(self.polygon).is_valid:
            raise InputError("the polygon crosses itself; list its corners in order, as [lon, lat]")
        return self

    def shape(self) -> shapely.Geometry:
        if self.file:
            return shapely.union_all(list(read_shapes(self.file).values()))
        return shapely.box(*self.box) if self.box else shapely.Polygon(self.polygon)


def contains(shape: shapely.Geometry, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """Which positions lie in a shape or on its edge, whichever way either counts longitude."""
    west = shape.bounds[0]
    shapely.prepare(shape)
    return shapely.intersects_xy(shape, lon - 360 * np.floor((lon - west) / 360), lat)


def read_shapes(path: Path, name: str | None = None) -> dict[str, shapely.Geometry]:
    """The polygons of a GIS file in longitude and latitude, merged by their attribute `name`."""
    import pyogrio
    import pyproj

    if not path.exists():
        raise InputError(f"{path}: no such file. Check the path.")
    try:
        meta, _, geometry, attributes = pyogrio.raw.read(path)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(f"{path} cannot be read as shapes: {error} Save it as GeoJSON.") from None
    shapes = shapely.from_wkb(geometry if geometry is not None else [])
    if not len(shapes) or (shapely.get_dimensions(shapes) != 2).any():
        raise InputError(f"{path} must hold polygons, and nothing else. Remove any points and lines.")
    if meta["crs"] is None:
        raise InputError(f"{path} has no coordinate system. Assign one in a GIS, and save it again.")
    to_degrees = pyproj.Transformer.from_crs(meta["crs"], "EPSG:4326", always_xy=True)
    shapes = shapely.make_valid(
        shapely.transform(shapes, lambda xy: np.column_stack(to_degrees.transform(*xy.T)))
    )
    fields = {field.casefold(): values for field, values in zip(meta["fields"], attributes, strict=True)}
    if name and name not in fields:
        raise InputError(f"{path} has no attribute '{name}' to name its polygons. {suggestion(name, fields)}")
    labels = fields[name].astype(str) if name else np.full(len(shapes), "all")
    return {str(label): shapely.union_all(shapes[labels == label]) for label in np.unique(labels)}
