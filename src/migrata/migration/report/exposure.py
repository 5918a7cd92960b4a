"""Exposure: the matrix between sites and grounds, each ground's total, and its course through time."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import shapely

from migrata.migration.report.charts import (
    INK,
    MOST_ON_AN_AXIS,
    decades,
    name_axis,
    power_texts,
    round_powers,
)
from migrata.migration.report.connectivity import SHADES, pooled
from migrata.migration.simulation.exposure import Exposure
from migrata.migration.simulation.result import Simulation
from migrata.migration.simulation.wording import amount_text
from migrata.report import COLOURS, GREY, Page, error_bars, label, new_chart

_FRAME = {"showline": True, "mirror": True, "linecolor": GREY}


def add_exposure(page: Page, result: Simulation, exposure: Exposure) -> None:
    if not exposure.matrix.any():
        return
    world = result.world
    middles = shapely.get_coordinates(shapely.centroid(list(world.passable.values())))
    columns, grounds = pooled(pd.DataFrame(middles, list(world.passable), ["lon", "lat"]))
    rows, sites = pooled(
        pd.DataFrame(world.releases.site_positions(), world.releases.site_names, ["lon", "lat"])
    )
    unit = "Exposure (animal-days)"
    remark = ""
    if max(exposure.matrix.shape) > MOST_ON_AN_AXIS:
        remark = " Neighbours are pooled, and named by their middle; the tables keep them apart."
    page.section("Exposure", f"An animal-day is one of the {result.noun} within a ground for a day.")
    if len(sites) > 1 and len(grounds) > 1:
        page.figure(
            _matrix(exposure.pooled(rows, columns), sites, grounds, unit),
            f"The matrix of exposure: the time that each site's {result.noun} spent in each ground. A blank "
            f"is none. Point at a cell for its 95% interval, which exposure.csv holds too.{remark}",
            180 + 30 * min(len(sites), 16),
            keep_height=True,
        )
    if len(grounds) > 1:
        totals = exposure.pooled(np.zeros(len(rows)), columns)[:, 0]
        caption = f"Each ground's exposure to the {result.noun} of all sites, with its 95% interval.{remark}"
        page.figure(_bars(totals, grounds, "Ground", unit), caption, 320)
    elif len(sites) > 1:
        totals = exposure.pooled(rows, columns)[:, :, 0]
        caption = f"The ground's exposure to each site's {result.noun}, with its 95% interval.{remark}"
        page.figure(_bars(totals, sites, "Release site", unit), caption, 320)
    if len(exposure.daily) > 1:
        days = exposure.days.groupby("time")["animal_days"].sum()
        bars = go.Bar(x=days.index.astype(str).tolist(), y=days.to_numpy(), marker_color=COLOURS[0])
        caption = "The exposure of all grounds, day by day. exposure_by_day.csv holds each ground's."
        page.figure(new_chart([bars], "", unit, showlegend=False, yaxis_tickformat=","), caption, 280)


def _matrix(amounts: np.ndarray, sites: list[str], grounds: list[str], title: str) -> go.Figure:
    """From [animal-days, low and high; site; ground]."""
    totals = amounts[0]
    low, high = decades(totals)
    powers = round_powers(low, high)
    bar = {"title": {"text": title, "side": "right"}, "thickness": 12, "len": 0.8, "outlinewidth": 0}
    bar |= {"tickvals": powers.tolist(), "ticktext": power_texts(powers)}
    hover = [
        [
            f"{label(site)} to {label(ground)}: {_text(*amounts[:, row, column])}"
            for column, ground in enumerate(grounds)
        ]
        for row, site in enumerate(sites)
    ]
    shades = np.log10(np.where(totals > 0, totals, np.nan)).astype(np.float32)
    chart = new_chart(
        [go.Heatmap(z=shades, hovertext=hover, hoverinfo="text", coloraxis="coloraxis")],
        "Ground",
        "Release site",
        xaxis=name_axis(grounds) | _FRAME,
        yaxis=name_axis(sites) | _FRAME | {"autorange": "reversed"},
        coloraxis={"cmin": low, "cmax": high, "colorscale": SHADES, "colorbar": bar},
    )
    return chart


def _bars(amounts: np.ndarray, names: list[str], kind: str, title: str) -> go.Figure:
    texts = [f"{label(name)}: {_text(*each)}" for name, each in zip(names, amounts.T, strict=True)]
    bars = go.Bar(x=list(range(len(names))), y=amounts[0], marker_color=COLOURS[0])
    bars.update(error_y=error_bars(*amounts), error_y_color=INK, hovertext=texts, hoverinfo="text")
    return new_chart([bars], kind, title, showlegend=False, xaxis=name_axis(names), yaxis_tickformat=",")


def _text(total: float, low: float, high: float) -> str:
    if not total:
        return "none"
    return amount_text(total) + (f" ({amount_text(low)} to {amount_text(high)})" if np.isfinite(high) else "")
