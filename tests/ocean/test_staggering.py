"""Currents on cell faces, as ROMS, NEMO and other C-grid models store them."""

import numpy as np
import pytest
import xarray as xr

from migrata.core.errors import InputError
from migrata.ocean import Ocean, open_ocean
from tests.ocean import analytic
from tests.ocean.analytic import START
from tests.ocean.seas import day, sea, write

SHEAR = {"east": lambda lon, lat, seconds: 0.02 * lon, "north": lambda lon, lat, seconds: 0.1 * (lat - 73)}


def assert_shear(ocean):
    """At a cell's centre, where half a cell's slip would be an error of 0.01 m/s."""
    lon, lat = analytic.centre_near(ocean, 20.3, 73.4)
    felt = ocean.feel(lon, lat, START)
    assert [felt["east"], felt["north"]] == pytest.approx([0.02 * lon, 0.1 * (lat - 73)], abs=1e-3)


@pytest.mark.parametrize("coordinates", ["kept", "zero", "dropped"])
@pytest.mark.parametrize("rho", [slice(None), slice(0, -1), slice(1, -1)])
def test_roms_cropped_in_each_usual_way(coordinates, rho):
    data = analytic.roms(km=40, **SHEAR).isel(xi_rho=rho, xi_v=rho, eta_rho=rho, eta_u=rho)
    for name in ("lon_u", "lat_u", "lon_v", "lat_v"):
        data = {"kept": data, "zero": data.assign({name: data[name] * 0}), "dropped": data.drop_vars(name)}[
            coordinates
        ]
    assert_shear(Ocean.from_dataset(data))


def test_roms_with_its_grid_in_another_file(tmp_path):
    data = analytic.roms(km=40, land=lambda lon, lat: lat > 75, **SHEAR)
    static = [name for name in data.data_vars if data[name].ndim == 2]
    history = write(data.drop_vars(static), tmp_path / "history.nc")
    with pytest.raises(InputError, match="grid or mesh file"):
        open_ocean(history)
    ocean = open_ocean([history, write(data[static], tmp_path / "grid.nc")], depth="10 m")
    assert_shear(ocean)
    assert np.array_equal(ocean.land, data.mask_rho == 0)


def test_roms_currents_alone():
    assert_shear(Ocean.from_dataset(analytic.roms(km=40, **SHEAR).drop_vars(["temp", "salt"])))


def test_rubbish_on_roms_land_never_reaches_the_sea():
    data = analytic.roms(km=40, land=lambda lon, lat: np.hypot(lon - 20, 3 * (lat - 73)) < 4)
    column = int(data.mask_rho.values.sum(axis=0).argmin())
    edge = next(i for i in range(column, 0, -1) if data.mask_rho[:, i].all()) + 1
    cropped = data.isel(xi_rho=slice(edge), xi_u=slice(edge), xi_v=slice(edge))  # land just beyond the edge
    for ocean in (Ocean.from_dataset(data), Ocean.from_dataset(cropped)):
        assert (ocean.sea | ocean.land).all()
        assert (ocean.fill(ocean.read("east", 0, "0-30 m")) == 0).all()
        assert ocean.fill(ocean.read("temperature", 0)) == pytest.approx(5)


def test_a_regular_c_grid_is_destaggered_by_its_coordinates():
    lon, lat = np.arange(5.0), np.arange(60, 64.0)
    u = sea(lon=lon + 0.5, uo=lon + 0.5)[["uo"]].rename(lon="xu")
    v = sea(lat=lat - 0.5, vo=lat[:, None] - 60.5)[["vo"]].rename(lat="yv")
    ocean = Ocean.from_dataset(xr.merge([sea(uo=None, vo=None), u, v]))
    assert ocean.read("east", 0)[0].tolist() == [0.5, 1, 2, 3, 4]
    assert ocean.read("north", 0)[:, 0].tolist() == [0, 1, 2, 2.5]


def test_nemo_names_on_a_regridded_product_are_not_staggered():
    data = sea(uo=np.arange(5)).rename(uo="vozocrtx", vo="vomecrty")
    assert Ocean.from_dataset(data).read("east", 0)[0].tolist() == [0, 1, 2, 3, 4]
    assert Ocean.from_dataset(data, staggering="nemo").read("east", 0)[0].tolist() == [0, 0.5, 1.5, 2.5, 3.5]


def nemo(folder, days=(0, 1, 2)):
    """A global band with a halo, a file per variable and day, and zeros on land and beneath the floor."""
    i, j = np.meshgrid(np.arange(-1, 37), np.arange(8))

    def position(di, dj):
        lon = 75.0 + 10 * (i + di)
        return (lon + 180) % 360 - 180, -35 + 10 * (j + dj) + 0.01 * np.sin(np.radians(lon))

    wet = np.ones((3, 8, 38), bool)
    wet[:, 4, 10] = wet[1:, 2, 20] = False
    u_wet, v_wet = wet & np.roll(wet, -1, 2), wet & np.roll(wet, -1, 1)
    for grid, name, unit, shift, values in (
        ("t", "votemper", "degC", (0, 0), wet * np.reshape([10.0, 8, 4], (3, 1, 1))),
        ("u", "vozocrtx", "m/s", (0.5, 0), u_wet * np.cos(np.radians(position(0.5, 0)[0]))),
        ("v", "vomecrty", "m/s", (0, 0.5), v_wet * 0.2),
    ):
        for number in days:
            lon, lat = position(*shift)
            data = {
                name: (("time_counter", f"depth{grid}", "y", "x"), values[None], {"units": unit}),
                "nav_lon": (("y", "x"), lon),
                "nav_lat": (("y", "x"), lat),
                f"depth{grid}": (f"depth{grid}", [5.0, 15, 25], {"units": "m"}),
                "time_counter": ("time_counter", [0.0], {"units": f"days since {day(number):%Y-%m-%d}"}),
            }
            write(xr.Dataset(data), folder / f"{grid}_{number}.nc")
    lon, lat = position(0, 0)
    flat = ("t", "y", "x")
    mesh = {
        "glamt": (flat, lon[None]),
        "gphit": (flat, lat[None]),
        "tmask": (("t", "z", "y", "x"), wet[None] * 1),
    }
    write(xr.Dataset(mesh), folder / "mesh_mask.nc")


@pytest.mark.parametrize("files", ["*.nc", "?_?.nc", "[muv]*.nc"])
def test_nemo_with_a_halo_and_zeros_for_land(tmp_path, files):
    nemo(tmp_path)
    ocean = open_ocean(tmp_path / files, depth="25 m")
    assert (ocean.grid.shape, ocean.grid.periodic) == ((8, 36), True)
    assert np.argwhere(ocean.land).tolist() == [[4, 9]]
    expected = np.cos(np.radians(ocean.grid.lon[1])) * np.cos(np.radians(5))
    assert ocean.read("east", 1)[1] == pytest.approx(expected, abs=1e-3)
    assert ocean.read("north", 1)[2, 19] == pytest.approx(0.2, abs=1e-3)  # shallow: the deepest water
    assert ocean.read("north", 1)[3, 9] == pytest.approx(0.1, abs=1e-3)  # one face is a coast
    if "temperature" in ocean.fields:
        assert ocean.read("temperature", 1)[2, 18:21].tolist() == [4, 10, 4]


def test_nemo_currents_need_the_cell_centres(tmp_path):
    nemo(tmp_path, days=[0])
    with pytest.raises(InputError, match="faces of cells"):
        open_ocean(tmp_path / "[uv]_0.nc")


def test_one_missing_file_is_a_gap(tmp_path):
    nemo(tmp_path, days=range(5))
    (tmp_path / "v_3.nc").unlink()
    ocean = open_ocean(tmp_path)
    assert ocean.timeline(day(0), day(2)).records.tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="gap in time, from 2020-01-03 00:00 to 2020-01-05 00:00"):
        ocean.timeline(day(0), day(4))
