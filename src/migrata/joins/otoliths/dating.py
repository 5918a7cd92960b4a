"""The ages at which each sample of an otolith was laid down: from its band, its date or its distance."""

import math
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, suggestion
from migrata.io.tables import Role, Table, label_key
from migrata.io.tables.names import name_words
from migrata.joins.otoliths.settings import OtolithSettings, as_band

_BAND = Role("age_range", "the band of ages", "age_range band age_band")
_AGE = Role("age", "the age in days at which a spot was laid down", "age_days age_d day days increment")
_DATE = Role("date", "the date on which a spot was laid down", "date increment_date formation_date")
_DISTANCE = Role(
    "distance",
    "the distance from the core",
    "distance_from_core dist_from_core distance dist position distance_from_edge dist_from_edge",
    unit="um",
)
_ENDS = {
    _AGE: ("from_day age_from start_day", "to_day age_to end_day"),
    _DISTANCE: ("from_distance distance_from start_distance", "to_distance distance_to end_distance"),
    _DATE: ("from_date date_from start_date", "to_date date_to end_date"),
}
_RADIUS = Role("radius", "the otolith's radius", "otolith_radius radius radius_at_capture", unit="um")
_SD_IF_EVEN = 0.2  # a radius that goes as the square of the age is then one deviation out, midway
_SD_WITH_GROWTH = 0.1


class Stretches(NamedTuple):
    """Where each row lies along its otolith, as (row, 2), in the unit of the role that gave it."""

    role: Role
    column: str
    ends: np.ndarray
    spots: bool


class Doubt(NamedTuple):
    """How unsure the ages along one otolith are: not at all at its `marks`, and most midway between two.

    There the error's standard deviation is about `sd` of the days between them. Past the last mark, it is
    `sd` of the days since.
    """

    marks: np.ndarray  # days, from 0
    sd: float

    def true_ages(self, ages: np.ndarray, lots: np.ndarray) -> np.ndarray:
        """[*ages, lot]: what they would be in otoliths that grew so many deviations from the assumed way."""
        before = np.searchsorted(self.marks, ages, "right") - 1
        spans = np.diff(self.marks, append=np.nan)[before][..., None]
        since = (ages - self.marks[before])[..., None]
        powers = np.exp(self.sd * lots / (math.log(2) / 2))  # the slope of 0.5 ** power, at a power of 1
        between = spans * (since / spans) ** powers
        beyond = since * np.exp(-self.sd * lots)
        return self.marks[before][..., None] + np.where(np.isnan(spans), beyond, between)


def read_samples(table: Table, settings: OtolithSettings, start: pd.Timestamp) -> Stretches:
    """Bands or spots by age (days), distance (micrometres) or date (days since `start`), in that order."""

    def values(role: Role, column: str) -> np.ndarray:
        if role is _DATE:
            return days_since(table, column, start, settings, allow_missing=False)
        if role is _DISTANCE:
            return _micrometres(table, column, allow_missing=False)
        return table.numbers(column, allow_missing=False, unit="d")

    # What the user named comes first.
    for role in sorted(_ENDS, key=lambda role: role.key not in table.chosen):
        ends = [
            Role(names.split()[0], f"one end of {role.what}", names, unit=role.unit) for names in _ENDS[role]
        ]
        if table.candidates(ends[0]):
            columns = [table.needed(end) for end in ends]
            spans = np.column_stack([values(role, column) for column in columns])
            if role is _DATE and not table.cells[columns[1]].str.contains(":").any():
                spans[:, 1] += 1  # a date stands for the whole of its day
            table.refuse(spans[:, 1] <= spans[:, 0], columns[1], f"must be beyond '{columns[0]}'.")
            return Stretches(role, columns[0], spans, spots=False)
        if role is _AGE and (column := table.column(_BAND)):
            return Stretches(role, column, _named_bands(table, column, settings), spots=False)
        # Ages that only some spots have are marks along a transect by distance.
        if (found := table.candidates(role)) and not (role is _AGE and table.present(found[0]).isna().any()):
            middles = values(role, table.require(found[0]))
            half = settings.spot_size * 1e6 / 2 if role is _DISTANCE else 0.5
            if role is _DATE and not table.cells[found[0]].str.contains(":").any():
                middles = middles + half
            return Stretches(role, found[0], middles[:, None] + [-half, half], spots=True)
    raise InputError(
        "no column says when each sample was laid down. Name one, as with "
        f"{table.naming(_BAND)}, or give it the role age, distance or date.",
        table.source,
    )


def days_since(
    table: Table, column: str, start: pd.Timestamp, settings: OtolithSettings, allow_missing: bool = True
) -> np.ndarray:
    times = table.times(column, allow_missing, settings.date_order)
    return ((times - start) / pd.Timedelta(days=1)).to_numpy(float)


def ages_of(
    table: Table, samples: Stretches, fish: np.ndarray, facts: pd.DataFrame, settings: OtolithSettings
) -> tuple[np.ndarray, dict[int, Doubt]]:
    """Each row's first and last age in days, and the doubt of each fish that is dated by distance.

    `facts` has each row's `hatched` and `capture_day`.
    """
    if samples.role is _DISTANCE:
        return _by_distance(table, samples, fish, facts["capture_day"].to_numpy(), settings)
    ages = samples.ends
    if samples.role is _DATE:
        cure = "Give the fish a hatch_date, or a capture_date and its age then as capture_day."
        table.refuse(facts["hatched"].isna(), samples.column, f"cannot be made an age. {cure}")
        ages = ages - facts[["hatched"]].to_numpy()
    table.refuse(ages.mean(axis=1) < 0, samples.column, "is before the fish hatched. Correct it.")
    return ages.clip(0), {}


def merged_spots(rows: pd.DataFrame, band_length: float) -> pd.DataFrame:
    """One fish's spots, averaged into bands.

    Neighbouring spots share most of their error, so each by itself would make the maps too sure.
    """
    middles = (rows["first"] + rows["last"]) / 2
    bands = rows.groupby(middles // band_length).agg({"first": "min", "last": "max", "d18o": "mean"})
    # A spot with no width stands for a day, which is the finest that routes record.
    short = (1 - (bands["last"] - bands["first"])).clip(lower=0)
    bands["first"] = (bands["first"] - short).clip(lower=0)
    bands["last"] = np.maximum(bands["last"], bands["first"] + 1)
    return bands


def _named_bands(table: Table, column: str, settings: OtolithSettings) -> np.ndarray:
    band, labels = pd.factorize(table.text(column).fillna(""))
    named = {label_key(name): ages for name, ages in settings.bands.items()}
    found = []
    for code, label in enumerate(labels):
        try:
            typed = label + " d" if re.search(r"\d$", label) else label
            found.append(named.get(label_key(label)) or as_band(typed))
        except InputError:
            hint = f" {suggestion(label, settings.bands)}" if settings.bands else ""
            raise InputError(
                f"{table.place(int((band == code).argmax()))}: the ages of band '{label}' are unknown. Give "
                f'them under [bands], as A = "0-30 d".{hint}'
            ) from None
    return np.array(found)[band]


def _micrometres(table: Table, column: str, allow_missing: bool) -> np.ndarray:
    """Laboratories give distances in micrometres unless they say otherwise."""
    values = table.numbers(column, allow_missing, unit="um")
    table.refuse(values < 0, column, "is negative. Measure from the core, along one side of the otolith.")
    if not table.unit(column):
        table.note("read as micrometres", f"'{column}'")
    return values


def _by_distance(
    table: Table, samples: Stretches, fish: np.ndarray, capture_age: np.ndarray, settings: OtolithSettings
) -> tuple[np.ndarray, dict[int, Doubt]]:
    """Ages between each fish's marks: its core, any spots whose age was counted, and its edge at capture.

    Between the marks, the otolith grows in proportion to the typical `growth`, or else evenly.
    """
    column = table.column(_RADIUS)
    radius = _micrometres(table, column, allow_missing=True) if column else np.full(len(table), np.nan)
    radius = pd.Series(radius).groupby(fish).transform("max").to_numpy()
    distances = samples.ends
    if "edge" in name_words(samples.column):
        table.refuse(np.isnan(radius), samples.column, f"is from the edge, so the fish needs {_RADIUS.what}.")
        distances = radius[:, None] - distances[:, ::-1]
    middles = distances.mean(axis=1)
    outside = (middles > radius) | (middles < 0)
    table.refuse(outside, samples.column, f"is beyond {_RADIUS.what}. Check that both have one unit.")
    column = table.column(_AGE)
    counted = table.numbers(column, unit="d") if column else np.full(len(table), np.nan)
    typical_ages, typical_radii = settings.growth_curve
    ages = np.empty(distances.shape)
    sd = settings.dating_sd
    if sd is None:
        sd = _SD_WITH_GROWTH if settings.growth else _SD_IF_EVEN
    doubts = {}
    for rows in pd.Series(fish).groupby(fish).indices.values():
        marks = np.column_stack(
            [np.r_[middles[rows], radius[rows[0]]], np.r_[counted[rows], capture_age[rows[0]]]]
        )
        marks = np.unique(marks[np.isfinite(marks).all(axis=1)], axis=0)
        if not (len(marks) and marks[0].min() == 0):
            marks = np.vstack([[typical_radii[0], 0.0], marks])
        if (np.diff(marks, axis=0) <= 0).any():
            raise InputError(
                "this fish's ages do not rise with distance. Correct them.", table.place(rows[0])
            )
        at, then = marks.T
        doubts[int(fish[rows[0]])] = Doubt(np.union1d(0, then), sd)
        if settings.growth:
            # Distances as they would be on the typical otolith, and then its age there.
            typical = _extended(then, typical_ages, typical_radii)
            scaled = _extended(distances[rows], at, typical) if len(at) > 1 else distances[rows]
            ages[rows] = _extended(scaled, typical_radii, typical_ages)
            reach = max(at[-1], typical_radii[-1] * (at[-1] / typical[-1] if len(at) > 1 else 1))
        else:
            ages[rows] = np.interp(distances[rows], at, then)
            reach = at[-1]
        if (beyond := middles[rows] > reach * (1 + 1e-9)).any():
            raise InputError(
                f"no age is known as far out as {middles[rows][beyond][0]:g} um. Give the fish its "
                "otolith_radius and its age at capture (capture_day), or count the age_days of its last "
                "spot, or give the typical radius at some ages in the otolith file, as "
                'growth = { "30 d" = "150 um" }.',
                table.place(int(rows[beyond][0])),
            )
        ages[rows] = np.fmin(ages[rows], capture_age[rows[0]])
        if len(at) == 2 and not settings.growth:
            table.note("ages assume that an otolith grows evenly. Give `growth` in the otolith file if not.")
    return ages.clip(0), doubts if sd else {}


def _extended(x: np.ndarray, known_x: np.ndarray, known_y: np.ndarray) -> np.ndarray:
    """Linear interpolation that carries on beyond the ends."""
    from scipy.interpolate import make_interp_spline

    return make_interp_spline(known_x, known_y, k=1)(x)
