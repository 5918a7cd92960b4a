"""An idealised shelf sea with depth, mixing, wind and waves. It is synthetic: no value in it was measured."""

import numpy as np
import xarray as xr

from migrata.core.geometry import EARTH_RADIUS

_DEPTHS = np.array([0, 2, 5, 10, 20, 35, 60, 100, 150.0])
_DAYS = 20
_HOURS = 8
_NAMES = {
    "uo": ("eastward_sea_water_velocity", "m s-1"),
    "vo": ("northward_sea_water_velocity", "m s-1"),
    "thetao": ("sea_water_potential_temperature", "degrees_C"),
    "so": ("sea_water_salinity", "1e-3"),
    "kz": ("ocean_vertical_tracer_diffusivity", "m2 s-1"),
    "u10": ("eastward_wind", "m s-1"),
    "v10": ("northward_wind", "m s-1"),
    "ust": ("sea_surface_wave_stokes_drift_x_velocity", "m s-1"),
    "vst": ("sea_surface_wave_stokes_drift_y_velocity", "m s-1"),
    "tp": ("sea_surface_wave_period_at_variance_spectral_density_maximum", "s"),
    "deptho": ("sea_floor_depth_below_geoid", "m"),
}


def synthetic_shelf() -> xr.Dataset:
    """A fresh coastal current that runs north past three bays, under a wind that veers every week.

    Returns:
        Fields on 0-3 E and 58-61 N, down to 150 m, every 8 hours from 1 to 21 April 2020.

    Example:
        >>> migration.synthetic_shelf().to_netcdf("shelf.nc")
    """
    lon = np.linspace(0, 3, 41)
    lat = np.linspace(58, 61, 76)
    day = np.arange(0, _DAYS * 24 + 1, _HOURS) / 24
    t, z, y, x = np.ix_(day, _DEPTHS, lat, lon)
    per_north, per_east = np.radians(EARTH_RADIUS), np.radians(EARTH_RADIUS) * np.cos(np.radians(y))
    offshore = (2.6 + 0.2 * np.sin(2 * np.pi * y) - x) * per_east  # m
    floor = np.clip(15 + offshore / 300, 15, 150)
    at_sea = np.maximum(offshore, 0)
    # The stream function is 0 along the coast, so that no current runs ashore.
    eddies = np.sin(2 * np.pi * (y / 0.9 - t / 15)) * np.sin(at_sea / 18e3) * (1 - np.exp(-at_sea / 20e3))
    stream = (4000 * (np.exp(-at_sea / 25e3) - 1) + 1200 * eddies) * (0.25 + 0.75 * np.exp(-z / 25))
    veering = 2 * np.pi * t / 7
    wind_east, wind_north = 5 * np.cos(veering) - 2 + 0 * x * y, 4 * np.sin(veering) + 1 + 0 * x * y
    gale = np.hypot(wind_east, wind_north)
    fields = {
        "uo": -np.gradient(stream, lat, axis=2) / per_north,
        "vo": np.gradient(stream, lon, axis=3) / per_east,
        "thetao": 7 + (2 + t / 10 - (y - 58) / 2) * np.exp(-z / 20) + 0 * x,
        "so": 35 - (1 + 3.5 * np.exp(-at_sea / 30e3)) * np.exp(-z / 20) + 0 * t,
        "kz": 1e-5 + 2e-4 * gale**2 * (0.1 + z / 8) * np.exp(-((z / 15) ** 2)),
    }
    weather = {"u10": wind_east, "v10": wind_north, "ust": 0.012 * wind_east, "vst": 0.012 * wind_north}
    wet = (offshore > 0) & (z <= floor)
    axes = ("time", "depth", "lat", "lon")
    variables: dict[str, tuple[tuple[str, ...], np.ndarray]] = {
        name: (axes, np.where(wet, values, np.nan)) for name, values in fields.items()
    }
    variables |= {
        name: (("time", "lat", "lon"), values[:, 0])
        for name, values in (weather | {"tp": 3 + gale / 2}).items()
    }
    variables["deptho"] = ("lat", "lon"), np.where(offshore > 0, floor, np.nan)[0, 0]
    return xr.Dataset(
        {
            name: (dims, values.astype("f4"), {"standard_name": _NAMES[name][0], "units": _NAMES[name][1]})
            for name, (dims, values) in variables.items()
        },
        {
            "time": np.datetime64("2020-04-01", "ns") + np.round(day * 24).astype("m8[h]"),
            "depth": ("depth", _DEPTHS, {"standard_name": "depth", "units": "m", "positive": "down"}),
            "lat": ("lat", lat, {"standard_name": "latitude", "units": "degrees_north"}),
            "lon": ("lon", lon, {"standard_name": "longitude", "units": "degrees_east"}),
        },
        {"title": "A synthetic shelf sea", "synthetic": "true"},
    )
