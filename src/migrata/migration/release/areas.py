"""An area that fish are spread over."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import shapely

from migrata.core.errors import InputError
from migrata.migration.release import keys
from migrata.ocean import Ocean

_ATTEMPTS = 5000
Fits = Callable[[np.ndarray, np.ndarray], np.ndarray] | None
"""Whether some of the fish, by their index, have room at these longitudes and latitudes."""


@dataclass(frozen=True)
class Area:
    """Triangles in longitude and latitude, each with the chance that a fish starts in it."""

    triangles: np.ndarray
    chances: np.ndarray

    @classmethod
    def of(cls, shape: shapely.Geometry) -> "Area":
        # Narrow bands, so that even in degrees is also even in area.
        west, south, east, north = shape.bounds
        edges = np.linspace(south, north, int((north - south) / 0.1) + 2)
        bands = shapely.intersection(shape, shapely.box(west, edges[:-1], east, edges[1:]))
        parts = shapely.get_parts(shapely.constrained_delaunay_triangles(bands))
        corners = shapely.get_coordinates(parts).reshape(-1, 4, 2)[:, :3]
        return cls(corners, shapely.area(parts) * np.cos(np.radians(corners[..., 1].mean(axis=1))))

    @property
    def outline(self) -> np.ndarray:
        """Longitudes and latitudes that span it."""
        return self.triangles.reshape(-1, 2)

    def scatter(self, fish_keys: np.ndarray, ocean: Ocean, name: str, fits: Fits = None) -> np.ndarray:
        """Longitude and latitude for each key, drawn again until it falls in sea where it `fits`."""
        places = np.empty((len(fish_keys), 2))
        waiting = np.arange(len(fish_keys))
        ladder = np.cumsum(self.chances) / self.chances.sum()
        for attempt in range(_ATTEMPTS):
            pick, a, b = (keys.uniform(keys.derive(fish_keys[waiting], 100 + attempt), n) for n in range(3))
            corners = self.triangles[np.searchsorted(ladder[:-1], pick)]
            weights = np.stack([np.minimum(a, b), np.abs(a - b), 1 - np.maximum(a, b)], axis=1)
            places[waiting] = np.einsum("nk,nkd->nd", weights, corners)
            at_sea, on_land = ocean.sea_and_land(*places[waiting].T)
            if not (at_sea | on_land).all():
                raise InputError(
                    f"The release area '{name}' reaches outside the ocean's data. Make it smaller."
                )
            waiting = waiting[on_land | ~fits(waiting, places[waiting]) if fits else on_land]
            if not len(waiting):
                return places
            if len(waiting) == len(fish_keys) and (attempt + 1) * len(waiting) > 20_000:
                break
        where = "on land or too shallow: release.depth is below its floor" if fits else "on land"
        raise InputError(f"The release area '{name}' is all, or nearly all, {where}. Move it out to sea.")
