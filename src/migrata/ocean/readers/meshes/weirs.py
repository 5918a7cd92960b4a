"""ADCIRC's barriers. A weir is a slit in the mesh, which water crosses while it is above the crest."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from migrata.ocean.domains.mesh import Mesh
from migrata.ocean.domains.rim import Rim
from migrata.ocean.domains.triangles import doubled_area
from migrata.ocean.fields.field import Derived, Field, alongside
from migrata.ocean.fields.levels import Layers
from migrata.ocean.fields.selection import Selection, cut
from migrata.ocean.readers.files import Variable
from migrata.ocean.readers.inventory import Inventory, Series
from migrata.ocean.readers.meshes.topology import Topology

# Kinds of boundary, as `ibtype` numbers them.
_SPILLWAYS = (3, 13, 23)  # out of the mesh
_WEIRS = (4, 24, 5, 25)  # the last two have pipes too
_WALL = 64  # between nodes that may be at one place, and then are no rim


@dataclass(frozen=True)
class Weirs:
    """The faces that close the slits which water tops, and the nodes of the barriers."""

    faces: np.ndarray  # [face, 4]
    crests: np.ndarray  # [face]: m up
    nodes: np.ndarray  # bool [node]
    unsure: np.ndarray  # bool [node]: where water may pass, but the files do not show when or where to


def with_weirs(topology: Topology, inventory: Inventory) -> tuple[Topology, Weirs | None]:
    """The mesh with a face across each stretch of weir that the surface tops in any record."""
    variables = inventory.variables
    mesh = topology.mesh
    if not variables.keys() >= {"ibtype", "nvell", "nbvv"}:
        return topology, None
    counts = variables["nvell"].values().astype(int)
    segment = np.arange(len(counts)).repeat(counts)
    kind = variables["ibtype"].values()[segment]
    is_barrier = np.isin(kind, (*_SPILLWAYS, *_WEIRS, _WALL))
    node, partner = (_listed(variables, name, counts, 0).astype(int) - 1 for name in ("nbvv", "ibconn"))
    is_whole = (
        node.max(initial=0) < len(mesh.points) and np.isin(node[kind != _WALL], topology.rim.start).all()
    )
    if not (is_barrier.any() and is_whole):  # a cut leaves the lists behind
        return topology, None
    surface = inventory.certain("surface")
    highest = _highest(surface) if surface else np.full(mesh.shape, np.inf)
    level = np.maximum(highest[node], highest[np.where(partner < 0, node, partner)])
    crest = _listed(variables, "barht", counts, -99999)
    is_topped = is_barrier & (level > crest)
    first = np.flatnonzero((np.diff(segment) == 0) & (partner[1:] >= 0) & (is_topped[:-1] | is_topped[1:]))
    faces = np.column_stack([node[first], node[first + 1], partner[first + 1], partner[first]])
    fits = _fills_a_slit(topology, faces) & bool(surface)
    is_unsure = is_topped & (partner < 0)
    is_unsure |= np.isin(kind, _WEIRS[2:]) & (level > _listed(variables, "pipeht", counts, -99999))
    nodes = np.zeros(len(mesh.points) + 1, bool)  # with a spare, for no partner
    unsure = nodes.copy()
    nodes[np.r_[node[is_barrier], partner]] = True
    unsure[np.r_[node[is_unsure], partner[is_unsure], faces[~fits].ravel()]] = True
    apart = is_barrier & ((kind != _WALL) | np.isin(node, topology.rim.start))
    if (apart & ~np.isin(kind, _SPILLWAYS) & (partner < 0)).any():  # older files list one side alone
        known = np.r_[node, partner, variables["nbdv"].values().ravel() - 1 if "nbdv" in variables else []]
        unsure[np.setdiff1d(topology.rim.start, known)] = True
    crests = np.minimum(crest[first], crest[first + 1])
    weirs = Weirs(faces[fits], crests[fits], (nodes | unsure)[:-1], unsure[:-1])
    if not fits.any():
        return topology, weirs
    own = np.column_stack([mesh.triangles, np.full(len(mesh.triangles), -1)])[np.argsort(mesh.faces)]
    mesh = Mesh(mesh.lon, mesh.lat, np.vstack([own, weirs.faces]))
    note = f"{fits.sum():,} stretches of weir can be crossed while the water is above their crests"
    return replace(topology, mesh=mesh, rim=Rim(mesh), notes=[*topology.notes, note]), weirs


def _listed(variables: Mapping[str, Variable], name: str, counts: np.ndarray, absent: float) -> np.ndarray:
    """A value for each node of each boundary in turn. Older files give each boundary a row of its own."""
    if name not in variables:
        return np.full(counts.sum(), absent)
    variable = variables[name]
    if len(variable.dims) == 1:
        return variable.values()[: counts.sum()]
    rows = variable.arranged(sorted(variable.dims, key=lambda dim: dim not in variables["nvell"].dims))
    return rows[np.arange(rows.shape[1]) < counts[:, None]]


def _highest(surface: Series) -> np.ndarray:
    highest = np.array(-np.inf)
    for record in range(len(surface.records)):
        piece, where = surface.locate(record)
        highest = np.fmax(highest, piece.variable.values(where, np.float32))
    return highest


def _fills_a_slit(topology: Topology, faces: np.ndarray) -> np.ndarray:
    """Whether each has a side of the rim on either hand, with their water outside it."""
    rim = topology.rim
    areas = doubled_area(topology.mesh.points, faces[:, [[0, 1, 2], [0, 2, 3]]])
    clockwise = np.where(areas[:, :1] < 0, faces, faces[:, [1, 0, 3, 2]])
    on_rim = np.isin(clockwise[:, ::2] + 1j * clockwise[:, 1::2], rim.start + 1j * rim.end)
    return np.asarray(on_rim.all(axis=1) & (areas.prod(axis=1) > 0))


class BareCrests(Derived):
    """1 on the faces that are `dry`, and on the weirs, which come last, while the surface is below them."""

    def __init__(self, surface: Field, dry: Field | None, weirs: Weirs, faces: int) -> None:
        super().__init__(surface)
        self._dry = dry
        self._weirs = weirs
        self._faces = faces

    def read(self, record: int, layers: Layers, at: Selection | None = None) -> np.ndarray:
        dry = np.zeros((1, self._faces), np.float32)
        if self._dry:
            dry += alongside(self._dry, self.time_axis, record)
        level = self.source.read(record, 1)[0][self._weirs.faces].max(axis=1)
        dry[0, -len(level) :][~(level > self._weirs.crests)] = 1
        return cut(dry, at)
