"""Routes as GeoJSON or GeoPackage."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
import xarray as xr

from migrata.core.memory import check_memory
from migrata.io import cf

DRIVERS = {".geojson": "GeoJSON", ".gpkg": "GPKG"}
_BYTES_A_POINT = 180.0  # in the arrays, the shapes and the file together


def _points(trajectories: xr.Dataset, fish: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, longitude and latitude of each fish's release, records and end, in that order."""
    everyone = np.arange(len(fish))
    parts = [(everyone, fish["start_lon"].to_numpy(), fish["start_lat"].to_numpy())]
    parts += [(rows, lon, lat) for rows, _, lon, lat in cf.positions(trajectories)]
    parts.append((everyone, fish["lon"].to_numpy(), fish["lat"].to_numpy()))
    size = _BYTES_A_POINT * sum(len(rows) for rows, _, _ in parts)
    check_memory(size, "The lines", "Export a run with fewer fish or records.")
    rows, lon, lat = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(rows, kind="stable")
    order = order[np.isfinite(lon[order])]
    return rows[order], lon[order], lat[order]


def write_lines(trajectories: xr.Dataset, fish: pd.DataFrame, path: Path, driver: str) -> None:
    import pyogrio.raw

    rows, lon, lat = _points(trajectories, fish)
    lines = shapely.linestrings(lon, lat, indices=rows)
    lines = shapely.remove_repeated_points(lines, 1e-7)
    shapes = shapely.multilinestrings(lines, indices=np.arange(len(lines)))
    west, _, east, _ = shapely.bounds(lines).T
    for row in np.flatnonzero(east - west > 180):
        shapes[row] = _cut_at_date_line(lines[row])
    fields = fish.assign(synthetic=True) if "synthetic" in trajectories.attrs else fish
    fields = fields.assign(released=fields["released"].dt.strftime("%Y-%m-%dT%H:%M:%SZ"))
    columns = [
        column.to_numpy()
        if column.dtype.kind in "biuf"
        else column.astype(object).where(column.notna(), None).to_numpy()
        for _, column in fields.items()
    ]
    # Into memory first, since GDAL does not always notice that a disk is full.
    written = io.BytesIO()
    pyogrio.raw.write(
        written,
        shapely.to_wkb(shapes),
        columns,
        list(fields),
        layer="routes",
        driver=driver,
        geometry_type="MultiLineString",
        crs="EPSG:4326",
        layer_options={"AUTODETECT_JSON_STRINGS": "NO"} if driver == "GeoJSON" else {},  # "[1]" is a name
    )
    path.write_bytes(written.getbuffer())


def _cut_at_date_line(line: shapely.LineString) -> shapely.MultiLineString:
    """Or a GIS would draw the crossing the long way round."""
    lon, lat = shapely.get_coordinates(line).T
    lon = np.unwrap(lon, period=360)
    laps = range(round(lon.min() / 360), round(lon.max() / 360) + 1)
    pieces = [
        shapely.clip_by_rect(shapely.linestrings(lon - 360 * lap, lat), -180, -91, 180, 91) for lap in laps
    ]
    return shapely.multilinestrings(shapely.get_parts(pieces))
