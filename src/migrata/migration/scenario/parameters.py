"""Numbers of the ready-made behaviours, each of which may be left for `evolve` or `fit` to find."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic_core import core_schema

from migrata.core import units
from migrata.core.errors import InputError
from migrata.core.settings import Settings

Parameter = float | tuple[float, float]
"""A number, or the range in which it is to be found."""


@dataclass(frozen=True)
class Limits:
    """Annotation for a Parameter that is held in `unit`, or is a plain number."""

    unit: str = ""
    least: float = 0.0
    most: float = math.inf
    signed: bool = False

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        writer = core_schema.plain_serializer_function_ser_schema(self._as_typed)
        return core_schema.no_info_plain_validator_function(self._parse, serialization=writer)

    def _parse(self, given: Any) -> Parameter | None:
        if not isinstance(given, list | tuple):
            return None if given is None else self._number(given)
        if len(given) != 2 or self._number(given[0]) >= self._number(given[1]):
            raise InputError("give one value, or [low, high] to have it found")
        return self._number(given[0]), self._number(given[1])

    def _number(self, given: Any) -> float:
        is_plain = isinstance(given, int | float) and not isinstance(given, bool) and math.isfinite(given)
        if not (self.unit or is_plain):
            raise InputError(f"{given!r} must be a plain number, without quotes or a unit")
        value = units.quantity(given, self.unit) if self.unit else float(given)
        if value < self.least and not self.signed:
            raise InputError(f"{given!r} is less than {self.least:g} {self.unit}".rstrip())
        if value > self.most:
            raise InputError(f"{given!r} is more than {self.most:g} {self.unit}".rstrip())
        return value

    def _as_typed(self, value: Parameter | None) -> Any:
        if isinstance(value, tuple):
            return [self._as_typed(end) for end in value]
        return f"{value!r} {self.unit}" if self.unit and value is not None else value


class Given(NamedTuple):
    """A Parameter as a scenario gives it. Unless it `is_open`, `low` and `high` are its one value."""

    key: str
    low: float
    high: float
    unit: str

    @property
    def is_open(self) -> bool:
        return self.low < self.high

    @property
    def name(self) -> str:
        """In tables: a rule's own name for it, or else its key."""
        return self.key.removeprefix("behaviour.parameters.")

    @property
    def quantity(self) -> str:
        """Its name in the engine."""
        return self.key.replace(".", "_")


def bounds(value: Parameter) -> tuple[float, float]:
    return value if isinstance(value, tuple) else (value, value)


def parameters_in(name: str, table: Settings | None) -> Iterator[Given]:
    """Those that a table of this name has."""
    for key, field in type(table).model_fields.items() if table else ():
        limits = next((each for each in field.metadata if isinstance(each, Limits)), None)
        if limits and (value := getattr(table, key)) is not None:
            yield Given(f"{name}.{key}", *bounds(value), limits.unit)
