"""Read tracking files into one table, and count every row that is left out."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, listing, option
from migrata.core.inputs import note_reading
from migrata.io.tables import BadRows, Source, Table, said_once
from migrata.io.tables.spreadsheets import SPREADSHEETS
from migrata.report import files_among
from migrata.tracks.arena import Arena
from migrata.tracks.reading import animals, columns, formats
from migrata.tracks.reading.file_names import labelled, said_by
from migrata.tracks.reading.layout import Layout
from migrata.tracks.reading.recoveries import recoveries_in
from migrata.tracks.reading.sifting import sifted
from migrata.tracks.reading.trimming import under_way
from migrata.tracks.table import TRACK, Tracks

Sources: TypeAlias = Tracks | Source | Iterable[Source]


@dataclass
class _Rows:
    """The rows of one file, with the number that could not be read."""

    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    unreadable: int = 0
    header: Table | None = None


def read(sources: Sources, **layout: Any) -> Tracks:
    """Read tracking files into one table of fixes.

    Args:
        sources: A file (table, GPX or CF trajectories) or DataFrame, or a list of them.
        **layout: What the files do not say for themselves, as in `Layout`.

    Returns:
        The fixes in order, and a count of the other rows by reason.

    Example:
        >>> fixes = pd.DataFrame({"id": "a", "time": ["2020-06-01 12:00", None], "lon": 11.0, "lat": 46.0})
        >>> read(fixes, zone="Europe/Rome")
        1 fix of 1 animal. Dropped: 1 without a time.
    """
    if isinstance(sources, Tracks):
        if layout:
            raise InputError(f"These tracks are read already. Give {listing(layout)} to tracks.read.")
        return sources
    given = Layout.from_dict({k: v for k, v in layout.items() if v is not None}, source="Reading tracks")
    listed = [sources] if isinstance(sources, str | Path | pd.DataFrame | Table) else list(sources)
    if not listed:
        raise InputError("No tracking file is named. Name at least one.")
    files = files_among(*listed)
    names = _fallback_names(listed)
    source = listing(files) or "The table"
    parts = [_rows(one, given, name, len(listed) == 1) for one, name in zip(listed, names, strict=True)]
    _check_options_apply(given, parts, source)
    notes = said_once(note for part in parts for note in part.notes)
    if given.file_names:
        if len(files) < len(listed):
            raise InputError(f"{option('file_names')} needs files, and a DataFrame has no name.")
        for part, file in zip(parts, files, strict=True):
            part.frame = labelled(part.frame, said_by(given.file_names, file))
    arena = _arena_of([part.frame for part in parts], given, source)
    rows = pd.concat(animals.told_apart([part.frame for part in parts], names, notes), ignore_index=True)
    if not rows["dated"].all() and (given.start or given.end):
        cure = f"so {option('start')} and {option('end')} cannot apply. Remove them."
        raise InputError(f"the times have no date, {cure}", source)
    fixes, dropped = sifted(rows, given, source)
    if given.trim:
        if arena and arena.length != "m":
            raise InputError(f"{option('trim')} needs metres. Give {option('pixel_size')}.", source)
        journeys = under_way(fixes, given, notes)
        dropped["outside_journey"] = int((~journeys).sum())
        fixes = fixes[journeys].copy()
    if unreadable := sum(part.unreadable for part in parts):
        dropped = {"unreadable": unreadable} | dropped
    synthetic = bool(fixes["synthetic"].any())
    dated = fixes["dated"].to_numpy()
    micros = np.round(fixes["seconds"].to_numpy() * 1e6).astype("int64").view("datetime64[us]")
    fixes["time"] = pd.DatetimeIndex(np.where(dated, micros, np.datetime64("NaT")), tz="UTC")
    kept = [
        *TRACK,
        "time",
        "seconds",
        *(("x", "y") if arena else ("lon", "lat")),
        "measured",
        *fixes.columns.intersection(["argos_class", "error_m"]),
    ]
    return Tracks(
        fixes[kept].reset_index(drop=True), dropped, files, given.to_dict(), synthetic, tuple(notes), arena
    )


def _check_options_apply(layout: Layout, parts: list[_Rows], source: str) -> None:
    """Among several files, an option may name a column of only some, but not of none."""
    if len(parts) > 1:
        layout.check_columns([part.header for part in parts if part.header is not None], source)


def _arena_of(frames: list[pd.DataFrame], layout: Layout, source: str) -> Arena | None:
    kinds = {
        Arena(
            "px" if frame["image"].any() and not layout.pixel_size else "m",
            "frames" if frame["in_frames"].any() else "s",
            bool(frame["image"].any()),
        )
        if "x" in frame
        else None
        for frame in frames
    }
    if len(kinds) > 1 or (kinds == {None} and (layout.arena or layout.pixel_size)):
        raise InputError(
            "these files differ in their units of place or time. Read each kind by itself.", source
        )
    return kinds.pop()


def _fallback_names(sources: list[Source]) -> list[str]:
    """A name for the animal of each file that names none. Different files are different animals."""
    paths = [next(iter(files_among(one)), Path(f"table {number}")) for number, one in enumerate(sources, 1)]
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    return [stem if stems.count(stem) == 1 else str(path) for stem, path in zip(stems, paths, strict=True)]


def _rows(source: Source, layout: Layout, unnamed: str, alone: bool) -> _Rows:
    if isinstance(source, pd.DataFrame):
        source = source.dropna(axis=1, how="all")
    if not isinstance(source, str | Path):
        return _from_table(layout.read_table(source, alone=alone), layout, unnamed)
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
    table = layout.read_table(path, alone=alone)
    stated = {} if suffix in SPREADSHEETS else formats.stated_in_comments(path)
    if not (layout.crs or layout.arena):
        layout = layout.model_copy(update={"crs": stated.get("crs")})
    rows = _from_table(table, layout, stated.get("animal", unnamed))
    if "flight" in stated:
        rows.frame["flight"] = animals.one_label(stated["flight"], len(rows.frame))
    return rows


def _from_table(whole: Table, layout: Layout, unnamed: str) -> _Rows:
    table = whole = columns.one_row_a_fix(whole, layout)
    first = None
    while True:
        try:
            recoveries = recoveries_in(table, layout)
            frame = columns.fixes_in(table, layout, unnamed) if recoveries is None else recoveries
            break
        except BadRows as error:
            first = first or error
            table = table.select(~np.isin(table.lines, error.lines))
            if len(table) < len(whole) / 2:  # then it is not the rows that are wrong
                raise first from None
            if not layout.skip_bad_rows:
                cure = f"To drop and count such rows, add {option('skip_bad_rows', True)}."
                raise InputError(f"{error.reason} {cure}", error.source) from None
    if first:
        table.note(
            f"rows that cannot be read are left out (line {listing(np.setdiff1d(whole.lines, table.lines))})."
        )
    header = whole.select(np.arange(0))
    return _Rows(frame, columns.accounted(table, layout, frame), len(whole) - len(table), header)
