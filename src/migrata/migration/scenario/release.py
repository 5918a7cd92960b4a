"""A scenario's `[release]` table."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from migrata.core.errors import InputError
from migrata.core.settings import Metres, RelativePath, Settings, UtcTime, with_unit
from migrata.io.tables import TableOptions
from migrata.migration.scenario.values import AgesOrDegreeDays, Lengths, Position, Ring, exactly_one, rate_in


class Wave(Settings):
    time: UtcTime
    """When these animals start."""
    share: float = Field(gt=0, le=1)
    """Their share of each site's animals."""


class ReleaseSettings(TableOptions):
    points: tuple[Position, ...] | None = None
    """A list of positions, each of which is a site."""
    file: RelativePath | None = None
    """A [table](files.md#tables) with `lon` and `lat` and, if wanted, `time`, `site`, `count`, `depth` and
    `weight`. Without `site`, up to 100 distinct positions are each a site, and more are one site together."""
    polygon: Ring | None = None
    """The corners of an area. Animals are spread evenly over its sea."""
    areas: RelativePath | None = None
    """A GeoJSON file, shapefile or GeoPackage of such areas, each of which is a site."""
    map: RelativePath | None = None
    """A [map of probability](joins.md#releasing-fish-from-a-map-of-birthplaces), in which each layer is a
    site."""
    layers: tuple[Annotated[str, BeforeValidator(lambda name: f"{name}")], ...] = ()
    """The layers of that map to use, if not all."""
    clip: bool = False
    """Whether to drop the part of the map that lies off the sea."""
    name_field: str | None = None
    """The attribute that names each of the `areas`, if it is not `name`."""
    names: tuple[str, ...] | None = None
    """A name for each of the `points`."""
    count: int = Field(1, ge=1)
    """The animals at each point, row, area or layer."""
    weight: float | None = Field(None, gt=0)
    """The number of animals that each particle [stands for](larvae.md#life)."""
    depth: Lengths | None = None
    """A depth or a range, which gives each animal [a depth of its own](larvae.md#depth). It replaces
    `ocean.depth`."""
    age: AgesOrDegreeDays | None = None
    """In a backward run, the range of ages for which animals are [traced
    back](connectivity.md#eggs-traced-back-from-stations), such as `"2-4 d"` or `"10-25 degree-days"`."""
    stage_ages: dict[str, AgesOrDegreeDays] = Field(default_factory=dict)
    """One such range for each name in the table's `stage` column."""
    waves: tuple[Wave, ...] = ()
    """A list of `{ time = ..., share = ... }`, whose shares add up to 1."""
    rate: Annotated[float, rate_in("s-1"), with_unit("s-1"), Field(gt=0)] | None = None
    """A steady release from each point, row or area, such as `"100 per day"`."""
    until: UtcTime | None = None
    """When the steady release stops, if before the end."""
    schedule: RelativePath | None = None
    """A table of `site`, `time` and `count` and, if wanted, `depth` and `weight`. Rows [outside the run's
    dates](service.md#day-by-day) are left out."""
    move_to_sea: Annotated[Metres, Field(gt=0)] | None = None
    """How far a point or row on the model's land may be moved to the nearest sea, such as `"2 km"`."""
    date_order: Literal["day-first", "month-first"] | None = None
    """`"day-first"` or `"month-first"`, where the table's dates could be either."""
    zone: str | None = None
    """The zone of the table's times, if they state none and are not UTC."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        exactly_one(self, "points", "file", "polygon", "areas", "map")
        if (self.layers or self.clip) and not self.map:
            raise InputError("layers and clip belong to a map; add one, or remove them")
        if self.names and not len(self.names) == len(set(self.names)) == len(self.points or ()):
            raise InputError("names needs one name for each of the points, all different")
        total = sum(wave.share for wave in self.waves)
        if self.waves and abs(total - 1) > 0.011:
            raise InputError(f"the shares of the waves add up to {total:g}; make them add up to 1")
        if self.waves or self.rate or self.schedule:
            exactly_one(self, "waves", "rate", "schedule")
        if self.rate and self.count != 1:
            raise InputError("rate and count both say how many; remove one")
        if self.until and not self.rate:
            raise InputError(
                'until ends a continuous release; add a rate, such as "100 per day", or remove it'
            )
        if self.stage_ages and self.age:
            raise InputError("age and stage_ages both say how old they are; remove one")
        if len({age.unit for age in self.stage_ages.values()}) > 1:
            raise InputError("stage_ages mixes times and degree-days; give them all in one of the two")
        if self.stage_ages and not (self.file or self.schedule):
            raise InputError("stage_ages needs a file with a column 'stage'. For one age, use age")
        if self.move_to_sea and not (self.points or self.file):
            raise InputError(
                "move_to_sea is for points and rows; an area releases only from its sea. Remove it"
            )
        return self
