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
    slope: float = 1.0
    sd: float | None = Field(None, gt=0)
    fit: bool = False

    @model_validator(mode="after")
    def _is_given_or_fitted(self) -> Self:
        if self.fit and (self.sd or self.slope != 1 or self.intercept):
            raise InputError("a line is either given or fitted; remove fit, or the numbers")
        return self


class MapSettings(TableOptions):
    """Columns, calibrations and regions for `assign` and `validate`.

    It also takes the keys of `TableOptions`, of which `where` chooses among the known animals.

    Attributes:
        id: The column that names each animal, or several with commas. By default it is found.
        cohort: The column of the year class.
        group: The column of the group.
        keep_outliers: Calibrate on every known animal, even one whose value is far off the line.
        site: The column of the known animals' site. By default, each position is one.
        spots: How an animal's rows become one: "mean", "median", "first", "last" or "COLUMN=VALUE".
        tissue: For a tracer, its line as `intercept`, `slope` and `sd`, or `fit`.
        range: Where animals may come from, as an `Outline`.
        prior: A GeoTIFF of relative abundance per area, in any unit.
        regions: A file of named polygons, between which odds are given.
        subregions: A file of named polygons, for known animals with a column `subregion`.
        area: The likely region as a share of the area. It is 0.25 unless `probability` is set.
        probability: The likely region as the smallest that holds this probability.
        maps: How many single maps to save.
        misfit_below: No maps are made if the sample fits the isoscape with a p-value below this.
        folds: Folds of sites, for validation.
        seed: Of the random numbers.
        synthetic: Whether to label the results as synthetic.
    """

    id: str | None = None
    cohort: str | None = None
    group: str | None = None
    site: str | None = None
    spots: str | None = None
    tissue: dict[str, Tissue] = Field(default_factory=dict)
    range: Outline | None = None
    prior: RelativePath | None = None
    regions: RelativePath | None = None
    subregions: RelativePath | None = None
    area: float | None = Field(None, gt=0, lt=1)
    probability: float | None = Field(None, gt=0, lt=1)
    maps: int | None = Field(None, ge=0, le=65_535)
    misfit_below: float = Field(0.01, ge=0, lt=1)
    folds: int = Field(10, ge=2)
    seed: int = Field(0, ge=0)
    keep_outliers: bool = False
    synthetic: bool = False

    @model_validator(mode="after")
    def _has_one_kind_of_region(self) -> Self:
        if self.area and self.probability:
            raise InputError("a likely region goes by area or by probability; give one of them")
        return self

    @property
    def level(self) -> float:
        return self.probability or self.area or 0.25
