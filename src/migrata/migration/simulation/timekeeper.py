"""Where a run's animals spend their time: what is to be summed, and what each batch of them adds."""

import math
from functools import cached_property

import numpy as np

from migrata.core.memory import check_memory
from migrata.core.units import DAY
from migrata.migration.engine import COUNTED, ExposureSums, MapSums, Occupancy
from migrata.migration.release import keys
from migrata.migration.release.releases import Shoal
from migrata.migration.simulation.concentration import MapPlan
from migrata.migration.world import World

GROUPS = 32
"""Each site's particles are dealt into so many like groups, whose spread gives the exposure's interval."""
_FINEST = 24  # bits beneath a second of the heaviest particle

Sums = dict[str, np.ndarray]
"""Arrays by name. As they are handed on, each is [2, count]: flat places, and the whole numbers there."""


class Timekeeper:
    """`unit` is the animal-seconds for which 1 stands in the sums."""

    def __init__(self, world: World, maps: bool = True) -> None:
        self.world = world
        self.maps = MapPlan.of(world) if maps else None
        clock = world.clock
        releases = world.releases
        self.shapes: dict[str, tuple[int, ...]] = {"by_cell": self.maps.shape} if self.maps else {}
        if grounds := len(world.passable):
            self.shapes["by_pair"] = len(releases.site_names), grounds, GROUPS
            self.shapes["by_day"] = int(self._days[-1]) + 1, grounds
            size = 24.0 * math.prod(self.shapes["by_pair"])
            check_memory(size, "The exposure", "Use fewer sites or grounds, or split the run by sites.")
        bits = min(_FINEST, 62 - math.ceil(math.log2(releases.count * max(clock.duration, 1))))
        self.unit = 2.0 ** (math.ceil(math.log2(releases.heaviest)) - bits)

    def zeros(self) -> Sums:
        return {name: np.zeros(shape, np.int64) for name, shape in self.shapes.items()}

    @cached_property
    def _days(self) -> np.ndarray:
        """The day of the run in which the middle of each step lies."""
        elapsed = self.world.clock.elapsed(np.arange(self.world.clock.steps + 1))
        return ((elapsed[:-1] + elapsed[1:]) / 2 // DAY).astype(np.int64)

    @cached_property
    def _sums(self) -> Sums:
        return self.zeros()

    def occupancy(self, batch: range, shoal: Shoal) -> Occupancy | None:
        """For a swim of these fish, after which its sums are to be `taken`."""
        if not self.shapes:
            return None
        fish = np.zeros(len(batch), COUNTED)
        fish["worth"] = shoal.fish["weight"] / self.unit
        fish["site"] = shoal.site
        exposure = maps = None
        if self.world.passable:
            fish["group"] = groups_of(self.world, np.arange(batch.start, batch.stop))
            exposure = ExposureSums(self._sums["by_pair"], self._sums["by_day"], self._days)
        if self.maps:
            periods = np.searchsorted(self.maps.steps, np.arange(self.world.clock.steps), "right") - 1
            maps = MapSums(self._sums["by_cell"], periods)
        first_cells = np.cumsum([0, *(model.sea.size for model in self.world.ocean.models)]).tolist()
        return Occupancy(fish, exposure, maps, self.maps.grid if self.maps else None, first_cells)

    def taken(self) -> Sums:
        """What has been added since this was last called."""
        found = {name: sparse(sums) for name, sums in self._sums.items()}
        for name, (places, _) in found.items():
            self._sums[name].reshape(-1)[places] = 0
        return found


def sparse(sums: np.ndarray) -> np.ndarray:
    places = np.flatnonzero(sums)
    return np.array([places, sums.reshape(-1)[places]])


def groups_of(world: World, numbers: np.ndarray) -> np.ndarray:
    """Each round of dealing starts at a random group, so that no group keeps to one hour of the tide."""
    series, turn = world.releases.turns(numbers)
    return (turn + (keys.derive(0, series, turn // GROUPS) % GROUPS).astype(np.int64)) % GROUPS
