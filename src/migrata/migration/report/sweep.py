"""The report of a sweep."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from migrata.core.errors import counted
from migrata.migration.report.charts import share_axis
from migrata.migration.report.connectivity import add_mean_connectivity
from migrata.migration.simulation.wording import percent
from migrata.migration.sweeps.plan import describe
from migrata.migration.sweeps.sweep import Sweep
from migrata.report import COLOURS, Page, error_bars, label, new_chart, page_of

_FIGURES = {
    "arrived": "Share arrived",
    "animal_days": "Exposure of the grounds (animal-days)",
    "median_days": "Median days under way",
    "displacement_km": "Median distance from the start (km)",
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
    "start_date": "Date of the start",
    "year": "Year",
    "case": "Case",
    "site": "Release site",
}
_MOST_SERIES = len(COLOURS)


@page_of.register
def sweep_page(result: Sweep) -> Page:
    means = result.means
    summary = result.summary()
    name, title = next(iter(_shown(result).items()))
    show = percent if name == "arrived" else "{:.4g}".format
    lowest, highest = means.loc[[means[name].idxmin(), means[name].idxmax()]].to_dict("records")
    ends = dict.fromkeys([show(lowest[name]), show(highest[name])])
    over = f", over {len(means):,} settings" if len(means) > 1 else ""
    page = result.page("Sweep", f"{title}: {' to '.join(ends)}{over}.")
    if "late" in means and means["late"].any():
        page.note(
            f"In some settings, up to {percent(means['late'].max())} of the animals were released too late "
            "to have had their whole chance. They are left out of the share arrived. Where all were, it is "
            "the share so far, and its interval allows for those that could still have settled."
        )
    for which, row in (
        {"Highest": highest, "Lowest": lowest}.items() if len(means) > 1 else [("Mean", highest)]
    ):
        low, high = row[f"{name}_low"], row[f"{name}_high"]
        interval = "" if pd.isna(low) else f"; 95% interval {show(low)} to {show(high)}"
        page.headline(which, show(row[name]), describe({key: row[key] for key in result.factors}) + interval)
    page.headline("Runs", f"{summary['runs']:,}", f"{len(result.failed):,} failed")
    if len(result.failed):
        page.note("Some runs failed, and are in no mean. They are tried again when the sweep is resumed.")
        page.table(result.failed, "The runs that failed.")
    page.section("Results")
    add_plots(page, result)
    page.table(
        _overview(result), "Means over seeds, with 95% intervals. means.csv and runs.csv have more columns."
    )
    if result.connectivity:
        add_mean_connectivity(page, result.connectivity, result.plan.factors)
    page.methods(_methods(result))
    return page


def add_plots(page: Page, result: Sweep) -> None:
    """Each figure against the factor with the most values, with a series for each setting of the others."""
    means = result.means
    if not result.factors:
        return
    across = max(reversed(result.factors), key=lambda name: means[name].nunique())
    others = [name for name in result.factors if name != across]
    series = list(means.groupby(others, sort=False)) if others else [((), means)]
    for name, title in _shown(result).items():
        figure = new_chart()
        for rival, (text, symbol) in _RIVALS.items():
            if not others and f"{rival}_{name}" in means:
                marker = {"symbol": symbol, "color": "#4A545C", "size": 12}
                figure.add_scatter(
                    x=_places(means[across]),
                    y=means[f"{rival}_{name}"],
                    name=text,
                    mode="markers",
                    marker=marker,
                )
        for colour, (values, rows) in zip(COLOURS, series, strict=False):
            text = (
                label(describe(dict(zip(others, values, strict=True))))
                if others
                else "The scenario's animals"
            )
            figure.add_trace(_series(rows, across, name).update(name=text, marker_color=colour))
        numeric = pd.api.types.is_numeric_dtype(_places(means[across]))
        figure.update_xaxes(
            title=_TITLES.get(across, label(across)), type="linear" if numeric else "category"
        )
        if numeric and means[across].nunique() <= 10:
            figure.update_xaxes(tickvals=means[across].unique().tolist())
        figure.update_yaxes(title=title)
        if name == "arrived":
            shares = means.filter(regex="arrived$").to_numpy(float)
            figure.update_yaxes(share_axis(shares, np.append(shares, means["arrived_high"])))
        caption = f"{title}: the mean over seeds, and its 95% interval."
        if name == "median_days":
            caption += " Only those that arrived count, so read it with their share."
        if len(series) > _MOST_SERIES:
            caption += f" The first {_MOST_SERIES} of {len(series)} series."
        page.figure(figure, caption, 340)


def _shown(result: Sweep) -> dict[str, str]:
    """The figures that say something about this sweep, the main one first."""
    idle = ["displacement_km"] if result.has_ground else ["arrived"]
    known = result.means.dropna(axis=1, how="all").columns.difference(idle)
    return {name: title for name, title in _FIGURES.items() if name in known}


def _places(values: pd.Series) -> pd.Series:
    return values.astype(float) if values.dtype.kind in "iuf" else values.map(label)


def _series(rows: pd.DataFrame, across: str, name: str) -> go.Scatter:
    ordered = rows[across].dtype.kind in "iuf"
    rows = rows.sort_values(across) if ordered else rows
    bars = error_bars(rows[name], rows[f"{name}_low"], rows[f"{name}_high"])
    mode = "lines+markers" if ordered else "markers"
    return go.Scatter(x=_places(rows[across]), y=rows[name], error_y=bars, mode=mode, marker_size=8)


def _overview(result: Sweep) -> pd.DataFrame:
    means = result.means
    table = means[[*result.factors, "seeds"]].copy()
    for name, title in _shown(result).items():
        show = percent if name == "arrived" else "{:.4g}".format
        table[title] = [
            None
            if pd.isna(mean)
            else show(mean) + ("" if pd.isna(low) else f" ({show(low)} to {show(high)})")
            for mean, low, high in means[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        ]
    return table


def _methods(result: Sweep) -> str:
    seeds = result.runs["seed"].nunique()
    varied = f" for every combination of {', '.join(result.plan.factors)}" if result.plan.factors else ""
    text = f"The scenario was run with migrata{varied}, with {counted(seeds, 'seed')} each. "
    if "generations" in result.runs:
        text += (
            "Where the behaviour was open to evolution, it was evolved anew in each run and then scored on "
            "fresh fish and noise, beside the best fixed heading and swimming straight to the ground. "
        )
    if seeds > 1 and "effective_fish" in result.runs and "generations" not in result.runs:
        return text + (
            "Intervals are Student's t intervals of the mean over seeds, but that of arrival comes from the "
            "spread among the weighted particles of all the seeds."
        )
    if seeds > 1:
        return text + (
            "Intervals are Student's t intervals of the mean over seeds; that of arrival is widened "
            "to Wilson's interval over all the animals where that reaches further."
        )
    return text + (
        "With one seed, the interval of the share arrived is Wilson's interval over the animals, and leaves "
        "out any difference between one evolution and the next."
    )
