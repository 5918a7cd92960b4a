"""The cells in which an interpolated isoscape is drawn."""

import numpy as np
import shapely

from migrata.core import geometry
from migrata.core.errors import InputError, option
from migrata.origin.interpolation.kriging import Samples
from migrata.origin.interpolation.settings import InterpolationSettings
from migrata.origin.isoscapes.outlines import contains
from migrata.origin.isoscapes.raster import Raster
from migrata.origin.notes import Notes
from migrata.report import land

MAX_CELLS = 2_000_000
_USUAL_CELLS = 20_000
_ROUND_CELLS = np.outer(10.0 ** np.arange(-4, 2), [1, 2.5, 5]).ravel()
_MARGIN = 0.1  # of the samples' extent, on each side
_NEARLY_ALL = 0.8  # of the sites; the rest may be on islands or in estuaries that the coastline lacks


def cells_to_map(
    samples: Samples, settings: InterpolationSettings, notes: Notes
) -> tuple[Raster, np.ndarray]:
    """The grid, and a mask of its cells that are in the range and on the chosen surface."""
    shape = settings.range.shape() if settings.range else _around(samples)
    west, south, east, north = shape.bounds
    wanted = np.sqrt((east - west) * (north - south) / _USUAL_CELLS)
    cell = settings.cell or float(_ROUND_CELLS[np.abs(np.log(_ROUND_CELLS / wanted)).argmin()])
    west, south = np.floor(np.array([west, south]) / cell + 1e-9) * cell
    rows, columns = (
        np.ceil(np.array([north - south, min(east - west, 360)]) / cell - 1e-9).astype(int).tolist()
    )
    if rows * columns > MAX_CELLS:
        raise InputError(f"The map is over the limit of {MAX_CELLS:,} cells. Raise {option('cell')}.")
    raster = Raster(west, south, cell, cell, (rows, columns))
    inside = contains(shape, *raster.centres())
    if settings.surface == "both" or (settings.surface is None and (settings.range or settings.synthetic)):
        return raster, inside

    detail = cell * np.radians(geometry.EARTH_RADIUS) / 1000 / 10  # a tenth of a cell, in km
    rings = land.shores(west, south, west + columns * cell, south + rows * cell, detail)
    ground = shapely.union_all(
        [shapely.Polygon(ring).buffer(0) for level, ring in rings if level == land.LAND]
    )
    if ground.is_empty:
        on_land = np.zeros(raster.shape, bool)
        share = 0.0
    else:
        on_land = contains(ground, *raster.centres())
        share = samples.by_site(contains(ground, samples.lon, samples.lat)).mean()
    surface = settings.surface or (
        "land" if share >= _NEARLY_ALL else "sea" if share <= 1 - _NEARLY_ALL else None
    )
    if surface is None:
        return raster, inside
    if settings.surface is None:
        notes.append(
            f"Only the {surface} is mapped, as the samples are there. {option('surface', 'both')} maps all."
        )
    sampled = np.isin(np.arange(raster.size), raster.cell(samples.lon, samples.lat)).reshape(raster.shape)
    return raster, inside & (sampled | (on_land == (surface == "land")))


def _around(samples: Samples) -> shapely.Geometry:
    """A box that leaves out the widest stretch of longitude without a sample."""
    lon = np.unique(geometry.wrap_longitude(samples.lon))
    gaps = np.diff(lon, prepend=lon[-1] - 360)
    west = lon[gaps.argmax()]
    width = 360 - gaps.max()
    margin = _MARGIN * max(width, np.ptp(samples.lat))
    beside = min(margin, gaps.max() / 2)
    south = max(samples.lat.min() - margin, -90)
    return shapely.box(west - beside, south, west + width + beside, min(samples.lat.max() + margin, 90))
