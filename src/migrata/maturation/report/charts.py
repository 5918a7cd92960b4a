"""The report's pictures."""

import math

import pandas as pd
import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from migrata.maturation.cohorts.estimates import ALL, Cohorts
from migrata.maturation.model.design import Design
from migrata.report import COLOURS, GREY, error_bars, new_chart, new_panels

MODEL_NAMES = {
    "pooled": "Pooled",
    "discriminant": "Discriminant",
    "network": "Network",
    "majority": "Majority",
}


def _ramp(count: int) -> list[str]:
    return sample_colorscale("Viridis", [0.9 * step / max(count - 1, 1) for step in range(count)])


def accuracy(scores: pd.DataFrame) -> go.Figure:
    figure = new_chart()
    for (model, name), colour in zip(MODEL_NAMES.items(), (*COLOURS[:3], GREY), strict=True):
        rows = scores[(scores["model"] == model) & (scores["capture_age"] != ALL)]
        figure.add_scatter(
            x=rows["capture_age"],
            y=rows["exact"],
            error_y=error_bars(rows["exact"], rows["exact_low"], rows["exact_high"]),
            mode="markers",
            marker={"color": colour, "size": 8},
            name=name,
        )
    figure.update_xaxes(title="Age at capture (years)", type="category")
    figure.update_yaxes(title="Exactly right", tickformat=".0%", range=[0, 1.03])
    return figure.update_layout(scattermode="group", scattergap=0.5)


def ring_profiles(profiles: pd.DataFrame, design: Design, unit: str) -> go.Figure:
    figure = new_chart()
    for name, colour in zip(design.class_names, _ramp(len(design.classes)), strict=True):
        rows = profiles[(profiles["label"] == name) & (profiles["fish"] >= 3)]
        figure.add_scatter(
            x=rows["ring"],
            y=rows["width"],
            error_y=error_bars(rows["width"], rows["low"], rows["high"]),
            mode="lines+markers",
            marker={"size": [11 if str(ring) == name else 4 for ring in rows["ring"]]},
            line={"color": colour},
            name=name,
        )
    figure.update_xaxes(title="Ring", dtick=1).update_yaxes(title=f"Width ({unit})", type="log", dtick="D2")
    figure.update_yaxes(minorloglabels="complete")
    return figure.update_layout(legend_title="Matured at" if design.target == "age" else None)


def confusion(table: pd.DataFrame, design: Design) -> go.Figure:
    """A matrix for each capture age that has more than one possible class."""
    table = table[table["model"] == "pooled"]
    sizes = dict(zip(design.age_names, design.possible.sum(axis=1), strict=True))
    ages = [age for age, size in sizes.items() if size > 1 and age in set(table["capture_age"])]
    rows = max(math.ceil(len(ages) / 2), 1)
    titles = [f"Caught at {age}" for age in ages]
    figure = new_panels(
        rows,
        2,
        subplot_titles=titles,
        vertical_spacing=0.32 / rows,
        horizontal_spacing=0.13,
        x_title="Predicted",
    )
    for place, age in enumerate(ages):
        names = design.class_names[: sizes[age]]
        counts = table[table["capture_age"] == age].pivot(index="label", columns="predicted", values="fish")
        counts = counts.reindex(index=names, columns=names).fillna(0)
        shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0)
        matrix = go.Heatmap(
            x=names,
            y=names,
            z=shares.to_numpy(),
            text=counts.map(lambda count: f"{count:.0f}" if count else "").to_numpy(),
            texttemplate="%{text}",
            hovertemplate="%{z:.0%} of label %{y} predicted as %{x}<extra></extra>",
            coloraxis="coloraxis",
        )
        figure.add_trace(matrix, place // 2 + 1, place % 2 + 1)
    figure.update_xaxes(type="category", dtick=1, showgrid=False)
    figure.update_yaxes(type="category", dtick=1, showgrid=False, tickangle=-90 * (design.target == "mature"))
    figure.update_yaxes(title="Label", col=1)
    shading = {"colorscale": "Blues", "cmin": 0, "cmax": 1, "showscale": False}
    return figure.update_layout(coloraxis=shading, margin_b=60)


def overlap(curves: pd.DataFrame, unit: str) -> go.Figure:
    figure = new_chart()
    ages = curves["capture_age"].unique()
    for age, colour in zip(ages, _ramp(len(ages)), strict=True):
        rows = curves[(curves["capture_age"] == age) & (curves["fish"] >= 20)]
        figure.add_scatter(
            x=rows["distance"], y=rows["overlap"], mode="lines", line={"color": colour}, name=age
        )
    figure.update_xaxes(title=f"Distance between ring widths ({unit})", rangemode="tozero")
    figure.update_yaxes(title="Neighbours in the same class", tickformat=".0%", range=[0, 1.03])
    return figure.update_layout(legend_title="Caught at")


def cohort_trend(cohorts: Cohorts) -> go.Figure:
    rows = cohorts.means.iloc[1:]
    figure = new_chart()
    years = rows["year_class"].astype(float)
    bars = error_bars(rows["mean_age"], rows["low"], rows["high"])
    figure.add_scatter(x=years, y=rows["mean_age"], error_y=bars, mode="markers", name="Corrected")
    hollow = {"color": GREY, "symbol": "circle-open"}
    figure.add_scatter(
        x=years, y=rows["uncorrected_mean_age"], mode="markers", marker=hollow, name="As caught"
    )
    if trend := cohorts.trend:
        start = trend["mean_age_of_first"]
        change = trend["years_per_decade"] * (trend["last"] - trend["first"]) / 10
        line = {"color": COLOURS[0], "dash": "dash", "width": 1}
        figure.add_scatter(
            x=[trend["first"], trend["last"]],
            y=[start, start + change],
            mode="lines",
            line=line,
            name="Trend",
        )
    figure.update_xaxes(
        title="Year class", tickformat="d", dtick=1 if years.max() - years.min() < 6 else None
    )
    return figure.update_yaxes(title="Mean age at maturation (years)")


def ogives(curves: pd.DataFrame) -> go.Figure:
    figure = new_chart()
    years = [year for year in curves["year_class"].unique() if year != ALL]
    for place, (year, colour) in enumerate(zip(years, _ramp(len(years)), strict=True)):
        rows = curves[curves["year_class"] == year]
        named = place % math.ceil(len(years) / 6) == 0
        style = {"line": {"color": colour, "width": 1}, "marker_size": 4, "showlegend": named}
        figure.add_scatter(x=rows["age"], y=rows["mature"], mode="lines+markers", name=year, **style)
    rows = curves[curves["year_class"] == ALL]
    bars = error_bars(rows["mature"], rows["low"], rows["high"])
    figure.add_scatter(
        x=rows["age"], y=rows["mature"], error_y=bars, line={"color": COLOURS[1], "width": 3}, name="All"
    )
    figure.update_xaxes(title="Age (years)", dtick=1)
    return figure.update_yaxes(title="Mature", tickformat=".0%", range=[-0.03, 1.03])
