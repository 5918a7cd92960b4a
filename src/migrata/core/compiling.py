"""Compile kernels with Numba, and keep the machine code between runs.

Numba's own cache notices edits only to a kernel's file, fails on a damaged entry, and can mix up entries that
two processes write at once. Here each entry is one file with a checksum, named after all that went into it.
"""

import functools
import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, ccallback, compiler, serialize, sigutils
from numba.core.runtime import rtsys

from migrata.core import cache
from migrata.core.fingerprints import Fingerprinter, fingerprint

_IMPORT = re.compile(r"^(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It releases the GIL, so plain threads run it in parallel."""
    return cached(numba.njit, function, nogil=True)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a function into each kernel that calls it. It must allocate nothing."""
    options = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(forceinline=True, **options)(function)


def cached(
    decorator: Callable[..., Any], function: Callable[..., Any], *args: Any, variant: str = "", **options: Any
) -> Any:
    """Apply `numba.njit` or `numba.cfunc`, with a disk cache that lasts until anything that it uses changes.

    That is its code, closure and constants, the same for each function that it reaches, and the source of
    their modules. `variant` names anything else that changes the machine code.
    """
    options = {"error_model": "numpy", **options}
    stored = _Cache(function, variant, options)
    if function.__closure__:
        # Machine code is found by name, so two kernels from one factory must not share one.
        function.__qualname__ += f"_{stored.source[0][:12]}"
    if decorator is numba.cfunc:
        compiled = ccallback.CFunc(function, sigutils.normalize_signature(*args), {}, options)
        compiled._cache = stored
        compiled.compile()
        return compiled
    compiled = decorator(**options)(function)
    compiled._cache = stored
    for signature in args:
        compiled.compile(signature)
    return compiled


class _Cache(caching.NullCache):
    def __init__(self, function: Callable[..., Any], variant: str, options: dict[str, Any]) -> None:
        self._function = function
        self._variant = variant
        self._options = options

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (stored := cache.read(self._name(signature, context))) is None:
            return None
        # Numba would load its whole compiler here, which takes longer than most runs. Its runtime is enough.
        rtsys.initialize(context)
        return compiler.CompileResult._rebuild(context, *pickle.loads(stored))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not (result.library.has_dynamic_globals or result.lifted):  # those hold addresses of this process
            cache.write(self._name(signature, result.target_context), serialize.dumps(result._reduce()))

    def _name(self, signature: Any, context: Any) -> str:
        arguments = [_spelt(kind) for kind in sigutils.normalize_signature(signature)[0]]
        machine = context.codegen().magic_tuple(), sys.version, numba.__version__, np.__version__
        checks = numba.config.BOUNDSCHECK, str(numba.config.OPT)
        key = fingerprint(self.source, self._variant, self._options, arguments, machine, checks)
        return f"kernels/{self._function.__name__.strip('<>')}-{key[:32]}.kernel"

    @functools.cached_property
    def source(self) -> list[Any]:
        walk = Fingerprinter()
        return [walk.of(self._function), _source_digests(walk.modules)]


def _spelt(kind: Any) -> Any:
    """A Numba type in full: its name leaves out the fields of a named tuple."""
    if isinstance(kind, numba.types.BaseTuple):
        return str(kind), getattr(kind, "fields", None), [_spelt(part) for part in kind.types]
    return str(kind)


def _source_digests(reached: set[str]) -> dict[str, str]:
    """Checksums of the modules that a kernel reaches by name, and of those that could serve it unnamed.

    Overloads are found by type, so imported modules that use Numba count, and what an overload's own imports.
    """
    digests = dict[str, str]()
    waiting = list(reached)
    while waiting:
        if (name := waiting.pop()) not in digests:
            source = _source_of(name)
            digests[name] = hashlib.sha256(source.encode()).hexdigest()
            extends = "numba.extending" in source
            waiting += [each for each in _imports_of(name) if extends or "numba" in _source_of(each)]
    return digests


@functools.cache
def _source_of(name: str) -> str:
    try:
        return Path(getattr(sys.modules.get(name), "__file__", None) or "").read_text(encoding="utf-8")
    except (OSError, ValueError):  # typed at a prompt, or in a notebook
        return ""


@functools.cache
def _imports_of(name: str) -> list[str]:
    """The modules of its own package that a module imports at its top."""
    imported = []
    for origin, names in _IMPORT.findall(_source_of(name)):
        origin = resolve_name(origin, sys.modules[name].__package__) if origin else ""
        for each in re.findall(r"(?:^|[,(])\s*([\w.]+)", names):
            whole = f"{origin}.{each}".lstrip(".")
            imported.append(whole if whole in sys.modules else origin)
    return [
        each for each in imported if each.partition(".")[0] == name.partition(".")[0] and each != __name__
    ]
