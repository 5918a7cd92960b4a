"""A scenario's `[release]` table."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from migrata.core.errors import InputError
from migrata.core.settings import Metres, RelativePath, Settings, UtcTime, with_unit
from migrata.io.tables import TableOptions
from migrata.migration.scenario.values import Ages, Lengths, Position, Ring, exactly_one, rate_in


class Wave(Settings):
    time: UtcTime
    share: float = Field(gt=0, le=1)


class ReleaseSettings(TableOptions):
    points: tuple[Position, ...] | None = None
    file: RelativePath | None = None
    polygon: Ring | None = None
    areas: RelativePath | None = None
    map: RelativePath | None = None
    layers: tuple[Annotated[str, BeforeValidator(lambda name: f"{name}")], ...] = ()
    clip: bool = False
    name_field: str | None = None
    names: tuple[str, ...] | None = None
    count: int = Field(1, ge=1)
    weight: float | None = Field(None, gt=0)
    depth: Lengths | None = None
    age: Ages | None = None
    stage_ages: dict[str, Ages] = Field(default_factory=dict)
    waves: tuple[Wave, ...] = ()
    rate: Annotated[float, rate_in("s-1"), with_unit("s-1"), Field(gt=0)] | None = None
    until: UtcTime | None = None
    schedule: RelativePath | None = None
    move_to_sea: Annotated[Metres, Field(gt=0)] | None = None
    date_order: Literal["day-first", "month-first"] | None = None
    zone: str | None = None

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
        if self.stage_ages and not (self.file or self.schedule):
            raise InputError("stage_ages needs a file with a column 'stage'. For one age, use age")
        if self.move_to_sea and not (self.points or self.file):
            raise InputError(
                "move_to_sea is for points and rows; an area releases only from its sea. Remove it"
            )
        return self
