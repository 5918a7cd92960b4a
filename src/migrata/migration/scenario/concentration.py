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
    """The period over which each map is a mean, which is a whole number of steps. By default it is whole
    days, for up to 60 maps."""
    depth: Band | None = None
    """The band of depth to count, such as `"0-2 m"`, if not all."""
    by_source: bool = False
    """Whether to keep each site's animals apart."""
    cell: Cell | None = None
    """For a grid of your own in place of the ocean's cells, a length such as `"200 m"`, or degrees of
    longitude and latitude such as `[0.02, 0.01]`."""
    box: Region | None = None
    """That grid's extent, as `{ lon = [4, 6], lat = [60, 61] }`, if not the whole ocean."""
    projection: str | None = None
    """That grid's projection, such as `"EPSG:32633"`, if it is not in degrees."""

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
