"""Isoscapes as they arrive, from a GeoTIFF or from `isoscape`, and maps of the prior."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import xarray as xr

from migrata.core import versions
from migrata.core.errors import InputError, command, listing
from migrata.core.inputs import note_reading
from migrata.io.tables.names import name_words
from migrata.origin.isoscapes.oxygen import PRESETS
from migrata.origin.isoscapes.raster import INTERPOLATED, Raster, read_geotiff
from migrata.origin.isoscapes.result import EVERY
from migrata.origin.notes import Notes

_VARIANCE = r"(?<![a-z])(?:var(?!\d)|variance|mse)(?![a-z])|(?:pred|resp|resid|krig\w*)var|sigma ?2"
_SD = r"(?<![a-z])(?:sd|se|std|stdev|stddev|stderr|sigma|standard (?:dev|err)\w*)(?![a-z])"
_NEITHER = (
    r"(?<![a-z])(?:ci|conf\w*|cv|precision|lower|upper|min|max|quantile|percentile|count|mask|iqr)(?![a-z])"
)


@dataclass(frozen=True)
class TracerMap:
    """One tracer's `mean` and `sd` as (group, cohort, lat, lon).

    Empty `groups` or `cohorts` mean that one layer serves them all. Only an isoscape of ours knows the
    scatter among individuals, the cells in which its equation is `extrapolated`, its reference `scale`, and
    the cell and value of any `samples` that it was made from.
    """

    raster: Raster
    mean: np.ndarray
    sd: np.ndarray
    area: np.ndarray
    backdrop: np.ndarray
    groups: list[str]
    cohorts: list[str]
    individual_sd: float | None
    synthetic: bool
    extrapolated: np.ndarray
    scale: str | None = None
    samples: frozenset[tuple[int, float]] = frozenset()

    def on(self, raster: Raster) -> Self:
        """The mean and sd at the centres of another grid's cells."""
        if raster == self.raster:
            return self
        mean, sd = (self.raster.sample(values, *raster.centres()) for values in (self.mean, self.sd))
        extrapolated = self.raster.sample(self.extrapolated, *raster.centres()) > 0
        return replace(self, raster=raster, mean=mean, sd=sd, extrapolated=extrapolated, samples=frozenset())

    def layer(self, group: int, cohort: int) -> tuple[np.ndarray, np.ndarray]:
        """The mean and sd, flat."""
        return self.flat(self.mean, group, cohort), self.flat(self.sd, group, cohort)

    def flat(self, values: np.ndarray, group: int, cohort: int) -> np.ndarray:
        return values[group if self.groups else 0, cohort if self.cohorts else 0].ravel()


def read_field(source: str | Path | xr.Dataset, notes: Notes) -> TracerMap:
    """An isoscape from a GeoTIFF, from `isoscape.nc` or its folder, or from memory."""
    if isinstance(source, xr.Dataset):
        return _from_dataset(source)
    path = isoscape_file(source)
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path.")
    if path.suffix.lower() != ".nc":
        return _from_geotiff(path, notes)
    note_reading(path)
    try:
        dataset = xr.load_dataset(path, engine="netcdf4", decode_times=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as NetCDF: {error}. Make it again.") from None
    dataset = versions.GRID.read(dataset, path)
    otolith = "individual_sd" in dataset.attrs and {"d18o", "d18o_sd", "area", "sea"} <= set(dataset)
    if not otolith and not {"mean", "sd", "sample_cell"} <= set(dataset):
        raise InputError(
            f"{path} was not made by {command('origin isoscape', 'origin.isoscape')}. Give other "
            "isoscapes as GeoTIFF."
        )
    return _from_dataset(dataset)


def isoscape_file(source: str | Path) -> Path:
    return Path(source) / "isoscape.nc" if Path(source).is_dir() else Path(source)


def _from_dataset(dataset: xr.Dataset) -> TracerMap:
    if "sample_cell" in dataset:
        field = _one_layer(Raster.of(dataset), dataset["mean"].values, dataset["sd"].values, dataset.attrs)
        samples = zip(
            dataset["sample_cell"].values.tolist(), dataset["sample_value"].values.tolist(), strict=True
        )
        return replace(field, samples=frozenset(samples))
    groups, cohorts = ([str(name) for name in dataset[axis].values] for axis in ("group", "cohort"))
    ranges = {equation.citation: equation.celsius for equation in PRESETS.values()}
    coldest, warmest = ranges.get(dataset.attrs.get("fractionation", "")) or (-np.inf, np.inf)
    temperature = dataset.get("temperature", dataset["d18o"] * np.nan).values
    return TracerMap(
        Raster.of(dataset),
        dataset["d18o"].values,
        dataset["d18o_sd"].values,
        dataset["area"].values,
        dataset["sea"].values > 0,
        groups if groups != [EVERY] else [],
        cohorts if cohorts != [EVERY] else [],
        float(dataset.attrs["individual_sd"]),
        "synthetic" in dataset.attrs,
        (temperature < coldest) | (temperature > warmest),
        "VPDB",
    )


def read_prior(path: Path, raster: Raster, notes: Notes) -> np.ndarray:
    """Relative abundance per area in each cell of a grid. Where the file has none, it is 0."""
    own, bands, _, _ = read_bands(path, notes)
    if len(bands) > 1 or (bands < 0).any():
        raise InputError("a prior has one band, of abundance or probability, with no value below 0.", path)
    prior = own.averaged(np.nan_to_num(bands[0]), raster)
    if not prior.any():
        raise InputError("the prior is above 0 nowhere on the isoscape. Check that they overlap.", path)
    return prior / prior.max()


def read_bands(path: Path, notes: Notes) -> tuple[Raster, np.ndarray, list[str], dict[str, str]]:
    """A GeoTIFF's grid, its bands, their names, and its tags."""
    raster, bands, names, tags = read_geotiff(path)
    versions.GRID.read(tags, path)
    undeclared = (np.abs(bands) > 1e30) | np.isin(bands, (-999, -9999, -32768))
    if undeclared.any():
        notes.append(f"{path.name}: cells holding {bands[undeclared][0]:g} are read as having no data.")
        bands[undeclared] = np.nan
    return raster, bands, names, tags


def _mean_and_sd(
    path: Path, bands: np.ndarray, names: list[str], notes: Notes
) -> tuple[np.ndarray, np.ndarray]:
    """The bands' names say which is the mean, and whether the other is a variance."""
    words = [name_words(name) for name in names]
    spread = [bool(re.search(f"{_VARIANCE}|{_SD}", text)) for text in words]
    if all(spread):
        raise InputError(f"it holds only {listing(names)}. Give a file with the mean in band 1.", path)
    if len(bands) == 1:
        return bands[0], np.zeros_like(bands[0])
    other = int(not spread[0])
    if re.search(_VARIANCE, words[other]):
        notes.append(f"{path.name}: band '{names[other]}' is a variance, so its square root is used.")
        return bands[1 - other], np.sign(bands[other]) * np.sqrt(np.abs(bands[other]))
    if not any(spread) and (re.search(_NEITHER, words[1]) or re.search(_VARIANCE, name_words(path.stem))):
        raise InputError(
            f"band 2 ('{names[1] or 'unnamed'}') may not be one standard deviation. Convert it to that, or "
            "name it 'sd' or 'variance'.",
            path,
        )
    return bands[1 - other], bands[other]


def _from_geotiff(path: Path, notes: Notes) -> TracerMap:
    raster, bands, names, tags = read_bands(path, notes)
    mean, sd = _mean_and_sd(path, bands, names, notes)
    if (sd < 0).any():
        raise InputError(
            f"{path}: band 2 has negative values, so it is no standard deviation. Put the mean first."
        )
    if lacking := np.sum(np.isfinite(mean) & np.isnan(sd)):
        notes.append(
            f"{path.name}: {lacking:,} cells have a mean but no standard deviation, and are not mapped."
        )
    return _one_layer(raster, np.where(np.isnan(sd), np.nan, mean), sd, tags)


def _one_layer(raster: Raster, mean: np.ndarray, sd: np.ndarray, tags: Mapping[str, Any]) -> TracerMap:
    individual = None
    if INTERPOLATED.items() <= tags.items():
        # Only the sum of the two variances matters, so the least is called the individuals'.
        individual = float(np.nanmin(sd))
        sd = np.sqrt(np.maximum(sd**2 - individual**2, 0))
    layers = mean[None, None], sd[None, None]
    synthetic = tags.get("synthetic") == "true"
    nowhere = np.zeros(layers[0].shape, bool)
    scale = tags.get("reference_scale")
    return TracerMap(
        raster, *layers, raster.area, np.isfinite(mean), [], [], individual, synthetic, nowhere, scale
    )
