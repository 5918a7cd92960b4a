"""Maps that need no tile server: an equal-area projection fitted to the data, a graticule and a scale."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from migrata.core import geometry
from migrata.report.charts import label, new_chart
from migrata.report.labels import place_labels

_SPACINGS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60)
_LAND, _SHORE = "rgba(205,198,180,0.6)", {"color": "#7C7666", "width": 0.7}
_INK = "#1D2730"
_TAG = {"showarrow": False, "bgcolor": "rgba(255,255,255,0.8)", "font": {"size": 12, "color": _INK}}
_HALO = "1px 0 1px white, -1px 0 1px white, 0 1px 1px white, 0 -1px 1px white"
_WIDEST_TO_SCALE = 8000  # km across; beyond it the projection stretches the corners by more than 5%
_TALLEST = 0.8  # the height of a map on a page, as a share of the page's width
_LEAST_WITH_COASTS = 30  # km across; the coasts are true to about 1 km


class Map:
    """A chart, `figure`, that frames the given positions, with x and y in kilometres."""

    def __init__(self, lon: ArrayLike, lat: ArrayLike, margin: float = 0.08) -> None:
        self._projection = geometry.local_projection(lon, lat)
        x, y = self.project(lon, lat)
        pad = max(margin * max(np.nanmax(x) - np.nanmin(x), np.nanmax(y) - np.nanmin(y)), 0.01)
        self.x_range = (float(np.nanmin(x) - pad), float(np.nanmax(x) + pad))
        self.y_range = (float(np.nanmin(y) - pad), float(np.nanmax(y) + pad))
        self.figure = new_chart()
        frame = {"showgrid": False, "zeroline": False, "constrain": "domain", "showline": True}
        frame |= {"mirror": True, "linecolor": "#8A939B"}
        self.figure.update_xaxes(range=self.x_range, **frame)
        self.figure.update_yaxes(range=self.y_range, scaleanchor="x", **frame)
        self._draw_graticule()
        self._draw_scale()

    @staticmethod
    def around(lon: ArrayLike, lat: ArrayLike) -> "Map":
        """A map of a comfortable shape, with room for names beside the positions."""
        tight = Map(lon, lat, margin=0.14)
        spans = np.ptp([tight.x_range, tight.y_range], axis=1)
        half = np.maximum(spans, [spans[1] / _TALLEST, spans[0] / 2]) / 2
        x, y = np.mean([tight.x_range, tight.y_range], axis=1)[:, None] + half[:, None] * [
            [-1, 1, 1, -1],
            [-1, -1, 1, 1],
        ]
        return Map(*tight._unproject(x, y), margin=0) if spans.max() < _WIDEST_TO_SCALE else tight

    def project(self, lon: ArrayLike, lat: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Map coordinates of positions. NaN stays NaN, and breaks a line."""
        metres = np.array(self._projection(np.asarray(lon, float), np.asarray(lat, float)))
        x, y = np.where(np.isfinite(metres), metres / 1000, np.nan).astype(np.float32)
        return x, y

    def pixels(self, across: int = 300) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Square pixels that fill the map: their x, their y, and the lon and lat of each (rows run north)."""
        size = max(np.ptp(self.x_range), np.ptp(self.y_range)) / across
        x, y = (
            np.arange(low + size / 2, max(high, low + 2 * size), size)
            for low, high in (self.x_range, self.y_range)
        )
        return x, y, *self._unproject(*np.meshgrid(x, y))

    def trace(self, lon: ArrayLike, lat: ArrayLike, **style: Any) -> go.Scatter:
        """A scatter trace of positions. Each row of 2-D input is a line of its own."""
        x, y = self.project(lon, lat)
        if x.ndim == 2:
            x, y = (np.pad(part, ((0, 0), (0, 1)), constant_values=np.nan).ravel() for part in (x, y))
        return go.Scatter(x=np.atleast_1d(x), y=np.atleast_1d(y), **{"hoverinfo": "name", **style})

    def lines(self, lon: ArrayLike, lat: ArrayLike, **style: Any) -> None:
        self.figure.add_trace(self.trace(lon, lat, **{"mode": "lines", **style}))

    def points(self, lon: ArrayLike, lat: ArrayLike, **style: Any) -> None:
        self.figure.add_trace(self.trace(lon, lat, **{"mode": "markers", **style}))

    def add_land(self, filled: bool = True) -> None:
        """Draw the world's coasts and lakes, unless the map is too small for their detail. Call it first."""
        from migrata.report import land

        span = max(np.ptp(self.x_range), np.ptp(self.y_range))
        if span < _LEAST_WITH_COASTS:
            return
        _, _, lon, lat = self.pixels(100)
        middle, level = (float(part[0]) for part in self._unproject(np.zeros(1), np.zeros(1)))
        east = geometry.wrap_longitude(lon - middle)
        pad = span / 111 / 20
        south, north = max(np.nanmin(lat) - pad, -90), min(np.nanmax(lat) + pad, 90)
        reach = np.nanmax(np.abs(east)) + pad / max(np.cos(np.radians(max(-south, north))), 1e-3)
        box = (middle - min(reach, 180), south, middle + min(reach, 180), north)
        # The projection tears a ring that holds the far side of the Earth, which can then only be outlined.
        filled = filled and not (reach >= 180 and south <= -level <= north)
        rings = list(land.shores(*box, detail_km=span / 1000))
        traces = []
        for kind, colour in {land.LAND: _LAND, land.LAKE: "white", land.ISLAND_IN_LAKE: _LAND}.items():
            if own := [np.vstack([ring, [np.nan] * 2]) for found, ring in rings if found == kind]:
                points = np.concatenate(own).T
                style: dict[str, Any] = {"mode": "lines", "hoverinfo": "skip", "showlegend": False}
                if filled:
                    traces.append(self.trace(*points, fill="toself", fillcolor=colour, line_width=0, **style))
                traces.append(self.trace(*_without_cuts(points, box), line=_SHORE, **style))
        self.figure.add_traces(traces)

    def add_stamp(self, text: str) -> None:
        """Say in the top left corner what the map shows, such as its date. `stamp_change` rewrites it."""
        corner = {
            "xref": "x domain",
            "yref": "y domain",
            "x": 0.01,
            "y": 0.985,
            "xanchor": "left",
            "yanchor": "top",
        }
        self._stamp = len(self.figure.layout.annotations)
        self.figure.add_annotation(text=label(text), **corner, **_TAG)

    def stamp_change(self, text: str) -> dict[str, Any]:
        """The change to the layout, or the part of a frame's, that gives the stamp this text."""
        return {"annotations": [*[{}] * self._stamp, {"text": label(text)}]}

    def add_names(self, lon: ArrayLike, lat: ArrayLike, names: Sequence[str]) -> None:
        """Write names beside their places, or at the end of a line. One that finds no room is left off."""
        points = np.column_stack(self.project(lon, lat))
        frame = np.array([self.x_range, self.y_range]).T.ravel()
        left, bottom, right, top = frame
        width = max(right - left, (top - bottom) / _TALLEST)
        corners = [
            [left, top - 0.05 * width, left + 0.45 * width, top],
            [left, bottom, left + 0.25 * width, bottom + 0.07 * width],
        ]
        middles, ends = place_labels(names, points, frame, width, np.array(corners))
        style = {"hoverinfo": "skip", "showlegend": False}
        leaders = np.stack([points, ends, np.nan * ends], axis=1)[np.isfinite(ends[:, 0])].reshape(-1, 2)
        if len(leaders):
            self.figure.add_scatter(x=leaders[:, 0], y=leaders[:, 1], mode="lines", line=_SHORE, **style)
        placed = np.flatnonzero(np.isfinite(middles[:, 0]))
        font = {"size": 11, "color": _INK, "shadow": _HALO}
        texts = [label(names[row]) for row in placed.tolist()]
        x, y = middles[placed].T
        self.figure.add_scatter(x=x, y=y, text=texts, mode="text", textfont=font, **style)

    def _draw_scale(self) -> None:
        width = np.ptp(self.x_range)
        if max(width, np.ptp(self.y_range)) > _WIDEST_TO_SCALE:
            return
        lengths = 10 ** np.floor(np.log10(width / 5)) * np.array([1, 2, 5])
        km = float(lengths[lengths <= width / 5 * 1.001].max())
        left = self.x_range[0] + 0.03 * width
        level = self.y_range[0] + 0.04 * np.ptp(self.y_range)
        bar = {
            "type": "line",
            "xref": "x",
            "yref": "y",
            "x0": left,
            "x1": left + km,
            "y0": level,
            "y1": level,
        }
        text = f"{km:,.0f} km" if km >= 1 else f"{km * 1000:g} m"
        self.figure.update_layout(
            shapes=[
                bar | {"line": {"color": "white", "width": 6}},
                bar | {"line": {"color": _INK, "width": 3}},
            ],
            annotations=[
                {"text": text, "x": left + km / 2, "y": level, "yanchor": "bottom", "yshift": 4, **_TAG}
            ],
        )

    def _unproject(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        degrees = np.array(self._projection(x * 1000, y * 1000, inverse=True))
        lon, lat = np.where(np.isfinite(degrees), degrees, np.nan)
        return lon, lat

    def _draw_graticule(self) -> None:
        x, y, lon, lat = self.pixels(200)
        middle = self._unproject(np.zeros(1), np.zeros(1))[0][0]
        lon = middle + geometry.wrap_longitude(lon - middle)
        # A narrow map has room for fewer labels.
        meridians = _round_values(lon, 8 * len(x) / len(y))
        parallels = _round_values(lat, 14 * len(y) / len(x))
        along_lat = np.linspace(np.nanmin(lat), np.nanmax(lat), 60)
        along_lon = np.linspace(np.nanmin(lon), np.nanmax(lon), 60)
        style: dict[str, Any] = {
            "line": {"color": "rgba(110,120,130,0.35)", "width": 0.6},
            "showlegend": False,
        }
        self.lines(*np.meshgrid(meridians, along_lat, indexing="ij"), hoverinfo="skip", **style)
        self.lines(*np.meshgrid(along_lon, parallels), hoverinfo="skip", **style)
        self.figure.update_xaxes(**_edge_ticks(meridians, lon[0], x, "WE"))
        self.figure.update_yaxes(**_edge_ticks(parallels, lat[:, 0], y, "SN"))


def _without_cuts(points: np.ndarray, box: tuple[float, float, float, float]) -> np.ndarray:
    """Break the lines where they follow the box, or a meridian that halves a stored continent."""
    lon, lat = points
    on_cut = (np.abs((lon + 90) % 180 - 90) < 0.02) | np.isin(lon, box[::2]) | np.isin(lat, box[1::2])
    return np.insert(points, np.flatnonzero(on_cut[1:] & on_cut[:-1]) + 1, np.nan, axis=1)


def _round_values(degrees: np.ndarray, room: float) -> np.ndarray:
    low = np.nanmin(degrees)
    high = np.nanmax(degrees)
    most = min(max(room, 3), 7)
    spacing = next((spacing for spacing in _SPACINGS if (high - low) / spacing <= most), _SPACINGS[-1])
    return np.arange(np.ceil(low / spacing), np.floor(high / spacing) + 1) * spacing


def _edge_ticks(values: np.ndarray, degrees: np.ndarray, positions: np.ndarray, sides: str) -> dict[str, Any]:
    """Labels where lines of the graticule meet one edge of the map."""
    places = []
    texts = []
    unbroken = np.abs(np.diff(degrees)) < 180
    for value in values:
        crossings = np.flatnonzero(((degrees[:-1] - value) * (degrees[1:] - value) <= 0) & unbroken)
        if crossings.size:
            shown = round(float(geometry.wrap_longitude(value)), 4)
            places.append(float(positions[crossings[0] : crossings[0] + 2].mean()))
            texts.append(f"{abs(shown):.7g}°{sides[shown > 0] if shown else ''}")
    return {"tickvals": places, "ticktext": texts}
