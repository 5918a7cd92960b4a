"""One swim: lay the fish out in tiles, and take them through the run a window of steps at a time."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from migrata.core.memory import aligned
from migrata.core.threads import share_out
from migrata.migration.engine.columns import ASTRAY, AT_SEA, FINISHED, RELEASED, Batch, Trail
from migrata.migration.engine.domains import Domain
from migrata.migration.engine.forcing import Forcing
from migrata.migration.engine.levels import levels_of
from migrata.migration.engine.loop import advance
from migrata.migration.engine.places import DEEPER, SIDEWAYS
from migrata.migration.engine.program import CompiledStep
from migrata.migration.engine.recording import NO_TRAIL, Log, Recording
from migrata.migration.engine.state import State, Watcher
from migrata.migration.engine.tile import TILE
from migrata.migration.world import World
from migrata.ocean import Selection

_FISH_STEPS_A_WINDOW = 50_000_000  # about a second, so that progress shows
_FISH_STEPS_A_CALL = 5_000_000  # so that Ctrl-C is heard
_FISH_SOUNDED = 4000  # of a batch, to judge how many levels it needs


@dataclass
class Meter:
    """Work done. Reading, writing and compiling count as `waiting`, not as `seconds`."""

    fish_steps: int = 0
    seconds: float = 0.0
    waiting: float = 0.0


@dataclass
class Swim:
    """`step()` gives the compiled step, bound to the frames as they now lie."""

    world: World
    domain: Domain
    forcing: Forcing
    step: Callable[[], CompiledStep]
    genomes: np.ndarray
    threads: int
    meter: Meter
    watchers: Sequence[Watcher]

    def lay_out(self, fish: np.ndarray, outcomes: np.ndarray, per_tile: int, records: bool) -> Batch:
        began, step = time.perf_counter(), self.step()
        tiles = -(-len(fish) // per_tile)
        faces, places = self.domain.place(fish["x"], fish["y"])
        # Fish that start together and near each other share a tile, and so share cache lines of the fields.
        order = np.argsort(((fish["release"] / self.world.clock.step).astype(np.int64) << 38) + places)
        # With every frame at hand and nothing to write, each tile swims to its end at one go.
        watched = bool(self.watchers or step.watchers)
        waits = records or watched or not self.forcing.has_all(step.frames)
        batch = Batch(
            fish=fish.take(order),
            per_tile=per_tile,
            faces=faces[order],
            numbers=order,
            counts=np.zeros((tiles, 8), np.int64),
            parked=aligned(tiles if waits else 0, len(step.layout.kept), TILE),
            finished=aligned(tiles if watched else 0, len(step.layout.kept), TILE),
            sums=outcomes.view(np.float64).reshape(len(fish), -1),
            values=outcomes.view(np.float32).reshape(len(fish), -1),
        )
        self.meter.seconds += time.perf_counter() - began
        return batch

    def run(
        self, batch: Batch, recording: Recording | None, rows: list[int], on_step: Callable[[int], None]
    ) -> None:
        clock, tiles = self.world.clock, np.arange(len(batch.counts))
        now = min(int(batch.fish["release"][0] / clock.step), clock.steps)
        if not len(batch.parked):
            self._advance(batch, tiles, (now, clock.steps + 1), NO_TRAIL)
            on_step(clock.steps)
            return
        self._expect_depths(batch.fish)
        most = max(_FISH_STEPS_A_WINDOW // len(batch.fish), 16)
        shown = np.zeros((len(self._watchers()), len(tiles)), np.int64)
        # One thread does all reading and writing, since HDF5 cannot be entered twice.
        with ThreadPoolExecutor(1) as files:
            log = Log(recording, rows, len(batch.fish), now, files) if recording else None
            if len(shown):
                self._advance(batch, tiles, (now, now), log.trail if log else NO_TRAIL)
                self._show(batch, now, shown)
            prepared = now
            while now <= clock.steps and _any_left(batch):
                if now == prepared:
                    prepared = min(self.forcing.window_end(now), now + most)
                    # Those released in the next window count too, since its frames are read ahead.
                    self.forcing.expect(self._whereabouts(batch, now, 2 * prepared - now))
                    self.forcing.prepare(self.step().frames, now, prepared, files)
                end = min(prepared, log.full_at if log else prepared, *self._pauses(now))
                self._window(batch, now, end, prepared, log.trail if log else NO_TRAIL, files)
                now = end
                self._show(batch, now, shown)
                on_step(min(now, clock.steps))
                if log:
                    log.reached(now)
            self.forcing.wait()
            if log:
                log.finish(min(now, clock.steps))

    def _watchers(self) -> list[Watcher]:
        return [*self.step().watchers, *self.watchers]

    def _pauses(self, now: int) -> list[int]:
        """The step at which each watcher is next called."""
        last = self.world.clock.steps
        return [min(now + each.every - now % each.every, last) for each in self._watchers() if now < last]

    def _show(self, batch: Batch, now: int, shown: np.ndarray) -> None:
        """`shown` [watcher, tile] counts the finished fish that each has seen."""
        last = self.world.clock.steps
        for watcher, seen in zip(self._watchers() if now <= last else (), shown, strict=False):
            if now % watcher.every == 0 or now == last or not _any_left(batch):
                ends = batch.counts[:, FINISHED].copy()
                finished = State(self.world, now, self.step().kept, batch.finished, seen.copy(), ends)
                seen[:] = ends
                watcher.call(self._state(batch, now, finished))

    def _state(self, batch: Batch, now: int, finished: State | None = None) -> State:
        ends = batch.counts[:, AT_SEA].copy()
        return State(self.world, now, self.step().kept, batch.parked, np.zeros_like(ends), ends, finished)

    def _window(
        self, batch: Batch, first: int, end: int, prepared: int, trail: Trail, files: ThreadPoolExecutor
    ) -> None:
        """Take every tile through these steps. Those that go astray do so again, once more is prepared."""
        tiles = np.arange(len(batch.counts))
        while True:
            self._advance(batch, tiles, (first, end), trail)
            ways = np.bitwise_or.reduce(batch.counts[tiles, ASTRAY])
            if not ways:
                return
            tiles = tiles[batch.counts[tiles, ASTRAY] > 0]
            cells = self._whereabouts(batch, first, 2 * prepared - first)
            self.forcing.widen(cells, bool(ways >> SIDEWAYS & 1), bool(ways >> DEEPER & 1))
            self.forcing.prepare(self.step().frames, first, prepared, files)

    def _advance(self, batch: Batch, tiles: np.ndarray, steps: tuple[int, int], trail: Trail) -> None:
        step, loop, threads = self.step(), advance(), min(self.threads, len(tiles))
        program = step.program(self.genomes)
        rooms = [step.room(thread, self.genomes.shape[1]) for thread in range(threads)]
        if not loop.overloads:  # compile, or load the cached code, off the meter
            loop(batch, step.layout, program, NO_TRAIL, rooms[0], tiles[:0], steps)

        def take(thread: int, first: int, end: int) -> None:
            loop(batch, step.layout, program, trail, rooms[thread], tiles[first:end], steps)

        began = time.perf_counter()
        most = _FISH_STEPS_A_CALL // (TILE * max(steps[1] - steps[0], 1))
        share_out(take, len(tiles), threads, max(most, 1))
        self.meter.seconds += time.perf_counter() - began

    def _whereabouts(self, batch: Batch, first: int, end: int) -> np.ndarray:
        """The cells of the fish that are at sea, and of those that will be released in these steps."""
        if self.forcing.part.districts is None:
            return np.zeros(0, int)
        state = self._state(batch, first)
        steps = (batch.fish["release"] / self.world.clock.step).astype(np.int64)
        new = slice(*np.searchsorted(steps, [first, end]))
        released = self.domain.cells_at(batch.fish["x"][new], batch.fish["y"][new], batch.faces[new])
        return np.r_[self.domain.cells_at(state["cell_x"], state["cell_y"], state["face"]), released]

    def _expect_depths(self, fish: np.ndarray) -> None:
        """Start with the levels down to those at which some of the fish are released, and one to spare."""
        ocean = self.world.ocean
        if not self.world.has_depth or not any(map(self.forcing.cuts_short, self.step().frames)):
            return
        some = fish[:: 1 + len(fish) // _FISH_SOUNDED]
        nodes = Selection(ocean.domain.cell_at(some["x"], some["y"]).clip(0), ocean.domain.shape)
        for levels in filter(
            None, {levels_of(self.world, name) for name in ("east", "temperature") if name in ocean.fields}
        ):
            self.forcing.expect_levels(int(levels.at(nodes).above(some["depth"]).max()) + 2)


def _any_left(batch: Batch) -> bool:
    return bool(batch.counts[:, RELEASED].sum() < len(batch.fish) or batch.counts[:, AT_SEA].any())
