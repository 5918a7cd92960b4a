"""Sides of a mesh's rim that are not plain coast: unmarked open ones, and ADCIRC's weirs. All synthetic."""

import numpy as np
import pytest
import xarray as xr

from migrata import InputError
from migrata.ocean import Ocean
from tests.migration.seas import DAY, DEGREE, heading, swim
from tests.ocean.meshes import hours, lattice, ugrid

SOUTH = [[-1, -1], [1, -1], [1, -0.099], [-1, -0.099]]
LON, LAT, FACES = lattice(lon=(0, 0.4), lat=(-0.1, 0.1))


def shelf(**settings):
    """The coast is to the north, and the current runs along it."""
    data = ugrid(LON, LAT, FACES, hours(11, 24), u=0.01, v=0.0, h=lambda lon, lat, hours: 52 - 500 * lat)
    return Ocean.from_dataset(data, **settings)


def fate(ocean, bearing):
    return swim(ocean, [[0.2, 0]], days=2, **heading(bearing, "0.2 m/s")).final["status"][0]


def test_a_rim_in_deep_water_that_nothing_crosses_is_not_taken_for_coast():
    assert fate(shelf(), 0) == "at_sea" and fate(shelf(), 90) == "left_domain"
    with pytest.raises(InputError, match=r'latitude -0\.100.*ocean\.open_rim.*ocean\.closed_rim = "rest"'):
        fate(shelf(), 180)
    assert fate(shelf(open_rim=SOUTH), 180) == "left_domain"
    for closed in ("rest", SOUTH):
        assert fate(shelf(closed_rim=closed), 180) == "at_sea"
    assert fate(shelf(closed_rim="rest"), 90) == "left_domain"


@pytest.mark.parametrize("given", [True, "all", [[0, 0], [1]]])
def test_a_mistyped_rim_says_what_it_takes(given):
    with pytest.raises(InputError, match=r'closed_rim: give .* corners.* or "rest"'):
        shelf(closed_rim=given)


def test_without_a_floor_a_coarse_rim_is_unsure():
    turn, out, faces = lattice(21, 21, (0, np.pi), (0, 1), jitter=0)
    places = 0.01 * 30**out * np.exp(-1j * turn)  # a half disc, finest round a headland
    mesh = Ocean.from_dataset(ugrid(places.real, places.imag, faces, u=0.0, v=0.0)).domain
    start, end = mesh.sides(mesh.neighbours < 0)
    assert mesh.unsure[mesh.neighbours < 0][(out[start] == 1) & (out[end] == 1)].all()
    assert out[mesh.sides(mesh.unsure)[0]].min() > 0.7


def dammed(surface, kind=24, without=(), **settings):
    """A channel that flows east at 0.1 m/s, with a weir at 0.2 E whose crest is 1 m high."""
    lon, lat, faces = lattice(41, 5, (0, 0.4), (-0.02, 0.02), lambda lon, lat: abs(lon - 0.205) < 0.005, 0)
    front, back = (np.flatnonzero(np.isclose(lon, side)) + 1 for side in (0.2, 0.21))
    shores = np.setdiff1d(np.flatnonzero(abs(lat) > 0.019) + 1, [front, back])

    def record(values, unit):
        return ("time", "node"), np.outer(np.broadcast_to(values, 6), np.ones(len(lon))), {"units": unit}

    data = {
        "x": ("node", lon, {"units": "degrees_east"}),
        "y": ("node", lat, {"units": "degrees_north"}),
        "element": (("nele", "nvertex"), faces + 1, {"start_index": 1}),
        "depth": ("node", np.full(len(lon), 20.0), {"units": "m"}),
        "nbdv": ("neta", np.flatnonzero(abs(lon - 0.2) > 0.199) + 1),
        "nvell": ("nbou", [len(shores), 5]),
        "ibtype": ("nbou", [20, kind]),
        "nbvv": ("nvel", np.r_[shores, front, 0 * back]),
        "ibconn": ("nvel", np.r_[0 * shores, back * (kind != 23), 0 * back]),
        "barht": ("nvel", np.r_[0 * shores - 99999.0, np.ones(5), 0 * back - 99999]),
        "zeta": record(surface, "m"),
        "u-vel": record(0.1, "m s-1"),
        "v-vel": record(0.0, "m s-1"),
    }
    dataset = xr.Dataset(data, {"time": hours(6, 24)}, {"model": "ADCIRC", "synthetic": "true"})
    if "ibconn" in without:
        rows = np.array([shores, np.pad(front, (0, len(shores) - 5))])
        dataset["nbvv"] = ("max_nvell", "nbou"), rows.T
    return Ocean.from_dataset(dataset.drop_vars(without), **settings)


def end(ocean, start=0.19, **keys):
    final = swim(ocean, [[start, 0.003]], days=3, **keys).final
    assert final["status"][0] == "at_sea"
    return final["lon"][0]


def test_a_weir_is_crossed_while_the_water_is_above_its_crest():
    a_day = 0.1 * DAY / DEGREE
    assert end(dammed(1.5), 0.1) == pytest.approx(0.1 + 3 * a_day, abs=1e-4)
    assert end(dammed(0.5)) == pytest.approx(0.2, abs=1e-4)
    # The nearer record says what is dry, so the weir opens after a day and a half.
    assert end(dammed([0.5, 0.5, 1.5, 1.5, 1.5, 0.5])) == pytest.approx(0.2 + 1.5 * a_day, abs=a_day / 20)


@pytest.mark.parametrize(
    ("kind", "without"), [(24, ["zeta"]), (24, ["ibconn", "barht"]), (23, []), (25, [])], ids=str
)
def test_a_barrier_that_water_may_pass_in_some_other_way_stops_the_run(kind, without):
    ocean = dammed(0.5 if kind == 25 else 1.5, kind, without)
    with pytest.raises(InputError, match="barrier"):
        end(ocean)
    if kind != 23:
        with pytest.raises(InputError, match="barrier"):
            end(ocean, 0.22, **heading(270, "0.2 m/s"))
    assert end(dammed(0.5, kind, without, closed_rim="rest")) == pytest.approx(0.2, abs=1e-4)
