"""The fish of one swim that are in one ocean model, in their tiles, and their passage through a window."""

import operator
import time
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import astuple, dataclass, field

import numpy as np

from migrata.core.memory import aligned
from migrata.core.threads import share_out
from migrata.migration.engine.carried import Values
from migrata.migration.engine.columns import ASTRAY, AT_SEA, FINISHED, RELEASED, Batch, Trail
from migrata.migration.engine.domains import Domain
from migrata.migration.engine.forcing import Forcing
from migrata.migration.engine.levels import levels_of
from migrata.migration.engine.loop import advance
from migrata.migration.engine.places import DEEPER, SIDEWAYS
from migrata.migration.engine.program import CompiledStep
from migrata.migration.engine.recording import NO_TRAIL
from migrata.migration.engine.state import State
from migrata.migration.engine.tile import TILE
from migrata.migration.world import World
from migrata.ocean import Selection

_FISH_STEPS_A_CALL = 5_000_000  # so that Ctrl-C is heard
_FISH_SOUNDED = 4000  # of a batch, to judge how many levels it needs


@dataclass
class Meter:
    """Work done. Reading, writing and compiling count as `waiting`, not as `seconds`."""

    fish_steps: int = 0
    seconds: float = 0.0
    waiting: float = 0.0

    def __add__(self, other: "Meter") -> "Meter":
        return Meter(*map(operator.add, astuple(self), astuple(other)))

    def __sub__(self, other: "Meter") -> "Meter":
        return Meter(*map(operator.sub, astuple(self), astuple(other)))


@dataclass
class Pool:
    """`step()` gives the compiled step, bound to the frames as they now lie.

    The first tiles take the fish that are to be released. Those that are `admit`ted get further ones.
    """

    world: World
    domain: Domain
    forcing: Forcing
    step: Callable[[], CompiledStep]
    genomes: np.ndarray
    threads: int
    meter: Meter
    batch: Batch = field(init=False)
    _prepared: int = -1  # the step before which the frames are ready

    def lay_out(
        self, fish: np.ndarray, numbers: np.ndarray | None, outcomes: np.ndarray, per_tile: int, waits: bool
    ) -> None:
        """Those of these `numbers`, or all. Unless it `waits`, each tile swims to its end at one go."""
        began = time.perf_counter()
        fish = fish if numbers is None else fish.take(numbers)
        tiles = -(-len(fish) // per_tile)
        faces, places = self.domain.place(fish["x"], fish["y"])
        # Fish that start together and near each other share a tile, and so share cache lines of the fields.
        steps = (fish["release"] / self.world.clock.step).astype(np.int64)
        order = np.argsort((steps << 38) + places)
        kept = len(self.step().layout.kept)
        self._release_steps = steps[order]
        self.batch = Batch(
            fish=fish.take(order),
            per_tile=per_tile,
            faces=faces[order],
            numbers=order if numbers is None else numbers[order],
            counts=np.zeros((tiles, 8), np.int64),
            parked=aligned(tiles if waits else 0, kept, TILE),
            finished=aligned(0, kept, TILE),
            sums=outcomes.view(np.float64).reshape(len(outcomes), -1),
            values=outcomes.view(np.float32).reshape(len(outcomes), -1),
        )
        self.meter.seconds += time.perf_counter() - began
        if waits:
            self._expect_depths(fish["x"], fish["y"], fish["depth"])

    def keep_finished(self) -> None:
        """From now on, `take_finished` gives those that meet their fate."""
        self.batch = self.batch._replace(finished=aligned(*self.batch.parked.shape))

    def admit(self, values: Values, step: int) -> None:
        """Take in fish that are at sea already. What they lack starts as it does at release."""
        batch = self.batch
        layout = self.step().layout
        count = len(values["number"])
        ends = np.diff(np.arange(0, count, batch.per_tile), append=count)
        first = len(batch.counts)
        parked = aligned(first + len(ends), len(layout.kept), TILE)
        parked[first:] = layout.starts[:, None]
        self.batch = batch._replace(counts=np.pad(batch.counts, ((0, len(ends)), (0, 0))), parked=parked)
        self.batch.counts[first:, AT_SEA] = ends
        state = State(self.world, step, self.step().kept, parked[first:], np.zeros_like(ends), ends)
        order = np.argsort(self.domain.cells_at(values["cell_x"], values["cell_y"], values["face"]))
        for name in state.kept.keys() & values.keys():
            state[name] = values[name][order] if any(values[name].strides) else values[name]
        self._expect_depths(values["cell_x"], values["cell_y"], values["depth"])

    @property
    def first_release(self) -> int:
        """The step of that, or else the run's last."""
        return int(self._release_steps[:1].min(initial=self.world.clock.steps))

    @property
    def any_left(self) -> bool:
        counts = self.batch.counts
        return bool(counts[:, RELEASED].sum() < len(self.batch.fish) or counts[:, AT_SEA].any())

    def state(self, step: int) -> State:
        ends = self.batch.counts[:, AT_SEA].copy()
        return State(self.world, step, self.step().kept, self.batch.parked, np.zeros_like(ends), ends)

    def take_finished(self, step: int) -> State:
        """Those that have met their fate since this was last called."""
        ends = self.batch.counts[:, FINISHED].copy()
        self.batch.counts[:, FINISHED] = 0
        firsts = np.zeros_like(ends)
        return State(self.world, step, self.step().kept, self.batch.finished, firsts, ends).packed()

    def window_end(self, first: int, most: int) -> int:
        """The step before which a window must end, if its frames are to be prepared at one go."""
        return self._prepared if first < self._prepared else min(self.forcing.window_end(first), first + most)

    def window(self, first: int, end: int, most: int, last: int, trail: Trail, files: Executor) -> None:
        """Take every tile through these steps. Those that go astray do so again, once more is prepared."""
        forcing = self.forcing
        if first >= self._prepared:
            self._prepared = self.window_end(first, most)
            forcing.expect(self._whereabouts(first))
            forcing.prepare(self.step().frames, first, self._prepared, files)
        tiles = np.arange(len(self.batch.counts))
        while True:
            self.advance((first, end), last, trail, tiles)
            astray = self.batch.counts[tiles, ASTRAY]
            ways = np.bitwise_or.reduce(astray)
            if not ways:
                return
            tiles = tiles[astray > 0]
            forcing.widen(self._whereabouts(first), bool(ways >> SIDEWAYS & 1), bool(ways >> DEEPER & 1))
            forcing.prepare(self.step().frames, first, self._prepared, files)

    def advance(
        self, steps: tuple[int, int], last: int, trail: Trail, tiles: np.ndarray | None = None
    ) -> None:
        """Through steps whose frames are ready. At the step `last`, the swim ends."""
        batch = self.batch
        tiles = np.arange(len(batch.counts)) if tiles is None else tiles
        if not len(tiles):
            return
        step = self.step()
        loop = advance()
        threads = min(self.threads, len(tiles))
        program = step.program(self.genomes)._replace(last_step=last)
        rooms = [step.room(thread, self.genomes.shape[1]) for thread in range(threads)]
        if not loop.overloads:  # compile, or load the cached code, off the meter
            loop(batch, step.layout, program, NO_TRAIL, rooms[0], tiles[:0], steps)

        def take(thread: int, first: int, end: int) -> None:
            loop(batch, step.layout, program, trail, rooms[thread], tiles[first:end], steps)

        began = time.perf_counter()
        most = _FISH_STEPS_A_CALL // (TILE * max(steps[1] - steps[0], 1))
        share_out(take, len(tiles), threads, max(most, 1))
        self.meter.seconds += time.perf_counter() - began

    def _whereabouts(self, first: int) -> np.ndarray:
        """The cells of the fish at sea, and of those released by the end of the next window's frames."""
        if self.forcing.part.districts is None:
            return np.zeros(0, int)
        fish = self.batch.fish
        state = self.state(first)
        new = slice(*np.searchsorted(self._release_steps, [first, 2 * self._prepared - first]))
        released = self.domain.cells_at(fish["x"][new], fish["y"][new], self.batch.faces[new])
        return np.r_[self.domain.cells_at(state["cell_x"], state["cell_y"], state["face"]), released]

    def _expect_depths(self, x: np.ndarray, y: np.ndarray, depth: np.ndarray) -> None:
        """Start with the levels down to those at which some of the fish are, and one to spare."""
        ocean = self.world.ocean
        if not (len(x) and self.world.has_depth and any(map(self.forcing.cuts_short, self.step().frames))):
            return
        some = slice(None, None, 1 + len(x) // _FISH_SOUNDED)
        nodes = Selection(ocean.domain.cell_at(x[some], y[some]).clip(0), ocean.domain.shape)
        names = (name for name in ("east", "temperature") if name in ocean.fields)
        for levels in filter(None, {levels_of(self.world, name) for name in names}):
            self.forcing.expect_levels(int(levels.at(nodes).above(depth[some]).max()) + 2)
