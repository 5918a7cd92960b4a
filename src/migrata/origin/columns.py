"""Columns of a laboratory's table: groups, cohorts, and values under a detection limit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from migrata.core.errors import counted, listing
from migrata.io.repeats import Repeats, core_rows, one_value_each
from migrata.io.tables import Role, Table, label_key, roles
from migrata.stats.outliers import wild_residuals

SITE = Role("site", "the site", "site site_id")
COHORT = Role("cohort", "the year class", "cohort year_class")
# In assignR's tables, `Source_quality` says how the origin is known, and rules no row out.
FLAG = replace(roles.FLAG, resembles=rf"^(?!source quality).*(?:{roles.FLAG.resembles})")
_NO_COHORT = ("na", "n/a", "#n/a", "nan", "null", "-", "?", "unknown")


def in_order(labels: Sequence[str] | np.ndarray) -> list[str]:
    """The distinct labels, numbers first and by value. Blanks are left out."""
    distinct = {str(label) for label in labels if label}
    return sorted(
        distinct, key=lambda text: (0, int(text), "") if text.isdecimal() else (1, 0, text.casefold())
    )


def codes_of(labels: Sequence[str] | np.ndarray, names: Sequence[str]) -> np.ndarray:
    """The position of each label among `names`, however it is spelt, or -1."""
    places = {label_key(name): place for place, name in enumerate(names)}
    codes, distinct = pd.factorize(np.asarray(labels, object))
    return np.array([places.get(label_key(label), -1) for label in distinct], int)[codes]


def read_labels(table: Table, column: str) -> np.ndarray:
    """A column of labels, each in its commonest spelling. A blank is an empty string."""
    return np.asarray(table.labels(column), object)


def read_cohorts(table: Table, column: str | None) -> np.ndarray:
    """Cohort labels, with an empty string where there is none."""
    if column is None:
        return np.full(len(table), "", object)
    name = table.require(column)
    # A spreadsheet may format a year as a number, with a mark between the thousands.
    years = table.cells[name].str.replace("^(1|2)[,.' \u00a0\u202f]([09][0-9]{2})$", r"\1\2", regex=True)
    return read_labels(table.with_text(name, years.mask(years.str.lower().isin(_NO_COHORT), "")), name)


def one_row_each(
    table: Table, values: np.ndarray, repeats: Repeats, spots: str | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A mask of the row that stands for each animal, the animals' values, and their names or else lines."""
    spots = spots or core_rows(table, repeats)  # which was laid down at the natal site
    rows = repeats.first
    values = one_value_each(table, values, repeats, spots, "spots")
    if rows.all() and "=" in (spots or ""):  # nothing ties the other spots to an animal
        rows = np.isfinite(values).any(axis=1)
        values = values[rows]
    lines = np.array([f"line {line}" for line in table.lines[rows]], object)
    return rows, values, np.where(repeats.names[rows] == "", lines, repeats.names[rows])


def read_tracers(table: Table, columns: Sequence[str]) -> np.ndarray:
    """Values as (row, tracer), with NaN for a blank. `<0.01` is read as half of that limit."""
    return np.column_stack([_tracer(table, table.require(column)) for column in columns])


def _tracer(table: Table, column: str) -> np.ndarray:
    text = table.cells[column].str.replace(r"^(?:<=?|≤)\s*([-−\d.,])", r"\1", regex=True)
    censored = (text != table.cells[column]).to_numpy()
    values = table.with_text(column, text).numbers(column)
    table.refuse(
        censored & (values <= 0), column, "is not a detection limit, which is above zero. Correct it."
    )
    if censored.any():
        where = f"{counted(censored.sum(), 'value')} of '{column}' (line {listing(table.lines[censored], 3)})"
        table.note("half of the detection limit stands in for", where)
    return np.where(censored, values / 2, values)


def refuse_wild(table: Table, column: str, residuals: np.ndarray) -> None:
    """Stop at a value that lies so far from what is expected that it would spoil the fit."""
    wild = wild_residuals(residuals)
    if wild.any():
        others = f" Others are as far off (line {listing(table.lines[wild][1:])})." if wild.sum() > 1 else ""
        table.refuse(
            wild,
            table.require(column),
            f"is {abs(residuals[wild][0]):.3g} from what the other rows lead one to expect, and they scatter "
            f"by only {residuals[~wild].std():.2g}.{others} Check its sign, its decimal mark and the rest of "
            f"its row. Correct it, empty the cell, or add {table.hint('keep_outliers', True)}.",
        )


def spot_column(spots: str | None) -> str | None:
    """The column in a choice of rows such as "zone=core"."""
    return spots.partition("=")[0] if spots and "=" in spots else None
