"""MITgcm: a C-grid whose faces lie west and south of their nodes, with 0 on land and in rock."""

from migrata.ocean.readers.files import File, Variable
from migrata.ocean.readers.models.adapter import (
    MAY_BE_TEOS10,
    ON_FACES,
    STAMPS,
    WITH_THE_LEVELS,
    ZERO_IS_LAND,
    Adapter,
    mark,
    move_to_axis,
    restate,
    supply,
)

_FACE_DIMS = {"XG", "YG", "i_g", "j_g", "Xp1", "Yp1"}
_OWN_NAMES = {"XC", "YC", "hFacC", "HFacC"} | _FACE_DIMS
_DIAGNOSTICS = ("THETA", "SALT", "UVEL", "VVEL", "WVEL", "ETAN", "KPPdiffS", "KPPdiffT", "GGL90Kr")
_LEVELS = {"Zmd": "Z", "Zld": "Zl", "Zud": "Zu"}  # the diagnostics' own dimensions, and the grid file's
_TEOS10 = {
    "THETA": ("conservative", "sea_water_conservative_temperature"),
    "SALT": ("absolute", "sea_water_absolute_salinity"),
}


def _amend(file: File) -> None:
    if not (_OWN_NAMES & set(file.variables) or any(key.startswith("MITgcm_") for key in file.attrs)):
        return
    for variable in file.variables.values():
        variable.attrs[ZERO_IS_LAND] = True
    mark(file, _FACE_DIMS, ON_FACES, "before")
    restate(file, "Depth", standard_name="sea_floor_depth")
    supply(file, "Depth", units="m")
    for name in ("W", "WVEL"):  # under r*, the cells stretch with the surface
        restate(file, name, **{WITH_THE_LEVELS: True})
    supply(file, "S", standard_name="sea_water_salinity")
    restate(file, "Temp", **{MAY_BE_TEOS10: True})  # its snapshots, unlike its diagnostics
    supply(file, "Z", edges="Zp1")
    for name, (word, standard_name) in _TEOS10.items():  # the model words their titles by its eosType
        if name in file.variables and word in _title(file.variables[name]):
            restate(file, name, standard_name=standard_name)
    # Its own output, unlike a product made of it, tells a mean from a snapshot by nothing.
    for variable in filter(None, map(file.variables.get, _DIAGNOSTICS)) if "iter" in file.variables else ():
        variable.attrs[STAMPS] = "unsaid"
        for dim in variable.dims:
            if dim[:3] in _LEVELS and dim not in file.variables:
                move_to_axis(file, variable, dim, _LEVELS[dim[:3]])
    supply(file, "Eta", standard_name="sea_surface_height_above_geoid")


def _title(variable: Variable) -> str:
    return f"{variable.text('description')} {variable.text('long_name')}".lower()


ADAPTER = Adapter(
    names={
        "temperature": "THETA",
        "east": "UVEL",
        "north": "VVEL",
        "up": "WVEL",
        "diffusivity": "KPPdiffS KPPdiffT GGL90Kr",
        "surface": "ETAN",
    },
    centres=(("XC", "YC"), ("xC", "yC")),
    sea_masks="maskC hFacC",
    face_masks=("maskW hFacW HFacW", "maskS hFacS HFacS"),
    amend=_amend,
)
