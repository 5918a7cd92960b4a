"""Synthetic mackerel in a made-up sea, to show the whole chain where the truth is known."""

from dataclasses import replace
from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import xarray as xr

from migrata.core.progress import Progress
from migrata.core.settings import read_toml
from migrata.io import cf
from migrata.origin.isoscapes.isoscape import isoscape
from migrata.origin.isoscapes.raster import Raster
from migrata.origin.run import Study, StudySettings, run

NORTHERN_SHARE = {2011: 0.6, 2012: 0.35, 2013: 0.15, 2014: 0.05}
_JUVENILES, _ADULTS, _AGE_0 = 40, 150, 25  # in a year: of each group, in all, of each group


def write_demo(folder: str | Path, seed: int = 0) -> Path:
    """Write a synthetic ocean, three tables of synthetic fish, and their settings file.

    `adults.csv` also holds each fish's true group and position, which the study does not read.

    Args:
        folder: Where to write them.
        seed: Of the random numbers.

    Returns:
        The path of `study.toml`, for `run`.

    Example:
        >>> from tempfile import mkdtemp
        >>> write_demo(mkdtemp()).name
        'study.toml'
    """
    folder = Path(folder)
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "study.toml"
    path.write_bytes(resources.files("migrata.origin").joinpath("demo.toml").read_bytes())
    cf.write_netcdf(_ocean(rng), folder / "ocean.nc")
    waters = isoscape(StudySettings.from_file(path).isoscape).dataset
    tables: dict[str, list[pd.DataFrame]] = {"juveniles": [], "adults": [], "age0": []}
    for year, share in NORTHERN_SHARE.items():
        northern = round(share * _ADULTS)
        for group, adults, usual in (("north", northern, -8.2), ("south", _ADULTS - northern, -7.2)):
            layer = waters.sel(group=group, cohort=str(year))
            d13c = rng.normal(usual, 0.3)
            for name, count in (("juveniles", _JUVENILES), ("adults", adults), ("age0", _AGE_0)):
                tables[name].append(_fish(layer, count, d13c, rng).assign(contingent=group, year_class=year))
    for name, parts in tables.items():
        fish = pd.concat(parts).sample(frac=1, random_state=rng).round(3)
        fish.insert(0, "fish_id", [f"synthetic-{name}-{number + 1}" for number in range(len(fish))])
        if name == "adults":
            fish = fish.rename(columns={column: f"true_{column}" for column in ("contingent", "lon", "lat")})
        fish.to_csv(folder / f"{name}.csv", index=False)
    return path


def run_demo(out: Path, seed: int, threads: int | None, progress: Progress) -> Study:
    """The study of `write_demo`, which carries its inputs to be saved in `inputs` under `out`."""
    with TemporaryDirectory() as folder:
        path = write_demo(folder, seed)
        study = run(path, {"seed": seed}, threads=threads, progress=progress)
        files = {f"inputs/{file.name}": file.read_bytes() for file in path.parent.iterdir()}
        settings = StudySettings.from_dict(read_toml(path) | {"seed": seed}, out / "inputs")
    return replace(study, settings=settings.to_dict(), inputs=(), attached=files)


def _ocean(rng: np.random.Generator) -> xr.Dataset:
    """A coast that runs north-east, with a shelf, and water that is warmer and saltier to the south-east."""
    raster = Raster(-78.0, 34.0, 0.25, 0.25, (68, 104))
    lon, lat = raster.centres()
    offshore = lon - (-76.5 + 1.05 * (lat - 35) + 0.8 * np.sin(1.1 * lat))
    width = 2.4 + 0.13 * (lat - 35) + 0.7 * np.sin(0.8 * lat)
    floor = np.where(offshore > 0, np.minimum(10 + 190 * (offshore / width) ** 2, 4000), np.nan)
    time = pd.date_range(
        f"{min(NORTHERN_SHARE)}-01", periods=12 * len(NORTHERN_SHARE), freq="MS"
    ) + pd.Timedelta("14D")
    season = 5 * np.cos(2 * np.pi * (time.month.to_numpy() - 8) / 12)
    anomaly = np.repeat(rng.normal(0, 1, len(NORTHERN_SHARE)), 12)
    at_sea = 0 * floor
    temperature = (season + anomaly)[:, None, None] + 22 - 0.75 * (lat - 35) + 0.25 * offshore + at_sea
    salinity = 36 - (3.2 + 0.05 * (lat - 35)) * np.exp(-np.abs(offshore) / 9) + at_sea + 0 * temperature
    ocean = raster.dataset().assign_coords(time=time).assign_attrs(title="A synthetic sea", synthetic="true")
    for name, values, meaning, unit in (
        ("thetao", temperature, "sea_water_potential_temperature", "degree_Celsius"),
        ("so", salinity, "sea_water_salinity", "1e-3"),
        ("deptho", floor, "sea_floor_depth_below_geoid", "m"),
    ):
        axes = ("time", "lat", "lon")[-values.ndim :]
        ocean[name] = axes, values.astype(np.float32), {"standard_name": meaning, "units": unit}
    return ocean


def _fish(layer: xr.Dataset, count: int, d13c: float, rng: np.random.Generator) -> pd.DataFrame:
    area = (layer["area"] * layer["d18o"].notnull()).values.ravel().astype(float)
    cells = rng.choice(len(area), count, p=area / area.sum())
    lon, lat = (axis.ravel()[cells] for axis in Raster.of(layer).centres())
    mean, sd = (layer[name].values.ravel()[cells] for name in ("d18o", "d18o_sd"))
    d18o = rng.normal(mean, np.hypot(sd, layer.attrs["individual_sd"]))
    return pd.DataFrame({"d18o": d18o, "d13c": rng.normal(d13c, 0.5, count), "lon": lon, "lat": lat})
