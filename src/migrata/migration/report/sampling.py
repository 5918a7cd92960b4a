"""Look at any number of fish in little memory: exact counts by parts, and even samples for the rest."""

from collections.abc import Callable
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from migrata.migration.simulation.result import Simulation
from migrata.ocean import NETCDF_LOCK
from migrata.stats.intervals import weighted_quantiles

MOST_FISH = 50_000
_PART, _READ_AT_ONCE = 250_000, 4096


def spread(total: int, most: int) -> np.ndarray:
    """One number at random from each of `most` equal stretches. A fixed stride could follow one wave."""
    edges = np.linspace(0, total, min(most, total) + 1).astype(np.int64)
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])


def thinned(count: int, most: int) -> np.ndarray:
    """Evenly spaced numbers below `count`, with the first and the last."""
    return np.unique(np.r_[np.arange(0, count, max(-(-(count - 1) // (most - 1)), 1)), count - 1])


def sample_of(result: Simulation, most: int = MOST_FISH, first_season: bool = False) -> pd.DataFrame:
    """Rows of `final` and `fish` side by side, with whether each fish `arrived` and when it `ended`.

    `weight` and `final_weight` are 1 for fish that stand for themselves.
    """
    rows = spread(result.world.releases.count if first_season else len(result.final), most)
    fish = pd.concat([result.final.iloc[rows], result.fish.iloc[rows].drop(columns="id")], axis=1)
    fish["released"] = release_times(result, fish)
    fish["weight"], fish["final_weight"] = (weights[rows] for weights in result.fates.weights)
    under_way = (result.world.clock.direction * 86400 * fish["days"].to_numpy()).round().astype("m8[s]")
    return fish.assign(arrived=fish["status"] == "arrived", ended=fish["released"] + under_way)


def deciles(values: ArrayLike, weights: ArrayLike) -> np.ndarray:
    """The first, the fifth and the ninth."""
    return weighted_quantiles(values, weights, [0.1, 0.5, 0.9])


def release_times(result: Simulation, fish: pd.DataFrame) -> np.ndarray:
    """Where several seasons are pooled, each takes the dates of the first, so that they line up."""
    return result.fish["released"].to_numpy()[fish["id"].to_numpy() % result.world.releases.count]


def season_note(result: Simulation) -> str:
    return " All seasons are laid on the dates of the first." * (
        len(result.final) > result.world.releases.count
    )


def sample_note(result: Simulation, what: str = "This") -> str:
    return f" {what} rests on a sample of {MOST_FISH:,} fish." * (len(result.final) > MOST_FISH)


def shares_by(
    result: Simulation, group_of: Callable[[pd.DataFrame], np.ndarray], groups: int, column_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The shares [group, column] of all the animals that settled, and each group's effective number of fish.

    `group_of` numbers the rows of `fish`, and `column_of` numbers the grounds.
    """
    columns = column_of.max() + 1
    settled, (released, squares) = np.zeros(groups * columns), np.zeros((2, groups))
    for start in range(0, len(result.fish), _PART):
        fish, rows = result.fish.iloc[start : start + _PART], slice(start, start + _PART)
        first, last = (weights[rows] for weights in result.fates.weights)
        group, ground = group_of(fish).astype(np.intp), fish["ground"].cat.codes.to_numpy()
        settled += np.bincount(group * columns + column_of[ground], last * (ground >= 0), len(settled))
        released += np.bincount(group, first, groups)
        squares += np.bincount(group, first**2, groups)
    released, squares = np.maximum(released, 1e-300), np.maximum(squares, 1e-300)
    return settled.reshape(groups, columns) / released[:, None], released**2 / squares


def records_of(result: Simulation, rows: np.ndarray, records: np.ndarray) -> dict[str, np.ndarray]:
    """What was recorded of these fish that the report shows, as [fish, record]. `rows` ascend."""
    recorded, names = result.recorded, ("lon", "lat", "temperature", "depth", "survival")
    if recorded is None:
        return {}
    if not isinstance(recorded, Path):
        return {name: recorded[name][rows, records].to_numpy() for name in names if name in recorded}
    found, neighbours = {}, np.split(rows, np.flatnonzero(np.diff(rows // _READ_AT_ONCE)) + 1)
    with NETCDF_LOCK, netCDF4.Dataset(recorded) as file:
        file.set_auto_maskandscale(False)
        for variable in (file[name] for name in names if name in file.variables):
            # With a cache, each read would bring in all the fish that share its chunks.
            variable.set_var_chunk_cache(size=1)
            found[variable.name] = np.concatenate(
                [variable[near[0] : near[-1] + 1][np.ix_(near - near[0], records)] for near in neighbours]
            )
    return found
