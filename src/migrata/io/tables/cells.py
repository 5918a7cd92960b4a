"""The text of a table: finding a column by name, and pointing at a cell in a message."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, listing, option, suggestion
from migrata.io.tables.names import name_key
from migrata.io.tables.roles import Role

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "<na>", "nat", "-", ".")


class BadRows(InputError):
    """A fault of some rows, on these `lines`, without which the rest of the table could be read."""

    lines: np.ndarray


def hint(key: str, value: object, section: str | None) -> str:
    """An option as its user would type it: in a call, a command, or that section of a settings file."""
    if section is None:
        return option(key, value, flag="--column" if key == "columns" else None)
    if isinstance(value, dict):
        [(name, value)] = value.items()
        key += "." + (name if re.fullmatch(r"[\w-]+", name, re.ASCII) else json.dumps(name))
    typed = "" if value is None else " = " + json.dumps(value, ensure_ascii=False)
    return f"{section}.{key}{typed}".lstrip(".")


def said_once(notes: Iterable[str]) -> list[str]:
    """Several tables' notes, with those that say the same made into one.

    >>> said_once(["a.csv: 1 column not used (z).", "b.csv: 1 column not used (z)."])
    ['a.csv, b.csv: 1 column not used (z).']
    """
    sources: dict[str, dict[str, None]] = {}
    for note in notes:
        source, _, text = note.partition(": ")
        sources.setdefault(text, {})[source] = None
    return [f"{listing(names, 3)}: {text}" for text, names in sources.items()]


@dataclass
class Usage:
    """What has been done with a table. Tables that are cut from it share this.

    Attributes:
        used: The columns that were read.
        sought: The key of each role that was looked for.
        unfilled: The roles for which no column was found.
        notes: Each sentence, with the things that it was said of.
    """

    used: set[str] = field(default_factory=set)
    unfilled: list[Role] = field(default_factory=list)
    sought: set[str] = field(default_factory=set)
    notes: dict[str, dict[str, None]] = field(default_factory=dict)
    decimal_marks: str | None = None


@dataclass(frozen=True)
class Cells:
    """Named columns of text, with the file and line that each row came from.

    Attributes:
        cells: Stripped text, indexed by the line of the file on which each row stands.
        source: The table's name in messages.
        stored_numbers: Columns that came as numbers, whose decimal mark is therefore known.
        units: What a row of units says of each column.
        path: The file, unless the table came from a DataFrame.
        section: The part of a settings file that named the table, so that messages can name its keys.
        chosen: By a role's key, the columns that the user gave it to.
        alone: Whether no other table was read with the same options.
    """

    cells: pd.DataFrame
    source: str
    separator: str | None = None
    stored_numbers: frozenset[str] = frozenset()
    units: Mapping[str, str] = field(default_factory=dict)
    path: Path | None = None
    section: str | None = None
    chosen: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    alone: bool = True
    usage: Usage = field(default_factory=Usage, repr=False)

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    @property
    def lines(self) -> np.ndarray:
        return self.cells.index.to_numpy()

    def place(self, row: int) -> str:
        """The file and line of a row, counted from 0, to start a message with."""
        return f"{self.source}, line {self.cells.index[row]}"

    def refuse(self, wrong: np.ndarray | pd.Series, name: str, reason: str) -> None:
        """If any row is wrong, raise an error that quotes the first one's cell in this column."""
        if wrong.any():
            self.refuse_rows(wrong, f"{self.quoted(wrong, name)} {reason}")

    def refuse_rows(self, wrong: np.ndarray | pd.Series, reason: str) -> None:
        """If any row is wrong, raise an error that names the first one's line."""
        if wrong.any():
            error = BadRows(reason, self.place(int(np.argmax(wrong))))
            error.lines = self.lines[np.asarray(wrong)]
            raise error

    def quoted(self, rows: np.ndarray | pd.Series, name: str) -> str:
        """The first of these rows' cells in a column, for a message."""
        return f"'{self.cells[name].iloc[int(np.argmax(rows))]}' in column '{name}'"

    def hint(self, key: str, value: object = None) -> str:
        """An option as this table's user would type it."""
        return hint(key, value, self.section)

    def naming(self, role: Role, column: str = "NAME") -> str:
        """The option that gives a role to a column, as this table's user would type it."""
        return self.hint(role.option, column) if role.option else self.hint("columns", {role.key: column})

    def note(self, text: str, *things: str) -> None:
        """Add to what `account` will report. One text is said once, before a list of all its `things`."""
        self.usage.notes.setdefault(text, {}).update(dict.fromkeys(things))

    @property
    def notes(self) -> list[str]:
        """What has been noted so far, after the table's name."""
        name = self.path.name if self.path else self.source.capitalize()
        return [
            f"{name}: {text}: {listing(things)}." if things else f"{name}: {text}"
            for text, things in self.usage.notes.items()
        ]

    def select(self, rows: np.ndarray) -> Self:
        """Some of the rows, by a mask or by position. They keep their line numbers."""
        return replace(self, cells=self.cells.iloc[rows])

    def with_text(self, name: str, text: pd.Series | str) -> Self:
        """The table with one column rewritten or added."""
        return replace(self, cells=self.cells.assign(**{name: text}))

    def without(self, ignore: Iterable[str] = (), missing: Iterable[object] = ()) -> Self:
        """The table without these columns, and with blanks for these codes, such as -999."""
        cells = self.cells
        if ignored := sorted({place for name in ignore for place in self._places(name)}):
            cells = cells.iloc[:, np.delete(np.arange(cells.shape[1]), ignored)]
            self.note(f"ignored, as asked: {listing((self.columns[place] for place in ignored), 12)}.")
        if codes := "|".join(re.escape(str(code).removesuffix(".0")) for code in missing):
            cells = cells.apply(
                lambda column: column.mask(column.str.fullmatch(rf"(?:{codes})([.,]0+)?"), "")
            )
        return self if cells is self.cells else replace(self, cells=cells)

    def find(self, *names: str) -> str | None:
        """The column with the first of these names that is present, however it is cased or punctuated."""
        return next((self.only(found, name) for name in names if (found := self.named(name))), None)

    def require(self, *names: str) -> str:
        """Like `find`, but a missing column is an error. The column now counts as used."""
        found = self.find(*names)
        if found is None:
            raise InputError(
                f"{self.source} has no column '{names[0]}'. {suggestion(names[0], self.columns)}"
            )
        self.usage.used.add(found)
        return found

    def named(self, name: str) -> list[str]:
        """Every column of this name."""
        found = self._by_key.get(name_key(name), [])
        return [column for column in found if column == name] or found

    def only(self, found: list[str], name: str) -> str:
        """The one column found for a name."""
        if len(found) > 1:
            last = f"{found[-1]}#{found.count(found[-1])}" if found.count(found[-1]) > 1 else found[-1]
            cure = f"To pass over the last, add {self.hint('ignore', [last])}."
            raise InputError(f"columns {listing(found)} could each be '{name}'. {cure}", self.source)
        return found[0]

    def present(self, name: str) -> pd.Series:
        """A column in which blanks and words such as NA are missing."""
        column = self.cells[name]
        return column.mask(column.str.lower().isin(MISSING))

    def check_filled(self, name: str, missing: np.ndarray) -> None:
        """Refuse the first of these rows for having no value."""
        self.refuse_rows(missing, f"'{name}' has no value. Fill it in, or remove the row.")

    def _places(self, name: str) -> list[int]:
        """Where the columns of this name stand. `depth#2` is the second that is called depth."""
        numbered = None if name in self.columns else re.fullmatch(r"(.+)#([1-9]\d*)", name)
        found = self.named(numbered[1] if numbered else name)
        places = [place for place, column in enumerate(self.columns) if column in found]
        return places[int(numbered[2]) - 1 :][:1] if numbered else places

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        keys: dict[str, list[str]] = {}
        for column in self.columns:
            keys.setdefault(name_key(column), []).append(column)
        return keys
