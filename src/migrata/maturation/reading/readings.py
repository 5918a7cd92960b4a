"""From a table's rows to one fish each: rings are gathered into readings, and readings into fish."""

from dataclasses import replace

import numpy as np
import pandas as pd

from migrata.core.errors import InputError
from migrata.io.repeats import (
    chosen_rows,
    find_repeats,
    naming_columns,
    one_value_each,
    read_names,
    unnamed_parts,
)
from migrata.io.tables import Table, flagged_rows
from migrata.maturation.reading.scales import LEFT_OUT, REPEATED, Scales
from migrata.maturation.settings import MAX_AGE, Layout
from migrata.stats.likeness import codes

_LABELS = ["age", "maturation_age", "mature"]
_TWICE = "a ring listed twice"
_RINGS_COMPARED = 6  # later ones are narrow, and mostly blank
_MOST_MISREAD = 3  # years, between two readings of one fish's age
_HABIT = 0.2  # the share of fish from which something is the lab's habit, and no slip
_NEARLY_ALL = 0.8  # of fish, so that some mistyped ones do not hide a pattern


def from_rows(rows: Scales, table: Table, number: str | None) -> tuple[Scales, Table]:
    """A row for each reading of a scale, and the table's first row of each. `number` counts the rings."""
    named = naming_columns(table)
    if number and not named:
        raise unnamed_parts(table, table.cells[number])
    rows = replace(rows, fish=rows.fish.assign(fish=read_names(table, named)))
    if number:
        rows = _gathered(rows, table, number)
    fish = rows.fish.assign(year_class=rows.fish["year_class"].fillna(rows.fish["year"] - rows.fish["age"]))
    rows = replace(rows, fish=fish.drop(columns="year"))
    # A row entered twice is no second reading.
    cells = pd.concat([rows.fish.drop(columns="line"), pd.DataFrame(rows.widths)], axis=1)
    rows = rows.without((cells.duplicated() & (cells["fish"] != "")).to_numpy(), REPEATED)
    return rows, table.select(np.isin(table.lines, rows.fish["line"]))


def one_each(scales: Scales, table: Table, measure: str, layout: Layout) -> Scales:
    """One fish from its readings. It has their commonest labels, and the rings of those that agree."""
    fish = scales.fish
    widths = np.diff(scales.widths, prepend=0) if measure == "radii" else scales.widths
    by_age = fish.sort_values("age")
    leaps = by_age.groupby("fish")["age"].diff() > _MOST_MISREAD
    used = table.usage.used - {table.find("sample_id", "sample"), *naming_columns(table)}
    repeats = find_repeats(
        table,
        widths[:, :_RINGS_COMPARED],
        taken=[*used, (layout.readings or "").partition("=")[0]],
        facts=[leaps.groupby(by_age["fish"]).cumsum().sort_index().to_numpy()],
    )
    animal = repeats.animal
    chosen = chosen_rows(table, repeats, layout.readings, "readings")
    verdict = codes(animal, *(fish[name] for name in _LABELS))
    votes = np.bincount(verdict, chosen)[verdict] * chosen + 0.5 * fish[_LABELS].notna().mean(axis=1)
    if layout.readings in ("first", "last"):
        votes = np.arange(len(fish)) * (1 if layout.readings == "last" else -1)
    best = pd.Series(votes).groupby(animal).idxmax().to_numpy()
    # Readers who count another number of rings have not measured the same ones.
    agrees = codes(animal, fish["age"], scales.ring_counts)
    rings = np.where((agrees == agrees[best][animal])[:, None], scales.widths, np.nan)
    rings = one_value_each(table, rings, repeats, layout.readings, "readings")
    names = pd.Series(repeats.names[best])
    found = fish.iloc[best].reset_index(drop=True).assign(fish=names.mask(names == ""))
    found[_LABELS] = found[_LABELS].fillna(fish[chosen].groupby(animal[chosen])[_LABELS].first())
    scales = replace(scales, fish=found, widths=rings)
    disagree = fish[chosen].groupby(animal[chosen])[_LABELS].nunique().gt(1).any(axis=1)
    return scales.naming(
        found.index.isin(disagree.index[disagree]), "its readings disagree on age or maturity"
    )


def with_excluded(scales: Scales, whole: Table) -> Scales:
    """Account for the fish of which the table itself says to leave every row out."""
    excluded = whole.select(flagged_rows(whole))
    if not len(excluded):
        return scales
    names = pd.Series(read_names(excluded, naming_columns(whole)))
    gone = ((names == "") | ~names.duplicated()) & ~names.isin(
        [*scales.fish["fish"], *scales.problems["fish"]]
    )
    rows = pd.DataFrame({"line": excluded.lines, "fish": names, "age": np.nan, "year_class": np.nan})
    problems = replace(scales, fish=rows).naming(gone.to_numpy(), "marked to be left out", LEFT_OUT).problems
    return replace(scales, problems=problems)


def _gathered(rows: Scales, table: Table, number: str) -> Scales:
    """One reading from its rows, which may be in any order."""
    ring = table.numbers(number, allow_missing=False)
    table.refuse(~np.isin(ring, range(1, MAX_AGE + 1)), number, "must count the rings 1, 2, 3 and so on.")
    if (blank := (rows.fish["fish"] == "").to_numpy()).any():
        raise InputError(
            f"{table.place(int(blank.argmax()))}: this ring names no fish. Fill that in, or name its column "
            f"with {table.hint('fish')}."
        )
    reading = _readings(table, codes(rows.fish["fish"]), ring)
    values = np.full((reading.max() + 1, int(ring.max())), np.nan)
    values[reading, ring.astype(int) - 1] = rows.widths[:, 0]
    twice = pd.Series(codes(reading, ring)).duplicated().groupby(reading).any().to_numpy()
    rows = _with_facts_of_rings(rows, reading, ring)
    grouped = rows.fish.groupby(reading)
    differ = grouped[[*_LABELS, "year_class", "year", "calibration"]].nunique().gt(1).any(axis=1).to_numpy()
    scales = replace(rows, fish=grouped.first().reset_index(drop=True), widths=values).without(twice, _TWICE)
    return scales.without(differ[~twice], "its rows disagree on age, maturity or year")


def _readings(table: Table, name: np.ndarray, ring: np.ndarray) -> np.ndarray:
    """Where a name has its rings twice, a column such as the reader or the station tells the sets apart."""
    turn = pd.Series(name).groupby([name, ring]).cumcount().to_numpy()
    if not turn.any():
        return name
    fewest = codes(name, turn).max()
    for _, cells in table.cells.items():
        split = codes(name, cells)
        if split.max() == fewest and codes(split, ring).max() + 1 == len(ring):
            return split
    if len(np.unique(name[turn > 0])) > _HABIT * (name.max() + 1):
        cure = "Add a column 'reading' that numbers each fish's readings, or give each fish its own name."
        table.refuse_rows(turn > 0, f"this fish has a ring twice, and so do many others. {cure}")
    return name


def _with_facts_of_rings(rows: Scales, reading: np.ndarray, ring: np.ndarray) -> Scales:
    """An age, a year or a maturity that changes along the rings is the ring's, not the fish's."""
    fish = rows.fish.copy()

    def of_rings(values: pd.Series, step: np.ndarray | int) -> bool:
        changes = values.groupby(reading).nunique() > 1
        in_step = (values - step).groupby(reading).nunique() == 1
        return bool(changes.any() and in_step[changes].mean() > _NEARLY_ALL)

    age_then = ring
    if of_rings(fish["age"], ring):
        age_then = fish["age"].to_numpy()
        fish["age"] = fish["age"].groupby(reading).transform("max")
        rows = rows.noting("The age is that of each ring, so a fish's age at capture is that of its last.")
    if of_rings(fish["year"], ring):
        fish["year"] += fish["age"] - age_then
    mature_from = pd.Series(age_then).where(fish["mature"] == 1).groupby(reading).transform("min")
    changing = fish["mature"].groupby(reading).nunique() > 1
    if (
        changing.mean() > _HABIT
        and (fish["mature"] == (age_then >= mature_from))[fish["mature"].notna()].mean() > _NEARLY_ALL
    ):
        fish["maturation_age"] = fish["maturation_age"].fillna(mature_from)
        fish["mature"] = fish["mature"].groupby(reading).transform("max")
        rows = rows.noting("Maturity is that of each ring, so a fish matured at its first mature one.")
    return replace(rows, fish=fish)
