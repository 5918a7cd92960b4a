"""Oxygen isotopes: from salinity to seawater, and from seawater and temperature to the otolith."""

from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from migrata.core.errors import InputError, suggestion
from migrata.core.settings import Settings
from migrata.io.tables import Role, Source, as_table, read_positions, roles, without_flagged
from migrata.origin import columns, references
from migrata.origin.isoscapes.outlines import Outline, contains
from migrata.origin.notes import Notes
from migrata.stats.outliers import line_residuals

VPDB_ON_VSMOW = 1.03091  # the ratio of the two standards (Coplen et al. 1983)
MIN_WATER_SAMPLES = 5  # a line takes two, and its scatter needs a few more
_SALINITY = Role("salinity", "the salinity", "salinity sal")
_D18O = Role("d18o", "the water's d18O", "d18o d18o_seawater δ18O")


class MixingLine(Settings):
    """Seawater d18O (permil VSMOW) = slope * salinity + intercept, with scatter `sd` about the line.

    A fitted line also has its number of `samples` and their `salinity_range`.
    """

    slope: float
    """Permil for each unit of salinity."""
    intercept: float
    """Permil at a salinity of 0."""
    sd: float = Field(0.3, ge=0)
    """The scatter about the line, in permil."""
    samples: int | None = None
    """How many samples a fitted line rests on."""
    salinity_range: tuple[float, float] | None = None
    """Their least and greatest salinity."""

    def seawater_d18o(self, salinity: ArrayLike) -> np.ndarray:
        return self.slope * np.asarray(salinity, float) + self.intercept


class Equation(NamedTuple):
    """Linear: otolith - water = a * Celsius + b. Alpha: 1000 ln alpha = a * 1000 / kelvin + b."""

    form: Literal["linear", "alpha"]
    a: float
    b: float
    citation: str
    celsius: tuple[float, float] | None = None


PRESETS = {
    "nakamura2020": Equation("linear", -0.25, 4.46, "Nakamura et al. (2020), chub mackerel", (16.3, 26.5)),
    "hoie2004": Equation("alpha", 16.75, -27.09, "Høie et al. (2004), cod", (6, 20)),
    "kim2007": Equation("alpha", 17.88, -31.14, "Kim et al. (2007), synthetic aragonite", (0, 40)),
}


class Fractionation(Settings):
    """A `preset`, or your own otolith (VPDB) - water (VSMOW) = a * Celsius + b. A bare name is a preset."""

    preset: str | None = None
    """`"nakamura2020"`, `"hoie2004"` or `"kim2007"`."""
    a: float | None = None
    """Permil for each degree Celsius."""
    b: float | None = None
    """Permil at 0 C."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"preset": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_one_equation(self) -> Self:
        if self.preset is not None and self.preset not in PRESETS:
            raise InputError(f"'{self.preset}' is not a preset. {suggestion(self.preset, PRESETS)}")
        if [self.a, self.b].count(None) != (2 if self.preset else 0):
            raise InputError(f"give either a preset ({', '.join(PRESETS)}), or both a and b")
        return self

    @property
    def equation(self) -> Equation:
        if self.preset:
            return PRESETS[self.preset]
        assert self.a is not None and self.b is not None
        return Equation("linear", self.a, self.b, f"otolith − water = {self.a:g} T {self.b:+g}")

    def otolith_d18o(self, temperature: ArrayLike, seawater: ArrayLike) -> np.ndarray:
        """Permil VPDB, from Celsius and from seawater in permil VSMOW."""
        form, a, b, *_ = self.equation
        temperature, seawater = np.asarray(temperature, float), np.asarray(seawater, float)
        if (temperature > 100).any():
            raise InputError(f"A temperature of {np.nanmax(temperature):g} is not in Celsius. Convert it.")
        if form == "linear":
            return seawater + a * temperature + b
        alpha = np.exp(a / (temperature + 273.15) + b / 1000)
        return alpha * (1000 + seawater) / VPDB_ON_VSMOW - 1000


def otolith_d18o(
    temperature: ArrayLike, salinity: ArrayLike, mixing: MixingLine, fractionation: Fractionation | str
) -> np.ndarray:
    """The d18O that an otolith lays down in given water. Arrays broadcast, and NaN stays NaN.

    Args:
        temperature: Degrees Celsius.
        salinity: Practical salinity.
        mixing: The line from salinity to the water's d18O.
        fractionation: The equation from water to otolith, or the name of a preset.

    Returns:
        Permil VPDB.

    Example:
        >>> round(float(otolith_d18o(20, 35, MixingLine(slope=0.5, intercept=-17.5), "nakamura2020")), 2)
        -0.54
    """
    if isinstance(fractionation, str):
        fractionation = Fractionation.from_dict({"preset": fractionation}, source="fractionation")
    return fractionation.otolith_d18o(temperature, mixing.seawater_d18o(salinity))


def fit_mixing_line(
    samples: Source,
    region: Outline | None = None,
    max_depth: float = 50.0,
    min_salinity: float = 0.0,
    notes: Notes | None = None,
    keep_outliers: bool = False,
) -> MixingLine:
    """Fit seawater d18O to salinity by least squares.

    Args:
        samples: A table with `salinity` and `d18o` (permil VSMOW), and perhaps `depth`, `lon` and `lat`.
        region: Use only the samples within it.
        max_depth: Use only those down to so many metres.
        min_salinity: Use only those at least this salty.
        notes: Collects what was done to the table.
        keep_outliers: Fit every sample, even one that is far off the line.

    Returns:
        The line, with the scatter about it.

    Example:
        >>> import pandas as pd
        >>> water = pd.DataFrame({"salinity": range(24, 36)}).eval("d18o = salinity / 2 - 17")
        >>> round(fit_mixing_line(water).slope, 3)
        0.5
    """
    table = without_flagged(as_table(samples))
    notes = Notes() if notes is None else notes
    names = [table.needed(_SALINITY), table.needed(_D18O)]
    salinity, d18o = columns.read_tracers(table, names).T
    scale = references.scales_of(table, names[1:], d18o[:, None])[0]
    references.check_standard(table.source, names[1], scale, "VSMOW", "a mixing line is")
    needed = [salinity, d18o]
    wanted = ~(salinity < min_salinity)
    if depth_column := table.column(roles.DEPTH):
        needed.append(table.numbers(depth_column, unit="m"))
        wanted &= ~(np.abs(needed[-1]) > max_depth)
    if region:
        lon, lat = read_positions(table)
        needed += [lon, lat]
        wanted &= contains(region.shape(), lon, lat) | np.isnan(lon + lat)
    blank = np.isnan(needed).any(axis=0)
    notes.leave_out(table, wanted & blank, "with a blank")
    notes += table.account(columns.FLAG)
    salinity, d18o = salinity[wanted & ~blank], d18o[wanted & ~blank]
    if len(salinity) < MIN_WATER_SAMPLES or np.ptp(salinity) == 0:
        raise InputError(
            f"{table.source}: {len(salinity)} samples meet the region, depth and salinity asked for. A line "
            f"needs {MIN_WATER_SAMPLES} or more, of differing salinity. Widen the selection."
        )
    if not keep_outliers:
        columns.refuse_wild(table.select(wanted & ~blank), names[1], line_residuals(salinity, d18o))
    slope, intercept = np.polyfit(salinity, d18o, 1)
    residuals = d18o - slope * salinity - intercept
    return MixingLine(
        slope=slope,
        intercept=intercept,
        sd=np.sqrt(residuals @ residuals / (len(residuals) - 2)),
        samples=len(residuals),
        salinity_range=(salinity.min(), salinity.max()),
    )
