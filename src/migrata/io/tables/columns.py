"""The time, animal, count and flag of each row, from whichever columns hold them."""

import operator
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, counted, listing, suggestion
from migrata.io.tables import roles
from migrata.io.tables.cells import MISSING
from migrata.io.tables.names import WHOLE_DATE, label_key, name_key, split_name
from migrata.io.tables.roles import Role
from migrata.io.tables.table import Table
from migrata.io.tables.zones import zone_in

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_CALENDAR = ("year yr", "month mon", "day day_of_month", "hour hr", "minute min", "second sec")


def time_column(table: Table, role: Role = roles.TIME, given: str | None = None) -> tuple[Table, str | None]:
    """The table with each row's date and time of day in one column, and that column's name, or None.

    `given` may be "DATE+TIME". Columns `year`, `month` and `day` serve where no other does.
    """
    table.usage.sought |= {role.key, roles.TIME_OF_DAY.key}
    if given:
        names = [given] if table.find(given) and "+" in table.require(given) else given.split("+", 1)
        found = [table.require(name) for name in names]
    elif role.key in table.chosen:
        found = list(table.chosen[role.key][:2])
    else:
        found = _with_other_half(table, _trusted_times(table, role))
    if found and roles.TIME_OF_DAY.key in table.chosen:
        found = [found[0], table.chosen[roles.TIME_OF_DAY.key][0]]
    calendar = [table.find(*names.split()) for names in _CALENDAR]
    if not found and all(calendar[:3]):
        found = list(table.chosen.get(roles.TIME_OF_DAY.key, ()))
    if all(calendar[:3]) and (not found or (len(found) == 1 and _is_time_of_day(table, found[0]))):
        table = _from_calendar(table, calendar[:3] if found else calendar)
        found = ["year+month+day", *found]
    if len(found) == 2:
        return _joined(table, *found), "+".join(found)
    if not found:
        table.usage.unfilled += [role, roles.DAY_NUMBER]
        return table, None
    if not table.cells[found[0]].head(100).str.contains(r":|^\d*\.?\d*$").any():  # dates alone
        table.usage.unfilled.append(roles.TIME_OF_DAY)
    return table, table.require(found[0])


def _is_time_of_day(table: Table, name: str) -> bool:
    return bool(table.cells[name].head(100).str.fullmatch(r"\d\d?:\d\d[\d:., ]*(?:[AP]M)?").any())


def _with_other_half(table: Table, found: list[str]) -> list[str]:
    """Both of `release_date` and `release_time`, where one was found and the time is only that of day."""
    if len(found) != 1:
        return found
    date, time = (table.find(re.sub("(?i)date|time", word, found[0])) for word in ("date", "time"))
    return [date, time] if date and time and date != time and _is_time_of_day(table, time) else found


def _trusted_times(table: Table, role: Role) -> list[str]:
    stems: dict[str, str] = {}
    taken = {column for columns in table.chosen.values() for column in columns}
    # A column in UTC wins over its twin in local time.
    for column in sorted(
        table.columns, key=lambda name: (zone_in(name) or "UTC").upper() not in ("UTC", "GMT")
    ):
        stem = split_name(column)[0]
        stems.setdefault(name_key(stem.replace(zone_in(stem) or "", "")), column)
    for names in role.names.split():
        found = [table.find(name) or stems.get(name_key(name)) for name in names.split("+")]
        if (
            all(found)
            and taken.isdisjoint(found)
            and not (names == "day+time" and table.cells[found[0]].str.len().max() < 6)
        ):
            return [name for name in found if name]
    return []


def _joined(table: Table, date: str, time: str) -> Table:
    days = table.cells[table.require(date)].str.replace(r"[ T]00:00(?::00(?:\.0+)?)?Z?$", "", regex=True)
    clock = table.cells[table.require(time)]
    if clock.str.fullmatch(r"(?:[012]?\d)?[0-5]?\d|").all() and clock.str.len().max() > 2:  # 724 is 07:24
        clock = clock.str.zfill(4).str.replace(r"(\d\d)$", r":\1", regex=True).where(clock != "", "")
    elif name_key(time) == "hour" and not clock.str.contains(":").any():
        since = pd.to_timedelta(np.round(table.numbers(time) * 3600), unit="s")
        clock = pd.Series((pd.Timestamp(0) + since).strftime("%H:%M:%S"), clock.index, "str").fillna("")
        table.refuse(np.asarray(since.days != 0) & (clock != ""), time, "is not an hour from 0 to 23.")
    whole = (days + " " + clock).where(clock.str.contains(r"\d") & days.str.contains(r"\d"), "")
    # Either column may hold the whole timestamp already.
    whole = whole.mask(days.str.contains(":"), days).mask(clock.str.contains(r"\d[-/]\w+[-/]\d"), clock)
    units = {**table.units, f"{date}+{time}": f"{table.units.get(date, '')} {table.units.get(time, '')}"}
    return replace(table.with_text(f"{date}+{time}", whole), units=units)


def _from_calendar(table: Table, parts: list[str | None]) -> Table:
    whole, *rest = (table.present(table.require(name)).str.zfill(2) if name else "00" for name in parts)
    for mark, text in zip("-- ::", rest, strict=False):
        whole = whole + mark + text
    return table.with_text("year+month+day", pd.Series(whole).fillna(""))


def animal_column(
    table: Table, given: str | None = None, role: Role = roles.ANIMAL, repeated: bool = False
) -> str | None:
    """The column that names each row's animal, or None.

    A column such as `id` or `sample_id` serves only where no surer one does. If none of its values repeats,
    it may merely number the rows, so `Table.account` still asks about others that may name the animal.
    With `repeated`, animals have many rows each, and a column in which no value repeats comes last.
    """
    if given or role.key in table.chosen:
        return table.column(role, given)
    # Fastloc files repeat `Id` for each satellite.
    unsure = [found[0] for name in roles.UNSURE_ANIMAL_NAMES.split() if len(found := table.named(name)) == 1]
    sure = table.candidates(role)
    unique = []
    for name in (*sure, *unsure):
        distinct = table.cells[name].drop_duplicates()
        if distinct.str.lower().isin(MISSING).all():
            continue
        all_differ = len(distinct) == len(table) and not (repeated and len(table) <= 2)
        if all_differ and (repeated or name in unsure):
            unique.append(name)
        elif repeated or not unique:
            return table.require(name)
    table.usage.unfilled.append(role)
    return table.require(unique[0]) if unique and (unique[0] in sure or not repeated) else None


def read_counts(table: Table, role: Role = roles.COUNT, given: str | None = None) -> np.ndarray | None:
    """The whole number, 0 or more, that each row stands for, or None if no column says."""
    name = table.column(role, given)
    if name is None:
        return None
    counts = table.numbers(name, allow_missing=False, unit="count")
    whole = counts.clip(0, 1e15).astype(np.int64)
    table.refuse(whole != counts, name, "must be a whole number, 0 or more.")
    return whole


def flagged_rows(table: Table) -> np.ndarray:
    """The rows with yes in a column such as `outlier` or `exclude`, or no in one such as `valid`."""
    bad, good = (table.candidates(role) for role in (roles.MARKS_BAD, roles.MARKS_GOOD))
    flagged = np.zeros(len(table), bool)
    for name in bad:
        flagged |= table.booleans(name) == 1
    if overruled := table.find("manually_marked_valid"):
        flagged &= table.booleans(overruled) != 1
    for name in good:
        flagged |= table.booleans(name) == 0
    return flagged


def without_flagged(table: Table) -> Table:
    """The table without its `flagged_rows`, which `Table.account` will report."""
    flagged = flagged_rows(table)
    if not flagged.any():
        return table
    if flagged.all():
        raise InputError("every row is flagged as one to leave out. Check the flags.", table.source)
    table.note(f"{counted(flagged.sum(), 'flagged row')} left out (line {listing(table.lines[flagged])}).")
    return table.select(~flagged)


def read_times(
    table: Table, role: Role = roles.TIME, given: str | None = None, **how: Any
) -> pd.Series | None:
    """Each row's time in UTC, or None if no column gives it. The keywords are those of `Table.times`."""
    table, name = time_column(table, role, given)
    return table.times(name, **how) if name else None


def rows_where(table: Table, wanted: Mapping[str, object]) -> Table:
    """The rows that meet a condition in each named column, which `Table.account` will report.

    A condition is a label, a comparison ("> 100", "<= 2008-02-15"), a range with both ends ("2004..2008"),
    or a list of those of which any will do.
    """
    kept = np.ones(len(table), bool)
    for column, given in wanted.items():
        name = table.require(column)
        conditions = [str(condition) for condition in (given if isinstance(given, list | tuple) else [given])]
        before = kept.sum()
        kept &= np.any([_meeting(table, name, condition.strip()) for condition in conditions], axis=0)
        if not kept.any():
            raise InputError(f"no row is left whose {name} is {listing(conditions)}. Check it.", table.source)
        table.note(f"using the {kept.sum():,} of {before:,} rows whose {name} is {listing(conditions)}.")
    return table.select(kept)


def _meeting(table: Table, name: str, condition: str) -> np.ndarray:
    labels = table.labels(name)
    alike = np.array([label_key(label) == label_key(condition) for label in labels.categories])
    if alike.any():
        return alike[labels.codes]
    if ends := re.fullmatch(r"(.+?)\s*\.\.\s*(.+)", condition):
        return _compared(table, name, ">=", ends[1]) & _compared(table, name, "<=", ends[2])
    if comparison := re.fullmatch(r"([<>]=?)\s*(.+)", condition):
        return _compared(table, name, comparison[1], comparison[2])
    cure = suggestion(condition, sorted(filter(None, labels.categories)))
    raise InputError(f"{table.source} has no row with '{condition}' in column '{name}'. {cure}")


def _compared(table: Table, name: str, sign: str, limit: str) -> np.ndarray:
    stated = Table.from_frame(pd.DataFrame({name: [limit]}), f"The condition '{sign} {limit}'")
    if not re.search(WHOLE_DATE, limit):
        return _COMPARISONS[sign](table.numbers(name), stated.numbers(name)[0])
    times = table.times(name)
    # A date stands for the whole of its day.
    times = times if ":" in limit else times.dt.floor("D")
    return _COMPARISONS[sign](times, stated.times(name).iloc[0]).to_numpy()
