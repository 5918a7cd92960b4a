"""From which site to which ground. Where there are too many to draw, neighbours are pooled."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from migrata.core import geometry
from migrata.core.errors import counted
from migrata.migration.report.charts import (
    INK,
    MOST_NAMED,
    MOST_ON_AN_AXIS,
    decades,
    name_axis,
    share_colours,
)
from migrata.migration.simulation.connectivity import Connectivity
from migrata.migration.simulation.result import Simulation
from migrata.migration.simulation.wording import percent, share_text
from migrata.report import COLOURS, GREY, Map, Page, label, layer_menu, new_chart

_HALVINGS = 4
_MOST_IN_FIGURES = 10  # grounds, up to which each cell has room for its share
_MOST_LAYERS = 30
_MOST_ARROWS = 80
SHADES = ["#DEEBF7", "#56A0D0", "#08306B"]
_ROLES = {"source": ("Source", COLOURS[1]), "sink": ("Sink", COLOURS[0]), "": ("Neither", GREY)}
_HEADINGS = {
    "site": "Site",
    "settled": "Settled",
    "retention": "Retention",
    "self_recruitment": "Self-recruitment",
    "exported": "Exported",
    "imported": "Imported",
    "role": "Role",
    "median_km": "Median km",
    "km_90": "90% within, km",
}


def add_connectivity(page: Page, result: Simulation) -> None:
    """Of one run."""
    if len(result.world.grounds) < 2:
        return
    found = result.exchange
    row_of, sites = pooled(found.site_places)
    column_of, grounds = pooled(found.ground_places)
    row = row_of.astype(np.int16)[result.fish["site"].cat.codes.to_numpy()]
    ground = result.fish["ground"].cat.codes.to_numpy()
    cell = np.where(ground >= 0, row * len(grounds) + column_of.astype(np.int16)[ground], -1)
    shares = result.fates.settlement(row, cell, np.arange(len(sites)).repeat(len(grounds)))
    shape = len(sites), len(grounds)
    texts = np.reshape([share_text(*each) for each in zip(*shares, strict=True)], shape)
    chart = _matrix({"": shares.share.reshape(shape)}, sites, grounds, "Share settled", texts)
    caption = f"The share of each site's {result.noun} that settled on each ground."
    if result.fates.late and not result.fates.all_late:
        caption += " Those released too late to have had their whole chance are left out."
    page.section("Connectivity")
    _add_matrix(page, chart, f"{caption} Point at a cell for its 95% interval.", found)
    _add_exchange(page, found)


def add_mean_connectivity(page: Page, found: Connectivity, keys: Sequence[str]) -> None:
    """Of a sweep that varied these keys."""
    row_of, sites = pooled(found.site_places)
    column_of, grounds = pooled(found.ground_places)
    site = found.site_places.index.get_indexer(found.mean["site"])
    cell = (
        row_of[site] * len(grounds) + column_of[found.ground_places.index.get_indexer(found.mean["ground"])]
    )
    released = found.sites["released"].fillna(0).to_numpy()
    with np.errstate(invalid="ignore"):
        weight = released[site] / np.bincount(row_of, released)[row_of[site]]

    def laid_out(by_pair: pd.Series) -> np.ndarray:
        sums = np.bincount(cell, weight * by_pair.to_numpy(), len(sites) * len(grounds))
        return sums.reshape(len(sites), len(grounds))

    layers = {"All runs": laid_out(found.mean["share"])}
    for key in keys:
        means = found.mean_by(key).iloc[:, 2:]
        if means.shape[1] > 1 and len(layers) + means.shape[1] <= _MOST_LAYERS:
            layers |= {f"{key} = {value}": laid_out(shares) for value, shares in means.items()}
    page.section("Connectivity")
    caption = (
        f"The mean share of each site's animals that settled on each ground, over {len(found.links):,} runs."
    )
    _add_matrix(page, _matrix(layers, sites, grounds, "Mean share settled"), caption, found)
    if len(set(found.years)) > 1 and not _is_pooled(found):
        chart = _matrix({"": laid_out(found.mean["sd_years"])}, sites, grounds, "Standard deviation")
        caption = (
            f"The spread between years: the standard deviation of the {len(set(found.years))} yearly means."
        )
        _add_matrix(page, chart, caption, found)
    _add_exchange(page, found)


def _is_pooled(found: Connectivity) -> bool:
    return max(len(found.site_places), len(found.ground_places)) > MOST_ON_AN_AXIS


def _add_matrix(page: Page, chart: go.Figure, caption: str, found: Connectivity) -> None:
    if _is_pooled(found):
        caption += " Neighbours are pooled, and named by their middle; connectivity.csv keeps them apart."
    page.figure(chart, caption, 180 + 30 * min(len(chart.data[0].z), 22), keep_height=True)


def _matrix(
    layers: Mapping[str, np.ndarray],
    sites: list[str],
    grounds: list[str],
    title: str,
    texts: np.ndarray | None = None,
) -> go.Figure:
    """Shares by [site, ground] on one scale, with a menu of the layers. A share of 0 is blank."""
    shares = np.array(list(layers.values()))
    values, low, high, bar = share_colours(shares, title)
    scale = {"cmin": low, "cmax": high, "colorscale": SHADES, "colorbar": bar}
    chart = new_chart(
        [], "Ground", "Release site", xaxis=name_axis(grounds), yaxis=name_axis(sites), coloraxis=scale
    )
    # Only a chart of one layer has room for the names of every cell, and the axes show them anyway.
    pairs = np.array([[f"{label(site)} to {label(ground)}: " for ground in grounds] for site in sites])
    for own, shades in zip(shares, np.where(shares > 0, values, np.nan), strict=True):
        figures = np.vectorize(percent)(own)
        hover = np.char.add(pairs if len(layers) == 1 else "", figures if texts is None else texts)
        cells = go.Heatmap(
            z=shades.astype(np.float32), hovertext=hover, hoverinfo="text", coloraxis="coloraxis"
        )
        if len(sites) <= MOST_NAMED and len(grounds) <= _MOST_IN_FIGURES:
            cells.update(text=np.where(own == 0, "", figures), texttemplate="%{text}", xgap=2, ygap=2)
        chart.add_trace(cells)
    layer_menu(chart, {name: [number] for number, name in enumerate(layers)})
    frame = {"showline": True, "mirror": True, "linecolor": GREY}
    return chart.update_xaxes(**frame).update_yaxes(autorange="reversed", **frame)


def _add_exchange(page: Page, found: Connectivity) -> None:
    sites = found.sites
    if not sites["settled"].any():
        return
    has_homes = sites["home"].notna().any()
    if has_homes and not _is_pooled(found):
        chart, shown = _network(found)
        links = f"the strongest {counted(shown, 'link')}" if shown else "no links between them"
        caption = (
            f"Sources and sinks, with {links}. A source's ground sends more settlers to "
            "others than it gets from them. A link is wider for a greater share of its site's animals."
        )
        page.figure(chart, caption, 560)
    page.figure(
        _dispersal(found),
        "Dispersal: the share of the settlers that ended within each distance of their start.",
    )
    table = (
        sites[list(_HEADINGS)]
        .dropna(axis=1, how="all")
        .drop(columns=[] if has_homes else ["role", "exported"])
    )
    for name in table.columns.intersection(["settled", "retention", "self_recruitment"]):
        table[name] = table[name].map(percent)
    caption = "From sites.csv."
    if has_homes:
        caption += (
            " Retention is the share of a site's animals that settled at home, and self-recruitment the "
            "share of its ground's settlers that came from there. Exports and imports are animals in one run."
        )
    page.table(table.rename(columns=_HEADINGS), caption)


def _network(found: Connectivity) -> tuple[go.Figure, int]:
    sites = found.sites.set_index("site")
    others = found.ground_places.drop(sites["home"].dropna().unique())
    places = pd.concat([sites[["lon", "lat"]], others])
    chart = Map.around(places["lon"], places["lat"])
    chart.add_land()
    links = found.mean[
        (found.mean["share"] > 0) & (found.mean["ground"] != found.mean["site"].map(sites["home"]))
    ]
    links = links.nlargest(_MOST_ARROWS, "share")
    if len(links):
        starts, ends = (
            np.column_stack(chart.project(*table.loc[links[end], ["lon", "lat"]].to_numpy().T)) @ [1, 1j]
            for end, table in (("site", sites), ("ground", found.ground_places))
        )
        along = np.r_[np.linspace(0, 1, 20), np.nan]
        arcs = starts[:, None] + (ends - starts)[:, None] * (along + 0.6j * along * (1 - along))
        # Each ends in a barb, a little short of its ground.
        heading = np.exp(1j * np.angle(arcs[:, 18] - arcs[:, 17]))[:, None] * 0.012 * np.ptp(chart.x_range)
        barbs = arcs[:, 17:18] + heading * np.array([-1 + 0.45j, 0, -1 - 0.45j, np.nan])
        lines = np.hstack([arcs, barbs])
        high = np.floor(decades(links["share"].to_numpy())[1])
        rank = np.minimum(high - np.floor(np.log10(links["share"].to_numpy())), 2)
        for step, (width, opacity) in enumerate(((3, 0.75), (1.4, 0.6), (0.6, 0.45))):
            name = f"{10 ** (high - step) * 100:g}% or more" if step < 2 else "Less"
            own = lines[rank == step].ravel()
            style = {"line": {"color": INK, "width": width}, "opacity": opacity, "hoverinfo": "skip"}
            chart.figure.add_scatter(
                x=own.real, y=own.imag, mode="lines", name=name, showlegend=len(own) > 0, **style
            )
    groups = [(*_ROLES[str(role)], own) for role, own in sites.groupby("role")] + [
        ("Other ground", "white", others)
    ]
    for name, colour, own in groups:
        if len(own):
            marker = {
                "color": colour,
                "size": 12 if len(places) <= MOST_NAMED else 8,
                "line": {"width": 1, "color": INK},
            }
            names = [label(each) for each in own.index]
            chart.points(own["lon"], own["lat"], name=name, marker=marker, hovertext=names, hoverinfo="text")
    chart.add_stamp(found.period)
    chart.add_names(places["lon"], places["lat"], list(places.index))
    return chart.figure, len(links)


def _dispersal(found: Connectivity) -> go.Figure:
    bands = found.dispersal
    bands = bands.assign(
        animals=bands["share"] * bands["site"].map(found.sites.set_index("site")["released"])
    )
    chart = new_chart([], "Distance from the start (km)", "Share of settlers", yaxis_tickformat=".0%")
    curves = {"All sites": (bands, {"color": INK, "width": 3})}
    if 1 < len(found.sites) <= len(COLOURS):
        for colour, (site, own) in zip(COLOURS, bands.groupby("site", sort=False), strict=False):
            curves[f"{label(site)} "] = (own, {"color": colour, "width": 1.3})
    for name, (own, line) in curves.items():
        within = own.groupby("to_km")["animals"].sum().cumsum()
        km = np.r_[own["from_km"].min(), within.index, bands["to_km"].max()]
        shares = np.r_[0, within / within.iloc[-1], 1]
        chart.add_scatter(x=km, y=shares, name=name.strip(), mode="lines", line=line | {"shape": "hv"})
    return chart.update_xaxes(rangemode="tozero")


def pooled(places: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """Each one's group, and the groups' names. Every halving cuts a group across its longer side."""
    if len(places) <= MOST_ON_AN_AXIS:
        return np.arange(len(places)), list(places.index)
    degrees = places[["lon", "lat"]].to_numpy().T
    metres = np.array(geometry.local_projection(*degrees)(*degrees))
    groups = [np.arange(len(places))]
    for _ in range(_HALVINGS):
        ordered = (rows[metres[np.ptp(metres[:, rows], axis=1).argmax(), rows].argsort()] for rows in groups)
        groups = [half for rows in ordered for half in np.array_split(rows, 2)]
    group_of = np.empty(len(places), int)
    titles = []
    for number, rows in enumerate(groups):
        group_of[rows] = number
        lon, lat = geometry.centre(*degrees[:, rows])
        titles.append(f"{len(rows)} at {abs(lon):.2f}{'EW'[lon < 0]} {abs(lat):.2f}{'NS'[lat < 0]}")
    return group_of, titles
