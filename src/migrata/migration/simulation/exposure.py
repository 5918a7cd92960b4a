"""Exposure: the time that each site's animals spent in each ground that they passed through."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from migrata.core.units import DAY
from migrata.migration.simulation.fates import MOST_PAIRS
from migrata.migration.simulation.timekeeper import GROUPS, Sums, groups_of
from migrata.migration.simulation.wording import amount_text
from migrata.migration.world import World
from migrata.stats.totals import total_interval, variance_between


@dataclass(frozen=True, eq=False)
class Exposure:
    """Animal-days: the number of animals within a ground, summed over time. Intervals are of 95%.

    Attributes:
        by_group: By [site, ground, group of particles].
        daily: By [day of the run, ground].
        released: Animals by [site, group].
    """

    world: World
    by_group: np.ndarray
    daily: np.ndarray
    released: np.ndarray

    @classmethod
    def of(cls, world: World, sums: Sums, unit: float) -> Self:
        """In the run's own dates, from a ledger's `sums`, in which 1 is `unit` animal-seconds."""
        releases = world.releases
        sites, seconds, weights = releases.listing()
        own = np.flatnonzero(seconds / world.clock.step >= world.clock.first)
        places = sites[own].astype(np.int64) * GROUPS + groups_of(world, own)
        released = np.bincount(places, weights[own], len(releases.site_names) * GROUPS).reshape(-1, GROUPS)
        return cls(world, sums["by_pair"] * (unit / DAY), sums["by_day"] * (unit / DAY), released * 1.0)

    def stored(self) -> dict[str, np.ndarray]:
        """For a later run to go on `after`."""
        places = np.array(np.nonzero(self.by_group), np.int32)
        by_group = self.by_group[tuple(places)]
        return {"places": places, "by_group": by_group, "daily": self.daily, "released": self.released}

    def after(self, stored: dict[str, np.ndarray], site_names: list[str]) -> None:
        """Add the exposure of an earlier run, which had these sites and the same grounds."""
        site, ground, group = stored["places"]
        sites = pd.Index(self.world.releases.site_names).get_indexer(pd.Index(site_names))
        self.by_group[sites[site], ground, group] += stored["by_group"]
        self.daily[: len(stored["daily"])] += stored["daily"]
        self.released[sites[sites >= 0]] += stored["released"][sites >= 0]

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """For each `site` and `ground`: the `animal_days`, their interval, and the days for each animal."""
        site, ground = self._listed
        totals = self.matrix[site, ground]
        low, high = total_interval(totals, self._variances[site, ground], self._freedom[site])
        released = self.released.sum(axis=1)[site]
        return pd.DataFrame(
            {
                "site": pd.Categorical.from_codes(site, pd.Index(self.world.releases.site_names)),
                "ground": pd.Categorical.from_codes(ground, pd.Index(list(self.world.passable))),
                "animal_days": totals,
                "low": low,
                "high": high,
                "days_per_animal": totals / np.where(released > 0, released, np.nan),
            }
        )

    @cached_property
    def grounds(self) -> pd.DataFrame:
        """For each `ground`: the `animal_days` from all sites, their interval, and its `main_source`."""
        totals = self.matrix.sum(axis=0)
        low, high = self._pooled(totals, self._variances)
        main = np.array(self.world.releases.site_names, object)[self.matrix.argmax(axis=0)]
        return pd.DataFrame(
            {
                "ground": list(self.world.passable),
                "animal_days": totals,
                "low": low,
                "high": high,
                "main_source": np.where(totals > 0, main, np.array(None)),
                "main_share": self.matrix.max(axis=0) / np.where(totals > 0, totals, np.nan),
            }
        )

    @cached_property
    def days(self) -> pd.DataFrame:
        """The `animal_days` in each `ground`, in the day of the run that begins at each `time`."""
        days, grounds = self.daily.shape
        return pd.DataFrame(
            {
                "time": self.world.clock.times(np.arange(days) * DAY).repeat(grounds),
                "ground": pd.Categorical.from_codes(
                    np.tile(np.arange(grounds), days), pd.Index(list(self.world.passable))
                ),
                "animal_days": self.daily.ravel(),
            }
        )

    @cached_property
    def matrix(self) -> np.ndarray:
        """Animal-days by [site, ground]."""
        return self.by_group.sum(axis=2)

    def pooled(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """[animal-days, low and high; row; column], with each site in a row and each ground in a column."""
        by_column = np.stack(
            [self.by_group[:, columns == each].sum(axis=1) for each in np.unique(columns)], 1
        )
        variances = variance_between(by_column, self.released[:, None])
        found = []
        for row in np.unique(rows):
            totals = by_column[rows == row].sum(axis=(0, 2))
            found.append([totals, *self._pooled(totals, np.where((rows == row)[:, None], variances, 0))])
        return np.swapaxes(found, 0, 1)

    def tables(self) -> dict[str, pd.DataFrame]:
        """By the names of their files."""
        return {
            "exposure.csv": self.pairs,
            "exposure_by_ground.csv": self.grounds,
            "exposure_by_day.csv": self.days,
        }

    def figures(self) -> dict[str, Any]:
        sites, grounds = self.matrix.shape
        total, low, high = self.pooled(np.zeros(sites), np.zeros(grounds)).ravel().tolist()
        most = self.grounds.iloc[int(self.grounds["animal_days"].argmax())]
        return {
            "animal_days": total,
            "interval": [low, high] if np.isfinite(high) else [None, None],
            "most_exposed": most["ground"] if total else None,
            "most_animal_days": float(most["animal_days"]),
        }

    def text(self) -> str:
        """The answer in a sentence."""
        figures = self.figures()
        grounds = len(self.world.passable)
        where = f"the {grounds:,} grounds" if grounds > 1 else "the ground"
        if not figures["animal_days"]:
            return f"None of the animals that count spent any time in {where}"
        text = f"The exposure of {where} was {amount_text(figures['animal_days'])} animal-days"
        if None not in figures["interval"]:
            text += " (95% interval {} to {})".format(*map(amount_text, figures["interval"]))
        most = (
            f", and that of {figures['most_exposed']} the most, at {amount_text(figures['most_animal_days'])}"
        )
        return text + most if grounds > 1 else text

    def _pooled(self, totals: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Sites are independent, so their `variances` [site, total] add up."""
        return total_interval(
            totals, variances.sum(axis=0), self._freedom[self._freedom > 0].min(initial=GROUPS)
        )

    @property
    def _listed(self) -> tuple[np.ndarray, ...]:
        return np.nonzero((self.matrix > 0) | (self.matrix.size <= MOST_PAIRS))

    @property
    def _freedom(self) -> np.ndarray:
        return np.count_nonzero(self.released, axis=1) - 1

    @cached_property
    def _variances(self) -> np.ndarray:
        variances = np.zeros(self.matrix.shape)
        site, ground = np.nonzero(self.matrix)
        variances[site, ground] = variance_between(self.by_group[site, ground], self.released[site])
        return variances

    def __repr__(self) -> str:
        return self.text()
