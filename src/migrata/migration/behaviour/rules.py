"""A behaviour of the user's own: a plain Python function, compiled into the engine."""

import inspect
import linecache
import math
import re
import runpy
import types as python_types
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numba
from numba.core import errors, types
from numba.extending import overload

from migrata.core.errors import InputError, suggestion
from migrata.core.inputs import note_reading
from migrata.migration.engine import MEMORY, Catalogue
from migrata.migration.engine.kernels import KERNEL
from migrata.migration.engine.steering import Steering, swim_along
from migrata.migration.engine.tile import TILE, block, single
from migrata.migration.engine.vectors.lanes import LANES, Pointer
from migrata.migration.engine.vectors.views import View, viewer
from migrata.migration.world import World

Rule = Callable[..., float | tuple[float, float]]
"""`rule(senses, parameters, memory)` gives a bearing in degrees, or a bearing and an effort from 0 to 1.

With a fourth argument, `animal`, it can also set any of LIFE.
"""
LIFE = ("preferred_depth", "rise", "length", "mortality", "settles", "dies")

_RETURNS = "must always return a bearing, or always a pair (bearing, effort)"
_RANDOM = "Use senses.random (0 to 1) or senses.random_normal, which the seed fixes for each fish and step"
_jit = numba.njit(error_model="numpy", boundscheck=True, forceinline=True, no_cpython_wrapper=True)
_serial = count()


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
    catalogue = Catalogue(world)
    tables = {
        "senses": {name: catalogue.row(quantity.name) for name, quantity in catalogue.senses.items()},
        "parameters": {name: index for index, name in enumerate(parameters)},
        "memory": {name: catalogue.row(MEMORY + name) for name in world.scenario.behaviour.memory},
        "animal": {name: catalogue.row(name) for name in LIFE},
    }
    views = tuple(_view(label, rows) for label, rows in tables.items())
    function = _compile(rule, views, len(parameters))
    senses, life, asker = (
        frozenset(views[0].asked),
        frozenset(views[3].asked),
        f"The behaviour {rule.__name__}",
    )
    catalogue.check_senses(senses, asker)
    catalogue.check(life, asker)
    return Steering(function, senses, sets=life, counts_steps=bool(views[2].asked) or "length" in life)


def _view(label: str, rows: Mapping[str, int]) -> View:
    floats = {name: (row, False) for name, row in rows.items()}
    stride, writable = LANES if label == "parameters" else TILE, label in ("memory", "animal")
    return View(f"{label} #{next(_serial)}", floats, stride, numbered=False, writable=writable)


def _choice(returned: Any) -> Any:
    """A bearing and an effort, from either form that a rule may return."""


@overload(_choice)
def _compile_choice(returned):  # type: ignore[no-untyped-def]
    if isinstance(returned, types.BaseTuple):
        return lambda returned: (returned[0] * 1.0, returned[1] * 1.0)
    return lambda returned: (returned * 1.0, 1.0)


def _compile(rule: Rule, views: tuple[View, ...], gene_count: int) -> Any:
    taken = rule.__code__.co_argcount
    compiled = _checked(rule, views[:taken])
    senses_of, parameters_of, memory_of, animal_of = map(viewer, views)

    @numba.njit(error_model="numpy", no_cpython_wrapper=True)
    def choose(tile: Pointer, genome: Pointer, fish_count: int) -> None:
        for at in range(0, fish_count, LANES):
            for lane in range(min(LANES, fish_count - at)):
                own, fish = parameters_of(genome, at * gene_count + lane), single(tile, at + lane)
                given = (
                    senses_of(tile, at + lane),
                    own,
                    memory_of(tile, at + lane),
                    animal_of(tile, at + lane),
                )
                fish.bearing, fish.effort = _choice(compiled(*given[:taken]))

    def steer(tile: Pointer, genome: Pointer, fish_count: int, step: int, constants: Pointer) -> None:
        try:
            choose(tile, genome, fish_count)
        except Exception:  # a C function cannot raise; the step reports the missing bearing
            for at in range(0, fish_count, LANES):
                block(tile, at).bearing = math.nan
        for at in range(0, fish_count, LANES):
            swim_along(block(tile, at))

    return numba.cfunc(KERNEL, error_model="numpy")(steer)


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
    code, compiled = rule.__code__, _with_helpers(rule, {})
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
            declare = f" Each is declared under behaviour.{view.name.split()[0]}." * (
                table in ("parameter", "memory")
            )
            return f"{where}: there is no {table} '{name}'. {cure}{declare}"
    if re.search(r"Generator|default_rng|RandomState|\brandom\b", message):
        return f"{where}: a behaviour cannot draw its own random numbers. {_RANDOM}."
    if "unify return type" in message:
        return f"{where}: {rule.__name__} {_RETURNS}."
    reasons = [text for text in message.splitlines() if text.strip() and not text.startswith("Failed in")]
    allowed = "A behaviour may use numbers, if, for, math and functions of its own."
    return f"{where} cannot be compiled: {reasons[0].strip().rstrip('.:')}. {allowed}"
