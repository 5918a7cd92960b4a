"""Areas of the Earth: a box, a polygon, or the shapes in a GIS file."""

from typing import Self

import numpy as np
import shapely
from pydantic import Field, model_validator

from migrata.core.errors import InputError
from migrata.core.settings import RelativePath, Settings
from migrata.io.shapes import from_ring, read_shapes


class Outline(Settings):
    """One of `box` (west, south, east, north), `polygon` (corners as lon, lat) or `file`, in degrees."""

    box: tuple[float, float, float, float] | None = None
    """West, south, east and north."""
    polygon: list[tuple[float, float]] | None = Field(None, min_length=3)
    """Corners, as longitude and latitude."""
    file: RelativePath | None = None
    """A file of polygons."""

    @model_validator(mode="after")
    def _is_one_area(self) -> Self:
        if sum(given is not None for given in (self.box, self.polygon, self.file)) != 1:
            raise InputError("give exactly one of box, polygon and file")
        if self.box and not (-90 <= self.box[1] < self.box[3] <= 90 and 0 < self.box[2] - self.box[0] <= 360):
            raise InputError("box is [west, south, east, north]; across the date line, write east as 190")
        if self.polygon:
            self.shape()
        return self

    def shape(self) -> shapely.Geometry:
        if self.file:
            return shapely.union_all(list(read_shapes(self.file, repair=True).values()))
        return shapely.box(*self.box) if self.box else from_ring(self.polygon or (), "The polygon")


def contains(shape: shapely.Geometry, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """Which positions lie in a shape or on its edge, whichever way either counts longitude."""
    west = shape.bounds[0]
    shapely.prepare(shape)
    return shapely.intersects_xy(shape, lon - 360 * np.floor((lon - west) / 360), lat)
