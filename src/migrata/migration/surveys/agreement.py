"""How well the final positions of fish agree with a survey: as a score, and as an objective."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from migrata.core import geometry
from migrata.migration.coastline import Coastline
from migrata.migration.simulation.wording import km_text
from migrata.migration.surveys.earth_movers import earth_movers_distance
from migrata.migration.surveys.survey import Survey, middles
from migrata.migration.surveys.whereabouts import Whereabouts
from migrata.migration.world import World
from migrata.stats.bootstrap import bootstrap_weights
from migrata.stats.intervals import percentile_interval

EVEN = "even spread"
"""A null model: the same density all over the surveyed sea."""
STAY = "stay where they were"
"""Another: the same fish, at their places of release."""
REPLICATES = 200
_MOST_OUTSIDE = 400  # groups of fish outside the survey, since the transport problem grows with them


class Spread(NamedTuple):
    """Fish by cell: their amount, their middle as a unit vector, and the survey's cell or -1."""

    amount: np.ndarray
    centres: np.ndarray
    surveyed: np.ndarray


@dataclass(frozen=True)
class Agreement:
    """`scores` has a row for each swimmer, the closest first; `cells` has their shares in each cell."""

    survey: Survey
    scores: pd.DataFrame
    cells: pd.DataFrame
    positions: Mapping[str, Whereabouts]
    held_out: bool  # only the cells that evolution did not see were scored

    @property
    def notes(self) -> list[str]:
        blind = "Evolution set every station beside the fish at the end of the run. The scores go by date."
        return self.survey.notes + ([blind] if self.held_out and self.survey.dated else [])

    def summary(self) -> dict[str, Any]:
        return {
            "stations": len(self.survey.stations),
            "left_out": self.survey.left_out,
            "dated": self.survey.dated,
            "cells": int(self.cells["scored"].sum()),
            "cell_km": self.survey.settings.cell / 1000,
            "held_out": self.held_out,
            "closest": self.scores["swimmer"].iloc[0],
            "scores": self.scores.set_index("swimmer").to_dict("index"),
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"survey_scores.csv": self.scores, "survey_cells.csv": self.cells}

    def __repr__(self) -> str:
        part = f"the {self.cells['scored'].sum()} held-out cells of " if self.held_out else ""
        lines = [f"Agreement with {part}the survey, closest first (95% intervals):"]
        for row in self.scores.itertuples():
            km, low, high = map(km_text, (row.distance_km, row.distance_km_low, row.distance_km_high))
            figures = (
                f"{km} km away ({low} to {high}), "
                f"overlap {row.overlap:.2f} ({row.overlap_low:.2f} to {row.overlap_high:.2f})"
            )
            lines.append(f"  {row.swimmer}: {'no fish to compare' if np.isnan(row.distance_km) else figures}")
        return "\n".join(lines)


def agreement(
    world: World, survey: Survey, positions: Mapping[str, Whereabouts], seed: int, *, held_out: bool = False
) -> Agreement:
    """Score each swimmer's positions, with intervals from a Bayesian bootstrap (Rubin 1981) of the cells.

    All swimmers meet the same replicates, so `closest_in`, the share that each wins, is a paired comparison.
    """
    scored = survey.held_out if held_out else np.ones(len(survey.cells), bool)
    draws = bootstrap_weights(len(scored), np.random.default_rng(seed), REPLICATES, bayesian=True)
    weights = np.vstack([np.ones(len(scored)), draws]) * scored
    spreads = {name: spread(survey, places) for name, places in positions.items()}
    spreads[EVEN] = Spread(survey.sea, survey.station_middles, np.arange(len(scored)))
    if held_out:
        seen = survey.censored()
        spreads["interpolation"] = Spread(seen.share, seen.centres, np.arange(len(scored)))
    coast = Coastline(world) if world.grounds else None
    figures = np.array([_compare(survey, fish, weights, coast) for fish in spreads.values()])
    scores = pd.DataFrame({"swimmer": list(spreads)})
    measures = ["distance_km", "overlap", *(["along_coast_km"] if world.grounds else [])]
    for name, values in zip(measures, np.moveaxis(figures, -1, 0), strict=False):
        known = ~np.isnan(values[:, 0])
        scores[name] = values[:, 0]
        scores.loc[known, f"{name}_low"], scores.loc[known, f"{name}_high"] = percentile_interval(
            values[known, 1:].T
        )
    distances = np.nan_to_num(figures[:, 1:, 0], nan=np.inf)
    scores["closest_in"] = (distances == distances.min(axis=0)).mean(axis=1)
    lon, lat = geometry.lon_lat(survey.centres)
    cells = pd.DataFrame({"lon": lon, "lat": lat, "scored": scored, "survey": survey.share})
    for name, fish in spreads.items():
        cells[name] = _in_cells(survey, fish, fish.amount) / max(fish.amount.sum(), 1e-300)
    scores["inside"] = cells[list(spreads)].sum().to_numpy()
    return Agreement(
        survey,
        scores.sort_values("distance_km", kind="stable", ignore_index=True),
        cells,
        positions,
        held_out,
    )


def spread(survey: Survey, fish: Whereabouts) -> Spread:
    """In a surveyed cell, fish count on the dates of its stations, and elsewhere on all dates alike."""
    present = fish.amount > 0
    lon, lat = fish.lon[present], fish.lat[present]
    cells = survey.grid.of(lon, lat)
    surveyed = survey.index(cells)
    amount = fish.amount[present]
    if fish.lon.shape[1] > 1:
        amount = (
            amount * np.vstack([survey.timing, survey.timing.mean(axis=0)])[surveyed, present.nonzero()[1]]
        )
    lon, lat, cells, surveyed, amount = (part[amount > 0] for part in (lon, lat, cells, surveyed, amount))
    groups = outside = cells[surveyed < 0]
    width = 1
    while len(distinct := np.unique(groups)) > _MOST_OUTSIDE:
        width *= 2
        groups = outside.real // width + 1j * (outside.imag // width)
    labels = surveyed.copy()
    labels[surveyed < 0] = -1 - np.searchsorted(distinct, groups)
    labels, group = np.unique(labels, return_inverse=True)
    centres = middles(group, geometry.unit_vectors(lon, lat) * amount[:, None])
    return Spread(np.bincount(group, amount), centres, np.maximum(labels, -1))


def distance_to(survey: Survey, fish: Whereabouts) -> float:
    """The earth mover's distance in km, over all the survey's cells. It is NaN without fish."""
    return float(_compare(survey, spread(survey, fish), np.ones((1, len(survey.cells))))[0, 0])


def _in_cells(survey: Survey, fish: Spread, amount: np.ndarray) -> np.ndarray:
    return np.bincount(fish.surveyed + 1, amount, len(survey.cells) + 1)[1:]


def _compare(survey: Survey, fish: Spread, weights: np.ndarray, coast: Coastline | None = None) -> np.ndarray:
    """Earth mover's distance (km), overlap and distance along the coast, for each row of weights.

    A weight scales both the survey and the fish in its cell, so 0 hides the cell. Fish outside the survey
    take the mean weight: hiding half of the cells must not double the part that strays play.
    Where the survey covers only part of the stock, they take none.
    """
    found = survey.share > 0
    cosines = np.clip(fish.centres @ survey.centres[found].T, -1, 1)
    kilometres = np.arccos(cosines) * geometry.EARTH_RADIUS / 1000
    figures = np.tile([np.nan, 0.0, np.nan], (len(weights), 1))
    along = [coast.along(*geometry.lon_lat(part.centres)) for part in (fish, survey)] if coast else []
    for row, weight in zip(figures, weights, strict=True):
        observed = survey.share * weight
        modelled = (
            fish.amount
            * np.append(weight, weight.mean() * (survey.settings.covers == "stock"))[fish.surveyed]
        )
        if modelled.sum() > 0:
            observed, modelled = observed / observed.sum(), modelled / modelled.sum()
            row[0] = earth_movers_distance(modelled, observed[found], kilometres)
            row[1] = np.minimum(observed, _in_cells(survey, fish, modelled)).sum()
            row[2] = scipy.stats.wasserstein_distance(*along, modelled, observed) if along else np.nan
    return figures
