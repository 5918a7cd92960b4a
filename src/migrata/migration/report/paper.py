"""The report that sets our figures beside the paper's."""

import pandas as pd
import plotly.graph_objects as go

from migrata.core.errors import listing
from migrata.migration.experiments.paper import PaperExperiments
from migrata.migration.experiments.paper_figures import MARGIN, shown
from migrata.migration.report.sea_map import sea_map
from migrata.migration.report.sweep import add_plots
from migrata.report import COLOURS, GREY, Page, page_of

_DRAWN = {
    "network": ("Evolved", COLOURS[0]),
    "warmest": ("Warmest neighbour", COLOURS[1]),
    "passive": ("Passive", GREY),
}


@page_of.register
def _(result: PaperExperiments) -> Page:
    figures, world = result.findings, result.comparison.world
    verdicts = figures["agrees"].dropna()
    answer = (
        f"Our figures agree with {sum(verdicts)} of {len(verdicts)} findings of Alrabeei, Rahman and Subbey."
    )
    page = result.page("The paper's experiments", answer)
    source = listing([path.name for path in world.ocean.paths], most=3) or "a dataset in memory"
    page.note(
        f"The paper used Copernicus Marine fields of 2019. Ours come from {source}, starting on "
        f"{world.clock.start:%d %B %Y}. It does not print its release centres, its waves or its ground, so "
        "those are the scenario's own."
    )
    page.section("Side by side")
    page.table(_table(figures), "Means over seeds, with 95% intervals.")
    page.section("Routes", "compare/report.html has every behaviour, and where and when each lands.")
    page.figure(_routes(result), "A sample of fish from the first seed.", 560)
    for name, each in result.sweeps.items():
        page.section(name.replace("-", " ").capitalize())
        add_plots(page, each)
    page.methods(_methods(result))
    return page


def _table(figures: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (
            f"{row['experiment']}: {row['measure']}",
            row["paper"],
            shown(row),
            {True: "yes", False: "no"}.get(row["agrees"]),
        )
        for row in figures.to_dict("records")
    ]
    return pd.DataFrame(rows, columns=["Experiment", "The paper", "Ours", "Agrees"])


def _routes(result: PaperExperiments) -> go.Figure:
    routes = result.comparison.routes
    routes = routes.isel(trajectory=routes["behaviour"].isin(list(_DRAWN)).values)
    chart = sea_map(result.comparison.world, routes["lon"].values, routes["lat"].values)
    for name, (title, colour) in reversed(_DRAWN.items()):
        own = routes.isel(trajectory=routes["behaviour"].values == name)
        chart.lines(own["lon"].values, own["lat"].values, name=title, line={"color": colour, "width": 1.2})
    return chart.figure


def _methods(result: PaperExperiments) -> str:
    search = (
        "the paper's genetic algorithm"
        if result.scenario.evolution.preset == "paper"
        else "migrata's default search"
    )
    return (
        f"We repeated the experiments of Alrabeei, Rahman and Subbey with migrata, with "
        f"{result.comparison.world.releases.count:,} fish and seeds {listing(result.comparison.seeds)}. "
        f"Networks were evolved anew for each experiment and seed by {search}, and scored on fresh fish and "
        "noise. For the start latitude, each release point kept its longitude. For the start date, one "
        "evolution served five equal waves. Bearing, landing place and drift are of the first seed. "
        f"A share agrees if it is within {100 * MARGIN:.0f} percentage points of the paper's figure; 'most' "
        "means over half, and 'south-east' a mean bearing from 112.5° to 157.5°."
    )
