"""The checkpoint from which a killed simulation resumes: its ledger, and a journal of all it has recorded."""

import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from migrata.core.errors import InputError, option
from migrata.core.inputs import checksums_as_read, readings
from migrata.core.versions import Format
from migrata.io import runs
from migrata.io.files import NO_ROOM, no_room
from migrata.migration.engine import Carried, Meter, Recording
from migrata.migration.simulation.ledger import Ledger
from migrata.migration.simulation.records import Records
from migrata.migration.simulation.saved_state import as_arrays, from_arrays
from migrata.migration.simulation.timekeeper import sparse
from migrata.migration.world import World

CHECKPOINT = Format()
SECONDS_BETWEEN = 60.0
_WORK_TO_SAVING = 20  # so that saving takes a twentieth of the time at most


class OutgrownCrop(Exception):
    """The run that was killed had gone on to read more of its grid than this one does."""


class SimulationCheckpoint:
    """Until the first is due, nothing is left on disk."""

    def __init__(self, path: Path, world: World, identity: object) -> None:
        """`identity` is whatever else decides the result, such as a rule."""
        inputs = [each.resolve() for each in world.inputs]
        sums = list(checksums_as_read(inputs, readings()).values())
        settings = world.scenario.model_dump(mode="json", exclude_defaults=True)
        key = runs.content_key([settings, world.clock.first, sums, world.ocean.checksum()], rule=identity)
        self._stored = runs.Checkpoint(path, key, CHECKPOINT)
        self._path = path
        self._journal = path.with_name(f".{path.stem}.records.partial")
        self._journalled = 0  # bytes
        self._due = time.monotonic() + SECONDS_BETWEEN
        self._claim = runs.claim_on(path.parent)
        if self._claim:
            self._claim.spent.add(self._journal)
        path.parent.mkdir(parents=True, exist_ok=True)
        self._unsaved = tempfile.TemporaryFile(dir=path.parent)  # noqa: SIM115 - closed on exit

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def journalling(self, batch: range, recording: Recording) -> Recording:
        def write(records: slice, values: np.ndarray) -> None:
            recording.write(records, values)
            packed = Records.of(records, values)
            try:
                np.save(self._unsaved, [batch.start, batch.stop, records.start, records.stop])
                np.save(self._unsaved, packed.present)
                np.save(self._unsaved, packed.values)
            except OSError as error:
                raise no_room(self._journal) if error.errno in NO_ROOM else error from None

        return replace(recording, write=write)

    def save(self, ledger: Ledger) -> None:
        began = time.monotonic()
        if not self._journalled:  # any earlier checkpoint would not match the new journal
            self._path.unlink(missing_ok=True)
        with self._journal.open("ab") as journal:
            journal.truncate(self._journalled)
            self._unsaved.seek(0)
            shutil.copyfileobj(self._unsaved, journal)
        self._journalled += self._unsaved.tell()
        self._unsaved.seek(0)
        self._unsaved.truncate()
        arrays: dict[str, Any] = {
            "nodes": ledger.ends.size,
            "journalled": self._journalled,
            "meter": astuple(ledger.meter),
            "entered": ledger.entered,
            "batches": [(batch.start, batch.stop, carried.step) for batch, carried in ledger.batches.items()],
        }
        arrays |= as_arrays("columns/", {name: each[ledger.entered] for name, each in ledger.columns.items()})
        arrays |= {f"sums/{name}": sparse(sums) for name, sums in ledger.sums.items()}
        for batch, carried in ledger.batches.items():
            arrays |= as_arrays(f"at_sea/{batch.start}/", carried.values)
        self._stored.save(arrays)
        self._due = time.monotonic() + max(SECONDS_BETWEEN, _WORK_TO_SAVING * (time.monotonic() - began))

    def resume(self, ledger: Ledger, recording_of: Callable[[range], Recording | None]) -> None:
        """Bring the ledger and the recordings to where they were, if there is a checkpoint."""
        arrays = self._stored.load()
        if arrays is None or arrays["nodes"] < ledger.ends.size:
            return
        if arrays["nodes"] > ledger.ends.size:
            raise OutgrownCrop
        batches = {
            range(first, end): Carried(step, from_arrays(f"at_sea/{first}/", arrays))
            for first, end, step in arrays["batches"].tolist()
        }
        ledger.take_over(np.flatnonzero(arrays["entered"]), from_arrays("columns/", arrays), batches)
        steps, seconds, waiting = arrays["meter"].tolist()
        ledger.meter = Meter(int(steps), seconds, waiting)
        ledger.add({name: arrays[f"sums/{name}"] for name in ledger.sums})
        self._journalled = int(arrays["journalled"])
        if not self._journal.is_file() or self._journal.stat().st_size < self._journalled:
            raise InputError(
                f"it is missing or cut short. Restore it, or start afresh with {option('overwrite', True)}.",
                self._journal,
            )
        with self._journal.open("rb") as journal:
            while journal.tell() < self._journalled:
                first, end, *records = np.load(journal).tolist()
                packed = Records(slice(*records), np.load(journal), np.load(journal))
                if recording := recording_of(range(first, end)):
                    recording.write(packed.span, packed.unpacked())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        """In a run's folder the files stay until the result is whole."""
        self._unsaved.close()
        if not error and not self._claim:
            self._path.unlink(missing_ok=True)
            self._journal.unlink(missing_ok=True)
