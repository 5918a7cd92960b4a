"""What a run records on the way: trajectories, in memory or streamed into a file, and visits to cells."""

from pathlib import Path

import numpy as np
import xarray as xr

from migrata.core.memory import check_disk, check_memory
from migrata.io.cf import TrajectoryWriter
from migrata.migration.engine import MEMORY, Catalogue, Quantity, Recording
from migrata.migration.simulation.fates import Fates
from migrata.migration.simulation.maps import add_to_cells
from migrata.migration.world import World

_FISH_SAMPLED = 1000
_FISH_AT_ONCE = 2**13  # so that turning their positions into degrees takes little memory


def _recorded(world: World, sets: frozenset[str] = frozenset()) -> dict[str, Quantity]:
    """What trajectories hold besides positions, by the name that it has there."""
    scenario, catalogue = world.scenario, Catalogue(world)
    asked = {name: name.removeprefix(MEMORY) in scenario.behaviour.memory for name in scenario.output.senses}
    catalogue.check_senses([name for name, remembered in asked.items() if not remembered], "output.senses")
    varies = {
        "temperature": "temperature" in world.ocean.fields,
        "length": scenario.fish.grows or "length" in sets,
        "depth": world.has_depth or scenario.fish.depth_curve,
        "survival": world.releases.weighted,
        **dict.fromkeys(("school", "school_size", "school_order"), scenario.school),
    }
    declared = [
        each.name for process in catalogue.turned_on() for each in process.quantities if each.recorded
    ]
    return {name: catalogue.named(name) for name in [*filter(varies.get, varies), *declared, *asked]}


def check_recordable(world: World, path: Path | None) -> None:
    """Refuse, before the run, trajectories that would not fit in memory or in the file."""
    scenario = world.scenario
    if not scenario.record_steps:
        return
    seconds = _mean_seconds_recorded(world, _some_fish(world))
    records = seconds / (scenario.record_steps * world.clock.step) + 1
    size = world.releases.count * records * (16 + 4 * len(_recorded(world)))
    cure = 'Record less often with output.every, or not at all with "never".'
    # Where the water decides how long they live, that size may be far too high.
    lives_unknown = any(stage.end and not stage.until_age for stage in scenario.fish.stages[-1:])
    if not path:
        check_memory(size, "The trajectories", f"{cure} Or pass trajectory_file to stream them to disk.")
    elif not lives_unknown:
        check_disk(path, size, "The trajectories", cure)


def _some_fish(world: World) -> np.ndarray:
    some = np.unique(np.linspace(0, world.releases.count - 1, _FISH_SAMPLED).astype(int))
    return world.releases.draw(0, some).fish


def _filled(world: World) -> float:
    """Fish that are released in order are at sea together with their neighbours in the file."""
    fish = _some_fish(world)
    if (np.diff(fish["release"]) >= 0).all():
        return 1.0
    return _mean_seconds_recorded(world, fish) / (world.clock.duration - world.clock.taken_over)


def _mean_seconds_recorded(world: World, fish: np.ndarray) -> float:
    """From each fish's release to the end of the run, or to the age at which it must die."""
    settings = world.scenario.fish
    seconds = np.minimum(world.clock.duration - fish["release"], fish["lifetime"])
    if settings.stages and settings.stages[-1].until_age:
        seconds = np.minimum(seconds, settings.stages[-1].until_age.high)
    mortality = min(one.mortality if isinstance(one.mortality, float) else 0 for one in settings.by_stage)
    if mortality and not world.releases.weighted:
        seconds = -np.expm1(-mortality * seconds) / mortality
    return float((seconds - (world.clock.taken_over - fish["release"]).clip(0)).clip(0).mean())


class Recorder:
    """Collects a run's trajectories, and its `visits` to each cell."""

    def __init__(self, world: World, sets: frozenset[str], path: Path | None, synthetic: bool) -> None:
        check_recordable(world, path)
        self._world = world
        self._every = world.scenario.record_steps
        self._written = _recorded(world, sets) if self._every else {}
        self._senses = list(dict.fromkeys([*self._written, "survival"]))
        self.visits = np.zeros(world.ocean.domain.shape) if self._every else None
        self._writer = None
        if self._every:
            clock = world.clock
            times = clock.times(clock.elapsed(clock.marks(self._every)))
            described = {name: self._described(quantity) for name, quantity in self._written.items()}
            self._writer = TrajectoryWriter(
                world.releases.ids(), times, described, path, filled=_filled(world), synthetic=synthetic
            )

    def recording(self, first: int, fish: np.ndarray) -> Recording | None:
        """For a batch of fish, the first of which has this number."""
        clock = self._world.clock

        def write(records: slice, values: np.ndarray) -> None:
            step = min(records.start * self._every, clock.steps)
            start = int(np.searchsorted(clock.marks(self._every), step))
            for row in range(0, len(fish), _FISH_AT_ONCE):
                some = slice(row, row + _FISH_AT_ONCE)
                self._write(first + row, start, values[:, some], fish[some])

        return Recording(self._every, self._senses, write) if self._every else None

    def _write(self, first: int, start: int, values: np.ndarray, fish: np.ndarray) -> None:
        assert self._writer and self.visits is not None
        domain = self._world.ocean.domain
        x, y, *rest = values
        senses = dict(zip(self._senses, rest, strict=True))
        blocks = dict(zip(("lon", "lat"), domain.to_lonlat(x, y), strict=True))
        blocks |= {name: senses[name] for name in self._written}
        self._writer.write(slice(first, first + len(fish)), slice(start, start + x.shape[1]), blocks)
        # A fish that has met its fate has no senses, and so is not counted.
        survival = senses["survival"]
        weighted = self._world.releases.weighted
        living = survival * fish["weight"][:, None] if weighted else np.isfinite(survival)
        add_to_cells(self.visits, domain, x, y, living)

    def _described(self, quantity: Quantity) -> dict[str, object]:
        attributes = {
            "long_name": quantity.meaning,
            "standard_name": quantity.standard_name,
            "units": quantity.unit,
        }
        described: dict[str, object] = {name: text for name, text in attributes.items() if text}
        if quantity.name == "stage" and (stages := self._world.scenario.fish.stages):
            names = " ".join("_".join(stage.name.split()) for stage in stages)
            described |= {"flag_values": np.arange(len(stages), dtype="f4"), "flag_meanings": names}
        return described

    def close(self, fates: Fates) -> xr.Dataset | Path | None:
        """The trajectories, or the file that holds them."""
        labels = {"site": fates.fish["site"], "status": fates.final["status"]}
        labels |= {"weight": fates.fish["weight"]} if fates.weighted else {}
        return self._writer.close(labels) if self._writer else None

    def discard(self) -> None:
        if self._writer:
            self._writer.discard()
