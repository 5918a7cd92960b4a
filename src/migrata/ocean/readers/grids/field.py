"""A variable of the files as a field: on the grid's nodes, in standard units."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from migrata.core.errors import InputError
from migrata.ocean.fields.bottom import STILL_WHEN_DRY, from_the_water_beside
from migrata.ocean.fields.c_grid import CLOSED
from migrata.ocean.fields.coast import Filler, grown
from migrata.ocean.fields.field import Derived, Field, FieldDescription, alongside
from migrata.ocean.fields.levels import Layers, Surface
from migrata.ocean.fields.selection import Selection, cut
from migrata.ocean.readers.grids.staggering import Picked, is_staggered
from migrata.ocean.readers.models.adapter import MAY_FOLLOW_TERRAIN
from migrata.ocean.readers.stored import StoredField
from migrata.ocean.settings import MAIN_FIELDS

_BELOW_ANY_SHORE = 40.0  # m, which fixed levels do not reach all along a coast
_LONG_SHORE = 50  # nodes


@dataclass(frozen=True, eq=False)
class GridField(StoredField):
    """One variable, at the nodes."""

    walls: np.ndarray | None = None  # cell faces on the coast, through which nothing flows
    surface: Field | None = None  # on which terrain-following levels ride
    dry: Field | None = None

    def describe(self) -> FieldDescription:
        described = super().describe()
        destaggered = ("destaggered",) if is_staggered(self.records) else ()
        return replace(described, processing=destaggered + described.processing)

    def check_reach(self, layers: Layers) -> None:
        super().check_reach(layers)
        if layers != 1 and self._is_as_deep_at_the_shore:
            raise InputError(
                f"{self.time_axis.label} has values at its deep levels all along the coast, so they seem to "
                "follow the terrain, and their depths to be only nominal. Ask for no depth, to use the top "
                "level. If the coast is truly that steep, add the model's mesh file or its bathymetry."
            )

    @cached_property
    def _is_as_deep_at_the_shore(self) -> bool:
        """By the last level but one, since the last may be all rock."""
        levels = self.levels
        is_suspect = self.name in MAIN_FIELDS and MAY_FOLLOW_TERRAIN in self.records.series.variable.attrs
        if not (is_suspect and levels and len(levels) > 2 and levels.depths[-2] > _BELOW_ANY_SHORE):
            return False
        land = self.seabed.land
        if self.seabed.floor is None:
            shore = grown(np.pad(land[1:-1, 1:-1], 1), False) & ~land  # a model's own rim is a wall
        else:
            shore = (self.seabed.floor < levels.edges[-3, 0] / 2) & ~land
        if shore.sum() < _LONG_SHORE:
            return False
        top, deep = (
            self.records.any_beside(np.nan_to_num(self.records.read(0, level + 1, skip=level)[0]) != 0)[shore]
            for level in (0, len(levels) - 2)
        )
        return bool(deep.sum() > 0.99 * top.sum() > 0)

    def read(self, record: int, layers: Layers, at: Selection | None = None) -> np.ndarray:
        self.check_reach(layers)
        dry = self.dry_at(record)
        values = self._at_nodes(record, layers, dry, at)
        if dry is not None and (bare := cut(dry, at)).any():
            if self.name in STILL_WHEN_DRY:
                np.copyto(values, 0, where=bare)
            else:
                values = from_the_water_beside(
                    values,
                    bare,
                    at,
                    ~dry & ~self.seabed.land,
                    lambda wet, nodes: Filler(wet, False).donors(nodes),
                    lambda more: self._at_nodes(record, layers, dry, more),
                )
        return (
            values if isinstance(layers, int) else np.broadcast_to(values, (len(layers), *values.shape[1:]))
        )

    def dry_at(self, record: int) -> np.ndarray | None:
        return alongside(self.dry, self.time_axis, record) > 0.5 if self.dry else None

    def surface_at(self, record: int, layers: Layers, at: Selection | None) -> Surface:
        if self.surface is None or isinstance(layers, int):
            return 0.0
        return np.nan_to_num(alongside(self.surface, self.time_axis, record, at))

    def closed(self, dry: np.ndarray | None, at: Selection | None) -> np.ndarray:
        """The faces through which nothing flows."""
        assert self.walls is not None
        placement = self.records.placement.at(at)
        walls = at.plan(self, partial(cut, self.walls, placement.points)) if at else self.walls
        return walls if dry is None else walls | placement.touching(dry)

    def _at_nodes(
        self, record: int, layers: Layers, dry: np.ndarray | None, at: Selection | None
    ) -> np.ndarray:
        levels = self.levels and self.levels.at(at)
        surface = self.surface_at(record, layers, at)
        values = self.water(record, levels.count(layers, surface) if levels else 1, dry, at)
        if levels and not levels.follows_terrain:
            values = levels.reduce(values, layers, rock=self.in_rock, floor=self.floor_at(layers, at))
        if self.walls is not None:
            np.copyto(values, 0, where=self.closed(dry, at))
        values = self.records.placement.at(at).to_nodes(values)
        return levels.reduce(values, layers, surface) if levels and levels.follows_terrain else values


class FieldOnFaces(Derived):
    """A component of a C-grid's current, left on its own faces."""

    source: GridField

    def sides(self, at: Selection) -> np.ndarray:
        sides = self._picked(at).sides
        assert sides is not None
        return sides

    def read(self, record: int, layers: Layers, at: Selection | None = None) -> np.ndarray:
        assert at is not None
        stored = self.source
        picked = self._picked(at)
        stored.check_reach(layers)
        levels = stored.levels
        surface = stored.surface_at(record, layers, None)
        if levels and not isinstance(layers, int):
            levels = at.plan(self, partial(levels.moved, picked.from_nodes))
            surface = picked.from_nodes(surface) if isinstance(surface, np.ndarray) else surface
        dry = stored.dry_at(record)
        values = stored.water(record, levels.count(layers, surface) if levels else 1, dry, at)
        if levels:
            values = levels.reduce(values, layers, surface, CLOSED, stored.floor_at(layers, at))
        values[:, np.flatnonzero(stored.closed(dry, at))] = CLOSED
        return values if isinstance(layers, int) else np.broadcast_to(values, (len(layers), values.shape[1]))

    def _picked(self, at: Selection) -> Picked:
        picked = self.source.records.placement.at(at)
        assert isinstance(picked, Picked)
        return picked
