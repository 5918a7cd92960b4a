"""A table gives its columns their roles, reads them as numbers, times or labels, and accounts for all."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from migrata.core.errors import InputError, counted, listing, suggestion
from migrata.io.tables import dates, numbers, quantities, roles, zones
from migrata.io.tables.cells import MISSING, Cells
from migrata.io.tables.dates import DateOrder
from migrata.io.tables.names import label_key, label_keys, name_key, split_unit
from migrata.io.tables.roles import Role

_BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "1", "x"), 1.0)
_BOOLEANS |= dict.fromkeys(("false", "f", "no", "n", "0"), 0.0)


@dataclass(frozen=True, repr=False)
class Table(Cells):
    """A table as it was saved. Make one with `read_table` or `as_table`."""

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, source: str = "the table") -> Self:
        """A DataFrame's cells, with its rows counted from 1. A named index becomes columns."""
        named = [name for name in frame.index.names if name is not None and name not in frame.columns]
        frame = frame.reset_index(named) if named else frame
        if frame.empty:
            raise InputError(f"{source} has no rows.")
        names = [str(name).strip() for name in frame.columns]
        columns = [column.set_axis(range(1, len(frame) + 1)) for _, column in frame.items()]
        cells = pd.concat([_as_text(column) for column in columns], axis=1).set_axis(names, axis=1)
        stored = (name for name, column in zip(names, columns, strict=True) if column.dtype.kind in "fiu")
        return cls(cells, source, stored_numbers=frozenset(stored))

    def __repr__(self) -> str:
        return f"{self.source}: {counted(len(self), 'row')} of {listing(self.columns, 12)}"

    @property
    def synthetic(self) -> bool:
        """Whether a column `synthetic` says so of any row."""
        marked = self.find("synthetic")
        return bool(marked and (self.booleans(marked, strict=False) == 1).any())

    def candidates(self, role: Role) -> list[str]:
        """The columns that the user gave a role to, or else those with one of its names, best first.

        None of them counts as used.
        """
        self.usage.sought.add(role.key)
        if role.key in self.chosen:
            return list(self.chosen[role.key])
        taken = {column for columns in self.chosen.values() for column in columns}
        return [column for column in self._with_names_of(role) if column not in taken]

    def _with_names_of(self, role: Role) -> list[str]:
        names = [name for name in role.names.split() if "+" not in name]
        keys = tuple(map(name_key, names))
        near = [column for column in self.columns if name_key(column).startswith(keys)]
        stems = {column: name_key(quantities.stem(column, role.unit)) for column in near}
        found: list[str] = []
        for name, key in zip(names, keys, strict=True):
            own = self.named(name) or [column for column, stem in stems.items() if stem == key]
            if len(own) > 1 and not found and (not role.unit or len(set(own)) < len(own)):
                self.only(own, name)
            found += own if len(set(own)) == len(own) else []
        return list(dict.fromkeys(found))

    def column(self, role: Role, given: str | None = None) -> str | None:
        """The column that plays a role: the one that the user named, or else one of a trusted name."""
        if given:
            self.usage.sought.add(role.key)
            return self.require(given)
        found = self.candidates(role)
        if not found:
            self.usage.unfilled.append(role)
            return None
        if (
            role.sole
            and role.key not in self.chosen
            and not all(self.cells[other].equals(self.cells[found[0]]) for other in found[1:])
        ):
            raise InputError(
                f"{self.source}: {listing(found)} could each be {role.what}. {self._cure(role, found[-1])}"
            )
        return self.require(found[0])

    def needed(self, role: Role, given: str | None = None) -> str:
        """Like `column`, but it is an error if no column plays the role."""
        if found := self.column(role, given):
            return found
        raise InputError(
            f"no column is recognised as {role.what}. Name it with {self.naming(role)}. "
            f"The columns are {listing(self.columns, 30)}.",
            self.source,
        )

    def ask_about(self, *wanted: Role) -> None:
        """Stop at any unused column that may play one of these roles."""
        for role in wanted:
            trusted = self.candidates(role) if role.selects else []
            for name in self.unused:
                if (name in trusted or role.resembled_by(name)) and len(self.named(name)) == 1:
                    filled = self.present(name).dropna()
                    if len(filled) and (role.holds is None or role.holds(filled)):
                        cure = self._cure(role, name)
                        raise InputError(f"column '{name}' may be {role.what}. {cure}", self.source)

    def account(self, *others: Role, pools_species: bool = False) -> list[str]:
        """Notes on how the table was read, and on the columns that were not. Call it after reading.

        An unused column is an error if it may play a role that was sought in vain or one of the `others`,
        or if it holds several species.
        """
        unfilled = self.usage.unfilled
        self.usage.unfilled = []
        self.ask_about(*([] if pools_species else [roles.SPECIES]), *unfilled, *others, roles.UNIT)
        for key in self.chosen.keys() - self.usage.sought:
            reason = f"{self.hint('columns', {key: self.chosen[key][0]})} names no role that is read here."
            if self.alone:
                raise InputError(f"{reason} {suggestion(key, sorted(self.usage.sought))}", self.source)
            self.note(reason)
        if named := [name for name in self.unused if name != "column 1"]:  # R's row names
            self.note(f"{counted(len(named), 'column')} not used ({listing(named, 12)}).")
        return self.notes

    @property
    def unused(self) -> list[str]:
        return [name for name in self.columns if name not in self.usage.used]

    def text(self, name: str) -> pd.Series:
        """A column as text, with blank cells missing. "NA" stays, since it may be North Atlantic."""
        column = self.cells[self.require(name)]
        return column.mask(column == "")

    def labels(self, name: str, merge: bool = True) -> pd.Categorical:
        """A column of labels in order of appearance, with "" for a blank.

        If `merge`, spellings that look alike are one label, in the commonest of them.
        """
        name = self.require(name)
        codes, spellings = pd.factorize(self.cells[name])
        keys = label_keys(spellings) if merge else spellings
        label_of, distinct = pd.factorize(keys)
        ranked = np.lexsort((-np.bincount(codes, minlength=len(keys)), label_of))
        chosen = spellings[ranked[np.diff(label_of[ranked], prepend=-1) > 0]]
        chosen = chosen.where(~distinct.str.fullmatch(r"\d*"), distinct)
        if len(others := np.flatnonzero(spellings != chosen[label_of]) if len(chosen) < len(keys) else ()):
            pairs = zip(spellings[others], chosen[label_of[others]], strict=True)
            self.note(
                f"in column '{name}', spellings that look alike are one label",
                *(f"'{other}' is '{label}'" for other, label in pairs),
            )
        merged = codes if len(chosen) == len(keys) else label_of[codes]
        return pd.Categorical.from_codes(merged, chosen, validate=False)

    def booleans(self, name: str, strict: bool = True) -> np.ndarray:
        """A column of yes and no as 1 and 0, with NaN for a blank. If `strict`, other text is an error."""
        name = self.require(name)
        codes, spellings = pd.factorize(self.cells[name])
        known = _BOOLEANS | dict.fromkeys(MISSING, np.nan)
        values = np.array([known.get(label_key(spelling), -1.0) for spelling in spellings])[codes]
        self.refuse(
            (values < 0) & strict,
            name,
            f"is neither yes nor no. Write TRUE or FALSE, or add {self.hint('ignore', [name])}.",
        )
        return np.where(values < 0, np.nan, values)

    def unit(self, name: str) -> str | None:
        """The unit that the row of units, or the column's name, states."""
        return self.units.get(name) or split_unit(name)[1] or None

    def numbers(self, name: str, allow_missing: bool = True, unit: str | None = None) -> np.ndarray:
        """A column as floats, with NaN for a blank or NA. Other text, or a code such as -999, is an error.

        With a `unit`, values are converted to it from the one that the table states, if it states one: in
        the column's name, a row of units or a column of units. "count" is for numbers of things.
        """
        name = self.require(name)
        values = numbers.read(self, name, allow_missing, positive_codes=unit != "count")
        if unit == "count":
            return quantities.multiplied(self, name, values)
        return quantities.converted(self, name, values, unit)

    def times(
        self,
        name: str,
        allow_missing: bool = True,
        order: DateOrder | None = None,
        zone: str | None = None,
        *,
        assume_utc: bool = True,
        near: int | None = None,
        series: np.ndarray | None = None,
        keys: tuple[str, ...] = (),
    ) -> pd.Series:
        """A column as UTC times.

        Args:
            order: That of day and month, where no date settles it.
            zone: That of times which state none, in the cell, the column's name, its unit or a column of
                zones.
            assume_utc: Times whose zone nothing states are in UTC. Otherwise they are an error.
            near: A year that the dates lie near. Otherwise a year of two digits is in the past.
            series: A code for each row's animal. The order of its rows settles a change of clocks.
            keys: Those of "zone" and "date_order" that users can set, so that messages offer them.
        """
        name = self.require(name)
        times, local = dates.read(self, name, allow_missing, order, near, "date_order" in keys)
        for stated, rows in zones.of_rows(self, name, local & ~np.isnat(times), zone, assume_utc):
            times = zones.in_utc(self, name, times, rows, stated, series, "zone" in keys)
            reason = f"falls where clocks change in {stated}. Add its UTC offset."
            self.refuse(rows & np.isnat(times), name, reason)
        return pd.Series(pd.DatetimeIndex(times, tz="UTC"), self.cells.index, name=name, copy=False)

    def _cure(self, role: Role, name: str) -> str:
        ignoring = self.hint("ignore", [name])
        if role.selects:
            choice = self.hint("where", {name: self.present(name).mode().iloc[0]})
            return f"Choose rows by it, as with {choice}. To use them all alike, add {ignoring}."
        return f"If it is, add {self.naming(role, name)}. If it is not, add {ignoring}."


def _as_text(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "f":
        # Arrow keeps every digit, and writes 3.0 as 3, as a file would have had it.
        column = pd.Series(pa.array(column).cast(pa.string()), index=column.index, dtype="str")
    return column.astype("str").where(column.notna(), "").str.strip()
