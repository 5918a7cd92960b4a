"""An idealised fjord with 30 salmon farms. It is synthetic: no value in it was measured.

Its places are in kilometres east and north of its south-west corner.
"""

import numpy as np
import pandas as pd
import shapely
import xarray as xr
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

from migrata.ocean.domains.grid import METRES_PER_DEGREE

START = np.datetime64("2020-05-01", "ns")
DAYS = 14
FARMS = 30
_HOURS = 3  # between records, and between releases
_CORNER = np.array([4.0, 60.0])
_KM_A_DEGREE = METRES_PER_DEGREE / 1000 * np.array([np.cos(np.radians(60.2)), 1])
_CELL = 0.6
_ROWS, _COLUMNS = 68, 108
_DEPTHS = np.array([0, 3, 10, 25, 60.0])
_ARMS = (  # half of each one's width, and its course from the mouth to the river at its head
    (3.4, [(10, 15), (20, 14), (28, 18), (36, 19)]),
    (2.2, [(36, 19), (44, 24), (51, 25), (59, 31)]),
    (1.7, [(28, 18), (30, 27), (36, 32), (43, 35)]),
    (1.7, [(36, 19), (43, 12), (51, 10), (58, 5)]),
    (1.5, [(10, 30), (19, 29), (24, 25), (30, 25)]),
)
_COAST = [(9, 0), (9, 40)]
_ISLANDS = ((8, 22, 1.8), (21, 14, 1.1), (7, 8, 1.2), (35, 19.5, 0.8), (9.5, 35, 0.7))
_TIDE_HOURS = 12.42
_PARTICLES = 20  # in each release


def _water() -> shapely.Geometry:
    arms = [shapely.LineString(course).buffer(width) for width, course in _ARMS]
    islands = [shapely.Point(x, y).buffer(radius) for x, y, radius in _ISLANDS]
    plain = shapely.union_all([shapely.box(-9, -9, 12, 50), *arms]).buffer(1.2).buffer(-1.2)
    plain = (plain - shapely.union_all(islands)).segmentize(0.1)
    return shapely.transform(
        plain, lambda p: p + 0.45 * np.sin(0.8 * p[:, ::-1] + 1) + 0.16 * np.sin(2.9 * p[:, ::-1] + 0.7 * p)
    )


def _degrees(km: np.ndarray) -> np.ndarray:
    return _CORNER + km / _KM_A_DEGREE


def _sea() -> np.ndarray:
    y, x = np.indices((_ROWS, _COLUMNS)) * _CELL
    return shapely.contains_xy(_water(), x, y)


def fjord_land() -> shapely.Geometry:
    """Its true land, in degrees."""
    land = shapely.box(-2, -2, _COLUMNS * _CELL + 1, _ROWS * _CELL + 1) - _water()
    return shapely.set_precision(shapely.transform(land, _degrees), 1e-6)


def fjord_farms() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The farms, which lie evenly along the shores, arm by arm; and their schedule of releases."""
    y, x = np.nonzero(np.abs(ndimage.distance_transform_edt(_sea()) - 2) < 0.3)
    places = (x + 1j * y)[(x > 14) & (y > 6) & (y < _ROWS - 7)] * _CELL
    chosen = [places[0]]
    while len(chosen) < FARMS:
        chosen.append(places[np.abs(places[:, None] - chosen).min(axis=1).argmax()])
    km = np.array(chosen).view(float).reshape(-1, 2)
    courses = np.array([[shapely.LineString(course)] for course in (_COAST, *(arm for _, arm in _ARMS))])
    arms = shapely.distance(courses, shapely.points(km)).argmin(axis=0)
    along = shapely.line_locate_point(courses[arms, 0], shapely.points(km))
    lon, lat = _degrees(km[np.lexsort([along, arms])]).round(5).T
    farms = pd.DataFrame({"farm": [f"F{number + 1:02}" for number in range(FARMS)], "lon": lon, "lat": lat})

    rng = np.random.default_rng(1)
    hours = np.arange(0, DAYS * 24, _HOURS)[:, None]
    hatched = rng.lognormal(np.log(2e5), 0.8, FARMS) * np.exp(rng.normal(0.02, 0.03, FARMS) * hours / 24)
    schedule = {
        "farm": np.tile(farms["farm"], len(hours)),
        "time": np.datetime_as_string(START + hours.astype("m8[h]"), "m", "UTC").repeat(FARMS),
        "count": _PARTICLES,
        "weight": (hatched / _PARTICLES).round().astype(int).ravel(),
    }
    return farms, pd.DataFrame(schedule)


def synthetic_fjord() -> xr.Dataset:
    """Rivers, a tide, a current along the shores and drifting eddies, on the faces of a C-grid."""
    sea = _sea()
    day = np.arange(0, DAYS * 24 + 1, _HOURS) / 24
    t, z, y, x = np.ix_(day, _DEPTHS, np.arange(_ROWS) * _CELL, np.arange(_COLUMNS) * _CELL)
    rivers = np.zeros(sea.shape)
    for _, course in _ARMS[1:4]:
        rivers += np.exp(-np.hypot(x - course[-1][0], y - course[-1][1])[0, 0] / 3)
    outflow = _draining(sea, rivers)
    ebb = _draining(sea, np.ones(sea.shape))
    estuary = 0.05 * (1 + 0.8 * np.sin(2 * np.pi * t / 5)) * (1.25 * np.exp(-z / 6) - 0.25)
    tide = 0.16 * np.cos(2 * np.pi * t * 24 / _TIDE_HOURS)

    # The stream function lies on the cells' corners, and is 0 on every one that touches land.
    wet = np.pad(sea, 1, "edge")
    offshore = (
        ndimage.distance_transform_edt(wet[1:, 1:] & wet[1:, :-1] & wet[:-1, 1:] & wet[:-1, :-1]) * _CELL
    )
    north, east = (np.indices(offshore.shape) - 0.5) * _CELL
    eddies = np.sin(east / 1.7 + 2 * np.pi * t / 4.3) * np.sin(north / 1.4 - 2 * np.pi * t / 3.1 + east / 9)
    stream = np.tanh(offshore / 1.2) * 0.12 * eddies - 0.1 * np.tanh(offshore / 2)
    stream = stream * (0.3 + 0.7 * np.exp(-z / 12)) / _CELL
    u = outflow[0] * estuary + ebb[0] * tide - np.diff(stream, axis=2)[..., 1:-1]
    v = outflow[1] * estuary + ebb[1] * tide + np.diff(stream, axis=3)[..., 1:-1, :]
    temperature = 8 + (2 + t / 7 + x / 50) * np.exp(-z / 12) + 0 * y
    salinity = 34 - (1 + 7 * (x / 60) ** 2) * np.exp(-z / 4) + 0 * t * y

    lon, lat = (_CORNER[axis] + km.ravel() / _KM_A_DEGREE[axis] for axis, km in enumerate((x, y)))
    axes = {"lon": lon, "lon_u": (lon[1:] + lon[:-1]) / 2, "lat": lat, "lat_v": (lat[1:] + lat[:-1]) / 2}
    fields = {
        "uo": (("lat", "lon_u"), u, sea[:, 1:] & sea[:, :-1], "eastward_sea_water_velocity", "m s-1"),
        "vo": (("lat_v", "lon"), v, sea[1:] & sea[:-1], "northward_sea_water_velocity", "m s-1"),
        "thetao": (("lat", "lon"), temperature, sea, "sea_water_potential_temperature", "degrees_C"),
        "so": (("lat", "lon"), salinity, sea, "sea_water_salinity", "1e-3"),
    }
    packing = {"dtype": "i2", "_FillValue": -32768, "zlib": True, "complevel": 1}
    found = xr.Dataset(attrs={"title": "A synthetic fjord", "synthetic": "true"})
    for name, (dims, values, known, standard_name, unit) in fields.items():
        found[name] = xr.Variable(
            ("time", "depth", *dims),
            np.where(known, values, np.nan).astype("f4"),
            {"standard_name": standard_name, "units": unit},
            packing
            | {
                "scale_factor": np.float32(1e-4 if unit == "m s-1" else 0.01),
                "chunksizes": (1, *values.shape[1:]),
            },
        )
    for name, values in axes.items():
        found[name] = name, values, {"units": "degrees_east" if name.startswith("lon") else "degrees_north"}
    return found.assign_coords(
        time=START + np.round(day * 24).astype("m8[h]"),
        depth=("depth", _DEPTHS, {"standard_name": "depth", "units": "m", "positive": "down"}),
    )


def _draining(sea: np.ndarray, inflow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flow without eddies that takes an inflow to the western edge, through each face along x and y.

    All but the fastest twentieth of it is slower than 1.
    """
    numbers = np.arange(sea.size).reshape(sea.shape)
    open_faces = sea[:, 1:] & sea[:, :-1], sea[1:] & sea[:-1]
    before = np.r_[numbers[:, :-1][open_faces[0]], numbers[:-1][open_faces[1]]]
    after = np.r_[numbers[:, 1:][open_faces[0]], numbers[1:][open_faces[1]]]
    links = sparse.coo_array((np.ones(len(before)), (before, after)), shape=(sea.size, sea.size))
    outlets = sparse.diags_array(((numbers % _COLUMNS == 0) + 1e-9).ravel())
    head = spsolve((sparse.csgraph.laplacian(links + links.T) + outlets).tocsc(), (inflow * sea).ravel())
    u, v = (-np.diff(head.reshape(sea.shape), axis=1 - axis) * open_faces[axis] for axis in range(2))
    fast = np.quantile(np.abs(u[open_faces[0]]), 0.95)
    return u / fast, v / fast
