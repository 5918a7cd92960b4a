"""From a file to cells: the separator, the header under any title, and no empty rows."""

import csv
import gzip
import io
from collections import Counter
from pathlib import Path

import charset_normalizer
import pandas as pd

from migrata.errors import InputError, listing
from migrata.tables.table import Table

MAX_TABLE_BYTES = 500_000_000
SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_HEAD_ROWS = 200


def as_table(source: str | Path | pd.DataFrame | Table) -> Table:
    """A table from a path or a DataFrame, so that a study's functions take either."""
    if isinstance(source, Table):
        return source
    return Table.from_frame(source) if isinstance(source, pd.DataFrame) else read_table(source)


def read_table(path: str | Path, sheet: str | None = None) -> Table:
    """Read delimited text (gzipped or not) or a spreadsheet. Cells stay text until asked for."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path.")
    if path.suffix.lower() in SPREADSHEETS:
        return _tabulate(path, dict(enumerate(_sheet_rows(path, sheet), start=1)), separator=None)
    text = _text(path)
    separator = _separator(text)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        rows = dict((reader.line_num, row) for row in reader)  # noqa: C402 - line_num moves as it reads
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Is a quote left open?") from None
    return _tabulate(path, rows, separator)


def _text(path: Path) -> str:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
            content = stream.read(MAX_TABLE_BYTES + 1)
    except (OSError, EOFError) as error:
        raise InputError(f"{path} cannot be read: {error}.") from None
    _check_size(path, len(content))
    text = charset_normalizer.from_bytes(content).best()
    if text is None:
        raise InputError(f"{path} is not a text table. Save it as CSV or .xlsx.")
    return str(text)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_TABLE_BYTES // 10**6} MB for a table. Split it.")


def _separator(text: str) -> str:
    """The separator that splits the most lines into one width. Commas may also be decimal marks."""
    lines = [line for line in text[:200_000].splitlines()[:_HEAD_ROWS] if line.strip()]

    def agreement(separator: str) -> int:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)

    best = max("\t;|,", key=agreement)
    return best if 2 * agreement(best) >= agreement(" ") else " "


def _sheet_rows(path: Path, sheet: str | None) -> list[list[str]]:
    import python_calamine

    _check_size(path, path.stat().st_size)
    try:
        book = python_calamine.CalamineWorkbook.from_path(path)
        names = [sheet] if sheet else book.sheet_names
        sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}
    except python_calamine.CalamineError as error:
        raise InputError(f"{path} cannot be read as a spreadsheet: {error}.") from None
    filled = {name: rows for name, rows in sheets.items() if rows}
    if len(filled) > 1:
        raise InputError(f"{path} has several sheets ({listing(filled)}). Save the one you want by itself.")
    return [[_cell_text(cell) for cell in row] for rows in filled.values() for row in rows]


def _cell_text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _tabulate(path: Path, rows: dict[int, list[str]], separator: str | None) -> Table:
    rows = {line: row for line, row in rows.items() if "".join(row).strip()}
    if len(rows) < 2:
        raise InputError(f"{path} needs a header and at least one row.")
    lines = list(rows)
    filled = [sum(bool(cell.strip()) for cell in rows[line]) for line in lines[:_HEAD_ROWS]]
    # A title fills fewer cells than the header, which may itself leave a row-name column blank.
    first = next(
        index for index, count in enumerate(filled) if count >= max(max(filled) - 1, min(max(filled), 2))
    )
    header = [cell.strip() for cell in rows[lines[first]]]
    body = lines[first + 1 :]
    for line in body:
        if "".join(rows[line][len(header) :]).strip():
            raise InputError(
                f"{path}, line {line} has more cells than the header. Quote or remove the extra ones."
            )
    cells = pd.DataFrame([rows[line][: len(header)] for line in body], index=body, dtype="str")
    cells = cells.reindex(columns=range(len(header))).fillna("").astype("str").apply(lambda c: c.str.strip())
    cells = cells[[index for index, name in enumerate(header) if name or cells[index].ne("").any()]]
    cells.columns = [header[index] or f"column {index + 1}" for index in cells.columns]
    if cells.empty:
        raise InputError(f"{path} has no rows under its header.")
    return Table(cells, source=str(path), separator=separator)
