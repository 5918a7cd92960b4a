"""Jobs on a Dask cluster, with one shipment for all that share an ocean."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any

from migrata.core.progress import Progress
from migrata.migration.cluster import Scheduler
from migrata.migration.cluster.shipping import needs_of, pack_files, read_all
from migrata.migration.cluster.workers import Delivery, Shipment, Workers, connected
from migrata.migration.scenario import Scenario
from migrata.migration.seasons.season_cache import SeasonCache
from migrata.migration.seasons.seasons import Seasons
from migrata.ocean import Ocean
from migrata.ocean.nests import open_with_nests
from migrata.ocean.readers.cut import Cut

Job = tuple[Scenario, Callable[[Seasons], Any]]
SHIPMENT_BYTES = 2**30
"""Once this much is cut, its jobs are run before any more oceans are read."""


def run_remotely(
    jobs: Mapping[int, Job],
    scheduler: Scheduler,
    given: Ocean | None,
    threads: int | None,
    progress: Progress,
) -> Iterator[tuple[int, Any]]:
    """As `run_jobs`."""
    assert scheduler is not None
    with connected(scheduler) as workers:
        cache = SeasonCache(1)
        oceans: dict[str, tuple[Ocean, Cut | None]] = {}
        ready: dict[int, tuple[Job, str]] = {}
        shipment = Shipment()
        read = set[object]()
        for done, (number, (scenario, work)) in enumerate(jobs.items(), 1):
            name = "given" if given else repr(scenario.ocean)
            if name not in oceans and sum(cut.size for _, cut in oceans.values() if cut) > SHIPMENT_BYTES:
                yield from _run(workers, shipment, oceans, ready, threads or 1)
                oceans = {}
                ready = {}
                shipment = Shipment()
            try:
                if name not in oceans:
                    ocean = given or open_with_nests(scenario.ocean)
                    oceans[name] = ocean, None if workers.see(ocean) else Cut()
                ocean, cut = oceans[name]
                with cut.being_taken() if cut else nullcontext():
                    for world in cache.seasons(scenario, ocean).worlds:
                        if cut and (key := (name, *needs_of(world))) not in read:
                            read_all(world)
                            read.add(key)
                shipment.files |= pack_files(scenario)
                ready[number] = (scenario, work), name
            except Exception as error:  # as in a serial run, it fails this job alone
                yield number, error
            progress("Reading the fields", done, len(jobs))
        del cache
        yield from _run(workers, shipment, oceans, ready, threads or 1)


def _run(
    workers: Workers,
    shipment: Shipment,
    oceans: Mapping[str, tuple[Ocean, Cut | None]],
    jobs: Mapping[int, tuple[Job, str]],
    threads: int,
) -> Iterator[tuple[int, Any]]:
    if not jobs:
        return
    for name, (ocean, cut) in oceans.items():
        shipment.load(name, ocean, cut)
    with workers.holding(shipment) as tasks:
        for number, (job, name) in jobs.items():
            tasks.submit(number, partial(_work, job, name, threads))
        yield from tasks.results()


def _work(job: Job, ocean: str, threads: int, delivery: Delivery) -> Any:
    scenario, work = job
    cache = delivery.own.setdefault("seasons", SeasonCache(threads))
    return work(cache.seasons(delivery.local(scenario), delivery.cargo[ocean]))
