"""Animals at a tripolar grid's northern fold. The cap is synthetic, and its flow has a closed form."""

import numpy as np
import pytest
import xarray as xr

from migrata import InputError
from migrata.core.geometry import EARTH_RADIUS, great_circle
from migrata.migration.engine import Engine, forcing
from migrata.migration.optimal.solve import solve
from migrata.migration.world import World
from migrata.ocean import Box, Ocean, open_ocean
from tests.migration import seas
from tests.migration.seas import DAY

COLUMNS = 120
FOLD = 30  # its row, or the row before it
FLOW = 0.1 + 0.5j  # m/s in the polar stereographic plane, where the fold runs along the real axis
# Whether the fold runs between the nodes, and the rows beyond FOLD that the files hold.
LAYOUTS = {"T pivot": (0, 0), "T pivot, halo": (0, 1), "F pivot": (0.5, 0), "F pivot, halo": (0.5, 1)}


def degrees(place):
    return np.degrees(np.angle(place)), 90 - 2 * np.degrees(np.arctan(np.abs(place) / (2 * EARTH_RADIUS)))


def cap(*layout, **description):
    return Ocean.from_dataset(cap_file(*layout, **description), time="steady")


def cap_file(between=0.5, halo=0, flow=FLOW, masks_halo=False, land=None):
    """As NEMO writes it, with the currents on the faces after each node."""

    def place(x, y):
        return 1.5e6 * np.cosh(2 * np.pi / COLUMNS * (FOLD + between - y + 1j * (x + between)))

    y, x = np.mgrid[: FOLD + 1 + halo, -halo : COLUMNS + halo]

    def is_land(x, y):
        return (np.abs(np.abs(place(x, y)) - 1.5e6) < 1.5e5) | (land(place(x, y)) if land else False)

    def across(step_x, step_y):
        face = place(x + step_x / 2, y + step_y / 2)
        normal = place(x + step_x, y + step_y) - place(x, y) + 1e-9
        speed = (flow * np.conj(normal)).real / np.abs(normal) / (1 + np.abs(face / (2 * EARTH_RADIUS)) ** 2)
        return np.where(is_land(x, y) | is_land(x + step_x, y + step_y), np.nan, speed)

    lon, lat = degrees(place(x, y))
    temperature = np.where(is_land(x, y), np.nan, 5 + place(x, y).imag / 1e6)
    fields = {"votemper": temperature, "vozocrtx": across(1, 0), "vomecrty": across(0, 1)}
    for values in fields.values() if masks_halo else ():
        values[-1] = np.nan
    data = {
        name: (("y", "x"), values, {"units": "degC" if name == "votemper" else "m/s"})
        for name, values in fields.items()
    }
    positions = {"nav_lon": (("y", "x"), lon), "nav_lat": (("y", "x"), lat)}
    return xr.Dataset(data, positions, {"synthetic": "true"})


STARTS = np.linspace(-9e5, 9e5, 13) - 1e5j


@pytest.mark.parametrize("layout", [*LAYOUTS, "masked"])
def test_drifters_cross_the_fold(layout):
    ocean = cap(*LAYOUTS.get(layout, (0.5, 1)), masks_halo=layout == "masked")
    result = seas.swim(ocean, np.transpose(degrees(STARTS)), output__every="1 h")
    assert (result.final["status"] == "at_sea").all()
    tracks = result.trajectories
    places = STARTS[:, None] + FLOW * np.arange(121) * 3600
    assert great_circle(tracks["lon"], tracks["lat"], *degrees(places)).max() < 3000  # a cell is 70 km
    assert np.abs(tracks["temperature"] - 5 - places.imag / 1e6).max() < 0.045


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_place_near_the_fold_is_in_one_cell(layout):
    grid = cap(*LAYOUTS[layout]).grid
    lon, lat = degrees(np.random.default_rng(0).uniform(-1, 1, (2000, 2)) @ [1e6, 1e5j])
    x, y = grid.to_index(lon, lat)
    assert great_circle(*grid.to_lonlat(x, y), lon, lat).max() < 50
    assert not grid.fold.is_copy(*np.divmod(grid.cell_at(x, y), COLUMNS)[::-1], COLUMNS).any()


@pytest.mark.parametrize("layout", ["T pivot, halo", "F pivot"])
def test_a_cloud_spreads_over_the_fold_as_over_any_sea(layout):
    keys = {"release__count": 4000, "transport__diffusivity": "5000 m2/s", "output__every": "never"}
    start = degrees(4e5 - 2e4j)
    final = seas.swim(cap(*LAYOUTS[layout], flow=0), [start], **keys).final
    squared = great_circle(final["lon"], final["lat"], *start) ** 2
    assert squared.mean() == pytest.approx(4 * 5000 * 5 * DAY, rel=0.05)
    assert (final["lon"] > 0).mean() == pytest.approx(0.38, abs=0.025)  # 0.304 standard deviations away


def test_land_beyond_the_fold_is_a_coast():
    ocean = cap(land=lambda place: place.imag > 0)
    keys = {"transport__diffusivity": "500 m2/s", "release__count": 100}
    final = seas.swim(ocean, [degrees(3e5 - 5e4j)], **keys).final
    assert (final["status"] == "at_sea").all() and (final["lon"] < 1e-3).all()


@pytest.mark.parametrize("layout", ["T pivot, halo", "F pivot"])
def test_the_way_to_a_ground_leads_over_the_fold(layout):
    ocean = cap(*LAYOUTS[layout], flow=0)
    ground = np.transpose(degrees(5e5 + np.array([-1e5 + 2e5j, 1e5 + 2e5j, 1e5 + 3e5j, -1e5 + 3e5j])))
    keys = {"ground__polygon": ground.tolist(), "fish__speed": "2 m/s", "behaviour__kind": "straight"}
    final = seas.swim(ocean, [degrees(5e5 - 2e5j)], **keys).final
    assert final["status"][0] == "arrived" and final["days"][0] == pytest.approx(4e5 / 2 / DAY, rel=0.04)
    with pytest.raises(InputError, match="fold"):
        solve(Engine(World.of(seas.scenario([degrees(5e5 - 2e5j)], **keys), ocean)))


def test_a_ground_just_beyond_the_fold_gets_its_exposure():
    ground = np.transpose(degrees(5e5 + np.array([-5e4 + 2e4j, 5e4 + 2e4j, 5e4 + 6e4j, -5e4 + 6e4j])))
    keys = {"ground__polygon": ground.tolist(), "ground__absorbs": False}
    exposure = seas.swim(cap(flow=0.5j), [degrees(5e5 - 1e5j)], **keys).exposure
    assert exposure.by_group.sum() == pytest.approx(4e4 / 0.5 / DAY, rel=0.05)


def test_no_track_depends_on_the_part_that_is_read(monkeypatch):
    ocean = cap()
    starts = np.transpose(degrees(STARTS[8:10]))
    whole = seas.swim(ocean, starts).final
    part = ocean.within(Box(-40, -1, 85, 89))
    assert part.is_part and part.grid.fold
    monkeypatch.setattr(forcing, "SMALL_SEA", 0)
    for other in (ocean, part):
        assert seas.swim(other, starts).final.equals(whole)


def test_a_fold_in_the_first_row_stops_the_run():
    ocean = Ocean.from_dataset(cap_file()[["votemper"]].isel(y=slice(None, None, -1)), time="steady")
    keys = {"transport__currents": False, "transport__diffusivity": "500 m2/s", "release__count": 50}
    assert (seas.swim(ocean, [degrees(-8e5j)], **keys).final["status"] == "at_sea").all()
    with pytest.raises(InputError, match="Reverse the rows"):
        seas.swim(ocean, [degrees(3e5 - 5e4j)], **keys)


def test_the_fold_of_orca1(shared):
    grid = open_ocean(shared("data/ocean/layouts/nemo_orca1_sst_360day.nc")).grid
    assert grid.fold == (359, 659)
    lon, lat = np.meshgrid(np.linspace(72, 74, 200), np.linspace(73, 89, 50))
    assert great_circle(*grid.to_lonlat(*grid.to_index(lon, lat)), lon, lat).max() < 50
