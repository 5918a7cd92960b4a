"""One ocean model in the engine: its domain, its prepared fields, and the steps that are compiled for it."""

from collections.abc import Collection, Sequence

import numpy as np

from migrata.migration.engine.carried import Values
from migrata.migration.engine.catalogue import Catalogue
from migrata.migration.engine.domains import DomainKernels, domain_of
from migrata.migration.engine.domains.fold import cross_fold
from migrata.migration.engine.forcing import Forcing
from migrata.migration.engine.kernels import Operation
from migrata.migration.engine.occupancy import Occupancy
from migrata.migration.engine.processes.concentration import sum_concentration
from migrata.migration.engine.processes.exposure import sum_exposure
from migrata.migration.engine.processes.turning import follow_turns
from migrata.migration.engine.program import CompiledStep
from migrata.migration.engine.steering import Steering
from migrata.migration.engine.step import STEER, Step
from migrata.migration.engine.tile import ROW
from migrata.migration.world import World

_STEPS_KEPT = 16


class CompiledModel:
    """The domain and the fields are borrowed from a model in `like` that has the same ones."""

    def __init__(self, world: World, keep: bool, threads: int, like: Sequence["CompiledModel"]) -> None:
        self.world = world
        self._threads = threads
        self.catalogue = Catalogue(world)
        forcings = (other.forcing for other in like if _forced_by(other.world) == _forced_by(world))
        domains = (other.domain for other in like if other.world.grounds is world.grounds)
        self.domain: DomainKernels = next(domains, None) or domain_of(world)
        self.forcing: Forcing = next(forcings, None) or Forcing(world, self.domain, keep, threads > 1)
        self._compiled: dict[tuple[object, ...], CompiledStep] = {}
        for process in self.catalogue.turned_on():
            self.catalogue.check_process(process, "This scenario")

    def plan(
        self,
        steering: Steering,
        wanted: Collection[str] = (),
        held: bool = False,
        occupancy: Occupancy | None = None,
    ) -> Step:
        """The step that swims by this steering, and gives the `wanted` quantities."""
        step = Step(
            self.catalogue, self.forcing, self.domain, steering.sets if steering.function else None, held
        )
        step.threads = self._threads
        step.mingles = steering.mingles
        step.is_lone = steering.is_lone
        for process in self.catalogue.turned_on():
            step.include(process)
        step.need(*sorted(self.catalogue.named(sense).name for sense in steering.senses))
        step.need(*sorted(steering.sets), *steering.needs, *steering.inherits, *wanted)
        step.inherited = [self.catalogue.row(name) for name in steering.inherits]
        if steering.function and steering.errs and self.world.scenario.compass.error:
            step.need("compass_error")
        if steering.function:
            step.add(
                STEER, Operation(lambda: steering.function, steering.constants), once=steering.counts_steps
            )
        by_chance = steering.senses & {"random", "random_normal"}
        if step.substeps and steering.function and not (steering.counts_steps or by_chance):
            follow_turns(step, steering.senses)
        if steering.counts_steps:
            step.hold(ROW.swim_east, ROW.swim_north)
        if occupancy:
            sum_exposure(step, occupancy)
            sum_concentration(step, occupancy)
        cross_fold(step)
        return step

    def step(
        self, steering: Steering, wanted: tuple[str, ...], held: bool, occupancy: Occupancy | None
    ) -> CompiledStep:
        key = steering.identity, wanted, held, occupancy
        if key not in self._compiled or self._compiled[key].version != self.forcing.version:
            if key not in self._compiled and len(self._compiled) == _STEPS_KEPT:
                del self._compiled[next(iter(self._compiled))]
            self._compiled[key] = CompiledStep(self.plan(steering, wanted, held, occupancy))
        return self._compiled[key]

    def placed(self, values: Values, x: np.ndarray, y: np.ndarray) -> Values:
        """Animals from another domain, at these places in ours."""
        quantities = self.catalogue.quantities
        placed = {
            name: each for name, each in values.items() if not (name in quantities and quantities[name].local)
        }
        for axis, position in {"x": x, "y": y}.items():
            offset, cell = np.modf(position)
            placed |= {f"cell_{axis}": cell.astype(np.float32), f"offset_{axis}": offset.astype(np.float32)}
        return placed | {"face": self.domain.place(x, y)[0]}


def _forced_by(world: World) -> tuple[object, ...]:
    """That on which prepared fields depend."""
    return (
        id(world.ocean),
        world.clock,
        world.scenario.time.substeps,
        world.has_depth,
        world.scenario.fish.depth_curve,
    )
