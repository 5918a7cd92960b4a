"""Where evolved fish go across dates, and how much that varies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xarray as xr

from migrata.core import geometry
from migrata.io import cf
from migrata.migration.evolution.across_dates import HELD_OUT, TRAINING, Sample
from migrata.migration.simulation.wording import km_text, percent

HOLDS = 0.9
"""The corridor is the fewest cells that hold this share of the way swum on the training dates."""
CELLS = 50  # along the longer side of the map
MOST_SITES = 12  # that have mean routes of their own
_POINTS = 101  # on a route, evenly spaced along it


@dataclass(frozen=True)
class Corridor:
    """The routes of a sample of fish from each of several dates.

    Attributes:
        maps: By `season`, the share of the fish `passing` through each cell, and each site's mean route.
            `corridor` marks the cells that hold 90% of the way swum on the training dates.
        between_dates_km: How far a date's mean route lies from the mean of all dates, as a root mean square.
        within_date_km: The same for a fish, from the mean route of its own date and site.
        held_out_inside: The share of the way swum on the held-out dates that lies in the corridor.
    """

    maps: xr.Dataset
    between_dates_km: float
    within_date_km: float
    held_out_inside: float | None

    @classmethod
    def of(cls, samples: Mapping[str, Sequence[Sample]], synthetic: bool) -> Self:
        """From the samples of each role."""
        roles = np.array([role for role, own in samples.items() for _ in own], object)
        dates = [sample for own in samples.values() for sample in own]
        routes = np.array([_evenly(sample) for sample in dates])  # [date, fish, point, 3]
        weights = np.array([sample.fates.weights[0] for sample in dates]) * np.isfinite(routes[..., 0, 0])
        routes = np.nan_to_num(routes, nan=0.0) + np.isnan(routes) * np.nanmean(routes, axis=(0, 1, 2))

        lon, lat, cells = _cells(routes)
        shape = len(lat), len(lon)
        passing = np.array([_passing(*each, shape) for each in zip(cells, weights, strict=True)])
        lengths = weights * np.linalg.norm(np.diff(routes, axis=2), axis=-1).sum(axis=-1)
        swum = {role: _way_swum(cells[roles == role], lengths[roles == role], shape) for role in samples}
        inside = _fewest_cells(swum[TRAINING])
        held_out = swum.get(HELD_OUT, np.zeros(1))

        sites, means, between, within = _mean_routes(dates, routes, weights)
        variables = {
            "passing": (("season",), passing, {"long_name": "share of the fish that pass", "units": "1"}),
            "corridor": (
                inside.astype(np.int8),
                {"long_name": f"holds {HOLDS:.0%} of the way swum in training"},
            ),
        }
        along = "season", "site", "along"
        route_lon, route_lat = geometry.lon_lat(means)
        maps = cf.grid(lon, lat, variables, synthetic=synthetic).assign(
            route_lon=(along, route_lon, {"long_name": "longitude of the mean route", "units": "degree"}),
            route_lat=(along, route_lat, {"long_name": "latitude of the mean route", "units": "degree"}),
        )
        labels = {
            "season": np.array([sample.season for sample in dates], object),
            "role": ("season", roles),
            "site": np.array(sites, object),
            "along": np.linspace(0, 1, _POINTS),
        }
        share_inside = float(held_out[inside].sum() / held_out.sum()) if held_out.any() else None
        return cls(maps.assign_coords(labels), between, within, share_inside)

    def figures(self) -> dict[str, Any]:
        names = "between_dates_km", "within_date_km", "held_out_inside"
        return {"dates": self.maps.sizes["season"], **{name: getattr(self, name) for name in names}}

    def __repr__(self) -> str:
        text = (
            f"Across {self.maps.sizes['season']} dates, the mean route shifts by "
            f"{km_text(self.between_dates_km)} km. On one date, fish lie "
            f"{km_text(self.within_date_km)} km from their mean route."
        )
        if self.held_out_inside is None:
            return text
        return (
            f"{text} The training dates' corridor holds {percent(self.held_out_inside)} of the held-out way."
        )


def _evenly(sample: Sample) -> np.ndarray:
    """[fish, point, 3]: each route as unit vectors, evenly spaced along it. NaN for a fish without one."""
    assert sample.routes is not None
    even = np.full((sample.routes.shape[1], _POINTS, 3), np.nan)
    for route, places in zip(even, geometry.unit_vectors(*sample.routes), strict=True):
        if len(places := places[np.isfinite(places[:, 0])]):
            way = np.r_[0, np.linalg.norm(np.diff(places, axis=0), axis=1).cumsum()]
            route[:] = np.transpose(
                [np.interp(np.linspace(0, way[-1], _POINTS), way, part) for part in places.T]
            )
    return even


def _cells(routes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The axes of a grid of about square cells, with an empty border, and the flat cell of each point."""
    lon, lat = geometry.lon_lat(routes)
    middle, parallel = geometry.centre(lon.ravel(), lat.ravel())
    lon = middle + geometry.wrap_longitude(lon - middle)
    narrowing = max(np.cos(np.radians(parallel)), 0.05)
    tall = max(np.ptp(lon) * narrowing, np.ptp(lat), 1e-4) / CELLS
    wide = tall / narrowing
    columns = np.round((lon - lon.min()) / wide).astype(int) + 1
    rows = np.round((lat - lat.min()) / tall).astype(int) + 1
    lon_axis = lon.min() + wide * np.arange(-1, columns.max() + 1)
    lat_axis = lat.min() + tall * np.arange(-1, rows.max() + 1)
    return lon_axis, lat_axis, rows * len(lon_axis) + columns


def _passing(cells: np.ndarray, weights: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    passed = np.zeros((len(cells), shape[0] * shape[1]), bool)
    np.put_along_axis(passed, cells, True, axis=1)
    return (weights @ passed / (weights.sum() or 1)).reshape(shape).astype(np.float32)


def _way_swum(cells: np.ndarray, lengths: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return np.bincount(cells.ravel(), lengths.repeat(_POINTS), shape[0] * shape[1]).reshape(shape)


def _fewest_cells(swum: np.ndarray) -> np.ndarray:
    busiest = np.sort(swum, axis=None)[::-1]
    return (swum > 0) & (swum >= busiest[np.searchsorted(busiest.cumsum(), HOLDS * busiest.sum())])


def _mean_routes(
    dates: Sequence[Sample], routes: np.ndarray, weights: np.ndarray
) -> tuple[list[str], np.ndarray, float, float]:
    """The sites; their mean routes [date, site, point, 3]; and the km between dates, and within one.

    They are of the fish that arrived, if any did.
    """
    arrived = np.array([sample.fates.final["status"] == "arrived" for sample in dates])
    weights = weights * arrived if arrived.any() else weights
    sites = dates[0].fates.fish["site"].cat
    few = len(sites.categories) <= MOST_SITES
    site_of = np.array([sample.fates.fish["site"].cat.codes for sample in dates]) * few
    names = sites.categories.tolist() if few else ["all"]
    shares = weights[..., None] * (site_of[..., None] == np.arange(len(names)))  # [date, fish, site]
    amounts = shares.sum(axis=1)
    with np.errstate(invalid="ignore"):
        means = np.einsum("dfs,dfpx->dspx", shares, routes) / amounts[..., None, None]
        overall = np.einsum("dfs,dfpx->spx", shares, routes) / amounts.sum(axis=0)[:, None, None]
    own = np.take_along_axis(means, site_of[..., None, None], axis=1)
    return names, means, _typical_km(means - overall, amounts), _typical_km(routes - own, weights)


def _typical_km(gaps: np.ndarray, weights: np.ndarray) -> float:
    squares = np.nan_to_num(np.square(gaps).sum(axis=-1).mean(axis=-1))
    return float(np.sqrt(np.sum(squares * weights) / (weights.sum() or 1)) * geometry.EARTH_RADIUS / 1000)
