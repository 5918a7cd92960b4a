"""The options of `assign` and `validate`."""

from typing import Self

from pydantic import Field, model_validator

from migrata.core.errors import InputError
from migrata.core.settings import RelativePath, Settings
from migrata.io.tables import TableOptions
from migrata.origin.isoscapes.outlines import Outline


class Tissue(Settings):
    """A known line from isoscape to tissue, with the scatter `sd` of one animal; or `fit` one instead."""

    intercept: float = 0.0
    """The tissue's value where the isoscape is 0."""
    slope: float = 1.0
    """Its rise with the isoscape."""
    sd: float | None = Field(None, gt=0)
    """The scatter of one animal about the line."""
    fit: bool = False
    """Whether to fit the line to the known animals instead."""

    @model_validator(mode="after")
    def _is_given_or_fitted(self) -> Self:
        if self.fit and (self.sd or self.slope != 1 or self.intercept):
            raise InputError("a line is either given or fitted; remove fit, or the numbers")
        return self


class MapSettings(TableOptions):
    """Columns, calibrations and regions for `assign` and `validate`.

    It also takes the keys of `TableOptions`, of which `where` chooses among the known animals.
    """

    id: str | None = None
    """The column that names each animal, or several with commas. By default it is found."""
    cohort: str | None = None
    """The column of the year class, if it is not `cohort` or `year_class`."""
    group: str | None = None
    """The column of the group, if it is not `assigned` or `group`."""
    site: str | None = None
    """The column of the known animals' site, if it is not `site` or `site_id`. Without one, each position is
    a site."""
    spots: str | None = None
    """How an animal's rows become one: "mean", "median", "first", "last" or "COLUMN=VALUE"."""
    tissue: dict[str, Tissue] = Field(default_factory=dict)
    """For a tracer, its line as `intercept`, `slope` and `sd`, or `fit`."""
    range: Outline | None = None
    """Where animals may come from, as an `Outline`."""
    prior: RelativePath | None = None
    """A GeoTIFF of relative abundance per area. Cells with 0 or no data are out of the range, and a finer
    grid is averaged."""
    regions: RelativePath | None = None
    """A file of named polygons, between which odds are given."""
    subregions: RelativePath | None = None
    """A file of polygons with an attribute `name`. A known animal is then right if its region touches its
    `subregion`."""
    area: float | None = Field(None, gt=0, lt=1)
    """The likely region as a share of the area. It is 0.25 unless `probability` is set."""
    probability: float | None = Field(None, gt=0, lt=1)
    """The likely region as the smallest that holds this probability."""
    maps: int | None = Field(None, ge=0, le=65_535)
    """How many single maps to save. Heat maps always count every animal."""
    misfit_below: float = Field(0.01, ge=0, lt=1)
    """No maps are made if the sample fits the isoscape with a p-value below this. 0 maps it regardless."""
    folds: int = Field(10, ge=2)
    """Folds of sites, for validation."""
    seed: int = Field(0, ge=0)
    """Fixes every random number."""
    keep_outliers: bool = False
    """Calibrate on every known animal, even one whose value is far off the line."""
    synthetic: bool = False
    """Whether to label the results as synthetic."""

    @model_validator(mode="after")
    def _has_one_kind_of_region(self) -> Self:
        if self.area and self.probability:
            raise InputError("a likely region goes by area or by probability; give one of them")
        return self

    @property
    def level(self) -> float:
        return self.probability or self.area or 0.25
