"""Pictures that several reports use."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import plotly.graph_objects as go

from migrata.origin.isoscapes.raster import Raster
from migrata.report import COLOURS, GREY, Map, Page, label, layer_menu, new_chart

MAX_LAYERS = 40
_PIXELS = 220


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def against_diagonal(x_title: str, y_title: str, diagonal: str | None) -> go.Figure:
    """Axes of shares, with the line on which they are equal."""
    figure = new_chart()
    if diagonal:
        figure.add_scatter(
            x=[0, 1], y=[0, 1], mode="lines", line={"color": GREY, "dash": "dot"}, name=diagonal
        )
    figure.update_xaxes(title=x_title, range=[0, 1], tickformat=".0%")
    return figure.update_yaxes(title=y_title, range=[0, 1.02], tickformat=".0%")


def add_maps(
    page: Page,
    raster: Raster,
    layers: Mapping[str, np.ndarray],
    backdrop: np.ndarray,
    caption: str,
    scale: Mapping[str, Any],
    coast: bool,
) -> None:
    """One map with a menu of layers, over a backdrop of the cells with data. `scale` sets the colours."""
    shown = dict(list(layers.items())[:MAX_LAYERS])
    rows, columns = np.nonzero(np.any([np.isfinite(values) for values in shown.values()], axis=0))
    some = slice(None, None, max(len(rows) // 20_000, 1))
    corners = np.array([[-0.5], [0.5]])
    lon = raster.lon[columns[some]] + corners * raster.width
    lat = raster.lat[rows[some]] + corners * raster.height
    chart = Map(lon, np.clip(lat, -90, 90), margin=0.04)
    x, y, lon, lat = chart.pixels(_PIXELS)
    figure = chart.figure
    place = {"x": x, "y": y}
    shades = {"colorscale": ["#DADDE0", "#F4F8FB"], "zmin": 0, "zmax": 1, "showscale": False}
    figure.add_heatmap(
        z=raster.sample(backdrop, lon, lat).astype(np.float32), hoverinfo="skip", **shades, **place
    )
    first = len(figure.data)
    for name, values in shown.items():
        z = raster.sample(values, lon, lat).astype(np.float32)
        hover = {"hovertemplate": "%{z:.3g}<extra></extra>", "hoverongaps": False}
        figure.add_heatmap(z=z, coloraxis="coloraxis", name=label(name), **hover, **place)
    if coast:
        chart.add_land(filled=False)
    layer_menu(figure, {name: [first + index] for index, name in enumerate(shown)})
    style = {"cmax": max(float(np.nanmax(values)) for values in shown.values()), **scale}
    bar = {"title": {"text": style.pop("title"), "side": "bottom"}, "thickness": 10, "len": 0.6}
    bar |= {"orientation": "h", "y": -0.06, "yanchor": "top"}
    figure.update_layout(coloraxis={**style, "colorbar": bar})
    if len(layers) > len(shown):
        caption += f" The first {len(shown)} of {len(layers)} layers; the NetCDF file has them all."
    page.figure(figure, caption, height=580)
