"""The fish of one swim that are in one ocean model, in their tiles, and their passage through a window."""

import operator
import time
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import astuple, dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from migrata.core.memory import aligned
from migrata.core.threads import share_out
from migrata.migration.engine.carried import Values, taken
from migrata.migration.engine.columns import ASTRAY, AT_SEA, FINISHED, JOINS, RELEASED, Batch, Trail
from migrata.migration.engine.levels import levels_of
from migrata.migration.engine.loop import Program, advance
from migrata.migration.engine.model import CompiledModel
from migrata.migration.engine.places import DEEPER, SIDEWAYS
from migrata.migration.engine.program import CompiledStep
from migrata.migration.engine.recording import NO_TRAIL
from migrata.migration.engine.state import State
from migrata.migration.engine.tile import TILE
from migrata.ocean import Selection

_FISH_STEPS_A_CALL = 5_000_000  # so that Ctrl-C is heard
_FISH_SOUNDED = 4000  # of a batch, to judge how many levels it needs
_SPARE_TILES = 16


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

    model: CompiledModel
    step: Callable[[], CompiledStep]
    genomes: np.ndarray
    per_tile: int
    threads: int
    meter: Meter
    batch: Batch = field(init=False)
    _prepared: int = -1  # the step before which the frames are ready
    # With the genomes loaded, since a school asks at every step. An outdated step must free its frames.
    _programs: WeakKeyDictionary[CompiledStep, Program] = field(default_factory=WeakKeyDictionary)

    def swim_through(self, fish: np.ndarray, outcomes: np.ndarray) -> None:
        """With every frame at hand and nothing to wait for, each tile swims to its end at one go."""
        last = self.model.world.clock.steps
        self._lay_out(fish, None, outcomes)
        self.advance((self.first_release, last + 1), last, NO_TRAIL)

    def lay_out(
        self, fish: np.ndarray, numbers: np.ndarray, outcomes: np.ndarray, keeps_finished: bool
    ) -> None:
        """The fish that are to be released here, with their places among the outcomes."""
        self._lay_out(fish, numbers, outcomes)
        self._keeps_finished = keeps_finished
        self._store = self.batch._replace(counts=self.batch.counts[:0])
        self._resize(len(self.batch.counts), 0)
        self._own_tiles = len(self.batch.counts)
        self._expect_depths(fish["x"], fish["y"], fish["depth"])

    def _lay_out(self, fish: np.ndarray, numbers: np.ndarray | None, outcomes: np.ndarray) -> None:
        began = time.perf_counter()
        faces, places = self.model.domain.place(fish["x"], fish["y"])
        # Fish that start together and near each other share a tile, and so share cache lines of the fields.
        steps = (fish["release"] / self.model.world.clock.step).astype(np.int64)
        order = np.argsort((steps << 38) + places)
        self._release_steps = steps[order]
        nowhere = aligned(0, len(self.step().layout.kept), TILE)
        self.batch = Batch(
            fish=np.ascontiguousarray(fish),
            order=order,
            per_tile=self.per_tile,
            faces=faces[order],
            numbers=order if numbers is None else numbers[order],
            counts=np.zeros((-(-len(fish) // self.per_tile), 8), np.int64),
            parked=nowhere,
            finished=nowhere,
            sums=outcomes.view(np.float64).reshape(len(outcomes), -1),
            values=outcomes.view(np.float32).reshape(len(outcomes), -1),
        )
        self.meter.seconds += time.perf_counter() - began

    def _resize(self, tiles: int, kept: int) -> None:
        """To so many tiles, of which the first are `kept` as they are."""
        store = self._store
        if tiles > len(store.counts):
            shape = max(tiles, 2 * kept), *store.parked.shape[1:]
            finished = aligned(*shape) if self._keeps_finished else store.finished
            self._store = store._replace(
                counts=np.zeros((shape[0], 8), np.int64), parked=aligned(*shape), finished=finished
            )
            for name in ("counts", "parked", "finished"):
                getattr(self._store, name)[:kept] = getattr(store, name)[:kept]
            store = self._store
        store.counts[kept:tiles] = 0
        self.batch = store._replace(
            counts=store.counts[:tiles], parked=store.parked[:tiles], finished=store.finished[:tiles]
        )

    def admit(self, values: Values, steps: np.ndarray | None = None) -> None:
        """Take in fish that are at sea already, between two steps or else within these `steps`.

        What they lack starts as it does at release.
        """
        count = len(values["number"])
        joins = np.zeros(count, np.int64) if steps is None else steps + 1
        cells = self.model.domain.cells_at(values["cell_x"], values["cell_y"], values["face"])
        order = np.argsort((joins.astype(np.int64) << 38) + cells)
        joins = joins[order]
        firsts = np.flatnonzero((np.arange(count) - np.searchsorted(joins, joins)) % self.per_tile == 0)
        first = len(self.batch.counts)
        self._resize(first + len(firsts), first)
        self.batch.counts[first:, AT_SEA] = np.diff(firsts, append=count)
        self.batch.counts[first:, JOINS] = joins[firsts]
        self.batch.parked[first:] = self.step().layout.starts[:, None]
        state = self.state(0, first)
        for name, each in taken(values, order).items():
            if name in state.kept:
                state[name] = each
        if steps is None:
            self._expect_depths(values["cell_x"], values["cell_y"], values["depth"])

    def close_up(self) -> None:
        """Pack the fish that have been admitted into full tiles, once most of theirs stand empty."""
        admitted = self.state(0, self._own_tiles)
        if len(admitted.ends) > 2 * len(admitted) // self.per_tile + _SPARE_TILES:
            values = admitted.values()
            self._resize(self._own_tiles, self._own_tiles)
            self.admit(values)

    @property
    def first_release(self) -> int:
        """The step of that, or else the run's last."""
        return int(self._release_steps[:1].min(initial=self.model.world.clock.steps))

    @property
    def any_left(self) -> bool:
        counts = self.batch.counts
        return bool(counts[:, RELEASED].sum() < len(self.batch.fish) or counts[:, AT_SEA].any())

    def state(self, step: int, first_tile: int = 0) -> State:
        ends = self.batch.counts[first_tile:, AT_SEA].copy()
        rows = self.batch.parked[first_tile:]
        return State(self.model.world, step, self.step().kept, rows, np.zeros_like(ends), ends)

    def take_finished(self, step: int) -> State:
        """Those that have met their fate, or crossed a border, since this was last called."""
        ends = self.batch.counts[:, FINISHED].copy()
        self.batch.counts[:, FINISHED] = 0
        firsts = np.zeros_like(ends)
        return State(self.model.world, step, self.step().kept, self.batch.finished, firsts, ends).packed()

    def window_end(self, first: int, most: int) -> int:
        """The step before which a window must end, if its frames are to be prepared at one go."""
        return (
            self._prepared
            if first < self._prepared
            else min(self.model.forcing.window_end(first), first + most)
        )

    def window(
        self, first: int, end: int, most: int, last: int, trail: Trail, files: Executor, first_tile: int = 0
    ) -> None:
        """Take the tiles through these steps. Those that go astray do so again, once more is prepared."""
        forcing = self.model.forcing
        counts = self.batch.counts
        releases = np.searchsorted(self._release_steps, end, "right") > counts[:, RELEASED].sum()
        if not (releases or counts[first_tile:, AT_SEA].any()):
            return
        if first >= self._prepared:
            self._prepared = self.window_end(first, most)
            forcing.expect(self._whereabouts(first))
            forcing.prepare(self.step().frames, first, self._prepared, files)
        tiles = np.arange(first_tile, len(counts))
        while True:
            self.advance((first, end), last, trail, tiles)
            astray = self.batch.counts[tiles, ASTRAY]
            ways = np.bitwise_or.reduce(astray)
            if not ways:
                return
            tiles = tiles[astray > 0]
            cells = self._whereabouts(first)
            forcing.expect(cells)
            forcing.widen(cells, bool(ways >> SIDEWAYS & 1), bool(ways >> DEEPER & 1))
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
        if step not in self._programs:
            self._programs[step] = step.program(self.genomes)
        program = self._programs[step]._replace(last_step=last)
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
        if self.model.forcing.part.districts is None:
            return np.zeros(0, int)
        state = self.state(first)
        new = slice(*np.searchsorted(self._release_steps, [first, 2 * self._prepared - first]))
        x, y = (self.batch.fish[axis][self.batch.order[new]] for axis in "xy")
        released = self.model.domain.cells_at(x, y, self.batch.faces[new])
        return np.r_[self.model.domain.cells_at(state["cell_x"], state["cell_y"], state["face"]), released]

    def _expect_depths(self, x: np.ndarray, y: np.ndarray, depth: np.ndarray) -> None:
        """Start with the levels down to those at which some of the fish are."""
        ocean = self.model.world.ocean
        if not (
            len(x)
            and self.model.world.has_depth
            and any(map(self.model.forcing.cuts_short, self.step().frames))
        ):
            return
        some = slice(None, None, 1 + len(x) // _FISH_SOUNDED)
        nodes = Selection(ocean.domain.cell_at(x[some], y[some]).clip(0), ocean.domain.shape)
        names = (name for name in ("east", "temperature") if name in ocean.fields)
        for levels in filter(None, {levels_of(self.model.world, name) for name in names}):
            self.model.forcing.expect_levels(int(levels.at(nodes).above(depth[some]).max()) + 1)
