"""A mesh from its UGRID description: the nodes on the Earth, and the faces between them."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from migrata.core.errors import InputError, about, listing
from migrata.core.geometry import EARTH_RADIUS, centre, unit_vectors
from migrata.ocean.domains.mesh import Mesh
from migrata.ocean.domains.rim import Rim
from migrata.ocean.readers import conventions, file_units
from migrata.ocean.readers.files import File, Variable
from migrata.ocean.readers.inventory import Inventory
from migrata.ocean.readers.meshes.finding import FIELDS_ALONG, names_in
from migrata.ocean.readers.projections import as_crs, projection_said
from migrata.ocean.settings import OceanSettings

_FITTED_NODES = 5000


@dataclass(frozen=True)
class Topology:
    """`x_axis` is the direction of the file's x at each node, as east + i north; None where it is east."""

    mesh: Mesh
    rim: Rim
    variable: Variable
    node_dim: str
    face_dim: str
    first_node: int  # the number of the first node in the file's tables
    x_axis: np.ndarray | None
    notes: list[str]

    def dim_of(self, variable: Variable) -> str | None:
        """The dimension of the nodes or of the faces, if a variable lies on either."""
        sizes = {self.node_dim: len(self.mesh.points), self.face_dim: self.mesh.face_count}
        return next((dim for dim, size in sizes.items() if variable.sizes.get(dim) == size), None)


def read_topology(inventory: Inventory, variable: Variable, settings: OceanSettings) -> Topology:
    known = inventory.variables
    names = [*names_in(variable, "face_node_connectivity"), *names_in(variable, "node_coordinates")[:2]]
    if settings.axes.lon and settings.axes.lat:
        names[1:] = settings.axes.lon, settings.axes.lat
    lacking = [name for name in names if name not in known] if len(names) == 3 else ["node_coordinates"]
    if lacking:
        raise InputError(
            f"{variable} describes a mesh, but the files lack its {listing(lacking)}. Add the file that "
            "holds the mesh, or name the nodes' positions in ocean.axes.lon and ocean.axes.lat."
        )
    table, x, y = (known[name] for name in names)
    file = inventory.file_of(known.get(variable.name, table))
    if conventions.is_coordinate(x, "lat") or x.text("standard_name") == "projection_y_coordinate":
        x, y = y, x
    if len(table.dims) != 2 or len(x.dims) != 1 or x.dims != y.dims:
        raise InputError(f"{table} is not a table of faces between the nodes '{x.name}' and '{y.name}'.")
    face_dim = _face_dim(table, variable)
    faces, first = _faces(table, face_dim, x.size, settings)
    notes: list[str] = []
    places = x.values() + 1j * y.values()
    used = np.isin(np.arange(x.size), faces)
    if not np.isfinite(places[used]).all():
        raise InputError(f"{x} or '{y.name}' is missing at a corner of some face. Restore the model's mesh.")
    places[~np.isfinite(places)] = places[used][0]
    lon, lat, projected = _on_earth(file, x, y, places, settings, notes)
    with about(table.source):
        mesh = Mesh(lon, lat, faces)
    if idle := mesh.face_count - np.count_nonzero(np.bincount(mesh.faces)):
        notes.append(f"{idle:,} of the faces have no area, or repeat another, and are left out")
    x_axis = _x_axis(mesh, places) if projected else None
    if settings.euler_angles:
        x_axis = _turned_east(lon, lat, *settings.euler_angles[:2])
    face_dim = variable.text(FIELDS_ALONG) or face_dim
    return Topology(mesh, Rim(mesh), variable, x.dims[0], face_dim, first, x_axis, notes)


def _turned_east(lon: np.ndarray, lat: np.ndarray, alpha: float, beta: float) -> np.ndarray:
    """Eastward about the pole that Euler's first two angles give, as true east + i true north."""
    pole = unit_vectors(alpha - 90, 90 - beta)
    turned = np.cross(pole, unit_vectors(lon, lat))
    east = unit_vectors(lon + 90, 0 * lat)
    north = np.cross(unit_vectors(lon, lat), east)
    return np.exp(1j * np.arctan2((turned * north).sum(axis=-1), (turned * east).sum(axis=-1)))


def _face_dim(table: Variable, mesh: Variable) -> str:
    if mesh.text("face_dimension") in table.dims:
        return mesh.text("face_dimension")
    (first, rows), (second, columns) = table.sizes.items()
    return second if rows == 3 and (columns > 8 or re.match("three|nvertex", first)) else first


def _faces(table: Variable, face_dim: str, nodes: int, settings: OceanSettings) -> tuple[np.ndarray, int]:
    """Nodes counted from 0, with -1 for none; and the number from which the file counts."""
    corners = next(dim for dim in table.dims if dim != face_dim)
    faces = np.nan_to_num(table.arranged((face_dim, corners)), nan=-1).astype(np.intp)
    # Only a face's first three corners are never padding, which some models write as 0.
    real = faces[:, :3][faces[:, :3] >= 0]
    fitting = [first for first in (0, 1) if real.size and first <= real.min() and faces.max() < nodes + first]
    stated = table.attrs.get("start_index") if settings.start_index is None else settings.start_index
    first = int(np.ravel(stated)[0]) if stated is not None else fitting[0] if len(fitting) == 1 else None
    cure = f"State it, as in {settings.key('start_index')} = {fitting[-1]}." if fitting else "Check the file."
    if first is None and fitting:
        raise InputError(
            f"{table} could count its nodes from 0 or from 1. Set {settings.key('start_index')} = 0 or 1."
        )
    if first not in fitting:
        counted = "" if first is None else f" counted from {first}"
        raise InputError(
            f"{table} holds the numbers {real.min(initial=nodes)} to {faces.max(initial=0)}, which do not "
            f"fit {nodes} nodes{counted}. {cure}"
        )
    return np.maximum(faces - first, -1), first


def _on_earth(
    file: File, x: Variable, y: Variable, places: np.ndarray, settings: OceanSettings, notes: list[str]
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Longitudes and latitudes, and whether the file's own coordinates are a projection's."""
    could_be_degrees = (np.abs(places.real) <= 720).all() and (np.abs(places.imag) <= 90).all()
    in_degrees = conventions.is_coordinate(x, "lon") or x.text("units").lower().startswith("degree")
    if could_be_degrees and (in_degrees or settings.projection is False):
        return places.real, places.imag, False
    said = None if settings.projection is False else projection_said(file, x, settings)
    crs = as_crs(said, file, settings) if said else None
    if crs is not None and crs.is_geographic and could_be_degrees:
        return places.real, places.imag, False
    if crs is not None and crs.is_projected:
        for part, axis, name in ((places.real, x, "x"), (places.imag, y, "y")):
            if settings.units.get(name) or (axis.text("units") and not in_degrees):
                metres = file_units.metres(axis, settings.units.get(name), settings.key(f"units.{name}"))
                part *= metres / crs.axis_info[0].unit_conversion_factor
        lon, lat = _unprojected(crs, places, notes)
        if np.isfinite(lon + lat).all():
            return lon, lat, True
    beside = [v for v in file.variables.values() if v.dims == x.dims and v is not x and v is not y]
    degrees = [
        [v.values() for v in beside if conventions.is_coordinate(v, which)] for which in ("lon", "lat")
    ]
    if not settings.projection and all(len(found) == 1 and np.ptp(found[0]) > 0 for found in degrees):
        return degrees[0][0], degrees[1][0], True
    example = '"EPSG:4326" if they are degrees' if could_be_degrees else '"EPSG:32633"'
    problem = "states no projection" if crs is None else f"does not fit the projection {crs.name}"
    raise InputError(
        f"{x} runs from {places.real.min():.7g} to {places.real.max():.7g}, and the file {problem}. Give the "
        f"model's own, as in {settings.key('projection')} = {example}."
    )


def _unprojected(crs: Any, places: np.ndarray, notes: list[str]) -> tuple[np.ndarray, np.ndarray]:
    import pyproj

    lon, lat = pyproj.Proj(crs)(places.real, places.imag, inverse=True)
    middle = places.mean()
    region = crs.area_of_use
    near_origin = np.abs(places).min() < np.abs(places - middle).max()
    if region and near_origin and not region.south <= np.mean(lat) <= region.north:
        # D-Flow FM writes the Dutch national grid's code for any model in metres.
        lon_0, lat_0 = centre(lon, lat)
        notes.append(
            f"the mesh lies round the origin of {crs.name}, far from where that is used, so it is taken for "
            "an idealised one and laid there with y to the north"
        )
        local = pyproj.Proj(proj="aeqd", lon_0=lon_0, lat_0=lat_0, R=EARTH_RADIUS)
        return local((places - middle).real, (places - middle).imag, inverse=True)
    return lon, lat


def _x_axis(mesh: Mesh, places: np.ndarray) -> np.ndarray:
    """From a smooth fit of the nodes' places, so that their rounding does not shake it."""
    scaled = (places - places[mesh.used].mean()) / np.abs(places - places[mesh.used].mean())[mesh.used].max()
    some = np.flatnonzero(mesh.used)[:: 1 + len(places) // _FITTED_NODES]
    fit = np.polyfit(scaled[some], mesh.points[some], min(5, len(some) // 3))
    direction = np.polyval(np.polyder(fit), scaled) / mesh.east
    return direction / np.abs(direction)
