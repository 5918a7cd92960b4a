"""From which site to which ground. Where there are too many to draw, neighbours are pooled."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
import shapely

from migrata.core import geometry
from migrata.migration.report.charts import MOST_NAMED, name_axis, share_text
from migrata.migration.report.sampling import shares_by
from migrata.migration.simulation.result import Simulation
from migrata.migration.simulation.wording import percent
from migrata.report import Page, label, new_chart

MOST_APART, HALVINGS = 100, 4


def add_connectivity(page: Page, result: Simulation) -> None:
    world = result.world
    if len(world.grounds) < 2:
        return
    middles = shapely.get_coordinates(shapely.centroid(list(world.grounds.values())))
    row_of, sites = _pooled(world.releases.site_names, world.releases.site_positions())
    column_of, grounds = _pooled(list(world.grounds), middles)
    shares, released = shares_by(result, lambda fish: row_of[fish["site"].cat.codes], len(sites), column_of)
    texts = [
        [
            f"{label(site)} to {label(ground)}: {share_text(share, total)}"
            for ground, share in zip(grounds, row, strict=True)
        ]
        for site, row, total in zip(sites, shares, released, strict=True)
    ]
    matrix = go.Heatmap(z=shares.round(6).tolist(), hovertext=texts, hoverinfo="text")
    matrix.update(zmin=0, zmax=shares.max() or 1, colorscale=["#F1F5F8", "#56A0D0", "#08306B"])
    matrix.update(colorbar={"tickformat": ".1~%", "thickness": 12, "outlinewidth": 0})
    if len(sites) <= MOST_NAMED and len(grounds) <= 8:
        figures = [[percent(share) for share in row] for row in shares]
        matrix.update(text=figures, texttemplate="%{text}", xgap=2, ygap=2, showscale=False)
    chart = new_chart(matrix, "Ground", "Release site", xaxis=name_axis(grounds), yaxis=name_axis(sites))
    caption = (
        "The share of each site's fish that settled on each ground. Point at a cell for its 95% interval."
    )
    if max(len(world.releases.site_names), len(world.grounds)) > MOST_APART:
        caption += " Neighbours are pooled, and named by their middle; connectivity.csv keeps them apart."
    page.section("Connectivity")
    page.figure(chart.update_yaxes(autorange="reversed"), caption, 150 + 30 * min(len(sites), 20), True)


def _pooled(names: Sequence[str], places: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Each one's group, and the groups' names. Every halving cuts a group across its longer side."""
    if len(names) <= MOST_APART:
        return np.arange(len(names)), list(names)
    metres, groups = np.array(geometry.local_projection(*places.T)(*places.T)), [np.arange(len(names))]
    for _ in range(HALVINGS):
        ordered = (rows[metres[np.ptp(metres[:, rows], axis=1).argmax(), rows].argsort()] for rows in groups)
        groups = [half for rows in ordered for half in np.array_split(rows, 2)]
    group_of, titles = np.empty(len(names), int), []
    for number, rows in enumerate(groups):
        group_of[rows], (lon, lat) = number, geometry.centre(*places[rows].T)
        titles.append(f"{len(rows)} at {abs(lon):.2f}{'EW'[lon < 0]} {abs(lat):.2f}{'NS'[lat < 0]}")
    return group_of, titles
