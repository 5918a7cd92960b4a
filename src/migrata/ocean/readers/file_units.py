"""Units as ocean files spell them, and the values that a sea can have in the standard ones."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from migrata.core import units
from migrata.core.errors import InputError
from migrata.ocean.readers.files import Variable
from migrata.ocean.settings import STANDARD_UNITS

_PER_THOUSAND = re.compile(
    r"|1|1\.?0?e-0?3|0?\.001|psu|pss.*|ppt|g/kg|gkg-1|permil|‰|practical.*|\w*less|none"
)
_PRACTICAL_OF_ABSOLUTE = 35 / 35.16504  # for seawater of TEOS-10's reference composition
_RELIEF = re.compile(r"relief|topograph|elevation|altitude|height")

# For each field: the range of ordinary values, and one far wider than any sea's. Beyond the second lies a
# wrong unit, or a fill value that the file does not declare. Between them, so does any of `_MARKS`.
_RANGES = {
    "temperature": ((-5, 45), (-90, 200)),
    "salinity": ((-1, 70), (-9, 500)),
    **dict.fromkeys(("east", "north", "stokes_east", "stokes_north"), ((-8, 8), (-50, 50))),
    **dict.fromkeys(("wind_east", "wind_north"), ((-60, 60), (-150, 150))),
    "up": ((-1, 1), (-5, 5)),
    "diffusivity": ((-0.1, 95), (-0.5, 5000)),
    "horizontal_diffusivity": ((-0.1, 1e5), (-0.5, 1e6)),
    "surface": ((-9, 30), (-90, 900)),
    **dict.fromkeys(("wave_period", "mean_wave_period"), ((0, 40), (-0.5, 300))),
    "wave_height": ((0, 30), (-0.5, 90)),
}
_MARKS = np.array([-99, -99.9, -99.99, -9, -9.9, -9.99, -9.999, 9.99, 9.999, 99.9, 99.99, 99.999, 999, 32.767,
                   -32.767, -32.768, 65.535, 327.67], np.float32)  # fmt: skip


def metres(variable: Variable, given: str | None, key: str) -> float:
    """Metres in one of a variable's units, such as "km" or "100 km". The setting `key` holds `given`."""
    unit = given or variable.text("units")
    count, name = re.findall(r"^\s*(\d+\.?\d*|\.\d+)?(.*?)(?i:[\s_]*(?:up|down))?\s*$", unit, re.DOTALL)[0]
    try:
        return float(count or 1) * units.factor(name, "m")
    except InputError:
        raise _unknown_unit(variable, unit, key, "m") from None


def points_up(variable: Variable, given: str | None) -> bool | None:
    """Whether larger values are higher, or None where nothing says."""
    for said in ((given or "").rpartition(" ")[2], variable.text("positive").lower()):
        if said in ("up", "down"):
            return said == "up"
    stated = variable.text("standard_name") or variable.name.lower()
    if "depth" in stated:
        return False
    return True if _RELIEF.search(stated) else None


def is_relief(floor: Variable, given: str | None, values: np.ndarray, key: str = "ocean.units.floor") -> bool:
    """Whether a floor is stored as height, negative at sea."""
    up = points_up(floor, given) if (values > 0).any() else True
    if up is None and (values < 0).any():
        raise InputError(f'{floor} could be depth or height. Set {key} = "m down" or "m up".')
    return bool(up)


def conversion(variable: Variable, field: str, given: str | None, key: str = "") -> tuple[float, float]:
    """The factor and offset that bring a variable to its field's standard unit. Extras stay as they are."""
    unit = given or variable.text("units")
    standard = STANDARD_UNITS.get(field)
    key = key or f"ocean.units.{field}"
    if field == "salinity":
        spelt = re.sub(r"[\s_^*]", "", unit.lower())
        is_absolute = variable.text("standard_name") == "sea_water_absolute_salinity" and not given
        practical = _PRACTICAL_OF_ABSOLUTE if is_absolute else 1.0
        if spelt in ("kg/kg", "kgkg-1"):
            return 1000 * practical, 0.0
        if not _PER_THOUSAND.fullmatch(spelt):
            raise _unknown_unit(variable, unit, key, "psu")
        return practical, 0.0
    if standard == "m":
        return metres(variable, given, key), 0.0
    if not standard:
        return 1.0, 0.0
    downward = field == "up" and "down" in (variable.text("positive"), unit.rpartition(" ")[2])
    unit = unit.removesuffix(" down").removesuffix(" up")
    sign = -1 if downward else 1
    try:
        scale, offset = units.conversion(unit, standard)
    except InputError:
        raise _unknown_unit(variable, unit, key, "degC" if field == "temperature" else standard) from None
    return sign * scale, offset


def _unknown_unit(variable: Variable, unit: str, key: str, example: str) -> InputError:
    problem = f"has the unit '{unit}', which is not understood" if unit else "has no unit"
    others = {"m": ' or "cm" or "ft"', "m/s": ' or "cm/s"', "degC": ' or "K"'}.get(example, "")
    return InputError(f'{variable} {problem}. State what it is in, as in {key} = "{example}"{others}.')


def impossible(field: str, values: np.ndarray) -> np.ndarray | None:
    """Which of some values, in the field's standard unit, no sea has. None where all are ordinary."""
    if field not in _RANGES or not values.size:
        return None
    (low, high), (lowest, highest) = _RANGES[field]
    if not (np.fmin.reduce(values, axis=None) < low or np.fmax.reduce(values, axis=None) > high):
        return None
    found = (values < lowest) | (values > highest)
    for mark in _MARKS[(low > _MARKS) | (high < _MARKS)]:
        marked = np.abs(values - mark) < 2e-7 * abs(mark)
        # A value that a smooth field merely passes through has others near it.
        if marked.any() and not (~marked & (np.abs(values - mark) < 0.2 * abs(mark))).any():
            found |= marked
    return found


def standardised(
    values: np.ndarray,
    variable: Variable,
    field: str,
    given: str | None,
    key: str,
    off_sea: Callable[[], Any],
) -> np.ndarray:
    """A variable's values in its field's standard unit. Raises for any that no sea has, unless `off_sea`."""
    scale, offset = conversion(variable, field, given, key)
    if (scale, offset) != (1, 0):
        values = values * scale + offset
    wrong = impossible(field, values)
    for value in () if wrong is None else values[wrong & np.logical_not(off_sea())][:1]:
        reading = f"{value:g} {STANDARD_UNITS[field]}".strip()
        raise InputError(
            f"{variable} reads as {reading}, which no sea has. State its true unit in {key}, or declare the "
            "file's missing value as its _FillValue."
        )
    return values
