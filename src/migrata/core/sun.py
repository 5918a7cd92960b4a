"""Solar time and the height of the sun, from Spencer's (1971) series."""

import datetime as dt
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    import pandas as pd

_YEAR = 365.2422 * 86400
_YEAR_BEGINS = 946_684_800  # 1 January 2000, in seconds since 1970


def place(seconds: Any) -> tuple[Any, Any]:
    """The sun's declination in radians, and how far it runs ahead of the mean sun, in days.

    `seconds` count from 1970 in UTC. The engine compiles this function, so it calls nothing of ours.
    """
    year = 2 * np.pi * (seconds - _YEAR_BEGINS) / _YEAR
    declination = 0.006918 - 0.399912 * np.cos(year) + 0.070257 * np.sin(year)
    declination += -0.006758 * np.cos(2 * year) + 0.000907 * np.sin(2 * year)
    declination += -0.002697 * np.cos(3 * year) + 0.00148 * np.sin(3 * year)
    ahead = 0.0000075 + 0.001868 * np.cos(year) - 0.032077 * np.sin(year)
    ahead += -0.014615 * np.cos(2 * year) - 0.040849 * np.sin(2 * year)
    return declination, ahead / (2 * np.pi)


def sine_of_elevation(hours: np.ndarray, latitude: float, date: dt.date) -> np.ndarray:
    """At local solar hours, and a latitude in degrees. It is negative while the sun is down."""
    declination, _ = place(dt.datetime.combine(date, dt.time(12), dt.UTC).timestamp())
    north = np.radians(latitude)
    turn = np.cos(np.pi * (hours - 12) / 12)
    return np.sin(north) * np.sin(declination) + np.cos(north) * np.cos(declination) * turn


def hours_ahead_of_utc(times: "pd.Series", longitude: ArrayLike) -> np.ndarray:
    """What to add to UTC to get local solar time, in which the sun is highest at 12."""
    _, ahead = place(times.to_numpy("datetime64[s]").astype(float))
    return np.asarray(longitude) / 15 + 24 * ahead
