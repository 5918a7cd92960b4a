"""NEMO: a C-grid with a file for each kind of point, whose fields are multiplied by their masks."""

from migrata.ocean.readers.files import File
from migrata.ocean.readers.models.adapter import ON_FACES, WITH_THE_LEVELS, ZERO_IS_LAND, Adapter

_FACE_DIMS = {"depthu", "depthv", "x_grid_U", "y_grid_V"}
_FACE_NAMES = ("vozocrtx", "vomecrty", "uoce", "voce")
_VERTICAL_NAMES = ("vovecrtz", "woce")


def _amend(file: File) -> None:
    for variable in file.variables.values():
        if "depthw" in variable.dims or variable.name in _VERTICAL_NAMES:  # see `wzv` in sshwzv.F90
            variable.attrs[WITH_THE_LEVELS] = True
    # The names outlive regridding, which replaces `nav_lon`.
    native = any(name.startswith("nav_lon") for name in file.variables)
    if not native and any(name.lower() in ("lon", "longitude") for name in file.variables):
        return
    for variable in file.variables.values():
        if _FACE_DIMS & set(variable.dims) or variable.name in _FACE_NAMES:
            variable.attrs[ON_FACES] = "after"
        if native or ON_FACES in variable.attrs:
            variable.attrs[ZERO_IS_LAND] = True


ADAPTER = Adapter(
    names={
        "temperature": "votemper toce",
        "salinity": "vosaline soce",
        "east": "vozocrtx uoce",
        "north": "vomecrty voce",
        "floor": "bathy_metry",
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
