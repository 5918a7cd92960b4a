"""Checksums of files, and of Python values by what they hold: functions, and all that they use, included."""

import dis
import functools
import hashlib
import sys
import sysconfig
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

from migrata.core import cache

_SCALARS = frozenset((type(None), bool, int, float, complex, str, bytes))
_LARGE = 5_000_000  # bytes
_SAMPLES = 64
_SAMPLE_BYTES = 2**16
_SETTLED = 2  # seconds, within which a second change might get the same time stamp
_LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")})


def checksum(path: Path) -> str:
    """SHA-256 of a file, or of the checksums of a folder's files in order of name.

    That of a large file is remembered for as long as the file is untouched: a run may need little of it.
    """
    if path.is_dir():
        parts = "".join(checksum(part) for part in sorted(path.rglob("*")) if part.is_file())
        return hashlib.sha256(parts.encode()).hexdigest()
    status = path.stat()
    # No program can set the time of a file's last change back, but on Windows that is its time of creation.
    is_settled = time.time() - status.st_ctime > _SETTLED and sys.platform != "win32"
    if status.st_size < _LARGE or not is_settled:
        return _sha256(path)
    state = path.resolve(), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    name = f"checksums/{fingerprint(state)[:32]}"
    if (known := cache.read(name)) is None:
        cache.write(name, known := _sha256(path).encode())
    return known.decode()


def sampled_checksum(path: Path) -> str:
    """A labelled SHA-256 of a large file's size and of 64 even samples of it. A small file's is whole."""
    if path.is_dir():
        parts = sorted(part for part in path.rglob("*") if part.is_file())
        sizes = [part.stat().st_size for part in parts]
        some = parts[:: len(parts) // _SAMPLES + 1]
        return "sampled:" + fingerprint(sizes, [sampled_checksum(part) for part in some])
    if (size := path.stat().st_size) < _LARGE:
        return _sha256(path)
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as stream:
        for sample in range(_SAMPLES):
            stream.seek(max(size - _SAMPLE_BYTES, 0) * sample // (_SAMPLES - 1))
            digest.update(stream.read(_SAMPLE_BYTES))
    return f"sampled:{digest.hexdigest()}"


def _sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def fingerprint(*values: object) -> str:
    """A checksum that is the same in every process, and changes with anything that the values hold.

    A function counts with its defaults, the values that it closes over, and the globals and functions that it
    names. A library's functions count by name. A path counts as its text, not by its `checksum`.
    """
    return Fingerprinter().of(values)


class Fingerprinter:
    """Makes fingerprints, and keeps the names of the `modules` whose functions and classes it met."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        self._known: dict[int, tuple[object, str]] = {}

    def of(self, value: Any) -> str:
        if type(value) in _SCALARS or isinstance(value, PurePath):
            return repr(value)
        if type(value) is tuple and _SCALARS.issuperset(map(type, value)):
            return repr(value)
        if type(value) is CodeType:
            return _of_code(value)[0]
        if id(value) not in self._known:
            self._known[id(value)] = value, "itself"
            digest = hashlib.sha256(type(value).__name__.encode())
            for part in self._parts(value):
                digest.update(part if isinstance(part, bytes) else self.of(part).encode() + b",")
            self._known[id(value)] = value, digest.hexdigest()
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> Iterator[Any]:
        package = type(value).__module__.partition(".")[0]
        if isinstance(value, tuple | list):
            yield getattr(value, "_fields", None)
            yield ",".join(map(self.of, value)).encode()
        elif isinstance(value, set | frozenset):
            yield from sorted(map(self.of, value))
        elif type(value) is dict:
            yield from sorted(f"{self.of(key)}:{self.of(item)},".encode() for key, item in value.items())
        elif isinstance(value, ModuleType):
            yield value.__name__
        elif isinstance(value, FunctionType | type):
            yield from self._definition(value)
        elif package == "numpy" and hasattr(value, "tobytes"):
            yield from (str(value.dtype), value.shape)
            yield value.tolist() if value.dtype.hasobject else value.tobytes()
        elif package in ("numba", "llvmlite"):
            # A compiled function stands for its source, and a type for its name.
            yield getattr(value, "__wrapped__", None) or str(value)
        elif any(kind.__module__.startswith("numba.") for kind in type(value).__mro__):
            # A type of our own. Its private attributes and its sets change as code is compiled.
            own = {name: item for name, item in vars(value).items() if name[0] != "_"}
            yield from (type(value), {name: item for name, item in own.items() if not isinstance(item, set)})
        elif package == "pandas" and hasattr(value, "to_csv"):
            yield value.to_csv()
        else:
            yield from _state(value)

    def _definition(self, value: FunctionType | type) -> Iterator[Any]:
        module = value.__module__ or ""
        if _is_library(module) and "<locals>" not in value.__qualname__:
            yield from (module, value.__qualname__, getattr(value, "__wrapped__", None))
            return
        self.modules.add(module)
        if isinstance(value, type):
            members = {
                name: item for name, item in vars(value).items() if name[0] != "_" or name == "__call__"
            }
            yield from (value.__qualname__, getattr(value, "_fields", None) or members)
            return
        names = _of_code(value.__code__)[1]
        # An attribute, such as `fish.depth`, may share its name with a global that has nothing to do with it.
        used = [value.__globals__[name] for name in _globals_of(value.__code__) if name in value.__globals__]
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # not yet filled
                used.append(cell.cell_contents)
        for item in used:  # this grows, so that `package.module.name` is followed to its end
            if isinstance(item, ModuleType) and not _is_library(item.__name__):
                found = [vars(item)[name] for name in names if name in vars(item)]
                used += [
                    part for part in found if not (isinstance(part, ModuleType) and id(part) in map(id, used))
                ]
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__, used)


def _is_library(module: str) -> bool:
    if module.partition(".")[0] in ("migrata", "__main__") or module not in sys.modules:
        return False
    file = getattr(sys.modules[module], "__file__", None)
    return (
        module in sys.builtin_module_names or str(file).startswith(_LIBRARIES) or "site-packages" in str(file)
    )


@functools.cache
def _of_code(code: CodeType) -> tuple[str, list[str]]:
    """The fingerprint of some code, wherever it stands, and every name that it looks up."""
    inner = (_of_code(part)[1] for part in code.co_consts if isinstance(part, CodeType))
    return fingerprint(code.co_code, code.co_names, code.co_consts), sorted(set(code.co_names).union(*inner))


@functools.cache
def _globals_of(code: CodeType) -> list[str]:
    own = {each.argval for each in dis.get_instructions(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    return sorted(own.union(*(_globals_of(part) for part in code.co_consts if isinstance(part, CodeType))))


def _state(value: Any) -> list[Any]:
    """What a copy of the object would be made from. One that cannot be copied, such as a lock, has none."""
    if isinstance(value, property | staticmethod | classmethod):
        return [getattr(value, "fget", None) or getattr(value, "__func__", None)]
    if isinstance(value, Mapping):
        return [dict(value)]
    try:
        recipe = value.__reduce_ex__(4)
    except (TypeError, ValueError):
        return []
    if isinstance(recipe, str):
        return [recipe, getattr(value, "__wrapped__", None)]
    return [list(part) if isinstance(part, Iterator) else part for part in recipe]
