"""The report on a best path."""

import numpy as np
import plotly.graph_objects as go

from migrata.fitness.vertical.habitat import PARTS, STAGES
from migrata.fitness.vertical.result import BestPath
from migrata.report import COLOURS, GREY, Page, new_chart, new_panels, page_of

HOUR_AXIS = {"range": [0, 24], "tickvals": [0, 6, 12, 18, 24]}
HOUR_TITLE = "Local solar hour"
_PART_COLOURS = dict(zip(PARTS, (COLOURS[2], COLOURS[1], COLOURS[0], COLOURS[3]), strict=True))


def spoken(name: str) -> str:
    return name.replace("_", " ")


@page_of.register
def path_page(best: BestPath) -> Page:
    page = best.page("The best daily vertical migration")
    for stage in best.paths:
        figures = best.describe(stage)
        shifts = best.shifts[best.shifts["stage"] == stage]
        for moment, hour in (("noon", 12), ("midnight", 0)):
            near = shifts.loc[(shifts["hour"] - hour).abs() == (shifts["hour"] - hour).abs().min(), "depth_m"]
            page.headline(
                f"{stage.capitalize() if stage in STAGES else 'Depth'} at {moment}",
                f"{figures[f'{moment}_depth_m']:.1f} m",
                f"{near.min():.1f} to {near.max():.1f} m if one weight is 20% lower or 25% higher",
            )
    draw_paths(page, best)
    page.methods(methods(best))
    return page


def draw_paths(page: Page, best: BestPath) -> None:
    page.section("The path over food and risk")
    page.figure(
        _over_habitat(best),
        "Food (top) and predation risk (bottom) by depth and hour, in the habitat's own units.",
        height=560,
    )
    for stage in best.paths:
        whose = f" of {stage}s" if stage in STAGES else ""
        page.section(f"The parts of fitness{whose}")
        unit = "Rate (per day)" if best.rates else "Fitness"
        page.figure(
            _parts(best, stage, unit), "Each part along the best path, times its weight. Costs are negative."
        )
        page.figure(
            _shifts(best, stage),
            f"The best path{whose} when one weight changes and the rest stay.",
            height=480,
        )


def methods(best: BestPath) -> str:
    settings = best.settings
    light = settings["light"]
    harmonics = settings["path"].get("harmonics")
    sky = f"the sun at latitude {light['latitude']:g} on {light['date']}" if "date" in light else "a cosine"
    form = (
        f"a Fourier series of {harmonics} harmonics, fitted by sequential quadratic programming"
        if harmonics
        else "free, and found by dynamic programming and a projected Newton method"
    )
    aim = (
        "The parts set the rates of a two-stage population, whose growth rate was maximised."
        if best.rates
        else "Fitness was their weighted sum."
    )
    return (
        "Following Kuzenkov, Morozov and Kuzenkova (2021), a path was scored by its daily means of food, "
        f"predation risk, squared vertical speed and hostile water. {aim} The habitat was "
        f"{settings['water']['kind']}, from {best.column.top:g} to {best.column.bottom:g} m, and light "
        f"followed {sky}. The path, at {best.column.steps} times a day, was {form} from several starts."
    )


def _over_habitat(best: BestPath) -> go.Figure:
    column = best.column.with_steps(96)
    depths = np.linspace(column.top, column.bottom, 80)
    food, predation, *_ = column.local(depths[:, None])
    figure = new_panels(rows=2, shared_xaxes=True, vertical_spacing=0.05)
    for row, (name, field, scale) in enumerate(
        (("Food", food, "Greens"), ("Risk", -predation, "Oranges")), 1
    ):
        bar = {"title": name, "len": 0.48, "y": 1.29 - 0.525 * row, "thickness": 12}
        shade = go.Heatmap(
            x=column.hours + 0.125,
            y=depths,
            z=field.astype(np.float32),
            colorscale=scale,
            colorbar=bar,
        )
        figure.add_trace(shade.update(name=name), row, 1)
        for stage, path in best.paths.items():
            line = {"color": "#111111", "width": 3, "dash": "dot" if stage == "juvenile" else "solid"}
            shown = row == 1 and stage in STAGES
            curve = go.Scatter(
                x=best.column.hours, y=path.depth, line=line, mode="lines", name=stage, showlegend=shown
            )
            figure.add_trace(curve, row, 1)
    margin = 0.01 * (column.bottom - column.top)
    figure.update_yaxes(
        title="Depth (m)", range=[column.bottom + margin, column.top - margin], showgrid=False
    )
    return figure.update_xaxes(showgrid=False, **HOUR_AXIS).update_xaxes(title=HOUR_TITLE, row=2)


def _parts(best: BestPath, stage: str, unit: str) -> go.Figure:
    parts = best.parts[best.parts["stage"] == stage]
    figure = new_chart()
    for part, colour in _PART_COLOURS.items():
        figure.add_scatter(x=parts["hour"], y=parts[part], name=spoken(part), mode="lines", line_color=colour)
    if not best.rates:
        total = parts[list(PARTS)].sum(axis=1)
        figure.add_scatter(
            x=parts["hour"], y=total, name="sum", mode="lines", line={"color": GREY, "dash": "dot"}
        )
    return figure.update_xaxes(title=HOUR_TITLE, **HOUR_AXIS).update_yaxes(title=unit)


def _shifts(best: BestPath, stage: str) -> go.Figure:
    titles = [spoken(part) for part in PARTS]
    figure = new_panels(
        2, 2, shared_xaxes=True, shared_yaxes="all", subplot_titles=titles, vertical_spacing=0.12
    )
    shifts = best.shifts[best.shifts["stage"] == stage]
    for index, part in enumerate(PARTS):
        curves = {
            f"× {factor:g}": rows["depth_m"]
            for factor, rows in shifts[shifts["weight"] == part].groupby("factor")
        }
        curves["as given"] = best.paths[stage].depth
        looks = (
            {"color": COLOURS[0]},
            {"color": COLOURS[1]},
            {"color": "#111111", "width": 1.2, "dash": "dot"},
        )
        for (name, depth), line in zip(curves.items(), looks, strict=True):
            curve = go.Scatter(
                x=best.column.hours, y=depth, name=name, legendgroup=name, mode="lines", line=line
            )
            figure.add_trace(curve.update(showlegend=index == 0), index // 2 + 1, index % 2 + 1)
    figure.update_xaxes(**HOUR_AXIS).update_xaxes(title=HOUR_TITLE, row=2)
    figure.update_yaxes(autorange="reversed").update_yaxes(title="Depth (m)", col=1)
    return figure.update_layout(legend_y=1.08)
