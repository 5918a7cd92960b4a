"""Tracking files that are not plain tables: GPX, CF trajectories, and the pigeon files of Nagy et al."""

import gzip
import re
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyproj

from migrata.core import geometry
from migrata.core.errors import InputError
from migrata.io.tables.reading import decoded, file_bytes
from migrata.tracks.table import epoch_seconds

MAX_GPX_BYTES = 100_000_000
MAX_TRAJECTORY_POINTS = 50_000_000
_DEFAULTS = {"flight": "", "dated": True, "measured": True, "flagged": False, "synthetic": False}
_ORIGIN = re.compile(r"local Cartesian.*?([NS])(\d+) ([\d.]+) ([EW])(\d+) ([\d.]+)")


def _opened(path: Path) -> IO[bytes] | gzip.GzipFile:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def read_gpx(path: Path, unnamed: str, encoding: str | None) -> pd.DataFrame:
    """Each track is an animal. Waypoints and routes are not fixes."""
    import gpxpy
    import gpxpy.gpx

    text = decoded(file_bytes(path, MAX_GPX_BYTES), path, encoding)
    try:
        tracks = gpxpy.parse(text).tracks
    except (gpxpy.gpx.GPXException, ValueError) as error:
        raise InputError(f"{path} cannot be read as GPX: {error}. Export it again, or as CSV.") from None
    names = [track.name or unnamed for track in tracks]
    rows = [
        (
            name if names.count(name) == 1 else f"{name} {number}",
            point.time,
            point.longitude,
            point.latitude,
            point.type_of_gpx_fix,
        )
        for number, (name, track) in enumerate(zip(names, tracks, strict=True), start=1)
        for segment in track.segments
        for point in segment.points
    ]
    if not rows:
        raise InputError(f"{path} has no track points. Export the track, not waypoints or a route.")
    frame = pd.DataFrame(rows, columns=["animal", "time", "lon", "lat", "fix"])
    _check_degrees(path, frame["lon"].to_numpy(), frame["lat"].to_numpy())
    seconds = epoch_seconds(pd.to_datetime(frame.pop("time"), utc=True))
    failed = (frame.pop("fix") == "none") | ((frame["lon"] == 0) & (frame["lat"] == 0))
    frame = frame.assign(lon=geometry.wrap_longitude(frame["lon"].mask(failed)), seconds=seconds, **_DEFAULTS)
    return frame.astype({"animal": "category"})


def _check_degrees(path: Path, lon: np.ndarray, lat: np.ndarray) -> None:
    wrong = (np.abs(lat) > 90) | (np.abs(lon) > 360)
    if wrong.any():
        at = wrong.argmax()
        raise InputError(
            f"{path}: longitude {lon[at]:g}, latitude {lat[at]:g} is no place on Earth. Correct it."
        )


def read_trajectories(path: Path) -> pd.DataFrame:
    """CF trajectories as (trajectory, obs) arrays. Padding before and after a track is not a row."""
    import xarray as xr

    from migrata.io import cf

    try:
        dataset = xr.open_dataset(path, engine="netcdf4", decode_timedelta=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as NetCDF: {error}.") from None
    with dataset:
        variables = dataset.variables
        ids = [
            variable for variable in variables.values() if variable.attrs.get("cf_role") == "trajectory_id"
        ]
        if not ids or not {"lon", "lat", "time"} <= set(variables) or variables["lon"].ndim != 2:
            raise InputError(
                f"{path} does not hold CF trajectories. It needs lon and lat by (trajectory, obs), time, "
                "and a variable with cf_role 'trajectory_id'."
            )
        found = []
        for block in cf.positions(dataset[["lon", "lat"]].transpose(ids[0].dims[0], ...)):
            found.append(block)
            if sum(len(part[0]) for part in found) > MAX_TRAJECTORY_POINTS:
                raise InputError(f"{path} is over the limit of {MAX_TRAJECTORY_POINTS:,} positions. Thin it.")
        shape = variables["lon"].transpose(ids[0].dims[0], ...).shape
        times = variables["time"].transpose(ids[0].dims[0], ..., missing_dims="ignore").to_numpy()
        names = ids[0].to_numpy().astype(str)
        synthetic = str(dataset.attrs.get("synthetic", "")).lower() not in ("", "0", "false", "no")
    seconds, dated = _cf_seconds(path, times)
    if len(set(names)) < len(names):
        raise InputError(f"{path}: two trajectories have the same id. Give each its own.")
    rows, records, lon, lat = _without_padding(len(names), *map(np.concatenate, zip(*found, strict=True)))
    _check_degrees(path, lon, lat)
    frame = {
        "animal": pd.Categorical.from_codes(rows, names),
        "seconds": np.broadcast_to(seconds, shape)[rows, records],
        "lon": geometry.wrap_longitude(lon),
        "lat": lat,
    }
    return pd.DataFrame(frame | _DEFAULTS | {"dated": dated, "synthetic": synthetic}, copy=False)


def _without_padding(
    count: int, rows: np.ndarray, records: np.ndarray, lon: np.ndarray, lat: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The same from each track's first position to its last, in order, with NaN for those missed between."""
    first = np.full(count, records.max(initial=0) + 1)
    last = np.full(count, -1)
    np.minimum.at(first, rows, records)
    np.maximum.at(last, rows, records)
    lengths = np.maximum(last + 1 - first, 0)
    shifts = np.cumsum(lengths) - lengths - first
    places = np.full((2, lengths.sum()), np.nan)
    places[:, shifts[rows] + records] = lon, lat
    every = np.repeat(np.arange(count), lengths)
    return every, np.arange(len(every)) - shifts[every], places[0], places[1]


def _cf_seconds(path: Path, times: np.ndarray) -> tuple[np.ndarray, bool]:
    if times.dtype.kind == "M":
        return (times - np.datetime64(0, "s")) / np.timedelta64(1, "s"), True
    if times.dtype.kind != "O":
        raise InputError(f"{path}: time has no CF units. Give it some, such as 'seconds since 2016-01-01'.")
    # A model calendar, such as one without leap days: its intervals are right, but its dates are not UTC.
    first = min(time for time in times.flat if hasattr(time, "calendar"))
    elapsed = [(time - first).total_seconds() if hasattr(time, "calendar") else np.nan for time in times.flat]
    return np.reshape(elapsed, times.shape), False


def stated_in_comments(path: Path) -> dict[str, str]:
    """The `crs`, `animal` and `flight` in the comments of a file from Nagy et al. (2010), if it is one."""
    with _opened(path) as stream:
        head = stream.read(4000).decode("latin-1")
    origin = _ORIGIN.search(head)
    if not origin:
        return {}
    lat, lon = (
        (int(degrees) + float(minutes) / 60) * (-1 if side in "SW" else 1)
        for side, degrees, minutes in (origin.groups()[:3], origin.groups()[3:])
    )
    # Their flat Earth: a plate carree whose two scales are those of WGS84 at the origin.
    earth = pyproj.Geod(ellps="WGS84")
    squeeze = 1 - earth.es * np.sin(np.radians(lat)) ** 2
    radius = earth.a * (1 - earth.es) / squeeze**1.5
    true_at = np.degrees(np.arccos(min(1, earth.a / squeeze**0.5 * np.cos(np.radians(lat)) / radius)))
    stated = {"crs": f"+proj=eqc +lat_0={lat} +lon_0={lon} +lat_ts={true_at} +R={radius}"}
    for key, pattern in (("animal", "Pigeon"), ("flight", "Flight type and number")):
        if found := re.search(rf"# {pattern}:\W*([\w ]+)", head):
            stated[key] = found[1].strip()
    return stated
