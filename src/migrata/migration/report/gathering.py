"""Maps of where fish gathered: over the whole run, and date by date."""

import numpy as np
import plotly.graph_objects as go
from numpy.lib.stride_tricks import sliding_window_view

from migrata.migration.report import rasters
from migrata.migration.report.charts import add_slider
from migrata.migration.report.routes import slider_dates
from migrata.migration.report.sampling import thinned
from migrata.migration.report.sea_map import SeaMap
from migrata.migration.simulation.result import Simulation
from migrata.report import Page

MOST_FRAMES, MOST_STAGES = 24, 4
_MOST_DECADES = 6


def add_density(page: Page, result: Simulation, sea: SeaMap) -> None:
    counts, what = (result.fates.ends, "Final") if result.visits is None else (result.visits, "Recorded")
    fish = len(result.final) if result.visits is None else result.world.releases.count
    if drawn := _pictures(result, sea, counts[None], f"{what} positions per km²"):
        weighted = ", each by the animals that it stood for" * result.fates.weighted
        caption = f"{what} positions of the living among {fish:,} fish{weighted}, on a logarithmic scale."
        page.section("Where fish gathered")
        page.figure(drawn[0], f"{caption} density.nc holds the grid.", sea.height())


def add_concentration(page: Page, result: Simulation, sea: SeaMap) -> None:
    if (maps := result.concentration) is None:
        return
    maps, clock = maps.isel(time=thinned(maps.sizes["time"], MOST_FRAMES)), result.world.clock
    counts = np.nan_to_num(maps["concentration"].to_numpy()) * maps["cell_area"].to_numpy()
    layers = dict(zip(maps["stage"].to_numpy(), counts.swapaxes(0, 1), strict=True))
    layers = layers if 1 < len(layers) <= MOST_STAGES else {"": counts.sum(axis=1)}
    elapsed = np.abs(maps["time"].to_numpy() - clock.times(np.zeros(1))) / np.timedelta64(1, "s")
    drawn = {stage: _pictures(result, sea, own, "Animals per km²") for stage, own in layers.items()}
    if any(drawn.values()):
        page.section("Concentration")
    for stage, (chart, pictures) in ((stage, both) for stage, both in drawn.items() if both):
        opening = _halfway(layers[stage])
        chart.update_layout(images=sea.images(pictures[opening]))
        chart.frames = [
            {"name": str(number), "layout": {"images": [{"source": picture}, {}]}}
            for number, picture in enumerate(pictures)
        ]
        caption = f"Animals under way{f' in the stage {stage}' * bool(stage)}, on a logarithmic scale."
        caption += " Press play or drag the slider. concentration.nc holds every date and stage."
        page.figure(add_slider(chart, slider_dates(result.world, elapsed), opening), caption, sea.height(170))


def _halfway(counts: np.ndarray) -> int:
    occupied = np.count_nonzero(counts.reshape(len(counts), -1), axis=1).cumsum()
    return int(np.searchsorted(occupied, occupied[-1] / 2))


def _pictures(
    result: Simulation, sea: SeaMap, counts: np.ndarray, title: str
) -> tuple[go.Figure, list[str]] | None:
    """Of animals by [picture, *cell], on one scale; and a map that shows the first."""
    per_km2 = [_by_pixel(result, sea, each) for each in counts]
    seen = np.concatenate([picture[picture > 0] for picture in per_km2])
    if not len(seen):
        return None
    high = float(np.log10(seen.max()))
    low = float(np.clip(np.log10(seen.min()), high - _MOST_DECADES, high - 1))
    ticks = np.add.outer(np.arange(np.floor(low), high), np.log10([1, 3] if high - low < 3 else [1])).ravel()
    labels = {"tickvals": ticks.tolist(), "ticktext": [f"{10**tick:g}" for tick in ticks]}
    pictures = [
        rasters.shaded(np.log10(np.where(picture > 0, picture, np.nan)), low, high, rasters.MATTER)
        for picture in per_km2
    ]
    chart = sea.copy().add_trace(rasters.colour_bar(low, high, rasters.MATTER, title, **labels))
    return chart.update_layout(images=sea.images(pictures[0])), pictures


def _by_pixel(result: Simulation, sea: SeaMap, counts: np.ndarray) -> np.ndarray:
    """Animals per km2. Cells smaller than a pixel are pooled, or the picture would miss most of them."""
    domain, raster = result.world.ocean.domain, sea.raster
    km2 = domain.cell_area / 1e6
    small = km2 < raster.pixel_km**2
    shown = np.nan_to_num(raster.cells(np.where(small, 0, counts / km2)))
    if (pooled := small & (counts > 0)).any():
        sums = raster.sums(*sea.project(domain.lon[pooled], domain.lat[pooled]), counts[pooled])
        shown += sliding_window_view(np.pad(sums, 1), (3, 3)).mean(axis=(2, 3)) / raster.pixel_km**2
    return shown
