"""Numbers with a decimal point or a decimal comma, and the codes that stand for missing ones."""

import numpy as np
import pandas as pd
import pyarrow as pa

from migrata.core.errors import InputError
from migrata.io.tables.cells import Cells

_SPELLINGS = {
    ".": r"[-+]?(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:[, '][0-9]{3})+)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?",
    ",": r"[-+]?(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:[. '][0-9]{3})+)(?:,[0-9]*)?|,[0-9]+)(?:[eE][-+]?[0-9]+)?",
}
_SURE_CODES = (-999, -999.9, -999.99, -999.999, -9999, -9999.9, -9999.99, -99999, -999999, -32767, -32768)
_LIKELY_CODES = (-99, -99.9, -99.99, 999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999, 1e20, 1e35)
_FEWEST_OTHERS = 3
# A code is taken for a value where the others reach this share of the way to it.
_SURE_REACH = 0.9
_LIKELY_REACH = 0.2


def read(table: Cells, name: str, allow_missing: bool, positive_codes: bool) -> np.ndarray:
    """A column as floats, with NaN for a blank."""
    way_out = "leave the cell empty" if allow_missing else "remove the row"
    values = _plain(table.cells[name])
    values = _plain(table.present(name)) if values is None else values
    if values is None or not (name in table.stored_numbers or _points_are_decimal(table, name)):
        values = _spelt(table, table.present(name), way_out)
    if not np.isfinite(values).all():
        table.refuse(np.isinf(values), name, "is too large.")
        table.check_filled(name, np.isnan(values) & (not allow_missing))
    if (code := _missing_code(values, positive_codes)) is not None:
        typed = table.hint("missing", [table.cells[name].iloc[(values == code).argmax()]])
        cure = f"Correct it, {way_out}, or add {typed}." if allow_missing else f"Correct it, or {way_out}."
        table.refuse(values == code, name, f"looks like a code for a missing value. {cure}")
    return values


def _plain(column: pd.Series) -> np.ndarray | None:
    """The quick way, if every cell is written as a program would write it."""
    try:
        pa.array(column.head(100)).cast(pa.float64())  # fail before the long work
        return np.require(pa.array(column).cast(pa.float64()).to_numpy(zero_copy_only=False), None, "W")
    except pa.ArrowInvalid:
        return None


def _points_are_decimal(table: Cells, name: str) -> bool:
    column = table.cells[name]
    return (
        _settles(column, ".")
        or not column.str.contains(".", regex=False).any()
        or "." in _decimal_marks(table)
    )


def _settles(column: pd.Series, mark: str) -> bool:
    """Whether the first cells show this mark where it cannot be between thousands."""
    return bool(column.head(100).str.contains(rf"[{mark}](?:\d\d?|\d{{4,}})$|^-?0[{mark}]").any())


def _spelt(table: Cells, column: pd.Series, way_out: str) -> np.ndarray:
    """Floats from text in which missing cells are NA."""
    source = table.source
    only_commas = _settles(column, ",") and not column.str.contains(".", regex=False).any()
    if only_commas and (values := _plain(column.str.replace(",", "."))) is not None:
        return values
    text = column.str.replace("−", "-").str.replace("[\u00a0\u202f]", " ", regex=True)
    fits = {mark: text.str.fullmatch(pattern) | text.isna() for mark, pattern in _SPELLINGS.items()}
    mark = max(fits, key=lambda mark: fits[mark].sum())
    cure = f"Correct it, or {way_out}."
    table.refuse(~fits[mark], str(column.name), f"is not a number like the others there. {cure}")
    marked = text[text.str.contains("[.,]", na=False)]
    if len(marked) and all(fit.all() for fit in fits.values()):
        with_comma = marked.str.contains(",")
        if with_comma.any() and not with_comma.all():
            raise _ambiguous(source, marked)
        mark = _settled(marked, source, _decimal_marks(table), "," if with_comma.any() else ".")
    else:
        # One slip of the finger, 1,234 among 0.987, must not come out a thousand times too large.
        grouped = marked[marked.str.contains("," if mark == "." else ".", regex=False)]
        if len(grouped) and not grouped.str.contains("[.,].*[.,]").any():
            raise _ambiguous(source, grouped)
    digits = text.str.replace("[, ']" if mark == "." else "[. ']", "", regex=True).str.replace(",", ".")
    return digits.astype(float).to_numpy(copy=True)


def _decimal_marks(table: Cells) -> str:
    """How the rest of a table settles 1.234 and 1,234: "." or "," for each mark that is decimal, and "t"
    if a comma is between thousands."""
    if table.usage.decimal_marks is not None:
        return table.usage.decimal_marks
    head = table.cells.head(1 + 20_000 // len(table.columns))
    separator = table.separator
    sample = pd.Series(head.to_numpy().ravel(), dtype="str")
    point, comma = (sample.str.fullmatch(pattern) for pattern in _SPELLINGS.values())
    has_points, has_commas = bool((point & ~comma).any()), bool((comma & ~point).any())
    # Points are never taken for thousands marks here: coordinates get pasted into any table.
    points_fit = has_points and not has_commas if separator == ";" else has_points or not has_commas
    thousands = has_points and not has_commas and separator == ","
    table.usage.decimal_marks = (
        ("." if points_fit else "")
        + ("," if has_commas and not has_points else "")
        + ("t" if thousands else "")
    )
    return table.usage.decimal_marks


def _settled(doubtful: pd.Series, source: str, marks: str, mark: str) -> str:
    if mark in marks:
        return mark
    if mark == "," and "t" in marks:
        return "."
    raise _ambiguous(source, doubtful)


def _ambiguous(source: str, doubtful: pd.Series) -> InputError:
    return InputError(
        f"{source}, line {doubtful.index[0]}: '{doubtful.iloc[0]}' in column '{doubtful.name}' could "
        "have a decimal mark or a thousands mark. Save the table with commas between cells, decimal points "
        "and no thousands marks."
    )


def _missing_code(values: np.ndarray, positive: bool) -> float | None:
    """A code such as -999 among the values, unless the other values reach as far.

    Codes such as 9999 count only if `positive`.
    """
    ends = (np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0) * positive)
    for code in (end for end in ends if end in _SURE_CODES + _LIKELY_CODES or 9.96e36 < abs(end) < 9.98e36):
        others = values[(values != code) & ~np.isnan(values) & ~np.isin(values, _SURE_CODES)]
        reach = (others / code).max(initial=0)
        if (
            reach < _SURE_REACH
            if code in _SURE_CODES
            else reach < _LIKELY_REACH and len(others) >= _FEWEST_OTHERS
        ):
            return code
    return None
