"""An ocean's fields on a map's grid: means over a growing season, and each cell's share of shelf."""

from collections.abc import Sequence

import numpy as np
import shapely

from migrata.core.errors import InputError, counted, listing
from migrata.core.geometry import EARTH_RADIUS, centre, wrap_longitude
from migrata.ocean import Ocean
from migrata.origin.isoscapes.raster import MAX_CELLS, Raster
from migrata.origin.notes import Notes

_KM_PER_DEGREE = np.radians(EARTH_RADIUS) / 1000


def raster_for(ocean: Ocean, ranges: Sequence[shapely.Geometry]) -> Raster:
    """A grid over the ranges, or over the whole ocean without any.

    It has the ocean's own cells where those are even in longitude and latitude, and else cells of their size.
    """
    grid = ocean.domain
    if grid.kind == "regular":
        lon = grid.to_lonlat(np.arange(grid.shape[1]), 0)[0]
        lat = grid.to_lonlat(0, np.arange(grid.shape[0]))[1]
        lon = np.unwrap(lon, period=360)
        width, height = (float(np.median(np.diff(axis))) if len(axis) > 1 else 1.0 for axis in (lon, lat))
    else:
        middle, middle_lat = centre(grid.lon, grid.lat)
        lon = middle + wrap_longitude(grid.lon - middle)
        lat = grid.lat
        height = float(np.sqrt(np.nanmedian(grid.cell_area))) / 1000 / _KM_PER_DEGREE
        width = height / (1 if grid.periodic else max(np.cos(np.radians(middle_lat)), 0.1))
    lon, lat = (
        np.nanmin(axis) + step * np.arange(round((np.nanmax(axis) - np.nanmin(axis)) / step) + 1)
        for axis, step in ((lon, width), (lat, height))
    )
    bounds = shapely.bounds(ranges) if ranges else np.array([[-180, -90, 180, 90]])
    if len(lon) * width > 360 - width / 2:  # round the Earth: put the seam opposite the ranges
        middle = centre(bounds[:, [0, 2]].mean(axis=1), np.zeros(len(bounds)))[0]
        lon = np.sort(middle + (lon[: round(360 / width)] - middle + 180) % 360 - 180)
    west, south, east, north = (
        bounds.T[:, :, None] + 2 * np.array([-width, -height, width, height])[:, None, None]
    )
    columns = np.flatnonzero(((lon - west) % 360 <= east - west).any(axis=0))
    rows = np.flatnonzero(((lat >= south) & (lat <= north)).any(axis=0))
    if not (len(columns) and len(rows)):
        raise InputError("The ocean files do not reach any group's range. Check the ranges' lon and lat.")
    shape = (int(np.ptp(rows)) + 1, int(np.ptp(columns)) + 1)
    if shape[0] * shape[1] > MAX_CELLS:
        raise InputError(f"The isoscape would be over the limit of {MAX_CELLS:,} cells. Give smaller ranges.")
    corner = float(wrap_longitude(lon[columns[0]])) - width / 2, float(lat[rows[0]]) - height / 2
    return Raster(*corner, width, height, shape)


class SeasonalField:
    """One field of an ocean, at the node nearest to each cell."""

    def __init__(self, ocean: Ocean, name: str, raster: Raster, notes: Notes) -> None:
        ocean.require(name)
        self._ocean = ocean
        self._name = name
        self._notes = notes
        self._cells = ocean.domain.cell_of(*raster.centres())
        self._last: tuple[object, np.ndarray] = (None, np.empty(0))
        self.years: list[int] = [] if ocean.years is None else np.unique(ocean.years).tolist()
        if ocean.months is None:
            notes.append(f"The {name} has no time axis, so it stands for every season and year.")
        elif not self.years:
            notes.append(f"The {name} is a climatology, so it is the same in every year.")

    def lacks(self, months: Sequence[int], year: int | None) -> list[str]:
        """The months of a season that have no record."""
        found = self._records(months, year)
        return [label for label, records in found.items() if not len(records)]

    def mean(self, months: Sequence[int], year: int | None) -> np.ndarray:
        """The mean of the monthly means. A cell is missing if any record lacks it."""
        if lacking := self.lacks(months, year):
            raise InputError(
                f"The ocean files have no {self._name} for {listing(lacking)}. Add those files, or change "
                "the years or months."
            )
        found = self._records(months, year)
        key = [records.tolist() for records in found.values()]
        if key != self._last[0]:  # a climatology gives the same records for every year
            for label, records in found.items():
                self._note_gaps(label, records)
            monthly = [sum(map(self._read, records)) / len(records) for records in found.values()]
            self._last = key, np.mean(monthly, axis=0)
        return self._last[1]

    def _read(self, record: int) -> np.ndarray:
        values = self._ocean.read(self._name, int(record)).ravel()[self._cells]
        return np.where(self._cells >= 0, values, np.nan).astype(float)

    def _records(self, months: Sequence[int], year: int | None) -> dict[str, np.ndarray]:
        if self._ocean.months is None:
            return {"any month": np.zeros(1, int)}
        in_month = {month: np.asarray(self._ocean.months) == month for month in months}
        if year is None or not self.years:
            return {f"month {month}": np.flatnonzero(found) for month, found in in_month.items()}
        years = {month: year + (month < months[0]) for month in months}  # a season may pass New Year
        return {
            f"{years[month]}-{month:02}": np.flatnonzero(
                found & (np.asarray(self._ocean.years) == years[month])
            )
            for month, found in in_month.items()
        }

    def _note_gaps(self, label: str, records: np.ndarray) -> None:
        times = self._ocean.times
        if times is None or len(times) < 2:
            return
        step = np.median(np.diff([time.timestamp() for time in times])) / 86400
        # Days: well short of a month, the shortest season.
        if step * len(records) < 20:
            days = counted(max(round(step * len(records)), 1), "day")
            self._notes.append(f"The {self._name} for {label} covers only about {days}.")


def shelf_share(bathymetry: Ocean, raster: Raster, max_depth: float) -> np.ndarray:
    """The share of each cell that is sea no deeper than `max_depth` metres. NaN beyond the bathymetry."""
    bathymetry.require("floor")
    floor = bathymetry.read("floor", 0)
    shallow = (floor > 0) & (floor <= max_depth)
    fineness = np.sqrt(np.median(raster.area) * 1e6 / np.nanmedian(bathymetry.domain.cell_area))
    across = int(np.clip(np.ceil(2 * fineness), 2, 30))
    offsets = (np.arange(across) + 0.5) / across - 0.5
    lon, lat = raster.centres()
    shelf, covered = np.zeros(raster.shape), np.zeros(raster.shape)
    for east in offsets:
        for north in offsets:
            cells = bathymetry.domain.cell_of(lon + east * raster.width, lat + north * raster.height)
            shelf += shallow.ravel()[cells] & (cells >= 0)
            covered += cells >= 0
    return shelf / np.where(covered > 0, covered, np.nan)
