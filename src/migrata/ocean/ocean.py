"""The ocean that a study sees."""

import datetime as dt
import threading
from typing import Any, Self

import numpy as np
import xarray as xr

from migrata.errors import InputError
from migrata.ocean.coast import Filler
from migrata.ocean.grid import RegularGrid
from migrata.ocean.settings import OceanSettings, as_layer
from migrata.ocean.timeline import Timeline

_NAMES = {
    "temperature": ("thetao", "temperature"),
    "salinity": ("so", "salinity"),
    "east": ("uo",),
    "north": ("vo",),
    "floor": ("deptho",),
}
_LOCK = threading.Lock()


class Ocean:
    """Fields on one regular grid, in the Copernicus layout."""

    def __init__(self, data: xr.Dataset, settings: OceanSettings) -> None:
        data = data.rename({a: b for a, b in (("lon", "longitude"), ("lat", "latitude")) if a in data})
        self._data, self.settings, self.paths = data, settings, list(settings.files)
        self._names = {field: name for field, names in _NAMES.items() for name in names if name in data}
        self._names |= settings.variables | {name: extra.variable for name, extra in settings.extra.items()}
        self.fields = tuple(self._names)
        self.grid = RegularGrid(data.longitude.values, data.latitude.values)
        self.depths = data.depth.values.astype(float) if "depth" in data.dims else np.empty(0)
        self.times = self.years = None
        self.months = data.month.values if "month" in data else None
        if "time" in data:
            self.times = [t.replace(tzinfo=dt.UTC) for t in data.time.values.astype("M8[s]").tolist()]
            self.months, self.years = data.time.dt.month.values, data.time.dt.year.values
        self.synthetic = "synthetic" in data.attrs or "for testing" in data.attrs.get("title", "")
        self.land = np.zeros(self.grid.shape, bool)
        known = np.isfinite([self.read(name, 0) for name in self.fields if name not in settings.extra])
        self.land = data.land.values > 0 if "land" in data else ~known.any(axis=0)
        self.sea = known.all(axis=0) & ~self.land
        self.fill = Filler(self.sea, self.grid.periodic)

    @classmethod
    def open(cls, settings: OceanSettings) -> Self:
        return cls(xr.open_dataset(settings.files[0], cache=False), settings)

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset, **settings: Any) -> Self:
        return cls(dataset, OceanSettings.from_dict(settings))

    def require(self, *names: str) -> None:
        for name in names:
            if name not in self.fields:
                raise InputError(f"The ocean files have no {name}. Name its variable in ocean.variables.")

    def timeline(self, start: dt.datetime, end: dt.datetime) -> Timeline:
        duration = (end - start).total_seconds()
        if self.settings.time == "steady":
            return Timeline(np.array([0, max(duration, 1.0)]), np.zeros(2, int))
        seconds = np.array([(time - start).total_seconds() for time in self.times or []])
        if len(seconds) < 2 or seconds[0] > 0 or seconds[-1] < duration:
            raise InputError(f"The ocean files do not cover {start} to {end}.")
        first = min(np.searchsorted(seconds, 0, "right") - 1, len(seconds) - 2)
        records = np.arange(first, max(np.searchsorted(seconds, duration), first + 1) + 1)
        return Timeline(seconds[records], records)

    def read(self, name: str, record: int, depth: Any = None) -> np.ndarray:
        variable = self._data[self._names[name]]
        with _LOCK:
            values = variable.isel(time=record, month=record, missing_dims="ignore").values
        if values.ndim == 3:
            depth = self.settings.depth if depth is None else depth
            top, bottom = as_layer(0 if depth is None else depth)
            at = np.linspace(top, bottom, 201)
            weights = np.array([np.interp(at, self.depths, row).mean() for row in np.eye(len(self.depths))])
            values = values.copy()
            for level in range(1, len(values)):
                values[level] = np.where(np.isnan(values[level]), values[level - 1], values[level])
            values = np.tensordot(weights, values, 1)
        return np.where(self.land, np.nan, values).astype(np.float32)

    def read_levels(self, name: str, record: int, depths: Any) -> np.ndarray:
        return np.stack([self.read(name, record, depth) for depth in depths])


def open_ocean(files: Any, **settings: Any) -> Ocean:
    """Open a path, a glob or a list of them, with any keys of the `[ocean]` table."""
    return Ocean.open(OceanSettings.from_dict({"files": files, **settings}))
