"""The engine: one world, compiled for any fish and any behaviour."""

import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from migrata.core.errors import InputError, listing
from migrata.core.threads import thread_count
from migrata.migration.engine.carried import Carried, Relay, Values
from migrata.migration.engine.catalogue import Catalogue
from migrata.migration.engine.declarations import NO_HEADING
from migrata.migration.engine.domains import Domain, domain_of
from migrata.migration.engine.forcing import Forcing
from migrata.migration.engine.kernels import Operation
from migrata.migration.engine.pool import Meter, Pool
from migrata.migration.engine.program import CompiledStep
from migrata.migration.engine.recording import NO_TRAIL, Recording
from migrata.migration.engine.state import Watcher
from migrata.migration.engine.steering import Steering
from migrata.migration.engine.step import STEER, Step
from migrata.migration.engine.swim import Swim
from migrata.migration.engine.tile import ROW, TILE
from migrata.migration.engine.vectors.lanes import LANES
from migrata.migration.world import World

BATCH_BYTES = 48 * 2**20
"""Fish swim in batches that fill this much memory."""
TALLIES = ("temperature_integral", "absolute_temperature_integral", "distance_integral", "work")
ROUTE = ("travelled", "south", "north")
NO_GENES = np.zeros((1, 0), np.float32)
_MOST_BATCH_BYTES = 2**29
_BYTES_A_FISH = 300
_STEPS_KEPT = 16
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
        self.world, self.threads, self.meter = world, thread_count(threads), Meter()
        self.catalogue = Catalogue(world)
        forcings = (other.forcing for other in like if _forced_by(other.world) == _forced_by(world))
        domains = (other.domain for other in like if other.world.grounds is world.grounds)
        self.domain: Domain = next(domains, None) or domain_of(world)
        self.forcing: Forcing = next(forcings, None) or Forcing(world, self.domain, keep, self.threads > 1)
        self._compiled: dict[tuple[object, ...], CompiledStep] = {}
        for process in self.catalogue.turned_on():
            self.catalogue.check_process(process, "This scenario")

    def changed(self, overrides: Mapping[str, Any]) -> "Engine":
        """With other settings, on the same ocean, dates, grounds and releases. It shares the meter."""
        world = replace(self.world, scenario=self.world.scenario.changed(overrides))
        engine = Engine(world, threads=self.threads, like=[self])
        engine.meter = self.meter
        return engine

    def plan(self, steering: Steering, wanted: Collection[str] = (), held: bool = False) -> Step:
        """The step that swims by this steering, and gives the `wanted` quantities."""
        step = Step(
            self.catalogue, self.forcing, self.domain, steering.sets if steering.function else None, held
        )
        step.threads = self.threads
        step.mingles = steering.mingles
        for process in self.catalogue.turned_on():
            step.include(process)
        step.need(*sorted(self.catalogue.named(sense).name for sense in steering.senses))
        step.need(*sorted(steering.sets), *steering.needs, *steering.inherits, *wanted)
        step.inherited = [self.catalogue.row(name) for name in steering.inherits]
        if steering.function and steering.errs and self.world.scenario.compass.error:
            step.need("compass_error")
        if steering.function:
            step.add(
                STEER, Operation(lambda: steering.function, steering.constants), once=steering.counts_steps
            )
        if steering.counts_steps:
            step.hold(ROW.swim_east, ROW.swim_north)
        return step

    @property
    def together(self) -> bool:
        """Whether the animals depend on each other."""
        return any(process.together for process in self.catalogue.turned_on())

    def interacts(self, steering: Steering) -> bool:
        """Whether fish that steer so are swayed by their neighbours."""
        return self.together and any(each.name == "neighbours" for each in self.plan(steering).quantities)

    def batch_size(self, genes: int) -> int:
        if self.together:
            return sys.maxsize
        # Each batch streams the fields anew, so large fields call for large batches.
        ocean = self.world.ocean
        streamed = (
            min(100 * ocean.sea.size * max(len(ocean.depths), 4), _MOST_BATCH_BYTES)
            if self.forcing.streams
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
        recording: Recording | None = None,
        watchers: Sequence[Watcher] = (),
        relay: Relay | None = None,
        on_step: Callable[[int], None] = lambda step: None,
    ) -> np.ndarray:
        """The outcome of each FISH: `x`, `y`, `age`, `steps`, `fate`, `ground`, and its other last states.

        `tallies` names the sums to keep along the way, and `route` adds the distance over the ground and the
        latitudes reached. With `held`, fish stay where they are.
        """
        if len(fish) and not 0 <= fish["genome"].min() <= fish["genome"].max() < len(genomes):
            raise IndexError("a fish's genome is not among the genomes")
        if genomes.size >= 2**31:
            raise InputError("The genomes take over 8 GB. Use fewer fish, or fewer hidden units.")
        called = time.perf_counter()
        busy = self.meter.seconds
        recorded = [self.catalogue.named(name).name for name in recording.senses] if recording else []
        step = partial(self._step, steering, (*recorded, *tallies, *(ROUTE if route else ())), held)
        outcomes = np.zeros(len(fish), step().outcome)
        pool = Pool(self.world, self.domain, self.forcing, step, genomes, self.threads, self.meter)
        per_tile = self._per_tile(len(fish), genomes.shape[1])
        waits = bool(
            recording or relay or watchers or step().watchers or not self.forcing.has_all(step().frames)
        )
        if relay:
            self._take_over(pool, relay, fish, outcomes, per_tile)
        elif len(fish):
            pool.lay_out(fish, None, outcomes, per_tile, waits)
        if len(fish) and waits:
            rows = [self.catalogue.row(name) for name in recorded]
            Swim(pool, len(fish), watchers, relay).run(recording, rows, on_step)
        elif len(fish):
            last = self.world.clock.steps
            pool.advance((pool.first_release, last + 1), last, NO_TRAIL)
            on_step(last)
        if relay:
            relay.swum = relay.swum[self._release_steps(fish)[relay.swum] <= relay.carried.step]
        self.meter.waiting += time.perf_counter() - called - (self.meter.seconds - busy)
        self.meter.fish_steps += int(outcomes["steps"].sum())
        if (outcomes["fate"] == NO_HEADING).any():
            raise InputError(
                "The behaviour gave no bearing for some fish: it returned NaN or infinity, or raised an "
                "error. Look for a division by zero, the root of a negative number, or an index out of range."
            )
        return outcomes

    def placed(self, values: Values, x: np.ndarray, y: np.ndarray) -> Values:
        """Animals from another domain, at these places in ours."""
        local = {name for name, quantity in self.catalogue.quantities.items() if quantity.local}
        placed = {name: each for name, each in values.items() if name not in local}
        for axis, position in {"x": x, "y": y}.items():
            offset, cell = np.modf(position)
            placed |= {f"cell_{axis}": cell.astype(np.float32), f"offset_{axis}": offset.astype(np.float32)}
        return placed | {"face": self.domain.place(x, y)[0]}

    def _release_steps(self, fish: np.ndarray) -> np.ndarray:
        return (fish["release"] / self.world.clock.step).astype(np.int64)

    def _take_over(
        self, pool: Pool, relay: Relay, fish: np.ndarray, outcomes: np.ndarray, per_tile: int
    ) -> None:
        carried = relay.carried
        waiting = self._release_steps(fish) >= carried.step
        waiting[carried.numbers] = False
        numbers = np.flatnonzero(waiting)
        pool.lay_out(fish, numbers, outcomes, per_tile, True)
        waiting[carried.numbers] = True
        relay.swum = np.flatnonzero(waiting)
        if len(carried.numbers):
            _check_carried(carried, pool.step())
            pool.admit(carried.values | {"genome": fish["genome"][carried.numbers]}, carried.step)
            self.meter.fish_steps -= int((carried.step - carried.values["first_step"]).sum())

    def _step(self, steering: Steering, wanted: tuple[str, ...], held: bool) -> CompiledStep:
        key = steering.identity, wanted, held
        if key not in self._compiled or self._compiled[key].version != self.forcing.version:
            if key not in self._compiled and len(self._compiled) == _STEPS_KEPT:
                del self._compiled[next(iter(self._compiled))]
            self._compiled[key] = CompiledStep(self.plan(steering, wanted, held))
        return self._compiled[key]

    def _per_tile(self, fish: int, genes: int) -> int:
        """Full tiles are quickest, unless their genes overflow the cache or a thread would go short."""
        share = fish if self.threads == 1 else fish // (_TILES_A_THREAD * self.threads)
        most = min(share, _CACHED_GENES // max(genes, 1))
        return min(max(-(-most // LANES) * LANES, TILE // 4), TILE)


def _check_carried(carried: Carried, step: CompiledStep) -> None:
    if lacking := [name for name, kept in step.kept.items() if not (kept.local or name in carried.values)]:
        raise InputError(
            f"The earlier run's animals did not keep {listing(lacking, most=3)}, which this scenario needs. "
            "Use the scenario of that run, or make it again with this one."
        )


def _forced_by(world: World) -> tuple[object, ...]:
    """That on which prepared fields depend."""
    return (
        id(world.ocean),
        world.clock,
        world.scenario.time.substeps,
        world.has_depth,
        world.scenario.fish.depth_curve,
    )
