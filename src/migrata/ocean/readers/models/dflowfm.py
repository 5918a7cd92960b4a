"""D-Flow FM's map files: values on faces, under names that begin with the mesh's own."""

import re
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from migrata.ocean.domains.mesh import weighted_means
from migrata.ocean.readers.files import File, Variable
from migrata.ocean.readers.models.adapter import (
    PARTITION,
    WITH_STOKES_DRIFT,
    WITH_THE_LEVELS,
    Adapter,
    Where,
    computed,
    describe_mesh,
    mark,
    restate,
)

_MOST_IN_A_DOMAIN = 0.6  # of a whole mesh's faces, since domains are made alike in size


def _amend(file: File) -> None:
    variables = file.variables
    if "ucx" in variables and "NetElemNode" in variables:
        _amend_old_format(file)
    meshes = (name for name, one in variables.items() if one.text("face_node_connectivity"))
    mesh = next((name for name in ("mesh2d", "Mesh2d", *meshes) if f"{name}_ucx" in variables), None)
    if mesh is None:
        return
    _mark_partition(file, f"{mesh}_flowelem_domain", f"{mesh}_flowelem_globalnr")
    # Unless it was asked for Eulerian ones, the model writes currents that include the Stokes drift.
    has_waves = any(f"{mesh}_{name}" in variables for name in ("ust_cc", "hwav"))
    is_eulerian = "eulerian" in variables[f"{mesh}_ucx"].text("standard_name")
    restate(file, f"{mesh}_ucx", **{WITH_STOKES_DRIFT: has_waves and not is_eulerian})
    for axis in "xy" if is_eulerian else "":
        restate(file, f"{mesh}_uc{axis}", standard_name=f"sea_water_{axis}_velocity")
    for axis in "xy":
        restate(file, f"{mesh}_uc{axis}a", standard_name=f"barotropic_sea_water_{axis}_velocity")
        restate(file, f"{mesh}_uc{axis}q", standard_name="")
        if len(variables[f"{mesh}_ucx"].dims) == 2:
            restate(file, f"{mesh}_uc{axis}", cell_methods="depth: mean")
    restate(file, f"{mesh}_s0", standard_name="")  # the level a step earlier
    if f"{mesh}_ww1" in variables:
        restate(file, f"{mesh}_ucz", standard_name="")
        # It is the flow through the layers' interfaces. Only fixed ones make that a true velocity.
        if f"{mesh}_layer_z" not in variables:
            restate(file, f"{mesh}_ww1", **{WITH_THE_LEVELS: True})
    bed = f"{mesh}_flowelem_bl" if f"{mesh}_flowelem_bl" in variables else f"{mesh}_node_z"
    if bed in variables:
        restate(file, f"{mesh}_bldepth", standard_name="")
        restate(file, bed, standard_name="sea_floor_depth", positive="up")
    restate(file, f"{mesh}_flowelem_zcc", standard_name="migrata_heights")
    _add_diffusivity(file, mesh)


def _add_diffusivity(file: File, mesh: str) -> None:
    """The model keeps it on the edges. A face takes the mean of its own."""
    names = (f"{mesh}_{name}" for name in ("diu", "face_nodes", "edge_nodes"))
    on_edges, faces, edges = map(file.variables.get, names)
    if not (on_edges and faces and edges):
        return
    face_dim, edge_dim = faces.dims[0], edges.dims[0]

    @cache
    def sides() -> Any:
        return (_corners(faces, edges) @ _corners(edges, edges).T == 2).astype(np.float32)

    def read(where: Where) -> np.ndarray:
        others = {dim: index for dim, index in where.items() if dim != face_dim}
        axis = [dim for dim in on_edges.dims if not isinstance(others.get(dim), int)].index(edge_dim)
        means = weighted_means(sides(), np.moveaxis(on_edges.values(others), axis, -1), skips_missing=True)
        return np.moveaxis(means, -1, axis).take(np.arange(means.shape[-1])[where[face_dim]], axis)

    sizes = {
        face_dim if dim == edge_dim else dim: faces.sizes[face_dim] if dim == edge_dim else size
        for dim, size in on_edges.sizes.items()
    }
    computed(
        file,
        f"{on_edges.name}_on_faces",
        replace(on_edges, sizes=sizes),
        read,
        standard_name="ocean_tracer_xy_laplacian_diffusivity",
        location="face",
        coordinates="",
    )


def _corners(table: Variable, edges: Variable) -> Any:
    """Sparse [face or edge, node]."""
    from scipy.sparse import csr_array

    nodes = table.values()
    rows, columns = np.nonzero(nodes >= 0)
    places = rows, nodes[rows, columns].astype(np.int64)
    return csr_array((np.ones(len(rows)), places), shape=(len(nodes), int(edges.values().max()) + 1))


def _amend_old_format(file: File) -> None:
    """Its values lie along a dimension of their own, in the order of the faces."""
    describe_mesh(file, "NetElemNode", "NetNode_x NetNode_y")
    mark(file, {"nFlowElem"}, "location", "face")
    _mark_partition(file, "FlowElemDomain", "FlowElemGlobalNr")
    restate(file, "FlowElem_bl", standard_name="sea_floor_depth", positive="up")
    for name in ("s0", "NetNode_z", "ucxq", "ucyq"):
        restate(file, name, standard_name="")
    restate(file, "s1", standard_name="sea_surface_height")
    for axis in "xy":
        restate(file, f"uc{axis}a", standard_name=f"barotropic_sea_water_{axis}_velocity")
        if len(file.variables["ucx"].dims) == 2:
            restate(file, f"uc{axis}", cell_methods="depth: mean")


def _mark_partition(file: File, domain_name: str, number_name: str) -> None:
    """A part holds its own faces, and a thin rim of its neighbours'."""
    domains = file.variables.get(domain_name)
    numbers = file.variables.get(number_name)
    if not domains or "NumPartitionsInFile" in file.attrs:
        return
    if numbers:
        is_part = np.nanmax(numbers.values()) > numbers.size
    else:
        is_part = np.unique(domains.raw(), return_counts=True)[1].max() > _MOST_IN_A_DOMAIN * domains.size
    if is_part or re.search(r"_\d{4}(_\d{8}_\d{6})?_map\.nc$", file.source):
        file.attrs[PARTITION] = "`dfmoutput mapmerge` or xugrid's merge_partitions"


ADAPTER = Adapter(amend=_amend)
