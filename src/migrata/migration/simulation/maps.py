"""Animals counted by cell: the living alone, each particle by the number that it stands for."""

import math

import numpy as np
import xarray as xr

from migrata.core.memory import check_memory
from migrata.migration.world import World
from migrata.ocean import Domain

MOST_TIMES = 60
MOST_VALUES = 25_000_000
"""Of the concentration, unless `output.concentration` sets its interval."""


def add_to_cells(
    counts: np.ndarray,
    domain: Domain,
    x: np.ndarray,
    y: np.ndarray,
    amounts: np.ndarray,
    layer: np.ndarray | int = 0,
) -> None:
    """Add each amount above 0 to the cell of its position, in a `layer` of `counts` [..., *shape]."""
    present = amounts > 0
    cells = domain.cell_at(x[present], y[present])
    places = cells + np.broadcast_to(layer, present.shape)[present].astype(np.intp) * domain.lon.size
    np.add.at(counts.reshape(-1), places[cells >= 0], amounts[present][cells >= 0].astype(counts.dtype))


def per_km2(world: World, counts: np.ndarray, title: str) -> tuple[np.ndarray, dict[str, str]]:
    """Values and attributes for `Domain.dataset`."""
    domain = world.ocean.domain
    water = world.ocean.water
    if domain.kind == "nested":  # the outer model may have land where a nest has animals
        counts = domain.totals(counts)
        water = water | counts.reshape(-1, *water.shape).any(axis=0)
    scale = (1e6 / np.where(water, domain.cell_area, np.nan)).astype(np.float32)
    return (counts * scale).astype(np.float32, copy=False), {"long_name": title, "units": "km-2"}


def concentration_steps(world: World) -> int:
    """Steps between maps of concentration, or 0. Stages, weights and a release over time ask for them."""
    scenario = world.scenario
    clock = world.clock
    if (given := scenario.output.concentration) is not None:
        return round(given / clock.step)
    if not (
        scenario.fish.stages or world.releases.weighted or scenario.release.rate or scenario.release.schedule
    ):
        return 0
    times = min(MOST_TIMES, MOST_VALUES // (world.ocean.sea.size * len(scenario.fish.by_stage)))
    every = scenario.record_steps or scenario.changed({"output.every": None}).record_steps
    return every * math.ceil((clock.steps - clock.first) / every / max(times, 1))


class Concentration:
    """The animals under way in each cell, by time and stage, gathered as the run goes."""

    def __init__(self, world: World, every: int) -> None:
        self._world = world
        self._stages = [stage.name for stage in world.scenario.fish.stages] or ["all"]
        self._steps = world.clock.marks(every)
        shape = len(self._steps), len(self._stages), *world.ocean.domain.shape
        check_memory(12.0 * math.prod(shape), "The concentration", "Lengthen output.concentration.")
        self._counts = np.zeros(shape)

    def add(
        self, step: int, x: np.ndarray, y: np.ndarray, amounts: np.ndarray, stage: np.ndarray | int
    ) -> None:
        for time in np.flatnonzero(self._steps == step):
            add_to_cells(self._counts[time], self._world.ocean.domain, x, y, amounts, stage)

    def dataset(self) -> xr.Dataset:
        clock = self._world.clock
        values = per_km2(self._world, self._counts, "animals under way")
        found = self._world.ocean.domain.dataset({"concentration": (("time", "stage"), *values)})
        times = ("time", clock.times(clock.elapsed(self._steps)), {"standard_name": "time"})
        return found.assign_coords(time=times, stage=np.array(self._stages, object))
