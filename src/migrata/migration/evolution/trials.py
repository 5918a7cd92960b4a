"""Try genomes on fish, and score them."""

from collections import ChainMap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import scipy

from migrata.core import geometry
from migrata.core.units import DAY
from migrata.migration.engine import ARRIVED, Steering
from migrata.migration.evolution.objectives import Objective, distance_left, mean_over_fish, surviving
from migrata.migration.release import keys
from migrata.migration.release.fish import FISH
from migrata.migration.seasons import Stretch
from migrata.migration.world import World

MAY_STRAY = 0.01  # of fish in training, which go everywhere and are no result

# Separate streams of random numbers, so that fish that judge a genome have never trained it.
BREEDING, TRAINING, CHECKING, CONFIRMING, SCORING, BASELINES, TEACHING, SCOUTING, VALIDATING = range(1, 10)
_SCATTERING = 11  # the purpose of a fish's draw
_GOLDEN = (5**0.5 - 1) / 2  # steps of this share spread any number of fish evenly over the dates


class Trial(NamedTuple):
    """Genomes of one population, to be tried on fish drawn with this seed.

    Every genome swims the same `fish` fish, with the same noise, so that luck cancels when they are compared.
    With `mixed`, the genomes instead share those fish out among them, and get one score together. With no
    `fish`, each genome has one fish of its own. With a `scatter`, fish start about that share of their
    distance from the ground away from their places.
    """

    population: int
    genes: np.ndarray
    seed: int
    fish: int | None = None
    mixed: bool = False
    scatter: float = 0.0


class Draw(NamedTuple):
    population: int
    seed: int
    fish: int  # in each stretch
    scatter: float = 0.0


class Drawn(NamedTuple):
    """The fish of a draw in one stretch."""

    fish: np.ndarray  # FISH
    delays: np.ndarray  # s by which each one's run starts late
    lots: np.ndarray  # by which each picks a genome


class Score(NamedTuple):
    fitness: np.ndarray  # one for each genome, or one in all for a mixed trial
    arrived: np.ndarray
    mean_days: float  # of the fish that arrived
    fish_steps: int


@dataclass
class Training:
    """The dates in which genomes are tried. Each population draws its fish from its own sites.

    Fish that swim in `schools` depend on how many there are, so every trial then has all of them.
    """

    stretches: Sequence[Stretch]
    objective: Objective
    shared: bool
    schools: bool = False

    def __post_init__(self) -> None:
        self.world = self.stretches[0].world
        self._ready: dict[Draw, list[Drawn]] = {}
        releases = self.world.releases
        sites = np.arange(len(releases.site_names))
        if self.shared:
            self.names = ["all"]
            self.of_site = np.zeros_like(sites)
            self.members = [np.arange(releases.count)]
        else:
            self.names = releases.site_names
            self.of_site = sites
            self.members = [releases.numbers_at(site) for site in sites.tolist()]

    def draw_ahead(self, draws: Iterable[Draw]) -> None:
        """Keep these fish ready, in place of any others. Drawing a few dozen costs as much as a thousand."""
        self._ready = self._draw(list(draws))

    def run(self, steering: Steering, trials: Sequence[Trial]) -> list[Score]:
        """Swim all the trials at once in each stretch, and average over the stretches."""
        genes = np.concatenate([trial.genes for trial in trials]) if len(trials) > 1 else trials[0].genes
        first_rows = list(accumulate((len(trial.genes) for trial in trials[:-1]), initial=0))
        draws = [
            Draw(t.population, t.seed, self.share(t.fish) if t.fish else len(t.genes), t.scatter)
            for t in trials
        ]
        ready = ChainMap(self._ready, self._draw([draw for draw in draws if draw not in self._ready]))
        objective = self.objective
        swum: list[list[tuple[World, np.ndarray, np.ndarray]]] = [[] for _ in trials]
        for number, stretch in enumerate(self.stretches):
            drawn = [ready[draw][number] for draw in draws]
            shoals = list(map(_with_genomes, drawn, trials, first_rows))
            # As bytes, since NumPy joins records field by field.
            everyone = np.concatenate([fish.view(np.uint8).ravel() for fish in shoals]).view(FISH)
            delays = [np.resize(each.delays, fish.size) for each, fish in zip(drawn, shoals, strict=True)]
            outcomes = stretch.swim(
                everyone,
                np.concatenate(delays),
                steering,
                genes,
                tallies=objective.tallies,
                route=objective.route,
                may_stray=MAY_STRAY,
            )
            parts = np.split(outcomes, np.cumsum([fish.size for fish in shoals[:-1]], dtype=int))
            for own, fish, part in zip(swum, shoals, parts, strict=True):
                own.append((stretch.world, fish, part.reshape(fish.shape)))
        return [self._score(own) for own in swum]

    def _score(self, swum: list[tuple[World, np.ndarray, np.ndarray]]) -> Score:
        """From each stretch's world, fish and outcomes."""
        ages = [outcomes["age"][outcomes["fate"] == ARRIVED] for _, _, outcomes in swum]
        home = sum(map(len, ages))
        return Score(
            fitness=np.sum([self.objective.score(*each) for each in swum], axis=0) / len(swum),
            arrived=np.sum([share_arrived(*each) for each in swum], axis=0) / len(swum),
            mean_days=sum(each.sum() / DAY for each in ages) / home if home else np.nan,
            fish_steps=sum(int(outcomes["steps"].sum()) for _, _, outcomes in swum),
        )

    def fish(self, population: int, seed: int, count: int) -> list[Drawn]:
        """So many fish of a population in all, by stretch."""
        (drawn,) = self._draw([Draw(population, seed, self.share(count))]).values()
        return drawn

    def share(self, fish: int) -> int:
        """Each stretch's part of so many fish."""
        return -(-fish // len(self.stretches))

    def _draw(self, draws: list[Draw]) -> dict[Draw, list[Drawn]]:
        drawn: dict[Draw, list[Drawn]] = {draw: [] for draw in draws}
        if not drawn:
            return drawn
        populations, seeds, counts, scatters = zip(*drawn, strict=True)
        if self.schools:
            counts = tuple(len(self.members[population]) for population in populations)
        slots = np.concatenate([np.arange(count) for count in counts])
        ends = np.cumsum(counts)[:-1]
        for number, stretch in enumerate(self.stretches):
            own = np.repeat(keys.derive(np.array(seeds, np.uint64), np.array(populations), number), counts)
            # One from each equal slice of the release order, so that every site has its share.
            places = np.split(slots + keys.uniform(keys.derive(own, 1, slots), 0), ends)
            numbers = [
                self.members[population][(place * (len(self.members[population]) / len(place))).astype(int)]
                for population, place in zip(populations, places, strict=True)
            ]
            fish = stretch.world.releases.draw(own, np.concatenate(numbers), ranks=slots).fish
            if any(scatters):
                _scatter(fish, np.repeat(scatters, counts), stretch.world)
            delays = (keys.uniform(own, 3) + slots * _GOLDEN) % 1 * stretch.spread
            lots = keys.derive(own, 2, slots)
            parts = map(Drawn, np.split(fish, ends), np.split(delays, ends), np.split(lots, ends))
            for by_stretch, part in zip(drawn.values(), parts, strict=True):
                by_stretch.append(part)
        return drawn


@mean_over_fish
def share_arrived(world: World, fish: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    return (outcomes["fate"] == ARRIVED) * surviving(world, outcomes)


def _scatter(fish: np.ndarray, shares: np.ndarray, world: World) -> None:
    """Move each fish at random, in place. One that would be on land, or beyond it, stays."""
    domain = world.ocean.domain
    distance = distance_left(world, fish)
    east, north = (
        shares * distance * scipy.special.ndtri(keys.uniform(keys.derive(fish["key"], _SCATTERING), axis))
        for axis in range(2)
    )
    lon, lat = domain.to_lonlat(fish["x"], fish["y"])
    degree = np.radians(geometry.EARTH_RADIUS) / 1000
    lon = geometry.wrap_longitude(lon + east / degree / np.cos(np.radians(lat)))
    lat = np.clip(lat + north / degree, -90, 90)
    rows = np.flatnonzero(world.ocean.sea_and_land(lon, lat)[0] & (shares > 0))
    there = fish[rows]
    there["x"], there["y"] = domain.to_index(lon[rows], lat[rows])
    near = np.abs(distance_left(world, there) - distance[rows]) <= 2 * np.hypot(east, north)[rows]
    fish[rows[near]] = there[near]


def _with_genomes(drawn: Drawn, trial: Trial, first_row: int) -> np.ndarray:
    """FISH [candidate, trial]."""
    genomes = len(trial.genes)
    copies = genomes if trial.fish and not trial.mixed else 1
    fish = np.tile(drawn.fish.view(np.uint8), (copies, 1)).view(FISH)
    if trial.mixed:
        fish["genome"] = first_row + drawn.lots % np.uint64(genomes)
        return fish
    fish = fish.reshape(genomes, -1)
    fish["genome"] = first_row + np.arange(genomes)[:, None]
    return fish
