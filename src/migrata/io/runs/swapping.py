"""Putting a whole result in the place of an earlier one, in a way that no interruption can leave half done.

One rename commits to the swap. From then on the new result lies whole in a folder of its own, with a plan
that can be carried out again by whoever next takes the folder.
"""

import json
import os
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from migrata.io.files import write_json
from migrata.io.runs.records import SUMMARY, UNFINISHED

_WHOLE = f"{UNFINISHED}/whole"
_PLAN = ".plan.json"
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def swap_in(staging: Path, out: Path, new: list[str], old: list[str]) -> None:
    """Remove the `old` files from `out`, and move in the `new` ones from `staging`."""
    write_json(staging / _PLAN, {"new": new, "old": old})
    with _signals_held():
        staging.rename(out / _WHOLE)
        finish_swap(out)


def finish_swap(out: Path) -> None:
    """Carry out any swap that was begun. `summary.json` goes first and comes last."""
    whole = out / _WHOLE
    if not (whole / _PLAN).exists():
        return
    plan = json.loads((whole / _PLAN).read_bytes())
    waiting = [name for name in plan["new"] if ".." not in Path(name).parts and not Path(name).is_absolute()]
    waiting = [name for name in waiting if (whole / name).exists()]
    if SUMMARY in waiting:
        (out / SUMMARY).unlink(missing_ok=True)
    for name in set(plan["old"]) - set(plan["new"]):
        if _lies_in(out, name):
            _remove(out / name, out)
    for name in sorted(waiting, key=lambda name: name == SUMMARY):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).unlink(missing_ok=True)
        try:
            os.link(whole / name, out / name)
        except OSError:  # not every file system has links
            (whole / name).replace(out / name)
    (whole / _PLAN).unlink()
    shutil.rmtree(whole, ignore_errors=True)


def _lies_in(out: Path, name: str) -> bool:
    return (out / name).parent.resolve().is_relative_to(out.resolve())


def _remove(path: Path, out: Path) -> None:
    """Remove a file, and the folders within `out` that this leaves empty."""
    with suppress(OSError):
        path.unlink()
        for folder in path.relative_to(out).parents[:-1]:
            (out / folder).rmdir()


@contextmanager
def _signals_held() -> Iterator[None]:
    """Ctrl-C, or a scheduler's request to stop, takes effect once the block is done."""
    received: list[int] = []
    earlier = {}
    if threading.current_thread() is threading.main_thread():
        for number in filter(lambda number: signal.getsignal(number) is not None, _ENDING_SIGNALS):
            earlier[number] = signal.signal(number, lambda number, _: received.append(number))
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        for number in received:
            signal.raise_signal(number)
