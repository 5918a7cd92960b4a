"""What evolution achieved: against simple swimmers, generation by generation, and in a rule's parameters."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from migrata.core.errors import counted
from migrata.migration.evolution.population import STOPS
from migrata.migration.evolution.result import Evolution
from migrata.migration.evolution.validate import GIVEN, MAP, REFLEXES, Validation
from migrata.migration.evolution.verdict import RIVALS, ranked, strongest, verdict
from migrata.migration.optimal.ceiling import OPTIMAL, SOLVED
from migrata.migration.optimal.mean_current import MEAN_CURRENT
from migrata.migration.report import charts
from migrata.migration.simulation.wording import arrival_text, days_text, percent
from migrata.report import COLOURS, GREY, Page, label, new_chart
from migrata.stats.shares import Shares

SWIMMERS = {
    "evolved": "Evolved",
    OPTIMAL: "Optimal route",
    SOLVED: "Solved route",
    "straight": "Straight",
    MEAN_CURRENT: "Mean-current route",
    "heading": "Best heading",
    "fixed_depth": "Best fixed depth",
    "passive": "Passive",
}
FORMS = {
    REFLEXES: "reflexes alone",
    MAP: "a map with reflexes",
    GIVEN: "the scenario's network",
}
_PASSED_OVER = {
    REFLEXES: "Reflexes alone did a little better, but a map gains more from having all the dates.",
    MAP: "A map did better, but the halves of the dates lie close and share their eddies, which flatters it.",
}
MOST_CURVES = 100
Curve = tuple[str, pd.DataFrame, dict[str, Any], bool]
"""A name, checks by generation, a line's style, and whether the legend shows it."""


def judgement(result: Evolution, days_error: float) -> str:
    """How the evolved fish fared beside the strongest rival, and beside the optimum."""
    baselines = result.baselines
    rival = strongest(baselines)
    text = verdict(result.fates.arrival(), rival, baselines[rival], result.fates.effective_count, days_error)
    if OPTIMAL not in baselines:
        return text
    knowing = ", which knows the currents to come" if result.held_out else ""
    return f"{text} On the optimal route{knowing}, {arrival_text(baselines[OPTIMAL])}."


def add_rivals(page: Page, result: Evolution) -> None:
    """Headlines of the strongest rival and of the solver's swimmer."""
    for name in ranked(result.baselines, result.held_out)[:2]:
        days = result.baselines[name]["median_days"]
        taking = "" if days is None else f", in a median of {days_text(days)} days"
        title = "Bound: optimal route" if result.held_out and name == OPTIMAL else SWIMMERS[name]
        page.headline(title, percent(result.baselines[name]["arrived"]), f"arrived{taking}")


def add_baselines(page: Page, result: Evolution, judged: str) -> None:
    names = ranked(result.baselines, result.held_out)
    rows = {"evolved": result.arrival} | {name: result.baselines[name] for name in names}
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
    shares = Shares(*np.array([(row["arrived"], *row["arrived_interval"]) for row in rows.values()]).T)
    days = [row["median_days"] for row in rows.values()]
    colours = [COLOURS[0], *[GREY] * len(names)]
    chart, height = charts.shares_chart([SWIMMERS[name] for name in rows], shares, "Arrived", days, colours)
    over = " over fish and dates" if result.held_out else ""
    caption = (
        f"The same fish and the same noise under each behaviour, with 95% intervals{over}, and the median "
        "days of those that arrived. The straight swimmer is told the shortest way by water."
    )
    if MEAN_CURRENT in rows:
        caption += " The mean-current route is the best one in the mean currents of the training dates."
    if OPTIMAL in rows:
        caption += " Only the optimal one knows every current to come."
    page.figure(chart, caption, height, keep_height=True)


def add_rewards(page: Page, result: Evolution) -> None:
    if result.rewards:
        rows = [(SWIMMERS[name], each["mean"], *each["interval"]) for name, each in result.rewards.items()]
        page.section(f"Mean {result.objective}")
        table = pd.DataFrame(rows, columns=["Swimmer", "Mean", "From", "To"])
        page.table(table, "What evolution rewarded, in the same fresh fish and noise, with 95% intervals.")


def add_learned(page: Page, result: Evolution) -> None:
    if result.learned:
        page.section("The learned fitness")
        table = pd.DataFrame.from_dict(result.learned, "index").rename_axis("swimmer").reset_index()
        units = {"warmth": "warmth (°C)", "distance": "distance (km)", "energy": "energy (J)"}
        page.table(table.rename(columns=units), "Means over the fish that completed their route.")


def add_learning(page: Page, result: Evolution) -> None:
    populations = result.populations
    stops = populations["stopped_by"].value_counts()
    generations = counted(int(populations["generations"].max()), "generation")
    if len(populations) == 1:
        text = f"The population evolved for {generations}, and {STOPS[stops.index[0]]}."
    else:
        reasons = ", ".join(f"{count} {STOPS[str(reason)]}" for reason, count in stops.items())
        text = f"{len(populations):,} populations evolved for up to {generations}: {reasons}."
    page.section("Learning", text + (f" {_choice(result.validation)}" if result.validation else ""))

    few = len(populations) <= len(COLOURS) - len(FORMS)
    curves = []
    for number, (name, history) in enumerate(result.history.groupby("population", sort=False)):
        line = {"color": COLOURS[number] if few else "rgba(0,114,178,0.35)", "width": 2 if few else 1}
        title = "Training dates" if len(populations) == 1 else label(name)
        curves.append((title, history, line, few and (len(populations) > 1 or bool(result.validation))))
    curves = curves[:MOST_CURVES]
    caption = "Measured during training, so these are not the fish of the headline."
    if result.validation:
        curves += _validation_curves(result.validation)
        caption += " Each form was first evolved in half of the dates, and validated in the others."
    if result.world.grounds:
        caption += " Days are those of the fish that arrived."
    if len(populations) > MOST_CURVES:
        caption += f" The first {MOST_CURVES} populations."
    panels = {"arrived": "Arrived", "mean_days": "Mean days"} if result.world.grounds else {}
    panels |= {"fitness": "Fitness"}
    chart = _learning_chart(curves, panels)
    if result.baselines and not result.validation:
        rival = strongest(result.baselines)
        level = result.baselines[rival]["arrived"]
        dashes = {"type": "line", "line": {"color": GREY, "dash": "dash", "width": 1.5}}
        chart.update_layout(shapes=[dashes | {"xref": "paper", "x0": 0, "x1": 1, "y0": level, "y1": level}])
        caption += f" The dashed line is {RIVALS[rival]}, among the fish of the headline."
    page.figure(chart, caption, 170 + 115 * len(panels), keep_height=True)


def _choice(validation: Validation) -> str:
    if not validation.beats_straight:
        return "On the validation dates, no network beat swimming straight for the ground."
    choice = (
        f"Validation chose {FORMS[validation.form]}, of which {percent(validation.chosen.arrived)} arrived "
        f"on the validation dates, where {percent(validation.straight.arrived)} did by swimming straight."
    )
    if validation.form == validation.fittest_form:
        return choice
    return f"{choice} {_PASSED_OVER[validation.fittest_form]}"


def _validation_curves(validation: Validation) -> list[Curve]:
    table = validation.table()
    curves: list[Curve] = []
    for colour, form in zip(COLOURS[::-1][1:], validation.checks, strict=False):
        line = {"color": colour, "width": 2 if form == validation.form else 1.2, "dash": "dot"}
        curves.append((f"Validation: {FORMS[form]}", table[table["form"] == form], line, True))
    level = table[table["form"] == "straight"].iloc[[0, 0]]
    level = level.assign(generation=[0, max(validation.generations, table["generation"].max())])
    return [*curves, ("Validation: straight", level, {"color": GREY, "width": 1.5, "dash": "dash"}, True)]


def _learning_chart(curves: list[Curve], panels: dict[str, str]) -> go.Figure:
    traces = []
    for number, (name, history, line, named) in enumerate(curves):
        style = {"name": name, "legendgroup": str(number), "x": history["generation"], "line": line}
        style["mode"] = "lines" if len(history) > 12 or "dash" in line else "lines+markers"
        for panel, column in enumerate(panels, start=1):
            traces.append(
                style | {"y": history[column], "yaxis": f"y{panel}", "showlegend": named and panel == 1}
            )
    generations = np.concatenate([history["generation"] for _, history, _, _ in curves])
    layout: dict[str, Any] = {"xaxis": {"title": {"text": "Generation"}, "anchor": f"y{len(panels)}"}}
    if generations.max() > 50 and generations.min() > 0:  # most is learnt in the first few
        layout["xaxis"] |= {"type": "log", "tickvals": np.outer(10 ** np.arange(6), [1, 3]).ravel().tolist()}
    elif generations.max() < 10:
        layout["xaxis"]["dtick"] = 1
    for panel, (column, title) in enumerate(panels.items()):
        domain = [1 - (panel + 1) / len(panels), 1 - (panel + 0.14) / len(panels)]
        scale = {"tickformat": "~p"} if column == "arrived" else {}
        layout[f"yaxis{panel + 1 if panel else ''}"] = {"title": {"text": title}, "domain": domain, **scale}
    return new_chart(traces, **layout)


def add_parameters(page: Page, result: Evolution) -> None:
    if result.parameters is None:
        return
    ready_made = {key: each[1:3] for key, each in result.scenario.parameters.items() if each.is_open}
    ranges = result.scenario.behaviour.parameters | ready_made
    rows = []
    for population, genomes in result.parameters.groupby(result.parameters.iloc[:, 0], sort=False):
        for name, values in genomes.iloc[:, 1:].items():
            if isinstance(allowed := ranges.get(str(name)), tuple):
                low, middle, high = values.quantile([0.1, 0.5, 0.9])
                at_limit = min(middle - allowed[0], allowed[1] - middle) < 0.01 * (allowed[1] - allowed[0])
                limits = f"{allowed[0]:g} to {allowed[1]:g}" + (" (at its limit)" if at_limit else "")
                rows.append((name, population, middle, f"{low:.4g} to {high:.4g}", limits))
    table = pd.DataFrame(rows, columns=["Parameter", "Population", "Evolved", "Middle 80%", "Allowed"])
    unneeded = ["Population"] if len(result.populations) == 1 else []
    unneeded += ["Middle 80%"] if len(result.parameters) == len(result.populations) else []
    page.section("Evolved parameters")
    page.table(
        table.drop(columns=unneeded),
        "One run of evolution. Repeat it with other seeds to see which values matter.",
    )
