"""How a table is laid out, and how the models are fitted. Every default is worked out from the table."""

from typing import Literal

from pydantic import Field

from migrata.core.settings import Settings
from migrata.io.tables import TableOptions
from migrata.io.tables.options import Texts

MAX_AGE, MAX_MATURATION_AGE = 99, 20


class Layout(TableOptions):
    """Names of columns, and what they hold. Each is found from the table unless it is given.

    It also takes the keys of `TableOptions`.
    """

    rings: str | None = None
    """What the ring columns are called before their number, or the measurement of a row per ring."""
    measure: Literal["radii", "widths"] | None = None
    """"radii" from the centre, or the "widths" of single years."""
    last_ring: Literal["finished", "unfinished"] | None = None
    """With "unfinished", a measurement beyond the fish's age is the edge, and is dropped."""
    unit: str | None = None
    """That of the measurements, such as "um"."""
    calibration: str | None = None
    """A column by which each fish's measurements are divided."""
    scale: float | None = Field(default=None, gt=0)
    """A factor by which every measurement is multiplied."""
    fish: Texts = ()
    """The columns that together name a fish."""
    readings: str | None = None
    """How a fish's readings become one: "mean", "median", "first", "last" or "COLUMN=VALUE"."""
    ring_number: str | None = None
    """The column that numbers the rings, in a table with a row per ring."""
    age: str | None = None
    """The column of the age at capture, in years."""
    maturation_age: str | None = None
    """The column of the age at maturation, in years. 0 means immature."""
    maturity: str | None = None
    """The column that says whether a fish was mature at capture."""
    immature: tuple[str, ...] = ()
    """The stages in that column that are immature."""
    mature: tuple[str, ...] = ()
    """Those that are mature. By default, the higher numbers."""
    year_class: str | None = None
    """The column of the year of birth."""
    sample: str | None = None
    """A column whose sets of fish are held out whole."""


class Options(Settings):
    """Choices in fitting and cross-validation."""

    target: Literal["age", "mature"] | None = None
    """Which label to learn where there are both: the "age" at maturation, or "mature" at capture."""
    youngest: int | None = Field(default=None, ge=1, le=MAX_MATURATION_AGE)
    """The youngest possible age at maturation."""
    plus_age: int | None = Field(default=None, ge=2, le=MAX_MATURATION_AGE)
    """Fish of this age and older share a model, and no later ring is used."""
    priors: Literal["frequencies", "equal"] = "frequencies"
    """Those of discriminant analysis: the classes' "frequencies", or "equal"."""
    folds: int = Field(default=5, ge=2)
    """Of cross-validation."""
    seed: int = Field(default=1, ge=0)
    """Of the random numbers."""
