"""A scenario's `[evolution]` table."""

import datetime as dt
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from migrata.core.errors import InputError
from migrata.core.settings import RelativePath, Settings

ObjectiveName = Literal["default", "time", "blend", "temperature", "printed"]
OF_FINAL_STATES = ("survival", "growth", "reward")


def _target(value: Any) -> float | str | None:
    if value in (None, "plateau") or (type(value) in (int, float) and 0 < value <= 1):
        return value
    raise InputError(f'{value!r} is neither a share above 0 and up to 1, such as 0.9, nor "plateau"')


def _season(value: Any) -> int | dt.date:
    if isinstance(value, str):
        with suppress(ValueError):
            parse = int if len(value) <= 4 else (dt.date if len(value) <= 10 else dt.datetime).fromisoformat
            value = parse(value)
    if isinstance(value, dt.datetime):
        return value.astimezone(dt.UTC) if value.tzinfo else value.replace(tzinfo=dt.UTC)
    if isinstance(value, dt.date) or (type(value) is int and 1 <= value <= 9998):
        return value
    raise InputError(f"{value!r} is neither a year, such as 2019, nor a start date, such as 2019-02-01")


def _as_typed(seasons: Any) -> Any:
    if isinstance(seasons, tuple):
        return [_as_typed(season) for season in seasons]
    return seasons.isoformat() if isinstance(seasons, dt.date) else seasons


def _seasons(given: Any) -> tuple[int | dt.date, ...]:
    return tuple(map(_season, given if isinstance(given, list | tuple) else [given]))


def _seasons_or_own(given: Any) -> tuple[int | dt.date, ...] | str:
    words = [str(each).strip().lower() for each in (given if isinstance(given, list | tuple) else [given])]
    return "own" if words == ["own"] else _seasons(given)


ScoredSeasons = Annotated[tuple[int | dt.date, ...], PlainValidator(_seasons), PlainSerializer(_as_typed)]
TrainingSeasons = Annotated[
    tuple[int | dt.date, ...] | Literal["own"], PlainValidator(_seasons_or_own), PlainSerializer(_as_typed)
]


class EvolutionSettings(Settings):
    preset: Literal["default", "paper"] = "default"
    """`"default"` is our search, and `"paper"` is the published one."""
    populations: Literal["per-point", "shared"] | None = None
    """`"per-point"` evolves one for each release site, and `"shared"` one for all. The default is `"shared"`
    with [validation](unseen-dates.md#validation), and otherwise `"per-point"`."""
    generations: int = Field(300, ge=1)
    """The most generations to run."""
    target: Annotated[float | Literal["plateau"] | None, PlainValidator(_target)] = None
    """A share arrived at which to [stop](evolution.md#stopping), or `"plateau"`. By default it is
    `"plateau"`, or 0.9 in the paper's preset."""
    objective: Literal[ObjectiveName, "survey", "learned", "survival", "growth", "reward"] = "default"
    """[What is rewarded](evolution.md#objectives). `"default"` means `"time"`, or `"blend"` in the paper's
    preset."""
    reward: dict[str, Annotated[float, Field(allow_inf_nan=False)]] = Field(default_factory=dict)
    """For the objective `"reward"`, the weight of each last state."""
    fitness: RelativePath | None = None
    """For the objective `"learned"`, the folder or table of [its
    weights](joins.md#evolving-under-a-learned-fitness)."""
    energy_cost: float = Field(0.0, ge=0, lt=1)
    """The weight of [energy against speed](evolution.md#speed-against-energy), from 0 to below 1."""
    candidates: int = Field(32, ge=4)
    """In the default preset, the genomes in a generation. With validation there are twice as many."""
    trials: int = Field(32, ge=1)
    """The fish that try each of them. With validation, they are shared between the halves of the dates."""
    start: Literal["taught", "restarts", "unaided"] | None = None
    """How the search begins: `"taught"`, `"restarts"` or `"unaided"`. By default it is the first of these
    that applies."""
    mutation_size: float | None = Field(None, gt=0)
    """The standard deviation of a mutation, which the default preset then adapts. It begins at 0.3, or at
    0.03 to 0.09 after the optimum has taught."""
    train_on: TrainingSeasons = ()
    """The [years or start dates](unseen-dates.md#which-dates-train-the-fish) that train the fish, or `"own"`.
    By default they are other dates than the scenario's, if the files hold enough."""
    score_on: ScoredSeasons = ()
    """Those that score the fish."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.objective == "learned" and not self.fitness:
            raise InputError('objective = "learned" needs fitness, the folder or table of its weights')
        if self.fitness and "objective" not in self.model_fields_set:
            raise InputError('fitness has no effect without objective = "learned"; add that')
        if self.objective == "reward" and not any(self.reward.values()):
            raise InputError(
                'objective = "reward" needs the weights of states, as in reward = { length = 1 }'
            )
        if self.reward and "objective" not in self.model_fields_set:
            raise InputError('reward has no effect without objective = "reward"; add that')
        if self.energy_cost and self.objective in OF_FINAL_STATES:
            raise InputError(
                "energy_cost weighs energy against arriving; remove it, and reward energy_j below 0"
            )
        if self.preset == "paper" and self.start not in (None, "unaided"):
            raise InputError("the paper's preset always starts unaided; remove start")
        if self.objective == "learned" and self.energy_cost:
            raise InputError("a learned fitness sets the cost of energy itself; remove energy_cost")
        if self.objective == "survey" and self.names_seasons:
            raise InputError(
                'a survey belongs to one season: with objective = "survey", remove train_on and score_on'
            )
        return self

    @property
    def training_seasons(self) -> tuple[int | dt.date, ...]:
        """Those that `train_on` names."""
        return () if self.train_on == "own" else self.train_on

    @property
    def names_seasons(self) -> bool:
        return bool(self.training_seasons or self.score_on)

    def meaning_of(self, objective: Any) -> Any:
        """The objective that a name stands for. Only "default" stands for another."""
        return ("blend" if self.preset == "paper" else "time") if objective == "default" else objective

    @property
    def stop_at(self) -> float | Literal["plateau"]:
        about_states = self.objective in OF_FINAL_STATES
        return self.target or (0.9 if self.preset == "paper" and not about_states else "plateau")
