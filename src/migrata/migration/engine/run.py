"""The engine: one world, compiled for any fish and any behaviour."""

import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from migrata.core.errors import InputError
from migrata.core.threads import thread_count
from migrata.migration.engine.carried import Relay, Values, joined, taken
from migrata.migration.engine.catalogue import Catalogue
from migrata.migration.engine.model import CompiledModel
from migrata.migration.engine.occupancy import Occupancy
from migrata.migration.engine.pool import Meter, Pool
from migrata.migration.engine.recording import Recording
from migrata.migration.engine.state import Watcher
from migrata.migration.engine.steering import Steering
from migrata.migration.engine.stops import check_fates
from migrata.migration.engine.swim import Swim
from migrata.migration.engine.tile import TILE
from migrata.migration.engine.vectors.lanes import LANES
from migrata.migration.world import World
from migrata.ocean.domains.nested import SPAN, model_at

BATCH_BYTES = 48 * 2**20
"""Fish swim in batches that fill this much memory."""
TALLIES = ("temperature_integral", "absolute_temperature_integral", "distance_integral", "work")
ROUTE = ("travelled", "south", "north")
NO_GENES = np.zeros((1, 0), np.float32)
_MOST_BATCH_BYTES = 2**29
_BYTES_A_FISH = 300
_BATCH_BYTES_A_VALUE = 100  # of a field that is streamed: a third of a fish, whose swim outlasts reading it
_TILES_A_THREAD = 4
_CACHED_GENES = 2**17  # half a megabyte


class Engine:
    """One world, ready for any fish and any behaviour.

    With `keep`, prepared fields stay for the next swim. They are borrowed from an engine in `like` that has
    the same ones.
    """

    def __init__(
        self, world: World, *, threads: int | None = None, keep: bool = True, like: Sequence["Engine"] = ()
    ) -> None:
        self.world = world
        self.threads = thread_count(threads)
        self.meter = Meter()
        self.catalogue = Catalogue(world)
        known = [model for other in like for model in other.models]
        self.models: list[CompiledModel] = [
            CompiledModel(each, keep, self.threads, known) for each in world.models
        ]
        if self.together and len(self.models) > 1:
            raise InputError("Animals in a school cannot sense each other across nests. Remove ocean.nests.")

    def changed(self, overrides: Mapping[str, Any]) -> "Engine":
        """With other settings, on the same ocean, dates, grounds and releases. It shares the meter."""
        world = self.world.changed(overrides)
        engine = Engine(world, threads=self.threads, like=[self])
        engine.meter = self.meter
        return engine

    @property
    def together(self) -> bool:
        """Whether the animals depend on each other."""
        return any(process.together for process in self.catalogue.turned_on())

    def interacts(self, steering: Steering) -> bool:
        """Whether fish that steer so are swayed by their neighbours."""
        if steering.is_lone or not self.together:
            return False
        return any(each.name == "neighbours" for each in self.models[0].plan(steering).quantities)

    def batch_size(self, genes: int) -> int:
        if self.together:
            return sys.maxsize
        # Each batch streams the fields anew, so large fields call for large batches.
        ocean = self.world.ocean
        streamed = (
            min(_BATCH_BYTES_A_VALUE * ocean.sea.size * max(len(ocean.depths), 4), _MOST_BATCH_BYTES)
            if any(model.forcing.streams for model in self.models)
            else 0
        )
        return max(max(BATCH_BYTES, streamed) // (_BYTES_A_FISH + 4 * genes), TILE)

    def swim(
        self,
        fish: np.ndarray,
        steering: Steering,
        genomes: np.ndarray = NO_GENES,
        *,
        tallies: Collection[str] = TALLIES,
        route: bool = False,
        held: bool = False,
        may_stray: float = 0.0,
        recording: Recording | None = None,
        watchers: Sequence[Watcher] = (),
        relay: Relay | None = None,
        occupancy: Occupancy | None = None,
        on_step: Callable[[int], None] = lambda step: None,
    ) -> np.ndarray:
        """The outcome of each FISH: `x`, `y`, `age`, `steps`, `fate`, `ground`, and its other last states.

        `tallies` names the sums to keep along the way, and `route` adds the distance over the ground and the
        latitudes reached. With `held`, fish stay where they are. Their time is added to any `occupancy`.
        An unsure rim stops the run, as many holes do, unless no more than the share `may_stray` end there.
        """
        if len(fish) and not 0 <= fish["genome"].min() <= fish["genome"].max() < len(genomes):
            raise IndexError("a fish's genome is not among the genomes")
        if genomes.size >= 2**31:
            raise InputError("The genomes take over 8 GB. Use fewer fish, or fewer hidden units.")
        called = time.perf_counter()
        busy = self.meter.seconds
        recorded = [self.catalogue.named(name).name for name in recording.senses] if recording else []
        wanted = (*recorded, *tallies, *(ROUTE if route else ()))
        per_tile = self._per_tile(len(fish), genomes.shape[1])
        pool = partial(Pool, genomes=genomes, per_tile=per_tile, threads=self.threads, meter=self.meter)
        pools = [pool(model, partial(model.step, steering, wanted, held, occupancy)) for model in self.models]
        step = pools[0].step()
        assert all(each.step().outcome == step.outcome for each in pools)
        outcomes = np.zeros(len(fish), step.outcome)
        waits = recording or relay or watchers or step.watchers or len(pools) > 1
        if len(fish) and (waits or not self.models[0].forcing.has_all(step.frames)):
            swim = Swim(self.world, pools, fish, outcomes, watchers, relay)
            swim.run(recording, [self.catalogue.row(name) for name in recorded], on_step)
        elif len(fish):
            pools[0].swim_through(fish, outcomes)
            on_step(self.world.clock.steps)
        self.meter.waiting += time.perf_counter() - called - (self.meter.seconds - busy)
        self.meter.fish_steps += int(outcomes["steps"].sum())
        check_fates(self.world, fish, outcomes, may_stray)
        return outcomes

    def placed(self, values: Values, lon: np.ndarray, lat: np.ndarray) -> Values:
        """Animals from another ocean, at these positions in ours."""
        x, y = self.world.ocean.place(lon, lat)
        parts = []
        for number, model in enumerate(self.models):
            own = np.flatnonzero(model_at(x) == number)
            placed = model.placed(taken(values, own), x[own] - number * SPAN, y[own])
            parts.append(placed | {"model": np.full(len(own), number, np.float32)})
        return joined(parts)

    def _per_tile(self, fish: int, genes: int) -> int:
        """Full tiles are quickest, unless their genes overflow the cache or a thread would go short."""
        share = fish if self.threads == 1 else fish // (_TILES_A_THREAD * self.threads)
        most = min(share, _CACHED_GENES // max(genes, 1))
        return min(max(-(-most // LANES) * LANES, TILE // 4), TILE)
