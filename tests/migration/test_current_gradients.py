"""The current's gradients beside closed forms, in synthetic seas."""

import numpy as np
import pytest

from migrata.migration.behaviour.network import Network
from migrata.migration.world import World
from migrata.ocean import Ocean
from tests.migration import seas
from tests.migration.seas import DAY, DEGREE
from tests.ocean.meshes import hours, lattice, ugrid

GRADIENTS = ["vorticity", "divergence", "normal_strain", "shear_strain"]
PLACES = np.array([[1.03, 60.52], [0.61, 60.27], [1.48, 60.76]])
EXTENT = {"lon": (0, 2), "lat": (60, 61)}


def east(lon, lat, *_):
    return 0.2 * lon - 0.7 * (lat - 60)


def north(lon, lat, *_):
    return 0.05 * lon + 0.3 * (lat - 60)


def expected(lat):
    parallel = DEGREE * np.cos(np.radians(lat))
    du_dx, du_dy, dv_dx, dv_dy = 0.2 / parallel, -0.7 / DEGREE, 0.05 / parallel, 0.3 / DEGREE
    return np.array([dv_dx - du_dy, du_dx + dv_dy, du_dx - dv_dy, dv_dx + du_dy])


def felt(ocean, record=0, places=PLACES, **keys):
    routes = seas.swim(ocean, places, days=0.5, output__senses=GRADIENTS, output__every="6 h", **keys)
    return routes.trajectories[GRADIENTS].isel(obs=record).to_array().to_numpy()


def stretched():
    """Cells at one corner are seven times as wide and as tall as at the other."""
    uneven = np.expm1(np.linspace(0, 2, 121)) / np.expm1(2)
    data = seas.dataset(**EXTENT, days=1, east=east, north=north)
    return Ocean.from_dataset(data.interp(longitude=2 * uneven, latitude=60 + uneven))


def turned():
    """A curvilinear grid, whose rows run 30 degrees north of east."""
    data = seas.dataset(lon=(-2, 2), lat=(-2, 2), spacing=0.05, days=1).rename(longitude="x", latitude="y")
    place = (data["x"].to_numpy() + 1j * data["y"].to_numpy()[:, None]) * np.exp(1j * np.pi / 6) / 2
    lon, lat = 1 + 2 * place.real, 60.5 + place.imag
    data["uo"].values[:] = east(lon, lat)
    data["vo"].values[:] = north(lon, lat)
    coordinates = {
        "lon": (("y", "x"), lon, {"units": "degrees_east"}),
        "lat": (("y", "x"), lat, {"units": "degrees_north"}),
    }
    return Ocean.from_dataset(data.drop_vars(["x", "y"]).assign_coords(coordinates))


SEAS = {
    "grid": lambda: seas.sea(**EXTENT, days=1, east=east, north=north),
    "stretched grid": stretched,
    "turned grid": turned,
    "mesh": lambda: Ocean.from_dataset(ugrid(*lattice(21, 21, **EXTENT), hours(2, 24), u=east, v=north)),
}


@pytest.mark.parametrize("name", SEAS)
def test_a_linear_flow_has_its_gradients_on_any_domain(name):
    assert felt(SEAS[name]()) == pytest.approx(expected(PLACES[:, 1]), rel=0.02, abs=1e-7)


def test_currents_that_are_kept_on_faces_have_them_on_average():
    ocean = Ocean.from_dataset(ugrid(*lattice(21, 21, **EXTENT), hours(2, 24), "face", u=east, v=north))
    places = np.random.default_rng(0).uniform([0.3, 60.2], [1.7, 60.8], (500, 2))

    assert felt(ocean, places=places).mean(axis=1) == pytest.approx(expected(60.5), rel=0.03, abs=1e-7)


def test_gradients_are_those_of_the_fishs_own_time_and_depth():
    def growing(field):
        return lambda lon, lat, seconds, depth: field(lon, lat) * seconds / DAY * depth / 100

    ocean = seas.sea(**EXTENT, days=1, depths=[0, 40, 100], east=growing(east), north=growing(north))

    gradients = felt(ocean, record=1, release__depth="70 m")

    assert gradients == pytest.approx(expected(PLACES[:, 1]) * 0.25 * 0.7, rel=0.01)


def test_water_that_does_not_carry_the_fish_has_none():
    assert not felt(SEAS["grid"](), transport__currents=False).any()


@pytest.mark.parametrize("name", ["grid", "mesh"])
def test_a_network_scales_them_by_what_the_sea_holds(name):
    scenario = seas.scenario(PLACES, days=1, fish__speed="1 m/s", network__senses=GRADIENTS)

    low, high = Network.for_world(World.of(scenario, SEAS[name]())).ranges.T

    steepest = np.abs(expected(60.5)).max()
    assert low == pytest.approx(-high)
    assert (steepest / 2 < high).all() and (high < 4 * steepest).all()
