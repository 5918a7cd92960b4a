"""Which rows of a table of measurements are one animal: spots on an otolith, or readings of a scale.

Names decide. Where the measurements contradict the names, the command asks, and changes nothing.
"""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, counted, listing
from migrata.io.tables import Role, Table, label_key, roles
from migrata.io.tables.names import name_words
from migrata.stats.likeness import Likeness, Scatter, codes

SUMMARIES = ("mean", "median", "first", "last")
_STEM = Role("animal_stem", "a name such as F7-2, whose last part numbers the spot", "")
_LOOSE = Role("animal", "the animal or the row", "id image_name")
_ANIMAL = (
    r"(?:fish|otolith|oto|individual|indiv|ind|animal|specimen|subject|bird|larva)"
    r" ?(?:id|no|nr|num|number|code|name|key|label|ref)?"
)
_ROW_NAME = r"\b(?:id|name|sample|code|label)$"
_PLACE = (
    r"\b(?:station|stn|site|haul|tow|trawl|cruise|survey|location|locality|place|colony|river|stream|lake|area"
    r"|year|date)"
)
_REPEAT = r"\b(?:spot|rep|replicate|reading|reader|ablation)\b"
_PART = rf"{_REPEAT}|\b(?:zone|transect|distance|band|range|side)\b"
_COVARIATE = (
    r"\b(?:length|len|weight|wt|mass|age|sex|stage|month|day|time|depth|temp\w*|sal\w*|lat\w*|lon\w*|cohort"
    r"|region|stock|population|species|taxon)\b"
)
_CORE = ("core", "nucleus", "primordium", "natal")

_CHANCE = 0.001  # of a needless question about a column of unrelated rows
_ALIKE = 0.5  # the correlation at which a set's rows share more of their variance than they do not
_COPIES = 0.9  # the correlation asked of rows that only stand together, since neighbours are often related
_FEWEST_SETS = 8  # a column of fewer sets holds groups of animals, and fewer repeats show nothing
_RUNS = (2, 3, 5)  # of successive rows; most other numbers of spots are multiples of these


@dataclass(frozen=True)
class Repeats:
    """The animal of each row.

    Attributes:
        animal: A code from 0, in order of appearance.
        names: Each row's name, or an empty string.
        columns: Those that the names came from.
    """

    animal: np.ndarray
    names: np.ndarray
    columns: list[str]

    @property
    def first(self) -> np.ndarray:
        """A mask of each animal's first row."""
        return ~pd.Series(self.animal).duplicated().to_numpy()


def find_repeats(
    table: Table,
    values: np.ndarray,
    *,
    taken: Iterable[str | None] = (),
    classes: np.ndarray | None = None,
    apart: Sequence[np.ndarray] = (),
    facts: Sequence[np.ndarray] = (),
    seek_unnamed: bool = True,
) -> Repeats:
    """Gather a table's rows by their names. Unless the user named the column, doubts are an error.

    Args:
        table: The table.
        values: Its measurements, as (row, measure).
        taken: Columns that have other roles.
        classes: Codes of groups whose members are alike for good reason.
        apart: Labels, such as the stock, in which one animal's rows cannot differ.
        facts: Labels in which they seldom do.
        seek_unnamed: Whether to ask about alike rows that no name joins.
    """
    taken = {table.find(name) for name in taken if name}
    columns = naming_columns(table, taken)
    names = read_names(table, columns)
    repeats = Repeats(_by_name(names, apart), names, columns)
    if (again := repeats.first & (names != "") & pd.Series(names).duplicated().to_numpy()).any():
        table.note(
            f"{counted(again.sum(), 'name')} in '{','.join(columns)}' recur in another group, year or place "
            f"(line {listing(table.lines[again])}), where their rows are kept apart."
        )
    if table.chosen.keys() & {roles.ANIMAL.key, _STEM.key}:
        return repeats
    scatter = Scatter(values, codes(np.zeros(len(table)) if classes is None else classes))
    single = [name for name in table.columns if table.columns.count(name) == 1 and name not in columns]
    if not repeats.first.all():
        _ask_if_unalike(table, repeats, scatter, single, facts)
    if seek_unnamed:
        free = [name for name in single if name not in taken]
        _ask_if_alike(table, repeats, scatter, free, apart)
        if not columns:
            _ask_if_unnamed(table, values, scatter, free)
    return repeats


def naming_columns(table: Table, taken: Container[str | None] = ()) -> list[str]:
    """The columns that name the animals: the user's, or one of a known name, or one that labels each row."""

    def names_animals(name: str) -> bool:
        distinct = table.present(name).dropna().drop_duplicates()
        # A column `otolith` may hold left and right, and `fish` the species.
        kinds = len(distinct) <= 3 < len(table) / 2 and not distinct.str.contains(r"\d|^\w$").any()
        return len(distinct) > 0 and not (kinds and "id" not in name.lower())

    trusted = table.candidates(_STEM) or table.candidates(roles.ANIMAL)
    if table.chosen.keys() & {roles.ANIMAL.key, _STEM.key}:
        return trusted
    free = [name for name in table.columns if name not in taken and table.columns.count(name) == 1]
    likely = [name for name in free if re.fullmatch(_ANIMAL, name_words(name))]
    for name in (*trusted, *likely, *table.candidates(_LOOSE)):
        if name not in taken and names_animals(name):
            return [name]
    labels = (name for name in free if re.search(_ROW_NAME, name_words(name)))
    return [name for name in labels if table.cells[name].is_unique][:1]


def read_names(table: Table, columns: Sequence[str]) -> np.ndarray:
    """What these columns together call each row, or an empty string."""
    names = np.full(len(table), "", object)
    for column in columns:
        cells = table.cells[table.require(column)].str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
        if column in table.chosen.get(_STEM.key, ()):
            cells = _stems(cells)
        # Looking for other spellings is slow, and needless where every row has a name of its own.
        distinct = cells.str.lower().str.replace(r"[-_ ]", "", regex=True).is_unique
        labels = np.asarray(cells if distinct else table.with_text(column, cells).labels(column), object)
        labels = np.where(table.present(column).isna(), "", labels)
        names = np.where((names == "") | (labels == ""), names + labels, names + " " + labels)
    return names


def chosen_rows(table: Table, repeats: Repeats, how: str | None, key: str) -> np.ndarray:
    """A mask of the rows that `how` picks: all for one of `SUMMARIES`, or else those of "COLUMN=VALUE"."""
    name, _, value = (part.strip() for part in (how or "mean").partition("="))
    if not value and name not in SUMMARIES:
        raise InputError(f"{table.hint(key, how)} must be {listing(SUMMARIES)} or COLUMN=VALUE.")
    if not value or (repeats.first.all() and not table.find(name)):
        return np.ones(len(table), bool)
    chosen = table.cells[table.require(name)].map(label_key).to_numpy() == label_key(value)
    if not chosen.any():
        raise InputError(f"no row has '{value}' in column '{name}'. Check {table.hint(key)}.", table.source)
    return chosen


def one_value_each(
    table: Table, values: np.ndarray, repeats: Repeats, how: str | None, key: str | None
) -> np.ndarray:
    """Each animal's values: the summary that `how` names, or the mean of its `chosen_rows`."""
    values = np.where(chosen_rows(table, repeats, how, key or "")[:, None], values, np.nan)
    summary = how if how in SUMMARIES else "mean"
    if (again := ~repeats.first).any():
        parts = [name for name in table.columns if re.search(_PART, name_words(name))]
        example = f"{parts[0]}={table.cells[parts[0]].min()}" if parts and not how else None
        which = f" with {how}" if how and how not in SUMMARIES else ""
        otherwise = f"; {table.hint(key, example)} chooses otherwise" if key else ""
        table.note(
            f"{counted(again.sum(), 'row')} with an earlier name in '{','.join(repeats.columns)}' (line "
            f"{listing(table.lines[again], 3)}). Each name has the {summary} of its rows{which}, which "
            f"leaves {repeats.first.sum():,}{otherwise}."
        )
    return pd.DataFrame(values).groupby(repeats.animal).agg(summary).to_numpy()


def core_rows(table: Table, repeats: Repeats) -> str | None:
    """The choice of the core alone, where a column tells an otolith's core from its other spots."""
    if repeats.first.all():
        return None
    for name, cells in table.cells.items():
        core = cells.str.lower().isin(_CORE).to_numpy()
        if codes(repeats.animal, core).max() > repeats.animal.max():
            return f"{name}={cells[core].iloc[0]}"
    return None


def unnamed_parts(table: Table, part: np.ndarray | pd.Series) -> InputError:
    """The error for a table with a row for each ring or band, in which nothing is known to name the fish."""
    sets = {name: codes(table.cells[name]) for name in table.unused if table.columns.count(name) == 1}
    whole = [name for name, own in sets.items() if codes(own, part).max() + 1 == len(table)]
    example = min(whole, key=lambda name: sets[name].max(), default="NAME")
    cure = f"Name it, as with {table.naming(roles.ANIMAL, example)}."
    return InputError(f"no column is recognised as the fish. {cure}", table.source)


def _by_name(names: np.ndarray, apart: Sequence[np.ndarray]) -> np.ndarray:
    return codes(names, np.where(names == "", np.arange(len(names)), -1), *apart)


def _stems(cells: pd.Series) -> pd.Series:
    return cells.str.replace(r"[-_./ ]+[^-_./ ]{1,8}$|(?<=\d)[A-Za-z]$", "", regex=True)


def _is_shown(likeness: Likeness, least: float = 0.0) -> bool:
    return likeness.p < _CHANCE and likeness.correlation >= least


def _ask_if_unalike(
    table: Table, repeats: Repeats, scatter: Scatter, others: list[str], facts: Sequence[np.ndarray]
) -> None:
    """A name may recur because the numbering starts again, as it often does at each station."""
    [column] = repeats.columns
    words = {name: name_words(name) for name in others}
    parts = [
        name
        for name in others
        if re.search(_PART, words[name]) or table.cells[name].str.lower().isin(_CORE).any()
    ]
    places = [name for name in others if re.search(_PLACE, words[name]) and name not in parts]
    doubts: list[tuple[str, np.ndarray | pd.Series]] = [(name, table.cells[name]) for name in places]
    doubts += [("", fact) for fact in facts]
    if not parts:
        rows = scatter.likeness(repeats.animal)
        if rows.repeats >= _FEWEST_SETS and rows.correlation < _ALIKE:
            doubts.append(("", np.arange(len(table))))
    for place, labels in doubts:
        finer = codes(repeats.animal, labels)
        if finer.max() > repeats.animal.max() and not _is_shown(scatter.likeness(repeats.animal, finer)):
            row = int(np.argmax(~pd.Series(finer).duplicated().to_numpy() & ~repeats.first))
            if place:
                cure = f"add {table.naming(roles.ANIMAL, f'{place},{column}')}"
            else:
                cure = f"give each a name of its own, or add {table.hint('ignore', [column])}"
            where = f" under another '{place}'" if place else ""
            raise InputError(
                f"'{repeats.names[row]}' in column '{column}' recurs{where}, and such rows are not clearly "
                f"alike. If they are different animals, {cure}. If each name is one animal, add "
                f"{table.naming(roles.ANIMAL, column)}.",
                table.place(row),
            )


def _ask_if_alike(
    table: Table, repeats: Repeats, scatter: Scatter, free: list[str], apart: Sequence[np.ndarray]
) -> None:
    """The animals may be named by a column that is not known by its name."""
    loose = not repeats.columns or not _is_sure(table, repeats.columns[0])
    for labels, least, question in _other_names(table, repeats.columns, free if loose else []):
        sets = _by_name(labels.fillna("").to_numpy(object), apart)
        gathers = scatter.classes + _FEWEST_SETS <= sets.max() + 1 <= repeats.animal.max()
        nested = codes(repeats.animal, sets).max() == repeats.animal.max()
        if gathers and nested and _is_shown(scatter.likeness(sets, repeats.animal), least):
            raise InputError(question, table.source)


def _is_sure(table: Table, column: str) -> bool:
    """Whether a column is known to name animals, rather than rows or the two otoliths of each."""
    words = name_words(column)
    known = column in table.candidates(roles.ANIMAL) or re.fullmatch(_ANIMAL, words)
    return bool(known) and not words.startswith("oto")


def _other_names(table: Table, named: list[str], free: list[str]) -> Iterator[tuple[pd.Series, float, str]]:
    """Each other way to name the animals, the likeness that would speak for it, and the question to ask."""
    for name in (*named, *free):
        cells = table.present(name)
        measured = cells.head(1000).str.fullmatch(r"[-+<]?\d*[.,]\d*[1-9]\d*").any()
        if measured or cells.isna().all() or re.search(f"{_PLACE}|{_COVARIATE}", name_words(name)):
            continue
        otherwise = table.naming(roles.ANIMAL, name) if name in named else table.hint("ignore", [name])
        alike = f"in column '{name}' are very alike. If each set is one animal,"
        ending = f"If not, add {otherwise}."
        if not cells.dropna().is_unique:
            cure = table.naming(roles.ANIMAL, name)
            yield cells, _ALIKE, f"rows that share a value {alike} add {cure}. {ending}"
            continue
        cure = table.naming(_STEM, name)
        yield (
            _stems(cells),
            _COPIES,
            f"rows whose names differ only in their last part {alike} add {cure}. {ending}",
        )
        if cells.isna().any():
            yield (
                cells.ffill(),
                _ALIKE,
                f"a named row and the blank ones below it {alike} fill them in. {ending}",
            )


def _ask_if_unnamed(table: Table, values: np.ndarray, scatter: Scatter, free: list[str]) -> None:
    """Where nothing names the rows, an animal's may still be numbered, or follow each other."""
    cure = "Add a column 'animal' that names the animal of each row"
    for name in free:
        if re.search(_REPEAT, name_words(name)) and roles.varies(table.cells[name]):
            choice = table.hint("where", {name: table.cells[name].mode().iloc[0]})
            raise InputError(
                f"column '{name}' suggests that each animal has several rows. {cure}, or choose one of "
                f"each, as with {choice}. If each row is an animal, add {table.hint('ignore', [name])}.",
                table.source,
            )
    steps = np.sign(np.nan_to_num(np.diff(values, axis=0)))
    # In a table that is sorted by a measure, most of its steps go one way.
    if scatter.measures < 2 or (2 * np.abs(steps.sum(axis=0)) > np.abs(steps).sum(axis=0)).any():
        return
    for run in _RUNS:
        if len(table) >= run * _FEWEST_SETS and _is_shown(
            scatter.likeness(np.arange(len(table)) // run), _COPIES
        ):
            raise InputError(
                f"successive rows are very alike, as if each animal were measured several times. {cure}.",
                table.source,
            )
