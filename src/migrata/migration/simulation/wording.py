"""Shares and arrivals as every result words them."""

import datetime as dt
import math
from typing import Any

_TINY = 1e-7  # a share whose zeros would be hard to count


def percent(share: float, finer: int = 0) -> str:
    """To one decimal, or to two digits if it is smaller, and never rounded to all. `finer` adds digits.

    Example:
        >>> percent(0.4821), percent(0.000672)
        ('48.2%', '0.067%')
    """
    if math.isnan(share):
        return "–"
    if 0 < share < _TINY:
        return f"{share * 100:.{1 + finer}e}%"
    if 0 < share < 0.00995:
        return f"{share:.{finer - 1 - math.floor(math.log10(share))}%}"
    text = f"{share:.{1 + finer}%}"
    return ">99.9%" if share < 1 and text.startswith("100") else text


def interval_text(low: float, high: float) -> str:
    """The ends of a share's interval, with enough digits to tell them apart."""
    finer = next((digits for digits in range(3) if percent(low, digits) != percent(high, digits)), 0)
    return f"{percent(low, finer)} to {percent(high, finer)}"


def share_text(share: float, low: float, high: float) -> str:
    return f"{percent(share)} ({interval_text(low, high)})"


def amount_text(amount: float) -> str:
    """To three digits, without an exponent.

    Example:
        >>> amount_text(1234567.0), amount_text(0.012345)
        ('1,230,000', '0.0123')
    """
    decimals = 2 - math.floor(math.log10(amount)) if amount > 0 else 0
    return f"{round(amount, decimals):,.{max(decimals, 0)}f}"


def days_text(days: float) -> str:
    return f"{days:.1f}" if days >= 1 else f"{days:.2g}"


def period_text(*moments: dt.datetime) -> str:
    """Such as "3 Feb to 5 Mar 2020", with the times of day where it is short."""
    first = min(moments)
    last = max(moments)
    clock = " %H:%M" if last - first < dt.timedelta(days=2) else ""
    year = " %Y" if first.year < last.year else ""
    end = f"{last.day} {last:%b %Y{clock}}"
    return end if first == last else f"{first.day} {first:%b{year}{clock}} to {end}"


def km_text(km: float) -> str:
    return f"{km:.0f}" if km >= 10 else f"{km:.2g}"


def arrival_text(figures: dict[str, Any]) -> str:
    """The share arrived, and their days under way, which mislead without it."""
    days = figures["median_days"]
    return f"{percent(figures['arrived'])} arrived" + (
        f" in a median of {days_text(days)} days" if days is not None else ""
    )


def spawning_text(figures: dict[str, Any]) -> str:
    traced = f"{percent(figures['traced'])} were traced back to where they were spawned"
    km = figures["median_km"]
    return traced if km is None else f"{traced}, a median of {km_text(km)} km from where they were caught"
