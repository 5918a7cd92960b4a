"""What the fish lived through: their fates and stages, their depth, the temperature, and growth."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from migrata.migration.report import charts
from migrata.migration.report.routes import RouteSample
from migrata.migration.report.sampling import deciles, sample_note
from migrata.migration.simulation.fates import LIVING, STATUSES
from migrata.migration.simulation.result import Simulation
from migrata.migration.simulation.spawning import TRACED
from migrata.migration.simulation.wording import interval_text, percent
from migrata.report import COLOURS, GREY, Page, label, new_chart
from migrata.stats.shares import Shares

FATES = {
    "arrived": "Arrived",
    "at_sea": "Still at sea",
    "left_domain": "Left the domain",
    "stranded": "Stranded",
    "expired": "Too old to settle",
    "died": "Died",
}


def fate_name(result: Simulation, status: str) -> str:
    if status == TRACED and result.world.releases.has_ages:
        return "Traced back"
    if status == "expired" and not result.world.grounds:
        return "Too old"
    return FATES[status]


def add_fates(page: Page, result: Simulation) -> None:
    shares = result.fates.status_shares
    met = [row for row in np.argsort(-shares.share, kind="stable") if result.fates.shares[STATUSES[row]] > 0]
    page.section("Fates")
    _add_shares(page, result, "Fate", [fate_name(result, STATUSES[row]) for row in met], shares.only(met))


def add_stages(page: Page, result: Simulation) -> None:
    if not result.scenario.fish.stages:
        return
    page.section("Stages")
    if (maps := result.concentration) is not None and result.maps:
        where = result.maps.band_text + (" within the map" if result.maps.grid else "")
        under_way = f"{result.noun.capitalize()} under way"
        animals = (maps["concentration"] * maps["cell_area"]).sum(maps["cell_area"].dims)
        animals = animals.sum("site") if "site" in maps.dims else animals
        starts, ends = maps["time_bounds"].to_numpy().T
        dates = (starts + (ends - starts) / 2).astype("M8[s]").astype(str).tolist()
        chart = new_chart([], "", label(under_way), barmode="stack", bargap=0.05, legend_traceorder="normal")
        for stage in maps["stage"].to_numpy():
            chart.add_bar(name=label(stage), x=dates, y=animals.sel(stage=stage).to_numpy())
        page.figure(chart, f"{under_way}{where}, by stage, as a mean over each period.", 320)
    stages = list(result.fish["stage"].cat.categories)
    _add_shares(page, result, "Last stage of the survivors", stages, result.last_stages)


def add_depth(page: Page, result: Simulation, sample: pd.DataFrame, routes: RouteSample) -> None:
    chart = _through_time(result, routes, "depth", "Depth (m)")
    text = ""
    living = sample[sample["status"].isin(LIVING)]
    if "depth" in living and living["final_weight"].any():
        low, middle, high = deciles(living["depth"], living["final_weight"])
        text = (
            f"The median survivor ended at {middle:.3g} m, and the middle 80% from {low:.3g} to {high:.3g} m."
        )
    if chart or text:
        page.section("Depth", text)
    if chart:
        caption = f"The depth of those {result.counted_as} on the map that were under way."
        if np.diff(routes.elapsed).max() > 6 * 3600:
            caption += " The records are too far apart to show a daily or tidal cycle."
        page.figure(chart.update_yaxes(range=[chart.layout["yaxis"]["range"][1], 0]), caption, 300)


def add_temperature(page: Page, result: Simulation, sample: pd.DataFrame, routes: RouteSample) -> None:
    if "mean_temperature" not in sample or sample["mean_temperature"].isna().all():
        return
    felt = sample.dropna(subset="mean_temperature")
    low, middle, high = deciles(felt["mean_temperature"], felt["weight"])
    page.section(
        "Temperature lived through",
        f"The median animal averaged {middle:.1f} °C on its way, "
        f"and the middle 80% from {low:.1f} to {high:.1f} °C.",
    )
    share = felt["weight"] / felt["weight"].sum()
    arrived = felt["final_weight"] * felt["arrived"] / felt["weight"].sum()
    parts = {"Arrived": arrived, "Did not arrive": share - arrived} if arrived.any() else {"All": share}
    series = {name: (felt["mean_temperature"], shares) for name, shares in parts.items()}
    chart = charts.histograms(series, "Mean temperature (°C)", COLOURS, stacked=True)
    page.figure(chart, "Each animal's mean from its release to its end." + sample_note(result), 280)
    if by_date := _through_time(result, routes, "temperature", "Temperature (°C)"):
        caption = (
            f"The temperature around those {result.counted_as} on the map that were under way on each date."
        )
        page.figure(by_date, caption, 280)


def add_growth(page: Page, result: Simulation, sample: pd.DataFrame) -> None:
    if "final_length_m" not in sample:
        return
    unit, per_metre = ("mm", 1000) if sample["final_length_m"].max() < 0.1 else ("cm", 100)
    first, last = (sample[column] * per_metre for column in ("length_m", "final_length_m"))
    low, middle, high = deciles(last - first, sample["weight"])
    page.section(
        "Growth",
        f"The median animal grew by {middle:.3g} {unit}, and the middle 80% by {low:.3g} to {high:.3g} "
        f"{unit}.",
    )
    share = sample["weight"] / sample["weight"].sum()
    series = {"At release": (first, share), "At the end": (last, share)}
    page.figure(
        charts.histograms(series, f"Length ({unit})", [GREY, COLOURS[2]], stacked=False),
        "An animal's end is its arrival, its loss or the end of the run." + sample_note(result),
        280,
    )


def _add_shares(page: Page, result: Simulation, title: str, names: list[str], shares: Shares) -> None:
    fates = result.fates
    unit = result.noun.capitalize()
    total = fates.weights[0].sum()
    rows = [
        (name, share * total, percent(share), interval_text(low, high))
        for name, share, low, high in zip(names, *shares, strict=True)
    ]
    table = pd.DataFrame(rows, columns=[title, unit, "Share", "95% interval"])
    page.table(
        table,
        "Of all that were released, when the run ended.",
        {unit: ",.0f" if total > 99 or not fates.weighted else ".3g"},
    )


def _through_time(result: Simulation, routes: RouteSample, name: str, title: str) -> go.Figure | None:
    """The median and the middle 80% of a recorded value."""
    values = routes.values.get(name, np.empty((0, 0)))
    if np.isfinite(values).any(axis=0).sum() < 2:
        return None
    weights = np.nan_to_num(routes.fish[["weight"]].to_numpy() * routes.values.get("survival", 1))
    weights = weights * np.isfinite(values)
    order = values.argsort(axis=0)
    held = np.take_along_axis(weights, order, axis=0).cumsum(axis=0)
    ranks = np.array([(held < share * held[-1]).sum(axis=0) for share in (0.1, 0.5, 0.9)])
    low, middle, high = np.take_along_axis(np.take_along_axis(values, order, axis=0), ranks, axis=0)
    dates = result.world.clock.times(routes.elapsed).astype(str).tolist()
    least = float(np.nanmin(low))
    most = float(np.nanmax(high))
    margin = max(0.05 * (most - least), 0.05)  # or the bars would stretch the axis to 0
    chart = new_chart(
        [], "", title, bargap=0, yaxis={"zeroline": False, "range": [least - margin, most + margin]}
    )
    band = {"color": "#BFDCEC", "line": {"width": 0}}
    chart.add_bar(name="Middle 80%", x=dates, y=high - low, base=low, marker=band, hoverinfo="skip")
    return chart.add_scatter(name="Median", x=dates, y=middle, mode="lines", line_color=COLOURS[0])
