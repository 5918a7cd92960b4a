"""A scenario's `[fish]` table, and its stages."""

import math
from functools import partial
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, model_validator

from migrata.core import units
from migrata.core.errors import InputError
from migrata.core.settings import Metres, RelativePath, Settings, in_unit, with_unit
from migrata.io.tables import TableOptions
from migrata.migration.scenario.values import (
    Lengths,
    Response,
    Span,
    Speeds,
    as_text,
    per,
    response,
    span,
    span_or_response,
)


def _rate(number: Any) -> PlainValidator:
    """One value, or one or more responses that add up."""

    def parse(given: Any) -> float | tuple[Response, ...]:
        tables = [given] if isinstance(given, dict) else given
        return (
            tuple(response(table, number) for table in tables) if isinstance(tables, list) else number(given)
        )

    return PlainValidator(parse)


Mortality = Annotated[float | tuple[Response, ...], _rate(partial(per, unit="s-1")), as_text("s-1")]


def _end(unit: str, given: Any) -> Span:
    """One value or a range. Degree-days have no unit, and their range is [low, high] or "35-45"."""
    if not unit and isinstance(given, list | tuple) and len(given) == 2:
        given = f"{given[0]} to {given[1]}"
    try:
        found = span(given, unit) if unit else span(f"{given} m", "m")._replace(unit="")
    except InputError:
        if unit:
            raise
        raise InputError(f"{given!r} is neither a number, such as 40, nor [low, high]") from None
    if not found.low:
        raise InputError(f"{given!r} must be above 0")
    return found


def _end_as_typed(end: Span) -> Any:
    if not end.unit:
        return end.low if end.low == end.high else [end.low, end.high]
    return f"{end.low!r} {end.unit}" if end.low == end.high else f"{end.low!r} to {end.high!r} {end.unit}"


def _celsius(given: Any) -> Any:
    return units.quantity(given, "C") if isinstance(given, str) else given


_AS_TYPED = PlainSerializer(_end_as_typed)


class Growth(Settings):
    """Length gained per unit of time is `rate + per_degree * temperature`, and never negative."""

    rate: Annotated[
        float | tuple[Response, ...], _rate(partial(units.quantity, unit="m/s")), as_text("m/s")
    ] = 0.0
    """The length gained per unit of time at 0 C, or responses that add up to it."""
    per_degree: Annotated[float, in_unit("m/s"), with_unit("m/s")] = 0.0
    """What each degree adds to that rate."""
    max_length: Annotated[Metres, Field(gt=0)] | None = None
    """The length at which growth stops."""


class Egg(Settings):
    diameter: Lengths
    """A length or a range, up to 2 cm."""
    salinity: Annotated[
        tuple[float, float],
        BeforeValidator(lambda given: (given, given) if isinstance(given, int | float) else given),
    ]
    """That at which it neither floats nor sinks: a number, or `[low, high]`."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if not 0 < self.diameter.low <= self.diameter.high <= 0.02:
            raise InputError('an egg\'s diameter is above 0 and at most 2 cm, such as "1.4 mm"')
        if not 0 <= self.salinity[0] <= self.salinity[1] <= 70:
            raise InputError("salinity is a number or [low, high], from 0 to 70")
        return self


class Traits(Settings):
    """What `[fish]` sets for all of life, and a stage for its own part."""

    speed: Speeds | None = None
    """Its swimming speed, such as `"0.25 m/s"`, or `"1.5-1.7 BL/s"` in body lengths a second."""
    mortality: Mortality | None = None
    """An instantaneous rate such as `"0.02 per day"`, or [a response](larvae.md#life) such as `{ sense =
    "temperature", at = [0, 2], values = ["0.4 per day", "0 per day"] }`."""
    growth: Growth | None = None
    """The rate at 0 C, its rise with each degree, and where it stops: `{ rate = "0.05 mm/d", per_degree =
    "0.04 mm/d", max_length = "3 cm" }`."""
    rise: Annotated[Span | Response, span_or_response("m/s", signed=True), as_text("m/s")] | None = None
    """The speed at which it floats up, such as `"1 mm/s"`. A negative one sinks."""
    egg: Egg | None = None
    """In place of `rise`, an egg and the salinity at which it neither floats nor sinks:
    `{ diameter = "1.4 mm", salinity = 31.25 }`. That may be `[low, high]`."""
    preferred_depth: Annotated[Span | Response, span_or_response("m"), as_text("m")] | None = None
    """The depth that it swims to."""
    vertical_speed: Speeds | None = None
    """How fast it swims there. Without this, it is there at once."""
    degree_day_base: Annotated[float, BeforeValidator(_celsius), Field(ge=-10, le=40)] | None = None
    """The temperature above which degree-days are summed, if not 0 C."""

    @model_validator(mode="after")
    def _floats_one_way(self) -> Self:
        if self.rise and self.egg:
            raise InputError("rise and egg both say how it floats; remove one")
        return self

    @property
    def moves_vertically(self) -> bool:
        return bool(self.rise or self.egg or self.preferred_depth)


class Stage(Traits):
    """It ends at an age, a sum of degree-days or a length, each counted from release.

    Where that is a range, an animal has the same place within it in every stage.
    """

    name: str
    """What results call the stage."""
    until_age: Annotated[Span, PlainValidator(partial(_end, "s")), _AS_TYPED] | None = None
    """The age at which it ends, such as `"4 d"` or `"3-5 d"`."""
    until_degree_days: Annotated[Span, PlainValidator(partial(_end, "")), _AS_TYPED] | None = None
    """The sum of degree-days at which it ends, such as `40` or `[35, 45]`."""
    until_length: Annotated[Span, PlainValidator(partial(_end, "m")), _AS_TYPED] | None = None
    """The length at which it ends."""
    settles: bool | None = None
    """Whether it can settle on a ground. By default only the last stage can."""

    @model_validator(mode="after")
    def _ends_one_way(self) -> Self:
        if sum(map(bool, (self.until_age, self.until_degree_days, self.until_length))) > 1:
            raise InputError("give one of until_age, until_degree_days and until_length")
        return self

    @property
    def end(self) -> tuple[str, Span] | None:
        """The quantity that ends it, and its value then."""
        ends = {"age": self.until_age, "degree_days": self.until_degree_days, "length": self.until_length}
        return next(((measure, limit) for measure, limit in ends.items() if limit), None)


class FishSettings(Traits, TableOptions):
    called: str | None = Field(None, pattern=r"^[^\W\d][\w '-]{0,39}$")
    """What reports call the animals, in the plural, such as `"lice"`."""
    length: Lengths | None = None
    """Its length at release, such as `"14-20 cm"`."""
    mortality: Mortality = 0.0
    depth_curve: RelativePath | None = None
    """A [table](files.md#tables) of the local solar `hour` and `depth_m`, which is linear between rows. It
    replaces `ocean.depth`, and needs a step of 3 h or less."""
    stages: tuple[Stage, ...] = Field((), max_length=50)
    """A list of tables, one for each stage of life in order."""

    @property
    def by_stage(self) -> list[Traits]:
        """The traits of each stage, with those that it does not set itself. Without stages, its own."""
        traits = {name: getattr(self, name) for name in Traits.model_fields}
        stages: list[Traits] = []
        for stage in self.stages:
            own = {name: value for name in traits if (value := getattr(stage, name)) is not None}
            floating = {"rise": None, "egg": None} if stage.rise or stage.egg else {}
            stages.append(Traits.model_construct(**traits | floating | own))
        return stages or [self]

    @property
    def grows(self) -> bool:
        return any(traits.growth for traits in self.by_stage)

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        for traits in self.by_stage:
            speeds = [speed.unit for speed in (traits.speed, traits.vertical_speed) if speed]
            if (traits.growth or "BL/s" in speeds) and not (self.length and self.length.low > 0):
                raise InputError(
                    'growth, or a speed in body lengths, needs a length above 0, such as "14-20 cm"'
                )
            if traits.growth and self.length and (traits.growth.max_length or math.inf) < self.length.high:
                raise InputError("growth.max_length is less than the length at release")
        return self

    @model_validator(mode="after")
    def _stages_end(self) -> Self:
        shortest = self.length.low if self.length else 0.0
        reached = {"length": (shortest, shortest)}
        if len({stage.name for stage in self.stages}) < len(self.stages):
            raise InputError("two stages have the same name")
        for stage, traits in zip(self.stages, self.by_stage, strict=False):
            if not stage.end and stage is not self.stages[-1]:
                raise InputError(
                    f"the stage '{stage.name}' never ends. "
                    "Give it until_age, until_degree_days or until_length"
                )
            if stage.until_length and not _grows_to(stage.until_length.high, traits.growth):
                raise InputError(
                    f"the stage '{stage.name}' never ends, since its fish do not grow to its until_length. "
                    "Give it a growth that does"
                )
            if stage.end:
                measure, limit = stage.end
                low, high = reached.get(measure, (0, 0))
                if limit.low <= low or limit.high <= high:
                    raise InputError(
                        f"the stage '{stage.name}' would end before it began. "
                        f"Count until_{measure} from release"
                    )
                reached[measure] = limit.low, limit.high
        return self


def _grows_to(length: float, growth: Growth | None) -> bool:
    if growth is None or (growth.max_length or math.inf) < length:
        return False
    fastest = growth.rate if isinstance(growth.rate, float) else sum(max(each.values) for each in growth.rate)
    return fastest > 0 or growth.per_degree != 0
