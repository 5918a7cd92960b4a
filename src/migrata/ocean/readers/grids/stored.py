"""A variable of the files as a field: on the grid's nodes, in standard units."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from migrata.ocean.fields.bottom import STILL_WHEN_DRY, from_the_water_beside
from migrata.ocean.fields.c_grid import CLOSED
from migrata.ocean.fields.coast import Filler
from migrata.ocean.fields.field import Derived, Description, Field, alongside
from migrata.ocean.fields.levels import Layers, Levels, Surface
from migrata.ocean.fields.selection import Selection, cut
from migrata.ocean.fields.timeline import Clock
from migrata.ocean.readers import file_units
from migrata.ocean.readers.depth_axes import check_reach, lone_level_notes
from migrata.ocean.readers.grids.points import Points
from migrata.ocean.readers.grids.seabed import Seabed
from migrata.ocean.readers.grids.staggering import Picked
from migrata.ocean.readers.vertical_current import relative_to


@dataclass(frozen=True, eq=False)
class Stored:
    """One variable, at the nodes."""

    name: str
    points: Points
    clock: Clock
    seabed: Seabed
    unit: str | None  # the user's, in place of the file's
    lone_level: tuple[float, float] | None = None  # the depths that a variable without levels stands for
    walls: np.ndarray | None = None  # cell faces on the coast, through which nothing flows
    surface: Field | None = None  # on which terrain-following levels ride
    dry: Field | None = None

    @property
    def levels(self) -> Levels | None:
        return self.points.levels

    def describe(self) -> Description:
        processing = ("destaggered",) if self.points.placement.staggered else ()
        described = self.points.series.describe(
            self.unit, processing + relative_to(self.name, self.points.series)
        )
        return replace(described, notes=described.notes + lone_level_notes(self.lone_level))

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
        return alongside(self.dry, self.clock, record) > 0.5 if self.dry else None

    def surface_at(self, record: int, layers: Layers, at: Selection | None) -> Surface:
        if self.surface is None or isinstance(layers, int):
            return 0.0
        return np.nan_to_num(alongside(self.surface, self.clock, record, at))

    def closed(self, dry: np.ndarray | None, at: Selection | None) -> np.ndarray:
        """The faces through which nothing flows."""
        assert self.walls is not None
        placement = self.points.placement.at(at)
        return (
            placement.cut(self.walls) if dry is None else placement.cut(self.walls) | placement.touching(dry)
        )

    def _at_nodes(
        self, record: int, layers: Layers, dry: np.ndarray | None, at: Selection | None
    ) -> np.ndarray:
        levels = self.levels and self.levels.at(at)
        surface = self.surface_at(record, layers, at)
        values = self.water(record, levels.count(layers, surface) if levels else 1, dry, at)
        if levels and not levels.follows_terrain:
            values = levels.reduce(values, layers, rock=0.0 if self.name == "up" else np.nan)
        if self.walls is not None:
            np.copyto(values, 0, where=self.closed(dry, at))
        values = self.points.placement.at(at).to_nodes(values)
        return levels.reduce(values, layers, surface) if levels and levels.follows_terrain else values

    def water(self, record: int, count: int, dry: np.ndarray | None, at: Selection | None) -> np.ndarray:
        """The top levels on the variable's own points, in the standard unit, and NaN in rock."""
        values = self.points.read(record, count, at)
        variable = self.points.series.locate(record)[0].variable
        touching, key = self.points.placement.at(at).touching, self.clock.settings.key(f"units.{self.name}")
        if (rock := self._rock(count)) is not None:
            np.copyto(values[1:], np.nan, where=touching(rock[1:]))

        def off_sea() -> np.ndarray:
            return touching(self.seabed.land if dry is None else self.seabed.land | dry)

        return file_units.standardised(values, variable, self.name, self.unit, key, off_sea)

    def _rock(self, count: int) -> np.ndarray | None:
        if count == 1 or not self.levels or self.levels.follows_terrain:
            return None
        return self.seabed.rock(self.levels, count)

    def check_reach(self, layers: Layers) -> None:
        check_reach(
            self.clock.label, self.levels, self.lone_level, layers, lambda: self._stops_above_the_floor
        )

    @cached_property
    def _stops_above_the_floor(self) -> bool:
        assert self.levels is not None
        if self.seabed.deepest_floor <= self.levels.edges[-1, 0]:
            return False
        deepest = self.water(0, len(self.levels), None, None)[-1]
        return bool((np.isfinite(deepest) & ~self.points.placement.touching(self.seabed.land)).any())


class StoredOnFaces(Derived):
    """A component of a C-grid's current, left on its own faces."""

    source: Stored

    def sides(self, at: Selection) -> np.ndarray:
        sides = self._picked(at).sides
        assert sides is not None
        return sides

    def read(self, record: int, layers: Layers, at: Selection | None = None) -> np.ndarray:
        assert at is not None
        stored, picked = self.source, self._picked(at)
        stored.check_reach(layers)
        levels, surface = stored.levels, stored.surface_at(record, layers, None)
        if levels and not isinstance(layers, int):
            levels = at.plan(self, partial(levels.moved, picked.from_nodes))
            surface = picked.from_nodes(surface) if isinstance(surface, np.ndarray) else surface
        dry = stored.dry_at(record)
        values = stored.water(record, levels.count(layers, surface) if levels else 1, dry, at)
        if levels:
            values = levels.reduce(values, layers, surface, rock=CLOSED)
        values[:, np.flatnonzero(stored.closed(dry, at))] = CLOSED
        return values if isinstance(layers, int) else np.broadcast_to(values, (len(layers), values.shape[1]))

    def _picked(self, at: Selection) -> Picked:
        picked = self.source.points.placement.at(at)
        assert isinstance(picked, Picked)
        return picked
