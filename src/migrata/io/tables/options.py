"""What users can say about a table, in a command, a call or a settings file alike."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator

from migrata.core.errors import InputError, listing, suggestion
from migrata.core.settings import Settings
from migrata.io.tables.cells import hint
from migrata.io.tables.columns import rows_where
from migrata.io.tables.names import name_key
from migrata.io.tables.reading import Source, as_table, read_file
from migrata.io.tables.spreadsheets import SPREADSHEETS
from migrata.io.tables.table import Table


def _as_texts(given: object) -> list[str]:
    return [str(item) for item in (given if isinstance(given, list | tuple) else [given])]


Texts = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]


class TableOptions(Settings):
    """How tables are read. Settings that name a table inherit these keys."""

    encoding: str | None = None
    """That of a text file, such as "cp1251", where it is not found rightly."""
    separator: str | None = None
    """One character, "tab" or "space"."""
    sheet: Texts | None = None
    """The sheet of a spreadsheet that has several tables, or one for each spreadsheet in turn."""
    missing: Texts | None = None
    """Codes that stand for a blank, such as -999."""
    ignore: Texts | None = None
    """Columns to pass over."""
    columns: dict[str, Texts] | None = None
    """The column that plays each role, such as `{"depth": "pressure"}`."""
    where: dict[str, Texts] | None = None
    """The rows to use, by a condition on each named column, such as `{"species": "cod"}`."""

    def naming(self, **columns: str | None) -> Self:
        """These options, with the roles that a command's own options give to columns."""
        given = {role: (name,) for role, name in columns.items() if name}
        return self.model_copy(update={"columns": (self.columns or {}) | given}) if given else self

    def read_table(self, source: Source, section: str | None = None, alone: bool = True) -> Table:
        """Read a table with these options. Messages name the keys of `section`, such as "release".

        Unless the table is `alone`, an option that names a column which it lacks is meant for another.
        """
        [sheet] = self._sheets([source], section) if alone else [self.sheet and self.sheet[0]]
        table = self._opened(source, sheet or None, section)
        if alone:
            self.check_columns([table], table.source)
        return self._applied(table, alone)

    def read_tables(self, *sources: Source, section: str | None = None) -> list[Table]:
        """Read several tables. An option applies to each that has the column which it names."""
        sheets = self._sheets(list(sources), section)
        tables = [self._opened(source, sheet, section) for source, sheet in zip(sources, sheets, strict=True)]
        self.check_columns(tables, listing(table.source for table in tables))
        return [self._applied(table, alone=len(tables) == 1) for table in tables]

    def _sheets(self, sources: list[Source], section: str | None) -> list[str | None]:
        books = [isinstance(one, str | Path) and str(one).lower().endswith(SPREADSHEETS) for one in sources]
        if not self.sheet or not any(books):
            return [None] * len(sources)
        if len(self.sheet) not in (1, sum(books)):
            key = hint("sheet", None, section)
            raise InputError(f"Give {key} once, or once for each spreadsheet. There are {sum(books)}.")
        sheets = iter(self.sheet * sum(books))
        return [next(sheets) if book else None for book in books]

    def _opened(self, source: Source, sheet: str | None, section: str | None) -> Table:
        if isinstance(source, str | Path):
            return read_file(Path(source), sheet, self.encoding, self.separator, section)
        return as_table(source)

    def check_columns(self, tables: list[Table], source: str) -> None:
        """Refuse an option that names a column of none of these tables."""
        wanted = [*(name for names in (self.columns or {}).values() for name in names), *(self.where or ())]
        for name in wanted:
            if name not in (self.ignore or ()) and not any(_columns_in(table, name) for table in tables):
                cure = suggestion(name, [column for table in tables for column in table.columns])
                raise InputError(f"there is no column '{name}'. {cure}", source)

    def _applied(self, table: Table, alone: bool) -> Table:
        table = table.without(missing=self.missing or ())
        where = {name: values for name, values in (self.where or {}).items() if table.named(name)}
        table = (rows_where(table, where) if where else table).without(self.ignore or ())
        chosen = dict(table.chosen)
        for role, names in (self.columns or {}).items():
            if found := tuple(column for name in names for column in _columns_in(table, name)):
                chosen["_".join(map(name_key, re.split(r"[-_ ]", role)))] = found
        return replace(table, chosen=chosen, alone=alone and table.alone)


def _columns_in(table: Table, text: str) -> list[str]:
    """The column of this name, or all those of "DATE+TIME" or "STATION,FISH". None, unless all are there."""
    names = [text] if text in table.columns else re.split("[+,]", text)
    found = [table.find(name) for name in names]
    return [name for name in found if name] if all(found) else list(filter(None, [table.find(text)]))


def read_table(path: Source, sheet: str | None = None, **options: object) -> Table:
    """Read delimited text (gzipped or not) or a spreadsheet. Any call that takes a table takes the result.

    Args:
        path: The file, or a DataFrame.
        sheet: The sheet of a spreadsheet that has several tables.
        **options: The other keys of `TableOptions`.

    Returns:
        The table's text, with the line that each row came from.

    Example:
        >>> import pandas as pd
        >>> catch = pd.DataFrame({"species": ["cod", "ling"], "kg": [12, -999]})
        >>> read_table(catch, missing=[-999], where={"species": "cod"})
        the table: 1 row of species, kg
    """
    return TableOptions.from_dict({"sheet": sheet, **options}, source="read_table").read_table(path)
