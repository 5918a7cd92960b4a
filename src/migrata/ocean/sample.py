"""Every field of an ocean at some positions and one time."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from migrata.core.errors import InputError
from migrata.ocean.fields.bottom import without_holes
from migrata.ocean.fields.field import Contents, Field, Weights, blend
from migrata.ocean.fields.levels import Layers
from migrata.ocean.fields.resampled import Resampled
from migrata.ocean.fields.sampling import sample_grid, sample_grid_currents, sample_mesh
from migrata.ocean.settings import WIND_AND_WAVES


def is_dry(contents: Contents, lon: ArrayLike, lat: ArrayLike, seconds: float | None) -> np.ndarray:
    contents = contents.faces or contents
    dry = contents.dry
    if dry is None:
        return np.zeros((), bool)
    return contents.domain.lookup(blend(dry, dry.time_axis.weights(seconds), 1)[0] > 0.5, lon, lat, False)


@dataclass(frozen=True)
class Sampler:
    contents: Contents
    fields: Mapping[str, Field]
    in_use: Collection[str]  # the fields that must reach this time and depth
    layers: Mapping[str, Layers]  # of each field, and of the currents
    has_own_depth: bool  # whether the animal is at one depth beneath the moving surface
    seconds: float | None

    def sample(self, lon: ArrayLike, lat: ArrayLike) -> dict[str, np.ndarray]:
        """Values off the sea mean nothing."""
        contents = self.contents
        place = contents.domain.to_index(lon, lat)
        felt: dict[str, np.ndarray] = {}
        for name in sorted(self.fields, key=lambda name: name not in ("floor", "surface")):
            field = contents.fields[name]
            layers = self.layers[name]
            weights = self._weights(name, layers)
            if weights and name == "surface" and self.layers["east"] != 1:
                blend(without_holes(self.fields[name], name, contents), weights, 1)  # depths count from it
            if weights is None:
                felt[name] = np.full(np.broadcast(lon, lat).shape, np.nan)
            elif name in WIND_AND_WAVES and isinstance(field, Resampled):
                felt[name] = field.at(blend(field.source, weights, layers)[0], lon, lat)
            elif contents.faces:
                felt[name] = sample_mesh(contents, name, weights, layers, place, felt)
            elif name == "east":
                surface = self._surface() if self.has_own_depth else None
                felt["east"], felt["north"] = sample_grid_currents(
                    contents, weights, layers, place, surface, "up" in self.fields
                )
            elif name != "north":
                felt[name] = sample_grid(contents, name, weights, layers, place)
        return felt

    def _surface(self) -> np.ndarray:
        weights = self._weights("surface", 1) if "surface" in self.fields else None
        if weights is None:
            return np.zeros(self.contents.domain.shape, np.float32)
        surface = blend(self.fields["surface"], weights, 1)[0]
        return np.nan_to_num(self.contents.fill(np.where(self.contents.land, np.nan, surface)))

    def _weights(self, name: str, layers: Layers) -> Weights | None:
        """A field's records for the time; None where it is not in use, and lacks that time or depth."""
        field = self.fields[name]
        try:
            field.check_reach(layers)
            return field.time_axis.weights(self.seconds)
        except InputError:
            if name in self.in_use:
                raise
            return None
