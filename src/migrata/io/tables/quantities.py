"""Units as tables state them, and values converted from them."""

import re

import numpy as np
import pandas as pd

from migrata.core import units
from migrata.core.errors import InputError
from migrata.io.tables.cells import Cells
from migrata.io.tables.names import split_name, split_unit

_MULTIPLES = {
    r"(?i)thousand|(?:^|[^\d,. ]|[^\d,.] )(?:1[, ]?000|10\^3|1e3|k)s?\s*$": 1_000,
    r"(?i)million|(?:1[, ]?000[, ]?000|10\^6|1e6)\s*$": 1_000_000,
}


def converted(table: Cells, name: str, values: np.ndarray, target: str | None) -> np.ndarray:
    """Values in `target` or, without one, all in the commonest unit of their own column of units."""
    stated = _stated(table, name, target)
    if column := _unit_column(table, name, target, bool(stated)):
        texts = table.present(table.require(column)).fillna(stated or target or "")
        target = target or texts.mode().iloc[0]
        parts = [(text, (texts == text).to_numpy()) for text in texts[~np.isnan(values)].unique()]
    else:
        parts = [(stated, np.ones(len(values), bool))] if target and stated else []
    for unit, rows in parts:
        if unit != target:
            reason = f"is in '{unit}', which does not convert to {target}. Convert it."
            table.refuse(rows & (not converts(unit, target)), name, reason)
            before = values
            values = np.where(rows, _convert(values, unit, target), values)
            if not np.array_equal(before, values, equal_nan=True):
                table.note(f"converted from {unit} to {target}", f"'{name}'")
    return values


def _stated(table: Cells, name: str, target: str | None) -> str:
    """The unit in the row of units or in the name, which must agree."""
    named = in_name(name, target)
    beneath = table.units.get(name, "")
    if named and beneath and converts(named, target) and converts(beneath, target):
        one, other = (_convert(np.ones(1), unit, target) for unit in (named, beneath))
        if one != other:
            raise InputError(
                f"the row of units has '{name}' in {beneath}. Correct one of them.", table.source
            )
    return beneath or named


def multiplied(table: Cells, name: str, counts: np.ndarray) -> np.ndarray:
    """Counts in ones, where the table states them in thousands or millions."""
    column = table.find(f"{name} unit", f"{name} units", "unit", "units")
    stated = pd.Series([table.units.get(name) or split_name(name)[1]])
    for pattern, factor in _MULTIPLES.items():
        rows = stated.str.contains(pattern).to_numpy()
        if column and table.cells[column].str.contains(pattern).any():
            rows = rows | table.cells[table.require(column)].str.contains(pattern).to_numpy()
        if rows.any():
            counts = np.where(rows, np.round(counts * factor, 6), counts)
            table.note(f"multiplied by {factor:,}, as the unit says", f"'{name}'")
    return counts


def _unit_column(table: Cells, name: str, target: str | None, stated: bool) -> str | None:
    """The column's own, such as `depth_unit`, or else one called `unit` whose units suit it."""
    own = table.find(
        *(f"{start} {word}" for start in (name, split_unit(name)[0]) for word in ("unit", "units"))
    )
    shared = table.find("unit", "units") if target and not stated else None
    if own or not shared:
        return own
    suits = any(converts(text, target) for text in table.present(shared).dropna().unique()[:20])
    return shared if suits else None


def _convert(values: np.ndarray, unit: str, target: str | None) -> np.ndarray:
    scale, offset = units.conversion(unit, target or "")
    return values * scale + offset


def converts(unit: str, target: str | None) -> bool:
    """Whether `_convert` can do it."""
    try:
        return unit == target or _convert(np.ones(1), unit, target) is not None
    except InputError:
        return False


def in_name(name: str, target: str | None) -> str:
    """The unit in a column's name. A last word is one only if it converts: `depth_min` is not in minutes."""
    bracketed, last = split_name(name)[1], split_unit(name)[1]
    if target == "degC" and not last:
        last = re.split(r"[\s_.]", name)[-1]
    return bracketed or (last if target and last and converts(last, target) else "")


def stem(name: str, target: str | None) -> str:
    """A column's name without what it adds in brackets, or a last word that converts to `target`."""
    if split_name(name)[1]:
        return split_name(name)[0]
    return re.sub(r"[ _]in[ _]$", "", name.removesuffix(in_name(name, target)))
