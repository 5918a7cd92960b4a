"""Animals counted by cell: the living alone, each particle by the number that it stands for."""

import numpy as np

from migrata.migration.world import World
from migrata.ocean import Domain


def add_to_cells(
    counts: np.ndarray,
    domain: Domain,
    x: np.ndarray,
    y: np.ndarray,
    amounts: np.ndarray,
) -> None:
    """Add each amount above 0 to the cell of its position."""
    present = amounts > 0
    cells = domain.cell_at(x[present], y[present])
    np.add.at(counts.reshape(-1), cells[cells >= 0], amounts[present][cells >= 0].astype(counts.dtype))


def per_km2(
    world: World, counts: np.ndarray, title: str, grid: Domain | None = None
) -> tuple[np.ndarray, dict[str, str]]:
    """Values and attributes for `Domain.dataset`, of the ocean's cells or of another `grid`."""
    domain = grid or world.ocean.domain
    water = np.ones(grid.shape, bool) if grid else world.ocean.water
    if domain.kind == "nested":  # the outer model may have land where a nest has animals
        counts = domain.totals(counts)
        water = water | counts.reshape(-1, *water.shape).any(axis=0)
    scale = (1e6 / np.where(water, domain.cell_area, np.nan)).astype(np.float32)
    return (counts * scale).astype(np.float32, copy=False), {"long_name": title, "units": "km-2"}
