"""MITgcm: a C-grid whose faces lie west and south of their nodes, with 0 on land and in rock."""

from migrata.ocean.readers.files import File
from migrata.ocean.readers.models.adapter import (
    ON_FACES,
    WITH_THE_LEVELS,
    ZERO_IS_LAND,
    Adapter,
    mark,
    restate,
    supply,
)

_FACE_DIMS = {"XG", "YG", "i_g", "j_g", "Xp1", "Yp1"}
_OWN_NAMES = {"XC", "YC", "hFacC", "HFacC"} | _FACE_DIMS


def _amend(file: File) -> None:
    if not (_OWN_NAMES & set(file.variables) or "MITgcm_version" in file.attrs):
        return
    for variable in file.variables.values():
        variable.attrs[ZERO_IS_LAND] = True
    mark(file, _FACE_DIMS, ON_FACES, "before")
    if "Depth" in file.variables:
        file.variables["Depth"].attrs["standard_name"] = "sea_floor_depth"
    for name in ("W", "WVEL"):  # under r*, the cells stretch with the surface
        restate(file, name, **{WITH_THE_LEVELS: True})
    supply(file, "S", standard_name="sea_water_salinity")
    supply(file, "Eta", standard_name="sea_surface_height_above_geoid")


ADAPTER = Adapter(
    names={
        "temperature": "THETA",
        "east": "UVEL",
        "north": "VVEL",
        "up": "WVEL",
        "diffusivity": "KPPdiffS KPPdiffT GGL90Kr",
        "surface": "ETAN",
    },
    centres=(("XC", "YC"),),
    sea_masks="maskC hFacC",
    face_masks=("maskW hFacW", "maskS hFacS"),
    amend=_amend,
)
