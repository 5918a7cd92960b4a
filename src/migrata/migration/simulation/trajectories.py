"""What a run records on the way: trajectories, in memory or streamed into a file, and maps."""

import math
from pathlib import Path

import numpy as np
import xarray as xr

from migrata.core.memory import check_disk, check_memory
from migrata.io.cf import TrajectoryWriter
from migrata.migration.engine import MEMORY, Catalogue, Quantity, Recording
from migrata.migration.simulation.fates import Fates
from migrata.migration.simulation.maps import Concentration, add_to_cells, concentration_steps
from migrata.migration.world import World

_FISH_SAMPLED = 1000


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
    records = _mean_seconds_recorded(world) / (scenario.record_steps * world.clock.step) + 1
    size = world.releases.count * records * (16 + 4 * len(_recorded(world)))
    cure = 'Record less often with output.every, or not at all with "never".'
    # Where the water decides how long they live, that size may be far too high.
    lives_unknown = any(stage.end and not stage.until_age for stage in scenario.fish.stages[-1:])
    if not path:
        check_memory(size, "The trajectories", f"{cure} Or pass trajectory_file to stream them to disk.")
    elif not lives_unknown:
        check_disk(path, size, "The trajectories", cure)


def _mean_seconds_recorded(world: World) -> float:
    """From each fish's release to the end of the run, or to the age at which it must die."""
    settings = world.scenario.fish
    some = np.unique(np.linspace(0, world.releases.count - 1, _FISH_SAMPLED).astype(int))
    fish = world.releases.draw(0, some).fish
    seconds = np.minimum(world.clock.duration - fish["release"], fish["lifetime"])
    if settings.stages and settings.stages[-1].until_age:
        seconds = np.minimum(seconds, settings.stages[-1].until_age.high)
    mortality = min(one.mortality if isinstance(one.mortality, float) else 0 for one in settings.by_stage)
    if mortality and not world.releases.weighted:
        seconds = -np.expm1(-mortality * seconds) / mortality
    return float((seconds - (world.clock.taken_over - fish["release"]).clip(0)).clip(0).mean())


class Recorder:
    """Collects a run's trajectories, its `visits` to each cell, and any `concentration`."""

    def __init__(self, world: World, sets: frozenset[str], path: Path | None, synthetic: bool) -> None:
        check_recordable(world, path)
        self._world, self._tracked, mapped = world, world.scenario.record_steps, concentration_steps(world)
        self._every, self._written = (
            math.gcd(self._tracked, mapped),
            _recorded(world, sets) if self._tracked else {},
        )
        self._senses = list(
            dict.fromkeys([*self._written, "survival", *["stage"] * bool(world.scenario.fish.stages)])
        )
        self.concentration = Concentration(world, mapped) if mapped else None
        self.visits = np.zeros(world.ocean.domain.shape) if self._tracked else None
        self._writer = None
        if self._tracked:
            clock = world.clock
            times = clock.times(clock.elapsed(clock.marks(self._tracked)))
            described = {name: self._described(quantity) for name, quantity in self._written.items()}
            self._writer = TrajectoryWriter(world.releases.ids(), times, described, path, synthetic=synthetic)

    def recording(self, first: int, fish: np.ndarray) -> Recording | None:
        """For a batch of fish, the first of which has this number."""
        last_step = self._world.clock.steps
        weights = fish["weight"][:, None] if self._world.releases.weighted else None

        def write(records: slice, values: np.ndarray) -> None:
            x, y, *rest = values
            senses = dict(zip(self._senses, rest, strict=True))
            # A fish that has met its fate has no senses, and so is not counted.
            living = np.isfinite(senses["survival"]) if weights is None else senses["survival"] * weights
            steps = np.minimum(np.arange(records.start, records.stop) * self._every, last_step)
            if self.concentration:
                for column, step in enumerate(steps):
                    stage = senses["stage"][:, column] if "stage" in senses else 0
                    self.concentration.add(step, x[:, column], y[:, column], living[:, column], stage)
            if self._writer and self.visits is not None:
                rows, seen = slice(first, first + len(fish)), {"x": x, "y": y, "living": living, **senses}
                self._track(rows, steps, seen)

        return Recording(self._every, self._senses, write) if self._every else None

    def _track(self, rows: slice, steps: np.ndarray, seen: dict[str, np.ndarray]) -> None:
        assert self._writer and self.visits is not None
        domain, due = (
            self._world.ocean.domain,
            (steps % self._tracked == 0) | (steps == self._world.clock.steps),
        )
        if due.any():
            seen = seen if due.all() else {name: values[:, due] for name, values in seen.items()}
            start = int(np.searchsorted(self._world.clock.marks(self._tracked), steps[due][0]))
            blocks = dict(zip(("lon", "lat"), domain.to_lonlat(seen["x"], seen["y"]), strict=True))
            self._writer.write(
                rows, slice(start, start + due.sum()), blocks | {name: seen[name] for name in self._written}
            )
            add_to_cells(self.visits, domain, seen["x"], seen["y"], seen["living"])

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
