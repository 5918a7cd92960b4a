"""Who arrived: by site and by wave, and where and when."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from migrata.migration.coastline import Coastline
from migrata.migration.report import charts
from migrata.migration.report.charts import date_texts, share_colours, shares_chart
from migrata.migration.report.sampling import (
    deciles,
    release_times,
    sample_note,
    season_note,
    spread,
)
from migrata.migration.report.sea_map import SeaMap
from migrata.migration.simulation.result import Simulation
from migrata.migration.simulation.wording import percent
from migrata.migration.time_step import spelt
from migrata.report import COLOURS, Page, label, new_chart
from migrata.stats.shares import plain_shares

MOST_WAVES = 16
PERIODS = 8
SECTORS = 8
_MOST_ON_A_MAP = 20_000
_READING = "Whiskers are 95% intervals, and the days are the median among those that arrived."


def add_by_release(page: Page, result: Simulation, sample: pd.DataFrame, sea: SeaMap) -> None:
    starts, waves = _waves(result, sample)
    groupings = {
        "release site": (result.world.releases.site_names, lambda fish: fish["site"].cat.codes.to_numpy()),
        "release date": (waves, lambda fish: _wave_of(result, fish, starts)),
    }
    arrived = _arrived(sample[sample["counted"]])
    for title, (names, group_of) in groupings.items():
        if len(names) < 2:
            continue
        found = result.fates.arrivals_by(group_of(result.fish), len(names))
        used = np.flatnonzero(np.isfinite(found.share))
        shares = found.share[used]
        text = f"{percent(shares[0])} for every {title}."
        if shares.min() < shares.max():
            worst, best = (
                f"{percent(shares[n])} ({names[used[n]]})" for n in (shares.argmin(), shares.argmax())
            )
            text = f"From {worst} to {best}."
        if result.fates.late and not result.fates.all_late:
            text += " Those released too late to have had their whole chance are left out."
        page.section(f"Arrival by {title}", text)
        if len(used) > charts.MOST_NAMED:
            caption = f"Each site, coloured by the share of its {result.noun} that arrived."
            page.figure(_sites_map(result, sea, used, shares), caption, sea.height())
        else:
            days = {
                n: deciles(own["days"], own["final_weight"])[1]
                for n, own in arrived.groupby(group_of(arrived))
            }
            medians = [days.get(number, np.nan) for number in used]
            bars, height = shares_chart([names[n] for n in used], found.only(used), "Arrived", medians)
            page.figure(bars, _READING + sample_note(result, "Each median"), height, keep_height=True)


def _sites_map(result: Simulation, sea: SeaMap, sites: np.ndarray, shares: np.ndarray) -> go.Figure:
    releases = result.world.releases
    shown = spread(len(sites), _MOST_ON_A_MAP)
    names = [f"{label(releases.site_names[sites[n]])}: {percent(shares[n])}" for n in shown]
    values, low, high, bar = share_colours(shares[shown], "Arrived")
    marker = {"color": np.nan_to_num(values, nan=low), "cmin": low, "cmax": high, "colorscale": "Viridis"}
    marker |= {"colorbar": bar, "size": 10 if len(shown) < 500 else 5}
    dots = sea.trace(*releases.site_positions()[sites[shown]].T, mode="markers", marker=marker)
    return sea.copy().add_trace(dots.update(text=names, hoverinfo="text", showlegend=False))


def _places(result: Simulation, arrived: pd.DataFrame) -> tuple[str, list[str], np.ndarray]:
    """The kind of place, their names, and each fish's. A single ground is cut into stretches."""
    names = list(result.world.grounds)
    if len(names) > 1:
        return "Ground", names, arrived["ground"].cat.codes.to_numpy()
    coast = Coastline(result.world)
    return "Stretch", coast.sector_names(SECTORS), coast.sector_of(arrived["lon"], arrived["lat"], SECTORS)


def add_where_and_when(page: Page, result: Simulation, sample: pd.DataFrame) -> None:
    arrived = _arrived(sample)
    if arrived.empty:
        return
    kind, names, place = _places(result, arrived)
    weights = arrived["final_weight"] / arrived["final_weight"].sum()
    shares = np.bincount(place, weights, len(names)).round(12)
    # Kish's number serves here, since which particles arrive, and so the weights, differ between seeds.
    fish = 1 / (weights @ weights)
    early, middle, late = date_texts(_dates_by(arrived), year=True)
    page.section(
        "Where and when they arrived",
        f"The busiest {kind.lower()} was {names[shares.argmax()]}, with {percent(shares.max())} of "
        f"arrivals. The median date was {middle}, and the middle 80% came between {early} and {late}."
        + season_note(result),
    )
    shown = np.sort(np.argsort(-shares, kind="stable")[: charts.MOST_NAMED])
    bars, height = shares_chart(
        [names[n] for n in shown],
        plain_shares(shares[shown] * fish, fish),
        "Share of arrivals",
        None,
        COLOURS[2],
    )
    caption = "Stretches of the ground, in order along the coast" if kind == "Stretch" else "The grounds"
    if len(shown) < len(names):
        caption = f"The {len(shown)} busiest of the {len(names):,} grounds"
    page.figure(bars, f"{caption}, with 95% intervals.{sample_note(result)}", height, keep_height=True)
    coloured = ", coloured by the date of release" if sample["released"].nunique() > 1 else ""
    caption = f"Arrivals by date (UTC){coloured}.{sample_note(result)}"
    page.figure(_dates_chart(result, sample, arrived), caption, 320)
    places = {names[number]: arrived[place == number] for number in shown if shares[number]}
    dates = pd.DatetimeIndex(np.concatenate([_dates_by(own) for own in places.values()]))
    texts = np.reshape(date_texts(dates.floor(_grain(result))), (-1, 3))
    table = pd.DataFrame(texts, columns=["10% by", "Half by", "90% by"])
    table.insert(0, kind, list(places))
    table.insert(1, "Arrivals", [own["final_weight"].sum() for own in places.values()])
    style = ",.0f" if table["Arrivals"].min() >= 1 else ".3g"
    page.table(table, f"Dates of arrival in each {kind.lower()}.{sample_note(result)}", {"Arrivals": style})


def _arrived(sample: pd.DataFrame) -> pd.DataFrame:
    return sample[sample["arrived"] & (sample["final_weight"] > 0)]


def _dates_by(arrived: pd.DataFrame) -> np.ndarray:
    """Those by which 10%, half and 90% had come."""
    seconds = arrived["ended"].to_numpy().astype("M8[s]").astype(np.int64)
    return deciles(seconds, arrived["final_weight"]).astype(np.int64).astype("M8[s]")


def _waves(result: Simulation, sample: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """The first time of each wave, and its name. Many release times are pooled into periods."""
    released = result.fish["released"].to_numpy()[: result.world.releases.count]
    if (
        sample["released"].nunique() <= MOST_WAVES
        and len(times := np.sort(pd.unique(released))) <= MOST_WAVES
    ):
        return times, date_texts(times)
    edges = released.min() + (released.max() - released.min()) * np.linspace(0, 1, PERIODS + 1)
    return edges[:-1], [f"from {date}" for date in date_texts(edges[:-1])]


def _wave_of(result: Simulation, fish: pd.DataFrame, starts: np.ndarray) -> np.ndarray:
    return np.searchsorted(starts[1:], release_times(result, fish), side="right").astype(np.int8)


def _grain(result: Simulation) -> str:
    return "D" if result.world.clock.duration > 5 * 86400 else "min"


def _dates_chart(result: Simulation, sample: pd.DataFrame, arrived: pd.DataFrame) -> go.Figure:
    starts, names = _waves(result, sample)
    clock = result.world.clock
    first = arrived["ended"].min().floor(_grain(result))
    seconds = (arrived["ended"] - first).dt.total_seconds().to_numpy()
    # A whole number of steps to a bar, or the bars would beat against the steps.
    unit = max(clock.step, 86400) if _grain(result) == "D" else clock.step
    width = unit * max(np.ceil(seconds.max() / unit / 100), 1)
    bins = (seconds // width).astype(int)
    wave = _wave_of(result, arrived, starts)
    middles = first + pd.to_timedelta((np.arange(bins.max() + 1) + 0.5) * width, unit="s")
    weights = arrived["final_weight"].to_numpy()
    span = f"{width / 86400:g} d" if width >= 86400 else spelt(width)
    chart = new_chart([], "", f"Share of arrivals in {span}", barmode="stack", yaxis_tickformat="~p")
    dates = middles.strftime("%Y-%m-%d %H:%M:%S").tolist()
    for number in np.unique(wave):
        shares = np.bincount(bins, weights * (wave == number), len(middles)) / weights.sum()
        chart.add_bar(name=f"Released {names[number]}", x=dates, y=shares, width=900 * width)
    return chart.update_layout(legend_traceorder="normal")
