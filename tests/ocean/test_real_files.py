"""Every real file through the command line, against values read here with xarray alone."""

import json

import numpy as np
import pytest
import xarray as xr

from migrata.ocean import open_ocean
from tests.ocean.seas import utc

pytestmark = pytest.mark.filterwarnings("ignore::xarray.SerializationWarning")
FIELDS = ("temperature", "salinity", "east", "north")


@pytest.fixture
def path(shared):
    return lambda name: shared(f"data/ocean/{name}")


@pytest.fixture
def raw(path):
    return lambda name: xr.load_dataset(path(name), decode_times=False, decode_timedelta=False)


@pytest.fixture
def sample(cli, path):
    def run(name, lon, lat, time, *more):
        ran = cli(
            "ocean",
            "sample",
            path(name),
            "--lon",
            float(lon),
            "--lat",
            float(lat),
            "--time",
            time,
            "--json",
            *more,
        )
        return [json.loads(ran.out)[field] for field in FIELDS] if ran.status == 0 else ran.err

    return run


@pytest.mark.parametrize("name", ["Arctic20_1to5Feb_2016", "arctic20_lonlat_5days", "winter_composite"])
@pytest.mark.parametrize(
    ("lon", "lat", "expected"),
    [(14, 76, [3.16, 34.988, -0.118, 0.186]), (30, 74, [4.165, 35.016, -0.015, -0.047])],
)
def test_arctic20_matches_its_published_rotated_values(sample, name, lon, lat, expected):
    felt = sample(f"barents/{name}.nc", lon, lat, "2016-02-01T12:00:00Z", "--depth", "0-30")
    assert felt[0] == pytest.approx(expected[0], abs=0.0025)  # the reference is packed in steps of 0.005
    assert felt[1:] == pytest.approx(expected[1:], abs=0.001)


def test_the_barents_files_know_land_from_outside(path, raw):
    five, winter = (
        open_ocean(path(f"barents/{name}.nc")) for name in ("arctic20_lonlat_5days", "winter_composite")
    )
    assert np.array_equal(five.land, raw("barents/arctic20_lonlat_5days.nc").land == 1)
    assert np.array_equal(five.land, winter.land)
    assert (~five.sea & ~five.land).sum() / (~five.land).sum() == pytest.approx(0.2, abs=0.005)
    assert (five.synthetic, winter.synthetic) == (False, True)


@pytest.mark.parametrize(
    ("name", "variables", "axes", "node", "time"),
    [
        ("barents/woa13_monthly_surface", "temperature salinity", "lon lat", (2, 8, 30), "1999-03-16T12:00"),
        (
            "layouts/copernicus_glorys_packed",
            "thetao so uo vo",
            "longitude latitude",
            (1, 0, 6, 3),
            "2012-12-31T12:00",
        ),
        (
            "layouts/copernicus_toolbox_one_point",
            "- - uo vo",
            "longitude latitude",
            (2, 0, 0, 0),
            "2023-01-01T12:00",
        ),
        (
            "layouts/hycom_coral_sea",
            "temperature salinity water_u water_v",
            "xlon ylat",
            (1, 0, 40, 20),
            "2023-01-02",
        ),
        ("layouts/woa18_january", "t_an", "lon lat", (0, 0, 5, 5), "2020-01-15"),
        ("layouts/levitus_annual", "TEMP SALT", "XAXLEVITR YAXLEVITR", (0, 43, 359), "2020-06-01"),
        ("layouts/coads_sst_year0", "SST", "COADSX COADSY", (0, 5, 150), "2020-01-16T06:00"),
        ("layouts/ostia_kelvin", "surface_temperature", "longitude latitude", (0, 9, 400), "2006-04-16"),
        ("layouts/nemo_orca1_sst_360day", "tos", "nav_lon nav_lat", (0, 310, 90), "2015-02-15"),
        ("nwatlantic/cobe_sst_monthly_1970_1999", "sst", "lon lat", (12, 20, 40), "1971-01-16T12:00"),
    ],
)
def test_values_at_a_node(sample, raw, name, variables, axes, node, time):
    data, variables = raw(f"{name}.nc"), variables.split()
    here = data.isel(dict(zip(data[variables[-1]].dims, node, strict=True)))
    expected = [None if variable == "-" else here[variable].item() for variable in variables]
    if "kelvin" in name:
        expected[0] -= 273.15
    felt = sample(f"{name}.nc", *(here[axis] for axis in axes.split()), time)
    assert felt == pytest.approx(expected + [None] * (4 - len(expected)), abs=2e-4)


def test_the_seam_of_levitus_runs_through_the_barents_sea(sample, raw):
    ends = raw("layouts/levitus_annual.nc").TEMP[0, 43, [0, -1]]
    assert sample("layouts/levitus_annual.nc", 20, 73.5, "2020-01-01")[0] == pytest.approx(ends.mean().item())


def test_uneven_copernicus_levels_are_weighted(sample, raw):
    profile = raw("layouts/copernicus_toolbox_one_point.nc").uo[0, :, 0, 0]
    fine = profile.sel(depth=np.arange(0.005, 30, 0.01), method="nearest").mean().item()
    felt = sample("layouts/copernicus_toolbox_one_point.nc", 0, 0, "2023-01-01", "--depth", "0-30 m")
    assert felt[2] == pytest.approx(fine, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "time"), [("nordic4km_lofoten", "2016-02-02T12:00"), ("norfjords", "2015-09-07T01:00")]
)
def test_roms(sample, raw, path, name, time):
    data = raw(f"layouts/roms_{name}.nc").isel(ocean_time=0, s_rho=-1)
    ocean, wet = open_ocean(path(f"layouts/roms_{name}.nc")), data.mask_rho.values > 0.5
    assert np.array_equal(ocean.sea, wet) and np.array_equal(ocean.land, ~wet)
    u, v = (np.where(data[f"mask_{part}"] > 0.5, data[part], 0) for part in "uv")
    u = np.array([u[:, max(i - 1, 0) : i + 1].mean(axis=1) for i in range(wet.shape[1])]).T
    v = np.array([v[max(j - 1, 0) : j + 1].mean(axis=0) for j in range(wet.shape[0])])
    current = (u + 1j * v) * np.exp(1j * data.angle.values)
    expected = np.array([data.temp, data.salt, current.real, current.imag])
    assert np.array([ocean.read(field, 0) for field in FIELDS])[:, wet] == pytest.approx(
        expected[:, wet], abs=1e-5
    )
    for j, i in (np.argwhere(wet)[60], np.argwhere(~wet)[10]):
        felt = sample(f"layouts/roms_{name}.nc", data.lon_rho[j, i], data.lat_rho[j, i], time)
        if not wet[j, i]:
            assert "is on land" in felt
            continue
        # On its faces, the current runs along the grid's own lines, from which `angle` differs a little.
        assert felt[:2] == pytest.approx(expected[:2, j, i], abs=1e-5)
        assert felt[2:] == pytest.approx(expected[2:, j, i], abs=3e-4)


def test_nemo(sample, raw):
    t, s, u, v = (raw(f"layouts/nemo_orca12/{letter}_2020-01-05.nc").isel(deptht=0) for letter in "TSUV")
    mesh, (j, i) = raw("layouts/nemo_orca12/ocean_mesh_hgr.nc").isel(t=0), (20, 30)
    east, north = (mesh[name][j, i].item() - mesh[name][j, i - 1].item() for name in ("glamu", "gphiu"))
    turn = np.exp(1j * np.arctan2(north, east * np.cos(np.radians(t.nav_lat[j, i].item()))))
    current = turn * (
        u.vozocrtx[j, i - 1 : i + 1].mean().item() + 1j * v.vomecrty[j - 1 : j + 1, i].mean().item()
    )
    expected = [t.votemper[j, i].item(), s.vosaline[j, i].item(), current.real, current.imag]
    felt = sample("layouts/nemo_orca12", t.nav_lon[j, i], t.nav_lat[j, i], "2020-01-05T12:00")
    assert felt == pytest.approx(expected, abs=1e-4)


def test_every_sea_cell_of_a_tripolar_grid_is_found_again(path):
    ocean = open_ocean(path("layouts/nemo_orca1_sst_360day.nc"))
    j, i = np.nonzero(ocean.sea[:-1])
    x, y = np.array([i, j]) + np.random.default_rng(0).uniform(0, 0.5, (2, len(i)))
    assert np.abs(np.array(ocean.grid.to_index(*ocean.grid.to_lonlat(x, y))) - [x, y]).max() < 1e-6
    assert np.isfinite(ocean.grid.jacobian).all()


@pytest.mark.parametrize(
    ("name", "lon", "lat", "time", "message"),
    [
        ("layouts/copernicus_glorys_packed.nc", -12, 60, "2012-06-01", "gap in time"),
        ("layouts/woa18_january.nc", -179, -14, "2020-07-01", "one record, for January"),
        ("layouts/nemo_orca1_sst_360day.nc", -30, 40, "2015-03-02", "2015-02-01 00:00 to 2015-03-01 00:00"),
        ("barents/winter_composite.nc", 30, 74, "2016-04-01", "covers 2016-01-01 12:00 to 2016-03-31 12:00"),
        ("barents/winter_composite.nc", 74, 30, "2016-02-01", "outside the grid"),
        ("barents/arctic20_lonlat_5days.nc", 45, 70, "2016-02-02", "outside the domain"),
        ("barents/current_arrows.csv", 30, 74, "2016-02-02", "cannot be read as NetCDF"),
    ],
)
def test_what_is_truly_missing_is_named(sample, name, lon, lat, time, message):
    assert message in sample(name, lon, lat, time)


def test_relief_and_bathymetry_both_give_metres_down(path, raw):
    etopo, glorys = "nwatlantic/etopo5.nc", "nwatlantic/glorys_bathymetry.nc"
    height = raw(etopo).ROSE.interp(ETOPO05_X=294.9, ETOPO05_Y=36.1).item()
    depth = raw(glorys).GLORYS_bathymetry_east_coast_crop.interp(longitude=-65.1, latitude=36.1).item()
    floors = [open_ocean(path(name)).feel(-65.1, 36.1)["floor"] for name in (etopo, glorys)]
    assert floors == pytest.approx([-height, depth], abs=0.01)


def test_ice_and_relief_as_extras(path, raw):
    extra = {
        "ice": {"files": path("barents/Arctic20_1to5Feb_2016.nc"), "variable": "aice"},
        "floor": {"files": path("barents/etopo5.nc"), "variable": "ROSE"},
    }
    felt = open_ocean(path("barents/winter_composite.nc"), extra=extra).feel(30, 74, utc(2016, 2, 2))
    relief = raw("barents/etopo5.nc").ROSE.interp(ETOPO05_X=30, ETOPO05_Y=74).item()
    assert [felt["ice"], felt["floor"]] == pytest.approx([0, -relief], abs=0.01)
