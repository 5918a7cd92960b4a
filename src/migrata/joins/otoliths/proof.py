"""Test the maps on simulated fish, whose true positions are known, beside two simpler maps."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from migrata.core import geometry
from migrata.core.progress import Progress
from migrata.joins.otoliths.chemistry import Chemistry
from migrata.joins.otoliths.maps import RouteMapper
from migrata.joins.otoliths.profiles import Profile
from migrata.joins.otoliths.routes import OtolithRoutes
from migrata.joins.otoliths.weighing import ProfileMatch
from migrata.migration.world import World
from migrata.stats.bootstrap import bootstrap_interval
from migrata.stats.regions import cutoff

OTOLITH, ROUTES, ISOSCAPE = "routes and otolith", "routes alone", "isoscape alone"
_MOST_AGES = 4  # for each fish


def prove(
    world: World,
    routes: OtolithRoutes,
    strangers: OtolithRoutes,
    like: list[Profile],
    ages: list[float],
    mapper: RouteMapper,
    chemistry: Chemistry,
    rng: np.random.Generator,
    progress: Progress,
) -> pd.DataFrame:
    """A row for each stranger, age and method: whether the region holds the fish, and its size.

    Each stranger is sampled as one of the real fish was. One that cannot be mapped counts as missed.
    """
    isoscape = _Isoscape(world, chemistry, float(np.median(routes.hatched)))
    rows = []
    for number in range(len(strangers)):
        progress("Testing on simulated fish", number + 1, len(strangers))
        profile = _measured(strangers, number, like[number % len(like)], chemistry, rng)
        if profile is None:
            continue
        match = ProfileMatch(profile, routes, chemistry)
        sampled = [age for age in ages if ((profile.bands[:, 0] < age) & (age <= profile.bands[:, 1])).any()]
        for age in rng.permutation(sampled)[:_MOST_AGES].tolist():
            lon, lat = (float(axis[number]) for axis in strangers.position(age))
            for method, weights in ((OTOLITH, match.weights), (ROUTES, match.without_otolith)):
                if (method == OTOLITH and match.flag) or not len(weights.routes):
                    rows.append((number, age, method, False, np.nan))
                else:
                    found = mapper.whereabouts(weights, age)
                    rows.append((number, age, method, mapper.holds(found, lon, lat), found.km2))
            rows.append((number, age, ISOSCAPE, *isoscape.region(profile, age, lon, lat)))
    return pd.DataFrame(rows, columns=["fish", "age", "method", "holds", "km2"])


def tally(trials: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Each method's coverage, with an interval that resamples whole fish, and its median region."""
    rows = []
    for method, own in trials.groupby("method", sort=False):
        by_fish = own.groupby("fish")["holds"].mean().to_numpy()
        low, high = map(float, bootstrap_interval(by_fish, rng))
        km2 = own["km2"]
        rows.append((method, len(by_fish), by_fish.mean(), low, high, km2.median(), km2.isna().mean()))
    return pd.DataFrame(rows, columns=["method", "fish", "coverage", "low", "high", "median_km2", "unmapped"])


def _measured(
    strangers: OtolithRoutes, number: int, like: Profile, chemistry: Chemistry, rng: np.random.Generator
) -> Profile | None:
    """None if the stranger's route ends too soon."""
    settings = chemistry.settings
    d18o = strangers.d18o(like.bands, like.doubt)[:, number] + chemistry.scatter.draw(like.d18o.shape, rng)
    hatched = like.hatched * 0 + rng.normal(strangers.hatched[number], settings.hatch_sd)
    profile = replace(like, d18o=d18o, hatched=hatched)
    if like.capture:
        lon, lat = (float(axis[number]) for axis in strangers.position(like.capture[0]))
        east, north = np.degrees(rng.normal(0, settings.capture_sd, 2) / geometry.EARTH_RADIUS)
        profile = replace(
            profile, capture=(like.capture[0], lon + east / np.cos(np.radians(lat)), lat + north)
        )
    return profile if np.isfinite([*d18o, *(profile.capture or ())]).all() else None


class _Isoscape:
    """The usual assignment: one band against the whole sea's mean over that band's dates."""

    def __init__(self, world: World, chemistry: Chemistry, hatched: float) -> None:
        self._world = world
        self._chemistry = chemistry
        self._hatched = hatched
        self._nodes = np.flatnonzero(world.ocean.sea)
        self._km2 = world.ocean.domain.cell_area.flat[self._nodes] / 1e6
        depths = world.depth_curve
        self._depth = None if depths is None else (float(min(depths)), float(max(depths)))
        self._timeline = world.ocean.timeline(world.clock.start, world.clock.end)
        self._mean = lru_cache(32)(self._mean_between)

    def region(self, profile: Profile, age: float, lon: float, lat: float) -> tuple[bool, float]:
        """Whether the likely region holds this position, and its size."""
        band = int(np.searchsorted(profile.bands[:, 1], age))
        scatter = self._chemistry.scatter
        expected = self._mean(*np.round(profile.bands[band]))
        score = np.nan_to_num(-((profile.d18o[band] - expected) ** 2), nan=-1e6)
        chances = np.exp((score - score.max()) / (2 * (scatter.own + scatter.shared))) * self._km2
        likely = score >= cutoff(score, chances, self._chemistry.settings.probability)
        holds = self._world.ocean.domain.cell_of(lon, lat) in self._nodes[likely]
        return holds, float(self._km2[likely].sum())

    def _mean_between(self, first_age: float, last_age: float) -> np.ndarray:
        seconds, records = self._timeline
        moments = (self._hatched + first_age + (last_age - first_age) * np.arange(0.1, 1, 0.2)) * 86400
        total = np.zeros(len(self._nodes))
        for place in np.interp(moments, seconds, np.arange(len(seconds))):
            for record, weight in ((int(place), 1 - place % 1), (int(np.ceil(place)), place % 1)):
                temperature, salinity = (
                    self._world.ocean.read(name, records[record], self._depth).flat[self._nodes]
                    for name in ("temperature", "salinity")
                )
                total += weight * self._chemistry.d18o(temperature, salinity, self._nodes)
        return total / len(moments)
