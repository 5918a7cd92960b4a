"""The report of a sweep."""

from typing import TYPE_CHECKING

import pandas as pd
import plotly.graph_objects as go

from migrata.migration.experiments.sweep_plan import describe
from migrata.migration.simulation import percent
from migrata.report import COLOURS, GREY, Page, label

if TYPE_CHECKING:
    from migrata.migration.experiments.sweep import Sweep

_FIGURES = {
    "arrived": "Share arrived",
    "median_days": "Median days under way",
    "survey_distance_km": "Distance from the survey (km)",
    "survey_overlap": "Overlap with the survey",
}
_RIVALS = {
    "heading": ("Best fixed heading", "diamond-open"),
    "straight": ("Straight to the ground", "x-thin-open"),
}
_TITLES = {
    "start_latitude": "Latitude of release (°N)",
    "start_day": "Day of release, from the start",
    "release_day": "Day of release, from the start",
    "case": "Case",
    "site": "Release site",
}
_MOST_SERIES = len(COLOURS)


def sweep_page(result: "Sweep") -> Page:
    means, summary = result.means, result.summary()
    worst, best = (means.loc[index] for index in (means["arrived"].idxmin(), means["arrived"].idxmax()))
    answer = f"Arrival is {percent(best['arrived'])}" + " in every setting" * (len(means) > 1) + "."
    if percent(worst["arrived"]) != percent(best["arrived"]):
        answer = f"Arrival runs from {percent(worst['arrived'])} to {percent(best['arrived'])}."
    page = Page("Sweep", answer, synthetic=result.synthetic)
    for name, row in {"Highest arrival": best, "Lowest arrival": worst}.items():
        interval = f"95% interval {percent(row['arrived_low'])} to {percent(row['arrived_high'])}"
        page.headline(name, percent(row["arrived"]), f"{describe(row[result.factors].to_dict())}; {interval}")
    page.headline("Runs", f"{summary['runs']:,}", f"{len(result.failed):,} failed")
    if len(result.failed):
        page.note("Some runs failed, and are in no mean. They are tried again when the sweep is resumed.")
        page.table(result.failed, "The runs that failed.")
    page.section("Results")
    add_plots(page, result)
    page.table(
        _overview(result), "Means over seeds, with 95% intervals. means.csv and runs.csv have more columns."
    )
    page.methods(_methods(result))
    return page


def add_plots(page: Page, result: "Sweep") -> None:
    """Each figure against the factor with the most values, with a series for each setting of the others."""
    means = result.means
    if not result.factors:
        return
    across = max(reversed(result.factors), key=lambda name: means[name].nunique())
    others = [name for name in result.factors if name != across]
    series = list(means.groupby(others, sort=False)) if others else [((), means)]
    for name, title in _FIGURES.items():
        if name not in means or means[name].isna().all():
            continue
        figure = go.Figure()
        for rival, (text, symbol) in _RIVALS.items():
            if not others and f"{rival}_{name}" in means:
                marker = {"symbol": symbol, "color": GREY, "size": 11}
                figure.add_scatter(
                    x=_places(means[across]),
                    y=means[f"{rival}_{name}"],
                    name=text,
                    mode="markers",
                    marker=marker,
                )
        for colour, (values, rows) in zip(COLOURS, series, strict=False):
            text = (
                label(describe(dict(zip(others, values, strict=True)))) if others else "The scenario's fish"
            )
            figure.add_trace(_series(rows, across, name).update(name=text, marker_color=colour))
        numeric = pd.api.types.is_numeric_dtype(_places(means[across]))
        figure.update_xaxes(
            title=_TITLES.get(across, label(across)), type="linear" if numeric else "category"
        )
        if numeric and means[across].nunique() <= 10:
            figure.update_xaxes(tickvals=means[across].unique().tolist())
        figure.update_yaxes(
            title=title, **({"tickformat": ".0%", "range": [-0.04, 1.04]} if name == "arrived" else {})
        )
        caption = f"{title}: the mean over seeds, and its 95% interval."
        caption += " Only fish that arrived count, so read it with their share." * (name == "median_days")
        caption += f" The first {_MOST_SERIES} of {len(series)} series." * (len(series) > _MOST_SERIES)
        page.figure(figure, caption, 340)


def _places(values: pd.Series) -> pd.Series:
    return values.astype(float) if values.dtype.kind in "iuf" else values.map(label)


def _series(rows: pd.DataFrame, across: str, name: str) -> go.Scatter:
    ordered = rows[across].dtype.kind in "iuf"
    rows = rows.sort_values(across) if ordered else rows
    bars = {"array": rows[f"{name}_high"] - rows[name], "arrayminus": rows[name] - rows[f"{name}_low"]}
    mode = "lines+markers" if ordered else "markers"
    return go.Scatter(x=_places(rows[across]), y=rows[name], error_y=bars, mode=mode, marker_size=8)


def _overview(result: "Sweep") -> pd.DataFrame:
    means = result.means
    table = means[[*result.factors, "seeds"]].copy()
    for name, title in _FIGURES.items():
        if name in means:
            show = percent if name == "arrived" else "{:.3g}".format
            table[title] = [
                None
                if pd.isna(mean)
                else show(mean) + ("" if pd.isna(low) else f" ({show(low)} to {show(high)})")
                for mean, low, high in means[[name, f"{name}_low", f"{name}_high"]].to_numpy()
            ]
    return table


def _methods(result: "Sweep") -> str:
    plan, seeds = result.plan, result.runs["seed"].nunique()
    varied = f" for every combination of {', '.join(plan.factors)}" * bool(plan.factors)
    text = f"The scenario was run with migrata{varied}, with {seeds} seed{'s' * (seeds > 1)} each. "
    if "generations" in result.runs:
        text += (
            "Where the behaviour was open to evolution, it was evolved anew in each run and then scored on "
            "fresh fish and noise, beside the best fixed heading and swimming straight to the ground. "
        )
    if seeds > 1:
        return text + (
            "Intervals are Student's t intervals of the mean over seeds; that of arrival is widened "
            "to Wilson's interval over all the fish where that reaches further."
        )
    return text + (
        "With one seed, the interval of the share arrived is Wilson's interval over the fish, and leaves out "
        "any difference between one evolution and the next."
    )
