"""One swim: take the fish through the run, a window of steps at a time."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace

from migrata.migration.engine.carried import Carried, Relay, Values, joined
from migrata.migration.engine.pool import Pool
from migrata.migration.engine.recording import NO_TRAIL, Log, Recording
from migrata.migration.engine.state import State, Watcher, side_by_side

_FISH_STEPS_A_WINDOW = 50_000_000  # about a second, so that progress shows


class Swim:
    """It is `now` about to take a step, and ends at the step `last`."""

    def __init__(self, pool: Pool, fish: int, watchers: Sequence[Watcher], relay: Relay | None) -> None:
        self._pool = pool
        self._fish = fish
        self._watchers = watchers
        self._relay = relay
        self._unseen: list[list[State]] = [[] for _ in self._all_watchers]  # the finished, by watcher
        self._at_sea: Values = {}
        self.now = relay.carried.step if relay and len(relay.carried.numbers) else pool.first_release
        self.last = pool.world.clock.steps
        # One that has paused has shown and recorded its animals at this step already.
        self._resumed = bool(relay and self.now == relay.carried.step > pool.world.clock.first)

    def run(self, recording: Recording | None, rows: list[int], on_step: Callable[[int], None]) -> None:
        pool = self._pool
        if self._unseen:
            pool.keep_finished()
        # One thread does all reading and writing, since HDF5 cannot be entered twice.
        with ThreadPoolExecutor(1) as files:
            log = Log(recording, rows, self._fish, self.now, self._resumed, files) if recording else None
            if self._unseen:
                pool.advance((self.now, self.now), self.last, log.trail if log else NO_TRAIL)
                self._show(again=self._resumed)
            while self.now <= self.last and pool.any_left:
                self._window(log, files)
                if self._relay and self.now < self.last and self._relay.pauses():
                    every = math.lcm(recording.every if recording else 1, *(w.every for w in self._watchers))
                    self.last = min(self.now + -self.now % every, self.last)
                self._show()
                on_step(min(self.now, self.last))
                if log:
                    log.reached(self.now)
            pool.forcing.wait()
            if log:
                log.finish(min(self.now, self.last))
        if self._relay:
            self._relay.carried = Carried(self.last, self._at_sea)

    @property
    def _all_watchers(self) -> list[Watcher]:
        return [*self._watchers, *self._pool.step().watchers]

    def _window(self, log: Log | None, files: Executor) -> None:
        now = self.now
        most = max(_FISH_STEPS_A_WINDOW // self._fish, 16)
        ends = [self._pool.window_end(now, most), self.last if now < self.last else now + 1]
        ends += [now + watcher.every - now % watcher.every for watcher in self._all_watchers]
        self.now = min(*ends, log.full_at) if log else min(ends)
        self._pool.window(now, self.now, most, self.last, log.trail if log else NO_TRAIL, files)

    def _show(self, again: bool = False) -> None:
        """The caller's watchers close the window that has passed, and the processes' open the next.

        So a relay takes the fish between the two.
        """
        now = self.now
        if now > self.last:
            return
        if self._unseen:
            finished = self._pool.take_finished(now)
            for unseen in self._unseen:
                unseen.append(finished)
        watchers = list(zip(self._all_watchers, self._unseen, strict=True))
        if not again:
            self._call(watchers[: len(self._watchers)])
        if self._relay and now == self.last:
            self._at_sea = joined([self._pool.state(now).values()])
        self._call(watchers[len(self._watchers) :])

    def _call(self, watchers: list[tuple[Watcher, list[State]]]) -> None:
        for watcher, unseen in watchers:
            if self.now % watcher.every == 0 or self.now == self.last or not self._pool.any_left:
                watcher.call(replace(self._pool.state(self.now), finished=side_by_side(unseen)))
                unseen.clear()
