"""One swim: take the fish through the run, a window of steps at a time, and from model to model."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from migrata.core.errors import InputError, listing
from migrata.migration.engine.carried import Carried, Relay, Values, joined, taken
from migrata.migration.engine.columns import Trail
from migrata.migration.engine.crossing import hand_over
from migrata.migration.engine.declarations import CROSSED
from migrata.migration.engine.pool import Pool
from migrata.migration.engine.recording import NO_TRAIL, Log, Recording
from migrata.migration.engine.state import Watcher
from migrata.migration.world import World
from migrata.ocean import NestedOcean
from migrata.ocean.domains.nested import SPAN, model_at

_FISH_STEPS_A_WINDOW = 50_000_000  # about a second, so that progress shows


class Swim:
    """It has a pool for each model. It is `now` about to take a step, and ends at the step `last`."""

    def __init__(
        self,
        world: World,
        pools: Sequence[Pool],
        fish: np.ndarray,
        outcomes: np.ndarray,
        watchers: Sequence[Watcher],
        relay: Relay | None,
    ) -> None:
        self._world = world
        self._pools = pools
        self._outcomes = outcomes
        self._watchers = watchers
        self._all_watchers = [*watchers, *pools[0].step().watchers]
        self._relay = relay
        self._nested = len(pools) > 1
        self._at_sea: Values = {}
        self._release_steps = (fish["release"] / world.clock.step).astype(np.int64)
        carried = relay.carried if relay else Carried(0, {})
        self._lay_out(fish, carried)
        self.now = carried.step if len(carried.numbers) else min(pool.first_release for pool in pools)
        self.last = world.clock.steps
        self._shown = False
        # One that has paused has shown and recorded its animals at this step already.
        self._resumed = self.now == carried.step > world.clock.first

    def _lay_out(self, fish: np.ndarray, carried: Carried) -> None:
        self._swims = self._release_steps >= carried.step
        self._swims[carried.numbers] = False
        for number, pool in enumerate(self._pools):
            own = np.flatnonzero(
                self._swims & (model_at(fish["x"]) == number) if self._nested else self._swims
            )
            released = fish if len(own) == len(fish) and not number else fish.take(own)
            if number:
                released["x"] -= number * SPAN
            pool.lay_out(released, own, self._outcomes, self._nested)
            models = carried.values.get("model", np.zeros(len(carried.numbers)))
            if len(own := np.flatnonzero(models == number)):
                values = taken(carried.values, own)
                _check_carried(values, pool)
                pool.admit(values | {"genome": fish["genome"][values["number"]]})
                pool.meter.fish_steps -= int((carried.step - values["first_step"]).sum())
        self._swims[carried.numbers] = True

    def run(self, recording: Recording | None, rows: list[int], on_step: Callable[[int], None]) -> None:
        relay = self._relay
        # One thread reads ahead and writes, since the NetCDF library serves one at a time.
        with ThreadPoolExecutor(1) as self._files:
            fish = len(self._outcomes)
            writer = self._files if self._pools[0].threads > 1 else None
            log = recording and Log(recording, rows, fish, self.now, self._resumed, self._nested, writer)
            if self._all_watchers:
                for pool in self._pools:
                    pool.advance((self.now, self.now), self.last, log.trail if log else NO_TRAIL)
                self._show(again=self._resumed)
            while self.now <= self.last and self._any_left:
                self._window(log.trail if log else NO_TRAIL, log.full_at if log else self.last + 1)
                if relay and self.now < self.last and relay.pauses():
                    every = math.lcm(recording.every if recording else 1, *(w.every for w in self._watchers))
                    self.last = min(self.now + -self.now % every, self.last)
                self._show()
                on_step(min(self.now, self.last))
                if log:
                    log.reached(self.now)
            for pool in self._pools:
                pool.model.forcing.wait()
            if log:
                log.finish(min(self.now, self.last))
        if self._nested:
            self._outcomes["x"] += self._outcomes["model"] * SPAN
        if relay:
            relay.carried = Carried(self.last, self._at_sea)
            relay.swum = np.flatnonzero(self._swims & (self._release_steps <= self.last))

    @property
    def _any_left(self) -> bool:
        return any(pool.any_left for pool in self._pools)

    def _window(self, trail: Trail, before: int) -> None:
        """Fish that cross a border go on in their new model, until all have reached the window's end."""
        first = self.now
        most = max(_FISH_STEPS_A_WINDOW // len(self._outcomes), 16)
        ends = [before, self.last if first < self.last else first + 1]
        ends += [pool.window_end(first, most) for pool in self._pools]
        ends += [first + watcher.every - first % watcher.every for watcher in self._all_watchers]
        self.now = min(ends)
        waiting = dict.fromkeys(range(len(self._pools)), 0)  # the first tile of each pool that has to swim
        while waiting:
            number = next(iter(waiting))
            self._pools[number].window(
                first, self.now, most, self.last, trail, self._files, waiting.pop(number)
            )
            for target, values in self._crossed(number):
                waiting.setdefault(target, len(self._pools[target].batch.counts))
                self._pools[target].admit(values, values["first_step"] + values["steps"] - 1)
        for pool in self._pools if self._nested else ():
            pool.close_up()

    def _crossed(self, number: int) -> list[tuple[int, Values]]:
        """The fish that have left a pool over a border, by their new models."""
        if not self._nested:
            return []
        finished = self._pools[number].take_finished(self.now)
        crossed = finished["fate"] == CROSSED
        if not crossed.any():
            return []
        assert isinstance(self._world.ocean, NestedOcean)
        return list(hand_over(self._world.ocean, self._pools, number, finished.only(crossed).values()))

    def _show(self, again: bool = False) -> None:
        """The caller's watchers close the window that has passed, and the processes' open the next.

        So a relay takes the fish between the two.
        """
        if self.now > self.last:
            return
        if not again:
            self._call(self._watchers)
        if self._relay and self.now == self.last:
            self._at_sea = joined([pool.state(self.now).values() for pool in self._pools])
        began = time.perf_counter()
        self._call(self._pools[0].step().watchers)
        if self._shown:  # the first time, they compile
            self._pools[0].meter.seconds += time.perf_counter() - began
        self._shown = True

    def _call(self, watchers: Sequence[Watcher]) -> None:
        for watcher in watchers:
            if self.now % watcher.every == 0 or self.now == self.last or not self._any_left:
                for pool in self._pools:
                    watcher.call(replace(pool.state(self.now), world=self._world))


def _check_carried(values: Values, pool: Pool) -> None:
    if lacking := [name for name, kept in pool.step().kept.items() if not (kept.local or name in values)]:
        raise InputError(
            f"The earlier run's animals did not keep {listing(lacking, most=3)}, which this scenario needs. "
            "Use the scenario of that run, or make it again with this one."
        )
