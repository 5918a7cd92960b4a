"""How an otolith records the water, and how it was sampled."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from migrata.core import units
from migrata.core.errors import InputError
from migrata.core.settings import Metres, in_unit, with_unit
from migrata.io.tables import TableOptions, label_key
from migrata.origin.isoscapes.oxygen import Fractionation
from migrata.origin.isoscapes.settings import MixingLines


def as_band(text: object) -> tuple[float, float]:
    """The first and last age, in days, of a text such as "30-45 d"."""
    first, last = units.span(text, "d")
    if not 0 <= first < last:
        raise InputError(f'{text!r} is not a band of ages, such as "30-45 d"')
    return first, last


Days = Annotated[float, in_unit("d"), with_unit("d"), Field(ge=0)]
Band = Annotated[
    tuple[float, float],
    PlainValidator(as_band),
    PlainSerializer(lambda band: f"{band[0]!r} to {band[1]!r} d"),
]


class OtolithSettings(TableOptions):
    """Spreads are standard deviations in permil. docs/otoliths.md describes every key."""

    fractionation: Fractionation
    """The equation, as for [an isoscape](origin.md#isoscape)."""
    mixing: MixingLines
    """The mixing lines, also as for an isoscape."""
    analytical_sd: float = Field(0.1, gt=0)
    """The error of one measurement, in ‰."""
    population_sd: float = Field(0.29, ge=0)
    """The scatter among fish in the same water. The largest `sd` of the mixing lines is added to it."""
    persistence: float = Field(0.5, ge=0, le=1)
    """The share of that variance which all of a fish's bands have in common."""
    bands: dict[str, Band] = Field(default_factory=dict)
    """The first and last age of each named band. Without them, `record` makes bands of 10 days."""
    age_at_release: Days = 0.0
    """The age of the scenario's fish when it releases them."""
    id: str | None = None
    """The column that names each fish, if it is not found."""
    growth: dict[str, str] | None = None
    """The otolith's typical radius by age, as in `{ "0 d" = "8 um", "30 d" = "150 um" }`."""
    dating_sd: float | None = Field(None, ge=0, le=0.5)
    """The error of an age that comes from a distance, as a [share of the days](otoliths.md#transects) between
    known ages. By default it is 0.2, or 0.1 with `growth`."""
    spot_size: Annotated[Metres, Field(ge=0)] = 0.0
    """The width of a spot in a transect."""
    band_length: Annotated[Days, Field(gt=0)] = 10.0
    """The days over which spots are averaged."""
    date_order: Literal["day-first", "month-first"] | None = None
    """`"day-first"` or `"month-first"`, where dates could be either."""
    ages: list[Days] = Field(default_factory=list, max_length=50)
    """When to map, such as `["20 d", "40 d"]`. By default that is the release and the middle of each band."""
    probability: float = Field(0.9, gt=0, lt=1)
    """The probability that a likely region holds."""
    capture_sd: Annotated[Metres, Field(gt=0)] = 50_000.0
    """How near a route must come to the place of capture."""
    hatch_sd: Annotated[Days, Field(gt=0)] = 5.0
    """How near its release must be to the hatch date."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len({label_key(name) for name in self.bands}) < len(self.bands):
            raise InputError("two bands differ only in case or spacing, so they would be one; merge them")
        if any(age < self.age_at_release for age in self.ages):
            raise InputError("ages cannot be less than age_at_release")
        ages, radii = self.growth_curve
        if (np.diff(ages) <= 0).any() or (np.diff(radii) <= 0).any() or (self.growth and len(ages) < 2):
            raise InputError(
                'growth needs radii that rise with age, such as { "0 d" = "8 um", "30 d" = "150 um" }'
            )
        return self

    @property
    def growth_curve(self) -> np.ndarray:
        """Ages in days, and the otolith's radius at each in micrometres. From nothing, unless it says."""
        given = {
            units.quantity(age, "d"): units.quantity(radius, "um")
            for age, radius in (self.growth or {}).items()
        }
        return np.array(sorted(({0.0: 0.0} | given).items())).T
