"""Whether a field lies on a mesh: one that UGRID describes, or whose table of faces the settings name."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from migrata.core.errors import InputError, suggestion
from migrata.ocean.readers.conventions import is_coordinate
from migrata.ocean.readers.files import Variable
from migrata.ocean.settings import OceanSettings

FIELDS_ALONG = "migrata_fields_along"  # the faces' dimension in the fields, where the table has another
_MOST_CORNERS = 8


def find_mesh(variables: Mapping[str, Variable], field: Variable, settings: OceanSettings) -> Variable | None:
    """The description of the mesh of faces on which a field lies, if there is one."""
    meshes = [one for one in variables.values() if one.text("cf_role") == "mesh_topology"]
    tables = [name for name, one in variables.items() if one.text("cf_role") == "face_node_connectivity"]
    if settings.faces:
        if settings.faces not in variables:
            hint = suggestion(settings.faces, variables)
            raise InputError(f"{field.source} has no '{settings.faces}' ({settings.key('faces')}). {hint}")
        if len(variables[settings.faces].dims) != 2:
            raise InputError(
                f"{variables[settings.faces]} is not a table of faces. Correct {settings.key('faces')}."
            )
        meshes = [one for one in meshes if one.text("face_node_connectivity") == settings.faces]
        tables = [settings.faces]
    for mesh in meshes or [_described(variables[name], variables) for name in tables]:
        table = variables.get(mesh.text("face_node_connectivity"))
        nodes = [variables.get(name) for name in names_in(mesh, "node_coordinates")]
        dims = {dim for part in (table, *nodes) if part for dim in part.dims}
        is_named = field.text("mesh") == mesh.name and field.text("location") in ("node", "")
        if mesh.text("face_node_connectivity") and (dims & set(field.dims) or is_named):
            return mesh
        if table and (settings.faces or field.text("location") == "face"):
            alike = [dim for dim, size in field.sizes.items() if size == max(table.sizes.values())]
            if alike:
                return replace(mesh, attrs=mesh.attrs | {FIELDS_ALONG: alike[-1]})
        if settings.faces:
            return mesh
    return None


def names_in(mesh: Variable, key: str) -> list[str]:
    return " ".join(map(str, np.ravel(mesh.attrs.get(key, "")))).split()


def _described(table: Variable, variables: Mapping[str, Variable]) -> Variable:
    """UGRID's description, with the positions that are as many as the nodes that the table counts."""
    last = np.nanmax(table.values())
    along_nodes = [one for one in variables.values() if len(one.dims) == 1 and 0 <= one.size - last <= 1]
    names = []
    for which, letter in (("lon", "x"), ("lat", "y")):
        in_degrees = [one.name for one in along_nodes if is_coordinate(one, which)]
        in_metres = [one.name for one in along_nodes if letter in one.name.lower().split("_")]
        names += (in_degrees or in_metres)[:1]
    attrs = {"face_node_connectivity": table.name, "node_coordinates": " ".join(names)}
    return Variable(table.name, table.source, {}, attrs, "i", None)


def ask_for_faces(variables: Mapping[str, Variable], field: Variable, settings: OceanSettings) -> None:
    """For a field that lies on no grid: raise InputError if a variable looks like the table of its faces."""
    for table in (one for one in variables.values() if one.kind in "iuf" and len(one.dims) == 2):
        corners, faces = sorted(table.sizes.values())
        if not 3 <= corners <= _MOST_CORNERS or table.text("units") not in ("", "1", "nondimensional"):
            continue
        numbers = np.nan_to_num(table.values())
        sizes = {faces, numbers.max(), numbers.max() + 1}
        if (numbers % 1 == 0).all() and numbers.max() > 2 and sizes & set(field.sizes.values()):
            raise InputError(
                f"{field} is on no grid, but may be on a mesh. If '{table.name}' lists the nodes of each of "
                f'its faces, set {settings.key("faces")} = "{table.name}". Otherwise name one that does.'
            )
