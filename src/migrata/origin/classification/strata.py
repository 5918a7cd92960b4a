"""The parts of a catch that shares are given for: years, regions, or classes of size."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from migrata.core.errors import InputError
from migrata.io.tables import Table
from migrata.origin import columns

MAX_STRATA = 1000
_FEWEST_A_CLASS = 5  # fish, on average; a column of numbers with fewer was meant to be cut into classes
_OF_SHARES = ("group", "share", "low", "high", "determined", "fish", "assigned")
_AGES_OR_YEARS = 30  # so many different numbers may be classes as they stand


def read_strata(table: Table, by: Sequence[str]) -> pd.DataFrame:
    """Each row's label in each column, as ordered categories. `length:30:40` cuts numbers into classes."""
    strata = pd.DataFrame(index=range(len(table)))
    for text in by:
        cut = None if text in table.columns else re.fullmatch(r"(.+?)((?::-?\d*\.?\d+)+)", text)
        name = table.require(cut[1] if cut else text)
        if cut:
            strata[name] = _classes(table.numbers(name), sorted(set(map(float, cut[2].split(":")[1:]))))
        else:
            strata[name] = _labels(table, name)
    if len(by) and len(strata.drop_duplicates()) > MAX_STRATA:
        raise InputError(
            f"{table.hint('by')} makes over {MAX_STRATA:,} strata. Use fewer columns.", table.source
        )
    return strata


def heading(column: str) -> str:
    """A column's name in the table of strata, where it must not hide one of the shares' own."""
    return f"catch_{column}" if column in _OF_SHARES else column


def _labels(table: Table, name: str) -> pd.Categorical:
    labels = columns.read_cohorts(table, name)
    distinct = columns.in_order(labels)
    numbers = pd.to_numeric(pd.Series(labels).str.replace(",", "."), errors="coerce")
    if numbers.count() == np.sum(labels != "") and len(distinct) > max(
        len(table) / _FEWEST_A_CLASS, _AGES_OR_YEARS
    ):
        edges = ":".join(f"{edge:g}" for edge in numbers.quantile([1 / 3, 2 / 3], interpolation="nearest"))
        raise InputError(
            f"'{name}' has {len(distinct):,} different numbers, too many to give shares for each. Cut it "
            f"into classes, as with {table.hint('by', [f'{name}:{edges}'])}.",
            table.source,
        )
    return pd.Categorical(labels, [*distinct, ""], ordered=True)


def _classes(values: np.ndarray, edges: list[float]) -> pd.Categorical:
    between = (f"{low:g} to under {high:g}" for low, high in pairwise(edges))
    names = [f"under {edges[0]:g}", *between, f"{edges[-1]:g} and over", ""]
    codes = np.where(np.isnan(values), len(names) - 1, np.searchsorted(edges, values, side="right"))
    return pd.Categorical.from_codes(codes, names, ordered=True)
