"""Where the table lies in a grid of cells: under any title, and without units, totals or footnotes."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from migrata.core.errors import InputError
from migrata.io.tables.names import UNIT

HEAD_ROWS = 200
MAX_CELLS = 100_000_000
MAX_COLUMNS = 20_000
_ROWS_AT_ONCE = 20_000

Row = tuple[int, list[str]]  # with the line on which it starts

_VALUE = r"[-+−]?[.,]?\d[\d.,:/\s+TZ-]*(?:[eE][-+]?\d+)?|NA|N/A|n/a|NaN|nan"
_UNIT = (
    rf"[(\[].*[)\]]|-*|{UNIT}|[CFK]|UTC|GMT|(?:UTC|GMT)[-+][\d:]+|[A-Z]{{1,2}}[SDE]T|(?i:local|units?:?"
    r"|[dmy]{2,4}[-/.][dmy]{2,4}[-/.][dmy]{2,4}.*|hh:mm.*)"
)
_TOTAL = r"(?i:(?:grand )?totals?|mean|average):?|Sum:?"
_STATISTIC = rf"{_TOTAL}|(?i:sum|median|s[de]|st\.? ?dev|min|max|n|count):?"
_FOOTNOTE = r"```|#|\*|(?i:notes?|source)\b"


def check_shape(path: Path, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{path} is over the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. Split it."
        )


def grid_of(path: Path, rows: Iterable[Row], rest: pd.DataFrame | None = None) -> pd.DataFrame:
    """Stripped text without empty rows, indexed by line. `rest` follows the rows."""
    filled = ((line, row) for line, row in rows if "".join(row).strip())
    parts = []
    height = 0
    width = 0 if rest is None else rest.shape[1]
    while chunk := dict(islice(filled, _ROWS_AT_ONCE)):  # a few at a time, since Python strings are bulky
        height = height + len(chunk)
        width = max(width, *map(len, chunk.values()))
        check_shape(path, height, width)
        padded = [row + [""] * (width - len(row)) for row in chunk.values()]
        parts.append(pd.DataFrame(padded, index=list(chunk), dtype="str"))
    if height < 2 and rest is None:
        raise InputError(f"{path} needs a header and at least one row.")
    parts = [part.reindex(columns=range(width), fill_value="") for part in (*parts, rest) if part is not None]
    whole = pd.concat(parts)
    grid = pd.DataFrame({place: _stripped(cells) for place, cells in whole.items()}, copy=False)
    filled_rows = np.zeros(len(grid), bool)
    for _, cells in grid.items():
        filled_rows |= (cells != "").to_numpy()
        if filled_rows.all():
            return grid
    return grid[filled_rows]


def _stripped(cells: pd.Series) -> pd.Series:
    """Stripping copies the text, so look first for any byte that could be part of a space."""
    cells = cells.astype("str")
    texts = (
        np.frombuffer(chunk.buffers()[2] or b"", np.int8)
        for chunk in pa.chunked_array(pa.array(cells)).chunks
    )
    return cells.str.strip() if any(text.min(initial=127) <= ord(" ") for text in texts) else cells


def header_position(grid: pd.DataFrame) -> int:
    """Which row names the columns. `grid` has no empty rows, and is indexed by line."""
    head = grid.head(HEAD_ROWS)
    filled = head.ne("").to_numpy()
    values = _matches(head, _VALUE)
    lower = slice(len(head) // 2, None)
    usual = filled[lower].mean(axis=0) >= 0.5
    numeric = usual & (values[lower].sum(axis=0) > filled[lower].sum(axis=0) / 2)
    covered = filled[:, usual].sum(axis=1)
    wide = covered >= usual.sum() / 2 if numeric.any() and usual.sum() > 3 else covered > usual.sum() / 2
    after_gap = np.diff(head.index, prepend=head.index[0]) > 1
    first_wide = int(wide.argmax())
    if numeric.any():
        is_data = (covered >= max(usual.sum() - 1, min(usual.sum(), 2))) & values[:, numeric].any(axis=1)
        is_data &= values[:, numeric].mean(axis=1) >= 0.5
        is_data[: first_wide + 1] = False
        end = int(is_data.argmax()) if is_data.any() else first_wide + 1
    else:
        end = first_wide + 1 + int(after_gap[first_wide + 1 : first_wide + 2].sum())
    named = usual.copy()
    named[usual.argmax()] = False  # a header may leave the column of row names blank

    def merit(row: int) -> tuple[int, ...]:
        names = head.iloc[row][filled[row]]
        plain = not names.iloc[0].startswith("# ") and not names.iloc[0].endswith(":")
        gap = numeric.any() and after_gap[row] and filled[row].all()
        return (
            filled[row, named].sum(),
            not values[row].any(),
            plain,
            filled[row, 1:].sum(),
            names.is_unique,
            gap,
        )

    end = max(min(end, len(head) - 1), first_wide + 1)
    units = _matches(head.iloc[:end], _UNIT)
    rows = [row for row in range(first_wide, end) if row == first_wide or not units[row].all()]
    return max(rows, key=merit)


def body(grid: pd.DataFrame, header: int, source: str) -> tuple[pd.DataFrame, dict[str, str]]:
    """The rows of data under the header, with their columns named, and what a row of units says."""
    names = grid.iloc[header]
    rows = grid.iloc[header + 1 :]
    if names[names != ""].str.fullmatch(r"-?[\d.,]+").all() and names.str.contains(r"[.,]").any():
        raise InputError(f"{source}, line {grid.index[header]} holds numbers. Add a row of column names.")
    units = {}
    if _starts_with_units(rows):
        units = {names[column]: unit for column, unit in rows.iloc[0].str.strip("()[]- ").items() if unit}
        rows = rows.iloc[1:]
    rows = _without_repeated_headers(rows, names)
    rows = rows.iloc[: len(rows) - _footer_length(rows)]
    if rows.empty:
        raise InputError(f"{source} has no rows under its header.")
    kept = [column for column, name in names.items() if name or rows[column].ne("").any()]
    return rows[kept].set_axis([names[column] or f"column {column + 1}" for column in kept], axis=1), units


def _starts_with_units(rows: pd.DataFrame) -> bool:
    """Whether the first row holds units over numbers: in a table of names, `m` and `g` are names."""
    if len(rows) < 2:
        return False
    first = rows.iloc[0]
    known = _matches(rows.head(1), _UNIT)[0]
    stated = (first.str.strip("- ") != "").to_numpy()
    if not (known & stated).any():
        return bool(known.all())
    numeric = _matches(rows.iloc[1:HEAD_ROWS], r"[-−]?\d.*|NA|").mean(axis=0) > 0.5
    # Beside a unit that is known, other words over numbers are units too.
    wordy = numeric & first.str.fullmatch(r"\D+").to_numpy()
    return bool((known | wordy).all() and (known & stated & numeric).any())


def _matches(cells: pd.DataFrame, pattern: str) -> np.ndarray:
    flat = pd.Series(cells.to_numpy().ravel(), dtype="str")
    return flat.str.fullmatch(f"(?:{pattern})").to_numpy().reshape(cells.shape)


def _without_repeated_headers(rows: pd.DataFrame, names: pd.Series) -> pd.DataFrame:
    """Files that were joined end to end repeat their header."""
    repeats = rows
    for column, name in names[names != ""].items():
        alike = pc.equal(pc.ascii_lower(pa.array(repeats[column])), pc.ascii_lower(name))
        if not pc.any(alike).as_py():
            return rows
        repeats = repeats[alike.to_numpy(zero_copy_only=False)]
    return rows.drop(repeats.index)


def _footer_length(rows: pd.DataFrame) -> int:
    """How many of the last rows are footnotes, or totals and the statistics that stand with them."""
    if rows.shape[1] < 2:
        return 0
    length, has_total = 0, False
    for count in range(1, min(len(rows), 20)):
        cells = rows.iloc[-count][rows.iloc[-count] != ""]
        label = cells.iloc[:1]
        column = rows[cells.index[0]]
        if len(cells) == 1 and label.str.match(f"(?:{_FOOTNOTE})").all():
            length = count if has_total or length == count - 1 else length
        elif label.str.fullmatch(f"(?:{_STATISTIC})").all() and column.eq(label.iloc[0]).sum() == 1:
            has_total |= label.str.fullmatch(f"(?:{_TOTAL})").all()
            length = count if has_total else length
        else:
            break
    return length
