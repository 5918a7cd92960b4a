"""Where and when animals were spawned, from a backward run that stopped each at its own age."""

import numpy as np
import pandas as pd

from migrata.core import geometry
from migrata.migration.simulation.fates import Fates
from migrata.migration.simulation.maps import add_to_cells
from migrata.migration.world import World
from migrata.stats.intervals import grouped_quantile

TRACED = "expired"
"""The status of an animal that was followed back through its whole age."""


def _traced_weights(fates: Fates) -> np.ndarray:
    return fates.weights[1] * (fates.final["status"] == TRACED).to_numpy()


def spawned_by_cell(world: World, fates: Fates) -> np.ndarray:
    """The animals that were traced back to each cell of the ocean."""
    domain = world.ocean.domain
    counts = np.zeros(domain.shape)
    x, y = domain.to_index(fates.final["lon"].to_numpy(), fates.final["lat"].to_numpy())
    add_to_cells(counts, domain, x, y, _traced_weights(fates))
    return counts


def spawning_by_site(fates: Fates) -> pd.DataFrame:
    """For each station: the middle of its spawning places, how far they spread, and the dates of spawning."""
    sites = fates.fish["site"].cat
    site = sites.codes.to_numpy()
    count = len(sites.categories)
    weights = _traced_weights(fates)
    caught = np.bincount(site, fates.weights[0], count)
    traced = np.bincount(site, weights, count)
    lon, lat = fates.final[["lon", "lat"]].to_numpy().T
    sums = np.column_stack(
        [np.bincount(site, part * weights, count) for part in geometry.unit_vectors(lon, lat).T]
    )
    middle_lon, middle_lat = np.where(traced > 0, geometry.lon_lat(sums), np.nan)
    spread = geometry.great_circle(lon, lat, middle_lon[site], middle_lat[site]) / 1000
    spawned = fates.fish["released"].to_numpy().astype("M8[s]").astype(float) - fates.final["days"] * 86400

    def quantile(values: np.ndarray | pd.Series, level: float) -> np.ndarray:
        return grouped_quantile(values, weights, site, count, level)

    return pd.DataFrame(
        {
            "site": sites.categories,
            "animals": caught,
            "traced": traced / np.where(caught > 0, caught, np.nan),
            "lon": middle_lon.round(5),
            "lat": middle_lat.round(5),
            "radius_90_km": quantile(spread, 0.9),
            "median_km": quantile(fates.displacements(), 0.5),
            "spawned_10": pd.to_datetime(quantile(spawned, 0.1).round(), unit="s"),
            "spawned_50": pd.to_datetime(quantile(spawned, 0.5).round(), unit="s"),
            "spawned_90": pd.to_datetime(quantile(spawned, 0.9).round(), unit="s"),
        }
    )
