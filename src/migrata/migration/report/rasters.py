"""Fields of the ocean as small PNG pictures in a map's projection."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageColor, ImageFilter
from plotly.colors import cmocean

from migrata.ocean import Domain, Ocean
from migrata.report import Map

THERMAL = cmocean.thermal
MATTER = cmocean.matter
WATER = "#E3EEF6"
_LAND, _SHORE, _OUTSIDE = "#DDD8CC", "#7C7666", "#FFFFFF"
_ACROSS = 360
_SHARPER = 4
_SHADES = 64


class Pixels:
    """The pixels of a map, and where each lies in the ocean's domain."""

    def __init__(self, chart: Map, ocean: Ocean) -> None:
        x, y, lon, lat = chart.pixels(_ACROSS)
        size = float(x[1] - x[0])
        self._ocean = ocean
        self.pixel_km = size
        lon, lat = lon[::-1], lat[::-1]
        self._positions = lon, lat
        index = ocean.domain.to_index(lon, lat)
        self.interpolate = ocean.domain.interpolator(*index)
        self._cells = {ocean.domain: ocean.domain.cell_at(*index)}
        self.sea, self._land = ocean.sea_and_land(lon, lat)
        self.reaches_outside = not (self.sea | self._land).all()
        self._place = {"x": float(x[0]) - size / 2, "y": float(y[-1]) + size / 2}
        self._place |= {"sizex": size * len(x), "sizey": size * len(y)}

    def cells(self, values: np.ndarray, domain: Domain) -> np.ndarray:
        """Each pixel takes the value of the cell that it lies in."""
        if domain not in self._cells:
            self._cells[domain] = domain.cell_of(*self._positions)
        cells = self._cells[domain]
        return np.where(cells >= 0, values.ravel()[cells], np.nan)

    def sums(self, x: np.ndarray, y: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """Each pixel takes the sum of the amounts at the map positions within it."""
        place = self._place
        rows, columns = self.sea.shape
        span = [[0, place["sizey"]], [0, place["sizex"]]]
        return np.histogram2d(place["y"] - y, x - place["x"], (rows, columns), span, weights=amounts)[0]

    def image(self, source: str) -> dict[str, Any]:
        """An entry of a Plotly layout's `images`."""
        fixed = {"xref": "x", "yref": "y", "sizing": "stretch", "layer": "below"}
        return {"source": source, **self._place, **fixed}

    def coast(self) -> str:
        """Land, and white outside the domain. It is finer than the fields, and hides their ragged edge."""
        ocean = self._ocean
        # A mesh has no nodes on land, which is all that lies off its triangles.
        shares = self.interpolate(np.array([ocean.land, ocean.land | ocean.sea], np.float32))
        on_land, known = np.where(np.isnan(shares), self._land, shares)
        land = _smooth_mask(self._land if ocean.settings.shoreline else on_land)
        outside = ~_smooth_mask(known, blur=1, level=0.75)
        water = ~land & ~outside
        wet = np.pad(water, 1)
        shore = land & (wet[:-2, 1:-1] | wet[2:, 1:-1] | wet[1:-1, :-2] | wet[1:-1, 2:])
        kinds = land.astype(np.uint8) + shore
        kinds[outside] = 3
        return _png(
            kinds, np.array([ImageColor.getrgb(c) for c in (WATER, _LAND, _SHORE, _OUTSIDE)]), transparency=0
        )


def shaded(values: np.ndarray, low: float, high: float, colours: Sequence[str]) -> str:
    """Pixels coloured from `low` to `high`, and plain water where they are NaN."""
    stops = np.array([ImageColor.getrgb(colour) for colour in colours])
    places = (np.arange(_SHADES) + 0.5) / _SHADES * (len(stops) - 1)
    palette = np.column_stack([np.interp(places, np.arange(len(stops)), part) for part in stops.T])
    shades = 1 + np.clip((values - low) / (high - low) * _SHADES, 0, _SHADES - 1)
    return _png(np.nan_to_num(shades).astype(np.uint8), np.vstack([ImageColor.getrgb(WATER), palette]))


def plain_water() -> str:
    return shaded(np.full((1, 1), np.nan), 0, 1, THERMAL)


def colour_bar(low: float, high: float, colours: Sequence[str], title: str, **bar: Any) -> dict[str, Any]:
    """A trace that draws nothing but the scale of a `shaded` picture."""
    bar |= {"title": {"text": title, "side": "right"}, "thickness": 12, "len": 0.8, "outlinewidth": 0}
    marker = {"color": [low], "cmin": low, "cmax": high, "colorscale": colours, "colorbar": bar | {"xpad": 4}}
    return {"x": [None], "y": [None], "mode": "markers", "marker": marker, "showlegend": False}


def _smooth_mask(share: np.ndarray, blur: float = 0, level: float = 0.5) -> np.ndarray:
    picture = Image.fromarray((share * 255).astype(np.uint8)).filter(ImageFilter.BoxBlur(blur))
    size = (picture.width * _SHARPER, picture.height * _SHARPER)
    return np.asarray(picture.resize(size, Image.Resampling.BILINEAR)) > int(255 * level)


def _png(indices: np.ndarray, palette: np.ndarray, **options: int) -> str:
    """As a data address."""
    picture = Image.fromarray(indices)
    stream = io.BytesIO()
    picture.putpalette(palette.round().astype(np.uint8).tobytes())
    picture.save(stream, "PNG", compress_level=4, **options)
    return "data:image/png;base64," + base64.b64encode(stream.getvalue()).decode()
