"""The regular longitude-latitude grid on which every map lies, and its GeoTIFF form."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import rasterio
import xarray as xr
from numpy.typing import ArrayLike
from rasterio.vrt import WarpedVRT

from migrata.core import versions
from migrata.core.errors import InputError
from migrata.core.geometry import EARTH_RADIUS
from migrata.core.inputs import note_reading
from migrata.io import cf

MAX_CELLS = 25_000_000
INTERPOLATED = {"sd_of": "one sample"}  # marks an isoscape whose sd holds all the scatter


@dataclass(frozen=True)
class Raster:
    """Cells in degrees from a south-west corner. Rows run north, and longitude may pass 180."""

    west: float
    south: float
    width: float
    height: float
    shape: tuple[int, int]

    @classmethod
    def of(cls, dataset: xr.Dataset) -> Self:
        """The grid of a dataset made by `dataset`."""
        (west, east), (south, north) = (dataset[f"{axis}_bounds"].values[0] for axis in ("lon", "lat"))
        return cls(west, south, east - west, north - south, (dataset.sizes["lat"], dataset.sizes["lon"]))

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def lon(self) -> np.ndarray:
        return self.west + self.width * (np.arange(self.shape[1]) + 0.5)

    @property
    def lat(self) -> np.ndarray:
        return self.south + self.height * (np.arange(self.shape[0]) + 0.5)

    @property
    def area(self) -> np.ndarray:
        """Each cell's area in km2."""
        edges = np.radians(np.clip(self.south + self.height * np.arange(self.shape[0] + 1), -90, 90))
        rows = np.diff(np.sin(edges)) * np.radians(self.width) * (EARTH_RADIUS / 1000) ** 2
        return np.broadcast_to(rows[:, None], self.shape)

    def centres(self) -> list[np.ndarray]:
        """Longitude and latitude of every cell."""
        return list(np.meshgrid(self.lon, self.lat))

    def cell(self, lon: ArrayLike, lat: ArrayLike) -> np.ndarray:
        """The flat index of the cell that holds each position, or -1."""
        column = np.floor((np.asarray(lon, float) - self.west) % 360 / self.width)
        row = np.floor((np.asarray(lat, float) - self.south) / self.height)
        inside = (column < self.shape[1]) & (row >= 0) & (row < self.shape[0])
        return np.where(inside, row * self.shape[1] + column, -1).astype(int)

    def sample(self, values: np.ndarray, lon: ArrayLike, lat: ArrayLike) -> np.ndarray:
        """Values on this grid at some positions, NaN beyond it. Leading axes are kept."""
        cell = self.cell(lon, lat)
        return np.where(cell >= 0, values.reshape(*values.shape[:-2], -1)[..., cell], np.nan)

    def averaged(self, values: np.ndarray, onto: "Raster") -> np.ndarray:
        """Values on another grid: the mean of the cells that each holds, or else the value at its centre."""
        cell = onto.cell(*self.centres()).ravel() + 1
        total, area = (
            np.bincount(cell, part.ravel(), onto.size + 1)[1:] for part in (values * self.area, self.area)
        )
        at_centre = np.nan_to_num(self.sample(values, *onto.centres()))
        if self.width * self.height * 2 > onto.width * onto.height:
            return at_centre
        return np.divide(total, area, out=at_centre.ravel(), where=area > 0).reshape(onto.shape)

    def dataset(self, **labels: Sequence[str]) -> xr.Dataset:
        """An empty CF dataset on this grid, with any axes of labels."""
        dataset = cf.grid(self.lon, self.lat)
        dataset.coords.update({name: np.array(texts, object) for name, texts in labels.items()})
        for axis, centres, step in (("lat", self.lat, self.height), ("lon", self.lon, self.width)):
            bounds = dataset[axis].attrs["bounds"] = f"{axis}_bounds"
            edges = centres[:, None] + [-step / 2, step / 2]
            dataset.coords[bounds] = xr.Variable((axis, "side"), edges, encoding={"_FillValue": None})
        return dataset

    @contextmanager
    def geotiff(
        self, path: Path, names: Sequence[str], synthetic: bool = False, tags: Mapping[str, str] | None = None
    ) -> Iterator[Any]:
        """A function that writes one band of a GeoTIFF, given its number from 0 and its values."""
        north = self.south + self.height * self.shape[0]
        layout = {"height": self.shape[0], "width": self.shape[1], "count": len(names), "interleave": "band"}
        place = {
            "crs": "EPSG:4326",
            "transform": rasterio.Affine(self.width, 0, self.west, 0, -self.height, north),
        }
        storage = {
            "dtype": "float32",
            "nodata": np.nan,
            "compress": "deflate",
            "zlevel": 1,
            "bigtiff": "if_safer",
        }
        with (
            rasterio.Env(GDAL_CACHEMAX=64),
            rasterio.open(path, "w", "GTiff", **layout, **place, **storage) as file,
        ):
            file.descriptions = tuple(names)
            file.update_tags(**versions.GRID.stamp, **(tags or {}), synthetic=str(synthetic).lower())
            yield lambda band, values: file.write(values[::-1].astype(np.float32), band + 1)

    def write_geotiff(
        self,
        path: Path,
        bands: dict[str, np.ndarray],
        synthetic: bool = False,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        with self.geotiff(path, list(bands), synthetic, tags) as write:
            for band, values in enumerate(bands.values()):
                write(band, values)


def read_geotiff(path: Path) -> tuple[Raster, np.ndarray, list[str], dict[str, str]]:
    """The grid, the bands as (band, lat, lon) with NaN for no data, their names, and the file's tags.

    A projected or rotated file is resampled to longitude and latitude, by nearest cell.
    """
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            note_reading(path)
            file = rasterio.open(path, driver="GTiff")
        with file:
            if file.crs is None:
                raise InputError(f"{path} has no coordinate system. Assign one in a GIS, and save it again.")
            if file.count > 2:
                raise InputError(
                    f"{path} has {file.count} bands. An isoscape has its mean in the first, and may have one "
                    "standard deviation in the second. Save those alone."
                )
            if file.width * file.height > MAX_CELLS:
                raise InputError(f"{path} is over the limit of {MAX_CELLS:,} cells. Crop or coarsen it.")
            place = file.transform
            if file.crs.is_geographic and place.b == place.d == 0 and place.a > 0:
                bands = file.read(masked=True).astype(float).filled(np.nan)
            else:
                with WarpedVRT(file, crs="EPSG:4326", dtype="float64", nodata=np.nan) as warped:
                    bands = warped.read()
                    place = warped.transform
            bands = bands * np.array(file.scales)[:, None, None] + np.array(file.offsets)[:, None, None]
            tags = file.tags()
            names = [
                text or file.tags(band).get("long_name") or file.tags(band).get("NETCDF_VARNAME", "")
                for band, text in enumerate(file.descriptions, start=1)
            ]
    except rasterio.errors.RasterioError as error:
        raise InputError(f"{path} cannot be read as a GeoTIFF: {error}. Check the file.") from None
    _, rows, columns = bands.shape
    south = min(place.f, place.f + place.e * rows)
    west = place.c - 360 * (place.c >= 180)
    return (
        Raster(west, south, place.a, abs(place.e), (rows, columns)),
        bands[:, :: int(np.sign(place.e))],
        names,
        tags,
    )
