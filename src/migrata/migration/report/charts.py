"""Charts and scales that the sections of the report share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from migrata.migration.simulation.wording import days_text, percent, share_text
from migrata.report import COLOURS, error_bars, label, new_chart
from migrata.stats.shares import Shares

SHARE_AXIS = {"tickformat": ".0%", "range": [-0.03, 1.03]}
MOST_NAMED = 30
MOST_ON_AN_AXIS = 100
INK = "#1D2730"
_LONGEST_NAME = 22
_WIDEST_LINEAR = 30  # the largest share over the smallest, beyond which that one would not show
_MOST_DECADES = 6


def name_axis(names: Sequence[str]) -> dict[str, Any]:
    """An axis with a name at each whole number. Long ones are cut short, and too many are left off."""
    axis: dict[str, Any] = {"zeroline": False, "showgrid": False, "ticklabelstandoff": 5}
    if len(names) > MOST_ON_AN_AXIS:
        return axis
    if len(names) > MOST_NAMED:
        axis["tickfont"] = {"size": min(600 // len(names), 11)}  # pixels along a chart's side
    short = [name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…" for name in names]
    ticks = {"tickvals": list(range(len(names))), "ticktext": [label(name) for name in short]}
    return axis | ticks | {"ticklabeloverflow": "allow"}


def decades(values: np.ndarray) -> tuple[float, float]:
    """The ends of a logarithmic scale for the values above 0, as powers of ten."""
    powers = np.log10(values[values > 0])
    high = float(powers.max())
    return float(np.clip(powers.min(), high - _MOST_DECADES, high - 1)), high


def round_powers(low: float, high: float) -> np.ndarray:
    """Where to put the ticks of a logarithmic scale, as powers of ten."""
    return np.add.outer(
        np.arange(np.floor(low), high + 0.01), np.log10([1, 3] if high - low < 3 else [1])
    ).ravel()


def power_texts(powers: np.ndarray) -> list[str]:
    """For the ticks of a logarithmic scale."""
    return [f"{10**power:,.0f}" if 0 <= power < 9 else f"{10**power:g}" for power in powers]


def needs_logarithms(shares: np.ndarray) -> bool:
    seen = shares[shares > 0]
    return bool(len(seen) and seen.max() > _WIDEST_LINEAR * seen.min())


def share_axis(shares: np.ndarray, high: np.ndarray) -> dict[str, Any]:
    """An axis on which these shares show, with the upper ends of their intervals."""
    top = float(np.nanmax(high, initial=0))
    if needs_logarithms(shares) and shares[shares > 0].min() < 0.01:
        low = decades(shares)[0] - 0.5
        powers = round_powers(low, np.log10(top))
        ticks = {"tickvals": (10**powers).tolist(), "ticktext": _percents(powers)}
        return {"type": "log", "range": [low, np.log10(top) + 0.1], **ticks}
    if top > 0.5 or not top:
        return SHARE_AXIS
    return {"tickformat": "~p", "range": [-0.03 * top, 1.08 * top]}


def share_colours(shares: np.ndarray, title: str) -> tuple[np.ndarray, float, float, dict[str, Any]]:
    """The values to colour shares by, the ends of their scale, and its bar. On a logarithmic one 0 is NaN."""
    bar = {"title": {"text": title, "side": "right"}, "thickness": 12, "len": 0.8, "outlinewidth": 0}
    if not needs_logarithms(shares):
        return shares, 0, float(np.nanmax(shares, initial=0)) or 1, bar | {"tickformat": "~p"}
    low, high = decades(shares)
    powers = round_powers(low, high)
    ticks = {"tickvals": powers.tolist(), "ticktext": _percents(powers)}
    return np.log10(np.where(shares > 0, shares, np.nan)), low, high, bar | ticks


def _percents(powers: np.ndarray) -> list[str]:
    return [
        f"{np.format_float_positional(10 ** (power + 2), 1, fractional=False, trim='-')}%" for power in powers
    ]


def shares_chart(
    names: Sequence[str],
    shares: Shares,
    title: str,
    days: ArrayLike | None = None,
    colours: str | Sequence[str] = COLOURS[0],
) -> tuple[go.Figure, int]:
    """Bars of shares with their intervals, and a height for them. `days` are medians, set beside them."""
    places = list(range(len(names)))
    texts = [f"{label(name)}: {share_text(*each)}" for name, *each in zip(names, *shares, strict=True)]
    bars = go.Bar(x=shares.share.tolist(), y=places, orientation="h", width=0.68, marker_color=colours)
    bars.update(error_x=error_bars(*shares), error_x_color=INK, hovertext=texts, hoverinfo="text")
    figures = [percent(share) for share in shares.share]
    for row, median in enumerate(np.asarray([] if days is None else days, float)):
        figures[row] += f" in {days_text(median)} d" if np.isfinite(median) else ""
    beside = go.Scatter(x=shares.high, y=places, yaxis="y2", mode="none", hoverinfo="skip")
    rows = {"range": [len(names) - 0.5, -0.5]}
    right = {"tickvals": places, "ticktext": figures, "side": "right", "overlaying": "y"}
    chart = new_chart([bars, beside], title, showlegend=False, xaxis=share_axis(shares.share, shares.high))
    chart.update_layout(yaxis=name_axis(names) | rows, yaxis2=name_axis([]) | rows | right)
    return chart, 90 + 28 * len(names)


def histograms(
    series: Mapping[str, tuple[pd.Series, pd.Series]], title: str, colours: Sequence[str], stacked: bool
) -> go.Figure:
    """Each series has values, and the share of the animals at each. Those that are not stacked overlap."""
    edges = np.histogram_bin_edges(np.concatenate([values for values, _ in series.values()], dtype=float), 40)
    chart = new_chart([], title, "Share of the animals", yaxis_tickformat="~p", legend_traceorder="normal")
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


def date_texts(times: ArrayLike, year: bool = False) -> list[str]:
    """As "3 Feb", with the year or the time of day where they are needed to tell these apart."""
    stamps = pd.DatetimeIndex(np.asarray(times))
    year = year or stamps.max() - stamps.min() > pd.Timedelta(days=300)
    form = "%b %Y" if year else "%b"
    for clock in ("", " %H:%M", " %H:%M:%S"):
        texts = [f"{stamp.day} {stamp:{form}{clock}}" for stamp in stamps]
        if len(set(texts)) == stamps.nunique():
            break
    return texts
