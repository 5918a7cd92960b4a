"""One time step, as the processes put it together: kernels, in the order of their phases."""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

from migrata.migration.engine.catalogue import Catalogue
from migrata.migration.engine.declarations import Process, Quantity
from migrata.migration.engine.forcing import Forcing
from migrata.migration.engine.frames import Frames
from migrata.migration.engine.kernels import Operation
from migrata.migration.engine.state import Watcher

SENSE, STEER, BEGIN, LIMIT, STOP, JUDGE = 0, 10, 12, 14, 25, 55
SHIFT, KICK, TOUCH, DRY, DISPLACE, DIVE, LIVE = 60, 62, 64, 65, 70, 80, 90
"""The phases. Between LIMIT and JUDGE come the probes of the scheme; STOP follows the first of them."""


class Probe(NamedTuple):
    """A place and time at which the flow is sampled, such as a stage of the Runge-Kutta scheme.

    Its three phases sample, add to the flow, and sum.
    """

    sampling: int
    adding: int
    summing: int
    half_steps: int
    ahead: float  # the fraction of the step that it looks ahead
    weight: float = 0.0


_SCHEMES = {
    "euler": (Probe(SENSE, 21, 22, 0, 0.0, 1.0),),
    "rk4": (
        Probe(SENSE, 21, 22, 0, 0.0, 1 / 6),
        Probe(30, 31, 32, 1, 0.5, 1 / 3),
        Probe(40, 41, 42, 1, 0.5, 1 / 3),
        Probe(50, 51, 52, 2, 1.0, 1 / 6),
    ),
}
CARRIED = Probe(SHIFT + 1, SHIFT + 1, SHIFT + 1, 2, 1.0)
"""Where the water alone would take the fish."""
LANDING = Probe(KICK + 1, KICK + 1, KICK + 1, 2, 1.0)
"""Where its dispersion would."""
END = Probe(DIVE, DIVE, DIVE, 2, 0.0)
"""Where the fish is once it has moved."""


class Step:
    """What a process sees as it plans.

    `sets` is what the behaviour changes besides its stroke, or None if fish drift. `held` fish stay put.
    """

    def __init__(
        self, catalogue: Catalogue, forcing: Forcing, domain: Any, sets: frozenset[str] | None, held: bool
    ) -> None:
        self.catalogue, self.forcing, self.domain = catalogue, forcing, domain
        self.world, self.scenario = catalogue.world, catalogue.world.scenario
        self.swims, self.sets, self.held = sets is not None, sets or frozenset(), held
        self.probes = _SCHEMES["euler" if held else self.scenario.transport.scheme]
        self.ticks = forcing.ticks.table
        self.substeps = bool(self.scenario.time.substeps) and not held
        self.now, self.height = self.probes[0], len(catalogue.rows)
        self.quantities: list[Quantity] = []
        self.starts: dict[int, float] = {}  # by row, for all that is kept
        self.names = {row: name for name, (row, _) in catalogue.rows.items()}
        self._planning: list[str] = []
        self._held: dict[str, Iterator[int]] = defaultdict(itertools.count)
        self.frames: dict[Hashable, Frames] = {}
        self.shared: dict[Hashable, Any] = {}  # what several processes may ask for
        self.threads = 1
        self.mingles = False  # whether fish of different genomes sense each other
        self.is_lone = False  # whether each finds that it has no neighbours
        self.inherited: list[int] = []  # the rows that the last genes of a genome set
        self.watchers: list[Watcher] = []  # a step may be planned anew in mid-swim, so they remember nothing
        self._phases: list[tuple[int, Operation, bool]] = []

    def include(self, process: Process) -> None:
        if self.first_time(process):
            self.keep(process.quantities)
            self.need(*process.needs)
            self._planning.append(getattr(process.plan, "func", process.plan).__name__)
            process.plan(self)
            self._planning.pop()

    def keep(self, quantities: Iterable[Quantity]) -> None:
        for quantity in quantities:
            self.quantities.append(quantity)
            row = self.catalogue.row(quantity.name)
            if quantity.kept:
                self.starts |= {row: quantity.start} | ({row + 1: 0.0} if quantity.summed else {})

    def need(self, *names: str) -> None:
        """Include the processes that give these quantities."""
        for name in names:
            self.include(self.catalogue.providers[name])

    def sense(self, name: str, asker: str) -> int:
        """Include a sense that a setting names, and give its row."""
        self.catalogue.check_senses([name], asker)
        self.need(own := self.catalogue.senses[name].name)
        return self.catalogue.row(own)

    def add(self, phase: int, *operations: Operation, once: bool = False) -> None:
        """What is done only `once` a step is left out of later sub-steps, so its results must be held."""
        self._phases += [(phase, operation, once) for operation in operations]

    def hold(self, *rows: int) -> None:
        """Keep rows from one step or sub-step to the next. Spare ones are named after their process."""
        for row in rows:
            self.starts.setdefault(row, 0.0)
            if row not in self.names:
                self.names[row] = f"{self._planning[-1]}.{next(self._held[self._planning[-1]])}"

    def hold_hint(self, row: int) -> None:
        """Keep a spare row that only saves work, and so need not be saved or handed on."""
        self.starts.setdefault(row, 0.0)

    def first_time(self, *key: Hashable) -> bool:
        first = key not in self.shared
        self.shared[key] = True
        return first

    def spare_rows(self, count: int) -> int:
        """The first of some rows that have no name."""
        first, self.height = self.height, self.height + count
        return first

    def operations(self) -> list[tuple[int, Operation, bool]]:
        """In order: the phase of each, and whether it is done only once a step."""
        return sorted(self._phases, key=lambda entry: entry[0])
