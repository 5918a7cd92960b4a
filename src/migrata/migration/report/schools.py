"""The schools of a run: their sizes and their order through time."""

import pandas as pd
import plotly.graph_objects as go

from migrata.migration.simulation.result import Simulation
from migrata.migration.simulation.schools import SIZES, schools_text
from migrata.report import COLOURS, GREY, Page, new_chart

_SIZES = {
    "Alone": "#C9CFD4",
    "2 to 9": "#BFDCEC",
    "10 to 99": "#6FB1D8",
    "100 to 999": COLOURS[0],
    "1,000 or more": "#003A5C",
}


def add_schools(page: Page, result: Simulation) -> None:
    table = result.schools
    if table is None or not len(table) or result.scenario.school is None:
        return
    page.section("Schools", f"{schools_text(table)}.")
    page.figure(
        sizes_chart(table),
        f"The {result.counted_as} under way, by the size of their school. A school is all that a chain of "
        f"neighbours links, each within {result.scenario.school.radius:,g} m of the next across water.",
        320,
    )
    if table["order"].notna().sum() > 1:
        page.figure(
            order_chart(table),
            "The length of a school's mean heading, averaged over the fish that are in schools. It is 1 "
            "where all head the same way. Fish with one goal are ordered even if they heed no one.",
            280,
        )


def sizes_chart(table: pd.DataFrame) -> go.Figure:
    chart = new_chart([], "", "Fish under way", barmode="stack", bargap=0, legend_traceorder="normal")
    for column, (name, colour) in zip(SIZES, _SIZES.items(), strict=True):
        if table[column].any():
            fish = (table[column] * table["fish"]).round()
            chart.add_bar(name=name, x=_dates(table), y=fish, marker={"color": colour, "line": {"width": 0}})
    return chart.update_layout(showlegend=True)


def order_chart(table: pd.DataFrame) -> go.Figure:
    chart = new_chart([], "", "Order", yaxis_range=[0, 1.03])
    chart.add_scatter(name="Schools", x=_dates(table), y=table["order"], mode="lines", line_color=COLOURS[0])
    chance = {"color": GREY, "dash": "dot"}
    return chart.add_scatter(
        name="Random headings", x=_dates(table), y=table["order_by_chance"], mode="lines", line=chance
    )


def _dates(table: pd.DataFrame) -> list[str]:
    return list(table["time"].to_numpy().astype("M8[s]").astype(str))
