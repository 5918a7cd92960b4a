"""Memory for the engine's arrays, and the refusal of runs that would not fit in memory or on disk."""

import math
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow

from migrata.core.errors import InputError
from migrata.core.limits import process_limit

_CACHE_LINE = 64
# For cgroups of version 2 and 1: the limit, the use, and the counts of cached files.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


def aligned(*shape: int) -> np.ndarray:
    """Float32 zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + _CACHE_LINE // 4, np.float32)
    skip = -spare.ctypes.data % _CACHE_LINE // 4
    return spare[skip : skip + size].reshape(shape)


def reuse_freed_memory() -> None:
    """Have large arrays that come and go with each record reuse one another's memory.

    The GNU allocator hands memory back to the system, to be zeroed and mapped again, whenever more is free
    than twice the largest array that it has seen freed, up to 32 MB. So it is shown one of that size.
    What the threads that read tables have freed is of no use to them, and is handed back first.
    """
    pyarrow.default_memory_pool().release_unused()
    np.empty(31 * 2**20, np.uint8)


def free_memory() -> float:
    """The bytes that this process can still take, within the machine's, its cgroups' and its own limits."""
    room = [psutil.virtual_memory().available, *_room_in_cgroups()]
    used = psutil.Process().memory_info()
    for name, taken in {"RLIMIT_AS": used.vms, "RLIMIT_DATA": getattr(used, "data", 0)}.items():
        room.append(process_limit(name) - taken)
    return max(min(room), 0)


def _room_in_cgroups(
    own: Path = Path("/proc/self/cgroup"), root: Path = Path("/sys/fs/cgroup")
) -> Iterator[int]:
    """What is left in each cgroup that holds us, as in a container or batch job. Cached files give way."""
    for line in own.read_text().splitlines() if own.exists() else ():
        _, controller, group = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        limit, usage, cached = _CGROUP_FILES[controller]
        for level in (Path(group), *Path(group).parents):
            folder = root / controller / level.relative_to("/")
            with suppress(OSError, ValueError):  # hidden from a container, or "max"
                room = int((folder / limit).read_text()) - int((folder / usage).read_text())
                counts = dict(row.split() for row in (folder / "memory.stat").read_text().splitlines())
                yield room + sum(int(counts.get(name, 0)) for name in cached)


def fits_in_memory(size: float) -> bool:
    return size < free_memory()


def check_memory(size: float, what: str, cure: str) -> None:
    """Refuse `what` if it needs more bytes than are free."""
    if size >= (free := free_memory()):
        raise InputError(f"{what} would need {_amount(size)} of memory, and {_amount(free)} is free. {cure}")


def check_disk(path: Path, size: float, what: str, cure: str) -> None:
    """Refuse `what` if the file would be larger than the disk's free space, or than a file may be."""
    free = shutil.disk_usage(next(folder for folder in path.resolve().parents if folder.exists())).free
    if size > free:
        raise InputError(f"{what} would need {_amount(size)} of disk, and {_amount(free)} is free. {cure}")
    if size > (limit := process_limit("RLIMIT_FSIZE")):
        raise InputError(
            f"{what} would need {_amount(size)}, and `ulimit -f` allows {_amount(limit)}. {cure}"
        )


def _amount(size: float) -> str:
    unit, scale = ("GB", 1e9) if size >= 1e9 else ("MB", 1e6) if size >= 1e6 else ("kB", 1e3)
    return f"{size / scale:,.1f} {unit}"
