"""Taking a folder for a run: the lock, and the refusal of one that holds something else."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from migrata.core.errors import InputError, option
from migrata.core.inputs import one_run
from migrata.io.runs.records import RECORD, REPORT, SUMMARY, UNFINISHED, written_by_us
from migrata.io.runs.swapping import finish_swap

CHECKPOINT = "checkpoint.npz"
FINISHED = "finished"
_UNSEEN = (UNFINISHED, ".DS_Store", "Thumbs.db")
_held: ContextVar[tuple["Claim", ...]] = ContextVar("claims", default=())


@dataclass
class Claim:
    """A folder that this run holds.

    Attributes:
        afresh: Whether the work of an earlier run is to be passed over.
        may_replace: Whether the result of an earlier run may give way to ours.
        key: The `content_key` of the work, once that is known.
        spent: Files of ours that the new result makes needless. They go once it is whole.
    """

    out: Path
    afresh: bool
    may_replace: bool
    key: str | None = None
    spent: set[Path] = field(default_factory=set)
    started: float = field(default_factory=time.monotonic)


@contextmanager
def claim(
    out: str | Path,
    overwrite: bool = False,
    resume: bool = False,
    *,
    keeps: str | None = None,
    allowed: Iterable[str] = (),
) -> Iterator[Claim]:
    """Lock a folder from before the work starts until its result is saved. A refusal changes nothing.

    `keeps` is CHECKPOINT or FINISHED for work that can be resumed. `allowed` names what else may be there.
    Within the block, claiming the same folder again gives the same claim.
    """
    out = Path(out)
    if held := claim_on(out):
        yield held
        return
    if any(path.is_file() for path in (out, *out.parents)):
        raise InputError(f"{out} cannot be a folder, since a file is in the way. {_elsewhere()}.")
    with _locked(out), one_run():
        may_replace = _check(out, overwrite, resume, keeps, allowed)
        held = Claim(out.resolve(), overwrite and not resume, may_replace)
        if held.afresh and keeps == FINISHED:
            held.spent.update((held.out / FINISHED).glob("[0-9a-f]" * 24 + ".json"))
        token = _held.set((*_held.get(), held))
        try:
            yield held
        finally:
            _held.reset(token)


def claim_on(out: Path) -> Claim | None:
    """This run's claim on a folder, if it has one."""
    return next((held for held in _held.get() if held.out == out.resolve()), None)


def working_file(out: str | Path, name: str) -> Path:
    """Where a run that holds `out` can write as it works. Unless saved, the file goes with the claim."""
    return Path(out) / UNFINISHED / "work" / name


def refuse_foreign(out: Path, names: Iterable[str]) -> None:
    """Refuse to write where there is something that no run of ours wrote."""
    ours = written_by_us(out)
    for name in names:
        path = out / name
        blocked = [folder for folder in path.parents if folder.is_file()]
        if blocked or path.is_dir() or (os.path.lexists(path) and name not in ours):
            raise InputError(
                f"{blocked[0] if blocked else path} would be replaced, but no earlier run here wrote it. "
                f"{_elsewhere()}, or move that file."
            )


def _check(out: Path, overwrite: bool, resume: bool, keeps: str | None, allowed: Iterable[str]) -> bool:
    """Refuse a folder that is not ours to use, and say whether its result may be replaced."""
    present = {path.name for path in out.iterdir() if not path.match(".*.partial")} - {*_UNSEEN, *allowed}
    add_resume, add_overwrite = option("resume", True), option("overwrite", True)
    if keeps == FINISHED and resume and overwrite:
        raise InputError(
            f"{add_resume} keeps the finished runs, and {add_overwrite} discards them. Choose one."
        )
    if keeps in present and not (resume or overwrite):
        if keeps == CHECKPOINT:
            raise InputError(
                f"{out} holds an unfinished run. Add {add_resume} to carry on, or {add_overwrite}."
            )
        if SUMMARY in present:
            raise InputError(
                f"{out} already holds a result. Add {add_resume} to extend it, or {add_overwrite}."
            )
    may_replace = overwrite or (resume and keeps in present)
    # Whether a finished result is the one to be resumed shows once the inputs have been read.
    undecided = resume and keeps == CHECKPOINT and SUMMARY in present
    if present - {keeps} and not (may_replace or undecided):
        what = "already holds a result" if SUMMARY in present else "is not empty"
        raise InputError(f"{out} {what}. {_elsewhere()}, or add {add_overwrite}.")
    refuse_foreign(out, (RECORD, SUMMARY, REPORT))
    return may_replace


def _elsewhere() -> str:
    return f"Choose another {option('out')}"


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    """The system drops the lock of a process that dies, so a killed run blocks no other."""
    import filelock

    unfinished = out / UNFINISHED
    made = [
        folder for folder in (unfinished, out, *out.parents) if folder == unfinished or not folder.exists()
    ]
    unfinished.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(unfinished / "lock", timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"{out} is in use by another run. {_elsewhere()}, or wait for it to end.") from None
    try:
        finish_swap(out)
        _clear(unfinished, keeping="lock")
        yield
    finally:
        try:
            finish_swap(out)
            _clear(unfinished)
        finally:
            lock.release()
        with suppress(OSError):  # these are not empty once there is a result
            for folder in made:
                folder.rmdir()


def _clear(folder: Path, keeping: str = "") -> None:
    for path in folder.glob("*"):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
    for path in folder.glob("*"):
        if path.name != keeping:
            with suppress(OSError):
                path.unlink()
