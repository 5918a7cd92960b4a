"""Which animal each fix belongs to. Rows that cannot be one animal's are never taken for one."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from migrata.core import geometry
from migrata.core.errors import InputError, listing, option
from migrata.io import tables
from migrata.io.tables import Role, Table, name_key, roles
from migrata.io.tables.cells import MISSING
from migrata.io.tables.names import name_words
from migrata.stats.likeness import codes
from migrata.tracks.reading.layout import Layout
from migrata.tracks.reading.reach import FASTEST_RETURN

# Words for where or how a fix was taken. Such a column sorts one animal's fixes by place too.
_NOT_ANIMALS = (
    r"station|receiver|array|site|loc|sat|fix|sensor|status|error|habitat|behav|state|zone|hour|day"
)
ANIMAL = replace(
    roles.ANIMAL, option="animal", resembles=rf"^(?!.*(?:{_NOT_ANIMALS})).*(?:{roles.ANIMAL.resembles})"
)
_TAG = Role(
    "tag",
    "the tag",
    "tag_local_identifier tag_id tag_name tag transmitter_id transmitter device_id collar_id ptt",
)
_DEVICE_DEFAULT = r"(?i)(?:active log|(?:current |new |unnamed )?track|untitled|gps ?log|log|route)\b.*"
_LONGER = 3  # how many times longer mixing animals must make their path, for it to be told from chance
_ROWS_CHECKED = 50_000
# Of fixes at the time of another; two tracks on one clock give a half, and a logger's slips few.
CLASHING = 0.3
FEWEST_CLASHES = 5  # among fewer fixes, one slip of a logger is already a large share
_MOST_TAKING_TURNS = 20


def one_label(label: str, rows: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(rows, np.int8), [label])


def column_in(table: Table, layout: Layout) -> str | None:
    return tables.animal_column(table, layout.animal, ANIMAL, repeated=True)


def names_in(table: Table, column: str | None, unnamed: str) -> pd.Categorical:
    """Each row's animal, or "" where it has none."""
    if column is None:
        return one_label(unnamed, len(table))
    labels = table.labels(column)
    blank = [name for name in labels.categories if name and name.lower() in MISSING]
    if not blank:
        return labels
    return pd.Categorical(np.where(labels.isin(blank), "", labels))


def settled(table: Table, column: str, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, once names that look alike and rows without a name have been checked against the fixes."""
    if "" in rows["animal"].cat.categories:
        nameless = (rows["animal"] == "").to_numpy() & np.isfinite(rows["lon"] + rows["seconds"]).to_numpy()
        # A tag with no animal was not deployed then. In any other table, a name was not filled in.
        undeployed = name_key(column) == "individuallocalidentifier"
        for tag in set(table.candidates(_TAG)) - {column}:
            undeployed = undeployed or table.present(tag)[nameless].notna().all()
        reason = f"'{column}' is empty. Fill it in, or name another column with {option('animal')}."
        table.refuse_rows(nameless & (not undeployed), reason)
    written = table.labels(column, merge=False)
    names = rows["animal"].array
    if len(written.categories) > len(names.categories) and _are_several(rows, written.codes, names.codes):
        # Colour rings, for one, differ by case alone.
        table.note(
            f"the names in '{column}' that look alike have separate tracks, so they stay apart after all."
        )
        return rows.assign(animal=written)
    return rows


def check_unshared_times(table: Table, rows: pd.DataFrame) -> None:
    """Refuse named animals that are in several places at once, if another column tells those rows apart."""
    rows = rows.iloc[: len(table)].assign(row=np.arange(len(table)))
    # Two animals are enough to tell.
    rows = rows[(rows["animal"].cat.codes < 2).to_numpy() & np.isfinite(rows["lon"] + rows["seconds"])]
    if "argos_class" in rows or not (
        len(rows["animal"].cat.categories) > 1 or table.usage.used & set(table.candidates(ANIMAL))
    ):
        return
    rows = rows.drop_duplicates(["flight", "animal", "seconds", "lon", "lat"])
    instant = codes(rows["flight"], rows["animal"], rows["seconds"]) if len(rows) else np.zeros(0, int)
    if len(rows) < FEWEST_CLASHES or 1 - (instant.max() + 1) / len(rows) <= CLASHING:
        return
    for name in (name for name in table.unused if table.columns.count(name) == 1):
        cells = table.cells[name].iloc[rows["row"]]
        # A column of names has several fixes to each; one with fewer than four is a measurement.
        if cells.nunique() <= len(rows) / 4 and codes(instant, cells).max() + 1 == len(rows):
            raise InputError(
                f"an animal is in several places at one time, each under another '{name}'. If that names the "
                f"trial or flight, add {option('flight', name)}.",
                table.source,
            )


def check_unmixed(table: Table, layout: Layout, rows: pd.DataFrame) -> None:
    """Refuse a table with no sure column of animals, if its rows fall into the tracks of several."""
    if layout.animal or len(rows) != len(table) or set(table.candidates(ANIMAL)) & table.usage.used:
        return
    rows = rows.head(_ROWS_CHECKED)
    within = rows.groupby(["flight", "animal"], observed=True).ngroup().to_numpy()
    for name, groups in _groupings(table.select(np.arange(len(rows))), rows):
        if _are_several(rows, groups, within):
            cure = f"Add {option('animal', name)}, or {option('flight', name)} if it is one animal's flights."
            raise InputError(
                f"these rows cannot be one animal's, and fall into tracks by '{name}'. {cure}"
                if name
                else "these rows cannot be one animal's: they jump between several tracks. Add a column that "
                f"tells the animals apart, and name it with {option('animal')}.",
                table.source,
            )


def _groupings(table: Table, rows: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    """Ways in which the rows might divide among animals: by a column, by their order, or by taking turns."""
    for name, cells in table.cells.items():
        if name not in table.usage.used and not re.search(_NOT_ANIMALS, name_words(str(name))):
            groups, distinct = pd.factorize(cells)
            if 1 < len(distinct) <= len(cells) / 2 and not distinct.str.fullmatch(r"-?\d*[.,]\d+").any():
                yield str(name), groups
    restarts = np.cumsum(np.diff(rows["seconds"], prepend=np.nan) < 0)
    # With fewer than four fixes between them, restarts of the clock are only rows out of order.
    if 0 < restarts[-1] < len(rows) / 4:
        yield "", restarts
    ordered = rows.dropna(subset=["lon", "seconds"]).sort_values("seconds", kind="stable")
    lon, lat, seconds = (ordered[name].to_numpy() for name in ("lon", "lat", "seconds"))
    lengths = geometry.great_circle(lon[1:], lat[1:], lon[:-1], lat[:-1])
    # Most steps are too fast for one animal, and there are enough for their median to say so.
    if len(lengths) > 8 and np.median(lengths - FASTEST_RETURN * np.diff(seconds)) > 0:
        turns = rows["seconds"].rank(method="first").fillna(0).to_numpy(int)
        yield from (("", turns % count) for count in range(2, min(len(rows) // 4, _MOST_TAKING_TURNS) + 1))


def _are_several(rows: pd.DataFrame, groups: np.ndarray, within: np.ndarray | int = 0) -> bool:
    """Whether these groups of fixes are separate tracks, so that mixing them makes a zigzag."""
    whole = np.isfinite(rows["lon"] + rows["seconds"]).to_numpy()
    lon, lat, seconds = (rows[name].to_numpy()[whole] for name in ("lon", "lat", "seconds"))
    within = np.broadcast_to(within, len(rows)).astype(np.int64)[whole]

    def steps(track: np.ndarray) -> tuple[float, int]:
        """The length of the tracks, and how often one is in two places at once."""
        order = np.lexsort((seconds, track))
        one = order[:-1]
        other = order[1:]
        lengths = geometry.great_circle(lon[one], lat[one], lon[other], lat[other]) * (
            track[one] == track[other]
        )
        return lengths.sum(), int(((seconds[one] == seconds[other]) & (lengths > 0)).sum())

    (mixed, clashes) = steps(within)
    (apart, clashes_apart) = steps(within << 32 | groups[whole])
    order = np.lexsort((seconds, within))
    switches = (np.diff(groups[whole][order]) != 0).sum()
    interleaved = switches >= 2 * len(np.unique(within << 32 | groups[whole])) - 1
    return interleaved and (mixed > _LONGER * apart or clashes - clashes_apart > CLASHING * len(lon))


def told_apart(parts: list[pd.DataFrame], files: list[str], notes: list[str]) -> list[pd.DataFrame]:
    """The rows of each file, with the file's name added to any name that is a device's default.

    Other names are one animal in every file. Where their tracks deny that, the user is asked.
    """
    tracks = pd.concat([part[["flight", "animal"]].drop_duplicates().astype("str") for part in parts])
    names = tracks["animal"][tracks.duplicated()]
    defaults = []
    for name in filter(None, names.unique()):
        if re.fullmatch(_DEVICE_DEFAULT, name):
            defaults.append(name)
            continue
        own = [part[part["animal"] == name] for part in parts]
        rows = pd.concat(own)
        file = np.repeat(np.arange(len(own)), [len(part) for part in own])
        if _are_several(rows, file, pd.factorize(rows["flight"].astype("str"))[0]):
            folder = "/*" if any("/" in each for each in files) else ""
            raise InputError(
                f"'{name}' has separate tracks at the same times in several files. If each file is a flight "
                f"or trial, add {option('file_names', '{flight}' + folder)}. If the files hold different "
                f"animals, add {option('file_names', '{animal}' + folder)}.",
                listing(files),
            )
    if not defaults:
        return parts
    notes.append(
        f"{listing(map(repr, defaults))} is a device's name for any track, so each has its file's too."
    )
    return [
        part.assign(
            animal=part["animal"].cat.rename_categories({name: f"{name} ({file})" for name in defaults})
        )
        for part, file in zip(parts, files, strict=True)
    ]
