"""Grids that a tracer follows, such as elevation, salinity or the isoscape of rain."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import xarray as xr
from scipy.ndimage import distance_transform_edt, map_coordinates

from migrata.core.errors import InputError, suggestion
from migrata.io.tables import name_key
from migrata.origin.isoscapes.raster import MAX_CELLS, Raster
from migrata.origin.isoscapes.reading import read_bands
from migrata.origin.notes import Notes

_REACH = 1.5  # cells; a coarse grid often has no value in the very cell of a coastal sample


@dataclass(frozen=True)
class Covariate:
    """`values` are filled everywhere from the nearest cell, and `known` says where that is near enough."""

    raster: Raster
    values: np.ndarray
    known: np.ndarray

    @classmethod
    def read(cls, name: str, path: Path, notes: Notes) -> Self:
        """The first band of a GeoTIFF, or the variable of this name in a NetCDF file."""
        if not path.is_file():
            raise InputError("no such file. Check the path.", path)
        if path.suffix.lower() in (".nc", ".nc4"):
            raster, values = _from_netcdf(name, path, notes)
        else:
            raster, (values, *_), _, _ = read_bands(path, notes)
        if np.isnan(values).all():
            raise InputError(f"it holds no value of '{name}'. Check the file.", path)
        distance, nearest = distance_transform_edt(np.isnan(values), return_indices=True)
        return cls(raster, values[tuple(nearest)], distance <= _REACH)

    def at(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        """Bilinear values at some positions, with NaN where the grid has none."""
        raster = self.raster
        place = [(lat - raster.south) / raster.height - 0.5, (lon - raster.west) % 360 / raster.width - 0.5]
        values = map_coordinates(self.values, place, order=1, mode="nearest")
        return np.where(raster.sample(self.known, lon, lat) == 1, values, np.nan)


def _from_netcdf(name: str, path: Path, notes: Notes) -> tuple[Raster, np.ndarray]:
    try:
        dataset = xr.open_dataset(path, engine="netcdf4", decode_times=False)
    except (OSError, ValueError) as error:
        raise InputError(f"it cannot be read as NetCDF: {error}.", path) from None
    with dataset:
        found = [key for key in dataset.data_vars if name_key(str(key)) == name_key(name)]
        if not found:
            raise InputError(f"it has no variable '{name}'. {suggestion(name, dataset.data_vars)}", path)
        variable = dataset[found[0]]
        axes = [
            dim for start in ("lat", "lon") for dim in variable.dims if str(dim).lower().startswith(start)
        ]
        steps = [np.diff(np.sort(variable[axis])) for axis in axes if axis in variable.coords]
        if len(steps) != 2 or any(len(step) == 0 or np.ptp(step) > 0.01 * step.mean() for step in steps):
            raise InputError(f"'{name}' is not on an even grid of lat and lon. Save it as a GeoTIFF.", path)
        if variable.size > 20 * MAX_CELLS:
            raise InputError(f"'{name}' is over the limit of {20 * MAX_CELLS:,} values. Crop it.", path)
        others = [dim for dim in variable.dims if dim not in axes and variable.sizes[dim] > 1]
        if layers := [dim for dim in others if not str(dim).lower().startswith(("time", "month", "year"))]:
            raise InputError(f"'{name}' has several layers along '{layers[0]}'. Save the one to use.", path)
        if others:
            notes.append(f"{path.name}: '{name}' is averaged over '{others[0]}'.")
        plane = variable.mean([dim for dim in variable.dims if dim not in axes]).sortby(axes).transpose(*axes)
        height, width = (float(step.mean()) for step in steps)
        south, west = (float(plane[axis][0]) for axis in axes)
        shape = (plane.shape[0], plane.shape[1])
        return Raster(west - width / 2, south - height / 2, width, height, shape), plane.to_numpy().astype(
            float
        )
