"""What a process declares. Rows, outcomes, output columns, units and checks all derive from this."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from migrata.migration.world import World

SWIMMING, ARRIVED, LEFT_DOMAIN, STRANDED, OUT_OF_TIME, DIED, CROSSED = range(7)
NO_HEADING, AT_HOLE, AT_UNSURE_RIM = range(7, 10)
"""Fates that are no result, and stop the run."""


@dataclass(frozen=True)
class Quantity:
    """A number that every fish has: one row of a tile."""

    name: str
    unit: str = ""  # as CF spells it
    meaning: str = ""
    sensed: bool = False  # rules, networks and `output.senses` can have it
    kept: bool = False  # it lasts from one step to the next
    start: float = 0.0  # at release
    local: bool = False  # it is in one domain's terms, and so starts afresh in another
    integer: bool = False
    summed: bool = False  # a second row carries its rounding error
    outcome: bool = False  # `Engine.swim` gives its last value
    column: str = ""  # the name of that value in fish.csv
    recorded: bool = False  # trajectories hold it, if the scenario turns its process on
    usual: tuple[float, float] | None = None  # its range, where that is the same in every sea
    standard_name: str = ""


def sense(name: str, unit: str, meaning: str, **more: Any) -> Quantity:
    """Something that a fish feels anew at each step."""
    return Quantity(name, unit, meaning, sensed=True, **more)


def state(name: str, unit: str = "", meaning: str = "", **more: Any) -> Quantity:
    """Something that a fish carries with it."""
    return Quantity(name, unit, meaning, kept=True, **more)


def total(name: str, unit: str, meaning: str, **more: Any) -> Quantity:
    """A sum over a fish's life."""
    return state(name, unit, meaning, summed=True, outcome=True, **more)


def working(*names: str, integer: bool = False) -> list[Quantity]:
    """Rows that pass values between the kernels of one step."""
    return [Quantity(name, integer=integer) for name in names]


@dataclass(frozen=True, eq=False)
class Process:
    """Part of a step. A run has it if the scenario turns it on, or if anything needs one of its quantities.

    Attributes:
        plan: Adds its kernels to a `Step`.
        needs: Quantities of other processes, which come first.
        fields: What it needs of the ocean.
        when: Whether a world turns it on.
        lacks: What a world lacks for it, with the cure; or nothing.
        together: Whether its animals depend on each other, so that all must swim in one batch.
    """

    plan: Callable[[Any], None]
    quantities: tuple[Quantity, ...]
    needs: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    when: Callable[[World], object] = lambda world: False
    lacks: Callable[[World], str] = lambda world: ""
    together: bool = False


PROCESSES: list[Process] = []
FAMILIES: list[Callable[[World], Iterable[Process]]] = []
ROWS: dict[str, tuple[int, bool]] = {}
"""The row of each quantity that kernels can name, and whether it is an integer."""


def number_rows(quantities: Iterable[Quantity], rows: dict[str, tuple[int, bool]] = ROWS) -> None:
    for quantity in quantities:
        for name in (quantity.name, *[f"{quantity.name}_error"] * quantity.summed):
            if name in rows:
                raise ValueError(f"'{name}' is declared twice")
            rows[name] = len(rows), quantity.integer


def declare(process: Process) -> Process:
    number_rows(process.quantities)
    PROCESSES.append(process)
    return process


def process(*quantities: Quantity, **declared: Any) -> Callable[[Callable[[Any], None]], Process]:
    """Declare a process, as a decorator of its `plan`."""
    return lambda plan: declare(Process(plan, quantities, **declared))


def family(members: Callable[[World], Iterable[Process]]) -> Callable[[World], Iterable[Process]]:
    """Declare processes whose quantities the user names, such as extra fields."""
    FAMILIES.append(members)
    return members
