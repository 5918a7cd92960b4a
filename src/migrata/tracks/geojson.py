"""Tracks and corridors as GeoJSON (RFC 7946), cut where they cross the date line."""

import json
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import shapely

from migrata.tracks.corridors import LEVELS, Corridors
from migrata.tracks.table import Tracks


def write_tracks(path: Path, tracks: Tracks, table: pd.DataFrame) -> None:
    """A feature for each track, whose properties are its row of `table`."""
    rows = table.to_json(orient="records", lines=True, date_format="iso", double_precision=15).splitlines()
    _write(path, zip(_lines(tracks), rows, strict=True), tracks.synthetic)


def write_corridors(path: Path, corridors: Corridors, synthetic: bool) -> None:
    """A feature for each level of the corridors."""
    features = (
        (
            _as_json(_region(corridors.outline(level))),
            json.dumps({"level": level, "area_km2": corridors.area_km2(level)}),
        )
        for level in LEVELS
    )
    _write(path, features, synthetic)


def _write(path: Path, features: Iterable[tuple[bytes, str]], synthetic: bool) -> None:
    with path.open("wb") as stream:
        stream.write(
            b'{"type": "FeatureCollection", "synthetic": %s, "features": [' % json.dumps(synthetic).encode()
        )
        for number, (shape, properties) in enumerate(features):
            stream.write((b"," if number else b"") + b'\n{"type": "Feature", "geometry": ')
            stream.writelines([shape, b', "properties": %s}' % properties.encode()])
        stream.write(b"\n]}\n")


def _as_json(shape: shapely.Geometry) -> bytes:
    return shapely.to_geojson(shapely.transform(shape, lambda degrees: degrees.round(7))).encode()


def _lines(tracks: Tracks) -> Iterator[bytes]:
    """Each track's geometry. Arrow spells the positions of plain lines, many times faster than GEOS."""
    points = tracks.fixes[["lon", "lat"]].round(7)
    text = pa.BufferOutputStream()
    pyarrow.csv.write_csv(pa.table(points), text, pyarrow.csv.WriteOptions(include_header=False))
    spelt = text.getvalue()
    starts = np.r_[0, np.flatnonzero(np.frombuffer(spelt, np.uint8) == ord("\n")) + 1]
    crossings = np.r_[0, np.cumsum(np.abs(np.diff(points["lon"])) > 180)]
    for first, end in pairwise(tracks.bounds):
        if end - first == 1 or crossings[end - 1] > crossings[first]:
            yield _as_json(_cut(points.iloc[first:end].to_numpy()))
        else:
            pairs = spelt[starts[first] : starts[end] - 1].to_pybytes().replace(b"\n", b"],[")
            yield b'{"type":"LineString","coordinates":[[%s]]}' % pairs


def _cut(points: np.ndarray) -> shapely.Geometry:
    if len(points) == 1:
        return shapely.Point(points[0])
    parts = np.split(points, np.flatnonzero(np.abs(np.diff(points[:, 0])) > 180) + 1)
    for index in range(len(parts) - 1):
        (lon, lat) = parts[index][-1]
        (next_lon, next_lat) = parts[index + 1][0]
        edge = np.copysign(180, lon)
        crossing = lat + (next_lat - lat) * (edge - lon) / (next_lon + 2 * edge - lon or 1)
        parts[index] = np.vstack([parts[index], (edge, crossing)])
        parts[index + 1] = np.vstack([(-edge, crossing), parts[index + 1]])
    return shapely.MultiLineString(parts)


def _region(region: shapely.MultiPolygon) -> Any:
    pieces = []
    for polygon in region.geoms:
        inside = shapely.difference(
            _ring(polygon.exterior),
            shapely.union_all([*map(_ring, polygon.interiors)] or [shapely.Polygon()]),
        )
        pieces += [part for part in shapely.get_parts(inside) if part.geom_type == "Polygon" and part.area]
    return shapely.orient_polygons(shapely.MultiPolygon(pieces))


def _ring(ring: shapely.LinearRing) -> Any:
    """What a ring encloses, between -180 and 180 degrees. One that circles a pole is closed through it."""
    lon, lat = shapely.get_coordinates(ring).T
    lon = np.unwrap(lon, period=360)
    if abs(lon[-1] - lon[0]) > 180:
        lon = np.r_[lon, lon[-1], lon[0]]
        lat = np.r_[lat, [np.copysign(90, lat.mean())] * 2]
    copies = [shapely.make_valid(shapely.Polygon(np.c_[lon + shift, lat])) for shift in (-360, 0, 360)]
    return shapely.union_all(shapely.intersection(copies, shapely.box(-180, -90, 180, 90)))
