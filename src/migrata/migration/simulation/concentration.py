"""Maps of the mean number of animals per km2 over each period, by stage and perhaps by site."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr

from migrata.core.errors import InputError
from migrata.core.memory import check_memory
from migrata.core.units import DAY
from migrata.migration.engine import WIDEST
from migrata.migration.scenario.concentration import ConcentrationSettings
from migrata.migration.simulation.maps import per_km2
from migrata.migration.world import World
from migrata.ocean import Box, Domain
from migrata.ocean.domains.grid import METRES_PER_DEGREE, RectilinearGrid, RegularGrid

MOST_TIMES = 60
MOST_VALUES = 25_000_000
"""Unless `output.concentration` sets the period."""
_BYTES_A_VALUE = 32  # in the sums of a batch and of the run, and in the file
_BYTES_A_CELL = 120  # for the positions and areas of a grid of the user's own
_KEY = "output.concentration"


@dataclass(frozen=True, eq=False)
class MapPlan:
    """The maps that a run is to make.

    Attributes:
        steps: Those at which each period begins, and at which the last one ends.
        grid: The user's own, or None for the ocean's cells.
    """

    world: World
    steps: np.ndarray
    grid: RectilinearGrid | None

    @classmethod
    def of(cls, world: World) -> Self | None:
        """Stages, weights and a release over time ask for maps, as does any setting of them."""
        scenario = world.scenario
        settings = scenario.output.concentration
        release = scenario.release
        implied = scenario.fish.stages or world.releases.weighted or release.rate or release.schedule
        if settings.every == 0 or not (implied or settings != ConcentrationSettings()):
            return None
        grid = _own_grid(settings, world) if settings.cell else None
        values = math.prod(_layers(world)) * math.prod((grid or world.ocean.domain).shape)
        clock = world.clock
        if settings.every:
            steps = np.union1d([clock.first], clock.marks(round(settings.every / clock.step)))
        else:
            # Whole days, so that no map depends on the hour. The last takes in whatever is left over.
            day = max(round(DAY / clock.step), 1)
            days = max((clock.steps - clock.first) // day, 1)
            every = math.ceil(days / max(min(MOST_TIMES, MOST_VALUES // values), 1))
            steps = np.r_[clock.first + np.arange(days // every) * every * day, clock.steps]
        cure = f"Lengthen {_KEY}.every, or use larger cells."
        check_memory(1.0 * _BYTES_A_VALUE * values * (len(steps) - 1), "The concentration", cure)
        return cls(world, steps, grid)

    @property
    def domain(self) -> Domain:
        return self.grid or self.world.ocean.domain

    @property
    def shape(self) -> tuple[int, ...]:
        """Periods, sites or 1, stages, and cells."""
        return len(self.steps) - 1, *_layers(self.world), math.prod(self.domain.shape)

    @property
    def band_text(self) -> str:
        band = self.world.scenario.output.concentration.depth
        return f" from {band.low:g} to {band.high:g} m deep" if band else ""

    def animals(self, maps: xr.Dataset) -> np.ndarray:
        """From all sites, by [period, stage, *cell], in a `dataset` of ours."""
        values = np.nan_to_num(self.domain.values_in(maps, "concentration"))
        values = values.sum(axis=1) if "site" in maps.dims else values
        return values * self.domain.values_in(maps, "cell_area")

    def dataset(self, animal_seconds: np.ndarray) -> xr.Dataset:
        """From sums of that `shape`, which it overwrites. A map bears the time at which its period ends."""
        world = self.world
        settings = world.scenario.output.concentration
        elapsed = world.clock.elapsed(self.steps)
        animal_seconds /= np.diff(elapsed)[:, None, None, None]
        means = animal_seconds.reshape(*self.shape[:-1], *self.domain.shape)
        values, attrs = per_km2(world, means, f"animals under way{self.band_text}", self.grid)
        attrs["cell_methods"] = "time: mean"
        if settings.by_source:
            found = self.domain.dataset({"concentration": (("time", "site", "stage"), values, attrs)})
            found = found.assign_coords(site=np.array(world.releases.site_names, object))
        else:
            found = self.domain.dataset({"concentration": (("time", "stage"), values[:, 0], attrs)})
        times = world.clock.times(elapsed)
        found["time_bounds"] = ("time", "ends"), np.column_stack([times[:-1], times[1:]])
        stages = [stage.name for stage in world.scenario.fish.stages] or ["all"]
        found = found.assign_coords(
            time=("time", times[1:], {"standard_name": "time", "bounds": "time_bounds"}),
            stage=np.array(stages, object),
        )
        found["time"].encoding = {"units": f"seconds since {times[0]}", "dtype": "f8"}
        return found


def _layers(world: World) -> tuple[int, int]:
    by_source = world.scenario.output.concentration.by_source
    return len(world.releases.site_names) if by_source else 1, len(world.scenario.fish.by_stage)


def _own_grid(settings: ConcentrationSettings, world: World) -> RectilinearGrid:
    """In a projection, or in degrees, its cells' edges are multiples of their size."""
    assert settings.cell
    if settings.box:
        box = Box(*settings.box.lon, *settings.box.lat)
    else:
        whole = world.ocean.models[0].whole_domain
        box = Box.around(whole.lon, whole.lat)
    if settings.projection and not isinstance(settings.cell, tuple):
        return _projected(settings.projection, box, settings.cell)
    if box.east - box.west > WIDEST:
        raise InputError(f"A grid in degrees may span {WIDEST:g} of longitude. Set {_KEY}.box to less.")
    if isinstance(settings.cell, tuple):
        wide, tall = settings.cell
    else:
        tall = settings.cell / METRES_PER_DEGREE
        wide = tall / np.cos(np.radians(box.south + box.north) / 2)
    return RegularGrid(*_middles((box.west, box.east), wide, (box.south, box.north), tall))


def _projected(projection: str, box: Box, metres: float) -> RectilinearGrid:
    import pyproj

    from migrata.ocean.domains.projected import ProjectedGrid

    try:
        crs = pyproj.CRS(projection)
    except pyproj.exceptions.CRSError:
        crs = None
    if not (crs and crs.is_projected):
        raise InputError(f'{_KEY}.projection: {projection!r} is no map projection, such as "EPSG:32633".')
    x, y = pyproj.Transformer.from_crs(crs.geodetic_crs, crs, always_xy=True).transform(*box.lattice())
    if not np.isfinite(x + y).all():
        raise InputError(f"{_KEY}.projection cannot show all of the map. Set {_KEY}.box to less.")
    cell = metres / crs.axis_info[0].unit_conversion_factor
    return ProjectedGrid(*_middles((x.min(), x.max()), cell, (y.min(), y.max()), cell), crs)


def _middles(
    across: tuple[float, float], wide: float, up: tuple[float, float], tall: float
) -> tuple[np.ndarray, np.ndarray]:
    """The x and y of the middles of cells that cover two spans."""
    firsts = np.floor(np.array([across[0] / wide, up[0] / tall]) + 1e-6)
    counts = np.maximum(np.ceil(np.array([across[1] / wide, up[1] / tall]) - 1e-6) - firsts, 2)
    cure = f"Use a larger {_KEY}.cell, or a smaller {_KEY}.box."
    check_memory(_BYTES_A_CELL * counts.prod(), f"A grid of {counts[0]:,.0f} by {counts[1]:,.0f} cells", cure)
    return (firsts[0] + np.arange(counts[0]) + 0.5) * wide, (firsts[1] + np.arange(counts[1]) + 0.5) * tall
