"""A scenario's `[school]` table."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from migrata.core.errors import InputError
from migrata.core.settings import Metres, Settings
from migrata.migration.scenario.parameters import Limits, Parameter

USUAL_LAG = 1.0
"""Hours. By default a fish responds within this, or within the time that it takes to swim one radius."""
_SPACINGS_A_RADIUS = 10  # by default


class SchoolSettings(Settings):
    """Without `heed`, fish only sense their neighbours, for a rule or a network to act on."""

    radius: Metres
    """How far a fish senses others across water, from 1 m to 100 km."""
    heed: Annotated[Parameter, Limits(most=1)] = 0.0
    """The weight of its neighbours in a fish's heading, from 0 to 1. At 0, only a rule or a network acts on
    them."""
    alignment: Annotated[Parameter, Limits()] = 1.0
    """How strongly it takes its neighbours' heading."""
    attraction: Annotated[Parameter, Limits()] = 1.0
    """How strongly it makes for their centre."""
    repulsion: Annotated[Parameter, Limits()] = 1.0
    """How strongly it avoids those that are too near."""
    spacing: Annotated[Metres, Field(gt=0)] | None = None
    """The distance within which neighbours repel. By default it is a tenth of `radius`."""
    lag: Annotated[Parameter | None, Limits("h", least=1 / 3600)] = None
    """How long a fish takes to follow a change in its neighbours' heading. By default that is an hour, or the
    time to swim one radius if that is less."""
    informed: Annotated[Parameter, Limits(most=1)] = 1.0
    """The chance that a fish knows the way."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not 1 <= self.radius <= 100_000:
            raise InputError("radius must be from 1 m to 100 km")
        if self.kept_spacing > self.radius:
            raise InputError("spacing must be no more than radius, since a fish senses none farther off")
        if "heed" not in self.model_fields_set and self.model_fields_set - {"radius", "informed"}:
            raise InputError("the ready-made schooling has no effect without heed. Add heed = 0.5")
        return self

    @property
    def kept_spacing(self) -> float:
        """Metres within which neighbours repel."""
        return self.spacing or self.radius / _SPACINGS_A_RADIUS

    @property
    def repels(self) -> bool:
        return bool(self.heed and self.repulsion)
