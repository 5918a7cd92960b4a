"""A whole step of schooling fish, beside SciPy's k-d tree finding and summing the same neighbours."""

import time

import numpy as np
from scipy.spatial import KDTree

from benchmarks.speed import Row
from benchmarks.speed.rates import best_in_turn
from migrata.migration.behaviour import behaviours
from migrata.migration.engine import Engine, Watcher
from migrata.migration.simulation.swimming import swim
from migrata.migration.world import World
from tests.migration import seas

RADIUS = 2000.0  # m
NEIGHBOURS = 20
FISH = 100_000
FROM_ONE_POINT = 5000
WEAK_ATTRACTION = 0.15  # so that fish that are spread out keep their NEIGHBOURS, and gather no more


def _side(count):
    """Metres across a square in which so many fish have their NEIGHBOURS."""
    return np.sqrt(count * np.pi * RADIUS**2 / NEIGHBOURS)


def _spread(count):
    side = _side(count) / seas.DEGREE
    return {"polygon": seas.box(2, 2 + side, -side / 2, side / 2), "count": count}


def _stepping(ocean, release, hours, attraction=1.0, **changes):
    """A function that gives fish-steps a CPU second, and the mean count of a fish's neighbours.

    A step has currents by RK4, dispersion, a compass and schooling.
    """
    keys = {"transport__diffusivity": "10 m2/s", "compass__error": 30, **seas.heading(90, "0.3 m/s")}
    keys |= {"school": {"radius": f"{RADIUS} m", "heed": 0.5, "attraction": attraction}} | changes
    world = World.of(seas.scenario(days=hours / 24, step=None, release=release, **keys), ocean)
    engine = Engine(world, threads=1)
    behaviour = behaviours.from_scenario(world)
    shoal = world.releases.draw(1)

    def rate():
        began = time.process_time()
        steps = swim(engine, behaviour, shoal, tallies=())["steps"].sum()
        return steps / (time.process_time() - began)

    counts = []
    count = Watcher(lambda fish: counts.append(fish["neighbours"].mean()), every=4)
    swim(engine, behaviour, shoal, tallies=(), watchers=[count])
    return rate, np.mean(counts[1:])  # at first they have yet to sense


def _by_matrix(points, values):
    tree = KDTree(points)
    pairs = tree.sparse_distance_matrix(tree, RADIUS, output_type="coo_matrix")
    pairs.data[:] = 1
    return pairs @ values


def _by_pairs(points, values):
    """The quickest way that we found: each pair once, added to both of its fish."""
    one, other = KDTree(points).query_pairs(RADIUS, output_type="ndarray").T
    sums = [
        np.bincount(one, each[other], len(each)) + np.bincount(other, each[one], len(each)) + each
        for each in values.T.copy()
    ]
    return np.column_stack(sums)


def _searching(method):
    """A function that gives fish a second. They are in the order that suits the cache, as ours are."""
    rng = np.random.default_rng(1)
    points = rng.uniform(0, _side(FISH), (FISH, 2))
    points = points[KDTree(points).indices]
    values = np.column_stack([np.ones(FISH), points, rng.normal(size=(FISH, 2))])

    def rate():
        began = time.process_time()
        sums = method(points, values)
        assert abs(sums[:, 0].mean() - 1 - NEIGHBOURS) < 0.5
        return FISH / (time.process_time() - began)

    return rate


def beside_scipy():
    ocean = seas.sea(
        lon=(0, 12),
        lat=(-6, 6),
        days=2,
        east=lambda x, y, t: 0.1 * np.sin(y + t / 1e5),
        land=lambda x, y: np.hypot(x - 11, y) < 0.8,
    )
    point = {"points": [[3, 0]], "count": FROM_ONE_POINT}
    steppings, neighbours = zip(
        _stepping(ocean, _spread(FISH), hours=12, attraction=WEAK_ATTRACTION),
        _stepping(ocean, _spread(10 * FISH), hours=6, attraction=WEAK_ATTRACTION),
        _stepping(ocean, point, hours=24, transport__diffusivity="0 m2/s", compass__error=0),
        _stepping(ocean, point, hours=24),
        strict=True,
    )
    assert all(abs(count - NEIGHBOURS) < 0.5 for count in neighbours[:2]), neighbours
    ours, million, heap, crowd, matrix, pairs = best_in_turn(
        *steppings, _searching(_by_matrix), _searching(_by_pairs)
    )
    work = (
        f"A whole step of {FISH:,} fish with {NEIGHBOURS} neighbours, against SciPy's sparse_distance_matrix"
    )
    yield Row.at_least(work, f"{_each(ours)}; SciPy {_each(matrix)}", ours / matrix, 15)
    yield Row.at_least("The same, against its query_pairs", f"SciPy {_each(pairs)}", ours / pairs, 15)
    yield Row.at_most("The cost of a fish among a million", _each(million), ours / million, 2)
    work = f"And of {FROM_ONE_POINT:,} from one point, for a day"
    yield Row.at_most(f"{work}: with no noise, so that they stay a heap", _each(heap), ours / heap, 2)
    work += f": with noise, so that they spread to {neighbours[-1]:,.0f} neighbours each"
    yield Row.at_most(work, _each(crowd), ours / crowd, 2)


def _each(rate):
    return f"{1e9 / rate:,.0f} ns a fish"
