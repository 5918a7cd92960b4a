"""Read and check the fish of known origin, and the fish to be classified."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from migrata.core.errors import InputError, counted, listing, option
from migrata.io.repeats import find_repeats
from migrata.io.tables import Role, Table, roles, without_flagged
from migrata.origin import columns, references
from migrata.origin.classification.settings import ClassifySettings
from migrata.origin.classification.strata import read_strata
from migrata.origin.notes import Notes
from migrata.stats.likeness import Scatter, codes, joined
from migrata.stats.outliers import wild_residuals

MIN_GROUP = 5  # fish, so that the inner folds of each outer fold still see the group
MIN_GROUP_IN_COHORT = 3  # so that two remain when one is held out
MAX_BASELINE = 20_000
_STATIONS_ALIKE = 0.2  # the correlation at which six fish of a station tell no more than three of their own
_STATION = Role(
    "station", "the station", "station station_id site site_id haul tow stream river colony locality"
)
_BY_CHANCE = 0.001  # of a needless note on stations


@dataclass(frozen=True)
class Fish:
    """Rows as the classifiers see them. Codes count from 0, and -1 means none.

    Rows that share a `unit` are not independent, so they are never parted by a fold.
    """

    values: np.ndarray
    cohort: np.ndarray
    group: np.ndarray
    unit: np.ndarray

    @classmethod
    def unlabelled(cls, values: np.ndarray, cohort: np.ndarray) -> Self:
        return cls(values, cohort, np.full(len(values), -1), np.arange(len(values)))

    @classmethod
    def together(cls, *parts: "Fish") -> Self:
        """Several sets of fish as one, without their labels."""
        return cls.unlabelled(np.vstack([p.values for p in parts]), np.concatenate([p.cohort for p in parts]))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: np.ndarray) -> "Fish":
        return Fish(self.values[rows], self.cohort[rows], self.group[rows], self.unit[rows])

    def without_cohorts(self) -> "Fish":
        return replace(self, cohort=np.full(len(self), -1))

    def complete_cohorts(self, groups: int, least: int = MIN_GROUP_IN_COHORT) -> np.ndarray:
        """The cohorts that hold enough fish of every group."""
        counts = np.zeros((self.cohort.max() + 2, groups), int)
        np.add.at(counts, (self.cohort, self.group), 1)
        return np.flatnonzero(counts[:-1].min(axis=1) >= least)


@dataclass(frozen=True)
class Baseline:
    """Fish of known origin. `fish.cohort` counts along `cohorts`, those that the classifiers may use."""

    fish: Fish
    ids: np.ndarray
    cohort_labels: np.ndarray
    groups: list[str]
    cohorts: list[str]
    features: list[str]
    confounded: bool
    source: str
    scales: list[str | None]
    units: list[str | None]
    station: np.ndarray

    def nearest(self, values: np.ndarray, cohort: np.ndarray) -> np.ndarray:
        """A code for each row's cohort and the group whose centre is nearest there."""
        frame = pd.DataFrame(self.fish.values)
        fish = self.fish
        cells = frame.groupby([fish.cohort, fish.group])
        spread = (frame - cells.transform("mean")).std().to_numpy()
        nearest = np.zeros(len(values), int)
        for code in np.unique(cohort):
            centres = cells.mean().loc[code] if code >= 0 else frame.groupby(fish.group).mean()
            offsets = (values[cohort == code, None] - centres.to_numpy()) / spread
            nearest[cohort == code] = np.nansum(offsets**2, axis=2).argmin(axis=1)
        return codes(cohort, nearest)


@dataclass(frozen=True)
class Catch:
    """The fish to be classified. None is dropped.

    `own` has the table's other columns, blank where a fish's rows differ, and `strata` its labels in
    the columns that shares are given by.
    """

    fish: Fish
    ids: np.ndarray
    cohort_labels: np.ndarray
    station: np.ndarray
    source: str
    own: pd.DataFrame
    strata: pd.DataFrame

    @property
    def complete(self) -> np.ndarray:
        return ~np.isnan(self.fish.values).any(axis=1)


def read_baseline(table: Table, settings: ClassifySettings, notes: Notes) -> Baseline:
    if len(table) > MAX_BASELINE:
        raise InputError(f"{table.source} has over {MAX_BASELINE:,} rows, the limit for a baseline. Thin it.")
    _check_roles(table, settings)
    table = without_flagged(table)
    table.ask_about(roles.SPECIES)
    labels = columns.read_labels(table, settings.group)
    notes.leave_out(table, labels == "", f"with no '{settings.group}'")
    table = table.select(labels != "")
    labels = labels[labels != ""]
    groups = columns.in_order(labels)
    _check_groups(table.source, settings.group, groups, columns.codes_of(labels, groups))
    values = _logged(table, settings.features, settings)
    cohort_labels = columns.read_cohorts(table, settings.cohort)
    scales = dict(zip(settings.features, references.scales_of(table, settings.features, values), strict=True))
    taken = [
        settings.group,
        settings.cohort,
        settings.fold_by,
        columns.spot_column(settings.spots),
        *settings.features,
    ]
    strata = [labels, cohort_labels]
    repeats = find_repeats(table, values, taken=taken, classes=codes(*strata), apart=strata)
    rows, values, ids = columns.one_row_each(table, values, repeats, settings.spots)
    table = table.select(rows)
    blank = np.isnan(values)
    for name, missing in zip(settings.features, blank.T, strict=True):
        if missing.all():
            raise InputError(
                f"{table.source}: column '{name}' is empty. Take it out of {option('features')}."
            )
    lacking = listing(f"'{name}'" for name in np.compress(blank.any(axis=0), settings.features))
    notes.leave_out(table, blank.any(axis=1), f"with no {lacking}")
    kept = ~blank.any(axis=1)
    table = table.select(kept)
    values = values[kept]
    ids = ids[kept]
    rows = np.flatnonzero(rows)[kept]
    group = columns.codes_of(labels[rows], groups)
    cohort_labels = cohort_labels[rows]
    _check_groups(table.source, settings.group, groups, group)

    varying = np.ptp(values, axis=0) > 0
    features = [name for name, varies in zip(settings.features, varying, strict=True) if varies]
    constant = listing(f"'{name}'" for name in settings.features if name not in features)
    if not features:
        raise InputError(
            f"{table.source}: {constant} is the same in every fish. Choose other {option('features')}."
        )
    if constant:
        notes.append(f"Not used, being the same in every baseline fish: {constant}.")
    values = values[:, varying]
    _check_independent(table.source, features, values, group)
    if not settings.keep_outliers:
        _refuse_lost_signs(table, features, values, codes(group, cohort_labels))

    cohorts = columns.in_order(cohort_labels)
    unit = _units(table, values, settings)
    fish = Fish(values, columns.codes_of(cohort_labels, cohorts), group, unit)
    usable = _usable_cohorts(fish, cohorts, len(groups), settings, notes)
    fish = replace(fish, cohort=columns.codes_of(cohort_labels, usable))
    station = _stations(table)
    if not settings.fold_by:
        _note_stations(table, fish, station)
    notes += table.account(columns.FLAG)
    confounded = len(cohorts) > 1 and not usable
    stated = [scales[name] for name in features], [table.unit(table.require(name)) for name in features]
    return Baseline(
        fish, ids, cohort_labels, groups, usable, features, confounded, table.source, *stated, station
    )


def read_catch(table: Table, baseline: Baseline, settings: ClassifySettings, notes: Notes) -> Catch:
    table = without_flagged(table)
    names = settings.unknown_features or settings.features
    if len(names) != len(settings.features):
        raise InputError(
            f"{option('unknown_features')} must name one column for each feature, in their order."
        )
    used = [
        name for name, feature in zip(names, settings.features, strict=True) if feature in baseline.features
    ]
    values = _logged(table, used, settings, known_as=baseline.features)
    for index, scale in enumerate(references.scales_of(table, used, values)):
        unit = table.unit(table.require(used[index]))
        for own, other in ((scale, baseline.scales[index]), (unit, baseline.units[index])):
            references.check_same(table.source, used[index], own, other, "the baseline is")
    cohort_column = settings.cohort and table.find(settings.cohort)
    if settings.cohort and not cohort_column:
        table.note(f"there is no column '{settings.cohort}', so it is classified with the cohorts pooled.")
    labels = columns.read_cohorts(table, cohort_column)
    cohort = columns.codes_of(labels, baseline.cohorts)
    strata = read_strata(table, settings.by)
    taken = [
        settings.group,
        settings.fold_by,
        cohort_column,
        columns.spot_column(settings.spots),
        *names,
        *strata,
    ]
    table.usage.used.update(filter(None, [table.find(settings.group)]))  # the groups may be species
    table.ask_about(roles.SPECIES)
    apart = [labels, *(strata[name].cat.codes.to_numpy() for name in strata)]
    repeats = find_repeats(table, values, taken=taken, classes=baseline.nearest(values, cohort), apart=apart)
    rows, values, ids = columns.one_row_each(table, values, repeats, settings.spots)
    measured = [table.require(name) for name in used]
    own = table.cells.loc[:, ~table.cells.columns.duplicated()].drop(columns=measured)
    if not repeats.first.all():
        filled = own.mask(own == "").groupby(repeats.animal)
        own = filled.transform("first").where(filled.transform("nunique") == 1, "")
    catch = Catch(
        Fish.unlabelled(values, cohort[rows]),
        ids,
        labels[rows],
        _stations(table)[rows],
        table.source,
        own[rows].reset_index(drop=True),
        strata[rows].reset_index(drop=True),
    )
    if not catch.complete.any():
        raise InputError(f"no fish has all of {listing(baseline.features)}. Fill them in.", table.source)
    notes += table.account(columns.FLAG)
    return catch


def _check_roles(table: Table, settings: ClassifySettings) -> None:
    named = [table.require(name) for name in (settings.group, settings.cohort, *settings.features) if name]
    for column in named:
        if named.count(column) > 1:
            raise InputError(f"'{column}' is named twice among group, cohort and features. Name it once.")
    for name in settings.log:
        if name not in settings.features:
            raise InputError(f"{option('log', name)} is not among the features. Spell it as it is there.")


def _logged(
    table: Table,
    names: list[str],
    settings: ClassifySettings,
    known_as: list[str] | None = None,
) -> np.ndarray:
    values = columns.read_tracers(table, names)
    for index in np.flatnonzero(np.isin(known_as or names, settings.log)):
        cure = f"Write its detection limit, such as <0.01, or take it out of {option('log')}."
        table.refuse(values[:, index] <= 0, table.require(names[index]), f"has no logarithm. {cure}")
        values[:, index] = np.log(values[:, index])
    return values


def _check_groups(source: str, column: str, groups: list[str], group: np.ndarray) -> None:
    if len(groups) < 2:
        raise InputError(f"{source}: column '{column}' needs two groups or more. Check {option('group')}.")
    sizes = np.bincount(group, minlength=len(groups))
    small = [f"'{name}' has {size}" for name, size in zip(groups, sizes, strict=True) if size < MIN_GROUP]
    if small:
        raise InputError(
            f"{source}: each group in column '{column}' needs at least {MIN_GROUP} complete fish, but "
            f"{listing(small)}. Correct the name, merge the group with another, or remove its rows."
        )


def _check_independent(source: str, features: list[str], values: np.ndarray, group: np.ndarray) -> None:
    spare = len(values) - (group.max() + 1)
    if len(features) >= spare:
        raise InputError(f"{source}: {len(values)} fish are too few for {len(features)} tracers. Use fewer.")
    within = (values - pd.DataFrame(values).groupby(group).transform("mean").to_numpy()) / values.std(axis=0)
    fresh = np.abs(np.diag(np.linalg.qr(within, mode="r"))) / np.sqrt(spare)
    if (fresh < 1e-6).any():
        raise InputError(
            f"{source}: '{features[np.argmax(fresh < 1e-6)]}' follows exactly from the group or from the "
            f"tracers before it. Take it out of {option('features')}."
        )


def _refuse_lost_signs(table: Table, features: list[str], values: np.ndarray, cell: np.ndarray) -> None:
    """Elements are skewed, so a far value is doubted only if the other sign would make it ordinary."""
    centres = pd.DataFrame(values).groupby(cell).transform("median").to_numpy()
    for name, own, centre in zip(features, values.T, centres.T, strict=True):
        residuals = own - centre
        wild = wild_residuals(residuals)
        if (np.abs(own + centre)[wild] < np.abs(residuals[~wild]).max()).any():
            columns.refuse_wild(table, name, residuals)


def _units(table: Table, values: np.ndarray, settings: ClassifySettings) -> np.ndarray:
    """Join fish that share a fold label or all their values."""
    ties = [np.arange(len(table))]
    # With one tracer, equal values are a matter of rounding rather than a sign of copies.
    if values.shape[1] > 1:
        ties.append(codes(*values.T))
        if (again := pd.Series(ties[-1]).duplicated().to_numpy()).any():
            table.note(
                f"{counted(again.sum(), 'row')} with the values of an earlier row (line "
                f"{listing(table.lines[again])}). Repeats are held out and resampled together, but the "
                "MANOVA counts each."
            )
    if settings.fold_by:
        sets = columns.read_labels(table, settings.fold_by)
        table.refuse(
            sets == "", table.require(settings.fold_by), "is blank, but the folds follow it. Fill it in."
        )
        ties.append(codes(sets))
    return joined(*ties)


def _stations(table: Table) -> np.ndarray:
    """A code for the station of each row, which is its own where none is known."""
    found = table.candidates(_STATION)
    names = table.cells[table.require(found[0])].to_numpy(object) if found else np.full(len(table), "")
    return codes(names, np.where(names == "", np.arange(len(table)), -1))


def _note_stations(table: Table, fish: Fish, station: np.ndarray) -> None:
    cells = codes(fish.group, fish.cohort)
    likeness = Scatter(fish.values, cells).likeness(codes(cells, station))
    if likeness.correlation > _STATIONS_ALIKE and likeness.p < _BY_CHANCE:
        column = table.candidates(_STATION)[0]
        table.note(
            f"fish of one '{column}' are alike, so the scores hold for these stations only. For new ones, "
            f"add {table.hint('fold_by', column)}."
        )


def _usable_cohorts(
    fish: Fish, cohorts: list[str], groups: int, settings: ClassifySettings, notes: Notes
) -> list[str]:
    """A cohort that lacks a group would give the answer away, so only complete ones are predictors."""
    if settings.cohort is None:
        return []
    if len(cohorts) < 2:
        notes.append(f"The baseline has fewer than two cohorts in '{settings.cohort}', so they are not used.")
        return []
    complete = fish.complete_cohorts(groups)
    if len(complete) < 2:
        notes.append(
            f"'{settings.cohort}' is confounded with '{settings.group}': {len(complete)} of {len(cohorts)} "
            f"cohorts hold {MIN_GROUP_IN_COHORT} or more fish of every group. The classifiers do not see it, "
            "and a difference between groups may be one between cohorts."
        )
        return []
    usable = [cohorts[index] for index in complete]
    if len(usable) < len(cohorts):
        notes.append(
            f"'{settings.cohort}' is partly confounded with '{settings.group}': some group has under "
            f"{MIN_GROUP_IN_COHORT} fish in {listing(name for name in cohorts if name not in usable)}. Fish "
            "of those cohorts are classified with the cohorts pooled."
        )
    if (fish.cohort < 0).any():
        count = (fish.cohort < 0).sum()
        notes.append(
            f"{count} baseline fish have no '{settings.cohort}', and serve only with the cohorts pooled."
        )
    return usable
