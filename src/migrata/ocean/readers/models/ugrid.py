"""Any other model's UGRID: the usual names of its floor and of its flags for dry ground."""

from migrata.ocean.readers.files import File
from migrata.ocean.readers.models.adapter import Adapter, restate, supply

_DRY_FLAGS = "dry is_dry dry_flag dry_mask"


def _amend(file: File) -> None:
    meshes = [one for one in file.variables.values() if one.text("cf_role") == "mesh_topology"]
    networks = [mesh.name for mesh in meshes if mesh.text("topology_dimension") == "1"]
    for variable in file.variables.values():
        if variable.text("mesh") in networks or variable.text("location") == "edge":
            variable.attrs["standard_name"] = ""  # only the nodes and faces of a surface are read
    for mesh in meshes:
        tables = (*mesh.text("node_coordinates").split(), mesh.text("face_node_connectivity"))
        dims = {dim for name in tables if name in file.variables for dim in file.variables[name].dims}
        for name in {"depth", "h"} & set(file.variables):
            if len(file.variables[name].dims) == 1 and file.variables[name].dims[0] in dims:
                supply(file, name, standard_name="sea_floor_depth_below_geoid")
    for name in _DRY_FLAGS.split() if meshes else ():
        restate(
            file, name, scale_factor=-1, add_offset=1, standard_name="wet_binary_mask"
        )  # so that 1 is wet
    for name in ("wet", "is_wet", "wet_flag", "wet_mask") if meshes else ():
        restate(file, name, standard_name="wet_binary_mask")


ADAPTER = Adapter(amend=_amend)
