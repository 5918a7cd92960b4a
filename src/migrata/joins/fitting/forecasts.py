"""Swim each leg many times, and score the ends against the one that was observed."""

import math
from functools import lru_cache

import numpy as np
import pandas as pd

from migrata.core import geometry
from migrata.migration.engine import NO_GENES, Engine, Steering
from migrata.migration.world import World

_RUNG = 0.02
"""Diffusivities are tried in steps of this share: an engine takes longer to make than to run."""
_PAIRINGS = 3  # others from which each copy is measured, for the spread; all would cost more and add little


class Forecaster:
    """The same fish and noise for every call, so that luck cancels when two behaviours are compared."""

    def __init__(self, engine: Engine, legs: pd.DataFrame, copies: int, seed: int) -> None:
        world = engine.world
        self._world = world
        self._engine = engine
        self._copies = copies
        self.legs = legs
        numbers = np.arange(len(legs) * copies)
        self._fish = fish = world.releases.draw(seed, numbers % world.releases.count, numbers).fish
        # Each copy of the tracks is a school of its own, since rival genomes never sense each other.
        self._genomes = copies if engine.together else 1
        fish["genome"] = numbers % self._genomes
        rng = np.random.default_rng(seed)
        self._engine_at = lru_cache(200)(
            lambda rung: engine.changed({"transport.diffusivity": f"{math.exp(rung * _RUNG)} m2/s"})
        )
        fish["x"], fish["y"] = _starts(world, legs, copies, rng)
        fish["release"], fish["lifetime"] = np.repeat(_times(world, legs), copies, axis=1)
        self._observed = geometry.unit_vectors(legs["lon"], legs["lat"])[:, None]
        self._end_errors = _errors(self._observed, legs["error_m"], copies, rng)

    def ends(
        self,
        steering: Steering,
        genes: np.ndarray = NO_GENES,
        speed: float | None = None,
        diffusivity: float | None = None,
    ) -> np.ndarray:
        """Unit vectors [leg, copy, 3], as a tag would report them.

        Speed and diffusivity are the scenario's unless given.
        """
        engine = self._engine
        fish = self._fish.copy()
        if speed is not None:
            fish["speed"] = speed
        if diffusivity is not None:
            engine = self._engine_at(round(math.log(diffusivity) / _RUNG))
        outcomes = engine.swim(fish, steering, genes.repeat(self._genomes, axis=0), tallies=())
        lon, lat = self._world.ocean.domain.to_lonlat(outcomes["x"], outcomes["y"])
        return geometry.unit_vectors(lon, lat).reshape(-1, self._copies, 3) + self._end_errors

    def like_the_others(self, trained: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Ends with no ocean and no rule: each leg takes the velocities of those that `trained` marks."""
        legs = self.legs
        shrink = np.cos(np.radians((legs["lat"] + legs["start_lat"]).to_numpy() / 2))
        east = geometry.wrap_longitude(legs["lon"] - legs["start_lon"]) * shrink
        north = (legs["lat"] - legs["start_lat"]).to_numpy()
        seconds = legs["seconds"].to_numpy()
        others = np.array([rng.choice(np.flatnonzero(row), self._copies) for row in trained])
        longer = seconds[:, None] / seconds[others]
        return geometry.unit_vectors(
            legs[["start_lon"]].to_numpy() + east[others] * longer / shrink[:, None],
            legs[["start_lat"]].to_numpy() + north[others] * longer,
        )

    def scores(self, ends: np.ndarray) -> np.ndarray:
        """Each leg's energy score in km (Gneiting and Raftery 2007): the miss, less half the spread."""

        def apart(others: np.ndarray) -> np.ndarray:
            gaps = ends - others
            return np.sqrt(np.einsum("lcd,lcd->lc", gaps, gaps)).mean(axis=1) * geometry.EARTH_RADIUS / 1000

        spread = np.mean([apart(np.roll(ends, shift + 1, axis=1)) for shift in range(_PAIRINGS)], axis=0)
        return apart(self._observed) - spread / 2


def _times(world: World, legs: pd.DataFrame) -> np.ndarray:
    """The release and the lifetime of each leg's fish, in seconds."""
    start, seconds = legs[["start", "seconds"]].to_numpy().T
    if world.scenario.time.substeps:
        return np.array([start, seconds])
    # A fish starts at any moment but stops only after a whole step, so each leg is shifted to end there.
    step = world.clock.step
    last = np.maximum(np.round((start + seconds) / step), np.ceil(seconds / step))
    release = np.maximum(world.clock.elapsed(last) - seconds, 0)
    return np.array([release, (last + 0.5) * step - release])


def _errors(places: np.ndarray, metres: pd.Series, copies: int, rng: np.random.Generator) -> np.ndarray:
    """Normal errors [leg, copy, 3] along the surface at unit vectors [leg, 1, 3]."""
    draws = rng.standard_normal((len(metres), copies, 3))
    draws -= places * (draws * places).sum(axis=-1, keepdims=True)
    return draws * metres.to_numpy()[:, None, None] / geometry.EARTH_RADIUS


def _starts(world: World, legs: pd.DataFrame, copies: int, rng: np.random.Generator) -> np.ndarray:
    """The domain's x and y of each copy: where the animal may really have been, if that is at sea."""
    domain = world.ocean.domain
    fixes = legs[["x", "y"]].to_numpy().T
    places = geometry.unit_vectors(*domain.to_lonlat(*fixes))[:, None]
    lon, lat = geometry.lon_lat((places + _errors(places, legs["start_error_m"], copies, rng)).reshape(-1, 3))
    moved = world.ocean.sea_and_land(lon, lat)[0] & np.repeat(legs["start_error_m"].to_numpy() > 0, copies)
    return np.where(moved, domain.to_index(lon, lat), np.repeat(fixes, copies, axis=1))
