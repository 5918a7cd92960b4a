"""Writing a result: its files are gathered out of sight, and take their places together."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from migrata.core import versions
from migrata.core.errors import InputError, command_arguments, option
from migrata.core.inputs import Reading, readings
from migrata.io.files import NO_ROOM, no_room, write_json
from migrata.io.runs.claims import CHECKPOINT, FINISHED, Claim, claim, refuse_foreign
from migrata.io.runs.records import RECORD, SUMMARY, UNFINISHED, new_record, written_by_us
from migrata.io.runs.swapping import swap_in

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

_WORTH_KEEPING = 30  # seconds of work, after which a refusal keeps the result in a folder of its own


class RunFolder:
    """Collects a run's files."""

    def __init__(self, out: Path) -> None:
        self.out = out
        self.staging = out / UNFINISHED / "result"
        self.in_place: set[str] = set()

    def path(self, name: str) -> Path:
        """Where to write a file of any other kind."""
        path = self.staging / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def summary(self, values: Mapping[str, Any]) -> None:
        write_json(self.path(SUMMARY), {**versions.RUN.stamp, **values})

    def table(self, name: str, frame: "pd.DataFrame") -> None:
        from migrata.io.tables import write_csv

        write_csv(frame, self.path(name))

    def dataset(self, name: str, dataset: "xr.Dataset | Path", synthetic: bool = False) -> None:
        """Write a dataset, or take in the file that it was streamed into."""
        from migrata.io.cf import write_netcdf

        if not isinstance(dataset, Path):
            return write_netcdf(dataset, self.path(name), synthetic)
        source = dataset.resolve()
        if source == self.out / name:
            self.in_place.add(name)
        if name in self.in_place or source.is_relative_to(self.out / UNFINISHED):
            with suppress(OSError):  # not every file system has links
                return os.link(source, self.path(name))
        shutil.copyfile(source, self.path(name))


@contextmanager
def run_folder(
    out: str | Path,
    *,
    settings: Mapping[str, Any],
    inputs: Iterable[str | Path] = (),
    as_read: Mapping[Path, Reading] | None = None,
    seed: int | None = None,
    overwrite: bool = False,
) -> Iterator[RunFolder]:
    """Write a result into `out`, with `run.json` to repeat it by.

    `summary.json` appears last, so a folder that has one is whole. Overwriting removes the files that the
    earlier run wrote, once the new ones are all there, and never an input or any other file. `as_read` is
    how the inputs were when the work was done; by default, when each was last read.
    """
    with claim(out, overwrite, allowed=[CHECKPOINT, FINISHED]) as held:
        if (held.out / SUMMARY).exists() and not (overwrite or held.may_replace):
            raise InputError(f"{out} already holds a result. Add {option('overwrite', True)} to replace it.")
        run = RunFolder(held.out)
        try:
            record = new_record(settings, inputs, readings() if as_read is None else as_read, seed)
            record |= {"fingerprint": held.key} if held.key else {}
            yield run
            paths = sorted(path for path in run.staging.rglob("*") if path.is_file())
            record["files"] = [path.relative_to(run.staging).as_posix() for path in paths]
            write_json(run.path(RECORD), record)
            _publish(run, held, record)
        except OSError as error:
            if error.errno in NO_ROOM:
                raise no_room(Path(out)) from None
            raise
        finally:
            shutil.rmtree(run.staging, ignore_errors=True)


def _publish(run: RunFolder, held: Claim, record: dict[str, Any]) -> None:
    out = run.out
    names = [RECORD, *record["files"]]
    inputs = _inputs_within(out, record)

    def is_input(name: str) -> bool:
        path = (out / name).resolve()
        return path.exists() and not inputs.isdisjoint([path, *path.parents])

    try:
        for name in filter(is_input, names):
            raise InputError(
                f"{out / name} is an input, and would be replaced. Choose another {option('out')}."
            )
        refuse_foreign(out, [name for name in names if name not in run.in_place])
    except InputError as refusal:
        if time.monotonic() - held.started > _WORTH_KEEPING:
            kept = Path(tempfile.mkdtemp(prefix="result-", dir=out))
            kept.rmdir()
            refusal.reason += f" The new result was kept in {run.staging.rename(kept)}."
        raise
    swap_in(run.staging, out, names, [name for name in written_by_us(out) if not is_input(name)])
    for path in held.spent:
        path.unlink(missing_ok=True)


def _inputs_within(out: Path, record: dict[str, Any]) -> set[Path]:
    """The inputs that lie in `out`, and any other file there that the settings or the command name."""
    typed = [part for argument in command_arguments() or () for part in argument.split("=")]
    inputs = {Path(path) for path in record["inputs"]}
    inputs |= {Path(text).resolve() for text in (*typed, *_texts(record["settings"])) if os.path.isfile(text)}  # noqa: PTH113 (takes any text)
    return {path for path in inputs if path.is_relative_to(out)}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str | Path):
        yield str(value)
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
