"""The loft and the release: as the user types them, or as the tracks show them."""

from collections.abc import Sequence

import numpy as np

from migrata.core import geometry
from migrata.core.errors import InputError, option
from migrata.tracks import Tracks

Place = str | Sequence[float]
FARTHEST_LOFT = 2_000_000.0  # metres
_FAR_NEARER = 10  # times; a loft that would be so much nearer with longitude and latitude swapped is a slip
_NEAR_ANYWAY = 50_000.0  # metres, an ordinary homing flight
_LOFT = 100.0  # metres round a loft within which tracks end, held between these shares of the journey
_LOFT_SHARES = (0.03, 0.1)
_MOST_BIRDS = 0.6  # since some stragglers' loggers stop on the way


def place(given: Place, name: str, on_earth: bool = True) -> tuple[float, float]:
    """Longitude and latitude from a pair, or from text such as "19.09,47.57"."""
    try:
        lon, lat = map(float, given.replace(",", " ").split() if isinstance(given, str) else given)
    except (ValueError, TypeError):
        lon = lat = np.nan
    if not on_earth and np.isfinite(lon + lat):
        return lon, lat
    if not (abs(lon) <= 360 and abs(lat) <= 90):
        raise InputError(
            f"{option(name, given)} is not a place. Write longitude then latitude, as 19.09,47.57."
        )
    return float(geometry.wrap_longitude(lon)), lat


def check_loft(loft: tuple[float, float], lon: float, lat: float) -> None:
    """Refuse a loft that birds at `lon`, `lat` cannot be flying to."""
    distance = geometry.great_circle(*loft, lon, lat)
    swapped = abs(loft[0]) <= 90 and _FAR_NEARER * geometry.great_circle(*loft[::-1], lon, lat) < distance
    if distance > FARTHEST_LOFT or (swapped and distance > _NEAR_ANYWAY):
        raise InputError(
            f"The loft at longitude {loft[0]:g}, latitude {loft[1]:g} is {distance / 1000:,.0f} km from the "
            f"birds. Give theirs as {option('loft')}, longitude first."
        )


def where_they_end(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, bool]:
    """The median of tracks' ends, in metres, and whether most of them end there, as at a loft."""
    loft = np.median(ends, axis=0)
    beeline = np.median(np.linalg.norm(ends - starts, axis=1))
    least, most = (share * beeline for share in _LOFT_SHARES)
    return loft, bool(
        np.quantile(np.linalg.norm(ends - loft, axis=1), _MOST_BIRDS) <= np.clip(_LOFT, least, most)
    )


def home_in(read: Tracks, loft: Place) -> tuple[float, float]:
    """The loft of these tracks, checked. In an arena it is an x and a y, in metres."""
    home = place(loft, "loft", on_earth=not read.arena)
    if not read.arena:
        check_loft(home, *geometry.centre(read.fixes["lon"], read.fixes["lat"]))
    return home
