"""From a file or a DataFrame to a table."""

import gzip
import unicodedata
import zlib
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from migrata.core.errors import InputError
from migrata.core.inputs import note_reading
from migrata.io.tables import delimited, layout
from migrata.io.tables.cells import hint
from migrata.io.tables.spreadsheets import SPREADSHEETS, sheet_rows
from migrata.io.tables.table import Table

MAX_TABLE_BYTES = 500_000_000
# A table has too few words to tell code pages apart: with more of them, Tromsø comes out as Tromsų.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")

Source: TypeAlias = str | Path | pd.DataFrame | Table


def as_table(source: Source) -> Table:
    """A table from a path or a DataFrame, so that a study's functions take either."""
    if isinstance(source, Table):
        return source
    return Table.from_frame(source) if isinstance(source, pd.DataFrame) else read_file(Path(source))


def read_file(
    path: Path,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    section: str | None = None,
) -> Table:
    """Delimited text, gzipped or not, or a spreadsheet. Messages name the keys of `section`."""
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path.")
    _check_size(path, path.stat().st_size, MAX_TABLE_BYTES)
    note_reading(path)
    if path.suffix.lower() in SPREADSHEETS:
        separator = None
        grid = layout.grid_of(path, enumerate(sheet_rows(path, sheet, section), start=1))
        header = layout.header_position(grid)
    else:
        content = _as_utf8(path, encoding, section)
        separator = delimited.separator_of(content, separator)
        grid, header = delimited.grid_of(path, content, separator)
    cells, units = layout.body(grid, header, str(path))
    return Table(cells, str(path), separator, units=units, path=path, section=section)


def file_bytes(path: Path, most: int) -> bytes:
    """The contents of a file, unzipped if it ends in .gz."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
            content = stream.read(most + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {error}.") from None
    _check_size(path, len(content), most)
    return content


def decoded(content: bytes, source: object, encoding: str | None = None, section: str | None = None) -> str:
    """Text from bytes, in the named encoding or else in the one that chardet finds."""
    import chardet

    found = (
        encoding
        or chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)["encoding"]
    )
    if found is None:
        raise InputError(f"{source} is not a text table. Save it as CSV in UTF-8, or as .xlsx.")
    try:
        return unicodedata.normalize("NFC", content.decode(found))
    except (LookupError, UnicodeError):
        cure = f"Name its encoding, such as {hint('encoding', 'cp1250', section)}, or save it as UTF-8."
        raise InputError(f"{source} cannot be read as {found}. {cure}") from None


def _as_utf8(path: Path, encoding: str | None, section: str | None) -> bytes:
    content = file_bytes(path, MAX_TABLE_BYTES)
    if encoding or not content.isascii() or min(content[:2000], default=32) < ord("\t"):
        # Files that were joined end to end repeat their byte-order mark.
        content = decoded(content, path, encoding, section).replace("\ufeff", "").encode()
    return content.replace(b"\0", b"")  # loggers pad their files


def _check_size(path: Path, size: int, most: int) -> None:
    if size > most:
        raise InputError(f"{path} is over the limit of {most // 10**6} MB for its kind. Split it.")
