"""A scenario's `[evolution]` table."""

from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator

from migrata.errors import InputError
from migrata.settings import Settings

ObjectiveName = Literal["default", "time", "temperature", "printed"]


def _target(value: Any) -> float | str | None:
    if value in (None, "plateau") or (type(value) in (int, float) and 0 < value <= 1):
        return value
    raise InputError(f'{value!r} is neither a share above 0 and up to 1, such as 0.9, nor "plateau"')


class EvolutionSettings(Settings):
    preset: Literal["default", "paper"] = "default"
    populations: Literal["per-point", "shared"] = "per-point"
    generations: int = Field(300, ge=1)
    target: Annotated[float | Literal["plateau"] | None, PlainValidator(_target)] = None
    objective: ObjectiveName = "default"
    energy_cost: float = Field(0.0, ge=0, lt=1)
    candidates: int = Field(32, ge=4)
    trials: int = Field(32, ge=1)
    mutation_size: float = Field(0.3, gt=0)

    @property
    def stop_at(self) -> float | Literal["plateau"]:
        return self.target or (0.9 if self.preset == "paper" else "plateau")
