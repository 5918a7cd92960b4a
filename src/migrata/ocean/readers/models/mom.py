"""MOM5 and MOM6: nominal axes in every file, and the true positions in a static file of their own."""

from dataclasses import replace
from functools import partial

import numpy as np

from migrata.ocean.readers.files import File, Variable
from migrata.ocean.readers.models.adapter import (
    NOMINAL,
    ON_FACES,
    WITH_THE_LEVELS,
    ZERO_IS_LAND,
    Adapter,
    Where,
    computed,
    mark,
    move_to_axis,
    restate,
    supply,
)

_CENTRE_AXES = {"xh", "yh", "xt_ocean", "yt_ocean"}
_FACE_AXES = {"xq", "yq", "xu_ocean", "yu_ocean"}
_FACE_NUMBERS = {"iq", "jq", "Iq", "Jq"}  # MOM6's, with USE_INDEX_DIAGNOSTIC_AXES
_HYBRIDS = ("z-rho", "hybrid", "adaptive")  # MOM6's own layers, which it labels in metres
_TEOS10 = {
    "sea_water_conservative_temperature": ("contemp", "bigthetao"),
    "sea_water_absolute_salinity": ("abssalt", "absso"),
}


def _amend(file: File) -> None:
    for name in (_CENTRE_AXES | _FACE_AXES) & file.variables.keys():
        file.variables[name].attrs[NOMINAL] = True
    for axis in filter(None, map(file.variables.get, ("zl", "zi"))):
        if axis.text("long_name").endswith(_HYBRIDS):
            axis.attrs[NOMINAL] = True
    mark(file, _FACE_AXES | _FACE_NUMBERS, ON_FACES, "after")
    mark(file, _CENTRE_AXES | _FACE_AXES | _FACE_NUMBERS | {"ih"}, ZERO_IS_LAND)
    for standard_name, names in _TEOS10.items():
        for name in names:
            supply(file, name, standard_name=standard_name)
    if _CENTRE_AXES & file.variables.keys():
        for name in ("wt", "wo"):  # each is found from continuity, in cells that move with the surface
            restate(file, name, **{WITH_THE_LEVELS: True})
    if "xt_ocean" in file.variables:
        supply(file, "ht", standard_name="sea_floor_depth")
        supply(file, "wt", standard_name="upward_sea_water_velocity")
        _move_diffusivities(file)


def _move_diffusivities(file: File) -> None:
    """MOM5 labels them with the depths of its cells' centres, but they lie at the cells' feet."""
    edges = file.variables.get("st_edges_ocean")
    for variable in filter(None, map(file.variables.get, ("diff_cbt_t", "diff_cbt_s"))):
        if edges and variable.sizes.get("st_ocean") == edges.size - 1:
            feet = replace(edges, sizes={"feet": edges.size - 1})
            computed(file, "feet", feet, partial(_feet, edges))
            move_to_axis(file, variable, "st_ocean", "feet")


def _feet(edges: Variable, where: Where) -> np.ndarray:
    return edges.values()[1:][where["feet"]]


ADAPTER = Adapter(
    names={
        "floor": "depth_ocean",
        "diffusivity": "Kd_salt Kd_heat",
        "horizontal_diffusivity": "KHTR_h",
        "surface": "eta_t",
    },
    surface_names={
        "temperature": "surface_temp",
        "salinity": "surface_salt",
        "east": "usurf",
        "north": "vsurf",
    },
    centres=(("geolon", "geolat"), ("geolon_t", "geolat_t")),
    sea_masks="wet",
    face_masks=("wet_u", "wet_v"),
    amend=_amend,
)
