"""From an inventory of variables to fields on one mesh, with its coast and its tide."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from migrata.core.errors import InputError, listing
from migrata.ocean.domains.faces import Faces
from migrata.ocean.domains.mesh import Mesh
from migrata.ocean.domains.triangles import over_corners
from migrata.ocean.fields.bottom import Dryness, Floor, Summed, Unbroken
from migrata.ocean.fields.coast import NearestFiller
from migrata.ocean.fields.field import Contents, Field, Recent
from migrata.ocean.fields.moved import Averaging, Mover
from migrata.ocean.fields.rotated import rotated
from migrata.ocean.fields.timeline import TimeAxis
from migrata.ocean.readers import tide, vectors
from migrata.ocean.readers.files import Variable
from migrata.ocean.readers.inventory import Inventory, Series
from migrata.ocean.readers.meshes.depth_axes import MeshAxes
from migrata.ocean.readers.meshes.field import MeshField
from migrata.ocean.readers.meshes.open_rim import mark_rim
from migrata.ocean.readers.meshes.points import MeshPoints, OwnPoints
from migrata.ocean.readers.meshes.topology import read_topology
from migrata.ocean.readers.meshes.weirs import BareCrests, with_weirs
from migrata.ocean.readers.models.adapter import MISSING_IS_DRY
from migrata.ocean.readers.probing import ever, has_data, spread
from migrata.ocean.readers.records import RecordReader
from migrata.ocean.readers.seabed import Seabed, as_floor
from migrata.ocean.readers.zeros import Verdict, Zeros
from migrata.ocean.settings import MAIN_FIELDS, VECTORS, WIND_AND_WAVES, OceanSettings

_LEAST_WATER = 0.01  # m: with no more than this a face is dry, where the files have no flags
_STILL = 0.005  # m/s, under which a mesh's usual flow is rounding


class MeshReader:
    """The `contents` of some `series` that lie on a mesh; then, on request, further `fields`."""

    def __init__(
        self,
        inventory: Inventory,
        series: Mapping[str, Series],
        settings: OceanSettings,
        description: Variable,
    ) -> None:
        self._inventory = inventory
        self._settings = settings
        topology, self._weirs = with_weirs(read_topology(inventory, description, settings), inventory)
        self._topology = topology
        mesh = topology.mesh
        faces = Faces(mesh)
        dims = topology.node_dim, topology.face_dim
        to_nodes = Averaging(partial(getattr, mesh, "shares"), True, "on faces")
        to_faces = Averaging(partial(_shares_by_face, mesh), False, "on nodes")
        self._nodes = _points(dims, to_nodes, mesh, partial(_least_round_nodes, mesh))
        self._faces = _points(dims[::-1], to_faces, faces, partial(_least_round_faces, mesh))
        self._axes = {one.dim: MeshAxes(inventory, settings, one) for one in (self._nodes, self._faces)}
        self._files = {description.source}
        self._on_faces: dict[str, Field] = {}
        for one in series.values():
            if not topology.dim_of(one.variable):
                raise InputError(
                    f"{one.variable} lies on neither the nodes nor the faces of the mesh in "
                    f"{description.source}. Give files of one run, or add it as an extra field."
                )
        self._find_floor_and_tide(series)
        self._find_rock(series)
        fields = self.fields(series) or {}
        sea = mesh.used
        for field in fields.values():
            sea = sea & ever(partial(has_data, field), len(field.time_axis), sea)
        if not sea.any():
            raise InputError(
                f"{inventory.label} has no node with data for all of {listing(series)}. Leave out the "
                "field that has none, as in ocean.variables.salinity = false."
            )
        deep_sea = self._needs_surface(fields, sea)
        flowing = self._flowing(fields)
        rim_note = mark_rim(topology, inventory.variables, flowing, self._nodes.floor, self._weirs, settings)
        notes = [*topology.notes, rim_note]
        if (pieces := mesh.pieces().max() + 1) > 1:
            notes.append(f"the mesh is in {pieces} pieces, between which nothing swims")
        by_face = Contents(faces, ~faces.used, faces.used, self._faces.fill, self._on_faces, None, [])
        self.contents = Contents(
            mesh,
            np.zeros_like(sea),
            sea,
            NearestFiller(mesh.points, sea),
            fields,
            None,
            notes,
            dry=Dryness(self._nodes.dryness, _is_whole, sea) if self._nodes.dryness else None,
            grid_files=self._files.union(*(axes.files for axes in self._axes.values())),
            wet_depth=self._wet_depth(),
            deep_sea=deep_sea,
            faces=replace(by_face, dry=self._faces.dryness),
        )

    def fields(self, series: Mapping[str, Series]) -> dict[str, Field] | None:
        """One more field, or a vector's two, at the nodes; None where they are not on this mesh."""
        if not all(self._topology.dim_of(one.variable) for one in series.values()):
            return None
        stored = {name: self._stored(name, one) for name, one in series.items()}
        own: dict[str, Field] = {
            name: _floor(one) if name == "floor" else one for name, one in stored.items()
        }
        for east, north in VECTORS:
            if east in stored and north in stored:
                own[east], own[north] = self._east_and_north(stored[east], stored[north])
        self._on_faces |= {name: own[name] for name in own if stored[name].points.dim == self._faces.dim}
        return {name: self._nodes.taking(own[name], stored[name].points) for name in own}

    def _kind_of(self, series: Series) -> MeshPoints:
        return self._nodes if self._topology.dim_of(series.variable) == self._nodes.dim else self._faces

    def _time_axis(self, series: Series) -> TimeAxis:
        return TimeAxis(series.stamps, self._settings, f"{self._inventory.label}: '{series.variable.name}'")

    def _records(self, series: Series) -> RecordReader:
        points = self._kind_of(series)
        return RecordReader(
            series, OwnPoints(points), self._axes[points.dim].find(series, self._time_axis(series))
        )

    def _stored(self, name: str, series: Series) -> MeshField:
        """It takes the water as it is known so far."""
        points = self._kind_of(series)
        records = self._records(series)
        is_lone = name in MAIN_FIELDS and not records.levels
        return MeshField(
            name,
            records,
            self._time_axis(series),
            points.seabed,
            self._settings.units.get(name),
            self._axes[points.dim].general.lone_level(series.file, series.variable) if is_lone else None,
            points,
            points.dryness if series.stamps and name not in ("floor", *WIND_AND_WAVES) else None,
        )

    def _east_and_north(self, u: MeshField, v: MeshField) -> tuple[Field, Field]:
        variables = u.records.series.variable, v.records.series.variable
        if u.points.dim != v.points.dim:
            raise InputError(
                f"{variables[0]} and '{variables[1].name}' lie on different points of the mesh. Give both on "
                "its nodes, or both on its faces."
            )
        x_axis = self._topology.x_axis
        if not vectors.along_mesh(*variables, self._settings, u.name, x_axis) or x_axis is None:
            return u, v
        directions = np.array([[x_axis.real, -x_axis.imag], [x_axis.imag, x_axis.real]])
        return rotated(u, v, directions if u.points.dim == self._nodes.dim else self._faces.mover(directions))

    def _helper(self, name: str) -> MeshField | None:
        """A field that the others depend on."""
        series = self._inventory.certain(name)
        if not series or not self._topology.dim_of(series.variable):
            return None
        return self._stored(name, series)

    def _find_floor_and_tide(self, series: Mapping[str, Series]) -> None:
        """The floor, the moving surface, and the faces that it leaves dry."""
        floor, surface, wet = map(self._helper, ("floor", "surface", "wet"))
        for points in (self._nodes, self._faces):
            points.seabed.floor = points.taking(_floor(floor), floor.points).read(0, 1)[0] if floor else None
            points.seabed.is_floor_own = floor is not None and floor.points is points
            points.seabed.has_surface = surface is not None
            points.surface = Unbroken(points.taking(surface, surface.points)) if surface else None
        faces = self._faces
        used = ~faces.seabed.land
        name, main = next(iter(series.items()))
        dry: Field | None = None
        if "dry" in self._settings.holes:
            stored = (self._stored(*pair) for pair in reversed([*series.items()]))
            dry = Dryness(Summed(*(faces.taking(one, one.points) for one in stored)), np.isnan, used)
        elif wet:
            flagged = tide.dry_by_flag(wet, wet.records.series.variable, ~wet.seabed.land)
            dry = Dryness(faces.taking(flagged, wet.points), _is_partly, used)
        elif faces.surface and faces.floor is not None:
            dry = tide.dry_by_depth(faces.surface, faces.floor, _LEAST_WATER, used)
        elif MISSING_IS_DRY in main.variable.attrs and not np.all(
            faces.floor is not None and faces.floor >= tide.GREATEST_TIDE
        ):
            source = surface or self._stored(name, main)
            dry = Dryness(faces.taking(source, source.points), np.isnan, used)
        if surface and self._weirs and len(self._weirs.faces):
            dry = BareCrests(surface, dry, self._weirs, len(used))
        if dry:
            faces.dryness = Recent(dry)
            self._nodes.dryness = Recent(self._nodes.taking(faces.dryness, faces))
            self._files |= set(dry.describe().files)

    def _find_rock(self, series: Mapping[str, Series]) -> None:
        """Zeros on the nodes, which hold temperature and salinity, also say what those on the faces are."""
        verdict = Verdict(self._settings.zeros == "land")
        after = None
        for points in (self._nodes, self._faces):
            own = {name: self._records(one) for name, one in series.items() if self._kind_of(one) is points}
            main = {name: one for name, one in own.items() if name in MAIN_FIELDS}
            zeros = Zeros(main, self._settings, self._inventory.synthetic, verdict) if main else None
            points.seabed.look_in(own, zeros, after=after)
            after = points.seabed

    def _wet_depth(self) -> Callable[[], np.ndarray] | None:
        if self._nodes.seabed.has_levels:
            return self._nodes.seabed.wet_depth
        return (
            partial(_moved_depth, self._nodes.mover, self._faces.seabed)
            if self._faces.seabed.has_levels
            else None
        )

    def _needs_surface(self, fields: Mapping[str, Field], sea: np.ndarray) -> np.ndarray | None:
        """The nodes at which a missing surface is a hole, and not a dry flat."""
        rides = any(field.levels and field.levels.follows_terrain for field in fields.values())
        nodes = self._nodes
        if not (rides and isinstance(nodes.surface, Unbroken) and nodes.seabed.sure_floor is not None):
            return None
        nodes.surface.needed = sea & (nodes.seabed.sure_floor > tide.GREATEST_TIDE)
        assert isinstance(self._faces.surface, Unbroken)
        self._faces.surface.needed = self._faces.mover(nodes.surface.needed.astype(np.float32)) > 0.999
        return nodes.surface.needed

    def _flowing(self, fields: Mapping[str, Field]) -> np.ndarray:
        """The sides of the rim that the top level's currents cross, in a spread of records."""
        mesh, rim = self._topology.mesh, self._topology.rim
        if "east" not in fields:
            return np.zeros(len(rim.start), bool)
        east, north = (self._on_faces.get(name, fields[name]) for name in ("east", "north"))
        flow = np.array([east.read(k, 1)[0] + 1j * north.read(k, 1)[0] for k in spread(len(east.time_axis))])
        speed = np.sqrt(np.mean(np.abs(np.nan_to_num(flow)) ** 2, axis=0))
        if "east" in self._on_faces:
            speed = np.nan_to_num(mesh.to_nodes(speed))
            at_rim = flow[:, mesh.faces[rim.triangle]]
        else:
            at_rim = (flow[:, rim.start] + flow[:, rim.end]) / 2
        usual = np.quantile(speed, 0.5, weights=mesh.cell_area, method="inverted_cdf")
        return rim.flowed_through(at_rim * mesh.east[rim.start], max(usual, _STILL))


def _shares_by_face(mesh: Mesh) -> Any:
    return mesh.shares.T


def _points(
    dims: tuple[str, ...],
    mover: Mover,
    domain: Mesh | Faces,
    least_around: Callable[[np.ndarray], np.ndarray],
) -> MeshPoints:
    return MeshPoints(
        dims[0], dims[1], mover, NearestFiller(domain.points, domain.used), Seabed(~domain.used, least_around)
    )


def _least_round_nodes(mesh: Mesh, values: np.ndarray) -> np.ndarray:
    least = values.copy()
    np.minimum.at(least, mesh.triangles.ravel(), over_corners(np.minimum, values[mesh.triangles]).repeat(3))
    return least


def _least_round_faces(mesh: Mesh, values: np.ndarray) -> np.ndarray:
    at_nodes = np.full(len(mesh.points), np.inf)
    np.minimum.at(at_nodes, mesh.triangles.ravel(), values[mesh.faces].astype(float).repeat(3))
    least = values.copy()
    np.minimum.at(least, mesh.faces, over_corners(np.minimum, at_nodes[mesh.triangles]))
    return least


def _moved_depth(mover: Mover, seabed: Seabed) -> np.ndarray:
    return mover(seabed.wet_depth())


def _floor(stored: MeshField) -> Floor:
    return as_floor(stored, stored.records.series.variable, stored.unit, intertidal=True)


def _is_partly(share: np.ndarray) -> np.ndarray:
    return ~(share < 0.001)


def _is_whole(share: np.ndarray) -> np.ndarray:
    return share > 0.999
