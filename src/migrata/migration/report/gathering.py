"""Maps of where animals gathered, over the whole run and date by date, and of where they were spawned."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.lib.stride_tricks import sliding_window_view

from migrata.core.errors import listing
from migrata.migration.report import rasters
from migrata.migration.report.charts import add_slider, decades, power_texts, round_powers
from migrata.migration.report.routes import slider_dates
from migrata.migration.report.sampling import thinned
from migrata.migration.report.sea_map import SeaMap
from migrata.migration.simulation.result import Simulation
from migrata.migration.simulation.spawning import spawned_by_cell
from migrata.migration.simulation.wording import percent, period_text
from migrata.ocean import Domain
from migrata.report import Page, label

MOST_FRAMES = 24
MOST_STAGES = 4
_FAINT = 0.01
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
    domain = result.world.ocean.domain
    what = "Final" if result.visits is None else "Recorded"
    count = len(result.final) if result.visits is None else result.world.releases.count
    if drawn := _pictures(sea, domain, domain.totals(counts)[None], f"{what} positions per km²"):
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
    domain = result.world.ocean.domain
    counts = domain.totals(spawned_by_cell(result.world, result.fates))
    if drawn := _pictures(sea, domain, counts[None], "Animals traced back per km²"):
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
    if result.concentration is None or result.maps is None:
        return
    maps = result.concentration.isel(time=thinned(result.concentration.sizes["time"], MOST_FRAMES))
    layers = _by_stage(result, list(maps["stage"].to_numpy()), result.maps.animals(maps))
    noun = result.noun.capitalize()
    title = label(f"{noun} per km²{result.maps.band_text}")
    drawn = {stage: _pictures(sea, result.maps.domain, own, title, _FAINT) for stage, own in layers.items()}
    if any(drawn.values()):
        page.section("Concentration")
    periods = np.sort(maps["time_bounds"].to_numpy())
    elapsed = np.abs(periods[:, 0] - result.world.clock.times(np.zeros(1))) / np.timedelta64(1, "s")
    for stage, (chart, pictures) in ((stage, both) for stage, both in drawn.items() if both):
        opening = _halfway(layers[stage])
        stamps = [", ".join(filter(None, [_mean_text(*period), stage])) for period in periods]
        chart.update_layout(sea.stamp_change(stamps[opening]), images=sea.images(pictures[opening]))
        chart.frames = [
            {"name": str(number), "layout": {"images": [{"source": picture}, {}], **sea.stamp_change(stamp)}}
            for number, (picture, stamp) in enumerate(zip(pictures, stamps, strict=True))
        ]
        caption = (
            f"{noun} under way{result.maps.band_text}{f' ({stage})' if stage else ''}, as a mean over each "
            "period, on a logarithmic scale whose palest shade takes in all lower values. Press play or drag "
            "the slider. concentration.nc holds every period and stage."
        )
        page.figure(add_slider(chart, slider_dates(result.world, elapsed), opening), caption, sea.height(170))


def _by_stage(result: Simulation, stages: list[str], counts: np.ndarray) -> dict[str, np.ndarray]:
    """The layers to draw. Stages that count toward an exposure come first."""
    if not result.scenario.fish.stages:
        return {"": counts[:, 0]}
    first = result.scenario.settling_stages if result.exposure else []
    if len(stages) <= MOST_STAGES:
        return {stages[number]: counts[:, number] for number in [*first, *range(len(stages))]}
    layers = {}
    if 0 < len(first) < len(stages):
        layers[listing([stages[number] for number in first])] = counts[:, list(first)].sum(axis=1)
    return layers | {"all stages": counts.sum(axis=1)}


def _mean_text(start: np.datetime64, end: np.datetime64) -> str:
    """As "Mean of 3 May 2020" for a whole day, or else with both ends."""
    first, last = pd.DatetimeIndex([start, end])
    clock = " %H:%M"
    if first == first.normalize() and last == last.normalize():
        clock = ""
        last -= pd.Timedelta(days=1)
    until = f"{last.day} {last:%b %Y{clock}}"
    return f"Mean of {until}" if first == last else f"Mean of {first.day} {first:%b{clock}} to {until}"


def _halfway(counts: np.ndarray) -> int:
    occupied = np.count_nonzero(counts.reshape(len(counts), -1), axis=1).cumsum()
    return int(np.searchsorted(occupied, occupied[-1] / 2))


def _pictures(
    sea: SeaMap, domain: Domain, counts: np.ndarray, title: str, faint: float = 0
) -> tuple[go.Figure, list[str]] | None:
    """Of animals by [picture, *cell], on one scale; and a map that shows the first.

    The palest shade takes in the thinnest `faint` share of the animals, so that the rest show their pattern.
    """
    per_km2 = [_by_pixel(sea, domain, each) for each in counts]
    seen = np.concatenate([picture[picture > 0] for picture in per_km2])
    if not len(seen):
        return None
    low, high = decades(seen.clip(np.quantile(seen, faint, weights=seen, method="inverted_cdf")))
    ticks = round_powers(low, high)
    labels = {"tickvals": ticks.tolist(), "ticktext": power_texts(ticks)}
    pictures = [
        rasters.shaded(np.log10(np.where(picture > 0, picture, np.nan)), low, high, rasters.MATTER)
        for picture in per_km2
    ]
    chart = sea.copy().add_trace(rasters.colour_bar(low, high, rasters.MATTER, title, **labels))
    return chart.update_layout(images=sea.images(pictures[0])), pictures


def _by_pixel(sea: SeaMap, domain: Domain, counts: np.ndarray) -> np.ndarray:
    """Animals per km2. Cells smaller than a pixel are pooled, or the picture would miss most of them."""
    raster = sea.raster
    km2 = domain.cell_area / 1e6
    small = km2 < raster.pixel_km**2
    shown = np.nan_to_num(raster.cells(np.where(small, 0, counts / km2), domain))
    pooled = small & (counts > 0)
    if domain.kind == "nested":  # a cell that a finer model covers repeats that model's counts
        pooled[pooled] = domain.cell_of(domain.lon[pooled], domain.lat[pooled]) == np.flatnonzero(pooled)
    if pooled.any():
        sums = raster.sums(*sea.project(domain.lon[pooled], domain.lat[pooled]), counts[pooled])
        shown += sliding_window_view(np.pad(sums, 1), (3, 3)).mean(axis=(2, 3)) / raster.pixel_km**2
    return shown
