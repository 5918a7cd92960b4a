"""Read the animals to be mapped, and those of known origin."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, listing, option
from migrata.io.repeats import find_repeats
from migrata.io.tables import Role, Table, label_key, read_positions, roles, without_flagged
from migrata.origin import columns, references
from migrata.origin.assignment.atlas import Atlas
from migrata.origin.assignment.settings import MapSettings
from migrata.origin.notes import UNLIKE, Notes
from migrata.stats.likeness import codes, joined

_GROUP = Role("group", "the group", "assigned group")
_SUBREGION = Role("subregion", "the subregion", "subregion")
_BY_CHANCE = 0.2  # of other animals might share a cell and a rounded value with an isoscape's samples
_FEWEST_SETS = 3  # to hold out in turn
_ROUNDED = 0.02  # what probabilities that were saved to two decimals may miss their sum by


@dataclass(frozen=True)
class Animals:
    """`group` and `layer` count along the atlas's groups and cohorts. `flag` says why one has no map."""

    table: Table
    scales: list[str | None]
    ids: np.ndarray
    values: np.ndarray
    cohorts: np.ndarray
    layer: np.ndarray
    group: np.ndarray
    weights: np.ndarray | None
    flag: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: np.ndarray) -> "Animals":
        arrays = (self.ids, self.values, self.cohorts, self.layer, self.group, self.weights, self.flag)
        parts: list[Any] = [None if each is None else each[rows] for each in arrays]
        return Animals(self.table.select(rows), self.scales, *parts)


def read_animals(
    table: Table, atlas: Atlas, settings: MapSettings, notes: Notes, places: Sequence[np.ndarray] = ()
) -> Animals:
    """One animal from each set of rows. One with rows at several known `places` keeps a row for each."""
    group_column = _column(table, settings.group, _GROUP)
    classified = table.find("typicality") and table.find("id")
    if not classified:
        table.ask_about(roles.SPECIES)
    values = columns.read_tracers(table, atlas.tracers)
    scales = references.scales_of(table, atlas.tracers, values)
    for name, field, scale in zip(atlas.tracers, atlas.fields, scales, strict=True):
        if field.scale and name not in settings.tissue:
            check = references.check_same if field.samples else references.check_standard
            check(table.source, name, scale, field.scale, "its isoscape is")
    cohort_column = _column(table, settings.cohort, columns.COHORT)
    if cohort_column and table.text(cohort_column).isna().all():  # as `classify` leaves it without cohorts
        cohort_column = None
    if cohort_column is None and atlas.cohorts:
        if len(atlas.cohorts) > 1:
            raise InputError(
                f"{table.source}: the isoscape differs by year. Name the year's column with "
                f"{option('cohort')}, here or when classifying."
            )
        notes.append(f"{Path(table.source).name} has no cohorts, so all are mapped on {atlas.cohorts[0]}.")
    cohorts = columns.read_cohorts(table, cohort_column)
    if classified:  # `classify` has made each row an animal already
        ids = table.text("id").fillna("").to_numpy(object)
        table.usage.used.update(table.columns)  # and has asked about the catch's own columns
    else:
        apart = [
            cohorts,
            *(table.cells[name].map(label_key).to_numpy() for name in filter(None, [group_column])),
        ]
        repeats = find_repeats(
            table,
            values,
            taken=[
                *atlas.tracers,
                cohort_column,
                group_column,
                settings.site,
                columns.spot_column(settings.spots),
            ],
            apart=apart,
            facts=[codes(*places)] if places else [],
            seek_unnamed=not places,
        )
        repeats = replace(repeats, animal=codes(repeats.animal, *places))
        rows, values, ids = columns.one_row_each(table, values, repeats, settings.spots)
        table = table.select(rows)
        cohorts = cohorts[rows]
    flag = np.full(len(table), "", object)
    layer = np.zeros(len(table), int)
    if atlas.cohorts and cohort_column:
        layer = columns.codes_of(cohorts, atlas.cohorts)
        flag[layer < 0] = [
            f"no isoscape for cohort {name}" if name else "no cohort" for name in cohorts[layer < 0]
        ]
    group, weights = _groups(table, group_column, atlas, flag)
    blank = np.isnan(values)
    flag[blank.all(axis=1)] = "missing tracer"
    if (partly := blank.any(axis=1) & (flag == "")).any():
        table.note(f"{partly.sum():,} rows lack some of the tracers (line {listing(table.lines[partly])}).")
    return Animals(table, scales, ids, values, cohorts, layer, group, weights, flag)


def _column(table: Table, named: str | None, role: Role) -> str | None:
    """The column named, or else a usual one. A table written by `classify` has the usual names."""
    return table.column(
        role, named if named and (table.find(named) or not table.find("typicality")) else None
    )


def _groups(
    table: Table, column: str | None, atlas: Atlas, flag: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None]:
    """Each animal's group, and its probability of each. Flags those that have no place on the isoscape."""
    group = np.full(len(table), -1)
    weights = None
    if column and atlas.groups:
        labels = columns.read_labels(table, column)
        group = columns.codes_of(labels, atlas.groups)
        strange = (group < 0) & (labels != "")
        flag[strange] = [f"no isoscape for group {name}" for name in labels[strange]]
    for prefix in ("p_", "p_in_mixture_") if len(atlas.groups) > 1 else ():
        names = [table.find(prefix + name) for name in atlas.groups]
        if all(names):
            weights = np.column_stack([table.numbers(str(name)) for name in names])
    if weights is not None:
        wrong = (np.abs(weights.sum(axis=1) - 1) > _ROUNDED) | (weights < 0).any(axis=1)
        if wrong.any():
            raise InputError(
                f"{table.place(int(wrong.argmax()))}: the probabilities of {listing(atlas.groups)} do not "
                "sum to 1. Give every group of the classifier a range in the isoscape."
            )
        weights /= weights.sum(axis=1, keepdims=True)
        flag[np.isnan(weights).any(axis=1)] = "no group probabilities"
    elif len(atlas.groups) > 1 and ((group < 0) & (flag == "")).any():
        table.note(
            f"{np.sum((group < 0) & (flag == '')):,} rows have no group. Their "
            "groups are taken as equally likely until the mapped tracers are seen."
        )
    if table.find("flag"):
        flag[(table.text("flag") == UNLIKE).to_numpy()] = UNLIKE
    return group, weights


@dataclass(frozen=True)
class Known:
    """Animals of known origin, each in a flat `cell` (-1 without positions) and perhaps a named subregion.

    `mean` and `sd` are the isoscapes' there, as (animal, tracer). An animal that was sampled in several
    places or years has a row for each, which share an `individual`. Rows of one `unit` share an individual
    or a site, and are held out together.
    """

    animals: Animals
    individual: np.ndarray
    unit: np.ndarray
    cell: np.ndarray
    site: np.ndarray
    subregion: np.ndarray | None
    mean: np.ndarray
    sd: np.ndarray


def read_known(table: Table, atlas: Atlas, settings: MapSettings, notes: Notes) -> Known:
    table = without_flagged(table)
    placed = not settings.subregions or bool(table.candidates(roles.LAT))
    animals = read_animals(table, atlas, settings, notes, read_positions(table) if placed else ())
    table = animals.table
    flag = np.where(np.isnan(animals.values).any(axis=1), "missing tracer", animals.flag)
    subregion = columns.read_labels(table, table.needed(_SUBREGION)) if settings.subregions else None
    mean, sd = np.full((2, *animals.values.shape), np.nan)
    if not placed:
        cell = np.full(len(table), -1)
        site = np.arange(len(table))
    else:
        lon, lat = read_positions(table)
        cell = atlas.raster.cell(lon, lat)
        site = pd.factorize(lon + 1j * lat)[0]
        for group, layer in np.ndindex(len(atlas.groups) or 1, len(atlas.cohorts) or 1):
            rows = np.isin(animals.group, (-1, group)) & (animals.layer == layer)
            rows &= np.isin(cell, atlas.cells(group, layer))
            for tracer, field in enumerate(atlas.fields):
                mean[rows, tracer], sd[rows, tracer] = (
                    part[cell[rows]] for part in field.layer(group, layer)
                )
        flag[np.isnan(mean[:, 0]) & (flag == "")] = "origin off the isoscape"
        flag[np.isnan(lon + lat)] = "no position"
    if site_column := _column(table, settings.site, columns.SITE):
        labels = columns.read_labels(table, site_column)
        site = np.where(labels == "", len(table) + site, pd.factorize(labels)[0])
    if subregion is not None:
        flag[subregion == ""] = "no subregion"
    for reason in pd.unique(flag[flag != ""]):
        notes.leave_out(table, flag == reason, reason)
    notes += table.account(columns.FLAG)
    kept = flag == ""
    if not kept.any():
        raise InputError(
            f"{table.source}: no animal is usable ({listing(pd.unique(flag))}). Check its columns."
        )
    subregion = None if subregion is None else subregion[kept]
    animals = animals[kept]
    for field, values in zip(atlas.fields, animals.values.T, strict=True):
        if (
            np.mean(
                [pair in field.samples for pair in zip(cell[kept].tolist(), values.tolist(), strict=True)]
            )
            > _BY_CHANCE
        ):
            raise InputError(
                "the isoscape was made from these animals, so they cannot test it. Its own report has their "
                f"held-out scores. Leave out {option('known')}, or give other animals.",
                table.source,
            )
    individual = codes(animals.ids)
    unit = joined(individual, codes(site[kept]))
    if unit.max() + 1 < _FEWEST_SETS <= min(individual.max(), codes(site[kept]).max()) + 1:
        notes.append(
            "The animals move between the same sites, so animals are held out whole, and sites are not."
        )
        unit = individual
    return Known(animals, individual, unit, cell[kept], codes(site[kept]), subregion, mean[kept], sd[kept])
