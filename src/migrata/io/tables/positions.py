"""Longitude and latitude, however a table writes their hemispheres, minutes and seconds."""

import re

import numpy as np

from migrata.core.errors import InputError
from migrata.io.tables import roles
from migrata.io.tables.cells import MISSING
from migrata.io.tables.names import name_words
from migrata.io.tables.roles import Role
from migrata.io.tables.table import Table

_SIDES = {"lon": ("E", "W", "east", "west"), "lat": ("N", "S", "north", "south")}
_HEMISPHERE = (
    r"hemi|\bhem\b|^(?:n ?(?:or )?s|e ?(?:or )?w|north ?south|east ?west)\b"
    r"|^(?:lat|lon|lng)\w*? ?(?:ns|ew|h|dir\w*|ref|sign|card\w*|ind\w*|n s|e w)$"
)
_SIDE = r"(?:n|s|north|south)?\W?(?:e|w|east|west)?"
_NUMBER = r"\d+(?:[.,]\d+)?"
_ANGLE = (
    rf"(?i)^(?P<before>[NSEW])?\s*(?P<sign>[-+−])?(?P<degrees>{_NUMBER})\s*(?:[°º˚:]|deg)?"
    rf"(?:\s*(?<![\d.,])(?P<minutes>{_NUMBER})\s*['\u2032’:]?(?:\s*(?<![\d.,])(?P<seconds>{_NUMBER})\s*(?:[\"″”]|'')?)?)?"
    r"\s*(?P<after>[NSEW])?$"
)


def read_positions(
    table: Table,
    lon: Role = roles.LON,
    lat: Role = roles.LAT,
    given: tuple[str | None, str | None] = (None, None),
    allow_missing: bool = True,
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's longitude and latitude in degrees east and north, with NaN for a blank.

    Hemispheres may stand in the cells (`33°54'S`), in columns of their own (`N/S`), or in the names or units
    (`lon (W)`). Minutes and seconds may have columns too (`lat_deg`, `lat_min`).
    """
    x_name, y_name = table.needed(lon, given[0]), table.needed(lat, given[1])
    paired = all(_side_after(table, name, axis) for name, axis in ((x_name, "lon"), (y_name, "lat")))
    x = _degrees(table, x_name, "lon", paired, allow_missing)
    y = _degrees(table, y_name, "lat", paired, allow_missing)
    if (wrong := (np.abs(y) > 90) | (np.abs(x) > 360)).any():
        row = int(wrong.argmax())
        table.refuse_rows(
            wrong,
            f"{x_name} {x[row]:g}, {y_name} {y[row]:g} is not a place on Earth. Give decimal degrees, and "
            "check that the two are not swapped.",
        )
    return x, y


def _degrees(table: Table, name: str, axis: str, paired: bool, allow_missing: bool) -> np.ndarray:
    plus, minus, plus_word, minus_word = _SIDES[axis]
    try:
        values = table.numbers(name, allow_missing)
        sides = np.zeros(1)
    except InputError:
        if not table.cells[name].str.contains(r"(?i)^[NSEW]\s*\d|\d\s*[NSEW]$|[°º˚]|\d[ :]\d\d?\b").any():
            raise
        values, sides = _angles(table, name, axis, allow_missing)
    values = _with_minutes(table, name, values)
    if column := _side_column(table, name, axis, paired):
        written = table.present(table.require(column)).fillna("")
        table.refuse(~written.str.lower().str.fullmatch(_SIDE), column, "is not a hemisphere. Correct it.")
        letters = written.str.upper().str.replace(r"ORTH|OUTH|AST|EST", "", regex=True)
        sides = letters.str.contains(plus).to_numpy(float) - letters.str.contains(minus).to_numpy(float)
        unsided = (sides == 0) & (values > 0) & (sides < 0).any()
        table.refuse(unsided, name, f"has no hemisphere in '{column}'. Fill it in.")
    elif not sides.any():
        words = set(name_words(f"{name} {table.units.get(name, '')}").split())
        if words & {minus.lower(), minus_word} and not words & {plus.lower(), plus_word}:
            table.refuse(
                (values < 0) & (values > 0).any(),
                name,
                f"is negative, though others there are not. As the column is in degrees {minus_word}, give "
                f"each a letter, {plus} or {minus}.",
            )
            sides = -np.ones(1)
    if not sides.any():
        return values
    table.refuse((sides > 0) & (values < 0), name, f"is negative, but marked {plus}. Correct one of the two.")
    return np.where(sides < 0, -np.abs(values), values)


def _angles(table: Table, name: str, axis: str, allow_missing: bool) -> tuple[np.ndarray, np.ndarray]:
    """Signed degrees from cells such as 33°54.5'S, and 1, -1 or 0 for the letter that each has."""
    cells = table.cells[name]
    parts = cells.astype(object).str.extract(_ANGLE)
    degrees, minutes, seconds = (
        parts[part].str.replace(",", ".").astype(float).to_numpy()
        for part in ("degrees", "minutes", "seconds")
    )
    letters = parts["before"].fillna(parts["after"]).fillna("").str.upper().to_numpy()
    blank = cells.str.lower().isin(MISSING).to_numpy() & allow_missing
    wrong = (
        (np.isnan(degrees) & ~blank) | (minutes >= 60) | (seconds > 60) | ((degrees % 1 > 0) & (minutes >= 0))
    )
    wrong |= ~np.isin(letters, ["", *_SIDES[axis][:2]])
    table.refuse(
        wrong, name, f"is not a {axis}. Write it as decimal degrees, or as 33°54.5'{_SIDES[axis][1]}."
    )
    size = degrees + np.nan_to_num(minutes) / 60 + np.nan_to_num(seconds) / 3600
    sides = (letters == _SIDES[axis][0]).astype(float) - (letters == _SIDES[axis][1])
    return np.where(parts["sign"].isin(["-", "−"]), -size, size), sides


def _with_minutes(table: Table, name: str, degrees: np.ndarray) -> np.ndarray:
    stem = re.sub(r"(?i)[\W_]*deg(?:rees?)?\W*$", "", name)
    minutes = table.find(f"{stem} min", f"{stem} minutes", f"{stem} mins")
    if minutes is None or (degrees % 1 > 0).any() or table.find(f"{stem} max"):
        return degrees
    seconds = table.find(f"{stem} sec", f"{stem} seconds", f"{stem} secs")
    fraction = table.numbers(minutes) / 60 + (np.nan_to_num(table.numbers(seconds)) / 3600 if seconds else 0)
    table.refuse((fraction < 0) | (fraction > 1), minutes, "is not from 0 to 60 minutes. Correct it.")
    return degrees + np.copysign(fraction, degrees)


def _side_column(table: Table, name: str, axis: str, paired: bool) -> str | None:
    """The column of hemispheres: known by its name, or by its place after the degrees."""
    after = _side_after(table, name, axis)
    named = [
        c for c in table.columns if re.search(_HEMISPHERE, name_words(c)) and _holds_sides(table, c, axis)
    ]
    if after and (paired or after in named or after.startswith("column ")):
        return after
    lettered = {side: _lettered(table, side) for side in _SIDES}
    return next(iter(named or (lettered[axis] if all(lettered.values()) else [])), None)


def _lettered(table: Table, axis: str) -> list[str]:
    """Columns of nothing but N and S, or E and W. One of each is no coincidence."""
    starting = table.cells.columns[np.isin(table.cells.head(3).to_numpy(str), _SIDES[axis][:2]).any(axis=0)]
    return [name for name in starting if _holds_sides(table, name, axis)]


def _side_after(table: Table, name: str, axis: str) -> str | None:
    following = table.columns[table.columns.index(name) + 1 :][:1]
    return next((column for column in following if _holds_sides(table, column, axis)), None)


def _holds_sides(table: Table, name: str, axis: str) -> bool:
    if table.columns.count(name) > 1:
        return False
    cells = table.cells[name].head(10_000).str.lower()
    cells = cells[~cells.isin(MISSING)]
    either = cells.str.fullmatch(_SIDE).mean() > 0.5
    sides = cells[cells.str.fullmatch(_SIDE)]
    return bool(either and sides.str.contains("^[ns]" if axis == "lat" else "(?:[ew]|st)$").any())
