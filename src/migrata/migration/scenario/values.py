"""Kinds of value that several tables of a scenario take: ranges, positions, rates and responses."""

import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator, model_validator

from migrata.core import units
from migrata.core.errors import InputError, listing
from migrata.core.settings import Settings

MINUTES = 1440
DEGREE_DAYS = "degree-days"


class Span(NamedTuple):
    """A range, in which each fish draws its own value."""

    low: float
    high: float
    unit: str


class Response(Settings):
    """`values` at some points of a sense: linear between them, and level beyond."""

    sense: str
    """The sense that it responds to."""
    at: tuple[float, ...] = Field(min_length=2, max_length=200)
    """Some values of that sense, in rising order."""
    values: tuple[float, ...]
    """The response at each of them, with its unit."""

    @model_validator(mode="after")
    def _is_a_curve(self) -> Self:
        if len(self.at) != len(self.values):
            raise InputError("at and values must be as long as each other")
        if any(later <= earlier for earlier, later in pairwise(self.at)):
            raise InputError("the points in `at` must rise")
        if self.sense == "hour" and (self.at[0] < 0 or self.at[-1] > 24):
            raise InputError("hours run from 0 to 24")
        if self.sense == "hour" and self.at[-1] - self.at[0] == 24 and self.values[0] != self.values[-1]:
            raise InputError("0 and 24 are the same hour, and need the same value")
        return self

    def by_minute(self) -> np.ndarray:
        """A response to the hour, round the clock."""
        return np.interp(np.arange(MINUTES) / 60, self.at, self.values, period=24)


def span(text: Any, *allowed: str, signed: bool = False) -> Span:
    """In the first unit, or in the last if it is given in body lengths."""
    unit = allowed[-1] if "bl" in str(text).lower() else allowed[0]
    found = Span(*units.span(text, unit), unit)
    if found.low < 0 and not signed:
        raise InputError(f"{text!r} cannot be negative")
    return found


def per(text: Any, unit: str) -> float:
    """A rate such as "0.02 per day"."""
    spelt = re.sub(r"\s*(?:\s1/|/|per\s)\s*(\w+)\s*$", r" \1-1", text) if isinstance(text, str) else text
    if (rate := units.quantity(spelt, unit)) < 0:
        raise InputError(f"{text!r} cannot be negative")
    return rate


def rate_in(unit: str) -> BeforeValidator:
    return BeforeValidator(partial(per, unit=unit))


def response(table: Any, number: Callable[[Any], float]) -> Response:
    """From a table whose values are typed with their unit."""
    if isinstance(table, dict) and isinstance(table.get("values"), list | tuple):
        table = table | {"values": [number(text) for text in table["values"]]}
    return Response.model_validate(table)


def span_or_response(unit: str, signed: bool = False) -> PlainValidator:
    def number(text: Any) -> float:
        span(text, unit, signed=signed)
        return units.quantity(text, unit)

    return PlainValidator(
        lambda given: response(given, number) if isinstance(given, dict) else span(given, unit, signed=signed)
    )


def as_text(unit: str = "") -> PlainSerializer:
    """Write a number, a range or responses back as they are typed."""

    def text(value: Any) -> Any:
        if isinstance(value, Span):
            return f"{value.low!r} to {value.high!r} {value.unit}"
        if isinstance(value, Response):
            return {"sense": value.sense, "at": list(value.at), "values": text(value.values)}
        return [text(part) for part in value] if isinstance(value, tuple) else f"{value!r} {unit}"

    return PlainSerializer(text)


def exactly_one(table: Settings, *keys: str) -> None:
    given = [key for key in keys if getattr(table, key)]
    if len(given) != 1:
        raise InputError(f"give one of {listing(keys)}" + (f", not {' and '.join(given)}" if given else ""))


def divides(step: float, seconds: float) -> bool:
    return seconds / step > 0.5 and abs(seconds / step - round(seconds / step)) < 1e-6


def _position(point: tuple[float, float]) -> tuple[float, float]:
    if abs(point[1]) > 90 or abs(point[0]) > 360:
        raise InputError(f"{list(point)} is not a position; write [longitude, latitude] in degrees")
    return point


def _age_or_degree_days(text: Any) -> Span:
    if found := re.fullmatch(r"(?i)(.*\d)\s*degree[- _]?days?\s*", str(text)):
        return span(f"{found[1]} d", "d")._replace(unit=DEGREE_DAYS)
    return span(text, "s")


def _band(text: Any) -> Span:
    band = span(text, "m")
    if band.low == band.high:
        raise InputError(f'{text!r} needs a top and a bottom, such as "0-2 m"')
    return band


Band = Annotated[Span, PlainValidator(_band), as_text()]
Interval = Annotated[
    float | None,
    PlainValidator(lambda text: 0.0 if text == "never" else text and units.quantity(text, "s")),
    PlainSerializer(lambda seconds: None if seconds is None else f"{seconds!r} s" if seconds else "never"),
]
Position = Annotated[tuple[float, float], AfterValidator(_position)]
Ring = Annotated[tuple[Position, ...], Field(min_length=3)]
Lengths = Annotated[Span, PlainValidator(lambda text: span(text, "m")), as_text()]
Ages = Annotated[Span, PlainValidator(lambda text: span(text, "s")), as_text()]
AgesOrDegreeDays = Annotated[Span, PlainValidator(_age_or_degree_days), as_text()]
Speeds = Annotated[Span, PlainValidator(lambda text: span(text, "m/s", "BL/s")), as_text()]
