"""What fish sense of each other, against brute force on the sphere. All seas are synthetic."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from scipy.sparse.csgraph import connected_components

from migrata.core import geometry
from migrata.migration.engine import Engine, Watcher, following, schools_in
from migrata.migration.engine.schools.meeting import sense_neighbours
from migrata.migration.world import World
from migrata.ocean import Ocean
from tests.migration import seas
from tests.migration.test_shoreline import bay, star, written
from tests.ocean import analytic
from tests.ocean.meshes import hours, lattice, ugrid

RADIUS, SPACING = 2000.0, 600.0
KEPT = ("neighbours", "mean_heading", "to_centre", "to_crowd")


def sensed(ocean, lon, lat, radius=RADIUS, threads=1):
    """Bearings that the fish are given, what each then senses as east + i north, and its school."""
    keys = {"school__radius": f"{radius} m", "transport__currents": False, "days": 1 / 86400, "step": "1 s"}
    world = World.of(seas.scenario([(lon[0], lat[0])], release__count=len(lon), **keys), ocean)
    fish = world.releases.draw(1).fish
    fish["x"], fish["y"] = ocean.domain.to_index(lon, lat)
    fish["genome"] = np.arange(len(lon))
    bearings = np.random.default_rng(0).normal(40, 70, len(lon))
    found = {}

    def watch(state):
        sense_neighbours(state, radius * SPACING / RADIUS, mingles=True, threads=threads)
        order = np.argsort(state["number"])
        found["neighbours"] = state["neighbours"][order]
        found.update(
            {name: (state[f"{name}_east"] + 1j * state[f"{name}_north"])[order] for name in KEPT[1:]}
        )
        found["school"] = schools_in(state)[0][order]

    steering = replace(following(None), needs=("neighbours",), mingles=True)
    genomes = bearings[:, None].astype(np.float32)
    Engine(world, threads=threads).swim(fish, steering, genomes, tallies=(), watchers=[Watcher(watch, 1)])
    return bearings, found


def check(ocean, lon, lat, radius=RADIUS, blocked=None, doubt=2e-4):
    """Fish with a neighbour within `doubt` of a radius, or whose sight grazes the land, may go either way."""
    bearings, found = sensed(ocean, lon, lat, radius)
    places, north = geometry.unit_vectors(lon, lat), geometry.unit_vectors(lon, lat + 90)
    axes = np.cross(north, places) + 1j * north
    offsets = axes @ places.T * geometry.EARTH_RADIUS
    headings = axes @ (np.exp(1j * np.radians(bearings - 90))[:, None] * axes).real.T
    apart = np.abs(offsets) / radius + 9 * (places @ places.T < 0) + 9 * np.eye(len(lon))
    hidden, grazing = blocked(apart < 1.1) if blocked else (False, False)
    seen = (apart < 1) & ~np.array(hidden)
    close = seen & (apart < SPACING / RADIUS)
    unsure = (np.abs(apart - 1) < doubt) | grazing
    sure, count = ~unsure.any(axis=1), seen.sum(axis=1)

    assert sure.sum() > 50
    assert (np.abs(found["neighbours"] - count) <= unsure.sum(axis=1)).all()
    turn = 5 * radius / geometry.EARTH_RADIUS  # by which the chart twists across a radius in the far south
    for name, values, scale in (("mean_heading", headings, 1), ("to_centre", offsets, radius)):
        expected = (values * seen).sum(axis=1) / np.maximum(count, 1)
        np.testing.assert_allclose(found[name][sure], expected[sure], atol=(1e-3 + turn) * scale)
    sure &= (np.abs(apart * RADIUS / SPACING - 1) > doubt).all(axis=1)
    miss = np.abs(found["to_crowd"] * count - (offsets * close).sum(axis=1))
    assert (miss <= (1e-3 + doubt) * radius * (1 + close.sum(axis=1)))[sure].all()
    finest, coarsest = (connected_components(links)[1] for links in (seen & ~unsure, seen | unsure))
    assert len(set(zip(finest, found["school"], strict=True))) == len(set(finest))
    assert len(set(zip(coarsest, found["school"], strict=True))) == len(set(found["school"]))
    return count


def shoals(lon, lat, radius=RADIUS, seed=1):
    """Scattered fish, a loose shoal, a tight one and a heap, round a point."""
    rng = np.random.default_rng(seed)
    parts = [rng.uniform(-9, 9, (400, 2)), rng.normal(2, 0.6, (900, 2)), rng.normal(-3, 0.08, (300, 2))]
    east, north = np.vstack([*parts, np.full((100, 2), 1.5)]).T * radius
    projection = geometry.local_projection([lon], [lat])
    return tuple(map(np.array, projection(east, north, inverse=True)))


@pytest.mark.parametrize(
    ("lon", "lat", "radius"), [(1, 0, RADIUS), (180, 70, RADIUS), (-60, -65, 20_000), (1, 50, 5)]
)
def test_on_a_grid_anywhere_and_at_any_radius(lon, lat, radius):
    ocean = seas.sea(lon=(lon - 5, lon + 5), lat=(lat - 2, lat + 2), spacing=0.02, days=1)
    assert check(ocean, *shoals(lon, lat, radius), radius).max() > 700


def test_across_the_seam_of_a_grid_that_circles_the_world():
    ocean = seas.sea(lon=(0, 359.75), lat=(-1, 1), spacing=0.25, days=1)
    lon, lat = np.hstack([shoals(0, 0), shoals(179.99, 0.3, seed=2)])[:, ::2]
    assert ocean.grid.periodic
    check(ocean, lon, lat)


def test_on_a_turned_grid():
    ocean = Ocean.from_dataset(analytic.polar_stereographic(east=0.0, north=0.0))
    check(ocean, *shoals(*geometry.centre(ocean.domain.lon, ocean.domain.lat)))


@pytest.mark.parametrize(("lon", "lat"), [(5, 60), (180, -40)])
def test_on_a_mesh(lon, lat):
    mesh = lattice(lon=(lon - 1, lon + 3), lat=(lat - 0.5, lat + 2))
    check(Ocean.from_dataset(ugrid(*mesh, hours(3, 24), u=0.0, v=0.0)), *shoals(lon, lat))


@pytest.mark.parametrize("kind", ["grid", "mesh"])
@pytest.mark.parametrize("seed", [1, 2])
def test_no_fish_is_sensed_through_land(kind, seed):
    rng = np.random.default_rng(seed)
    islands = rng.random((81, 81)) < 0.06

    def land(lon, lat):
        return islands[np.round(lat / 0.005 + 40).astype(int), np.round(lon / 0.005 + 40).astype(int)]

    if kind == "grid":
        ocean = seas.sea(lon=(-0.2, 0.2), lat=(-0.2, 0.2), spacing=0.005, days=1, land=land)
        x, y = ocean.grid.lon[ocean.land], ocean.grid.lat[ocean.land]
        shore = shapely.union_all(shapely.box(x - 0.0025, y - 0.0025, x + 0.0025, y + 0.0025))
    else:
        x, y, faces = lattice(81, 81, (-0.2, 0.2), (-0.2, 0.2), land)
        ocean = Ocean.from_dataset(ugrid(x, y, faces, hours(3, 24), u=0.0, v=0.0))
        water = shapely.union_all(shapely.polygons(np.stack([x[faces], y[faces]], axis=-1)))
        shore = shapely.box(-0.19, -0.19, 0.19, 0.19).difference(water)
    wider, narrower = (shore.buffer(margin, quad_segs=1) for margin in (5e-7, -5e-7))
    shapely.prepare([wider, narrower])
    places = np.column_stack(shoals(0, 0, seed=seed))[::3]
    places = places[~shapely.contains_xy(wider, *places.T)]

    def blocked(near):
        sights = shapely.linestrings(places[np.argwhere(near)])
        maybe, surely = np.zeros((2, *near.shape), bool)
        maybe[near], surely[near] = shapely.intersects(wider, sights), shapely.intersects(narrower, sights)
        assert surely[near].mean() > 0.03
        return surely, maybe & ~surely

    check(ocean, *places.T, blocked=blocked)


def test_two_heaps_on_either_side_of_a_spit_count_only_their_own():
    ocean = seas.sea(
        lon=(0, 0.1), lat=(0, 0.1), spacing=0.005, days=1, land=lambda x, y: abs(x - 0.05) < 1e-3
    )
    lon = np.repeat([0.046, 0.054], [3000, 2000])
    found = sensed(ocean, lon, np.full(5000, 0.051))[1]
    assert found["neighbours"].tolist() == [2999] * 3000 + [1999] * 2000
    assert len(set(found["school"])) == 2


@pytest.mark.parametrize("kind", ["grid", "mesh"])
def test_a_shoreline_of_the_users_own_hides_fish_too(kind, tmp_path):
    island = star(np.random.default_rng(3), 0.2, 0, 0.02, 30)
    mole = shapely.LineString([(0.17, -0.03), (0.175, 0.03)])
    ocean = bay(kind, written(tmp_path, island, mole))
    places = np.random.default_rng(1).uniform([0.15, -0.04], [0.25, 0.04], (500, 2))
    places = places[~shapely.contains_xy(island.buffer(1e-5), *places.T)]

    def blocked(near):
        hidden = np.zeros_like(near)
        hidden[near] = shapely.intersects(island.union(mole), shapely.linestrings(places[np.argwhere(near)]))
        assert hidden[near].mean() > 0.05
        return hidden, False

    check(ocean, *places.T, blocked=blocked)


def test_threads_change_no_bit():
    lon, lat = np.hstack([shoals(2, 0, seed=seed) for seed in range(4)])
    one, three = (sensed(seas.sea(), lon, lat, threads=threads)[1] for threads in (1, 3))
    for name in KEPT:
        np.testing.assert_array_equal(one[name], three[name])
