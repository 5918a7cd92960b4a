"""Read tracking files into one table, and count every row that is left out."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, listing, option
from migrata.core.inputs import note_reading
from migrata.io.tables import BadRows, Source, Table
from migrata.io.tables.spreadsheets import SPREADSHEETS
from migrata.report import files_among
from migrata.tracks.reading import animals, columns, formats
from migrata.tracks.reading.layout import Layout
from migrata.tracks.reading.recoveries import recoveries_in
from migrata.tracks.reading.sifting import sifted
from migrata.tracks.table import TRACK, Tracks

Sources: TypeAlias = Tracks | Source | Iterable[Source]


@dataclass
class _Rows:
    """The rows of one file, with the number that could not be read."""

    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    unreadable: int = 0


def read(sources: Sources, **layout: Any) -> Tracks:
    """Read tracking files into one table of fixes.

    Args:
        sources: A file (table, GPX or CF trajectories) or DataFrame, or a list of them.
        **layout: What the files do not say for themselves, as in `Layout`.

    Returns:
        The fixes in order, and a count of the other rows by reason.

    Example:
        >>> read = tracks.read(["2019.csv", "2020.csv"], zone="Europe/Rome")
        >>> read.fixes.groupby("animal").size()
    """
    if isinstance(sources, Tracks):
        if layout:
            raise InputError(f"These tracks are read already. Give {listing(layout)} to tracks.read.")
        return sources
    given = Layout.from_dict({k: v for k, v in layout.items() if v is not None}, source="Reading tracks")
    listed = [sources] if isinstance(sources, str | Path | pd.DataFrame | Table) else list(sources)
    if not listed:
        raise InputError("No tracking file is named. Name at least one.")
    files, names = files_among(*listed), _fallback_names(listed)
    source = listing(files) or "The table"
    parts = [_rows(one, given, name) for one, name in zip(listed, names, strict=True)]
    notes = [note for part in parts for note in part.notes]
    rows = pd.concat(animals.told_apart([part.frame for part in parts], names, notes), ignore_index=True)
    if not rows["dated"].all() and (given.start or given.end):
        cure = f"so {option('start')} and {option('end')} cannot apply. Remove them."
        raise InputError(f"the times have no date, {cure}", source)
    fixes, dropped = sifted(rows, given, source)
    if unreadable := sum(part.unreadable for part in parts):
        dropped = {"unreadable": unreadable} | dropped
    synthetic, dated = bool(fixes["synthetic"].any()), fixes["dated"].to_numpy()
    micros = np.round(fixes["seconds"].to_numpy() * 1e6).astype("int64").view("datetime64[us]")
    fixes["time"] = pd.DatetimeIndex(np.where(dated, micros, np.datetime64("NaT")), tz="UTC")
    kept = [
        *TRACK,
        "time",
        "seconds",
        "lon",
        "lat",
        "measured",
        *fixes.columns.intersection(["argos_class", "error_m"]),
    ]
    return Tracks(
        fixes[kept].reset_index(drop=True), dropped, files, given.to_dict(), synthetic, tuple(notes)
    )


def _fallback_names(sources: list[Source]) -> list[str]:
    """A name for the animal of each file that names none. Different files are different animals."""
    paths = [next(iter(files_among(one)), Path(f"table {number}")) for number, one in enumerate(sources, 1)]
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    return [stem if stems.count(stem) == 1 else str(path) for stem, path in zip(stems, paths, strict=True)]


def _rows(source: Source, layout: Layout, unnamed: str) -> _Rows:
    if isinstance(source, pd.DataFrame):
        source = source.dropna(axis=1, how="all")
    if not isinstance(source, str | Path):
        return _from_table(layout.read_table(source), layout, unnamed)
    path = Path(source)
    if not path.is_file():
        raise InputError("no such file. Check the path.", path)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".gpx", ".nc", ".nc4"):
        note_reading(path)
    if suffix == ".gpx":
        return _Rows(formats.read_gpx(path, unnamed, layout.encoding))
    if suffix in (".nc", ".nc4"):
        return _Rows(formats.read_trajectories(path))
    table = layout.read_table(path)
    stated = {} if suffix in SPREADSHEETS else formats.stated_in_comments(path)
    layout = layout.model_copy(update={"crs": layout.crs or stated.get("crs")})
    rows = _from_table(table, layout, stated.get("animal", unnamed))
    if "flight" in stated:
        rows.frame["flight"] = animals.one_label(stated["flight"], len(rows.frame))
    return rows


def _from_table(whole: Table, layout: Layout, unnamed: str) -> _Rows:
    table, first = whole, None
    while True:
        try:
            recoveries = recoveries_in(table, layout)
            frame = columns.fixes_in(table, layout, unnamed) if recoveries is None else recoveries
            break
        except BadRows as error:
            first, table = first or error, table.select(~np.isin(table.lines, error.lines))
            if len(table) < len(whole) / 2:  # then it is not the rows that are wrong
                raise first from None
            if not layout.skip_bad_rows:
                cure = f"To drop and count such rows, add {option('skip_bad_rows', True)}."
                raise InputError(f"{error.reason} {cure}", error.source) from None
    if first:
        table.note(
            f"rows that cannot be read are left out (line {listing(np.setdiff1d(whole.lines, table.lines))})."
        )
    return _Rows(frame, columns.accounted(table, layout, frame), len(whole) - len(table))
