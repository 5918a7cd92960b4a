"""Which sides of a mesh let fish through: by the file's marks, the flow and the settings, in rising order."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from migrata.core.errors import InputError
from migrata.ocean.domains.mesh import COAST, OPEN, Mesh
from migrata.ocean.domains.rim import Rim
from migrata.ocean.readers.files import Variable
from migrata.ocean.readers.meshes.topology import Topology
from migrata.ocean.readers.meshes.weirs import Weirs
from migrata.ocean.readers.models.adapter import NO_OPEN_RIM, OPEN_NODES
from migrata.ocean.settings import OceanSettings, Ring

_CLOSED = re.compile("closed|no_?flow|land|wall|coast")


def mark_rim(
    topology: Topology,
    variables: Mapping[str, Variable],
    flowing: np.ndarray,
    floor: np.ndarray | None,
    weirs: Weirs | None,
    settings: OceanSettings,
) -> str:
    """Set what lies across each side without a neighbour, and which are unsure; and say what was decided.

    `flowing` marks the sides of the `Rim` that water crosses.
    """
    mesh, rim = topology.mesh, topology.rim
    passable, closed = _marked_sides(topology, variables)
    listed = _listed_nodes(topology, variables)
    marked = passable[rim.triangle, rim.side] | (listed[rim.start] & listed[rim.end])
    unsure = rim.unlike_a_coast(floor, ~flowing) & ~marked.any()
    if any(NO_OPEN_RIM in variable.attrs for variable in variables.values()):
        flowing = unsure = np.zeros_like(flowing)
    if weirs:
        flowing = flowing & ~(weirs.nodes[rim.start] & weirs.nodes[rim.end])
        unsure = unsure | weirs.unsure[rim.start] | weirs.unsure[rim.end]
    is_open = (marked | flowing) & ~closed[rim.triangle, rim.side]
    why = "as the file marks them" if (is_open == marked).all() else "where water flows through them"
    if isinstance(settings.open_rim, bool):
        is_open = rim.outer & settings.open_rim
        why = "as the settings say"
    elif settings.open_rim:
        is_open |= _within(mesh, rim, settings.open_rim, settings.key("open_rim"))
    if settings.closed_rim and settings.closed_rim != "rest":
        is_closed = _within(mesh, rim, settings.closed_rim, settings.key("closed_rim"))
        is_open &= ~is_closed
        unsure = unsure & ~is_closed
    if not (isinstance(settings.open_rim, bool) or settings.closed_rim == "rest"):
        mesh.unsure[rim.triangle, rim.side] = unsure & ~is_open & ~closed[rim.triangle, rim.side]
    if not isinstance(settings.open_rim, bool) and (settings.open_rim or settings.closed_rim):
        why = "by the files and the settings"
    mesh.neighbours[closed] = COAST  # thin dams too
    mesh.neighbours[rim.triangle, rim.side] = np.where(is_open, OPEN, COAST)
    count = mesh.unsure.sum()
    doubt = f", but for {count:,} sides that may be open, and stop a run that reaches them" if count else ""
    if not is_open.any():
        return f"the mesh's rim is all coast{doubt}; {settings.key('open_rim')} can open it"
    sides = f"{is_open.sum():,} of the {len(is_open):,} sides"
    return f"{sides} of the mesh's rim are open, {why}; the rest are coast{doubt}"


def _marked_sides(topology: Topology, variables: Mapping[str, Variable]) -> tuple[np.ndarray, np.ndarray]:
    """[triangle, 3] of the sides that flags on the file's edges call passable, and closed."""
    mesh = topology.mesh
    passable, closed = np.zeros((2, *mesh.triangles.shape), bool)
    for key in ("edge_node_connectivity", "boundary_node_connectivity"):
        table = variables.get(topology.variable.text(key))
        for flags in variables.values() if table else ():
            meanings = flags.text("flag_meanings").lower().split()
            about_rim = len(flags.dims) == 1 and re.search("boundary|open", " ".join(meanings))
            if not (table and about_rim and flags.dims[0] in table.dims):
                continue
            values = flags.attrs.get("flag_values", range(len(meanings)))
            values = np.array(values.split() if isinstance(values, str) else values, float)
            shut = np.array([bool(_CLOSED.search(meaning)) for meaning in meanings])
            dims = sorted(table.dims, key=lambda dim: dim != flags.dims[0])
            edges = _keys(*np.nan_to_num(table.arranged(dims)).astype(np.int64).T - topology.first_node)
            sides = _keys(*mesh.sides(np.ones_like(closed))).reshape(closed.shape)
            passable |= np.isin(sides, edges[np.isin(flags.values(), values[~shut])])
            closed |= np.isin(sides, edges[np.isin(flags.values(), values[shut])])
    return passable, closed


def _keys(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return (np.minimum(start, end).astype(np.int64) << 32) + np.maximum(start, end)


def _listed_nodes(topology: Topology, variables: Mapping[str, Variable]) -> np.ndarray:
    """The nodes that a model lists as its open boundary, unless a cut has left the list behind."""
    listed = np.zeros(topology.mesh.shape, bool)
    for variable in variables.values():
        if OPEN_NODES in variable.attrs:
            numbers = variable.values().ravel() - topology.first_node
            nodes = numbers[numbers >= 0].astype(np.intp)
            points = topology.mesh.points  # by place, as nodes at one place have become one
            if (
                nodes.max(initial=0) < len(points)
                and np.isin(points[nodes], points[topology.rim.start]).all()
            ):
                listed |= np.isin(points, points[nodes])
    return listed


def _within(mesh: Mesh, rim: Rim, rings: Sequence[Ring], key: str) -> np.ndarray:
    import shapely

    from migrata.io.shapes import from_ring

    lon, lat = mesh.to_lonlat(rim.middle.real, rim.middle.imag)
    inside = np.zeros(len(lon), bool)
    for ring in rings:
        shape = from_ring(ring, key)
        own = np.any([shapely.contains_xy(shape, lon + turn, lat) for turn in (-360, 0, 360)], axis=0)
        if not own.any():
            raise InputError(
                f"A polygon of {key} holds no side of the mesh's rim. Give [lon, lat] corners round it."
            )
        inside |= own
    return inside
