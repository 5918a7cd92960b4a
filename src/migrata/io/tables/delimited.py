"""From delimited text to a grid of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from migrata.core.errors import InputError
from migrata.io.tables import layout

_SEPARATORS = "\t;|, "  # in order of preference: a comma may be a decimal mark, and a space is anywhere
_SAMPLE_BYTES = 100_000


def separator_of(content: bytes, named: str | None = None) -> str:
    """The separator that is named, or stated by a first line such as `sep=;`, or found by `csv.Sniffer`."""
    if named:
        separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(named, named)
        if len(separator.encode()) > 1:
            raise InputError(f"'{named}' is not a separator. Give one character, tab or space.")
        return separator
    if stated := re.match(rb'(?i)"?sep=([^\w\r\n"])"?[\r\n]', content):
        return stated[1].decode()
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff(_sample(content), _SEPARATORS).delimiter
    except csv.Error:  # one column
        return ","


def _sample(content: bytes) -> str:
    """A usual row and the header, without quoted text. Titles and short rows would defeat the sniffer."""
    text = re.sub(r"""(?<!\w)"[^"]*"|["']""", "x", content[:_SAMPLE_BYTES].decode(errors="ignore"))
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("# ")]
    lines = lines[: 2 * layout.HEAD_ROWS] or [""]
    counts = [tuple(map(line.count, _SEPARATORS[:-1])) for line in lines]
    marked = Counter(filter(any, counts))
    if marked.total() < max(2, len(lines) / 5):
        return lines[len(lines) // 2].strip()
    row = counts.index(max(marked, key=lambda count: (marked[count], sum(count))))
    above = row and any(one == other > 0 for one, other in zip(counts[row - 1], counts[row], strict=True))
    return "\n".join(lines[row - bool(above) : row + 1])


def grid_of(path: Path, content: bytes, separator: str) -> tuple[pd.DataFrame, int]:
    """The cells of UTF-8 text, indexed by line, and the position of their header."""
    rows = _rows(path, content, separator)
    head = list(islice(rows, 2 * layout.HEAD_ROWS))
    rest = None
    if len(head) == 2 * layout.HEAD_ROWS:
        rest = _regular_rows(path, content, separator, head[-1][0], len(head[-2][1]))
    grid = layout.grid_of(path, chain(head, rows) if rest is None else head[:-1], rest)
    header = layout.header_position(grid)
    line = grid.index[header]
    width = next(len(row) for start, row in chain(head, _rows(path, content, separator)) if start == line)
    overflow = grid.iloc[header:, width:].ne("").any(axis=1)
    if overflow.any():
        if not _has_row_names(content, separator, grid.iloc[header:], width):
            raise InputError(
                f"{path}, line {overflow.idxmax()} has more cells than the header on line {line}. "
                "Name every column, and put quotes around cells that hold the separator."
            )
        grid.iloc[header] = grid.iloc[header].shift(fill_value="")
    return grid, header


def _has_row_names(content: bytes, separator: str, grid: pd.DataFrame, width: int) -> bool:
    """Whether each row starts with a name that the header leaves out, as R writes them.

    A decimal comma or an unnamed last column also adds a cell, so the names must be in R's quotes, or count
    the rows under a header that does not start with an identifier.
    """
    names = grid[0].iloc[1:]
    if grid.iloc[:, width + 1 :].ne("").any(axis=None) or not names.is_unique:
        return False
    if all(re.search(rb'(?m)^"%s"' % re.escape(text.encode()), content) for text in grid[0].iloc[:2]):
        return bool(grid[width].iloc[1:].ne("").mean() > 0.5)
    counting = list(names) == [str(row) for row in range(1, len(grid))] and grid[width].iloc[1:].ne("").all()
    return (
        counting and separator != "," and not re.search(r"(?i)id|n[or]|fish|animal|sample", grid[0].iloc[0])
    )


def _regular_rows(path: Path, content: bytes, separator: str, first: int, width: int) -> pd.DataFrame | None:
    """The rows from a line on, read quickly by Arrow, if each is one line of the same width."""
    quoted = b'"' in content
    if (
        not width
        or separator == " "
        or (quoted and (content.count(b'"') % 2 or f'{separator} "'.encode() in content))
    ):
        return None
    if len(content) > layout.MAX_CELLS:  # a cell takes a byte at least
        layout.check_shape(path, content.count(b"\n"), width)
    names = [str(column) for column in range(width)]
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(skip_rows=first - 1, column_names=names, block_size=1 << 22),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    if quoted and len(cells) != content.count(b"\n") + (not content.endswith(b"\n")) - (first - 1):
        return None
    columns = {place: pd.array(column, dtype="str") for place, column in enumerate(cells.columns)}
    return pd.DataFrame(columns, index=np.arange(first, first + len(cells)), copy=False)


def _rows(path: Path, content: bytes, separator: str) -> Iterator[layout.Row]:
    """Each row with the line on which it starts."""
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")
    # The added line comes back as an empty row, unless a quote is still open.
    reader = csv.reader(chain(lines, ["\n"]), delimiter=separator, skipinitialspace=True)
    start = 1
    width = 0
    row = []
    try:
        for row in reader:
            if reader.line_num > start and _holds_a_row(row, separator, width):
                break
            yield start, row
            last = start
            start = reader.line_num + 1
            width = max(width, len(row))
        else:
            if not row:
                return
            start = last
    except csv.Error:
        pass
    raise InputError(
        f'{path}, line {start}: a quote (") opens a cell and runs on past its row. Close or remove it.'
    )


def _holds_a_row(row: list[str], separator: str, width: int) -> bool:
    """Whether two stray quotes, such as ditto marks, have swallowed the cells between them."""
    broken = (cell for cell in row if "\n" in cell or "\r" in cell)
    return width > 1 and any(cell.count(separator) >= width - 1 for cell in broken)
