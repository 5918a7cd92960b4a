"""The report of an explanation."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import xarray as xr

from migrata.migration.experiments.explain import Explanation
from migrata.migration.report.charts import date_texts
from migrata.migration.report.sea_map import landmarks, sea_map
from migrata.migration.simulation.wording import arrival_text, percent
from migrata.report import Map, Page, label, layer_menu, new_chart, page_of

_MOST_MAPS = 12
_ROUTES = 32
_ARROWS_ACROSS = 28


@page_of.register
def explanation_page(result: Explanation) -> Page:
    summary = result.summary()
    ranked = result.ranked
    sense, most = next(iter(summary["scrambled"].items()))
    answer = f"With every sense, {arrival_text(summary)}. "
    if any((most[f"{name}_interval"][0] or 0) > 0 for name in ("arrival_lost", "days_lost")):
        answer += f"The fish miss {sense} most: with it scrambled, {arrival_text(most)}."
    else:
        answer += "Scrambling any one sense does them no clear harm."
    page = result.page("A network explained", answer)
    for name, figures in {"every sense": summary, f"{sense} scrambled": most}.items():
        low, high = figures["arrived_interval"]
        page.headline(f"Arrived: {name}", percent(figures["arrived"]), f"{percent(low)} to {percent(high)}")
    page.section("The heading that it would choose")
    page.figure(
        _arrows(result),
        f"The stroke of a fish released at each place on {summary['map_time'][:10]}, over that day's "
        "temperature. A shorter arrow is less effort, or networks that disagree. Lines are routes of the "
        "evolved fish; far from them, the network was never put to the test.",
        620,
    )
    page.section("The senses that it relies on")
    height = 110 + 34 * len(ranked)
    caption = "Arrival lost when one sense is replaced by random values, with 95% intervals over fish."
    page.figure(_bars(ranked, "arrival_lost", 100, "Arrival lost (% of fish)"), caption, height, True)
    caption = "The mean delay of the fish that arrive both with the sense and without it."
    page.figure(_bars(ranked, "days_lost", 1, "Days lost"), caption, height, True)
    titles = {"scrambled": "Scrambled", "arrived": "Arrived", "median_days": "Median days"}
    table = pd.concat([result.senses.iloc[:1], ranked])[list(titles)].rename(columns=titles)
    page.table(table, formats={"Arrived": ".1%", "Median days": ".1f"})
    page.methods(
        f"We swam {summary['fish']:,} fish with migrata, once intact and once for each sense, with the same "
        "starts, speeds and random displacements. At every step the scrambled sense was replaced by a random "
        "draw from the values that intact fish had felt, which keeps its distribution and removes its "
        "information. This shows what these networks rely on, not what a fish would need: networks evolved "
        "without the sense might do as well. Intervals are for the paired differences between fish."
    )
    return page


def _bars(senses: pd.DataFrame, name: str, scale: float, title: str) -> go.Figure:
    error = {"array": (senses[f"{name}_high"] - senses[name]) * scale, "thickness": 1}
    names = [label(sense) for sense in senses["scrambled"]]
    figure = new_chart(go.Bar(x=senses[name] * scale, y=names, orientation="h", error_x=error))
    return figure.update_xaxes(title=title).update_yaxes(autorange="reversed")


def _arrows(result: Explanation) -> go.Figure:
    world = result.world
    headings = result.headings.isel(population=slice(_MOST_MAPS))
    lon, lat = result.routes[:, :: max(result.routes.shape[1] // _ROUTES, 1)]
    elapsed = abs(headings["time"].values - world.clock.times(np.zeros(1))[0]) / np.timedelta64(1, "s")
    places = np.vstack([landmarks(world), np.column_stack([lon.ravel(), lat.ravel()])])
    chart = sea_map(world, *places.T, temperature_at=float(elapsed))
    chart.figure.update_layout(
        chart.stamp_change(date_texts(world.clock.times(np.array([elapsed])), year=True)[0])
    )
    chart.lines(lon, lat, name="Routes", line={"color": "#00E5FF", "width": 1.3})
    first = len(chart.figure.data)
    names = headings["population"].values
    for number in range(len(names)):
        x, y = _arrow_lines(chart, headings.isel(population=number))
        for colour, width in (("#1D2730", 3), ("white", 1.3)):  # an outline shows on any temperature
            style = {"mode": "lines", "line": {"color": colour, "width": width}, "hoverinfo": "skip"}
            chart.figure.add_scatter(x=x, y=y, showlegend=False, **style)
    layer_menu(chart.figure, {name: [first + 2 * n, first + 2 * n + 1] for n, name in enumerate(names)})
    return chart.figure


def _arrow_lines(chart: Map, headings: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """An arrow for about each square of the map, worked in complex map coordinates."""
    known = np.isfinite(headings["bearing"].values)
    lon, lat, bearing, effort = (headings[name].values[known] for name in ("lon", "lat", "bearing", "effort"))
    here, north = (np.dot([1, 1j], chart.project(lon, np.minimum(lat + nudge, 90))) for nudge in (0, 0.01))
    size = np.ptp(chart.x_range) / _ARROWS_ACROSS
    squares = np.round(here / size)
    order = np.argsort(np.abs(here / size - squares))
    kept = order[np.unique(squares[order], return_index=True)[1]]
    stroke = 0.7 * size * effort * np.exp(1j * (np.angle(north - here) - np.radians(bearing)))
    shape = np.array([-0.5, 0.5, 0.2 + 0.18j, 0.5, 0.2 - 0.18j, complex(np.nan, np.nan)])
    points = (here[kept, None] + stroke[kept, None] * shape).ravel().astype(np.complex64)
    return points.real.copy(), points.imag.copy()
