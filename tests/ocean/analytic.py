"""One analytic ocean, written in the layouts of three kinds of model.

Each builder takes a path (None to get the Dataset instead) and the fields `east`, `north` (m/s),
`temperature` (C) and `salinity`. A field is a number or a function of (lon, lat, seconds since START),
which may take a fourth argument, depth in metres. `land` is a function of (lon, lat). Every grid
covers the box `lon` x `lat`, with nodes about `km` apart and records at `seconds`.

The projection and the rotations are worked out here in closed form, not with the code under test.
"""

import datetime as dt
import inspect

import numpy as np
import xarray as xr

START = dt.datetime(2020, 1, 1, tzinfo=dt.UTC)
DAY = 86400.0
RADIUS = 6_371_000.0
LON, LAT, SECONDS = (10, 30), (70, 76), (0, DAY, 2 * DAY)
FIELDS = {"east": 0.0, "north": 0.0, "temperature": 5.0, "salinity": 35.0}


def _evaluate(field, lon, lat, seconds, depth=0.0):
    """[time, ..., y, x]"""
    shape = np.broadcast_shapes(np.shape(lon), np.shape(depth))
    if not callable(field):
        return np.full((len(seconds), *shape), float(field))
    more = (depth,) if len(inspect.signature(field).parameters) > 3 else ()
    return np.array([np.broadcast_to(field(lon, lat, second, *more), shape) for second in seconds], float)


def _time(name, seconds):
    return name, np.array(seconds, float), {"units": f"seconds since {START:%Y-%m-%d %H:%M:%S}"}


def _is_land(land, lon, lat):
    return np.broadcast_to(land(lon, lat) if land else False, lon.shape)


def _finish(dataset, path):
    dataset.attrs["synthetic"] = "true"
    if path is None:
        return dataset
    dataset.to_netcdf(path, engine="netcdf4")
    return path


def _on_z_levels(variables, dims, lon, lat, seconds, depths, land):
    """Data variables, and the time and depth axes, from {name: (field, standard name, unit)}."""
    depth = 0.0 if depths is None else np.array(depths, float)[:, None, None]
    dims = ("time", *dims) if depths is None else ("time", "depth", *dims)
    data = {"time": _time("time", seconds)}
    if depths is not None:
        data["depth"] = ("depth", np.array(depths, float), {"units": "m", "positive": "down"})
    for name, (field, standard_name, unit) in variables.items():
        values = np.where(_is_land(land, lon, lat), np.nan, _evaluate(field, lon, lat, seconds, depth))
        data[name] = (dims, values, {"standard_name": standard_name, "units": unit})
    return xr.Dataset(data)


def regular(path=None, *, lon=LON, lat=LAT, km=10, seconds=SECONDS, depths=None, land=None, **fields):
    """The Copernicus layout."""
    fields = FIELDS | fields
    step = np.degrees(km * 1000 / RADIUS)
    lons = np.linspace(*lon, 1 + round((lon[1] - lon[0]) * np.cos(np.radians(np.mean(lat))) / step))
    lats = np.linspace(*lat, 1 + round((lat[1] - lat[0]) / step))
    variables = {
        "thetao": (fields["temperature"], "sea_water_potential_temperature", "degrees_C"),
        "so": (fields["salinity"], "sea_water_salinity", "1e-3"),
        "uo": (fields["east"], "eastward_sea_water_velocity", "m s-1"),
        "vo": (fields["north"], "northward_sea_water_velocity", "m s-1"),
    }
    data = _on_z_levels(variables, ("latitude", "longitude"), *np.meshgrid(lons, lats), seconds, depths, land)
    data["longitude"] = ("longitude", lons, {"units": "degrees_east"})
    data["latitude"] = ("latitude", lats, {"units": "degrees_north"})
    return _finish(data, path)


def _stereographic_axes(lon, lat, km, lon_0):
    """Axes in metres, true to scale at the north pole, that cover the box with a cell to spare."""
    lons, lats = np.meshgrid(np.linspace(*lon, 50), np.linspace(*lat, 50))
    radius, turn = 2 * RADIUS * np.tan(np.radians(90 - lats) / 2), np.radians(lons - lon_0)
    step = km * 1000
    ends = (radius * np.sin(turn), -radius * np.cos(turn))
    return [np.arange(values.min() - step, values.max() + 2 * step, step) for values in ends]


def _unproject(x, y, lon_0):
    x, y = np.meshgrid(x, y)
    lon = (lon_0 + np.degrees(np.arctan2(x, -y)) + 180) % 360 - 180
    return lon, 90 - 2 * np.degrees(np.arctan(np.hypot(x, y) / (2 * RADIUS)))


def _along_grid(fields, lon_0):
    """The currents along x and y. The x axis points `lon_0 - lon` anticlockwise from east."""

    def component(of_east, of_north):
        def field(lon, lat, second, depth):
            east, north = (
                _evaluate(fields[name], lon, lat, [second], depth)[0] for name in ("east", "north")
            )
            angle = np.radians(lon_0 - lon)
            return east * of_east(angle) + north * of_north(angle)

        return field

    return component(np.cos, np.sin), component(lambda angle: -np.sin(angle), np.cos)


def polar_stereographic(
    path=None, *, lon=LON, lat=LAT, km=10, seconds=SECONDS, depths=None, land=None, lon_0=58.0, **fields
):
    """Axes in km with a CF grid mapping, no longitudes or latitudes, and currents along the axes."""
    fields = FIELDS | fields
    x, y = _stereographic_axes(lon, lat, km, lon_0)
    u, v = _along_grid(fields, lon_0)
    variables = {
        "temperature": (fields["temperature"], "sea_water_temperature", "Celsius"),
        "salinity": (fields["salinity"], "sea_water_salinity", "1e-3"),
        "u": (u, "x_sea_water_velocity", "meter second-1"),
        "v": (v, "y_sea_water_velocity", "meter second-1"),
    }
    data = _on_z_levels(variables, ("Y", "X"), *_unproject(x, y, lon_0), seconds, depths, land)
    for name in variables:
        data[name].attrs["grid_mapping"] = "projection"
    data["X"] = ("X", x / 1000, {"standard_name": "projection_x_coordinate", "units": "km"})
    data["Y"] = ("Y", y / 1000, {"standard_name": "projection_y_coordinate", "units": "km"})
    data["projection"] = xr.DataArray(0).assign_attrs(
        grid_mapping_name="polar_stereographic",
        straight_vertical_longitude_from_pole=lon_0,
        latitude_of_projection_origin=90.0,
        scale_factor_at_projection_origin=1.0,
        earth_radius=RADIUS,
    )
    return _finish(data, path)


def roms(
    path=None,
    *,
    lon=LON,
    lat=LAT,
    km=10,
    seconds=SECONDS,
    land=None,
    lon_0=-25.0,
    floor=200.0,
    zeta=0.0,
    levels=8,
    transform=2,
    **fields,
):
    """A turned C-grid on s-levels, with plausible rubbish on land. `floor` may depend on (lon, lat)."""
    fields = FIELDS | fields
    x, y = _stereographic_axes(lon, lat, km, lon_0)
    points = {
        "rho": _unproject(x, y, lon_0),
        "u": _unproject((x[1:] + x[:-1]) / 2, y, lon_0),
        "v": _unproject(x, (y[1:] + y[:-1]) / 2, lon_0),
    }
    sea = ~_is_land(land, *points["rho"])
    masks = {"rho": sea, "u": sea[:, 1:] & sea[:, :-1], "v": sea[1:] & sea[:-1]}
    s_w, hc = np.linspace(-1, 0, levels + 1), 10.0
    s_rho = (s_w[1:] + s_w[:-1]) / 2

    def bathymetry(where):
        return np.broadcast_to(floor(*points[where]) if callable(floor) else floor, masks[where].shape) * 1.0

    def depth(where):
        h, s, curve = bathymetry(where), s_rho[:, None, None], -(s_rho[:, None, None] ** 2)
        if transform == 1:
            calm = hc * s + (h - hc) * curve
            return zeta - (calm + zeta * (1 + calm / h))
        return -(zeta + h) * (hc * s + h * curve) / (hc + h)

    rho = ("eta_rho", "xi_rho")
    data = {
        "ocean_time": _time("ocean_time", seconds),
        "s_rho": ("s_rho", s_rho),
        "s_w": ("s_w", s_w),
        "Cs_r": ("s_rho", -(s_rho**2)),
        "Cs_w": ("s_w", -(s_w**2)),
        "hc": hc,
        "Vtransform": transform,
        "h": (rho, bathymetry("rho"), {"long_name": "bathymetry at RHO-points", "units": "meter"}),
        "zeta": (("ocean_time", *rho), _evaluate(zeta, *points["rho"], seconds), {"units": "meter"}),
        "angle": (rho, np.radians(lon_0 - points["rho"][0]), {"units": "radians"}),
    }
    for where, (lons, lats) in points.items():
        dims = (f"eta_{where}", f"xi_{where}")
        data[f"lon_{where}"] = (dims, lons, {"units": "degree_east"})
        data[f"lat_{where}"] = (dims, lats, {"units": "degree_north"})
        data[f"mask_{where}"] = (dims, masks[where] * 1.0)
    u, v = _along_grid(fields, lon_0)
    for name, field, where, unit, rubbish in (
        ("temp", fields["temperature"], "rho", "Celsius", 3.5),
        ("salt", fields["salinity"], "rho", None, 24.3),
        ("u", u, "u", "meter second-1", 0.34),
        ("v", v, "v", "meter second-1", 0.16),
    ):
        values = np.where(masks[where], _evaluate(field, *points[where], seconds, depth(where)), rubbish)
        data[name] = (
            ("ocean_time", "s_rho", f"eta_{where}", f"xi_{where}"),
            values,
            {"units": unit} if unit else {},
        )
    return _finish(xr.Dataset(data), path)


def centre_near(ocean, lon, lat):
    """The middle of the cells that hold some positions, where a C-grid's current is that of a smooth flow."""
    return ocean.grid.to_lonlat(*np.round(ocean.grid.to_index(lon, lat)))


BUILDERS = {"regular": regular, "polar_stereographic": polar_stereographic, "roms": roms}
