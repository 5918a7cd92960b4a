"""A scenario made ready to run: its ocean opened and checked, its grounds drawn, its releases read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from migrata.core.errors import InputError
from migrata.io import runs
from migrata.migration.clock import Clock
from migrata.migration.grounds import Grounds, NestedGrounds, discs, ground_shapes, grounds_in
from migrata.migration.release.depths import check_depths, depth_by_minute
from migrata.migration.release.releases import Releases
from migrata.migration.scenario import Scenario
from migrata.migration.time_step import settle_time
from migrata.ocean import Levels, NestedOcean, Ocean
from migrata.ocean.borders import Borders
from migrata.ocean.nests import open_with_nests
from migrata.ocean.settings import NO_NESTS


class Nesting(NamedTuple):
    """A model's place among several."""

    number: int
    borders: Borders


@dataclass(frozen=True, eq=False)
class World:
    """What a scenario describes, as data. Make one with `World.of`, and swim in it with an `Engine`."""

    scenario: Scenario  # with its step settled
    ocean: Ocean
    clock: Clock
    grounds: Grounds
    passable: Grounds  # those that absorb nobody, which are not among the `grounds`
    releases: Releases
    depth_curve: np.ndarray | None  # m, at each minute of the local solar day
    notes: tuple[str, ...]
    nesting: Nesting | None = None

    @classmethod
    def of(
        cls,
        scenario: Scenario,
        ocean: Ocean | None = None,
        *,
        like: Sequence["World"] = (),
        release_clock: Clock | None = None,
        nests: bool = False,
        first: int = 0,
        forgotten: float = 0.0,
        floor: np.ndarray | None = None,
    ) -> Self:
        """`ocean` stands in for the scenario's files. Grounds are borrowed from a world in `like`.

        Times in a release file count from the start of `release_clock`, if that is given. A world that
        carries on from another has a `Clock` with `first` and `forgotten`, and the other's `Releases.floor`.
        Only a caller that takes `nests` gets any.
        """
        if ocean is None and not scenario.ocean.files:
            raise InputError("'ocean.files' is missing. Name the ocean files in the scenario.")
        if not nests and (scenario.ocean.nests if ocean is None else len(ocean.models) > 1):
            raise InputError(NO_NESTS)
        time = scenario.time
        clock = Clock(time.start, time.end, time.step, first, forgotten)
        ocean = ocean or open_with_nests(scenario.ocean, (clock.own_start, clock.end))
        if scenario.transport.currents:
            ocean.require("east", "north")
        if not (scenario.transport.diffusivity or scenario.transport.windage):
            # Beyond a C-grid's coast, no current would bring an animal back.
            ocean = ocean.mapped(lambda model: model.within_its_coast() if model.c_grid else model)
        releases = Releases(scenario, ocean, release_clock or clock, floor)
        has_depth = releases.deepest is not None
        ocean = ocean.mapped(lambda model: model.using(*_further_fields(scenario, model, has_depth)))
        settled, notes = settle_time(scenario, ocean, clock)
        scenario = scenario.model_copy(update={"time": settled})
        notes += [*ocean.notes, *releases.notes]
        curve = None
        if scenario.fish.depth_curve:
            curve, read = depth_by_minute(scenario.fish.depth_curve, scenario.fish)
            notes += read
        notes += [note for model in ocean.models for note in check_depths(scenario, model, releases.deepest)]
        grounds, passable = _grounds(scenario, ocean, releases, like)
        notes += ocean.border_notes() if isinstance(ocean, NestedOcean) else []
        clock = replace(clock, step=settled.step)
        return cls(scenario, ocean, clock, grounds, passable, releases, curve, tuple(dict.fromkeys(notes)))

    def changed(self, overrides: Mapping[str, Any]) -> Self:
        """With other settings, on the same ocean, dates, grounds and releases."""
        return replace(self, scenario=self.scenario.changed(overrides))

    @property
    def models(self) -> list["World"]:
        """Itself or, with nests, a world for each model."""
        if not isinstance(self.grounds, NestedGrounds):
            return [self]
        assert isinstance(self.ocean, NestedOcean) and isinstance(self.passable, NestedGrounds)
        return [
            replace(
                self,
                ocean=model,
                grounds=self.grounds.models[number],
                passable=self.passable.models[number],
                nesting=Nesting(number, self.ocean.borders[number]),
            )
            for number, model in enumerate(self.ocean.models)
        ]

    @property
    def ground_cure(self) -> str:
        """What to do where there are no `grounds` to reach."""
        return "Remove ground.absorbs = false" if self.passable else "Add a [ground] table"

    @property
    def drawn_grounds(self) -> Grounds:
        """Whether they absorb or not."""
        return self.passable or self.grounds

    @property
    def has_depth(self) -> bool:
        """Whether each animal has a depth of its own."""
        return self.releases.deepest is not None

    @cached_property
    def curve_levels(self) -> Levels:
        """Fixed depths that span the `depth_curve`, between which the fields are linear."""
        assert self.depth_curve is not None
        top = self.depth_curve.min()
        bottom = self.depth_curve.max()
        depths = self.ocean.depths
        depths = np.r_[top, depths[(depths > top) & (depths < bottom)], max(bottom, top + 1e-3)]
        return Levels(depths[:, None], np.r_[depths, depths[-1]][:, None])

    @property
    def extras(self) -> list[str]:
        """The user's own fields."""
        return [
            name for name in self.ocean.settings.extra if name not in ("floor", "temperature", "salinity")
        ]

    @property
    def records(self) -> np.ndarray:
        """The ocean's records that the run uses, in order."""
        return self.clock.records(self.ocean)[1]

    @property
    def inputs(self) -> list[Path]:
        return [*self.ocean.paths, *self.scenario.files]

    @property
    def synthetic(self) -> bool:
        """Whether the ocean is, or a map, curve or fitness that came from an earlier run."""
        return self.ocean.synthetic or any(runs.is_synthetic(path) for path in self.scenario.files)

    @property
    def distance(self) -> np.ndarray:
        """Kilometres by water from each node to the nearest ground."""
        return self.grounds.distance

    def first_field(self, name: str) -> np.ndarray:
        """A field's values at the sea nodes when the run starts; NaN in any hole."""
        return self.ocean.read(name, int(self.records[0]))[self.ocean.sea]


def _grounds(
    scenario: Scenario, ocean: Ocean, releases: Releases, like: Sequence[World]
) -> tuple[Grounds, Grounds]:
    """Those that absorb, and those that do not."""
    settings = scenario.ground
    if settings and settings.radius:
        shapes = discs(releases.site_names, releases.site_positions(), settings.radius)
    elif known := [other for other in like if other.ocean is ocean and other.scenario.ground == settings]:
        return known[0].grounds, known[0].passable
    else:
        shapes = ground_shapes(settings)
    drawn, none = grounds_in(ocean, shapes), grounds_in(ocean, {})
    return (drawn, none) if settings and settings.absorbs else (none, drawn)


def _further_fields(scenario: Scenario, ocean: Ocean, has_depth: bool) -> list[str]:
    """Those of vertical motion, wind and waves that the run uses: where the files hold them, or on demand."""
    transport = scenario.transport
    waves = transport.stokes
    if waves is None:
        if transport.currents and ocean.holds_stokes_drift is None:
            raise InputError(
                "The currents' description speaks of waves, so they may include the Stokes drift that the "
                "files also hold. If they do, set transport.stokes = false. If not, set it to true."
            )
        waves = transport.currents and "stokes_east" in ocean.available and not ocean.holds_stokes_drift
    if_held = {
        "surface": has_depth,
        "up": has_depth and transport.currents and transport.vertical_current,
        "diffusivity": has_depth and transport.vertical_diffusivity is None,
        "wave_height": waves,
        **dict.fromkeys(("wave_period", "mean_wave_period"), waves and not transport.wave_period),
    }
    demanded = {
        "diffusivity": transport.vertical_diffusivity == "files",
        "horizontal_diffusivity": transport.diffusivity == "files",
        **dict.fromkeys(("wind_east", "wind_north"), transport.windage),
        **dict.fromkeys(("stokes_east", "stokes_north"), waves),
    }
    held = [name for name, wanted in if_held.items() if wanted and name in ocean.available]
    return held + [name for name, wanted in demanded.items() if wanted]
