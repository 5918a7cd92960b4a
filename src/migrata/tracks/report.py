"""The report page of `migrata tracks describe`."""

import colorsys
import re
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import shapely

from migrata.report import COLOURS, Map, Page, label, new_chart, new_panels, page_of
from migrata.tracks import groups, leadership, movement
from migrata.tracks.arena_chart import ArenaChart
from migrata.tracks.corridors import LEVELS, Corridors
from migrata.tracks.describe import Description, figure
from migrata.tracks.flocking import FLIGHT_COLUMNS
from migrata.tracks.table import REASONS

MAP_TRACKS, MAP_POINTS, LEGEND_ANIMALS = 200, 60_000, 20
_MAP_LOOPS = 2000
_CHARTED_STEPS = 200_000
_CHANCE = {"neighbour_distance_m": "neighbour_distance_chance_m", "polarisation": "polarisation_chance"}
_HEADINGS = {
    "median_interval_s": "interval, s",
    "median_step_m": "step, m",
    "moving_speed_m_s": "moving speed, m/s",
    "share_moving": "share moving",
    "median_abs_turn_deg": "turn, °",
    "path_km": "path, km",
    "beeline_km": "beeline, km",
    "neighbour_distance_m": "neighbour, m",
    "neighbour_distance_chance_m": "by chance, m",
    "polarisation_chance": "by chance",
    "lead_s": "greatest lead, s",
    "lead_chance_s": "by chance, s",
}


@page_of.register
def _(found: Description) -> Page:
    page = found.page("Tracks")
    steps = _plain(found, found.steps.iloc[:: 1 + len(found.steps) // _CHARTED_STEPS])
    _headlines(page, found, steps[steps["moving"]])
    areas = " and ".join(figure(found.corridor_area(level)) for level in LEVELS)
    caption = _in_units(found, f"Shaded corridors hold 50% and 95% of the fixes, in {areas} km².")
    if len(found.animals) > MAP_TRACKS:
        caption += f" {MAP_TRACKS} of {len(found.animals):,} tracks are drawn."
    page.section("Where they went")
    page.figure(_map(found), caption, 620)
    page.section("How they moved")
    if steps["step_m"].count():
        page.figure(_distributions(found, steps), "All steps but the top 1%. Right turns are positive.", 300)
    animals = _plain(found, found.animals).drop(columns=["start", "duration_s", "median_speed_m_s"])
    page.table(_readable(found, animals), "The interval, step, speed and turn are medians.")
    if len(found.flock):
        page.section("How they kept together")
        caption = "Polarisation is 1 when all head the same way. Dotted lines are what chance gives."
        flights = _plain(found, found.flights)
        if len(flights) > len(COLOURS):
            caption += f" The first {len(COLOURS)} of {len(flights)} flights are drawn."
        page.figure(_flock(found, _plain(found, found.flock), flights), caption, 440)
        flights = flights.drop(columns="pair_distance_m")
        flights["together"] = flights["together"].map({True: "yes", False: "no"})
        page.table(_readable(found, flights), "Medians over animals and time.")
    if len(found.pairs):
        caption = (
            "Mean time by which each animal turns before its mates, with its standard error over periods. "
            "By chance, the first in rank may lead by as much as the dotted line."
        )
        if found.leaders["flight"].nunique() > len(COLOURS):
            caption += f" The first {len(COLOURS)} flights are drawn."
        page.figure(_leaders(_plain(found, found.leaders), found.units.time), caption)
    page.section("Rows read")
    rows = [("kept", len(found.steps))] + [(REASONS[why], n) for why, n in found.tracks.dropped.items() if n]
    page.table(pd.DataFrame(rows, columns=["rows", "count"]), formats={"count": ","})
    page.methods(_methods(found))
    return page


def _headlines(page: Page, found: Description, steps: pd.DataFrame) -> None:
    summary = found.medians
    for name, key, unit in (
        ("step", "step_m", found.units.length),
        ("speed", "speed_m_s", found.units.speed),
    ):
        if len(steps):
            low, high = map(figure, steps[key].quantile([0.25, 0.75]))
            value = f"{figure(summary[f'moving_{key}'])} {unit}"
            page.headline(f"Median {name} on the move", value, f"half lie between {low} and {high}")
    if np.isfinite(summary["median_sinuosity"]):
        page.headline("Median sinuosity", figure(summary["median_sinuosity"]), "path length over beeline")
    if found.animals["loops"].count():
        page.headline(
            "Loops", f"{len(found.loops):,}", f"full turns within {found.loop_seconds:g} {found.units.time}"
        )
    if found.flights["polarisation"].count():
        observed, chance = found.flights[["polarisation", "polarisation_chance"]].median()
        page.headline("Polarisation", f"{observed:.2f}", f"{chance:.2f} with random headings")


def _methods(found: Description) -> str:
    units = found.units
    kind, plane = (
        ("straight lines", "") if found.tracks.arena else ("WGS84 geodesics", " in an equal-area projection")
    )
    sentences = [
        f"Steps are {kind} between successive fixes of one animal on one flight.",
        "An animal is on the move while it makes good over an eighth of the speed at which half of all the "
        "distance is covered.",
        "Of fixes at one time, the one with the best Argos class or least error was kept, or else the first.",
    ]
    if limit := found.settings.get("max_speed"):
        sentences.append(f"Fixes were removed, worst first, until no step exceeded {limit:g} {units.speed}.")
    elif not (found.settings.get("keep_outliers") or found.tracks.arena):
        sentences.append(
            "Fixes that left their track much faster than the animals ever travelled were removed."
        )
    sentences += [
        "Sinuosity is path length over the distance from first fix to last.",
        f"A loop is a turn of 360° to one side within {found.loop_seconds:g} {units.time}, at "
        f"{figure(movement.loop_speed(found.travel_speed))} {units.speed} or more and with no reversal of "
        f"{movement.LOOP_REVERSAL:g}°.",
        "Corridors are contours of a Gaussian kernel density of the fixes (bandwidth "
        f"{found.distance(found.corridors.bandwidth)}){plane}.",
    ]
    if len(found.flock):
        sentences.append(
            "Neighbour distance and polarisation use positions interpolated to shared instants. Chance is "
            f"random headings for polarisation, and up to {groups.SHIFTS} shifts of each track in time for "
            "neighbour distance."
        )
    if len(found.pairs):
        sentences.append(
            "Leadership is the delay that maximises the directional correlation of a pair (Nagy et al. 2010) "
            f"within {found.distance(found.column(found.flights, 'pair_distance_m').median())} of each "
            f"other. It was tested by shuffling the animals within each of {leadership.PERIODS} periods."
        )
    return " ".join(sentences)


def _plain(found: Description, table: pd.DataFrame) -> pd.DataFrame:
    """A table under the names that it would have in metres and seconds."""
    names = [*_HEADINGS, *FLIGHT_COLUMNS, "seconds", "step_m", "step_s", "speed_m_s", "median_speed_m_s"]
    return table.rename(columns={found.named(name): name for name in [*names, "duration_s", "lead_error_s"]})


def _in_units(found: Description, text: str) -> str:
    if arena := found.tracks.arena:
        units = {"m/s": arena.speed, "km": arena.length, "m": arena.length, "s": arena.time}
        return re.sub(r"(?<= )(?:m/s|k?m|s)(?=$|²)", lambda unit: units[unit[0]], text)
    return text


def _readable(found: Description, table: pd.DataFrame) -> pd.DataFrame:
    table = table.drop(columns="flight") if table["flight"].eq("").all() else table
    return table.dropna(axis=1, how="all").rename(
        columns={name: _in_units(found, text) for name, text in _HEADINGS.items()}
    )


def _colours(count: int) -> list[str]:
    """The palette or, for more animals than it has, hues a golden angle apart."""
    if count <= len(COLOURS):
        return list(COLOURS[:count])
    shades = (colorsys.hls_to_rgb(0.58 + 0.382 * n, (0.3, 0.55, 0.42)[n % 3], 0.75) for n in range(count))
    return ["#" + "".join(f"{round(255 * part):02x}" for part in shade) for shade in shades]


def _draw_corridors(chart: Map, corridors: Corridors) -> None:
    for level in reversed(LEVELS):
        # Holes wind against their shells, and so stay unfilled when all rings are one path.
        rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(corridors.outline(level))))
        points = [shapely.get_coordinates(ring) for ring in rings]
        path = np.concatenate([np.vstack([ring, points[0][:1]]) for ring in points])
        style = {
            "fill": "toself",
            "fillcolor": f"rgba(90,100,110,{0.55 - 0.4 * level:.2f})",
            "line": {"width": 0},
        }
        chart.lines(path[:, 0], path[:, 1], name=f"{level:.0%} corridor", hoverinfo="skip", **style)


def _map(found: Description) -> go.Figure:
    fixes, bounds = found.tracks.fixes, found.tracks.bounds
    points = fixes[found.tracks.axes].to_numpy()
    lon, lat = points[:: 1 + len(points) // MAP_POINTS].T
    chart = ArenaChart(found.tracks.arena) if found.tracks.arena else Map(lon, lat, margin=0.12)
    if not found.synthetic:
        chart.add_land()
    _draw_corridors(chart, found.corridors)
    shown = found.animals.iloc[np.unique(np.linspace(0, len(found.animals) - 1, MAP_TRACKS).astype(int))]
    stride = 1 + shown["fixes"].sum() // MAP_POINTS
    animals = shown.groupby("animal", observed=True)
    for (name, own), colour in zip(animals, _colours(len(animals)), strict=True):
        parts = [
            np.vstack([points[bounds[i] : bounds[i + 1] : stride], points[bounds[i + 1] - 1], [np.nan] * 2])
            for i in own.index
        ]
        lon, lat = np.concatenate(parts).T
        line = {"width": 1.2, "color": colour}
        chart.lines(lon, lat, name=label(name), line=line, showlegend=len(animals) <= LEGEND_ANIMALS)
    marker = {"color": "white", "size": 7, "line": {"color": "#222", "width": 1.5}}
    chart.points(*points[bounds[shown.index]].T, name="start", marker=marker)
    if len(found.loops):
        marker = {"color": "#222", "size": 5, "symbol": "x"}
        chart.points(
            *found.loops[found.tracks.axes].to_numpy()[:: 1 + len(found.loops) // _MAP_LOOPS].T,
            name="loop",
            marker=marker,
        )
    return chart.figure


def _distributions(found: Description, steps: pd.DataFrame) -> go.Figure:
    chart = new_panels(cols=3, shared_yaxes=True, horizontal_spacing=0.04)
    titles = {"step_m": "Step, m", "speed_m_s": "Speed, m/s", "turn_deg": "Turn, °"}
    for column, (name, title) in enumerate(titles.items(), start=1):
        title = _in_units(found, title)
        values = steps[name].dropna()
        if len(values):
            top = values.abs().quantile(0.99, interpolation="higher") or 1
            counts, edges = np.histogram(values, 40, (-top * (name == "turn_deg"), top))
            bar = go.Bar(
                x=(edges[1:] + edges[:-1]) / 2,
                y=counts / len(values),
                marker_color=COLOURS[0],
                name=title,
            )
            chart.add_trace(bar, row=1, col=column)
        chart.update_xaxes(title=title, tickangle=0, nticks=4, row=1, col=column)
    chart.update_yaxes(tickformat=".0%")
    return chart.update_layout(showlegend=False, bargap=0, yaxis_title="Share of steps")


def _flock(found: Description, flock: pd.DataFrame, medians: pd.DataFrame) -> go.Figure:
    chart = new_panels(rows=2, shared_xaxes=True, vertical_spacing=0.06)
    flights = list(flock.groupby("flight", sort=False))[: len(COLOURS)]
    longest = max(np.ptp(rows["seconds"]) for _, rows in flights)
    unit, size = ("Minutes", 60) if longest < 2e4 else ("Hours", 3600) if longest < 3e5 else ("Days", 86400)
    if found.units.time != "s":
        unit, size = "Frames", 1
    for colour, (name, rows) in zip(COLOURS, flights, strict=False):
        rows = rows.drop(columns="flight").assign(seconds=rows["seconds"] - rows["seconds"].min())
        binned = rows.groupby(np.arange(len(rows)) // (1 + len(rows) // 300)).median()
        for row, column in enumerate(_CHANCE, start=1):
            style = {"line": {"color": colour, "width": 1.3}, "showlegend": row == 1 and len(flights) > 1}
            line = go.Scatter(
                x=binned["seconds"] / size, y=binned[column], name=label(name), mode="lines", **style
            )
            chart.add_trace(line, row=row, col=1)
            chance = medians.set_index("flight").loc[name, _CHANCE[column]]
            ends = binned["seconds"].iloc[[0, -1]] / size
            dotted = {"line": {"color": colour, "width": 1, "dash": "dot"}, "showlegend": False}
            chart.add_scatter(row=row, col=1, x=ends, y=[chance] * 2, name="chance", mode="lines", **dotted)
    chart.update_yaxes(title=f"Neighbour, {found.units.length}", type="log", dtick=1, row=1)
    chart.update_yaxes(title="Polarisation", range=[0, 1.05], row=2)
    return chart.update_xaxes(title=f"{unit} from the start", row=2)


def _leaders(leaders: pd.DataFrame, unit: str) -> go.Figure:
    chart = new_chart()
    flights = leaders.groupby("flight", sort=False)
    for colour, (flight, rows) in zip(COLOURS, flights, strict=False):
        errors = {"array": rows["lead_error_s"], "thickness": 1, "width": 0, "color": colour}
        style: dict[str, Any] = {"mode": "markers", "marker_color": colour, "showlegend": len(flights) > 1}
        chart.add_scatter(
            x=rows["animal"].map(label), y=rows["lead_s"], error_y=errors, name=label(flight), **style
        )
        if np.isfinite(chance := rows["lead_chance_s"].iloc[0]):
            chart.add_hline(chance, line={"color": colour, "width": 1, "dash": "dot"})
    order = leaders.groupby("animal")["lead_s"].mean().sort_values(ascending=False).index.map(label)
    chart.update_xaxes(type="category", categoryarray=list(order), title="Animal")
    return chart.update_layout(yaxis_title=f"Lead, {unit}", scattermode="group")
