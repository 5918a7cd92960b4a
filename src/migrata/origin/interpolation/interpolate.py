"""`interpolate`: an isoscape, and a map of its error, from samples at points."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial import KDTree

from migrata.core.errors import InputError, option
from migrata.core.progress import Progress, silent
from migrata.core.threads import parallel_map, serial_algebra
from migrata.io.tables import Source
from migrata.origin import columns
from migrata.origin.interpolation.covariates import Covariate
from migrata.origin.interpolation.grid import cells_to_map
from migrata.origin.interpolation.kriging import Kriging, Samples, in_space
from migrata.origin.interpolation.reading import read_samples
from migrata.origin.interpolation.result import NULLS, Interpolation
from migrata.origin.interpolation.settings import InterpolationSettings
from migrata.origin.isoscapes.raster import INTERPOLATED, Raster
from migrata.origin.notes import Notes
from migrata.report import files_among
from migrata.stats.bootstrap import bootstrap_means
from migrata.stats.folds import assign_folds
from migrata.stats.intervals import Z95, percentile_interval, wilson


def interpolate(
    samples: Source, *, threads: int | None = None, progress: Progress = silent, **options: Any
) -> Interpolation:
    """Make an isoscape from samples at points, and score it on sites that it never saw.

    Args:
        samples: A table with `lon`, `lat` and the tracer: a path or a DataFrame.
        threads: How many to use. By default, every core.
        progress: Called as the work goes on.
        **options: The keys of `InterpolationSettings`, of which `tracer` is required.

    Returns:
        The map and its error, ready for `assign`, and its held-out scores beside two nulls.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> feathers = pd.DataFrame(rng.uniform(40, 50, (60, 2)), columns=["lon", "lat"])
        >>> feathers["d2H"] = rng.normal(-5 * feathers["lat"], 2)
        >>> interpolate(feathers, tracer="d2H", synthetic=True).scores["rmse"].idxmin()
        'isoscape'
    """
    from sklearn.exceptions import ConvergenceWarning

    settings = InterpolationSettings.from_dict(options, source="interpolate")
    notes = Notes()
    files = {name: given for name, given in settings.covariates.items() if isinstance(given, Path)}
    grids = {name: Covariate.read(name, path, notes) for name, path in files.items()}
    table = settings.read_table(samples)
    known, unit, rows, scale = read_samples(table, settings, grids, notes)
    raster, inside = cells_to_map(known, settings, notes)
    lon, lat = (axis[inside] for axis in raster.centres())
    covariates = np.empty((len(lon), len(settings.covariates)))
    for place, (name, given) in enumerate(settings.covariates.items()):
        covariates[:, place] = grids[name].at(lon, lat) if isinstance(given, Path) else given
        sampled = known.covariates[:, place]
        notes.extrapolation(covariates[:, place], (sampled.min(), sampled.max()), f"samples' {name}")
    covered = np.isfinite(covariates).all(axis=1)
    if not covered.any():
        raise InputError(
            f"No cell is left to map. Check {option('range')}, {option('surface')} and the covariates."
        )

    rng = np.random.default_rng(settings.seed)
    # A kernel at one of its bounds is a fair answer: no nugget, or no pattern at all.
    with serial_algebra(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = Kriging.fit(known)
        held_out = _held_out(known, assign_folds(unit, settings.folds, rng), model, threads, progress)
        if not settings.keep_outliers:
            columns.refuse_wild(rows, settings.tracer, known.values - held_out["isoscape"].to_numpy())
        maps = np.full((2, raster.size), np.nan, np.float32)
        maps[:, np.flatnonzero(inside)[covered]] = model.predict(
            lon[covered], lat[covered], covariates[covered]
        )
    synthetic = settings.synthetic or table.synthetic
    attributes = {"title": f"Isoscape of {settings.tracer}", **INTERPOLATED}
    attributes |= ({"reference_scale": scale} if scale else {}) | ({"synthetic": "true"} if synthetic else {})
    held_out.insert(0, "line", rows.lines)
    return Interpolation(
        notes=notes,
        settings=settings.to_dict(),
        inputs=files_among(samples, *files.values(), settings.range and settings.range.file),
        synthetic=synthetic,
        dataset=_dataset(raster, maps, known).assign_attrs(attributes),
        held_out=held_out,
        scores=_scores(held_out, unit, rng),
        coverage=_coverage(held_out, unit, rng),
        slopes=dict(zip(settings.covariates, model.line[1:].tolist(), strict=True)),
        range_km=model.range_km,
    )


def _held_out(
    samples: Samples, fold: np.ndarray, whole: Kriging, threads: int | None, progress: Progress
) -> pd.DataFrame:
    """Each sample's predictions from the other folds. Each is tuned afresh, but for the smoothness."""

    def predict(held: np.ndarray) -> pd.DataFrame:
        known = samples[~held]
        lon, lat = samples.lon[held], samples.lat[held]
        mean, sd = Kriging.fit(known, whole).predict(lon, lat, samples.covariates[held])
        nearest = known.by_site(known.values)[KDTree(known.places).query(in_space(lon, lat))[1]]
        guesses = {"isoscape": mean, "sd": sd, "mean": known.values.mean(), "nearest": nearest}
        return pd.DataFrame(guesses, np.flatnonzero(held))

    folds = [fold == index for index in np.unique(fold)]
    parts = []
    for part in parallel_map(predict, folds, threads):
        parts.append(part)
        progress("Holding out sites", len(parts), len(folds))
    own = {"lon": samples.lon, "lat": samples.lat, "site": samples.site + 1, "fold": fold + 1}
    return pd.DataFrame(own | {"value": samples.values}).join(pd.concat(parts))


def _scores(held_out: pd.DataFrame, unit: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    squares = held_out[["isoscape", *NULLS]].sub(held_out["value"], axis=0) ** 2
    drawn = np.sqrt(bootstrap_means(squares, rng, unit))
    table = pd.DataFrame({"rmse": np.sqrt(squares.mean())}).rename_axis("model")
    table["low"], table["high"] = percentile_interval(drawn)
    table["excess"] = table["rmse"] - table["rmse"].iloc[0]
    table["excess_low"], table["excess_high"] = percentile_interval(drawn - drawn[:, :1])
    return table


def _coverage(held_out: pd.DataFrame, unit: np.ndarray, rng: np.random.Generator) -> dict[str, float]:
    inside = ((held_out["value"] - held_out["isoscape"]).abs() <= Z95 * held_out["sd"]).to_numpy()
    lows, highs = zip(
        percentile_interval(bootstrap_means(inside, rng, unit)),
        wilson(inside.sum(), len(inside)),
        strict=True,
    )
    return {"share": float(inside.mean()), "low": float(min(lows)), "high": float(max(highs))}


def _dataset(raster: Raster, maps: np.ndarray, samples: Samples) -> xr.Dataset:
    dataset = raster.dataset()
    meanings = {
        "mean": "expected value of a sample",
        "sd": "standard deviation of one new sample about the mean",
    }
    for (name, meaning), values in zip(meanings.items(), maps, strict=True):
        dataset[name] = xr.Variable(
            ("lat", "lon"), values.reshape(raster.shape), {"long_name": meaning}, {"zlib": True}
        )
    dataset["sample_value"] = "sample", samples.values, {"long_name": "the values that the map was made from"}
    cell = raster.cell(samples.lon, samples.lat).astype(np.int32)
    dataset["sample_cell"] = (
        "sample",
        cell,
        {"long_name": "their cells, counted along rows from the south-west"},
    )
    return dataset
