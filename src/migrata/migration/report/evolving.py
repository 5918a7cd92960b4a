"""What evolution achieved: against simple swimmers, generation by generation, and in a rule's parameters."""

from typing import Any

import numpy as np
import pandas as pd

from migrata.core.errors import counted
from migrata.migration.evolution.result import STOPS, Evolution
from migrata.migration.evolution.verdict import RIVALS, ranked, strongest, verdict
from migrata.migration.optimal.ceiling import OPTIMAL, SOLVED
from migrata.migration.report import charts
from migrata.migration.simulation.wording import arrival_text, days_text, percent
from migrata.report import COLOURS, GREY, Page, label, new_chart
from migrata.stats.shares import plain_shares

_SWIMMERS = {
    "evolved": "Evolved",
    OPTIMAL: "Optimal route",
    SOLVED: "Solved route",
    "straight": "Straight",
    "heading": "Best heading",
    "fixed_depth": "Best fixed depth",
    "passive": "Passive",
}
MOST_CURVES = 100


def judgement(result: Evolution, days_error: float) -> str:
    """How the evolved fish fared beside the strongest simple swimmer, and beside the optimum."""
    baselines, rival = result.baselines, strongest(result.baselines)
    text = verdict(result.fates.arrival(), rival, baselines[rival], result.fates.effective_count, days_error)
    return text + (
        f" On the optimal route, {arrival_text(baselines[OPTIMAL])}." if OPTIMAL in baselines else ""
    )


def add_rivals(page: Page, result: Evolution) -> None:
    """Headlines of the solver's swimmer and the strongest simple one."""
    for name in ranked(result.baselines)[:2]:
        rival = result.baselines[name]
        taking = (
            "" if rival["median_days"] is None else f", in a median of {days_text(rival['median_days'])} days"
        )
        page.headline(_SWIMMERS[name], percent(rival["arrived"]), f"arrived{taking}")


def add_baselines(page: Page, result: Evolution, judged: str) -> None:
    names, fish = ranked(result.baselines), result.fates.effective_count
    rows: dict[str, dict[str, Any]] = {"evolved": result.fates.arrival()} | {
        name: result.baselines[name] for name in names
    }
    bearings = rows["heading"]["bearings"]
    chosen = (
        f"The best fixed heading is {bearings[0]:.0f}° clockwise from north, for all fish."
        if len(bearings) == 1
        else "Each release site had its own best heading, which is hard to beat from a single point. "
        'Steering shows more plainly with evolution.populations = "shared".'
    )
    if "fixed_depth" in rows:
        chosen += f" The best fixed depth is {rows['fixed_depth']['depth_m']:.3g} m."
    page.section("Against simple swimmers", f"{judged} {chosen}")
    hits, days = (
        [row["arrived"] * fish for row in rows.values()],
        [row["median_days"] for row in rows.values()],
    )
    colours = [COLOURS[0], *[GREY] * len(names)]
    chart, height = charts.shares_chart(
        [_SWIMMERS[name] for name in rows], plain_shares(hits, fish), "Arrived", days, colours
    )
    page.figure(
        chart,
        "The same fish and the same noise under each behaviour, with 95% intervals and the median days of "
        "those that arrived. The straight swimmer is told the shortest way by water"
        + ", and the optimal one knows every current to come" * (OPTIMAL in rows)
        + ".",
        height,
        keep_height=True,
    )


def add_rewards(page: Page, result: Evolution) -> None:
    if result.rewards:
        rows = [(_SWIMMERS[name], each["mean"], *each["interval"]) for name, each in result.rewards.items()]
        page.section(f"Mean {result.objective}")
        table = pd.DataFrame(rows, columns=["Swimmer", "Mean", "From", "To"])
        page.table(table, "What evolution rewarded, in the same fresh fish and noise, with 95% intervals.")


def add_learned(page: Page, result: Evolution) -> None:
    if result.learned:
        page.section("The learned fitness")
        table = pd.DataFrame.from_dict(result.learned, "index").rename_axis("swimmer").reset_index()
        units = {"warmth": "warmth (°C)", "distance": "distance (km)", "energy": "energy (J)"}
        page.table(table.rename(columns=units), "Means over the fish that completed their route.")


def add_seasons(page: Page, result: Evolution) -> None:
    if result.seasons is None:
        return
    rows = []
    for (season, role), swimmers in result.seasons.groupby(["season", "role"], sort=False):
        cells = {"Season": season, "Role": role}
        for row in swimmers.to_dict("records"):
            days = "" if pd.isna(row["median_days"]) else f" in {days_text(row['median_days'])} d"
            cells[_SWIMMERS[row["swimmer"]]] = percent(row["arrived"]) + days
            if row["swimmer"] == "evolved":
                cells["95% interval"] = f"{percent(row['arrived_low'])} to {percent(row['arrived_high'])}"
        rows.append(cells | {"Fields seen in training": percent(swimmers["fields_seen"].iloc[0])})
    page.section("Season by season")
    page.table(pd.DataFrame(rows), "The share arrived, and the median days of those that arrived.")


def add_learning(page: Page, result: Evolution) -> None:
    populations = result.populations
    stops = populations["stopped_by"].value_counts()
    generations = counted(int(populations["generations"].max()), "generation")
    page.section(
        "Learning",
        f"The population evolved for {generations}, and {STOPS[stops.index[0]]}."
        if len(populations) == 1
        else f"{len(populations):,} populations evolved for up to {generations}: "
        + ", ".join(f"{count} {STOPS[str(reason)]}" for reason, count in stops.items())
        + ".",
    )
    panels = {"arrived": "Arrived", "mean_days": "Mean days"} if result.world.grounds else {}
    panels |= {"fitness": "Fitness"}
    few, traces = len(populations) <= len(COLOURS), []
    for number, (name, history) in zip(
        range(MOST_CURVES), result.history.groupby("population", sort=False), strict=False
    ):
        style = {"name": label(name), "legendgroup": str(number), "x": history["generation"]}
        style |= {"mode": "lines" if len(history) > 12 else "lines+markers"}
        style |= {"line": {"color": COLOURS[number] if few else "rgba(0,114,178,0.35)", "width": 1 + few}}
        for panel, column in enumerate(panels, start=1):
            named = panel == 1 and few and len(populations) > 1
            traces.append(style | {"y": history[column], "yaxis": f"y{panel}", "showlegend": named})
    layout: dict[str, Any] = {"xaxis": {"title": {"text": "Generation"}, "anchor": f"y{len(panels)}"}}
    if populations["generations"].max() > 50:  # most is learnt in the first few
        ticks = np.outer(10 ** np.arange(6), [1, 3]).ravel().tolist()
        layout["xaxis"] |= {"type": "log", "tickvals": ticks}
    elif populations["generations"].max() < 10:
        layout["xaxis"]["dtick"] = 1
    for panel, (column, title) in enumerate(panels.items()):
        domain = [1 - (panel + 1) / len(panels), 1 - (panel + 0.14) / len(panels)]
        axis = {"title": {"text": title}, "domain": domain}
        layout[f"yaxis{panel + 1 if panel else ''}"] = axis | (
            charts.SHARE_AXIS if column == "arrived" else {}
        )
    caption = "Measured during training, so these are not the fish of the headline."
    if result.baselines:
        rival = strongest(result.baselines)
        level = result.baselines[rival]["arrived"]
        dashes = {"type": "line", "line": {"color": GREY, "dash": "dash", "width": 1.5}}
        layout["shapes"] = [dashes | {"xref": "paper", "x0": 0, "x1": 1, "y0": level, "y1": level}]
        caption += f" Days are those of the fish that arrived. The dashed line is {RIVALS[rival]}."
    caption += f" The first {MOST_CURVES} populations." * (len(populations) > MOST_CURVES)
    page.figure(new_chart(traces, **layout), caption, 170 + 115 * len(panels), keep_height=True)


def add_parameters(page: Page, result: Evolution) -> None:
    if result.parameters is None:
        return
    ranges, rows = result.scenario.behaviour.parameters, []
    for population, genomes in result.parameters.groupby(result.parameters.iloc[:, 0], sort=False):
        for name, values in genomes.iloc[:, 1:].items():
            if isinstance(allowed := ranges.get(str(name)), tuple):
                low, middle, high = values.quantile([0.1, 0.5, 0.9])
                at_limit = min(middle - allowed[0], allowed[1] - middle) < 0.01 * (allowed[1] - allowed[0])
                limits = f"{allowed[0]:g} to {allowed[1]:g}" + " (at its limit)" * bool(at_limit)
                rows.append((name, population, middle, f"{low:.4g} to {high:.4g}", limits))
    table = pd.DataFrame(rows, columns=["Parameter", "Population", "Evolved", "Middle 80%", "Allowed"])
    unneeded = ["Population"] * (len(result.populations) == 1)
    unneeded += ["Middle 80%"] * (len(result.parameters) == len(result.populations))
    page.section("Evolved parameters")
    page.table(
        table.drop(columns=unneeded),
        "One run of evolution. Repeat it with other seeds to see which values matter.",
    )
