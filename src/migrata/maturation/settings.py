"""How a table is laid out, and how the models are fitted. Every default is worked out from the table."""

from typing import Literal

from pydantic import Field

from migrata.core.settings import Settings
from migrata.io.tables import TableOptions

MAX_AGE, MAX_MATURATION_AGE = 99, 20


class Layout(TableOptions):
    """Names of columns, and what they hold. Each is found from the table unless it is given.

    It also takes the keys of `TableOptions`.

    Attributes:
        rings: What the ring columns are called before their number, or the measurement of a row per ring.
        measure: "radii" from the centre, or the "widths" of single years.
        last_ring: With "unfinished", a measurement beyond the fish's age is the edge, and is dropped.
        unit: That of the measurements, such as "um".
        calibration: A column by which each fish's measurements are divided.
        scale: A factor by which every measurement is multiplied.
        fish: The columns that together name a fish.
        readings: How a fish's readings become one: "mean", "median", "first", "last" or "COLUMN=VALUE".
        ring_number: The column that numbers the rings, in a table with a row per ring.
        age: The column of the age at capture, in years.
        maturation_age: The column of the age at maturation, in years. 0 means immature.
        maturity: The column that says whether a fish was mature at capture.
        immature: The stages in that column that are immature.
        mature: Those that are mature. By default, the higher numbers.
        year_class: The column of the year of birth.
        sample: A column whose sets of fish are held out whole.
    """

    rings: str | None = None
    measure: Literal["radii", "widths"] | None = None
    last_ring: Literal["finished", "unfinished"] | None = None
    unit: str | None = None
    calibration: str | None = None
    scale: float | None = Field(default=None, gt=0)
    fish: tuple[str, ...] = ()
    readings: str | None = None
    ring_number: str | None = None
    age: str | None = None
    maturation_age: str | None = None
    maturity: str | None = None
    immature: tuple[str, ...] = ()
    mature: tuple[str, ...] = ()
    year_class: str | None = None
    sample: str | None = None


class Options(Settings):
    """Choices in fitting and cross-validation.

    Attributes:
        target: Which label to learn where there are both: the "age" at maturation, or "mature" at capture.
        youngest: The youngest possible age at maturation.
        plus_age: Fish of this age and older share a model, and no later ring is used.
        priors: Those of discriminant analysis: the classes' "frequencies", or "equal".
        folds: Of cross-validation.
        seed: Of the random numbers.
    """

    target: Literal["age", "mature"] | None = None
    youngest: int | None = Field(default=None, ge=1, le=MAX_MATURATION_AGE)
    plus_age: int | None = Field(default=None, ge=2, le=MAX_MATURATION_AGE)
    priors: Literal["frequencies", "equal"] = "frequencies"
    folds: int = Field(default=5, ge=2)
    seed: int = Field(default=1, ge=0)
