"""The report of a behaviour fitted to tracks."""

import numpy as np
import plotly.graph_objects as go

from migrata.joins.fitting.fit import BOOTSTRAPS, FOLDS, BehaviourFit
from migrata.migration.report.methods import sea_sentence
from migrata.migration.report.sea_map import sea_map
from migrata.report import COLOURS, GREY, Page, error_bars, new_chart, page_of

_LEGS_SHOWN = 150


@page_of.register
def fit_page(result: BehaviourFit) -> Page:
    page = result.page("A behaviour fitted to tracks", f"{result.basis}. {result.verdict()}")
    page.section("Parameters")
    page.table(result.parameters, "95% intervals. Do not report a value that is undetermined.")
    page.section("Forecasts of held-out legs")
    legs = result.legs.iloc[:: -(-len(result.legs) // _LEGS_SHOWN)]
    ends = [
        legs[[f"start_{axis}", axis, f"forecast_{axis}", f"drift_{axis}"]].to_numpy()
        for axis in ("lon", "lat")
    ]
    chart = sea_map(result.world, *ends, sites=False)
    for column, name, colour in (
        (3, "Passive drift", GREY),
        (2, "Fitted behaviour", COLOURS[1]),
        (1, "Observed", COLOURS[0]),
    ):
        chart.lines(*(axis[:, [0, column]] for axis in ends), name=name, line={"color": colour, "width": 1})
        marker = {"color": colour, "size": 5}
        chart.points(*(axis[:, column] for axis in ends), marker=marker, showlegend=False, hoverinfo="skip")
    page.figure(
        chart.figure, f"{len(legs):,} legs, from their start to the observed and the mean simulated end.", 560
    )
    scores = result.scores
    bars = go.Bar(
        x=scores["score_km"],
        y=scores["model"],
        orientation="h",
        error_x=error_bars(scores["score_km"], scores["low"], scores["high"]),
        marker_color=np.where(scores.index == 0, COLOURS[0], GREY),
    )
    figure = new_chart(bars).update_xaxes(title="Energy score (km)").update_yaxes(autorange="reversed")
    page.figure(figure, "Lower is better. Bars show 95% intervals.", height=220)
    errors = "Both ends were displaced by normal errors of the size that their fixes state. "
    errors = errors if result.legs["error_m"].any() else ""
    unit = (
        "by school"
        if result.scenario.school and result.scenario.school.heed
        else "by animal where there were enough"
    )
    page.methods(
        f"{sea_sentence(result.world)} Tracks were cut into legs of a median "
        f"{result.legs['days'].median():.3g} days. Each was simulated many times from its observed start, "
        "and scored against its observed end by the energy score (Gneiting and Raftery 2007), scaled to the "
        f"median leg by the root of its duration. {errors}"
        "Parameters minimised the sum of the scores, by differential "
        f"evolution. Intervals come from {BOOTSTRAPS} bootstrap refits, and scores from {FOLDS}-fold "
        f"cross-validation, both {unit}. The null models were passive drift with "
        "its own best diffusivity, and the velocities of the training legs."
    )
    return page
