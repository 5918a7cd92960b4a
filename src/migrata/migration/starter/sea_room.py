"""Where and when some ocean files leave room for a first run."""

import datetime as dt
from contextlib import suppress

import numpy as np
import scipy

from migrata.core import geometry
from migrata.core.errors import InputError
from migrata.ocean import Ocean

_ACROSS = 160  # points of the lattice
_FARTHEST = 1.5e6  # metres from the middle, beyond which a large domain is not looked at
_ANY_DATE = dt.datetime(2020, 1, 1, tzinfo=dt.UTC)
_LONGEST = dt.timedelta(days=60)


def covered_dates(ocean: Ocean) -> tuple[dt.datetime, dt.datetime] | None:
    """The first stretch that every field covers without a gap, if there is any."""
    times = ocean.times or []
    if ocean.settings.time != "dated":
        start = ocean.settings.at or (times[0] if times else _ANY_DATE)
        return start, start + _LONGEST
    for first, start in enumerate(times):
        end = start
        with suppress(InputError):
            for later in times[first + 1 :]:
                ocean.timeline(start, later)
                if (end := min(later, start + _LONGEST)) < later:
                    break
        if end > start:
            return start, end
    return None


class SeaRoom:
    """Points that fill the largest body of water. `places` are metres east + 1j * metres north.

    `clearance` is each one's distance from land and from the edge of the data, and `current` is the speed
    that three quarters of the water stays under, in m/s.
    """

    def __init__(self, ocean: Ocean, time: dt.datetime) -> None:
        lon, lat = (np.asarray(part)[ocean.sea] for part in (ocean.domain.lon, ocean.domain.lat))
        apart = geometry.great_circle(lon, lat, np.median(lon), np.median(lat))
        near = geometry.great_circle(lon, lat, lon[apart.argmin()], lat[apart.argmin()]) < _FARTHEST
        self._projection = geometry.local_projection(lon[near], lat[near])
        x, y = self._projection(lon[near], lat[near])
        size = max(np.ptp(x), np.ptp(y), ocean.domain.spacing) / _ACROSS
        columns, rows = (np.arange(part.min() - size, part.max() + 2 * size, size) for part in (x, y))
        places = columns + 1j * rows[:, None]
        felt = ocean.sample(*self.lon_lat(places), time)
        speed = np.hypot(felt["east"], felt["north"])
        bodies, count = scipy.ndimage.label(np.isfinite(speed))
        if not count:
            raise InputError(f"The files hold no currents on {time:%Y-%m-%d}. Check their mask and depth.")
        water = bodies == 1 + np.bincount(bodies.ravel())[1:].argmax()
        self.places = places[water]
        self.current = float(np.quantile(speed[water], 0.75))
        self.clearance = size * scipy.ndimage.distance_transform_edt(np.pad(water, 1))[1:-1, 1:-1][water]
        self.middle, self.room = self.places[self.clearance.argmax()], float(self.clearance.max())
        # Enough decimals that rounding moves a position by a hundredth of the room or less.
        self._decimals = int(np.clip(np.ceil(np.log10(1e7 / self.room)), 2, 7))

    def lon_lat(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._projection(places.real, places.imag, inverse=True)

    def place(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        return np.dot([1, 1j], self._projection(lon, lat))

    def positions(self, places: np.ndarray) -> list[list[float]]:
        """As a scenario has them."""
        return np.column_stack(self.lon_lat(places)).round(self._decimals).tolist()

    def square(self, middle: complex, half: float) -> list[list[float]]:
        return self.positions(middle + half * np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]))

    def clearest_at(self, distance: float) -> complex:
        """The point in the most open water among those about this far from the middle."""
        misses = np.abs(np.abs(self.places - self.middle) - distance)
        ring = misses <= misses.min() + 0.05 * distance
        return self.places[ring][self.clearance[ring].argmax()]
