"""`run.json`: what a run read and wrote, and what is needed to repeat it."""

import json
import platform
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from migrata.core import versions
from migrata.core.errors import command_arguments
from migrata.core.inputs import Reading, changed_since, checksums_as_read

SUMMARY = "summary.json"
RECORD = "run.json"
REPORT = "report.html"
UNFINISHED = ".unfinished"
_LIBRARIES = ("migrata", "numpy", "scipy", "pandas", "xarray", "numba", "scikit-learn", "pyproj")


def new_record(
    settings: Mapping[str, Any],
    inputs: Iterable[str | Path],
    readings: Mapping[Path, Reading],
    seed: int | None,
) -> dict[str, Any]:
    """All but the list of files written. The inputs have the checksums of what was read."""
    paths = list(dict.fromkeys(Path(source).resolve() for source in inputs))
    changed = changed_since(paths, readings)
    typed = command_arguments()
    return {
        **versions.RUN.stamp,
        "command": [Path(sys.argv[0]).name, *sys.argv[1:]] if typed is None else ["migrata", *typed],
        "seed": seed,
        "settings": settings,
        "inputs": {str(path): summed for path, summed in checksums_as_read(paths, readings).items()},
        **({"changed_since_read": list(map(str, changed))} if changed else {}),
        "versions": {"python": platform.python_version(), **{n: metadata.version(n) for n in _LIBRARIES}},
    }


def read_record(out: Path) -> dict[str, Any]:
    """The record of the run in a folder, or nothing. Another program's run.json is no licence to delete."""
    try:
        record = json.loads((out / RECORD).read_bytes())
        is_ours = "migrata" in record["versions"] and all(isinstance(name, str) for name in record["files"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}
    return versions.RUN.read(record, out / RECORD) if is_ours else {}


def written_by_us(out: Path) -> set[str]:
    """The files in a folder that an earlier run wrote."""
    record = read_record(out)
    return {RECORD, *record["files"]} if record else set()


def is_synthetic(path: Path) -> bool:
    """Whether this is, or lies in, the folder of a run that was labelled synthetic."""
    for folder in (path, *path.parents[:2]):
        if path == folder or path.relative_to(folder).as_posix() in written_by_us(folder):
            with suppress(OSError, ValueError):
                return json.loads((folder / SUMMARY).read_bytes()).get("synthetic") is True
    return False
