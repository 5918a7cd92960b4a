"""One run's batches of fish, swum by the workers of a Dask cluster."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from migrata.core.errors import InputError
from migrata.migration.behaviour.behaviours import Behaviour
from migrata.migration.cluster.shipping import pack_files, read_all
from migrata.migration.cluster.workers import Delivery, Shipment, Workers
from migrata.migration.engine import Engine
from migrata.migration.simulation.ledger import Stint
from migrata.migration.simulation.records import Records
from migrata.migration.simulation.swimming import Crew, Task
from migrata.migration.world import World
from migrata.ocean.readers.cut import Cut

STINT_SECONDS = 30.0
"""After which a worker hands back what it has, so that progress shows and a death costs little."""
_STINT_BYTES = 2**28  # of records, likewise
_BATCHES_A_THREAD = 4  # where releases are spread over time, since the early batches have more to do


@dataclass(frozen=True, kw_only=True)
class ClusterCrew(Crew):
    """Each worker makes the behaviour anew by `behaviour_in`, since compiled code cannot be sent."""

    workers: Workers
    behaviour_in: Callable[[World], Behaviour]
    threads: int

    def __post_init__(self) -> None:
        if self.engine.together:
            raise InputError(
                "Animals in a school sense each other, so workers cannot share them. Run it here."
            )

    @property
    def batch_size(self) -> int:
        """Of equal batches, as many for each of the workers' threads."""
        releases = self.engine.world.releases
        each = -(-releases.count // (self.workers.threads * super().batch_size))
        if np.ptp(releases.listing()[1]) > 0:
            each = max(each, _BATCHES_A_THREAD)
        return -(-releases.count // (self.workers.threads * each))

    def stints(
        self, tasks: Iterable[Task], pauses: Callable[[], bool], on_step: Callable[[range, int], None]
    ) -> Iterator[Stint]:
        world = self.engine.world
        cut = None if self.workers.see(world.ocean) else Cut()
        if cut:
            with cut.being_taken():
                read_all(world)
        shipment = Shipment()
        shipment.load("world", (world, self.behaviour_in), cut)
        shipment.files = pack_files(
            world.scenario, [world.scenario.behaviour.file, world.scenario.behaviour.networks]
        )
        del cut
        waiting = iter(tasks)
        with self.workers.holding(shipment) as running:

            def submit(task: Task) -> None:
                plain = task._replace(recording=task.recording and replace(task.recording, write=_nowhere))
                running.submit(task, partial(_swim, plain, self.threads, STINT_SECONDS))

            # One more than can run, so that no thread waits while its results are being written.
            for task in islice(waiting, self.workers.threads + 1):
                submit(task)
            for task, result in running.results():
                if isinstance(result, Exception):
                    raise result
                stint, recorded = result
                goes_on = stint.carried.step < world.clock.steps
                if following := task._replace(carried=stint.carried) if goes_on else next(waiting, None):
                    submit(following)
                for records in recorded:
                    task.recording.write(records.span, records.unpacked())
                on_step(task.batch, stint.carried.step)
                yield stint


def _nowhere(records: slice, values: np.ndarray) -> None:
    """Stands in for the writer, which stays here."""


def _swim(task: Task, threads: int, seconds: float, delivery: Delivery) -> tuple[Stint, list[Records]]:
    if "crew" not in delivery.own:
        world, behaviour_in = delivery.cargo["world"]
        behaviour = behaviour_in(replace(world, scenario=delivery.local(world.scenario)))
        delivery.own["crew"] = Crew(Engine(world, threads=threads, keep=False), behaviour)
    recorded: list[Records] = []
    due = time.monotonic() + seconds

    def write(span: slice, values: np.ndarray) -> None:
        recorded.append(Records.of(span, values))

    def pauses() -> bool:
        return time.monotonic() >= due or sum(each.values.nbytes for each in recorded) > _STINT_BYTES

    task = task._replace(recording=task.recording and replace(task.recording, write=write))
    return delivery.own["crew"].stint(task, pauses, lambda batch, step: None), recorded
