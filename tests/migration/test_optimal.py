"""The optimal route against closed forms. The seas lie on the equator, where degrees are square."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq

from migrata.core.errors import InputError
from migrata.migration.behaviour import behaviours
from migrata.migration.engine import Engine
from migrata.migration.optimal import solve as solver
from migrata.migration.optimal.lattice import Waters
from migrata.migration.simulation.swimming import swim_all
from migrata.migration.world import World
from migrata.ocean import Ocean
from tests.migration import c_grids, seas
from tests.migration.seas import DAY, DEGREE
from tests.ocean import analytic

SPEED = 0.5
EAST_END = seas.box(3.03, 5, -3, 3)


def world_in(ocean, points, ground=EAST_END, days=10, **keys):
    keys = {"fish__speed": f"{SPEED} m/s", "ground__polygon": ground} | keys
    return World.of(seas.scenario(points, days, **keys), ocean)


def days_of(world, behaviour):
    final = swim_all(Engine(world), behaviour, 1).final
    return final["days"].where(final["status"] == "arrived").to_numpy()


def least_days(world):
    return days_of(world, solver.solve(Engine(world, threads=1)).behaviour)


def disc(lon, lat, radius):
    turn = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    return np.column_stack([lon + radius * np.cos(turn), lat + radius * np.sin(turn)]).tolist()


def to_disc(start, centre, radius, current):
    """The first time (days) that the drifting circle of places within reach touches the disc."""
    gap, current = np.subtract(centre, start) * DEGREE, np.array(current)
    times = np.arange(0, 20 * DAY, 10.0)
    reached = np.linalg.norm(gap - times[:, None] * current, axis=1) <= radius * DEGREE + SPEED * times
    return times[reached.argmax()] / DAY


def through_shear(distance, start_y, shear):
    """Zermelo's least time (days) to a meridian `distance` m away, in a current of `shear` * y."""

    def reach(t):
        own = t * np.hypot(1, shear * t) + np.arcsinh(shear * t) / shear
        return shear * start_y * t + SPEED / 2 * own

    return brentq(lambda t: reach(t) - distance, 1, 100 * DAY) / DAY


@settings(max_examples=6)
@given(st.floats(-0.15, 0.3), st.floats(-0.3, 0.3))
def test_a_uniform_current_is_crossed_on_one_heading(east, north):
    starts = [(1.02, 0.04), (1.5, -1.03), (2, 1.2)]
    world = world_in(seas.sea(days=14, east=east, north=north), starts, disc(3, 0, 0.3), days=14)
    exact = [to_disc(start, (3, 0), 0.3, (east, north)) for start in starts]
    assert least_days(world) == pytest.approx(exact, rel=0.004)


def test_a_current_stronger_than_the_fish_leaves_only_a_cone_within_reach():
    world = world_in(seas.sea(east=0.8), [(0.5, 0.9), (3.6, 1.5)], disc(3, 0, 0.3))
    upstream, downstream = least_days(world)
    assert upstream == pytest.approx(to_disc((0.5, 0.9), (3, 0), 0.3, (0.8, 0)), rel=0.004)
    assert np.isnan(downstream)


def test_a_ground_smaller_than_a_cell_is_found():
    starts = [(1, 0), (2, 1.2), (3.9, -1)]
    world = world_in(seas.sea(north=0.15), starts, disc(3.04, 0.03, 0.015))
    exact = [to_disc(start, (3.04, 0.03), 0.015, (0, 0.15)) for start in starts]
    assert least_days(world) == pytest.approx(exact, rel=0.02)


def test_a_linear_shear_matches_zermelo_and_the_solver_converges():
    shear, starts = 0.5 / DEGREE, [(0.5, -1.0), (0.5, -0.5), (1.0, 0.0)]
    world = world_in(seas.sea(east=lambda lon, lat, t: shear * lat * DEGREE), starts, step="20 min")
    exact = [through_shear((3.03 - lon) * DEGREE, lat * DEGREE, shear) for lon, lat in starts]
    coarse, fine = (solver.solve(Engine(world, threads=1), nodes_per_cell=n) for n in (1, 3))
    assert days_of(world, coarse.behaviour) == pytest.approx(exact, rel=0.003)
    assert days_of(world, fine.behaviour) == pytest.approx(exact, rel=0.001)
    assert fine.promised.days == pytest.approx(np.mean(exact), rel=0.008)
    assert abs(fine.error) < abs(coarse.error) < 0.01


def test_a_current_that_will_turn_is_not_fought():
    # It carries fish north, then brings them back, so the fastest fish swims due east all the way.
    seconds = 2 * DEGREE / SPEED
    ocean = seas.sea(north=lambda lon, lat, t: 0.4 * (1 - 2 * t / seconds))
    world = world_in(ocean, [(0.8, 0)], disc(3, 0, 0.2))
    assert least_days(world) == pytest.approx(seconds / DAY, rel=0.004)


@pytest.mark.parametrize("coast", ["slide", "strand"])
def test_the_route_rounds_a_thin_peninsula(coast):
    ocean = seas.sea(land=lambda lon, lat: (abs(lon - 2) < 0.01) & (lat < 1.01))
    world = world_in(ocean, [(1.5, 0)], disc(2.5, 0, 0.2), transport__coast=coast)
    taut_string = (2 * np.hypot(0.45, 1.05) + 0.1 - 0.2) * DEGREE / SPEED / DAY
    assert 1 <= least_days(world)[0] / taut_string < (1.02 if coast == "slide" else 1.05)


def test_the_route_crosses_the_seam_of_a_global_grid():
    ocean = seas.sea(lon=(0, 359), lat=(-4, 4), spacing=1, days=30, north=0.2)
    world = world_in(ocean, [(356, 0)], disc(5, 0, 1.5), days=30, step="6 h")
    assert least_days(world) == pytest.approx(7.5 * DEGREE / np.sqrt(SPEED**2 - 0.2**2) / DAY, rel=0.02)


def test_each_fish_takes_the_route_for_its_own_speed():
    world = world_in(
        seas.sea(days=30, north=0.2),
        [(1, 0)],
        disc(3, 0, 0.1),
        30,
        fish__speed="0.3-0.8 m/s",
        release__count=20,
    )
    speeds = world.releases.draw(1).fish["speed"]
    exact = [brentq(lambda t, v=v: np.hypot(2, 0.2 * t) - 0.1 - v * t, 0, 99) * DEGREE / DAY for v in speeds]
    assert least_days(world) == pytest.approx(exact, rel=0.015)


def test_no_swimmer_beats_the_optimum_among_moving_eddies():
    ocean = seas.sea(
        days=16,
        east=lambda lon, lat, t: 0.35 * np.sin(4 * lon - t / DAY) * np.cos(4 * lat),
        north=lambda lon, lat, t: -0.35 * np.cos(4 * lon - t / DAY) * np.sin(4 * lat),
        land=lambda lon, lat: np.hypot(lon - 2, lat - 0.3) < 0.25,
    )
    starts = [(0.6, lat) for lat in np.linspace(-1, 1, 9)]
    for diffusivity, count, slack in ((0, 1, 0.995), (100, 100, 1)):
        world = world_in(
            ocean,
            starts,
            days=16,
            step="2 h",
            transport__diffusivity=f"{diffusivity} m2/s",
            release__count=count,
        )
        best = least_days(world).reshape(len(starts), -1).mean(axis=1)
        assert np.isfinite(best).all()
        rivals = [
            behaviours.fixed_rule(world, "straight"),
            *(behaviours.heading([b]) for b in range(60, 121, 5)),
        ]
        for rival in rivals:
            days = np.nan_to_num(days_of(world, rival), nan=16).reshape(len(starts), -1).mean(axis=1)
            assert (days >= slack * best).all()


def test_dispersion_keeps_the_route_off_the_edge_of_the_domain():
    # The current is best at the very edge, where a random kick would lose the fish.
    ocean = seas.sea(lat=(-1, 0.5), east=lambda lon, lat, t: 0.6 * lat)
    world = world_in(ocean, [(0.5, 0)], transport__diffusivity="100 m2/s", release__count=300)
    assert np.isfinite(least_days(world)).mean() > 0.98


@pytest.mark.parametrize(
    ("keys", "cure"),
    [
        ({"ground__window": "2-5 d"}, "ground.window"),
        ({"fish__speed": "0 m/s"}, "fish.speed"),
        ({"fish__speed": "2 BL/s", "fish__length": "10 cm", "fish__growth__rate": "1 mm/d"}, "fish.growth"),
    ],
)
def test_it_refuses_where_it_would_not_be_the_optimum(keys, cure):
    with pytest.raises(InputError, match=cure):
        solver.solve(Engine(world_in(seas.sea(), [(1, 0)], **keys)))


def test_it_refuses_a_job_past_its_limit_before_starting():
    with pytest.raises(InputError, match="smaller box"):
        solver.solve(Engine(world_in(seas.sea(), [(1, 0)])), nodes_per_cell=501)


@pytest.mark.parametrize("build", [analytic.polar_stereographic, analytic.roms])
def test_turned_grids_give_the_same_route(build):
    # Due south, across a current from the west.
    fields = build(None, east=0.2, lon=(17, 23), lat=(72, 74), km=10, seconds=(0, 4 * DAY))
    world = world_in(Ocean.from_dataset(fields), [(20, 73.6)], seas.box(19.7, 20.1, 72.3, 72.6), days=4)
    across = 0.1 * DEGREE * np.cos(np.radians(73.1))  # it may let itself be set to the ground's corner
    exact = brentq(lambda t: np.hypot(DEGREE, 0.2 * t - across) - SPEED * t, 0, 9 * DAY) / DAY
    assert least_days(world) == pytest.approx(exact, rel=0.01)


def test_on_a_c_grid_a_narrow_jet_is_as_fast_as_its_faces_make_it():
    """One row of cells has a current. Between nodes it would fade toward the next, and lead fish astray."""
    sea, u = np.pad(np.ones((8, 58), bool), 1), np.zeros((2, 10, 59))
    u[:, 4] = 0.6
    ocean = Ocean.from_dataset(c_grids.roms(np.full(sea.shape, 50), sea, u=u))
    cell = c_grids.SPACING
    ground = seas.box(50 * cell, 58 * cell, 0, 9 * cell)
    world = world_in(ocean, [[10 * cell, 4.45 * cell]], ground, days=1.5, step="10 min")
    solved = solver.solve(Engine(world, threads=1))
    assert days_of(world, solved.behaviour) == pytest.approx([40_000 / (0.6 + SPEED) / DAY], rel=0.01)
    flow = Waters(world).drift(np.zeros(1), 1000.0)[1:-1, 1:-1]
    np.testing.assert_allclose(flow[4, 1:, 0], [0, *[0.6] * 57, 0], atol=1e-4)
    assert not flow[[3, 5]].any()


def test_a_step_in_which_fish_cross_several_cells_costs_the_optimum_little():
    ocean, cell = c_grids.among_islands(), c_grids.SPACING
    points = np.argwhere(ocean.sea[:, :8])[::5, ::-1] * cell
    keys = {
        "ground": seas.box(33 * cell, 38 * cell, 10 * cell, 18 * cell),
        "days": 0.5,
        "fish__speed": "1.5 m/s",
    }
    by_default, finely = (least_days(world_in(ocean, points, step=step, **keys)) for step in (None, "2 min"))
    assert by_default.mean() == pytest.approx(finely.mean(), rel=0.015)


def test_the_optimum_holds_where_steps_span_records():
    data = seas.dataset(spacing=0.02, lon=(0.8, 1.6), lat=(-0.2, 0.2), days=60, east=0.2)
    data["time"] = np.datetime64("2019-12-31T23:40", "ns") + np.arange(61).astype("m8[h]")
    world = world_in(Ocean.from_dataset(data), [[1, 0]], seas.box(1.5, 2, -1, 1), days=2, step=None)
    assert least_days(world) == pytest.approx([0.5 * DEGREE / (0.2 + SPEED) / DAY], rel=0.005)
