"""The habitat file: the water, the light, the weights and the form of the path."""

import datetime as dt
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from migrata.core.errors import InputError
from migrata.core.settings import Metres, RelativePath, Settings
from migrata.io.tables import TableOptions

PARTS = ("food", "predation", "swimming", "hostile_water")
STAGES = ("juvenile", "adult")

Length = Annotated[Metres, Field(gt=0)]

_KEYS_OF_KIND = {
    "linear-quadratic": {"comfort_depth"},
    "hyperbolic": {"comfort_depth", "comfort_scale", "layer_depth", "layer_scale"},
    "measured": {"profiles", "comfort_temperature"},
}


class Water(TableOptions):
    """The water column. Depths are positive down; `food` and `predators` multiply their profiles."""

    kind: Literal["linear-quadratic", "hyperbolic", "measured"]
    """`"linear-quadratic"`, `"hyperbolic"` or `"measured"`."""
    bottom: Length | None = None
    """The depth of the floor."""
    food: Annotated[float, Field(ge=0)] | None = None
    """A factor on the profile of food. By default it is 0.25, or 1 for a measured one."""
    predators: Annotated[float, Field(ge=0)] | None = None
    """A factor on the profile of predators. By default it is 0.003, or 1 for a measured one."""
    comfort_depth: Annotated[Metres, Field(ge=0)] | None = None
    """The depth at which the water is least hostile."""
    comfort_scale: Length | None = None
    """In hyperbolic water, the distance from there over which it grows hostile."""
    layer_depth: Annotated[Metres, Field(ge=0)] | None = None
    """In hyperbolic water, the depth at which food and predators fall off fastest."""
    layer_scale: Length | None = None
    """The distance over which they do so."""
    profiles: RelativePath | None = None
    """For measured water, a table of `food`, `predators` and any `temperature_c`, by `depth_m`."""
    comfort_temperature: float | None = None
    """The temperature, in C, at which measured water is least hostile."""

    @model_validator(mode="before")
    @classmethod
    def _with_the_papers_values(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        defaults: dict[str, Any] = {
            "bottom": "140 m",
            "food": 0.25,
            "predators": 0.003,
            "comfort_depth": "60 m",
        }
        if given.get("kind") == "hyperbolic":
            defaults |= {"comfort_depth": "80 m", "comfort_scale": "5 m"}
            defaults |= {"layer_depth": "40 m", "layer_scale": "40 m"}
        elif given.get("kind") == "measured":
            defaults = {"food": 1.0, "predators": 1.0}
        return defaults | {key: value for key, value in given.items() if value is not None}

    @model_validator(mode="after")
    def _keys_suit_the_kind(self) -> Self:
        for key in sorted(set().union(*_KEYS_OF_KIND.values()) - _KEYS_OF_KIND[self.kind]):
            if getattr(self, key) is not None:
                raise InputError(f"'{key}' does not apply to {self.kind} water. Remove it")
        if self.kind == "measured" and self.profiles is None:
            raise InputError("measured water needs 'profiles', the path of a table by depth")
        return self


class Light(Settings):
    """The paper's cosine, or the sun at a latitude and date. It falls to 1/e over `fades_over`."""

    kind: Literal["cosine", "sun"] = "cosine"
    """`"cosine"` runs from 0 at midnight to 2 at noon. `"sun"` is twice the sine of the sun's elevation, and
    0 at night."""
    latitude: Annotated[float, Field(ge=-90, le=90)] | None = None
    """For the sun, degrees north."""
    longitude: Annotated[float, Field(ge=-180, le=360)] | None = None
    """Degrees east, by which `infer` finds the solar time."""
    date: dt.date | None = None
    """For the sun, the day."""
    fades_over: Length | None = None
    """The depth over which light falls to 1/e. By default it does not fade."""

    @model_validator(mode="after")
    def _sun_has_a_place(self) -> Self:
        if self.kind == "sun" and (self.latitude is None or self.date is None):
            raise InputError("the sun needs 'latitude' and 'date'")
        if self.kind == "cosine" and (self.latitude is not None or self.date is not None):
            raise InputError("the cosine takes no 'latitude' or 'date'. Set kind = \"sun\", or remove them")
        return self


class Weights(Settings):
    """What a unit of each part is worth. The three costs carry their own minus sign."""

    food: float
    """The paper's alpha."""
    predation: float
    """The paper's gamma."""
    swimming: float
    """The paper's beta."""
    hostile_water: float
    """The paper's delta."""

    @model_validator(mode="after")
    def _have_a_best_path(self) -> Self:
        if self.swimming < 0:
            raise InputError(
                "a negative weight on swimming makes the problem unbounded, since swimming ever faster would "
                "always pay. Make it zero or more"
            )
        if not self.values()[[0, 1, 3]].any():
            raise InputError(
                "these weights make every depth as good as any other. Give food or a risk a weight"
            )
        return self

    def values(self) -> np.ndarray:
        return np.array([getattr(self, part) for part in PARTS])


class PathForm(Settings):
    """A free depth at each of `steps` times, or a Fourier series with some `harmonics`."""

    steps: Annotated[int, Field(ge=4, le=2880)] = 288
    """The times of day at which the path has a free depth."""
    harmonics: Annotated[int, Field(ge=1, le=24)] | None = None
    """Makes the path a Fourier series instead, with up to 24 harmonics."""

    @model_validator(mode="after")
    def _steps_resolve_the_harmonics(self) -> Self:
        if self.harmonics and self.steps < 4 * self.harmonics:
            raise InputError(f"{self.harmonics} harmonics need at least {4 * self.harmonics} steps")
        return self


class Habitat(Settings):
    """The contents of a habitat file. Make one with `Habitat.from_file` or `Habitat.from_dict`."""

    synthetic: bool = False
    """Whether to label the results as synthetic."""
    water: Water
    """The profiles of food, predators and hostile water."""
    light: Light = Light()
    """The light through the day."""
    path: PathForm = PathForm()
    """The form of a daily path."""
    weights: Weights | None = None
    """What `food`, `predation`, `swimming` and `hostile_water` are each worth. They are the paper's alpha,
    gamma, beta and delta."""
    juvenile: Weights | None = None
    """For two stages, the same four weights for juveniles, in place of `weights`. They give rates per day."""
    adult: Weights | None = None
    """The same for adults."""

    @model_validator(mode="after")
    def _one_stage_or_two(self) -> Self:
        if (self.juvenile is None) != (self.adult is None) or (self.weights and self.adult):
            raise InputError("give either [weights], or both [juvenile] and [adult]")
        for stage in self.stage_weights() if self.adult else ():
            if (stage < 0).any():
                raise InputError("the weights of two stages give rates, so none may be negative")
        return self

    def stage_weights(self) -> list[np.ndarray]:
        return [weights.values() for weights in (self.weights, self.juvenile, self.adult) if weights]

    def files(self) -> tuple[Path, ...]:
        return (self.water.profiles,) if self.water.profiles else ()


def as_habitat(source: str | Path | Habitat, overrides: Mapping[str, Any] | None = None) -> Habitat:
    if isinstance(source, Habitat):
        return source.changed(overrides) if overrides else source
    return Habitat.from_file(source, overrides)
