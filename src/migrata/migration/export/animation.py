"""Routes as a film, in which each fish trails its route so far."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.animation import FFMpegWriter, PillowWriter
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from migrata.core.errors import InputError
from migrata.io import cf
from migrata.migration.report.charts import date_texts
from migrata.migration.report.sampling import spread, thinned
from migrata.migration.report.sea_map import landmarks, sea_map
from migrata.migration.world import World
from migrata.report import COLOURS, Map
from migrata.report.drawing import draw
from migrata.report.page import Picture

MOST_FISH, MOST_FRAMES, FRAMES_A_SECOND = 1000, 60, 8
_UNDER_WAY, _STOPPED, _ARRIVED = COLOURS[:3]


def write_animation(
    trajectories: xr.Dataset, fish: pd.DataFrame, world: World | None, path: Path, suffix: str
) -> None:
    """Without a `world`, the coast is the Earth's and not the model's."""
    if suffix == ".mp4" and not FFMpegWriter.isAvailable():
        raise InputError(
            "An .mp4 needs the program FFmpeg, which is not installed. Install it, or write a .gif."
        )
    rows = spread(len(fish), MOST_FISH)
    fish = fish.iloc[rows]
    lon, lat = (
        np.column_stack([fish[f"start_{axis}"], cf.rows_of(trajectories[axis], rows), fish[axis]])
        for axis in ("lon", "lat")
    )
    chart = _map(lon, lat, world)
    points = np.stack(chart.project(lon, lat), axis=-1)
    times = trajectories["time"].to_numpy()
    for name, colour in {"Under way": _UNDER_WAY, "Arrived": _ARRIVED, "Stopped": _STOPPED}.items():
        chart.points(np.nan, np.nan, name=name, marker={"color": colour, "size": 7})
    figure = draw(Picture(chart.figure, "", "", 500), Figure, "synthetic" in trajectories.attrs)
    axes = figure.axes[0]
    known = np.isfinite(lon[:, 1:-1])
    axes.add_collection(trails := LineCollection([], color=_UNDER_WAY, linewidth=0.4, alpha=0.4, zorder=50))
    dots = axes.scatter([], [], s=30 if len(fish) < 50 else 7, edgecolors="white", linewidths=0.3, zorder=51)
    label = axes.text(0.02, 0.97, "", transform=axes.transAxes, va="top", backgroundcolor="white", zorder=52)
    last = known.shape[1] - 1 - known[:, ::-1].argmax(axis=1)
    ended = np.select(
        [fish["status"] == "at_sea", fish["status"] == "arrived"], [_UNDER_WAY, _ARRIVED], _STOPPED
    )
    frames = thinned(last.max() + 1, MOST_FRAMES)
    writer = PillowWriter(FRAMES_A_SECOND) if suffix == ".gif" else FFMpegWriter(FRAMES_A_SECOND)
    named = path.with_suffix(f".partial{suffix}")  # the writers go by the suffix
    try:
        with writer.saving(figure, named, dpi=110):
            for record, date in zip(frames, date_texts(times[frames], year=True), strict=True):
                trails.set_segments(list(points[:, 1 : record + 2]))
                dots.set_offsets(np.where((record >= last)[:, None], points[:, -1], points[:, record + 1]))
                dots.set_facecolor(np.where(record >= last, ended, _UNDER_WAY).tolist())
                label.set_text(date)
                writer.grab_frame()
                figure.set_layout_engine("none")  # it is settled, and the slowest part of a frame
        shutil.move(named, path)
    except subprocess.CalledProcessError as error:
        said = (error.stderr or "").strip().rpartition("\n")[2] or f"status {error.returncode}"
        raise InputError(
            f"could not be written (FFmpeg: {said}). Check the free space, and any limit on file size "
            "(`ulimit -f`), or write a .gif.",
            path,
        ) from None
    finally:
        named.unlink(missing_ok=True)


def _map(lon: np.ndarray, lat: np.ndarray, world: World | None) -> Map:
    if world:
        return sea_map(world, *np.vstack([np.column_stack([lon.ravel(), lat.ravel()]), landmarks(world)]).T)
    chart = Map(lon, lat)
    chart.add_land()
    return chart
