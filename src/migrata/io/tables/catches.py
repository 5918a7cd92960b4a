"""Catches, divided by the effort that they took wherever a table gives it."""

import re
from typing import NamedTuple

import numpy as np

from migrata.core.errors import InputError
from migrata.io.tables import roles
from migrata.io.tables.names import name_words
from migrata.io.tables.table import Table

_PER_EFFORT = (
    r"\b(?:dens\w*|conc\w*|[cnw]pu[ea]|nasc|sa|per|share|proportion|percent|freq\w*)\b|m[23]\b|m [23]$"
)
_CAUGHT = r"\b(?:counts?|catch|caught|n|no|number|individuals)\b"


class Catches(NamedTuple):
    """`per_effort` is false where the values are all that was caught, with no effort to divide them by.

    `per_area` is true for a density that is stated per square metre, and so sums up a whole layer.
    """

    values: np.ndarray
    per_effort: bool
    per_area: bool = False


def read_catches(table: Table, name: str) -> Catches:
    """A column of catches, as they would have been at the table's mean effort.

    One whose name or unit says that it is a density stays as it is.
    """
    values = table.numbers(name, unit="count")
    heading = f"{name} {table.units.get(name, '')}".replace("/", " per ")
    told = roles.EFFORT.key in table.chosen
    if not told and re.search(_PER_EFFORT, name_words(heading)):
        return Catches(values, True, bool(re.search(r"m ?2$", name_words(heading))))
    raw = bool(re.search(_CAUGHT, name_words(name))) or not (values % 1 > 0).any()
    column = table.column(roles.EFFORT)
    if column is None:
        return Catches(values, not raw)
    effort = table.numbers(column)
    if not (told or raw) and np.nanmax(effort) > np.nanmin(effort):
        raise InputError(
            f"'{name}' may have been divided by '{column}' already. If it has not, add "
            f"{table.naming(roles.EFFORT, column)}. If it has, add {table.hint('ignore', [column])}.",
            table.source,
        )
    table.refuse(~(effort > 0) & ~np.isnan(values), column, "must be above zero, to divide the catch by.")
    table.note(f"catches are divided by '{column}'", f"'{name}'")
    return Catches(values / effort * np.nanmean(effort), True)
