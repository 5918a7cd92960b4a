"""Where a variable's values lie: its coordinates, and the grid that they make."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from migrata.core.errors import InputError, listing, suggestion
from migrata.core.geometry import great_circle, wrap_longitude
from migrata.ocean.domains.grid import Grid, RegularGrid
from migrata.ocean.readers import file_units
from migrata.ocean.readers.conventions import is_coordinate
from migrata.ocean.readers.files import File, Variable
from migrata.ocean.readers.grids.unplaced import patched
from migrata.ocean.readers.inventory import Inventory
from migrata.ocean.readers.models import ADAPTERS
from migrata.ocean.readers.models.adapter import NOMINAL
from migrata.ocean.readers.projections import as_crs, projection_said
from migrata.ocean.settings import OceanSettings

_SAME_NODE = 1e-4  # degrees
_TRIPOLAR_FROM = 65  # degrees north, beyond which a global grid's nominal axes are not its positions


class NoPositions(InputError):
    """A variable lies on no grid that the files describe."""


@dataclass(frozen=True)
class Positions:
    """Coordinates along the dimensions (y, x): 1-D axes, 2-D longitude and latitude, or none known."""

    dims: tuple[str | None, str | None]
    shape: tuple[int, int]
    x: np.ndarray | None = None
    y: np.ndarray | None = None
    crs: Any = None  # set where x and y are a projection's
    note: str | None = None
    source: str = ""  # the file that holds them
    nominal: tuple[np.ndarray, np.ndarray] | None = None  # axes (x, y) in degrees that are not the positions
    holes: np.ndarray | None = None  # where the file gives none, and x and y are made up


def _fits(coordinate: Variable, variable: Variable) -> bool:
    return all(size == 1 or variable.sizes.get(dim) == size for dim, size in coordinate.sizes.items())


def _coordinate(
    which: str, variables: Iterable[Variable], variable: Variable, settings: OceanSettings, planes: bool
) -> Variable | None:
    """A variable's longitude or latitude, among the 2-D `planes` or else among the axes."""
    listed = variable.text("coordinates").split()
    scores = {
        c: (bool(set(c.dims) & set(variable.dims)), c.dims == (c.name,), c.name in listed)
        for c in variables
        if c is not variable
        and (len(set(c.dims) & set(variable.dims)) > 1) == planes
        and is_coordinate(c, which)
        and _fits(c, variable)
    }
    best = [coordinate for coordinate, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        names = listing(coordinate.name for coordinate in best)
        key = settings.key(f"axes.{which}")
        raise InputError(f"{variable} could take its {which} from {names}. Choose one in {key}.")
    return best[0] if best else None


def _chosen(
    which: str, file: File, variable: Variable, inventory: Inventory, settings: OceanSettings
) -> Variable | None:
    name = getattr(settings.axes, which)
    named = file.variables.get(name) or inventory.variables.get(name)
    if name and named is None:
        hint = suggestion(name, inventory.variables)
        raise InputError(f"{file.source} has no '{name}' ({settings.key(f'axes.{which}')}). {hint}")
    return named if named and _fits(named, variable) else None


def _stated(
    file: File, variable: Variable, inventory: Inventory, settings: OceanSettings
) -> Positions | None:
    """Longitudes and latitudes: those that the user names, or else true 2-D ones, or else the axes."""

    def pair(variables: Iterable[Variable], planes: bool) -> list[Variable | None]:
        return [
            named or _coordinate(which, variables, variable, settings, planes)
            for which, named in zip(("lon", "lat"), chosen, strict=True)
        ]

    chosen = [_chosen(which, file, variable, inventory, settings) for which in ("lon", "lat")]
    lon, lat = pair(file.variables.values(), planes=False)
    true_lon, true_lat = pair(file.variables.values(), planes=True)
    if lon and lat and not (true_lon and true_lat):
        shared = [v for v in inventory.variables.values() if _same_axes(inventory.file_of(v), v, (lon, lat))]
        true_lon, true_lat = pair(shared, planes=True)
    true = _geographic(variable, true_lon, true_lat, settings) if true_lon and true_lat else None
    if not (lon and lat) or not (lon.dims or lat.dims) or (lon is true_lon and lat is true_lat):
        return true or (_geographic(variable, lon, lat, settings) if lon and lat else None)
    if true and true.x is not None and true.y is not None and set(lon.dims + lat.dims) == set(true.dims):
        return _true_or_axes(true, lon, lat, variable, settings)
    axes = _geographic(variable, lon, lat, settings)
    if NOMINAL in lat.attrs and not any(chosen):
        return replace(axes, note=f"'{lon.name}' and '{lat.name}' are the model's nominal axes")
    return axes


def _same_axes(file: File, plane: Variable, axes: tuple[Variable, Variable]) -> bool:
    """Whether a variable of another file lies along these axes."""
    if set(plane.dims[-2:]) != {axis.name for axis in axes}:
        return False
    if not any(is_coordinate(plane, which) for which in ("lon", "lat")):
        return False
    theirs = [file.variables.get(axis.name, axis) for axis in axes]
    return all(
        a.size == b.size and np.allclose(a.values(), b.values()) for a, b in zip(axes, theirs, strict=True)
    )


def _true_or_axes(
    true: Positions, lon: Variable, lat: Variable, variable: Variable, settings: OceanSettings
) -> Positions:
    assert true.x is not None and true.y is not None
    x, y = lon.arranged(true.dims), lat.arranged(true.dims)
    rows = true.y if true.y.ndim == 2 else true.y[:, None]
    apart = np.maximum(np.abs(wrap_longitude(true.x - x)), np.abs(rows - y))
    if (apart if true.holes is None else apart[~true.holes]).max() < _SAME_NODE:
        return _geographic(variable, lon, lat, settings)
    across, down = (x, y) if lon.dims == true.dims[1:] else (y, x)
    return replace(true, nominal=(across.ravel(), down.ravel()))


def find_positions(
    file: File, variable: Variable, inventory: Inventory, settings: OceanSettings
) -> Positions:
    """A variable's own coordinates."""
    geographic = _stated(file, variable, inventory, settings)
    if geographic and geographic.x is not None and geographic.x.ndim == 1:
        return geographic
    if settings.projection is not False and not settings.axes.lon:
        projected = _projected(file, variable, settings, geographic)
        if projected:
            return replace(projected, source=file.source)
    if geographic:
        return geographic
    if len(variable.dims) < 2:
        raise no_positions(variable, settings)
    dims = _y_then_x(variable.dims[-2:])
    return Positions(dims, (variable.sizes[dims[0]], variable.sizes[dims[1]]))


def no_positions(variable: Variable, settings: OceanSettings) -> InputError:
    return NoPositions(
        f"{variable} has no usable longitude and latitude. Add the model's grid or mesh file to the files, "
        f"name them in {_axis_keys(settings)}, or give {settings.key('projection')}."
    )


def _scattered(variable: Variable) -> InputError:
    cure = "Add a file with the table of its mesh's faces, or put it on a grid."
    return NoPositions(f"{variable} is on scattered points. {cure}")


def _axis_keys(settings: OceanSettings) -> str:
    return f"{settings.key('axes.lon')} and {settings.key('axes.lat')}"


def _y_then_x(dims: tuple[str, ...]) -> tuple[str, str]:
    swapped = dims[0].lower().startswith("x") and not dims[1].lower().startswith("x")
    return (dims[1], dims[0]) if swapped else (dims[0], dims[1])


def _geographic(variable: Variable, lon: Variable, lat: Variable, settings: OceanSettings) -> Positions:
    lon_dims, lat_dims = (tuple(dim for dim in variable.dims if dim in c.dims) for c in (lon, lat))
    if len(lon_dims) > 1 or len(lat_dims) > 1:
        dims = _y_then_x(max(lon_dims, lat_dims, key=len)[-2:])
        x, y = np.broadcast_arrays(lon.arranged(dims), lat.arranged(dims))
        return _two_dimensional(dims, x, y, lon.source)
    if lon_dims == lat_dims and lon_dims and variable.sizes[lon_dims[0]] > 1:
        raise _scattered(variable)
    x, y = lon.values().ravel(), lat.values().ravel()
    if not (np.isfinite(x).all() and (np.abs(x) <= 720).all() and (np.abs(y) <= 90.001).all()):
        raise InputError(
            f"{lon} and '{lat.name}' are not all degrees of longitude and latitude. Name the right "
            f"variables in {_axis_keys(settings)}."
        )
    y_dim = lat_dims[0] if lat_dims and lat_dims != lon_dims else None
    return Positions((y_dim, lon_dims[0] if lon_dims else None), (len(y), len(x)), x, y, source=lon.source)


def _two_dimensional(dims: tuple[str, str], lon: np.ndarray, lat: np.ndarray, source: str) -> Positions:
    # Models leave zeros, -1 or nothing where they skipped land, and packing can wipe a coordinate altogether.
    blank = (lon == lat) & np.isin(lon, (0, -1))
    holes = ~((np.abs(lon) <= 720) & (np.abs(lat) <= 90.001))
    for mark in (0, -1):
        if np.count_nonzero(blank & (lon == mark)) > 1:
            holes |= blank & (lon == mark)
    if holes.any():
        lon, lat = patched(lon, lat, holes)
        if not np.isfinite(lon).all():
            return Positions(dims, holes.shape)
    found = Positions(dims, holes.shape, lon, lat, source=source, holes=holes if holes.any() else None)
    separable = max(np.abs(wrap_longitude(lon - lon[:1])).max(), np.abs(lat - lat[:, :1]).max()) < 1e-6
    if separable and (wrap_longitude(np.diff(lon[0])) > 0).all() and (np.diff(lat[:, 0]) > 0).all():
        return replace(found, x=lon[0], y=lat[:, 0])
    return found


def model_nodes(variables: Mapping[str, Variable]) -> Positions | None:
    """The cell centres in a model's grid or mesh file."""
    for names in (pair for adapter in ADAPTERS for pair in adapter.centres):
        lon, lat = (variables.get(name) for name in names)
        if lon and lat and len(lon.dims) >= 2:
            dims = _y_then_x(lon.dims[-2:])
            found = _two_dimensional(dims, lon.arranged(dims), lat.arranged(dims), lon.source)
            y, x = (variables.get(dim) for dim in dims)
            return (
                replace(found, nominal=(x.values(), y.values())) if x and y and NOMINAL in x.attrs else found
            )
    return None


def _projection_axis(file: File, variable: Variable, letter: str) -> Variable | None:
    standard = (f"projection_{letter}_coordinate", "grid_longitude" if letter == "x" else "grid_latitude")
    for axis in file.variables.values():
        named = axis.text("standard_name") in standard or letter in (
            axis.name.lower(),
            axis.text("axis").lower(),
        )
        if named and len(axis.dims) == 1 and axis.dims[0] in variable.dims:
            return axis
    return None


def _projected(
    file: File, variable: Variable, settings: OceanSettings, geographic: Positions | None
) -> Positions | None:
    given = settings.projection
    units = settings.units
    said = projection_said(file, variable, settings)
    x, y = (_projection_axis(file, variable, letter) for letter in "xy")
    if not (x and y and said):
        return None
    if x.dims == y.dims:
        raise _scattered(variable)
    geographic = geographic if geographic and geographic.x is not None else None
    if geographic and isinstance(said, dict) and not {"earth_radius", "semi_major_axis"} & set(said):
        return None  # without the Earth's size, the projection is less exact than the stated positions
    crs = as_crs(said, file, settings)
    x_values, y_values = x.values(), y.values()
    plain = crs.is_geographic and not crs.is_derived
    if geographic and not given and (plain or (x.text("units") in ("", "1") and "x" not in units)):
        return None  # x and y only count the nodes
    if not crs.is_geographic:
        x_values *= (
            file_units.metres(x, units.get("x"), settings.key("units.x"))
            / crs.axis_info[0].unit_conversion_factor
        )
        y_values *= (
            file_units.metres(y, units.get("y"), settings.key("units.y"))
            / crs.axis_info[0].unit_conversion_factor
        )
    elif plain:
        return Positions((y.dims[0], x.dims[0]), (len(y_values), len(x_values)), x_values, y_values)
    dims, shape = (y.dims[0], x.dims[0]), (len(y_values), len(x_values))
    positions = Positions(dims, shape, x_values, y_values, crs)
    note = (
        _compare(file, positions, geographic, bool(given), settings.key("projection")) if geographic else None
    )
    return Positions(dims, shape, x_values, y_values, crs, note)


def _compare(file: File, projected: Positions, stated: Positions, chosen: bool, key: str) -> str | None:
    """A note where a projection and the stated positions differ a little; an error where by much."""
    from migrata.ocean.domains.projected import ProjectedGrid

    assert (
        projected.x is not None and projected.y is not None and stated.x is not None and stated.y is not None
    )
    grid = ProjectedGrid(projected.x, projected.y, projected.crs)
    lon, lat = (c if stated.dims == projected.dims else c.T for c in (stated.x, stated.y))
    y, x = (np.linspace(0, size - 1, 5).astype(int) for size in projected.shape)
    apart = great_circle(*grid.to_lonlat(x, y), lon[y, x], lat[y, x]).max()
    cell = great_circle(*grid.to_lonlat(x, y), *grid.to_lonlat(x + 1, y)).max()
    difference = f"the projection puts the nodes up to {apart / 1000:.0f} km from the file's own positions"
    if not apart < 2 * cell and not chosen:
        raise InputError(
            f"{file.source}: {difference}. Give the right PROJ string in {key}, or set it to "
            "false to use the file's longitudes and latitudes."
        )
    return f"{difference}; the projection is used" if apart > 0.1 * cell else None


def make_grid(positions: Positions, variable: Variable, settings: OceanSettings) -> Grid:
    """The grid of these positions, with its axes ascending and no column repeated."""
    x, y = positions.x, positions.y
    if x is None or y is None or (x.ndim == 2 and min(x.shape) < 2):
        raise no_positions(variable, settings)
    if x.ndim == 2:
        from migrata.ocean.domains.curvilinear import CurvilinearGrid

        return CurvilinearGrid(x, y)
    if len(np.unique(y)) < len(y) or len(np.unique(x)) < len(x):
        raise InputError(f"{variable} has a repeated coordinate. Remove the repeated rows or columns.")
    if positions.crs is None:
        if positions.note and y.max() > _TRIPOLAR_FROM:
            raise InputError(
                f"{variable}: {positions.note}, which may be far from its true positions. Add the static "
                f"file that holds those or, if the axes are true, name them in {_axis_keys(settings)}."
            )
        return RegularGrid(_ascending_longitudes(x), np.sort(y))
    from migrata.ocean.domains.projected import ProjectedGrid

    return ProjectedGrid(np.sort(x), np.sort(y), positions.crs)


def _ascending_longitudes(lon: np.ndarray) -> np.ndarray:
    """West to east without a jump: the grid begins after its widest gap, or where a global file begins."""
    start = lon.min()
    east = np.sort(lon - 360 * np.floor((lon - start + _SAME_NODE) / 360))
    east = east[np.r_[True, np.diff(east) > _SAME_NODE / 10]]
    gaps = np.diff(east, append=east[0] + 360)
    if gaps[-1] * 1.5 > gaps.max():
        return east
    cut = int(gaps.argmax()) + 1
    return np.r_[east[cut:], east[:cut] + 360]
