"""Look at any number of fish in little memory, through even samples of them."""

from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from migrata.migration.simulation.result import Simulation
from migrata.ocean import NETCDF_LOCK
from migrata.stats.intervals import weighted_quantiles

MOST_FISH = 50_000
_READ_AT_ONCE = 4096


def spread(total: int, most: int) -> np.ndarray:
    """One number at random from each of `most` equal stretches. A fixed stride could follow one wave."""
    edges = np.linspace(0, total, min(most, total) + 1).astype(np.int64)
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])


def thinned(count: int, most: int) -> np.ndarray:
    """Evenly spaced numbers below `count`, with the first and the last."""
    return np.unique(np.r_[np.arange(0, count, max(-(-(count - 1) // (most - 1)), 1)), count - 1])


def sample_of(result: Simulation, most: int = MOST_FISH, first_season: bool = False) -> pd.DataFrame:
    """Rows of `final` and `fish` side by side, with whether each fish `arrived` and when it `ended`.

    `weight` and `final_weight` are 1 for fish that stand for themselves. Arrival rests on the `counted`.
    """
    rows = spread(result.world.releases.count if first_season else len(result.final), most)
    fish = pd.concat([result.final.iloc[rows], result.fish.iloc[rows].drop(columns="id")], axis=1)
    fish["released"] = release_times(result, fish)
    fish["weight"], fish["final_weight"] = (weights[rows] for weights in result.fates.weights)
    fish["counted"] = ~fish["late"] if "late" in fish and not result.fates.all_late else True
    under_way = (result.world.clock.direction * 86400 * fish["days"].to_numpy()).round().astype("m8[s]")
    return fish.assign(arrived=fish["status"] == "arrived", ended=fish["released"] + under_way)


def deciles(values: ArrayLike, weights: ArrayLike) -> np.ndarray:
    """The first, the fifth and the ninth."""
    return weighted_quantiles(values, weights, [0.1, 0.5, 0.9])


def release_times(result: Simulation, fish: pd.DataFrame) -> np.ndarray:
    """Where several seasons are pooled, each takes the dates of the first, so that they line up."""
    count = result.world.releases.count
    if len(result.fish) == count:
        return fish["released"].to_numpy()
    return result.fish["released"].to_numpy()[fish["id"].to_numpy() % count]


def season_note(result: Simulation) -> str:
    pooled = len(result.final) > result.world.releases.count
    return " All seasons are laid on the dates of the first." if pooled else ""


def sample_note(result: Simulation, what: str = "This") -> str:
    sampled = len(result.final) > MOST_FISH
    return f" {what} rests on a sample of {MOST_FISH:,} {result.counted_as}." if sampled else ""


def records_of(result: Simulation, rows: np.ndarray, records: np.ndarray) -> dict[str, np.ndarray]:
    """What was recorded of these fish that the report shows, as [fish, record]. `rows` ascend."""
    recorded = result.recorded
    names = ("lon", "lat", "temperature", "depth", "survival")
    if recorded is None:
        return {}
    if not isinstance(recorded, Path):
        return {name: recorded[name][rows, records].to_numpy() for name in names if name in recorded}
    found = {}
    neighbours = np.split(rows, np.flatnonzero(np.diff(rows // _READ_AT_ONCE)) + 1)
    with NETCDF_LOCK, netCDF4.Dataset(recorded) as file:
        file.set_auto_maskandscale(False)
        for variable in (file[name] for name in names if name in file.variables):
            # With a cache, each read would bring in all the fish that share its chunks.
            variable.set_var_chunk_cache(size=1)
            found[variable.name] = np.concatenate(
                [variable[near[0] : near[-1] + 1][np.ix_(near - near[0], records)] for near in neighbours]
            )
    return found
