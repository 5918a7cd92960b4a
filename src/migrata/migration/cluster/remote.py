"""Jobs on a Dask cluster. Workers need migrata, but none of the user's files."""

import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any, cast

from migrata.core.errors import InputError
from migrata.core.progress import Progress
from migrata.migration.cluster.season_cache import SeasonCache
from migrata.migration.cluster.shipping import ShippedOcean, pack_files, relocated, unpack_files
from migrata.migration.scenario import Scenario
from migrata.migration.seasons import Seasons
from migrata.ocean import Ocean

try:
    import distributed
except ImportError:
    raise InputError(
        "Running on a cluster needs Dask, which is not installed. Install the extra, here and on the "
        "workers: pip install 'migrata[cluster]'"
    ) from None

Job = tuple[Scenario, Callable[[Seasons], Any]]
SHIPMENT_BYTES = 2**30
"""Once this much is packed, its jobs are run before any more oceans are read."""


class Shipment(distributed.WorkerPlugin):
    """Fields and files. The scheduler gives a plugin to each worker once, also to one that joins later."""

    def __init__(self) -> None:
        self.name = f"migrata-{uuid.uuid4().hex}"
        self.oceans: dict[str, ShippedOcean] = {}
        self.files: dict[str, dict[str, bytes]] = {}

    def setup(self, worker: distributed.Worker) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="migrata-", dir=worker.local_directory)
        self._places = unpack_files(self.files, Path(self._folder.name))
        self._caches: dict[int, SeasonCache] = {}

    def teardown(self, worker: distributed.Worker) -> None:
        self._folder.cleanup()

    def run(self, job: Job, ocean: str, threads: int) -> Any:
        # An engine serves one swim at a time, so each of the worker's threads has its own.
        cache, (scenario, work) = self._caches.setdefault(threading.get_ident(), SeasonCache(threads)), job
        return work(cache.seasons(relocated(scenario, self._places), self.oceans[ocean]))


def run_remotely(
    jobs: Mapping[int, Job],
    scheduler: str | distributed.Client,
    ocean: Ocean | None,
    threads: int | None,
    progress: Progress,
) -> Iterator[tuple[int, Any]]:
    """As `run_jobs`. Dask runs the jobs of a worker that dies again on another."""
    with _connected(scheduler) as client:
        shipment, cache, packed = Shipment(), SeasonCache(1), dict[int, tuple[Job, str]]()
        for done, (number, (scenario, work)) in enumerate(jobs.items()):
            key = "given" if ocean else repr(scenario.ocean)
            if key not in shipment.oceans and sum(o.size for o in shipment.oceans.values()) > SHIPMENT_BYTES:
                yield from _run(client, shipment, packed, threads or 1)
                shipment, packed = Shipment(), {}
            try:
                _pack(shipment, cache, scenario, key, ocean)
                packed[number] = (scenario, work), key
            except Exception as error:  # as in a serial run, it fails this job alone
                yield number, error
            progress("Reading the fields", done + 1, len(jobs))
        del cache
        yield from _run(client, shipment, packed, threads or 1)


@contextmanager
def _connected(scheduler: str | distributed.Client) -> Iterator[distributed.Client]:
    if isinstance(scheduler, distributed.Client):
        yield scheduler
        return
    try:
        client = distributed.Client(scheduler, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at '{scheduler}'. Start one with `dask scheduler`, and give the "
            "address that it prints, such as tcp://127.0.0.1:8786."
        ) from None
    with client:
        yield client


def _pack(shipment: Shipment, cache: SeasonCache, scenario: Scenario, key: str, ocean: Ocean | None) -> None:
    if key not in shipment.oceans:
        shipment.oceans[key] = ShippedOcean(ocean or Ocean.open(scenario.ocean))
    for world in cache.seasons(scenario, shipment.oceans[key]).worlds:
        shipment.oceans[key].pack(world)
    shipment.files |= pack_files(scenario)


def _run(
    client: distributed.Client, shipment: Shipment, jobs: Mapping[int, tuple[Job, str]], threads: int
) -> Iterator[tuple[int, Any]]:
    if not jobs:
        return
    version, futures = metadata.version("migrata"), {}
    try:
        client.register_plugin(shipment)
        for number, (job, key) in jobs.items():
            # A task's arguments would be searched for other tasks; those of a partial are not.
            task = partial(_work, shipment.name, version, job, key, threads)
            futures[client.submit(task, key=f"{shipment.name}-{number}")] = number
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                result = future.result()
            except distributed.KilledWorker:
                result = InputError("Several workers died during this run. Give the workers more memory.")
            except CancelledError:
                result = InputError("The cluster was lost. Start it again, and resume.")
            except Exception as error:  # the job's own
                result = error
            yield futures[future], result
    finally:
        if client.status == "running":
            with suppress(OSError, ValueError):
                client.cancel(list(futures))
                client.unregister_worker_plugin(shipment.name)


def _work(name: str, version: str, job: Job, ocean: str, threads: int) -> Any:
    if (own := metadata.version("migrata")) != version:
        raise InputError(f"A worker has migrata {own}, not {version}. Install the same on all.")
    return cast(Shipment, distributed.get_worker().plugins[name]).run(job, ocean, threads)
