"""What became of every fish, as tables, and the shares that follow from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from migrata.core import geometry
from migrata.stats.shares import (
    Shares,
    by_companies,
    equivalent_count,
    plain_shares,
    strata_of,
    weighted_shares,
)

STATUSES = ("at_sea", "arrived", "left_domain", "stranded", "expired", "died")
LIVING = ("at_sea", "arrived", "stranded")
"""The statuses of fish that are on the map when the run ends."""
MOST_PAIRS = 10_000
"""With more pairs of a site and a ground than this, connectivity lists only those that are connected."""
_FEW_LUCKY, _MUCH_FEWER = 30, 5
"""The interval is too narrow once survival leaves under so many particles' worth, and so many times fewer."""


def _worth(weights: np.ndarray) -> float:
    """In equal particles (Kish 1965)."""
    return float(weights.sum() ** 2 / (weights @ weights))


@dataclass(frozen=True)
class Fates:
    """`final` and `fish` have a row for each fish, in release order. `ends` counts the living by cell.

    Super-individuals count by their weight. Shares of arrival leave out the fish that were released `late`.
    Fish that heed each other have a `company`, and intervals then count each company as one trial.
    """

    final: pd.DataFrame
    fish: pd.DataFrame
    ends: np.ndarray

    @property
    def weighted(self) -> bool:
        return "weight" in self.fish

    @property
    def weights(self) -> tuple[np.ndarray, np.ndarray]:
        """The animals that each fish stood for at its release, and at its end."""
        if self.weighted:
            return self.fish["weight"].to_numpy(), self.fish["final_weight"].to_numpy()
        return (ones := np.broadcast_to(1.0, len(self.fish))), ones

    @cached_property
    def shares(self) -> dict[str, float]:
        """Of all the animals released, by status. Those that a super-individual has lost have died."""
        first, last = self.weights
        amounts = (
            np.bincount(self.final["status"].cat.codes, last if self.weighted else None, len(STATUSES)) * 1.0
        )
        amounts[STATUSES.index("died")] += first.sum() - last.sum()
        return dict(zip(STATUSES, (amounts / first.sum()).tolist(), strict=True))

    @cached_property
    def late(self) -> float:
        """The share of the animals that were released too late to have had their whole chance to settle."""
        return 1.0 if self.all_late else self._share_marked("late", self.weights[0])

    @cached_property
    def unfinished(self) -> float:
        """The share of the animals that were alive and could still have settled when the run ended."""
        return self._share_marked("unfinished", self.weights[1])

    @property
    def all_late(self) -> bool:
        """Whether no release had its whole chance. Arrival is then that of all the fish so far."""
        return "late" in self.fish and bool(self.fish["late"].all())

    @cached_property
    def counted(self) -> np.ndarray | slice:
        """The rows that shares of arrival rest on."""
        return ~self.fish["late"].to_numpy() if self.late and not self.all_late else slice(None)

    @property
    def effective_count(self) -> float:
        """The number of plain particles that would give the share arrived as surely."""
        if self.weighted or self.late or "company" in self.fish:
            return float(equivalent_count(*self._arrived)[0])
        return len(self.fish)

    @property
    def kish_count(self) -> float:
        """The number of equal particles that the weights at release are worth (Kish 1965)."""
        return _worth(self.weights[0])

    @property
    def arrival_basis(self) -> str:
        """The words that go before the share arrived, where it is not simply that of all the animals."""
        if self.all_late:
            return "So far, "
        return "Of those released in time, " if self.late else ""

    @property
    def luck_note(self) -> str:
        """Says so if the share arrived rests on a few particles that happened to lose the least."""
        if not self.weighted:
            return ""
        arrived = self._has("arrived")
        first, last = (weights[arrived] for weights in self.weights)
        survival = last[last > 0] / first[last > 0]
        if not len(survival):
            return ""
        worth = _worth(survival)
        if worth >= min(_FEW_LUCKY, len(survival) / _MUCH_FEWER):
            return ""
        return (
            f"Mortality leaves about {worth:.0f} of the {len(survival):,} particles that arrived with most "
            "of the animals, so the true share may well lie above its interval. Release more particles."
        )

    def displacements(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Kilometres from each fish's start to its end, on a great circle."""
        places = (self.final[name].to_numpy()[rows] for name in ("start_lon", "start_lat", "lon", "lat"))
        return geometry.great_circle(*places) / 1000

    def arrival(self) -> dict[str, float | None]:
        """The share that arrived, and their median days under way."""
        arrived = self._has("arrived")[self.counted]
        share = float(self._arrived.share[0])
        days = self.final["days"].to_numpy()[self.counted][arrived]
        if share and self.weighted:
            days = np.quantile(
                days, [0.5], weights=self.weights[1][self.counted][arrived], method="inverted_cdf"
            )
        return {"arrived": share, "median_days": float(np.median(days)) if share else None}

    def interval(self) -> list[float]:
        """The 95% interval of the share that arrived."""
        return [float(self._arrived.low[0]), float(self._arrived.high[0])]

    def arrivals_by(self, groups: np.ndarray, count: int) -> Shares:
        """The share arrived in each of some groups of the fish, numbered from 0."""
        return self.settlement(groups, np.where(self._has("arrived"), groups, -1), np.arange(count))

    def settlement(self, groups: np.ndarray, outcomes: np.ndarray, group_of_outcome: np.ndarray) -> Shares:
        """For each way of settling, the share of its group that did. A fish that did not settle has -1.

        A group that was all released late has NaN. If every group was, each has its share so far, with an
        interval that reaches as high as its unfinished animals could take it.
        """
        found = self._shares(groups, outcomes, group_of_outcome, self.counted)
        if not self.all_late:
            return found
        count = max(groups.max(), group_of_outcome.max(initial=0)) + 1
        hopeful = np.where(self.fish["unfinished"], groups, -1)
        room = self._shares(groups, hopeful, np.arange(count)).share[group_of_outcome]
        return found._replace(high=np.minimum(found.high + room, 1))

    @cached_property
    def status_shares(self) -> Shares:
        """`shares` with their intervals, in the order of STATUSES."""
        found = self.shares_of(self.final["status"].cat.codes.to_numpy(), len(STATUSES))
        if self.weighted:
            living = self.shares_of(np.where(self._has("died"), -1, 0), 1)
            for values, rest in zip(found, (living.share, living.high, living.low), strict=True):
                values[STATUSES.index("died")] = 1 - rest[0]
        return found

    def shares_of(self, outcomes: np.ndarray, count: int) -> Shares:
        """The share of all the animals released that lived to meet each outcome, numbered from 0."""
        return self._shares(self._one_group, outcomes, np.zeros(count, int))

    @cached_property
    def _arrived(self) -> Shares:
        return self.arrivals_by(self._one_group, 1)

    @property
    def _one_group(self) -> np.ndarray:
        return np.zeros(len(self.fish), np.int8)

    def _has(self, status: str) -> np.ndarray:
        return (self.final["status"] == status).to_numpy()

    def _share_marked(self, column: str, weights: np.ndarray) -> float:
        if column not in self.fish:
            return 0.0
        return float(weights.sum(where=self.fish[column].to_numpy()) / self.weights[0].sum())

    def _shares(
        self,
        groups: np.ndarray,
        outcomes: np.ndarray,
        group_of_outcome: np.ndarray,
        rows: np.ndarray | slice = slice(None),
    ) -> Shares:
        found = self._shares_of_lone_fish(groups[rows], outcomes[rows], group_of_outcome, rows)
        if "company" not in self.fish:
            return found
        companies = self.fish["company"].to_numpy()[rows]
        return by_companies(found, self.weights[0][rows], companies, groups[rows], group_of_outcome)

    def _shares_of_lone_fish(
        self, groups: np.ndarray, outcomes: np.ndarray, group_of_outcome: np.ndarray, rows: np.ndarray | slice
    ) -> Shares:
        if not self.weighted:
            released = np.bincount(groups, minlength=group_of_outcome.max(initial=0) + 1)[group_of_outcome]
            hits = np.bincount(outcomes[outcomes >= 0], minlength=len(released))
            return plain_shares(hits, released)
        first, last = (weights[rows] for weights in self.weights)
        site = self.fish["site"].cat.codes.to_numpy()[rows]
        strata = strata_of(groups, site, first, self.fish["released"].to_numpy()[rows])
        survival = last / np.where(first > 0, first, 1)
        return weighted_shares(first, survival, strata, groups, outcomes, group_of_outcome)

    def connectivity(self) -> pd.DataFrame:
        """The share of each site's animals that settled on each ground, with its 95% interval."""
        sites = self.fish["site"].cat
        grounds = self.fish["ground"].cat
        site_of = sites.codes.to_numpy()
        count = len(grounds.categories)
        home = grounds.codes.to_numpy() >= 0
        pair_of = site_of[home].astype(np.int64) * count + grounds.codes.to_numpy()[home]
        every = len(sites.categories) * count
        pairs = np.arange(every) if every <= MOST_PAIRS else np.unique(pair_of)
        site, ground = np.divmod(pairs, count)
        outcomes = np.full(len(home), -1, np.int32)
        outcomes[home] = np.searchsorted(pairs, pair_of)
        found = self.settlement(site_of, outcomes, site)

        def animals(rows: np.ndarray | slice, when: int = 0) -> np.ndarray:
            weights = self.weights[when][rows] if self.weighted else None
            return np.bincount(site_of[rows], weights, len(sites.categories))[site]

        released = animals(self.counted)
        arrived = np.nan_to_num(found.share) * released
        table = {
            "site": pd.Categorical.from_codes(site, sites.categories),
            "ground": pd.Categorical.from_codes(ground, grounds.categories),
            "released": released,
            "arrived": arrived if self.weighted else arrived.round().astype(np.int64),
            **found._asdict(),
        }
        if "late" in self.fish:
            table["late"] = animals(self.fish["late"].to_numpy())
            table["unfinished"] = animals(self.fish["unfinished"].to_numpy(), -1)
        return pd.DataFrame(table)
