"""A behaviour of the user's own: a plain Python function, compiled into the engine."""

import inspect
import linecache
import re
import runpy
import types as python_types
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numba
from numba.core import errors, types

from migrata.core.errors import InputError, suggestion
from migrata.core.inputs import note_reading
from migrata.migration.engine import Steering, by_rule
from migrata.migration.engine.toolkit import View
from migrata.migration.world import World

Rule = Callable[..., float | tuple[float, float]]
"""`rule(senses, parameters, memory)` gives a bearing in degrees, or a bearing and an effort from 0 to 1.

With a fourth argument, `animal`, it can also set the animal's depth, length, mortality or fate.
"""

_RETURNS = "must always return a bearing, or always a pair (bearing, effort)"
_RANDOM = "Use senses.random (0 to 1) or senses.random_normal, which the seed fixes for each fish and step"
_jit = numba.njit(error_model="numpy", boundscheck=True, forceinline=True, no_cpython_wrapper=True)


def load_rule(path: Path | None, name: str | None) -> Rule:
    """Run a Python file, and take the named function from it, or else its only one."""
    if path is None:
        raise InputError('A custom behaviour needs its Python file. Add behaviour.file = "rule.py".')
    if not path.is_file():
        raise InputError(f"behaviour.file: {path} does not exist. Check the path.")
    note_reading(path)
    try:
        names = runpy.run_path(str(path), run_name=path.stem)
    except Exception as error:  # the user's own code, which may fail in any way
        frames = [frame for frame in inspect.trace() if frame.filename == str(path)]
        place = f", line {frames[-1].lineno}" if frames else ""
        raise InputError(f"{path}{place}: {type(error).__name__}: {error}") from None
    own = {
        key: value
        for key, value in names.items()
        if inspect.isfunction(value) and value.__module__ == path.stem
    }
    if name is None and len(own) == 1:
        return next(iter(own.values()))
    if name not in own:
        problem = (
            f"has no function '{name}'"
            if name
            else "must hold one function, or behaviour.function must name one"
        )
        raise InputError(f"{path} {problem}. {suggestion(name or '', own) if own else ''}")
    return own[name]


def compile_rule(rule: Rule, world: World, parameters: Sequence[str]) -> Steering:
    """The rule as the engine runs it. Its genes are the `parameters`."""
    if not inspect.isfunction(rule) or rule.__code__.co_argcount not in (3, 4):
        raise InputError(
            "A behaviour must be a plain function of three arguments: (senses, parameters, memory). "
            "A fourth, animal, lets it change the animal's life."
        )
    return by_rule(partial(_checked, rule), world, parameters, f"The behaviour {rule.__name__}")


def _with_helpers(function: Any, done: dict[Any, Any]) -> Any:
    """Compile a function together with the plain functions of its own module that it calls."""
    if function not in done:
        names = dict(function.__globals__)
        copy = python_types.FunctionType(
            function.__code__, names, None, function.__defaults__, function.__closure__
        )
        copy.__module__ = __name__  # or Numba would import the user's file by name, and so run it again
        done[function] = _jit(copy)
        for name in function.__code__.co_names:
            if inspect.isfunction(names.get(name)) and names[name].__module__ == function.__module__:
                names[name] = _with_helpers(names[name], done)
    return done[function]


def _checked(rule: Rule, views: tuple[View, ...]) -> Any:
    """Compile the rule, and turn whatever goes wrong into one readable message."""
    code = rule.__code__
    views = views[: code.co_argcount]
    compiled = _with_helpers(rule, {})
    where = f"{code.co_filename}, line {code.co_firstlineno}: {rule.__name__}"
    try:
        compiled.compile(views)
    except (errors.NumbaError, errors.UnsupportedBytecodeError) as error:
        raise InputError(_explain(rule, views, str(error))) from None
    if re.search(r"numba_get_\w+_random_state", compiled.inspect_llvm(views)):
        raise InputError(f"{where} draws its own random numbers, so no run could be repeated. {_RANDOM}.")
    returned = compiled.nopython_signatures[0].return_type
    parts = list(returned) if isinstance(returned, types.BaseTuple) and len(returned) == 2 else [returned]
    if not all(isinstance(part, types.Integer | types.Float) for part in parts):
        raise InputError(f"{where} {_RETURNS}. Check that every branch ends in a return.")
    return compiled


def _explain(rule: Rule, views: tuple[View, ...], message: str) -> str:
    message = re.sub(r"\x1b\[[\d;]*m", "", message)
    file = rule.__code__.co_filename
    found = re.search(r'File ".*?", line (\d+)', message) or re.search(
        rf"{re.escape(file)} \((\d+)\)", message
    )
    line = int(found[1]) if found else rule.__code__.co_firstlineno
    source = linecache.getline(file, line).strip()
    where = f"{file}, line {line}" + (f" ({source})" if source else "")
    for view, table in zip(views, ("sense", "parameter", "memory", "trait of the animal"), strict=False):
        for name in sorted(view.asked - set(view.rows)):
            cure = suggestion(name, view.rows) if view.rows else ""
            declare = (
                f" Each is declared under behaviour.{view.name.split()[0]}."
                if table in ("parameter", "memory")
                else ""
            )
            return f"{where}: there is no {table} '{name}'. {cure}{declare}"
    if re.search(r"Generator|default_rng|RandomState|\brandom\b", message):
        return f"{where}: a behaviour cannot draw its own random numbers. {_RANDOM}."
    if "unify return type" in message:
        return f"{where}: {rule.__name__} {_RETURNS}."
    reasons = [text for text in message.splitlines() if text.strip() and not text.startswith("Failed in")]
    allowed = "A behaviour may use numbers, if, for, math and functions of its own."
    return f"{where} cannot be compiled: {reasons[0].strip().rstrip('.:')}. {allowed}"
