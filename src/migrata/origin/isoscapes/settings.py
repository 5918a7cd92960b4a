"""What an otolith isoscape is made from."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from migrata.core.errors import InputError
from migrata.core.settings import Metres, RelativePath, Settings
from migrata.io.tables import TableOptions, label_key
from migrata.ocean import OceanSettings
from migrata.origin.isoscapes.outlines import Outline
from migrata.origin.isoscapes.oxygen import Fractionation, MixingLine, fit_mixing_line
from migrata.origin.notes import Notes


class Group(Settings):
    """A group's first growing season, as months in order, and where its young may live."""

    months: list[Annotated[int, Field(ge=1, le=12)]] = Field(min_length=1)
    """The months of the first growing season, in order."""
    range: Outline | None = None
    """Where the group's young may live."""

    @field_validator("months")
    @classmethod
    def _runs_on(cls, months: list[int]) -> list[int]:
        if [(month - months[0]) % 12 for month in months] != list(range(len(months))):
            raise InputError("list every month of the season in order, such as [5, 6, 7] or [12, 1, 2]")
        return months


class RegionalLine(TableOptions):
    """A mixing line, given or fitted to water `samples`, for a `region` or else for everywhere."""

    region: Outline | None = None
    """Where the line holds. Without it, the line takes all that is left."""
    slope: float | None = None
    """Of the seawater's d18O on salinity."""
    intercept: float | None = None
    """The seawater's d18O at a salinity of 0."""
    sd: float | None = Field(None, ge=0)
    """The scatter about the line, in permil, in place of the fitted one or the default of `MixingLine`."""
    samples: RelativePath | None = None
    """A table of water samples to fit the line to."""
    samples_within: Outline | None = None
    """The area whose samples are used, if not `region`."""
    max_depth: Metres = 50.0
    """Deeper samples are left out."""
    min_salinity: float = 0.0
    """Fresher samples are left out."""
    keep_outliers: bool = False
    """Whether to use a sample that lies far off the line."""

    @model_validator(mode="after")
    def _is_given_or_fitted(self) -> Self:
        if [self.slope, self.intercept].count(None) != (2 if self.samples else 0):
            raise InputError("give either both slope and intercept, or water samples to fit them to")
        return self

    def line(self, notes: Notes) -> MixingLine:
        given = self.model_dump(include={"slope", "intercept", "sd"}, exclude_none=True)
        if self.samples is None:
            return MixingLine(**given)
        within = self.samples_within or self.region
        samples = self.read_table(self.samples, "mixing")
        fitted = fit_mixing_line(
            samples, within, self.max_depth, self.min_salinity, notes, self.keep_outliers
        )
        return fitted.changed(given)


def _catch_all_last(lines: list[RegionalLine]) -> list[RegionalLine]:
    if any(line.region is None for line in lines[:-1]):
        raise InputError("a mixing line with no region takes all that is left, so it must come last")
    return lines


MixingLines = Annotated[
    list[RegionalLine],
    BeforeValidator(lambda given: [given] if isinstance(given, dict) else given),
    AfterValidator(_catch_all_last),
    Field(min_length=1),
]


class Shelf(Settings):
    """Keep the sea that is no deeper than `max_depth`."""

    bathymetry: OceanSettings
    """A file of the sea floor, or the keys of an ocean that has one."""
    max_depth: Annotated[Metres, Field(gt=0)] = 200.0
    """Deeper sea is left out."""

    @field_validator("bathymetry", mode="before")
    @classmethod
    def _from_path(cls, given: Any) -> Any:
        return given if isinstance(given, dict | OceanSettings) else {"files": given}


class IsoscapeSettings(Settings):
    """`salinity` is needed only where it is not in the files of `ocean`. Spreads are in permil."""

    ocean: OceanSettings
    """The files of temperature and salinity, with any key of [the ocean reader](ocean.md#settings)."""
    salinity: OceanSettings | None = None
    """The same for salinity, if it is in other files."""
    groups: dict[str, Group] = Field(min_length=1)
    """For each group, the `months` of its first growing season and its `range`."""
    years: list[int] | None = Field(None, min_length=1)
    """The year classes. By default they are all the years with whole seasons."""
    mixing: MixingLines
    """One mixing line, or a list of them by region."""
    fractionation: Fractionation
    """The name of an equation, or its `a` and `b`."""
    shelf: Shelf | None = None
    """A `bathymetry` and a `max_depth`, to keep only the shallow sea."""
    analytical_sd: float = Field(0.1, gt=0)
    """The error of one measurement, in permil."""
    population_sd: float = Field(0.29, ge=0)
    """The scatter among fish in the same water, in permil."""
    synthetic: bool = False
    """Whether to label the results as synthetic."""

    @model_validator(mode="after")
    def _is_unambiguous(self) -> Self:
        if len({label_key(name) for name in self.groups}) < len(self.groups):
            raise InputError("two groups differ only in case or spacing, so they would be one; merge them")
        return self
