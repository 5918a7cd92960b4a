"""Grids and trajectories in the CF conventions, and the one way to write them as NetCDF."""

import itertools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from migrata.core import versions
from migrata.io.files import NETCDF_LOCK, NO_ROOM, no_room, replacing
from migrata.io.sparse import CHUNK_SIZE, DENSE, FileArray, SparseArray, chunk_shape

Attributes = Mapping[str, Any]
LON = {"standard_name": "longitude", "units": "degrees_east"}
LAT = {"standard_name": "latitude", "units": "degrees_north"}
_AXES = ("trajectory", "obs")
_BLOCK_SIZE = 2**20  # values read at once
_CHUNK_CACHE = 2**18  # bytes; a chunk is seldom written twice


def trajectories(
    lon: ArrayLike,
    lat: ArrayLike,
    time: ArrayLike,
    variables: Mapping[str, tuple[ArrayLike, Attributes]] | None = None,
    *,
    labels: Mapping[str, ArrayLike] | None = None,
    ids: ArrayLike | None = None,
    synthetic: bool = False,
) -> xr.Dataset:
    """CF trajectories, from positions by (trajectory, obs) with NaN where there is none.

    `time` holds datetime64 in UTC, by obs or by (trajectory, obs). `variables` are (values, attributes) by
    (trajectory, obs), and `labels` have one value for each trajectory, such as its site.
    """
    dataset = _frame(np.arange(len(np.asarray(lon))) if ids is None else ids, time, synthetic)
    dataset = dataset.assign_coords(lon=(_AXES, lon, LON), lat=(_AXES, lat, LAT))
    along = {name: (_AXES, values, dict(attrs)) for name, (values, attrs) in (variables or {}).items()}
    return dataset.assign(along | {name: _label(name, values) for name, values in (labels or {}).items()})


class TrajectoryWriter:
    """Takes trajectories block by block: into a file, or without a `path` into memory.

    `variables` gives the attributes of each one besides `lon` and `lat`; they are stored as float32. Only
    the values take room, and not the NaNs before and after each track. `filled` is the share of values to
    expect in those records in which neighbouring trajectories have any.
    """

    def __init__(
        self,
        ids: np.ndarray,
        time: np.ndarray,
        variables: Mapping[str, Attributes],
        path: Path | None = None,
        *,
        filled: float = 1.0,
        synthetic: bool = False,
    ) -> None:
        self._path = path
        self._deflated = filled < DENSE
        shape = len(ids), len(time)
        kinds = {"lon": "f8", "lat": "f8"} | dict.fromkeys(variables, "f4")
        self._attrs = {"lon": LON, "lat": LAT, **variables}
        self._frame = _frame(ids, time, synthetic)
        self._arrays = {name: SparseArray(shape, kind) for name, kind in kinds.items()}
        self._file = None
        self._in_file: dict[str, FileArray] = {}
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            empty = self._with({name: array.as_data() for name, array in self._arrays.items()})
            with _writing(path):
                self._file = _start_file(empty, path, self._deflated)
            self._in_file = {name: FileArray(self._file[name]) for name in kinds}

    def write(self, rows: slice, records: slice, blocks: Mapping[str, np.ndarray]) -> None:
        """Store a block, by (trajectory, obs), of each variable that is named. Blocks may not overlap."""
        with _writing(self._path):
            for name, block in blocks.items():
                (self._in_file or self._arrays)[name].write(rows.start, records.start, block)

    def close(self, labels: Mapping[str, ArrayLike] | None = None) -> xr.Dataset | Path:
        """Add what is known of each trajectory as a whole, and give the dataset or its file."""
        with _writing(self._path):
            stored = {name: _label(name, one, bool(self._path)) for name, one in (labels or {}).items()}
            if not (self._path and self._file):
                return self._with({name: self._arrays.pop(name).as_data() for name in self._attrs}).assign(
                    stored
                )
            self._file.close()
            if not self._deflated and self._in_file["lon"].values < DENSE * self._in_file["lon"].room:
                _deflate(self._path)
            if stored:
                xr.Dataset(stored).to_netcdf(self._path, "a", engine="netcdf4")
        return self._path

    def discard(self) -> None:
        """After a failure, leave no file that could pass for a whole one."""
        if self._file:
            with NETCDF_LOCK, suppress(OSError, RuntimeError):  # it was closed, or the disk is full
                self._file.close()
        if self._path:
            self._path.unlink(missing_ok=True)

    def _with(self, data: Mapping[str, Any]) -> xr.Dataset:
        along = {name: xr.Variable(_AXES, data[name], dict(attrs)) for name, attrs in self._attrs.items()}
        return self._frame.assign(along).set_coords(["lon", "lat"])


def _blocks(variable: xr.DataArray) -> Iterator[tuple[int, int, np.ndarray]]:
    """A variable by (trajectory, obs) in blocks that fit in memory, each after its first row and record."""
    rows, records = variable.shape
    at_once = _BLOCK_SIZE // chunk_shape((rows, records))[0]
    for top, left in itertools.product(range(0, rows, CHUNK_SIZE), range(0, records, at_once)):
        yield top, left, variable[top : top + CHUNK_SIZE, left : left + at_once].to_numpy()


def positions(dataset: xr.Dataset) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
    """The rows, records, longitudes and latitudes of some trajectories' positions, a block at a time."""
    for (top, left, lon), (_, _, lat) in zip(_blocks(dataset["lon"]), _blocks(dataset["lat"]), strict=True):
        rows, records = np.nonzero(np.isfinite(lon) & np.isfinite(lat))
        yield top + rows, left + records, lon[rows, records], lat[rows, records]


def rows_of(variable: xr.DataArray, rows: np.ndarray) -> np.ndarray:
    """Some rows of a variable by (trajectory, obs). Picking them in xarray would unpack it for each."""
    found = np.empty((len(rows), variable.shape[1]), variable.dtype)
    for top, left, block in _blocks(variable):
        here = (rows >= top) & (rows < top + len(block))
        found[here, left : left + block.shape[1]] = block[rows[here] - top]
    return found


def _along_tracks(dataset: xr.Dataset) -> list[str]:
    return [
        str(name) for name, one in dataset.variables.items() if one.dims == _AXES and one.dtype.kind == "f"
    ]


def _start_file(dataset: xr.Dataset, path: Path, deflated: bool) -> netCDF4.Dataset:
    """Write all but the values along the tracks, and give the file, open to take their chunks.

    Deflating takes the room of the NaNs away, but takes twenty times as long as writing.
    """
    names = _along_tracks(dataset)
    _stamped(dataset.drop_vars(names), versions.TRAJECTORIES).to_netcdf(path, engine="netcdf4")
    coordinates = " ".join(sorted(map(str, dataset.coords.keys() - dataset.sizes.keys())))
    file = netCDF4.Dataset(path, "a")
    file.setncattr("coordinates", coordinates)
    for name in names:
        variable = dataset.variables[name]
        stored = file.createVariable(
            name,
            variable.dtype,
            _AXES,
            "zlib" if deflated else None,
            complevel=1,
            shuffle=False,
            chunksizes=chunk_shape((dataset.sizes["trajectory"], dataset.sizes["obs"])),
            fill_value=np.nan,
            chunk_cache=_CHUNK_CACHE,
        )
        stored.setncatts(variable.attrs | ({} if name in dataset.coords else {"coordinates": coordinates}))
        stored.set_auto_maskandscale(False)
    return file


def _write_trajectories(dataset: xr.Dataset, path: Path) -> None:
    values = sum(int(np.isfinite(block).sum()) for _, _, block in _blocks(dataset["lon"]))
    with _start_file(dataset, path, values < DENSE * dataset["lon"].size) as file:
        for name in _along_tracks(dataset):
            array = FileArray(file[name])
            for top, left, block in _blocks(dataset[name]):
                array.write(top, left, block)


def _deflate(path: Path) -> None:
    """Write trajectories anew, where so many ended early that the file is mostly NaNs."""
    with replacing(path) as new, xr.open_dataset(path, cache=False) as dataset:
        _write_trajectories(dataset, new)


def _frame(ids: ArrayLike, time: ArrayLike, synthetic: bool) -> xr.Dataset:
    time = np.asarray(time)
    coords = {
        "trajectory": ("trajectory", ids, {"cf_role": "trajectory_id"}),
        "time": (_AXES[-time.ndim :], time, {"standard_name": "time"}),
    }
    if time.ndim == 1:
        # Shared times are also the axis's own coordinate, by which other tools select and interpolate.
        coords["obs"] = coords["time"]
    return xr.Dataset(coords=coords, attrs={"featureType": "trajectory"} | _marks(synthetic))


def _label(name: str, values: Any, encoded: bool = False) -> xr.Variable:
    """Text is stored as characters, which NetCDF writes a hundred times faster than strings."""
    attrs = {"long_name": name.replace("_", " ")}
    values = pd.Series(values)
    if values.dtype.kind in "biufMm":
        return xr.Variable("trajectory", values.to_numpy(), attrs)
    codes, distinct = pd.factorize(values)
    texts = [*map(str, distinct), ""]
    if encoded:
        return xr.Variable(
            "trajectory", np.char.encode(texts, "utf-8")[codes], attrs | {"_Encoding": "utf-8"}
        )
    return xr.Variable("trajectory", np.array(texts, object)[codes], attrs, {"dtype": "S1"})


def grid(
    x: ArrayLike,
    y: ArrayLike,
    variables: Mapping[str, tuple[Any, ...]] | None = None,
    *,
    crs: Any = None,
    synthetic: bool = False,
) -> xr.Dataset:
    """A CF grid that GDAL places rightly, from the centres of its cells.

    `x` and `y` are axes of longitude and latitude, or axes in a pyproj `crs`, or 2-D lon and lat.
    Each variable is (values, attributes) or (leading dimensions, values, attributes), with rows along `y`.
    """
    x, y = np.asarray(x), np.asarray(y)
    dims = ("lat", "lon") if crs is None and x.ndim == 1 else ("y", "x")
    coords: dict[str, Any]
    if crs is None:
        coords = {"lon": (dims[-x.ndim :], x, LON), "lat": (dims[: y.ndim], y, LAT)}
    else:
        axes = {axis.get("axis"): axis for axis in crs.cs_to_cf()}
        coords = {"x": ("x", x, axes["X"]), "y": ("y", y, axes["Y"])}
    dataset = xr.Dataset(
        {} if crs is None else {"crs": ((), np.int32(0), crs.to_cf())}, coords, _marks(synthetic)
    )
    for name, (*leading, values, attrs) in (variables or {}).items():
        dataset[name] = (*(leading[0] if leading else ()), *dims), values, dict(attrs)
    return dataset


def write_netcdf(dataset: xr.Dataset, path: Path, synthetic: bool = False) -> None:
    """Write a dataset with its conventions and format version, and with what a GIS needs to place a grid."""
    dataset = dataset.assign_attrs(_marks(synthetic))
    with _writing(path):
        if dataset.attrs.get("featureType") == "trajectory":
            _write_trajectories(dataset, path)
        else:
            _with_grid_mapping(_stamped(dataset, versions.GRID)).to_netcdf(path, engine="netcdf4")


def _stamped(dataset: xr.Dataset, layout: versions.Format) -> xr.Dataset:
    dataset = dataset.copy().assign_attrs({"Conventions": "CF-1.10", **dataset.attrs, **layout.stamp})
    for name in dataset.indexes:
        if dataset[name].dtype.kind == "f":
            dataset[name].encoding["_FillValue"] = None
    return dataset


def _with_grid_mapping(dataset: xr.Dataset) -> xr.Dataset:
    """Without one, GDAL takes even axes of longitude and latitude to be of no known Earth."""
    axes = {dataset[name].attrs.get("standard_name"): name for name in dataset.indexes}
    x = axes.get("longitude") or axes.get("projection_x_coordinate")
    y = axes.get("latitude") or axes.get("projection_y_coordinate")
    if "crs" not in dataset.variables:
        if "longitude" not in axes or "latitude" not in axes:
            return dataset
        import pyproj

        dataset["crs"] = (), np.int32(0), pyproj.CRS.from_epsg(4326).to_cf()
    for variable in dataset.data_vars.values():
        if variable.dims[-2:] == (y, x) and "grid_mapping" not in variable.encoding:
            variable.attrs.setdefault("grid_mapping", "crs")
    return dataset


def _marks(synthetic: bool) -> dict[str, str]:
    return {"synthetic": "true"} if synthetic else {}


@contextmanager
def _writing(path: Path | None) -> Iterator[None]:
    """The NetCDF library reports a full disk only as an "HDF error"."""
    try:
        with NETCDF_LOCK:
            yield
    except (RuntimeError, OSError) as error:
        if isinstance(error, OSError) and error.errno not in NO_ROOM:
            raise
        raise no_room(path) from None
