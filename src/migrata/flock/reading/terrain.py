"""A terrain model in any coordinate system, as the direction of the contour in each cell of a grid."""

import warnings
from pathlib import Path

import numpy as np
import pyproj

from migrata.core.errors import InputError
from migrata.core.inputs import note_reading
from migrata.flock.model.rules import Landscape
from migrata.tracks.arena import Arena

LANDING, LANDING_SECONDS = 100.0, 10.0  # metres from the loft, or seconds of travel if that is nearer
MARGIN = 5000.0  # metres of terrain kept around the tracks
MAX_CELLS_ACROSS = 2000
FLAT = 0.005  # a gentler slope has no contour to follow


def landing_distance(speed: float) -> float:
    """How near the loft a flight ends, in metres, for animals that travel at `speed` m/s."""
    return min(LANDING, LANDING_SECONDS * speed)


def world_with(
    terrain: Path | None, projection: pyproj.Proj, loft: np.ndarray, xy: np.ndarray, speed: float
) -> Landscape:
    """The loft, and the contours around it and around the points `xy`, all in `projection`."""
    if terrain and isinstance(projection, Arena):
        raise InputError("an arena has no place on a map of the terrain. Leave it out.", terrain)
    world = Landscape(float(loft[0]), float(loft[1]), float(landing_distance(speed)))
    if terrain is None:
        return world
    points = np.vstack([xy, loft])
    low = np.nanmin(points, axis=0) - MARGIN
    high = np.nanmax(points, axis=0) + MARGIN
    heights, cell = _heights(terrain, projection, low, high)
    rise_north, rise_east = np.gradient(heights, cell)
    steep = np.hypot(rise_east, rise_north) >= FLAT
    contours = np.where(steep[..., None], np.stack([-rise_north, rise_east], axis=-1), 0).astype(np.float32)
    column, row = ((xy[np.isfinite(xy[:, 0])] - low) / cell).astype(int).T
    if np.isnan(heights[row, column]).all():
        raise InputError(
            f"{terrain} has no heights under the birds. Use a terrain model of their area, or none."
        )
    return world._replace(contours=contours, west=float(low[0]), south=float(low[1]), cell=cell)


def _heights(
    path: Path, projection: pyproj.Proj, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, float]:
    """Heights on square cells as fine as the file's, with rows running north, and the side of a cell."""
    import rasterio
    from rasterio.enums import Resampling
    from rasterio.vrt import WarpedVRT
    from rasterio.warp import calculate_default_transform

    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path.")
    note_reading(path)
    try:
        with warnings.catch_warnings(action="ignore"), rasterio.open(path, driver="GTiff") as source:
            if source.crs is None:
                raise InputError(f"{path} states no coordinate system. Assign one, as with gdal_edit -a_srs.")
            crs = projection.crs.to_wkt()
            native = calculate_default_transform(
                source.crs, crs, source.width, source.height, *source.bounds
            )[0].a
            cell = float(np.clip(native, (high - low).max() / MAX_CELLS_ACROSS, MARGIN / 4))
            width, height = np.ceil((high - low) / cell).astype(int)
            corner = rasterio.Affine(cell, 0, low[0], 0, -cell, low[1] + height * cell)
            grid = {"crs": crs, "transform": corner, "width": width, "height": height}
            with WarpedVRT(
                source, resampling=Resampling.bilinear, dtype="float32", nodata=np.nan, **grid
            ) as warped:
                return warped.read(1)[::-1] * source.scales[0], cell
    except rasterio.errors.RasterioError as error:
        raise InputError(f"{path} cannot be read as a GeoTIFF: {error}") from None
