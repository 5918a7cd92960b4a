"""Single files: replaced in one step, and strict JSON."""

import errno
import json
import math
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from migrata.core.errors import InputError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
NETCDF_LOCK = threading.RLock()
"""The NetCDF library is not thread-safe. Hold this to write NetCDF while another thread reads an ocean."""


def no_room(path: Path | None) -> InputError:
    return InputError(
        "could not be written. The disk is full, or a quota or a limit on file size (`ulimit -f`) was "
        "reached. Free some space, raise the limit, or write elsewhere.",
        path,
    )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path to write to, which becomes `path` once the writing has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.errno in NO_ROOM:
            raise no_room(path) from None
        raise
    except InputError as error:
        if error.source == str(partial):
            error.source = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def to_json(values: Any, indent: int | None = 2) -> str:
    """Strict JSON: NumPy values become plain ones, and NaN becomes null."""
    return json.dumps(plain_value(values), indent=indent, ensure_ascii=False, allow_nan=False, default=str)


def write_json(path: Path, values: Any) -> None:
    path.write_text(to_json(values) + "\n", encoding="utf-8")


def plain_value(value: Any) -> Any:
    """The value in the types that JSON has."""
    if isinstance(value, Mapping):
        return {str(key): plain_value(item) for key, item in value.items()}
    if type(value).__name__ in ("NAType", "NaTType"):  # by name, so as not to import pandas
        return None
    if str(getattr(value, "dtype", "")) == "datetime64[ns]":
        value = value.astype("datetime64[us]")  # nanoseconds would come out as integers
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [plain_value(item) for item in value]
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return None if isinstance(value, float) and not math.isfinite(value) else value
