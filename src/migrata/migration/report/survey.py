"""Agreement with a survey, as a page of its own or a section of another."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from migrata.migration.experiments.score import SurveyScore
from migrata.migration.report.sampling import spread
from migrata.migration.report.sea_map import sea_map
from migrata.migration.simulation.wording import km_text
from migrata.migration.surveys.agreement import EVEN, REPLICATES, STAY, Agreement
from migrata.migration.world import World
from migrata.report import COLOURS, GREY, Page, error_bars, new_chart, page_of

_MOST_FISH = 1500
_TO = "\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}"
_TITLES = {"distance_km": "Distance (km)", "along_coast_km": "Along the coast (km)", "overlap": "Overlap"}


@page_of.register
def survey_page(result: SurveyScore) -> Page:
    scores = result.scores.set_index("swimmer")
    closest = scores.index[0]
    own = result.behaviour
    answer = (
        f"The closest to the survey is '{closest}', in {scores['closest_in'].iloc[0]:.0%} of resamplings."
    )
    if own != closest:
        answer += (
            f" The scenario's fish ('{own}') come {scores.index.tolist().index(own) + 1} of {len(scores)}."
        )
    page = result.page("Agreement with a survey", answer)
    for name, title in (("distance_km", "Earth mover's distance"), ("overlap", "Overlap")):
        value, low, high = scores.loc[own, [name, f"{name}_low", f"{name}_high"]]
        show = (lambda km: f"{km_text(km)} km") if name == "distance_km" else "{:.2f}".format
        nulls = f"staying put: {show(scores.loc[STAY, name])}; an even spread: {show(scores.loc[EVEN, name])}"
        detail = f"95% interval {show(low)} to {show(high)}; {nulls}".replace(show(np.nan), "none there")
        page.headline(
            f"{title}, {own}", *(("–", "no fish to compare") if np.isnan(value) else (show(value), detail))
        )
    add_agreement(page, result.world, result.agreement, own)
    time = result.world.clock
    page.methods(
        f"Fish were simulated with migrata from {time.start:%d %B %Y} to {time.end:%d %B %Y}; every swimmer "
        f"had the same fish and noise. {survey_methods(result.agreement)}"
    )
    return page


def add_agreement(page: Page, world: World, agreement: Agreement, own: str) -> None:
    """The map shows the fish of the swimmer named `own`."""
    page.section(
        "Against the survey",
        "The earth mover's distance is how far the average fish would have to be moved to match the survey. "
        "Overlap runs from 0, for no fish in common, to 1."
        + (" Only the cells that were held out of the evolution are scored." if agreement.held_out else ""),
    )
    when = "were on the dates of the stations" if agreement.survey.dated else "ended"
    caption = (
        f"The survey's cells, with area in proportion to their share of the stock, and where the fish {when}."
    )
    page.figure(_map(world, agreement, own), caption, 520)
    page.figure(_ranking(agreement.scores, own), "Distance from the survey, with its 95% interval.", 300)
    caption = "With 95% intervals. 'Closest in' is the share of resamplings that a swimmer wins."
    page.table(_table(agreement.scores), caption, {"In surveyed cells": ".0%", "Closest in": ".0%"})


def survey_methods(agreement: Agreement) -> str:
    survey = agreement.survey
    gathered = "summed" if survey.totals else "averaged, and multiplied by the area of sea,"
    when = "living fish on each station's date" if survey.dated else "final positions of the living fish"
    when += ", within those cells alone," if survey.settings.covers == "part" else ""
    text = (
        f"The abundances in the survey's {len(survey.stations):,} rows were {gathered} in "
        f"{len(survey.cells):,} equal-area cells of {survey.settings.cell / 1000:g} km. They were compared "
        f"with the {when} by the earth mover's distance, on great circles, and "
        "by Schoener's (1968) overlap. "
        f"Intervals come from {REPLICATES} replicates of a Bayesian bootstrap (Rubin 1981) of the cells."
    )
    if agreement.held_out:
        text += (
            f" Only {survey.held_out.sum():,} held-out cells were scored. In evolution their densities were "
            "interpolated from the other cells, and that interpolation was scored too."
        )
    return text


def _map(world: World, agreement: Agreement, own: str) -> go.Figure:
    cells = agreement.cells
    lon, lat, amount = agreement.positions[own]
    fish = np.column_stack([lon[amount > 0], lat[amount > 0]])
    fish = fish[spread(len(fish), _MOST_FISH)]
    chart = sea_map(world, *np.vstack([cells[["lon", "lat"]], fish]).T)
    chart.points(*fish.T, name="Fish", marker={"size": 3, "color": COLOURS[0], "opacity": 0.5})
    sizes = np.maximum(34 * np.sqrt(cells["survey"] / cells["survey"].max()), 3)
    names = (
        {True: "Survey, held out", False: "Survey, trained on"} if agreement.held_out else {True: "Survey"}
    )
    for scored, name in names.items():
        part, colour = cells[cells["scored"] == scored], COLOURS[1] if scored else "#4A545C"
        marker = {"size": sizes[part.index], "symbol": "circle-open", "color": colour, "line_width": 2}
        shares = [f"{share:.1%} of the stock" for share in part["survey"]]
        chart.points(part["lon"], part["lat"], name=name, marker=marker, text=shares, hoverinfo="text")
    return chart.figure.update_layout(legend_itemsizing="constant")


def _ranking(scores: pd.DataFrame, own: str) -> go.Figure:
    distance = scores["distance_km"]
    bars = error_bars(distance, scores["distance_km_low"], scores["distance_km_high"])
    marker = {"size": 10, "color": [COLOURS[0] if name == own else GREY for name in scores["swimmer"]]}
    figure = new_chart(
        go.Scatter(x=distance, y=scores["swimmer"], mode="markers", marker=marker, error_x=bars)
    )
    figure.update_traces(error_x_color=GREY).update_yaxes(autorange="reversed")
    return figure.update_xaxes(title="Earth mover's distance (km)", rangemode="tozero")


def _table(scores: pd.DataFrame) -> pd.DataFrame:
    table = pd.DataFrame({"Swimmer": scores["swimmer"]})
    for name, title in _TITLES.items():
        if name in scores:
            show = "{:.2f}".format if name == "overlap" else km_text
            figures = scores[[name, f"{name}_low", f"{name}_high"]].to_numpy()
            table[title] = [
                None if np.isnan(row[0]) else "{} ({} to {})".format(*map(show, row)).replace(" to ", _TO)
                for row in figures
            ]
    return table.assign(**{"In surveyed cells": scores["inside"], "Closest in": scores["closest_in"]})
