"""The reports of virtual otoliths, and of the fish located by them."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from migrata.joins.otoliths.chemistry import Chemistry
from migrata.joins.otoliths.locations import Locations
from migrata.joins.otoliths.record import VirtualOtoliths
from migrata.joins.otoliths.routes import OtolithRoutes
from migrata.migration.report.methods import model_sentences
from migrata.migration.report.sea_map import sea_map
from migrata.migration.world import World
from migrata.origin.isoscapes.raster import Raster
from migrata.report import COLOURS, GREY, Page, label, layer_menu, new_chart, page_of

_D18O = "Otolith δ18O (‰ VPDB)"
_FISH_SHOWN, _LINES_SHOWN, _AGES_SHOWN = 12, 60, 4


@page_of.register
def recording_page(result: VirtualOtoliths) -> Page:
    page = result.page("Virtual otoliths")
    daily = result.routes.daily
    some = slice(None, None, -(-len(daily) // _LINES_SHOWN))
    lon = daily.lon[some, :-1]
    lat = daily.lat[some, :-1]
    d18o = daily.tracer[some]
    chart = sea_map(result.world, lon[np.isfinite(lon)], lat[np.isfinite(lon)], sites=False)
    bar = {"title": {"text": _D18O, "side": "right"}, "thickness": 12, "len": 0.8}
    marker = {"color": d18o.ravel(), "colorscale": "Viridis", "size": 4, "colorbar": bar}
    chart.points(lon.ravel(), lat.ravel(), marker=marker, showlegend=False, hoverinfo="skip")
    page.section("Routes")
    page.figure(chart.figure, f"{len(lon)} fish on each day, coloured by what they laid down.", height=560)
    page.section("Profiles")
    ages = np.broadcast_to(result.routes.first_age + np.arange(daily.days) + 0.5, d18o.shape)
    rows = pd.DataFrame(
        {"fish": np.indices(d18o.shape)[0].ravel(), "age": ages.ravel(), "d18o": d18o.ravel()}
    )
    page.figure(_profiles(result.routes, rows, "The same fish"), "Daily values, without error.")
    names = {"age_range": "band", "from_day": "from day", "to_day": "to day", "low": "5%", "high": "95%"}
    formats = dict.fromkeys(("5%", "median", "95%"), ".2f")
    page.table(
        result.bands.rename(columns=names), "δ18O in ‰, over the fish that lived through a band.", formats
    )
    page.methods(_chemistry_methods(result.routes, result.world, result.chemistry))
    return page


@page_of.register
def locating_page(result: Locations) -> Page:
    page = result.page("Where the fish were")
    level = f"{result.level:.0%}"
    positions = result.positions
    page.section(
        "Each fish", "The maps hold only where the scenario's fish can go. Choose a fish in the menu."
    )
    page.figure(_regions(result), f"The {level} region at several ages.", height=600)
    if positions["fish_id"].nunique() > 1:
        page.section("All fish")
        chart = sea_map(result.world, positions["lon"], positions["lat"], sites=False)
        paths = [positions.pivot(index="fish_id", columns="age", values=axis) for axis in ("lon", "lat")]
        chart.lines(*paths, line={"color": GREY, "width": 0.7}, showlegend=False, hoverinfo="skip")
        bar = {"title": {"text": "Age (days)", "side": "right"}, "thickness": 12, "len": 0.8}
        marker = {"color": positions["age"], "colorscale": "Viridis", "size": 6, "colorbar": bar}
        names = [label(name) for name in positions["fish_id"]]
        chart.points(
            positions["lon"], positions["lat"], marker=marker, text=names, hoverinfo="text", showlegend=False
        )
        page.figure(
            chart.figure, "The middle of each map. Where a map has two peaks, it lies between.", height=560
        )
    page.section("Can the routes explain the profiles?")
    shown = result.bands[result.bands["fish_id"].isin(result.bands["fish_id"].unique()[:_LINES_SHOWN])]
    rows = shown.assign(fish=shown["fish_id"], age=(shown["from_day"] + shown["to_day"]) / 2)
    caption = "Measurements far outside the routes' range point to a wrong scenario or mixing line."
    if len(shown) < len(result.bands):
        caption += f" The first {_LINES_SHOWN} fish are drawn."
    page.figure(_profiles(result.routes, rows, "Measured"), caption)
    if len(result.check):
        page.section(
            "A test on synthetic fish",
            "These fish obey the scenario and the error model exactly, so the test shows what the method can "
            "do at best. It cannot show that the scenario is right.",
        )
        table = result.check.rename(columns={"coverage": "holds the fish", "median_km2": "median km²"})
        formats = dict.fromkeys(("holds the fish", "low", "high", "unmapped"), ".1%") | {"median km²": ",.0f"}
        page.table(table, f"{level} regions, with 95% intervals.", formats)
    page.section("Fish")
    table = result.fish.rename(columns=lambda name: name.replace("_", " "))
    page.table(
        table,
        "Best fit is the p-value of the closest route.",
        {"effective routes": ",.0f", "best fit": ".3f"},
    )
    page.methods(
        f"{_chemistry_methods(result.routes, result.world, result.chemistry)} Each route was weighted by "
        "the likelihood of a fish's profile, and of its hatch date and capture where these were known. "
        f"Weighted positions were smoothed with a Gaussian kernel. A {level} region is bounded by the "
        f"density that {level} of the weight exceeds when each route is left out of its own density (after "
        "Hyndman 1996)."
    )
    return page


def _regions(result: Locations) -> go.Figure:
    maps = result.maps.isel(animal=slice(_FISH_SHOWN))
    raster = Raster.of(result.maps)
    seen = maps["likely"].any(("animal", "age")).to_numpy()
    chart = sea_map(result.world, *(axis[seen] for axis in raster.centres()), sites=False)
    x, y, lon, lat = chart.pixels(130)
    places = np.unique(np.linspace(0, maps.sizes["age"] - 1, _AGES_SHOWN).round().astype(int))
    layers = {}
    for name in maps["animal"].values:
        first = len(chart.figure.data)
        for place, colour in zip(places, (COLOURS[0], COLOURS[4], COLOURS[3], COLOURS[1]), strict=False):
            layer = maps["likely"].sel(animal=name).isel(age=place)
            if layer.any():
                chart.figure.add_contour(
                    x=x,
                    y=y,
                    z=np.nan_to_num(raster.sample(layer.to_numpy(), lon, lat)).astype(np.int8),
                    contours={"type": "constraint", "operation": "<", "value": 0.5},
                    fillcolor=f"rgba{(*bytes.fromhex(colour[1:]), 0.25)}",
                    line={"color": colour, "width": 1.5},
                    name=f"{float(layer['age']):g} days",
                    hoverinfo="skip",
                )
        layers[f"Fish {name}"] = range(first, len(chart.figure.data))
    layer_menu(chart.figure, layers)
    return chart.figure.update_layout(legend={"y": -0.06, "yanchor": "top"})


def _profiles(routes: OtolithRoutes, rows: pd.DataFrame, name: str) -> go.Figure:
    """Lines of `d18o` by `age` for each `fish`, over the range of the routes."""
    values = pd.DataFrame(routes.daily.tracer[:: len(routes) // 5000 + 1]).quantile([0.05, 0.95]).to_numpy()
    ages = routes.first_age + np.arange(routes.daily.days) + 0.5
    figure = new_chart()
    edge = {"mode": "lines", "line": {"width": 0}, "hoverinfo": "skip"}
    figure.add_scatter(x=ages, y=values[0], showlegend=False, **edge)
    figure.add_scatter(
        x=ages, y=values[1], fill="tonexty", fillcolor="#DCE8F1", name="90% of the routes", **edge
    )
    lines = [np.append(own[["age", "d18o"]], [[np.nan] * 2], axis=0) for _, own in rows.groupby("fish")]
    x, y = np.concatenate(lines).T
    mode = "lines+markers" if len(rows) < 15 * len(lines) else "lines"
    figure.add_scatter(
        x=x, y=y, mode=mode, name=name, line={"color": COLOURS[0], "width": 0.6}, marker={"size": 3}
    )
    return figure.update_xaxes(title="Age (days)").update_yaxes(title=_D18O)


def _chemistry_methods(routes: OtolithRoutes, world: World, chemistry: Chemistry) -> str:
    scatter = chemistry.scatter
    return (
        f"{model_sentences(world, routes.behaviour)} Otolith δ18O followed from the temperature and "
        "salinity along each route, by linear mixing of seawater and "
        f"{chemistry.settings.fractionation.equation.citation}. A band is the mean over its days. "
        f"A measurement had a normal error of {np.sqrt(scatter.own):.2f} ‰ of its own, and "
        f"one of {np.sqrt(scatter.shared):.2f} ‰ shared by the bands of a fish."
    )
