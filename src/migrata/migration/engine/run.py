"""The engine: one world, compiled for any fish and any behaviour."""

import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from migrata.core.errors import InputError
from migrata.core.threads import thread_count
from migrata.migration.engine.catalogue import Catalogue
from migrata.migration.engine.declarations import NO_HEADING
from migrata.migration.engine.domains import Domain, domain_of
from migrata.migration.engine.forcing import Forcing
from migrata.migration.engine.kernels import Operation
from migrata.migration.engine.program import CompiledStep
from migrata.migration.engine.recording import Recording
from migrata.migration.engine.state import Watcher
from migrata.migration.engine.steering import Steering
from migrata.migration.engine.step import STEER, Step
from migrata.migration.engine.swim import Meter, Swim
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
        called, busy = time.perf_counter(), self.meter.seconds
        recorded = [self.catalogue.named(name).name for name in recording.senses] if recording else []
        step = partial(self._step, steering, (*recorded, *tallies, *ROUTE * route), held)
        outcomes = np.zeros(len(fish), step().outcome)
        if len(fish):
            per_tile = self._per_tile(len(fish), genomes.shape[1])
            swim = Swim(
                self.world, self.domain, self.forcing, step, genomes, self.threads, self.meter, watchers
            )
            rows = [self.catalogue.row(name) for name in recorded]
            swim.run(swim.lay_out(fish, outcomes, per_tile, bool(recording)), recording, rows, on_step)
        self.meter.waiting += time.perf_counter() - called - (self.meter.seconds - busy)
        self.meter.fish_steps += int(outcomes["steps"].sum())
        if (outcomes["fate"] == NO_HEADING).any():
            raise InputError(
                "The behaviour gave no bearing for some fish: it returned NaN or infinity, or raised an "
                "error. Look for a division by zero, the root of a negative number, or an index out of range."
            )
        return outcomes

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


def _forced_by(world: World) -> tuple[object, ...]:
    """That on which prepared fields depend."""
    return (
        id(world.ocean),
        world.clock,
        world.scenario.time.substeps,
        world.has_depth,
        world.scenario.fish.depth_curve,
    )
