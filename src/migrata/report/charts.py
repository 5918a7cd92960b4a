"""Charts are Plotly figures in one look. The report draws them with plotly.js, `plot()` with Matplotlib."""

import html
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike
from plotly.subplots import make_subplots

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6B4C9A", "#222222")
GREY = "#8A939B"

_AXIS = {
    "automargin": True,
    "ticks": "",
    "gridcolor": "#E8ECEF",
    "zerolinecolor": "#CBD2D8",
    "title": {"standoff": 8},
}
_LOOK = {
    "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#1D2730"},
    "colorway": COLOURS,
    "plot_bgcolor": "white",
    "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
    "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
    "hovermode": "closest",
    "autotypenumbers": "strict",
    "xaxis": _AXIS,
    "yaxis": _AXIS,
}


def new_chart(traces: Any = None, x: str = "", y: str = "", **layout: Any) -> go.Figure:
    """A figure of one trace or a list of them. `x` and `y` are the titles of its axes."""
    titles = {axis: {"title": {"text": title}} for axis, title in (("xaxis", x), ("yaxis", y)) if title}
    return go.Figure(traces, {"template": {"layout": _LOOK}, **titles}).update_layout(**layout)


def new_panels(rows: int = 1, cols: int = 1, **options: Any) -> go.Figure:
    """A figure with a grid of panels. The options are those of Plotly's `make_subplots`."""
    gaps = {"horizontal_spacing": 0.1, "vertical_spacing": 0.15}
    chart = make_subplots(rows, cols, figure=new_chart(), **gaps | options)
    return chart.update_annotations(font_size=None)


def label(text: object) -> str:
    """Users' text for use inside a chart, where Plotly would otherwise read tags in it."""
    return html.escape(str(text), quote=False)


def error_bars(value: ArrayLike, low: ArrayLike, high: ArrayLike) -> dict[str, Any]:
    """A trace's `error_x` or `error_y`."""
    above, below = np.subtract(high, value), np.subtract(value, low)
    return {"array": above, "arrayminus": below, "thickness": 1.2, "width": 0}


def layer_menu(chart: go.Figure, layers: Mapping[str, Sequence[int]]) -> None:
    """Show the first of these named sets of traces, with a menu for the others."""
    traces = [trace for layer in layers.values() for trace in layer]
    shown = [[trace in layer for trace in traces] for layer in layers.values()]
    for trace, visible in zip(traces, shown[0], strict=True):
        chart.data[trace]["visible"] = visible
    buttons = [
        {"label": label(name), "method": "restyle", "args": [{"visible": visible}, traces]}
        for name, visible in zip(layers, shown, strict=True)
    ]
    place = {"x": 0, "xanchor": "left", "y": 1.01, "yanchor": "bottom", "bgcolor": "white"}
    chart.update_layout(updatemenus=[{"buttons": buttons, **place}] if len(layers) > 1 else [])
