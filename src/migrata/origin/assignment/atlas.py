"""The isoscapes of several tracers on one grid, with the range and the prior."""

from functools import cache

import numpy as np
import xarray as xr

from migrata.core.errors import InputError
from migrata.origin.assignment.settings import MapSettings
from migrata.origin.isoscapes.outlines import contains
from migrata.origin.isoscapes.reading import TracerMap, read_prior
from migrata.origin.notes import Notes

_LEAST_PRIOR = 1e-20  # of the highest


class Atlas:
    """Isoscapes of several tracers on the grid of an otolith isoscape, or else on the finest among them."""

    def __init__(self, fields: dict[str, TracerMap], settings: MapSettings, notes: Notes) -> None:
        base = min(fields.values(), key=lambda f: (f.individual_sd is None, f.raster.width * f.raster.height))
        self.raster = base.raster
        self.groups = base.groups
        self.cohorts = base.cohorts
        self.backdrop = base.backdrop
        for name, field in fields.items():
            if field.groups not in ([], self.groups) or field.cohorts not in ([], self.cohorts):
                raise InputError(
                    f"The isoscape of '{name}' has other groups or years than the first. Match them."
                )
            if field.raster != self.raster:
                notes.append(
                    f"The isoscape of '{name}' is on another grid, and is read at the map's cell centres."
                )
        self.tracers = list(fields)
        self.fields = [field.on(self.raster) for field in fields.values()]
        self.synthetic = any(field.synthetic for field in self.fields)
        self.area = base.area.ravel()
        if settings.range:
            self.area = self.area * contains(settings.range.shape(), *self.raster.centres()).ravel()
        self.prior = read_prior(settings.prior, self.raster, notes).ravel() if settings.prior else None
        if self.prior is not None:
            self.area = self.area * (self.prior > _LEAST_PRIOR)
        self.cells = cache(self._cells)
        for group, cohort in np.ndindex(len(self.groups) or 1, len(self.cohorts) or 1):
            if not len(self.cells(group, cohort)):
                whose = f" of group '{self.groups[group]}'" if self.groups else ""
                raise InputError(
                    f"No cell{whose} is on every isoscape, in the range and in the prior. Check that they "
                    "overlap."
                )

    def _cells(self, group: int, cohort: int) -> np.ndarray:
        """The flat cells where a group may have lived; for group -1, where any may."""
        if group < 0:
            return np.unique(np.concatenate([self.cells(g, cohort) for g in range(len(self.groups) or 1)]))
        known = [np.isfinite(field.layer(group, cohort)[0]) for field in self.fields]
        return np.flatnonzero(np.all(known, axis=0) & (self.area > 0))

    def values(self, tracer: int) -> np.ndarray:
        """Every value that a tracer's isoscape has within the range, in any group or cohort."""
        inside = self.fields[tracer].mean[..., self.area.reshape(self.raster.shape) > 0]
        return inside[np.isfinite(inside)]

    def dataset(self, **labels: list[str]) -> xr.Dataset:
        """A dataset of the cells' areas, with any axes of labels."""
        area = self.area.reshape(self.raster.shape).astype(np.float32)
        meaning = {"units": "km2", "long_name": "area of the cell that is habitat"}
        return self.raster.dataset(**labels).assign(area=(("lat", "lon"), area, meaning))

    def spread(self, cells: np.ndarray, values: np.ndarray) -> np.ndarray:
        """A whole map of some cells' values, with NaN elsewhere."""
        whole = np.full(self.raster.size, np.nan, np.float32)
        whole[cells] = values
        return whole.reshape(self.raster.shape)
