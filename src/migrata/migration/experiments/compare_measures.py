"""What is measured of each behaviour in a comparison, and how it varies over seeds."""

import numpy as np
import pandas as pd

from migrata.migration.coastline import Coastline
from migrata.migration.simulation.fates import Fates
from migrata.stats.intervals import t_margin, wilson

NEAR = 1.1
"""A fish is near the optimum if it takes at most this many times as long."""
SECTORS = 6
SHARES = ("arrived", "crossed", "near_optimum")


def tabulate(fates: Fates, latitude: float, optimal: pd.DataFrame | None) -> pd.DataFrame:
    """A row for each fish. `optimal` is this table for the same fish on the optimal route."""
    fish = pd.concat([fates.final, fates.fish.drop(columns="id")], axis=1)
    low, high = fish.pop("lowest_lat"), fish.pop("highest_lat")
    fish["crossed"] = (low.clip(upper=fish["start_lat"]) <= latitude) & (
        latitude <= high.clip(fish["start_lat"])
    )
    if optimal is not None:
        fish["optimal_days"] = _days_to_arrive(optimal)
        # A fish released inside the ground takes no time on any route.
        fish["over_optimum"] = (_days_to_arrive(fish) + 1e-9) / (fish["optimal_days"] + 1e-9)
    return fish


def _days_to_arrive(fish: pd.DataFrame) -> pd.Series:
    return fish["days"].where(fish["status"] == "arrived")


def measure(fates: Fates, fish: pd.DataFrame) -> dict[str, float]:
    """One behaviour with one seed. Days and ratios are NaN where too few fish arrived to give one."""
    weights = fish.get("weight", pd.Series(1.0, fish.index))
    figures = {name: np.nan if value is None else value for name, value in fates.arrival().items()}
    for name in ("crossed", "mean_temperature", "energy_j"):
        if name in fish:
            figures[name] = (fish[name] * weights).sum() / weights[fish[name].notna()].sum()
    if "over_optimum" in fish:
        # A fish that fails is the slowest of all, so the median is unknown unless most arrive.
        ratios = fish.loc[fish["optimal_days"].notna(), "over_optimum"].fillna(np.inf)
        figures["over_optimum"] = ratios.median() if np.isfinite(ratios).mean() > 0.5 else np.nan
        figures["near_optimum"] = (ratios <= NEAR).mean()
    if fates.weighted or "late" in fates.fish or "company" in fates.fish:
        figures["equivalent_fish"] = fates.effective_count
    return {"fish": len(fish), **figures}


def over_seeds(runs: pd.DataFrame, by: tuple[str, ...] = ("behaviour",)) -> pd.DataFrame:
    """For each behaviour and measure, the mean over seeds and its 95% interval, `_low` to `_high`.

    The interval is Student's. That of a share is never narrower than Wilson's for all the fish together,
    since seeds that agree on 100% do not make it certain.
    """
    groups = runs.groupby(list(by), sort=False)
    table: dict[str, pd.Series] = {}
    for name in runs.columns.drop([*by, "seed", "fish", "equivalent_fish"], errors="ignore"):
        mean = groups[name].mean()
        count = groups[name].count()
        half = t_margin(groups[name].sem(), count - 1)
        if name == "over_optimum":  # or it would speak for the lucky seeds alone
            mean = mean.where(count == groups.size())
        low, high = mean - half, mean + half
        if name in SHARES:
            fish = groups[
                "equivalent_fish" if name == "arrived" and "equivalent_fish" in runs else "fish"
            ].sum()
            pooled_low, pooled_high = wilson(mean * fish, fish)
            low, high = np.fmin(low, pooled_low).where(count > 0), np.fmax(high, pooled_high).where(count > 0)
        limits = (None if name == "mean_temperature" else 0, 1 if name in SHARES else None)
        table |= {name: mean, f"{name}_low": low.clip(*limits), f"{name}_high": high.clip(*limits)}
    return pd.DataFrame(table).reset_index()


def landings(coast: Coastline, fish: pd.DataFrame) -> pd.DataFrame:
    """By sector of the ground: the share of all fish that land there, and their median day of the run."""
    names = coast.sector_names(SECTORS)
    landed = fish[fish["status"] == "arrived"]
    codes = coast.sector_of(landed["lon"], landed["lat"], SECTORS)
    days = landed["last_day"].groupby(pd.Categorical.from_codes(codes, pd.Index(names)), observed=False)
    shares = days.size().to_numpy() / len(fish)
    medians = days.median().to_numpy()
    return pd.DataFrame({"sector": names, "fish": len(fish), "arrived": shares, "median_day": medians})
