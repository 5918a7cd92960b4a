"""Which fish form a school: those that a chain of neighbours links. It changes no track."""

import numpy as np

from migrata.migration.engine.declarations import process, state
from migrata.migration.engine.schools.meeting import schools_in
from migrata.migration.engine.state import State, Watcher
from migrata.migration.engine.step import Step

COMPANY_STEPS = 64
"""Between two counts of who is with whom. A count costs about as much as two steps."""
_LABELS = 2**24  # which float32 holds exactly


@process(
    state("school", "1", "A label that the fish of one school share at that time", local=True),
    state("school_size", "1", "The fish in its school, itself included", local=True),
    state("school_order", "1", "The length of its school's mean heading", local=True),
)
def census(step: Step) -> None:
    step.watchers.append(Watcher(_count_schools, every=1))


@process(state("company", "1", "A label of those that it has met", start=-1, outcome=True, column="company"))
def company(step: Step) -> None:
    """Fish of different companies have never schooled together, so their fates count as independent."""
    step.watchers.append(Watcher(_join_companies, COMPANY_STEPS))


def _count_schools(fish: State) -> None:
    world = fish.world
    is_recorded = fish.step % (world.scenario.record_steps or 1) == 0
    if not len(fish) or not (is_recorded or fish.step in (world.clock.first, world.clock.steps)):
        return
    school, heading = schools_in(fish)
    size = np.bincount(school)[school]
    fish["school"] = _least_in_each(school, _own_labels(fish))
    fish["school_size"] = size
    # Fish that have only now been released, or that rest, have no heading.
    headed = np.bincount(school, heading != 0)
    length = np.hypot(np.bincount(school, heading.real), np.bincount(school, heading.imag))
    fish["school_order"] = np.minimum(length / np.where(headed > 1, headed, np.nan), 1)[school]


def _join_companies(fish: State) -> None:
    from scipy.sparse import coo_array, csgraph

    if not len(fish) or fish.step % COMPANY_STEPS:
        return
    labels = np.where(fish["company"] < 0, _own_labels(fish), fish["company"])
    earlier = np.unique(labels, return_inverse=True)[1]
    links = coo_array((np.ones(len(fish)), (earlier, len(fish) + schools_in(fish)[0])), (2 * len(fish),) * 2)
    fish["company"] = _least_in_each(csgraph.connected_components(links)[1][earlier], labels)


def _own_labels(fish: State) -> np.ndarray:
    """From their random keys, which unlike their numbers are the same in a run that goes on."""
    return fish["key_low"] % _LABELS


def _least_in_each(groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
    least = np.full(groups.max() + 1, _LABELS, labels.dtype)
    np.minimum.at(least, groups, labels)
    return least[groups]
