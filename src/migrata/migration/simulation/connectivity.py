"""Connectivity of one run or of many: the mean matrix, retention, sources and sinks, and dispersal."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import shapely

from migrata.core.memory import check_memory
from migrata.io.tables import label_key
from migrata.migration.simulation.fates import MOST_PAIRS, Fates
from migrata.migration.world import World
from migrata.stats.intervals import grouped_quantile

_BINS_A_DECADE = 50  # of distance, so that each is under 5% wide
_NEAREST_KM = 0.001


class Links(NamedTuple):
    """What one run adds to a study of connectivity.

    Attributes:
        sites: `site`, `lon`, `lat`, `home`, the animals `released`, and whether its shares are `known`.
        grounds: `ground`, `lon` and `lat`.
        pairs: `site`, `ground`, `share`, `low` and `high`, for each pair that is connected.
        distances: The `share` of each `site` that settled in a `bin` of distance, and its mean `km`.
        all_late: Whether the run ended before any release had had its whole chance.
    """

    sites: pd.DataFrame
    grounds: pd.DataFrame
    pairs: pd.DataFrame
    distances: pd.DataFrame
    all_late: bool

    @classmethod
    def of(cls, world: World, fates: Fates, matrix: pd.DataFrame) -> Self:
        """`matrix` is the fates' own connectivity."""
        names = world.releases.site_names
        places = world.releases.site_positions()
        site = fates.fish["site"].cat.codes.to_numpy()
        weights = fates.weights[0]
        counted = np.bincount(site[fates.counted], weights[fates.counted], len(names))
        sites = {"site": names, "lon": places[:, 0], "lat": places[:, 1], "home": _homes(world, places)}
        sites |= {"released": np.bincount(site, weights, len(names)), "known": counted > 0}
        lon, lat = shapely.get_coordinates(shapely.centroid(list(world.grounds.values()))).T
        pairs = matrix.loc[matrix["share"] > 0, ["site", "ground", "share", "low", "high"]]
        return cls(
            pd.DataFrame(sites),
            pd.DataFrame({"ground": list(world.grounds), "lon": lon, "lat": lat}),
            pairs.astype({"site": str, "ground": str}),
            _distances(fates, counted),
            fates.all_late,
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            name: part if name == "all_late" else part.to_dict("list")
            for name, part in self._asdict().items()
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(
            **{name: part if name == "all_late" else pd.DataFrame(part) for name, part in stored.items()}
        )


def _homes(world: World, places: np.ndarray) -> list[str | None]:
    """The ground of each site's name, or else the one that holds its middle."""
    names = list(world.grounds)
    site, ground = shapely.STRtree(list(world.grounds.values())).query(shapely.points(places), "intersects")
    within = dict(zip(site[::-1], (names[number] for number in ground[::-1]), strict=True))
    spelt = {label_key(name): name for name in names}
    return [
        name if name in world.grounds else spelt.get(label_key(name), within.get(row))
        for row, name in enumerate(world.releases.site_names)
    ]


def _distances(fates: Fates, counted: np.ndarray) -> pd.DataFrame:
    settled = np.zeros(len(fates.fish), bool)
    settled[fates.counted] = True
    rows = np.flatnonzero(settled & (fates.fish["ground"].cat.codes.to_numpy() >= 0) & (fates.weights[1] > 0))
    sites = fates.fish["site"].cat
    site = sites.codes.to_numpy()[rows]
    km = fates.displacements(rows)
    share = fates.weights[1][rows] / counted[site]
    bins = np.floor(_BINS_A_DECADE * np.log10(np.maximum(km, _NEAREST_KM))).astype(np.int16)
    table = pd.DataFrame({"share": share, "km": km * share}).groupby([site, bins]).sum()
    table = table.rename_axis(["site", "bin"]).reset_index()
    return table.assign(site=sites.categories[table["site"]], km=table["km"] / table["share"])


@dataclass(frozen=True, eq=False)
class Connectivity:
    """Where each site's animals settle, over one run or many.

    Each run counts equally in a mean. One that ended before any release had had its whole chance is left out,
    unless every run did.

    Attributes:
        links: Those of each run.
        labels: A row for each run, with its settings in the sweep.
        years: The year that each run belongs to.
        period: The dates that the runs span, in words.
    """

    links: Sequence[Links]
    labels: pd.DataFrame
    years: np.ndarray
    period: str

    @cached_property
    def site_places(self) -> pd.DataFrame:
        """Each site's `lon`, `lat` and `home` ground."""
        sites = pd.concat([run.sites for run in self.links]).drop_duplicates("site")
        return sites.set_index("site")[["lon", "lat", "home"]]

    @cached_property
    def ground_places(self) -> pd.DataFrame:
        """The `lon` and `lat` of each ground's middle."""
        return pd.concat([run.grounds for run in self.links]).drop_duplicates("ground").set_index("ground")

    @cached_property
    def runs(self) -> pd.DataFrame:
        """The matrix of each run: a row for each pair that it connected, with a 95% interval of the share."""
        pairs = pd.concat([run.pairs for run in self.links], ignore_index=True)
        labels = self.labels.iloc[
            np.repeat(np.arange(len(self.links)), [len(run.pairs) for run in self.links])
        ]
        return pd.concat([labels.reset_index(drop=True), pairs], axis=1)

    @cached_property
    def mean(self) -> pd.DataFrame:
        """Each pair's mean share, its spread between runs and years, and how often it is connected."""
        shares = self._shares
        by_year = shares.groupby(self.years).mean()
        columns = {
            "share": shares.mean(),
            "sd_runs": shares.std(),
            "sd_years": by_year.std(),
            "lowest_year": by_year.min(),
            "highest_year": by_year.max(),
            "connected_in": (shares > 0).sum() / shares.count(),
            "runs": shares.count(),
        }
        return self._named(pd.DataFrame(columns))

    def mean_by(self, key: str) -> pd.DataFrame:
        """Each pair's mean share for each value of a key that the sweep varied.

        Args:
            key: A varied key, "case" or "seed".

        Returns:
            `site`, `ground`, and a column of shares for each value.

        Example:
            >>> swept.connectivity.mean_by("year")
        """
        return self._named(self._shares.groupby(self.labels[key].to_numpy(), sort=False).mean().T)

    @cached_property
    def sites(self) -> pd.DataFrame:
        """Each site's retention, self-recruitment, exports, imports and dispersal distances."""
        site, ground = self._pairs
        home = self.ground_places.index.get_indexer(self.site_places["home"])
        at_home = home[site] == ground
        has_home = np.where(home >= 0, 1, np.nan)
        shares = np.nan_to_num(self._shares.to_numpy())
        table = self.site_places.assign(released=self._released.mean().to_numpy())
        for name, counts, applies in (("settled", True, 1), ("retention", at_home, has_home)):
            by_run = [np.bincount(site, run * counts, len(home)) for run in shares]
            known = pd.DataFrame(by_run).where(self._released.notna()) * applies
            table[name] = known.mean().to_numpy()
            if len(set(self.years)) > 1:
                table[f"{name}_sd_years"] = known.groupby(self.years).mean().std().to_numpy()
        animals = (self._shares * self._released.to_numpy()[:, site]).mean().fillna(0).to_numpy()

        def of_home(grounds: np.ndarray, amounts: np.ndarray) -> np.ndarray:
            """Summed over a ground, for each site that lies in it. Bin 0 is for no ground."""
            return np.bincount(grounds + 1, amounts, len(self.ground_places) + 1)[home + 1] * has_home

        own = of_home(ground, animals * at_home)
        imported = of_home(ground, animals * ~at_home)
        exported = np.bincount(site, animals * ~at_home, len(home))
        surplus = np.where(home >= 0, of_home(home[site], animals * ~at_home) - imported, exported)
        table["self_recruitment"] = own / np.where(own + imported > 0, own + imported, np.nan)
        table["exported"] = exported * np.where(table["released"].notna(), 1, np.nan)
        table["imported"] = imported
        table["role"] = np.select([surplus > 0, surplus < 0], ["source", "sink"], "")
        bins = self._distances
        for name, level in (("median_km", 0.5), ("km_90", 0.9)):
            table[name] = grouped_quantile(bins["km"], bins["share"], bins["site"], len(home), level)
        return table.reset_index()

    @cached_property
    def dispersal(self) -> pd.DataFrame:
        """The share of each site's animals that settled in each band of distance from their start."""
        bins = self._distances
        edges = {"from_km": bins["bin"], "to_km": bins["bin"] + 1}
        table = {name: 10 ** (edge / _BINS_A_DECADE) for name, edge in edges.items()}
        return pd.DataFrame({"site": self.site_places.index[bins["site"]], **table, "share": bins["share"]})

    @cached_property
    def _released(self) -> pd.DataFrame:
        """Animals by [run, site], and NaN where the run says nothing of the site."""
        whole = not all(run.all_late for run in self.links)
        released = np.full((len(self.links), len(self.site_places)), np.nan)
        for row, run in zip(released, self.links, strict=True):
            if not (whole and run.all_late):
                known = run.sites[run.sites["known"]]
                row[self.site_places.index.get_indexer(known["site"])] = known["released"]
        return pd.DataFrame(released)

    def _codes(self, pairs: pd.DataFrame) -> np.ndarray:
        site = self.site_places.index.get_indexer(pairs["site"])
        return site * len(self.ground_places) + self.ground_places.index.get_indexer(pairs["ground"])

    @cached_property
    def _listed(self) -> np.ndarray:
        every = len(self.site_places) * len(self.ground_places)
        return np.arange(every) if every <= MOST_PAIRS else np.unique(self._codes(self.runs))

    @property
    def _pairs(self) -> tuple[np.ndarray, np.ndarray]:
        return np.divmod(self._listed, len(self.ground_places))

    @cached_property
    def _shares(self) -> pd.DataFrame:
        """By [run, pair], and NaN where the run says nothing of the pair."""
        site, ground = self._pairs
        check_memory(32.0 * len(self.links) * len(site), "The connectivity", "Split the sweep.")
        shares = self._released.to_numpy()[:, site] * 0
        for row, run in zip(shares, self.links, strict=True):
            row[np.searchsorted(self._listed, self._codes(run.pairs))] += run.pairs["share"].to_numpy(float)
            row[~self.ground_places.index.isin(run.grounds["ground"])[ground]] = np.nan
        return pd.DataFrame(shares)

    @cached_property
    def _distances(self) -> pd.DataFrame:
        """As `Links.distances`, with sites by number, and as the mean over runs."""
        known = self._released.notna().to_numpy()
        parts = []
        for row, run in zip(known, self.links, strict=True):
            site = self.site_places.index.get_indexer(run.distances["site"])
            parts.append(run.distances.assign(site=site)[row[site]])
        bins = pd.concat(parts).astype({"bin": int, "share": float, "km": float})
        bins = bins.assign(km=bins["km"] * bins["share"]).groupby(["site", "bin"], as_index=False).sum()
        return bins.assign(
            km=bins["km"] / bins["share"], share=bins["share"] / known.sum(axis=0)[bins["site"]]
        )

    def _named(self, by_pair: pd.DataFrame) -> pd.DataFrame:
        site, ground = self._pairs
        names = {"site": self.site_places.index[site], "ground": self.ground_places.index[ground]}
        return pd.concat([pd.DataFrame(names), by_pair], axis=1)

    def __repr__(self) -> str:
        sizes = len(self.site_places), len(self.ground_places), len(self.links)
        return "Connectivity of {:,} sites and {:,} grounds, over {:,} runs".format(*sizes)
