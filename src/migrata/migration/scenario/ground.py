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
    polygons: dict[str, Ring] | None = None
    file: RelativePath | None = None
    radius: Annotated[Metres, Field(gt=0, le=1e6)] | None = None  # of a ground round each site of release
    name_field: str | None = None
    absorbs: bool = True
    window: Ages | None = None
    stages: Names | None = None
    depth: Band | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        exactly_one(self, "polygon", "polygons", "file", "radius")
        if self.window and self.window.low == self.window.high:
            raise InputError('window needs the first and the last age of settling, such as "20-40 d"')
        return self
