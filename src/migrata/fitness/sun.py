"""Solar time and the height of the sun, from Spencer's (1971) series."""

import datetime as dt

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def _harmonics(day_of_year: ArrayLike, mean: float, *terms: tuple[float, float]) -> np.ndarray:
    angle = 2 * np.pi * (np.asarray(day_of_year, float) - 1) / 365
    waves = [a * np.cos(k * angle) + b * np.sin(k * angle) for k, (a, b) in enumerate(terms, start=1)]
    return mean + np.sum(waves, axis=0)


def sine_of_elevation(hours: np.ndarray, latitude: float, date: dt.date) -> np.ndarray:
    """At local solar hours, and a latitude in degrees. It is negative while the sun is down."""
    terms = (-0.399912, 0.070257), (-0.006758, 0.000907), (-0.002697, 0.00148)
    declination, north = _harmonics(date.timetuple().tm_yday, 0.006918, *terms), np.radians(latitude)
    turn = np.cos(np.pi * (hours - 12) / 12)
    return np.sin(north) * np.sin(declination) + np.cos(north) * np.cos(declination) * turn


def hours_ahead_of_utc(times: pd.Series, longitude: ArrayLike) -> np.ndarray:
    """What to add to UTC to get local solar time, in which the sun is highest at 12."""
    equation_of_time = _harmonics(
        times.dt.day_of_year, 0.0000075, (0.001868, -0.032077), (-0.014615, -0.040849)
    )
    return np.asarray(longitude) / 15 + equation_of_time * 12 / np.pi
