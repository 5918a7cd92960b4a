"""Swim all of a scenario's fish, a batch at a time, and tabulate what became of each."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from migrata.core.errors import InputError
from migrata.core.progress import Progress, silent
from migrata.core.units import DAY
from migrata.migration.behaviour.behaviours import Behaviour
from migrata.migration.engine import Carried, Engine, Recording, Relay
from migrata.migration.release.releases import Shoal
from migrata.migration.simulation.checkpoint import SimulationCheckpoint
from migrata.migration.simulation.fates import Fates
from migrata.migration.simulation.ledger import Columns, Ledger, Stint
from migrata.migration.simulation.timekeeper import Timekeeper
from migrata.migration.simulation.trajectories import Recorder
from migrata.migration.world import World

JOULES_PER_WORK = 0.5 * 1027 * 0.01 * 0.4 / 0.2
"""Swimming power is half of density x drag coefficient x 0.4 length^2 x speed^3, over the efficiency."""


def check_can_swim(world: World) -> None:
    if not any(traits.speed or traits.vertical_speed for traits in world.scenario.fish.by_stage):
        raise InputError('Fish that swim need a speed. Add fish.speed, such as "0.25 m/s" or "1.5-1.7 BL/s".')


def swim(engine: Engine, behaviour: Behaviour, shoal: Shoal, **how: Any) -> np.ndarray:
    """The outcomes of some fish, each with its genome. The keywords are those of `Engine.swim`."""
    if behaviour.steering.function and not behaviour.steering.sets:
        check_can_swim(engine.world)
    genomes, shoal.fish["genome"] = behaviour.genomes_of(shoal)
    return engine.swim(shoal.fish, behaviour.steering, genomes, **how)


class Task(NamedTuple):
    """A batch of fish to swim. Unless something is `carried`, nothing is kept of those at sea at the end."""

    batch: range
    shoal: Shoal
    carried: Carried | None
    recording: Recording | None
    timed: bool = False  # whether the time that they spend in grounds and on maps is summed


@dataclass(frozen=True)
class Crew:
    """Swims tasks in this process. With `route`, it also tallies the distance and the latitudes reached."""

    engine: Engine
    behaviour: Behaviour
    route: bool = False
    maps: bool = True  # whether it sums the concentration, as well as any exposure

    @property
    def batch_size(self) -> int:
        return self.engine.batch_size(self.behaviour.gene_count)

    @cached_property
    def _timekeeper(self) -> Timekeeper:
        return Timekeeper(self.engine.world, self.maps)

    def stints(
        self, tasks: Iterable[Task], pauses: Callable[[], bool], on_step: Callable[[range, int], None]
    ) -> Iterator[Stint]:
        """Those that take each task to the end of the run."""
        for task in tasks:
            yield (stint := self.stint(task, pauses, on_step))
            while stint.carried.step < self.engine.world.clock.steps:
                yield (stint := self.stint(task._replace(carried=stint.carried), pauses, on_step))

    def stint(self, task: Task, pauses: Callable[[], bool], on_step: Callable[[range, int], None]) -> Stint:
        engine = self.engine
        batch = task.batch
        before = replace(engine.meter)
        relay = task.carried and Relay(task.carried, pauses)
        tallies = ["temperature_integral"]
        tallies += ["work"] if engine.world.scenario.fish.length else []
        tallies += ["survival"] if relay else []  # which a later run may be asked to record
        tallies += ["company"] if engine.interacts(self.behaviour.steering) else []
        outcomes = swim(
            engine,
            self.behaviour,
            task.shoal,
            tallies=tallies,
            route=self.route,
            recording=task.recording,
            relay=relay,
            occupancy=self._timekeeper.occupancy(batch, task.shoal) if task.timed else None,
            on_step=lambda step: on_step(batch, step),
        )
        shoal = task.shoal
        rows: np.ndarray | slice = slice(batch.start, batch.stop)
        carried = relay.carried if relay else Carried(engine.world.clock.steps, {})
        if relay and len(relay.swum) < len(batch):
            shoal = Shoal(*(part[relay.swum] for part in shoal))
            outcomes = outcomes[relay.swum]
            rows = batch.start + relay.swum
        columns = _columns(engine, self.behaviour, shoal, outcomes)
        sums = self._timekeeper.taken() if task.timed else {}
        return Stint(batch, rows, columns, outcomes["x"], outcomes["y"], carried, engine.meter - before, sums)


def swim_all(
    engine: Engine, behaviour: Behaviour, seed: int, *, route: bool = False, progress: Progress = silent
) -> Fates:
    """With `route`, `fish` also has the distance over the ground and the latitudes reached."""
    crew = Crew(engine, behaviour, route)
    ledger = Ledger(engine.world, crew.batch_size)
    complete(ledger, crew, seed, progress=progress)
    return ledger.fates()


def complete(
    ledger: Ledger,
    crew: Crew,
    seed: int,
    *,
    carries: bool = False,
    recorder: Recorder | None = None,
    checkpoint: SimulationCheckpoint | None = None,
    progress: Progress = silent,
) -> None:
    """Swim all that the ledger has left to do. If it `carries`, it ends with the animals that are at sea."""
    world = ledger.world
    title = f"Swimming: {crew.behaviour.name}"
    total = world.releases.count * (world.clock.steps - world.clock.first)

    @lru_cache(1)
    def draw(batch: range) -> Shoal:
        return world.releases.draw(seed, np.arange(batch.start, batch.stop))

    def recording_of(batch: range) -> Recording | None:
        return recorder.recording(batch.start, draw(batch).fish) if recorder else None

    def task_of(batch: range) -> Task:
        recording = recording_of(batch)
        if checkpoint and recording:
            recording = checkpoint.journalling(batch, recording)
        return Task(
            batch, draw(batch), ledger.batches[batch] if carries else None, recording, bool(ledger.sums)
        )

    def report(batch: range, step: int) -> None:
        progress(title, ledger.work_done + len(batch) * (step - ledger.batches[batch].step), total)

    if checkpoint:
        checkpoint.resume(ledger, recording_of)
    pauses = checkpoint.is_due if checkpoint else lambda: False
    for stint in crew.stints(map(task_of, ledger.unfinished), pauses, report):
        ledger.enter(stint)
        if checkpoint and checkpoint.is_due() and ledger.unfinished:
            checkpoint.save(ledger)
    progress(title, total, total)


def _columns(engine: Engine, behaviour: Behaviour, shoal: Shoal, outcomes: np.ndarray) -> Columns:
    world = engine.world
    settings = world.scenario.fish
    fish = shoal.fish
    age = outcomes["age"]
    names = outcomes.dtype.names or ()
    lon, lat = world.ocean.domain.to_lonlat(outcomes["x"], outcomes["y"])
    columns = {"start_lon": shoal.lon, "start_lat": shoal.lat, "lon": lon.round(7), "lat": lat.round(7)}
    columns |= {"days": (age / DAY).round(6), "status": outcomes["fate"].astype(np.int8)}
    columns |= {"site": shoal.site.astype(np.int32), "released": world.clock.times(fish["release"])}
    if world.has_depth:
        columns |= {"depth": outcomes["depth"], "start_depth": fish["depth"]}
    if world.grounds:
        columns["ground"] = outcomes["ground"]
    if world.releases.weighted:
        survival = outcomes["survival"] if "survival" in names else 1
        columns |= {"weight": fish["weight"], "final_weight": fish["weight"] * survival}
    if settings.stages:
        columns["stage"] = outcomes["stage"].astype(np.int8)
    if "temperature" in world.ocean.fields:
        lived = np.where(age > 0, age, np.nan)
        columns["mean_temperature"] = (outcomes["temperature_integral"] / lived).astype(np.float32)
    if settings.length:
        columns["length_m"] = fish["length"]
    if settings.grows or "length" in behaviour.steering.sets:
        columns["final_length_m"] = outcomes["length"].astype(np.float32)
    if behaviour.steering.function and settings.speed:
        columns["speed_m_s"] = fish["speed"]
    if settings.length:
        columns["energy_j"] = (outcomes["work"] * JOULES_PER_WORK).astype(np.float32)
    if "travelled" in names:
        columns["travelled_km"] = (outcomes["travelled"] / 1000).astype(np.float32)
        columns["lowest_lat"] = np.minimum(outcomes["south"], lat)
        columns["highest_lat"] = np.maximum(outcomes["north"], lat)
    for quantity in (engine.catalogue.quantities[name] for name in names[2:]):
        if quantity.column:
            taken = quantity.column in columns or quantity.column in ("id", "ground", "stage", "weight")
            column = quantity.name.replace(".", "_") if taken else quantity.column
            columns[column] = outcomes[quantity.name].astype(np.float32)
    return columns
