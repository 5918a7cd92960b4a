"""The steering that calls a compiled rule of the user's own, one fish at a time."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any

import numba
from numba.core import types
from numba.extending import overload

from migrata.migration.engine.catalogue import MEMORY, Catalogue
from migrata.migration.engine.kernels import KERNEL
from migrata.migration.engine.steering import Steering, swim_along
from migrata.migration.engine.tile import TILE, block, single
from migrata.migration.engine.vectors.lanes import LANES, Pointer
from migrata.migration.engine.vectors.views import View, viewer
from migrata.migration.world import World

LIFE = ("preferred_depth", "rise", "length", "mortality", "settles", "dies")
_serial = count()


def by_rule(
    compile_for: Callable[[tuple[View, ...]], Any], world: World, parameters: Sequence[str], asker: str
) -> Steering:
    """`compile_for` compiles the rule for its senses, parameters, memory and animal, of these types."""
    catalogue = Catalogue(world)
    tables = {
        "senses": {name: catalogue.row(quantity.name) for name, quantity in catalogue.senses.items()},
        "parameters": {name: index for index, name in enumerate(parameters)},
        "memory": {name: catalogue.row(MEMORY + name) for name in world.scenario.behaviour.memory},
        "animal": {name: catalogue.row(name) for name in LIFE},
    }
    views = tuple(_view(label, rows) for label, rows in tables.items())
    function = _kernel(compile_for(views), views, len(parameters))
    senses = frozenset(views[0].asked)
    life = frozenset(views[3].asked)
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


def _kernel(compiled: Any, views: tuple[View, ...], gene_count: int) -> Any:
    taken = compiled.py_func.__code__.co_argcount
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
