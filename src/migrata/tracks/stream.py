"""Fixes from a table that is still being written: standard input, or a growing file."""

import csv
import time
from collections import Counter
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path

import pandas as pd

from migrata.core.errors import InputError
from migrata.io.tables import Table, roles
from migrata.io.tables.delimited import separator_of
from migrata.tracks.reading.columns import fixes_in, without_dbase_types
from migrata.tracks.reading.layout import Layout
from migrata.tracks.reading.sifting import usable

CHUNK_BYTES = 1 << 17
MAX_LINE_BYTES = 1 << 16
MAX_UNREADABLE = 100  # lines in a row; by then it is the layout that is wrong


def chunks(stream: BufferedIOBase) -> Iterator[bytes]:
    """What a pipe holds, as soon as it holds it, until it closes."""
    return iter(lambda: stream.read1(CHUNK_BYTES), b"")


def growing(path: str | Path, idle: float) -> Iterator[bytes]:
    """A file's contents as they are written, until nothing has been added for `idle` seconds."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file. Check the path.")
    if path.suffix.lower() in (".gz", ".gpx", ".nc", ".xlsx", ".xls", ".ods"):
        raise InputError("only plain delimited text can be followed. Read it whole, or pipe it in.", path)
    with path.open("rb") as stream:
        last = time.monotonic()
        while (chunk := stream.read1(CHUNK_BYTES)) or time.monotonic() - last < idle:
            if chunk:
                yield chunk
                last = time.monotonic()
            elif path.is_file() and path.stat().st_size < stream.tell():
                stream.seek(0)  # the logger has begun the file again
            else:
                time.sleep(0.1)


class LineReader:
    """Turns bytes, cut anywhere, into fixes. A line that cannot be read is counted in `dropped`."""

    def __init__(self, layout: Layout, source: str) -> None:
        self.dropped: Counter[str] = Counter()
        self._layout = layout
        self._source = source
        self._header: list[str] = []
        self._separator = ","
        self._rest = b""
        self._line = 0
        self._failures = 0
        self._cause = f"{source} has no header with a row under it."
        self._succeeded = False

    def feed(self, chunk: bytes) -> pd.DataFrame:
        """The complete fixes in the lines that this chunk ends."""
        *lines, rest = (self._rest + chunk).replace(b"\r\n", b"\n").split(b"\n")
        self._rest = rest[: MAX_LINE_BYTES + 1]
        rows = {}
        for line in lines:
            self._line += 1
            if cells := self._cells(line):
                rows[self._line] = cells
        parts = (
            self._parsed(pd.DataFrame(rows.values(), list(rows), self._header, dtype="str")) if rows else []
        )
        return self._sifted(pd.concat(parts)) if parts else pd.DataFrame()

    def close(self) -> None:
        """End the stream. A last line with no line end may have lost digits, so it is dropped."""
        if self._rest.strip():
            self.dropped["half_written"] += 1
        self._rest = b""
        if not self._succeeded:
            raise InputError(self._cause)

    def _cells(self, line: bytes) -> list[str] | None:
        text = line.decode(self._layout.encoding or "utf-8-sig", errors="replace").replace("\r", "")
        if not text.strip(" \t,;") or text.startswith("# "):
            return None
        if not self._header:
            self._separator = separator_of(text.encode(), self._layout.separator)
        cells = [
            cell.strip() for cell in next(csv.reader([text[:MAX_LINE_BYTES]], delimiter=self._separator))
        ]
        if not self._header and sum(map(bool, cells)) >= 3:
            self._header = cells
            # One batch of lines is too few to choose the animal's column by its values.
            empty = without_dbase_types(Table(pd.DataFrame(columns=cells, dtype="str"), self._source))
            known = [*empty.candidates(roles.ANIMAL), empty.find(*roles.UNSURE_ANIMAL_NAMES.split())]
            if not (self._layout.animal or "animal" in (self._layout.columns or {})):
                self._layout = self._layout.model_copy(update={"animal": known[0]})
        if not self._header or cells == self._header:
            return None
        if len(cells) == len(self._header) and len(line) <= MAX_LINE_BYTES:
            return cells
        self.dropped["half_written"] += 1
        return None

    def _parsed(self, cells: pd.DataFrame) -> list[pd.DataFrame]:
        """The readable rows, found by halving."""
        try:
            fixes = fixes_in(
                self._layout.read_table(Table(cells, self._source, self._separator)), self._layout, "animal"
            )
        except InputError as error:
            if len(cells) > 1:
                return self._parsed(cells.iloc[: len(cells) // 2]) + self._parsed(
                    cells.iloc[len(cells) // 2 :]
                )
            self._cause = self._cause if self._failures else str(error)
            self._failures += 1
            if self._failures >= MAX_UNREADABLE:
                raise InputError(self._cause) from None
            self.dropped["unreadable"] += 1
            return []
        self._failures = 0
        self._succeeded = True
        return [fixes]

    def _sifted(self, rows: pd.DataFrame) -> pd.DataFrame:
        rows, dropped = usable(rows, self._layout)
        self.dropped.update(+Counter(dropped))
        return rows
