"""Tiny datasets whose right answers can be worked out by hand."""

import datetime as dt

import numpy as np
import xarray as xr

from tests.ocean.analytic import START

ATTRS = {
    "thetao": {"standard_name": "sea_water_potential_temperature", "units": "degrees_C"},
    "so": {"standard_name": "sea_water_salinity", "units": "1e-3"},
    "uo": {"standard_name": "eastward_sea_water_velocity", "units": "m s-1"},
    "vo": {"standard_name": "northward_sea_water_velocity", "units": "m s-1"},
}


def day(number):
    return START + dt.timedelta(days=number)


def utc(*parts):
    return dt.datetime(*parts, tzinfo=dt.UTC)


def sea(lon=(0, 1, 2, 3, 4), lat=(60, 61, 62, 63), days=(0, 1, 2), depths=None, **fields):
    """A Copernicus-like Dataset. A field broadcasts to [time, (depth,) lat, lon], or is None."""
    axes = {
        "time": (days, {"units": "days since 2020-01-01"}),
        "depth": (depths, {"units": "m", "positive": "down"}),
        "lat": (lat, {"units": "degrees_north"}),
        "lon": (lon, {"units": "degrees_east"}),
    }
    axes = {
        name: (name, np.array(values, float), attrs)
        for name, (values, attrs) in axes.items()
        if values is not None
    }
    shape = [len(axis[1]) for axis in axes.values()]
    variables = {
        name: (tuple(axes), np.broadcast_to(values, shape).astype(float), dict(ATTRS.get(name, {})))
        for name, values in ({"thetao": 5, "so": 35, "uo": 0.1, "vo": 0.2} | fields).items()
        if values is not None
    }
    return xr.Dataset(variables, axes)


def by_time(*values):
    return np.reshape(values, (-1, 1, 1))


by_depth = by_time


def write(dataset, path, **options):
    dataset.to_netcdf(path, engine="netcdf4", **options)
    return path
