"""A map of a world: its land, grounds and release sites, with the temperature behind if wanted."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
import shapely
from numpy.typing import ArrayLike

from migrata.core.geometry import local_projection, unproject
from migrata.migration.clock import Clock
from migrata.migration.coastline import outlines
from migrata.migration.report import rasters
from migrata.migration.simulation.wording import period_text
from migrata.migration.world import World
from migrata.ocean import Ocean
from migrata.report import Map, label

MOST_SITES = 300
_FEW_SITES = 30
_MOST_NAMED = 100
_GROUND = {"line": {"color": "#009E73", "width": 2.5}}
_SITE = {"symbol": "diamond", "size": 10, "color": "white", "line": {"color": "#1D2730", "width": 1.5}}
_UNNAMED = re.compile(
    r"area|[\d.e-]+[EW] [\d.e-]+[NS]( \(\d+\))?"
)  # the names that sites are given by default
_NARROWEST = 0.5  # the short side of a map, as a share of the long side
_FEWEST_CELLS = 6
_FARTHEST = 7e6  # metres from the middle of a map


def sea_map(
    world: World,
    lon: ArrayLike | None = None,
    lat: ArrayLike | None = None,
    *,
    temperature_at: float | None = None,
    sites: bool = True,
) -> "SeaMap":
    """A map framed on these positions, or else on the releases and the grounds.

    With `temperature_at`, in seconds into the run, the temperature lies behind, if the ocean has one.
    """
    if lon is None or lat is None:
        lon, lat = landmarks(world).T
    chart = SeaMap(world, np.ravel(lon), np.ravel(lat), sites)
    if temperature_at is not None and "temperature" in world.ocean.fields:
        (picture,), colour_bar = chart.temperatures([temperature_at])
        chart.figure.update_layout(images=chart.images(picture))
        chart.figure.add_scatter(**colour_bar)
    return chart


def landmarks(world: World) -> np.ndarray:
    """Rows of longitude and latitude that span the releases and the grounds."""
    origins = world.releases.origins
    stride = len(origins.lon) // 5000 + 1
    places = [np.column_stack([origins.lon[::stride], origins.lat[::stride]])]
    places += [area.outline for area in origins.areas]
    return np.concatenate(places + outlines(world))


class SeaMap(Map):
    """A map with the coast as a picture, and the grounds and the release sites as traces."""

    def __init__(self, world: World, lon: np.ndarray, lat: np.ndarray, with_sites: bool = True) -> None:
        frame_lon, frame_lat = _frame(world, lon, lat)
        super().__init__(frame_lon, frame_lat, margin=0)
        self._world = world
        self.raster = rasters.Pixels(self, world.ocean)
        self._coast = self.raster.image(self.raster.coast())
        self._coast["sizex"] *= 1 + 1e-9  # of two pictures in the very same place, Plotly draws only one
        self.figure.update_layout(images=self.images(None))
        if rings := outlines(world):
            hover = np.repeat([label(name) for name in world.drawn_grounds], [len(ring) for ring in rings])
            named = {"text": hover, "hoverinfo": "text"} if 1 < len(rings) <= _MOST_NAMED else {}
            title = "Grounds" if len(rings) > 1 else "Ground"
            edges = np.concatenate(rings)
            round_sites = bool(
                world.scenario.ground and world.scenario.ground.radius
            )  # mostly under their marks
            self.lines(edges[:, 0], edges[:, 1], name=title, showlegend=not round_sites, **named, **_GROUND)
        sites = world.releases.site_positions()
        # A table of scattered starts is one site, and its middle is no place of release.
        with_sites = with_sites and len(sites) <= MOST_SITES and world.releases.site_names != ["all"]
        if with_sites:
            names = [label(name) for name in world.releases.site_names]
            marker = _SITE | {"size": 10 if len(sites) <= _FEW_SITES else 6}
            title = "Station" if world.releases.has_ages else "Release"
            self.points(*sites.T, name=title, text=names, hoverinfo="text", marker=marker)
        self.add_stamp(period_text(world.clock.start, world.clock.end))
        self._name_places(sites if with_sites else sites[:0])

    def _name_places(self, sites: np.ndarray) -> None:
        """Grounds and sites that the user named. A site that has a ground's name is named once."""
        grounds = self._world.drawn_grounds
        places = dict(zip(self._world.releases.site_names, sites, strict=False))
        places = {name: place for name, place in places.items() if not _UNNAMED.fullmatch(name)}
        if len(grounds) + len(places) > _MOST_NAMED:
            places = {}
        if len(grounds) <= _MOST_NAMED:
            inner = shapely.get_coordinates(shapely.point_on_surface(list(grounds.values())))
            places |= {name: place for name, place in zip(grounds, inner, strict=True) if name != "ground"}
        if places:
            lon, lat = np.array(list(places.values())).T
            self.add_names(lon, lat, list(places))

    def copy(self, stamp: str = "") -> go.Figure:
        """The chart so far, to build on. `stamp` stands in its corner, in place of the run's dates."""
        return go.Figure(self.figure).update_layout(self.stamp_change(stamp) if stamp else {})

    def height(self, margins: int = 80) -> int:
        """Pixels on the page."""
        return int(800 * min(np.ptp(self.y_range) / np.ptp(self.x_range), 0.8)) + margins

    def images(self, field: str | None) -> list[dict[str, Any]]:
        """The layout's `images`, with this picture behind the coast."""
        return [self.raster.image(field or rasters.plain_water()), self._coast]

    def temperatures(self, moments: Sequence[float]) -> tuple[list[str], dict[str, Any]]:
        """Pictures at so many seconds into the run, and the colour bar that they share."""
        fields = [self.raster.interpolate(_temperature(self._world, moment)) for moment in moments]
        seen = np.concatenate([field[self.raster.sea][::7] for field in fields])
        seen = seen[np.isfinite(seen)]
        low, high = np.quantile(seen, [0.002, 0.998]).tolist() if len(seen) else (0.0, 0.0)
        if high - low < 0.1:
            low, high = low - 0.5, high + 0.5
        pictures = [rasters.shaded(field, low, high, rasters.THERMAL) for field in fields]
        return pictures, rasters.colour_bar(low, high, rasters.THERMAL, "Temperature (°C)")


def _temperature(world: World, elapsed: float) -> np.ndarray:
    return world.ocean.per_node(lambda model: _temperature_in(model, world.clock, elapsed))


def _temperature_in(ocean: Ocean, clock: Clock, elapsed: float) -> np.ndarray:
    seconds, records = clock.records(ocean)
    place = np.interp(elapsed, seconds, np.arange(len(seconds)))
    values = ocean.read("temperature", records[int(place)])
    weight = np.float32(place % 1)
    if weight:
        values += weight * (ocean.read("temperature", records[int(place) + 1]) - values)
    return ocean.fill(values)


def _frame(world: World, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """Points that frame the positions with a margin, in a box neither a sliver nor within a few cells."""
    projection = local_projection(lon, lat)
    metres = np.array(projection(lon, lat))
    metres = metres[:, np.isfinite(metres).all(axis=0)]
    low, high = metres.min(axis=1), metres.max(axis=1)
    cell = world.ocean.models[-1].domain.spacing
    longest = max((high - low).max(), _FEWEST_CELLS * cell)
    half = np.maximum(high - low, _NARROWEST * longest) / 2 + 0.06 * longest
    half[0] = max(half[0], 1.3 * half[1])
    corners = (low + high)[:, None] / 2 + half[:, None] * np.array([[-1, 1, 1, -1], [-1, -1, 1, 1]])
    # Farther out the projection bends too much for corners alone to hold the positions.
    reach = np.hypot(*corners)
    framed = unproject(projection, (corners * np.minimum(_FARTHEST / reach, 1)).T).T
    return framed if reach.max() < _FARTHEST else np.hstack([framed, [lon, lat]])
