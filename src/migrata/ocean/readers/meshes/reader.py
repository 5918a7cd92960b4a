"""From a catalogue of variables to fields on one mesh, with its coast and its tide."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from migrata.core.errors import InputError, listing
from migrata.ocean.domains.faces import Faces
from migrata.ocean.domains.mesh import Mesh
from migrata.ocean.fields.bottom import Dryness, Floor
from migrata.ocean.fields.coast import NearestFiller
from migrata.ocean.fields.field import Contents, Field, Recent
from migrata.ocean.fields.moved import Averaging
from migrata.ocean.fields.rotated import rotated
from migrata.ocean.fields.timeline import Clock
from migrata.ocean.readers import file_units, vectors
from migrata.ocean.readers.catalogue import Catalogue, Series
from migrata.ocean.readers.files import Variable
from migrata.ocean.readers.grids.points import ever, has_data, spread
from migrata.ocean.readers.meshes.depth_axes import MeshAxes
from migrata.ocean.readers.meshes.open_rim import mark_rim
from migrata.ocean.readers.meshes.points import Points
from migrata.ocean.readers.meshes.stored import Stored
from migrata.ocean.readers.meshes.topology import read_topology
from migrata.ocean.readers.models.model import MISSING_IS_DRY
from migrata.ocean.settings import MAIN_FIELDS, VECTORS, WIND_AND_WAVES, OceanSettings

_LEAST_WATER = 0.01  # m: with no more than this a face is dry, where the files have no flags
_LOWEST_TIDE = 15.0  # m
_STILL = 0.005  # m/s, under which a mesh's usual flow is rounding


class MeshReader:
    """The `contents` of some `series` that lie on a mesh; then, on request, further `fields`."""

    def __init__(
        self,
        catalogue: Catalogue,
        series: Mapping[str, Series],
        settings: OceanSettings,
        description: Variable,
    ) -> None:
        self._catalogue, self._settings = catalogue, settings
        self._topology = topology = read_topology(catalogue, description, settings)
        mesh, faces, dims = topology.mesh, Faces(topology.mesh), (topology.node_dim, topology.face_dim)
        to_nodes = Averaging(partial(getattr, mesh, "shares"), True, "on faces")
        to_faces = Averaging(partial(_shares_by_face, mesh), False, "on nodes")
        self._nodes = Points(dims[0], dims[1], to_nodes, NearestFiller(mesh.points, mesh.used))
        self._faces = Points(dims[1], dims[0], to_faces, NearestFiller(faces.points, faces.used))
        self._axes = {one.dim: MeshAxes(catalogue, settings, one) for one in (self._nodes, self._faces)}
        self._files = {description.source}
        self._on_faces: dict[str, Field] = {}
        for one in series.values():
            if not topology.dim_of(one.variable):
                raise InputError(
                    f"{one.variable} lies on neither the nodes nor the faces of the mesh in "
                    f"{description.source}. Give files of one run, or add it as an extra field."
                )
        self._find_tide(series)
        fields = self.fields(series) or {}
        sea = mesh.used
        for field in fields.values():
            sea = sea & ever(partial(has_data, field), len(field.clock), sea)
        if not sea.any():
            raise InputError(f"{catalogue.label} has no node with data for all of {listing(series)}.")
        notes = [*topology.notes, mark_rim(topology, catalogue.variables, self._flowing(fields), settings)]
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

    def _stored(self, name: str, series: Series) -> Stored:
        """It takes the water as it is known so far."""
        variable, settings = series.variable, self._settings
        points = self._nodes if self._topology.dim_of(variable) == self._nodes.dim else self._faces
        clock = Clock(series.stamps, settings, f"{self._catalogue.label}: '{variable.name}'")
        axes = self._axes[points.dim]
        axis = axes.find(series, clock)
        lone = axes.general.lone_level(series.file, variable) if name in MAIN_FIELDS and not axis else None
        dryness = points.dryness if series.stamps and name not in ("floor", *WIND_AND_WAVES) else None
        return Stored(
            name, series, clock, replace(points, dryness=dryness), settings.units.get(name), axis, lone
        )

    def _east_and_north(self, u: Stored, v: Stored) -> tuple[Field, Field]:
        if u.points.dim != v.points.dim:
            raise InputError(
                f"{u.clock.label} and '{v.series.variable.name}' lie on different points of the mesh."
            )
        x_axis = self._topology.x_axis
        if (
            not vectors.along_mesh(u.series.variable, v.series.variable, self._settings, u.name, x_axis)
            or x_axis is None
        ):
            return u, v
        directions = np.array([[x_axis.real, -x_axis.imag], [x_axis.imag, x_axis.real]])
        return rotated(u, v, directions if u.points.dim == self._nodes.dim else self._faces.mover(directions))

    def _helper(self, name: str) -> Stored | None:
        """A field that the others depend on."""
        series = self._catalogue.certain(name)
        if not series or not self._topology.dim_of(series.variable):
            return None
        return self._stored(name, series)

    def _find_tide(self, series: Mapping[str, Series]) -> None:
        """The floor, the moving surface, and the faces that it leaves dry."""
        floor, surface, wet = (self._helper(name) for name in ("floor", "surface", "wet"))
        for points in (self._nodes, self._faces):
            points.floor = points.taking(_floor(floor), floor.points).read(0, 1)[0] if floor else None
            points.surface = points.taking(surface, surface.points) if surface else None
        faces, main = self._faces, next(iter(series))
        shallow = faces.floor is None or bool((faces.floor < _LOWEST_TIDE).any())
        is_dry: Callable[[np.ndarray], np.ndarray]
        if wet:
            source, is_dry = wet, _is_partly_off
        elif surface and shallow and faces.floor is not None:
            source, is_dry = surface, partial(_is_bare, faces.floor)
        elif shallow and MISSING_IS_DRY in series[main].variable.attrs:
            source, is_dry = surface or self._stored(main, series[main]), np.isnan
        else:
            return
        used = np.isin(np.arange(self._topology.mesh.face_count), self._topology.mesh.faces)
        faces.dryness = Recent(Dryness(faces.taking(source, source.points), is_dry, used))
        self._nodes.dryness = Recent(self._nodes.taking(faces.dryness, faces))
        self._files |= set(source.describe().files)

    def _flowing(self, fields: Mapping[str, Field]) -> np.ndarray:
        """The sides of the rim that the top level's currents cross, in a spread of records."""
        mesh, rim = self._topology.mesh, self._topology.rim
        if "east" not in fields:
            return np.zeros(len(rim.start), bool)
        east, north = (self._on_faces.get(name, fields[name]) for name in ("east", "north"))
        flow = np.array([east.read(k, 1)[0] + 1j * north.read(k, 1)[0] for k in spread(len(east.clock))])
        speed = np.sqrt(np.mean(np.abs(np.nan_to_num(flow)) ** 2, axis=0))
        if "east" in self._on_faces:
            speed, at_rim = np.nan_to_num(mesh.to_nodes(speed)), flow[:, mesh.faces[rim.triangle]]
        else:
            at_rim = (flow[:, rim.start] + flow[:, rim.end]) / 2
        usual = np.quantile(speed, 0.5, weights=mesh.cell_area, method="inverted_cdf")
        return rim.flowed_through(at_rim * mesh.east[rim.start], max(usual, _STILL))


def _shares_by_face(mesh: Mesh) -> Any:
    return mesh.shares.T


def _floor(stored: Stored) -> Floor:
    relief = file_units.is_relief(stored.series.variable, stored.unit, stored.read(0, 1))
    return Floor(stored, relief, intertidal=True)


def _is_partly_off(wet: np.ndarray) -> np.ndarray:
    return ~(wet > 0.999)


def _is_whole(share: np.ndarray) -> np.ndarray:
    return share > 0.999


def _is_bare(floor: np.ndarray, surface: np.ndarray) -> np.ndarray:
    # Some models write no surface where there is no water.
    return (floor + surface <= _LEAST_WATER) | (np.isnan(surface) & (floor < _LOWEST_TIDE))
