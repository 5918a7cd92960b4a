"""The options of `interpolate`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from migrata.core.settings import Metres
from migrata.io.tables import TableOptions
from migrata.origin.isoscapes.outlines import Outline


class InterpolationSettings(TableOptions):
    """The tracer, its covariates and the grid. It also takes the keys of `TableOptions`."""

    tracer: str
    """The column to map."""
    covariates: dict[str, Annotated[float | Path, Field(union_mode="left_to_right")]] = Field(
        default_factory=dict
    )
    """By name, a GeoTIFF or NetCDF grid that the tracer follows; or, for a column of the table, the number at
    which to draw the map."""
    range: Outline | None = None
    """Where to map, as an `Outline`. By default, a box round the samples."""
    surface: Literal["land", "sea", "both"] | None = None
    """Map the "land", the "sea" or "both". By default, whichever nearly all the samples are on."""
    cell: float | None = Field(None, gt=0, le=30)
    """The side of a cell, in degrees. By default, the round number that gives about 20,000 cells."""
    max_depth: Metres = 50.0
    """Water samples from deeper than this are left out, unless depth is a covariate."""
    folds: int = Field(10, ge=2)
    """Folds of sites, for scoring."""
    keep_outliers: bool = False
    """Use every sample, even one that is far from what the others predict."""
    seed: int = Field(0, ge=0)
    """Of the random numbers."""
    synthetic: bool = False
    """Whether to label the results as synthetic."""
