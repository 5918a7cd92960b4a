"""The report of `validate`."""

import numpy as np
import plotly.graph_objects as go

from migrata.origin.assignment.validate import Validation
from migrata.origin.report.charts import against_diagonal, colour
from migrata.report import GREY, Page, error_bars, label, new_chart


def draw(result: Validation, page: Page) -> str:
    curve = result.curve
    quarter = curve.set_index("area").loc[0.25]
    nulls = f"another animal's map {quarter.other_animal:.1%}; random {quarter.random_map:.1%}"
    page.headline("Right in the likeliest quarter", f"{quarter.accuracy:.1%}", nulls)
    page.section(
        "Are the maps right?", f"{result.individuals:,} animals of known origin were mapped as if unknown."
    )
    figure = against_diagonal("Likely region, as a share of the area", "Animals that are right", None)
    bars = error_bars(curve["accuracy"], curve["low"], curve["high"])
    figure.add_scatter(
        x=curve["area"], y=curve["accuracy"], error_y=bars, mode="lines+markers", name="Own map"
    )
    for column, name, dash in (
        ("other_animal", "Another animal's map", "dash"),
        ("random_map", "Random map", "dot"),
    ):
        figure.add_scatter(x=curve["area"], y=curve[column], name=name, line={"color": GREY, "dash": dash})
    target = "any cell of its subregion" if "subregions" in result.settings else "the cell it came from"
    page.figure(figure, f"Accuracy against precision. An animal is right if its region holds {target}.", 420)

    if (coverage := result.coverage) is not None:
        row = coverage.set_index("probability").loc[0.75]
        page.headline("Held by 75% regions", f"{row.coverage:.1%}", f"{row.low:.1%} to {row.high:.1%}")
        figure = against_diagonal("Probability that a region claims", "Animals that it holds", "Perfect")
        bars = error_bars(coverage["coverage"], coverage["low"], coverage["high"])
        style = {"error_y": bars, "name": "Observed", "marker_color": colour(0)}
        figure.add_scatter(x=coverage["probability"], y=coverage["coverage"], **style)
        page.figure(figure, "Coverage, with 95% intervals. Below the line, regions are too small.", 420)
        for name, line in result.calibration.iterrows():
            x = result.animals[f"{name}_isoscape"]
            y = result.animals[name]
            ends = np.array([x.min(), x.max()])
            figure = new_chart(go.Scatter(x=x, y=y, mode="markers", marker={"size": 5, "opacity": 0.6}))
            figure.add_scatter(x=ends, y=line["intercept"] + line["slope"] * ends, mode="lines")
            titles = {"xaxis_title": "Isoscape at the origin", "yaxis_title": f"{label(name)} in tissue"}
            page.figure(figure.update_layout(showlegend=False, **titles), f"The line used for {name}.")

    folds = result.animals["fold"].nunique()
    how = f"with the calibration fitted afresh without each of {folds} folds of sites"
    return (
        f"Maps were validated on {result.individuals:,} animals of known origin from {result.sites:,} "
        "sites, "
        f"{how if result.held_out else 'none of which informed the isoscape or its calibration here'}."
    )
