"""Which columns are traits, and their cells as numbers: a category gives an indicator for each level."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from migrata.io.tables import Table, label_key, name_key, roles
from migrata.io.tables.cells import MISSING
from migrata.io.tables.names import name_words

ID_COLUMNS = ("strategy", "id", "name", "contestant", "individual")
MAX_LEVELS = 20  # of a category that is used unasked
_UNNAMED = r"column \d+|Unnamed: \d+"
_NUMBER = r"[-+−<>~]?[\d.,][-+\d.,eE'\s]*(?:[a-zµ%]{1,3})?"
_DATE = r"\d+[-/.]\d+[-/.]\d|\d:\d\d"
_REMARK = rf"\b(?:notes?|comments?|remarks?|observer|units?)\b|{roles.FLAG.resembles}"


@dataclass(frozen=True)
class Trait:
    """A column of numbers, or of categories. The first of a category's `levels` is its reference."""

    name: str
    levels: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, cells: pd.Series, categorical: bool) -> Self:
        """`cells` are the contestants' own, so that no level is one that never took part."""
        filled = _filled(cells)
        if filled.empty or (_holds_numbers(filled) and not categorical):
            return cls(name)
        spellings = {label_key(label): label for label in filled.value_counts().index[::-1]}
        return cls(name, tuple(spellings[key] for key in sorted(spellings)))

    @property
    def terms(self) -> list[str]:
        name = self.name.replace("*", "×").replace("^", "")  # in a term, these mark products
        return [f"{name}={level}" for level in self.levels[1:]] if self.levels else [name]

    def read(self, table: Table, column: str | None = None) -> np.ndarray:
        """A column for each of `terms`, with NaN in a row whose cell is blank or of no known level."""
        if not self.levels:
            return table.numbers(column or self.name)[:, None]
        labels = table.labels(column or self.name)
        known = pd.Index(map(label_key, self.levels))
        level = known.get_indexer(labels.categories.map(label_key))[labels.codes, None]
        return np.where(level < 0, np.nan, level == np.arange(1, len(known)))


def named_columns(table: Table) -> list[str]:
    columns = pd.Index(table.columns)
    return list(columns[~columns.str.fullmatch(_UNNAMED)])


def default_traits(table: Table) -> list[str]:
    """The unused columns that hold numbers, or a few labels that recur."""
    columns = [c for c in named_columns(table) if c not in table.usage.used and name_key(c) not in ID_COLUMNS]
    return [column for column in columns if _is_trait(column, _filled(table.cells[column]), len(table))]


def _is_trait(column: str, filled: pd.Series, rows: int) -> bool:
    if name_key(column) == "synthetic" or filled.str.contains(_DATE).mean() > 0.5:
        return False
    if _holds_numbers(filled):
        return True
    levels = filled.drop_duplicates().map(label_key).nunique()
    recurring = 1 < levels <= min(MAX_LEVELS, max(2, len(filled) / 2))
    return recurring and 2 * len(filled) >= rows and not re.search(_REMARK, name_words(column))


def _filled(cells: pd.Series) -> pd.Series:
    return cells[~cells.str.lower().isin(MISSING)]


def _holds_numbers(filled: pd.Series) -> bool:
    """Mostly numbers, so that a typing slip among them is an error and not a category."""
    return bool(filled.str.fullmatch(_NUMBER).mean() >= 0.5)
