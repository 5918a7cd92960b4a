"""Evolved fish across dates: the corridor of their routes, and how they fared from each date."""

from typing import Any

import numpy as np
import pandas as pd
import scipy
import shapely
import xarray as xr

from migrata.core import geometry
from migrata.migration.evolution.across_dates import FISH, HELD_OUT, TRAINING, VALIDATION
from migrata.migration.evolution.corridor import HOLDS
from migrata.migration.evolution.result import Evolution
from migrata.migration.evolution.scores import EVOLVED
from migrata.migration.evolution.verdict import RIVALS, ranked, strongest
from migrata.migration.report import charts, rasters
from migrata.migration.report.evolving import SWIMMERS
from migrata.migration.report.sea_map import SeaMap, landmarks, sea_map
from migrata.migration.simulation.wording import days_text, percent
from migrata.report import COLOURS, GREY, Page, new_chart

_FAINTEST = 0.01  # the least share of the fish that the map shows
_PIXELS = 360
_ROUTES = {
    TRAINING: ("Training dates", {"color": "rgba(29,39,48,0.5)", "width": 0.9}),
    HELD_OUT: ("Held out", {"color": COLOURS[0], "width": 2.4}),
}
_MARKERS: dict[str, dict[str, Any]] = {
    TRAINING: {"color": COLOURS[5], "symbol": "circle-open", "size": 8},
    VALIDATION: {"color": COLOURS[5], "symbol": "circle", "size": 8},
    HELD_OUT: {"color": COLOURS[0], "symbol": "diamond", "size": 13},
}


def add_corridor(page: Page, result: Evolution) -> None:
    if result.corridor is None:
        return
    maps = result.corridor.maps
    passing = maps["passing"].mean("season")
    rows, columns = np.nonzero(passing.to_numpy() >= _FAINTEST)
    places = np.vstack([np.column_stack([maps["lon"][columns], maps["lat"][rows]]), landmarks(result.world)])
    sea = sea_map(result.world, *places.T)
    highest = float(passing.max()) or 1.0
    picture = rasters.shaded(_by_pixel(sea, passing), 0, highest, rasters.MATTER)
    chart = sea.copy(f"{maps.sizes['season']} dates").update_layout(images=sea.images(picture))
    chart.add_trace(rasters.colour_bar(0, highest, rasters.MATTER, "Fish that pass", tickformat="~p"))
    edge = {"color": charts.INK, "width": 1, "dash": "dot"}
    chart.add_trace(sea.trace(*_outline(maps["corridor"]), name="Corridor", mode="lines", line=edge))
    for role, (name, line) in _ROUTES.items():
        own = maps.isel(season=(maps["role"] == role).to_numpy())
        if own.sizes["season"]:
            lon, lat = (
                own[part].to_numpy().reshape(-1, own.sizes["along"]) for part in ("route_lon", "route_lat")
            )
            chart.add_trace(sea.trace(lon, lat, name=name, mode="lines", line=line))
    page.section("The corridor across dates", str(result.corridor))
    page.figure(
        chart,
        f"The share of the evolved fish that pass each place, as a mean over the dates ({FISH} fish from "
        "each). A line is the mean route of one site's arrivals from one date. The dotted corridor holds "
        f"{HOLDS:.0%} of the way swum on the training dates. corridor.nc holds each date's map.",
        sea.height(110),
    )


def _by_pixel(sea: SeaMap, values: xr.DataArray) -> np.ndarray:
    _, _, lon, lat = sea.pixels(_PIXELS)
    middle = float(values["lon"].mean())
    places = np.stack([lat, middle + geometry.wrap_longitude(lon - middle)], axis=-1)[::-1]
    axes = values["lat"].to_numpy(), values["lon"].to_numpy()
    shown = scipy.interpolate.interpn(axes, values.to_numpy(), places, bounds_error=False)
    return np.where(shown >= _FAINTEST, shown, np.nan)


def _outline(inside: xr.DataArray) -> tuple[np.ndarray, np.ndarray]:
    """Round the marked cells, with gaps of one cell closed and the corners rounded. NaN parts the rings."""
    rows, columns = np.nonzero(inside.to_numpy())
    area = shapely.union_all(shapely.buffer(shapely.points(columns, rows), 1.5)).buffer(-1.1)
    rings = [
        np.vstack([ring.coords, [np.nan, np.nan]]) for ring in shapely.get_rings(shapely.get_parts(area))
    ]
    x, y = np.vstack([np.empty((0, 2)), *rings]).T
    lon, lat = (inside[axis].to_numpy() for axis in ("lon", "lat"))
    return lon[0] + x * (lon[1] - lon[0]), lat[0] + y * (lat[1] - lat[0])


def add_dates(page: Page, result: Evolution) -> None:
    if result.seasons is None:
        return
    page.section("Date by date")
    if result.baselines:
        _add_chart(page, result, result.seasons)
    rows = []
    shown = result.seasons[result.seasons["role"] != VALIDATION].sort_values("start", kind="stable")
    shown = shown[shown["swimmer"].isin([EVOLVED, "straight", *ranked(result.baselines)[:2]])]
    for (season, role), swimmers in shown.groupby(["season", "role"], sort=False):
        cells = {"Start": str(season).replace("-", "\N{NON-BREAKING HYPHEN}"), "Role": role}
        for row in swimmers.to_dict("records"):
            days = "" if pd.isna(row["median_days"]) else f" in {days_text(row['median_days'])} d"
            cells[SWIMMERS[row["swimmer"]]] = percent(row["arrived"]) + days
        rows.append(cells)
    caption = "The share arrived, and the median days of those that arrived. seasons.csv has every swimmer."
    page.table(pd.DataFrame(rows).fillna("–"), caption)


def _add_chart(page: Page, result: Evolution, by_date: pd.DataFrame) -> None:
    rival = strongest(result.baselines)
    seasons = by_date.sort_values("start")["season"].unique().tolist()
    theirs = by_date[by_date["swimmer"] == rival]
    series = [(SWIMMERS[rival], theirs, {"color": GREY, "symbol": "x", "size": 7})]
    for role, own in by_date[by_date["swimmer"] == EVOLVED].groupby("role", sort=False):
        series.append((f"Evolved, {role}", own, _MARKERS[str(role)]))
    traces = [
        {
            "x": [seasons.index(season) for season in own["season"]],
            "y": own[column],
            "yaxis": axis,
            "name": name,
            "legendgroup": name,
            "showlegend": axis == "y",
            "mode": "markers",
            "cliponaxis": False,
            "marker": marker,
        }
        for name, own, marker in series
        for column, axis in (("arrived", "y"), ("median_days", "y2"))
    ]
    ticks = {"tickvals": list(range(len(seasons))), "ticktext": seasons, "tickangle": -45}
    chart = new_chart(
        traces,
        xaxis=ticks | {"anchor": "y2", "zeroline": False, "ticklabeloverflow": "allow"},
        yaxis={"title": {"text": "Arrived"}, "domain": [0.54, 1], "tickformat": "~p"},
        yaxis2={"title": {"text": "Median days"}, "domain": [0, 0.46]},
    )
    caption = f"Each point is a run that starts on that date, beside {RIVALS[rival]}."
    if result.validation:
        caption += (
            " On a validation date, the fish are those of a network that evolved in the other half alone."
        )
    page.figure(chart, caption, 480, keep_height=True)
