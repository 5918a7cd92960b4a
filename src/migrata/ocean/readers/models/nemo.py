"""NEMO: a C-grid with a file for each kind of point, whose fields are multiplied by their masks."""

from dataclasses import replace
from functools import partial

import numpy as np

from migrata.ocean.readers.files import File, Variable
from migrata.ocean.readers.models.adapter import (
    MAY_BE_TEOS10,
    MAY_FOLLOW_TERRAIN,
    NOMINAL_DEPTHS,
    ON_FACES,
    WITH_THE_LEVELS,
    ZERO_IS_LAND,
    Adapter,
    Where,
    computed,
    supply,
)

_FACE_DIMS = {"depthu", "depthv", "x_grid_U", "y_grid_V"}
_VERTICAL_DIMS = {"depthw", "grid_W_3D_inner"}
_FACE_NAMES = ("vozocrtx", "vomecrty", "uoce", "voce")
_VERTICAL_NAMES = ("vovecrtz", "woce")
_WITHOUT_TEOS10 = ("sea_water_potential_temperature", "sea_water_practical_salinity")
_UNEVEN = 1.05  # a level's thick cells over its thin ones, beyond which it follows the terrain


def _amend(file: File) -> None:
    for variable in file.variables.values():
        if _VERTICAL_DIMS & set(variable.dims) or variable.name in _VERTICAL_NAMES:  # see `wzv` in sshwzv.F90
            variable.attrs[WITH_THE_LEVELS] = True
    _amend_mesh_file(file)
    # The names outlive regridding, which replaces `nav_lon`.
    native = any(name.startswith("nav_lon") for name in file.variables)
    if not native and any(name.lower() in ("lon", "longitude") for name in file.variables):
        return
    for variable in file.variables.values():
        if _FACE_DIMS & set(variable.dims) or variable.name in _FACE_NAMES:
            variable.attrs[ON_FACES] = "after"
        if native or ON_FACES in variable.attrs:
            variable.attrs[ZERO_IS_LAND] = True
        if native and {"deptht", "depthu", "depthv"} & set(variable.dims):
            variable.attrs[MAY_FOLLOW_TERRAIN] = True
        if native and "online_operation" in variable.attrs:  # field_def_nemo-oce.xml ignores ln_teos10
            variable.attrs[MAY_BE_TEOS10] = variable.text("standard_name") in _WITHOUT_TEOS10


def _amend_mesh_file(file: File) -> None:
    """It shows whether the levels follow the terrain, and where in its cell the floor is."""
    variables = file.variables
    for name in ("bathy_metry", "bathy_meter", "ht_0", "hdepw"):
        supply(file, name, units="m")
    if "ln_sco" in variables and variables["ln_sco"].values().any():
        variables["ln_sco"].attrs[NOMINAL_DEPTHS] = True
    thickness = variables.get("e3t_0")
    count = variables.get("mbathy") or variables.get("bottom_level")
    if not (thickness and count and len(thickness.dims) > 2 and thickness.dims[-2:] == count.dims[-2:]):
        return
    if file.attrs.get("VertCoord") == "sco" or _is_uneven(thickness, count):
        thickness.attrs[NOMINAL_DEPTHS] = True
    plane = replace(count, sizes={dim: count.sizes[dim] for dim in count.dims[-2:]})
    computed(file, "sum_of_e3t_0", plane, partial(_floor, thickness, count), units="m", positive="down")


def _is_uneven(thickness: Variable, count: Variable) -> bool:
    """A fixed level is as thick everywhere, but in the last cell of a column."""
    level_dim, *plane = thickness.dims[-3:]
    levels = np.nan_to_num(count.arranged(plane))
    level = int(min(levels.max(), thickness.sizes[level_dim])) // 2
    metres = thickness.arranged(plane, {level_dim: level})[levels > level + 1]
    return bool(len(metres) and np.quantile(metres, 0.9) > _UNEVEN * np.quantile(metres, 0.1))


def _floor(thickness: Variable, count: Variable, where: Where) -> np.ndarray:
    dims = [dim for dim, index in where.items() if isinstance(index, slice)]
    levels = np.nan_to_num(count.arranged(dims, where))
    floor = np.zeros_like(levels)
    level_dim = thickness.dims[-3]
    for level in range(min(int(levels.max(initial=0)), thickness.sizes[level_dim])):
        floor += np.where(level < levels, thickness.arranged(dims, {**where, level_dim: level}), 0)
    return np.where(levels > thickness.sizes[level_dim], np.nan, floor)  # the file may be cut short


ADAPTER = Adapter(
    names={
        "temperature": "votemper toce",
        "salinity": "vosaline soce",
        "east": "vozocrtx uoce",
        "north": "vomecrty voce",
        "floor": "bathy_metry bathy_meter ht_0 hdepw sum_of_e3t_0",
        "up": "vovecrtz woce",
        "diffusivity": "votkeavt avt",
        "horizontal_diffusivity": "ahtu_3d ahtu_2d",
        "surface": "sossheig",
    },
    surface_names={"temperature": "sosstsst", "salinity": "sosaline", "east": "ssu", "north": "ssv"},
    centres=(("glamt", "gphit"),),
    sea_masks="tmask tmaskutil",
    face_masks=("umask", "vmask"),
    amend=_amend,
)
