"""The schools of a run through time, from what its trajectories hold of each fish's."""

import numpy as np
import pandas as pd
import xarray as xr

from migrata.core.errors import counted
from migrata.migration.engine import COMPANY_STEPS
from migrata.migration.world import World

SIZES = {"alone": 1, "in_2_to_9": 2, "in_10_to_99": 10, "in_100_to_999": 100, "in_1000_or_more": 1000}
"""The column for the share of the fish in schools of each size, and the least such size."""
_VALUES_AT_ONCE = 2**21


def schools_through_time(trajectories: xr.Dataset) -> pd.DataFrame:
    """A row for each record at which any fish was under way. Means are over fish, and not over schools."""
    records = trajectories.sizes["obs"]
    sums = np.zeros((5 + len(SIZES), records))
    largest = np.zeros(records)
    batch = max(_VALUES_AT_ONCE // records, 1)
    for first in range(0, trajectories.sizes["trajectory"], batch):
        some = trajectories.isel(trajectory=slice(first, first + batch))
        size = np.nan_to_num(some["school_size"].to_numpy()).astype(float)
        per_fish = np.where(size > 1, 1 / np.maximum(size, 1), 0)
        order = some["school_order"].to_numpy()
        headed = np.isfinite(order)
        # The mean length of the mean of n random headings (Rayleigh's walk) is near the root of pi / 4n.
        chance = np.sqrt(np.pi / 4 * per_fish) * headed
        classes = np.digitize(size, list(SIZES.values())) - 1
        parts = [size, per_fish, headed, np.nan_to_num(order), chance]
        parts += [classes == number for number in range(len(SIZES))]
        sums += [part.sum(axis=0) for part in parts]
        largest = np.maximum(largest, size.max(axis=0))
    size, schools, headed, order, chance, *by_size = sums
    fish = np.sum(by_size, axis=0)
    with np.errstate(invalid="ignore"):
        table = {
            "time": trajectories["time"].to_numpy(),
            "fish": fish.astype(int),
            "schools": schools.round().astype(int),
            "mean_size": size / fish,
            "largest": largest.astype(int),
            "order": order / headed,
            "order_by_chance": chance / headed,
            **{name: count / fish for name, count in zip(SIZES, by_size, strict=True)},
        }
    return pd.DataFrame(table)[fish > 0].reset_index(drop=True)


def companies(world: World, fish: pd.DataFrame) -> np.ndarray:
    """Numbered from 0. Fish that ended before any count are taken to be with those released beside them."""
    elapsed = (fish["released"] - world.clock.times(np.zeros(1))[0]).dt.total_seconds().abs()
    period = np.ceil(elapsed // world.clock.step / COMPANY_STEPS)
    released_with = -1 - (period * len(world.releases.site_names) + fish["site"].cat.codes)
    return pd.factorize(fish["company"].astype(float).where(fish["company"] >= 0, released_with))[0]


def company_note(fish: pd.DataFrame) -> str:
    if "company" not in fish:
        return ""
    return (
        "Fish that school share their luck, so intervals count all that have met as one trial. This run has "
        f"{counted(fish['company'].nunique(), 'such trial')}. For narrower intervals, sweep it over seeds."
    )


def schools_text(table: pd.DataFrame) -> str:
    """The whole run in a line."""
    fish = table["fish"]
    schooled = fish * (1 - table["alone"])
    if not schooled.any():
        return "No fish came within the school's radius of another"
    text = f"Fish spent {schooled.sum() / fish.sum():.0%} of their time in schools"
    size = ((table["mean_size"] - table["alone"]) * fish).sum() / schooled.sum()
    text += f", of {size:,.0f} on average"
    known = table["order"].notna()
    if known.any():
        order, chance = np.average(table.loc[known, ["order", "order_by_chance"]], 0, schooled[known])
        text += f", with an order of {order:.2f} where chance gives {chance:.2f}"
    return text
