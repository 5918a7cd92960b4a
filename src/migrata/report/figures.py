"""Parts of Plotly figures that several studies use."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from migrata.report.page import label


def error_bars(value: ArrayLike, low: ArrayLike, high: ArrayLike) -> dict[str, Any]:
    return {
        "array": np.subtract(high, value),
        "arrayminus": np.subtract(value, low),
        "thickness": 1.2,
        "width": 0,
    }


def layer_menu(figure: go.Figure, layers: Mapping[str, Sequence[int]]) -> None:
    """Show the first of these named sets of traces, with a menu for the others."""
    traces = [trace for layer in layers.values() for trace in layer]
    shown = [[trace in layer for trace in traces] for layer in layers.values()]
    figure.plotly_restyle({"visible": shown[0]}, traces)
    buttons = [
        {"label": label(name), "method": "restyle", "args": [{"visible": visible}, traces]}
        for name, visible in zip(layers, shown, strict=True)
    ]
    place = {"x": 0, "xanchor": "left", "y": 1.01, "yanchor": "bottom", "bgcolor": "white"}
    figure.update_layout(updatemenus=[{"buttons": buttons, **place}] if len(layers) > 1 else [])
