"""The report on inferred weights."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from migrata.fitness.inference.cycles import Cycle
from migrata.fitness.inference.result import InferredWeights
from migrata.fitness.report.vertical import HOUR_AXIS, HOUR_TITLE, spoken
from migrata.report import COLOURS, GREY, Page, new_chart, page_of

_REDUCTIONS = {
    "tag": "",
    "hauls": "Each series of hauls was reduced to its mean depth, weighted by catch and layer thickness. ",
    "echogram": "The layer was placed at the strongest excess of echo over each depth's mean. ",
}


@page_of.register
def inference_page(inferred: InferredWeights) -> Page:
    cycles = inferred.cycles
    found = f"{sum(cycle.found for cycle in cycles)} of {len(cycles)} records hold a daily cycle."
    answer = f"{cycles[0].verdict() if len(cycles) == 1 else found} {inferred.verdict()}"
    page = inferred.page("Weights from an observed migration", answer)
    for number, cycle in enumerate(cycles, start=1):
        page.section(f"The cycle in {cycle.observations.name}", cycle.verdict() if len(cycles) > 1 else "")
        caption = "Depth by time of day."
        if echogram := cycle.observations.echogram:
            caption += " Shading is the median echo, less each depth's mean over time."
            day, night = echogram.day_and_night_depths()
            if cycle.found and np.isfinite(day):
                caption += f" Echo gains most at {day:g} m by day, and at {night:g} m by night."
        if number in inferred.explained:
            share = max(inferred.explained[number], 0)
            caption += f" The best path explains {share:.1%} of the variance in the means."
        page.figure(_cycle(cycle, inferred.fits[inferred.fits["record"] == number]), caption, height=440)
    if inferred.stages:
        _draw_weights(page, inferred)
    page.methods(_methods(inferred))
    return page


def _draw_weights(page: Page, inferred: InferredWeights) -> None:
    ratios = inferred.ratios.assign(ratio=inferred.ratios["ratio"].map(spoken).str.replace("/", " / "))
    for row in ratios.head(3).itertuples():
        value = f"{row.estimate:.3g}" if row.status == "determined" else "Not fixed"
        page.headline(
            row.ratio.capitalize(), value, f"{row.low:.3g} to {row.high:.3g}".replace("inf", "any size")
        )
    page.section(
        "The weights that fit",
        "Only ratios matter: doubling every weight changes no path. An unidentifiable ratio varies among "
        "weights that give exactly the same path. A one-sided or undetermined one is lost in the noise.",
    )
    page.table(
        ratios.assign(high=ratios["high"].astype(object).replace(np.inf, "no limit")),
        "Approximate 95% ranges, each with the other weights refitted. They hold only if the habitat is "
        "right, and not every combination of values within them fits.",
    )
    for statement in inferred.mortality_statements():
        page.text(statement)
    if not inferred.identifiable:
        corners = inferred.members[inferred.members["member"].str.startswith("corner")]
        page.table(
            corners.drop(columns=["extra_misfit", "mortality_share"]).rename(columns=spoken),
            "The corners of the family: each mixture of these rows gives the same path.",
        )


def _cycle(cycle: Cycle, fits: pd.DataFrame) -> go.Figure:
    figure = new_chart()
    samples = cycle.observations.samples
    if echogram := cycle.observations.echogram:
        echo = echogram.composite()
        bar = {"title": "Echo", "thickness": 12}
        figure.add_heatmap(
            x=echo.index, y=echo.columns, z=echo.T, colorscale="RdBu_r", zmid=0, opacity=0.7, colorbar=bar
        )
    elif len(samples) > len(fits):
        some = samples.iloc[np.random.default_rng(0).permutation(len(samples))[:3000]]
        dots = {"color": GREY, "size": 3, "opacity": 0.5}
        figure.add_scatter(
            x=some["day"] % 1 * 24, y=some["depth_m"], mode="markers", marker=dots, name="records"
        )
    dots = {"color": "#111111", "size": 7}
    figure.add_scatter(x=fits["hour"], y=fits["depth_m"], mode="markers", marker=dots, name="half-hour means")
    if fits["fitted_depth_m"].notna().any():
        line = {"color": COLOURS[2], "width": 3}
        figure.add_scatter(
            x=fits["hour"], y=fits["fitted_depth_m"], mode="lines", line=line, name="best path"
        )
    figure.update_xaxes(title=HOUR_TITLE, **HOUR_AXIS).update_layout(showlegend=True)
    return figure.update_yaxes(title="Depth (m)", autorange="reversed")


def _methods(inferred: InferredWeights) -> str:
    reductions = "".join(_REDUCTIONS[kind] for kind in sorted({c.observations.kind for c in inferred.cycles}))
    fitting = (
        " Non-negative weights on food, predation, swimming and hostile water (Kuzenkov, Morozov and "
        "Kuzenkova 2021) were fitted by least squares between their optimal path and the half-hour mean "
        "depths. Weights with the same path were found from the null space of the conditions for an "
        "optimum, and each ratio's range by profiling the misfit against the larger of the residual and "
        "between-day errors."
    )
    return (
        f"{reductions}Depths were placed in local solar time. A daily cycle was accepted if a 24-hour wave "
        "explained at least 5% of their variance with p < 0.05, taking days as replicates where there were "
        f"two or more.{fitting if inferred.explained else ''}"
    )
