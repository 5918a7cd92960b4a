"""A scenario's `[ground]` table."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from migrata.core.errors import InputError
from migrata.core.settings import Metres, RelativePath, Settings
from migrata.migration.scenario.values import Ages, Band, Ring, exactly_one

Names = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    Field(min_length=1),
]


class GroundSettings(Settings):
    polygon: Ring | None = None
    """The corners of one ground, in order. It may overlap land."""
    polygons: dict[str, Ring] | None = None
    """A table of named polygons."""
    file: RelativePath | None = None
    """A GeoJSON file, shapefile or GeoPackage of polygons, in any projection."""
    radius: Annotated[Metres, Field(gt=0, le=1e6)] | None = None
    """A length such as `"200 m"`. It makes a round ground about each site of release, with the site's
    name."""
    name_field: str | None = None
    """The attribute that names each polygon of the `file`, if it is not `name`."""
    absorbs: bool = True
    """With `false`, animals pass through, and the run measures each ground's [exposure](lice.md#exposure) to
    them."""
    window: Ages | None = None
    """The ages at which an animal can settle, or counts toward exposure, such as `"20-60 d"`."""
    stages: Names | None = None
    """The names of the stages in which it does. By default that is the last stage, or those with
    `settles`."""
    depth: Band | None = None
    """The depths at which it does, such as `"0-5 m"`."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        exactly_one(self, "polygon", "polygons", "file", "radius")
        if self.window and self.window.low == self.window.high:
            raise InputError('window needs the first and the last age of settling, such as "20-40 d"')
        return self
