"""What `interpolate` returns."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
import xarray as xr

from migrata.io.runs import RunFolder
from migrata.origin.isoscapes.raster import INTERPOLATED, Raster
from migrata.origin.notes import Notes
from migrata.report import Result

NULLS = {"mean": "the samples' mean", "nearest": "the nearest site"}


@dataclass(frozen=True, eq=False, kw_only=True)
class Interpolation(Result):
    """An isoscape from samples, and its test on sites that it never saw.

    Attributes:
        dataset: The map's `mean`, and the `sd` of one new sample about it.
        held_out: Each sample beside its prediction, and those of the two nulls.
        scores: The root mean square error of each, and how far a null's exceeds the isoscape's.
        coverage: The share of held-out samples within their 95% intervals, with its own interval.
        slopes: On each covariate.
        range_km: The distance over which the correlation between sites falls below a half.
    """

    notes: Notes
    dataset: xr.Dataset
    held_out: pd.DataFrame
    scores: pd.DataFrame
    coverage: dict[str, float]
    slopes: dict[str, float]
    range_km: float

    def answer(self) -> list[str]:
        own, *_ = self.scores.itertuples()
        nulls = " and ".join(f"{self.scores['rmse'][name]:.3g} for {words}" for name, words in NULLS.items())
        lines = [
            f"From {len(self.held_out):,} samples at {self.held_out['site'].nunique():,} sites, each held "
            f"out, {self.settings['tracer']} is predicted to within {own.rmse:.3g} ({own.low:.3g} to "
            f"{own.high:.3g}; root mean square), against {nulls}.",
            "The 95% intervals hold {share:.1%} of them ({low:.1%} to {high:.1%}).".format(**self.coverage),
        ]
        if unbeaten := [words for name, words in NULLS.items() if not self.scores["excess_low"][name] > 0]:
            lines.append(f"The isoscape is not shown to be better than {' or '.join(unbeaten)}.")
        return lines

    def figures(self) -> dict[str, Any]:
        return {
            "samples": len(self.held_out),
            "sites": self.held_out["site"].nunique(),
            "scores": self.scores.to_dict("index"),
            "coverage": self.coverage,
            "slopes": self.slopes,
            "range_km": self.range_km,
            "cells": int(self.dataset["mean"].count()),
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"held_out.csv": self.held_out, "scores.csv": self.scores.reset_index()} | self.notes.tables()

    def grids(self) -> dict[str, xr.Dataset]:
        return {"isoscape.nc": self.dataset}

    def write(self, run: RunFolder) -> None:
        bands = {name: self.dataset[name].values for name in ("mean", "sd")}
        Raster.of(self.dataset).write_geotiff(run.path("isoscape.tif"), bands, self.synthetic, INTERPOLATED)
