"""A report's chart, drawn again in Matplotlib for a paper."""

import base64
import io
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib
import matplotlib.dates
import numpy as np
import plotly.graph_objects as go
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, MultipleLocator, NullLocator
from matplotlib.transforms import blended_transform_factory
from PIL import Image

from migrata.core.errors import InputError, suggestion
from migrata.report.marks import POINTS, Canvas, Scale, line_style, percent_tick, plain, rgba
from migrata.report.page import Picture

WIDTH = 7.0  # inches: two columns of a journal
_LETTER = 4.4  # points across, at a size of 8
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.frameon": False,
}


def draw(
    picture: Picture, new_figure: Callable[..., Figure], synthetic: bool, layer: str | None = None
) -> Figure:
    """Draw a chart's visible traces, as they are after choosing `layer` in its menu."""
    chart = picture.chart if layer is None else _with_layer(picture.chart, layer)
    layout = chart.layout.to_plotly_json()
    traces = [trace.to_plotly_json() for trace in chart.data if trace.visible in (None, True)]
    with matplotlib.rc_context(_STYLE):
        figure = new_figure(figsize=(WIDTH, _height(layout, picture.height)), dpi=150, layout="constrained")
        panels = _panels(figure, layout, traces)
        scales = {
            name: Scale(_axis(layout, name), _values_on(name, traces)) for pair in panels for name in pair
        }
        canvas = Canvas(figure, layout)
        for (x, y), axes in panels.items():
            own = [trace for trace in traces if _axes_of(trace) == (x, y)]
            canvas.draw(axes, own, scales[x], scales[y])
        for image in layout.get("images", ()):
            _image(panels["x", "y"], image)
        for part in (*layout.get("shapes", ()), *layout.get("annotations", ())):
            _decoration(figure, panels, scales, part)
        for (x, y), axes in panels.items():
            _style_axis(axes, "x", _axis(layout, x), scales[x])
            _style_axis(axes, "y", _axis(layout, y), scales[y])
            if any(
                x == pair[0] and other.get_position().y0 < axes.get_position().y0
                for pair, other in panels.items()
            ):
                axes.set_xlabel("")
                axes.tick_params(labelbottom=False)
        canvas.finish()
        if synthetic:
            figure.suptitle("Synthetic data", x=0.995, ha="right", fontsize=7, color="#9A6700")
    return figure


def as_png(picture: Picture, synthetic: bool) -> str:
    """In base64."""
    stream = io.BytesIO()
    draw(picture, Figure, synthetic).savefig(stream, format="png", dpi=110)
    return base64.b64encode(stream.getvalue()).decode()


def _height(layout: Mapping[str, Any], pixels: int) -> float:
    """In inches. A map's follows from its frame."""
    x, y = (_axis(layout, name) for name in "xy")
    if "scaleanchor" in y and "range" in x and "range" in y:
        return min(0.82 * WIDTH * np.ptp(y["range"]) / np.ptp(x["range"]), 5.5) + 0.8
    return pixels / 125 + 0.3


def _with_layer(chart: go.Figure, layer: str) -> go.Figure:
    """A copy with the changes that a button of its menu makes, or a stop of its slider."""
    controls = [
        button for menu in chart.layout.updatemenus for button in menu.buttons if button.method == "restyle"
    ]
    controls += [step for slider in chart.layout.sliders for step in slider.steps]
    menu = {plain(control.label): control for control in controls}
    if layer not in menu:
        raise InputError(
            f"There is no layer '{layer}'. {suggestion(layer, menu) if menu else 'This chart has none.'}"
        )
    chosen = go.Figure(chart.data, chart.layout)
    if menu[layer].method == "restyle":
        chosen.plotly_restyle(*menu[layer].args)
        return chosen
    frames = {frame.name: frame for frame in chart.frames}
    last = frames[menu[layer].args[0][0]]
    for frame in (frames.get(last.baseframe, last), last):
        chosen.update_layout(frame.layout.to_plotly_json())
        for number, trace in zip(frame.traces or (), frame.data, strict=True):
            chosen.data[number].update(trace.to_plotly_json())
    return chosen


def _axes_of(trace: Mapping[str, Any]) -> tuple[str, str]:
    across, up = (re.sub(r"^(.)1$", r"\1", trace.get(f"{side}axis", side)) for side in "xy")
    return across, up


def _axis(layout: Mapping[str, Any], name: str) -> dict[str, Any]:
    return layout.get(f"{name[0]}axis{name[1:]}", {})


def _values_on(name: str, traces: Sequence[Mapping[str, Any]]) -> list[Any]:
    return [trace[name[0]] for trace in traces if name in _axes_of(trace) and name[0] in trace]


def _panels(
    figure: Figure, layout: Mapping[str, Any], traces: Sequence[Mapping[str, Any]]
) -> dict[tuple[str, str], Axes]:
    """Axes for each pair that the traces use, in a grid that follows their domains."""
    pairs = sorted({_axes_of(trace) for trace in traces} or {("x", "y")})
    over = [pair for pair in pairs if "overlaying" in _axis(layout, pair[1])]
    spans = {
        pair: [tuple(_axis(layout, name).get("domain", (0, 1))) for name in pair]
        for pair in pairs
        if pair not in over
    }
    columns, rows = (sorted({span[side] for span in spans.values()}, reverse=bool(side)) for side in (0, 1))
    grid = figure.add_gridspec(
        len(rows), len(columns), width_ratios=np.ptp(columns, axis=1), height_ratios=np.ptp(rows, axis=1)
    )
    panels: dict[tuple[str, str], Axes] = {}
    leaders: dict[str, Axes] = {}
    for pair, (across, down) in spans.items():
        shared = [_axis(layout, name).get("matches", name) for name in pair]
        place = grid[rows.index(down), columns.index(across)]
        panels[pair] = figure.add_subplot(place, sharex=leaders.get(shared[0]), sharey=leaders.get(shared[1]))
        leaders = dict.fromkeys(shared, panels[pair]) | leaders
        is_map = "mirror" in _axis(layout, pair[0])
        panels[pair].spines[["top", "right"]].set_visible(is_map)
    for x, y in over:
        panels[x, y] = panels[x, _axis(layout, y)["overlaying"]].twinx()
        panels[x, y].spines[["top", "right"]].set_visible(False)
    return panels


def _style_axis(axes: Axes, side: str, style: Mapping[str, Any], scale: Scale) -> None:
    axis = getattr(axes, f"{side}axis")
    is_log = style.get("type") == "log"
    if is_log:
        axes.set(**{f"{side}scale": "log"})
    limits = getattr(axes, f"get_{side}lim")()
    if is_log and max(limits) < 1000 * min(limits):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")
    if "title" in style:
        axis.set_label_text(plain(style["title"].get("text", "")))
    if scale.is_date:
        axis.set_major_locator(locator := matplotlib.dates.AutoDateLocator())
        axis.set_major_formatter(matplotlib.dates.ConciseDateFormatter(locator))
    elif style.get("tickformat", "").endswith(("%", "p")):
        axis.set_major_formatter(percent_tick)
    elif style.get("tickformat") == ",":
        axis.set_major_formatter("{x:,.10g}")
    if "tickvals" in style:
        places = scale(style["tickvals"])
        texts = style.get("ticktext", [f"{place:g}" for place in places] if is_log else None)
        axis.set_ticks(places, None if texts is None else list(map(plain, texts)))
        axis.set_minor_locator(NullLocator())
    elif scale.names:
        axis.set_ticks(range(len(scale.names)), list(map(plain, scale.names)))
    elif isinstance(style.get("dtick"), int | float) and not (is_log or scale.is_date):
        axis.set_major_locator(MultipleLocator(style["dtick"]))
    elif "nticks" in style:
        axis.set_major_locator(MaxNLocator(style["nticks"]))
    if "range" in style:
        limits = 10.0 ** np.array(style["range"]) if is_log else scale(style["range"])
    elif style.get("autorange") == "reversed":
        limits = sorted(limits, reverse=True)
    elif style.get("rangemode") == "tozero":
        limits = min(limits[0], 0), max(limits[1], 0)
    axes.set(**{f"{side}lim": tuple(limits)})
    _fit_names(axes, side, scale.names or style.get("ticktext", ()))
    if style.get("showticklabels") is False:
        axis.set_tick_params(label1On=False)
    if "overlaying" in style and "ticktext" in style:
        axis.set_tick_params(length=0)
    if "scaleanchor" in style:
        axes.set_aspect("equal")
    axis.set_visible(axis.get_visible() and style.get("visible", True))


def _fit_names(axes: Axes, side: str, names: Sequence[str]) -> None:
    """Turn and shrink the names along an axis until they do not overprint."""
    axis = getattr(axes, f"{side}axis")
    box = axes.get_window_extent()
    points = (box.width if side == "x" else box.height) * 72 / axes.figure.dpi
    room = 0.85 * points / max(len(names), 1)  # the labels and a colour bar have yet to take their share
    axis.set_tick_params(labelsize=min(8, 0.85 * room))
    if side == "x" and max(map(len, names), default=0) * _LETTER > room:
        turn: dict[str, Any] = (
            {"rotation": 35, "ha": "right"} if room > 18 else {"rotation": 90, "ha": "right", "va": "center"}
        )
        matplotlib.artist.setp(axis.get_ticklabels(), rotation_mode="anchor", **turn)


def _image(axes: Axes, image: Mapping[str, Any]) -> None:
    picture = Image.open(io.BytesIO(base64.b64decode(image["source"].partition(",")[2]))).convert("RGBA")
    extent = image["x"], image["x"] + image["sizex"], image["y"] - image["sizey"], image["y"]
    axes.imshow(picture, extent=extent, aspect="auto", zorder=0, alpha=image.get("opacity"))


def _decoration(
    figure: Figure, panels: dict[tuple[str, str], Axes], scales: dict[str, Scale], part: Mapping[str, Any]
) -> None:
    """A shape or an annotation. Each of its coordinates is in data, or a share of its panel."""
    refs = part.get("xref", "x"), part.get("yref", "y")
    if refs == ("paper", "paper") and "text" in part and len(panels) > 1:
        return _panel_title(figure, panels, part)
    named = {ref.split()[0] for ref in refs} - {"paper"}
    for (x, y), axes in [(pair, axes) for pair, axes in panels.items() if named <= set(pair)][:1]:
        in_data = [ref in scales for ref in refs]
        transform = blended_transform_factory(*(axes.transData if own else axes.transAxes for own in in_data))
        keys = ("",) if "text" in part else ("0", "1")
        across, up = (
            (scales[name] if own else np.array)([part[name[0] + key] for key in keys])
            for name, own in zip((x, y), in_data, strict=True)
        )
        if "text" in part:
            ha = part.get("xanchor", "center")
            va = part.get("yanchor", "center").replace("middle", "center")
            shift = part.get("xshift", 0) * POINTS, part.get("yshift", 0) * POINTS
            colour = rgba(part.get("font", {}).get("color", "black"))
            place: Any = across[0], up[0]
            ground = (
                {"color": rgba(part["bgcolor"]), "linewidth": 0, "pad": 1.5} if "bgcolor" in part else None
            )
            look: dict[str, Any] = {"ha": ha, "va": va, "color": colour, "bbox": ground, "zorder": 5}
            axes.annotate(plain(part["text"]), place, shift, transform, "offset points", **look)
        elif part.get("type") == "line":
            axes.plot(
                across,
                up,
                transform=transform,
                zorder=4,
                solid_capstyle="butt",
                **line_style(part.get("line", {}), "#444444"),
            )
        else:
            colour = rgba(part.get("fillcolor", "rgba(0,0,0,0)"), part.get("opacity", 1))
            axes.fill(
                across[[0, 1, 1, 0]], up[[0, 0, 1, 1]], transform=transform, color=colour, lw=0, zorder=0.5
            )


def _panel_title(figure: Figure, panels: dict[tuple[str, str], Axes], part: Mapping[str, Any]) -> None:
    if part["y"] <= 0:
        figure.supxlabel(plain(part["text"]), fontsize=8)
        return
    tops = [(axes.get_position().intervalx.mean(), axes.get_position().y1) for axes in panels.values()]
    nearest = np.hypot(*(np.array(tops) - [part["x"], part["y"]]).T).argmin()
    list(panels.values())[nearest].set_title(plain(part["text"]))
