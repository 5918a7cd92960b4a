"""The report of a comparison."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from migrata.migration.evolution.verdict import RIVALS, strongest
from migrata.migration.experiments.compare_measures import NEAR
from migrata.migration.experiments.compare_result import ALONE, SCHOOL, Comparison
from migrata.migration.optimal.ceiling import OPTIMAL, SOLVED
from migrata.migration.optimal.mean_current import MEAN_CURRENT
from migrata.migration.report.methods import solver_sentences
from migrata.migration.report.process_methods import dispersion_sentence
from migrata.migration.report.sea_map import landmarks, sea_map
from migrata.migration.report.steering_methods import steering_sentences
from migrata.migration.simulation.wording import arrival_text, percent
from migrata.report import COLOURS, GREY, Page, label, new_chart, page_of

_BLUE, _RED, _GREEN, _PINK, _ORANGE, _SKY, _PURPLE, _BLACK = COLOURS
_KINDS = {
    OPTIMAL: (_BLACK, "the surest and then the fastest route, for a fish that knows every current to come"),
    SOLVED: (_BLACK, "the best route that the solver found, which is not the optimum"),
    "custom": (_PURPLE, "your own rule"),
    "saved": (_PURPLE, "the networks in behaviour.networks"),
    SCHOOL: (_PURPLE, "the scenario's own behaviour, in schools"),
    ALONE: ("#B9A2D8", "the same fish and behaviour, where none senses another"),
    "upstream": (_PURPLE, "against the current"),
    "downstream": (_PURPLE, "with the current"),
    "homing": (_PURPLE, "toward any ground within the sensing distance"),
    "kinesis": (_PURPLE, "toward a preferred value, by kinesis"),
    "network": (_BLUE, "a network, evolved as the scenario says"),
    "network_default": (_SKY, "a network evolved under the default objective"),
    "network_blend": ("#1B9E9E", "a network evolved to arrive, seeking warmth while far away"),
    "network_time": (_SKY, "a network evolved to arrive soon"),
    "network_temperature": (_PINK, "a network evolved for warmth alone"),
    "network_printed": ("#8C564B", "a network evolved under the fitness that Alrabeei et al. print"),
    MEAN_CURRENT: ("#5B4B8A", "the best route in the mean currents of the training dates"),
    "straight": (_RED, "along the shortest way by water, ignoring the current"),
    "heading": (_ORANGE, "the best fixed heading for each population"),
    "warmest": (_GREEN, "toward the warmest of the eight neighbouring nodes"),
    "gradient": ("#7F9C2B", "up the temperature gradient"),
    "passive": (GREY, "drifting"),
}
_ALWAYS_DRAWN = (OPTIMAL, SOLVED, "straight")
_FEWEST_SHOWN = 0.005  # of all fish: a date from fewer is noise


@page_of.register
def _(result: Comparison) -> Page:
    figures = result.figures()["behaviours"]
    rival = strongest({name: own for name, own in figures.items() if name in RIVALS})
    lead = f"{result.schooling_text} {_answer(figures, rival)} They were scored on {result.scored_on}."
    page = result.page("Behaviours compared", lead.strip())
    for name in (SCHOOL, ALONE, "network", "custom", "saved", OPTIMAL, SOLVED, rival):
        if name in figures:
            days = figures[name]["median_days"]
            detail = result.spread_of(name) + (f"; {days:.1f} days" if days is not None else "")
            page.headline(f"Arrived: {name}", percent(figures[name]["arrived"]), detail)
    over = ", which for arrival and days cover the spread between dates" if result.held_out else ""
    page.section("Every behaviour, on the same fish and noise")
    page.table(
        _overview(result, "arrived", "median_days", "over_optimum", "near_optimum"),
        f"Means over the seeds, with 95% intervals{over}. Days are those of the fish that arrived, so they "
        "flatter a behaviour whose far fish fail. A ratio to the optimum is given only where most fish "
        "arrive.",
    )
    caption = "What the average fish lived through and spent on swimming, whether or not it arrived."
    page.table(_overview(result, "crossed", "mean_temperature", "energy_j"), caption)
    page.section("Routes")
    page.figure(_routes(result), "A sample of fish from the first seed. Choose a behaviour in the menu.", 600)
    if OPTIMAL in figures:
        page.section("How close to the optimum, fish by fish")
        page.figure(
            _closeness(result),
            "Each fish is set against itself on the optimal route, with the same start, speed and noise "
            "(first seed). A curve is missing where no fish arrives at all. Under dispersion the "
            "optimum is best on average, so luck puts a few fish ahead of it.",
            460,
        )
    landing = sum(own["arrived"] > 0 for own in figures.values())
    if landing:
        _add_landings(page, result, height=130 + 36 * landing)
    page.section("The behaviours")
    for name in figures:
        page.text(f"{name}: {_KINDS[name][1]}.")
    page.methods(_methods(result))
    return page


def _add_landings(page: Page, result: Comparison, height: int) -> None:
    page.section("Where and when they land", "Behaviours under which no fish arrives are left out.")
    caption = "The share of all fish that land in each sector of the ground. landings.csv has the intervals."
    page.figure(_landings(result, dates=False), caption, height, keep_height=True)
    caption = f"The median date of landing, where at least {_FEWEST_SHOWN:.1%} of the fish land."
    page.figure(_landings(result, dates=True), caption, height, keep_height=True)


def _answer(figures: dict, rival: str) -> str:
    text = f"Of the evolved fish, {arrival_text(figures['network'])}."
    if OPTIMAL in figures:
        ratio = figures["network"]["over_optimum"]
        slower = (
            f"; the typical evolved fish takes {ratio:.2f} times as long as it would there" if ratio else ""
        )
        text += f" On the optimal route, {arrival_text(figures[OPTIMAL])}{slower}."
    return f"{text} The strongest simple rival is {RIVALS[rival]}: {arrival_text(figures[rival])}."


def _overview(result: Comparison, *measures: str) -> pd.DataFrame:
    parallel = f"{abs(result.latitude):g}°{'S' if result.latitude < 0 else 'N'}"
    columns = {
        "arrived": ("Arrived (%)", 100, ".1f"),
        "median_days": ("Median days", 1, ".1f"),
        "over_optimum": ("Times the optimum", 1, ".2f"),
        "near_optimum": (f"Within {NEAR - 1:.0%} of it (%)", 100, ".0f"),
        "crossed": (f"Crossed {parallel} (%)", 100, ".1f"),
        "mean_temperature": ("Temperature (°C)", 1, ".1f"),
        "energy_j": ("Energy (kJ)", 1e-3, ".3g"),
    }
    table = {"Behaviour": result.behaviours["behaviour"].tolist()}
    for key, (title, scale, spec) in columns.items():
        if key in measures and key in result.behaviours:
            values = result.behaviours[[key, f"{key}_low", f"{key}_high"]].to_numpy() * scale
            table[title] = [_with_interval(mean, low, high, spec) for mean, low, high in values]
    return pd.DataFrame(table)


def _with_interval(value: float, low: float, high: float, spec: str) -> str:
    interval = f" ({low:{spec}}\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}{high:{spec}})"
    plain = np.isnan(low) or format(low, spec) == format(high, spec)
    return "–" if np.isnan(value) else format(value, spec) + ("" if plain else interval)


def _routes(result: Comparison) -> go.Figure:
    routes = result.routes
    places = landmarks(result.world)
    chart = sea_map(
        result.world,
        np.r_[routes["lon"].values.ravel(), places[:, 0]],
        np.r_[routes["lat"].values.ravel(), places[:, 1]],
    )
    # The straight swimmer goes first, or its tangles would hide the rest.
    names = sorted(result.behaviours["behaviour"], key=lambda name: name != "straight")
    first = len(chart.figure.data)
    for name in names:
        own = routes.isel(trajectory=routes["behaviour"].values == name)
        style = {"line": {"color": _KINDS[name][0], "width": 1.2}, "opacity": 0.75}
        chart.lines(
            own["lon"].values,
            own["lat"].values,
            name=name,
            visible=name in (*_ALWAYS_DRAWN, "network"),
            **style,
        )
    traces = list(range(first, first + len(names)))
    buttons = [
        {
            "label": name,
            "method": "restyle",
            "args": [{"visible": [n in (*_ALWAYS_DRAWN, name) for n in names]}, traces],
        }
        for name in names
    ]
    menu = {"buttons": buttons, "active": names.index("network"), "bgcolor": "white"}
    return chart.figure.update_layout(updatemenus=[menu | {"x": 0.5, "xanchor": "center", "y": 0.99}])


def _closeness(result: Comparison) -> go.Figure:
    figure = new_chart()
    ratios = np.linspace(0.9, 2, 221)
    possible = result.fish[result.fish["optimal_days"].notna() & (result.fish["behaviour"] != OPTIMAL)]
    for name, fish in possible.groupby("behaviour", sort=False):
        if fish["over_optimum"].isna().all():
            continue
        share = np.searchsorted(np.sort(fish["over_optimum"]), ratios, side="right") / len(fish)
        figure.add_scatter(x=ratios, y=share, name=name, mode="lines", line_color=_KINDS[str(name)][0])
    figure.add_vline(1, line={"color": _BLACK, "width": 1, "dash": "dot"})
    figure.update_xaxes(title="Days under way, over the optimum's")
    return figure.update_yaxes(title="Fish that arrive this soon", tickformat=".0%", range=[-0.02, 1.02])


def _landings(result: Comparison, dates: bool) -> go.Figure:
    table = result.landings
    table = table[table.groupby("behaviour")["arrived"].transform("sum") > 0]
    names = table["behaviour"].unique()
    sectors = [label(sector) for sector in table["sector"].unique()]
    share, day = (table[key].to_numpy().reshape(len(names), -1) for key in ("arrived", "median_day"))
    day = np.where(share >= _FEWEST_SHOWN, day, np.nan)
    start = pd.Timestamp(result.world.clock.start)
    if dates:
        text = [
            ["" if np.isnan(d) else f"{start + pd.Timedelta(days=d):%d<br>%b}" for d in row] for row in day
        ]
    else:
        text = [[f"{s:.0%}" if s >= 0.005 else "<1%" if s else "" for s in row] for row in share]
    figure = new_chart(
        go.Heatmap(
            z=day if dates else share,
            x=sectors,
            y=names,
            text=text,
            texttemplate="%{text}",
            xgap=2,
            ygap=2,
        )
    )
    scale = [[0, "#FFF3DC"], [1, _ORANGE]] if dates else [[0, "#F6F8FA"], [1, _SKY]]
    figure.update_traces(colorscale=scale, showscale=False, hoverinfo="x+y+text")
    figure.update_xaxes(type="category", showgrid=False)
    return figure.update_yaxes(autorange="reversed", showgrid=False)


def _methods(result: Comparison) -> str:
    scenario = result.world.scenario
    summary = result.summary()
    solver = result.solver
    text = (
        f"We swam {summary['fish']:,} fish under each behaviour with migrata, in steps of "
        f"{scenario.time.step / 3600:g} h. {dispersion_sentence(scenario.transport)} "
        "All behaviours had the same starts, sizes, speeds and random displacements, none of which had been "
        f"used in evolution. For each of {len(result.seeds)} seeds, networks and fish were made anew. "
        "Intervals are Student's over seeds, and for shares no narrower than Wilson's (1927). "
    )
    text += f"The fish were scored on {result.scored_on}. "
    if result.schooling:
        text += " ".join(steering_sentences(result.world, SCHOOL))
        text += " Schools and lone fish were compared seed by seed. All other behaviours swam alone. "
    if result.held_out:
        text += "Intervals of arrival and days also cover the spread between dates. "
    return text + (solver_sentences(solver) if "error" in solver else "")
