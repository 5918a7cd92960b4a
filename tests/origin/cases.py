"""Small synthetic inputs whose answers are known."""

import numpy as np
import pandas as pd
import rasterio
import xarray as xr

COLUMNS = {"group": "stock", "features": ["a", "b"]}
QUICK = COLUMNS | {"models": ["lda", "qda"], "folds": 4, "inner_folds": 2, "bootstraps": 200}


def fish(sizes, seed=0, apart=3.0, years=1):
    """Normal groups, `apart` standard deviations from one to the next. `sizes` maps each to its count."""
    rng = np.random.default_rng(seed)
    code = np.repeat(np.arange(len(sizes)), list(sizes.values()))
    values = rng.normal(size=(len(code), 2)) + code[:, None] * apart / np.sqrt(2)
    table = pd.DataFrame(values, columns=["a", "b"])
    return table.assign(stock=np.array(list(sizes))[code], year=2000 + np.arange(len(code)) % years)


def geotiff(path, *bands, west=0.0, north=10.0, step=1.0, crs="EPSG:4326", **more):
    """Bands with their northern row first, as a GIS writes them."""
    data = np.array(bands, more.pop("dtype", "float32"))
    shape = dict(zip(("count", "height", "width"), data.shape, strict=True))
    place = {"crs": crs, "transform": rasterio.Affine(step, 0, west, 0, -step, north)}
    with rasterio.open(path, "w", "GTiff", dtype=data.dtype, **shape, **place, **more) as file:
        file.write(data)
    return path


def gradients(folder):
    """Isoscapes `x` and `y` of 20 x 20 half-degree cells, which equal longitude and latitude."""
    lon, lat = np.meshgrid(np.arange(0.25, 10, 0.5), np.arange(9.75, 0, -0.5))
    return {name: geotiff(folder / f"{name}.tif", z, step=0.5) for name, z in (("x", lon), ("y", lat))}


def en4(folder, months):
    """Files laid out as EN4's. At 5 m: Celsius = 30 - lat / 2 + month + 0.1 (year - 2000), salinity 35."""
    lon, lat, depth = np.arange(1.0, 361), np.arange(-83.0, 90), np.array([5.0, 15.0, 25.0])
    axes = ("time", "depth", "lat", "lon")
    for year, month in months:
        celsius = 30 - np.abs(lat)[:, None] / 2 + month + 0.1 * (year - 2000) + 0 * lon
        kelvin = (celsius - (depth[:, None, None] - 5) + 273.15)[None].astype("f4")
        days = (np.datetime64(f"{year}-{month:02}-16") - np.datetime64("1800-01-01")).astype(float)
        stale = {"valid_min": np.float32(-5), "valid_max": np.float32(45)}
        variables = {
            "temperature": (
                axes,
                kelvin,
                {"units": "K", "standard_name": "sea_water_potential_temperature", **stale},
            ),
            "salinity": (axes, 0 * kelvin + 35, {"units": "1", "standard_name": "sea_water_salinity"}),
            "temperature_uncertainty": (axes, 0 * kelvin + 1, {"units": "K"}),
            "time": ("time", [days], {"units": "days since 1800-01-01 00:00:00"}),
            "depth": ("depth", depth, {"units": "metres", "positive": "down"}),
            "lat": ("lat", lat, {"units": "degrees_north"}),
            "lon": ("lon", lon, {"units": "degrees_east"}),
        }
        xr.Dataset(variables).to_netcdf(folder / f"EN.4.2.2.f.analysis.g10.{year}{month:02}.nc")
    return str(folder / "EN.4.*.nc")


def isoscape_settings(files, **changes):
    """Seawater is 0 permil at salinity 35, so that otolith d18O = 4.46 - T / 4."""
    return {
        "ocean": {"files": files},
        "groups": {"all": {"months": [6]}},
        "mixing": [{"slope": 0.5, "intercept": -17.5, "sd": 0.2}],
        "fractionation": "nakamura2020",
    } | changes
