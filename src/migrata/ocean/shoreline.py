"""A shoreline of the user's own, finer than the model's coast, as it lies in one domain.

Points in the domain's own coordinates are complex numbers.
"""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely

from migrata.core.errors import InputError
from migrata.core.geometry import EARTH_RADIUS, wrap_longitude
from migrata.io.shapes import read_outlines
from migrata.ocean.domains.domain import Domain
from migrata.ocean.domains.grid import Grid
from migrata.ocean.domains.mesh import Mesh
from migrata.ocean.fields.box import Box
from migrata.ocean.fields.coast import grown

Place = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
_LAPS = (-360.0, 0.0, 360.0)
_LONGEST_EDGE = 0.25  # cells, so that an edge is as straight in the domain as it is in degrees
_BEHIND_A_LINE = 3.0  # cells, within which the land side of an open line is land
_CLEAR_VOTE = 0.25  # by which more of one side of a line must be the model's sea, for the other to be land
_OFFSHORE = 0.01  # cells: how far from the shoreline a point beside it lies
_NODES_JUDGED = 20_000


class Shoreline:
    """Polygons are land. A line has land on the side where the model has it, or else is only a barrier.

    Attributes:
        starts, ends: Those of its edges within the domain.
        sizes: For each edge, the radius of its island if that were round, up to a cell.
    """

    def __init__(self, path: Path, domain: Domain, sea: np.ndarray, place: Place, spacing: float) -> None:
        """`place` gives positions their x and y, and `spacing` is the metres across a usual cell."""
        self._domain = domain
        self._sea = sea
        self._place = place
        self._cell = spacing if isinstance(domain, Mesh) else 1.0
        polygons, lines = read_outlines(path)
        outlines = np.r_[lines, shapely.get_rings(polygons)]
        longest = np.degrees(_LONGEST_EDGE * spacing / EARTH_RADIUS)
        self.starts, self.ends, outline = self._edges(outlines, longest)

        lengths = np.abs(self.ends - self.starts)
        on_line = outline < len(lines)
        votes = np.zeros(len(lengths))
        votes[on_line] = self._sea_to_the_left(self.starts[on_line], self.ends[on_line])
        lead = np.bincount(outline, votes * lengths, len(outlines))
        whole_lengths = np.bincount(outline, lengths, len(outlines))
        self.sizes = np.minimum(whole_lengths[outline] / (2 * np.pi), self._cell)
        clear = np.abs(lead) > _CLEAR_VOTE * whole_lengths
        sides = np.where(clear, np.sign(lead), 0)
        # A ring is an island, unless the model's land lies outside it, as round a lake.
        turning = np.bincount(outline, (np.conj(self.starts) * self.ends).imag, len(outlines))
        rings = shapely.is_closed(lines) & (shapely.get_num_coordinates(lines) > 3)
        islands = rings & (sides * turning <= 0)[: len(lines)]
        sides[: len(lines)][islands] = 0
        self._sea_sides = sides[outline]  # 1 to the left of an edge, and -1 to its right
        corners, ring = shapely.get_coordinates(lines[islands], return_index=True)
        self._land = np.r_[polygons, shapely.polygons(shapely.linearrings(corners, indices=ring))]
        shapely.prepare(self._land)
        self._land_tree = shapely.STRtree(self._land)
        self._check_is_land(path)

    def covers(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        """Which positions in the domain lie on its land."""
        ashore = np.zeros(len(lon), bool)
        west, _, east, _ = shapely.total_bounds(self._land) if len(self._land) else np.full(4, np.nan)
        for lap in _LAPS:
            near = np.flatnonzero((wrap_longitude(lon) + lap >= west) & (wrap_longitude(lon) + lap <= east))
            x, y = wrap_longitude(lon[near]) + lap, lat[near]
            point, polygon = self._land_tree.query(shapely.points(x, y))
            ashore[near[point[shapely.intersects_xy(self._land[polygon], x[point], y[point])]]] = True
        if self._sea_sides.any():
            ashore |= self._behind_a_line(self._points(lon, lat))
        return ashore

    def beside(self, lon: np.ndarray, lat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Longitudes and latitudes round the nearest point of the shoreline to each position."""
        points = self._points(lon, lat)
        _, edge, way = self._nearest(points[np.isfinite(points)], None)
        along = self.ends[edge] - self.starts[edge]
        # None lies on the edge's own line, where rounding would decide its side.
        steps = (
            np.outer(along / np.abs(along), [1j, -1j, 1 + 0.3j, -1 - 0.3j, 1 - 0.3j, -1 + 0.3j])
            * _OFFSHORE
            * self._cell
        )
        beside = ((self.starts[edge] + way * along)[:, None] + steps).ravel()
        return self._domain.to_lonlat(beside.real, beside.imag)

    def shore_cells(self, land: np.ndarray) -> np.ndarray:
        """Of a grid's `land`, the cells beside its sea that the shoreline passes through or behind."""
        domain = self._domain
        crossed = np.zeros(domain.shape, bool)
        if not isinstance(domain, Grid):
            return crossed
        cells = domain.cell_at(self.starts.real, self.starts.imag)
        crossed.flat[cells[cells >= 0]] = True
        return land & grown(self._sea, domain.periodic) & grown(crossed & land, domain.periodic)

    def _points(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        """NaN off a grid. A mesh's plane goes on beyond its rim."""
        if isinstance(self._domain, Mesh):
            return self._domain.plane.project(lon, lat)
        x, y = self._place(lon, lat)
        return x + 1j * y

    def _edges(self, outlines: np.ndarray, longest: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Their starts and ends, and the number of each one's outline."""
        domain = self._domain
        box = Box.around(domain.lon, domain.lat).widened(4 * np.radians(longest) * EARTH_RADIUS)
        corners, outline = shapely.get_coordinates(outlines, return_index=True)
        start, end = corners[:-1], corners[1:]
        low, high = np.minimum(start, end), np.maximum(start, end)
        in_box = (box.east - low[:, 0]) % 360 <= box.east - box.west + high[:, 0] - low[:, 0]
        in_box &= (high[:, 1] >= box.south) & (low[:, 1] <= box.north)
        kept = np.flatnonzero(in_box & (outline[:-1] == outline[1:]))
        parts = np.ceil((high - low)[kept].max(axis=1) / longest).astype(int)
        edge = kept.repeat(parts)
        rank = np.arange(len(edge)) - (np.cumsum(parts) - parts).repeat(parts)
        ways = ((rank + more)[:, None] / parts.repeat(parts)[:, None] for more in (0, 1))
        first, last = (start[edge] * (1 - way) + end[edge] * way for way in ways)
        starts = self._points(*first.T)
        ends = np.roll(starts, -1)
        apart = (last != np.roll(first, -1, axis=0)).any(axis=1)
        ends[apart] = self._points(*last[apart].T)
        leaves, enters = np.isnan(ends) & np.isfinite(starts), np.isnan(starts) & np.isfinite(ends)
        ends[leaves] = self._at_the_rim(first[leaves], last[leaves])
        starts[enters] = self._at_the_rim(last[enters], first[enters])
        if domain.periodic:
            ends -= domain.shape[1] * np.round((ends - starts).real / domain.shape[1])
        # In a part of a grid that circles the world, an edge may seem to span all the rest.
        lengths = np.abs(ends - starts)
        kept = np.flatnonzero((lengths > 0) & (isinstance(domain, Mesh) | (lengths < max(domain.shape))))
        return starts[kept], ends[kept], outline[edge[kept]]

    def _at_the_rim(self, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        for _ in range(24):
            middle = (inside + outside) / 2
            within = np.isfinite(self._points(*middle.T))[:, None]
            inside, outside = np.where(within, middle, inside), np.where(within, outside, middle)
        return self._points(*inside.T)

    def _sea_to_the_left(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """1 where the model has sea a cell to an edge's left but not to its right, and -1 the reverse."""
        left = 1j * (ends - starts) / np.abs(ends - starts) * self._cell
        cells = (self._domain.cell_at(side.real, side.imag) for side in (starts + left, starts - left))
        to_left, to_right = ((cell >= 0) & self._sea.ravel()[cell] for cell in cells)
        return to_left * 1.0 - to_right

    @cached_property
    def _edge_tree(self) -> shapely.STRtree:
        corners = np.column_stack([self.starts, self.ends]).view(float).reshape(-1, 2, 2)
        return shapely.STRtree(shapely.linestrings(corners))

    def _nearest(self, points: np.ndarray, within: float | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The points that have an edge so near, that edge, and the share of the way along it."""
        places = shapely.points(points.real, points.imag)
        point, edge = self._edge_tree.query_nearest(places, within, all_matches=False)
        way = ((points[point] - self.starts[edge]) / (self.ends[edge] - self.starts[edge])).real
        return point, edge, way.clip(0, 1)

    def _behind_a_line(self, points: np.ndarray) -> np.ndarray:
        """By the side of the nearest edge. At a corner two edges decide, and past a line's end neither."""
        point, edge, way = self._nearest(points, _BEHIND_A_LINE * self._cell)
        other = (edge + (way == 1) - (way == 0)) % len(self.starts)
        joined = (self.starts[other] == self.ends[edge]) | (self.ends[other] == self.starts[edge])
        along = [self.ends[each] - self.starts[each] for each in (edge, other)]
        away = points[point] - self.starts[edge] - way * along[0]
        leftward = sum((away * np.conj(each)).imag / np.abs(each) for each in along)
        behind = np.zeros(len(points), bool)
        behind[point] = (leftward * self._sea_sides[edge] < 0) & (joined | (other == edge))
        return behind

    def _check_is_land(self, path: Path) -> None:
        domain = self._domain
        nodes = np.flatnonzero(self._sea)
        nodes = nodes[:: len(nodes) // _NODES_JUDGED + 1]
        if (share := self.covers(domain.lon.flat[nodes], domain.lat.flat[nodes]).mean()) > 0.5:
            raise InputError(
                f"its land covers {share:.0%} of the model's sea. If its polygons are the water, give their "
                "outlines as lines, or polygons of the land.",
                path,
            )
