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
    """What [steers the fish](migration.md#the-model): `passive`, `heading`, `straight`, `gradient`,
    `warmest`, `upstream`, `downstream`, `homing`, `kinesis`, `network` or `custom`."""
    bearing: float | None = None
    """For `heading`, the degrees clockwise from north. Leave it out to have it evolved or fitted."""
    least_current: Annotated[Parameter | None, Limits("m/s")] = None
    """For `upstream` and `downstream`, the weakest current that a fish can feel, such as `"2 cm/s"`. By
    default it feels any."""
    sensing_distance: Annotated[Parameter | None, Limits("km")] = None
    """For `homing`, how far by water a fish can sense a ground, such as `"10 km"`."""
    sense: str | None = None
    """For `kinesis`, any [sense](migration.md#senses)."""
    preferred: Annotated[Parameter | None, Limits(signed=True)] = None
    """The value of that sense which a fish seeks, as a plain number in the sense's unit."""
    tolerance: Annotated[Parameter | None, Limits()] = None
    """How near to that value it slows, in the same unit."""
    networks: RelativePath | None = None
    """For `network`, a `networks.nc` or the folder that holds it. Each site takes the population that evolved
    nearest to it. `evolve` always starts afresh."""
    file: RelativePath | None = None
    """For `custom`, the Python file of [your rule](migration.md#your-own-behaviour)."""
    function: str | None = None
    """The rule's name, if the file has several functions."""
    parameters: dict[str, Parameter] = Field(default_factory=dict)
    """A number for each of the rule's parameters, or `[low, high]` to have it evolved or fitted."""
    memory: dict[str, float] = Field(default_factory=dict)
    """The value at release of each name in the rule's memory."""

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

    error: Annotated[Parameter, Limits(most=360)] = 0.0
    """The standard deviation, in degrees, by which every swimmer misses the bearing that it chose."""
    interval: Annotated[Parameter, Limits("h", least=_SECOND)] = 1.0
    """How long a fish keeps one error, or one random bearing, before it reads its compass again."""
