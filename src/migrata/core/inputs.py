"""What each input file was when it was read, so that a run's record is true of what it used."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple, Self

from migrata.core.errors import InputError
from migrata.core.fingerprints import checksum, sampled_checksum
from migrata.core.threads import parallel_map

_MOST_READ_WHOLE = 2e9  # bytes. Beyond this, reading all of the inputs could take far longer than the run.
_MOST_SUMMED_UNASKED = 1e8  # bytes, whose checksum takes a moment, in case the result is saved later


class FileState(NamedTuple):
    """What any change to a file alters."""

    size: int
    modified: int  # ns since 1970

    @classmethod
    def of(cls, file: Path | int) -> Self:
        """Of a path or a descriptor; for a folder, of all that is in it."""
        is_folder = isinstance(file, Path) and file.is_dir()
        parts = filter(Path.is_file, Path(str(file)).rglob("*")) if is_folder else [file]
        found = list(map(os.stat, parts))
        return cls(sum(one.st_size for one in found), max((one.st_mtime_ns for one in found), default=0))


class Reading(NamedTuple):
    state: FileState
    checksum: str | None


_readings: dict[Path, Reading] = {}
_read_in_this_run: ContextVar[set[Path] | None] = ContextVar("read_in_this_run", default=None)


@contextmanager
def one_run() -> Iterator[None]:
    """Within the block every input gets its checksum as it is read, and may not differ if read again."""
    token = _read_in_this_run.set(set())
    try:
        yield
    finally:
        _read_in_this_run.reset(token)


def note_reading(*paths: Path) -> None:
    """Call this just before reading some files. Any that is absent is left for its reader to refuse."""
    run = _read_in_this_run.get()
    states: dict[Path, FileState] = {}
    for path in map(Path.resolve, paths):
        if path.is_file() or (run is not None and path.is_dir()):
            states[path] = FileState.of(path)
        else:
            _readings.pop(path, None)
    for path in states.keys() & (run or set()):
        if states.pop(path) != _readings[path].state:
            raise changed_error(path)
    is_small = sum(state.size for state in states.values()) <= _MOST_SUMMED_UNASKED
    sums = _checksums(states) if is_small or run is not None else {}
    _readings.update({path: Reading(state, sums.get(path)) for path, state in states.items()})
    if run is not None:
        run.update(states)


def changed_error(path: object) -> InputError:
    return InputError(
        "it changed while it was being read. Wait until nothing writes to it, and run this again.", path
    )


def readings() -> dict[Path, Reading]:
    """The latest reading of each file so far."""
    return dict(_readings)


def checksums_as_read(paths: Iterable[Path], known: Mapping[Path, Reading]) -> dict[Path, str | None]:
    """For each path, the checksum of what was read; None where that is gone, and was too large to sum."""
    sums: dict[Path, str | None] = {}
    unsummed = {}
    for path in paths:
        reading = known.get(path)
        sums[path] = reading.checksum if reading else None
        with suppress(FileNotFoundError):
            if sums[path] is None and (reading is None or reading.state == FileState.of(path)):
                unsummed[path] = FileState.of(path)
    return sums | _checksums(unsummed)


def changed_since(paths: Iterable[Path], known: Mapping[Path, Reading]) -> list[Path]:
    """Those that are no longer as they were read."""
    read = [path for path in map(Path.resolve, paths) if path in known]
    return [path for path in read if not path.exists() or FileState.of(path) != known[path].state]


def _checksums(states: Mapping[Path, FileState]) -> dict[Path, str]:
    is_huge = sum(state.size for state in states.values()) > _MOST_READ_WHOLE
    sums = parallel_map(sampled_checksum if is_huge else checksum, states, None if len(states) > 1 else 1)
    return dict(zip(states, sums, strict=True))
