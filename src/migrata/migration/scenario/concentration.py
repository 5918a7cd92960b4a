"""A scenario's `output.concentration`: an interval, or a table."""

from typing import Annotated, Any, Self

from pydantic import PlainSerializer, PlainValidator, model_validator

from migrata.core import units
from migrata.core.errors import InputError
from migrata.core.settings import Settings
from migrata.migration.scenario.values import Band, Interval
from migrata.ocean.settings import Region


def _cell(given: Any) -> float | tuple[float, float]:
    if isinstance(given, list | tuple):
        if len(given) == 2 and all(type(side) in (int, float) and 0 < side <= 90 for side in given):
            return float(given[0]), float(given[1])
    elif (metres := units.quantity(given, "m")) > 0:
        return metres
    raise InputError(f'{given!r} is neither a length, such as "200 m", nor degrees, such as [0.02, 0.01]')


Cell = Annotated[
    float | tuple[float, float],
    PlainValidator(_cell),
    PlainSerializer(lambda cell: f"{cell!r} m" if isinstance(cell, float) else list(cell)),
]


class ConcentrationSettings(Settings):
    every: Interval = None
    depth: Band | None = None
    by_source: bool = False
    cell: Cell | None = None  # metres, or degrees of longitude and of latitude
    box: Region | None = None
    projection: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _or_an_interval(cls, given: Any) -> Any:
        return given if isinstance(given, dict | cls) else {"every": given}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.box or self.projection) and not self.cell:
            raise InputError('box and projection belong to a grid of your own. Add its cell, such as "200 m"')
        if self.projection and isinstance(self.cell, tuple):
            raise InputError('in a projection, give cell as a length, such as "200 m"')
        return self
