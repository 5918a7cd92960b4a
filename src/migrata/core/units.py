"""Quantities as people type them ("6 h", "14-20 cm") and units as files spell them ("m s-1")."""

import math
import re
from functools import cache
from typing import Any

import numpy as np

from migrata.core.errors import InputError

DAY = 86400.0  # seconds

# A short list, so that "nm" or "ppt" cannot be taken for a physicist's unit.
_DEFINITIONS = """
metre = [length] = m = meter
kilometre = 1000 m = km = kilometer
centimetre = 0.01 m = cm = centimeter
millimetre = 0.001 m = mm = millimeter
micrometre = 1e-6 m = um = µm = micrometer = micron
inch = 0.0254 m = in = inches
foot = 0.3048 m = ft = feet
fathom = 6 ft = fm
second = [time] = s = sec
millisecond = 0.001 s = ms
centisecond = 0.01 s = cs
minute = 60 s = min
hour = 3600 s = h = hr
day = 86400 s = d
week = 7 d
year = 365.25 d = yr
knot = 1852 m / h = kn = kt
body_length = [body_length] = bl
celsius = [temperature] = c = celcius = centigrade
kelvin = celsius; offset: -273.15 = k
fahrenheit = 5 / 9 * celsius; offset: -160 / 9 = f
"""
_SPELLINGS = (
    (r"^(?:[°º]|deg(?:ree)?s?)[\s_.]*(?=[a-z])", ""),  # "degrees_C"
    (r"^(\w+?)[\s_]+deg(?:ree)?s?$", r"\1"),  # "Celsius degree"
    (r"μ", "u"),
    (r"[{}]|(?<=[a-z])\s*(?:\^|\*\*)\s*", ""),  # "s^{-1}"
    (r"(?<!body)_|(?<=[a-z\d])\.(?=[a-z])", " "),  # "m.s-1"
    (r"(?<=[a-z]) (?=-\d)", ""),
    (r"(m2?)(s(?:ec)?-1)$", r"\1 \2"),  # "ms-1" is a speed, though "ms" is a time
    (r"(?<=[a-z])(-?\d)", r"**\1"),  # CF writes powers without an operator: "m2 s-1"
)
_HUGE = 2.0**100  # beside which an offset vanishes, so that the factor keeps every digit
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_QUANTITY = re.compile(rf"\s*({_NUMBER})(?:\s*(?:-|–|to|\.\.)\s*({_NUMBER}))?\s*([^\d\s.,].*?)\s*")


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry(_DEFINITIONS.strip().splitlines())


@cache
def conversion(unit: str, target: str) -> tuple[float, float]:
    """The factor and then the offset that bring a value in `unit` to `target`.

    Example:
        >>> conversion("degrees_K", "degC")
        (1.0, -273.15)
    """
    refusal = InputError(f"'{unit}' is not a unit that converts to {target}")
    if len(unit) > 60 or re.search(r"\d\d|\d\W*[*^]{2}|\d\W*\^", unit):  # pint would work out any power
        raise refusal
    try:
        offset, huge = _registry().Quantity(np.array([0, _HUGE]), _for_pint(unit)).m_as(_for_pint(target))
    except Exception as error:  # pint's parser raises a dozen unrelated types
        raise refusal from error
    return float(huge / _HUGE), float(offset)


def factor(unit: str, target: str) -> float:
    """What to multiply a value in `unit` by to get it in `target`. Temperatures need `conversion`."""
    scale, offset = conversion(unit, target)
    if offset:
        raise InputError(f"'{unit}' is not a multiple of {target}")
    return scale


def _for_pint(unit: str) -> str:
    unit = unit.lower().strip()
    for pattern, replacement in _SPELLINGS:
        unit = re.sub(pattern, replacement, unit)
    return unit


def span(text: object, unit: str) -> tuple[float, float]:
    """Both ends, in `unit`, of a range such as "14-20 cm". A single value is both ends."""
    match = _QUANTITY.fullmatch(text) if isinstance(text, str) else None
    if not match:
        raise InputError(f'{text!r} needs a number and a unit, in quotes, such as "2.5 {unit}"')
    scale = factor(match[3], unit)
    low, high = float(match[1]) * scale, float(match[2] or match[1]) * scale
    if not math.isfinite(low) or not math.isfinite(high):
        raise InputError(f"{text!r} is too large")
    if high < low:
        raise InputError(f"{text!r} runs from high to low; put the smaller value first")
    return low, high


def quantity(text: object, unit: str) -> float:
    """The value, in `unit`, of a text such as "6 h"."""
    low, high = span(text, unit)
    if low != high:
        raise InputError(f"{text!r} is a range, but one value is needed here")
    return low
