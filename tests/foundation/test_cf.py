"""Trajectories and grids, as other programs read them."""

import pickle
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pandas as pd
import pyproj
import pytest
import rasterio
import xarray as xr
from rasterio.warp import reproject

from migrata.io import cf
from migrata.io.files import NETCDF_LOCK

TIME = np.datetime64("2020-01-01", "ns") + np.arange(3) * np.timedelta64(1, "D")
LON = np.array([[0.0, 1, 2], [10, 12, 14], [5, 6, np.nan]])
LABELS = {"site": pd.Categorical(["Tromsø", "Vardø", None]), "weight": [1.0, 2, 3]}


def streamed(path):
    writer = cf.TrajectoryWriter(np.arange(3), TIME, {"depth": {"units": "m"}}, path, synthetic=True)
    for rows in (slice(0, 2), slice(2, 3)):
        for records in (slice(0, 2), slice(2, 3)):
            block = LON[rows, records]
            writer.write(rows, records, {"lon": block, "lat": block + 60, "depth": block})
    return writer.close(LABELS)


def test_streamed_trajectories_equal_those_in_memory(tmp_path):
    cf.write_netcdf(streamed(None), tmp_path / "whole.nc")
    from_stream = xr.load_dataset(streamed(tmp_path / "streamed.nc"))
    xr.testing.assert_identical(from_stream, xr.load_dataset(tmp_path / "whole.nc"))
    assert from_stream["site"].values.tolist() == ["Tromsø", "Vardø", ""]
    np.testing.assert_array_equal(from_stream["lon"], LON)


@pytest.mark.parametrize("own_times", [False, True])
def test_trajan_puts_trajectories_on_other_times(tmp_path, own_times):
    pytest.importorskip("trajan")
    path = streamed(tmp_path / "t.nc")
    if own_times:
        cf.write_netcdf(cf.trajectories(LON, LON + 60, np.tile(TIME, (3, 1)), labels=LABELS), path)
    gridded = xr.load_dataset(path).traj.gridtime("12h")
    np.testing.assert_allclose(gridded["lon"][1], [10, 11, 12, 13, 14])
    np.testing.assert_array_equal(gridded["time"], pd.date_range("2020-01-01", periods=5, freq="12h"))
    assert gridded["site"].values.ravel()[0] == "Tromsø"


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("kind", ["regular", "projected", "curvilinear"])
def test_gdal_finds_a_marked_cell_where_it_lies(tmp_path, kind):
    polar = pyproj.Proj("EPSG:3413")
    x, y = 1.5e6 + 2e4 * np.arange(30), -5e5 + 2e4 * np.arange(20)
    lon, lat = polar(*np.meshgrid(x, y), inverse=True)
    values = np.zeros((20, 30), "f4")
    values[5, 20] = 1
    variables = {"mark": (values, {"units": "1"})}
    if kind == "regular":
        lon, lat = np.meshgrid(20 + np.arange(30) / 2, 70 + np.arange(20) / 4)
        dataset = cf.grid(lon[0], lat[:, 0], variables)
    else:
        dataset = (
            cf.grid(x, y, variables, crs=polar.crs) if kind == "projected" else cf.grid(lon, lat, variables)
        )
    cf.write_netcdf(dataset, tmp_path / "grid.nc")
    # A fine map of longitude and latitude with the cell's centre in its middle.
    window = rasterio.Affine(0.02, 0, lon[5, 20] - 1, 0, -0.005, lat[5, 20] + 0.25)
    seen = np.zeros((100, 100), "f4")
    with rasterio.open(f"netcdf:{tmp_path / 'grid.nc'}:mark") as file:
        options = {"SRC_METHOD": "GEOLOC_ARRAY", "src_crs": "EPSG:4326"} if kind == "curvilinear" else {}
        reproject(rasterio.band(file, 1), seen, dst_transform=window, dst_crs="EPSG:4326", **options)
    assert np.argwhere(seen == 1).mean(axis=0) == pytest.approx([49.5, 49.5], abs=3)


def scattered(count, records, life, seed):
    """Tracks that begin at any time, in no order."""
    rng = np.random.default_rng(seed)
    age = np.arange(records) - rng.integers(records, size=(count, 1))
    return np.where((age >= 0) & (age < life), rng.uniform(size=age.shape), np.nan)


def written(lon, path, rows=5000, records=7, filled=1.0):
    time = TIME[0] + np.arange(lon.shape[1]) * np.timedelta64(1, "h")
    writer = cf.TrajectoryWriter(np.arange(len(lon)), time, {}, path, filled=filled)
    for top in range(0, len(lon), rows):
        for left in range(0, lon.shape[1], records):
            part = np.s_[top : top + rows, left : left + records]
            if np.isfinite(lon[part]).any():
                writer.write(*part, {"lon": lon[part], "lat": lon[part] + 1})
    return writer.close()


@pytest.mark.parametrize(
    ("count", "records", "life"), [(9000, 30, 30), (9000, 60, 2), (7, 1500, 40), (1, 1, 1)]
)
def test_blocks_of_any_shape_come_back_as_they_were_written(tmp_path, count, records, life):
    lon = scattered(count, records, life, seed=1)
    held = written(lon, None)
    cf.write_netcdf(held, tmp_path / "saved.nc")
    some = np.arange(count)[::-3]
    for dataset in (held, *map(xr.open_dataset, (tmp_path / "saved.nc", written(lon, tmp_path / "t.nc")))):
        with dataset:
            np.testing.assert_array_equal(dataset["lat"][some[:9], -1], lon[some[:9], -1] + 1)
            np.testing.assert_array_equal(cf.rows_of(dataset["lon"], some), lon[some])
            np.testing.assert_array_equal(dataset.sel(obs="2020-01-01T00:00")["lon"], lon[:, 0])
            assert sum(len(part[0]) for part in cf.positions(dataset)) == np.isfinite(lon).sum()
            np.testing.assert_array_equal(dataset["lon"], lon)


@pytest.mark.parametrize("foreseen", [0.025, 1.0])
def test_a_file_grows_with_the_positions_in_whatever_order_tracks_begin(tmp_path, foreseen):
    lon = scattered(8000, 400, 10, seed=2)
    needed = 16 * np.isfinite(lon).sum()
    streamed = written(lon, tmp_path / "t.nc", filled=foreseen)
    cf.write_netcdf(written(lon, None), tmp_path / "saved.nc")
    for path in (streamed, tmp_path / "saved.nc"):
        assert path.stat().st_size < 2 * needed < 0.05 * 16 * lon.size
    assert sorted(path.name for path in tmp_path.iterdir()) == ["saved.nc", "t.nc"]
    assert len(pickle.dumps(written(lon, None))) < 2 * needed


def test_trajectories_are_not_written_while_an_ocean_is_read(tmp_path):
    """Two threads in the NetCDF library at once crash it."""
    writer = cf.TrajectoryWriter(np.arange(3), TIME, {}, tmp_path / "t.nc")
    with ThreadPoolExecutor(1) as pool, NETCDF_LOCK:
        writing = pool.submit(writer.write, slice(0, 3), slice(0, 1), {"lon": np.ones((3, 1))})
        assert wait([writing], timeout=0.2).not_done
    with xr.open_dataset(writer.close()) as dataset:
        assert dataset["lon"][:, 0].values.tolist() == [1, 1, 1]
