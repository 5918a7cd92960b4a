"""Charts, and the wording of numbers, that the sections of the report share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from migrata.migration.simulation.wording import days_text, percent
from migrata.report import COLOURS, error_bars, label, new_chart
from migrata.stats.intervals import wilson

SHARE_AXIS = {"tickformat": ".0%", "range": [-0.03, 1.03]}
MOST_NAMED, INK = 30, "#1D2730"
_LONGEST_NAME = 22


def name_axis(names: Sequence[str]) -> dict[str, Any]:
    """An axis with a name at each whole number. Long ones are cut short, and too many are left off."""
    axis: dict[str, Any] = {"zeroline": False, "showgrid": False, "ticklabelstandoff": 5}
    if len(names) > MOST_NAMED:
        return axis
    short = [name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…" for name in names]
    ticks = {"tickvals": list(range(len(names))), "ticktext": [label(name) for name in short]}
    return axis | ticks | {"ticklabeloverflow": "allow"}


def shares_chart(
    names: Sequence[str],
    hits: ArrayLike,
    totals: ArrayLike,
    title: str,
    days: ArrayLike | None = None,
    colours: str | Sequence[str] = COLOURS[0],
) -> tuple[go.Figure, int]:
    """Bars of shares with 95% intervals, and a height for them. `days` are medians, set beside them."""
    hits, totals = np.broadcast_arrays(hits, totals)
    shares, places = hits / np.where(totals > 0, totals, 1), list(range(len(names)))
    texts = [
        f"{label(name)}: {share_text(*counts)}" for name, *counts in zip(names, shares, totals, strict=True)
    ]
    bars = go.Bar(x=shares.tolist(), y=places, orientation="h", width=0.68, marker_color=colours)
    bars.update(error_x=error_bars(shares, *wilson(hits, totals)), error_x_color=INK)
    figures = [percent(share) for share in shares]
    for row, median in enumerate(np.asarray([] if days is None else days, float)):
        figures[row] += f" in {days_text(median)} d" if np.isfinite(median) else ""
    beside = go.Scatter(x=[0] * len(names), y=places, yaxis="y2", mode="none", hoverinfo="skip")
    rows = {"range": [len(names) - 0.5, -0.5]}
    right = {"tickvals": places, "ticktext": figures, "side": "right", "overlaying": "y"}
    chart = new_chart([bars.update(hovertext=texts, hoverinfo="text"), beside], title, showlegend=False)
    chart.update_layout(xaxis=SHARE_AXIS, yaxis=name_axis(names) | rows, yaxis2=name_axis([]) | rows | right)
    return chart, 90 + 28 * len(names)


def histograms(
    series: Mapping[str, tuple[pd.Series, pd.Series]], title: str, colours: Sequence[str], stacked: bool
) -> go.Figure:
    """Each series has values, and the share of the fish at each. Those that are not stacked overlap."""
    edges = np.histogram_bin_edges(np.concatenate([values for values, _ in series.values()], dtype=float), 40)
    chart = new_chart([], title, "Share of fish", yaxis_tickformat=".1~%", legend_traceorder="normal")
    for (name, (values, shares)), colour in zip(series.items(), colours, strict=False):
        if shares.any():
            marker = {"color": colour, "opacity": 1 if stacked else 0.7}
            heights = np.histogram(values, edges, weights=shares)[0]
            chart.add_bar(name=name, x=(edges[:-1] + edges[1:]) / 2, y=heights, marker=marker)
    return chart.update_layout(barmode="stack" if stacked else "overlay", bargap=0.06)


def add_slider(chart: go.Figure, dates: Sequence[str], opening: int) -> go.Figure:
    """Buttons and a slider that play the chart's frames, which are named by their numbers."""
    at_once = {"mode": "immediate", "frame": {"duration": 0, "redraw": True}, "transition": {"duration": 0}}
    playing = at_once | {"frame": {"duration": 140, "redraw": True}, "fromcurrent": True}
    steps = [
        {"label": date, "method": "animate", "args": [[str(n)], at_once]} for n, date in enumerate(dates)
    ]
    buttons = [
        {"label": "Play", "method": "animate", "args": [None, playing]},
        {"label": "Pause", "method": "animate", "args": [[None], at_once]},
    ]
    below = {"x": 0, "y": 0, "xanchor": "left", "yanchor": "top"}
    slider = below | {"steps": steps, "active": opening, "pad": {"t": 34}, "ticklen": 0, "minorticklen": 0}
    slider |= {"font": {"color": "rgba(0,0,0,0)", "size": 1}, "bgcolor": "#DDE3E8", "bordercolor": "#8A939B"}
    slider |= {"currentvalue": {"xanchor": "right", "offset": 14, "font": {"size": 15, "color": INK}}}
    menu = below | {"type": "buttons", "direction": "right", "showactive": False, "pad": {"t": 28}}
    return chart.update_layout(
        sliders=[slider | {"transition": {"duration": 0}}], updatemenus=[menu | {"buttons": buttons}]
    )


def interval_text(share: float, fish: float) -> str:
    low, high = wilson(share * fish, fish)
    return f"{percent(float(low))} to {percent(float(high))}"


def share_text(share: float, fish: float) -> str:
    return f"{percent(share)} ({interval_text(share, fish)})"


def date_texts(times: ArrayLike, year: bool = False) -> list[str]:
    """As "3 Feb", with the year or the time of day where they are needed to tell these apart."""
    stamps = pd.DatetimeIndex(np.asarray(times))
    year = year or stamps.max() - stamps.min() > pd.Timedelta(days=300)
    form = "%b" + " %Y" * year
    for clock in ("", " %H:%M", " %H:%M:%S"):
        texts = [f"{stamp.day} {stamp:{form}{clock}}" for stamp in stamps]
        if len(set(texts)) == stamps.nunique():
            break
    return texts
