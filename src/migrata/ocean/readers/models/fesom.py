"""FESOM2: means on the mesh of `fesom.mesh.diag.nc`, with 0 in rock and vectors in a turned frame."""

from dataclasses import replace

from migrata.ocean.readers.files import File
from migrata.ocean.readers.models.adapter import (
    NO_OPEN_RIM,
    STAMPS,
    TURNED_FRAME,
    ZERO_IS_LAND,
    Adapter,
    describe_mesh,
    mark,
    one_index,
    restate,
    supply,
)


def _amend(file: File) -> None:
    variables = file.variables
    dims = {dim for variable in variables.values() for dim in variable.dims}
    if "nod2" not in dims and not {"elem", "nz1"} <= dims and "FESOM_model" not in file.attrs:
        return
    mark(file, {"nod2", "elem"}, ZERO_IS_LAND)
    mark(file, {"nod2", "elem"}, STAMPS, "last step")
    if "nodes" in variables and "n2" in variables["nodes"].dims:  # before the mesh was UGRID
        for number, name in enumerate(("longitude", "latitude")):
            variables[name] = replace(one_index(variables["nodes"], "n2", number), name=name)
        describe_mesh(file, "elements", "longitude latitude")
    for name in ("nz", "nz1"):
        supply(file, name, units="m", axis="Z")
    restate(file, "zbar_n_bottom", standard_name="sea_floor_depth", units="m")
    restate(file, "nod_part", **{NO_OPEN_RIM: True})
    restate(file, "Kv", standard_name="ocean_vertical_diffusivity")
    # The model turns its currents back only if `vec_autorotate` is set, and writes its angles nowhere.
    is_turned_back = str(file.attrs.get("FESOM_autorotate_back_to_geo")) == "1"
    for letter, ward in (("u", "eastward"), ("v", "northward")):
        restate(file, letter, standard_name=f"{ward}_sea_water_velocity")
        restate(file, f"{letter}nod", standard_name="")
        for name in () if is_turned_back else (letter, f"{letter}nod", f"{letter}wind"):
            restate(file, name, **{TURNED_FRAME: True})


ADAPTER = Adapter(names={"east": "unod", "north": "vnod"}, amend=_amend)
