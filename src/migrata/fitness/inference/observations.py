"""A tag, net hauls or an echogram, reduced to one depth at each time."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, option
from migrata.fitness.depths import read_depths
from migrata.fitness.inference import hauls
from migrata.fitness.inference.echograms import Echogram
from migrata.fitness.inference.solar_time import solar_clock
from migrata.fitness.vertical.habitat import STAGES
from migrata.io.tables import (
    Role,
    Source,
    Table,
    animal_column,
    as_table,
    label_key,
    name_key,
    roles,
    without_flagged,
)

MAX_ECHOGRAM_CELLS = 50_000_000
_DEPTH_BIN = re.compile(r"(?i)(?:(?:amp|sv|mvbs|echo|depth|bin|x|z|d)[ _]?)?-?(\d+(?:[.,]\d+)?)[ _]?m?")
_ADRIFT_M = 1.5  # as deep as a floating tag reads in waves
_SHARING_TIMES = 0.6  # of the rows; three depths at a time give two thirds, and a tag's repeats far fewer
_STAGE_NAMES = dict.fromkeys(("juvenile", "juveniles", "juv", "j"), "juvenile")
_STAGE_NAMES |= dict.fromkeys(("adult", "adults", "ad", "a"), "adult")
STAGE = Role(
    "stage",
    "the life stage",
    "stage life_stage life_history_stage developmental_stage age_class",
    resembles=".",
    holds=lambda cells: cells.str.fullmatch("(?i)juveniles?|adults?").any(),
)
CATCH = Role(
    "count", "the catch", "count abundance catch cpue density count_m3 abundance_m3 ind_m3", option="count"
)
ECHO = Role("echo", "the strength of the echo", "sv sv_db sv_mean backscatter echo amp amplitude")


@dataclass(frozen=True)
class Observations:
    """`samples` has solar time in days (`day`, whose fraction is the time of day) and `depth_m`.

    Where the whole days are not `dated`, the samples make up one composite day.
    """

    source: str
    kind: str
    samples: pd.DataFrame
    dated: bool
    echogram: Echogram | None = None
    notes: list[str] = field(default_factory=list)
    stage: str = ""

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [Path(self.source).name, self.stage]))


def read_observations(
    source: Source, zone: str | None, longitude: float | None, count: str | None
) -> tuple[list[Observations], list[str]]:
    """The record of each life stage in a table, and notes on how it was read."""
    table = without_flagged(as_table(source))
    records = [
        replace(_reduced(rows, zone, longitude, catch), stage=stage)
        for stage, rows, catch in _by_stage(table, count)
    ]
    return records, table.account(roles.FLAG)


def stage_named(label: str) -> str:
    return _STAGE_NAMES.get(label_key(label), label)


def _by_stage(table: Table, count: str | None) -> list[tuple[str, Table, str | None]]:
    """Each stage with its rows and its column of catches. Stages may be labels, or have a column each."""
    if column := table.column(STAGE):
        stages = pd.Series(table.labels(column)).map(stage_named).to_numpy(str)
        table.refuse(stages == "", column, "names no stage. Fill it in.")
        return [(str(stage), table.select(stages == stage), count) for stage in pd.unique(stages)]
    own = {stage: [c for c in table.columns if stage in name_key(c)] for stage in STAGES}
    if count or any(len(columns) != 1 for columns in own.values()):
        return [("", table, count)]
    if table.candidates(roles.DEPTH) or hauls.has_layers(table):
        return [(stage, table, column) for stage, [column] in own.items()]
    return [
        (
            stage,
            table.with_text(
                "depth_m", pd.Series(table.numbers(column, unit="m"), table.cells.index).map(str)
            ),
            None,
        )
        for stage, [column] in own.items()
    ]


def _reduced(table: Table, zone: str | None, longitude: float | None, count: str | None) -> Observations:
    days, dated = solar_clock(table, zone, longitude)
    count = table.require(count) if count else table.column(CATCH)
    bins = {c: float(m[1].replace(",", ".")) for c in table.columns if (m := _DEPTH_BIN.fullmatch(c))}
    echo = table.column(ECHO)
    if len(bins) >= 4 and not count:
        strength = pd.DataFrame({column: _echoes(table, column) for column in bins}).rename(columns=bins)
        return _from_echogram(table, strength.set_axis(days), dated)
    if echo and not count:
        cells = pd.DataFrame({"day": days, "depth": read_depths(table), "echo": _echoes(table, echo)})
        if cells["day"].nunique() * cells["depth"].nunique() > MAX_ECHOGRAM_CELLS:
            raise InputError(
                f"{table.source} has over {MAX_ECHOGRAM_CELLS:,} times by depths. Bin it coarser."
            )
        return _from_echogram(table, cells.pivot_table("echo", "day", "depth"), dated)
    if not count and (table.candidates(roles.DEPTH) or not hauls.has_layers(table)):
        return _from_tag(table, days, dated)
    samples, notes = hauls.mean_depths(table, days, dated, count or table.needed(CATCH))
    return Observations(table.source, "hauls", samples, dated, notes=notes)


def _echoes(table: Table, column: str) -> np.ndarray:
    """Echo sounders write -999 or less where there is no echo, so here that is no code to ask about."""
    cells = table.cells[column]
    return table.with_text(column, cells.mask(cells.str.fullmatch(r"-9{3,}(?:[.,]\d+)?"), "")).numbers(column)


def _from_echogram(table: Table, strength: pd.DataFrame, dated: bool) -> Observations:
    echogram = Echogram.of(strength, table.source)
    samples = pd.DataFrame({"day": echogram.days, "depth_m": echogram.layer_depths()}).dropna()
    return Observations(table.source, "echogram", samples, dated, echogram)


def _from_tag(table: Table, days: np.ndarray, dated: bool) -> Observations:
    samples = pd.DataFrame({"day": days, "depth_m": read_depths(table)})
    animal = animal_column(table)
    if animal and table.cells[animal].is_unique:  # it numbers the rows
        animal = None
    layers = samples["depth_m"].nunique()
    full_grid = layers > 1 and samples.groupby("day")["depth_m"].nunique().median() == layers
    if (
        table.find("series", "profile")
        or full_grid
        or (dated and not animal and samples["day"].duplicated().mean() > _SHARING_TIMES)
    ):
        others = [column for column in table.columns if column not in table.candidates(roles.DEPTH)]
        raise InputError(
            f"{table.source} has several depths at a time, as net hauls do. Name the column of counts with "
            f"{option('count')} (such as '{others[-1]}'), or that of several tags' animals with "
            f"{table.naming(roles.ANIMAL)}."
        )
    notes = []
    if blank := int(samples["depth_m"].isna().sum()):
        notes.append(f"{blank:,} records without a depth are left out.")
    samples["animal"] = np.asarray(table.labels(animal)) if animal else ""
    samples = samples.dropna().sort_values("day", kind="stable")
    last_dive = (
        samples["day"].where(samples["depth_m"] > _ADRIFT_M).groupby(samples["animal"]).transform("max")
    )
    ending = samples.groupby("animal")["day"].transform("max")
    adrift = (samples["day"] > last_dive) & (ending > last_dive + 1)
    if adrift.any():
        notes.append(
            f"The last {adrift.sum():,} records stay at the surface for over a day, as a released tag does, "
            "and are left out."
        )
    if samples["animal"].nunique() > 1:
        notes.append(f"The records of {samples['animal'].nunique()} animals are pooled.")
    return Observations(table.source, "tag", samples.loc[~adrift, ["day", "depth_m"]], dated, notes=notes)
