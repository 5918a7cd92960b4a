"""Plotly's lines, markers, bars and heat maps, as Matplotlib's."""

import html
import re
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.dates
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.ticker import FuncFormatter

from migrata.report.charts import COLOURS

Style = Mapping[str, Any]
POINTS = 0.65  # to a pixel of the report, which is wider than a printed page
_DASHES = {"dot": ":", "dash": "--", "longdash": "--", "dashdot": "-.", "longdashdot": "-."}
_STEPS = {"hv": "steps-post", "vh": "steps-pre", "hvh": "steps-mid"}
_SYMBOLS = {"square": "s", "diamond": "D", "x": "X", "cross": "P", "star": "*", "triangle": "^", "line": "|"}
_MANY = 20_000  # points, beyond which a PDF or SVG holds them as a picture


def plain(text: object) -> str:
    """Plotly's text without its tags, and with no dollar that Matplotlib could take for a formula's."""
    return html.unescape(re.sub(r"<[^>]*>", "", str(text).replace("<br>", "\n"))).replace("$", r"\$")


def percent_tick(share: float, _: object = None) -> str:
    return f"{np.format_float_positional(round(share * 100, 14) + 0.0, 6, fractional=False, trim='-')}%"


def rgba(colour: str, opacity: float = 1) -> tuple[float, float, float, float]:
    """A CSS colour."""
    if colour.startswith("rgb"):
        parts = [float(part) for part in re.findall(r"[\d.]+", colour)]
        return parts[0] / 255, parts[1] / 255, parts[2] / 255, [*parts, 1][3] * opacity
    red, green, blue, alpha = to_rgba(colour)
    return red, green, blue, alpha * opacity


def line_style(line: Style, colour: str, opacity: float = 1) -> dict[str, Any]:
    return {
        "color": rgba(line.get("color", colour), opacity),
        "linewidth": line.get("width", 2) * POINTS,
        "linestyle": _DASHES.get(line.get("dash", ""), "-"),
        "drawstyle": _STEPS.get(line.get("shape", ""), "default"),
    }


class Scale:
    """Turns the values on one axis into numbers. As in Plotly, they may be dates or names."""

    def __init__(self, axis: Style, series: Sequence[Any]) -> None:
        texts = [values for values in map(_as_index, series) if _kind(values) not in ("number", "empty")]
        kind = axis.get("type") or (_kind(texts[0]) if texts else "number")
        self.is_date = kind == "date"
        self.names = list[str]()
        if kind == "category":
            named = [axis.get("categoryarray", ()), *series]
            self.names = list(dict.fromkeys(str(name) for names in named for name in names if pd.notna(name)))

    def __call__(self, values: Any) -> np.ndarray:
        index = _as_index(values)
        if self.is_date:
            return matplotlib.dates.date2num(
                pd.to_datetime(index, utc=True, format="ISO8601").tz_localize(None)
            )
        if self.names and not (_kind(index) == "number" and str(index[0]) not in self.names):
            places = pd.Index(self.names).get_indexer(index.astype(str))
            return np.where(places < 0, np.nan, places)
        return _numbers(index)


def _as_index(values: Any) -> pd.Index:
    index = pd.Index(values)
    return (index.astype(object) if index.dtype == "category" else index).infer_objects()


def _numbers(values: Any) -> np.ndarray:
    return _as_index(values).to_numpy(float, na_value=np.nan)


def _kind(values: pd.Index) -> str:
    known = values.dropna()
    if not len(known):
        return "empty"
    if re.match(r"\d{4}-\d\d-\d\d", str(known[0])):
        return "date"
    return "category" if isinstance(known[0], str) else "number"


class Canvas:
    """Draws traces, and gathers the figure's legend and colour bars."""

    def __init__(self, figure: Figure, layout: Style) -> None:
        self._figure = figure
        self._layout = layout
        self._legend: dict[str, Any] = {}
        self._bars: dict[int, tuple[ScalarMappable, Style, list[Axes]]] = {}
        self._count = 0

    def draw(self, axes: Axes, traces: Sequence[Mapping[str, Any]], across: Scale, up: Scale) -> None:
        bars = [trace for trace in traces if trace["type"] == "bar"]
        dots = [trace for trace in traces if trace["type"] == "scatter"]
        stacks: dict[float, float] = {}
        below = np.zeros(1), np.zeros(1)
        for order, trace in enumerate(traces):
            shape = (
                np.shape(trace["z"])[::-1] if "z" in trace else (len(trace.get("x", trace.get("y", ()))),) * 2
            )
            x = (
                across(trace["x"])
                if "x" in trace
                else trace.get("x0", 0) + trace.get("dx", 1) * np.arange(shape[0])
            )
            y = (
                up(trace["y"])
                if "y" in trace
                else trace.get("y0", 0) + trace.get("dy", 1) * np.arange(shape[1])
            )
            colour = COLOURS[self._count % len(COLOURS)]
            layer = 2 + trace.get("zorder", 0) + order / 1e4
            self._count += 1
            if trace["type"] == "bar":
                unit = 1 / 864e5 if (up if trace.get("orientation") == "h" else across).is_date else 1
                handle = self._bar(axes, trace, x, y, colour, _place_among(trace, bars), stacks, unit)
            elif trace["type"] == "scatter":
                if self._layout.get("scattermode") == "group" and across.names:
                    place, count = _place_among(trace, dots)
                    x = x + 0.6 * ((place + 0.5) / count - 0.5)
                handle = self._scatter(axes, trace, x, y, colour, layer, below)
                below = x, y
            else:
                handle = self._field(axes, trace, x, y)
            shown = trace.get("showlegend", len(traces) > 1 or self._layout.get("showlegend"))
            if handle is not None and shown and trace.get("name"):
                self._legend.setdefault(plain(trace["name"]), handle)

    def finish(self) -> None:
        for colours, bar, beside in self._bars.values():
            drawn = self._figure.colorbar(colours, ax=beside, shrink=0.75, aspect=28, pad=0.02)
            drawn.set_label(plain(bar.get("title", {}).get("text", "")))
            if "tickvals" in bar:
                inside = [colours.norm.vmin <= tick <= colours.norm.vmax for tick in bar["tickvals"]]
                texts = np.array(list(map(plain, bar.get("ticktext", bar["tickvals"]))))
                drawn.set_ticks(np.array(bar["tickvals"])[inside].tolist(), labels=texts[inside].tolist())
            elif bar.get("tickformat", "").endswith(("%", "p")):
                drawn.formatter = FuncFormatter(percent_tick)
        if self._legend and self._layout.get("showlegend", True):
            title = self._layout.get("legend", {}).get("title", {}).get("text")
            columns = int(np.clip(110 // (max(map(len, self._legend)) + 7), 1, 8))
            handles = list(self._legend.values())
            names = list(self._legend)
            self._figure.legend(
                handles, names, loc="outside lower center", ncols=columns, title=title and plain(title)
            )

    def _scatter(
        self, axes: Axes, trace: Style, x: np.ndarray, y: np.ndarray, colour: str, layer: float, below: Any
    ) -> Any:
        mode = trace.get("mode", "lines+markers" if len(x) < 20 else "lines")
        line = trace.get("line", {})
        marker = trace.get("marker", {})
        opacity = trace.get("opacity", 1)
        colour = next((c for c in (line.get("color"), marker.get("color")) if isinstance(c, str)), colour)
        common: dict[str, Any] = {"zorder": layer, "rasterized": len(x) > _MANY}
        look: dict[str, Any] = {"linestyle": "none"}
        handle: Any = None
        if (fill := trace.get("fill", "none")) != "none":
            shade = rgba(trace["fillcolor"], opacity) if "fillcolor" in trace else rgba(colour, opacity / 2)
            base = below if fill.startswith("tonext") else (x, 0 * y) if fill == "tozeroy" else (0 * x, y)
            ring = np.array([x, y]) if fill == "toself" else np.hstack([[x, y], np.array(base)[:, ::-1]])
            breaks = np.flatnonzero(np.isnan(ring).any(axis=0) & (fill == "toself"))
            rings = [part[np.isfinite(part).all(axis=1)] for part in np.split(ring.T, breaks)]
            axes.add_collection(PolyCollection(rings, facecolors=[shade], linewidths=0, **common))
            axes.autoscale_view()
            handle = Patch(color=shade)
        if "lines" in mode and line.get("width") != 0:
            look = line_style(line, colour, opacity)
            axes.plot(x, y, **look, **common)
            handle = handle or Line2D([], [], **look)
        _error_bars(axes, trace, x, y, colour, layer)
        if "markers" in mode:
            dots = self._markers(axes, marker, x, y, colour, opacity, common)
            handle = Line2D([], [], **look, **dots)
        if "text" in mode:
            for text, *place in zip(np.broadcast_to(np.asarray(trace["text"]), len(x)), x, y, strict=True):
                axes.annotate(plain(text), tuple(place), zorder=layer, **_text_style(trace))
        return handle

    def _markers(
        self,
        axes: Axes,
        marker: Style,
        x: np.ndarray,
        y: np.ndarray,
        colour: str,
        opacity: float,
        common: Style,
    ) -> dict[str, Any]:
        faces = self._colours(axes, marker, colour, opacity)
        symbol = marker["symbol"] if isinstance(marker.get("symbol"), str) else "circle"
        shape = _SYMBOLS.get(symbol.split("-")[0], "o")
        outline = marker.get("line", {})
        edges = faces if "open" in symbol else self._colours(axes, outline, "#444444", opacity)
        width = np.max(outline.get("width", "open" in symbol or shape == "|")) * POINTS
        faces = 0 * faces if "open" in symbol else faces
        sizes = np.atleast_1d(marker.get("size", 6)) * POINTS
        paint = {"c": edges} if shape == "|" else {"facecolors": faces, "edgecolors": edges}
        axes.scatter(x, y, sizes.astype(float) ** 2, marker=shape, linewidths=width, **paint, **common)
        if not len(faces):
            return {}
        size = np.clip(np.nanmedian(sizes), 3, 6)
        return {"marker": shape, "ms": size, "mfc": faces[0], "mec": edges[0], "mew": width}

    def _bar(
        self,
        axes: Axes,
        trace: Style,
        x: np.ndarray,
        y: np.ndarray,
        colour: str,
        among: tuple[int, int],
        stacks: dict[float, float],
        unit: float,
    ) -> Patch | None:
        lying = trace.get("orientation") == "h"
        mode = self._layout.get("barmode", "group")
        places, lengths = (y, x) if lying else (x, y)
        gaps = np.diff(np.unique(places[np.isfinite(places)]))
        room = (gaps.min() if len(gaps) else 1) * (1 - self._layout.get("bargap", 0.2))
        if mode == "group" and among[1] > 1 and len(places) > 1:
            places = places + room * ((among[0] + 0.5) / among[1] - 0.5)
            room = room / among[1]
        base = np.broadcast_to(np.asarray(trace.get("base", 0), float), len(places))
        if mode in ("stack", "relative") and "base" not in trace:
            base = np.array([stacks.get(place, 0) for place in places])
            stacks.update(zip(places, base + np.nan_to_num(lengths), strict=True))
        faces = self._colours(axes, trace.get("marker", {}), colour, trace.get("opacity", 1))
        width = np.asarray(trace["width"]) * unit if "width" in trace else room
        (axes.barh if lying else axes.bar)(places, lengths, width, base, color=faces, linewidth=0)
        x, y = (base + lengths, places) if lying else (places, base + lengths)
        _error_bars(axes, trace, x, y, "#1D2730", 3)
        return Patch(color=faces[0]) if len(faces) else None

    def _field(self, axes: Axes, trace: Style, x: np.ndarray, y: np.ndarray) -> Patch | None:
        """A heat map, or a contour around the values beyond a constraint."""
        z = np.array(pd.DataFrame(trace["z"]).to_numpy(float, na_value=np.nan))
        if trace["type"] == "contour":
            level = trace["contours"]["value"]
            shade = rgba(trace.get("fillcolor", "rgba(0,0,0,0)"))
            line = line_style(trace.get("line", {}), "black")
            if np.nanmin(z) < level < np.nanmax(z):
                axes.contourf(x, y, z, [level, np.inf], colors=[shade])
                axes.contour(x, y, z, [level], colors=[line["color"]], linewidths=line["linewidth"])
            return Patch(facecolor=shade, edgecolor=line["color"])
        style = self._layout.get(trace["coloraxis"], {}) if "coloraxis" in trace else trace
        colours = self._colour_scale(axes, style, z, shown=style.get("showscale", True))
        look: Style = {
            "cmap": colours.cmap,
            "norm": colours.norm,
            "alpha": trace.get("opacity"),
            "zorder": 0.5,
        }
        shading: Any = "gouraud" if trace.get("zsmooth") and min(z.shape) > 1 else "auto"
        axes.pcolormesh(x, y, z, shading=shading, rasterized=z.size > 400, **look)
        if "texttemplate" in trace:
            for (row, column), value in np.ndenumerate(z):
                form = re.search(r"%\{z:?(.*?)\}", trace["texttemplate"])
                text = format(value, form[1]) if form else np.asarray(trace["text"])[row, column]
                is_dark = np.isfinite(value) and np.dot(colours.to_rgba(value)[:3], [0.3, 0.6, 0.1]) < 0.5
                ink = "white" if is_dark else "black"
                axes.text(x[column], y[row], plain(text), ha="center", va="center", color=ink, size=7)
        return None

    def _colours(self, axes: Axes, marker: Style, default: str, opacity: float) -> np.ndarray:
        """RGBA by (point, channel), from one colour, from one for each point, or from values on a scale."""
        given = np.atleast_1d(np.asarray(marker.get("color", default)))
        if given.dtype.kind in "UO" and all(isinstance(colour, str) for colour in given[:1]):
            names, codes = np.unique(given.astype(str), return_inverse=True)
            colours = np.reshape([rgba(name) for name in names], (-1, 4))[codes]
        else:
            style = self._layout.get(marker["coloraxis"], {}) if "coloraxis" in marker else marker
            shown = style.get("showscale", "colorbar" in style)
            colours = self._colour_scale(axes, style, _numbers(given), shown).to_rgba(_numbers(given))
        return colours * [1, 1, 1, opacity * np.mean(marker.get("opacity", 1))]

    def _colour_scale(self, axes: Axes, style: Style, values: np.ndarray, shown: bool) -> ScalarMappable:
        known = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
        low, high = known.min(), known.max()
        if (middle := style.get("zmid", style.get("cmid"))) is not None:
            reach = max(high - middle, middle - low)
            low, high = middle - reach, middle + reach
        limits = Normalize(
            style.get("zmin", style.get("cmin", low)), style.get("zmax", style.get("cmax", high))
        )
        stops = [(place, rgba(colour)) for place, colour in style.get("colorscale", ())]
        ramp = (
            LinearSegmentedColormap.from_list("report", stops) if stops else matplotlib.colormaps["viridis"]
        )
        colours = ScalarMappable(limits, ramp.reversed() if style.get("reversescale") else ramp)
        if shown:
            self._bars.setdefault(id(style), (colours, style.get("colorbar", {}), []))[2].append(axes)
        return colours


def _text_style(trace: Style) -> dict[str, Any]:
    font = trace.get("textfont", {})
    side = trace.get("textposition", "middle center").split()[0]
    return {
        "xytext": (0, {"top": 4, "bottom": -4}.get(side, 0)),
        "textcoords": "offset points",
        "ha": "center",
        "va": {"top": "bottom", "bottom": "top"}.get(side, "center"),
        "size": font.get("size", 12) * POINTS,
        "path_effects": [withStroke(linewidth=1.5, foreground="white")] if "shadow" in font else [],
    }


def _place_among(trace: Style, traces: Sequence[Style]) -> tuple[int, int]:
    """Its place among the traces that stand side by side, and their number."""
    groups = list(dict.fromkeys(other.get("offsetgroup", id(other)) for other in traces))
    return groups.index(trace.get("offsetgroup", id(trace))), len(groups)


def _error_bars(axes: Axes, trace: Style, x: np.ndarray, y: np.ndarray, colour: str, layer: float) -> None:
    for side in "xy":
        if "array" in (bars := trace.get(f"error_{side}", {})):
            above, below = _numbers(bars["array"]), _numbers(bars.get("arrayminus", bars["array"]))
            at, middle, lines = (y, x, axes.hlines) if side == "x" else (x, y, axes.vlines)
            look = {
                "colors": [rgba(bars.get("color", colour))],
                "linewidths": bars.get("thickness", 2) * POINTS,
            }
            lines(at, middle - below, middle + above, zorder=layer, **look)
