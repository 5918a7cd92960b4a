"""From a planned step to the plain arrays that the time loop runs on."""

from collections.abc import Iterable

import numpy as np

from migrata.core.memory import aligned
from migrata.migration.engine.columns import TileLayout
from migrata.migration.engine.genes import inherit, load_genes
from migrata.migration.engine.kernels import Operation
from migrata.migration.engine.loop import Program
from migrata.migration.engine.state import Kept
from migrata.migration.engine.step import STEER, Step
from migrata.migration.engine.tile import ROW, TILE
from migrata.migration.engine.vectors.lanes import LANES


class CompiledStep:
    """A step's `layout`, the record type of its `outcome`, and the `frames` that it reads."""

    def __init__(self, step: Step) -> None:
        self._operations = step.operations()
        calls = np.array([_addresses(operation) for _, operation, _ in self._operations], np.int64)
        senses = np.array([phase < STEER for phase, _, _ in self._operations])
        again = np.array([not once for _, _, once in self._operations])
        clock = step.world.clock
        rows = step.catalogue.rows
        ticks = step.forcing.ticks
        spare = -(-len(step.starts) * LANES // TILE)
        self._steers_again_at = int((senses & again).sum())
        self._program = Program(
            sensing=calls[senses],
            acting=calls[~senses],
            substep=calls[again],
            ticks=ticks.table,
            parts=ticks.parts if step.substeps else np.zeros_like(ticks.parts),
            last_step=clock.steps,
            step_seconds=float(clock.step),
            spare_at=step.height * TILE,
            genes_at=(step.height + spare) * TILE,
        )
        self._inherited = _rows(step.inherited)
        self.version = step.forcing.version
        self.frames = list(step.frames.values())
        self.watchers = step.watchers

        outcomes = [quantity for quantity in step.quantities if quantity.outcome]
        sums = {"x": (ROW.cell_x, ROW.offset_x), "y": (ROW.cell_y, ROW.offset_y)}
        sums |= {q.name: (rows[q.name][0], rows[q.name][0] + 1) for q in outcomes if q.summed}
        others = [quantity for quantity in outcomes if not quantity.summed]
        fields = [(name, "f8") for name in sums] + [(q.name, "i4" if q.integer else "f4") for q in others]
        self.outcome = np.dtype(fields, align=True)

        integers = {row for row, integer in rows.values() if integer}
        starts = [np.int32(v).view(np.float32) if row in integers else v for row, v in step.starts.items()]
        local = {quantity.name for quantity in step.quantities if quantity.local}
        self.kept = {
            name: Kept(place, row in integers, name in local)
            for place, row in enumerate(step.starts)
            if (name := step.names.get(row))
        }
        self.layout = TileLayout(
            _rows(step.starts),
            np.array(starts, np.float32),
            _rows(sums.values()),
            _rows(rows[q.name][0] for q in others),
            rounding=1 - 1e-6 if step.substeps else 1e-6,
        )
        self._rooms: dict[tuple[int, int], np.ndarray] = {}

    def program(self, genomes: np.ndarray) -> Program:
        """For fish with these genomes, until the next call."""
        program = self._program
        if not genomes.size:
            return program
        own = np.ascontiguousarray(genomes[:, : genomes.shape[1] - len(self._inherited)], np.float32)
        self._loading = [load_genes(own, own.shape[1], program.genes_at)] if own.size else []
        if len(self._inherited):
            inherited = np.ascontiguousarray(genomes[:, own.shape[1] :], np.float32)
            self._loading.append(inherit(inherited, self._inherited))
        loading = np.array([_addresses(operation) for operation in self._loading], np.int64)
        again = self._steers_again_at
        return program._replace(
            acting=np.concatenate([loading, program.acting]),
            substep=np.concatenate([program.substep[:again], loading, program.substep[again:]]),
        )

    def room(self, thread: int, genes: int) -> np.ndarray:
        """A thread's own tile, in which spare columns are harmless, followed by room for its genes."""
        if (thread, genes) not in self._rooms:
            self._rooms[thread, genes] = aligned(self._program.genes_at // TILE + genes, TILE)
        room = self._rooms[thread, genes]
        room[ROW.one] = 1
        room[ROW.genome], room.view(np.int32)[ROW.genome_in_lane] = 0, -1
        return room


def _addresses(operation: Operation) -> tuple[int, int]:
    return operation.function().address, operation.constants.ctypes.data


def _rows(numbers: Iterable[object]) -> np.ndarray:
    return np.array(list(numbers), np.int64)
