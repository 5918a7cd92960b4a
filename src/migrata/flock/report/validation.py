"""The report pages of `migrata flock validate` and of the demonstration."""

import numpy as np
import plotly.graph_objects as go

from migrata.core import geometry
from migrata.flock.demo import Demonstration
from migrata.flock.report.simulation import MODEL, map_with_loft
from migrata.flock.validation import measures
from migrata.flock.validation.measures import Habits
from migrata.flock.validation.models import CALIBRATED, KEEP_GOING, MODELS, RANDOM
from migrata.flock.validation.result import OBSERVED, Validation
from migrata.report import COLOURS, Page, new_panels, page_of
from migrata.tracks.arena import Arena
from migrata.tracks.describe import figure

COLOUR = dict(zip(MODELS, COLOURS, strict=False)) | {OBSERVED: "#222222"}
FRAMES = 150
_HABITS = {
    "step_m": "step, m",
    "abs_turn_deg": "turn, °",
    "neighbour_m": "neighbour, m",
    "sinuosity": "sinuosity",
    "loops_per_bird": "loops a bird",
    "share_home": "home",
}
_DISTANCES = {
    "step_distance_m": "steps, m",
    "turn_distance_deg": "turns, °",
    "neighbour_factor": "neighbour, ×",
    "sinuosity_factor": "sinuosity, ×",
    "corridor_overlap": "corridor overlap",
}
_METHODS = (
    f"{MODEL} Every {measures.FORECAST_EVERY:g} s of the held-out flights, each model was restarted from "
    f"the observed state, and the mean of {2 * measures.FORECAST_PAIRS} runs was its forecast. Intervals "
    "are from a bootstrap of flights, then of minutes within them. Each model also flew freely from the "
    "release. The random walk draws its steps and turns independently from those of the calibration "
    "flights, and the straight flight has their mean speed."
)


@page_of.register
def page(found: Validation) -> Page:
    report = found.page("Flock validation", f"{found.basis} {found.standing()} {found.in_free_flight()}")
    errors = found.errors.set_index(["model", "seconds_ahead"])
    for seconds, row in errors.loc[CALIBRATED].iterrows():
        interval = f"95%: {figure(row['low'])} to {figure(row['high'])}; " if np.isfinite(row["low"]) else ""
        null = f"keep going: {figure(errors.loc[(KEEP_GOING, seconds), 'error_m'])} m"
        report.headline(f"Error {seconds} s ahead", f"{figure(row['error_m'])} m", interval + null)
    _show_flight_and_errors(report, found)
    report.section(
        "Habits in free flight",
        "Each model flew from the release with no correction. 'Drawn genes' took one replicate's genes in "
        "each run.",
    )
    table = found.comparison
    formats = dict.fromkeys([*_HABITS.values(), *_DISTANCES.values()], ".2f") | {"home": ".0%"}
    report.table(
        table[list(_HABITS)].rename(columns=_HABITS).reset_index(),
        "Medians over runs (means for loops), averaged over flights.",
        formats,
    )
    caption = (
        "Distance from the real flights: Wasserstein distances for steps and turns (0 is a match), typical "
        "factors for neighbour distance and sinuosity through time (1 is a match), and overlap of "
        "corridors (1 is a match)."
    )
    report.table(
        table.drop(OBSERVED)[list(_DISTANCES)].rename(columns=_DISTANCES).reset_index(), caption, formats
    )
    report.figure(_habits(found), f"One run of each random model on {found.examples[OBSERVED].name}.", 560)
    report.section("Which terms earn their place")
    terms = found.terms.assign(earns_place=np.where(found.terms["earns_place"], "yes", "no"))
    terms = terms.set_axis(["term", "loss", "standard error", "earns its place"], axis=1)
    caption = (
        "The score lost on these flights when one term is turned off, and the others are left as fitted."
    )
    report.table(terms, caption, {"loss": ".4f", "standard error": ".4f"})
    report.methods(_METHODS)
    return report


@page_of.register
def demonstration_page(found: Demonstration) -> Page:
    report = found.page("Flock demonstration", f"{found.verdict} {found.validation.standing()}")
    for gene, row in found.recovery.iterrows():
        value, interval = found.calibration.stated(gene)
        report.headline(gene.capitalize(), value, f"true {row['true']:g}; {interval}")
    report.section(
        "Recovery", "Full reports are in the folders simulate, calibrate and validate beside this page."
    )
    table = found.recovery.reset_index().rename(columns=lambda name: name.replace("_", " "))
    formats = {"default": ".1f", "paper": ".1f", "default error": "+.0%", "paper error": "+.0%"}
    report.table(table, "Turns are in degrees a second, and speed in m/s.", formats)
    _show_flight_and_errors(report, found.validation)
    report.methods(f"Four flights were simulated. Two were fitted, and two held out. {_METHODS}")
    return report


def _show_flight_and_errors(report: Page, found: Validation) -> None:
    report.section("Observed and simulated birds")
    caption = (
        f"Press Play: {found.examples[OBSERVED].name}, and the first run of each model from the same release."
    )
    report.figure(_animation(found), caption, 660)
    report.section("Position error")
    report.figure(_errors(found), "Mean distance between a bird and its forecast, with 95% intervals.", 340)


def _errors(found: Validation) -> go.Figure:
    horizons = list(found.errors["seconds_ahead"].unique())
    chart = new_panels(cols=len(horizons), horizontal_spacing=0.08)
    for row in found.errors.itertuples():
        column = horizons.index(row.seconds_ahead) + 1
        spread = {"array": [row.high - row.error_m], "arrayminus": [row.error_m - row.low], "thickness": 1}
        style = {"marker_color": COLOUR[row.model], "legendgroup": row.model, "showlegend": column == 1}
        chart.add_bar(
            x=[row.model], y=[row.error_m], error_y=spread, name=row.model, row=1, col=column, **style
        )
        chart.update_xaxes(title=f"{row.seconds_ahead} s ahead", showticklabels=False, col=column)
    return chart.update_layout(yaxis_title="Error, m")


def _habits(found: Validation) -> go.Figure:
    chart = new_panels(rows=2, cols=2, horizontal_spacing=0.16, vertical_spacing=0.18)
    shares = np.linspace(0.01, 0.99, 99)
    for name in (OBSERVED, *RANDOM):
        habits = Habits.of(found.examples[name], found.world)
        style = {
            "mode": "lines",
            "name": name,
            "legendgroup": name,
            "line": {"color": COLOUR[name], "width": 1.6},
        }
        for place, values in enumerate((habits.steps, habits.turns, habits.neighbours)):
            cell = {"row": place // 2 + 1, "col": place % 2 + 1}
            if len(values):
                chart.add_scatter(x=np.quantile(values, shares), y=shares, showlegend=False, **style, **cell)
            chart.update_xaxes(title=("Step, m", "Turn, °", "Nearest neighbour, m")[place], **cell)
            chart.update_yaxes(title="Share below", **cell)
        chart.add_scatter(x=habits.sinuosity.index / 60, y=habits.sinuosity, row=2, col=2, **style)
    chart.update_xaxes(type="log", dtick=1, row=2, col=1).update_xaxes(title="Minutes", row=2, col=2)
    return chart.update_yaxes(title="Sinuosity", type="log", dtick="D2", row=2, col=2)


def _animation(found: Validation) -> go.Figure:
    flights = {name: found.examples[name] for name in (OBSERVED, *MODELS[:2])}
    routes = {name: flight.routes(found.projection) for name, flight in flights.items()}
    chart = map_with_loft(
        np.vstack([routes[OBSERVED], routes[CALIBRATED]]),
        found.settings["loft"],
        isinstance(found.projection, Arena),
    )
    for name, route in routes.items():
        line = {"color": COLOUR[name], "width": 1.4 if name == OBSERVED else 0.7}
        chart.lines(*route.T, name=name, legendgroup=name, showlegend=False, line=line, opacity=0.7)

    def birds(instant: int) -> list[go.Scatter]:
        traces = []
        for name, flight in flights.items():
            xy = flight.positions[instant : instant + 1].reshape(-1, 2)
            lon, lat = geometry.unproject(found.projection, xy if len(xy) else [[np.nan, np.nan]]).T
            marker = {"color": COLOUR[name], "size": 9, "line": {"color": "white", "width": 1}}
            traces.append(chart.trace(lon, lat, mode="markers", name=name, legendgroup=name, marker=marker))
        return traces

    step = flights[OBSERVED].step
    moving = (len(chart.figure.data) + np.arange(len(flights))).tolist()
    length = max(len(flights[name].positions) for name in (OBSERVED, CALIBRATED))
    instants = range(1, length, max(round(1 / step), length // FRAMES, 1))
    chart.figure.add_traces(birds(1))
    chart.figure.frames = [
        {"data": birds(at), "traces": moving, "name": f"{at * step:.0f}"} for at in instants
    ]
    still = {"mode": "immediate", "frame": {"duration": 0, "redraw": False}, "transition": {"duration": 0}}
    playing = still | {"frame": {"duration": 90, "redraw": False}, "fromcurrent": True}
    buttons = [
        {"label": "Play", "method": "animate", "args": [None, playing]},
        {"label": "Pause", "method": "animate", "args": [[None], still]},
    ]
    stops = [
        {"label": f["name"], "method": "animate", "args": [[f["name"]], still]} for f in chart.figure.frames
    ]
    below = {"x": 0, "y": 0, "xanchor": "left", "yanchor": "top"}
    clock = {"suffix": " s", "xanchor": "right", "font": {"color": "#1D2730"}}
    slider = {
        "steps": stops,
        "currentvalue": clock,
        "ticklen": 0,
        "minorticklen": 0,
        "font": {"color": "white"},
    }
    return chart.figure.update_layout(
        updatemenus=[
            {"type": "buttons", "direction": "right", "buttons": buttons, "pad": {"t": 50}, **below}
        ],
        sliders=[slider | {"pad": {"t": 66}, **below}],
    )
