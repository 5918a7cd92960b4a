"""Fields that a file holds in another form, added to its header as variables of their own."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from migrata.ocean.readers import conventions, file_units
from migrata.ocean.readers.files import File, Variable
from migrata.ocean.readers.models.adapter import WIND_HEIGHT, Where, computed, one_index

_WATER_DEPTH = "sea_floor_depth_below_sea_surface"
_LEAST_WATER = 0.01  # m
_RECORDS_FOR_THE_FLOOR = 12
# For each vector: its eastward field, the standard names of its components and its speed, and those of its
# direction, each with 1 if that is where it goes and -1 if it is where it comes from.
_POLAR = (
    ("wind_east", "{}_wind", "wind_speed", {"wind_from_direction": -1, "wind_to_direction": 1}),
    (
        "east",
        "{}_sea_water_velocity",
        "sea_water_speed",
        {
            "sea_water_velocity_to_direction": 1,
            "direction_of_sea_water_velocity": 1,
            "sea_water_to_direction": 1,
            "sea_water_velocity_from_direction": -1,
        },
    ),
    (
        "stokes_east",
        "sea_surface_wave_stokes_drift_{}_velocity",
        "sea_surface_wave_stokes_drift_speed",
        {"sea_surface_wave_stokes_drift_to_direction": 1},
    ),
)


def add_derived(file: File) -> None:
    for field, component, speed, directions in _POLAR:
        _add_components(file, field, component, speed, directions)
    for variable in list(file.variables.values()):
        if conventions.rank(variable, "wind_east") or conventions.rank(variable, "wind_north"):
            _keep_wind_near_ten_metres(file, variable)
        elif variable.text("standard_name") == _WATER_DEPTH and _time_dim(file, variable):
            _split_column(file, variable)
        elif variable.text("standard_name") == "ocean_sigma_z_coordinate":
            _add_heights(file, variable)


def _stated_as(file: File, *standard_names: str) -> list[Variable]:
    quantities = (one for one in file.variables.values() if "flag_values" not in one.attrs)
    return [one for one in quantities if one.text("standard_name") in standard_names]


def _serving(file: File, field: str) -> list[Variable]:
    return [one for one in file.variables.values() if conventions.rank(one, field)]


def _time_dim(file: File, variable: Variable) -> str | None:
    """The dimension along which it has several records."""
    times = (one for one in file.variables.values() if " since " in one.text("units") or one.kind == "M")
    dims = {"time", *(one.dims[0] for one in times if len(one.dims) == 1)}
    return next((dim for dim, size in variable.sizes.items() if dim in dims and size > 1), None)


def _add_components(file: File, field: str, component: str, size: str, signs: dict[str, int]) -> None:
    """From a speed and a direction, which CF counts clockwise from true north."""
    speeds = _stated_as(file, size)
    directions = _stated_as(file, *signs)
    if len(speeds) != 1 or len(directions) != 1 or speeds[0].dims != directions[0].dims:
        return
    if _serving(file, field):
        return
    speed, direction = speeds[0], directions[0]
    for ward, part in (("eastward", np.sin), ("northward", np.cos)):
        read = partial(_component, speed, direction, signs[direction.text("standard_name")], part)
        computed(file, f"{speed.name}_{ward}", speed, read, standard_name=component.format(ward))


def _component(speed: Variable, direction: Variable, sign: int, part: Callable, where: Where) -> np.ndarray:
    angle = direction.values(where)
    size = speed.values(where)
    if not direction.text("units").lower().startswith("rad"):
        angle = np.radians(angle)
    return np.where(size == 0, 0, sign * size * part(angle))  # a calm may have no direction


def _keep_wind_near_ten_metres(file: File, wind: Variable) -> None:
    for name in (*wind.dims, *wind.text("coordinates").split()):
        axis = file.variables.get(name)
        if not axis or len(axis.dims) > 1 or not set(axis.dims) <= set(wind.dims):
            continue
        if axis.text("units").lower() in ("pa", "hpa", "mb", "mbar", "millibar", "millibars"):
            wind.attrs[WIND_HEIGHT] = "a level of pressure"
        elif axis.text("positive") == "up" or "height" in f"{axis.name} {axis.text('standard_name')}".lower():
            if not axis.text("units").startswith("m") or axis.text("units") == "model_level":
                continue
            heights = axis.values().ravel()
            nearest = int(np.abs(heights - 10).argmin())
            wind.attrs[WIND_HEIGHT] = f"{heights[nearest]:g} m"
            if axis.dims:
                file.variables[wind.name] = one_index(wind, axis.dims[0], nearest)
            return


def _split_column(file: File, column: Variable) -> None:
    """The depth of the water, which changes with the tide, shows the floor and where it is dry."""
    column.attrs["standard_name"] = ""
    if "flag_values" in column.attrs or "units" not in column.attrs:
        return
    surface = next((one for one in _serving(file, "surface") if one.dims == column.dims), None)
    if not _serving(file, "wet") and not (surface and _serving(file, "floor")):
        is_wet = partial(_is_wet, column)
        computed(file, f"{column.name}_wet", column, is_wet, standard_name="wet_binary_mask", units="1")
    if not _serving(file, "floor"):
        dim = _time_dim(file, column) or ""
        timeless = replace(column, sizes={key: size for key, size in column.sizes.items() if key != dim})
        floor = partial(_floor, column, surface, dim)
        computed(file, f"{column.name}_floor", timeless, floor, standard_name=_WATER_DEPTH, positive="down")


def _metres(variable: Variable, where: Where) -> np.ndarray:
    return variable.values(where) * file_units.metres(variable, None, "the file")


def _is_wet(column: Variable, where: Where) -> np.ndarray:
    return (_metres(column, where) > _LEAST_WATER).astype(np.float32)


def _floor(column: Variable, surface: Variable | None, dim: str, where: Where) -> np.ndarray:
    """In the column's unit. Without a surface, it is the mean depth of the water."""
    records = np.unique(np.linspace(0, column.sizes[dim] - 1, _RECORDS_FOR_THE_FLOOR).astype(int))
    places = [{**where, dim: int(record)} for record in records]
    if surface is None:
        return np.mean([np.nan_to_num(column.values(place)) for place in places], axis=0)
    unit = file_units.metres(column, None, "the file")
    return np.fmax.reduce([column.values(place) - _metres(surface, place) / unit for place in places])


def _add_heights(file: File, axis: Variable) -> None:
    """CF's sigma levels above fixed ones."""
    names = conventions.formula_terms(axis.text("formula_terms"))
    terms = {term: file.variables[name] for term, name in names.items() if name in file.variables}
    is_of_fields = any(
        axis.dims[0] in one.dims for one in _serving(file, "east") + _serving(file, "temperature")
    )
    if (
        is_of_fields
        and terms.keys() >= {"sigma", "eta", "depth", "depth_c", "zlev"}
        and not _serving(file, "heights")
    ):
        like = replace(terms["eta"], sizes=terms["eta"].sizes | axis.sizes)
        heights = partial(_sigma_z_heights, terms, like.dims)
        computed(file, f"{axis.name}_heights", like, heights, standard_name="migrata_heights", units="m")


def _sigma_z_heights(terms: dict[str, Variable], dims: tuple[str, ...], where: Where) -> np.ndarray:
    kept = [dim for dim in dims if not isinstance(where.get(dim), int)]
    sigma, eta, depth, depth_c, zlev = (
        terms[name].arranged(kept, where) for name in ("sigma", "eta", "depth", "depth_c", "zlev")
    )
    heights = eta + sigma * (np.minimum(depth_c, depth) + eta)
    if "nsigma" in terms:  # the older form, in which the first so many levels are sigma's
        number = np.arange(terms["sigma"].size)[where.get(dims[-1], slice(None))]
        return np.where(number < terms["nsigma"].values(), heights, zlev)
    return np.where(np.isnan(sigma), zlev, heights)
