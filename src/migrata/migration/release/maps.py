"""A map of probability, such as a posterior of birthplaces, as the areas that fish are released from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import xarray as xr

from migrata.core import geometry, versions
from migrata.core.errors import InputError, listing, suggestion
from migrata.core.inputs import note_reading
from migrata.migration.release import keys
from migrata.migration.release.areas import Fits
from migrata.ocean import Ocean

MAX_LAYERS, MAX_VALUES = 100, 100_000_000
MOST_LOST = 0.01
_ATTEMPTS, _FINEST = 50, 16


@dataclass(frozen=True)
class _SeaCells:
    """The cells of a map that have some sea: their south-west corners, their sizes, and a point at sea."""

    corners: np.ndarray
    sizes: np.ndarray
    anchors: np.ndarray


@dataclass(frozen=True)
class MapArea:
    """One layer of a map. `lost` is the share of its probability that has no sea to start in."""

    cells: _SeaCells
    chances: np.ndarray
    lost: float

    @property
    def outline(self) -> np.ndarray:
        """Longitudes and latitudes that span most of the probability."""
        return self.cells.anchors[self._pick(np.linspace(0.002, 0.998, 500))]

    def scatter(self, fish_keys: np.ndarray, ocean: Ocean, name: str, fits: Fits = None) -> np.ndarray:
        """A fish keeps its cell when it is drawn again, so that cells on the coast keep their probability."""
        cell = self._pick(keys.uniform(keys.derive(fish_keys, 99), 0))
        places = self.cells.anchors[cell]
        waiting = np.arange(len(cell))
        for attempt in range(_ATTEMPTS):
            own = keys.derive(fish_keys[waiting], 100 + attempt)
            within = np.column_stack([keys.uniform(own, 0), keys.uniform(own, 1)])
            tried = self.cells.corners[cell[waiting]] + within * self.cells.sizes[cell[waiting]]
            at_sea, _ = ocean.sea_and_land(*tried.T)
            at_sea &= fits(waiting, tried) if fits else True
            places[waiting[at_sea]] = tried[at_sea]
            if not len(waiting := waiting[~at_sea]):
                break
        return places

    def _pick(self, lots: np.ndarray) -> np.ndarray:
        ladder = np.cumsum(self.chances, dtype=float)
        return np.searchsorted(ladder, lots * ladder[-1])


def read_map(path: Path, wanted: Sequence[str], clip: bool, ocean: Ocean) -> dict[str, MapArea]:
    """The wanted layers of a NetCDF file's `probability`, or else all of them."""
    layers, corners, sizes = _layers(path, wanted)
    used = np.flatnonzero(np.any([values > 0 for values in layers.values()], axis=0))
    kept_share, anchors = _sea_in(ocean, corners[used], sizes[used])
    wet = kept_share > 0
    cells = _SeaCells(corners[used[wet]], sizes[used[wet]], anchors[wet])
    areas = {}
    for name, values in layers.items():
        chances = values[used[wet]] * kept_share[wet].astype(np.float32)
        lost = max(1 - chances.sum(dtype=float) / values.sum(dtype=float), 0.0)
        if not chances.any() or (lost > MOST_LOST and not clip):
            cure = "Use ocean files that cover it" + (", or add release.clip = true" if chances.any() else "")
            raise InputError(f"{path}: {lost:.0%} of '{name}' lies on land or outside the ocean. {cure}.")
        areas[name] = MapArea(cells, chances, lost)
    return areas


def map_outline(path: Path, wanted: Sequence[str]) -> np.ndarray:
    """Longitudes and latitudes that span every cell with some probability."""
    layers, corners, sizes = _layers(path, wanted)
    used = np.any([values > 0 for values in layers.values()], axis=0)
    return np.vstack([corners[used], corners[used] + sizes[used]])


def _layers(path: Path, wanted: Sequence[str]) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
    """Flat probabilities by name, and the corner and size of each cell."""
    if path.is_dir():
        raise InputError(f"release.map: {path} is a folder. Name a file in it, such as posteriors.nc.")
    note_reading(path)
    try:
        dataset = xr.open_dataset(path, engine="netcdf4", decode_timedelta=False)
    except (OSError, ValueError) as error:
        raise InputError(f"release.map: {path} cannot be read as NetCDF: {error}.") from None
    with dataset:
        dataset = versions.GRID.read(dataset, path)
        if "probability" not in dataset or not {"lon", "lat"} <= {*dataset["probability"].indexes}:
            raise InputError(
                f"{path} is no map of probability. It needs a variable 'probability' on the axes 'lat' and "
                "'lon', as `migrata origin assign` writes."
            )
        maps = dataset["probability"].transpose(..., "lat", "lon")
        axes = [[_label(value) for value in maps[axis].values] for axis in maps.dims[:-2]]
        names = [" ".join(labels) or "map" for labels in product(*axes)]
        chosen = _choose(path, names, wanted)
        if len(chosen) * maps.shape[-2] * maps.shape[-1] > MAX_VALUES:
            raise InputError(
                f"{path}: layers × cells is over the limit of {MAX_VALUES:,}. Name fewer layers."
            )
        layers = {}
        for name in chosen:
            layer = maps[np.unravel_index(names.index(name), maps.shape[:-2])] if axes else maps
            layers[name] = values = layer.fillna(0).to_numpy().astype(np.float32).ravel()
            if not np.isfinite(values).all() or (values < 0).any() or not values.any():
                raise InputError(
                    f"{path}: '{name}' is empty, or is not all probabilities. Choose other layers."
                )
        (west, width), (south, height) = (_sides(path, dataset, axis) for axis in ("lon", "lat"))
    corners, sizes = (np.stack(np.meshgrid(*pair), -1) for pair in ((west, south), (width, height)))
    return layers, corners.reshape(-1, 2), sizes.reshape(-1, 2)


def _label(value: object) -> str:
    return f"{value:g}" if isinstance(value, float | np.floating) else str(value)


def _choose(path: Path, names: list[str], wanted: Sequence[str]) -> list[str]:
    # A heat map's last layer sums the others.
    chosen = list(wanted) or [name for name in names if name != "all"] or names
    if len(chosen) > MAX_LAYERS:
        raise InputError(
            f"{path} has {len(chosen):,} layers, and the limit is {MAX_LAYERS}. Name some in release.layers "
            f"({listing(names)}), or release from heat_maps.nc."
        )
    for name in chosen:
        if name not in names:
            raise InputError(f"release.layers: {path} has no layer '{name}'. {suggestion(name, names)}")
        if names.count(name) > 1:
            raise InputError(f"{path} has two layers named '{name}'. Give each animal its own name.")
    return chosen


def _sides(path: Path, dataset: xr.Dataset, axis: str) -> tuple[np.ndarray, np.ndarray]:
    """Where each cell starts along an axis, and its width."""
    if (bounds := dataset[axis].attrs.get("bounds")) in dataset.variables:
        ends = np.sort(dataset[bounds].to_numpy().astype(float), axis=1)
        return ends[:, 0], ends[:, 1] - ends[:, 0]
    centres = np.unwrap(dataset[axis].to_numpy().astype(float), period=360)
    if len(centres) < 2:
        raise InputError(f"{path}: one '{axis}' says nothing of the size of a cell. Add CF bounds.")
    width = np.abs(np.gradient(centres))
    return centres - width / 2, width


def _sea_in(ocean: Ocean, corners: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of each cell's water that is within the ocean's data, and a point in that share."""
    longest = np.radians(sizes.max()) * geometry.EARTH_RADIUS
    parts = int(np.clip(np.ceil(2 * longest / np.sqrt(np.median(ocean.domain.cell_area))), 1, _FINEST))
    sea = np.zeros(len(corners))
    water = np.zeros(len(corners))
    anchors = np.zeros_like(corners)
    for within in product((np.arange(parts) + 0.5) / parts, repeat=2):
        points = corners + sizes * within
        at_sea, on_land = ocean.sea_and_land(*points.T)
        sea, water, anchors[at_sea] = sea + at_sea, water + ~on_land, points[at_sea]
    return sea / np.maximum(water, 1), anchors
