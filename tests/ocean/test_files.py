import gc
import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from migrata.core.errors import InputError
from migrata.ocean import NETCDF_LOCK, open_ocean
from tests.ocean import analytic
from tests.ocean.analytic import START
from tests.ocean.seas import by_time, day, sea, utc, write

PACKED = {"dtype": "int16", "scale_factor": 0.001, "add_offset": 20.0, "_FillValue": -30000}


def daily(folder, days):
    for number in days:
        write(sea(days=[number], thetao=number), folder / f"day_{number}.nc")


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_CLASSIC", 2, 3])
@pytest.mark.parametrize("encoding", [PACKED, {"dtype": "float32", "_FillValue": -999.9}, {}])
def test_netcdf_and_zarr_packed_or_not(tmp_path, form, encoding):
    data = sea(thetao=[1.25, 2.5, np.nan, 20, 5], so=None, uo=None, vo=None)
    if isinstance(form, int):
        data.to_zarr(tmp_path / "sea.zarr", zarr_format=form, encoding={"thetao": encoding})
    else:
        write(data, tmp_path / "sea.nc", format=form, encoding={"thetao": encoding})
    ocean = open_ocean(tmp_path / "sea.*")
    assert ocean.times == [day(0), day(1), day(2)]
    assert ocean.read("temperature", 2)[0] == pytest.approx([1.25, 2.5, np.nan, 20, 5], abs=1e-5, nan_ok=True)
    assert ocean.land[:, 2].all()


def test_many_files_are_ordered_by_time_and_not_by_name(tmp_path):
    folder = tmp_path / "run [1]"
    folder.mkdir()
    daily(folder, range(12))
    (folder / "._day_3.nc").write_text("what macOS leaves on a shared disk")
    for files in (folder, folder / "*.nc", [folder / "day_1*.nc", folder / "*.nc"]):
        ocean = open_ocean(files)
        assert len(ocean.paths) == 12
        assert [ocean.read("temperature", record)[0, 0] for record in range(12)] == list(range(12))


def test_each_file_has_its_own_packing_and_units(tmp_path):
    write(sea(days=[0], thetao=3), tmp_path / "a.nc", encoding={"thetao": PACKED})
    later = sea(days=[24], thetao=277.15)
    later.thetao.attrs["units"], later.time.attrs["units"] = "K", "hours since 2020-01-01"
    write(later, tmp_path / "b.nc")
    assert open_ocean(tmp_path).feel(1, 61, day(0.5))["temperature"] == pytest.approx(3.5, abs=1e-4)


def test_files_may_overlap_only_where_they_agree(tmp_path):
    write(sea(days=[0, 1], thetao=by_time(0, 1)), tmp_path / "a.nc")
    write(sea(days=[1, 2], thetao=by_time(1, 2)), tmp_path / "b.nc")
    assert open_ocean(tmp_path).times == [day(0), day(1), day(2)]
    write(sea(days=[1, 2], thetao=by_time(9, 2)), tmp_path / "b.nc")
    with pytest.raises(InputError, match=r"a\.nc.*b\.nc.*different values for 2020-01-02"):
        open_ocean(tmp_path)


@pytest.mark.parametrize("other", [{"lon": (1, 2, 3, 4, 5)}, {"lon": (0, 1)}, {"depths": (0, 20)}])
def test_files_of_another_box_are_refused(tmp_path, other):
    write(sea(days=[0], depths=(0, 10)), tmp_path / "a.nc")
    write(sea(**{"days": [1], "depths": (0, 10)} | other), tmp_path / "b.nc")
    with pytest.raises(InputError, match=r"b\.nc.*differs in its grid"):
        open_ocean(tmp_path)


def test_the_layout_of_en4(tmp_path):
    for month, middle in ((1, 73063.5), (2, 73093.5)):
        data = sea(lon=range(1, 361), days=[middle], depths=[5, 15], thetao=273.15 + month, uo=None, vo=None)
        data = data.rename(thetao="temperature", so="salinity")
        data.time.attrs["units"] = "days since 1800-01-01 00:00:00"
        data.temperature.attrs |= {"units": "K", "valid_min": -5.0, "valid_max": 45.0}
        data["temperature_uncertainty"] = (data.temperature.dims, data.temperature.values * 0, {"units": "K"})
        write(data, tmp_path / f"EN.4.2.2.f.analysis.g10.20000{month}.nc")
    ocean = open_ocean(tmp_path / "EN.4*.nc")
    assert (ocean.months.tolist(), ocean.years.tolist()) == ([1, 2], [2000, 2000])
    assert ocean.feel(0.5, 61, utc(2000, 1, 31, 12))["temperature"] == pytest.approx(1.5, abs=1e-4)


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_a_file_cut_short(tmp_path, form):
    path = write(sea(days=range(50)), tmp_path / "sea.nc", format=form)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match=r"sea\.nc.*(whole|cut short)"):
        open_ocean(path)


def test_absent_and_foreign_files(tmp_path):
    (tmp_path / "table.nc").write_text("lon,lat\n1,2\n")
    with pytest.raises(InputError, match="cannot be read as NetCDF"):
        open_ocean(tmp_path / "table.nc")
    with pytest.raises(InputError, match="no such ocean file"):
        open_ocean(tmp_path / "nowhere/*.nc")
    with pytest.raises(InputError, match=r"'ocean\.files' is missing"):
        open_ocean([])


def test_threads_and_copies_read_what_one_thread_reads(tmp_path):
    for number in range(12):
        analytic.roms(tmp_path / f"{number}.nc", km=100, seconds=[number * 3600], east=number / 10)
    ocean = open_ocean(tmp_path, depth="5 m")
    jobs = [(name, record) for record in range(12) for name in ocean.fields] * 3
    copy = pickle.loads(pickle.dumps(ocean))
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda job: ocean.read(*job), jobs))
    assert np.array_equal(together, [copy.read(*job) for job in jobs])
    assert ocean.read("east", 7)[2:-2, 2:-2] == pytest.approx(0.7, abs=1e-3)


def test_an_ocean_that_is_collected_does_not_wait_for_the_lock(tmp_path):
    """Zarr's own thread may collect it, while the lock's holder waits for a chunk."""
    oceans = [open_ocean(write(sea(), tmp_path / "sea.nc"))]
    with ThreadPoolExecutor(1) as pool, NETCDF_LOCK:
        assert pool.submit(lambda: (oceans.clear(), gc.collect())).result(timeout=60)


def test_what_is_read_may_be_changed(tmp_path):
    ocean = open_ocean(analytic.roms(tmp_path / "roms.nc", km=100, east=1.0))
    ocean.read("east", 0)[:] = 0
    assert ocean.feel(*analytic.centre_near(ocean, 20, 73), START)["east"] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("is_open", [False, True])
def test_a_file_that_is_cut_short_after_opening_is_refused(tmp_path, is_open):
    path = write(sea(lon=range(50), days=range(40)), tmp_path / "sea.nc", format="NETCDF3_CLASSIC")
    ocean = open_ocean(path)
    if is_open:
        ocean.read("east", 1)
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(InputError, match=r"sea\.nc: it changed while it was being read"):
        ocean.read("north", 30)


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be replaced there")
def test_a_file_that_is_replaced_is_never_mixed_with_the_new_one(tmp_path):
    ocean = open_ocean(write(sea(uo=0.1), tmp_path / "sea.nc"))
    ocean.read("east", 1)
    write(sea(uo=0.5, days=range(9)), tmp_path / "new.nc").replace(tmp_path / "sea.nc")
    assert ocean.read("east", 2) == pytest.approx(0.1)
    ocean.close()
    with pytest.raises(InputError, match="changed while it was being read"):
        ocean.read("east", 2)
