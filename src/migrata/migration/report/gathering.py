"""Maps of where animals gathered, over the whole run and date by date, and of where they were spawned."""

import numpy as np
import plotly.graph_objects as go
from numpy.lib.stride_tricks import sliding_window_view

from migrata.migration.report import rasters
from migrata.migration.report.charts import add_slider, decades, round_powers
from migrata.migration.report.routes import map_stamps, slider_dates
from migrata.migration.report.sampling import thinned
from migrata.migration.report.sea_map import SeaMap
from migrata.migration.simulation.result import Simulation
from migrata.migration.simulation.spawning import spawned_by_cell
from migrata.migration.simulation.wording import percent, period_text
from migrata.report import Page

MOST_FRAMES = 24
MOST_STAGES = 4
_STATION_HEADINGS = {
    "site": "Station",
    "animals": "Animals",
    "traced": "Traced back",
    "lon": "Longitude",
    "lat": "Latitude",
    "radius_90_km": "Radius, km",
    "median_km": "Median drift, km",
    "spawned_50": "Median date",
}


def add_density(page: Page, result: Simulation, sea: SeaMap) -> None:
    counts = result.fates.ends if result.visits is None else result.visits
    what = "Final" if result.visits is None else "Recorded"
    count = len(result.final) if result.visits is None else result.world.releases.count
    if drawn := _pictures(
        result, sea, result.world.ocean.domain.totals(counts)[None], f"{what} positions per km²"
    ):
        clock = result.world.clock
        stamp = period_text(clock.end) if result.visits is None else period_text(clock.own_start, clock.end)
        drawn[0].update_layout(
            sea.stamp_change(f"{stamp}, all stages" if result.scenario.fish.stages else stamp)
        )
        weighted = ", each by the animals that it stood for" if result.fates.weighted else ""
        caption = f"{what} positions of the living among {count:,} {result.counted_as}{weighted}"
        page.section(f"Where {result.noun} gathered")
        page.figure(drawn[0], f"{caption}, on a logarithmic scale. density.nc holds the grid.", sea.height())


def add_spawning(page: Page, result: Simulation, sea: SeaMap) -> None:
    if (stations := result.spawning) is None:
        return
    page.section("Where they were spawned")
    counts = result.world.ocean.domain.totals(spawned_by_cell(result.world, result.fates))
    if drawn := _pictures(result, sea, counts[None], "Animals traced back per km²"):
        dates = period_text(stations["spawned_10"].min(), stations["spawned_90"].max())
        chart = drawn[0].update_layout(sea.stamp_change(f"Spawned {dates}"))
        caption = (
            "Where the animals of all the stations were spawned, each traced back for its own age, on a "
            "logarithmic scale. density.nc holds the grid."
        )
        page.figure(chart, caption, sea.height())
    table = stations[stations["animals"] > 0][list(_STATION_HEADINGS)]
    table = table.assign(
        traced=table["traced"].map(percent), spawned_50=table["spawned_50"].dt.strftime("%Y-%m-%d %H:%M")
    )
    caption = "The middle of each station's places of spawning, and the radius that holds 90% of them."
    page.table(table.rename(columns=_STATION_HEADINGS), caption, {"Longitude": ".3f", "Latitude": ".3f"})


def add_concentration(page: Page, result: Simulation, sea: SeaMap) -> None:
    if (maps := result.concentration) is None:
        return
    maps = maps.isel(time=thinned(maps.sizes["time"], MOST_FRAMES))
    domain = result.world.ocean.domain
    counts = np.nan_to_num(domain.values_in(maps, "concentration")) * domain.values_in(maps, "cell_area")
    layers = dict(zip(maps["stage"].to_numpy(), counts.swapaxes(0, 1), strict=True))
    layers = layers if 1 < len(layers) <= MOST_STAGES else {"": counts.sum(axis=1)}
    elapsed = np.abs(maps["time"].to_numpy() - result.world.clock.times(np.zeros(1))) / np.timedelta64(1, "s")
    drawn = {stage: _pictures(result, sea, own, "Animals per km²") for stage, own in layers.items()}
    if any(drawn.values()):
        page.section("Concentration")
    for stage, (chart, pictures) in ((stage, both) for stage, both in drawn.items() if both):
        opening = _halfway(layers[stage])
        stamps = map_stamps(
            result.world, elapsed, stage or ("all stages" if result.scenario.fish.stages else "")
        )
        chart.update_layout(sea.stamp_change(stamps[opening]), images=sea.images(pictures[opening]))
        chart.frames = [
            {"name": str(number), "layout": {"images": [{"source": picture}, {}], **sea.stamp_change(stamp)}}
            for number, (picture, stamp) in enumerate(zip(pictures, stamps, strict=True))
        ]
        caption = f"Animals under way{f' in the stage {stage}' if stage else ''}, on a logarithmic scale."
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
    low, high = decades(seen)
    ticks = round_powers(low, high)
    labels = {"tickvals": ticks.tolist(), "ticktext": [f"{10**tick:g}" for tick in ticks]}
    pictures = [
        rasters.shaded(np.log10(np.where(picture > 0, picture, np.nan)), low, high, rasters.MATTER)
        for picture in per_km2
    ]
    chart = sea.copy().add_trace(rasters.colour_bar(low, high, rasters.MATTER, title, **labels))
    return chart.update_layout(images=sea.images(pictures[0])), pictures


def _by_pixel(result: Simulation, sea: SeaMap, counts: np.ndarray) -> np.ndarray:
    """Animals per km2. Cells smaller than a pixel are pooled, or the picture would miss most of them."""
    domain = result.world.ocean.domain
    raster = sea.raster
    km2 = domain.cell_area / 1e6
    small = km2 < raster.pixel_km**2
    shown = np.nan_to_num(raster.cells(np.where(small, 0, counts / km2)))
    pooled = small & (counts > 0)
    if domain.kind == "nested":  # a cell that a finer model covers repeats that model's counts
        pooled[pooled] = domain.cell_of(domain.lon[pooled], domain.lat[pooled]) == np.flatnonzero(pooled)
    if pooled.any():
        sums = raster.sums(*sea.project(domain.lon[pooled], domain.lat[pooled]), counts[pooled])
        shown += sliding_window_view(np.pad(sums, 1), (3, 3)).mean(axis=(2, 3)) / raster.pixel_km**2
    return shown
