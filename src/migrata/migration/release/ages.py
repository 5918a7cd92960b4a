"""How old the animals at each station were, so that a backward run can stop where they were spawned."""

import datetime as dt

import numpy as np

from migrata.core.errors import InputError, suggestion
from migrata.io import tables
from migrata.io.tables import Role, Table
from migrata.migration.clock import Clock
from migrata.migration.scenario.release import ReleaseSettings
from migrata.migration.scenario.values import DEGREE_DAYS

_AGE = Role("age", "the animals' age", "age egg_age larval_age", resembles=r"\bage\b", unit="s", sole=True)
_DEGREE_DAYS = Role(
    "degree_days",
    "the animals' age in degree-days",
    "degree_days age_degree_days day_degrees thermal_age",
    resembles=r"\b(?:deg(?:ree)? ?days?|dd|gdd|atu)\b",
    sole=True,
)
_STAGE = Role(
    "stage", "the animals' stage", "stage egg_stage development_stage", resembles=r"\bstage\b", sole=True
)


def read_ages(table: Table, settings: ReleaseSettings, filled: np.ndarray) -> tuple[np.ndarray, bool] | None:
    """The least and the greatest age of each row, and whether they are in degree-days and not seconds.

    Only the rows that are `filled` need one.
    """
    if settings.stage_ages:
        thermal = any(age.unit == DEGREE_DAYS for age in settings.stage_ages.values())
        return _by_stage(table, settings, filled), thermal
    thermal = _DEGREE_DAYS.key in table.chosen or not table.candidates(_AGE)
    if not (name := table.column(_DEGREE_DAYS if thermal else _AGE)):
        table.usage.unfilled.append(_AGE)
        if not settings.age and (name := table.column(_STAGE)):
            raise InputError(
                f"'{name}' gives stages, but not how old they are. Add their ages, as in "
                'release.stage_ages = { IA = "0-1.5 d" }, or list the column in release.ignore.',
                table.source,
            )
        return None
    if settings.age:
        raise InputError("it gives ages, and so does release.age. Remove one of them.", table.source)
    if not (thermal or table.unit(name) or table.find(f"{name} unit", f"{name} units")):
        raise InputError(f"'{name}' has no unit. Name it '{name}_days' or '{name}_hours'.", table.source)
    ages = table.numbers(name, unit="count" if thermal else "s")
    table.refuse(filled & ~(ages >= 0), name, "must be an age of 0 or more.")
    return np.repeat(np.where(filled, ages, 0)[:, None], 2, axis=1), thermal


def _by_stage(table: Table, settings: ReleaseSettings, filled: np.ndarray) -> np.ndarray:
    labels = table.labels(table.needed(_STAGE))
    known = {tables.label_key(name): span for name, span in settings.stage_ages.items()}
    spans = [known.get(tables.label_key(name), (np.nan, np.nan))[:2] for name in labels.categories]
    ages = np.array(spans, float)[labels.codes]
    for row in np.flatnonzero(filled & np.isnan(ages[:, 0]))[:1]:
        raise InputError(
            f"{table.place(int(row))}: release.stage_ages has no stage '{labels[row]}'. "
            f"{suggestion(labels[row], settings.stage_ages)}"
        )
    return np.nan_to_num(ages)


def check_reach(oldest: float, clock: Clock) -> None:
    """Refuse a run that ends before the earliest spawning, which lies so many seconds into it."""
    if oldest > clock.duration:
        end = clock.start - dt.timedelta(minutes=np.ceil(oldest / 60))
        raise InputError(
            f"The oldest animals were spawned before time.end. Set it to {end:%Y-%m-%dT%H:%M:%SZ} or earlier."
        )
