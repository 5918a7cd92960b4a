"""A scenario's `[behaviour]` and `[compass]` tables."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from migrata.core.errors import InputError
from migrata.core.settings import RelativePath, Settings
from migrata.migration.scenario.parameters import Limits, Parameter

Orientation = Literal["upstream", "downstream", "homing", "kinesis"]
Kind = Literal["passive", "gradient", "warmest", "heading", "straight", Orientation, "network", "custom"]

_KINDS_OF_KEY = {
    "least_current": ("upstream", "downstream"),
    "sensing_distance": ("homing",),
    "sense": ("kinesis",),
    "preferred": ("kinesis",),
    "tolerance": ("kinesis",),
}
_SECOND = 1 / 3600  # h


class BehaviourSettings(Settings):
    kind: Kind = "passive"
    bearing: float | None = None
    least_current: Annotated[Parameter | None, Limits("m/s")] = None
    sensing_distance: Annotated[Parameter | None, Limits("km")] = None
    sense: str | None = None
    preferred: Annotated[Parameter | None, Limits(signed=True)] = None
    tolerance: Annotated[Parameter | None, Limits()] = None
    networks: RelativePath | None = None
    file: RelativePath | None = None
    function: str | None = None
    parameters: dict[str, Parameter] = Field(default_factory=dict)
    memory: dict[str, float] = Field(default_factory=dict)

    @property
    def has_ranges(self) -> bool:
        return any(isinstance(value, tuple) for value in self.parameters.values())

    @property
    def is_open(self) -> bool:
        """Whether it leaves something to evolve: a network's weights, a bearing, or a rule's parameter."""
        kinds = {"network": not self.networks, "heading": self.bearing is None, "custom": self.has_ranges}
        return kinds.get(self.kind, False)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name, value in self.parameters.items():
            if isinstance(value, tuple) and value[0] >= value[1]:
                raise InputError(f"parameters.{name} must be a number, or [low, high] to be evolved")
        if "kind" not in self.model_fields_set and (self.networks or self.file or self.bearing is not None):
            raise InputError('kind is missing; add kind = "network", "custom" or "heading"')
        return self

    @model_validator(mode="after")
    def _keys_suit_the_kind(self) -> Self:
        for key, kinds in _KINDS_OF_KEY.items():
            given = getattr(self, key) is not None
            if given and self.kind not in kinds:
                raise InputError(f'{key} has no effect on this kind. Remove it, or set kind = "{kinds[0]}"')
            if not given and self.kind in kinds and key != "least_current":
                raise InputError(f'kind = "{self.kind}" needs {key}. Add it')
        return self


class CompassSettings(Settings):
    """A fish reads its compass once in each `interval`, and is then wrong by a normal angle."""

    error: Annotated[Parameter, Limits(most=360)] = 0.0  # the standard deviation, in degrees
    interval: Annotated[Parameter, Limits("h", least=_SECOND)] = 1.0
