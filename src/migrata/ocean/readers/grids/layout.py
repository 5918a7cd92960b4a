"""The grid that some variables share, and where on it each of them lies."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np

from migrata.core.errors import InputError
from migrata.ocean.domains.grid import Grid
from migrata.ocean.fields.box import Within
from migrata.ocean.readers.files import File, Variable
from migrata.ocean.readers.grids import staggering
from migrata.ocean.readers.grids.coordinates import (
    Positions,
    find_positions,
    make_grid,
    model_nodes,
    no_positions,
)
from migrata.ocean.readers.grids.staggering import Placement
from migrata.ocean.readers.grids.window import window
from migrata.ocean.readers.inventory import Inventory, Series
from migrata.ocean.readers.models.adapter import ON_FACES
from migrata.ocean.settings import OceanSettings

_CURRENTS = {"east": "x", "north": "y"}


class GridLayout:
    """`grid` is the part of the files' `whole` grid that holds the box `within`."""

    def __init__(
        self, inventory: Inventory, series: Mapping[str, Series], settings: OceanSettings, within: Within
    ) -> None:
        self._inventory = inventory
        self._settings = settings
        self._known: dict[tuple[object, ...], Positions] = {}
        self._nodes, self.whole = self._choose_grid(series)
        box = within(self.whole) if callable(within) else within
        self._window = window(self.whole, box) if box else None
        self.grid = self.whole.part(*self._window) if self._window else self.whole
        self.size = math.prod(self.whole.shape)
        self.notes = [self._nodes.note] if self._nodes.note else []
        self.files = {self._nodes.source}  # those that served

    def place(self, file: File, variable: Variable, field: str = "") -> Placement | None:
        """Where a variable lies, or None if it is not on the nodes or the cell faces."""
        return self._cut(self._place(self._nodes, self.whole, file, variable, field))

    def place_on_nodes(self, variable: Variable) -> Placement | None:
        """Where a mask, a bathymetry or the like lies, if it is on the nodes."""
        place = self.place(self._inventory.file_of(variable), variable)
        return place if place and not place.staggered else None

    def on_nodes(self, variable: Variable) -> np.ndarray:
        """[ny, nx] of a variable that has no other dimension, or of its first index along them."""
        place = self.place_on_nodes(variable)
        if place is None:
            raise InputError(f"{variable} is not on the grid of the fields. Cut all files to the same box.")
        self.files.add(variable.source)
        return place.to_nodes(place.read(variable))[0]

    def unplaced(self) -> np.ndarray | bool:
        """The nodes whose positions the files leave out, as models do for land."""
        if self._nodes.holes is None:
            return False
        place = self._cut(staggering.by_position(self._nodes, self.whole, False))
        if place is None:
            return False
        holes = self._nodes.holes[np.r_[tuple(place.rows.runs)]][:, np.r_[tuple(place.columns.runs)]]
        return place.to_nodes(holes.astype(np.float32)) > 0

    def directions(self) -> np.ndarray:
        """[east and north, x and y, ny, nx] of unit steps along the grid."""
        metres = np.moveaxis(self.grid.metres_per_index(), (-2, -1), (0, 1))
        directions = metres / np.hypot(metres[0], metres[1])
        angle = self._inventory.variables.get("angle")
        if angle and self.grid.kind == "curvilinear" and len(angle.dims) >= 2 and self.place_on_nodes(angle):
            turn = self.on_nodes(angle) * (np.pi / 180 if "deg" in angle.text("units") else 1)
            stated = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
            # ROMS's own angle is free of the rounding in its coordinates, but some files leave it at zero.
            if np.abs(stated - directions).max(axis=(0, 1)).mean() < 0.05:
                return stated
            self.notes.append("'angle' disagrees with the grid, so the currents are turned by the grid")
        return directions

    def _cut(self, place: Placement | None) -> Placement | None:
        return place.part(*self._window) if place and self._window else place

    def _positions(self, file: File, variable: Variable) -> Positions:
        key = file.source, variable.dims, variable.text("coordinates"), variable.text("grid_mapping")
        if key not in self._known:
            self._known[key] = find_positions(file, variable, self._inventory, self._settings)
        return self._known[key]

    def _side(self, variable: Variable, field: str) -> str:
        """On which side of its node a current lies, by the user's word or its model's convention, if any."""
        if field not in _CURRENTS or self._settings.staggering == "none":
            return ""
        return "after" if self._settings.staggering else variable.text(ON_FACES)

    def _place(
        self, nodes: Positions, grid: Grid, file: File, variable: Variable, field: str
    ) -> Placement | None:
        positions = self._positions(file, variable)
        side = self._side(variable, field)
        along = _CURRENTS[field] if side else None
        if positions.x is None:
            return staggering.by_convention(positions, grid, along, side)
        if positions.x.ndim == 1 and nodes.nominal and (side or set(positions.dims) & set(nodes.dims)):
            return staggering.by_nominal_axes(positions, grid, nodes)
        found = staggering.by_position(positions, grid, on_faces=bool(side))
        # A staggered current often shares the nodes' coordinates after files are merged.
        if along and found and not found.staggered and _coincide(positions, nodes):
            return staggering.by_convention(positions, grid, along, side)
        return found

    def _choose_grid(self, series: Mapping[str, Series]) -> tuple[Positions, Grid]:
        """The first grid with the currents on its nodes or faces: the tracers', the model's or their own."""
        own = {name: self._positions(one.file, one.variable) for name, one in series.items()}
        needed = [name for name in series if name in _CURRENTS] or list(series)[:1]
        for option, may_stagger in self._options(own, series):
            if option is None or option.x is None:
                continue
            grid = make_grid(option, series[needed[0]].variable, self._settings)
            places = [self._place(option, grid, series[n].file, series[n].variable, n) for n in needed]
            if all(place and (may_stagger or not place.staggered) for place in places):
                return option, grid
        variable = series[needed[0]].variable
        if own[needed[0]].x is None or needed[0] not in _CURRENTS:
            raise no_positions(variable, self._settings)
        raise InputError(
            f"{variable} lies on the faces of cells whose centres are not in the files. Add the "
            "temperature files, or the model's grid or mesh file, cut to the same box."
        )

    def _options(
        self, own: Mapping[str, Positions], series: Mapping[str, Series]
    ) -> Iterator[tuple[Positions | None, bool]]:
        """Points that may be the nodes, and whether the currents may lie between them."""
        tracers = [positions for name, positions in own.items() if name not in _CURRENTS]
        yield from ((positions, True) for positions in tracers if positions.holes is None)
        yield model_nodes(self._inventory.variables), True
        yield from ((positions, True) for positions in tracers if positions.holes is not None)
        if "east" in own and self._side(series["east"].variable, "east"):
            with suppress(InputError):  # a model of one layer has nothing else at its nodes
                if surface := self._inventory.certain("surface"):
                    yield self._positions(surface.file, surface.variable), True
        if "east" in own:
            yield _between(own["east"], own["north"]), True
            if not self._side(series["east"].variable, "east"):
                yield own["east"], False


def _coincide(points: Positions, nodes: Positions) -> bool:
    """False for the faces of a grid so thinned that they lie a small part of a cell from its nodes."""
    if points.x is None or nodes.x is None or points.x.shape != nodes.x.shape:
        return True
    assert points.y is not None and nodes.y is not None
    if points.y.shape != nodes.y.shape:
        return True
    return np.allclose(points.x, nodes.x, 0, 1e-5) and np.allclose(points.y, nodes.y, 0, 1e-5)


def _between(east: Positions, north: Positions) -> Positions | None:
    """The centres of a C-grid with axes: the rows of its eastward current, and the columns of the other."""
    if east.x is None or north.x is None or east.y is None or east.x.ndim + north.x.ndim > 2:
        return None
    dims, shape = (east.dims[0], north.dims[1]), (len(east.y), len(north.x))
    apart = not np.array_equal(east.x, north.x)
    return Positions(dims, shape, north.x, east.y, east.crs, east.note, source=east.source) if apart else None
