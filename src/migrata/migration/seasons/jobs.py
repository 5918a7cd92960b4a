"""Run many scenarios, here or on a cluster, without preparing the same fields twice."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from migrata.core.progress import Progress, silent
from migrata.migration.cluster import Scheduler
from migrata.migration.scenario import Scenario
from migrata.migration.seasons.season_cache import SeasonCache
from migrata.migration.seasons.seasons import Seasons
from migrata.ocean import Ocean


class Job(NamedTuple):
    """`work(seasons)` is to be called on the scenario's seasons."""

    scenario: Scenario
    work: Callable[[Seasons], Any]


def run_jobs(
    jobs: Sequence[Job],
    *,
    ocean: Ocean | None = None,
    threads: int | None = None,
    scheduler: Scheduler = None,
    progress: Progress = silent,
) -> Iterator[tuple[int, Any]]:
    """The number and the result of each job as it ends. One that fails gives its exception as its result."""
    # Jobs that share fields follow each other.
    order = sorted(range(len(jobs)), key=lambda number: _fields_of(jobs[number].scenario))
    queue = {number: jobs[number] for number in order}
    if scheduler is not None:
        from migrata.migration.seasons.remote_jobs import run_remotely

        yield from run_remotely(queue, scheduler, ocean, threads, progress)
        return
    cache = SeasonCache(threads)
    for number, job in queue.items():
        try:
            result = job.work(cache.seasons(job.scenario, ocean))
        except Exception as error:  # whatever went wrong, the other jobs must still run
            result = error
        yield number, result


def _fields_of(scenario: Scenario) -> str:
    settings = scenario.evolution
    shared = scenario.ocean, scenario.time, settings.train_on, settings.score_on, scenario.fish.depth_curve
    return repr((*shared, scenario.transport.currents, scenario.ground))
