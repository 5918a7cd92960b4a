"""Numbers with a decimal point or a decimal comma, and with or without marks between thousands."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from migrata.errors import InputError

if TYPE_CHECKING:
    from migrata.tables.table import Table

_SPELLINGS = {
    ".": r"[-+]?(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:[, '][0-9]{3})+)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?",
    ",": r"[-+]?(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:[. '][0-9]{3})+)(?:,[0-9]*)?|,[0-9]+)(?:[eE][-+]?[0-9]+)?",
}


def parse_numbers(column: pd.Series, table: "Table") -> np.ndarray:
    """Floats from a column of text in which missing cells are NA."""
    text = column.str.replace("−", "-").str.replace("[\u00a0\u202f]", " ", regex=True)
    fits = {mark: text.str.fullmatch(pattern) | text.isna() for mark, pattern in _SPELLINGS.items()}
    mark = max(fits, key=lambda mark: fits[mark].sum())
    if not fits[mark].all():
        line = fits[mark].idxmin()
        raise InputError(
            f"{table.source}, line {line}: '{column[line]}' in column '{column.name}' is not a number "
            "like the others there. Correct it, or leave the cell empty."
        )
    marked = text.str.contains("[.,]", na=False)
    if all(fit.all() for fit in fits.values()) and marked.any():
        mark = _decimal_mark(table, text[marked])
    digits = text.str.replace("[, ']" if mark == "." else "[. ']", "", regex=True).str.replace(",", ".")
    values = digits.astype(float).to_numpy(copy=True)
    if np.isinf(values).any():
        raise InputError(f"{table.place(int(np.isinf(values).argmax()))}: '{column.name}' is too large.")
    return values


def _decimal_mark(table: "Table", doubtful: pd.Series) -> str:
    """Settle values such as 1,234 by how the rest of the table writes its fractions."""
    cells = table.cells.head(2000).stack()
    point, comma = (cells.str.fullmatch(pattern) for pattern in _SPELLINGS.values())
    has_points, has_commas = (point & ~comma).any(), (comma & ~point).any()
    if has_points != has_commas:
        return "." if has_points else ","
    if table.separator != ";" and not has_commas and not doubtful.str.contains(",").any():
        return "."
    raise InputError(
        f"{table.source}, line {doubtful.index[0]}: '{doubtful.iloc[0]}' in column '{doubtful.name}' could "
        "have a decimal mark or a thousands mark. Save the table with commas between cells, decimal points "
        "and no thousands marks."
    )
