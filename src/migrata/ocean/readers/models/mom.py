"""MOM5 and MOM6: nominal axes in every file, and the true positions in a static file of their own."""

from migrata.ocean.readers.files import File
from migrata.ocean.readers.models.adapter import (
    NOMINAL,
    ON_FACES,
    WITH_THE_LEVELS,
    ZERO_IS_LAND,
    Adapter,
    mark,
    restate,
    supply,
)

_CENTRE_AXES = {"xh", "yh", "xt_ocean", "yt_ocean"}
_FACE_AXES = {"xq", "yq", "xu_ocean", "yu_ocean"}


def _amend(file: File) -> None:
    for name in (_CENTRE_AXES | _FACE_AXES) & file.variables.keys():
        file.variables[name].attrs[NOMINAL] = True
    mark(file, _FACE_AXES, ON_FACES, "after")
    mark(file, _CENTRE_AXES | _FACE_AXES, ZERO_IS_LAND)
    if _CENTRE_AXES & file.variables.keys():
        for name in ("wt", "wo"):  # each is found from continuity, in cells that move with the surface
            restate(file, name, **{WITH_THE_LEVELS: True})
    if "xt_ocean" in file.variables:
        supply(file, "ht", standard_name="sea_floor_depth")
        supply(file, "wt", standard_name="upward_sea_water_velocity")


ADAPTER = Adapter(
    names={
        "floor": "depth_ocean",
        "diffusivity": "Kd_salt Kd_heat",
        "horizontal_diffusivity": "KHTR_h",
        "surface": "eta_t",
    },
    centres=(("geolon", "geolat"), ("geolon_t", "geolat_t")),
    sea_masks="wet",
    face_masks=("wet_u", "wet_v"),
    amend=_amend,
)
