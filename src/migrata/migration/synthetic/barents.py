"""An idealised Barents Sea in winter, generated in code. It is synthetic: no value in it was measured.

Currents come from a stream function that is constant along each coast, so they are non-divergent and never
run into land. They stir a sketch of the water masses, which gives the fronts their meanders and filaments.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
import shapely
import xarray as xr
from scipy import interpolate, ndimage, sparse, spatial
from scipy.sparse.linalg import splu

from migrata.core import geometry
from migrata.core.errors import InputError
from migrata.core.units import DAY
from migrata.migration.synthetic.barents_coast import land_mask, vertices

_WEST, _EAST, _SOUTH, _NORTH = 6, 53, 69, 80
_FINEST, _COARSEST = 1 / 48, 1 / 2
_DEGREE = np.radians(geometry.EARTH_RADIUS)
_FREEZING = -1.85
_SPIN_UP_DAYS = 20
_MEMORY_DAYS = 11  # how long stirred water takes to become like the water that belongs where it now is
_EDDIES = 220


@dataclass(frozen=True)
class _Current:
    speed: float  # m/s at the core
    width: float  # km from the core to where the speed has fallen to 1/e
    warmth: float  # degrees C that it adds to Atlantic water
    path: str  # downstream, as "longitude latitude" pairs


_ATLANTIC = {
    "Norwegian Atlantic": _Current(0.26, 55, 1.0, "9 67.5, 12.5 69.2, 15.5 70.2, 16.5 71.2"),
    "West Spitsbergen": _Current(
        0.23, 42, 1.7, "16.2 71.2, 15.3 72.6, 14.8 74.2, 13.6 75.8, 11 77.3, 8.6 78.6, 8 79.7, 10 81"
    ),
    "North Cape": _Current(0.17, 50, 1.1, "16.5 70.9, 19.5 71.7, 24 72.1, 28.5 72.1, 32 71.8"),
    "Murman": _Current(0.11, 45, 1.1, "32 71.7, 36.5 70.9, 41 70.9, 45.5 71.9, 49 73.3, 52 74.8, 57 76"),
    "Hopen Trench": _Current(0.09, 42, 1.1, "28 72.3, 31 73.3, 31.5 74.5, 31 75.5, 33 76.3"),
}
_ARCTIC = {
    "Bear Island": _Current(0.11, 35, 0, "56 78.6, 44 78.2, 34 77.7, 28 76.5, 24.5 75.2, 21 74.2, 18 74"),
    "East Spitsbergen": _Current(
        0.11, 28, 0, "33 81, 31 79.4, 26.5 77.9, 22 76.8, 17 76.1, 14 76.8, 12 77.7"
    ),
}
_COASTAL = _Current(
    0.2,
    26,
    0,
    """13 68.6, 16 69.65, 19 70.5, 22 71, 25.5 71.42, 28.5 71.3, 31.3 70.7, 33.8 69.9, 37 69.3, 41 68.4""",
)
# The polar front, and then the corners that close it round the Atlantic water.
_FRONT = """
    2 82, 11 80.6, 10.2 79, 12 77.7, 15 76.5, 18 76.1, 18.3 75.3, 17.6 74.4, 19.5 73.9, 23 74.5, 26 75.5,
    29 76.5, 33 76.7, 36 76.1, 38.5 75.3, 42 75.1, 46 75.4, 50 75.3, 50.5 74, 49 72.5, 47.5 71.2, 45 70,
    42 69, 41 67"""
_BEHIND_FRONT = [(0, 67), (0, 82)]

_VARIABLES = {
    "thetao": {"standard_name": "sea_water_potential_temperature", "units": "degrees_C"},
    "so": {"standard_name": "sea_water_salinity", "units": "1e-3"},
    "uo": {"standard_name": "eastward_sea_water_velocity", "units": "m s-1"},
    "vo": {"standard_name": "northward_sea_water_velocity", "units": "m s-1"},
}


def synthetic_barents(year: int = 2016, days: int = 91, resolution: float = 1 / 12) -> xr.Dataset:
    """A synthetic Barents Sea, 69-80 N and 6-53 E, daily at 12:00 from 1 January, in the Copernicus layout.

    `year` seeds the eddies and shifts the polar front, the warmth and the strength of the inflow; it says
    nothing about that year's real sea. `resolution` is the grid's step in degrees of latitude; the step in
    longitude is twice that.
    """
    if not (1 <= year <= 9998 and 1 <= days <= 366 and _FINEST <= resolution <= _COARSEST):
        raise InputError(
            "The synthetic Barents Sea takes a year from 1 to 9998, 1 to 366 days and a resolution from "
            f"1/48 to 1/2 degree, not year {year}, {days} days and {resolution:g} degrees."
        )
    rng = np.random.default_rng(year)
    warmth, front_shift, inflow = rng.uniform([-0.8, -50e3, 0.75], [0.8, 50e3, 1.2])  # C, m, a factor
    grid = _Grid(resolution)
    mean_flow, cores = _circulation(grid, inflow)
    temperature, salinity = _water_masses(grid, cores + warmth, front_shift)
    eddies = _eddies(grid, mean_flow, rng)

    fields = np.empty((4, days, *grid.land.shape), np.float32)
    nodes = np.indices(grid.land.shape, np.float32)
    water = np.array([temperature, salinity], np.float32)
    origin = np.zeros_like(nodes)  # from each node to where its water came from, in rows and columns
    for day in range(-_SPIN_UP_DAYS, days):
        east, north = grid.velocity(mean_flow + next(eddies))
        step = np.array([north * (DAY / grid.dy), east * (DAY / grid.dx)], np.float32)
        # Carrying the origin, not the water, keeps interpolation from blurring the fronts.
        origin = (_sample(origin, nodes - step) - step) * (1 - 1 / _MEMORY_DAYS)
        if day >= 0:
            stirred, salt = _sample(water, nodes + origin)
            fields[:, day] = _in_season(stirred, day), salt, east, north
    fields[:, :, grid.land] = np.nan
    return _dataset(grid, year, fields)


class _Grid:
    """Nodes in degrees, with rows running north, and their spacings `dx` and `dy` in metres."""

    def __init__(self, resolution: float) -> None:
        lon = np.linspace(_WEST, _EAST, round((_EAST - _WEST) / (2 * resolution)) + 1)
        lat = np.linspace(_SOUTH, _NORTH, round((_NORTH - _SOUTH) / resolution) + 1)
        self.lon, self.lat = np.meshgrid(lon, lat)
        self.dx = _DEGREE * (lon[1] - lon[0]) * np.cos(np.radians(lat))[:, None]
        self.dy = _DEGREE * (lat[1] - lat[0])
        self.land = land_mask(self.lon, self.lat)
        # The stream function is level one node out to sea as well, so its centred differences vanish on land.
        self.shore = ndimage.binary_dilation(self.land)
        self.offshore = ndimage.distance_transform_edt(~self.shore, (self.dy, self.dx.mean()))
        self._points = geometry.unit_vectors(self.lon, self.lat) * geometry.EARTH_RADIUS

    def velocity(self, stream: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Eastward and northward currents (m/s) of a stream function (m2/s)."""
        return -np.gradient(stream, axis=0) / self.dy, np.gradient(stream, axis=1) / self.dx

    def beside(self, curve: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
        """Each node's distance (m) from a curve, at most `reach`, and the curve's east and north heading."""
        tree = spatial.KDTree(geometry.unit_vectors(*curve.T) * geometry.EARTH_RADIUS)
        distance, nearest = tree.query(self._points, distance_upper_bound=reach)
        along = np.gradient(curve, axis=0).T
        along[0] *= np.cos(np.radians(curve[:, 1]))
        heading = np.take(along / np.hypot(*along), nearest, axis=1, mode="clip")
        return np.minimum(distance, reach), heading


def _curve(path: str) -> np.ndarray:
    corners = vertices(path)
    spline = interpolate.CubicSpline(np.linspace(0, 1, len(corners)), corners, bc_type="natural")
    return spline(np.linspace(0, 1, 30 * len(corners)))


def _circulation(grid: _Grid, inflow: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean stream function (m2/s), and the warmth (C) that the Atlantic currents carry."""
    wanted, cover = np.zeros((2, *grid.land.shape)), np.zeros(grid.land.shape)
    cores = np.zeros(grid.land.shape)
    for current in (*_ATLANTIC.values(), *_ARCTIC.values(), _COASTAL):
        width = current.width * 1e3
        distance, heading = grid.beside(_curve(current.path), reach=4 * width)
        profile = np.exp(-((distance / width) ** 2))
        wanted += current.speed * (inflow if current.warmth else 1) * profile * heading
        cover += profile
        cores = np.maximum(cores, current.warmth * np.sqrt(profile))
    east, north = wanted / np.maximum(cover, 1)
    return _closest_stream(grid, east, north), cores


def _closest_stream(grid: _Grid, east: np.ndarray, north: np.ndarray) -> np.ndarray:
    """The stream function whose flow is closest to the one given, among those level on each land mass."""
    masses, mass_count = ndimage.label(grid.shore)
    unknown = np.where(grid.shore, masses - 1, mass_count - 1 + np.cumsum(~grid.shore).reshape(masses.shape))
    spread = sparse.eye_array(unknown.max() + 1, format="csr")[unknown.ravel()]
    node = np.arange(unknown.size).reshape(unknown.shape)

    # One equation for each pair of neighbours, weighted by the root of the area between them.
    aspect = np.broadcast_to(np.sqrt(grid.dx / grid.dy), node.shape)
    root_area = aspect * grid.dy
    slopes = sparse.vstack(
        [
            (spread[node[1:].ravel()] - spread[node[:-1].ravel()]) * aspect[1:].reshape(-1, 1),
            (spread[node[:, 1:].ravel()] - spread[node[:, :-1].ravel()]) / aspect[:, 1:].reshape(-1, 1),
        ]
    ).tocsc()[:, 1:]  # the first land mass is the zero
    up = -(east[1:] + east[:-1]) / 2 * root_area[1:]
    across = (north[:, 1:] + north[:, :-1]) / 2 * root_area[:, 1:]
    normal = splu((slopes.T @ slopes).tocsc(), permc_spec="MMD_AT_PLUS_A", options={"SymmetricMode": True})
    return np.append(0, normal.solve(slopes.T @ np.append(up, across)))[unknown]


def _water_masses(grid: _Grid, warmth: np.ndarray, front_shift: float) -> tuple[np.ndarray, np.ndarray]:
    """Temperature (C) and salinity before stirring, in mid-February."""
    front = _curve(_FRONT)
    inside = shapely.contains_xy(shapely.Polygon([*front, *_BEHIND_FRONT]), grid.lon, grid.lat)
    behind_front = np.where(inside, 1, -1) * grid.beside(front, reach=400e3)[0] + front_shift
    atlantic = 0.5 + 0.28 * np.tanh(behind_front / 28e3) + 0.22 * np.tanh(behind_front / 140e3)
    coast = _curve(_COASTAL.path)
    inshore = grid.lat < np.interp(grid.lon, *coast.T)
    coastal = np.where(inshore, 1, np.exp(-((grid.beside(coast, reach=200e3)[0] / 55e3) ** 2)))

    east, north = grid.lon - _WEST, grid.lat - _SOUTH
    warm = 6.4 - 0.1 * east - 0.4 * north + 0.0045 * east * north + warmth - 0.9 * coastal
    salty = 35.15 - 0.006 * east - 0.012 * north - 0.85 * coastal
    cold = -1.6
    fresh = 34.45 - 0.02 * north
    return cold + atlantic * (warm - cold), fresh + atlantic * (salty - fresh)


def _in_season(temperature: np.ndarray, day: int) -> np.ndarray:
    """The sea cools until the end of March; water near freezing has little heat left to lose."""
    factor = 1.17 - 0.25 * float(np.cos(2 * np.pi * (day - 88) / 365))
    return _FREEZING + (temperature - _FREEZING) * factor


def _eddies(grid: _Grid, mean_flow: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Each day's stream function (m2/s) of eddies that grow, drift with the mean flow, fade and form anew."""
    east, north = grid.velocity(mean_flow)
    drift = 0.4 * DAY * np.array([north / grid.dy, (east - 0.01) / grid.dx])
    unrest = 0.075 + 0.3 * np.minimum(np.hypot(east, north), 0.15)  # m/s: strong currents shed strong eddies
    chance = (unrest * grid.dx * (grid.offshore > 25e3)).ravel()
    births = rng.random(_EDDIES)
    home = np.unravel_index(np.searchsorted(np.cumsum(chance) / chance.sum(), births), grid.land.shape)
    radius = rng.uniform(22e3, 42e3, _EDDIES)
    swirl = rng.choice([-1, 1], _EDDIES) * rng.uniform(0.7, 1.4, _EDDIES) * unrest[home]
    # A Gaussian's steepest slope is its height over its radius, divided by the root of e.
    height = swirl * radius * np.exp(0.5)
    lifetime = rng.integers(35, 70, _EDDIES)
    first_age = rng.integers(lifetime)

    calm_inshore = np.tanh(grid.offshore / 35e3) ** 2
    rows, columns = (np.arange(size)[:, None] for size in grid.land.shape)
    place = np.array(home, float)
    for day in count():
        age = (first_age + day) % lifetime
        place = np.where(age == 0, home, place + _sample(drift, place))
        dx = np.interp(place[0], rows[:, 0], grid.dx[:, 0])
        south_north = np.exp(-0.5 * np.minimum(((rows - place[0]) * grid.dy / radius) ** 2, 100))
        west_east = np.exp(-0.5 * np.minimum(((columns - place[1]) * dx / radius) ** 2, 100))
        yield calm_inshore * ((south_north * height * np.sin(np.pi * age / lifetime)) @ west_east.T)


def _sample(fields: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Stacked fields at fractional rows and columns."""
    return np.array([ndimage.map_coordinates(field, places, order=1, mode="nearest") for field in fields])


def _dataset(grid: _Grid, year: int, fields: np.ndarray) -> xr.Dataset:
    time = np.datetime64(f"{year:04d}-01-01T12:00:00") + np.arange(fields.shape[1]) * np.timedelta64(1, "D")
    return xr.Dataset(
        {
            name: (("time", "latitude", "longitude"), field, dict(attrs))
            for (name, attrs), field in zip(_VARIABLES.items(), fields, strict=True)
        },
        coords={
            "time": ("time", time, {"standard_name": "time"}),
            "latitude": ("latitude", grid.lat[:, 0], {"standard_name": "latitude", "units": "degrees_north"}),
            "longitude": ("longitude", grid.lon[0], {"standard_name": "longitude", "units": "degrees_east"}),
        },
        attrs={
            "Conventions": "CF-1.8",
            "title": f"Synthetic, idealised Barents Sea, winter {year}: not observations or a reanalysis",
            "source": "migrata.migration.synthetic.barents.synthetic_barents",
            "synthetic": "true",
        },
    )
