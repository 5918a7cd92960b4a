"""Synthetic oceans on a server of our own, on the loopback address."""

import json
import pickle
import re
import shutil

import numpy as np
import pytest
import xarray as xr

from migrata import InputError, migration
from migrata.ocean import OceanSettings, copy_addresses, open_ocean
from migrata.ocean.readers.remote import client
from tests.migration import seas
from tests.ocean import analytic
from tests.ocean.meshes import hours, lattice, ugrid
from tests.ocean.server import Server

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")

SEA = seas.dataset(
    lon=(0, 20),
    lat=(-10, 10),
    spacing=0.25,
    days=29,
    depths=[0, 10, 20, 50, 100],
    land=lambda lon, lat: lon > 19,
    east=lambda lon, lat, seconds, depth: 0.1 + seconds / 3e7 + lat / 100 - depth / 1000,
    salinity=None,
    temperature=None,
)
KINDS = ["sea.nc", "sea.zarr", "old.zarr"]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    packing = {"dtype": "i2", "scale_factor": 1e-4, "_FillValue": -30000}
    time = {"time": {"dtype": "f8", "units": "days since 2020-01-01"}}
    SEA.to_netcdf(folder / "sea.nc", encoding=time | {"uo": packing})
    for name, version in (("sea.zarr", 3), ("old.zarr", 2)):
        chunks = {"chunks": (2, 2, 21, 21)}
        SEA.to_zarr(folder / name, zarr_format=version, encoding={"uo": chunks | packing, "vo": chunks})
    server = Server(folder)
    yield server
    server.stop()


@pytest.fixture
def server(running, monkeypatch):
    monkeypatch.setattr(client, "WAITS", (0, 0, 0))
    running.spoil()
    running.habits()
    running.requests()
    return running


def drifting(file):
    keys = {"time.start": "2020-01-11T00:00:00Z", "time.end": "2020-01-13T00:00:00Z", "ocean.depth": "5 m"}
    return seas.scenario([[3, 2]]).changed(keys | {"ocean.files": str(file)})


def fetched(server, name):
    """The first and last index that were asked for along time, depth, latitude and longitude."""
    paths = " ".join(path for path, _ in server.requests())
    if name.endswith(".nc"):
        blocks = re.findall(r"[uv]o((?:\[[\d:]+\]){4})", paths)
        ends = np.array([re.findall(r"\[(\d+):1:(\d+)\]", block) for block in blocks], int)
        return np.column_stack([ends[..., 0].min(axis=0), ends[..., 1].max(axis=0)])
    chunks = np.array([re.findall(r"\d+", path.rpartition("o/")[2]) for path in paths.split()], int)
    return np.column_stack([chunks.min(axis=0), chunks.max(axis=0) + 1]) * np.c_[[2, 2, 21, 21]] - [0, 1]


@pytest.mark.parametrize("name", KINDS)
def test_a_run_fetches_only_its_dates_depths_and_region(server, name, tmp_path):
    first = migration.simulate(drifting(f"{server.address}/{name}"))
    time, depth, lat, lon = fetched(server, name)
    assert time[0] >= 8 and time[1] <= 13 and depth[1] == 1
    assert lat[0] >= 21 and lat[1] <= 62 and lon[1] <= 41
    local = migration.simulate(drifting(server.folder / name))
    assert first.final["lon"][0] == pytest.approx(local.final["lon"][0], abs=1e-6) != 3
    assert first.settings["ocean"]["files"] == [f"{server.address}/{name}"]


def small(server, name, change=lambda sea: sea, **encoding):
    """Publish a small sea, in chunks of one day and a quarter of it, and give the address."""
    sea = change(SEA.isel(depth=0, latitude=slice(36, 44), longitude=slice(72, 80)).copy(deep=True))
    if name.endswith(".nc"):
        (server.folder / name).unlink(missing_ok=True)
        sea.to_netcdf(server.folder / name, encoding={"time": {"dtype": "f8"}})
    else:
        each = {"chunks": (1, 4, 5)} | encoding
        sea.assign(vo=sea.vo + 0.05).to_zarr(
            server.folder / name, mode="w", encoding={"uo": each, "vo": each}
        )
    return f"{server.address}/{name}"


@pytest.mark.parametrize("fault", ["drop", "hang-up", "busy"])
@pytest.mark.parametrize("name", ["small.nc", "small.zarr"])
def test_a_failed_reply_is_asked_for_again_and_never_used(server, name, fault):
    ocean = open_ocean(small(server, name, lambda _: SEA.isel(depth=0, latitude=[0, 1], longitude=[0, 1])))
    right = open_ocean(server.folder / name)
    server.spoil(*[fault] * 3)
    np.testing.assert_array_equal(ocean.read("east", 3), right.read("east", 3))
    server.spoil(*[fault] * 500)
    with pytest.raises(
        InputError, match='in 4 attempts.*503, "Back at noon"' if fault == "busy" else "attempts"
    ):
        ocean.read("east", 17)
    server.spoil()
    shipped = pickle.loads(pickle.dumps(ocean))
    np.testing.assert_array_equal(shipped.read("east", 17), right.read("east", 17))


@pytest.mark.parametrize("name", KINDS)
def test_a_header_that_was_cut_short_does_not_lose_the_packing(server, name):
    server.spoil("header", "header")
    ocean = open_ocean(f"{server.address}/{name}", box={"lon": [2, 4], "lat": [-1, 1]})
    assert ocean.feel(3, 0, "2020-01-01")["east"] == pytest.approx(0.1)
    assert not (server.folder / "faults").read_text()


def revised(sea):
    sea["uo"][5:] += 0.2
    return sea


def a_day_on(sea):
    """As a file of the latest forecast, whose times count from its own first day."""
    return sea.assign(uo=sea.uo + 86400 / 3e7).assign_coords(time=sea.time + np.timedelta64(1, "D"))


def moved(sea):
    return sea.shift(latitude=1, fill_value=0.3).assign_coords(latitude=sea.latitude - 0.25)


@pytest.mark.parametrize("change", [revised, a_day_on, moved, lambda sea: sea.isel(time=slice(1, None))])
@pytest.mark.parametrize("name", ["latest.nc", "latest.zarr"])
def test_two_versions_of_a_dataset_are_never_mixed(server, name, change):
    address = small(server, name)
    ocean = open_ocean(address, depth="0 m")
    small(server, name, change)
    for _ in range(2):
        with pytest.raises(InputError, match="changed while it was being read"):
            ocean.read("east", 6)
    place = 18.5, 0, "2020-01-07"
    assert open_ocean(address).feel(*place) == open_ocean(server.folder / name).feel(*place)


@pytest.mark.parametrize("name", ["latest.nc", "latest.zarr"])
def test_an_archive_may_grow_during_a_run(server, name):
    ocean = open_ocean(small(server, name, lambda sea: sea.isel(time=slice(20))))
    if name.endswith(".nc"):
        small(server, name)
    else:
        last = xr.open_zarr(server.folder / name, chunks=None).isel(time=[-1])
        last.assign_coords(time=SEA.time[[20]]).to_zarr(server.folder / name, append_dim="time")
    assert ocean.feel(18.5, 0, "2020-01-03")["east"] == pytest.approx(0.1 + 2 * 86400 / 3e7)


PACKED = {"dtype": "i2", "scale_factor": 1e-4, "_FillValue": -30000}


@pytest.mark.parametrize("status", [403, 404])
@pytest.mark.parametrize("encoding", [{}, PACKED, {"chunks": (1, 2, 5), "shards": (1, 4, 5)}])
def test_an_absent_chunk_is_land_only_where_it_is_always_absent(server, encoding, status):
    address = small(server, "holed.zarr", **encoding)
    server.habits(absent=status)
    assert (server.folder / "holed.zarr/uo/c/0/0/1").exists() == (encoding is PACKED)
    ocean = open_ocean(address)
    assert ocean.land.sum() == 8 * 3
    server.spoil("lost")
    assert np.nanmin(ocean.read("east", 6)) > 0.1
    (server.folder / "holed.zarr/uo/c/3/0/0").unlink()
    for source in (address, server.folder / "holed.zarr"):
        with pytest.raises(InputError, match="'uo/c/3/0/0' is absent"):
            open_ocean(source).read("east", 3)
        filled = open_ocean(source, absent_chunks="fill").read("east", 3)
        np.testing.assert_equal(filled[0, 0], 0 if encoding is PACKED else np.nan)
    assert open_ocean(address, dates=["2020-01-07", "2020-01-08"]).records == 4


@pytest.mark.parametrize("encoding", [{}, PACKED])
def test_a_component_that_is_not_uploaded_yet_is_neither_land_nor_still_water(server, encoding):
    address = small(server, "holed.zarr", **encoding)
    shutil.rmtree(server.folder / "holed.zarr/vo/c")
    with pytest.raises(InputError, match=r"'vo/c/.*' is absent"):
        open_ocean(address)


def test_a_local_store_that_is_written_again_is_refused(server):
    small(server, "local.zarr")
    ocean = open_ocean(server.folder / "local.zarr")
    small(server, "local.zarr", revised)
    with pytest.raises(InputError, match="changed while it was being read"):
        ocean.read("east", 6)


@pytest.mark.parametrize("status", [200, 403, 500])
def test_a_request_that_is_too_large_is_split(server, status):
    address = small(server, "small.nc")
    server.habits(most=330, refusal=status)
    ocean = open_ocean(address)
    np.testing.assert_array_equal(
        ocean.read("east", 3), open_ocean(server.folder / "small.nc").read("east", 3)
    )
    server.habits(most=1, refusal=status)
    with pytest.raises(InputError, match=f'answered {status}, "Request too big='):
        open_ocean(address)


def test_a_mesh_in_daily_files(server, cli, tmp_path):
    mesh = ugrid(*lattice(), hours(24, 6), u=lambda lon, lat, hours: hours / 1000, v=0.0)
    mesh = mesh.map(
        lambda values: values.astype("i4") if values.dtype.kind == "i" else values, keep_attrs=True
    )
    for day in range(6):
        mesh.isel(time=slice(4 * day, 4 * day + 4)).to_netcdf(server.folder / f"day{day}.nc")
    addresses = [f"{server.address}/day{day}.nc" for day in range(6)]
    asked = ["--lon", 5.1, "--lat", 60.05, "--json", "--time", "2020-01-03T21:00"]
    assert json.loads(cli("ocean", "sample", *addresses, *asked).out)["east"] == pytest.approx(0.069)
    assert {path[:5] for path, _ in server.requests()} == {"/day2", "/day3"}
    refused = cli("ocean", "sample", *addresses, *asked[:-1], "2021-01-01")
    assert "covers 2020-01-01 00:00 to 2020-01-06 18:00" in refused.err
    dates = "dates=[2020-01-03, 2020-01-04]"
    assert (
        cli("ocean", "download", *addresses, "--out", tmp_path, "--set", dates, "--set", "depth=1 m").status
        == 0
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["day1.nc", "day2.nc", "day3.nc"]
    assert json.loads(cli("ocean", "sample", tmp_path, *asked).out)["east"] == pytest.approx(0.069)


@pytest.mark.parametrize("name", KINDS)
def test_a_copy_of_a_scenarios_part_gives_the_same_run(server, name, cli, tmp_path):
    (tmp_path / "s.toml").write_text(
        f"[time]\nstart = 2020-01-11\nend = 2020-01-13\n[ocean]\nfiles = '{server.address}/{name}'\n"
        "depth = '5 m'\nbox = { lon = [2, 4], lat = [1, 3] }"
    )
    command = "ocean", "download", tmp_path / "s.toml", "--out", tmp_path / "copy.nc"
    assert "--out" in cli(*command[:3]).err
    assert cli(*command).status == 0
    copy = open_ocean(tmp_path / "copy.nc")
    assert (copy.records, len(copy.depths), copy.domain.shape) == (5, 3, (17, 17))
    ends = [migration.simulate(drifting(file)).final for file in (tmp_path / "copy.nc", server.folder / name)]
    assert ends[0]["lon"][0] == pytest.approx(ends[1]["lon"][0], abs=1e-6)
    assert "already exists" in cli(*command).err
    before = (tmp_path / "copy.nc").read_bytes()
    server.spoil("none", *["busy"] * 500)
    assert cli(*command, "--overwrite").status == 2
    assert (tmp_path / "copy.nc").read_bytes() == before and len(list(tmp_path.iterdir())) == 2


def test_a_copy_of_part_of_a_staggered_grid_keeps_the_currents_on_their_faces(server, tmp_path):
    analytic.roms(server.folder / "roms.nc", km=40, east=lambda lon, lat, *_: lon / 100 + lat / 200)
    box = {"lon": [19, 21], "lat": [72.8, 73.2]}
    settings = OceanSettings.from_dict({"files": f"{server.address}/roms.nc", "box": box, "depth": "5 m"})
    copy = open_ocean(copy_addresses(settings, tmp_path, variables=["u", "v", "zeta"]))
    whole = open_ocean(server.folder / "roms.nc")
    assert copy.sea.size < whole.sea.size / 2 and "temperature" not in copy.fields
    felt = [one.feel(20, 73, analytic.START, 5)["east"] for one in (copy, whole)]
    assert felt[0] == pytest.approx(felt[1], abs=1e-5)


def test_a_wrong_address_is_refused_at_once(server):
    with pytest.raises(InputError, match="no OPeNDAP dataset or Zarr store here: the server answered 404"):
        open_ocean(f"{server.address}/other.nc")
    host = server.address.removeprefix("http://")
    for address, reason in [
        (f"ftp://{host}/sea.nc", "must begin with"),
        (f"http://me:secret@{host}/sea.nc", "netrc"),
    ]:
        with pytest.raises(InputError, match=reason) as refusal:
            OceanSettings.from_dict({"files": address})
        assert "secret" not in str(refusal.value)
