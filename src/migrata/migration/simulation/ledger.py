"""How far a run has come: what is known of each fish, and who in each batch is still at sea."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, listing
from migrata.migration.engine import Carried, Meter, Values, joined
from migrata.migration.simulation.fates import LIVING, STATUSES, Fates
from migrata.migration.simulation.lateness import lateness
from migrata.migration.simulation.maps import add_to_cells
from migrata.migration.simulation.schools import companies
from migrata.migration.simulation.timekeeper import Sums, Timekeeper
from migrata.migration.world import World

Columns = dict[str, np.ndarray]
"""Those of `final.csv` and `fish.csv`, with a code in place of each name."""


class Stint(NamedTuple):
    """What came of swimming a batch of fish, to the run's end or to a pause."""

    batch: range
    rows: np.ndarray | slice  # the numbers of those that swam
    columns: Columns
    x: np.ndarray
    y: np.ndarray
    carried: Carried  # numbered within the batch
    meter: Meter
    sums: Sums


class Ledger:
    """`batches` has what each is to go on with. The `columns` hold only for the fish that are `entered`.

    With a `timekeeper`, `sums` holds the time that they have spent in grounds and on maps.
    """

    def __init__(self, world: World, batch_size: int, timekeeper: Timekeeper | None = None) -> None:
        count = world.releases.count
        self.world = world
        self.columns: Columns = {}
        self.entered = np.zeros(count, bool)
        self.ends = np.zeros(world.ocean.domain.shape)
        self.meter = Meter()
        self.sums = timekeeper.zeros() if timekeeper else {}
        self.batches = {
            range(first, min(first + batch_size, count)): Carried(world.clock.first, {})
            for first in range(0, count, batch_size)
        }

    def take_over(self, rows: np.ndarray, columns: Columns, batches: dict[range, Carried]) -> None:
        """Go on from earlier work, which gave these `columns` to some `rows`."""
        steps = self.world.clock.steps
        self.columns = {}
        self.entered[:] = False
        self.ends[:] = 0
        self._write(rows, columns)
        self.batches = {
            batch: carried
            if len(carried.numbers) or not self.entered[batch.start : batch.stop].all()
            else Carried(steps, {})
            for batch, carried in batches.items()
        }
        staying = self.entered.copy()
        for batch, carried in self.batches.items():
            staying[batch.start + carried.numbers] = carried.step == steps
        living = self._living(self.columns) * staying
        mapped = np.flatnonzero(living > 0)
        x, y = self.world.ocean.domain.to_index(self.columns["lon"][mapped], self.columns["lat"][mapped])
        add_to_cells(self.ends, self.world.ocean.domain, x, y, living[mapped])

    def enter(self, stint: Stint) -> None:
        if differing := sorted(self.columns.keys() ^ stint.columns.keys() if self.columns else ()):
            raise InputError(
                f"Only one of this run and the earlier one has {listing(differing)}, so its animals cannot "
                "go on. Use the scenario and the kind of ocean files that it had."
            )
        self._write(stint.rows, stint.columns)
        self.batches[stint.batch] = stint.carried
        self.meter += stint.meter
        self.add(stint.sums)
        living = self._living(stint.columns)
        if stint.carried.step < self.world.clock.steps:
            numbers = np.r_[stint.rows]
            living[np.isin(numbers, stint.batch.start + stint.carried.numbers)] = 0
        add_to_cells(self.ends, self.world.ocean.domain, stint.x, stint.y, living)

    def add(self, sums: Sums) -> None:
        for name, (places, amounts) in sums.items():
            self.sums[name].reshape(-1)[places] += amounts

    def _write(self, rows: np.ndarray | slice, columns: Columns) -> None:
        self.entered[rows] = True
        for name, values in columns.items():
            if name not in self.columns:
                self.columns[name] = np.zeros(len(self.entered), values.dtype)
            self.columns[name][rows] = values

    @staticmethod
    def _living(columns: Columns) -> np.ndarray:
        living = np.isin(columns["status"], [STATUSES.index(status) for status in LIVING])
        return np.asarray(living * columns.get("final_weight", 1.0))

    @property
    def unfinished(self) -> list[range]:
        return [batch for batch, carried in self.batches.items() if carried.step < self.world.clock.steps]

    @property
    def work_done(self) -> int:
        """In steps of one fish, whether or not it was at sea."""
        first = self.world.clock.first
        return sum(len(batch) * (carried.step - first) for batch, carried in self.batches.items())

    def at_sea(self) -> Values:
        return joined([carried.renumbered(batch.start).values for batch, carried in self.batches.items()])

    def fates(self) -> Fates:
        world = self.world
        table = pd.DataFrame({"id": world.releases.ids(), **self.columns}, copy=False)
        for name, labels in labels_of(world).items():
            if name in self.columns:
                table[name] = pd.Categorical.from_codes(self.columns[name], pd.Index(labels))
        table = table.assign(**lateness(world, table))
        if "company" in table:
            table["company"] = companies(world, table)
        final = ["start_lon", "start_lat", "lon", "lat", "days", "status"]
        final += ["depth"] if world.has_depth else []
        if world.releases.weighted:  # under the name by which a table of releases gives it
            table["animals_per_particle"] = table["final_weight"]
            final.append("animals_per_particle")
        return Fates(table[["id", *final]], table.drop(columns=final), self.ends)


def labels_of(world: World) -> dict[str, list[str]]:
    """The names for which the codes in some columns stand."""
    return {
        "status": list(STATUSES),
        "site": list(world.releases.site_names),
        "ground": list(world.drawn_grounds),
        "stage": [stage.name for stage in world.scenario.fish.stages],
    }
