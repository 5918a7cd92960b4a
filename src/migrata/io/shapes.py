"""Polygons and lines in longitude and latitude, from a list of corners or a GIS file."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from migrata.core.errors import InputError, listing, suggestion
from migrata.core.inputs import note_reading

_POLYGONAL = (shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON)
_LINEAR = (shapely.GeometryType.LINESTRING, shapely.GeometryType.MULTILINESTRING)
_SHORT_SIDE = 200.0  # metres or feet, over which a side is straight to a few millimetres


def from_ring(ring: Sequence[tuple[float, float]], what: str) -> shapely.Geometry:
    return _checked(_across_date_line(shapely.Polygon(ring)), what)


def read_shapes(
    path: Path, name_field: str | None = None, repair: bool = False
) -> dict[str, shapely.Geometry]:
    """Each polygon of a GeoJSON, shapefile or GeoPackage, by name. Those with one name are joined.

    An outline that crosses itself is refused, or with `repair` mended, as published range maps often need.
    """
    shapes, fields = _read(path, _POLYGONAL, "polygons")
    if name_field and name_field.casefold() not in fields:
        raise InputError(
            f"{path} has no attribute '{name_field}' to name its polygons. {suggestion(name_field, fields)}"
        )
    names = fields.get((name_field or "name").casefold(), [None] * len(shapes))
    parts: dict[str, list[shapely.Geometry]] = {}
    for number, (name, shape) in enumerate(zip(names, shapes, strict=True), start=1):
        name = "" if pd.isna(name) else " ".join(str(name).split())
        name = name or (f"{path.stem} {number}" if len(shapes) > 1 else path.stem)
        for piece in map(_across_date_line, shapely.get_parts(shape)):
            mended = shapely.make_valid(piece) if repair else _checked(piece, f"{path}: '{name}'")
            parts.setdefault(name, []).append(mended)
    return {name: shapely.union_all(pieces) for name, pieces in parts.items()}


def read_outlines(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The polygons and the lines of such a file, as they are, but with lines that meet joined."""
    shapes, _ = _read(path, _POLYGONAL + _LINEAR, "polygons or lines")
    parts = shapely.get_parts(shapes)
    parts = parts[~shapely.is_empty(parts)]
    west, _, east, _ = shapely.bounds(parts).T
    for wide in np.flatnonzero(east - west > 180):
        parts[wide] = _across_date_line(parts[wide])
    polygonal = np.isin(shapely.get_type_id(parts), _POLYGONAL)
    lines = shapely.line_merge(shapely.MultiLineString(list(parts[~polygonal])))
    return parts[polygonal], shapely.get_parts(lines)


def _read(path: Path, kinds: tuple[int, ...], wanted: str) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The shapes in degrees, and their attributes by name."""
    import pyogrio.errors
    import pyogrio.raw
    import pyproj

    note_reading(path)
    try:
        layers = [name for name, kind in pyogrio.list_layers(path) if kind]  # the rest are plain tables
        if len(layers) > 1:
            raise InputError(f"{path} has several layers: {listing(layers)}. Save the right one by itself.")
        about, _, geometries, columns = pyogrio.raw.read(path, layers[0] if layers else 0, force_2d=True)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(f"{path} cannot be read as GeoJSON or a shapefile: {error}") from None
    shapes = shapely.from_wkb(geometries, on_invalid="fix") if geometries is not None else np.empty(0, object)
    if not len(shapes):
        raise InputError(f"{path} has no shapes, and must hold {wanted}.")
    for index in np.flatnonzero(~np.isin(shapely.get_type_id(shapes), kinds)):
        found = f"is a {shapes[index].geom_type}" if shapes[index] else "has no geometry that can be read"
        raise InputError(f"{path} must hold {wanted}, but feature {index + 1} {found}. Correct or remove it.")
    if path.suffix.lower() in (".geojson", ".json"):
        _refuse_dropped(path, shapes)
    crs = pyproj.CRS(about["crs"] or "EPSG:4326")
    if crs.is_projected:  # a long straight side is curved in longitude and latitude
        shapes = shapely.segmentize(shapes, np.maximum(shapely.length(shapes) / 200, _SHORT_SIDE))
    to_degrees = pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    shapes = shapely.transform(shapes, to_degrees.transform, interleaved=False)
    if not (np.abs(shapely.get_coordinates(shapes)) <= [360, 90]).all():
        raise InputError(
            f"{path} is not in degrees, and names no projection. Add its .prj file, or save it in WGS 84."
        )
    return shapes, {name.casefold(): column for name, column in zip(about["fields"], columns, strict=True)}


def _refuse_dropped(path: Path, shapes: np.ndarray) -> None:
    """GDAL silently drops a feature whose type is misspelt, and any polygon or hole with a faulty corner."""

    def corners(nested: Any) -> int:
        if not isinstance(nested, list) or not nested or not isinstance(nested[0], list):
            return int(bool(nested))
        return sum(map(corners, nested)) if nested[0] and isinstance(nested[0][0], list) else len(nested)

    def outline(member: dict[str, Any]) -> dict[str, Any]:
        return member | {"coordinates": corners(member.get("coordinates"))}

    try:
        whole = json.loads(path.read_text("utf-8-sig", "replace"), object_hook=outline, strict=False)
    except ValueError:  # a sequence of features, one to a line
        return
    features = whole.get("features") or [whole]
    kinds = [feature.get("type") if isinstance(feature, dict) else None for feature in features]
    if len(shapes) < len(features):
        for number in (number for number, kind in enumerate(kinds, start=1) if kind != "Feature"):
            raise InputError(f'feature {number} needs "type": "Feature", spelt just so. Correct it.', path)
    written = [(feature.get("geometry") or feature)["coordinates"] for feature in features]
    read = np.pad(shapely.get_num_coordinates(shapes), (0, len(features)))[: len(features)]
    for index in np.flatnonzero(read < written):
        raise InputError(
            f"the coordinates of feature {index + 1} or an earlier one cannot all be read. Write each corner "
            "as two numbers without quotes, within as many brackets as its type needs.",
            path,
        )


def _across_date_line(shape: shapely.Geometry) -> shapely.Geometry:
    """Take a side from 170 to -170 the short way round. One from -180 to 180 is a whole lap."""
    lon = shapely.get_coordinates(getattr(shape, "exterior", shape))[:, 0]
    steps = np.abs(np.diff(lon))
    if not ((steps > 180) & (steps < 360)).any():
        return shape
    middle = np.unwrap(lon, period=360).mean()
    return shapely.transform(
        shape, lambda x, y: (x - 360 * np.round((x - middle) / 360), y), interleaved=False
    )


def _checked(polygon: shapely.Geometry, what: str) -> shapely.Geometry:
    if not polygon.is_valid or polygon.area == 0:
        reason = shapely.is_valid_reason(polygon)
        raise InputError(
            f"{what} is not a simple polygon ({reason}). List its corners in order round the edge."
        )
    return polygon
