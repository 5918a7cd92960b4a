"""Small analytic seas, and scenarios to run in them."""

import datetime as dt

import numpy as np
import xarray as xr

from migrata import migration
from migrata.core.geometry import EARTH_RADIUS
from migrata.ocean import Ocean

START = dt.datetime(2020, 1, 1, tzinfo=dt.UTC)
DAY = 86400.0
DEGREE = np.radians(EARTH_RADIUS)
_VARIABLES = {
    "east": ("uo", "eastward_sea_water_velocity", "m s-1"),
    "north": ("vo", "northward_sea_water_velocity", "m s-1"),
    "temperature": ("thetao", "sea_water_potential_temperature", "degrees_C"),
    "salinity": ("so", "sea_water_salinity", "1e-3"),
    "up": ("wo", "upward_sea_water_velocity", "m s-1"),
    "diffusivity": ("kz", "ocean_vertical_tracer_diffusivity", "m2 s-1"),
    "horizontal_diffusivity": ("kh", "ocean_tracer_xy_laplacian_diffusivity", "m2 s-1"),
    "wind_east": ("u10", "eastward_wind", "m s-1"),
    "wind_north": ("v10", "northward_wind", "m s-1"),
    "stokes_east": ("ust", "sea_surface_wave_stokes_drift_x_velocity", "m s-1"),
    "stokes_north": ("vst", "sea_surface_wave_stokes_drift_y_velocity", "m s-1"),
    "wave_period": ("tp", "sea_surface_wave_period_at_variance_spectral_density_maximum", "s"),
}
_FLOOR = {"standard_name": "sea_floor_depth_below_geoid", "units": "m"}


def dataset(lon=(0, 4), lat=(-2, 2), spacing=0.1, days=10, land=None, depths=None, floor=None, **fields):
    """A daily sea. Each field is a number or a function of lon, lat, seconds (and depth, with `depths`).

    `land` is a function of lon and lat. By default the water is still, at 5 C and salinity 35.
    """
    axes = {"time": np.arange(days + 1) * DAY} | (
        {} if depths is None else {"depth": np.array(depths, float)}
    )
    for name, (low, high) in {"latitude": lat, "longitude": lon}.items():
        axes[name] = np.linspace(low, high, round((high - low) / spacing) + 1)
    seconds, *depth, y, x = np.meshgrid(*axes.values(), indexing="ij")
    data = xr.Dataset(coords=axes, attrs={"synthetic": "true"})
    for field, value in ({"east": 0, "north": 0, "temperature": 5, "salinity": 35} | fields).items():
        if value is not None:
            name, standard_name, units = _VARIABLES.get(field, (field, field, "1"))
            values = np.zeros(x.shape) + (value(x, y, seconds, *depth) if callable(value) else value)
            values = np.where(land(x, y), np.nan, values) if land else values
            data[name] = tuple(axes), values.astype("f4"), {"standard_name": standard_name, "units": units}
    data["time"] = np.datetime64("2020-01-01", "ns") + axes["time"].astype("m8[s]")
    data["longitude"].attrs["units"], data["latitude"].attrs["units"] = "degrees_east", "degrees_north"
    if depths is not None:
        data["depth"].attrs = {"units": "m", "positive": "down", "standard_name": "depth"}
    if floor is not None:
        data["deptho"] = ("latitude", "longitude"), np.full(x.shape[-2:], floor, "f4"), _FLOOR
    return data


def on_sigma(floor, surface=None, dry=None, stretched=False, hours=1, days=2, **fields):
    """A sea on ten levels that follow the terrain, with `up` and `diffusivity` on the eleven between them.

    `floor` is a function of lon and lat; `surface` and `dry` of those and seconds; and each field of those,
    the fraction of the column and the depth.
    """
    lon, lat, seconds = (
        np.linspace(0, 4, 41),
        np.linspace(-1, 1, 5),
        np.arange(days * 24 / hours + 1) * hours * 3600,
    )
    t, y, x = np.meshgrid(seconds, lat, lon, indexing="ij")
    calm, height, plane = (
        floor(x[0], y[0]) + 0.0 * x[0],
        surface(x, y, t) if surface else 0 * t,
        ("time", "lat", "lon"),
    )
    data = xr.Dataset(
        {
            "h": (plane[1:], calm, _FLOOR),
            "zeta": (plane, height, {"units": "m"}),
            "hc": 20.0,
            "Vtransform": 2,
        },
        {
            "time": np.datetime64("2020-01-01", "ns") + seconds.astype("m8[s]"),
            "lon": ("lon", lon, {"units": "degrees_east"}),
            "lat": ("lat", lat, {"units": "degrees_north"}),
        },
        {"synthetic": "true"},
    )
    if dry:
        data["wetdry_mask_rho"] = plane, 1.0 - dry(x, y, t)
    fractions = {}
    for axis, curve, s in (
        ("s_rho", "Cs_r", np.arange(-9.5, 0) / 10),
        ("s_w", "Cs_w", np.arange(-10, 1) / 10),
    ):
        terms = f"s: {axis} C: {curve} eta: zeta depth: h depth_c: hc"
        data[axis] = axis, s, {"standard_name": "ocean_s_coordinate_g2", "formula_terms": terms}
        data[curve] = axis, -(s**2) if stretched else s
        fractions[axis] = -(20 * s[:, None, None] + calm * data[curve].values[:, None, None]) / (20 + calm)
    for field, value in ({"east": lambda *_: 0, "north": lambda *_: 0} | fields).items():
        axis, (name, standard_name, units) = (
            "s_w" if field in ("up", "diffusivity") else "s_rho",
            _VARIABLES[field],
        )
        depth = fractions[axis] * (calm + height)[:, None]
        values = value(x[:, None], y[:, None], t[:, None], fractions[axis], depth) + 0 * depth
        data[name] = (
            ("time", axis, *plane[1:]),
            values.astype("f4"),
            {"standard_name": standard_name, "units": units},
        )
    return Ocean.from_dataset(data)


def sea(**description):
    return Ocean.from_dataset(dataset(**description))


def scenario(points=((1, 0),), days=5, step="1 h", **keys):
    """Passive fish without dispersion. Other keys are dotted with two underscores: `fish__speed="1 m/s"`."""
    time = {"start": START, "end": START + dt.timedelta(days=days)} | ({"step": step} if step else {})
    changes = {key.replace("__", "."): value for key, value in keys.items()}
    release = changes.pop("release", {"points": np.asarray(points, float).tolist()})
    return migration.Scenario.from_dict({"time": time, "release": release}).changed(changes)


def swim(ocean, *args, rule=None, threads=1, **keys):
    return migration.simulate(scenario(*args, **keys), ocean=ocean, rule=rule, threads=threads)


def box(west, east, south, north):
    return [[west, south], [east, south], [east, north], [west, north]]


def heading(bearing, speed="0.5 m/s"):
    return {"behaviour": {"kind": "heading", "bearing": bearing}, "fish__speed": speed}
